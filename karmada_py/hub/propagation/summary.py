"""The status of a binding and of its template, worked out from the placement and the members' copies."""

from collections.abc import Mapping
from typing import Any

from karmada_py.api import wire
from karmada_py.api.conditions import condition, find_condition, stamp
from karmada_py.api.objects import Json, dig, format_time
from karmada_py.hub.propagation.copies import Copy
from karmada_py.hub.propagation.placer import Placed
from karmada_py.placement.bindings import is_divided, tasks_of
from karmada_py.workloads.interpreter import Interpreter, MemberStatus
from karmada_py.workloads.registry import interpreting

_PLACED = "Every replica has a cluster."
_OURS = (wire.FULLY_APPLIED, wire.EVICTION_BLOCKED, wire.EVICTING, wire.REPLICAS_STUCK, wire.FIELDS_IGNORED)
_CLUSTERS_NAMED = 5


def scheduling_status(placed: Placed, now: float) -> Json:
    """The binding's status with what the scheduler has to say. It needs no answer from any member."""
    binding, decision = placed.binding, placed.decision
    status = dict(binding.get("status") or {})
    if decision is None:
        return status
    earlier = find_condition(binding, wire.SCHEDULED)
    if decision.scheduled and (decision.trigger or "lastScheduledTime" not in status):
        status["lastScheduledTime"] = max(format_time(now), binding["spec"].get("rescheduleTriggeredAt", ""))
    if decision.scheduled and not decision.trigger and earlier and earlier["status"] == "True":
        return status
    status.pop("schedulerObservingAffinityName", None)
    if decision.affinity_name:
        status["schedulerObservingAffinityName"] = decision.affinity_name
    scheduled = condition(wire.SCHEDULED, decision.scheduled, decision.reason, decision.message or _PLACED)
    others = [each for each in status.get("conditions", ()) if each["type"] != wire.SCHEDULED]
    return {**status, "conditions": [*stamp([scheduled], status.get("conditions"), now), *others]}


def binding_status(
    binding: Json, placed: Placed, copies: Mapping[str, Copy], problem: str, ignored: list[str], now: float
) -> Json:
    """`binding` is as stored, with `scheduling_status` for its status. `copies` has one for each target."""
    status, generation = dict(binding["status"]), binding["metadata"]["generation"]
    before = status.get("conditions", [])
    conditions = {each["type"]: each for each in before if each["type"] not in _OURS}
    if placed.decision:
        status["schedulerObservedGeneration"] = generation
        if placed.decision.scheduled and copies and all(copy.healthy for copy in copies.values()):
            conditions[wire.SCHEDULED] = {**conditions[wire.SCHEDULED], "message": _PLACED}  # Any warning is over.
    elif dig(conditions, wire.SCHEDULED, "reason") in ("OtherScheduler", "SchedulingSuspended"):
        del conditions[wire.SCHEDULED]
    ours = [*placed.conditions]
    if copies or problem or "placement" in binding["spec"]:
        ours.append({**_fully_applied(copies, problem), "observedGeneration": generation})
    if tasks := tasks_of(binding):
        message = "; ".join(f"{task['fromCluster']}: {task.get('message') or task['reason']}" for task in tasks)
        ours.append(condition(wire.EVICTING, True, tasks[0]["reason"], f"Old copies are being replaced. {message}."))
    if ignored:
        ours.append(condition(wire.FIELDS_IGNORED, True, "NotHonoured", " ".join(ignored)))
    conditions |= {each["type"]: each for each in ours}
    status["conditions"] = stamp(conditions.values(), before, now)
    status["aggregatedStatus"] = [_entry(name, copy) for name, copy in sorted(copies.items())]
    return {field: value for field, value in status.items() if value}


def _fully_applied(copies: Mapping[str, Copy], problem: str) -> Json:
    behind = [f"{name}: {copy.message}" for name, copy in sorted(copies.items()) if not copy.applied]
    if copies and not behind and not problem:
        return condition(wire.FULLY_APPLIED, True, "FullyAppliedSuccess", "Applied in every target cluster.")
    more = f" (and {len(behind) - _CLUSTERS_NAMED} more)" if len(behind) > _CLUSTERS_NAMED else ""
    message = problem or "; ".join(behind[:_CLUSTERS_NAMED]) + more or "It has no cluster yet."
    return condition(wire.FULLY_APPLIED, False, "FullyAppliedFailed", message)


def _entry(cluster: str, copy: Copy) -> Json:
    entry = {
        "clusterName": cluster,
        "applied": copy.applied,
        "appliedMessage": copy.message,
        "health": copy.health,
        "status": copy.status,
    }
    return {field: value for field, value in entry.items() if value}


def ignored_fields(policy: Json | None, *, priority: int | None, like_karmada: bool) -> list[str]:
    """A sentence for each thing that the policy asks and does not get."""
    spec = dig(policy, "spec", default={})
    placement, found = spec.get("placement") or {}, []
    scheduling, spreads = placement.get("replicaScheduling") or {}, placement.get("spreadConstraints") or ()
    by_room = scheduling.get("replicaDivisionPreference") == "Aggregated" or dig(
        scheduling, "weightPreference", "dynamicWeight"
    )
    if spreads and is_divided(placement) and not by_room:
        found.append("Static weights ignore spreadConstraints.")
    elif like_karmada and any(
        each.get("spreadByLabel") or each.get("spreadByField") in ("zone", "provider") for each in spreads
    ):
        found.append("The karmada profile spreads only by cluster and region.")
    if spec.get("association"):
        found.append("association has no effect; use propagateDeps.")
    if (name := dig(spec, "schedulePriority", "priorityClassName")) and priority is None:
        found.append(f"The hub has no PriorityClass {name}, so the priority is 0.")
    return found


def template_status(template: Json, interpreter: Interpreter, copies: Mapping[str, Copy]) -> Json | None:
    """The status to write, or None if the template has it already. Raises InterpreterError."""
    members = [MemberStatus(name, copy.status, copy.applied) for name, copy in sorted(copies.items())]
    with interpreting(template):
        status = interpreter.aggregate(template, members)
    return None if status is None or _significant(status) == _significant(template.get("status") or {}) else status


def _significant(value: Any) -> Any:
    """The API server drops zeros and empty values."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _significant(item))}
    return [_significant(item) for item in value] if isinstance(value, list) else value
