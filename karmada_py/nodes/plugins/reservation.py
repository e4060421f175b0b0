"""Keeps small jobs from starving a large gang, by locking nodes for it until they have drained."""

from collections.abc import Iterator

import numpy as np

from karmada_py.fit.arrays import Ints, Mask
from karmada_py.fit.refusal import Refusal
from karmada_py.nodes.cache.model import Job, Task
from karmada_py.nodes.framework.arguments import Arguments
from karmada_py.nodes.framework.plugin import NodePlugin
from karmada_py.nodes.framework.points import (
    Exclusion,
    JobOrder,
    Predicate,
    ReserveNodes,
    TargetJob,
)


class Reservation(NodePlugin, JobOrder, TargetJob, ReserveNodes, Predicate):
    def __init__(self, arguments: Arguments) -> None:
        self._threshold_seconds = arguments.seconds("starvation-threshold", 60)
        self._timeout_seconds = arguments.seconds("timeout", 1800)
        self._target: Job | None = None
        self._elected_at = 0.0
        self._locked: set[str] = set()
        self._waiting_since: dict[Job, float] = {}

    def job_order(self, job: Job) -> bool:
        return job is not self._target

    def target_job(self, jobs: list[Job]) -> None:
        cluster = self.session.cluster
        starving = [job for job in jobs if job.grouped and job.pending and not job.is_ready() and not job.hopeless]
        self._waiting_since = {job: self._waiting_since.get(job, cluster.now) for job in starving}
        if self._target and (self._target not in starving or cluster.now > self._elected_at + self._timeout_seconds):
            if self._target in starving:  # The others get as long as it had.
                self._waiting_since[self._target] = cluster.now + self._timeout_seconds
            self._target = None
            self._locked.clear()
            cluster.wake()
        starved = [job for job in starving if cluster.now >= self._waiting_since[job] + self._threshold_seconds]
        if self._target is None and starved:
            self._target = min(starved, key=lambda job: (-job.priority, self._waiting_since[job], job.key))
            self._elected_at = cluster.now

    def reserve_nodes(self) -> None:
        """Locks one more node that the target could use, the emptiest, until the locked ones would hold it."""
        if (target := self._target) is None or target.is_ready() or not target.pending:
            return
        nodes = self.session.cluster.nodes
        empty, locked = nodes.emptied(), self._is_locked(nodes.table.rows)
        demand = max(
            (task.pod.demand for task in target.pending.values()),
            key=lambda each: (each.gpu_milli, each.requests.get("cpu", 0)),
        )
        holds = empty.replicas(demand, empty.rows)
        if holds[locked].sum() < target.spec.min_member - target.ready and len(
            usable := np.flatnonzero((holds > 0) & ~locked)
        ):
            table = nodes.table
            idle = np.min(
                [table.free(name)[usable] / np.maximum(table.allocatable(name)[usable], 1) for name in demand.requests],
                axis=0,
            )
            self._locked.add(nodes.names[usable[idle.argmax()]])

    def predicate(self, task: Task, rows: Ints) -> Iterator[Exclusion]:
        target = self._target
        if (
            target
            and self._locked
            and task.job is not target
            and task.job.priority <= target.priority
            and not target.is_ready()
        ):
            yield Exclusion(self._is_locked(rows), Refusal("NodeReserved", f"they are reserved for {target.title}"))

    def _is_locked(self, rows: Ints) -> Mask:
        known = self.session.cluster.nodes.rows
        return np.isin(rows, [known[name] for name in self._locked if name in known])
