"""The hub process in the model: the real core, caches that lag, and reconciles that can be cut off at any write."""

import math
from dataclasses import replace

from karmada_py.api import wire
from karmada_py.api.objects import Key
from karmada_py.api.views import Binding, Template, TemplateRef, Work
from karmada_py.api.views.revision import Revision
from karmada_py.offline.memory_store import MemoryStore
from karmada_py.placement.binding.classify import Deleted, Managed, Unmatched, classify
from karmada_py.placement.binding.observation import Rules, observe
from karmada_py.placement.binding.plan import plan_cleanup
from karmada_py.placement.binding.rollout_step import with_rollout
from karmada_py.placement.cache.fleet import FleetCache
from karmada_py.placement.core import NEEDED_COPY_SECONDS, Core
from tests.model.objects import StaleWriteError, address

BINDING = "ResourceBinding"


class Hub:
    """One process. A restart makes another."""

    def __init__(self, objects, scheduler, settings, clock, priorities):
        self.objects, self.store, self.fleet = objects, MemoryStore(), FleetCache(trusts_totals=False)
        rules = Rules(scheduler.strategies.overrides(), priorities.get)
        self.core = Core(self.store, rules, self.fleet, scheduler, settings)
        self.dirty, self.running, self.timers = {}, {}, {}
        self.log, self.events, self.revision_refusal = [], [], ""
        self.write_fate = lambda: None  # May return "lost" or "unanswered".
        self._clock, self._versions = clock, {}
        objects.unheard.clear()
        for where, obj in objects.stored.items():
            self._hear(where, int(obj["metadata"]["resourceVersion"]), obj)
        self.fleet.subscribe(self._fleet_changed)
        self.core.resume(self.store.bindings.values(), [Work(each).binding for each in objects.all("Work")], clock())

    def hear(self, kind):
        self._hear(*self.objects.unheard[kind].popleft())

    def schedule(self):
        self._add(self.core.run_cycle(self._clock()))

    def fire_timers(self):
        now = self._clock()
        due = [key for key, at in self.timers.items() if at <= now]
        self.timers = {key: at for key, at in self.timers.items() if at > now}
        self._add([*due, *self.core.overdue(now)])

    def startable(self):
        return [key for key in self.dirty if key not in self.running]

    def advance(self, key):
        """Takes a reconcile as far as its next write."""
        if key not in self.running:
            del self.dirty[key]
            self.running[key] = self._reconcile(key)
        try:
            next(self.running[key])
        except (StopIteration, StaleWriteError) as end:
            del self.running[key]
            if isinstance(end, StaleWriteError):
                self._add_at(key, self._clock() + 1)

    def _add(self, keys):
        self.dirty |= dict.fromkeys(sorted(keys) if isinstance(keys, set) else keys)

    def _add_at(self, key, due):
        if due < self.timers.get(key, math.inf):
            self.timers[key] = due

    def _fleet_changed(self, change):
        self.core.fleet_changed(change, self._clock())
        self._add(change.bindings)

    def _hear(self, where, version, obj):
        (kind, key), rules = where, self.core.rules
        if version <= self._versions.get(where, 0):
            return
        self._versions[where] = version
        if kind == "Cluster":
            self.fleet.set_cluster(obj) if obj else self.fleet.remove_cluster(key.name)
        elif kind == "CapacityReport":
            is_encoded = obj and isinstance(obj["spec"], dict)
            self.fleet.set_report(obj) if is_encoded else self.fleet.use_report(key.name, obj and obj["spec"])
        elif kind == "FederatedResourceQuota":
            self.fleet.set_quota(obj) if obj else self.fleet.remove_quota(key)
        elif kind.endswith("Policy"):
            (rules.policies if kind.endswith("PropagationPolicy") else rules.overrides).set(key, obj)
            self._add(TemplateRef.of(each).binding for each in self.objects.stored.values() if is_template(each))
        elif kind == BINDING:
            self._hear_binding(key, obj and Binding(obj))
        elif kind == "ControllerRevision":
            self.store.set_revision(key, obj and Revision(obj))
            self._add(set(self.store.bindings))
        elif kind == "Work":
            work = Work(obj) if obj else self.store.work(key)
            self.store.set_work(key, obj and work)
            if work:
                self.core.count_works(work.binding)
                self.core.heard(work.binding, work.cluster, self._clock())
                self._add([work.binding, *self._staged_users(work.binding)])
        else:
            ref = TemplateRef.of(obj) if obj else next(iter(self.store.templates_of(_binding_key(kind, key))), None)
            if ref:
                self.store.set_template(ref, obj and Template(obj))
                self._add([ref.binding, *self.store.dependents(ref.binding)])

    def _staged_users(self, key):
        return [each for each in self.store.dependents(key) if self.store.binding(each).stages]

    def _hear_binding(self, key, new):
        old = self.store.binding(key)
        self.store.set_binding(key, new)
        self.fleet.set_binding(new) if new else self.fleet.remove_binding(key)
        self.core.count_works(key)
        self._add([key, *(ref.binding for each in (old, new) if each for ref in each.dependencies())])

    def _write(self, write, *arguments, **options):
        yield
        if (fate := self.write_fate()) == "lost":
            raise StaleWriteError
        written = write(*arguments, **options)
        yield
        if fate == "unanswered":
            raise StaleWriteError
        if written:
            self._hear(address(written), int(written["metadata"]["resourceVersion"]), written)
        return written

    def _save(self, view, **options):
        return type(view)((yield from self._write(self.objects.save, view.raw, **options)))

    def _remove(self, removals):
        for removal in removals:
            yield from self._write(self._mark, removal)
            yield from self._write(self.objects.delete, removal.work.raw)
            self.log.append(("deleted", removal.cause, removal.work.cluster))

    def _mark(self, removal):
        if (stored := self.objects.get("Work", removal.work.key)) and Work(stored).uid == removal.work.uid:
            work = Work(stored).annotated(wire.REMOVAL_CAUSE, removal.cause)
            self.objects.save((work.set(Work.preserves, True) if removal.spares_object else work).raw)

    def _reconcile(self, key):
        core, now = self.core, self._clock()
        seen = observe(key, self.store, core.rules)
        situation = classify(seen, self.store, core.rules)
        if isinstance(situation, Managed):
            if plan := core.plan(seen, situation, now):
                yield from self._apply(plan, now)
            return
        core.forget(key)
        for revision in core.abandoned_revisions(seen):
            yield from self._write(self.objects.delete, revision.raw)
        if isinstance(situation, Unmatched) and situation.marked != situation.template:
            yield from self._save(situation.marked)
        elif isinstance(situation, Deleted):
            template, binding = (
                self.objects.get(situation.ref.type.kind, situation.ref.key),
                self.objects.get(BINDING, key),
            )
            if (removable := core.without_needed_copies(seen, situation.ref)) != seen:
                self._add_at(key, now + NEEDED_COPY_SECONDS)
            cleanup = plan_cleanup(removable, template and Template(template), binding and Binding(binding))
            yield from self._remove(cleanup.removals)
            if cleanup.binding:
                yield from self._write(self.objects.delete, cleanup.binding.raw, finalized=cleanup.binding.deleting)
            if cleanup.cache_lags:
                self._add_at(key, now + 1)

    def _step(self, plan, now):
        if (step := self.core.step(plan, now)) is None:
            return plan
        if step.revision and self.revision_refusal:
            step = self.core.step(plan, now, self.revision_refusal)
        elif step.revision:
            yield from self._save(step.revision)
        binding = plan.binding
        if step.must_precede_works(binding):
            status = with_rollout(binding.status, step.rollout, now)
            binding = yield from self._save(binding.set(Binding.status, status), status=True)
            self.events += step.events
        for revision in step.obsolete:
            yield from self._write(self.objects.delete, revision.raw)
        return step.applied_to(plan, binding)

    def _apply(self, plan, now):
        core = self.core
        binding = (yield from self._save(plan.binding)) if plan.changes_binding else plan.stored
        self.log += plan.log_lines()
        plan = core.stored(plan, binding, now)
        if plan.marked != plan.template:
            plan = replace(plan, template=(yield from self._save(plan.marked)))
        plan = yield from self._step(plan, now)
        binding, dispatch, works, failures = plan.binding, core.dispatch(plan), dict(plan.works), {}
        for work in list(dispatch.deleted_config_maps()):
            yield from self._save(work)
        yield from self._remove(dispatch.removals())
        for cluster, work, failure in list(dispatch.updates()):
            if work:
                works[cluster] = yield from self._save(work)
            elif failure:
                failures[cluster] = failure
        removals, report = core.report(plan := replace(plan, works=works, waiting=dispatch.waiting), failures, now)
        yield from self._remove(removals)
        if report:
            if (status := report.binding_status(now)) != binding.status:
                self.events += report.events((yield from self._save(binding.set(Binding.status, status), status=True)))
            core.reported(report)
        self._add_at(binding.key, core.requeue_at(plan, now))


def is_template(obj):
    return obj["kind"] != "ControllerRevision" and not obj["apiVersion"].partition("/")[0].endswith(
        ("karmada.io", "karmada-py.io")
    )


def _binding_key(kind, key):
    return Key(key.namespace, f"{key.name}-{kind.lower()}")
