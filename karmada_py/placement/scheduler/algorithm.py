"""Choosing clusters: filter, score, select and assign, for each cluster affinity in turn."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from time import perf_counter
from typing import NamedTuple

from karmada_py.api import wire
from karmada_py.api.objects import Json
from karmada_py.api.views import Binding
from karmada_py.api.views.policy import policy_of
from karmada_py.errors import InputError, PluginError
from karmada_py.placement import rollout
from karmada_py.placement.cache.fleet import FleetCache
from karmada_py.placement.cache.reservations import Reservation, Standing
from karmada_py.placement.framework import metrics
from karmada_py.placement.framework.runner import Framework, Plugin, Verdicts
from karmada_py.placement.request import Request, Strategy, Term
from karmada_py.placement.scheduler import job_parts
from karmada_py.placement.scheduler.candidates import Candidates, NoPlacementError
from karmada_py.placement.scheduler.decision import (
    GUARANTEE_EXCEEDED,
    NO_CLUSTER_FIT,
    QUOTA_EXCEEDED,
    Decision,
    Trigger,
    failed_decision,
    refusal,
)
from karmada_py.placement.scheduler.pins import pins_of
from karmada_py.placement.scheduler.strategies import Strategies


class Profile(NamedTuple):
    plugins: list[Plugin]
    strategies: Strategies
    source: Json  # As a profile file would say it, so that the hub can publish it.


class _Failure(NamedTuple):
    candidates: Candidates
    error: NoPlacementError


class Scheduler:
    def __init__(self, profile: Profile) -> None:
        self.profile = profile
        self.strategies = profile.strategies
        self.framework = Framework(profile.plugins)

    def schedule(
        self,
        binding: Binding,
        fleet: FleetCache,
        limits: Mapping[str, int] | None = None,
        *,
        barred: frozenset[str] | None = None,
        closed: str = "",
    ) -> Decision:
        """Leaves a placement alone unless something calls for a change. Bad input or a broken plugin is a failure.

        `limits` are the most replicas that some clusters may end up with. `barred` are the clusters that it may not
        enter, by default those that it is being evicted from. `closed` is one that is reserved for another.
        """
        try:
            request = self.request(binding, fleet)
            request.evicting = request.evicting if barred is None else barred
            request.closed = closed if request.waits_for_room else ""
            if not (trigger := _trigger(request, fleet, limits or {})):
                if limit := self.limit(request, fleet, request.previous):
                    return refusal(binding, *limit, Trigger.PODS_CHANGED)
                return Decision(clusters=request.previous, affinity_name=binding.affinity_name)
            decision = self._choose(request, fleet, limits or {}, self.strategies.terms(request), trigger)
        except (InputError, PluginError) as error:
            return failed_decision(binding, error)
        # These two can hold for good: the second for a Job whose parts have all finished.
        is_lasting = trigger in (Trigger.CLUSTER_CHANGED, Trigger.REPLICAS_CHANGED)
        if is_lasting and decision.scheduled and decision.clusters == request.previous:
            return replace(decision, trigger=None, message="")
        return decision

    def grant(
        self,
        binding: Binding,
        fleet: FleetCache,
        cluster: str,
        limits: Mapping[str, int] | None = None,
        *,
        barred: frozenset[str] | None = None,
    ) -> Decision | None:
        """Its placement if that cluster had room for all that it lacks, and no other had any. Quotas are not asked."""
        request = self.request(binding, fleet)
        request.granted, request.evicting = cluster, request.evicting if barred is None else barred
        trigger = _trigger(request, fleet, limits or {}) or Trigger.REPLICAS_CHANGED
        decision = self._choose(request, fleet, limits or {}, self.strategies.terms(request), trigger)
        return decision if decision.scheduled else None

    def limit(self, request: Request, fleet: FleetCache, shares: Mapping[str, int]) -> tuple[str, str] | None:
        """The reason and message with which the namespace's quotas forbid these shares, if they do."""
        if not is_limited(request, fleet):
            return None
        namespace, usage = request.key.namespace, (fleet.usage_of(request.key), usage_with(request, fleet, shares))
        if self.strategies.shares_fleet and (why := fleet.quotas.guarantee_refusal(namespace, *usage)):
            return GUARANTEE_EXCEEDED, why
        return (QUOTA_EXCEEDED, why) if (why := fleet.quotas.refusal(namespace, *usage)) else None

    def fail_back(
        self, binding: Binding, fleet: FleetCache, terms: Sequence[Term], barred: frozenset[str], closed: str = ""
    ) -> Decision | None:
        """A placement under one of these terms, if every replica can start there."""
        request = self.request(binding, fleet)
        request.evicting, request.closed = barred, closed if request.waits_for_room else ""
        decision = self._choose(request, fleet, {}, terms, Trigger.FAILBACK)
        return decision if decision.scheduled and not decision.message else None

    def request(self, binding: Binding, fleet: FleetCache) -> Request:
        request = Request.of(binding)
        request.pins = pins_of(request, fleet)
        if any(binding.groups):
            request.affinity_clusters, request.anti_affinity_clusters = (
                fleet.group_clusters(request.key, *each) for each in enumerate(binding.groups)
            )
        if wire.DEPENDENCIES in binding.annotations and (policy := policy_of(binding)) and policy.namespace:
            found = ((each.key.name, fleet.relations.confinement(each.binding)) for each in binding.dependencies())
            request.confined_secrets = tuple((name, placement) for name, placement in found if placement)
        return request

    def candidates(self, request: Request, fleet: FleetCache, limits: Mapping[str, int]) -> tuple[Candidates, Verdicts]:
        verdicts = self.framework.filter(request, fleet)
        names, build = verdicts.feasible, self.strategies.candidates
        if request.granted:
            names = [name for name in names if name == request.granted or name in request.previous]
        return build(request=request, fleet=fleet, framework=self.framework, names=names, limits=limits), verdicts

    def _choose(
        self, request: Request, fleet: FleetCache, limits: Mapping[str, int], terms: Sequence[Term], trigger: Trigger
    ) -> Decision:
        insisting = request.insisting() if self.strategies.shares_fleet and not request.previous else None
        if (
            insisting
            and (best := self._choose(insisting, fleet, limits, terms, trigger)).scheduled
            and not best.message
        ):
            return best  # One domain, since some cluster has one with free room.
        cramped: Decision | None = None
        failures: list[_Failure] = []
        for term in terms:
            asked = request if term is request.term else replace(request, term=term)
            candidates, verdicts = self.candidates(asked, fleet, limits)
            try:
                if not candidates.names:
                    raise NoPlacementError(_count_reasons(verdicts), NO_CLUSTER_FIT)
                shares = self._place(candidates)
            except NoPlacementError as error:
                failures.append(_Failure(candidates, error))
                continue
            if not (self.strategies.follows_pods and request.is_workload):
                return Decision(clusters=shares, affinity_name=term.name, trigger=trigger)
            decision = Decision(
                clusters=shares, affinity_name=term.name, message=_warning(candidates, shares), trigger=trigger
            )
            if request.placement.follows_room or _has_room(candidates, shares):
                return decision
            cramped = cramped or decision
        return cramped or replace(self._failed(request, failures), trigger=trigger)

    def _place(self, candidates: Candidates) -> dict[str, int]:
        """Real room is tried first, and then that which autoscalers would add."""
        try:
            shares = self._select_and_assign(candidates)
        except NoPlacementError:
            clusters = candidates.fleet.clusters
            if not (
                self.strategies.follows_pods and any(clusters[name].capacity.autoscales for name in candidates.names)
            ):
                raise
            candidates.count_autoscalers()
            shares = self._select_and_assign(candidates)
        if not candidates.request.granted and (limit := self.limit(candidates.request, candidates.fleet, shares)):
            raise NoPlacementError(limit[1], limit[0])
        return shares

    def _select_and_assign(self, candidates: Candidates) -> dict[str, int]:
        started = perf_counter()
        selected = self.strategies.select(candidates := candidates.leading())
        metrics.step("Select").observe((selected_at := perf_counter()) - started)
        shares = self.strategies.assign(candidates, selected)
        metrics.step("AssignReplicas").observe(perf_counter() - selected_at)
        return shares

    def _failed(self, request: Request, failures: list[_Failure]) -> Decision:
        terms = request.placement.terms
        failures.sort(key=lambda failure: terms.index(failure.candidates.request.term))
        names = (candidates.request.term.name for candidates, _ in failures)
        message = " ".join(
            f"{name}: {each.error}" if name else str(each.error) for name, each in zip(names, failures, strict=True)
        )
        reason = next((error.reason for _, error in failures if error.reason != NO_CLUSTER_FIT), NO_CLUSTER_FIT)
        feasible = frozenset(name for candidates, _ in failures for name in candidates.names)
        decision = replace(refusal(request.view, reason, message), feasible=feasible)
        if not (short := [each for each in failures if each.error.room is not None]):
            return decision
        candidates, error = max(short, key=lambda failure: failure.error.room or 0)
        decision = replace(decision, missing=candidates.needed - sum(map(candidates.kept, candidates.names)))
        return self._partial(candidates, error.room or 0, decision) if self.strategies.follows_pods else decision

    def _partial(self, candidates: Candidates, room: int, failure: Decision) -> Decision:
        """A service that is placed takes as many of its missing replicas as fit, as it would in one cluster."""
        request, binding = candidates.request, candidates.request.view
        if not (binding.dispatched and rollout.moves_by_replica(binding)) or room <= sum(request.previous.values()):
            return failure
        try:
            shares = self._select_and_assign(replace(candidates, request=replace(request, replicas=room)))
        except NoPlacementError:
            return failure
        whole = shares | {name: shares[name] + request.replicas - room for name in list(shares)[:1]}
        if limit := self.limit(request, candidates.fleet, whole):
            return replace(refusal(binding, *limit), feasible=failure.feasible)
        return replace(
            failure, clusters=shares, affinity_name=request.term.name, partial=True, missing=request.replicas - room
        )


def _trigger(request: Request, fleet: FleetCache, limits: Mapping[str, int]) -> Trigger | None:
    previous = request.previous
    if request.view.parts_without_cluster:
        return Trigger.CLUSTER_LOST
    if previous and request.finished >= {*previous, *request.view.tasks}:
        return None
    if request.view.annotations.get(wire.APPLIED_PLACEMENT) != request.placement.text:
        return Trigger.PLACEMENT_CHANGED
    if request.is_rebalancing:
        return Trigger.REBALANCE
    if request.goes_whole:
        return Trigger.CLUSTER_CHANGED
    if not previous or any(name not in fleet.clusters and name not in request.finished for name in previous):
        return Trigger.CLUSTER_LOST
    if sum(previous.values()) != request.replicas or (request.indivisible and len(previous) > 1):
        return Trigger.REPLICAS_CHANGED
    if request.finished and job_parts.awaits_turn(previous, request.finished):
        return Trigger.REPLICAS_CHANGED
    is_over = any((previous.get(name) or name in previous) > most for name, most in limits.items())
    return Trigger.REPLICAS_STUCK if is_over else None


def is_limited(request: Request, fleet: FleetCache) -> bool:
    """Whether a quota could refuse it: by a cap, or because it may not borrow."""
    quotas, namespace = fleet.quotas, request.key.namespace
    return quotas.limits(namespace) and (bool(quotas.caps(namespace)) or Standing.of(request, "").consents is False)


def usage_with(request: Request, fleet: FleetCache, shares: Mapping[str, int]) -> Counter[str]:
    """What it would count for with these shares, and the replicas that would stay on while others start."""
    moved = rollout.begin_moves(request.view.with_shares(shares), request.view.dispatched, "", 0).with_nomination(None)
    return fleet.usage(request.key, Reservation.of(replace(request, view=moved, previous=shares)))


def _has_room(candidates: Candidates, shares: Mapping[str, int]) -> bool:
    available = [candidates.available.get(name, 0) for name in shares]
    duplicated = candidates.request.placement.strategy is Strategy.DUPLICATED
    return (max(available) if duplicated else sum(available)) >= candidates.needed


def _warning(candidates: Candidates, shares: Mapping[str, int]) -> str:
    if candidates.autoscaled:
        return "Some replicas will wait for an autoscaler to add nodes."
    if candidates.request.placement.follows_room:
        return ""
    short = [
        name for name, count in shares.items() if (count or candidates.needed) > candidates.available.get(name, count)
    ]
    return f"Some replicas will wait for room in {', '.join(sorted(short)[:10])}." if short else ""


def _count_reasons(verdicts: Verdicts) -> str:
    if not verdicts.rejections:
        return "No cluster has joined."
    counts = Counter(rejection.message for rejection in verdicts.rejections.values())
    reasons = "; ".join(
        f"{count} {message}" for message, count in sorted(counts.items(), key=lambda e: (-e[1], e[0]))[:8]
    )
    return f"0/{len(verdicts.rejections)} clusters are feasible: {reasons}."
