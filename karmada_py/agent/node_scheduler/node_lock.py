"""HAMi's lock on a node. Its device plugin serves whichever pod the lock names, and then releases it."""

import asyncio
import contextlib
import time

from karmada_py.api import kinds
from karmada_py.api.objects import Json, Key, annotations_of, dig, format_time, parse_time
from karmada_py.errors import RefusedError
from karmada_py.fit import hami
from karmada_py.kube import Client, ConflictError

_EXPIRY_SECONDS = 300.0
_UNBOUND_EXPIRY_SECONDS = 10.0
_POLL_SECONDS = 0.2
_CONFLICT_SECONDS = 0.05


async def lock(client: Client, node_name: str, pod: Key) -> None:
    while True:
        if (node := await client.get(kinds.NODE, node_name)) is None:
            raise RefusedError(f"node {node_name} is gone")
        held = annotations_of(node).get(hami.LOCK, "")
        if not held or _is_held_by(node, pod) or await _is_abandoned(client, held):
            with contextlib.suppress(ConflictError):
                await _write(client, node, f"{format_time(time.time())},{pod.namespace},{pod.name}")
                return
        await asyncio.sleep(_POLL_SECONDS if held else _CONFLICT_SECONDS)


async def unlock(client: Client, node_name: str, pod: Key) -> None:
    node = await client.get(kinds.NODE, node_name)
    if node and _is_held_by(node, pod):
        await _write(client, node, None)


def _is_held_by(node: Json, pod: Key) -> bool:
    return annotations_of(node).get(hami.LOCK, "").split(",")[1:] == list(pod)


async def _is_abandoned(client: Client, held: str) -> bool:
    try:
        since, namespace, name = held.split(",")
        age = time.time() - parse_time(since)
    except ValueError:
        return True
    pod = await client.get(kinds.POD, name, namespace)
    # Being deleted is not enough: its kubelet may not know yet, and would serve it the next holder's cards.
    if pod is None or dig(pod, "status", "phase") in ("Succeeded", "Failed"):
        return True
    # We bind one at a time, so an unbound holder was left by a scheduler that died between its two writes.
    return age > (_EXPIRY_SECONDS if dig(pod, "spec", "nodeName") else _UNBOUND_EXPIRY_SECONDS)


async def _write(client: Client, node: Json, value: str | None) -> None:
    await client.amend(kinds.NODE, node, {"metadata": {"annotations": {hami.LOCK: value}}})
