"""One cluster's reported nodes, with the pods on them that its report does not show yet.

Those are the pods that were sent and have no node, those of nominees, and those that waiters hold room for.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain, starmap

from cachetools import LRUCache

from karmada_py.api.objects import Json, Key
from karmada_py.fit.demand import Demand, ReplicaGroup
from karmada_py.fit.domains import Gang, confinements, domains_holding
from karmada_py.fit.estimator import ReplicaEstimator
from karmada_py.fit.refusal import Refusal
from karmada_py.fit.report import Report
from karmada_py.fit.shortfall import limiting
from karmada_py.fit.state import NodeState
from karmada_py.fit.table import NodeTable
from karmada_py.placement.cache.nodes import Contested, Tables, pool_nodes, table_of, withholding
from karmada_py.placement.cache.occupants import Occupants, meanwhile
from karmada_py.placement.cache.reported_nodes import ReportedNodes
from karmada_py.placement.cache.reservations import Nominee, by_demand, smallest_first

_NO_NODES = NodeTable()
_LIMITS_KEPT = 32


class ChargedNodes:
    def __init__(self, estimator: ReplicaEstimator) -> None:
        self.estimator = estimator
        self.report: Report | None = None
        self.pools: list[Json] = []  # Those that an autoscaler grows.
        self.unsettled: dict[Key, Gang] = {}
        self.nominees: dict[Key, Nominee] = {}
        self.held: Gang = ()  # Only ever set inside a transaction.
        self._reported = ReportedNodes(estimator)
        self._reported_gpu_milli: int | None = None
        self._pool_nodes: list[tuple[NodeState, int]] | None = None
        self._tables: Tables | None = None  # None when they must be rebuilt.
        self._unplaced: Gang = ()  # They are put on the tables when those are next read.
        self._saved: Tables | None = None  # The tables that an undo would restore, which must not change.
        # Worked out when first asked for, and dropped at any change. The keys are omitted labels that they show.
        self._occupants: dict[str, Occupants] = {}
        self._labelled: dict[str, NodeTable] = {}
        self._limits = LRUCache[Demand, Refusal](_LIMITS_KEPT)
        self._free_gpu_milli: int | None = None

    def set_report(self, report: Report | None) -> None:
        self.report, self._reported_gpu_milli, self._pool_nodes = report, None, None
        self._reported.set(report or Report())
        self._changed(rebuild=True)

    def set_pools(self, pools: list[Json]) -> None:
        self.pools, self._pool_nodes = pools, None
        self._changed(rebuild=True)

    def set_unsettled(self, key: Key, pods: Gang) -> Gang:
        """Returns the difference, in which a count below zero is room that was freed."""
        added = by_demand(pods)
        added.subtract(by_demand(self.unsettled.pop(key, ())))
        if pods:
            self.unsettled[key] = pods
        difference = tuple(starmap(ReplicaGroup, added.items()))
        self._changed(rebuild=bool(self.nominees) or _has_domains(pods) or any(count < 0 for count in added.values()))
        self._unplaced += difference if self._tables else ()
        return difference

    def nominate(self, key: Key, nominee: Nominee | None) -> None:
        self.nominees.pop(key, None)
        if nominee:
            self.nominees[key] = nominee
        self._changed(rebuild=True)

    def hold(self, group: ReplicaGroup) -> None:
        """Keeps from others the room that these pods would have first, whether or not they fit yet."""
        self._tables = self._holding(self.tables.copy(), group)
        self.held += (group,)
        self._changed()

    def checkpoint(self) -> Callable[[], None]:
        """Returns a function that lifts the holds and restores the tables, once reservations are as they were."""
        self._saved, unplaced = self._tables, self._unplaced

        def restore() -> None:
            self._tables, self._unplaced, self.held, self._saved = self._saved, unplaced, (), None
            self._changed()

        return restore

    @property
    def tiers(self) -> Sequence[str]:
        return self.report.tiers if self.report else ()

    @property
    def reported(self) -> NodeTable:
        return self._reported.table

    @property
    def pool_nodes(self) -> list[tuple[NodeState, int]]:
        if self._pool_nodes is None:
            self._pool_nodes = list(pool_nodes(self.pools, self.report))
        return self._pool_nodes

    @property
    def tables(self) -> Tables:
        if self._tables is None:
            self._tables = self._rebuilt()
        elif self._unplaced:
            self._tables = self._tables.copy() if self._tables is self._saved else self._tables
            for group in self._unplaced:
                self._place(self._tables.both, group)
        self._unplaced = ()
        return self._tables

    @property
    def free_gpu_milli(self) -> int:
        if self._free_gpu_milli is None:
            is_charged = self.unsettled or self.nominees or self.held
            self._free_gpu_milli = _free_gpu_milli(self.tables.real) if is_charged else self.reported_gpu_milli
        return self._free_gpu_milli

    @property
    def reported_gpu_milli(self) -> int:
        """What is free before any charge."""
        if self._reported_gpu_milli is None:
            self._reported_gpu_milli = _free_gpu_milli(self.reported)
        return self._reported_gpu_milli

    def limiting(self, demand: Demand) -> Refusal:
        if demand not in self._limits:
            self._limits[demand] = limiting(self.tables.real, demand)
        return self._limits[demand]

    def knows(self, demand: Demand) -> bool:
        """Whether the report tells which nodes the pod selects."""
        return self.report is not None and self.report.omitted_labels.isdisjoint(demand.nodes.keys)

    def chargeable(self, group: ReplicaGroup) -> ReplicaGroup:
        """There may be no telling which nodes it selects, but it takes room on some."""
        is_known = self.report is None or self.knows(group.demand)
        return group if is_known else group._replace(demand=group.demand.on_any_node)

    def endangers_nominee(self, demand: Demand) -> bool:
        return bool(self.nominees) and any(each.endangered_by(demand) for each in self.tables.contested)

    def showing(self, label: str) -> NodeTable | None:
        """The real nodes, whose machines show that label though grouping may have omitted it."""
        if not (self.report and label in self.report.omitted_labels):
            return self.tables.real
        if label not in self._labelled and (nodes := self._meanwhile(label)):
            self._labelled[label] = table_of((state, count) for state, count, _ in nodes)
        return self._labelled.get(label)

    def occupants(self, label: str = "") -> Occupants | None:
        """Likewise node by node, before any victim has left. None without holdings."""
        if (report := self.report) is None or report.holdings is None:
            return None
        if (label := label if label in report.omitted_labels else "") not in self._occupants:
            nodes = Occupants(report.holdings.with_unlisted(report.nodes, report.counts, label))
            gangs = (tuple(map(self.chargeable, gang)) for gang in (*self._charges(), self.held))
            self._occupants[label] = nodes.charged(gangs, self.estimator, self.tiers)
        return self._occupants[label]

    def outlook(self, label: str = "", *, but: Key | None = None) -> Occupants | None:
        """`occupants` once the nominations here, but that one, have been carried out."""
        nominees = [each for key, each in sorted(self.nominees.items()) if key != but]
        return (now := self.occupants(label)) and now.after(nominees, self.estimator, self.tiers)

    def all_fit(self, tables: Iterable[NodeTable], gang: Gang) -> bool:
        return self._place_all([table.copy() for table in tables], gang)

    def with_gang(self, table: NodeTable, gang: Gang) -> NodeTable | None:
        """A copy of a table with these pods on it, in the domains that the node scheduler would choose, if all fit."""
        for choice in confinements(gang, self.tiers, lambda group, label: domains_holding(table, group, label)):
            if self._place_all([copy := table.copy()], choice):
                return copy
        return None

    def _changed(self, *, rebuild: bool = False) -> None:
        self._free_gpu_milli, self._tables = None, None if rebuild else self._tables
        if self._limits:
            self._limits = LRUCache(_LIMITS_KEPT)
        if self._occupants:
            self._occupants, self._labelled = {}, {}

    def _meanwhile(self, label: str = "") -> list[tuple[NodeState, int, Contested | None]]:
        now, after = self.occupants(label), self.outlook(label)
        return list(meanwhile(now, after)) if now and after else []

    def _charges(self) -> list[Gang]:
        """Largest first, or small pods could scatter and leave a large one with no place."""
        confined = [self.unsettled[key] for key in sorted(self.unsettled) if _has_domains(self.unsettled[key])]
        others = by_demand(group for gang in self.unsettled.values() if not _has_domains(gang) for group in gang)
        return [*confined, tuple(reversed(smallest_first(starmap(ReplicaGroup, others.items()))))]

    def _rebuilt(self) -> Tables:
        autoscaled = table_of(self.pool_nodes) if self.pools else _NO_NODES
        if self.nominees and (nodes := self._meanwhile()):
            real = table_of((state, count) for state, count, _ in nodes)
            return Tables(real, autoscaled, tuple(each for _, _, each in nodes if each))
        tables = Tables(self._reported.to_charge(sparing=self._saved.real if self._saved else None), autoscaled)
        for gang in self._charges() if self.unsettled else ():
            insisting = tuple(each._replace(demand=each.demand.insisting) for each in gang)
            if _has_domains(gang) and (confined := self.with_gang(tables.real, insisting)):
                tables = tables._replace(real=confined)
                continue
            for group in gang:
                self._place(tables.both, group)
        for group in chain(*(each.pods for each in self.nominees.values()), self.held):
            tables = self._holding(tables, group)
        return tables

    def _holding(self, tables: Tables, group: ReplicaGroup) -> Tables:
        left = self._place(tables.both, group)
        return tables._replace(real=withholding(tables.real, group.demand, left)) if left and self.report else tables

    def _place_all(self, tables: Sequence[NodeTable], gang: Gang) -> bool:
        return not any(self._place(tables, group) for group in reversed(smallest_first(gang)))

    def _place(self, tables: Iterable[NodeTable], group: ReplicaGroup) -> int:
        """Returns how many pods fitted nowhere."""
        demand, left = self.chargeable(group)
        for table in tables:
            left -= self.estimator.charge(table, demand, left) if left and len(table) else 0
        return left


def _free_gpu_milli(table: NodeTable) -> int:
    rows = table.rows
    return int(table.free_milli(rows).sum(axis=0) @ table.counts[rows])


def _has_domains(gang: Gang) -> bool:
    return any(each.demand.domains for each in gang)
