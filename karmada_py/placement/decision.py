"""The scheduler's answer, and how it is written into a binding."""

from collections.abc import Mapping
from dataclasses import dataclass

from karmada_py.api import wire
from karmada_py.api.objects import Json, canonical_json
from karmada_py.errors import explain_failure
from karmada_py.placement.bindings import affinity_in_use, shares_of, with_annotation

SUCCESS = "Success"
NO_CLUSTER_FIT = "NoClusterFit"
UNSCHEDULABLE = "Unschedulable"
QUOTA_EXCEEDED = "QuotaExceeded"
SCHEDULER_ERROR = "SchedulerError"


@dataclass(frozen=True, slots=True, kw_only=True)
class Decision:
    clusters: Mapping[str, int]
    """After a failure, these are the clusters that it had before."""

    reason: str = SUCCESS
    message: str = ""
    affinity_name: str = ""
    trigger: str = ""
    """Why it was scheduled; empty if nothing called for that, and the placement stands."""

    feasible: frozenset[str] = frozenset()
    """After a failure: where more room would help."""

    @property
    def scheduled(self) -> bool:
        return self.reason == SUCCESS


def failed_decision(binding: Json, error: Exception) -> Decision:
    return Decision(
        clusters=shares_of(binding),
        reason=SCHEDULER_ERROR,
        message=explain_failure(error),
        affinity_name=affinity_in_use(binding),
        trigger="Error",
    )


def apply_decision(binding: Json, decision: Decision) -> Json:
    if not decision.scheduled or not decision.trigger:
        return binding
    targets = [{"name": name} | ({"replicas": n} if n else {}) for name, n in sorted(decision.clusters.items())]
    placed = {**binding, "spec": {**binding["spec"], "clusters": targets}}
    return with_annotation(placed, wire.APPLIED_PLACEMENT, canonical_json(binding["spec"].get("placement") or {}))
