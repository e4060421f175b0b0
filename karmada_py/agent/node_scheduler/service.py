"""Runs the node scheduler against a cluster: cycles on events, and carries out what each one orders."""

import asyncio
import contextlib
import logging
import time

from prometheus_client import Counter, Gauge, Histogram

from karmada_py.agent.node_scheduler.binder import Binder
from karmada_py.agent.node_scheduler.feed import Feed
from karmada_py.agent.node_scheduler.statuses import StatusWriter, pod_reference
from karmada_py.api import kinds, wire
from karmada_py.api.objects import Key
from karmada_py.errors import KarmadaError
from karmada_py.fit.refusal import Refusal
from karmada_py.kube import Client, ConflictError, NotFoundError
from karmada_py.nodes.config import Config
from karmada_py.nodes.model import Status
from karmada_py.nodes.orders import Bind, Evict, Placement, PodWaiting
from karmada_py.nodes.pods import Pod
from karmada_py.nodes.scheduler import Scheduler
from karmada_py.runtime.events import EventRecorder
from karmada_py.runtime.leadership import Leadership
from karmada_py.runtime.process import run_together

log = logging.getLogger(__name__)

_TICK_SECONDS = 1.0
_GATHER_SECONDS = 0.02  # Between cycles, so that one serves many events.
_MAX_BINDS_IN_FLIGHT = 1024

_CYCLES = Histogram(
    "karmada_py_node_scheduler_cycle_seconds", "Time in one cycle.", buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2)
)
_BINDS = Counter("karmada_py_node_scheduler_binds_total", "Attempts to bind a pod.", ["result"])
_EVICTIONS = Counter("karmada_py_node_scheduler_evictions_total", "Attempts to evict a pod.", ["action", "result"])
_PENDING = Gauge("karmada_py_node_scheduler_pending_pods", "Pods that wait for a node.")


class NodeScheduler:
    def __init__(
        self, client: Client, config: Config, *, name: str = wire.NODE_SCHEDULER_NAME, leader_elect: bool = True
    ) -> None:
        self._client = client
        self._name = name
        self._leader_elect = leader_elect
        self._scheduler = Scheduler(config)
        self._cluster = self._scheduler.cluster
        self._feed = Feed(client, self._cluster, is_ours=lambda spec: spec.get("schedulerName") == name)
        self._news = asyncio.Event()
        self._feed.on_change = self._news.set
        self._in_flight = 0
        for argument in config.ignored:
            log.warning("part of the configuration has no effect", extra={"part": argument})

    @property
    def ready(self) -> bool:
        return self._feed.synced

    async def run(self) -> None:
        await run_together(self._feed.run(), self._stand())

    async def _stand(self) -> None:
        await self._feed.wait_synced()
        leadership = Leadership(self._client, Key(wire.NODE_SCHEDULER_LEASE_NAMESPACE, f"{self._name}-node-scheduler"))
        if self._leader_elect:
            await leadership.run(self._take_over)
        else:  # The Lease is still how the hub learns that we run.
            await run_together(leadership.run(_idle), self._serve(self._client))

    async def _take_over(self, client: Client) -> None:
        """Sees every bind of the leader before, and forgets those that an earlier term of ours left unfinished."""
        await self._feed.informers[kinds.POD].refresh()
        for uid, task in list(self._cluster.tasks.items()):
            self._cluster.bind_failed(uid)
            if task.status is Status.RELEASING and not task.pod.record.deleting:
                self._cluster.eviction_failed([uid])
        await self._serve(client)

    async def _serve(self, client: Client) -> None:
        events = EventRecorder(client, self._name)
        binder, statuses = Binder(client, self._cluster), StatusWriter(client, self._feed, events)
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(events.run())
            tasks.create_task(statuses.run())
            while True:
                self._news.clear()
                with _CYCLES.time():
                    orders = self._scheduler.cycle(time.time()) if self._in_flight < _MAX_BINDS_IN_FLIGHT else []
                for order in orders:
                    if isinstance(order, Bind):
                        for placement in order.placements:
                            tasks.create_task(self._bind(binder, events, statuses, placement))
                    elif isinstance(order, Evict):
                        tasks.create_task(self._evict(client, events, order))
                    else:
                        statuses.submit(order)
                _PENDING.set(sum(len(job.pending) for job in self._cluster.waiting))
                await asyncio.sleep(_GATHER_SECONDS)
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self._news.wait(), 0 if self._scheduler.unfinished else _TICK_SECONDS)

    async def _bind(self, binder: Binder, events: EventRecorder, statuses: StatusWriter, placement: Placement) -> None:
        pod, self._in_flight = placement.pod, self._in_flight + 1
        try:
            await binder.bind(placement)
        except KarmadaError as error:
            _BINDS.labels("error").inc()
            self._cluster.bind_failed(pod.uid)
            statuses.submit(PodWaiting(pod, Refusal("BindRefused", str(error))))
            return
        finally:
            self._in_flight -= 1
        _BINDS.labels("success").inc()
        events.normal(pod_reference(pod), "Scheduled", f"Assigned {pod.key} to {placement.node.name}.")
        if placement.note:
            events.warning(pod_reference(pod), "GpuAffinityNotMet", placement.note)

    async def _evict(self, client: Client, events: EventRecorder, order: Evict) -> None:
        """A dry run comes first, so that a disruption budget which protects one victim costs the others nothing."""
        left = list(order.pods)
        try:
            for pod in order.pods if len(order.pods) > 1 else ():
                await _request_eviction(client, pod, dry_run=True)
            while left:
                await _request_eviction(client, left[-1], dry_run=False)
                _EVICTIONS.labels(order.action, "success").inc()
                events.warning(pod_reference(left.pop()), "Evict", order.message)
        except KarmadaError as error:
            _EVICTIONS.labels(order.action, "refused").inc()
            log.info("an eviction was refused", extra={"error": str(error)})
            self._cluster.eviction_failed(pod.uid for pod in left)
            self._news.set()


async def _request_eviction(client: Client, pod: Pod, *, dry_run: bool) -> None:
    options = {"preconditions": {"uid": pod.uid}, **({"dryRun": ["All"]} if dry_run else {})}
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": pod.key._asdict(), "deleteOptions": options}
    with contextlib.suppress(NotFoundError, ConflictError):  # It has gone by itself.
        await client.request("POST", kinds.POD.path(*pod.key, "eviction"), body=eviction)


async def _idle(_client: Client) -> None:
    await asyncio.Event().wait()
