"""Many nodes as arrays, to ask one question of them all at once.

The arrays answer the common demands exactly. Where they can only give an upper bound (NUMA zones, card tags, several
GPU containers), the few rows that pass are put to `NodeState`.
"""

import copy
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from karmada_py.fit.cards import ANY_CARD, CardAsk, CardRules
from karmada_py.fit.demand import Demand
from karmada_py.fit.machines import Machine, NodeRules
from karmada_py.fit.numa.kubelet import may_be_pinned
from karmada_py.fit.numa.modes import KUBELET, Alignment
from karmada_py.fit.state import NodeState

Ints: TypeAlias = NDArray[np.int64]
Floats: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]

NO_NODE = NodeState(Machine(), {})  # Fills a row that is vacant. Nothing fits on it.

MODELS: dict[str, int] = {"": 0}
"""A number for each GPU model that this process has seen, so that all tables can share one packing policy."""

_MAX_JOURNAL = 8192
_MAX_CACHED_RULES = 256
_ROW_ARRAYS = ("counts", "models", "shares_cards", "zoned", "irregular", "_machine_ids", "_free", "_allocatable")


class NodeTable:
    """Each row stands for `counts[row]` equal nodes. Arrays have spare rows at the end: index them with `rows`.

    `free_milli` is (rows, cards), and is 0 for a card that can take nothing more.
    """

    def __init__(
        self, states: Sequence[NodeState] = (), counts: Sequence[int] | None = None, *, alignment: Alignment = KUBELET
    ) -> None:
        self.alignment = alignment
        self.states: list[NodeState] = []
        self.version = 0
        self._journal: list[int] = []  # The row that each of the latest versions changed.
        self._columns: dict[str, int] = {}
        self._machines: list[Machine] = []
        self._machine_numbers: dict[int, int] = {}
        self._allowed: dict[NodeRules, Mask] = {}
        size = max(len(states), 1)
        self.counts: Ints = np.zeros(size, np.int64)
        self.models: Ints = np.zeros(size, np.int64)
        self.shares_cards: Mask = np.zeros(size, bool)
        self.zoned: Mask = np.zeros(size, bool)
        self.irregular: Mask = np.zeros(size, bool)  # Its cards differ in model or size, or carry tags.
        self._machine_ids: Ints = np.zeros(size, np.int64)
        self._free: Ints = np.zeros((size, 1), np.int64)  # Column 0 stands for resources that no node has.
        self._allocatable: Ints = np.zeros((size, 1), np.int64)
        self._cards: NDArray[np.int32] = np.zeros((5, size, 1), np.int32)
        for row, state in enumerate(states):
            self.append(state, 1 if counts is None else counts[row])

    def __len__(self) -> int:
        return len(self.states)

    @property
    def rows(self) -> Ints:
        return np.arange(len(self.states))

    @property
    def free_milli(self) -> NDArray[np.int32]:
        return self._cards[0]

    def free(self, resource: str) -> Ints:
        return self._free[:, self._columns.get(resource, 0)]

    def allocatable(self, resource: str) -> Ints:
        return self._allocatable[:, self._columns.get(resource, 0)]

    def append(self, state: NodeState, count: int = 1) -> int:
        row = len(self.states)
        if row == len(self.counts):
            for name in _ROW_ARRAYS:
                setattr(self, name, _widened(getattr(self, name), 0, row + row // 4 + 8))
            self._cards = _widened(self._cards, 1, len(self.counts))
        self.states.append(NO_NODE)
        self._machine_ids[row] = self._number(NO_NODE.machine)
        self.set(row, state, count)
        return row

    def set(self, row: int, state: NodeState, count: int = 1) -> None:
        old, self.states[row] = self.states[row], state
        self.counts[row] = count
        self.zoned[row] = state.topology is not None
        if state.machine is not old.machine:
            self._set_machine(row, state.machine)
        if state.free is not old.free:
            self._free[row] = self._vector(state.free)
        if state.cards is not old.cards:
            self._set_cards(row, state)
        self.version += 1
        self._journal.append(row)
        if len(self._journal) > _MAX_JOURNAL:
            del self._journal[: _MAX_JOURNAL // 2]

    def changed_since(self, version: int) -> list[int] | None:
        """The rows set since then, perhaps repeated, or None if that is too long ago."""
        steps = self.version - version
        return self._journal[len(self._journal) - steps :] if steps <= len(self._journal) else None

    def copy(self) -> "NodeTable":
        twin = copy.copy(self)
        for name in (*_ROW_ARRAYS, "_cards", "states", "_columns", "_machines", "_machine_numbers", "_allowed"):
            setattr(twin, name, getattr(self, name).copy())
        twin._journal = []
        return twin

    def allowed(self, rules: NodeRules, rows: Ints) -> Mask:
        """Which rows the selectors choose and the tolerations cover."""
        known = self._allowed.get(rules, np.zeros(0, bool))
        if len(known) < len(self._machines):
            if len(self._allowed) > _MAX_CACHED_RULES:
                self._allowed.clear()
            verdicts = [rules.refusal(machine) is None for machine in self._machines[len(known) :]]
            known = self._allowed[rules] = np.concatenate([known, verdicts])
        return known[self._machine_ids[rows]]

    def cards_fit(self, ask: CardAsk, rows: Ints) -> Ints:
        """How many times each card could serve the ask: (rows, cards)."""
        milli, mib, slots, total, used = self._cards[:, rows]
        if not ask.is_fraction:
            return ((milli >= ask.milli) & (used == 0) & (mib >= ask.memory_mib)).astype(np.int64)
        times: Ints = np.minimum(slots, milli // ask.milli) if ask.milli else slots * (milli > 0)
        if ask.memory_mib:
            return np.minimum(times, mib // min(ask.memory_mib, 2**31 - 1))
        if ask.memory_percent:
            needed = -(-total.astype(np.int64) * ask.memory_percent // 100)
            return np.where(needed > 0, np.minimum(times, mib // np.maximum(needed, 1)), times)
        return times

    def replicas(self, demand: Demand, rows: Ints, *, most: int = 2**31) -> Ints:
        """How many such pods, up to `most`, fit on one node of each row."""
        columns = [self._columns.get(resource, 0) for resource in demand.requests]
        most = 1 if demand.one_per_node else most
        fit: Ints = (self._free[rows][:, columns] // list(demand.requests.values())).min(axis=1)
        fit = np.minimum(np.maximum(fit, 0), most) * self.allowed(demand.nodes, rows)
        unsure: Mask | bool = bool(demand.host_ports)
        if (ask := demand.main_ask) is not None:
            unsure = unsure | self.irregular[rows] | _has_intricate_cards(demand) | (most > 1 and _spans_shares(ask))
            times = self.cards_fit(ask, rows)
            fit = np.minimum(fit, (np.minimum(times, most) if ask.cards > 1 else times).sum(axis=1) // ask.cards)
            if demand.wants_fraction:
                fit *= self.shares_cards[rows]
            if demand.card_rules is not ANY_CARD:
                fit *= allowed_models(demand.card_rules.by_model, len(MODELS))[self.models[rows]] | self.irregular[rows]
        if may_be_pinned(demand):
            unsure = unsure | self.zoned[rows] | demand.numa.binding
        if unsure is not False:
            for place in np.flatnonzero(unsure & (fit > 0)).tolist():
                fit[place] = self.states[rows[place]].filled(demand, int(fit[place]), self.alignment)[0]
        return fit

    def _vector(self, amounts: dict[str, int]) -> list[int]:
        if not amounts.keys() <= self._columns.keys():
            for resource in amounts:
                self._columns.setdefault(resource, len(self._columns) + 1)
            self._free = _widened(self._free, 1, len(self._columns) + 1)
            self._allocatable = _widened(self._allocatable, 1, len(self._columns) + 1)
        return [0, *(max(amounts.get(resource, 0), -(2**62)) for resource in self._columns)]

    def _number(self, machine: Machine) -> int:
        if id(machine) not in self._machine_numbers:
            self._machine_numbers[id(machine)] = len(self._machines)
            self._machines.append(machine)
        return self._machine_numbers[id(machine)]

    def _set_machine(self, row: int, machine: Machine) -> None:
        if len(self._machines) > 2 * len(self.states) + 64:  # Most are earlier forms of relabelled nodes.
            self._machines, self._machine_numbers, self._allowed = [], {}, {}
            self._machine_ids[: len(self.states)] = [self._number(state.machine) for state in self.states]
        self._machine_ids[row] = self._number(machine)
        self.shares_cards[row] = machine.shares_cards
        self._allocatable[row] = self._vector(machine.allocatable)

    def _set_cards(self, row: int, state: NodeState) -> None:
        cards = state.cards
        if len(cards) > self._cards.shape[2]:
            self._cards = _widened(self._cards, 2, len(cards))
        figures = [
            (
                max(c.free_milli, 0) if c.free_slots > 0 else 0,
                max(c.free_mib, 0),
                max(c.free_slots, 0),
                c.memory_mib,
                c.used,
            )
            for c in cards
        ]
        self._cards[:, row].T[:] = figures + [(0, 0, 0, 0, False)] * (self._cards.shape[2] - len(cards))
        self.models[row] = MODELS.setdefault(cards[0].model, len(MODELS)) if cards else 0
        self.irregular[row] = any(card.tags or card.model != cards[0].model for card in cards)


def _widened(array: NDArray[Any], axis: int, size: int) -> NDArray[Any]:
    return np.pad(array, [(0, size - length if each == axis else 0) for each, length in enumerate(array.shape)])


def _spans_shares(ask: CardAsk) -> bool:
    return ask.is_fraction and ask.cards > 1


@lru_cache(maxsize=4096)
def _has_intricate_cards(demand: Demand) -> bool:
    return sum(ask is not None for _, ask in demand.card_asks) > 1 or demand.card_rules != demand.card_rules.by_model


@lru_cache(maxsize=1024)
def allowed_models(rules: CardRules, known: int) -> Mask:
    """By model number, for the first `known` models."""
    return np.array([rules.allows_model(model) for model in list(MODELS)[:known]])


class RowCache:
    """Remembers an array of answers for each question, and asks again only about the rows that have changed."""

    def __init__(self, table: NodeTable, *, questions: int = 512) -> None:
        self._table = table
        self._questions = questions
        self._answers: OrderedDict[Hashable, tuple[int, NDArray[Any]]] = OrderedDict()

    def get(self, question: Hashable, ask: Callable[[Ints], NDArray[Any]]) -> NDArray[Any]:
        """`ask(rows)` answers for some rows. The result is indexed by row, and must not be changed."""
        table = self._table
        version, answers = self._answers.pop(question, (0, None))
        changed = table.changed_since(version)
        if answers is None or changed is None or len(changed) > len(table):
            answers = ask(table.rows)
        elif changed:
            if len(answers) < len(table):
                answers = _widened(answers, 0, len(table))
            rows = np.array(list(set(changed)))
            answers[rows] = ask(rows)
        self._answers[question] = (table.version, answers)
        if len(self._answers) > self._questions:
            self._answers.popitem(last=False)
        return answers

    def clear(self) -> None:
        self._answers.clear()
