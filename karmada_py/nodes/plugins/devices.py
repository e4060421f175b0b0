"""Which GPU card and which NUMA zone. Whether they fit at all is always checked, by `fit`."""

from typing import cast, get_args

import numpy as np

from karmada_py.api.pods import GPU, GPU_CORES
from karmada_py.fit import hami
from karmada_py.fit.arrays import Floats, Ints
from karmada_py.fit.cards import hosts_affinity
from karmada_py.fit.demand import Demand
from karmada_py.fit.numa.modes import Alignment, Mode
from karmada_py.fit.numa.scores import Strategy, ZoneScorer
from karmada_py.fit.packing import Packer, Policy
from karmada_py.fit.policies import POLICIES, build_policy
from karmada_py.fit.row_cache import RowCache
from karmada_py.nodes.cache.model import Task
from karmada_py.nodes.framework.arguments import Arguments
from karmada_py.nodes.framework.bind_steps import AnnotatePod, BindStep, LabelPod, LockNode
from karmada_py.nodes.framework.plugin import NodePlugin
from karmada_py.nodes.framework.points import BestNodes, CardPacking, NodeOrder, PreBinding, SessionView
from karmada_py.nodes.plugins.scores import scaled

_MAX_LABEL_LENGTH = 63


class Gpu(NodePlugin, CardPacking, BestNodes, NodeOrder):
    """The packing policy chooses, and other scores break its ties. A pod's own stated preferences can outweigh it."""

    def __init__(self, arguments: Arguments) -> None:
        self._name = arguments.choice("policy", "default", POLICIES)
        self._weight = arguments.number("weight", 1)
        self._packer: Packer | None = None
        self.shared_policy: Policy | None = None  # For a simulation in which several clusters learn together.

    def open(self, session: SessionView) -> None:
        super().open(session)
        cluster = session.cluster
        if self._packer is None:
            self._packer = Packer(
                cluster.table, self.shared_policy or build_policy(self._name, cluster.mix, lambda: [cluster.table])
            )

    def costs(self, demand: Demand) -> Floats | None:
        assessed = self._assess(demand)
        return None if assessed is None else assessed[:, 0]

    def card(self, demand: Demand, row: int) -> int:
        assessed = self._assess(demand)
        return -1 if assessed is None else int(assessed[row, 1])

    def best_nodes(self, task: Task, rows: Ints) -> Ints:
        demand, states = task.pod.demand, self.session.cluster.table.states
        if (tags := demand.card_rules.tags).affinity and (ask := demand.main_ask):
            hosts = [
                row
                for row in rows.tolist()
                if any(hosts_affinity(card, tags) and ask.fits(card) for card in states[row].cards)
            ]
            rows = np.array(hosts) if hosts else rows
        if task.pod.has_preferences or (costs := self.costs(demand)) is None:
            return rows
        return rows[(costs := costs[rows]) == costs.min()]

    def node_order(self, task: Task, rows: Ints) -> Floats | None:
        costs = self.costs(task.pod.demand) if task.pod.has_preferences else None
        return None if costs is None else self._weight * scaled(-costs[rows])

    def _assess(self, demand: Demand) -> Floats | None:
        cluster = self.session.cluster
        if self._packer is None or GPU_CORES not in cluster.nodes.total:
            return None
        cluster.nodes.refresh()
        return self._packer.assess(demand)


class Hami(NodePlugin, PreBinding):
    """Tells HAMi's device plugin which cards the pod gets. It serves the one pod that the node's lock names."""

    def pre_bind(self, task: Task, row: int) -> list[BindStep]:
        cluster, allocation = self.session.cluster, task.allocation
        node = cluster.nodes.record(task.node)
        if not (node and node.machine.shares_cards and allocation and GPU in task.pod.demand.requests):
            return []
        cards, now = hami.format_allocation(node.cards, allocation.assignment), str(int(cluster.now))
        annotations = {
            hami.TO_ALLOCATE: cards,
            hami.ALLOCATED: cards,
            hami.NODE: node.name,
            hami.ASSIGNED_AT: now,
            hami.BOUND_AT: now,
            hami.BIND_PHASE: "allocating",
        }
        # HAMi's monitor finds a node's pods by this label, which not every node's name can be.
        labels = {hami.NODE: node.name} if len(node.name) <= _MAX_LABEL_LENGTH else {}
        return [LockNode(), AnnotatePod(annotations), LabelPod(labels)]


class Numa(NodePlugin, NodeOrder):
    def __init__(self, arguments: Arguments) -> None:
        mode = arguments.choice("mode", arguments.get("resourcePluginPolicy", "kubelet"), get_args(Mode))
        self.alignment = Alignment(cast(Mode, mode), tuple(arguments.names("alignedResources", "cpu, memory")))
        strategy = arguments.choice(
            "strategy", "LeastNUMANodes" if mode == "kubelet" else "LeastAllocated", get_args(Strategy)
        )
        weights = {name: int(arguments.number(f"resources.{name}", 1)) for name in arguments.under("resources.")}
        self._scorer = ZoneScorer(cast(Strategy, strategy), weights, self.alignment)
        self._weight = arguments.number("weight", 1)
        self._cache: RowCache | None = None

    def node_order(self, task: Task, rows: Ints) -> Floats | None:
        demand, table = task.pod.demand, self.session.cluster.table
        if not self.alignment.handles(demand) or not table.zoned[rows].any():
            return None

        def score(asked: Ints) -> Floats:
            return np.array([self._scorer.score(demand, table.states[row].topology) for row in asked.tolist()], float)

        self._cache = self._cache or RowCache(table)
        return self._weight * self._cache.get(demand, score)[rows]
