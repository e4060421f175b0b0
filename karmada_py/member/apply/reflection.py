"""The status of a Work, from what became of its manifests."""

from collections.abc import Sequence
from typing import NamedTuple

from karmada_py.api import wire
from karmada_py.api.conditions import condition, stamp
from karmada_py.api.kinds import Kind
from karmada_py.api.objects import Json, dig, key_of
from karmada_py.errors import explain_failure
from karmada_py.kube import ApiError
from karmada_py.workloads.interpreter import Interpreter
from karmada_py.workloads.registry import interpreting


class Result(NamedTuple):
    entry: Json | None = None  # For `manifestStatuses`.
    failure: str = ""
    again_in: float | None = None


def reflected(ordinal: int, kind: Kind, observed: Json, interpreter: Interpreter) -> Json:
    key = key_of(observed)
    identifier = {
        "ordinal": ordinal,
        "group": kind.group,
        "version": kind.version,
        "kind": kind.kind,
        "resource": kind.plural,
    }
    with interpreting(observed):
        status, healthy = interpreter.reflect(observed), interpreter.healthy(observed)
    entry = {"identifier": identifier | key._asdict(), "health": wire.HEALTHY if healthy else wire.UNHEALTHY}
    return entry | ({"status": status} if status else {})


def describe_failure(manifest: Json, error: Exception) -> str:
    """A server's refusal can quote the values that it was sent, so for a Secret only the fields are named."""
    what = f"{manifest.get('kind', 'Manifest')} {dig(manifest, 'metadata', 'name', default='with no name')}"
    if isinstance(error, ApiError) and manifest.get("kind") == "Secret":
        fields = ", ".join(cause["field"] for cause in error.details.get("causes") or () if cause.get("field"))
        return f"{what}: the member refused it ({error.code} {error.reason}){fields and f': check {fields}'}"
    return f"{what}: {explain_failure(error)}"


def work_status(work: Json, results: Sequence[Result], now: float) -> Json:
    generation, before = work["metadata"]["generation"], dig(work, "status", "conditions", default=[])
    if work["spec"].get("suspendDispatching"):
        conditions = [
            condition(wire.DISPATCHING, False, "SuspendDispatching", "Dispatch is suspended.", generation=generation)
        ]
        conditions += [each for each in before if each["type"] == wire.APPLIED]
    else:
        failures = "; ".join(result.failure for result in results if result.failure)
        reason = "AppliedFailed" if failures else "AppliedSuccessful"
        conditions = [
            condition(wire.DISPATCHING, True, "Dispatching", "Dispatch is on.", generation=generation),
            condition(wire.APPLIED, not failures, reason, failures or "Applied.", generation=generation),
        ]
    entries = [result.entry for result in results if result.entry]
    return {"conditions": stamp(conditions, before, now)} | ({"manifestStatuses": entries} if entries else {})


def without_copies_statuses(work: Json, status: Json, refusal: Exception, now: float) -> Json:
    """For a Work's status that the hub will not store, such as one that is too large."""
    entries = [
        {field: value for field, value in each.items() if field != "status"}
        for each in status.get("manifestStatuses", ())
    ]
    failed = condition(wire.APPLIED, False, "AppliedFailed", f"the hub refused the copy's status: {refusal}")
    conditions = [
        each | failed if (each["type"], each["status"]) == (wire.APPLIED, "True") else each
        for each in status["conditions"]
    ]
    return {"conditions": stamp(conditions, dig(work, "status", "conditions"), now), "manifestStatuses": entries}
