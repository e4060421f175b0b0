"""The first remedy that provably lets a waiter start: moves, then reclaim, then its own lower priorities."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cache, cached_property
from typing import NamedTuple, TypeAlias

from karmada_py.api import wire
from karmada_py.api.views.preemption import LOWER_PRIORITY, MOVED, RECLAIMED, Victim
from karmada_py.fit.domains import Gang
from karmada_py.fit.holdings import HeldPod
from karmada_py.placement.cache.fleet import FleetCache
from karmada_py.placement.cache.occupants import Occupants, owned_by
from karmada_py.placement.cache.quota import GPU_MILLI
from karmada_py.placement.cache.reservations import usage_of_pods
from karmada_py.placement.request import Request
from karmada_py.placement.scheduler.algorithm import Scheduler, is_limited, usage_with
from karmada_py.placement.scheduler.decision import Decision
from karmada_py.placement.scheduler.preemption.holders import Claimant, Holder, holders_in
from karmada_py.placement.scheduler.preemption.moves import Moves
from karmada_py.placement.scheduler.preemption.proof import Cost, Search, Victims

PATIENCE_SECONDS = 15 * 60  # Pods that have been terminating for this long count as staying.

_Searcher: TypeAlias = Callable[[str, Iterable[Holder]], Search | None]  # In a cluster, among these.


class Remedy(NamedTuple):
    cluster: str
    replicas: int
    victims: tuple[Victim, ...]  # None are needed if pods that are leaving anyway will free enough.


def claimant_of(request: Request, fleet: FleetCache) -> Claimant:
    queue = fleet.quotas.queue_of(request.key.namespace)
    is_entitled = fleet.quotas.is_entitled(queue, usage_of_pods(request.missing_pods))
    return Claimant(request.key, request.view.priority or 0, queue, is_entitled)


def outlook_for(request: Request, fleet: FleetCache, cluster: str, gang: Gang, now: float) -> Occupants | None:
    """The nodes that these pods could use, once those that are leaving have gone. None if nothing can be proved."""
    capacity = fleet.clusters[cluster].capacity
    is_known = all(capacity.knows_nodes(each.demand) for each in gang) and not capacity.report_problem
    if cluster not in fleet.ready or not is_known or (domains := capacity.domains(gang)).obstacle:
        return None
    if (outlook := capacity.charges.outlook(domains.omitted_label, but=request.key)) is None:
        return None
    if any(each.demand.one_per_node for each in gang) and (own := capacity.reserved.get(request.key)):
        is_own = owned_by([own.workload])
        outlook = outlook._replace(nodes=[node for node in outlook.nodes if not any(map(is_own, node.pods))])

    def is_leaving(pod: HeldPod) -> bool:
        return bool(pod.terminating_since) and now < pod.terminating_since + PATIENCE_SECONDS

    return outlook.without(is_leaving) if capacity.terminating_since else outlook


class _Site(NamedTuple):
    """A cluster that would take the waiter, if it had the room."""

    replicas: int
    gang: Gang
    occupants: Occupants
    excess: Mapping[str, int]  # Over the caps of its FederatedResourceQuotas.


class Remedies:
    def __init__(
        self,
        request: Request,
        grant: Callable[[str], Decision | None],
        scheduler: Scheduler,
        fleet: FleetCache,
        now: float,
    ) -> None:
        """`grant` says what the waiter's placement would be, given room in one cluster."""
        self.due = math.inf  # When time alone may bring a remedy, if there is none now.
        self._request, self._grant, self._scheduler, self._fleet, self._now = request, grant, scheduler, fleet, now
        self._waiter = claimant_of(request, fleet)
        self._reclaimable: dict[tuple[str, int], bool] = {}
        self._site, self._holders = cache(self._find_site), cache(self._find_holders)

    def find(self, clusters: Collection[str]) -> Remedy | None:
        names = sorted(name for name in clusters if name in self._fleet.ready)
        for name in names:
            capacity = self._fleet.clusters[name].capacity
            if (capacity.terminating_since or capacity.charges.nominees) and (site := self._site(name)):
                self._look_again(each + PATIENCE_SECONDS for each in capacity.terminating_since)
                if self._search(name, {}, lambda _: True).cheapest(site.gang, capacity.charges.tiers) is not None:
                    return Remedy(name, site.replicas, ())
        return self._moving(names) or self._reclaiming(names) or self._outranking(names)

    def _moving(self, names: list[str]) -> Remedy | None:
        waiter, fleet = self._waiter, self._fleet
        closed = "" if fleet.reserved_cluster in names else fleet.reserved_cluster
        if not (self._gpu_milli and fleet.may_have_free(self._gpu_milli, but=closed)):  # A move frees no GPU.
            return None
        moves = cache(lambda name: Moves(name, self._scheduler, fleet))

        def search(name: str, holders: Iterable[Holder]) -> Search | None:
            def is_movable(holder: Holder) -> bool:
                is_senior = holder.key.namespace == waiter.key.namespace and holder.standing.priority > waiter.priority
                return holder.gpu_milli < self._gpu_milli and not is_senior and moves(name).may_fit(holder)

            if (
                not (movable := self._eligible(filter(is_movable, holders)))
                or not (site := self._site(name))
                or site.excess
            ):
                return None
            found = self._search(name, movable, lambda victims: moves(name).destinations(victims) is not None)
            return found._replace(most_gpu_milli=moves(name).free_gpu_milli)

        if (best := self._cheapest(names, search)) is None:
            return None
        homes = moves(best[0]).destinations(best[1])
        return (
            self._remedy(*best, lambda each: Victim(each.key, each.workload, MOVED, homes[each.key])) if homes else None
        )

    def _reclaiming(self, names: list[str]) -> Remedy | None:
        if not self._waiter.is_entitled:
            return None
        return self._evicting(names, self._may_reclaim)

    def _outranking(self, names: list[str]) -> Remedy | None:
        waiter, fleet = self._waiter, self._fleet
        if wire.NEVER_PREEMPTS in self._request.view.annotations or not fleet.has_lower(waiter.key, waiter.priority):
            return None
        return self._evicting(names, lambda holder: waiter.outranks(holder) or self._may_reclaim(holder))

    def _may_reclaim(self, holder: Holder) -> bool:
        """Holders of one queue with the same pods share their `usage`, and their answer."""
        if (alike := (holder.queue.namespace, id(holder.usage))) not in self._reclaimable:
            self._reclaimable[alike] = self._waiter.may_reclaim(holder, self._fleet)
        return self._reclaimable[alike]

    def _evicting(self, names: list[str], is_fair_game: Callable[[Holder], bool]) -> Remedy | None:
        def search(name: str, holders: Iterable[Holder]) -> Search | None:
            eligible = self._eligible(filter(is_fair_game, holders))
            return self._search(name, eligible, self._leaves_none_entitled) if eligible and self._site(name) else None

        def victim(holder: Holder) -> Victim:
            return Victim(holder.key, holder.workload, LOWER_PRIORITY if self._waiter.outranks(holder) else RECLAIMED)

        return (best := self._cheapest(names, search)) and self._remedy(*best, victim)

    def _leaves_none_entitled(self, victims: Victims) -> bool:
        """So that reclaim cannot go back and forth."""
        others, taken = (
            [each for each in victims if not self._waiter.outranks(each)],
            defaultdict[str, Counter[str]](Counter),
        )
        for each in others:
            taken[each.queue.namespace].update(each.usage)
        return all(self._waiter.may_reclaim(each, self._fleet, taken[each.queue.namespace]) for each in others)

    def _cheapest(self, names: list[str], search_in: _Searcher) -> tuple[str, Victims] | None:
        best: tuple[Cost, str, Victims] | None = None
        for name in names:
            holders = self._holders(name)
            if best and best[0].victims == 1:  # Only a cheaper one can do better.
                least = best[0].gpu_milli, best[0].seconds_run
                holders = [each for each in holders if (each.gpu_milli, max(0, self._now - each.started)) < least]
            if (search := search_in(name, holders)) and (site := self._site(name)):
                search = search._replace(most_victims=best[0].victims) if best else search
                victims = search.cheapest(site.gang, self._fleet.clusters[name].capacity.charges.tiers)
                if victims and (best is None or Cost.of(victims, self._now) < best[0]):
                    best = Cost.of(victims, self._now), name, victims
        return best and best[1:]

    def _remedy(self, cluster: str, victims: Victims, described: Callable[[Holder], Victim]) -> Remedy:
        site = self._site(cluster)
        assert site is not None
        return Remedy(cluster, site.replicas, tuple(sorted(map(described, victims))))

    def _eligible(self, holders: Iterable[Holder]) -> dict[str, Holder]:
        wanted = list(holders)
        self._look_again(each.protected_until for each in wanted)
        return {each.workload: each for each in wanted if each.protected_until <= self._now}

    def _search(self, cluster: str, candidates: Mapping[str, Holder], may_all_go: Callable[[Victims], bool]) -> Search:
        site, namespace = self._site(cluster), self._waiter.key.namespace
        assert site is not None
        short = Counter(site.excess) | self._fleet.clusters[cluster].capacity.quota_excess(namespace, site.gang)

        def lacking(victims: Victims) -> Mapping[str, int]:
            freed = (each.usage for each in victims if each.key.namespace == namespace)
            return short - sum(freed, Counter[str]()) if short else short

        return Search(site.occupants, candidates, may_all_go, lacking, namespace, self._now)

    def _find_holders(self, cluster: str) -> list[Holder]:
        own = self._waiter.key
        return [each for each in holders_in(self._fleet, cluster) if each.is_preemptible and each.key != own]

    def _find_site(self, cluster: str) -> _Site | None:
        request, fleet = self._request, self._fleet
        if (decision := self._grant(cluster)) is None or cluster not in decision.clusters:
            return None
        replicas = decision.clusters[cluster] - request.previous.get(cluster, 0)
        gang = request.on(cluster).pods_for(max(0, replicas))
        if not gang or (occupants := outlook_for(request, fleet, cluster, gang, self._now)) is None:
            return None
        if not is_limited(request, fleet):
            return _Site(replicas, gang, occupants, {})
        usage = fleet.usage_of(request.key), usage_with(request, fleet, decision.clusters)
        if fleet.quotas.guarantee_refusal(request.key.namespace, *usage):
            return None
        return _Site(replicas, gang, occupants, fleet.quotas.excess(request.key.namespace, *usage))

    @cached_property
    def _gpu_milli(self) -> int:
        return usage_of_pods(self._request.missing_pods)[GPU_MILLI]

    def _look_again(self, moments: Iterable[float]) -> None:
        self.due = min([self.due, *(each for each in moments if each > self._now)])
