"""Which bindings each change can affect. Nothing else is revisited."""

import contextlib
import time
from collections.abc import Iterable, Iterator

from karmada_py.api import kinds
from karmada_py.api.names import cluster_of_namespace
from karmada_py.api.objects import Json, Key, annotations_of, dig, is_deleting, labels_of
from karmada_py.api.works import binding_of, current_answer
from karmada_py.hub.propagation import metrics
from karmada_py.hub.propagation.patience import Patience
from karmada_py.hub.propagation.propagator import Propagator
from karmada_py.hub.propagation.sources import Sources
from karmada_py.hub.propagation.templates import TemplateRef, TemplateType
from karmada_py.hub.state import HubState
from karmada_py.placement.bindings import dependencies_of, groups_of, shares_of
from karmada_py.placement.claims import with_claim
from karmada_py.placement.fleet import Change
from karmada_py.workloads.selection import selectors_of

_COALESCE_SECONDS = 0.05  # The members of one binding tend to answer together.


class Triggers:
    def __init__(self, state: HubState, sources: Sources, propagator: Propagator, patience: Patience) -> None:
        self._patience = patience
        self._state = state
        self._sources = sources
        self._templates = sources.templates
        self._controller = propagator.controller
        self._absorbs_echo = propagator.absorbs_echo

    @contextlib.contextmanager
    def subscribed(self) -> Iterator[None]:
        self._templates.on_change = self._template_changed
        self._templates.on_settled.append(self._type_changed)
        with contextlib.ExitStack() as stack:
            stack.callback(self._sources.stored_policies.subscribe(self._policy_changed))
            stack.callback(self._sources.stored_overrides.subscribe(self._override_changed))
            stack.callback(self._sources.customizations.subscribe(self._customization_changed))
            stack.callback(self._sources.definitions.subscribe(self._definition_changed))
            stack.callback(self._sources.priorities.subscribe(self._priority_changed))
            stack.callback(self._state.bindings.subscribe(self._binding_changed))
            stack.callback(self._state.works.subscribe(self._work_changed))
            stack.callback(self._state.on_fleet_change(self._fleet_changed))
            yield

    def _add(self, keys: Iterable[Key], cause: str) -> None:
        for key in keys:
            self._controller.add(key, (key.namespace, cause == "TemplateChanged"))
            metrics.incoming(cause).inc()

    def _template_changed(self, _key: Key, old: Json | None, new: Json | None) -> None:
        if old and new and _content(old) == _content(new):
            return
        binding = TemplateRef.of(new or old or {}).binding
        if not (old and new and _only_claim_differs(old, new) and self._absorbs_echo(binding)):
            self._add([binding], "TemplateChanged")
        if not (old and new):
            self._add(self._state.bindings_by["needs", binding], "DependencyChanged")

    def _type_changed(self, type_: TemplateType) -> None:
        works = (self._state.works.get(key) for key in self._state.works_by["type", *type_])
        self._add({key for work in works if work and (key := binding_of(work))}, "KindChanged")
        self._add(self._state.bindings_by["type", *type_], "KindChanged")
        self._add((ref.binding for ref in self._templates.find(type_)), "KindChanged")

    def _selected_by(self, *policies: Json | None) -> Iterator[Key]:
        for selector in (selector for policy in policies if policy for selector in selectors_of(policy)):
            for ref in self._templates.find(TemplateType.of(selector), selector.namespace, selector.name):
                if selector.labels is None or selector.labels(labels_of(self._templates.get(ref) or {})):
                    yield ref.binding

    def _policy_changed(self, key: Key, old: Json | None, new: Json | None) -> None:
        if old and new and (old["spec"], is_deleting(old)) == (new["spec"], is_deleting(new)):
            return
        for selector in selectors_of(new) if new else ():
            self._templates.knows(TemplateType.of(selector))
        self._add({*self._selected_by(new), *(ref.binding for ref in self._templates.claimed_by(key))}, "PolicyChanged")

    def _override_changed(self, key: Key, old: Json | None, new: Json | None) -> None:
        if dig(old, "spec") == dig(new, "spec"):
            return
        # An earlier override can add the label that this one selects by, so labels do not narrow it down.
        policies = [policy for policy in (old, new) if policy]
        if all(policy["spec"].get("resourceSelectors") for policy in policies):
            selectors = (selector for policy in policies for selector in selectors_of(policy))
            refs = (
                ref
                for each in selectors
                for ref in self._templates.find(TemplateType.of(each), each.namespace, each.name)
            )
            self._add((ref.binding for ref in refs), "OverrideChanged")
        else:
            self._add(
                (each for each in self._state.bindings if key.namespace in ("", each.namespace)),
                "OverrideChanged",
            )
        if not (old and new):
            self._add(self._selected_by(*self._sources.policies.awaiting_override(key.name)), "OverrideChanged")

    def _customization_changed(self, _key: Key, old: Json | None, new: Json | None) -> None:
        for target in (each["spec"]["target"] for each in (old, new) if each):
            self._type_changed(TemplateType(target["apiVersion"], target["kind"]))

    def _definition_changed(self, _key: Key, old: Json | None, new: Json | None) -> None:
        spec = (new or old or {})["spec"]
        self._templates.recheck(spec["names"]["kind"])
        for version in spec["versions"]:
            self._type_changed(TemplateType(f"{spec['group']}/{version['name']}", spec["names"]["kind"]))

    def _priority_changed(self, key: Key, _old: int | None, _new: int | None) -> None:
        self._add(self._selected_by(*self._sources.policies.using_priority_class(key.name)), "PolicyChanged")

    def _binding_changed(self, key: Key, old: Json | None, new: Json | None) -> None:
        if old and new and _content(old) == _content(new) and "status" in new:
            return
        if old or not self._absorbs_echo(key):
            self._add([key], "BindingChanged" if old else "BindingAdded")
        # On stored changes only: members whose writes keep failing would otherwise wake each other without pause.
        if _standing_in_groups(old) != _standing_in_groups(new):
            for binding in filter(None, (old, new)):
                self._add(self._state.fleet.following_groups_of(binding), "GroupChanged")
        for ref in (
            TemplateRef.named_by(each) for binding in (old, new) if binding for each in dependencies_of(binding)
        ):
            self._templates.knows(ref.type)
            self._add([ref.binding], "DependentChanged")

    def _work_changed(self, work: Key, old: Json | None, new: Json | None) -> None:
        if (key := binding_of(new or old or {})) is None:
            return
        if old is None:
            if not self._absorbs_echo(key):
                self._controller.add(key, (key.namespace, False))
        elif not (new and _was_applied(old, new) and self._hear(key, work)):
            self._controller.add_after(key, _COALESCE_SECONDS)

    def _hear(self, binding: Key, work: Key) -> bool:
        return self._patience.hear(binding, cluster_of_namespace(work.namespace) or "", time.time())

    def _fleet_changed(self, change: Change) -> None:
        self._add(change.bindings, "ClusterChanged")
        if change.cluster and self._state.fleet.clusters[change.cluster.name].deleting:
            self._add(self._claims_in(change.cluster.name), "ClusterChanged")

    def _claims_in(self, cluster: str) -> set[Key]:
        """By their Works: the binding of a claim that has outlived its users no longer names the cluster."""
        keys = self._state.works_by["type", *kinds.PERSISTENT_VOLUME_CLAIM[:2]]
        works = (self._state.works.get(key) for key in keys if cluster_of_namespace(key.namespace) == cluster)
        return {binding for work in works if work and (binding := binding_of(work))}


def _content(obj: Json) -> object:
    metadata = (obj["metadata"]["uid"], labels_of(obj), annotations_of(obj), is_deleting(obj))
    return {**obj, "metadata": metadata, "status": None}


def _only_claim_differs(old: Json, new: Json) -> bool:
    return _content(with_claim(old, None)) == _content(with_claim(new, None))


def _standing_in_groups(binding: Json | None) -> object:
    return (groups, shares_of(binding).keys()) if binding and any(groups := groups_of(binding)) else None


def _was_applied(old: Json, new: Json) -> bool:
    return _content(old) == _content(new) and dig(current_answer(new), "status") == "True"
