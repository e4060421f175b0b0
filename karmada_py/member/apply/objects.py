"""Caches of the objects that we manage in a member, one for each kind that its Works have named."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, KeysView
from functools import partial
from typing import NamedTuple, TypeAlias

from karmada_py.api.kinds import Kind
from karmada_py.api.objects import Json, Key, dig
from karmada_py.errors import RefusedError
from karmada_py.kube import Client, NotFoundError
from karmada_py.kube.discovery import resolve_any_version
from karmada_py.member.apply.marks import MANAGED_SELECTOR, applying_work, claiming_work
from karmada_py.runtime.informer import ObjectInformer
from karmada_py.runtime.process import stop

_SYNC_SECONDS = 5.0

_Event: TypeAlias = tuple[Json | None, Json | None]


class KindGoneError(RefusedError):
    """The member serves the kind in no version, so it has no such objects."""


class _Cache(NamedTuple):
    informer: ObjectInformer
    task: asyncio.Task[None]


class ManagedObjects:
    """`on_change` is given the name of the Work whose object changed, and whether the object is gone."""

    def __init__(self, member: Client, execution_namespace: str, on_change: Callable[[str, bool], None]) -> None:
        self._member = member
        self._namespace = execution_namespace
        self._on_change = on_change
        self._kinds: dict[tuple[str, str], Kind] = {}
        self._caches: dict[Kind, _Cache] = {}
        self._by_work: dict[str, set[tuple[Kind, Key]]] = {}
        self._writing: dict[tuple[Kind, Key], list[_Event]] = {}  # With what the watch has brought meanwhile.
        self._tasks = asyncio.TaskGroup()

    async def run(self) -> None:
        """Owns the watches, so it must be running before anything is read."""
        async with self._tasks:
            try:
                await asyncio.Event().wait()
            finally:
                await stop(*(cache.task for cache in self._caches.values()))

    async def kind(self, api_version: str, name: str) -> Kind:
        kind = await self.any_version(api_version, name)
        if kind is None or kind.api_version != api_version:
            raise (RefusedError if kind else KindGoneError)(f"the member does not serve {api_version} {name}")
        self._kinds[api_version, name] = kind
        return kind

    async def any_version(self, api_version: str, name: str) -> Kind | None:
        """For removing an object, whose API version the member may have dropped since it was applied."""
        return self._kinds.get((api_version, name)) or await resolve_any_version(self._member, api_version, name)

    async def get(self, kind: Kind, key: Key) -> Json | None:
        """Asks the server if the kind cannot be followed. None from the cache may still hide a stranger's object."""
        informer = await self.synced(kind)
        if self.is_following(kind):
            return informer.get(key)
        return await self._member.get(kind, key.name, key.namespace)

    async def synced(self, kind: Kind) -> ObjectInformer:
        """Watches the kind, and gives its first list a little time."""
        informer = self._watch(kind)
        if not informer.synced.is_set() and informer.error is None:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_SYNC_SECONDS):
                    await informer.synced.wait()
        return informer

    def is_following(self, kind: Kind) -> bool:
        cache = self._caches.get(kind)
        return cache is not None and cache.informer.synced.is_set() and cache.informer.error is None

    async def write(self, kind: Kind, key: Key, send: Callable[[], Awaitable[Json]]) -> Json:
        """Takes in the reply to `send`. The writer sees that version, so only other changes are announced to it."""
        heard = self._writing.setdefault((kind, key), [])
        written: Json | None = None
        try:
            written = await send()
            self._watch(kind).observe(written)
            return written
        finally:
            self._writing.pop((kind, key), None)
            for old, new in heard:
                self._announce(old, new, by_writer=_version(new) == _version(written))

    @property
    def works(self) -> KeysView[str]:
        """Those for which a cached object was applied."""
        return self._by_work.keys()

    def applied_for(self, work: str) -> list[tuple[Kind, Key]]:
        return list(self._by_work.get(work, ()))

    def copies_of(self, work: str) -> list[Json]:
        return [obj for kind, key in self.applied_for(work) if (obj := self._caches[kind].informer.get(key))]

    def reconnect(self) -> None:
        for cache in self._caches.values():
            cache.informer.reconnect()

    def _watch(self, kind: Kind) -> ObjectInformer:
        """The watch lasts until the member no longer serves the kind."""
        if kind not in self._caches:
            # managedFields stay: drift is read from them.
            informer = ObjectInformer(self._member, kind, reduce=lambda obj: obj, label_selector=MANAGED_SELECTOR)
            informer.subscribe(partial(self._changed, kind))
            informer.on_refused = partial(self._refused, informer)
            self._caches[kind] = _Cache(informer, self._tasks.create_task(informer.run()))
        return self._caches[kind].informer

    def _refused(self, informer: ObjectInformer) -> None:
        """No more changes will be heard of, so each Work must begin to poll, or look for its kind afresh."""
        kind = informer.kind
        if is_gone := isinstance(informer.error, NotFoundError):
            self._kinds.pop((kind.api_version, kind.kind), None)
            self._caches.pop(kind).task.cancel()
        for key, obj in informer.items():
            self._changed(kind, key, obj, None if is_gone else obj)

    def _changed(self, kind: Kind, key: Key, old: Json | None, new: Json | None) -> None:
        if old and (work := applying_work(old, self._namespace)):
            self._by_work[work].discard((kind, key))
            if not self._by_work[work]:
                del self._by_work[work]
        if new and (work := applying_work(new, self._namespace)):
            self._by_work.setdefault(work, set()).add((kind, key))
        if (heard := self._writing.get((kind, key))) is None:
            self._announce(old, new)
        else:
            heard.append((old, new))

    def _announce(self, old: Json | None, new: Json | None, *, by_writer: bool = False) -> None:
        writer = claiming_work(new, self._namespace) if new and by_writer else None
        for work in {claiming_work(obj, self._namespace) for obj in (old, new) if obj} - {writer}:
            if work:
                self._on_change(work, new is None)


def _version(obj: Json | None) -> object:
    return dig(obj, "metadata", "resourceVersion")
