"""The room in one cluster: what it last reported, less the replicas that were sent to it and have no node yet."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence

from karmada_py.api import wire
from karmada_py.api.conditions import is_true
from karmada_py.api.objects import Json, Key, annotations_of, dig
from karmada_py.api.pods import FEATURES
from karmada_py.api.quantity import Amounts, format_amount, to_amounts
from karmada_py.fit.cards import CardRules
from karmada_py.fit.catalog import Catalog
from karmada_py.fit.demand import Demand, ReplicaGroup
from karmada_py.fit.domains import Gang
from karmada_py.fit.estimator import ReplicaEstimator, Spot
from karmada_py.fit.refusal import Refusal
from karmada_py.fit.report import Equipment, PodCounts, Report
from karmada_py.fit.state import NodeState
from karmada_py.fit.table import NodeTable
from karmada_py.placement.cache.charged_nodes import ChargedNodes
from karmada_py.placement.cache.domain_room import DomainRoom
from karmada_py.placement.cache.nodes import table_of
from karmada_py.placement.cache.reservations import (
    ReservedPods,
    quota_cost,
    quota_usage,
    usage_of_pods,
)
from karmada_py.placement.request import Request
from karmada_py.workloads.routing import MODEL_LABEL

_UNLIMITED = 2**62


class Capacity:
    def __init__(self, estimator: ReplicaEstimator, *, trusts_totals: bool = True) -> None:
        self.allocatable: Amounts = {}
        self.report: Report | None = None
        self.report_problem = ""
        self.has_zones = self.has_gpus = False
        self.reserved: dict[Key, ReservedPods] = {}
        self.cards = 0
        self.charges = ChargedNodes(estimator)
        self._estimator = estimator
        self._trusts_totals = trusts_totals
        self._summary_free: Amounts = {}
        self._has_node_scheduler = False
        self._taken = Counter[str]()  # By the pods that were sent and have no node, and by those held for waiters.
        self._kinds_of_node: Sequence[tuple[NodeState, int]] = []
        self._emptied: NodeTable | None = None

    def set_cluster(self, cluster: Json) -> bool:
        """Says whether there may be more room than before."""
        summary = dig(cluster, "status", "resourceSummary", default={})
        self.allocatable = to_amounts(summary.get("allocatable"))
        taken = Counter(to_amounts(summary.get("allocated")))
        taken.update(to_amounts(summary.get("allocating")))
        before, self._summary_free = self._summary_free, {name: n - taken[name] for name, n in self.allocatable.items()}
        declared = (dig(cluster, "spec", "autoscaledPools", default=[]), is_true(cluster, wire.NODE_SCHEDULER_READY))
        if declared != (self.charges.pools, self._has_node_scheduler):
            self.charges.set_pools(declared[0])
            self._has_node_scheduler, self._emptied = declared[1], None
            return True
        return any(amount > before.get(name, 0) for name, amount in self._summary_free.items())

    def set_report(self, report: Report | None, problem: str = "") -> set[Key]:
        """Returns the bindings whose unschedulable pods have changed."""
        old, new = (each.workloads if each else {} for each in (self.report, report))
        is_alike = (self.report is None) == (report is None)
        changed = (
            k for k, pods in self.reserved.items() if not is_alike or old.get(pods.workload) != new.get(pods.workload)
        )
        before = {key: self.counts(key)[2:] for key in changed}
        self.report, self.report_problem = report, problem
        self._kinds_of_node, self.cards, self.has_zones = report.equipment if report else Equipment()
        self.has_gpus = bool(self.cards)
        self._emptied = None
        self.charges.set_report(report)
        for key in before:
            self.reserve(key, self.reserved[key])
        return {key for key, counts in before.items() if counts != self.counts(key)[2:]}

    def reserve(self, key: Key, pods: ReservedPods | None) -> bool:
        """Replaces what the binding has reserved here. Says whether that may have freed room."""
        if pods is None:
            self.reserved.pop(key, None)
        else:
            self.reserved[key] = pods
        unsettled = pods.beyond(self.counts(key).settled) if pods else ()
        if unsettled == self.charges.unsettled.get(key, ()):
            return False
        difference = self.charges.set_unsettled(key, unsettled)
        for group in difference:
            self._take(group)
        return any(each.replicas < 0 for each in difference)

    def hold(self, group: ReplicaGroup) -> None:
        self.charges.hold(group)
        self._take(group)

    def checkpoint(self) -> Callable[[], None]:
        """Returns a function that lifts the holds, once reservations are as they were."""
        restore_nodes = self.charges.checkpoint()

        def restore() -> None:
            for demand, replicas in self.charges.held:
                self._take(ReplicaGroup(demand, -replicas))
            restore_nodes()

        return restore

    def counts(self, key: Key) -> PodCounts:
        """How far the pods of a binding that has reserved here have come."""
        pods = self.reserved[key]
        counts = self.report.workloads.get(pods.workload) if self.report else None
        return counts or PodCounts(0 if self.report and pods.traceable else pods.started)

    @property
    def equipment(self) -> object:
        """What `could_ever_hold` depends on, for noticing when that changes."""
        nodes = [(each.machine, len(each.cards), each.topology is None) for each, _ in self._kinds_of_node]
        return nodes, self.allocatable, self.charges.pools, self._has_node_scheduler, self.scheduler_features

    @property
    def catalog(self) -> Catalog | None:
        return self.report.catalog if self.report else None

    @property
    def scheduler_features(self) -> frozenset[str]:
        """Until a report says otherwise, the node scheduler is taken to be as recent as the hub."""
        return self.report.scheduler_features if self.report else FEATURES

    @property
    def routing_basis(self) -> object:
        """What rendering a copy depends on, for noticing when that changes."""
        return self.scheduler_features, self._labelled_models()

    @property
    def filter_basis(self) -> object:
        """Likewise for the filters, whose answers are cached."""
        return self.scheduler_features, self.catalog and self.catalog.refusal_basis

    def gpu_models(self, template: Json) -> list[str] | None:
        """The values of the nodes' model label that suit the pod. None if that label does not tell."""
        rules = CardRules.of(annotations_of(template))
        suitable = [label for label, model in self._labelled_models() if rules.allows_model(model)]
        return suitable if self.report and all(suitable) else None

    def is_stranded(self, key: Key) -> bool:
        """Whether the binding's pods here name our node scheduler, and that is gone."""
        return bool(self.report and key in self.reserved and self.reserved[key].workload in self.report.stranded)

    @property
    def autoscales(self) -> bool:
        return bool(self.charges.pools)

    @property
    def reserved_replicas(self) -> int:
        return self._taken["pods"]

    @property
    def unschedulable_replicas(self) -> int:
        counts = self.report.workloads if self.report else {}
        stuck = {workload: each.unschedulable for workload, each in counts.items() if each.unschedulable}
        return sum(stuck.get(pods.workload, 0) for pods in self.reserved.values()) if stuck else 0

    def free(self, resource: str) -> int:
        """By the summary."""
        return self._summary_free.get(resource, 0) - self._taken.get(resource, 0)

    def summary_room(self, demand: Demand) -> int:
        free, taken = self._summary_free.get, self._taken.get
        return max(0, min([(free(name, 0) - taken(name, 0)) // amount for name, amount in demand.requests.items()]))

    def knows_nodes(self, demand: Demand) -> bool:
        return self.charges.knows(demand)

    def domains(self, gang: Gang) -> DomainRoom:
        return DomainRoom(self.charges, self._has_node_scheduler, gang)

    def awaits_report(self, demand: Demand) -> bool:
        """Totals do not say whether the free GPUs are on one node."""
        return self.report is None and not self._trusts_totals and bool(demand.gpu_milli)

    def room(self, request: Request) -> int:
        """How many more of the request's replicas could start."""
        demand = request.demand
        if self.charges.endangers_nominee(demand):
            return 0
        if demand.domains and (domains := self.domains(request.pods_for(1))).labels:
            own = self.reserved.get(request.key)
            return min(domains.room(demand, own.workload if own else ""), self._quota_room(request)[0])
        if not self.knows_nodes(demand):
            is_unknowable = self.awaits_report(demand) or (demand.wants_fraction and not self._has_node_scheduler)
            return 0 if is_unknowable else self.summary_room(demand)
        room = self._estimator.room(self.nodes(), demand)
        if demand.one_per_node and (own := self.reserved.get(request.key)):
            room = max(0, room - own.total)  # Its own replicas bar nodes, and a report does not say which.
        if request.claims and self.catalog and self.catalog.allows_one_pod(demand.claims):
            room = 0 if (own := self.reserved.get(request.key)) and own.total else room
        return min(room, self._quota_room(request)[0]) if self.report and self.report.quotas else room

    def headroom(self, request: Request) -> int:
        """How many could start on the nodes that the autoscaler would add."""
        if not self.autoscales or self.domains(request.pods_for(1)).labels:
            return 0
        added = self._estimator.room(self.charges.tables.autoscaled, request.demand)
        return min(added, self._quota_room(request)[0] - self.room(request))

    def holds_together(self, request: Request, *, autoscaled: bool) -> bool:
        """Whether all the roles of a multi-role job fit at once."""
        roles, domains = request.roles, self.domains(request.roles)
        if any(self.awaits_report(role.demand) or self.charges.endangers_nominee(role.demand) for role in roles):
            return False
        if not domains.labels and not all(self.knows_nodes(role.demand) for role in roles):
            usage = usage_of_pods(roles)
            return all(usage[name] <= self.free(name) for role in roles for name in role.demand.requests)
        if self.quota_excess(request.key.namespace, roles):
            return False
        if domains.labels:
            return domains.holds_all()
        return self.charges.all_fit(self.charges.tables.both[: 2 if autoscaled else 1], roles)

    def quota_excess(self, namespace: str, gang: Gang) -> Counter[str]:
        """By how much these pods would pass the member's own ResourceQuotas."""
        usage, left = usage_of_pods(gang), self._quota_left(namespace)
        return +Counter({name: usage[name] - max(0, amount) for name, amount in left.items()})

    def has_some_room(self, request: Request) -> bool:
        return (
            self.holds_together(request, autoscaled=True)
            if request.roles
            else self.room(request) + self.headroom(request) > 0
        )

    @property
    def terminating_since(self) -> Sequence[int]:
        """One for each listed pod that is terminating."""
        return self.report.holdings.terminating_since if self.report and self.report.holdings else ()

    def lists_pods_of(self, workloads: Iterable[str]) -> bool:
        report = self.report
        listed = report.holdings.pods_of if report and report.holdings else {}
        return any(each in listed or (report and any(report.workloads.get(each, ()))) for each in workloads)

    def room_when_empty(self, demand: Demand) -> int:
        """How many such pods would fit if nothing else ran. A cluster that has reported nothing might hold any."""
        if self.knows_nodes(demand):
            return self._estimator.room(self._empty_nodes(), demand)
        totals = (self.allocatable.get(name, 0) // amount for name, amount in demand.requests.items())
        return min(totals) if self.allocatable else _UNLIMITED

    def could_ever_hold(self, demand: Demand) -> bool:
        return self.room_when_empty(demand) > 0

    def shares_nodes(self, one: Demand, other: Demand) -> bool:
        """Whether some node could take either pod, so that one may find room where the other has left."""
        if not (self.knows_nodes(one) and self.knows_nodes(other)):
            return True
        table = self._empty_nodes()
        return bool((table.replicas(one, table.rows) * table.replicas(other, table.rows)).any())

    def best_spot(self, demand: Demand) -> Spot | None:
        return self._estimator.best(self.nodes(), demand) if self.knows_nodes(demand) else None

    def limiting(self, request: Request) -> Refusal:
        """What bounds `room`."""
        demand = request.demand
        if refusal := self.domains(request.pods_for(request.replicas)).refusal():
            return refusal
        if self.charges.endangers_nominee(demand):
            return Refusal("RoomNominated", "what is free there is kept for a workload whose victims are leaving")
        if self.knows_nodes(demand):
            allowed, name = self._quota_room(request)
            if allowed < self._estimator.room(self.nodes(), demand):
                return Refusal("ResourceQuota", f"limited by the namespace's ResourceQuota on {name}")
            return self.charges.limiting(demand)
        why = self.report_problem or (
            "the pod selects nodes by a label that the report omits" if self.report else "there is no capacity report"
        )
        if self.awaits_report(demand):
            return Refusal("NoCapacityReport", f"GPU replicas wait for a report of its nodes ({why})")
        if demand.wants_fraction and not self._has_node_scheduler:
            return Refusal("GpuSharingUnsupported", f"nothing there is known to place a fraction of a GPU ({why})")
        totals = f"{self.summary_limit(demand)}, going by the cluster's totals since {why}"
        return Refusal("InsufficientResources", totals)

    def summary_limit(self, demand: Demand) -> str:
        name = min(demand.requests, key=lambda name: self.free(name) // demand.requests[name])
        free, each = (format_amount(name, max(0, amount)) for amount in (self.free(name), demand.requests[name]))
        return f"{free} {name} free, {each} a replica"

    def nodes(self) -> NodeTable:
        """The reported nodes, with the reserved pods on them."""
        return self.charges.tables.real

    def _empty_nodes(self) -> NodeTable:
        if self._emptied is None:
            self._emptied = table_of([*((s.emptied(), n) for s, n in self._kinds_of_node), *self.charges.pool_nodes])
        return self._emptied

    def _labelled_models(self) -> set[tuple[str, str]]:
        """Each model of card, after the label of a node that has it, or that the autoscaler would add."""
        states = (state for state, _ in (*self._kinds_of_node, *self.charges.pool_nodes))
        return {(state.machine.labels.get(MODEL_LABEL, ""), card.model) for state in states for card in state.cards}

    def _take(self, group: ReplicaGroup) -> None:
        for name, amount in group.demand.requests.items():
            self._taken[name] += group.replicas * amount

    def _quota_left(self, namespace: str) -> Amounts:
        if not self.report or not (quota := self.report.quotas.get(namespace)):
            return {}
        # The member's quota already counts the pods that exist, bound or not.
        keys = (key for key in self.charges.unsettled if key.namespace == namespace)
        unborn = quota_usage(group for key in keys for group in self.reserved[key].beyond(sum(self.counts(key)[:2])))
        return {name: left - unborn[name] for name, left in quota.items()}

    def _quota_room(self, request: Request) -> tuple[int, str]:
        if not (quota := self._quota_left(request.key.namespace)):
            return _UNLIMITED, ""
        cost = quota_cost(request.demand)
        rooms = ((max(0, left // cost[name]), name) for name, left in quota.items() if name in cost)
        return min(rooms, default=(_UNLIMITED, ""))
