"""The caches that every role and the dashboard share. They run in every replica, so a standby takes over warm."""

import asyncio
from collections.abc import Callable, Hashable, Iterator
from itertools import chain
from typing import Any

from karmada_py.api import kinds, wire
from karmada_py.api.names import execution_namespace
from karmada_py.api.objects import Json, Key, key_of, labels_of
from karmada_py.api.views import Binding, TemplateType
from karmada_py.api.works import binding_of, is_standing, manifest_of
from karmada_py.hub.assessments import Assessments
from karmada_py.hub.merged_informer import MergedInformer
from karmada_py.hub.report_intake import ReportIntake
from karmada_py.kube import Client
from karmada_py.placement.cache.fleet import FleetCache
from karmada_py.runtime.informer import Handler, Informer, ObjectInformer, wait_synced, without_managed_fields
from karmada_py.runtime.process import run_together


class HubState:
    def __init__(self, client: Client) -> None:
        self.clusters = ObjectInformer(client, kinds.CLUSTER)
        self.reports = ObjectInformer(client, kinds.CAPACITY_REPORT, reduce=_own_report)
        self.quotas = ObjectInformer(client, kinds.FEDERATED_RESOURCE_QUOTA)
        self.namespaces = ObjectInformer(client, kinds.NAMESPACE)
        self.works = ObjectInformer(client, kinds.WORK)
        self.bindings = MergedInformer(client, kinds.RESOURCE_BINDING, kinds.CLUSTER_RESOURCE_BINDING)
        self._informers: list[Informer[Any]] = [
            self.clusters,
            self.reports,
            self.quotas,
            self.namespaces,
            self.works,
            *self.bindings.informers,
        ]

        self.clusters_by_id = self.clusters.index(lambda cluster: filter(None, [cluster["spec"].get("id")]))
        self.works_by = self.works.index(_work_topics)
        self.bindings_by = self.bindings.index(_binding_topics)

        # Subscribed first, so that every later handler sees a fleet that holds the change.
        self.fleet = fleet = FleetCache(trusts_totals=False)
        self.clusters.subscribe(_feeding(fleet.set_cluster, lambda key: fleet.remove_cluster(key.name)))
        self._intake = ReportIntake(fleet)
        self.reports.subscribe(self._intake.report_changed)
        self.quotas.subscribe(_feeding(fleet.set_quota, fleet.remove_quota))
        self.bindings.subscribe(_feeding(lambda binding: fleet.set_binding(Binding(binding)), fleet.remove_binding))

        self.assessments = Assessments(self.bindings.get, fleet.bindings_on)
        self.clusters.subscribe(self.assessments.cluster_changed)
        self.bindings.subscribe(self.assessments.binding_changed)

    @property
    def synced(self) -> bool:
        return all(informer.synced.is_set() for informer in self._informers)

    @property
    def following(self) -> bool:
        return all(informer.error is None for informer in self._informers)

    def template_types(self) -> set[TemplateType]:
        """Those that some binding or Work names."""
        topics = chain(self.bindings_by.values(), self.works_by.values())
        return {TemplateType(*each[1:]) for each in topics if type(each) is tuple and each[0] == "type"}

    def unbound(self) -> list[Key]:
        """The bindings that have Works, and do not exist."""
        return [each for each in self.works_by.values() if isinstance(each, Key) and each not in self.bindings]

    async def wait_synced(self) -> None:
        await wait_synced(*self._informers)

    async def refresh(self) -> None:
        """Catches up with the server, so that a new leader sees every write of the one before."""
        await asyncio.gather(*(informer.refresh() for informer in self._informers))
        await self._intake.catch_up()

    async def run(self) -> None:
        await run_together(self._intake.run(), *(informer.run() for informer in self._informers))


def _feeding(put: Callable[[Json], object], remove: Callable[[Key], object]) -> Handler[Json]:
    def feed(key: Key, _old: Json | None, new: Json | None) -> None:
        if new is None:
            remove(key)
        else:
            put(new)

    return feed


def _work_topics(work: Json) -> Iterator[Hashable]:
    """A Work is found by its binding's key and its manifest's type; a standing one by its source, and that's kind."""
    manifest = manifest_of(work)
    if (binding := binding_of(work)) and manifest:
        yield from (binding, ("type", manifest["apiVersion"], manifest["kind"]))
    elif is_standing(work) and manifest:
        stem = labels_of(work)[wire.STANDING_WORK]
        yield from (stem, (stem, key_of(manifest)))


def _binding_topics(binding: Json) -> Iterator[Hashable]:
    """A binding is found by its template's type, by what it depends on or claims, and by its rollout's phase."""
    view = Binding(binding)
    dependencies = view.dependencies()
    yield from (("type", *each.type) for each in (view.template, *dependencies))
    yield from (("needs", each.binding) for each in dependencies)
    yield from (("stages", each.binding) for each in dependencies if view.stages and each.type == kinds.CONFIG_MAP[:2])
    yield from (("claims", each.binding) for each in view.claim_sources)
    yield from [("rollout", view.status["rollout"]["phase"])] if "rollout" in view.status else ()


def _own_report(report: Json) -> Json | None:
    """A Pull agent writes in its own namespace, and must not speak for another cluster by naming a report after it."""
    key = key_of(report)
    return without_managed_fields(report) if key.namespace == execution_namespace(key.name) else None
