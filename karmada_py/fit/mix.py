"""The mix of requests seen so far. Fragmentation has no meaning without it: a hole is wasted only if no pod fits it."""

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from karmada_py.fit.arrays import Floats, Ints
from karmada_py.fit.cards import ANY_CARD, MAX_CARDS, WHOLE, CardRules
from karmada_py.fit.demand import Demand
from karmada_py.fit.table import MODELS, allowed_models

_REFRESH_EVERY = 128
_MOST_CPU_MILLI = 512_000
_MOST_MEMORY_BYTES = 2**42
_CPU_STEPS = 64
_MAX_SHAPES = 1024
_HALVE_AT = 2**17  # So that the mix follows a workload that changes.


class Shape(NamedTuple):
    cpu_milli: int
    memory_bytes: int
    cards: int = 0
    milli: int = 0  # Of each card.
    models: CardRules = ANY_CARD


@lru_cache(maxsize=4096)
def shape_of(demand: Demand) -> Shape:
    """Capped at a very large node, so that one absurd pod cannot outweigh all that has been learned."""
    cpu, memory = (
        min(demand.requests.get("cpu", 0), _MOST_CPU_MILLI),
        min(demand.requests.get("memory", 0), _MOST_MEMORY_BYTES),
    )
    if (ask := demand.main_ask) is None:
        return Shape(cpu, memory)
    return Shape(cpu, memory, min(ask.cards, MAX_CARDS), max(ask.milli, 1), demand.card_rules.by_model)


class RequestMix:
    """`version` rises at arrivals 1, 2, 4 ... 128 and every 128 after. Policies look at the mix only then."""

    def __init__(self) -> None:
        self.counts: Counter[Shape] = Counter()
        self.version = 0
        self._seen = 0

    def observe(self, demand: Demand) -> None:
        self.counts[shape_of(demand)] += 1
        self._seen += 1
        if self._seen % _REFRESH_EVERY == 0 or (self._seen < _REFRESH_EVERY and self._seen.bit_count() == 1):
            self.version += 1
            if len(self.counts) > _MAX_SHAPES or self.counts.total() > _HALVE_AT:
                self.counts = Counter({shape: -(-n // 2) for shape, n in self.counts.most_common(_MAX_SHAPES // 2)})

    def exchange(self, old: Mapping[Shape, int], new: Mapping[Shape, int]) -> None:
        """For a sum of clusters' mixes, of which one has changed. Small changes do not count as a new version."""
        for shape in {**old, **new} if old != new else ():
            self.counts[shape] += new.get(shape, 0) - old.get(shape, 0)
            if not self.counts[shape]:
                del self.counts[shape]
        total = self.counts.total()
        step = max(_REFRESH_EVERY, total * _REFRESH_EVERY // _HALVE_AT)
        if abs(total - self._seen) >= min(step, max(min(total, self._seen), 1)):
            self._seen = total
            self.version += 1


class Usability:
    """How much of a node's free GPU the next request could use, on average. The rest is its fragmentation.

    This is the measure of Weng et al., "Beware of Fragmentation" (USENIX ATC 2023), as two lookup tables.
    """

    def __init__(self, weights: Mapping[Shape, float], total: float = 0) -> None:
        total = total or sum(weights.values()) or 1
        shapes = [shape for shape in weights if shape.cards]
        cpus = sorted({shape.cpu_milli for shape in shapes})
        self._cpu_steps = np.array(cpus[:: -(len(cpus) // _CPU_STEPS + 1)][::-1], np.int64)
        widest = max((shape.cards for shape in shapes), default=1)
        size = (len(MODELS), len(self._cpu_steps) + 1)
        steps = sorted({shape.milli for shape in shapes})
        share_steps = np.searchsorted(steps, np.arange(WHOLE + 1), side="right")
        one_card, several = np.zeros((*size, len(steps) + 1)), np.zeros((*size, min(widest, MAX_CARDS) + 1))
        for shape in shapes:
            models, level = allowed_models(shape.models, size[0]), np.searchsorted(self._cpu_steps, shape.cpu_milli) + 1
            if shape.cards > 1 and shape.milli == WHOLE:
                several[models, level, min(shape.cards, MAX_CARDS)] += weights[shape] / total
            else:
                one_card[models, level, share_steps[shape.milli]] += weights[shape] / total
        shares = np.arange(WHOLE + 1)
        self._one_card = (one_card.cumsum(axis=1).cumsum(axis=2)[:, :, share_steps] * shares).astype(np.float32).ravel()
        self._several = several.cumsum(axis=1).cumsum(axis=2)[
            :, :, np.minimum(np.arange(MAX_CARDS + 1), several.shape[2] - 1)
        ]
        self._several = (self._several * np.arange(MAX_CARDS + 1) * WHOLE).reshape(-1, MAX_CARDS + 1)

    def context(self, models: Ints, free_cpu: Ints) -> Ints:
        """Stands, in the other methods, for the requests that a node's model and CPU allow."""
        return models * (len(self._cpu_steps) + 1) + self._cpu_steps.searchsorted(free_cpu, side="right")

    def of_cards(self, context: Ints, free_milli: Ints) -> Floats:
        """The use to one-card requests: (cards, rows)."""
        return self._one_card.take(free_milli + context * (WHOLE + 1)).astype(np.float64)

    def of_whole_cards(self, context: Ints, whole: Ints) -> Floats:
        """The use of that many unused cards to requests for several."""
        return self._several[context, whole]

    def of_nodes(self, context: Ints, free_milli: Ints) -> Floats:
        return self.of_cards(context, free_milli).sum(axis=0) + self.of_whole_cards(
            context, (free_milli == WHOLE).sum(axis=0)
        )
