"""Gives a Work to each copy of a known template that a member holds without one, as after the hub is restored.

The core then sees a copy outside the goal, and withdraws it as it would in a move. The Work only names its object: the
copy may be the one that serves, so it is not rewritten, and a member cannot obtain a template by claiming to hold it.
"""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from karmada_py.api import kinds, wire
from karmada_py.api.building import new_object
from karmada_py.api.conditions import is_true
from karmada_py.api.objects import Json, Key, dig
from karmada_py.api.views import Binding, TemplateRef, TemplateType
from karmada_py.hub.context import HubContext
from karmada_py.runtime.controller import Controller

log = logging.getLogger(__name__)

_HOLDS_DATA = (kinds.PERSISTENT_VOLUME_CLAIM.kind, kinds.PERSISTENT_VOLUME.kind)
_CORE_WORKLOADS = (kinds.POD.kind, "ReplicationController")


class Unmanaged(NamedTuple):
    ref: TemplateRef
    binding: Binding | None  # None if its template is unknown.

    @property
    def may_have_pods(self) -> bool:
        if self.binding:
            return _has_pods(self.binding)
        return self.ref.type.api_version != "v1" or self.ref.type.kind in _CORE_WORKLOADS


def unmanaged_in(cluster: Json, binding_of: Callable[[Key], Binding | None]) -> Iterator[Unmanaged]:
    for each in dig(cluster, "status", "unmanagedObjects", default=()):
        ref = TemplateRef(TemplateType(each["apiVersion"], each["kind"]), Key(each.get("namespace", ""), each["name"]))
        binding = binding_of(ref.binding)
        is_known = binding and binding.template_uid == each.get("templateUID") and binding.template.key == ref.key
        yield Unmanaged(ref, binding if binding and is_known and not (binding.deleting or binding.is_orphan) else None)


def surplus(cluster: str, found: Sequence[Unmanaged], leaving: Sequence[Binding]) -> Iterator[Binding]:
    """The bindings whose copies may be withdrawn now. `leaving` have a Work there that is outside their goal.

    Claims and volumes stay. What has no pods leaves last, since those that are left may still need it.
    """
    busy = {each.ref.key.namespace for each in found if each.may_have_pods}
    busy |= {each.key.namespace for each in leaving if _has_pods(each)}
    for each in found:
        if (binding := each.binding) is None or cluster in binding.targets or binding.kind in _HOLDS_DATA:
            continue
        namespace = binding.key.namespace
        if each.may_have_pods or not (namespace in busy if namespace else busy):
            yield binding


def _has_pods(binding: Binding) -> bool:
    return binding.replicas is not None or bool(binding.requirements or binding.components or binding.pod_shapes)


def naming_work(binding: Binding, cluster: str) -> Json:
    marks, key = wire.binding_marks(binding.key.namespace), binding.template.work(cluster)
    annotations = {marks.name_annotation: binding.key.name, wire.NAMES_ONLY: "true", wire.DISPATCHED_REPLICAS: "0"}
    place = {"name": binding.template_name}
    if namespace := binding.key.namespace:
        annotations[marks.namespace_annotation] = place["namespace"] = namespace
    manifest = {
        "apiVersion": binding.api_version,
        "kind": binding.kind,
        "metadata": place | {"annotations": {wire.TEMPLATE_UID: binding.template_uid}},
    }
    metadata = {"annotations": annotations, "finalizers": [wire.WORK.finalizer]}
    return new_object(
        kinds.WORK, key.name, key.namespace, metadata=metadata, spec={"workload": {"manifests": [manifest]}}
    )


class SurplusCopies:
    def __init__(self, context: HubContext) -> None:
        self._client, self._state, settings = context.client, context.state, context.settings
        self._controller = Controller[str]("surplus-copies", self._reconcile, workers=1)
        self._recheck_seconds = settings.member.probe_seconds
        # A restored hub believes its snapshot of the other members until they have reported, or been found dead.
        found_dead = max(settings.agent_grace_seconds, settings.member.failure_threshold_seconds)
        self._trusted_from = time.monotonic() + found_dead + 2 * settings.member.probe_seconds

    async def run(self) -> None:
        unsubscribe = self._state.clusters.subscribe(lambda key, _old, _new: self._controller.add(key.name))
        try:
            await self._controller.run()
        finally:
            unsubscribe()

    async def _reconcile(self, name: str) -> float | None:
        cluster = self._state.clusters.get(Key("", name))
        if cluster is None or not (found := list(unmanaged_in(cluster, self._binding))):
            return None
        if time.monotonic() >= self._trusted_from and is_true(cluster, wire.READY):
            known = any(each.binding for each in found)
            for binding in surplus(name, found, self._leaving(name) if known else ()):
                if binding.template.work(name) not in self._state.works:
                    self._state.works.observe(await self._client.create(kinds.WORK, naming_work(binding, name)))
                    log.info("found a surplus copy", extra={"binding": str(binding.key), "cluster": name})
        return self._recheck_seconds

    def _binding(self, key: Key) -> Binding | None:
        return Binding(found) if (found := self._state.bindings.get(key)) else None

    def _leaving(self, cluster: str) -> list[Binding]:
        bindings = (Binding(each) for _, each in self._state.bindings.items())
        return [
            each
            for each in bindings
            if cluster not in each.targets and each.template.work(cluster) in self._state.works
        ]
