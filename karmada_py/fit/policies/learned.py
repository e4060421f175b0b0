"""The default policy, which learns from the requests that it has seen."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from karmada_py.fit.arrays import Floats, Ints
from karmada_py.fit.cards import ANY_CARD, WHOLE, CardRules
from karmada_py.fit.demand import Demand
from karmada_py.fit.mix import RequestMix, Shape, Usability
from karmada_py.fit.packing import Options
from karmada_py.fit.policies.fragmentation import added_fragmentation, before_and_after
from karmada_py.fit.table import MODELS, NodeTable, allowed_models


class Learned:
    """It weighs every request seen so far, and one for the largest idle node, and adds three costs.

    Starvation: GPU left on a node without the CPU or memory to feed it. Slack: CPU left in amounts that pods with no
    GPU would not use up. Scarcity: a price on the models that some pods insist on.
    """

    # Tuned on seeds 1 to 6 of the openb traces.
    _STARVED = 0.5
    _SLACK = 100.0
    _LARGEST = 0.5  # The weight of the request for the largest idle node, against that of all that were seen.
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
        models, gpu = table.models[rows], before_and_after(options.free_milli.sum(axis=0), demand.gpu_milli)
        cpu, memory = (
            before_and_after(table.free(each)[rows], demand.requests.get(each, 0)) for each in ("cpu", "memory")
        )
        fed = np.maximum(np.minimum(cpu / self._cpu_per_milli, memory / self._memory_per_milli), 0)
        waste = self._STARVED * np.maximum(gpu - fed, 0) + gpu * np.exp(fed / (-0.5 * gpu - 0.5))
        waste += self._cpu_waste.take(((cpu - self._cpu_per_milli * gpu) / 1000).astype(np.int64), mode="clip")
        cost = waste[1] - waste[0] + self._prices[models] * demand.gpu_milli
        return added_fragmentation(self._usability, demand, models, cpu, options) + cost

    def _learn(self, tables: list[NodeTable], free: Floats) -> None:
        seen = {shape: count for shape, count in self._mix.counts.items() if shape.cards}
        gpu = sum(shape.cards * shape.milli * count for shape, count in seen.items()) or 1
        self._cpu_per_milli = max(sum(shape.cpu_milli * n for shape, n in seen.items()) / gpu, 1e-3)
        self._memory_per_milli = max(sum(shape.memory_bytes * n for shape, n in seen.items()) / gpu, 1e-3)
        self._prices = _model_prices(seen, gpu, free)
        self._cpu_waste = self._expected_cpu_waste() if seen else np.zeros(1)
        weights: dict[Shape, float] = dict(seen)
        if seen and (largest := _largest_that_fits(tables)):
            weights[largest] = weights.get(largest, 0) + self._LARGEST * sum(seen.values())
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


def _largest_that_fits(tables: list[NodeTable]) -> Shape | None:
    """The most unused cards on one node, with nearly the most CPU beside them.

    Such pods are too rare to be learned in time: small ones would have broken into all their nodes by then.
    """
    cards, cpu = 0, 0
    for table in tables:
        rows = np.flatnonzero(table.counts[table.rows])
        if len(rows):
            whole, free_cpu = (table.free_milli(rows) == WHOLE).sum(axis=0), table.free("cpu")[rows]
            cards, cpu = max((cards, cpu), (int(whole.max()), int(free_cpu[whole == whole.max()].max())))
    # Like nodes differ a little in what their daemons leave.
    return Shape(max(cpu, 0) * 95 // 100, 0, cards, WHOLE) if cards > 1 else None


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
