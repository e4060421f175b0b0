"""Checks on what others' plugins answer, so that a wrong answer is blamed on its plugin and places no pod.

Each takes the answer and then the call's arguments, and returns the answer in the form that the session expects.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from karmada_py.fit.arrays import Floats, Ints
from karmada_py.fit.refusal import Refusal
from karmada_py.nodes.cache.model import Task
from karmada_py.nodes.framework import points
from karmada_py.nodes.framework.bind_steps import AnnotatePod
from karmada_py.nodes.framework.points import Exclusion, Vote


class _SortKey:
    """Keys that cannot be compared go by their types' names, so that one odd key cannot stop every job."""

    __slots__ = ("_value",)
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, value: Any, _subject: object) -> None:
        bool(value == value)  # An array has no one answer.
        self._value = value

    def __eq__(self, other: Any) -> bool:
        return not (self < other or other < self)

    def __lt__(self, other: "_SortKey") -> bool:
        try:
            return bool(self._value < other._value)
        except Exception:
            return type(self._value).__name__ < type(other._value).__name__


def _vote(vote: Any, *_: object) -> Vote:
    if vote is not None and not isinstance(vote, Vote):
        raise TypeError("the answer must be a Vote")
    return vote or Vote.ABSTAIN


def _flag(answer: Any, *_: object) -> bool:
    return bool(answer)


def _refusal(why: Any, *_: object) -> Refusal | None:
    if why and not (isinstance(why, Refusal) and all(isinstance(part, str) for part in why)):
        raise TypeError("the answer must be a Refusal of two strings, or None")
    return why or None


def _exclusions(exclusions: Any, _task: Task, rows: Ints) -> list[Exclusion]:
    checked = [Exclusion(np.asarray(excluded, bool), why) for excluded, why in exclusions]
    if any(each.excluded.shape != rows.shape or not _refusal(each.why) for each in checked):
        raise ValueError("an Exclusion needs one entry for each row, and a Refusal")
    return checked


def _some_rows(chosen: Any, _task: Task, rows: Ints) -> Ints:
    if not len(chosen) or not np.isin(chosen, rows).all():
        raise ValueError("best_nodes must keep some of the rows that it is given, and add none")
    return np.asarray(chosen, np.int64)


def _scores(scores: Any, _task: Task, rows: Ints) -> Floats | None:
    if scores is None:
        return None
    checked = np.broadcast_to(np.asarray(scores, float), rows.shape)
    if np.isnan(checked).any():
        raise ValueError("a score is not a number")
    return checked


def _tasks(answer: Any, *_: object) -> list[Task]:
    tasks = list(answer)
    if not all(isinstance(task, Task) for task in tasks):
        raise TypeError("the answer must be a list of tasks")
    return tasks


def _steps(answer: Any, *_: object) -> list[AnnotatePod]:
    steps = list(answer or ())
    if not all(isinstance(step, AnnotatePod) for step in steps):
        raise TypeError("the answer must be a list of AnnotatePod")
    if not all(isinstance(part, str) for step in steps for entry in step.annotations.items() for part in entry):
        raise TypeError("the keys and values of annotations must be strings")
    return [AnnotatePod(dict(step.annotations)) for step in steps]


CHECKS: dict[Callable[..., Any], Callable[..., Any]] = {
    points.QueueOrder.queue_order: _SortKey,
    points.NamespaceOrder.namespace_order: _SortKey,
    points.JobOrder.job_order: _SortKey,
    points.TaskOrder.task_order: _SortKey,
    points.JobValid.job_valid: _refusal,
    points.JobEnqueueable.job_enqueueable: _vote,
    points.JobPipelined.job_pipelined: _vote,
    points.JobReady.job_ready: _flag,
    points.Retrying.try_again: _flag,
    points.QueueOverused.queue_overused: _refusal,
    points.Allocatable.allocatable: _refusal,
    points.Predicate.predicate: _exclusions,
    points.MustWait.must_wait: _flag,
    points.BestNodes.best_nodes: _some_rows,
    points.NodeOrder.node_order: _scores,
    points.Reserving.reserve: _refusal,
    points.PreBinding.pre_bind: _steps,
    points.JobStarving.job_starving: _flag,
    points.Preemptable.preemptable: _vote,
    points.Reclaimable.reclaimable: _vote,
    points.VictimGroup.victim_group: _tasks,
    points.VictimTasks.victim_tasks: _tasks,
}
