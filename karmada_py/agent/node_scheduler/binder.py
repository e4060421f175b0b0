"""Binding a pod to its node and, where HAMi runs, to its cards.

kube-scheduler shares the nodes and cannot see our reservations. So a bind is sent only while our view of the pods is
live, if its room is still there, and after the other's waiting pods have had a moment to take or leave that room.
"""

import asyncio
import contextlib
import time
import weakref
from collections.abc import Callable, Sequence

from karmada_py.agent.node_scheduler import node_lock
from karmada_py.api import kinds
from karmada_py.api.objects import dig
from karmada_py.api.pods import GPU
from karmada_py.errors import KarmadaError, RefusedError, UnreachableError
from karmada_py.fit import hami
from karmada_py.kube import ApiError, Client, ConflictError
from karmada_py.nodes.cluster import Cluster
from karmada_py.nodes.orders import Placement

PATIENCE_SECONDS = 2.0  # A rival that has not taken the room by then has some other reason to wait.

_CONCURRENT_BINDS = 24
_FIRST_LOOK_SECONDS = 0.05
_LAST_LOOK_SECONDS = 0.4
_LAST_RETRY_SECONDS = 5.0
_POD_MARKS = (hami.TO_ALLOCATE, hami.ALLOCATED, hami.NODE, hami.ASSIGNED_AT, hami.BOUND_AT, hami.BIND_PHASE)


class Binder:
    """`is_live` says whether `cluster` is hearing of other schedulers' binds."""

    def __init__(self, client: Client, cluster: Cluster, *, is_live: Callable[[], bool]) -> None:
        self._client = client
        self._cluster = cluster
        self._is_live = is_live
        self._slots = asyncio.Semaphore(_CONCURRENT_BINDS)
        self._turns: weakref.WeakValueDictionary[str, asyncio.Lock] = weakref.WeakValueDictionary()

    async def await_room(self, placements: Sequence[Placement], *, patient_until: float) -> None:
        """Returns when the placements may be bound. Raises RefusedError if any has lost its room."""
        pause = _FIRST_LOOK_SECONDS
        while True:
            if not self._is_live():
                patient_until = time.monotonic() + PATIENCE_SECONDS  # The other scheduler has to catch up too.
            elif refusal := next(filter(None, map(self._lost_room, placements)), None):
                raise RefusedError(refusal)
            elif time.monotonic() >= patient_until or not any(
                self._cluster.is_contested(each.pod, each.node.name) for each in placements
            ):
                return
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LAST_LOOK_SECONDS)

    async def bind(self, placement: Placement, *, patient_until: float = 0.0) -> None:
        """Raises KarmadaError only once the pod is known not to be bound, so that its room is never freed too soon."""
        node, pod = placement.node, placement.pod
        if not (node.machine.shares_cards and placement.claim.shares and GPU in pod.demand.requests):
            await self._create_binding(placement, {}, patient_until)
            return
        async with self._turns.setdefault(node.name, asyncio.Lock()):
            try:
                await node_lock.lock(self._client, node.name, pod.key)
                cards, now = hami.format_allocation(node.cards, placement.claim.assignment), str(int(time.time()))
                values = (cards, cards, node.name, now, now, "allocating")
                # A Binding's annotations land on the pod in the same write, so there is nothing to take back.
                await self._create_binding(placement, dict(zip(_POD_MARKS, values, strict=True)), patient_until)
            except KarmadaError:
                with contextlib.suppress(KarmadaError):
                    await node_lock.unlock(self._client, node.name, pod.key)
                raise

    async def _create_binding(self, placement: Placement, annotations: dict[str, str], patient_until: float) -> None:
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
                    await self.await_room([placement], patient_until=patient_until)
                    sent = True
                    await self._client.request_bytes("POST", kinds.POD.path(*key, "binding"), body=binding)
                return
            except (ConflictError, RefusedError):
                # Either an earlier try worked though its reply was lost, or the pod is not ours to bind there.
                with contextlib.suppress(UnreachableError):
                    if sent and await self._is_bound(placement):
                        return
                    raise
            except ApiError as error:
                if not error.is_transient:
                    raise
            except UnreachableError:
                pass
            await asyncio.sleep(pause := min(pause * 2, _LAST_RETRY_SECONDS))

    async def _is_bound(self, placement: Placement) -> bool:
        pod = await self._client.get(kinds.POD, placement.pod.key.name, placement.pod.key.namespace)
        return (dig(pod, "metadata", "uid"), dig(pod, "spec", "nodeName")) == (placement.pod.uid, placement.node.name)

    def _lost_room(self, placement: Placement) -> str:
        name = placement.node.name
        if (state := self._cluster.nodes.current(name)) is None:
            return f"node {name} is gone, or no longer ready"
        short = next((resource for resource in placement.pod.demand.requests if state.free.get(resource, 0) < 0), None)
        return f"another scheduler has just taken the {short} on node {name}" if short else ""
