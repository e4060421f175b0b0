"""The published policies, as they were published."""

from collections import Counter

import numpy as np

from karmada_py.fit.arrays import Floats, Ints
from karmada_py.fit.cards import WHOLE
from karmada_py.fit.demand import Demand
from karmada_py.fit.mix import RequestMix, Shape, Usability
from karmada_py.fit.packing import Options
from karmada_py.fit.policies.fragmentation import added_fragmentation, before_and_after
from karmada_py.fit.table import MODELS, NodeTable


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
        cpu = before_and_after(table.free("cpu")[rows], demand.requests.get("cpu", 0))
        added = added_fragmentation(self._usability, demand, table.models[rows], cpu, options)
        return -np.floor(100 / (1 + np.exp(np.minimum(added / WHOLE, 50))))
