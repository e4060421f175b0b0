"""The two ends that a per-member unit joins, and its part of the hub's caches."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from karmada_py.api.names import execution_namespace
from karmada_py.api.objects import Json, Key
from karmada_py.kube import Client
from karmada_py.member.settings import MemberSettings
from karmada_py.runtime.informer import Handler, ObjectInformer


class NamespaceRouter:
    """Hands each change in a cache to the handlers of its namespace alone, so that no member pays for another."""

    def __init__(self, cache: ObjectInformer) -> None:
        self.cache = cache
        self._keys = defaultdict[str, set[Key]](set)
        self._handlers = defaultdict[str, list[Handler[Json]]](list)
        cache.subscribe(self._route)

    @contextlib.contextmanager
    def following(self, namespace: str, handler: Handler[Json]) -> Iterator[None]:
        """Calls the handler for what is cached now, and for every change during the block."""
        for key in sorted(self._keys[namespace]):
            handler(key, None, self.cache.get(key))
        self._handlers[namespace].append(handler)
        try:
            yield
        finally:
            self._handlers[namespace].remove(handler)

    def _route(self, key: Key, old: Json | None, new: Json | None) -> None:
        (self._keys[key.namespace].discard if new is None else self._keys[key.namespace].add)(key)
        for handler in self._handlers[key.namespace]:
            handler(key, old, new)


@dataclass(frozen=True, kw_only=True)
class Link:
    """The three caches are of the hub, and are synced. They may hold other clusters' objects too."""

    name: str
    hub: Client
    member: Client
    works: NamespaceRouter
    reports: NamespaceRouter
    clusters: ObjectInformer
    settings: MemberSettings
    hub_time: Callable[[], float] = time.time  # An agent's own clock is not the hub's.

    @property
    def namespace(self) -> str:
        return execution_namespace(self.name)

    @property
    def cluster(self) -> Json | None:
        return self.clusters.get(Key("", self.name))

    @property
    def report(self) -> Json | None:
        return self.reports.cache.get(Key(self.namespace, self.name))

    def work(self, name: str) -> Json | None:
        return self.works.cache.get(Key(self.namespace, name))

    def has_work(self, name: str) -> bool:
        return Key(self.namespace, name) in self.works.cache
