"""The one decision: where a binding's replicas should be now, given its policy, the fleet, and how its copies fare.

It changes nothing and reads no clock. A move is first tried on a copy of the binding, and made only if the replicas
have somewhere to go.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from karmada_py.api import wire
from karmada_py.api.conditions import condition
from karmada_py.api.objects import Json, parse_time
from karmada_py.api.plurals import counted
from karmada_py.api.views import Binding, EvictionTask
from karmada_py.api.views.base import ObjectView
from karmada_py.api.views.preemption import Preemption
from karmada_py.placement import rollout
from karmada_py.placement.cache.fleet import FleetCache
from karmada_py.placement.scheduler import failover, pins, stuck
from karmada_py.placement.scheduler.algorithm import Scheduler
from karmada_py.placement.scheduler.decision import (
    UNSCHEDULABLE,
    Decision,
    Trigger,
    apply_decision,
    failed_decision,
    refusal,
)
from karmada_py.placement.scheduler.failback import find_failback
from karmada_py.placement.scheduler.failover import Eviction
from karmada_py.placement.scheduler.moment import PAUSED_RECHECK_SECONDS, Moment
from karmada_py.placement.scheduler.preemption import starvation, victims
from karmada_py.placement.scheduler.refit import refit_limits
from karmada_py.placement.scheduler.sharing import Sharing
from karmada_py.placement.work_status import MemberCopy, reported_copies
from karmada_py.workloads.endings import has_ended, is_job

SCHEDULING_SUSPENDED, OTHER_SCHEDULER = "SchedulingSuspended", "OtherScheduler"

_REFUSALS_QUOTED = 3


@dataclass(frozen=True, slots=True, kw_only=True)
class Entry:
    """A binding that needs a decision."""

    binding: Binding  # As its template and policy would have it, with the clusters that it has now.
    stored: Binding | None = None
    copies: Mapping[str, MemberCopy] = field(default_factory=dict)
    unhealthy_since: Mapping[str, float] = field(default_factory=dict)
    refusals: Mapping[str, stuck.Refusal] = field(default_factory=dict)
    sent_already: frozenset[str] = frozenset()  # The clusters whose pods have not changed, whatever `stored` says.
    arrived: float = 0  # When it came to its present cluster affinity.
    age: float = 0  # When its template was created.
    not_before: float = 0  # Until then, the rest of its `kubectl apply` may change what it needs.

    @classmethod
    def of_stored(cls, binding: Binding) -> "Entry":
        """For when only the binding is at hand. It is about as old as its template."""
        copies = reported_copies(binding)
        refusals = stuck.refusals(binding, copies, {}, math.inf)
        return cls(binding=binding, stored=binding, copies=copies, refusals=refusals, age=age_of(binding))


def age_of(obj: ObjectView) -> float:
    return parse_time(obj.created) if obj.created else math.inf


@dataclass(frozen=True, slots=True, kw_only=True)
class Outcome:
    decision: Decision | None = None  # None if it is not ours to schedule.
    blocked: Decision | None = None  # The failure of a move that is wanted, though the placement stands.
    conditions: tuple[Json, ...] = ()
    eviction: str = ""  # The reason for the eviction that begins, if one does.
    throttled: bool = False  # An eviction could begin, but for the limit on their rate.
    held: str = ""  # Why the template's changes must not be sent, if they must not.
    due: float = math.inf  # When to decide again, in seconds since the epoch.
    remedy_at: float = math.inf  # When time alone may let it preempt.
    starves_at: float = math.inf  # From when it may be given the fleet's reservation.

    @property
    def failure(self) -> Decision | None:
        return self.decision if self.decision and not self.decision.scheduled else self.blocked

    def settled(self) -> "Outcome":
        """What stays true once it has been acted on."""
        return replace(self, decision=self.decision and replace(self.decision, trigger=None), eviction="")

    def adds_to(self, earlier: "Outcome") -> bool:
        """Whether a status, or a timer, would differ for it."""

        def visible(each: Outcome) -> tuple[object, ...]:
            return each.decision is None, each.failure and each.failure.message, each.conditions, each.held, each.due

        return bool(self.decision and self.decision.scheduled and self.decision.trigger) or visible(self) != visible(
            earlier
        )


class CycleResult(NamedTuple):
    entry: Entry
    binding: Binding
    outcome: Outcome


def decide(entry: Entry, scheduler: Scheduler, fleet: FleetCache, moment: Moment) -> CycleResult:
    """Never raises: a binding that cannot be understood stays where it is, and says why."""
    binding = entry.binding
    if binding.scheduling_suspended:
        return _not_ours(entry, SCHEDULING_SUSPENDED, "Scheduling is suspended.")
    if not binding.is_ours:
        message = "" if binding.shares else f"It is left to the scheduler {binding.scheduler_name}."
        return _not_ours(entry, OTHER_SCHEDULER, message)
    if moment.now < entry.not_before:
        return CycleResult(entry, binding, Outcome(due=entry.not_before))
    try:
        return _Attempt(entry, scheduler, fleet, moment).run()
    except Exception as error:
        return CycleResult(entry, _claiming_nothing(binding), Outcome(decision=failed_decision(binding, error)))


def _not_ours(entry: Entry, reason: str, message: str) -> CycleResult:
    conditions = (condition(wire.SCHEDULED, False, reason, message),) if message else ()
    return CycleResult(entry, _claiming_nothing(entry.binding), Outcome(conditions=conditions))


def _claiming_nothing(binding: Binding) -> Binding:
    return binding.with_nomination(None).annotated(wire.RESERVED_CLUSTER, None)


class _Move(NamedTuple):
    binding: Binding
    decision: Decision


class _Attempt:
    def __init__(self, entry: Entry, scheduler: Scheduler, fleet: FleetCache, moment: Moment) -> None:
        self._entry, self._scheduler, self._fleet, self._moment = entry, scheduler, fleet, moment
        self._binding, self._now = failover.noting_losses(entry.binding, entry.copies, fleet.clusters), moment.now
        self._binding = victims.without_finished_preemptions(self._binding, entry.copies, fleet)
        self._shares_fleet = scheduler.strategies.shares_fleet and fleet.has_preemptibles
        self._follows_pods = scheduler.strategies.follows_pods
        misfits = refit_limits(entry.stored, entry.binding, fleet) if entry.stored and self._follows_pods else {}
        self._misfits = {name: most for name, most in misfits.items() if name not in entry.sent_already}
        self._outcome = Outcome()

    def run(self) -> CycleResult:
        if move := self._give_way() or self._fail_over() or self._move_stuck() or self._refit():
            move = move._replace(binding=_claiming_nothing(move.binding))
        else:
            move = self._take_turn()
        if not move.decision.scheduled:
            move = self._call_off_evictions(move.binding) or move
        elif not move.decision.trigger and (lost := move.binding.lost_in):
            move = move._replace(decision=refusal(move.binding, wire.LOST, f"It was lost with {', '.join(lost)}."))
        elif not move.decision.trigger:
            move = self._fail_back() or move
        if move.decision.scheduled:
            move = move._replace(binding=_claiming_nothing(move.binding))
        if (stored := self._entry.stored) and (held := self._held_back(move.decision)):
            return CycleResult(self._entry, stored, replace(self._outcome, decision=move.decision, held=held))
        return CycleResult(self._entry, move.binding, replace(self._outcome, decision=move.decision))

    def _take_turn(self) -> _Move:
        """Free room first. Where teams share the fleet, a waiter may then make room."""
        binding = self._binding
        if not self._shares_fleet:
            return self._schedule(_claiming_nothing(binding))
        sharing = Sharing(self._scheduler, self._fleet, self._moment, self._entry.age, self._grant, self._choose)
        if nomination := binding.nomination:
            verdict = sharing.nominated(binding, nomination)
        elif (decision := self._choose(binding, closed=(closed := self._closed(binding)))).scheduled:
            return self._placed(binding, decision)
        else:
            verdict = sharing.refused(binding, decision, closed)
        self._look_again(verdict.due)
        self._outcome = replace(self._outcome, remedy_at=verdict.remedy_at, starves_at=verdict.starves_at)
        return self._placed(verdict.binding, verdict.decision)

    def _give_way(self) -> _Move | None:
        if (claim := victims.due_claim(self._binding, self._fleet)) is None:
            return None
        if self._moment.paused:
            self._look_again(self._now + PAUSED_RECHECK_SECONDS)
            return None
        event = Preemption(claim.nomination.cluster, int(self._now), claim.victim.reason, str(claim.waiter))
        binding = victims.preempted(self._binding, event)
        if not claim.victim.to:
            return self._evicting(_Move(binding, refusal(binding, UNSCHEDULABLE, event.message)), event.reason)
        decision = victims.moved(binding, claim.victim.to, self._scheduler, self._fleet)
        return self._evicting(self._placed(binding, decision), event.reason) if decision else None

    def _schedule(self, binding: Binding, limits: Mapping[str, int] | None = None) -> _Move:
        return self._placed(binding, self._choose(binding, limits, closed=self._closed(binding)))

    def _choose(self, binding: Binding, limits: Mapping[str, int] | None = None, *, closed: str = "") -> Decision:
        remembered, limits = stuck.remembered_limits(binding), {**self._misfits, **(limits or {})}
        schedule = partial(self._scheduler.schedule, binding, self._fleet, barred=self._barred(binding), closed=closed)
        decision = schedule(remembered | limits)
        return schedule() if not decision.scheduled and remembered and not limits else decision

    def _grant(self, binding: Binding, cluster: str) -> Decision | None:
        limits = stuck.remembered_limits(binding) | self._misfits
        return self._scheduler.grant(binding, self._fleet, cluster, limits, barred=self._barred(binding))

    def _closed(self, binding: Binding) -> str:
        return starvation.closed_to(binding, self._fleet) if self._shares_fleet else ""

    def _placed(self, binding: Binding, decision: Decision) -> _Move:
        """Replicas that a cluster loses stay on, under an eviction task, until others have taken over."""
        if not decision.applies:
            return _Move(binding, decision)
        if self._misfits and decision.trigger in (Trigger.REPLICAS_STUCK, Trigger.CLUSTER_CHANGED):
            decision = replace(decision, trigger=Trigger.PODS_CHANGED)
        placed = apply_decision(binding, decision)
        return _Move(rollout.begin_moves(placed, binding.dispatched, str(decision.trigger), self._now), decision)

    def _barred(self, binding: Binding) -> frozenset[str]:
        barred = {name for name, task in binding.tasks.items() if self._still_wanted(task)}
        if (claim := self._fleet.claim_on(binding.key)) and claim.nomination.cluster not in binding.shares:
            barred.add(claim.nomination.cluster)  # Or its waiter would take its new pods for its old ones.
        if any("tolerationSeconds" in each for each in binding.tolerations):
            # The filters would let it back into a cluster whose taint it has outstayed.
            evictions = (failover.cluster_eviction(binding, each) for each in self._fleet.clusters.values())
            barred |= {each.cluster for each in evictions if each and each.due <= self._now} - binding.shares.keys()
        return frozenset(barred)

    def _still_wanted(self, task: EvictionTask) -> bool:
        if task.producer == failover.TAINT_MANAGER:
            return failover.cluster_eviction(self._binding, self._fleet.clusters.get(task.cluster)) is not None
        return task.producer != rollout.SCHEDULER

    def _fail_over(self) -> _Move | None:
        if not (due := self._due_evictions()):
            return None
        move = self._schedule(failover.evicted(self._binding, due, self._entry.copies, self._now))
        if not (move.decision.scheduled or move.decision.partial):
            if waiting := [each.cluster for each in due if not each.unconditional]:
                message = f"The copy in {', '.join(waiting)} stays, since it has nowhere to go: {move.decision.message}"
                self._report(wire.EVICTION_BLOCKED, move.decision.reason, message, blocked=move.decision)
            if not (due := [each for each in due if each.unconditional]):
                return None
            move = move._replace(binding=failover.evicted(self._binding, due, self._entry.copies, self._now))
        return self._evicting(move, due[0].reason)

    def _due_evictions(self) -> list[Eviction]:
        binding, copies = self._binding, self._entry.copies
        ended = {*binding.lost_in, *(name for name, copy in copies.items() if has_ended(binding.resource, copy.status))}
        running = (name for name in binding.shares if name not in ended)
        tainted = (failover.cluster_eviction(binding, self._fleet.clusters.get(name)) for name in running)
        causes = [*failover.application_evictions(binding, self._entry.unhealthy_since), *filter(None, tainted)]
        for cause in causes:
            self._look_again(cause.due)
        due = {cause.cluster: cause for cause in causes if cause.due <= self._now}
        if any(
            cause.reason == failover.TAINT_UNTOLERATED and name in self._moment.paused for name, cause in due.items()
        ):
            message = "Most clusters look dead at once, so the fault is more likely the hub's. Failover is paused."
            self._report(wire.EVICTION_BLOCKED, "FailoverPaused", message)
            self._look_again(self._now + PAUSED_RECHECK_SECONDS)
            return []
        return [pins.naming_claims_left(binding, self._fleet, each) for each in due.values()]

    def _move_stuck(self) -> _Move | None:
        refused, move = self._entry.refusals, None
        found = stuck.find_stuck(self._binding, refused, self._fleet, self._moment.stuck_after_seconds, self._now)
        if not (found.unschedulable or refused):
            return None
        self._look_again(found.next_due)
        pending = ", ".join(f"{counted(count, 'pod')} in {name}" for name, count in found.unschedulable.items())
        said = [f"Refused in {name}: {each.message.rstrip('.')}." for name, each in refused.items()]
        message = " ".join([*said[:_REFUSALS_QUOTED], *([f"Cannot be scheduled: {pending}."] if pending else [])])
        blocked = None
        if found.limits and self._follows_pods:
            binding, decision = self._schedule(self._binding, found.limits)
            if not decision.scheduled:
                blocked, message = decision, f"{message} No other cluster can take them: {decision.message}"
            elif decision.clusters != self._binding.shares:
                move = self._evicting(_Move(stuck.remembering(binding, found.limits), decision), Trigger.REPLICAS_STUCK)
        self._report(wire.REPLICAS_STUCK, "Refused" if refused else UNSCHEDULABLE, message, blocked=blocked)
        return move

    def _fail_back(self) -> _Move | None:
        binding, steady_since = self._binding, self._moment.steady_since
        if not (found := find_failback(binding, self._fleet.clusters, steady_since, self._entry.arrived, self._now)):
            return None
        self._look_again(found.due)
        barred = self._barred(binding) | ({*found.unsteady, *stuck.remembered_limits(binding)} - binding.shares.keys())
        closed = self._closed(binding)
        if not found.terms or not (
            decision := self._scheduler.fail_back(binding, self._fleet, found.terms, barred, closed)
        ):
            return None
        moved = rollout.begin_moves(apply_decision(binding, decision), binding.dispatched, Trigger.FAILBACK, self._now)
        return self._evicting(_Move(moved, decision), Trigger.FAILBACK)

    def _refit(self) -> _Move | None:
        """A job that has begun would lose its progress by a move, so it waits for room where it is."""
        reports = self._binding.reports
        begun = [name for name in self._misfits if name in reports and _has_begun(reports[name].status)]
        if not (begun and is_job(self._binding.kind)):
            return None
        failure = refusal(
            self._binding, UNSCHEDULABLE, f"Its pods do not fit in {', '.join(begun)}.", Trigger.PODS_CHANGED
        )
        return _Move(self._binding, replace(failure, feasible=frozenset(begun)))

    def _call_off_evictions(self, binding: Binding) -> _Move | None:
        """With nowhere else to go, replicas go back to the clusters that have recovered."""
        clusters = self._fleet.clusters
        moot = {name: task for name, task in binding.tasks.items() if name in clusters and not self._still_wanted(task)}
        if not moot:
            return None
        shares = {
            **binding.shares,
            **{name: binding.shares.get(name, 0) + task.replicas for name, task in moot.items()},
        }
        restored = binding.with_shares(shares).with_tasks(
            task for task in binding.tasks.values() if task.cluster not in moot
        )
        placed, decision = self._schedule(restored)
        if not decision.scheduled or rollout.loses_ready(placed, self._entry.copies):
            return None
        return _Move(placed, replace(decision, trigger=decision.trigger or Trigger.EVICTION_CANCELLED))

    def _held_back(self, decision: Decision) -> str:
        """A failure leaves the replicas where they are, but must not let pods through to them that have no room."""
        if decision.applies or decision.scheduled or self._outcome.eviction or decision.trigger is Trigger.ERROR:
            return ""
        request = self._scheduler.request(self._binding, self._fleet)
        limit = self._scheduler.limit(request, self._fleet, request.previous) if request.previous else None
        if why := limit[1] if limit else decision.message if self._misfits else "":
            return f"Its changed pods are held back: {why}"
        return ""

    def _evicting(self, move: _Move, reason: str) -> _Move | None:
        if not self._moment.may_evict:
            self._outcome = replace(self._outcome, throttled=True)
            return None
        self._outcome = replace(self._outcome, eviction=reason)
        return move

    def _report(self, type_: str, reason: str, message: str, *, blocked: Decision | None = None) -> None:
        conditions = (*self._outcome.conditions, condition(type_, True, reason, message))
        self._outcome = replace(self._outcome, conditions=conditions, blocked=self._outcome.blocked or blocked)

    def _look_again(self, due: float) -> None:
        if self._now < due < self._outcome.due:
            self._outcome = replace(self._outcome, due=due)


def _has_begun(status: Json | None) -> bool:
    return any((status or {}).get(field) for field in ("active", "succeeded", "failed"))
