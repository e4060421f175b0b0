"""Bringing a binding's Works up to date. A cluster whose Work cannot be rendered or written keeps its last good one."""

import asyncio
import time
from collections.abc import Mapping

from karmada_py.api import kinds, names, wire
from karmada_py.api.objects import Json, Key, annotations_of, dig, is_deleting, key_of
from karmada_py.api.works import binding_of, is_standing, manifest_of
from karmada_py.errors import RefusedError, explain_failure
from karmada_py.hub.context import HubContext
from karmada_py.hub.propagation import metrics
from karmada_py.hub.propagation.detection import Draft, is_copy_of
from karmada_py.hub.propagation.eviction import purges_first
from karmada_py.hub.propagation.sources import Sources
from karmada_py.hub.propagation.templates import TemplateRef
from karmada_py.kube import ForbiddenError, InvalidError
from karmada_py.placement.bindings import dependencies_of, targets_of, tasks_of
from karmada_py.workloads.render import Destination, dispatch_flags, updated_work, work_key

_SLOW_RENDER_SECONDS = 0.1


class WorkWriter:
    def __init__(self, context: HubContext, sources: Sources) -> None:
        self._client = context.client
        self._state = context.state
        self._sources = sources

    def of_binding(self, key: Key) -> dict[str, Json]:
        """By cluster."""
        found = (
            (names.cluster_of_namespace(each.namespace), self._state.works.get(each))
            for each in self._state.works_by[key]
        )
        return {cluster: work for cluster, work in found if cluster and work}

    async def hand_over(self, template: Json, works: Mapping[str, Json]) -> None:
        """Makes the Works that an earlier template of this name left behind this one's, and changes nothing else."""
        for work in works.values():
            if not is_deleting(work) and not is_copy_of(template, work):
                annotations_of(manifest_of(work) or {})[wire.TEMPLATE_UID] = template["metadata"]["uid"]
                await self._write(work)

    async def sync(self, draft: Draft, template: Json, binding: Json, works: Mapping[str, Json]) -> dict[str, str]:
        """Returns why each cluster that is not up to date is not."""
        targets, tasks = targets_of(binding), {task["fromCluster"]: task for task in tasks_of(binding)}
        if blocker := draft.frozen or self._missing_overrides(draft.policy, key_of(binding).namespace):
            return dict.fromkeys(targets, blocker)
        purged = [name for name, task in tasks.items() if purges_first(task) and name in works and name not in targets]
        strays = [
            name for name in works if name not in targets and name not in tasks and self._may_prune(binding, name)
        ]
        outdated = [name for name, work in works.items() if not is_copy_of(template, work)]
        await self._client.delete_each(kinds.WORK, [works[name] for name in {*purged, *strays, *outdated}])
        clusters = self._state.fleet.clusters
        if stopping := [name for name in purged if name in clusters and clusters[name].ready]:
            return dict.fromkeys(targets, f"waiting for the copy in {stopping[0]} to be removed")

        started, writes, failures = time.monotonic(), {}, {}
        for name, replicas in targets.items():
            began = time.monotonic()
            try:
                if name not in outdated and (work := self._wanted(template, binding, name, replicas)):
                    writes[name] = work
            except Exception as error:
                failures[name] = explain_failure(error)
            if (spent := time.monotonic() - began) > _SLOW_RENDER_SECONDS:
                await asyncio.sleep(spent)  # A slow script or override leaves half the time to the Lease and the rest.
        for name in tasks.keys() & works.keys() - targets.keys() - set(purged):
            # A copy on its way out is not updated, but whether it is preserved must be right when it goes.
            spec = {"workload": works[name]["spec"].get("workload"), **dispatch_flags(binding, name)}
            if spec != works[name]["spec"] and not is_deleting(works[name]):
                writes[name] = {**works[name], "spec": spec}
        if writes:
            failures |= await self._write_all(writes)
            metrics.WORK_SYNC_SECONDS.labels("error" if failures else "success").observe(time.monotonic() - started)
        return failures

    def _may_prune(self, binding: Json, cluster: str) -> bool:
        if "placement" in binding["spec"]:  # With no target at all it has lost its placement, which deletes nothing.
            return bool(targets_of(binding))
        # A claim that came as a dependency holds data, so it outlives its users as it would in one cluster.
        view = self._state.fleet.clusters.get(cluster)
        return not kinds.PERSISTENT_VOLUME_CLAIM.matches(binding["spec"]["resource"]) or bool(view and view.deleting)

    def _wanted(self, template: Json, binding: Json, cluster: str, replicas: int | None) -> Json | None:
        """The Work to create or update, if any."""
        view = self._state.fleet.clusters.get(cluster)
        existing = self._state.works.get(work_key(binding["spec"]["resource"], cluster))
        if view is None or (existing is None and view.deleting) or (existing and is_deleting(existing)):
            return None
        if existing and binding_of(existing) != key_of(binding) and not is_standing(existing):
            raise RefusedError(f"the name of its Work, {key_of(existing)}, is taken by another")
        if (after := self._dependency_works(binding, existing)) is None:
            return None
        destination = Destination(view.identity, view.has_node_scheduler)
        wanted = self._sources.renderer.work(
            template, binding, destination, replicas=replicas, existing=existing, after=after
        )
        return updated_work(existing, wanted) if existing else wanted

    def _dependency_works(self, binding: Json, existing: Json | None) -> list[str] | None:
        """The names of the Works of the dependencies that exist. None to wait until that is known."""
        templates, references = self._sources.templates, dependencies_of(binding)
        if not all(templates.knows(TemplateRef.named_by(each).type) for each in references):
            return annotations_of(existing).get(wire.APPLY_AFTER, "").split(",") if existing else None
        return [work_key(each, "").name for each in references if templates.get(TemplateRef.named_by(each))]

    def _missing_overrides(self, policy: Json | None, namespace: str) -> str:
        overrides = self._sources.overrides
        needed = dig(policy, "spec", "dependentOverrides", default=())
        missing = [name for name in needed if Key(namespace, name) not in overrides and Key("", name) not in overrides]
        return f"waiting for the override policy {', '.join(missing)} (dependentOverrides)" if missing else ""

    async def _write_all(self, writes: Mapping[str, Json]) -> dict[str, str]:
        """A refusal is that cluster's failure. Anything else is raised, once every write has ended."""
        failures = {}
        outcomes = await asyncio.gather(*map(self._write, writes.values()), return_exceptions=True)
        for name, outcome in zip(writes, outcomes, strict=True):
            if isinstance(outcome, InvalidError | ForbiddenError):
                failures[name] = f"the hub refused its Work ({outcome.code} {outcome.reason})"
            elif outcome is not None:
                raise outcome
        return failures

    async def _write(self, work: Json) -> None:
        self._state.works.observe(await self._client.save(kinds.WORK, work))
