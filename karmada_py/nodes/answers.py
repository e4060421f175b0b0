"""Checks on what others' plugins answer, so that a wrong answer is blamed on its plugin and places no pod.

Each takes the answer and then the call's arguments, and returns the answer in the form that the session expects.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from karmada_py.fit.refusal import Refusal
from karmada_py.fit.table import Floats, Ints
from karmada_py.nodes.extension import Exclusion
from karmada_py.nodes.model import Task


def _sort_key(key: Any, _subject: object) -> Any:
    sorted([key, key])
    return key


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


def _tasks(tasks: Any, *_: object) -> list[Task]:
    if not all(isinstance(task, Task) for task in tasks):
        raise TypeError("the answer must be a list of tasks")
    return list(tasks)


CHECKS: dict[str, Callable[..., Any]] = {
    "job_order": _sort_key,
    "queue_order": _sort_key,
    "task_order": _sort_key,
    "namespace_order": _sort_key,
    "job_valid": _refusal,
    "allocatable": _refusal,
    "victim_group": _tasks,
    "victim_tasks": _tasks,
    "predicate": _exclusions,
    "best_nodes": _some_rows,
    "node_order": _scores,
}
