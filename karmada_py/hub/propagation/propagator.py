"""The cycle of one binding: detect, place, write, render, finish evictions, report."""

import asyncio
import contextlib
import math
import time
from collections.abc import Mapping
from functools import partial

from karmada_py.api import kinds, wire
from karmada_py.api.objects import Json, Key, annotations_of, is_deleting, key_of, labels_of
from karmada_py.hub.context import HubContext
from karmada_py.hub.propagation import eviction, metrics, removal
from karmada_py.hub.propagation.binding_writer import BindingWriter
from karmada_py.hub.propagation.copies import Copy, read_copies
from karmada_py.hub.propagation.detection import Detector, Draft, frozen_draft, is_orphan, may_serve
from karmada_py.hub.propagation.patience import Patience
from karmada_py.hub.propagation.placer import Placed, Placer
from karmada_py.hub.propagation.reporter import Reporter
from karmada_py.hub.propagation.sources import Sources
from karmada_py.hub.propagation.waking import Waker
from karmada_py.hub.propagation.works import WorkWriter
from karmada_py.kube import InvalidError
from karmada_py.placement.bindings import shares_of, targets_of, tasks_of, with_completions
from karmada_py.placement.fleet import Change
from karmada_py.placement.scheduler import Scheduler
from karmada_py.placement.waiting import WaitingQueue
from karmada_py.runtime.controller import Controller
from karmada_py.runtime.process import run_together

_WORKERS = 12
_SWEEP_SECONDS = 1.0
_RETRY_FAILURES_SECONDS = 30.0


class Propagator:
    def __init__(self, context: HubContext, sources: Sources, scheduler: Scheduler, patience: Patience) -> None:
        self.controller = Controller[Key]("propagation", self._reconcile, workers=_WORKERS)
        self.placer = Placer(scheduler, context.state.fleet, context.settings)
        self.waiting = WaitingQueue()
        self._context = context
        self._state = context.state
        self._sources = sources
        self._templates = sources.templates
        self._detector = Detector(context.state, sources)
        self._works = WorkWriter(context, sources)
        self._reporter = Reporter(context, sources, patience, like_karmada=scheduler.like_karmada)
        self._patience = patience
        self._echoed: dict[Key, bool] = {}  # For each running cycle, whether `absorbs_echo` has been called.
        self._bindings = BindingWriter(context, sources.templates, self._reporter)

    async def run(self) -> None:
        revisit = partial(self.controller.add, flow="woken")
        waker = Waker(self._state, self.waiting, self._bindings, place=self._place_stored, revisit=revisit)
        with contextlib.ExitStack() as stack:
            stack.callback(self._bindings.restore_all)
            stack.callback(self._state.on_fleet_change(self._update_pause))
            stack.enter_context(waker.listening())
            await run_together(self.controller.run(), self._end_waits())

    def absorbs_echo(self, key: Key) -> bool:
        """For a change that looks like a running cycle's own write. If True, another cycle will follow in any case.

        If members are awaited, it is the one that their answers bring. So a new workload takes two cycles, not three.
        """
        if is_running := key in self._echoed:
            self._echoed[key] = True
        return is_running

    async def _end_waits(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            for key in self._patience.overdue(time.time()):
                self.controller.add(key, "overdue")

    async def _reconcile(self, key: Key) -> float | None:
        stored, works = self._state.bindings.get(key), self._works.of_binding(key)
        ref = self._detector.template_ref(key, stored, works)
        if ref is not None and not self._templates.knows(ref.type):
            return None  # It is called again when the kind is known.
        template = self._templates.get(ref) if ref else None
        if template is None or is_deleting(template) or (stored and not may_serve(stored, template)):
            self._forget(key)
            return await removal.remove(self._context, self._templates, key, ref, stored, works) if ref else None
        if stored and is_orphan(stored):
            # Owned again by a template that only the cache still has, it would be deleted with all its copies.
            if not await self._templates.is_live(template):
                return None
            await self._works.hand_over(template, works)
            works = self._works.of_binding(key)
        self._echoed[key] = False
        try:
            return await self._propagate(key, template, stored, works)
        finally:
            if self._echoed.pop(key) and not self._patience.is_waiting(key):
                self.controller.add(key, (key.namespace, False))

    async def _propagate(
        self, key: Key, template: Json, stored: Json | None, works: Mapping[str, Json]
    ) -> float | None:
        # 1. Detect and place. Nothing is awaited until the decision is charged, so no other can take its room.
        now, started = time.time(), time.monotonic()
        draft = self._detector.draft(template, stored and self._reporter.with_latest_status(stored), works)
        if draft.binding is None:
            self._forget(key)  # An earlier try at creating one may still be charged.
            await self._bindings.claim(template, draft)
            return None
        draft, placed = self._within_quota(draft, stored, self._place(key, draft, draft.binding, works, now))
        self._wait_if_failed(key, placed, now)

        # 2. Write the claim and the binding, and then the Works.
        try:
            template, binding = await self._bindings.store(template, draft, stored, placed, now)
        except InvalidError as error:
            draft = frozen_draft(draft.template, draft.policy, stored, f"The hub refused its binding: {error}")
            placed = Placed(draft.binding or {})
            template, binding = await self._bindings.store(template, draft, stored, placed, now)
        if placed.decision and placed.decision.trigger:
            metrics.count_attempt(placed.decision, time.monotonic() - started)
        failures = await self._works.sync(draft, template, binding, works)
        copies = self._copies(binding, self._works.of_binding(key), failures)

        # 3. Let old copies go once their replacements are healthy, and report.
        if not draft.frozen and await self._finish_evictions(binding, placed, copies, now):
            return None
        current = {name: copies[name] for name in targets_of(binding)}
        problem = await self._reporter.report(draft, template, binding, placed, current, now)
        retry = now + _RETRY_FAILURES_SECONDS if failures or problem or key in self._bindings.unclaimed else math.inf
        due = min(placed.due, retry, *map(eviction.purge_time, tasks_of(binding)))
        return None if due == math.inf else max(due - time.time(), 0.01)

    def _place(self, key: Key, draft: Draft, binding: Json, works: Mapping[str, Json], now: float) -> Placed:
        ahead = self._bindings.awaiting_turn(key)
        if draft.frozen:
            placed = Placed(binding)
        elif ahead and _basis(ahead.binding) == _basis(binding):
            placed = ahead
        else:
            self._bindings.restore(key)
            placed = self.placer.place(binding, self._copies(binding, works, {}), now)
        if placed.decision and placed.decision.scheduled and placed.decision.trigger:
            placed.binding = with_completions(placed.binding, draft.template)
        return placed

    def _within_quota(self, draft: Draft, stored: Json | None, placed: Placed) -> tuple[Draft, Placed]:
        """A failed decision leaves the replicas where they are, but must not let larger pods through to them."""
        if stored and placed.failure and (refusal := self.placer.over_quota(placed.binding)):
            problem = f"Its larger pods are held back: {refusal.message}"
            draft = frozen_draft(draft.template, draft.policy, stored, problem)
            return draft, Placed(draft.binding or {}, refusal, conditions=placed.conditions)
        return draft, placed

    def _wait_if_failed(self, key: Key, placed: Placed, now: float) -> None:
        if failure := placed.failure:
            placed.due = min(placed.due, now + self.waiting.park(placed.binding, failure))
        else:
            self.waiting.forget(key)

    def _copies(self, binding: Json, works: Mapping[str, Json], failures: Mapping[str, str]) -> dict[str, Copy]:
        return read_copies(binding, works, self._state.fleet.clusters, failures)

    async def _finish_evictions(self, binding: Json, placed: Placed, copies: Mapping[str, Copy], now: float) -> bool:
        if not (tasks := tasks_of(binding)):
            return False
        shares, replicas = shares_of(binding), binding["spec"].get("replicas") or 0
        complete = sum(shares.values()) >= replicas and not (placed.decision and not placed.decision.scheduled)
        replacements = [copies[name] for name in shares] if complete else []
        finished = [
            task for task in tasks if eviction.is_finished(task, copies.get(task["fromCluster"]), replacements, now)
        ]
        if not finished:
            return False
        key, targets = key_of(binding), targets_of(binding)
        works = self._works.of_binding(key)
        await self._context.client.delete_each(
            kinds.WORK,
            [works[name] for task in finished if (name := task["fromCluster"]) in works and name not in targets],
        )
        remaining = eviction.with_tasks(binding, [task for task in tasks if task not in finished])
        self._state.bindings.observe(await self._context.client.update(self._state.bindings.kind(key), remaining))
        return True

    def _place_stored(self, stored: Json) -> Placed:
        binding = self._reporter.with_latest_status(stored)
        return self.placer.place(
            binding, self._copies(binding, self._works.of_binding(key_of(stored)), {}), time.time()
        )

    def _update_pause(self, change: Change) -> None:
        if change.cluster:
            self.placer.pause.update(time.time())

    def _forget(self, key: Key) -> None:
        self._bindings.restore(key)
        self._bindings.unclaimed.discard(key)
        self.waiting.forget(key)
        self.placer.forget(key)
        self._reporter.forget(key)


def _basis(binding: Json) -> tuple[object, ...]:
    """What a decision was made from."""
    asked = {
        field: value for field, value in binding["spec"].items() if field not in ("clusters", "gracefulEvictionTasks")
    }
    return (
        asked,
        binding["metadata"].get("resourceVersion"),
        labels_of(binding),
        annotations_of(binding).get(wire.TEMPLATE_DIGEST),
    )
