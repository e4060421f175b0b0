"""What the hub knows of a workload's copy in one member, read from its Work."""

from typing import NamedTuple

from karmada_py.api import wire
from karmada_py.api.conditions import find_condition
from karmada_py.api.objects import Json, dig, is_deleting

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


def read_copy(work: Json | None, *, reachable: bool, failure: str = "") -> Copy:
    """`failure` is why the Work could not be brought up to date, in which case it describes an older copy."""
    manifest_status: Json = (dig(work, "status", "manifestStatuses") or [{}])[0]
    status = manifest_status.get("status")
    if status and not reachable:
        status = {field: value for field, value in status.items() if field not in _SERVING_COUNTS}
    if failure:
        return Copy(message=failure, status=status, failed=True)
    if work is None or is_deleting(work):
        return Copy(message="waiting for an earlier copy to be removed")
    if dig(work, "spec", "suspendDispatching"):
        return Copy(message="dispatch is suspended", status=status)
    answer = find_condition(work, wire.APPLIED)
    if answer is None or answer.get("observedGeneration") != work["metadata"]["generation"]:
        waiting = "waiting for the member" if reachable else "the cluster is not ready"
        return Copy(awaited=reachable, message=waiting, status=status)
    if answer["status"] != "True":
        return Copy(message=answer.get("message", ""), status=status, failed=True)
    health = manifest_status.get("health") if reachable else None
    return Copy(applied=True, health=health or wire.UNKNOWN, status=status)
