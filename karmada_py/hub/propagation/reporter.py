"""Writes statuses, as few times as it can: while members are about to answer, the write waits for them."""

from collections.abc import Mapping
from dataclasses import dataclass

from karmada_py.api import wire
from karmada_py.api.conditions import find_condition
from karmada_py.api.objects import Json, Key, dig, key_of
from karmada_py.errors import KarmadaError
from karmada_py.hub.context import HubContext
from karmada_py.hub.propagation import metrics, summary
from karmada_py.hub.propagation.copies import Copy
from karmada_py.hub.propagation.detection import Draft
from karmada_py.hub.propagation.patience import Patience, cannot_wait
from karmada_py.hub.propagation.placer import Placed
from karmada_py.hub.propagation.sources import Sources
from karmada_py.kube import ForbiddenError, InvalidError
from karmada_py.placement.bindings import shares_of


@dataclass
class _Unwritten:
    uid: str
    scheduling: Json
    decided: bool


class Reporter:
    def __init__(self, context: HubContext, sources: Sources, patience: Patience, *, like_karmada: bool) -> None:
        self._context = context
        self._sources = sources
        self._like_karmada = like_karmada
        self._unwritten: dict[Key, _Unwritten] = {}
        self._patience = patience

    def forget(self, key: Key) -> None:
        self._unwritten.pop(key, None)
        self._patience.end(key)

    def with_latest_status(self, binding: Json) -> Json:
        """The scheduler must see what it has said, whether or not that is written yet."""
        unwritten = self._unwritten.get(key_of(binding))
        return (
            {**binding, "status": unwritten.scheduling}
            if unwritten and unwritten.uid == binding["metadata"]["uid"]
            else binding
        )

    def remember(self, binding: Json, placed: Placed, now: float) -> None:
        key = key_of(binding)
        decided = bool(placed.decision and placed.decision.trigger and placed.decision.scheduled)
        decided |= key in self._unwritten and self._unwritten[key].decided
        self._unwritten[key] = _Unwritten(binding["metadata"]["uid"], summary.scheduling_status(placed, now), decided)

    async def report(
        self, draft: Draft, template: Json, binding: Json, placed: Placed, copies: Mapping[str, Copy], now: float
    ) -> str:
        """Follows `remember`. Returns the problem that it reported, if the members' statuses met one."""
        key = key_of(binding)
        unwritten = self._unwritten[key]
        scheduled = {**binding, "status": unwritten.scheduling}
        if awaited := [name for name, copy in copies.items() if copy.awaited]:
            urgent = bool(placed.failure) or cannot_wait(binding, scheduled, copies)
            if self._patience.holds_back(key, awaited, now, urgent=urgent):
                return ""
        elif (since := self._patience.end(key)) is not None:
            metrics.PROPAGATION_SECONDS.observe(now - since)

        problem = draft.frozen or await self._write_template_status(template, copies)
        priority = dig(binding, "spec", "schedulePriority", "priority")
        ignored = summary.ignored_fields(draft.policy, priority=priority, like_karmada=self._like_karmada)
        try:
            status = summary.binding_status(scheduled, placed, copies, problem, ignored, now)
            written = await self._write_status(binding, status)
        except InvalidError as error:
            problem = problem or f"The hub refused the members' statuses: {error}"
            brief = {name: copy._replace(status=None) for name, copy in copies.items()}
            status = summary.binding_status(scheduled, placed, brief, problem, ignored, now)
            written = await self._write_status(binding, status)
        if written:
            failed = bool(problem) or any(copy.failed for copy in copies.values())
            self._announce(template, binding, {"status": status}, decided=unwritten.decided, failed=failed)
        del self._unwritten[key]
        return problem

    async def _write_status(self, binding: Json, status: Json) -> bool:
        if status == binding.get("status", {}):
            return False
        bindings = self._context.state.bindings
        bindings.observe(await self._context.client.replace_status(bindings.kind(key_of(binding)), binding, status))
        return True

    async def _write_template_status(self, template: Json, copies: Mapping[str, Copy]) -> str:
        """Returns what went wrong, if trying again at once would not help."""
        try:
            status = summary.template_status(template, self._sources.interpreters.get(template), copies)
        except KarmadaError as error:
            return str(error)
        try:
            if status is not None:
                await self._sources.templates.write_status(template, status)
        except (InvalidError, ForbiddenError) as error:
            return f"The hub refused the combined status: {error}"
        return ""

    def _announce(self, template: Json, before: Json, after: Json, *, decided: bool, failed: bool) -> None:
        """One event, on the template, for each thing that has changed for the user."""
        events = self._context.events
        if decided:
            shares = ", ".join(f"{name}={count}" if count else name for name, count in shares_of(before).items())
            events.normal(template, "ScheduleBindingSucceed", f"Placed in {shares}.")
        warnings = {
            (wire.SCHEDULED, "False"): "ScheduleBindingFailed",
            (wire.EVICTION_BLOCKED, "True"): wire.EVICTION_BLOCKED,
            (wire.REPLICAS_STUCK, "True"): wire.REPLICAS_STUCK,
            (wire.EVICTING, "True"): "EvictWorkloadFromCluster",
            **({(wire.FULLY_APPLIED, "False"): "SyncWorkFailed"} if failed else {}),
        }
        for (type_, bad), reason in warnings.items():
            old, new = find_condition(before, type_) or {}, find_condition(after, type_) or {}
            telling = "message" if type_ == wire.FULLY_APPLIED else "reason"
            if new.get("status") == bad and (old.get("status"), old.get(telling)) != (bad, new[telling]):
                (events.normal if type_ == wire.EVICTING else events.warning)(template, reason, new["message"])
