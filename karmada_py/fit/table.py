"""Many nodes as arrays, to ask one question of them all at once.

The arrays answer the common demands exactly. Where they can only give an upper bound (NUMA zones, card tags, several
GPU containers, device claims), the few rows that pass are put to `NodeState`.
"""

import copy
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from karmada_py.fit.arrays import Ints, Mask, widened
from karmada_py.fit.cards import ANY_CARD, WHOLE, Card, CardAsk, CardRules
from karmada_py.fit.catalog import Catalog
from karmada_py.fit.demand import Demand
from karmada_py.fit.machines import Machine, NodeRules
from karmada_py.fit.node_rows import GrownRows, NodeRows, Ragged
from karmada_py.fit.numa.kubelet import may_be_pinned
from karmada_py.fit.numa.modes import KUBELET, Alignment
from karmada_py.fit.state import Allocation, NodeState

NO_NODE = NodeState(Machine(), {})  # Fills a row that is vacant. Nothing fits on it.

MODELS: dict[str, int] = {"": 0}
"""A number for each GPU model that this process has seen, so that all tables can share one packing policy."""

# What is kept for each card.
_MILLI, _MIB, _SLOTS, _TOTAL_MIB, _UNTOUCHED, _MEMORY_PERCENT, _EXTRA = _FIGURES = range(7)
_NO_VERDICTS = np.zeros(0, bool)
_LEAST_AMOUNT = -(2**62)  # What an overbooked node has free must still fit the arrays.
_MAX_JOURNAL = 8192
_MAX_CACHED_RULES = 256
_LEAST_COPIED = 8
_PLAIN_ARRAYS = ("models", "has_cards", "shares_cards", "zoned", "irregular")  # They mean the same in any table.
_ROW_ARRAYS = (*_PLAIN_ARRAYS, "counts", "_machine_ids", "_free", "_allocatable")


class NodeTable:
    """Each row stands for `counts[row]` equal nodes. Arrays have spare rows at the end: index them with `rows`."""

    def __init__(
        self, states: Sequence[NodeState] = (), counts: Sequence[int] | None = None, *, alignment: Alignment = KUBELET
    ) -> None:
        self.alignment = alignment
        self.states: list[NodeState] | GrownRows = []
        self.version = 0
        self._journal: list[int] = []  # The row that each of the latest versions changed.
        self._columns: dict[str, int] = {}
        self._machines: list[Machine] = []
        self._machine_numbers: dict[int, int] = {}
        self._allowed: dict[NodeRules, Mask] = {}
        size = max(len(states), 1)
        self.counts: Ints = np.zeros(size, np.int64)
        self.models: Ints = np.zeros(size, np.int64)
        self.has_cards: Mask = np.zeros(size, bool)
        self.shares_cards: Mask = np.zeros(size, bool)
        self.zoned: Mask = np.zeros(size, bool)
        self.irregular: Mask = np.zeros(size, bool)  # Its cards differ in model or size, carry tags, or are parts.
        self._machine_ids: Ints = np.zeros(size, np.int64)
        self._free: Ints = np.zeros((size, 1), np.int64)  # Column 0 stands for resources that no node has.
        self._allocatable: Ints = np.zeros((size, 1), np.int64)
        self._cards: NDArray[np.int32] = np.zeros((len(_FIGURES), 1, size), np.int32)
        self._has_irregular = False
        if states:
            self.counts[:], self.version = 1 if counts is None else counts, len(states)
            self._load_rows(states) if isinstance(states, NodeRows) else self._load(states)

    def __len__(self) -> int:
        return len(self.states)

    @property
    def rows(self) -> Ints:
        return np.arange(len(self.states))

    @property
    def occupied(self) -> Ints:
        """The rows that stand for some node."""
        is_vacant = self._machine_ids == self._machine_numbers.get(id(NO_NODE.machine), -1)
        return np.flatnonzero(((self.counts != 0) & ~is_vacant)[: len(self)])

    @property
    def catalog(self) -> Catalog | None:
        """For a table of one cluster's nodes."""
        return self.states[0].machine.catalog if self.states else None

    def free(self, resource: str) -> Ints:
        return self._free[:, self._columns.get(resource, 0)]

    def allocatable(self, resource: str) -> Ints:
        return self._allocatable[:, self._columns.get(resource, 0)]

    def append(self, state: NodeState, count: int = 1) -> int:
        self._make_room((row := len(self.states)) + 1)
        self.states.append(NO_NODE)
        self._machine_ids[row] = self._number(NO_NODE.machine)
        self.set(row, state, count)
        return row

    def extend(self, source: "NodeTable", rows: Sequence[int], counts: Sequence[int]) -> None:
        """Appends rows of another table. If they are many, it copies their figures and works nothing out."""
        if len(rows) < _LEAST_COPIED:
            for row, count in zip(rows, counts, strict=True):
                self.append(source.states[row], count)
            return
        new, old = slice(len(self), len(self) + len(rows)), np.array(rows)
        self._make_room(new.stop)
        for row in rows:
            self.states.append(source.states[row])
        self.counts[new], self.version, self._journal = counts, self.version + len(rows), []
        for name in _PLAIN_ARRAYS:
            getattr(self, name)[new] = getattr(source, name)[old]
        self._has_irregular |= source._has_irregular
        self._machine_ids[new] = [self._number(source._machines[each]) for each in source._machine_ids[old].tolist()]
        if not source._columns.keys() <= self._columns.keys():
            self._add_columns(source._columns)
        columns = [0, *map(self._columns.__getitem__, source._columns)]
        self._free[new, columns], self._allocatable[new, columns] = source._free[old], source._allocatable[old]
        if (cards := source._cards.shape[1]) > self._cards.shape[1]:
            self._cards = widened(self._cards, 1, cards)
        self._cards[:, :cards, new] = source._cards.take(old, 2)

    def set(self, row: int, state: NodeState, count: int = 1) -> None:
        old, self.states[row] = self.states[row], state
        self.counts[row] = count
        self.zoned[row] = state.topology is not None
        if state.machine is not old.machine:
            self._set_machine(row, state.machine)
        if state.free is not old.free:
            self._free[row] = self._vector(state.free)
        if state.cards is not old.cards:
            self._set_cards(row, state.cards, old.cards)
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

    def counted(self, counts: Ints) -> "NodeTable":
        """A view with other counts, for reading until this table next changes. It costs no copy."""
        view = copy.copy(self)
        view.counts = widened(counts, 0, len(self.counts))
        return view

    def allowed(self, rules: NodeRules, rows: Ints) -> Mask:
        """Which rows the selectors choose and the tolerations cover."""
        known = self._allowed.get(rules, _NO_VERDICTS)
        if len(known) < len(self._machines):
            if rules not in self._allowed and len(self._allowed) >= _MAX_CACHED_RULES:
                del self._allowed[next(iter(self._allowed))]  # The oldest. A plain dict keeps `copy` cheap.
            verdicts = [rules.refusal(machine) is None for machine in self._machines[len(known) :]]
            known = self._allowed[rules] = np.concatenate([known, verdicts])
        return known[self._machine_ids[rows]]

    def free_milli(self, rows: Ints) -> Ints:
        """(cards, rows). It is 0 for a card that can take nothing more."""
        return self._cards[_MILLI].take(rows, axis=1).astype(np.int64)

    def idle_milli(self, rows: Ints) -> Ints:
        """Like `free_milli`, but a card is as full as its cores or its memory, whichever is fuller."""
        free, total = (self._cards[each].take(rows, axis=1).astype(np.int64) for each in (_MIB, _TOTAL_MIB))
        milli = self.free_milli(rows)
        return np.where(total > 0, np.minimum(milli, free * WHOLE // np.maximum(total, 1)), milli)

    def open_cards(self, ask: CardAsk, rows: Ints) -> Mask:
        """Which cards could serve the ask once: (cards, rows)."""
        fits = self._cards[_MILLI if ask.is_fraction else _UNTOUCHED].take(rows, axis=1) >= max(ask.milli, 1)
        if ask.memory_mib:
            fits &= self._cards[_MIB].take(rows, axis=1) >= self._needed_mib(ask, rows)
        elif ask.memory_percent and ask.is_fraction:
            fits &= self._cards[_MEMORY_PERCENT].take(rows, axis=1) >= ask.memory_percent
        return fits

    def fitting(self, demand: Demand, rows: Ints) -> tuple[Ints, Mask | None]:
        """The positions in `rows` where one such pod fits, and `open_cards` for those."""
        fits = self.allowed(demand.nodes, rows)
        for resource, amount in demand.requests.items():
            fits &= self.free(resource)[rows] >= amount
        cards = None
        if (ask := demand.main_ask) is not None:
            cards = self.open_cards(ask, rows)
            fits &= cards.any(axis=0) if ask.cards == 1 else cards.sum(axis=0) >= ask.cards
            if demand.wants_fraction:
                fits &= self.shares_cards[rows]
            if demand.card_rules is not ANY_CARD:
                fits &= (
                    allowed_models(demand.card_rules.by_model, len(MODELS))[self.models[rows]] | self.irregular[rows]
                )
        for place in self._unsure(demand, rows, fits):
            fits[place] = isinstance(self.states[rows[place]].claim(demand, alignment=self.alignment), Allocation)
        places = fits.nonzero()[0]
        return places, None if cards is None else cards.take(places, axis=1)

    def replicas(self, demand: Demand, rows: Ints) -> Ints:
        """How many such pods fit on one node of each row."""
        replicas = np.zeros(len(rows), np.int64)
        places, cards = self.fitting(demand, rows)
        if demand.one_per_node or not len(places):
            replicas[places] = 1
            return replicas
        rows, ask = rows[places], demand.main_ask
        most = np.minimum.reduce([self.free(resource)[rows] // amount for resource, amount in demand.requests.items()])
        if ask is not None and cards is not None:
            most = np.minimum(most, (self._times_each_card(ask, rows) * cards).sum(axis=0) // ask.cards)
        for place in self._unsure(demand, rows, most > 1, everywhere=bool(ask and ask.is_fraction and ask.cards > 1)):
            most[place] = self.states[rows[place]].filled(demand, int(most[place]), self.alignment)[0]
        replicas[places] = most
        return replicas

    def _make_room(self, size: int) -> None:
        if size > len(self.counts):
            for name in _ROW_ARRAYS:
                setattr(self, name, widened(getattr(self, name), 0, size + size // 8 + 16))
            self._cards = widened(self._cards, 2, len(self.counts))

    def _load(self, states: Sequence[NodeState]) -> None:
        """Like `append` for each, but a machine or a set of cards that many rows share is worked out once."""
        self.states = states = list(states)
        self.zoned[:] = [state.topology is not None for state in states]
        rows, twins = _firsts(state.machine for state in states)
        for row in rows:
            self._set_machine(row, states[row].machine)
        for array in (self._machine_ids, self.shares_cards, self._allocatable):
            array[:] = array[twins]
        rows, twins = _firsts(state.cards for state in states)
        for row in rows:
            self._set_cards(row, states[row].cards, ())
        self._cards, self.models, self.irregular = self._cards.take(twins, 2), self.models[twins], self.irregular[twins]
        self.has_cards = self.has_cards[twins]
        self._add_columns({resource for state in states for resource in state.free})
        for resource, column in self._columns.items():
            self._free[:, column] = [max(state.free.get(resource, 0), _LEAST_AMOUNT) for state in states]

    def _load_rows(self, nodes: NodeRows) -> None:
        """Likewise, with no state made."""
        self.states, self.zoned, ids = GrownRows(nodes), nodes.zoned, nodes.machine_ids
        each = NodeTable([NodeState(machine, {}) for machine in nodes.machines])
        self._columns, self._machines, self._machine_numbers = each._columns, each._machines, each._machine_numbers
        self._machine_ids, self.shares_cards = each._machine_ids[ids], each.shares_cards[ids]
        self._allocatable, self._free = each._allocatable[ids], each._free[ids]
        columns = Ragged.of([[self._columns[name] for name in names] for names in nodes.resources])
        rows, places = nodes.free.places()
        self._free[rows, columns.values[columns.starts[ids[rows]] + places]] = nodes.free.values

        (rows, places), cards = nodes.card_ids.places(), nodes.card_ids.values
        if len(cards):
            self.has_cards[rows] = True
            self._cards = widened(self._cards, 1, places.max() + 1)
            self._cards[:, places, rows] = np.array(list(map(_figures, nodes.cards)), np.int32).T[:, cards]
            models = np.array([MODELS.setdefault(card.model, len(MODELS)) for card in nodes.cards])[cards]
            self.models[rows[places == 0]] = models[places == 0]
            is_odd = np.array([bool(card.tags or card.is_part) for card in nodes.cards])[cards]
            self.irregular[rows[is_odd | (models != self.models[rows])]] = True
            self._has_irregular = bool(self.irregular.any())

    def _unsure(self, demand: Demand, rows: Ints, among: Mask, *, everywhere: bool = False) -> list[int]:
        """The positions at which the arrays give only an upper bound."""
        if everywhere or _is_intricate(demand):
            return among.nonzero()[0].tolist()
        unsure = self.irregular[rows] if demand.main_ask and self._has_irregular else None
        if may_be_pinned(demand):
            unsure = self.zoned[rows] if unsure is None else unsure | self.zoned[rows]
        return [] if unsure is None else (among & unsure).nonzero()[0].tolist()

    def _needed_mib(self, ask: CardAsk, rows: Ints) -> Ints | int:
        if ask.memory_mib or not ask.memory_percent:
            return min(ask.memory_mib, 2**31 - 1)
        return self._cards[_TOTAL_MIB].take(rows, axis=1).astype(np.int64) * ask.memory_percent // 100

    def _times_each_card(self, ask: CardAsk, rows: Ints) -> Ints | int:
        if not ask.is_fraction:
            # Only a replicated card takes several, and its row is irregular.
            return (
                np.where(self.irregular[rows], self._cards[_SLOTS].take(rows, axis=1), 1) if self._has_irregular else 1
            )
        milli, mib, slots = self._cards[:3].take(rows, axis=2)
        milli = milli + self._cards[_EXTRA].take(rows, axis=1)
        times, needed = np.minimum(slots, milli // ask.milli) if ask.milli else slots, self._needed_mib(ask, rows)
        return np.where(needed > 0, np.minimum(times, mib // np.maximum(needed, 1)), times)

    def _vector(self, amounts: dict[str, int]) -> list[int]:
        if not amounts.keys() <= self._columns.keys():
            self._add_columns(amounts)
        return [0] + [max(amounts.get(resource, 0), _LEAST_AMOUNT) for resource in self._columns]

    def _add_columns(self, resources: Iterable[str]) -> None:
        for resource in resources:
            self._columns.setdefault(resource, len(self._columns) + 1)
        self._free = widened(self._free, 1, len(self._columns) + 1)
        self._allocatable = widened(self._allocatable, 1, len(self._columns) + 1)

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

    def _set_cards(self, row: int, cards: tuple[Card, ...], before: tuple[Card, ...]) -> None:
        if len(cards) > self._cards.shape[1]:
            self._cards = widened(self._cards, 1, len(cards))
        if len(cards) != len(before):
            self._cards[:, :, row], before = 0, ()
        if not before:
            self._cards[:, : len(cards), row].T[:] = [_figures(card) for card in cards] or 0
        for index, earlier in enumerate(before):
            if cards[index] is not earlier:
                self._cards[:, index, row] = _figures(cards[index])
        model = cards[0].model if cards else ""
        self.models[row], self.has_cards[row] = MODELS.setdefault(model, len(MODELS)), bool(cards)
        self.irregular[row] = irregular = any([card.tags or card.model != model or card.is_part for card in cards])  # noqa: C419
        self._has_irregular |= irregular


def _firsts(parts: Iterable[object]) -> tuple[Iterable[int], list[int]]:
    """The rows at which an object first appears, and for every row, the first with the same object."""
    first: dict[int, int] = {}
    twins = [first.setdefault(id(part), row) for row, part in enumerate(parts)]
    return first.values(), twins


@lru_cache(maxsize=4096)
def _figures(card: Card) -> tuple[int, ...]:
    milli = max(card.free_milli, 0) if card.free_slots > 0 else 0
    mib = max(card.free_mib, 0)
    # The largest percentage that, rounded down to whole MiB, is free.
    percent = min((100 * mib + 99) // card.memory_mib, 100) if card.memory_mib else 100
    return (
        milli,
        mib,
        max(card.free_slots, 0),
        card.memory_mib,
        0 if card.used else milli,
        percent,
        card.free_extra_milli,
    )


@lru_cache(maxsize=4096)
def _is_intricate(demand: Demand) -> bool:
    asks = sum(ask is not None for _, ask in demand.card_asks)
    picks_cards = asks > 1 or (asks == 1 and demand.card_rules != demand.card_rules.by_model)
    return picks_cards or bool(demand.host_ports) or demand.numa.binding or bool(demand.claims.devices)


@lru_cache(maxsize=1024)
def allowed_models(rules: CardRules, known: int) -> Mask:
    """By model number, for the first `known` models."""
    return np.array([rules.allows_model(model) for model in list(MODELS)[:known]])
