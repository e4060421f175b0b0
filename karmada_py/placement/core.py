"""The hub's core: one record for each binding, one queue, and the steps that take a binding through them.

    observe -> classify -> plan -> (the binding is written) -> step -> dispatch -> (the Works are written) -> report
                            | ^
                    queue   v |   assumed decision
                          run_cycle

It does no I/O and reads no clock. Its callers write what it returns: the hub to its API server, `plan` to nowhere.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial

import orjson
from cachetools import LRUCache

from karmada_py.api import kinds, wire
from karmada_py.api.objects import Key
from karmada_py.api.views import Binding, Template, TemplateRef, Work
from karmada_py.api.views.policy import policy_of
from karmada_py.api.views.revision import Revision
from karmada_py.errors import KarmadaError
from karmada_py.placement import removal, storage
from karmada_py.placement.binding import following
from karmada_py.placement.binding.classify import Managed, classify, unchanged_binding, with_pods
from karmada_py.placement.binding.dispatch import Dispatch, missing_overrides
from karmada_py.placement.binding.network import lacks_group
from karmada_py.placement.binding.observation import Observation, Rules, Store, observe
from karmada_py.placement.binding.overridden import sent_already
from karmada_py.placement.binding.plan import Plan, advanced, says_the_same
from karmada_py.placement.binding.policy_matching import marked
from karmada_py.placement.binding.record import (
    LONGEST_SETTLING_SECONDS,
    STILL_SECONDS,
    BindingRecord,
    Settling,
    StatusDebounce,
)
from karmada_py.placement.binding.recovery import stand_in
from karmada_py.placement.binding.revisions import revision_sent
from karmada_py.placement.binding.rollout_step import RolloutStep, Stepper
from karmada_py.placement.binding.status import (
    Report,
    ignored_fields,
    ignored_for_template,
    ignored_sharing,
    with_endings,
    with_scheduling_status,
)
from karmada_py.placement.cache.fleet import Change, FleetCache
from karmada_py.placement.removal import Removal
from karmada_py.placement.scheduler import stuck
from karmada_py.placement.scheduler.algorithm import Scheduler
from karmada_py.placement.scheduler.cycle import run_cycle
from karmada_py.placement.scheduler.decide import CycleResult, Entry, Outcome, age_of, decide
from karmada_py.placement.scheduler.decision import SCHEDULER_ERROR
from karmada_py.placement.scheduler.eviction_limits import EvictionLimits, EvictionSettings
from karmada_py.placement.scheduler.queue import SchedulingQueue
from karmada_py.placement.work_status import MemberCopy, read_copies
from karmada_py.workloads.endings import has_ended, runs_once

RETRY_SECONDS = 30.0  # For what was refused, since no event says when that is over.
NEEDED_COPY_SECONDS = 3.0

_WAITER_SECONDS = 300.0  # A plugin may depend on things that raise no event.
_AWAITED = MemberCopy(message="waiting for its Work to be made")


class Core:
    def __init__(
        self, store: Store, rules: Rules, fleet: FleetCache, scheduler: Scheduler, settings: EvictionSettings
    ) -> None:
        self.store, self.rules, self.fleet, self.scheduler = store, rules, fleet, scheduler
        rules.clusters = fleet.clusters
        self.records: dict[Key, BindingRecord] = {}
        self.queue = SchedulingQueue(fleet, by_queue=scheduler.strategies.shares_fleet)
        self.limits = EvictionLimits(settings)
        self._stand_ins: set[Key] = set()
        self._leading_since = -math.inf
        self._heard_at: dict[str, float] = {}
        self._edited_at = LRUCache[str, float](4096)  # By namespace.

    # The steps of one reconcile

    def plan(self, seen: Observation, draft: Managed, now: float) -> Plan | None:
        """None if the binding must first be decided. `run_cycle` then names it."""
        record = self._record(seen.key, draft.template.uid, now)
        entry = self._entry(record, seen, draft, now)
        binding, outcome = entry.binding, Outcome()
        if draft.frozen or binding.placement is None:
            self._withdraw(seen.key, record)
        elif (basis := _basis(entry)) == record.basis and record.assumed:
            binding, outcome = _grafted(record.assumed.binding, binding), record.assumed.outcome
        elif basis == record.basis and now < record.due and seen.key not in self.queue:
            outcome = record.outcome
        else:
            self._enqueue(record, entry)
            record.reconcile_waits = True
            return None
        if outcome.held:
            binding = self._with_latest_status(record, unchanged_binding(draft.template, draft.policy, seen.stored))
        elif not draft.frozen:
            binding = following.following_workloads(binding, seen.works, self.fleet)
            binding = following.confined(binding, self.store, self.fleet)
            binding = advanced(binding, draft.template, seen.works, entry.copies, now)
        return Plan(
            template=draft.template,
            marked=marked(draft.template, draft.policy),
            policy=draft.policy,
            stored=seen.stored,
            binding=binding,
            works=seen.works,
            copies=entry.copies,
            outcome=outcome,
            is_new=not (seen.stored or seen.works or policy_of(draft.template)),
            frozen=draft.frozen or outcome.held,
            settles_at=0 if seen.works else self._settles_at(binding, record, now),
            rollout=seen.stored.status.get("rollout") if seen.stored else None,
        )

    def edited(self, namespace: str, now: float) -> None:
        """Notes that a user has changed a template, a policy or an override."""
        self._edited_at[namespace] = now

    def _settles_at(self, binding: Binding, record: BindingRecord, now: float) -> float:
        """What cannot be put right afterwards waits for the rest of its `kubectl apply`, such as its overrides."""
        if not (runs_once(binding.kind) or kinds.PERSISTENT_VOLUME_CLAIM.matches(binding.resource)):
            return 0
        edited = max(self._edited_at.get(scope, 0) for scope in (binding.key.namespace, ""))
        due = min(edited + STILL_SECONDS, record.first_seen + LONGEST_SETTLING_SECONDS)
        return due if due > now else 0

    def stored(self, plan: Plan, binding: Binding, now: float) -> Plan:
        """Takes the binding as the server now has it, which the store and the fleet must know of already."""
        record, decision = self.records[binding.key], plan.outcome.decision
        record.unwritten_status = with_scheduling_status(plan.binding, decision, now).status
        if decision and decision.scheduled and decision.trigger:
            record.newly_placed = plan.outcome.eviction or str(decision.trigger)
        if record.assumed and record.assumed.outcome is plan.outcome:
            entry = record.assumed.entry
            self._settle(record, record.assumed, now)
            if record.turn and not plan.frozen and plan.changes_binding:
                entry = replace(entry, binding=self._with_latest_status(record, binding), stored=binding)
                if self._may_call_for_more(plan):
                    self._enqueue(record, entry)
                else:
                    record.basis = _basis(entry)
        return replace(plan, binding=binding)

    def _may_call_for_more(self, plan: Plan) -> bool:
        """Such as a toleration that runs out, or a condition that is over. Only a plain first placement cannot."""
        clusters = (self.fleet.clusters.get(name) for name in plan.binding.shares)
        is_plain = not (plan.stored or plan.outcome.failure or plan.outcome.conditions or plan.binding.failover)
        return not (is_plain and all(each and each.ready and not each.taints for each in clusters))

    def refused(self, plan: Plan, problem: str, now: float) -> None:
        """The server will not take the planned binding. It stays as it is, says why, and is tried again later."""
        record = self.records[plan.binding.key]
        self._withdraw(plan.binding.key, record, basis=record.basis)
        record.outcome, record.due = Outcome(held=problem), now + RETRY_SECONDS

    def step(self, plan: Plan, now: float, refusal: str = "") -> RolloutStep | None:
        """Takes its staged rollout further, or clears away one that it has no more. None if there is nothing to do."""
        binding, kept = plan.binding, self.store.revisions(plan.binding.key)
        if plan.frozen or not (binding.stages or kept or plan.rollout) or missing_overrides(plan, self.rules):
            return None
        if binding.stages is None:
            return RolloutStep(rollout=None, obsolete=kept)
        record = self.records[binding.key]
        record.settling = record.settling or Settling()
        step = Stepper(
            plan=plan,
            store=self.store,
            rules=self.rules,
            settling=record.settling,
            over_quota=partial(self._over_quota, plan),
            leading_since=self._leading_since,
            now=now,
        ).step(refusal)
        return replace(step, obsolete=[*step.obsolete, *(r for r in kept if r.template_uid != binding.template_uid)])

    def _over_quota(self, plan: Plan) -> str:
        """Why the quotas forbid the pods of the template as it now is, if they do."""
        if not (plan.binding.counts_pods and self.fleet.quotas.limits(plan.binding.key.namespace)):
            return ""
        try:
            changed = with_pods(plan.binding, plan.template, self.rules.overrides, self.store, self.rules)
            limit = self.scheduler.limit(self.scheduler.request(changed, self.fleet), self.fleet, changed.shares)
        except KarmadaError as error:
            return str(error)
        return limit[1] if limit else ""

    def abandoned_revisions(self, seen: Observation) -> list[Revision]:
        """They go with their binding, once no Work is left that a new one could be made from."""
        is_gone = seen.synced and seen.stored is None and all(work.deleting for work in seen.works.values())
        return self.store.revisions(seen.key) if is_gone else []

    def dispatch(self, plan: Plan) -> Dispatch:
        return Dispatch(plan, self.store, self.rules, self.fleet)

    def report(self, plan: Plan, failures: Mapping[str, str], now: float) -> tuple[list[Removal], Report | None]:
        """For a plan whose Works are as written. There is no report while members are about to answer."""
        binding, record = plan.binding, self.records[plan.binding.key]
        interpreter = self.rules.interpreters.get(plan.template.raw)
        copies = dict.fromkeys(binding.targets, _AWAITED) | self._copies(binding, plan.template, plan.works)
        copies |= {name: copies[name].failing(why) for name, why in failures.items() if name in copies}
        leaving = {name for name in plan.works if name in self.fleet.clusters and self.fleet.clusters[name].deleting}
        removals = [] if plan.frozen else list(removal.of_moved_binding(binding, plan.works, copies, leaving, now))
        held = dict.fromkeys(plan.waiting, "its update waits its turn") | dict.fromkeys(binding.lost_in, "it was lost")
        for name in held.keys() & copies.keys():
            copies[name] = copies[name]._replace(applied=False, awaited=False, message=held[name])
        report = Report(
            plan=plan,
            scheduled=self._with_latest_status(record, binding),
            copies={name: copies[name] for name in binding.targets},
            left_behind=storage.left_behind(binding, plan.works, copies),
            unconfirmed=removal.unconfirmed_purges(binding, plan.works, self.fleet.ready),
            interpreter=interpreter,
            ignored=[
                *ignored_fields(plan.policy, self.rules, self.scheduler.strategies),
                *ignored_for_template(plan.marked, plan.policy, self.rules),
                *ignored_sharing(binding, self.fleet, self.scheduler.strategies),
            ],
            newly_placed=record.newly_placed,
            problem=plan.frozen,
        )
        awaited = {name for name, copy in report.copies.items() if copy.awaited}
        if awaited or record.debounce:
            record.debounce = debounce = record.debounce or StatusDebounce(now)
            is_due = not awaited or report.cannot_wait or debounce.has_run_out(awaited, self._heard_at, now)
            debounce.awaited = set() if is_due else awaited
        return removals, None if record.awaits_members else report

    def reported(self, report: Report) -> float | None:
        """Notes that the status is stored. If every member has now answered, returns since when they were awaited."""
        record = self.records[report.scheduled.key]
        record.unwritten_status, record.newly_placed = None, ""
        if record.debounce is None or any(copy.awaited for copy in report.copies.values()):
            return None
        since, record.debounce = record.debounce.since, None
        return since

    def requeue_at(self, plan: Plan, now: float) -> float:
        purges = (task.purge_time for task in plan.binding.tasks.values() if task.purge_time > now)
        retry = now + RETRY_SECONDS if plan.waiting else math.inf  # Room to surge may appear.
        return min([self.records[plan.binding.key].due, plan.settles_at or math.inf, plan.rollout_due, retry, *purges])

    def without_needed_copies(self, seen: Observation, ref: TemplateRef) -> Observation:
        """For a deleted template. No event says when the copies that are left out may go too."""
        is_needed = partial(following.is_named_by_held_copy, ref, store=self.store, rules=self.rules, fleet=self.fleet)
        return replace(seen, works={name: work for name, work in seen.works.items() if not is_needed(name)})

    def forget(self, key: Key) -> None:
        if record := self.records.pop(key, None):
            self._withdraw(key, record)

    def count_works(self, key: Key) -> None:
        """For a binding that has gone, or whose Works have changed. Until it is made again, they hold its room."""
        if self.store.binding(key) is None and (found := stand_in(self.store.works(key), self.rules)):
            self._stand_ins.add(key)
            self.fleet.set_binding(found)
        else:
            self._drop_stand_in(key)

    def _drop_stand_in(self, key: Key) -> None:
        if key in self._stand_ins and self.store.binding(key) is None:
            self.fleet.remove_binding(key)
        self._stand_ins.discard(key)

    # The scheduling cycle

    def resign(self) -> None:
        """Ends a term. The fleet outlives it, and must keep nothing that was never stored."""
        for key in [*self.records, *self._stand_ins]:
            self.forget(key)
            self._drop_stand_in(key)

    def resume(self, bindings: Iterable[Binding], unbound: Iterable[Key], now: float) -> None:
        """Begins a term. Those that were left waiting get their turns before any newcomer can take their room."""
        for key in unbound:
            self.count_works(key)
        self.limits.observe(self.fleet, now)
        self._leading_since = now
        for binding in bindings:
            is_short = not binding.shares or sum(binding.shares.values()) < (binding.replicas or 0)
            if is_short and binding.placement is not None and not binding.deleting:
                self._enqueue(self._record(binding.key, binding.template_uid, now), Entry.of_stored(binding))

    def fleet_changed(self, change: Change, now: float) -> int:
        """Returns how many waiters it woke."""
        if change.cluster:
            self.limits.observe(self.fleet, now)
        self.reconsider(change.bindings)
        return self.queue.wake(change, now)

    def reconsider(self, keys: Iterable[Key]) -> None:
        """For bindings whose surroundings have changed, though they have not."""
        for key in keys:
            if (record := self.records.get(key)) and record.turn:
                self.queue.add(record.turn)

    def next_cycle_at(self) -> float:
        return 0 if self.queue else self.limits.rate.next_at if self.queue.next_throttled() else math.inf

    def run_cycle(self, now: float, has_time: Callable[[], bool] = lambda: True) -> list[Key]:
        """Returns the bindings to reconcile, highest priority first."""
        if now >= self.limits.rate.next_at and (turn := self.queue.next_throttled()):
            self.queue.add(turn)
        keys = []
        for result in run_cycle(self.queue, self.fleet, lambda key: self._decide(key, now), has_time):
            record = self.records[key := result.binding.key]
            record.assumed = result
            if (
                record.reconcile_waits
                or result.outcome.adds_to(record.outcome)
                or not says_the_same(result.binding, result.entry.stored)
            ):
                record.reconcile_waits = False
                keys.append(key)
            else:
                self._settle(record, result, now)
        return keys

    def _decide(self, key: Key, now: float) -> CycleResult | None:
        record = self.records[key]
        if record.assumed:  # Its write may be under way, and would not match another decision.
            record.stale = True
            return None
        entry, record.entry = record.entry, None
        if entry is None:
            seen = observe(key, self.store, self.rules)
            draft = classify(seen, self.store, self.rules)
            if (
                not isinstance(draft, Managed)
                or draft.frozen
                or draft.binding.placement is None
                or draft.template.uid != record.uid
            ):
                record.basis = 0
                return None
            entry = self._entry(record, seen, draft, now)
            record.basis, record.turn = _basis(entry), self.queue.turn_of(entry)
        moment = self.limits.moment(now)._replace(is_longest_starved=partial(self.queue.is_longest_starved, now))
        record.assumed = result = decide(entry, self.scheduler, self.fleet, moment)
        if result.outcome.eviction:
            self.limits.rate.spend(now)
        return result

    # Members' answers

    def heard(self, key: Key, cluster: str, now: float) -> bool:
        """Notes a member's answer, and says whether the binding's status still waits for another."""
        self._heard_at[cluster] = now
        if (record := self.records.get(key)) is None or record.debounce is None:
            return False
        record.debounce.awaited.discard(cluster)
        return record.awaits_members

    def overdue(self, now: float) -> list[Key]:
        """The bindings whose statuses have waited long enough. Each is named once."""
        keys = []
        for key, record in self.records.items():
            if (wait := record.debounce) and wait.awaited and wait.has_run_out(wait.awaited, self._heard_at, now):
                wait.awaited = set()
                keys.append(key)
        return keys

    # Records

    def _record(self, key: Key, uid: str, now: float) -> BindingRecord:
        if key not in self.records or self.records[key].uid != uid:
            self.forget(key)
            self.records[key] = BindingRecord(uid=uid, first_seen=now)
        return self.records[key]

    def _entry(self, record: BindingRecord, seen: Observation, draft: Managed, now: float) -> Entry:
        binding = self._with_latest_status(record, draft.binding) if seen.stored else draft.binding
        copies = self._copies(binding, draft.template, seen.works)
        watched = binding.shares if binding.application_failover is not None else ()
        sick = [name for name in watched if name in copies and copies[name].health == wire.UNHEALTHY]
        sick = [name for name in sick if not has_ended(binding.resource, copies[name].status)]
        record.unhealthy_since = {name: record.unhealthy_since.get(name, now) for name in sick}
        record.refusals = stuck.refusals(binding, copies, record.refusals, now)
        if record.arrival[0] != binding.affinity_name:
            record.arrival = binding.affinity_name, now
        interpreter = self.rules.interpreters.get(draft.template.raw)
        stable = draft.binding.rollout.stable_revision if draft.binding.rollout else -1
        has_stable = (name for name, work in seen.works.items() if revision_sent(work) == stable)
        return Entry(
            binding=with_endings(binding, copies),
            stored=seen.stored,
            copies=copies,
            unhealthy_since=record.unhealthy_since,
            refusals=record.refusals,
            sent_already=sent_already(seen.stored or binding, binding, seen.works, interpreter).union(has_stable),
            arrived=record.arrival[1],
            age=age_of(draft.template),
            not_before=0
            if binding.shares or not lacks_group(binding, self.store)
            else self._settles_at(binding, record, now),
        )

    def _copies(self, binding: Binding, template: Template, works: Mapping[str, Work]) -> dict[str, MemberCopy]:
        own = {name: work for name, work in works.items() if work.deleting or work.is_copy_of(template)}
        return read_copies(binding, own, self.fleet.ready, self.rules.interpreters.get(template.raw))

    def _with_latest_status(self, record: BindingRecord, binding: Binding) -> Binding:
        return binding if record.unwritten_status is None else binding.set(Binding.status, record.unwritten_status)

    def _enqueue(self, record: BindingRecord, entry: Entry) -> None:
        self._unassume(entry.binding.key, record)
        record.entry, record.basis, record.turn = entry, _basis(entry), self.queue.turn_of(entry)
        self.queue.add(record.turn)

    def _settle(self, record: BindingRecord, result: CycleResult, now: float) -> None:
        failure = result.outcome.failure
        record.errors = record.errors + 1 if failure and failure.reason == SCHEDULER_ERROR else 0
        retry = min(2.0 ** min(record.errors - 1, 16), _WAITER_SECONDS) if record.errors else _WAITER_SECONDS
        record.due = min(result.outcome.due, now + retry if failure else math.inf)
        record.outcome, record.assumed = result.outcome.settled(), None
        self.fleet.forget(result.binding.key)
        if record.stale and record.turn:
            self.queue.add(record.turn)
        record.stale = False

    def _unassume(self, key: Key, record: BindingRecord) -> None:
        if assumed := record.assumed:
            record.assumed, record.stale = None, False
            if assumed.outcome.eviction:
                self.limits.rate.refund()
            self.fleet.forget(key)

    def _withdraw(self, key: Key, record: BindingRecord, *, basis: int = 0) -> None:
        self.queue.forget(key)
        record.turn, record.entry, record.basis, record.outcome, record.due = None, None, basis, Outcome(), math.inf
        self._unassume(key, record)


def _basis(entry: Entry) -> int:
    binding = entry.binding
    ended = [name for name, copy in sorted(entry.copies.items()) if has_ended(binding.resource, copy.status)]
    purging = [
        name for name, task in binding.tasks.items() if task.purges_first and entry.copies.get(name, _AWAITED).has_work
    ]
    refusals = {name: [*each] for name, each in entry.refusals.items()}
    inputs = [binding.spec, binding.labels, binding.annotations, entry.unhealthy_since, ended, refusals, purging]
    return hash(orjson.dumps(inputs, option=orjson.OPT_SORT_KEYS))


def _grafted(decided: Binding, current: Binding) -> Binding:
    """The decision, on the binding's latest version."""
    marks = {Binding.labels: decided.labels, Binding.annotations: decided.annotations}
    return current.update({Binding.spec: decided.spec, **marks})
