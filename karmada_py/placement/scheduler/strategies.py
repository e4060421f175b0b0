"""The two ways to count room, select clusters and assign replicas: ours, and Karmada's. A profile chooses one."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from karmada_py.api.views.base import Derived
from karmada_py.fit.refusal import Refusal
from karmada_py.placement.request import Request, Spread, Strategy, Term
from karmada_py.placement.scheduler.assignment import assign, assign_covering
from karmada_py.placement.scheduler.candidates import Candidates
from karmada_py.placement.scheduler.spread import select
from karmada_py.workloads.overrides import Overrides

_KARMADA_SPREADS = ("cluster", "region")


class Strategies(NamedTuple):
    terms: Callable[[Request], Sequence[Term]]
    candidates: type[Candidates]
    select: Callable[[Candidates], list[str]]
    assign: Callable[[Candidates, list[str]], dict[str, int]]
    overrides: Callable[[], Overrides]
    spreads_by: Callable[[str], bool]
    shares_fleet: bool
    """Whether it knows queues, preemption and network domains."""

    follows_pods: bool
    """Whether a placement answers to its pods: it prefers a term with room, counts on autoscalers, takes part of what
    it needs, and moves replicas that cannot start."""


def _in_use(request: Request) -> int:
    return next((n for n, term in enumerate(request.placement.terms) if term.name == request.view.affinity_name), 0)


def _current_term_first(request: Request) -> Sequence[Term]:
    """A workload stays with the term in use while that serves, or until it is rebalanced."""
    terms, current = request.placement.terms, 0 if request.is_rebalancing else _in_use(request)
    return [terms[current], *terms[:current], *terms[current + 1 :]]


def _select_able(candidates: Candidates) -> list[str]:
    """Where room is ignored, or none is needed yet, a cluster that could never hold a replica is still skipped."""
    request, names = candidates.request, candidates.names
    if not request.is_workload or (candidates.needed and request.placement.follows_room):
        return select(candidates, names)
    staying = {name for name in request.previous if candidates.limits.get(name, 1)}
    if candidates.needed and request.indivisible and not (request.is_periodic and request.goes_whole):
        available = candidates.available
        if roomy := [name for name in names if available[name] >= candidates.needed or name in staying]:
            return select(candidates, roomy)
    least = max((spread.least for spread in request.placement.spreads), default=1)
    if candidates.needed and candidates.spreads and not any(candidates.held.values()) and candidates.held:
        # A copy with no pods earns no locality over a cluster where it can start.
        roomy = [name for name in names if candidates.available[name] >= candidates.needed]
        if len(roomy) >= max(least, len(candidates.held)):
            return select(candidates, roomy)

    def is_able(name: str) -> bool:
        capacity = candidates.fleet.clusters[name].capacity
        return name in staying or all(capacity.could_ever_hold(each.demand) for each in request.on(name).pods_for(1))

    able = list(filter(is_able, names))
    return select(candidates, able if len(able) >= least else names)


DEFAULT = Strategies(
    terms=_current_term_first,
    candidates=Candidates,
    select=_select_able,
    assign=assign_covering,
    overrides=Overrides,
    spreads_by=lambda field: True,
    shares_fleet=True,
    follows_pods=True,
)


class _ByTotals(Candidates):
    """Counts room from each cluster's totals, and lets scores choose clusters but not divide among them."""

    @Derived
    def caps(self) -> Mapping[str, int]:
        return self.limits

    def estimate_room(self) -> Mapping[str, int]:
        return self.fleet.summary_rooms(self.request.demand)

    def limiting(self, name: str) -> Refusal:
        return Refusal("InsufficientResources", self.fleet.clusters[name].capacity.summary_limit(self.request.demand))

    @property
    def spreads(self) -> Sequence[Spread]:
        placement = self.request.placement
        by = {each.field: each for each in placement.spreads if each.field in _KARMADA_SPREADS}
        if placement.strategy is Strategy.STATIC or not by:
            return ()
        return list(({"cluster": Spread("cluster", "", 0, 0)} | by).values())

    @property
    def unready(self) -> Mapping[str, int]:
        return {}

    @property
    def evens_out_by_room(self) -> bool:
        return False

    @property
    def preferences(self) -> Mapping[str, float]:
        return {}


def _assign_roles_whole(candidates: Candidates, selected: list[str]) -> dict[str, int]:
    request = candidates.request
    return dict.fromkeys(selected, request.replicas) if len(request.roles) > 1 else assign(candidates, selected)


KARMADA = Strategies(
    terms=lambda request: request.placement.terms[_in_use(request) :],
    candidates=_ByTotals,
    select=lambda candidates: select(candidates, candidates.names),
    assign=_assign_roles_whole,
    overrides=partial(Overrides, reach_cron_jobs=False),
    spreads_by=_KARMADA_SPREADS.__contains__,
    shares_fleet=False,
    follows_pods=False,
)
