"""Caches of the kinds that users propagate, started on demand, also for a CRD that is installed later."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from karmada_py.api import kinds, names, wire
from karmada_py.api.kinds import Kind, group_of
from karmada_py.api.objects import MAX_DEPTH, Json, Key, is_too_deep, key_of, labels_of
from karmada_py.api.views import Template, TemplateRef, TemplateType
from karmada_py.api.views.policy import policy_of
from karmada_py.errors import KarmadaError
from karmada_py.kube import ApiError, Client, NotFoundError, resolve_kind
from karmada_py.kube.discovery import has_status_subresource, read_any_version, resolve_any_version
from karmada_py.runtime.controller import Controller
from karmada_py.runtime.informer import Handler, Index, ObjectInformer, version_of, without_managed_fields
from karmada_py.workloads.managed_fields import without_allocated_ports
from karmada_py.workloads.selection import Selector

_RECHECK_SECONDS = 60.0
_DIAGNOSIS_SECONDS = 3.0
_DISCOVERY_LAG_SECONDS = 1.0  # Discovery can trail a CRD's own status.


@dataclass
class _Watch:
    informer: ObjectInformer
    by_policy: Index[Json]
    by_namespace: Index[Json]
    has_status: bool
    task: asyncio.Task[None]
    problem: str = ""


class Templates:
    """`wanted` says whether a type still needs watching. `on_settled` is told when one becomes known: see `knows`."""

    def __init__(self, client: Client, *, wanted: Callable[[TemplateType], bool]) -> None:
        self.on_change: Handler[Json] = lambda key, old, new: None
        self.on_marks_changed: Callable[[Key], None] = lambda policy: None
        self.on_settled: list[Callable[[TemplateType], None]] = []
        self._client = client
        self._wanted = wanted
        self._watches: dict[TemplateType, _Watch] = {}
        self._unserved: dict[TemplateType, Kind | None] = {}  # With another version that is served, if any.
        self._by_binding: dict[Key, list[TemplateRef]] = {}
        self._controller = Controller("template-kinds", self._reconcile, workers=2)
        self._tasks = asyncio.TaskGroup()

    def knows(self, type_: TemplateType) -> bool:
        """Whether absence from the cache means absence from the hub. Begins to watch the type if need be."""
        if type_ not in self._watches and type_ not in self._unserved:
            self._controller.add(type_)
        return type_ in self._unserved or self.is_listed(type_)

    def is_listed(self, type_: TemplateType) -> bool:
        return type_ in self._watches and self._watches[type_].informer.synced.is_set()

    def serves(self, type_: TemplateType, *, any_version: bool = False) -> bool:
        return type_ in self._watches or (any_version and self._unserved.get(type_) is not None)

    def problem(self, type_: TemplateType) -> str:
        """Why edits to such templates go unheard, as when their conversion webhook is down."""
        return self._watches[type_].problem if type_ in self._watches else ""

    def get(self, ref: TemplateRef) -> Template | None:
        watch = self._watches.get(ref.type)
        return Template(found) if watch and (found := watch.informer.get(ref.key)) else None

    def sharing_binding(self, binding: Key) -> list[TemplateRef]:
        return sorted(self._by_binding.get(binding, ()))

    def find(self, type_: TemplateType, namespace: str = "", name: str = "") -> Iterator[TemplateRef]:
        """The cached templates of a type. An empty namespace or name stands for any."""
        if (watch := self._watches.get(type_)) is None:
            return
        if name and (namespace or not watch.informer.kind.namespaced):
            keys = [key] if (key := Key(namespace, name)) in watch.informer else []
        else:
            keys = watch.by_namespace[namespace] if namespace else list(watch.informer.keys())
        yield from (TemplateRef(type_, key) for key in keys if name in ("", key.name))

    def oldest_first(self, type_: TemplateType) -> list[TemplateRef]:
        """By their last change."""
        cached = self._watches[type_].informer.items() if type_ in self._watches else ()
        return [TemplateRef(type_, key) for _, key in sorted((version_of(each), key) for key, each in cached)]

    def selected(self, selector: Selector) -> Iterator[TemplateRef]:
        """Whatever their labels."""
        return self.find(TemplateType(selector.api_version, selector.kind), selector.namespace, selector.name)

    def marked_by(self, policy: Key) -> list[TemplateRef]:
        return [TemplateRef(type_, key) for type_, watch in self._watches.items() for key in watch.by_policy[policy]]

    def count_marked(self, policy: Key) -> int:
        return sum(watch.by_policy.count(policy) for watch in self._watches.values())

    def recheck(self, kind: str) -> None:
        """Asks again whether this kind is served, after its CRD changed."""
        for type_ in (*self._watches, *self._unserved):
            if type_.kind == kind:
                self._controller.add(type_)
                self._controller.add_after(type_, _DISCOVERY_LAG_SECONDS)

    async def fetch(self, ref: TemplateRef) -> Template | None:
        """Reads past the cache, for a decision to delete."""
        watch = self._watches.get(ref.type)
        kind = watch.informer.kind if watch else self._unserved.get(ref.type)
        kind = kind or await resolve_any_version(self._client, *ref.type)
        found = await read_any_version(self._client, kind, ref.key) if kind else None
        return Template(found[1]) if found else None

    async def amend(self, template: Template, patch: Json) -> Template:
        """Returns it as the cache would have it."""
        informer = self._watches[template.ref.type].informer
        informer.observe(patched := await self._client.amend(informer.kind, template.raw, patch))
        return Template(_as_template(patched) or patched)

    async def write_status(self, template: Template, status: Json) -> None:
        """Does nothing for a kind with no status subresource, where a status write would count as an edit."""
        watch = self._watches[template.ref.type]
        if watch.has_status:
            wanted = template.set(Template.status, status).raw
            watch.informer.observe(await self._client.update(watch.informer.kind, wanted, subresource="status"))

    async def run(self) -> None:
        async with self._tasks:
            await self._controller.run()

    async def _reconcile(self, type_: TemplateType) -> float | None:
        if not self._wanted(type_):
            self._unserved.pop(type_, None)
            self._stop(type_)
            return None
        kind = await resolve_kind(self._client, *type_) if _may_propagate(type_) else None
        if kind is None:
            other = await resolve_any_version(self._client, *type_) if _may_propagate(type_) else None
            self._stop(type_)
            if (type_, other) not in self._unserved.items():
                self._unserved[type_] = other
                self._settled(type_)
        elif type_ not in self._watches:
            self._start(type_, kind, has_status=await has_status_subresource(self._client, kind))
        return _RECHECK_SECONDS

    def _start(self, type_: TemplateType, kind: Kind, *, has_status: bool) -> None:
        informer = ObjectInformer(self._client, kind, reduce=_as_template)
        by_policy = informer.index(lambda template: filter(None, [policy_of(Template(template))]))
        by_namespace = informer.index(lambda template: [key_of(template).namespace])
        informer.subscribe(partial(self._changed, type_))
        task = self._tasks.create_task(self._follow(type_, informer))
        self._watches[type_] = _Watch(informer, by_policy, by_namespace, has_status, task)
        self._unserved.pop(type_, None)

    async def _follow(self, type_: TemplateType, informer: ObjectInformer) -> None:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(informer.run())
            tasks.create_task(self._diagnose(type_, informer))
            await informer.synced.wait()
            self._settled(type_)

    async def _diagnose(self, type_: TemplateType, informer: ObjectInformer) -> None:
        while True:
            await asyncio.sleep(_DIAGNOSIS_SECONDS)
            watch, problem = self._watches[type_], ""
            try:
                if informer.error:  # A failed watch says only that the server's cache is not ready. A list says why.
                    await self._client.list_all(informer.kind, metadata_only=True)
            except KarmadaError as error:
                if not isinstance(error, ApiError) or isinstance(error, NotFoundError):
                    continue
                problem = f"The hub cannot list {type_.kind} objects, so edits to them reach no member: {error}"
            if bool(problem) != bool(watch.problem):
                watch.problem = problem
                self._settled(type_)

    def _settled(self, type_: TemplateType) -> None:
        for handler in self.on_settled:
            handler(type_)

    def _stop(self, type_: TemplateType) -> None:
        if watch := self._watches.pop(type_, None):
            watch.task.cancel()
            for key, template in watch.informer.items():
                self._changed(type_, key, template, None)

    def _changed(self, type_: TemplateType, key: Key, old: Json | None, new: Json | None) -> None:
        ref = TemplateRef(type_, key)
        if old is None:
            self._by_binding.setdefault(ref.binding, []).append(ref)
        elif new is None:
            self._by_binding[binding := ref.binding].remove(ref)
            if not self._by_binding[binding]:
                del self._by_binding[binding]
        before, after = (policy_of(Template(each)) if each else None for each in (old, new))
        for policy in filter(None, (before, after)) if before != after else ():
            self.on_marks_changed(policy)
        self.on_change(key, old, new)


def _may_propagate(type_: TemplateType) -> bool:
    """Bindings of our own bindings and events would breed without end."""
    own = group_of(type_.api_version).endswith((".karmada.io", kinds.CAPACITY_REPORT.group))
    return not own and type_ not in (("v1", "Event"), ("events.k8s.io/v1", "Event"))


def _as_template(obj: Json) -> Json | None:
    key = key_of(obj)
    if kinds.NAMESPACE.matches(obj):
        # A namespace goes everywhere with no policy, unless it opts out.
        if labels_of(obj).get(wire.SKIP_NAMESPACE_PROPAGATION) != "true" or names.is_reserved_namespace(key.name):
            return None
    elif names.is_reserved_namespace(key.namespace):
        return None
    if is_too_deep(obj := without_managed_fields(without_allocated_ports(obj))):
        problem = f"The template is nested more than {MAX_DEPTH} levels deep."
        return {field: obj[field] for field in ("apiVersion", "kind", "metadata")} | {
            Template.unreadable.path[0]: problem
        }
    return obj
