"""Which victims must go for some pods to start, shown node by node with the node scheduler's own fit code."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate, combinations
from typing import NamedTuple, TypeAlias

from karmada_py.api.pods import GPU
from karmada_py.fit.cards import WHOLE
from karmada_py.fit.demand import Demand, ReplicaGroup
from karmada_py.fit.domains import Gang, confinements
from karmada_py.fit.holdings import HeldNode, HeldPod
from karmada_py.fit.state import Allocation
from karmada_py.placement.cache.occupants import Occupants, owned_by
from karmada_py.placement.cache.quota import GPU_MILLI
from karmada_py.placement.cache.reservations import smallest_first, usage_of_pods
from karmada_py.placement.scheduler.preemption.holders import Holder

Victims: TypeAlias = tuple[Holder, ...]

_MOST_SETS = 1000  # Of one size on one node. Past that, only the most useful victims are tried.


class Cost(NamedTuple):
    victims: int
    gpu_milli: int
    seconds_run: float

    @classmethod
    def of(cls, victims: Victims, now: float) -> "Cost":
        return cls(len(victims), sum([v.gpu_milli for v in victims]), sum([max(0, now - v.started) for v in victims]))


def fits(occupants: Occupants, gang: Gang, tiers: Sequence[str]) -> bool:
    return any(_placed(occupants, each)[1] is None for each in _in_each_domain(occupants, gang, tiers))


def _in_each_domain(occupants: Occupants, gang: Gang, tiers: Sequence[str]) -> Iterator[Gang]:
    def values(_group: ReplicaGroup, label: str) -> list[str]:
        return sorted({node.base.machine.labels.get(label, "") for node in occupants.nodes} - {""})

    return confinements(gang, tiers, values)


def _placed(occupants: Occupants, gang: Gang) -> tuple[list[HeldNode], Demand | None]:
    """The nodes with as many of the pods as fit, and the first pod that does not."""
    nodes = list(occupants.nodes)
    for group in occupants.waiting:
        _place(nodes, group)
    return nodes, next((each.demand for each in reversed(smallest_first(gang)) if _place(nodes, each)), None)


def _place(nodes: list[HeldNode], group: ReplicaGroup) -> int:
    """Returns how many are left over."""
    demand, left = group
    for position, node in enumerate(nodes):
        if not (left and node.count) or any(
            node.state.free.get(n, 0) < amount for n, amount in demand.requests.items()
        ):
            continue
        state, added, most = node.state, list[HeldPod](), 1 if demand.one_per_node else left
        while len(added) < most and isinstance(allocation := state.claim(demand), Allocation):
            state, added = state.charged(allocation), [*added, HeldPod((), allocation)]
        if added:
            used = min(node.count, left // len(added))
            nodes[position], left = replace(node, pods=(*node.pods, *added), count=used), left - used * len(added)
            nodes += [replace(node, count=node.count - used)] * (used < node.count)
    return left


class Search(NamedTuple):
    """It is exact for one pod of whole cards. For more it is greedy, a node at a time."""

    occupants: Occupants
    candidates: Mapping[str, Holder]  # By workload id.
    may_all_go: Callable[[Victims], bool]  # If it refuses a set, it refuses every larger one.
    lacking: Callable[[Victims], Mapping[str, int]]  # What the waiter's quotas would still lack, with these gone.
    namespace: str  # The waiter's.
    now: float
    most_victims: float = math.inf  # No larger set is of interest.
    most_gpu_milli: float = math.inf

    def cheapest(self, gang: Gang, tiers: Sequence[str]) -> Victims | None:
        """None if no set will do. No victim is spare."""
        starts = [(), *self._large(gang)]
        found = (self._for(each, start) for each in _in_each_domain(self.occupants, gang, tiers) for start in starts)
        return min((each for each in found if each is not None), key=lambda v: Cost.of(v, self.now), default=None)

    def _large(self, gang: Gang) -> list[Victims]:
        """A second beginning: one victim may free several nodes, which a search node by node would not see."""
        if (needed := usage_of_pods(gang))["count/pods"] < 2:
            return []
        large = [each for each in self.candidates.values() if each.usage["count/pods"] > 1]
        large = [each for each in large if each.gpu_milli <= self.most_gpu_milli and self.may_all_go((each,))]
        large.sort(key=lambda each: (-min(each.gpu_milli, needed[GPU_MILLI]), Cost.of((each,), self.now), each.key))
        return [(each,) for each in large[:1]]

    def _for(self, gang: Gang, victims: Victims) -> Victims | None:
        occupants = _without(self.occupants, victims)
        option = cache(self._option)  # Most nodes stay as they are from pod to pod.
        while True:
            nodes, unplaced = _placed(occupants, gang)
            if unplaced is None and not (lacking := self.lacking(victims)):
                return self._without_spares(victims, gang)
            if unplaced:
                more = self._freeing(
                    [each for n in nodes if n.pods and (each := option(n, unplaced))], unplaced, victims
                )
            else:
                more = self._easing(lacking, victims)
            if not more:
                return None
            victims, occupants = victims + more, _without(occupants, more)

    def _option(self, node: HeldNode, demand: Demand) -> "_Option | None":
        return _Option.of(node, demand, self.candidates, self.most_gpu_milli)

    def _without_spares(self, victims: Victims, gang: Gang) -> Victims:
        for victim in sorted(victims, key=lambda each: Cost.of((each,), self.now), reverse=True):
            rest = tuple(each for each in victims if each is not victim)
            if rest and not self.lacking(rest) and _placed(_without(self.occupants, rest), gang)[1] is None:
                victims = rest
        return victims

    def _freeing(self, options: Sequence["_Option"], demand: Demand, victims: Victims) -> Victims:
        """The cheapest further victims with which some node takes one more pod."""
        budget = self.most_gpu_milli - sum(each.gpu_milli for each in victims)
        options = [each for each in options if each.need.get(GPU_MILLI, 0) <= budget]
        for size in range(1, max((len(each.frees) for each in options), default=0) + 1):
            if len(victims) + size > self.most_victims:
                break
            sets = [(each, option.node) for option in options for each in option.sets(size)]
            sets.sort(key=lambda pair: (Cost.of(pair[0], self.now), [each.key for each in pair[0]]))
            for more, node in sets:
                if sum(each.gpu_milli for each in more) <= budget and self.may_all_go(victims + more):
                    freed = node.without(owned_by({each.workload for each in more}))
                    if isinstance(freed.state.claim(demand), Allocation):
                        return more
        return ()

    def _easing(self, lacking: Mapping[str, int], victims: Victims) -> Victims:
        """One more of the waiter's own namespace: the cheapest that frees enough of its quota, or else the most."""
        own = (each for each in self.candidates.values() if each.key.namespace == self.namespace)
        useful = [each for each in own if each not in victims and any(each.usage[name] for name in lacking)]
        useful.sort(key=lambda each: (-_part_of(lacking, each.usage), Cost.of((each,), self.now), each.key))
        return next(((each,) for each in useful if self.may_all_go((*victims, each))), ())


def _without(occupants: Occupants, victims: Victims) -> Occupants:
    gone = {each.workload for each in victims}
    is_gone = owned_by(gone)
    return occupants._replace(
        nodes=[n if gone.isdisjoint(n.workloads) else n.without(is_gone) for n in occupants.nodes]
    )


def _part_of(need: Mapping[str, int], freed: Mapping[str, int]) -> float:
    return sum(min(1, freed.get(name, 0) / amount) for name, amount in need.items())


class _Option(NamedTuple):
    """One node's victims, by amounts alone. A set that frees enough has still to be put to the fit code."""

    node: HeldNode
    need: Mapping[str, int]
    frees: Sequence[tuple[Holder, Mapping[str, int]]]  # The most useful first.
    fewest: int  # No smaller set frees enough.

    @classmethod
    def of(cls, node: HeldNode, demand: Demand, candidates: Mapping[str, Holder], budget: float) -> "_Option | None":
        if candidates.keys().isdisjoint(node.workloads):
            return None
        state = node.state
        short = {name: amount - state.free.get(name, 0) for name, amount in demand.requests.items()}
        if demand.gpu_milli and not any(card.is_part or card.extra_milli for card in state.cards[:1]):
            short[GPU_MILLI] = demand.gpu_milli - sum([max(0, card.free_milli) for card in state.cards])
        need = {name: amount for name, amount in short.items() if amount > 0}
        if need.get(GPU_MILLI, 0) > budget:
            return None
        freed: dict[str, dict[str, int]] = {}
        present = [(each, pod) for pod in node.pods for each in pod.workloads if each in candidates]
        for workload, pod in present:
            amounts = freed.setdefault(workload, dict.fromkeys(need, 0))
            for name in need:
                amounts[name] += _gpu_milli(pod) if name == GPU_MILLI else pod.allocation.demand.requests.get(name, 0)
        frees = sorted(((candidates[w], each) for w, each in freed.items()), key=lambda pair: -_part_of(need, pair[1]))
        totals = ((accumulate(sorted([each[name] for _, each in frees], reverse=True)), n) for name, n in need.items())
        fewest = max((bisect_left(list(running), amount) + 1 for running, amount in totals), default=1)
        is_possible = fewest <= len(frees) and demand.nodes.refusal(state.machine) is None
        return cls(node, need, frees, fewest) if is_possible else None

    def sets(self, size: int) -> Iterator[Victims]:
        if not self.fewest <= size <= len(self.frees):
            return iter(())
        is_few = math.comb(len(self.frees), size) <= _MOST_SETS
        tried = combinations(self.frees, size) if is_few else [self.frees[:size]]
        return (tuple(holder for holder, _ in each) for each in tried if self._is_enough(each))

    def _is_enough(self, frees: Sequence[tuple[Holder, Mapping[str, int]]]) -> bool:
        return all(sum([each[name] for _, each in frees]) >= amount for name, amount in self.need.items())


def _gpu_milli(pod: HeldPod) -> int:
    demand, _, shares, *_ = pod.allocation
    return sum([each.milli for each in shares]) if pod.names_cards else WHOLE * demand.requests.get(GPU, 1)
