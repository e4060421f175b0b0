"""The Works that a stored binding calls for. A cluster whose Work cannot be rendered keeps its last good one."""

import contextlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from karmada_py.api import wire
from karmada_py.api.objects import Json, Key
from karmada_py.api.views import Binding, Work
from karmada_py.api.views.preemption import PREEMPTOR
from karmada_py.errors import KarmadaError, RefusedError, explain_failure
from karmada_py.placement import removal, rollout, storage
from karmada_py.placement.binding import allowance
from karmada_py.placement.binding.builder import bare_binding
from karmada_py.placement.binding.observation import Rules, Store
from karmada_py.placement.binding.plan import Plan
from karmada_py.placement.binding.portions import portions
from karmada_py.placement.binding.staged_sources import Source, Sources
from karmada_py.placement.cache.clusters import ClusterView
from karmada_py.placement.cache.fleet import FleetCache
from karmada_py.placement.removal import Removal
from karmada_py.placement.request import Request
from karmada_py.placement.work_status import MemberCopy
from karmada_py.workloads.endings import has_ended, runs_once
from karmada_py.workloads.render import Destination, dispatch_flags, updated_work


class WorkUpdate(NamedTuple):
    cluster: str
    work: Work | None = None  # None if there is nothing to write.
    failure: str = ""  # Why the cluster cannot be brought up to date.


def missing_overrides(plan: Plan, rules: Rules) -> str:
    overrides, namespace = rules.overrides, plan.binding.key.namespace
    needed = plan.policy.dependent_overrides if plan.policy else ()
    missing = [name for name in needed if Key(namespace, name) not in overrides and Key("", name) not in overrides]
    return f"waiting for the override policy {', '.join(missing)} (dependentOverrides)" if missing else ""


class Dispatch:
    def __init__(self, plan: Plan, store: Store, rules: Rules, fleet: FleetCache) -> None:
        self.waiting: list[str] = []  # Once `updates` has ended: the clusters that keep their pod template for now.
        self._plan, self._template, self._binding, self._works = plan, plan.template, plan.binding, plan.works
        self._store, self._rules, self._fleet = store, rules, fleet
        self._blocker = plan.frozen or missing_overrides(plan, rules)
        self._sources = Sources(plan, store, rules)
        self._dispatched = plan.binding.dispatched

    def removals(self) -> list[Removal]:
        """The Works that go before any is written: an earlier template's, and those under `purgeMode: Directly`."""
        if self._blocker:
            return []
        outdated = removal.of_deleted_template(self._works.values(), self._template)
        return [*outdated, *removal.of_purged_copies(self._binding, self._works)]

    def updates(self) -> Iterator[WorkUpdate]:
        """One cluster at a time, so that the caller can pause after a slow script or override."""
        binding, template = self._binding, self._template
        if self._blocker:
            yield from (WorkUpdate(name, failure=self._blocker) for name in binding.targets)
            return
        if self._plan.settles_at:
            return
        awaited, wanted = self._awaited_purge(), {}
        is_paced = binding.is_divided and len({*binding.targets, *self._works}) > 1 and allowance.rolls(template)
        for name in {**binding.targets, **self._works}:
            try:
                if name not in binding.targets:
                    yield self._update(name, self._as_sent(name))
                elif awaited:
                    yield WorkUpdate(name, failure=awaited)
                elif not (work := self._wanted(name)) or work.suspended or not is_paced:
                    yield self._update(name, work)
                elif self._may_have_unknown_pods(name):
                    yield self._update(name, work.observing())
                else:
                    wanted[name] = work
                    yield WorkUpdate(name)
            except Exception as error:
                yield WorkUpdate(name, failure=explain_failure(error))
        yield from self._paced(wanted) if wanted else ()

    def deleted_config_maps(self) -> Iterator[Work]:
        """The Works to write for those that a revision names. With no template, they have no binding to do it."""
        binding, is_sending = self._binding, self._plan.rollout and not self._blocker
        for name in binding.targets.keys() & self._fleet.clusters.keys() if is_sending else ():
            if (view := self._fleet.clusters[name]).deleting or binding.is_suspended_in(name):
                continue
            with contextlib.suppress(KarmadaError):  # The workload's own Work tells of a revision that is missing.
                for source in self._sources.deleted_config_maps(name):
                    sent = self._store.work(source.template.ref.work(name))
                    if not (sent and (sent.deleting or source.marks.items() <= sent.annotations.items())):
                        own = bare_binding(source.template, None).set(
                            Binding.conflict_resolution, binding.conflict_resolution
                        )
                        yield self._rendered(source, own, view, sent, replicas=None)

    def _paced(self, wanted: Mapping[str, Work]) -> list[WorkUpdate]:
        try:
            paced = allowance.paced(self._binding, self._template, self._works, wanted, self._plan.copies, self._surge)
            self.waiting = sorted(name for name, work in paced.items() if work is None)
            held = {name: self._held(name, wanted[name]) for name in self.waiting}
            return [self._update(name, work) for name, work in {**wanted, **paced, **held}.items()]
        except Exception as error:
            return [WorkUpdate(name, failure=explain_failure(error)) for name in wanted]

    def _may_have_unknown_pods(self, cluster: str) -> bool:
        if sent := self._works.get(cluster):
            return sent.only_observes and not sent.is_acknowledged
        return not self._plan.is_new and allowance.needs_turns(self._binding, self._template)

    def _held(self, cluster: str, wanted: Work) -> Work | None:
        return wanted.observing() if self._works[cluster].is_unwritten else self._as_sent(cluster)

    def _surge(self, cluster: str) -> allowance.Surge:
        capacity, request = self._fleet.clusters[cluster].capacity, Request.of(self._binding).on(cluster)
        is_pending = request.key in capacity.reserved and bool(capacity.counts(request.key).unschedulable)
        return allowance.Surge(capacity.room(request) + capacity.headroom(request) > 0, is_pending)

    def _update(self, cluster: str, work: Work | None) -> WorkUpdate:
        if work is None:
            return WorkUpdate(cluster)
        if (sent := self._existing(cluster)) and not work.suspended:
            work = storage.retaining(work, sent, self._plan.copies.get(cluster, MemberCopy()), self._binding)
        return WorkUpdate(cluster, None if work == sent else work)

    def _awaited_purge(self) -> str:
        """A member that turns the hub away is alive, and so is its copy. A preempted job waits for its pods too."""
        binding, clusters = self._binding, self._fleet.clusters
        purged = (name for name, task in binding.tasks.items() if task.purges_first and name not in binding.targets)
        for name in purged:
            is_there = name in self._works or (binding.tasks[name].producer == PREEMPTOR and runs_once(binding.kind))
            if is_there and name in clusters and (clusters[name].ready or clusters[name].turns_us_away):
                why = "" if clusters[name].ready else ", which takes a credential that it accepts"
                return f"waiting for the copy in {name} to be removed{why}"
        return ""

    def _existing(self, cluster: str) -> Work | None:
        return self._works.get(cluster) or self._store.work(self._template.ref.work(cluster))

    def _wanted(self, cluster: str) -> Work | None:
        template, binding, view = self._template, self._binding, self._fleet.clusters.get(cluster)
        existing = self._existing(cluster)
        if view is None or (existing.deleting if existing else view.deleting or cluster in binding.lost_in):
            return None
        if existing and existing.binding != binding.key and not existing.is_standing:
            raise RefusedError(f"the name of its Work, {existing.key}, is taken by another")
        if cluster in self._works and (
            binding.is_suspended_in(cluster) or not self._works[cluster].is_copy_of(template)
        ):
            return self._as_sent(cluster)
        if (after := self._after(existing)) is None:
            return None
        replicas = None if binding.targets[cluster] is None else self._dispatched[cluster]
        source = self._sources.of(cluster, existing)
        parts = (
            self._portions if source.template is template else portions(binding, source.template, self._fleet.relations)
        )
        work = self._rendered(
            source, binding, view, existing, replicas=replicas, portion=parts.get(cluster), after=after
        )
        return work.observing() if (existing is None or existing.only_observes) and self._has_ended(cluster) else work

    def _rendered(
        self, source: Source, binding: Binding, to: ClusterView, existing: Work | None, **details: Any
    ) -> Work:
        earlier, capacity = existing.raw if existing else None, to.capacity
        destination = Destination(to.identity, to.has_node_scheduler, capacity.scheduler_features, capacity.gpu_models)
        wanted = source.renderer.work(source.template.raw, binding.raw, destination, existing=earlier, **details)
        wanted["metadata"]["annotations"] |= source.marks
        if binding is self._binding and source.template is not self._template:  # Deletion is never staged.
            wanted["spec"] = {
                "workload": wanted["spec"]["workload"],
                **dispatch_flags(self._template.raw, binding.raw, to.name),
            }
        return Work(updated_work(earlier, wanted) or earlier if earlier else wanted)

    @cached_property
    def _portions(self) -> Mapping[str, Json]:
        return portions(self._binding, self._template, self._fleet.relations)

    def _has_ended(self, cluster: str) -> bool:
        """Then it is never dispatched again. It still needs a Work, to be removed by, and as a second record."""
        statuses = self._template.status, self._plan.copies.get(cluster, MemberCopy()).status
        return any(has_ended(self._binding.resource, each) for each in statuses)

    def _after(self, existing: Work | None) -> list[str] | None:
        """The names of the Works of the dependencies that exist. None to wait until that is known."""
        needed = self._binding.dependencies()
        if not all(self._store.knows(each.type) for each in needed):
            return existing.annotations.get(wire.APPLY_AFTER, "").split(",") if existing else None
        return [each.work("").name for each in needed if self._store.template(each)]

    def _as_sent(self, cluster: str) -> Work | None:
        """For a copy that gets no new template. Its flags must be right and, unless it is suspended, its count."""
        binding, work, replicas = self._binding, self._works[cluster], self._dispatched.get(cluster)
        if work.deleting or not work.is_copy_of(self._template):
            return None
        flags = dispatch_flags(self._template.raw, binding.raw, cluster)
        work = work.set(Work.spec, {"workload": work.workload, **flags})
        work = work.observing() if work.only_observes else work
        sent = self._plan.copies[cluster].replicas or 0
        if work.suspended or replicas is None or not rollout.moves_by_replica(binding):
            return work
        may_change = replicas != sent if cluster in binding.shares else replicas < sent
        return Work(self._rules.renderer.resized(work.raw, replicas)) if may_change else work
