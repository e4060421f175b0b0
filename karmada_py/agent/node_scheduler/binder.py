"""Binding a pod to its node and, where HAMi runs, to its cards."""

import asyncio
import contextlib
import time
import weakref

from karmada_py.api import kinds
from karmada_py.api.objects import Json, annotations_of, dig, format_time, is_deleting, parse_time
from karmada_py.api.pods import GPU
from karmada_py.errors import KarmadaError, RefusedError, UnreachableError
from karmada_py.fit import hami
from karmada_py.kube import ApiError, Client, ConflictError
from karmada_py.nodes.cluster import Cluster
from karmada_py.nodes.orders import Placement

_CONCURRENT_BINDS = 24
_LOCK_EXPIRY_SECONDS = 300.0
_LOCK_POLL_SECONDS = 0.05
_POD_MARKS = (hami.TO_ALLOCATE, hami.ALLOCATED, hami.NODE, hami.ASSIGNED_AT, hami.BOUND_AT, hami.BIND_PHASE)


class Binder:
    def __init__(self, client: Client, cluster: Cluster) -> None:
        self._client = client
        self._cluster = cluster
        self._slots = asyncio.Semaphore(_CONCURRENT_BINDS)
        self._turns: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()

    async def bind(self, placement: Placement) -> None:
        """Raises KarmadaError only once the pod is known not to be bound, so that its room is never freed too soon."""
        if not (
            placement.node.machine.shares_cards and placement.claim.shares and GPU in placement.pod.demand.requests
        ):
            await self._create_binding(placement, {})
            return
        # HAMi's plugin serves whichever pod the node's lock names, so a node takes one GPU pod at a time.
        async with self._turns.setdefault(placement.node.name, asyncio.Lock()):
            try:
                await self._lock(placement)
                cards, now = (
                    hami.format_allocation(placement.node.cards, placement.claim.assignment),
                    str(int(time.time())),
                )
                values = (cards, cards, placement.node.name, now, now, "allocating")
                # A Binding's annotations land on the pod in the same write, so there is nothing to take back.
                await self._create_binding(placement, dict(zip(_POD_MARKS, values, strict=True)))
            except KarmadaError:
                with contextlib.suppress(KarmadaError):
                    await self._unlock(placement)
                raise

    async def _create_binding(self, placement: Placement, annotations: dict[str, str]) -> None:
        key = placement.pod.key
        binding = {
            "apiVersion": "v1",
            "kind": "Binding",
            "metadata": {"name": key.name, "uid": placement.pod.uid, "annotations": annotations},
            "target": {"kind": "Node", "name": placement.node.name},
        }
        pause, sent = 0.1, False
        while True:
            try:
                async with self._slots:
                    if not sent:
                        self._check_room(placement)
                    sent = True
                    await self._client.request_bytes("POST", kinds.POD.path(*key, "binding"), body=binding)
            except ConflictError:
                # Either an earlier try worked though its reply was lost, or the pod is no longer ours to bind.
                with contextlib.suppress(UnreachableError):
                    pod = await self._client.get(kinds.POD, key.name, key.namespace)
                    if (
                        dig(pod, "spec", "nodeName") == placement.node.name
                        and dig(pod, "metadata", "uid") == placement.pod.uid
                    ):
                        return
                    raise
            except ApiError as error:
                if error.code < 500 and error.code not in (401, 429):
                    raise
            except UnreachableError:
                pass
            else:
                return
            await asyncio.sleep(pause := min(pause * 2, 5))

    def _check_room(self, placement: Placement) -> None:
        """kube-scheduler cannot see our reservation, and may have used the room while this bind waited its turn."""
        name = placement.node.name
        if (state := self._cluster.nodes.state(name)) is None:
            raise RefusedError(f"node {name} is gone, or no longer ready")
        if short := [resource for resource in placement.pod.demand.requests if state.free.get(resource, 0) < 0]:
            raise RefusedError(f"another scheduler has just taken the {short[0]} on node {name}")

    async def _lock(self, placement: Placement) -> None:
        name, key = placement.node.name, placement.pod.key
        while True:
            if (node := await self._client.get(kinds.NODE, name)) is None:
                raise RefusedError(f"node {name} is gone")
            held = annotations_of(node).get(hami.LOCK, "")
            if not held or held.split(",")[1:] == list(key) or await self._is_abandoned(held):
                with contextlib.suppress(ConflictError):
                    await self._write_lock(node, f"{format_time(time.time())},{key.namespace},{key.name}")
                    return
            await asyncio.sleep(_LOCK_POLL_SECONDS if not held else 4 * _LOCK_POLL_SECONDS)

    async def _is_abandoned(self, lock: str) -> bool:
        try:
            since, namespace, name = lock.split(",")
            age = time.time() - parse_time(since)
        except ValueError:
            return True
        pod = await self._client.get(kinds.POD, name, namespace)
        if pod is None or is_deleting(pod) or dig(pod, "status", "phase") in ("Succeeded", "Failed"):
            return True
        # We bind one at a time, so an unbound holder was left by a scheduler that died between its two writes.
        return age > _LOCK_EXPIRY_SECONDS or (age > 10 and not dig(pod, "spec", "nodeName"))

    async def _unlock(self, placement: Placement) -> None:
        node = await self._client.get(kinds.NODE, placement.node.name)
        if node and annotations_of(node).get(hami.LOCK, "").split(",")[1:] == list(placement.pod.key):
            await self._write_lock(node, None)

    async def _write_lock(self, node: Json, value: str | None) -> None:
        patch = {
            "metadata": {"resourceVersion": node["metadata"]["resourceVersion"], "annotations": {hami.LOCK: value}}
        }
        await self._client.patch(kinds.NODE, node["metadata"]["name"], "", patch)
