"""Building condition lists so that an unchanged state gives an equal list, and so no write."""

from collections.abc import Iterable

from karmada_py.api.objects import Json, dig, format_time

MAX_MESSAGE_LENGTH = 2048


def condition(type_: str, status: bool | None, reason: str, message: str, *, generation: int | None = None) -> Json:
    """A condition that has no time yet; `stamp` gives it one. A status of None is Unknown."""
    if len(message) > MAX_MESSAGE_LENGTH:
        message = message[: MAX_MESSAGE_LENGTH - 3] + "..."
    text = "Unknown" if status is None else str(status)
    built: Json = {"type": type_, "status": text, "reason": reason, "message": message}
    if generation is not None:
        built["observedGeneration"] = generation
    return built


def stamp(wanted: Iterable[Json], previous: Iterable[Json] | None, now: float) -> list[Json]:
    """The wanted conditions, each keeping its transition time while its status stays the same."""
    since = {(old.get("type"), old.get("status")): old.get("lastTransitionTime") for old in previous or ()}
    return [
        {**new, "lastTransitionTime": since.get((new["type"], new["status"])) or format_time(now)} for new in wanted
    ]


def with_condition(previous: Iterable[Json] | None, wanted: Json, now: float) -> list[Json]:
    """The previous conditions with one added or replaced in place."""
    by_type = {old.get("type"): old for old in previous or ()}
    by_type[wanted["type"]] = stamp([wanted], by_type.values(), now)[0]
    return list(by_type.values())


def find_condition(obj: Json, type_: str) -> Json | None:
    """A custom kind's status, or one that a script made, can hold anything under `conditions`."""
    conditions = dig(obj, "status", "conditions")
    for found in conditions if isinstance(conditions, list) else ():
        if isinstance(found, dict) and found.get("type") == type_:
            return found
    return None


def is_true(obj: Json, type_: str) -> bool:
    return bool(dig(find_condition(obj, type_), "status") == "True")
