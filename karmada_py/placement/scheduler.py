"""The cluster scheduler: filter, score, select and assign, for each cluster affinity in turn."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from time import perf_counter

from karmada_py.api import wire
from karmada_py.api.objects import Json, annotations_of
from karmada_py.errors import InputError, PluginError
from karmada_py.placement import metrics
from karmada_py.placement.assignment import assign, is_rebalancing
from karmada_py.placement.bindings import affinity_in_use, groups_of
from karmada_py.placement.candidates import Candidates, NoPlacementError
from karmada_py.placement.decision import NO_CLUSTER_FIT, QUOTA_EXCEEDED, Decision, failed_decision
from karmada_py.placement.fleet import Fleet
from karmada_py.placement.framework import Framework, Verdicts
from karmada_py.placement.ledger import quota_usage
from karmada_py.placement.profile import Profile
from karmada_py.placement.request import Request, Strategy, Term
from karmada_py.placement.spread import select

FOLLOWING = "ClusterChanged"
OUTGROWN = "PodsChanged"
_RESCALED = "ReplicasChanged"


class Scheduler:
    def __init__(self, profile: Profile) -> None:
        self.framework = Framework(profile)
        self.like_karmada = profile.like_karmada

    def schedule(self, binding: Json, fleet: Fleet, limits: Mapping[str, int] | None = None) -> Decision:
        """Leaves a placement alone unless something calls for a change. Bad input or a broken plugin is a failure.

        `limits` are the most replicas that some clusters may end up with.
        """
        observed = affinity_in_use(binding)
        try:
            request = self.request(binding, fleet)
            if not (trigger := _trigger(request, fleet, limits or {})):
                return over_quota(request, fleet) or Decision(clusters=request.previous, affinity_name=observed)
            decision = replace(self.decide(request, fleet, limits or {}), trigger=trigger)
        except (InputError, PluginError) as error:
            return failed_decision(binding, error)
        if not decision.scheduled:
            return replace(decision, affinity_name=observed)
        # These two can hold for good: the second for a Job with more parts than its parallelism.
        if trigger in (FOLLOWING, _RESCALED) and decision.clusters == request.previous:
            return replace(decision, trigger="", message="")
        return decision

    def request(self, binding: Json, fleet: Fleet) -> Request:
        request = Request.of(binding)
        if any(groups := groups_of(binding)):
            request.companions, request.rivals = (
                fleet.group_clusters(request.key, *each) for each in enumerate(groups)
            )
        return request

    def candidates(self, request: Request, fleet: Fleet, verdicts: Verdicts, limits: Mapping[str, int]) -> Candidates:
        return Candidates(
            request=request,
            fleet=fleet,
            framework=self.framework,
            names=verdicts.feasible,
            like_karmada=self.like_karmada,
            limits=limits,
        )

    def decide(self, request: Request, fleet: Fleet, limits: Mapping[str, int]) -> Decision:
        """Schedules whether or not anything calls for it. Raises PluginError."""
        cramped: Decision | None = None
        failures: list[tuple[Term, NoPlacementError]] = []
        feasible: set[str] = set()
        for term in _terms_to_try(request, self.like_karmada):
            request.term = term
            verdicts = self.framework.filter(request, fleet)
            try:
                candidates = self.candidates(request, fleet, verdicts, limits)
                shares, candidates = self._place(candidates, verdicts)
                _check_quota(request, fleet, shares)
            except NoPlacementError as failure:
                failures.append((term, failure))
                feasible.update(verdicts.feasible)
                continue
            if (
                self.like_karmada
                or not request.is_workload
                or (request.placement.follows_room and not candidates.autoscaled)
            ):
                return Decision(clusters=shares, affinity_name=term.name)
            decision = Decision(clusters=shares, affinity_name=term.name, message=_warning(candidates, shares))
            if _has_room(candidates, shares):
                return decision
            cramped = cramped or decision
        if cramped:
            return cramped
        reason = next((f.reason for _, f in failures if f.reason != NO_CLUSTER_FIT), NO_CLUSTER_FIT)
        message = " ".join(f"{term.name}: {failure}" if term.name else str(failure) for term, failure in failures)
        return Decision(clusters=request.previous, reason=reason, message=message, feasible=frozenset(feasible))

    def _place(self, candidates: Candidates, verdicts: Verdicts) -> tuple[dict[str, int], Candidates]:
        """Real room is tried first, and then that which autoscalers would add."""
        if not verdicts.feasible:
            raise NoPlacementError(_count_reasons(verdicts), NO_CLUSTER_FIT)
        try:
            return self._select_and_assign(candidates), candidates
        except NoPlacementError:
            if self.like_karmada or not any(
                candidates.fleet.clusters[name].capacity.autoscales for name in candidates.names
            ):
                raise
        candidates = replace(candidates, autoscaled=True)
        return self._select_and_assign(candidates), candidates

    def _select_and_assign(self, candidates: Candidates) -> dict[str, int]:
        started = perf_counter()
        selected = select(candidates, self._worth_trying(candidates))
        metrics.step("Select").observe((selected_at := perf_counter()) - started)
        shares = assign(candidates, selected)
        metrics.step("AssignReplicas").observe(perf_counter() - selected_at)
        return shares

    def _worth_trying(self, candidates: Candidates) -> list[str]:
        """Where room is ignored, or none is needed yet, a cluster that could never hold a replica is still skipped."""
        request, names = candidates.request, candidates.names
        if self.like_karmada or not request.is_workload or (candidates.needed and request.placement.follows_room):
            return names
        if candidates.needed and request.indivisible:
            available = candidates.available
            if roomy := [name for name in names if available[name] >= candidates.needed or name in request.previous]:
                return roomy
        demands = [role.demand for role in request.pods_for(1)]
        able = [
            name
            for name in names
            if name in request.previous or all(map(candidates.fleet.clusters[name].capacity.could_ever_hold, demands))
        ]
        return able if len(able) >= max((spread.least for spread in request.placement.spreads), default=1) else names


def _trigger(request: Request, fleet: Fleet, limits: Mapping[str, int]) -> str:
    previous = request.previous
    if annotations_of(request.binding).get(wire.APPLIED_PLACEMENT) != request.placement.text:
        return "PlacementChanged"
    if is_rebalancing(request):
        return "Rebalance"
    if request.goes_whole:
        return "" if previous and request.finished >= previous.keys() else FOLLOWING
    if not previous or any(name not in fleet.clusters and name not in request.finished for name in previous):
        return "ClusterLost"
    if sum(previous.values()) != request.replicas or (request.indivisible and len(previous) > 1):
        return _RESCALED
    return (
        "ReplicasStuck" if any((previous.get(name) or name in previous) > most for name, most in limits.items()) else ""
    )


def _terms_to_try(request: Request, like_karmada: bool) -> Iterator[Term]:
    """From the one in use: a workload does not go back to an earlier term unless it is rebalanced."""
    terms, observed = request.placement.terms, affinity_in_use(request.binding)
    start = next((index for index, term in enumerate(terms) if term.name == observed), 0)
    return iter(terms if is_rebalancing(request) and not like_karmada else terms[start:])


def over_quota(request: Request, fleet: Fleet) -> Decision | None:
    """The refusal, if larger pods would pass the namespace's quota with the replicas where they are."""
    try:
        _check_quota(request, fleet, request.previous)
    except NoPlacementError as failure:
        observed = affinity_in_use(request.binding)
        return Decision(
            clusters=request.previous,
            reason=QUOTA_EXCEEDED,
            message=str(failure),
            affinity_name=observed,
            trigger=OUTGROWN,
        )
    return None


def _check_quota(request: Request, fleet: Fleet, shares: Mapping[str, int]) -> None:
    if fleet.has_quota(request.key.namespace):
        pods = (
            role for name, count in shares.items() if name not in request.finished for role in request.pods_for(count)
        )
        if refusal := fleet.quota_refusal(request.key, quota_usage(pods)):
            raise NoPlacementError(refusal, QUOTA_EXCEEDED)


def _has_room(candidates: Candidates, shares: Mapping[str, int]) -> bool:
    available = [candidates.available.get(name, 0) for name in shares]
    duplicated = candidates.request.placement.strategy is Strategy.DUPLICATED
    return (max(available) if duplicated else sum(available)) >= candidates.needed


def _warning(candidates: Candidates, shares: Mapping[str, int]) -> str:
    if candidates.autoscaled:
        return "Some replicas will wait for an autoscaler to add nodes."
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
