"""A binding, parsed into the question that plugins are asked. Equal placements are compiled once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

import orjson

from karmada_py.api import wire
from karmada_py.api.objects import Json, Key, canonical_json, dig, parse_time
from karmada_py.api.pods import TOPOLOGY_ANNOTATIONS
from karmada_py.api.selectors import ClusterIdentity, compile_cluster_affinity
from karmada_py.api.views.binding import Binding, is_divided
from karmada_py.errors import InputError
from karmada_py.fit.claims import NO_CLAIMS, Claims
from karmada_py.fit.demand import Demand, ReplicaGroup, demand_of
from karmada_py.workloads.endings import has_ended
from karmada_py.workloads.progress import reported_replicas
from karmada_py.workloads.requirements import template_for


class Strategy(StrEnum):
    DUPLICATED = "Duplicated"
    STATIC = "StaticWeight"
    DYNAMIC = "DynamicWeight"
    AGGREGATED = "Aggregated"


class Term:
    """One cluster affinity, with its overflow affinities as further tiers."""

    def __init__(self, affinity: Json | None) -> None:
        self.name: str = dig(affinity, "affinityName", default="")
        overflow = dig(affinity, "overflowAffinities", default=())
        self.tiers = [compile_cluster_affinity(each) for each in (affinity, *overflow)]

    def tier(self, cluster: ClusterIdentity) -> int | None:
        return next((number for number, matches in enumerate(self.tiers) if matches(cluster)), None)


@lru_cache(maxsize=8192)
def _term(affinity: str) -> Term:
    """Equal ones are one object, so that placements share what is cached of them."""
    return Term(orjson.loads(affinity))


class Spread(NamedTuple):
    field: str  # `cluster`, `region`, `zone` or `provider`; empty for a label.
    label: str
    least: int
    most: int  # 0 if it is not stated.

    @property
    def by(self) -> str:
        return self.field or f"label {self.label}"

    def groups(self, cluster: ClusterIdentity) -> tuple[str, ...]:
        if self.label:
            return (cluster.labels[self.label],) if self.label in cluster.labels else ()
        return (cluster.name,) if self.field == "cluster" else cluster.values(self.field)


class Placement:
    def __init__(self, text: str) -> None:
        spec = orjson.loads(text)
        self.text = text
        affinities = spec.get("clusterAffinities") or [spec.get("clusterAffinity")]
        self.terms = [_term(canonical_json(each)) for each in affinities]
        self.tolerations: list[Json] = spec.get("clusterTolerations") or []
        self.tolerations_text = canonical_json(self.tolerations)
        self.spreads = tuple(_spread(each) for each in spec.get("spreadConstraints") or ())
        preference = dig(spec, "replicaScheduling", "weightPreference", default={})
        rules = preference.get("staticWeightList") or ()
        self.static_weights = [(_term(canonical_json(rule["targetCluster"])), rule["weight"]) for rule in rules]
        if not is_divided(spec):
            self.strategy = Strategy.DUPLICATED
        elif spec["replicaScheduling"].get("replicaDivisionPreference") == "Aggregated":
            self.strategy = Strategy.AGGREGATED
        else:
            self.strategy = Strategy.DYNAMIC if preference.get("dynamicWeight") else Strategy.STATIC
        self.follows_room = self.strategy in (Strategy.DYNAMIC, Strategy.AGGREGATED)

    @staticmethod
    def of(spec: Json | None) -> "Placement":
        return _compiled(canonical_json(spec or {}))

    def mentions(self, cluster: ClusterIdentity) -> bool:
        return any(term.tier(cluster) is not None for term in self.terms)


def _spread(constraint: Json) -> Spread:
    label = constraint.get("spreadByLabel") or ""
    by_field = "" if label else constraint.get("spreadByField") or "cluster"
    return Spread(by_field, label, constraint.get("minGroups") or 1, constraint.get("maxGroups") or 0)


_compiled = lru_cache(maxsize=8192)(Placement)


class Pods(NamedTuple):
    demand: Demand  # Of the largest, if there are roles.
    roles: tuple[ReplicaGroup, ...] = ()
    forced: int | None = None  # The count that an override sets, whatever the cluster's share.

    @classmethod
    def of(cls, shapes: Sequence[Json], forced: int | None = None) -> "Pods":
        roles = tuple(
            ReplicaGroup(demand_of(each["template"]), each["replicas"]) for each in shapes if "replicas" in each
        )
        if not roles:
            return cls(demand_of(shapes[0]["template"]), (), forced)
        largest = max(roles, key=lambda role: (role.demand.gpu_milli, role.demand.requests.get("cpu", 0)))
        return cls(largest.demand, roles)


class _Needs(NamedTuple):
    demand: Demand
    roles: tuple[ReplicaGroup, ...]
    claims: tuple[Claims, ...]

    @classmethod
    def of(cls, pods: Pods) -> "_Needs":
        demands = [each.demand for each in pods.roles] or [pods.demand]
        if any(sum(not rule.is_gangs for rule in each.domains) > 1 for each in demands):
            raise InputError(f"a pod template has both {' and '.join(TOPOLOGY_ANNOTATIONS)}")
        return cls(pods.demand, pods.roles, tuple(each.claims for each in demands if each.claims is not NO_CLAIMS))


@dataclass(slots=True, kw_only=True)
class Request:
    """What is to be placed. Plugins must not change it."""

    view: Binding
    key: Key
    api_version: str
    kind: str
    replicas: int
    is_workload: bool
    """False for something with no pods to count, such as a ConfigMap."""

    demand: Demand
    """What one replica needs of a node; `demand.requests` has the amounts, with CPU in millicores."""

    roles: tuple[ReplicaGroup, ...] = ()
    """The parts of a multi-role job."""

    overridden: Mapping[str, Pods] = field(default_factory=dict)
    """The clusters where overrides change those two. `on` gives the request as it is in one."""

    indivisible: bool = False
    placement: Placement
    term: Term
    """The cluster affinity being tried."""

    previous: Mapping[str, int] = field(default_factory=dict)
    """Where its replicas are now."""

    evicting: frozenset[str] = frozenset()
    """The clusters that it is leaving, and may not return to yet."""

    finished: frozenset[str] = frozenset()
    """The clusters where its part of a Job has ended, or was lost."""

    affinity_clusters: frozenset[str] = frozenset()
    """The clusters that hold others of its affinity group."""

    anti_affinity_clusters: frozenset[str] = frozenset()

    confined_secrets: tuple[tuple[str, Placement], ...] = ()
    """The Secrets that it needs and may not take along, each with the placement of its cluster-wide policy."""

    claims: tuple[Claims, ...] = ()
    """Those of each role that has any."""

    pins: tuple[tuple[Key, str], ...] = ()
    """The volume claims that hold its data, each with a cluster where it is Bound."""

    closed: str = ""
    """A cluster that is reserved for another workload. It keeps the replicas that it has there, and gets no more."""

    granted: str = ""
    """The cluster where victims make room for all of its missing replicas. No other counts as having any."""

    @classmethod
    def of(cls, binding: Binding) -> "Request":
        """Raises InputError for a selector or a request that makes no sense."""
        placement = Placement.of(binding.placement)
        shapes = binding.pod_shapes or [
            {"replicas": each["replicas"], "template": template_for(each.get("replicaRequirements"))}
            for each in binding.components
        ]
        demand, roles, claims = _pods(orjson.dumps(shapes)) if shapes else _required(orjson.dumps(binding.requirements))
        ended = [name for name, report in binding.reports.items() if has_ended(binding.resource, report.status)]
        return cls(
            view=binding,
            key=binding.key,
            api_version=binding.api_version,
            kind=binding.kind,
            replicas=binding.replicas or 0,
            is_workload=bool(binding.replicas or roles) or binding.requirements is not None,
            demand=demand,
            roles=roles,
            claims=claims,
            overridden=_overridden(binding.annotations.get(wire.OVERRIDDEN_PODS, "[]")),
            indivisible=binding.indivisible or bool(roles),
            placement=placement,
            term=placement.terms[0],
            previous=binding.shares,
            evicting=frozenset(binding.tasks.keys() - binding.shares.keys()),
            finished=frozenset([*ended, *binding.lost_in]),
        )

    @property
    def binding(self) -> Json:
        """The ResourceBinding, as the API server has it."""
        return self.view.raw

    @property
    def goes_whole(self) -> bool:
        """Whether every selected cluster gets all of it."""
        return not self.is_workload or self.placement.strategy is Strategy.DUPLICATED

    @property
    def is_rebalancing(self) -> bool:
        asked, last = self.view.rebalance_at, self.view.last_scheduled
        return bool(asked and last) and parse_time(asked) > parse_time(last)

    @property
    def is_suspended(self) -> bool:
        return self.view.annotations.get(wire.EXPECTED_PODS) == wire.PODS_SUSPENDED

    @property
    def is_periodic(self) -> bool:
        """Whether it has pods only while one of its runs is active."""
        return self.view.annotations.get(wire.EXPECTED_PODS) == wire.PODS_PERIODIC

    @property
    def waits_for_room(self) -> bool:
        return self.is_workload and self.placement.follows_room

    @property
    def missing(self) -> int:
        """How many of its replicas have no cluster. The roles of a job count as none."""
        return max(0, self.replicas - sum(self.previous.values()))

    @property
    def missing_pods(self) -> tuple[ReplicaGroup, ...]:
        return () if self.roles and self.previous else self.pods_for(self.missing)

    def insisting(self) -> "Request | None":
        """The request with the domains that it prefers required. None if it prefers none."""
        if not self.indivisible or all(each.demand.insisting is each.demand for each in self.pods_for(1)):
            return None

        def insist(pods: Pods) -> Pods:
            roles = tuple(each._replace(demand=each.demand.insisting) for each in pods.roles)
            return pods._replace(demand=pods.demand.insisting, roles=roles)

        demand, roles, _ = insist(Pods(self.demand, self.roles))
        return replace(self, demand=demand, roles=roles, overridden={n: insist(p) for n, p in self.overridden.items()})

    def on(self, cluster: str) -> "Request":
        pods = self.overridden.get(cluster)
        return replace(self, demand=pods.demand, roles=pods.roles) if pods else self

    def forced_on(self, cluster: str) -> int | None:
        return self.overridden[cluster].forced if cluster in self.overridden else None

    def pods_for(self, replicas: int) -> tuple[ReplicaGroup, ...]:
        """The pods that this many replicas are."""
        return self.roles or ((ReplicaGroup(self.demand, replicas),) if replicas else ())

    def expected_pods(self, cluster: str, replicas: int) -> tuple[ReplicaGroup, ...]:
        """The pods that will exist in a cluster that is sent this many replicas."""
        if cluster in self.finished or self.is_suspended:
            return ()
        if self.is_periodic:
            report = self.view.reports.get(cluster)
            runs = len(dig(report.status, "active", default=())) if report else 0
            return tuple(ReplicaGroup(demand, count * runs) for demand, count in self.roles if runs)
        replicas = replicas if (forced := self.forced_on(cluster)) is None else forced
        if self.view.annotations.get(wire.EXPECTED_PODS) == wire.PODS_RETAINED and cluster in self.view.reports:
            own = reported_replicas(self.view.reports[cluster].status)
            replicas = replicas if own is None else own
        return self.on(cluster).pods_for(replicas)


@lru_cache(maxsize=4096)
def _overridden(text: str) -> Mapping[str, Pods]:
    try:
        variants = [(each["clusters"], Pods.of(each["podShapes"], each.get("replicas"))) for each in orjson.loads(text)]
        return {name: pods for names, pods in variants for name in names}
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(f"the annotation {wire.OVERRIDDEN_PODS} is not as the hub wrote it") from error


@lru_cache(maxsize=4096)
def _pods(shapes: bytes) -> _Needs:
    return _Needs.of(Pods.of(orjson.loads(shapes)))


@lru_cache(maxsize=4096)
def _required(requirements: bytes) -> _Needs:
    return _Needs.of(Pods(demand_of(template_for(orjson.loads(requirements)))))
