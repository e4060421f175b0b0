"""One cycle's view of the cluster, and how the plugins' answers are combined."""

import contextlib
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from karmada_py.api.plurals import counted
from karmada_py.errors import explain_failure
from karmada_py.fit.arrays import Ints, Mask
from karmada_py.fit.demand import Demand
from karmada_py.fit.reach import NAME_FIELD
from karmada_py.fit.refusal import Refusal
from karmada_py.fit.shortfall import shortfall
from karmada_py.fit.state import Allocation
from karmada_py.nodes.cache.cluster import Cluster
from karmada_py.nodes.cache.model import Job, Queue, Task
from karmada_py.nodes.framework.orders import Order
from karmada_py.nodes.framework.plugin_set import PluginSet, Point
from karmada_py.nodes.framework.points import Vote
from karmada_py.nodes.framework.statement import Statement

T = TypeVar("T")
EvictingAction: TypeAlias = Literal["preempt", "reclaim"]

SCHEDULER_ERROR = "SchedulerError"

_MAX_RETRIES = 32
_NO_ROOM = Refusal("InsufficientResources", "no node has room")


class Spot(NamedTuple):
    node: str
    allocation: Allocation
    now: bool  # False if pods must leave first.


class Session:
    def __init__(self, cluster: Cluster, plugins: PluginSet, *, ties_by_name: bool = True) -> None:
        self.cluster = cluster
        self.plugins = plugins
        self.action = ""
        self.orders: list[Order] = []
        self.jobs = [job for job in cluster.waiting if job not in cluster.parked and cluster.is_ours(job)]
        self.refusals: dict[Job, Refusal] = {}
        self.task_refusals: dict[Task, Refusal] = {}
        self.held: list[Statement] = []  # They keep their room until the cycle ends, and bind nothing.
        self.unfinished = False  # The cycle stopped early, to let binds and events through.
        self._ties_by_name = ties_by_name
        self._shortfalls: dict[Demand, Refusal] = {}

    def fail(self, jobs: Iterable[Job], error: Exception) -> None:
        why = Refusal(SCHEDULER_ERROR, explain_failure(error))
        for job in jobs:
            self.set_aside(job, why)

    def set_aside(self, job: Job, why: Refusal) -> None:
        """For a job that cannot be tried at all, so that no room is being held for it."""
        self.refusals[job] = why
        for task in job.pending.values():
            task.nominated = ""

    @contextlib.contextmanager
    def isolating(self, *jobs: Job) -> Iterator[None]:
        """An error ends the block, and fails only these jobs."""
        try:
            yield
        except Exception as error:
            self.fail(jobs, error)

    @contextlib.contextmanager
    def trial(self, job: Job) -> Iterator[Statement]:
        """Isolates the job, and undoes whatever the block has neither committed nor held."""
        statement = Statement(self.cluster, self.plugins)
        with self.isolating(job):
            yield statement
        if statement not in self.held[-1:]:
            statement.discard()

    def hold(self, statement: Statement) -> None:
        statement.nominate()
        self.held.append(statement)

    def job_key(self, job: Job) -> tuple[Any, ...]:
        return *(each.job_order(job) for each in self.plugins.job_order), job.spec.created, job.key

    def queue_key(self, queue: Queue) -> tuple[Any, ...]:
        return (
            *(each.queue_order(queue) for each in self.plugins.queue_order),
            queue.spec.created if queue.spec else 0,
            queue.name,
        )

    def namespace_key(self, namespace: str) -> tuple[Any, ...]:
        return tuple(each.namespace_order(namespace) for each in self.plugins.namespace_order)

    def task_key(self, task: Task) -> tuple[Any, ...]:
        name = task.pod.key.name
        number = int(suffix) if (suffix := name.rpartition("-")[2]).isdecimal() else 0
        return *(each.task_order(task) for each in self.plugins.task_order), number, task.pod.created, name

    def likeness(self, task: Task) -> Hashable:
        """Equal for tasks that are sure to be refused alike, so that only one of them need be tried."""
        pod = task.pod
        if self.plugins.may_single_out_pods:
            return pod.uid
        return (
            pod.demand,
            pod.terms,
            pod.volume_claims,
            pod.device_claims,
            pod.awaited_claim,
            id(pod.labels),
            id(pod.annotations),
        )

    def invalid(self, job: Job) -> Refusal | None:
        queue = job.queue
        if problem := job.spec.problem or (
            f"Queue {queue.name} does not exist" if queue.spec is None else queue.spec.problem
        ):
            return Refusal("InvalidJob", problem)
        if queue.spec and queue.spec.state != "Open":
            return Refusal("QueueClosed", f"Queue {queue.name} is {queue.spec.state}")
        with self.isolating(job):
            return _first(each.job_valid(job) for each in self.plugins.job_valid)
        return self.refusals[job]

    def overused(self, queue: Queue) -> Refusal | None:
        return _first(each.queue_overused(queue) for each in self.plugins.queue_overused)

    def unallocatable(self, task: Task) -> Refusal | None:
        return _first(each.allocatable(task) for each in self.plugins.allocatable)

    def is_enqueueable(self, job: Job) -> bool:
        return _agreed(self.plugins.job_enqueueable, lambda each: each.job_enqueueable(job))

    def is_pipelined(self, job: Job) -> bool:
        return _agreed(self.plugins.job_pipelined, lambda each: each.job_pipelined(job))

    def is_ready(self, job: Job) -> bool:
        return all(each.job_ready(job) for each in self.plugins.job_ready)

    def is_starving(self, job: Job) -> bool:
        tiers = self.plugins.job_starving.tiers
        return bool(tiers) and all(each.job_starving(job) for each in tiers[0])

    def attempts(self, job: Job, statement: Statement) -> Iterator[None]:
        """Yields once, and again with the statement undone each time that the job falls short and a plugin asks."""
        yield
        for _ in range(_MAX_RETRIES):
            if job.is_promised() or not any([each.try_again(job) for each in self.plugins.retrying]):  # noqa: C419
                return
            statement.discard()
            yield

    def may_evict(self, action: EvictingAction, task: Task, victim: Task) -> bool:
        if action == "preempt":
            votes = {each.preemptable(task, victim) for each in self.plugins.preemptable}
        else:
            votes = {each.reclaimable(task, victim) for each in self.plugins.reclaimable}
        return Vote.PERMIT in votes and Vote.REJECT not in votes

    def feasible(self, task: Task, *, explain: bool = True) -> Ints | Refusal:
        """The rows that the task could take, now or once the pods that are leaving have gone."""
        demand = task.pod.demand
        rows = self._fitting(demand).nonzero()[0]
        if not len(rows):
            if not explain:
                return _NO_ROOM
            if demand not in self._shortfalls:
                self._shortfalls[demand] = shortfall(self.cluster.table, demand)
            return self._shortfalls[demand]
        for plugin in self.plugins.predicate:
            keep: Mask | None = None
            for excluded, why in plugin.predicate(task, rows):
                keep = ~excluded if keep is None else keep & ~excluded
                if not keep.any():
                    nodes = counted(len(rows), "node has", "nodes have")
                    return Refusal(why.reason, f"{nodes} room, but {why.message}")
            rows = rows if keep is None else rows[keep]
        return rows

    def find_spot(self, task: Task, *, explain: bool = True) -> Spot | Refusal:
        """Its nominated node if that still does, else the best node that can take it now, else the best of the rest."""
        rows, nodes = self.feasible(task, explain=explain), self.cluster.nodes
        if isinstance(rows, Refusal):
            return rows
        nominated = (
            self.spot_on(task, task.nominated)
            if task.nominated and nodes.rows.get(task.nominated, -1) in rows
            else None
        )
        if nominated and nominated.now:
            return nominated
        if nodes.leaving:
            crowded = np.intersect1d(rows, [nodes.rows[name] for name in nodes.leaving if name in nodes.rows])
            later = [row for row in crowded.tolist() if not self.spot_on(task, nodes.names[row]).now]
            if len(later) < len(rows):
                rows = np.setdiff1d(rows, later).astype(np.int64)
            elif nominated:
                return nominated
        return self.spot_on(task, nodes.names[self._best(task, rows)])

    def spot_on(self, task: Task, node: str) -> Spot:
        """For a node that is feasible."""
        cluster, demand = self.cluster, task.pod.demand
        table, row = cluster.table, cluster.nodes.rows[node]
        card = self.plugins.packing.card(demand, row) if self.plugins.packing else -1
        waits = bool(cluster.nodes.leaving) and any(each.must_wait(task, row) for each in self.plugins.must_wait)
        if node in cluster.nodes.leaving and not waits and (state := cluster.nodes.state_now(node)):
            if isinstance(allocation := state.claim(demand, prefer_card=card, alignment=table.alignment), Allocation):
                return Spot(node, allocation, True)
            waits = True
        allocation = table.states[row].claim(demand, prefer_card=card, alignment=table.alignment)
        assert isinstance(allocation, Allocation), allocation
        return Spot(node, allocation, not waits)

    def place(self, task: Task, spot: Spot, statement: Statement) -> Refusal | None:
        take = statement.allocate if spot.now else statement.pipeline
        return self.unallocatable(task) or take(task, spot.node, spot.allocation)

    def _fitting(self, demand: Demand) -> Mask:
        if self.plugins.packing and (costs := self.plugins.packing.costs(demand)) is not None:
            return np.isfinite(costs)
        return self.cluster.nodes.fitting(demand)

    def _best(self, task: Task, rows: Ints) -> int:
        for plugin in self.plugins.best_nodes:
            rows = plugin.best_nodes(task, rows)
        if len(rows) > 1 and (
            parts := [part for each in self.plugins.node_order if (part := each.node_order(task, rows)) is not None]
        ):
            total = sum(parts[1:], parts[0])
            rows = rows[total == total.max()]
        if len(rows) > 1 and self._ties_by_name:
            return int(rows[self.cluster.nodes.domains(NAME_FIELD)[rows].argmin()])
        return int(rows[0])


def _first(refusals: Iterable[Refusal | None]) -> Refusal | None:
    return next(filter(None, refusals), None)


def _agreed(point: Point[T], ask: Callable[[T], Vote]) -> bool:
    for tier in point.tiers:
        votes = set(map(ask, tier))
        if votes - {Vote.ABSTAIN}:
            return Vote.REJECT not in votes
    return True
