"""Which bindings each change can affect. Nothing else is revisited."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator

from karmada_py.api import kinds
from karmada_py.api.names import cluster_of_namespace
from karmada_py.api.objects import Json, Key, dig, is_deleting
from karmada_py.api.views import Binding, Policy, Template, TemplateRef, TemplateType, Work
from karmada_py.api.views.base import ObjectView
from karmada_py.api.views.revision import Revision
from karmada_py.api.works import binding_of
from karmada_py.hub.propagation import metrics
from karmada_py.hub.propagation.sources import Sources
from karmada_py.hub.state import HubState
from karmada_py.placement.binding.policy_matching import marked
from karmada_py.placement.cache.fleet import Change
from karmada_py.placement.core import Core
from karmada_py.runtime.controller import Controller
from karmada_py.workloads.selection import selectors_of

_COALESCE_SECONDS = 0.05  # The members of one binding tend to answer together.


class EventHandlers:
    def __init__(self, state: HubState, sources: Sources, core: Core, controller: Controller[Key]) -> None:
        self._state = state
        self._sources = sources
        self._templates = sources.templates
        self._core = core
        self._controller = controller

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
            stack.callback(self._sources.stored_revisions.subscribe(self._revision_changed))
            stack.callback(self._state.bindings.subscribe(self._binding_changed, replay=False))
            stack.callback(self._state.works.subscribe(self._work_changed, replay=()))
            stack.callback(self._state.fleet.subscribe(self._fleet_changed))
            for type_ in filter(self._templates.knows, self._state.template_types()):  # The rest, once they are listed.
                self._type_changed(type_)
            yield

    def _absorbs_echo(self, key: Key) -> bool:
        """For a change that looks like a running reconcile's own write. If True, another will follow in any case."""
        if (record := self._core.records.get(key)) is None or record.saw_own_write is None:
            return False
        record.saw_own_write = True
        return True

    def _add(self, keys: Iterable[Key], cause: str) -> None:
        for key in keys:
            self._controller.add(key, (key.namespace, cause == "TemplateChanged"))
            metrics.incoming(cause).inc()

    def _template_changed(self, _key: Key, old: Json | None, new: Json | None) -> None:
        if old and new and _content(Template(old)) == _content(Template(new)):
            return
        ref = TemplateRef.of(new or old or {})
        binding, is_first_list = ref.binding, new and not self._templates.is_listed(ref.type)
        if not (is_ours := old and new and _only_marks_differ(Template(old), Template(new))):
            self._core.edited(binding.namespace, time.time())
        if not (is_first_list or (is_ours and self._absorbs_echo(binding))):
            self._add([binding], "TemplateChanged")
        if not (old and new) or kinds.POD_GROUP.matches(new):
            self._add(self._state.bindings_by["needs", binding], "DependencyChanged")
        elif not is_ours:
            self._add(self._staged_users(binding), "DependencyChanged")
        self._add(self._state.bindings_by["claims", binding], "DependencyChanged")

    def _staged_users(self, binding: Key) -> list[Key]:
        """Of a ConfigMap, which is a part of their revisions."""
        return self._state.bindings_by["stages", binding]

    def _revision_changed(self, _key: Key, old: Revision | None, new: Revision | None) -> None:
        for key in {each.binding for each in (old, new) if each}:
            needed = binding.dependencies() if (binding := self._sources.binding(key)) else ()
            self._add([key, *(each.binding for each in needed)], "RevisionChanged")

    def _type_changed(self, type_: TemplateType) -> None:
        """The queue serves its newest keys early, so what was applied during a restart does not wait for the rest."""
        state = self._state
        keys = [ref.binding for ref in self._templates.oldest_first(type_)] + state.bindings_by["type", *type_]
        self._add(
            dict.fromkeys(keys + (state.unbound() if state.works_by.count(("type", *type_)) else [])), "KindChanged"
        )

    def _selected_by(self, *policies: Json | None) -> Iterator[Key]:
        for selector in (selector for policy in policies if policy for selector in selectors_of(policy)):
            for ref in self._templates.selected(selector):
                if selector.labels is None or ((found := self._templates.get(ref)) and selector.labels(found.labels)):
                    yield ref.binding

    def _governed(self, wanted: Callable[[Policy], bool]) -> Iterator[Key]:
        return self._selected_by(*(policy.raw for policy in self._core.rules.policies.all() if wanted(policy)))

    def _policy_changed(self, key: Key, old: Json | None, new: Json | None) -> None:
        if old and new and (old["spec"], is_deleting(old)) == (new["spec"], is_deleting(new)):
            return
        self._core.edited(key.namespace, time.time())
        for selector in selectors_of(new) if new else ():
            self._templates.knows(TemplateType(selector.api_version, selector.kind))
        self._add({*self._selected_by(new), *(ref.binding for ref in self._templates.marked_by(key))}, "PolicyChanged")

    def _override_changed(self, key: Key, old: Json | None, new: Json | None) -> None:
        if dig(old, "spec") == dig(new, "spec"):
            return
        self._core.edited(key.namespace, time.time())
        # An earlier override can add the label that this one selects by, so labels do not narrow it down.
        policies = [policy for policy in (old, new) if policy]
        if all(policy["spec"].get("resourceSelectors") for policy in policies):
            selectors = (selector for policy in policies for selector in selectors_of(policy))
            keys = [ref.binding for each in selectors for ref in self._templates.selected(each)]
            users = [
                user for key in keys for user in (*self._state.bindings_by["claims", key], *self._staged_users(key))
            ]
            self._add(keys + users, "OverrideChanged")
        else:
            self._add(
                (each for each in self._state.bindings if key.namespace in ("", each.namespace)),
                "OverrideChanged",
            )
        if not (old and new):
            self._add(self._governed(lambda policy: key.name in policy.dependent_overrides), "OverrideChanged")

    def _customization_changed(self, _key: Key, old: Json | None, new: Json | None) -> None:
        for target in (each["spec"]["target"] for each in (old, new) if each):
            self._type_changed(TemplateType(target["apiVersion"], target["kind"]))

    def _definition_changed(self, _key: Key, old: Json | None, new: Json | None) -> None:
        spec = (new or old or {})["spec"]
        self._templates.recheck(spec["names"]["kind"])
        for version in spec["versions"]:
            self._type_changed(TemplateType(f"{spec['group']}/{version['name']}", spec["names"]["kind"]))

    def _priority_changed(self, key: Key, _old: object, _new: object) -> None:
        self._add(self._governed(lambda policy: policy.priority_class == key.name), "PolicyChanged")

    def _binding_changed(self, key: Key, old: Json | None, new: Json | None) -> None:
        before, after = (Binding(each) if each else None for each in (old, new))
        if before and after and after.status and _essence(before) == _essence(after):
            return
        if after is None:
            self._core.count_works(key)
        if before or not self._absorbs_echo(key):
            self._add([key], "BindingChanged" if before else "BindingAdded")
        for binding in filter(None, (before, after)):
            # On stored changes only: members whose writes keep failing would otherwise wake each other without pause.
            if _standing_in_groups(before) != _standing_in_groups(after):
                self._core.reconsider(others := self._state.fleet.following_groups_of(binding))
                self._add(others, "GroupChanged")
            for ref in binding.dependencies():
                self._templates.knows(ref.type)
                self._add([ref.binding], "DependentChanged")

    def _work_changed(self, _key: Key, old: Json | None, new: Json | None) -> None:
        work = Work(new or old or {})
        if (key := work.binding) is None:
            return
        if key not in self._state.bindings:
            self._core.count_works(key)
        for user in self._staged_users(key):
            self._controller.add_after(user, _COALESCE_SECONDS)
        if old is None:
            if not self._absorbs_echo(key):
                self._controller.add(key, (key.namespace, False))
        elif not (new and _was_applied(Work(old), work) and self._core.heard(key, work.cluster, time.time())):
            self._controller.add_after(key, _COALESCE_SECONDS)

    def _fleet_changed(self, change: Change) -> None:
        metrics.incoming("RoomChanged").inc(self._core.fleet_changed(change, time.time()))
        self._add(change.bindings, "ClusterChanged")
        if change.cluster and (view := self._state.fleet.clusters.get(change.cluster.name)) and view.deleting:
            self._add(self._claims_in(view.name), "ClusterChanged")

    def _claims_in(self, cluster: str) -> set[Key]:
        """By their Works: the binding of a claim that was left behind no longer names the cluster."""
        storage = (kinds.PERSISTENT_VOLUME_CLAIM, kinds.PERSISTENT_VOLUME)
        keys = (key for kind in storage for key in self._state.works_by["type", *kind[:2]])
        works = (self._state.works.get(key) for key in keys if cluster_of_namespace(key.namespace) == cluster)
        return {binding for work in works if work and (binding := binding_of(work))}


def _content(obj: ObjectView) -> object:
    return {**obj.raw, "metadata": (obj.uid, obj.labels, obj.annotations, obj.deleting), "status": None}


def _essence(binding: Binding) -> object:
    """All that a reconcile, or that of a dependency, goes by."""
    rollout = binding.status.get("rollout") or {}
    revisions = {each["name"]: each.get("revision") for each in rollout.get("clusters", ())}
    return _content(binding), binding.owners, rollout.get("stableRevision"), revisions


def _only_marks_differ(old: Template, new: Template) -> bool:
    return _content(marked(old, None)) == _content(marked(new, None))


def _standing_in_groups(binding: Binding | None) -> object:
    return (binding.groups, binding.shares.keys()) if binding and any(binding.groups) else None


def _was_applied(old: Work, new: Work) -> bool:
    return _content(old) == _content(new) and dig(new.answer, "status") == "True"
