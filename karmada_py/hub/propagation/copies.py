"""What the hub knows of a workload's copy in one member, read from its Work."""

from collections.abc import Mapping
from typing import NamedTuple

from karmada_py.api import wire
from karmada_py.api.objects import Json, dig, is_deleting
from karmada_py.api.works import current_answer, manifest_statuses
from karmada_py.placement.bindings import targets_of
from karmada_py.placement.clusters import ClusterView
from karmada_py.workloads.endings import has_ended

# The status fields by which kinds count what is serving. A member that is silent cannot vouch for them.
_SERVING_COUNTS = ("readyReplicas", "availableReplicas", "numberReady", "numberAvailable", "ready")


class Copy(NamedTuple):
    awaited: bool = False  # The member is reachable and has yet to answer the Work as it now stands.
    applied: bool = False
    health: str = wire.UNKNOWN
    message: str = ""  # Why it is not applied.
    status: Json | None = None
    failed: bool = False  # Not applied because of an error, as opposed to not yet.

    @property
    def healthy(self) -> bool:
        return self.health == wire.HEALTHY

    @property
    def known_idle(self) -> bool:
        """Whether its member says that it serves nothing."""
        return self.health == wire.UNHEALTHY and not any(dig(self.status, count) for count in _SERVING_COUNTS)


def read_copies(
    binding: Json, works: Mapping[str, Json], clusters: Mapping[str, ClusterView], failures: Mapping[str, str]
) -> dict[str, Copy]:
    """For each target, and each other cluster that has a Work."""
    copies = {
        name: _read_copy(
            works.get(name), reachable=name in clusters and clusters[name].ready, failure=failures.get(name, "")
        )
        for name in {*targets_of(binding), *works}
    }
    for entry in dig(binding, "status", "aggregatedStatus", default=()):
        name = entry["clusterName"]  # A finished part still counts after its cluster has left.
        if name in copies and not copies[name].applied and has_ended(binding["spec"]["resource"], entry.get("status")):
            copies[name] = Copy(applied=True, health=entry.get("health", wire.UNKNOWN), status=entry["status"])
    return copies


def _read_copy(work: Json | None, *, reachable: bool, failure: str) -> Copy:
    """`failure` is why the Work could not be brought up to date, in which case it describes an older copy."""
    manifest_status = next(iter(manifest_statuses(work)), {})
    status = manifest_status.get("status")
    if status and not reachable:
        status = {field: value for field, value in status.items() if field not in _SERVING_COUNTS}
    if failure:
        return Copy(message=failure, status=status, failed=True)
    if work is None or is_deleting(work):
        return Copy(message="waiting for an earlier copy to be removed")
    if dig(work, "spec", "suspendDispatching"):
        return Copy(message="dispatch is suspended", status=status)
    if (answer := current_answer(work)) is None:
        waiting = "waiting for the member" if reachable else "the cluster is not ready"
        return Copy(awaited=reachable, message=waiting, status=status)
    if answer["status"] != "True":
        return Copy(message=answer.get("message", ""), status=status, failed=True)
    health = manifest_status.get("health") if reachable else None
    return Copy(applied=True, health=health or wire.UNKNOWN, status=status)
