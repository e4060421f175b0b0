"""Which taints a cluster should carry, given its conditions and the ClusterTaintPolicies."""

from collections.abc import Iterable, Sequence

from karmada_py.api import wire
from karmada_py.api.conditions import find_condition
from karmada_py.api.objects import Json, dig, format_time
from karmada_py.api.selectors import ClusterIdentity, compile_cluster_affinity

_NOT_READY = {"key": wire.NOT_READY_TAINT, "effect": "NoSchedule"}
_UNREACHABLE = {"key": wire.UNREACHABLE_TAINT, "effect": "NoSchedule"}
_DUPLICATE = {"key": wire.DUPLICATE_TAINT, "effect": "NoSchedule"}
_TAINT_BY_READINESS = {"False": _NOT_READY, "Unknown": _UNREACHABLE}


def taints_of(cluster: Json) -> list[Json]:
    return list(dig(cluster, "spec", "taints", default=[]))


def slot(taint: Json) -> tuple[str, str]:
    """A cluster has at most one taint for each key and effect."""
    return taint.get("key", ""), taint.get("effect", "")


def edited(taints: Sequence[Json], *, add: Iterable[Json] = (), remove: Iterable[Json] = (), now: float) -> list[Json]:
    """The taints after an edit. Adding wins over removing, and a taint that stays as it was keeps its time."""
    added = {slot(taint): taint for taint in add}
    removed = {slot(taint) for taint in remove} - added.keys()
    result = {slot(taint): taint for taint in taints if slot(taint) not in removed}
    for place, taint in added.items():
        if place not in result or (result[place].get("value") or "") != (taint.get("value") or ""):
            result[place] = taint
    return [taint if taint.get("timeAdded") else {**taint, "timeAdded": format_time(now)} for taint in result.values()]


def wanted_taints(cluster: Json, policies: Iterable[Json], now: float, *, duplicate_of: str = "") -> list[Json]:
    """The cluster's taints brought up to date. Those that neither we nor a policy speak of are kept."""
    add: list[Json] = [_DUPLICATE | {"value": duplicate_of}] if duplicate_of else []
    remove: list[Json] = [_DUPLICATE]
    if ready := find_condition(cluster, wire.READY):
        remove += _TAINT_BY_READINESS.values()
        if taint := _TAINT_BY_READINESS.get(ready.get("status", "")):
            add.append(taint)
    identity = ClusterIdentity.of(cluster)
    for policy in sorted(policies, key=lambda policy: policy["metadata"]["name"]):
        spec = policy["spec"]
        if not compile_cluster_affinity(spec.get("targetClusters"))(identity):
            continue
        if _all_hold(spec.get("addOnConditions"), cluster):
            add += spec["taints"]
        if _all_hold(spec.get("removeOnConditions"), cluster):
            remove += spec["taints"]
    return edited(taints_of(cluster), add=add, remove=remove, now=now)


def _all_hold(requirements: Sequence[Json] | None, cluster: Json) -> bool:
    """An empty list never holds: a policy without `removeOnConditions` removes nothing."""
    return bool(requirements) and all(_holds(requirement, cluster) for requirement in requirements or ())


def _holds(requirement: Json, cluster: Json) -> bool:
    found = find_condition(cluster, requirement["conditionType"])
    if found is None:  # Not reported yet, which is no evidence for NotIn either.
        return False
    return bool((found.get("status") in requirement["statusValues"]) == (requirement["operator"] == "In"))
