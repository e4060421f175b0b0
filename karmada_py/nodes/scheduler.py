"""The node scheduler's cycle: open a session, run the actions, undo what was only held, and report."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator

from karmada_py.fit.demand import Demand
from karmada_py.fit.numa.modes import KUBELET
from karmada_py.fit.refusal import Refusal
from karmada_py.nodes.actions import allocation, eviction
from karmada_py.nodes.cluster import Cluster
from karmada_py.nodes.config import Config
from karmada_py.nodes.groups import Phase
from karmada_py.nodes.model import Job, Status
from karmada_py.nodes.orders import GroupReport, Order, PodWaiting, QueueReport
from karmada_py.nodes.plugins.devices import Numa
from karmada_py.nodes.session import PluginError, Plugins, Session

log = logging.getLogger(__name__)

RETRY_SECONDS = 15.0  # Time alone can help a job, through a deadline or a window.
_ARRIVAL_SECONDS = 1.0
_FREEING = Refusal("WaitingForRoom", "room is held for it, and other pods have yet to leave")


def _elect(session: Session) -> None:
    jobs = [job for job in session.cluster.waiting if not session.invalid(job)]
    for target_job in session.plugins["target_job"][:1]:
        target_job(jobs)


def _reserve(session: Session) -> None:
    for reserve_nodes in session.plugins["reserve_nodes"]:
        reserve_nodes()


_ACTIONS: dict[str, Callable[[Session], None]] = {
    "enqueue": allocation.enqueue,
    "elect": _elect,
    "allocate": allocation.allocate,
    "backfill": allocation.backfill,
    "preempt": eviction.preempt,
    "reclaim": eviction.reclaim,
    "shuffle": eviction.shuffle,
    "reserve": _reserve,
}


class Scheduler:
    """Feed `cluster`, call `cycle`, and carry out the orders. It does no I/O."""

    def __init__(self, config: Config) -> None:
        numa = next((each.instance for tier in config.tiers for each in tier if isinstance(each.instance, Numa)), None)
        self.cluster = Cluster(numa.alignment if numa else KUBELET)
        self.plugins = Plugins(config, self.cluster)
        self.unfinished = False
        self._actions = config.actions
        self._retried_at = 0.0
        self._verdicts: dict[Job, Refusal] = {}

    def cycle(self, now: float) -> list[Order]:
        cluster = self.cluster
        cluster.advance(now)
        if now >= self._retried_at + (_ARRIVAL_SECONDS if cluster.pods_arrived else RETRY_SECONDS):
            self._retried_at, cluster.pods_arrived = now, False
            cluster.wake()
        for job in cluster.waiting:
            if job not in cluster.parked:
                job.hopeless = job.grouped and self._is_hopeless(job)
                if "enqueue" not in self._actions and job.phase is Phase.PENDING:
                    job.phase = Phase.INQUEUE
        session = Session(cluster, self.plugins)
        for action in self._actions:
            try:
                _ACTIONS[action](session)
            except PluginError as error:
                log.exception("an action failed", extra={"action": action})
                session.refusals |= dict.fromkeys(session.jobs, Refusal("SchedulerError", str(error)))
        for statement in reversed(session.held):
            statement.discard()
        self.unfinished = session.unfinished
        return [*session.orders, *self._waiting_pods(session), *self._statuses()]

    def _is_hopeless(self, job: Job) -> bool:
        """Whether it would not fit even on empty nodes. Such a job must hold nothing back from the others."""
        empty = self.cluster.nodes.emptied()
        wanted = Counter[Demand](task.pod.demand for task in job.pending.values())
        fitting = sum(min(count, int(empty.replicas(demand, empty.rows).sum())) for demand, count in wanted.items())
        too_large = any(
            amount > self.cluster.nodes.total.get(name, 0) for name, amount in job.spec.min_resources.items()
        )
        return too_large or job.ready + fitting < min(job.spec.min_member, job.valid)

    def _waiting_pods(self, session: Session) -> Iterator[PodWaiting]:
        cluster = self.cluster
        for job in session.jobs:
            refusal = session.refusals.get(job)
            job.has_nominations = any(task.nominated for task in job.pending.values())
            if session.unfinished and job.pending and not refusal:
                continue
            if (
                not job.has_nominations
                and all(task.retry_at <= cluster.now for task in job.pending.values())
                and job in cluster.waiting
            ):
                cluster.parked.add(job)
            self._verdicts.pop(job, None)
            for task in job.pending.values():
                if (
                    why := _FREEING
                    if task.nominated
                    else (refusal if job.grouped else None) or session.task_refusals.get(task) or refusal
                ):
                    self._verdicts[job] = why
                    yield PodWaiting(task.pod, why, task.nominated)
            if refusal:
                self._verdicts[job] = refusal
            if job.grouped:
                cluster.touched[job] = None
        self._verdicts = {job: why for job, why in self._verdicts.items() if job in cluster.waiting}

    def _statuses(self) -> Iterator[Order]:
        touched, self.cluster.touched = self.cluster.touched, {}
        for job in touched:
            for task in job.tasks.values() if job.counts[Status.BLOCKED] else ():
                if task.status is Status.BLOCKED and not task.pod.gated:
                    yield PodWaiting(task.pod, Refusal("Unsupported", task.pod.problem))
            if job.spec.uid:
                why = None if job.is_ready() and job.ready else self._verdicts.get(job)
                job.phase = _phase(job, why)
                running, succeeded, failed = (
                    job.counts[each] for each in (Status.RUNNING, Status.SUCCEEDED, Status.FAILED)
                )
                yield GroupReport(job.key, job.spec.uid, job.phase, running, succeeded, failed, why)
        for queue in {job.queue for job in touched}:
            yield QueueReport(
                queue.name, Counter(job.phase for job in queue.jobs() if job.spec.uid), dict(queue.allocated)
            )


def _phase(job: Job, why: Refusal | None) -> Phase:
    if why and job.counts[Status.RUNNING]:
        return Phase.UNKNOWN
    if job.ready >= max(job.spec.min_member, 1):
        return Phase.RUNNING if job.holding or job.pending else Phase.COMPLETED
    return Phase.PENDING if job.phase is Phase.PENDING else Phase.INQUEUE
