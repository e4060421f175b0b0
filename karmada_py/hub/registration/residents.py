"""What a member's leaving would cost: which workloads have to move first, and which have no other copy."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from karmada_py.api import wire
from karmada_py.api.conditions import is_true
from karmada_py.api.objects import Json, Key, dig, is_deleting
from karmada_py.api.works import binding_of, describe_work, is_standing
from karmada_py.hub.clusters.taints import taints_of
from karmada_py.hub.propagation.copies import Copy
from karmada_py.placement.bindings import shares_of, tasks_of
from karmada_py.workloads.endings import has_ended


class Resident(NamedTuple):
    """A workload that the leaving cluster still holds."""

    description: str
    binding: Json | None  # None for a Work written by hand, which nothing will move.
    last_copy: bool

    @property
    def blocked(self) -> bool:
        return self.binding is None or is_true(self.binding, wire.EVICTION_BLOCKED)


def is_leaving(cluster: Json) -> bool:
    return is_deleting(cluster) or any(taint.get("key") == wire.LEAVING_TAINT for taint in taints_of(cluster))


def residents(
    name: str, works: Iterable[Json], bindings: Mapping[Key, Json], clusters: Sequence[Json]
) -> list[Resident]:
    """Leaves out dependencies, which follow their workloads, and whatever would lose nothing by the leaving."""
    havens = {
        cluster["metadata"]["name"] for cluster in clusters if is_true(cluster, wire.READY) and not is_leaving(cluster)
    } - {name}
    found = []
    for work in works:
        if is_deleting(work) or is_standing(work):
            continue
        stays_running = dig(work, "spec", "preserveResourcesOnDeletion", default=False)
        if (key := binding_of(work)) is None:
            found.append(Resident(describe_work(work), None, not stays_running))
        elif (binding := bindings.get(key)) and _holds(binding, name) and not _has_finished(binding, name):
            found.append(
                Resident(describe_work(work), binding, not stays_running and not _has_copy(binding, name, havens))
            )
    return sorted(found, key=lambda resident: resident.description)


def _holds(binding: Json, cluster: str) -> bool:
    evicting = (task["fromCluster"] for task in tasks_of(binding))
    return not is_deleting(binding) and (cluster in shares_of(binding) or cluster in evicting)


def _has_finished(binding: Json, cluster: str) -> bool:
    return has_ended(binding["spec"]["resource"], dig(_reports(binding), cluster, "status"))


def _has_copy(binding: Json, leaving: str, havens: set[str]) -> bool:
    """Whether a cluster that is staying has a copy as good as the leaving one: healthy, unless that one is idle."""
    reports, targets = _reports(binding), shares_of(binding)
    any_will_do = Copy(health=dig(reports, leaving, "health"), status=dig(reports, leaving, "status")).known_idle
    return any(
        dig(reports, cluster, "applied") and (any_will_do or dig(reports, cluster, "health") == wire.HEALTHY)
        for cluster in havens & targets.keys()
        if targets[cluster] or not binding["spec"].get("replicas")
    )


def _reports(binding: Json) -> dict[str, Json]:
    return {report["clusterName"]: report for report in dig(binding, "status", "aggregatedStatus", default=[])}
