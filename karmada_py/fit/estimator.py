"""Room and the best node in tables of grouped nodes, kept current as replicas are charged to them.

A charge, or a new report, moves nodes between rows and never edits a row. So an answer is brought up to date from the
moves alone, for every table in one numpy call, and no table is scanned twice for the same demand.
"""

import heapq
import math
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from karmada_py.fit.arrays import Ints
from karmada_py.fit.claims import NO_CLAIMS
from karmada_py.fit.demand import Demand
from karmada_py.fit.moves import MoveLog, Position, Segment
from karmada_py.fit.packing import Policy, assess
from karmada_py.fit.state import Allocation, NodeState
from karmada_py.fit.table import MODELS, NodeTable

_RUNNERS_UP = 24
_ONE_BY_ONE = 32  # More replicas than this fill node after node, so that a million cost no more than a thousand.
_MAX_DEMANDS = 512


class Spot(NamedTuple):
    cost: float
    row: int
    card: int


@dataclass(slots=True)
class _Finding:
    room: int | None = None
    # A heap of every spot that costs less than `bound`, and some that equal it. The collector skips plain tuples.
    spots: list[tuple[float, int, int]] | None = None
    bound: float = math.inf


@dataclass(slots=True)
class _Survey:
    seen: Position
    policy_version: int = -1
    findings: "weakref.WeakKeyDictionary[NodeTable, _Finding]" = field(default_factory=weakref.WeakKeyDictionary)


class ReplicaEstimator:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self._surveys: LRUCache[Demand, _Survey] = LRUCache(_MAX_DEMANDS)
        self._latest: tuple[Demand, _Survey] | None = None
        self._known_models = 0
        self._moves = MoveLog()

    def reconsider(self) -> None:
        """The policy may have something new to learn from."""
        self._latest = None

    def room(self, table: NodeTable, demand: Demand) -> int:
        finding = self._finding(table, demand)
        if finding.room is None:
            finding.room = int(table.replicas(demand, table.rows) @ table.counts[: len(table)])
        if demand.claims is NO_CLAIMS or not finding.room or (catalog := table.catalog) is None:
            return finding.room
        if catalog.allows_one_pod(demand.claims):
            return 1
        if catalog.needs_one_node(demand.claims):
            return int(table.replicas(demand, np.flatnonzero(table.counts[: len(table)])).max())
        return finding.room

    def best(self, table: NodeTable, demand: Demand) -> Spot | None:
        finding = self._finding(table, demand)
        while finding.spots and not table.counts[finding.spots[0][1]]:
            heapq.heappop(finding.spots)
        if finding.spots is None or (not finding.spots and finding.bound < math.inf):
            ranked = self._ranked(table, demand, _RUNNERS_UP)
            finding.spots, finding.bound = ranked, ranked[-1][0] if len(ranked) == _RUNNERS_UP else math.inf
        return Spot(*finding.spots[0]) if finding.spots else None

    def ranking(self, table: NodeTable, demand: Demand) -> list[int]:
        """The rows where the pod fits, best first."""
        self.best(table, demand)
        return [row for _, row, _ in sorted(set(self._finding(table, demand).spots or ()))]

    def charge(self, table: NodeTable, demand: Demand, replicas: int) -> int:
        """Puts replicas where the node scheduler would, and returns how many fitted."""
        if replicas > _ONE_BY_ONE or (demand.one_per_node and replicas > 1):
            return self._fill(table, demand, replicas)
        for placed in range(replicas):
            if (spot := self.best(table, demand)) is None:
                return placed
            state = table.states[spot.row]
            allocation = state.claim(demand, prefer_card=spot.card)
            assert isinstance(allocation, Allocation), allocation
            self._move(table, spot.row, 1, state.charged(allocation))
        return replicas

    def recount(self, table: NodeTable, counts: Ints) -> None:
        """Gives the rows other counts. What is known of the table stays, and costs only the rows that differ."""
        changes = counts - table.counts[: len(table)]
        if len(rows := np.flatnonzero(changes)):
            self._latest = None
            self._moves.record(table, rows.tolist(), changes[rows].tolist())

    def _fill(self, table: NodeTable, demand: Demand, replicas: int) -> int:
        left = replicas
        for _, row, _ in self._ranked(table, demand, replicas) if self.room(table, demand) else ():
            while left and table.counts[row]:
                each, state = table.states[row].filled(demand, left)
                nodes = min(int(table.counts[row]), left // each)
                self._move(table, row, nodes, state)
                left -= nodes * each
        return replicas - left

    def _ranked(self, table: NodeTable, demand: Demand, most: int) -> list[tuple[float, int, int]]:
        costs, cards = assess(self._policy, table, demand, table.rows).T
        rows = np.flatnonzero((costs < math.inf) & (table.counts[: len(table)] > 0))
        if len(rows) > most:
            rows = rows[costs[rows] <= np.partition(costs[rows], most)[most]]
        rows = rows[np.argsort(costs[rows], kind="stable")[:most]]
        return list(zip(costs[rows].tolist(), rows.tolist(), cards[rows].astype(int).tolist(), strict=True))

    def _move(self, table: NodeTable, row: int, nodes: int, state: NodeState) -> None:
        self._latest = None
        self._moves.record(table, (row, table.append(state, 0)), (-nodes, nodes))

    def _finding(self, table: NodeTable, demand: Demand) -> _Finding:
        # A decision asks about one demand for every cluster in turn.
        if self._latest is None or self._latest[0] is not demand or self._known_models != len(MODELS):
            self._latest, self._known_models = (demand, self._current_survey(demand)), len(MODELS)
        findings = self._latest[1].findings
        if (finding := findings.get(table)) is None:
            finding = findings[table] = _Finding()
        return finding

    def _current_survey(self, demand: Demand) -> _Survey:
        if (survey := self._surveys.get(demand)) is None or not self._moves.reaches(survey.seen):
            survey = self._surveys[demand] = _Survey(self._moves.end)
        if survey.policy_version != (version := self._policy.refresh()):
            survey.policy_version = version
            for each in survey.findings.values():
                each.spots = None
        self._catch_up(survey, demand)
        return survey

    def _catch_up(self, survey: _Survey, demand: Demand) -> None:
        for segment, first in self._moves.since(survey.seen):
            tables = ((owner, segment.tables[owner]()) for owner in set(segment.owners[first:]))
            findings = {n: each for n, table in tables if table is not None and (each := survey.findings.get(table))}
            if findings:
                owners = np.array(segment.owners[first:])
                _add_room(findings, segment.entries, demand, first, owners)
                self._add_spots(findings, segment, demand, first, owners)
        survey.seen = self._moves.end

    def _add_spots(
        self, findings: Mapping[int, _Finding], segment: Segment, demand: Demand, first: int, owners: Ints
    ) -> None:
        heaps = {owner: each.spots for owner, each in findings.items() if each.spots is not None}
        bounds = np.full(len(segment.tables), -math.inf)
        bounds[list(heaps)] = [findings[owner].bound for owner in heaps]
        bounds = bounds[owners]
        new = np.flatnonzero((np.array(segment.rows[first:]) >= 0) & (bounds > -math.inf))
        if len(new):
            found = assess(self._policy, segment.entries, demand, first + new)
            better = found[:, 0] < bounds[new]
            for entry, (cost, card) in zip((first + new[better]).tolist(), found[better].tolist(), strict=True):
                heapq.heappush(heaps[segment.owners[entry]], (cost, segment.rows[entry], int(card)))


def _add_room(findings: Mapping[int, _Finding], entries: NodeTable, demand: Demand, first: int, owners: Ints) -> None:
    if all(each.room is None for each in findings.values()):
        return
    new, gains = np.arange(first, len(entries)), np.zeros(owners.max() + 1, np.int64)
    np.add.at(gains, owners, entries.replicas(demand, new) * entries.counts[new])
    for owner, finding in findings.items():
        if finding.room is not None:
            finding.room += gains.item(owner)
