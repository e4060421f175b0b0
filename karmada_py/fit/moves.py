"""The log of changes to tables' counts, from which answers about those tables are brought up to date."""

import weakref
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from karmada_py.fit.table import NodeTable

_SEGMENT_ROWS, _SEGMENTS = 4096, 16


class Segment:
    def __init__(self, number: int) -> None:
        self.number = number
        self.tables: list[weakref.ref[NodeTable]] = []
        self.entries = NodeTable()  # One for each row that changed, with the change in place of a count.
        self.owners: list[int] = []  # Which of `tables` that row is in.
        self.rows: list[int] = []  # Which row it is, if it has just come to have nodes; else -1.
        self._numbers = weakref.WeakKeyDictionary[NodeTable, int]()

    def record(self, table: NodeTable, rows: Sequence[int], changes: Sequence[int]) -> None:
        if (owner := self._numbers.setdefault(table, len(self.tables))) == len(self.tables):
            self.tables.append(weakref.ref(table))
        self.entries.extend(table, rows, changes)
        self.owners += [owner] * len(rows)
        for row, change in zip(rows, changes, strict=True):
            self.rows.append(-1 if table.counts[row] else row)
            table.counts[row] += change


class Position(NamedTuple):
    segment: int
    entry: int


class MoveLog:
    """It keeps only the latest, in segments, so that the oldest can be dropped at no cost."""

    def __init__(self) -> None:
        self._segments = deque([Segment(0)], _SEGMENTS)

    @property
    def end(self) -> Position:
        return Position(self._segments[-1].number, len(self._segments[-1].rows))

    def record(self, table: NodeTable, rows: Sequence[int], changes: Sequence[int]) -> None:
        """Changes the counts of these rows by these amounts."""
        if len((segment := self._segments[-1]).rows) >= _SEGMENT_ROWS:
            self._segments.append(segment := Segment(segment.number + 1))
        segment.record(table, rows, changes)

    def reaches(self, position: Position) -> bool:
        return position.segment >= self._segments[0].number

    def since(self, position: Position) -> Iterator[tuple[Segment, int]]:
        """Each with the first of its entries that is new."""
        for index in range(position.segment - self._segments[0].number, len(self._segments)):
            segment = self._segments[index]
            yield segment, position.entry if segment.number == position.segment else 0
