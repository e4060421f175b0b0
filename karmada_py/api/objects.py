"""Reading Kubernetes objects, which stay plain dicts from the wire to the decision."""

import hashlib
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeAlias, TypeVar, cast

import orjson

Json: TypeAlias = dict[str, Any]

T = TypeVar("T")

MAX_DEPTH = 100
MAX_VALUES = 4_000_000  # In one message from another process. A value of two bytes takes up to seventy once parsed.
_ORJSON_DEPTH = 254  # The most that it writes.

SHAPE_ERRORS = (AttributeError, LookupError, TypeError, ValueError)
"""What reading JSON raises when no server has checked it, and a field is missing or has the wrong type."""


class Key(NamedTuple):
    """Names an object within its kind. The namespace of a cluster-scoped object is empty."""

    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}" if self.namespace else self.name


def key_of(obj: Json) -> Key:
    metadata = obj["metadata"]
    return Key(metadata.get("namespace") or "", metadata["name"])


def dig(obj: Mapping[str, Any] | None, *path: str, default: Any = None) -> Any:
    """The value at `path`, or `default` if a step is missing, null or not a mapping."""
    value: Any = obj
    for step in path:
        if not isinstance(value, dict):
            return default
        value = value.get(step)
    return default if value is None else value


def labels_of(obj: Json) -> dict[str, str]:
    labels: dict[str, str] = dig(obj, "metadata", "labels") or {}
    return labels


def annotations_of(obj: Json) -> dict[str, str]:
    annotations: dict[str, str] = dig(obj, "metadata", "annotations") or {}
    return annotations


def is_deleting(obj: Json) -> bool:
    return dig(obj, "metadata", "deletionTimestamp") is not None


def controller_of(obj: Json) -> Json:
    """Its owner reference to its controller, or an empty one."""
    return next((owner for owner in obj["metadata"].get("ownerReferences") or () if owner.get("controller")), {})


def clone(value: T) -> T:
    """A deep copy of JSON data, several times quicker than `copy.deepcopy`."""
    return cast(T, orjson.loads(orjson.dumps(value)))


def pack(value: Any) -> bytes:
    """JSON to keep in memory. orjson's own result holds on to its spare capacity; the copy is exact."""
    return bytes(memoryview(orjson.dumps(value)))


def is_too_deep(value: Any) -> bool:
    """Lets orjson count the levels, which is far quicker than walking them."""
    for _ in range(_ORJSON_DEPTH - MAX_DEPTH):
        value = [value]
    try:
        orjson.dumps(value)
    except orjson.JSONEncodeError:
        return True
    return False


def parse_message(data: bytes) -> Any:
    """Raises ValueError for what is not JSON, or holds too many values to be built safely."""
    if len(data) > MAX_VALUES and sum(map(data.count, (b",", b"[", b"{"))) > MAX_VALUES:
        raise ValueError(f"it holds more than {MAX_VALUES:,} values")
    return orjson.loads(data)


def canonical_json(value: Any) -> str:
    """JSON that is the same text for equal values, so it can be compared, hashed or kept in an annotation."""
    return orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()


def digest_of(value: Any) -> str:
    return hashlib.blake2b(canonical_json(value).encode(), digest_size=8).hexdigest()


def format_time(epoch_seconds: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(epoch_seconds))


def parse_time(text: str) -> float:
    """Seconds since the epoch for an RFC 3339 time. Raises ValueError for anything else."""
    moment = datetime.fromisoformat(text.upper())
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
