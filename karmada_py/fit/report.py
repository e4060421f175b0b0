"""What a member tells the hub about its room: nodes grouped by shape, and how far each workload's pods have come.

Both are taken at one instant. So the hub can charge exactly the replicas that the nodes do not show yet.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from karmada_py.api.objects import canonical_json
from karmada_py.api.pods import GPU
from karmada_py.api.quantity import Amounts
from karmada_py.fit.cards import WHOLE, Card
from karmada_py.fit.catalog import Catalog, DeviceReport, StorageReport
from karmada_py.fit.holdings import HeldNode, HeldPod, Holdings
from karmada_py.fit.machines import Machine
from karmada_py.fit.mix import Shape
from karmada_py.fit.node_rows import NodeRows
from karmada_py.fit.state import NodeState

MAX_LABEL_VALUES = 100  # A label with more values, such as the host name, would defeat grouping.


class PodCounts(NamedTuple):
    settled: int = 0  # Bound to a node, or succeeded.
    unbound: int = 0
    unschedulable: int = 0  # Those of the unbound that a scheduler has turned down.
    unschedulable_since: int = 0  # Of the one that has waited longest.


class Equipment(NamedTuple):
    kinds_of_node: Sequence[tuple[NodeState, int]] = ()  # One state of each machine, with how many nodes are such.
    cards: int = 0
    has_zones: bool = False


@dataclass(frozen=True, kw_only=True)
class Report:
    nodes: Sequence[NodeState] = ()
    counts: Sequence[int] = ()  # How many nodes each entry of `nodes` stands for.
    omitted_labels: frozenset[str] = frozenset()
    workloads: Mapping[str, PodCounts] = field(default_factory=dict)  # By `workload_id`.
    quotas: Mapping[str, Amounts] = field(default_factory=dict)  # What each namespace's ResourceQuotas have left.
    mix: Mapping[Shape, int] = field(default_factory=dict)
    scheduler_features: frozenset[str] = frozenset()
    stranded: frozenset[str] = frozenset()  # The workloads whose pods name our node scheduler, while that is gone.
    catalog: Catalog | None = None
    tiers: tuple[str, ...] = ()  # The node labels that its node scheduler takes for tiers of the network.
    read_holdings: Callable[[Sequence[NodeState]], Holdings | None] = field(default=lambda _: None, compare=False)
    groups: Sequence[int] = field(default=(), compare=False)  # From `group_nodes`: the entry for each node given.

    @cached_property
    def holdings(self) -> Holdings | None:
        """None if the member sends none. Most fleets never ask, so they are read only now."""
        return self.read_holdings(self.nodes)

    @property
    def were_holdings_read(self) -> bool:
        return "holdings" in self.__dict__

    @cached_property
    def equipment(self) -> Equipment:
        nodes = self.nodes
        if isinstance(nodes, NodeRows):
            sorts, cards = (2 * nodes.machine_ids + nodes.zoned).tolist(), int(nodes.card_ids.lengths @ self.counts)
        else:
            sorts = [2 * id(each.machine) + (each.topology is not None) for each in nodes]
            cards = sum(len(each.cards) * count for each, count in zip(nodes, self.counts, strict=True))
        last, sizes = dict(zip(sorts, range(len(nodes)), strict=True)), dict.fromkeys(sorts, 0)
        for sort, count in zip(sorts, self.counts, strict=True):
            sizes[sort] += count
        kinds = [(nodes[last[sort]], size) for sort, size in sizes.items()]
        return Equipment(kinds, cards, any(state.topology for state, _ in kinds))

    def work_out(self, *, holdings: bool) -> None:
        """Works out now what would be when it is first needed."""
        _ = self.equipment, isinstance(self.nodes, NodeRows) and self.nodes.fingerprints, holdings and self.holdings

    def has_catalog_of(self, other: "Report") -> bool:
        ours, theirs = (c and (c.storage, c.devices, c.omitted_labels) for c in (self.catalog, other.catalog))
        return ours == theirs

    def without(self, is_gone: Callable[[HeldPod], bool]) -> "Report":
        """The report that the member will send once these pods have gone."""
        if (holdings := self.holdings) is None:
            return self
        nodes = [node.without(is_gone) for node in holdings.nodes]
        states, counts, groups = list(self.nodes), list(self.counts), list(holdings.groups)
        domains = {label: list(by_group) for label, by_group in holdings.domains.items()}
        for n, (before, node) in enumerate(zip(holdings.nodes, nodes, strict=True)):
            if node is not before:
                for label, by_group in domains.items():
                    own = Counter(filter(None, [node.labels.get(label)]))
                    by_group[groups[n]] = Counter(by_group[groups[n]]) - own
                    by_group.append(own)
                counts[groups[n]] -= 1
                groups[n] = len(states)
                states, counts = [*states, node.state], [*counts, 1]
        after = Holdings(nodes, groups, domains)
        left = {each: n for each, n in self.workloads.items() if each in after.pods_of or each not in holdings.pods_of}
        return replace(self, nodes=states, counts=counts, workloads=left, read_holdings=after.on)

    def of_cluster(self, name: str) -> "Report":
        """Overrides can give one cluster other claims than the rest."""
        if self.catalog is None or self.catalog.cluster == name:
            return self
        return self.with_catalog(self.catalog.storage, self.catalog.devices, name)

    def with_catalog(self, storage: StorageReport | None, devices: DeviceReport | None, cluster: str = "") -> "Report":
        """Every node gets it too, so that a state alone can say whether a pod fits."""
        if storage is None and devices is None and self.catalog is None:
            return self
        catalog = Catalog(storage, devices, self.omitted_labels, cluster)
        machines = {id(state.machine): state.machine for state in self.nodes}
        machines = {key: replace(machine, catalog=catalog) for key, machine in machines.items()}
        nodes = [state._replace(machine=machines[id(state.machine)]) for state in self.nodes]
        return replace(self, nodes=nodes, catalog=catalog)


def workload_id(kind: str, namespace: str, name: str) -> str:
    return hashlib.blake2b(f"{kind}/{namespace}/{name}".encode(), digest_size=6).hexdigest()


def group_nodes(states: Iterable[NodeState], counts: Iterable[int] | None = None, *, bits: int = 0) -> Report:
    """With `bits`, free amounts are first rounded down to that many significant bits, which never overstates room."""
    states = list(states)
    values: dict[str, set[str]] = {}
    for state in states:
        for key, value in state.machine.labels.items():
            values.setdefault(key, set()).add(value)
    omitted = frozenset(key for key, seen in values.items() if len(seen) > (MAX_LABEL_VALUES if not bits else bits**2))
    machines: dict[str, Machine] = {}
    rows: dict[object, int] = {}
    nodes: list[NodeState] = []
    sizes, groups = Counter[int](), []
    for state, count in zip(states, counts or [1] * len(states), strict=True):
        labels = {key: value for key, value in state.machine.labels.items() if key not in omitted}
        allocatable = {name: _rounded(amount, bits) for name, amount in state.machine.allocatable.items()}
        machine = replace(state.machine, labels=labels, allocatable=allocatable, catalog=None)
        machine = machines.setdefault(canonical_json(machine), machine)
        free = {
            name: _rounded(max(state.free.get(name, 0), 0), 0 if name == GPU else bits) for name in machine.allocatable
        }
        cards = tuple(sorted((_anonymous(card, bits) for card in state.cards), key=lambda card: card[:7] + card[9:]))
        shape = (id(machine), tuple(free.values()), cards, repr(state.topology), state.devices)
        if (row := rows.setdefault(shape, len(nodes))) == len(nodes):
            nodes.append(NodeState(machine, free, cards, state.topology, devices=state.devices))
        sizes[row] += count
        groups.append(row)
    return Report(nodes=nodes, counts=list(sizes.values()), omitted_labels=omitted, groups=groups)


def list_holdings(report: Report, states: Sequence[NodeState], listed: Sequence[HeldNode | None]) -> Holdings:
    """`states` were grouped into the report, and `listed` has an entry for each."""
    domains: dict[str, list[Counter[str]]] = {}
    for label in report.omitted_labels:
        values = [state.machine.labels.get(label) for state in states]
        if len(set(values) - {None}) < len(values) - values.count(None):  # One that names nodes is no domain.
            domains[label] = [Counter() for _ in report.nodes]
            for group, value in zip(report.groups, values, strict=True):
                domains[label][group].update(filter(None, [value]))
    pairs = [(node, group) for node, group in zip(listed, report.groups, strict=True) if node]
    nodes = [replace(node, labels=_among(node.base.machine, domains)) if domains else node for node, _ in pairs]
    return Holdings(nodes, [group for _, group in pairs], domains)


def coarsened(report: Report, bits: int) -> Report:
    """The report with its nodes grouped again, their free amounts rounded down."""
    coarse = group_nodes(report.nodes, report.counts, bits=bits)
    omitted = report.omitted_labels | coarse.omitted_labels
    shrunk = replace(report, nodes=coarse.nodes, counts=coarse.counts, omitted_labels=omitted)
    if (holdings := report.holdings) is None:
        return shrunk
    domains = {label: [Counter[str]() for _ in coarse.nodes] for label in (*holdings.domains, *coarse.omitted_labels)}
    for old, (new, state, count) in enumerate(zip(coarse.groups, report.nodes, report.counts, strict=True)):
        for label, by_group in holdings.domains.items():
            domains[label][new].update(by_group[old])
        for label, value in _among(state.machine, coarse.omitted_labels).items():
            domains[label][new][value] += count
    nodes = [replace(node, labels={**node.labels, **_among(node.base.machine, domains)}) for node in holdings.nodes]
    return replace(shrunk, read_holdings=Holdings(nodes, [coarse.groups[old] for old in holdings.groups], domains).on)


def _among(machine: Machine, labels: Iterable[str]) -> dict[str, str]:
    return {label: machine.labels[label] for label in labels if label in machine.labels}


def _rounded(amount: int, bits: int) -> int:
    dropped = max(amount.bit_length() - bits, 0) if bits else 0
    return amount >> dropped << dropped


def _anonymous(card: Card, bits: int) -> Card:
    milli, mib, slots = (max(each, 0) for each in (card.free_milli, card.free_mib, card.free_slots))
    if not (milli and slots):
        milli = mib = slots = 0
    elif bits and milli < WHOLE:
        milli, mib, slots = _rounded(milli, bits), _rounded(mib, bits), _rounded(slots, bits)
    return card._replace(
        free_milli=milli, free_mib=mib, free_slots=slots, id="", free_extra_milli=card.free_extra_milli if milli else 0
    )
