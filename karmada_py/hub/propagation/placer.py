"""Decides where a binding's replicas should be now: scheduling, failover and stuck replicas. It does no I/O.

A move is first tried on a copy of the binding, and made only if the replicas have somewhere to go.
"""

import math
import random
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from karmada_py.api import wire
from karmada_py.api.conditions import condition
from karmada_py.api.objects import Json, Key, dig, key_of
from karmada_py.errors import InputError
from karmada_py.hub.propagation import eviction, metrics, stuck
from karmada_py.hub.propagation.brake import EvictionPace, FailoverPause
from karmada_py.hub.propagation.copies import Copy
from karmada_py.hub.propagation.eviction import Eviction, with_tasks
from karmada_py.hub.propagation.preservation import preserved_state
from karmada_py.hub.settings import HubSettings
from karmada_py.placement.bindings import shares_of, tasks_of
from karmada_py.placement.decision import Decision, apply_decision, failed_decision
from karmada_py.placement.fleet import Fleet
from karmada_py.placement.request import Request
from karmada_py.placement.scheduler import Scheduler, over_quota
from karmada_py.workloads.endings import has_ended

_PAUSED_RECHECK_SECONDS = 2.0


@dataclass
class Placed:
    binding: Json
    decision: Decision | None = None  # None if it is not ours to schedule.
    blocked: Decision | None = None  # The failure of a move that is wanted, though the placement stands.
    conditions: list[Json] = field(default_factory=list)
    due: float = math.inf  # When to look again, in seconds since the epoch.

    @property
    def failure(self) -> Decision | None:
        return self.decision if self.decision and not self.decision.scheduled else self.blocked


class Placer:
    def __init__(self, scheduler: Scheduler, fleet: Fleet, settings: HubSettings) -> None:
        self.pause = FailoverPause(
            fleet.clusters,
            fraction=settings.unhealthy_fleet_fraction,
            linger_seconds=settings.member.failure_threshold_seconds,
        )
        self._scheduler = scheduler
        self._fleet = fleet
        self._settings = settings
        self._pace = EvictionPace(settings.evictions_per_second)
        self._unhealthy_since: dict[Key, dict[str, float]] = {}

    def over_quota(self, binding: Json) -> Decision | None:
        if not self._fleet.has_quota(key_of(binding).namespace):
            return None
        try:
            return over_quota(Request.of(binding), self._fleet)
        except InputError:
            return None  # Placing it has reported that.

    def forget(self, key: Key) -> None:
        self._unhealthy_since.pop(key, None)

    def place(self, binding: Json, copies: Mapping[str, Copy], now: float) -> Placed:
        """Never raises: a binding that cannot be understood stays where it is, and says why."""
        try:
            return self._place(binding, copies, now)
        except Exception as error:
            return Placed(binding, failed_decision(binding, error))

    def _place(self, binding: Json, copies: Mapping[str, Copy], now: float) -> Placed:
        spec = binding["spec"]
        if "placement" not in spec:
            return Placed(binding)
        if dig(spec, "suspension", "scheduling"):
            return Placed(
                binding,
                conditions=[condition(wire.SCHEDULED, False, "SchedulingSuspended", "Scheduling is suspended.")],
            )
        if spec.get("schedulerName") not in (None, wire.DEFAULT_SCHEDULER_NAME, wire.NODE_SCHEDULER_NAME):
            message = f"It is left to the scheduler {spec['schedulerName']}."
            return Placed(
                binding,
                conditions=[] if shares_of(binding) else [condition(wire.SCHEDULED, False, "OtherScheduler", message)],
            )
        placed = Placed(binding)
        self._fail_over(placed, copies, now)
        self._move_stuck(placed, now)
        if placed.decision is None:
            placed.binding, placed.decision = self._schedule(placed.binding, now)
        if not placed.decision.scheduled:
            self._call_off_evictions(placed, now)
        return placed

    def _schedule(self, binding: Json, now: float, limits: Mapping[str, int] | None = None) -> tuple[Json, Decision]:
        """A cluster that is dropped keeps its copy, under an eviction task, until the others have taken over."""
        barred = [task for task in tasks_of(binding) if self._still_wanted(binding, task)]
        if any(
            "tolerationSeconds" in each for each in dig(binding, "spec", "placement", "clusterTolerations", default=())
        ):
            # The filters would let it back into a cluster whose taint it has outstayed.
            others = self._fleet.clusters.keys() - shares_of(binding).keys()
            barred += [
                {"fromCluster": name} for name in others if (due := self._eviction(binding, name)) and due.due <= now
            ]
        view, remembered = with_tasks(binding, barred), stuck.remembered_limits(binding)
        decision = self._scheduler.schedule(view, self._fleet, {**remembered, **(limits or {})})
        if not decision.scheduled and remembered and not limits:
            decision = self._scheduler.schedule(view, self._fleet)
        if not decision.scheduled or not decision.trigger:
            return binding, decision
        dropped = [
            name for name in shares_of(binding) if name not in decision.clusters and name in self._fleet.clusters
        ]
        causes = (
            Eviction(name, now, eviction.SCHEDULER, decision.trigger, "the placement has changed", {})
            for name in dropped
        )
        tasks = [task for task in tasks_of(binding) if task["fromCluster"] not in decision.clusters]
        tasks += [eviction.new_task(binding, cause, now) for cause in causes]
        return with_tasks(apply_decision(binding, decision), tasks), decision

    def _eviction(self, binding: Json, cluster: str) -> Eviction | None:
        view = self._fleet.clusters.get(cluster)
        return eviction.cluster_eviction(binding, view) if view and (view.taints or view.deleting) else None

    def _still_wanted(self, binding: Json, task: Json) -> bool:
        if task["producer"] == eviction.TAINT_MANAGER:
            return self._eviction(binding, task["fromCluster"]) is not None
        return bool(task["producer"] != eviction.SCHEDULER)

    def _fail_over(self, placed: Placed, copies: Mapping[str, Copy], now: float) -> None:
        binding = placed.binding
        if not (due := self._due_evictions(placed, copies, now)):
            return
        tasks = {each.cluster: self._task(binding, each, copies.get(each.cluster), now) for each in due}
        moved, decision = self._schedule(eviction.evicted(binding, list(tasks.values())), now)
        if not decision.scheduled:
            if waiting := [each.cluster for each in due if not each.unconditional]:
                message = f"The copy in {', '.join(waiting)} stays, since it has nowhere to go: {decision.message}"
                placed.conditions.append(condition(wire.EVICTION_BLOCKED, True, decision.reason, message))
                placed.blocked = decision
            if not (due := [each for each in due if each.unconditional]):
                return
            moved = eviction.evicted(binding, [tasks[each.cluster] for each in due])
        if delay := self._pace.delay(now):
            placed.due = min(placed.due, now + delay + random.random())
            return
        self._pace.spend(now)
        metrics.EVICTIONS.labels(due[0].reason).inc()
        placed.binding, placed.decision = moved, decision

    def _due_evictions(self, placed: Placed, copies: Mapping[str, Copy], now: float) -> list[Eviction]:
        binding, key = placed.binding, key_of(placed.binding)
        resource = binding["spec"]["resource"]
        running = [name for name in shares_of(binding) if not has_ended(resource, copies.get(name, Copy()).status)]
        known = self._unhealthy_since.pop(key, {})
        if dig(binding, "spec", "failover", "application"):
            sick = (name for name in running if copies.get(name, Copy()).health == wire.UNHEALTHY)
            known = self._unhealthy_since[key] = {name: known.get(name, now) for name in sick}
        causes = [
            *eviction.application_evictions(binding, known),
            *filter(None, (self._eviction(binding, name) for name in running)),
        ]
        placed.due = min([placed.due, *(cause.due for cause in causes if cause.due > now)])
        due = {cause.cluster: cause for cause in causes if cause.due <= now}
        tainted = [name for name, cause in due.items() if cause.reason == "TaintUntolerated"]
        if tainted and self.pause.update(now) and not self.pause.suspects.isdisjoint(tainted):
            message = "Most clusters look dead at once, so the fault is more likely the hub's. Failover is paused."
            placed.conditions.append(condition(wire.EVICTION_BLOCKED, True, "FailoverPaused", message))
            placed.due = min(placed.due, now + _PAUSED_RECHECK_SECONDS)
            return []
        return list(due.values())

    def _task(self, binding: Json, cause: Eviction, copy: Copy | None, now: float) -> Json:
        state, missing = preserved_state(cause.rules, copy.status if copy else None)
        if missing:
            cause = cause._replace(message=f"{cause.message}; its status had no value for {', '.join(missing)}")
        return eviction.new_task(binding, cause, now, state)

    def _move_stuck(self, placed: Placed, now: float) -> None:
        binding = placed.binding
        found = stuck.find_stuck(self._fleet.progress(key_of(binding)), self._settings.stuck_after_seconds, now)
        if not found.unschedulable or placed.decision:
            return
        placed.due = min(placed.due, found.next_due)
        message = (
            "Cannot be scheduled: "
            + ", ".join(f"{n} pod(s) in {name}" for name, n in found.unschedulable.items())
            + "."
        )
        if (limits := stuck.movable(binding, found.limits)) and not self._scheduler.like_karmada:
            moved, decision = self._schedule(binding, now, limits)
            if decision.scheduled and decision.clusters != shares_of(binding):
                metrics.EVICTIONS.labels("ReplicasStuck").inc()
                placed.binding, placed.decision = stuck.remembering(moved, limits), decision
            elif not decision.scheduled:
                placed.blocked, message = decision, f"{message} No other cluster can take them: {decision.message}"
        placed.conditions.append(condition(wire.REPLICAS_STUCK, True, "Unschedulable", message))

    def _call_off_evictions(self, placed: Placed, now: float) -> None:
        """With nowhere else to go, replicas go back to the clusters that have recovered."""
        binding = placed.binding
        moot = [
            task
            for task in tasks_of(binding)
            if task["fromCluster"] in self._fleet.clusters and not self._still_wanted(binding, task)
        ]
        if not moot:
            return
        returned = [
            {"name": task["fromCluster"]} | ({"replicas": task["replicas"]} if task.get("replicas") else {})
            for task in moot
        ]
        restored = with_tasks(binding, [task for task in tasks_of(binding) if task not in moot])
        restored["spec"]["clusters"] = sorted(
            [*binding["spec"].get("clusters", ()), *returned], key=lambda each: each["name"]
        )
        restored, decision = self._schedule(restored, now)
        if decision.scheduled:
            placed.binding, placed.decision = (
                restored,
                replace(decision, trigger=decision.trigger or "EvictionCancelled"),
            )
