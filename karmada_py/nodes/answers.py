"""Checks on what others' plugins answer, so that a wrong answer is blamed on its plugin and places no pod.

Each takes the answer and then the call's arguments, and returns the answer in the form that the session expects.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from karmada_py.fit.refusal import Refusal
from karmada_py.fit.table import Floats, Ints
from karmada_py.nodes.extension import Exclusion, Vote
from karmada_py.nodes.model import Task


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


_POINTS_OF_CHECK: dict[Callable[..., Any], tuple[str, ...]] = {
    _SortKey: ("job_order", "queue_order", "task_order", "namespace_order"),
    _vote: ("job_enqueueable", "job_pipelined", "preemptable", "reclaimable"),
    _flag: ("job_ready", "job_starving", "must_wait"),
    _refusal: ("job_valid", "allocatable"),
    _tasks: ("victim_group", "victim_tasks"),
    _exclusions: ("predicate",),
    _some_rows: ("best_nodes",),
    _scores: ("node_order",),
}
CHECKS = {point: check for check, points in _POINTS_OF_CHECK.items() for point in points}
