"""An OverridePolicy's status, which it has only to say that it selects a limit that it may not change."""

import time
from collections import defaultdict
from collections.abc import Iterator

from karmada_py.api import kinds, wire
from karmada_py.api.conditions import condition, stamp
from karmada_py.api.objects import Json, Key, dig, key_of
from karmada_py.api.works import manifest_of
from karmada_py.hub.context import HubContext
from karmada_py.hub.propagation.sources import Sources
from karmada_py.runtime.controller import Controller
from karmada_py.runtime.informer import Index
from karmada_py.workloads.overrides import LIMIT_KINDS, is_imposed


class OverrideStatusController:
    """Its keys are namespaces. It goes by the Works, since a FederatedResourceQuota's parts have no binding."""

    def __init__(self, context: HubContext, sources: Sources) -> None:
        self._client, self._works = context.client, context.state.works
        self._works_by = context.state.works_by
        self._stored, self._overrides = sources.stored_overrides.informers[0], sources.rules.overrides
        self._limits = Index(_limited_namespace)
        self._policies = self._stored.index(lambda policy: [key_of(policy).namespace])
        self._controller = Controller[str]("override-statuses", self._reconcile, workers=1)

    async def run(self) -> None:
        self._stored.subscribe(lambda key, old, new: self._controller.add(key.namespace))
        topics = [kinds.FEDERATED_RESOURCE_QUOTA.kind, *(("type", *kind[:2]) for kind in LIMIT_KINDS)]
        limits = [key for topic in topics for key in self._works_by[topic]]
        unsubscribe = self._works.subscribe(self._work_changed, replay=limits)
        try:
            await self._controller.run()
        finally:
            unsubscribe()

    def _work_changed(self, key: Key, old: Json | None, new: Json | None) -> None:
        if namespaces := {each for work in (old, new) if work for each in _limited_namespace(work)}:
            self._limits.update(key, old, new)
            for namespace in namespaces:
                self._controller.add(namespace)

    async def _reconcile(self, namespace: str) -> None:
        withheld = defaultdict[Key, set[str]](set)
        for limit in filter(None, (manifest_of(self._works.get(key)) for key in self._limits[namespace])):
            for key in self._overrides.withheld(limit):
                withheld[key].add(f"{limit['kind']} {key_of(limit).name}")
        for key in self._policies[namespace]:
            if (policy := self._stored.get(key)) is None:
                continue
            before = dig(policy, "status", "conditions", default=[])
            if (conditions := stamp(_conditions(withheld[key]), before, time.time())) != before:
                status = {"conditions": conditions}
                self._stored.observe(await self._client.replace_status(self._stored.kind, policy, status))


def _limited_namespace(work: Json) -> Iterator[str]:
    if (manifest := manifest_of(work)) and is_imposed(manifest):
        yield key_of(manifest).namespace


def _conditions(limits: set[str]) -> Iterator[Json]:
    if limits:
        message = f"It is not applied to {', '.join(sorted(limits))}, which only a ClusterOverridePolicy may change."
        yield condition(wire.FIELDS_IGNORED, True, "NotHonoured", message)
