"""The nodes, and who is on them. The table shows each node as it will be once the pods that are leaving have gone."""

from collections.abc import Collection, Mapping

import numpy as np
from cachetools import LRUCache

from karmada_py.api.objects import Json
from karmada_py.api.pods import GPU_CORES, GPU_MEMORY
from karmada_py.api.quantity import Amounts
from karmada_py.api.selectors import compile_requirement
from karmada_py.fit.arrays import Ints, Mask
from karmada_py.fit.demand import Demand
from karmada_py.fit.numa.modes import Alignment
from karmada_py.fit.numa.topology import Topology
from karmada_py.fit.occupancy import Occupancy
from karmada_py.fit.reach import Reach, Requirement
from karmada_py.fit.records import NodeRecord, PodRecord
from karmada_py.fit.row_cache import RowCache
from karmada_py.fit.state import Allocation, NodeState
from karmada_py.fit.table import NO_NODE, NodeTable
from karmada_py.nodes.cache.amounts import add_to, summed

_MAX_REACHES = 1024


class Inventory:
    def __init__(self, alignment: Alignment) -> None:
        self.names: list[str] = []  # By row. A vacant row has no name.
        self.rows: dict[str, int] = {}
        self.total: Amounts = {}
        self.leaving: dict[str, set[str]] = {}  # The uids that are on their way off each node.
        self.images: dict[str, frozenset[str]] = {}
        self.soft_tainted: dict[str, list[Json]] = {}
        self._alignment = alignment
        self._table = NodeTable(alignment=alignment)
        self._fitting = RowCache(self._table)
        self._occupancies: dict[str, Occupancy] = {}
        self._stale: set[str] = set()
        self._vacant: list[int] = []
        self._awaiting_report: set[str] = set()
        self._domains: dict[str, Ints] = {}
        self._rows_by_value: dict[str, dict[str | None, set[int]]] = {}  # By label.
        self._reached: LRUCache[Reach, frozenset[int]] = LRUCache(_MAX_REACHES)
        self._emptied: NodeTable | None = None

    @property
    def table(self) -> NodeTable:
        self.refresh()
        return self._table

    def refresh(self) -> None:
        while self._stale:
            name = self._stale.pop()
            if name in self.rows:
                self._table.set(self.rows[name], self.state(name) or NO_NODE)

    def record(self, name: str) -> NodeRecord | None:
        return self._occupancies[name].node if name in self._occupancies else None

    def fitting(self, demand: Demand) -> Mask:
        """By row."""
        table = self.table
        return self._fitting.get(
            demand, lambda rows: np.bincount(table.fitting(demand, rows)[0], minlength=len(rows)) > 0
        )

    def state(self, name: str, without: Collection[str] = ()) -> NodeState | None:
        """Worked out afresh, without the pods that are leaving and those with these uids."""
        occupancy = self._occupancies.get(name)
        return occupancy.state({*self.leaving.get(name, ()), *without}) if occupancy else None

    def unbound(self, name: str) -> Amounts:
        """What we have given away on the node to pods that the API server does not yet show there."""
        return summed(*(pod.demand.requests for pod in self._occupancies[name].pods.values() if not pod.node))

    def state_now(self, name: str) -> NodeState | None:
        """With the pods that are leaving still on it. None if the node is unknown or not ready."""
        if name in self.leaving:
            return self._occupancies[name].state()
        state = self.table.states[self.rows[name]] if name in self.rows else NO_NODE
        return None if state is NO_NODE else state

    def set_node(self, name: str, node: NodeRecord | None) -> None:
        for record, sign in ((self.record(name), -1), (node, 1)):
            if record and record.ready:
                mib = sum(card.memory_mib for card in record.cards) if record.machine.shares_cards else 0
                of_cards = {GPU_CORES: 100 * len(record.cards), GPU_MEMORY: mib}
                add_to(self.total, record.machine.allocatable | of_cards, sign)
        self._occupancy(name).set_node(node)
        if node and name not in self.rows:
            self.rows[name] = row = self._vacant.pop() if self._vacant else self._table.append(NO_NODE)
            self.names[row : row + 1] = [name]
        elif node is None and name in self.rows:
            self._vacant.append(row := self.rows.pop(name))
            self.names[row] = ""
            self._table.set(row, NO_NODE)
        self.soft_tainted.pop(name, None)
        if node and (soft := [taint for taint in node.machine.taints if taint["effect"] == "PreferNoSchedule"]):
            self.soft_tainted[name] = soft
        for derived in (self._domains, self._rows_by_value, self._reached):
            derived.clear()
        self._emptied = None
        self._changed(name)

    def set_topology(self, name: str, topology: Topology | None) -> None:
        occupancy = self._occupancy(name)
        if (occupancy.topology is None) != (topology is None):
            self._emptied = None
        occupancy.set_topology(topology)
        self._changed(name)

    def add(
        self, name: str, pod: PodRecord, now: float, allocation: Allocation | None = None, *, leaving: bool = False
    ) -> None:
        occupancy = self._occupancy(name)
        known, was_leaving = occupancy.pods.get(pod.uid), pod.uid in self.leaving.get(name, ())
        occupancy.add(pod, now, allocation)
        self._mark_leaving(name, pod.uid, leaving)
        if occupancy.topology and occupancy.awaits_report:
            self._awaiting_report.add(name)
        if allocation and not known and name not in self._stale and name not in self.leaving:
            row = self.rows[name]
            self._table.set(row, self._table.states[row].charged(allocation))
        elif (
            not known
            or leaving != was_leaving
            or occupancy.topology
            or (known.demand, known.allocation) != (pod.demand, pod.allocation)
        ):
            self._stale.add(name)

    def remove(self, name: str, uid: str) -> None:
        self._occupancy(name).remove(uid)
        self._mark_leaving(name, uid, False)
        self._changed(name)

    def expire_reservations(self, now: float) -> bool:
        """Says whether any zone was freed."""
        waiting = {name for name in self._awaiting_report if name in self._occupancies}
        freed = {name for name in waiting if self._occupancies[name].expire(now)}
        self._awaiting_report = {name for name in waiting if self._occupancies[name].awaits_report}
        self._stale |= freed
        return bool(freed)

    def domains(self, label: str) -> Ints:
        """For each row, a number for its value of the label, or -1 if it has none."""
        if label not in self._domains:
            values = [
                record.machine.labels.get(label) if (record := self.record(name)) else None for name in self.names
            ]
            numbers = {value: number for number, value in enumerate(sorted({v for v in values if v is not None}))}
            self._domains[label] = np.array([-1 if value is None else numbers[value] for value in values], np.int64)
        return self._domains[label]

    def per_domain(self, label: str, counts: Mapping[str, int]) -> Ints:
        """For each row, the sum of the counts of the nodes that share its value of the label."""
        domains = self.domains(label)
        known = [(self.rows[name], count) for name, count in counts.items() if name in self.rows]
        sums = np.zeros(len(domains) + 1, np.int64)  # The last entry gathers the nodes with no value.
        if known:
            rows, amounts = np.array(known).T
            np.add.at(sums, domains[rows], amounts)
        sums[-1] = 0
        return sums[domains]

    def within(self, reach: Reach) -> frozenset[int]:
        """The rows in reach. They are found by label, since each local volume has a reach of its own."""
        if (rows := self._reached.get(reach)) is None:
            terms = (set.intersection(*map(self._meeting, term)) if term else self.rows.values() for term in reach)
            rows = self._reached[reach] = frozenset[int]().union(*terms)
        return rows

    def emptied(self) -> NodeTable:
        """The same rows with nothing running."""
        if self._emptied is None:
            self._emptied = NodeTable([state.emptied() for state in self.table.states], alignment=self._alignment)
        return self._emptied

    def _meeting(self, requirement: Requirement) -> set[int]:
        key, operator, values = requirement
        if (by_value := self._rows_by_value.get(key)) is None:
            by_value = self._rows_by_value[key] = {}
            for name, row in self.rows.items():
                if record := self.record(name):
                    by_value.setdefault(record.machine.labels.get(key), set()).add(row)
        test = compile_requirement(*requirement)
        met = values if operator == "In" else [v for v in by_value if test({} if v is None else {key: v})]
        return set[int]().union(*(by_value.get(value, ()) for value in met))

    def _mark_leaving(self, name: str, uid: str, leaving: bool) -> None:
        if leaving:
            self.leaving.setdefault(name, set()).add(uid)
        elif name in self.leaving:
            self.leaving[name].discard(uid)
            if not self.leaving[name]:
                del self.leaving[name]

    def _occupancy(self, name: str) -> Occupancy:
        if name not in self._occupancies:
            self._occupancies[name] = Occupancy(self._alignment)
        return self._occupancies[name]

    def _changed(self, name: str) -> None:
        self._stale.add(name)
        occupancy = self._occupancies[name]
        if not (occupancy.node or occupancy.pods or occupancy.topology):
            del self._occupancies[name]
