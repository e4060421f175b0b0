"""The names of the objects that we derive. They equal Karmada's wherever Karmada's are valid."""

import hashlib
import re
import uuid
from collections.abc import Mapping
from functools import lru_cache

from karmada_py.api import wire
from karmada_py.api.objects import Key

MAX_NAME_LENGTH = 253
MAX_CLUSTER_NAME_LENGTH = 48
DNS_LABEL = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$"

_SAFE_DIGITS = str.maketrans("0123456789", "456789bcdf")
_SUBDOMAIN = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_ID_SPACE = uuid.UUID("6f1c2a0e-5b0d-4a56-9c43-0d5b7c1e8a21")


def fnv1a32(text: str) -> int:
    value = 0x811C9DC5
    for byte in text.encode():
        value = ((value ^ byte) * 0x01000193) & 0xFFFFFFFF
    return value


def short_hash(text: str) -> str:
    return str(fnv1a32(text)).translate(_SAFE_DIGITS)


def is_cluster_name(name: str) -> bool:
    return len(name) <= MAX_CLUSTER_NAME_LENGTH and re.fullmatch(DNS_LABEL, name) is not None


def execution_namespace(cluster: str) -> str:
    return wire.EXECUTION_NAMESPACE_PREFIX + cluster


def cluster_of_namespace(namespace: str) -> str | None:
    """The cluster whose Works live in this hub namespace, if it is such a namespace."""
    prefix = wire.EXECUTION_NAMESPACE_PREFIX
    return namespace.removeprefix(prefix) if namespace.startswith(prefix) else None


def is_reserved_namespace(namespace: str) -> bool:
    """Whether the namespace holds the hub's own machinery, such as members' credentials, and is never propagated."""
    return namespace in (wire.SYSTEM_NAMESPACE, wire.CLUSTER_NAMESPACE) or namespace.startswith(
        ("kube-", wire.EXECUTION_NAMESPACE_PREFIX)
    )


@lru_cache(maxsize=2048)
def binding_name(kind: str, name: str) -> str:
    return _join(name, kind.lower())


def binding_for(reference: Mapping[str, str]) -> Key:
    """`reference` has the template's `kind`, `name` and perhaps `namespace`."""
    return Key(reference.get("namespace") or "", binding_name(reference["kind"], reference["name"]))


@lru_cache(maxsize=2048)
def work_name(kind: str, namespace: str, name: str) -> str:
    identity = "-".join(filter(None, (namespace, name.replace(":", "."), kind))).lower()
    return _join(name, short_hash(identity))


def depended_by_label(parent: Key) -> str:
    return wire.DEPENDED_BY_PREFIX + short_hash(f"{parent.namespace}/{parent.name}")


@lru_cache(maxsize=4096)
def permanent_id(*parts: str) -> str:
    """A UUID that follows from its parts, so that a retried or repeated write carries the same one."""
    return str(uuid.uuid5(_ID_SPACE, "/".join(parts)))


def _join(name: str, suffix: str) -> str:
    """`name-suffix`, or a shortened form with a digest if that is too long or no valid object name."""
    joined = f"{name.replace(':', '.').lower()}-{suffix}"
    if len(joined) <= MAX_NAME_LENGTH and _SUBDOMAIN.fullmatch(joined):
        return joined
    tail = f"{hashlib.sha256(name.encode()).hexdigest()[:10]}-{suffix}"
    head = re.sub(r"[^a-z0-9]+", "-", name.lower())[: MAX_NAME_LENGTH - len(tail) - 1].strip("-")
    return f"{head}-{tail}" if head else tail
