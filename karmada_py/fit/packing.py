"""Which of the fitting nodes, and which card, should take a pod. Each policy gives a cost, and the least wins."""

from typing import NamedTuple, Protocol

import numpy as np

from karmada_py.fit.arrays import Floats, Ints, Mask
from karmada_py.fit.cards import CardAsk
from karmada_py.fit.demand import Demand
from karmada_py.fit.row_cache import RowCache
from karmada_py.fit.table import NodeTable

_NO_FIT = np.array([np.inf, -1])


class Options(NamedTuple):
    """The ways in which a pod could go on each row: one for each card if it takes a share of one, else just one."""

    free_milli: Ints  # (cards, rows), before.
    left_milli: Ints  # (cards, rows). With a choice of card, what that card would keep; else what all would.
    has_choice: bool = False


def _options(free: Ints, ask: CardAsk | None, open_cards: Mask | None) -> Options:
    if ask is None or open_cards is None:
        return Options(free, free)
    if ask.cards == 1 and ask.is_fraction:
        return Options(free, free - ask.milli * open_cards, has_choice=True)
    return Options(free, free - ask.milli * (open_cards & (open_cards.cumsum(axis=0) <= ask.cards)))


class Policy(Protocol):
    def refresh(self) -> int:
        """Catches up with what the policy learns from. Costs stay valid while the number returned stays the same."""

    def costs(self, table: NodeTable, demand: Demand, rows: Ints, options: Options) -> Floats:
        """(cards, rows) if there is a choice of card, else (1, rows). It is asked only about rows that fit."""


def assess(policy: Policy, table: NodeTable, demand: Demand, rows: Ints) -> Floats:
    """(rows, 2): the cost, which is infinite where the pod does not fit, and the card to prefer, or -1."""
    result = np.empty((len(rows), 2))
    result[:] = _NO_FIT
    places, open_cards = table.fitting(demand, rows)
    if len(places):
        rows = rows[places]
        options = _options(table.free_milli(rows), demand.main_ask, open_cards)
        costs = policy.costs(table, demand, rows, options)
        if options.has_choice and open_cards is not None:
            costs = np.where(open_cards, costs, np.inf)
            result[places, 1] = costs.argmin(axis=0)
        result[places, 0] = np.rint(costs.min(axis=0) * 4096) / 4096  # Sums in another order must not break a tie.
    return result


class Packer:
    """`assess` for every row of one table, cached."""

    def __init__(self, table: NodeTable, policy: Policy) -> None:
        self._table = table
        self._policy = policy
        self._cache = RowCache(table)
        self._version = -1

    def assess(self, demand: Demand) -> Floats:
        if self._version != (version := self._policy.refresh()):
            self._version = version
            self._cache.clear()
        return self._cache.get(demand, lambda rows: assess(self._policy, self._table, demand, rows))
