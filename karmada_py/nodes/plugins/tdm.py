"""Nodes that are lent to revocable pods for part of each day."""

import math
import re
import time
from collections.abc import Iterator

import numpy as np

from karmada_py.fit.arrays import Floats, Ints
from karmada_py.fit.refusal import Refusal
from karmada_py.nodes.cache.model import EVICTABLE, Job, Status, Task
from karmada_py.nodes.cache.pods import REVOCABLE_ZONE
from karmada_py.nodes.framework.arguments import Arguments
from karmada_py.nodes.framework.plugin import NodePlugin
from karmada_py.nodes.framework.points import (
    Exclusion,
    JobOrder,
    JobPipelined,
    JobStarving,
    NodeOrder,
    Predicate,
    Preemptable,
    VictimTasks,
    Vote,
)

_WINDOW = re.compile(r"\s*([01]?\d|2[0-4]):([0-5]\d)\s*-\s*([01]?\d|2[0-4]):([0-5]\d)\s*")
_BUDGET = re.compile(r"([0-9]{1,9})(%?)")


class Tdm(NodePlugin, JobOrder, JobStarving, JobPipelined, Predicate, NodeOrder, Preemptable, VictimTasks):
    def __init__(self, arguments: Arguments) -> None:
        self._windows: dict[str, tuple[int, int]] = {}
        for zone, text in arguments.under("tdm.revocable-zone.").items():
            if (match := _WINDOW.fullmatch(str(text))) is None:
                raise arguments.error(f"tdm.revocable-zone.{zone}", f"{text!r} is not a window such as 10:00-21:00")
            self._windows[zone] = (int(match[1]) * 60 + int(match[2]), int(match[3]) * 60 + int(match[4]))
        self._period_seconds = arguments.seconds("tdm.evict.period", 60)
        self._evicted_at = -math.inf

    def job_order(self, job: Job) -> bool:
        return _is_marked(job)

    def job_starving(self, job: Job) -> bool:
        return bool(job.pending) and not _is_marked(job)

    def job_pipelined(self, job: Job) -> Vote:
        return Vote.PERMIT if job.is_promised() else Vote.REJECT

    def predicate(self, task: Task, rows: Ints) -> Iterator[Exclusion]:
        zones = [self._zone(row) for row in rows.tolist()]
        barred = [zone is not None and not (task.pod.revocable and self._is_open(zone)) for zone in zones]
        yield Exclusion(
            np.array(barred), Refusal("RevocableZone", "they are lent only to revocable pods, at set hours")
        )

    def node_order(self, task: Task, rows: Ints) -> Floats:
        return np.array([0.0 if self._zone(row) is None else 100.0 for row in rows.tolist()])

    def preemptable(self, task: Task, victim: Task) -> Vote:
        if task.pod.revocable or task.pod.preemptable:
            return Vote.REJECT
        if not victim.pod.preemptable:
            return Vote.ABSTAIN
        on_lent_node = self._zone(self.session.cluster.nodes.rows.get(victim.node)) is not None
        return Vote.REJECT if on_lent_node or _budget(victim.job) < 1 else Vote.PERMIT

    def victim_tasks(self) -> list[Task]:
        cluster = self.session.cluster
        if cluster.now < self._evicted_at + self._period_seconds:
            return []
        self._evicted_at = cluster.now
        overdue: dict[Job, list[Task]] = {}
        for task in cluster.tasks.values():
            zone = self._zone(cluster.nodes.rows.get(task.node))
            if task.status in EVICTABLE and task.preemptable and zone is not None and not self._is_open(zone):
                overdue.setdefault(task.job, []).append(task)
        return [task for job, tasks in overdue.items() for task in tasks[: max(0, _budget(job))]]

    def _zone(self, row: int | None) -> str | None:
        return None if row is None else self.labels(row).get(REVOCABLE_ZONE)

    def _is_open(self, zone: str) -> bool:
        if zone not in self._windows:
            return False
        (start, end), local = self._windows[zone], time.localtime(self.session.cluster.now)
        minute = local.tm_hour * 60 + local.tm_min
        return start <= minute < end if start < end else minute >= start or minute < end


def _is_marked(job: Job) -> bool:
    return bool(job.spec.preemptable or any(task.pod.preemptable for task in job.pending.values()))


def _budget(job: Job) -> int:
    """How many more of the job's pods may go now."""
    running = sum(job.counts[status] for status in EVICTABLE)
    size = len(job.tasks) - job.counts[Status.SUCCEEDED] - job.counts[Status.FAILED]

    def stated(key: str) -> int | None:
        match = _BUDGET.fullmatch(job.spec.annotations.get(f"volcano.sh/{key}", ""))
        return match and (math.ceil(int(match[1]) * size / 100) if match[2] else int(match[1]))

    if (most_away := stated("jdb-max-unavailable")) is not None:
        return most_away - (size - running)
    least = stated("jdb-min-available")
    return 1 - job.counts[Status.RELEASING] if least is None else running - least
