"""Which of the fitting nodes, and which card, should take a pod. Each policy gives a cost, and the least wins."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, Protocol

import numpy as np

from karmada_py.fit.cards import ANY_CARD, WHOLE, CardAsk, CardRules
from karmada_py.fit.demand import Demand
from karmada_py.fit.mix import RequestMix, Shape, Usability
from karmada_py.fit.table import MODELS, Floats, Ints, NodeTable, RowCache, allowed_models

POLICIES = ("default", "fgd", "best-fit", "kubeshare")


class Options(NamedTuple):
    """The ways in which a pod could go on each row: one for each card if it takes a share of one, else just one."""

    free_milli: Ints  # (rows, cards), before.
    left_milli: Ints  # (rows, cards). With a choice of card, what that card would keep; else what all would.
    open: Floats | None  # (rows, cards): 0 for a card that it can take and infinity for the others. None: no choice.


def _options(table: NodeTable, ask: CardAsk | None, rows: Ints) -> Options:
    free = table.free_milli[rows].astype(np.int64)
    if ask is None:
        return Options(free, free, None)
    fits = table.cards_fit(ask, rows) > 0
    if ask.cards == 1 and ask.is_fraction:
        return Options(free, np.maximum(free - ask.milli, 0), np.where(fits, 0.0, np.inf))
    return Options(free, free - ask.milli * (fits & (fits.cumsum(axis=1) <= ask.cards)), None)


class Policy(Protocol):
    def refresh(self) -> int:
        """Catches up with what the policy learns from. Costs stay valid while the number returned stays the same."""

    def costs(self, table: NodeTable, demand: Demand, rows: Ints, options: Options) -> Floats:
        """(rows, cards) if there is a choice of card, else (rows, 1). It is asked only about rows that fit."""


class KubeShare:
    """The card that is left fullest. A pod with no GPU takes the node with the least CPU to spare."""

    def refresh(self) -> int:
        return 0

    def costs(self, table: NodeTable, demand: Demand, rows: Ints, options: Options) -> Floats:
        if options.open is not None:
            return options.left_milli.astype(float)
        return np.zeros((len(rows), 1)) if demand.main_ask else table.free("cpu")[rows, None].astype(float)


class BestFit:
    """The node that is left fullest, in hundredths of a large node, and then its tightest card."""

    _LARGE_CPU_MILLI, _LARGE_GPU_MILLI = 128_000, 8_000

    def refresh(self) -> int:
        return 0

    def costs(self, table: NodeTable, demand: Demand, rows: Ints, options: Options) -> Floats:
        cpu = (table.free("cpu")[rows] - demand.requests.get("cpu", 0)) / self._LARGE_CPU_MILLI
        gpu = (options.free_milli.sum(axis=1) - demand.gpu_milli) / self._LARGE_GPU_MILLI
        cost: Floats = -np.floor(100 * (1 - (cpu + gpu) / 2))[:, None]
        return cost if options.open is None else cost + options.left_milli / (2 * WHOLE)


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
        added = _added_fragmentation(self._usability, table, demand, rows, options)
        return -np.floor(100 / (1 + np.exp(np.minimum(added / WHOLE, 50))))


def _added_fragmentation(
    usability: Usability, table: NodeTable, demand: Demand, rows: Ints, options: Options
) -> Floats:
    free, left, _ = options
    models, cpu = table.models[rows], table.free("cpu")[rows]
    before = usability.of_nodes(usability.context(models, cpu), free) - demand.gpu_milli
    context = usability.context(models, cpu - demand.requests.get("cpu", 0))
    if options.open is None:
        return (before - usability.of_nodes(context, left))[:, None]
    untouched, is_whole = usability.of_cards(context, free), free == WHOLE
    several = usability.of_whole_cards(context[:, None], is_whole.sum(axis=1)[:, None] - is_whole)
    return (before - untouched.sum(axis=1))[:, None] + untouched - usability.of_cards(context, left) - several


class Learned:
    """Ours. It weighs every request seen so far, and to the added fragmentation it adds three costs.

    Starvation: GPU left on a node without the CPU or memory to feed it. Scarcity: a price on the models that some pods
    insist on. Opening: breaking into an untouched node, which the largest pods need.
    """

    # Tuned on seeds 1 to 3 of the openb traces; the benchmark uses others.
    STARVED = 0.5
    HUNGRY = 1.0
    OPENING = 0.0
    CPU_HOLE = 100.0
    _CORES = 257

    def __init__(self, mix: RequestMix, tables: Callable[[], Iterable[NodeTable]]) -> None:
        self._mix = mix
        self._tables = tables
        self._version = (-1, -1)
        self._refreshes = 0

    def refresh(self) -> int:
        if self._version != (version := (self._mix.version, len(MODELS))):
            self._version, self._refreshes = version, self._refreshes + 1
            seen = {shape: count for shape, count in self._mix.counts.items() if shape.cards}
            gpu = sum(shape.cards * shape.milli * count for shape, count in seen.items()) or 1
            self._usability = Usability(seen)
            self._cpu_per_milli = max(sum(shape.cpu_milli * n for shape, n in seen.items()) / gpu, 1e-3)
            self._memory_per_milli = max(sum(shape.memory_bytes * n for shape, n in seen.items()) / gpu, 1e-3)
            self._prices = self._model_prices(seen, gpu)
            self._widest = max((shape.cards for shape in seen), default=0)
            self._cpu_waste = self._expected_cpu_waste()
        return self._refreshes

    def costs(self, table: NodeTable, demand: Demand, rows: Ints, options: Options) -> Floats:
        gpu, cpu, memory = options.free_milli.sum(axis=1), table.free("cpu")[rows], table.free("memory")[rows]
        cpu_left, memory_left = cpu - demand.requests.get("cpu", 0), memory - demand.requests.get("memory", 0)
        both = self._starvation(
            *(np.concatenate(pair) for pair in ((gpu - demand.gpu_milli, gpu), (cpu_left, cpu), (memory_left, memory)))
        )
        cost = both[: len(rows)] - both[len(rows) :] + self._prices[table.models[rows]] * demand.gpu_milli
        if self._widest > 1:
            cost += self.OPENING * (gpu >= self._widest * WHOLE)
        return _added_fragmentation(self._usability, table, demand, rows, options) + cost[:, None]

    def _starvation(self, gpu: Ints, cpu: Ints, memory: Ints) -> Floats:
        fed = np.maximum(np.minimum(cpu / self._cpu_per_milli, memory / self._memory_per_milli), 0)
        cost: Floats = self.STARVED * np.maximum(gpu - fed, 0) + self.HUNGRY * gpu * np.exp(
            -2 * fed / np.maximum(gpu, 1)
        )
        spare_cores = np.minimum(np.maximum(cpu - self._cpu_per_milli * gpu, 0) // 1000, self._CORES - 1)
        return cost + self._cpu_waste[spare_cores.astype(np.int64)]

    def _expected_cpu_waste(self) -> Floats:
        """For each number of spare cores, the cost of those that pods with no GPU would end up leaving unused."""
        sizes = Counter[int]()
        for shape, count in self._mix.counts.items():
            if not shape.cards and shape.cpu_milli:
                sizes[-(-shape.cpu_milli // 1000)] += count
        waste = [0.0] * self._CORES
        if not sizes or not self._widest:
            return np.array(waste)
        for cores in range(self._CORES):
            fitting = [(size, count) for size, count in sizes.items() if size <= cores]
            total = sum(count for _, count in fitting)
            waste[cores] = sum(waste[cores - size] * count for size, count in fitting) / total if total else cores
        return np.array(waste) * self.CPU_HOLE / max(self._cpu_per_milli, 1)

    def _model_prices(self, seen: Mapping[Shape, int], gpu_seen: int) -> Floats:
        wanted = Counter[CardRules]()
        for shape, count in seen.items():
            if shape.models != ANY_CARD:
                wanted[shape.models] += shape.cards * shape.milli * count
        pressure, free = np.zeros(len(MODELS)), np.zeros(len(MODELS))
        for table in self._tables() if wanted else ():
            free += np.bincount(table.models, table.free_milli.sum(axis=1) * table.counts, len(free))[: len(free)]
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
    result = np.full((len(rows), 2), (np.inf, -1))
    fitting = np.flatnonzero(table.replicas(demand, rows, most=1) * table.counts[rows])
    if len(fitting):
        rows = rows[fitting]
        options = _options(table, demand.main_ask, rows)
        costs = policy.costs(table, demand, rows, options)
        if options.open is not None:
            costs = costs + options.open
            result[fitting, 1] = costs.argmin(axis=1)
        result[fitting, 0] = costs.min(axis=1).round(6)  # Sums in another order must not break a tie.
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
