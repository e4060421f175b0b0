"""Caches of the objects that we manage in a member, one for each kind that its Works have named."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from karmada_py.api.kinds import Kind
from karmada_py.api.objects import Json, Key, dig
from karmada_py.errors import RefusedError
from karmada_py.kube import Client, resolve_kind
from karmada_py.kube.discovery import resolve_any_version
from karmada_py.member.apply.marks import MANAGED_SELECTOR, applying_work, claiming_work
from karmada_py.runtime.informer import Index, ObjectInformer

_SYNC_SECONDS = 5.0

_Event: TypeAlias = tuple[Json | None, Json | None]


@dataclass
class _Cache:
    informer: ObjectInformer
    by_work: Index[Json]


class ManagedObjects:
    """`on_change` is given the name of the Work whose object changed, and whether the object is gone."""

    def __init__(self, member: Client, execution_namespace: str, on_change: Callable[[str, bool], None]) -> None:
        self._member = member
        self._namespace = execution_namespace
        self._on_change = on_change
        self._kinds: dict[tuple[str, str], Kind] = {}
        self._caches: dict[Kind, _Cache] = {}
        self._writing: dict[tuple[Kind, Key], list[_Event]] = {}  # With what the watch has brought meanwhile.
        self.tasks = asyncio.TaskGroup()

    async def kind(self, api_version: str, name: str) -> Kind:
        if (api_version, name) not in self._kinds:
            if (kind := await resolve_kind(self._member, api_version, name)) is None:
                raise RefusedError(f"the member does not serve {api_version} {name}")
            self._kinds[api_version, name] = kind
        return self._kinds[api_version, name]

    async def any_version(self, api_version: str, name: str) -> Kind | None:
        """For removing an object, whose API version the member may have dropped since it was applied."""
        return self._kinds.get((api_version, name)) or await resolve_any_version(self._member, api_version, name)

    async def get(self, kind: Kind, key: Key) -> Json | None:
        """Asks the server if the kind cannot be followed. None from the cache may still hide a stranger's object."""
        informer = self._cache(kind).informer
        if not informer.synced.is_set() and informer.error is None:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(informer.synced.wait(), _SYNC_SECONDS)
        if self.is_following(kind):
            return informer.get(key)
        return await self._member.get(kind, key.name, key.namespace)

    def is_following(self, kind: Kind) -> bool:
        informer = self._cache(kind).informer
        return informer.synced.is_set() and informer.error is None

    async def write(self, kind: Kind, key: Key, send: Callable[[], Awaitable[Json]]) -> Json:
        """Takes in the reply to `send`. The writer sees that version, so only other changes are announced to it."""
        heard = self._writing.setdefault((kind, key), [])
        written: Json | None = None
        try:
            written = await send()
            self._cache(kind).informer.observe(written)
            return written
        finally:
            self._writing.pop((kind, key), None)
            for old, new in heard:
                self._announce(old, new, by_writer=_version(new) == _version(written))

    def applied_for(self, work: str) -> list[tuple[Kind, Key]]:
        return [(kind, key) for kind, cache in self._caches.items() for key in cache.by_work[work]]

    def reconnect(self) -> None:
        for cache in self._caches.values():
            cache.informer.reconnect()

    def _cache(self, kind: Kind) -> _Cache:
        if kind not in self._caches:
            # managedFields stay: drift is read from them.
            informer = ObjectInformer(self._member, kind, reduce=lambda obj: obj, label_selector=MANAGED_SELECTOR)
            by_work = informer.index(lambda obj: filter(None, [applying_work(obj, self._namespace)]))
            informer.subscribe(partial(self._changed, kind))
            informer.on_refused = partial(self._announce_all, informer)
            self._caches[kind] = _Cache(informer, by_work)
            self.tasks.create_task(informer.run())
        return self._caches[kind]

    def _announce_all(self, informer: ObjectInformer) -> None:
        """No more changes will be heard of, so each Work must begin to poll."""
        for obj in informer.values():
            self._announce(obj, obj)

    def _changed(self, kind: Kind, key: Key, old: Json | None, new: Json | None) -> None:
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
