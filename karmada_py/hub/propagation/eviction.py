"""When a workload must leave a cluster, and when its old copy may go. Decisions only: `placer` acts on them.

A cluster that is left moves from the binding's `clusters` to its `gracefulEvictionTasks`. Its Work stays for as long
as the task does.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from karmada_py.api import wire
from karmada_py.api.objects import Json, dig, format_time, parse_time
from karmada_py.api.selectors import format_taint, tolerates
from karmada_py.hub.propagation.copies import Copy
from karmada_py.placement.bindings import shares_of, tasks_of
from karmada_py.placement.clusters import ClusterView

TAINT_MANAGER = "TaintManager"
APPLICATION_FAILOVER = "resource-binding-application-failover-controller"
SCHEDULER = "Scheduler"  # The placement changed under it.

_DIRECTLY, _GRACEFULLY, _NEVER = "Directly", "Gracefully", "Never"
_OLDER_SPELLINGS = {"Immediately": _DIRECTLY, "Graciously": _GRACEFULLY}
_DEFAULT_UNHEALTHY_SECONDS = 300


class Eviction(NamedTuple):
    """A reason to leave one cluster."""

    cluster: str
    due: float  # Seconds since the epoch.
    producer: str
    reason: str
    message: str
    rules: Json  # The part of the policy's `failover` that governs it.

    @property
    def unconditional(self) -> bool:
        """Whether the user asked for the copy to go even with no replacement."""
        return _purge_mode(self.rules) == _DIRECTLY or self.rules.get("gracePeriodSeconds") is not None


def with_tasks(binding: Json, tasks: Iterable[Json]) -> Json:
    spec = {**binding["spec"], "gracefulEvictionTasks": list(tasks)}
    if not spec["gracefulEvictionTasks"]:
        del spec["gracefulEvictionTasks"]
    return {**binding, "spec": spec}


def cluster_eviction(binding: Json, cluster: ClusterView) -> Eviction | None:
    """The earliest eviction that the cluster's state calls for, which may not be due yet."""
    name, rules = cluster.name, dig(binding, "spec", "failover", "cluster")
    taints = cluster.taints
    if cluster.deleting or any(taint["key"] == wire.LEAVING_TAINT for taint in taints):
        # No purge mode applies: taking a cluster out of the fleet is no reason to lose a workload.
        return Eviction(name, 0, TAINT_MANAGER, "ClusterLeaving", "the cluster is leaving the fleet", {})
    tolerations = dig(binding, "spec", "placement", "clusterTolerations", default=[])
    # A cluster that is ready again keeps its readiness taint until another role has written.
    evicting = _evicting(taints, fail_over=rules is not None and not cluster.ready)
    deadlines = [(_deadline(taint, tolerations), taint) for taint in evicting]
    due, taint = min(deadlines, key=lambda pair: pair[0], default=(math.inf, {}))
    if due == math.inf:
        return None
    message = f"taint {format_taint(taint)} is not tolerated"
    return Eviction(name, due, TAINT_MANAGER, "TaintUntolerated", message, rules or {})


def _evicting(taints: Iterable[Json], *, fail_over: bool) -> Iterator[Json]:
    """To a policy that asks for cluster failover, the readiness taints are NoExecute."""
    for taint in taints:
        if taint["effect"] == "NoExecute":
            yield taint
        elif fail_over and taint["key"] in (wire.NOT_READY_TAINT, wire.UNREACHABLE_TAINT):
            yield {**taint, "effect": "NoExecute"}


def _deadline(taint: Json, tolerations: Iterable[Json]) -> float:
    limits = [toleration.get("tolerationSeconds") for toleration in tolerations if tolerates(toleration, taint)]
    if not limits:
        return 0
    seconds = min((limit for limit in limits if limit is not None), default=math.inf)
    # A taint written by hand has no time until the clusters role stamps it, which brings us back here.
    return parse_time(taint["timeAdded"]) + max(seconds, 0) if taint.get("timeAdded") else math.inf


def application_evictions(binding: Json, unhealthy_since: Mapping[str, float]) -> list[Eviction]:
    rules = dig(binding, "spec", "failover", "application")
    if rules is None:
        return []
    seconds = dig(rules, "decisionConditions", "tolerationSeconds", default=_DEFAULT_UNHEALTHY_SECONDS)
    message = f"the workload was unhealthy for {seconds} s"
    return [
        Eviction(cluster, since + seconds, APPLICATION_FAILOVER, "ApplicationFailure", message, rules)
        for cluster, since in unhealthy_since.items()
    ]


def new_task(binding: Json, eviction: Eviction, now: float, preserved: Mapping[str, str] | None = None) -> Json:
    shares, mode = shares_of(binding), _purge_mode(eviction.rules)
    task = {
        "fromCluster": eviction.cluster,
        "replicas": shares.get(eviction.cluster) or None,
        "producer": eviction.producer,
        "reason": eviction.reason,
        "message": eviction.message,
        "purgeMode": mode,
        "suppressDeletion": mode == _NEVER or None,
        "gracePeriodSeconds": eviction.rules.get("gracePeriodSeconds") if mode == _GRACEFULLY else None,
        "creationTimestamp": format_time(now),
        "preservedLabelState": preserved or None,
        "clustersBeforeFailover": sorted(shares) if preserved else None,
    }
    return {field: value for field, value in task.items() if value is not None}


def evicted(binding: Json, tasks: list[Json]) -> Json:
    """The binding with the clusters of these new tasks taken out of its placement."""
    leaving = {task["fromCluster"] for task in tasks}
    staying = [target for target in binding["spec"].get("clusters") or () if target["name"] not in leaving]
    earlier = [task for task in tasks_of(binding) if task["fromCluster"] not in leaving]
    return with_tasks({**binding, "spec": {**binding["spec"], "clusters": staying}}, [*earlier, *tasks])


def purges_first(task: Json) -> bool:
    """Whether the old copy goes before its replacement is made, for a workload that must never run twice."""
    return _purge_mode(task) == _DIRECTLY and not task.get("suppressDeletion")


def purge_time(task: Json) -> float:
    """When the old copy goes whatever has become of its replacement. Only the user sets such a time."""
    if task.get("gracePeriodSeconds") is None or task.get("suppressDeletion") or not task.get("creationTimestamp"):
        return math.inf
    return parse_time(task["creationTimestamp"]) + float(task["gracePeriodSeconds"])


def is_finished(task: Json, old: Copy | None, replacements: list[Copy], now: float) -> bool:
    """`old` is None once the old Work is gone. `replacements` is empty unless every replica has a cluster."""
    if task.get("suppressDeletion") is not None:
        return not task["suppressDeletion"]  # Setting it to false is how a user releases a kept copy.
    if now >= purge_time(task):
        return True
    if not replacements:
        return False
    if task["producer"] == SCHEDULER and (old is None or old.known_idle):
        return all(copy.applied for copy in replacements)
    return all(copy.healthy for copy in replacements)


def _purge_mode(rules: Json) -> str:
    mode: str = rules.get("purgeMode") or _GRACEFULLY
    return _OLDER_SPELLINGS.get(mode, mode)
