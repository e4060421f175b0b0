"""How much usable GPU a placement would cost its node. FGD and our own policy both start from this."""

from functools import lru_cache

import numpy as np

from karmada_py.fit.arrays import Floats, Ints
from karmada_py.fit.cards import WHOLE
from karmada_py.fit.demand import Demand
from karmada_py.fit.mix import Usability
from karmada_py.fit.packing import Options


def added_fragmentation(usability: Usability, demand: Demand, models: Ints, cpu: Ints, options: Options) -> Floats:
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


def before_and_after(free: Ints, taken: int) -> Ints:
    return free - _nothing_and(taken)


@lru_cache(maxsize=4096)
def _nothing_and(amount: int) -> Ints:
    return np.array([[0], [amount]])
