"""Selection: which of the feasible clusters the spread constraints let a workload use."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from karmada_py.api.plurals import counted
from karmada_py.placement.request import Spread, Strategy
from karmada_py.placement.scheduler.candidates import Candidates, NoPlacementError

_REGIONS_SEARCHED = 12  # The search is exponential. Past this many regions it is greedy.


def select(candidates: Candidates, names: list[str]) -> list[str]:
    """In rank order, except that where order cannot matter the clusters are not ranked at all."""
    spreads, request = candidates.spreads, candidates.request
    if not spreads:
        is_shared_out = request.is_workload and request.placement.follows_room and not request.indivisible
        return candidates.ranked(names) if is_shared_out else names
    ranked, by = candidates.ranked(names), {spread.by: spread for spread in spreads}
    if by.keys() == {"cluster"}:
        return _by_cluster(candidates, ranked, by["cluster"])
    if by.keys() == {"region", "cluster"}:
        return _by_region(candidates, ranked, by["region"], by["cluster"])
    return _by_groups(candidates, ranked, spreads)


def _too_few(spread: Spread, found: int) -> NoPlacementError:
    return NoPlacementError(f"the spread by {spread.by} needs {spread.least} groups, and {found} can be had")


def _by_cluster(candidates: Candidates, ranked: list[str], spread: Spread) -> list[str]:
    if len(ranked) < spread.least:
        raise _too_few(spread, len(ranked))
    taken, untaken = ranked[: spread.most], ranked[spread.most :]
    if candidates.request.placement.strategy is Strategy.DUPLICATED:
        return taken
    available = candidates.available
    total = sum(available[name] for name in taken)
    for position in reversed(range(len(taken))):
        if total >= candidates.needed or not untaken:
            break
        best = max(untaken, key=available.__getitem__)
        if (gain := available[best] - available[taken[position]]) > 0:
            untaken[untaken.index(best)], taken[position] = taken[position], best
            total += gain
    if total < candidates.needed:
        raise NoPlacementError(
            f"maxGroups allows {counted(len(taken), 'cluster')}, with room at best for {total} of "
            f"{counted(candidates.needed, 'replica')}",
            room=total,
        )
    return taken


class _Region(NamedTuple):
    name: str
    clusters: list[str]
    weight: int


def _by_region(candidates: Candidates, ranked: list[str], by_region: Spread, by_cluster: Spread) -> list[str]:
    fleet, members = candidates.fleet, defaultdict[str, list[str]](list)
    region_of = candidates.framework.cached(fleet, "regions", lambda: {n: c.region for n, c in fleet.clusters.items()})
    for name in ranked:
        members[region_of[name]].append(name)
    if len(members) < by_region.least:
        raise _too_few(by_region, len(members))
    regions = [_Region(name, each, _weigh(candidates, each, by_region, by_cluster)) for name, each in members.items()]
    search = _search if len(regions) <= _REGIONS_SEARCHED else _greedy
    if not (chosen := search(regions, by_region, by_cluster.least)):
        most, least = counted(by_region.most, "region"), counted(by_cluster.least, "feasible cluster")
        raise NoPlacementError(f"no choice of {most} holds {least}")
    leaders = [region.clusters[0] for region in chosen]
    inside = {region.name for region in chosen}
    rest = (name for name in ranked if region_of[name] in inside and name not in leaders)
    return [*leaders, *islice(rest, max(0, by_cluster.most - len(leaders)))]


def _weigh(candidates: Candidates, clusters: list[str], by_region: Spread, by_cluster: Spread) -> int:
    available, needed = candidates.available, candidates.needed
    if candidates.request.placement.strategy is Strategy.DUPLICATED:
        useful = [name for name in clusters if available[name] >= needed]
        amount = len(useful)
    else:
        target, useful, amount = math.ceil(needed / by_region.least), [], 0
        for name in clusters:
            useful.append(name)
            amount += available[name]
            if len(useful) >= max(by_cluster.least, by_region.least) and amount >= target:
                break
        amount = min(amount, target)
    score = sum(candidates.scores[name] for name in useful) if candidates.scores else 0
    return 1000 * amount + int(score // len(useful)) if useful else 0


def _heaviest_first(regions: Sequence[_Region]) -> list[_Region]:
    return sorted(regions, key=lambda region: (-region.weight, region.name))


def _search(regions: list[_Region], spread: Spread, least_clusters: int) -> list[_Region]:
    regions = sorted(regions, key=lambda region: (len(region.clusters), -region.weight, region.name))
    found: list[list[_Region]] = []

    def extend(subset: list[_Region], start: int, clusters: int) -> None:
        if len(subset) >= spread.least and clusters >= least_clusters:
            found.append(_heaviest_first(subset))
        elif len(subset) < spread.most:
            for index in range(start, len(regions)):
                extend([*subset, regions[index]], index + 1, clusters + len(regions[index].clusters))

    extend([], 0, 0)
    found.sort(key=lambda subset: (-sum(r.weight for r in subset), -sum(len(r.clusters) for r in subset)))
    chosen = found[0] if found else []
    for subset in found:
        if len(subset) < len(chosen) and subset == chosen[: len(subset)]:
            chosen = subset
    return chosen


def _greedy(regions: list[_Region], spread: Spread, least_clusters: int) -> list[_Region]:
    by_weight = _heaviest_first(regions)
    for order in (by_weight, sorted(by_weight, key=lambda region: -len(region.clusters))):
        for count in range(spread.least, min(spread.most, len(order)) + 1):
            if sum(len(region.clusters) for region in order[:count]) >= least_clusters:
                return _heaviest_first(order[:count])
    return []


class Coverage:
    """The groups that some clusters stand for. One that spans several zones stands for just one of them."""

    def __init__(self, candidates: Candidates, spreads: Sequence[Spread]) -> None:
        self._clusters = candidates.fleet.clusters
        self._covered: dict[Spread, set[str]] = {spread: set() for spread in spreads}

    def short(self) -> tuple[Spread, int] | None:
        return next(
            ((spread, len(groups)) for spread, groups in self._covered.items() if len(groups) < spread.least), None
        )

    def gain(self, name: str) -> int:
        """How many of the unmet minimums the cluster would help."""
        identity = self._clusters[name].identity
        return sum(
            len(groups) < spread.least and not groups.issuperset(spread.groups(identity))
            for spread, groups in self._covered.items()
        )

    def add(self, name: str) -> bool:
        """Takes the cluster, unless that would pass a maximum."""
        identity, opened = self._clusters[name].identity, {}
        for spread, groups in self._covered.items():
            own = spread.groups(identity)
            fresh = [group for group in own if group not in groups]
            if fresh and (len(groups) < spread.least or len(fresh) == len(own)):
                if len(groups) >= spread.most:
                    return False
                opened[spread] = fresh[0]
        for spread, group in opened.items():
            self._covered[spread].add(group)
        return True

    def anchors(self, names: Sequence[str]) -> list[str]:
        """Adds the fewest clusters it can find, earliest first, that meet the minimums."""
        chosen, left = [], list(names)
        while self.short() and (left := [name for name in left if self.gain(name)]):
            left.remove(name := max(left, key=self.gain))
            if self.add(name):
                chosen.append(name)
        return chosen


def _by_groups(candidates: Candidates, ranked: list[str], spreads: Sequence[Spread]) -> list[str]:
    """Meets the minimums with the best clusters and then adds what the maximums allow; by room, if rank falls short."""
    available, selected, short = candidates.available, [], None
    for order in (ranked, sorted(ranked, key=available.__getitem__, reverse=True)):
        coverage = Coverage(candidates, spreads)
        anchors = coverage.anchors(order)
        if short := coverage.short():
            continue
        selected = anchors + [name for name in order if name not in anchors and coverage.add(name)]
        if candidates.request.goes_whole or sum(available[name] for name in selected) >= candidates.needed:
            break
    if short and not selected:
        raise _too_few(*short)
    return selected
