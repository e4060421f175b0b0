"""Which of the fitting nodes, and which card, should take a pod. Each policy gives a cost, and the least wins."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np

from karmada_py.fit.cards import ANY_CARD, WHOLE, CardAsk, CardRules
from karmada_py.fit.demand import Demand
from karmada_py.fit.mix import RequestMix, Shape, Usability
from karmada_py.fit.table import MODELS, Floats, Ints, Mask, NodeTable, RowCache, allowed_models

POLICIES = ("default", "fgd", "best-fit", "kubeshare")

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


class KubeShare:
    """The card that is left fullest. A pod with no GPU takes the node with the least CPU to spare."""

    def refresh(self) -> int:
        return 0

    def costs(self, table: NodeTable, demand: Demand, rows: Ints, options: Options) -> Floats:
        if options.has_choice:
            return options.left_milli.astype(float)
        return np.zeros((1, len(rows))) if demand.main_ask else table.free("cpu")[None, rows].astype(float)


class BestFit:
    """The node that is left fullest, in hundredths of a large node, and then its tightest card."""

    _LARGE_CPU_MILLI, _LARGE_GPU_MILLI = 128_000, 8_000

    def refresh(self) -> int:
        return 0

    def costs(self, table: NodeTable, demand: Demand, rows: Ints, options: Options) -> Floats:
        cpu = (table.free("cpu")[rows] - demand.requests.get("cpu", 0)) / self._LARGE_CPU_MILLI
        gpu = (options.free_milli.sum(axis=0) - demand.gpu_milli) / self._LARGE_GPU_MILLI
        cost: Floats = -np.floor(100 * (1 - (cpu + gpu) / 2))[None]
        return cost + options.left_milli / (2 * WHOLE) if options.has_choice else cost


class Fgd:
    """Fragmentation gradient descent, as published: it weighs the commonest 95% of requests, and rounds its score."""

    def __init__(self, mix: RequestMix) -> None:
        self._mix = mix
        self._version = (-1, -1)
        self._refreshes = 0
        self._usability = Usability({})

    def refresh(self) -> int:
        if self._version != (version := (self._mix.version, len(MODELS))):
            classes = Counter[Shape]()
            for shape, count in self._mix.counts.items():
                classes[shape._replace(memory_bytes=0)] += count
            typical, left = {}, 0.95 * classes.total()
            for shape, count in classes.most_common():
                if left > 0:
                    typical[shape], left = count, left - count
            self._usability, self._version, self._refreshes = Usability(typical), version, self._refreshes + 1
        return self._refreshes

    def costs(self, table: NodeTable, demand: Demand, rows: Ints, options: Options) -> Floats:
        cpu = _before_and_after(table.free("cpu")[rows], demand.requests.get("cpu", 0))
        added = _added_fragmentation(self._usability, demand, table.models[rows], cpu, options)
        return -np.floor(100 / (1 + np.exp(np.minimum(added / WHOLE, 50))))


def _added_fragmentation(usability: Usability, demand: Demand, models: Ints, cpu: Ints, options: Options) -> Floats:
    """`cpu` is (2, rows): what is free before, and after."""
    free, left, has_choice = options
    before, after = usability.context(models, cpu)
    is_whole = free == WHOLE
    whole = is_whole.sum(axis=0)
    usable = usability.of_cards(before, free).sum(axis=0) + usability.of_whole_cards(before, whole) - demand.gpu_milli
    if not has_choice:
        return (usable - usability.of_nodes(after, left))[None]
    untouched, several = usability.of_cards(after, free), usability.of_whole_cards(after, whole - is_whole)
    return usable - untouched.sum(axis=0) + untouched - usability.of_cards(after, left) - several


def _before_and_after(free: Ints, taken: int) -> Ints:
    return free - _nothing_and(taken)


@lru_cache(maxsize=4096)
def _nothing_and(amount: int) -> Ints:
    return np.array([[0], [amount]])


class Learned:
    """Ours. It weighs every request seen so far, the large ones more as their nodes run out, and adds three costs.

    Starvation: GPU left on a node without the CPU or memory to feed it. Slack: CPU left in amounts that pods with no
    GPU would not use up. Scarcity: a price on the models that some pods insist on.
    """

    # Tuned on seeds 1 and 2 of the openb traces; the benchmark uses others.
    _STARVED = 0.5
    _LARGE = 3.0
    _SLACK = 100.0
    _UNSEEN_LARGE = 0.01  # The share of requests assumed to want a whole node, until one has.
    _CORES = 257
    _STALE_AFTER_VERSIONS = 64
    _FREE_DRIFT = 0.25

    def __init__(self, mix: RequestMix, tables: Callable[[], Iterable[NodeTable]]) -> None:
        self._mix = mix
        self._tables = tables
        self._version = (-1, -1)
        self._learned_from = (0, 0, 0.0, 0)
        self._refreshes = 0

    def refresh(self) -> int:
        """Learning empties every cache, so it waits until the mix has doubled or the free GPU has drifted."""
        if self._version == (version := (self._mix.version, len(MODELS))):
            return self._refreshes
        self._version, tables = version, list(self._tables())
        free = np.zeros(len(MODELS))
        for table in tables:
            rows = table.rows
            free += np.bincount(table.models[rows], table.free_milli(rows).sum(axis=0) * table.counts[rows], len(free))
        mix_version, seen, free_then, models = self._learned_from
        changed = (
            not seen / 2 < self._mix.counts.total() < 2 * seen
            or abs(free.sum() - free_then) > self._FREE_DRIFT * free_then
        )
        if changed or models != len(free) or self._mix.version > mix_version + self._STALE_AFTER_VERSIONS:
            self._learned_from = (self._mix.version, self._mix.counts.total(), free.sum(), len(free))
            self._refreshes += 1
            self._learn(tables, free)
        return self._refreshes

    def costs(self, table: NodeTable, demand: Demand, rows: Ints, options: Options) -> Floats:
        models, gpu = table.models[rows], _before_and_after(options.free_milli.sum(axis=0), demand.gpu_milli)
        cpu, memory = (
            _before_and_after(table.free(each)[rows], demand.requests.get(each, 0)) for each in ("cpu", "memory")
        )
        fed = np.maximum(np.minimum(cpu / self._cpu_per_milli, memory / self._memory_per_milli), 0)
        waste = self._STARVED * np.maximum(gpu - fed, 0) + gpu * np.exp(fed / (-0.5 * gpu - 0.5))
        waste += self._cpu_waste.take(((cpu - self._cpu_per_milli * gpu) / 1000).astype(np.int64), mode="clip")
        cost = waste[1] - waste[0] + self._prices[models] * demand.gpu_milli
        return _added_fragmentation(self._usability, demand, models, cpu, options) + cost

    def _learn(self, tables: list[NodeTable], free: Floats) -> None:
        seen = {shape: count for shape, count in self._mix.counts.items() if shape.cards}
        gpu = sum(shape.cards * shape.milli * count for shape, count in seen.items()) or 1
        self._cpu_per_milli = max(sum(shape.cpu_milli * n for shape, n in seen.items()) / gpu, 1e-3)
        self._memory_per_milli = max(sum(shape.memory_bytes * n for shape, n in seen.items()) / gpu, 1e-3)
        self._prices = _model_prices(seen, gpu, free)
        self._cpu_waste = self._expected_cpu_waste() if seen else np.zeros(1)
        weights: dict[Shape, float] = dict(seen)
        for shape, places in _places_left([each for each in seen if each.cards > 1 and each.milli == WHOLE], tables):
            # How many such pods will come before the GPUs are gone, against how many would still fit.
            pressure = seen[shape] / gpu * free.sum() / max(places, 1)
            weights[shape] *= 1 + self._LARGE * shape.cards * min(pressure, 1)
        widest = max((len(table.free_milli(table.rows[:0])) for table in tables), default=0)
        if seen and widest > max(shape.cards for shape in seen):
            weights[Shape(cpu_milli=0, memory_bytes=0, cards=widest, milli=WHOLE, models=ANY_CARD)] = (
                self._UNSEEN_LARGE * sum(seen.values())
            )
        self._usability = Usability(weights, sum(seen.values()))

    def _expected_cpu_waste(self) -> Floats:
        """For each number of spare cores, the cost of those that pods with no GPU would end up leaving unused."""
        sizes = Counter[int]()
        for shape, count in self._mix.counts.items():
            if not shape.cards and shape.cpu_milli:
                sizes[-(-shape.cpu_milli // 1000)] += count
        waste = [0.0] * self._CORES
        for cores in range(self._CORES if sizes else 0):
            fitting = [(size, count) for size, count in sizes.items() if size <= cores]
            total = sum(count for _, count in fitting)
            waste[cores] = sum(waste[cores - size] * count for size, count in fitting) / total if total else cores
        return np.array(waste) * self._SLACK / max(self._cpu_per_milli, 1)


def _places_left(shapes: list[Shape], tables: list[NodeTable]) -> Iterable[tuple[Shape, int]]:
    places = dict.fromkeys(shapes, 0)
    for table in tables if shapes else ():
        whole = (table.free_milli(table.rows) == WHOLE).sum(axis=0)
        rows = np.flatnonzero(whole > 1)
        whole, cpu, models, counts = whole[rows], table.free("cpu")[rows], table.models[rows], table.counts[rows]
        for shape in shapes:
            each = np.minimum(whole // shape.cards, np.maximum(cpu, 0) // max(shape.cpu_milli, 1))
            places[shape] += int((each * allowed_models(shape.models, len(MODELS))[models]) @ counts)
    return places.items()


def _model_prices(seen: Mapping[Shape, int], gpu_seen: int, free: Floats) -> Floats:
    wanted = Counter[CardRules]()
    for shape, count in seen.items():
        if shape.models != ANY_CARD:
            wanted[shape.models] += shape.cards * shape.milli * count
    pressure = np.zeros(len(free))
    for rules, milli in wanted.items():
        models = allowed_models(rules, len(free))
        pressure[models] += milli / gpu_seen * (free.sum() + WHOLE) / (free[models].sum() + WHOLE)
    return np.minimum(pressure, 2) ** 2


def build_policy(name: str, mix: RequestMix, tables: Callable[[], Iterable[NodeTable]]) -> Policy:
    """`tables` gives all the nodes that the mix competes for."""
    if name == "default":
        return Learned(mix, tables)
    return Fgd(mix) if name == "fgd" else BestFit() if name == "best-fit" else KubeShare()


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
