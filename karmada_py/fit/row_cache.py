"""Answers about every row of a table, kept current at the cost of the rows that change."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from karmada_py.fit.arrays import Ints, widened
from karmada_py.fit.table import NodeTable

_MAX_QUESTIONS = 512


class RowCache:
    def __init__(self, table: NodeTable) -> None:
        self._table = table
        self._answers: LRUCache[Hashable, tuple[int, NDArray[Any]]] = LRUCache(_MAX_QUESTIONS)

    def get(self, question: Hashable, ask: Callable[[Ints], NDArray[Any]]) -> NDArray[Any]:
        """`ask(rows)` answers for some rows. The result is indexed by row, and must not be changed."""
        table = self._table
        version, answers = self._answers.get(question, (0, None))
        if answers is not None and version == table.version:
            return answers
        changed = table.changed_since(version)
        if answers is None or changed is None or len(changed) > len(table):
            answers = ask(table.rows)
        elif changed:
            if len(answers) < len(table):
                answers = widened(answers, 0, len(table))
            rows = np.array(changed if len(changed) < 8 else list(set(changed)))
            answers[rows] = ask(rows)
        self._answers[question] = (table.version, answers)
        return answers

    def clear(self) -> None:
        self._answers.clear()
