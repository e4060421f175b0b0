"""Reconciles one binding at a time: asks the core what is needed, and writes that. It decides nothing itself."""

import asyncio
import logging
import math
import time
from dataclasses import replace
from typing import assert_never

from karmada_py.api import kinds, wire
from karmada_py.api.conditions import condition, with_condition
from karmada_py.api.objects import Key, pack
from karmada_py.api.views import Binding, Template, TemplateRef, Work
from karmada_py.errors import KarmadaError
from karmada_py.hub.context import HubContext
from karmada_py.hub.deletion import delete_works
from karmada_py.hub.propagation import metrics
from karmada_py.hub.propagation.pod_security import PodSecurity
from karmada_py.hub.propagation.rollouts import RolloutWriter
from karmada_py.hub.propagation.scheduling_loop import SchedulingLoop
from karmada_py.hub.propagation.sources import Sources
from karmada_py.kube import ConflictError, ForbiddenError, InvalidError, NotFoundError
from karmada_py.placement.binding.classify import Absent, Deleted, Managed, Orphaned, Unmatched, Unsynced, classify
from karmada_py.placement.binding.observation import Observation, observe
from karmada_py.placement.binding.plan import Plan, plan_adoption, plan_cleanup
from karmada_py.placement.binding.policy_matching import marks_patch
from karmada_py.placement.binding.status import Report
from karmada_py.placement.core import NEEDED_COPY_SECONDS, RETRY_SECONDS, Core
from karmada_py.runtime.controller import Controller

log = logging.getLogger(__name__)

_WORKERS = 32
_RECHECK_SECONDS = 0.5
_UNSERVED_SECONDS = 60.0
_SLOW_RENDER_SECONDS = 0.1
_MAX_WORK_BYTES = 3 * 2**19 - 8192  # What etcd takes by default, less room for the member's answer.


class BindingController:
    def __init__(self, context: HubContext, core: Core, sources: Sources, scheduling: SchedulingLoop) -> None:
        self.queue = Controller[Key]("propagation", self._reconcile, workers=_WORKERS)
        self._client, self._state, self._events = context.client, context.state, context.events
        self._core, self._scheduling = core, scheduling
        self._templates = sources.templates
        self._rollouts = RolloutWriter(context, core, sources.stored_revisions)
        self._pod_security = PodSecurity(context, core.rules.interpreters)

    async def _reconcile(self, key: Key) -> float | None:
        core = self._core
        seen = observe(key, core.store, core.rules)
        situation = classify(seen, core.store, core.rules)
        if not isinstance(situation, Managed | Unsynced):
            core.forget(key)
            await self._rollouts.delete(core.abandoned_revisions(seen))
        match situation:
            case Unsynced():
                await self._report_unlisted(seen.stored)
                return None
            case Absent():
                return None
            case Deleted(ref):
                removable = core.without_needed_copies(seen, ref)
                again = await self._clean_up(removable, ref) if removable.works or seen.stored else None
                return again or (None if removable == seen else NEEDED_COPY_SECONDS)
            case Orphaned():
                return await self._adopt(seen, situation)
            case Unmatched(template, marked):
                await self._mark(template, marked)
                return None
            case Managed():
                plan = core.plan(seen, situation, now := time.time())
                if plan is None and await self._scheduling.decides(key):
                    plan = core.plan(seen, situation, now := time.time())
                return await self._apply(plan, now) if plan else None
        assert_never(situation)

    async def _apply(self, plan: Plan, now: float) -> float | None:
        key = plan.binding.key
        record = self._core.records[key]
        record.saw_own_write = False
        try:
            if (stored := await self._store(plan, now)) is None:
                return 0
            plan, failures = await self._dispatch(await self._rollouts.advance(stored, now))
            removals, report = self._core.report(plan, failures, now)
            await delete_works(self._client, removals)
            problem = await self._report(report, now) if report else ""
        finally:
            # If members are awaited their answers bring the next reconcile, so that a new workload needs no third.
            if record.saw_own_write and not record.awaits_members:
                self.queue.add(key, (key.namespace, False))
            record.saw_own_write = None
        retry = now + RETRY_SECONDS if failures or problem or record.patch_refused else math.inf
        due = min(retry, self._core.requeue_at(plan, now))
        return None if due == math.inf else max(due - time.time(), 0.01)

    async def _store(self, plan: Plan, now: float) -> Plan | None:
        """Writes the template's marks and the binding, where they differ. None if the binding was refused."""
        started = time.monotonic()
        if plan.stored and not plan.changes_binding:
            template = await self._mark_managed(plan)
            return replace(self._stored(plan, plan.stored, started, now), template=template)
        marked, binding = await asyncio.gather(
            self._mark_managed(plan), self._save(plan.binding), return_exceptions=True
        )
        if isinstance(binding, InvalidError | ForbiddenError) and plan.outcome.decision and not plan.frozen:
            self._core.refused(plan, f"The hub refused its binding: {binding}", now)
            return None
        if isinstance(binding, BaseException):
            raise binding  # The write may have happened all the same, so the decision keeps its room.
        plan = self._stored(plan, binding, started, now)
        if isinstance(marked, BaseException):
            raise marked
        return replace(plan, template=marked)

    def _stored(self, plan: Plan, binding: Binding, started: float, now: float) -> Plan:
        for line in plan.log_lines():
            log.info(line.what, extra={"binding": str(binding.key), "cause": line.cause, "clusters": line.clusters})
        metrics.count_outcome(plan.outcome, time.monotonic() - started)
        return self._core.stored(plan, binding, now)

    async def _mark_managed(self, plan: Plan) -> Template:
        record = self._core.records[plan.binding.key]
        record.patch_refused = False
        try:
            return await self._mark(plan.template, plan.marked)
        except (InvalidError, ForbiddenError):  # It is full, or guarded. Its binding remembers the policy.
            record.patch_refused = True
            return plan.marked

    async def _mark(self, template: Template, marked: Template) -> Template:
        if (patch := marks_patch(template, marked)) is None:
            return template
        result = "error"
        try:
            patched, result = await self._templates.amend(template, patch), "success"
        except NotFoundError as error:
            raise ConflictError(error.code, error.reason, "the template has just been deleted") from None
        finally:
            metrics.POLICY_APPLY_ATTEMPTS.labels(result).inc()
        return patched

    async def _save(self, binding: Binding) -> Binding:
        written = await self._client.save(self._state.bindings.kind(binding.key), binding.raw)
        self._state.bindings.observe(written)
        return Binding(written)

    async def _save_work(self, work: Work) -> Work:
        if len(pack(work.raw | {"status": None})) > _MAX_WORK_BYTES:
            raise InvalidError(413, "RequestEntityTooLarge", "etcd could not hold the Work with its status")
        written = await self._client.save(kinds.WORK, work.raw)
        self._state.works.observe(written)
        return Work(written)

    async def _dispatch(self, plan: Plan) -> tuple[Plan, dict[str, str]]:
        """Returns the plan with its Works as they now are, and why each cluster that is not up to date is not."""
        dispatch, writes, failures = self._core.dispatch(plan), {}, {}
        await delete_works(self._client, dispatch.removals())
        for each in dispatch.deleted_config_maps():
            await self._save_work(each)
        started = began = time.monotonic()
        for cluster, work, failure in dispatch.updates():
            spent = time.monotonic() - began
            if why := await self._pod_security.refusal(work) if work else failure:
                failures[cluster] = why
            elif work:
                writes[cluster] = work
            if spent > _SLOW_RENDER_SECONDS:
                await asyncio.sleep(spent)  # A slow script or override leaves half the time to the Lease and the rest.
            began = time.monotonic()
        plan = replace(plan, waiting=dispatch.waiting) if dispatch.waiting else plan
        if not writes:
            return plan, failures
        replies = await asyncio.gather(*map(self._save_work, writes.values()), return_exceptions=True)
        works = dict(plan.works)
        for cluster, reply in zip(writes, replies, strict=True):
            if isinstance(reply, InvalidError | ForbiddenError):
                failures[cluster] = f"the hub refused its Work ({reply.code} {reply.reason})"
            elif isinstance(reply, BaseException):
                raise reply
            else:
                works[cluster] = reply
        metrics.WORK_SYNC_SECONDS.labels("error" if failures else "success").observe(time.monotonic() - started)
        return replace(plan, works=works), failures

    async def _report(self, report: Report, now: float) -> str:
        """Returns the problem that it reported, if there is one."""
        if not report.problem:
            unlisted = self._templates.problem(report.plan.template.ref.type)
            report = replace(report, problem=unlisted or await self._write_template_status(report, now))
        try:
            await self._write_status(report, now)
        except InvalidError as error:
            report = report.without_member_statuses(f"The hub refused the members' statuses: {error}")
            await self._write_status(report, now)
        if (since := self._core.reported(report)) is not None:
            metrics.PROPAGATION_SECONDS.observe(now - since)
        return report.problem

    async def _report_unlisted(self, binding: Binding | None) -> None:
        """For a kind that has not been listed since the term began, so that there is no template to go by."""
        if binding and (problem := self._templates.problem(binding.template.type)):
            failed = condition(wire.FULLY_APPLIED, False, "FullyAppliedFailed", problem, generation=binding.generation)
            status = binding.status | {"conditions": with_condition(binding.conditions, failed, time.time())}
            if status != binding.status:
                await self._client.replace_status(self._state.bindings.kind(binding.key), binding.raw, status)

    async def _write_template_status(self, report: Report, now: float) -> str:
        """Returns what went wrong, if trying again at once would not help."""
        try:
            status = report.template_status(now)
        except KarmadaError as error:
            return str(error)
        try:
            if status is not None:
                await self._templates.write_status(report.plan.template, status)
        except (InvalidError, ForbiddenError) as error:
            return f"The hub refused the combined status: {error}"
        return ""

    async def _write_status(self, report: Report, now: float) -> None:
        binding, bindings = report.plan.binding, self._state.bindings
        if (status := report.binding_status(now)) != binding.status:
            bindings.observe(
                written := await self._client.replace_status(bindings.kind(binding.key), binding.raw, status)
            )
            for reason, message, warns in report.events(Binding(written)):
                if warns or binding.last_scheduled or self._events.has_routine_allowance():
                    (self._events.warning if warns else self._events.normal)(report.plan.template.raw, reason, message)

    async def _adopt(self, seen: Observation, orphaned: Orphaned) -> float | None:
        # Owned again by a template that only the cache still has, it would be deleted with all its copies.
        live = await self._templates.fetch(orphaned.template.ref)
        if live is None or live.deleting or live.uid != orphaned.template.uid:
            return None
        adoption = plan_adoption(orphaned, seen.works)
        for work in adoption.works:
            await self._save_work(work)
        await self._save(adoption.binding)
        return 0

    async def _clean_up(self, seen: Observation, ref: TemplateRef) -> float | None:
        key, kind = seen.key, self._state.bindings.kind(seen.key)
        template = await self._templates.fetch(ref)
        if latest := seen.stored and await self._client.get(kind, key.name, key.namespace):
            self._state.bindings.observe(latest)
        cleanup = plan_cleanup(seen, template, Binding(latest) if latest else None)
        await delete_works(self._client, cleanup.removals)
        if cleanup.binding and cleanup.binding.deleting:
            await self._client.remove_finalizer(kind, cleanup.binding.raw, wire.binding_marks(key.namespace).finalizer)
        elif cleanup.binding:
            await self._client.delete_each(kind, [cleanup.binding.raw])
        if cleanup.cache_lags:
            return _RECHECK_SECONDS if self._templates.serves(ref.type) else _UNSERVED_SECONDS
        return None
