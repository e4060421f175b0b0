"""The nodes of a report, as arrays. A state is made only when it is asked for.

As objects, the thousands of a large report would take ten times the memory, and longer to make than to parse.
"""

from array import array
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from karmada_py.api.objects import canonical_json
from karmada_py.fit.arrays import Ints
from karmada_py.fit.cards import Card
from karmada_py.fit.devices.allocator import Offered
from karmada_py.fit.machines import Machine
from karmada_py.fit.numa.topology import Topology
from karmada_py.fit.state import NodeState

Hashes: TypeAlias = NDArray[np.uint64]


def checked_counts(values: list[Any], most: int = 2**63 - 1) -> Ints:
    with suppress(OverflowError, TypeError):
        figures = np.array(array("q", values), np.int64)  # Numpy alone would take texts and fractions.
        if not values or 0 <= figures.min() <= figures.max() <= most:
            return figures
    raise ValueError(f"a figure of a node is not a whole number from 0 to {most}")


class Ragged(NamedTuple):
    """A list of numbers for each row."""

    values: NDArray[np.integer]
    starts: Ints  # With the end of the last.

    @classmethod
    def of(cls, lists: Sequence[Sequence[Any]], most: int = 2**63 - 1) -> "Ragged":
        values = checked_counts(list(chain.from_iterable(lists)), most).astype(np.min_scalar_type(most))
        return cls(values, np.cumsum([0, *map(len, lists)]))

    @property
    def lengths(self) -> Ints:
        return np.diff(self.starts)

    def row(self, row: int) -> list[int]:
        return cast(list[int], self.values[self.starts[row] : self.starts[row + 1]].tolist())

    def places(self) -> tuple[Ints, Ints]:
        """For each value, its row and its position in that."""
        rows = np.repeat(np.arange(len(self.starts) - 1), self.lengths)
        return rows, np.arange(len(self.values)) - self.starts[rows]

    def hashed(self, values: Hashes) -> Hashes:
        """One for each row, with these in place of its values."""
        sums = np.cumsum(_mixed(_mixed(values) + self.places()[1].view(np.uint64)))
        return np.diff(np.concatenate([np.zeros(1, np.uint64), sums])[self.starts])


@dataclass(frozen=True, eq=False, kw_only=True)
class NodeRows(Sequence[NodeState]):
    machines: Sequence[Machine]
    cards: Sequence[Card]
    topologies: Sequence[Topology | None]
    devices: Sequence[Offered]  # One for each row.
    machine_ids: Ints
    topology_ids: Ints
    card_ids: Ragged
    free: Ragged  # In the order of `resources`.

    def __post_init__(self) -> None:
        widths = np.array([len(each) for each in self.resources], np.int64)
        if len(self.devices) != len(self) or (widths[self.machine_ids] != self.free.lengths).any():
            raise ValueError("a node does not have a figure for each of its resources and devices")

    @cached_property
    def resources(self) -> list[list[str]]:
        """Of each machine."""
        return [sorted(each.allocatable) for each in self.machines]

    @property
    def zoned(self) -> NDArray[np.bool_]:
        return np.array([each is not None for each in self.topologies], bool)[self.topology_ids]

    @cached_property
    def fingerprints(self) -> Hashes:
        """Equal rows have equal ones, in any report. That two others do is too unlikely to count."""
        machines = (canonical_json([m.labels, m.taints, m.allocatable, m.shares_cards]) for m in self.machines)
        offers = {id(each): each for each in self.devices}
        offered = dict(zip(offers, map(repr, offers.values()), strict=True))
        parts = (
            _hashes(machines)[self.machine_ids],
            _hashes(map(repr, self.topologies))[self.topology_ids],
            _hashes(map(offered.__getitem__, map(id, self.devices))),
            self.card_ids.hashed(_hashes(self.cards)[self.card_ids.values]),
            self.free.hashed(self.free.values.astype(np.uint64)),
        )
        whole = np.zeros(len(self), np.uint64)
        for part in parts:
            whole = _mixed(whole + part)
        return whole

    def __len__(self) -> int:
        return len(self.machine_ids)

    def __getitem__(self, row: int) -> NodeState:  # type: ignore[override]
        machine = self.machine_ids[row]
        return NodeState(
            self.machines[machine],
            dict(zip(self.resources[machine], self.free.row(row), strict=True)),
            tuple(map(self.cards.__getitem__, self.card_ids.row(row))),
            self.topologies[self.topology_ids[row]],
            devices=self.devices[row],
        )


class GrownRows(Sequence[NodeState]):
    """Those rows, and the states that a table has appended. Only the latter can be replaced."""

    def __init__(self, rows: NodeRows, appended: Iterable[NodeState] = ()) -> None:
        self._rows, self._size, self._appended = rows, len(rows), list(appended)

    def __len__(self) -> int:
        return self._size + len(self._appended)

    def __getitem__(self, row: int) -> NodeState:  # type: ignore[override]
        return self._rows[row] if row < self._size else self._appended[row - self._size]

    def __setitem__(self, row: int, state: NodeState) -> None:
        assert row >= self._size
        self._appended[row - self._size] = state

    def append(self, state: NodeState) -> None:
        self._appended.append(state)

    def copy(self) -> "GrownRows":
        return GrownRows(self._rows, self._appended)


def _hashes(values: Iterable[Hashable]) -> Hashes:
    return np.fromiter(map(hash, values), np.int64).view(np.uint64)


def _mixed(bits: Hashes) -> Hashes:
    """The finalizer of SplitMix64."""
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB
    return cast(Hashes, bits ^ (bits >> 31))
