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
from karmada_py.nodes.recheck import lost_room

PATIENCE_SECONDS = 2.0  # A rival that has not taken the room by then has some other reason to wait.

_CONCURRENT_BINDS = 24
_FIRST_LOOK_SECONDS = 0.05
_LAST_LOOK_SECONDS = 0.4
_FIRST_RETRY_SECONDS = 0.1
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
            elif refusal := next(filter(None, (lost_room(self._cluster.nodes, each) for each in placements)), None):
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
        pause, in_doubt = _FIRST_RETRY_SECONDS, False
        while True:
            try:
                async with self._slots:
                    await self.await_room([placement], patient_until=patient_until)
                    await self._client.request_bytes("POST", kinds.POD.path(*key, "binding"), body=binding)
                return
            except KarmadaError as error:
                if not _may_pass(error):
                    # An earlier try may have worked, though its reply was lost.
                    if (in_doubt or isinstance(error, ConflictError)) and await self._is_bound(placement):
                        return
                    raise
            in_doubt = True
            await asyncio.sleep(pause := min(pause * 2, _LAST_RETRY_SECONDS))

    async def _is_bound(self, placement: Placement) -> bool:
        """Asks until it is answered."""
        (namespace, name), pause = placement.pod.key, _FIRST_RETRY_SECONDS
        while True:
            try:
                pod = await self._client.get(kinds.POD, name, namespace)
            except KarmadaError as error:
                if not _may_pass(error):
                    raise
                await asyncio.sleep(pause := min(pause * 2, _LAST_RETRY_SECONDS))
            else:
                found = dig(pod, "metadata", "uid"), dig(pod, "spec", "nodeName")
                return found == (placement.pod.uid, placement.node.name)


def _may_pass(error: KarmadaError) -> bool:
    return error.is_transient if isinstance(error, ApiError) else isinstance(error, UnreachableError)
