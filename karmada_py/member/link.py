"""The two ends that a per-member unit joins, and its part of the hub's caches."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass
from functools import cached_property

from karmada_py.api.names import execution_namespace
from karmada_py.api.objects import Json, Key
from karmada_py.kube import Client
from karmada_py.member.settings import MemberSettings
from karmada_py.runtime.informer import Handler, ObjectInformer


class NamespaceRouter:
    """Hands each change in a cache to the handlers of its namespace alone, so that no member pays for another."""

    def __init__(self, cache: ObjectInformer) -> None:
        self.cache = cache
        self._names = defaultdict[str, set[str]](set)
        self._handlers = defaultdict[str, list[Handler[Json]]](list)
        cache.subscribe(self._route)

    def names_in(self, namespace: str) -> Set[str]:
        return self._names[namespace]

    @contextlib.contextmanager
    def following(self, namespace: str, handler: Handler[Json]) -> Iterator[None]:
        """Calls the handler for what is cached now, and for every change during the block."""
        for key in (Key(namespace, name) for name in sorted(self._names[namespace])):
            handler(key, None, self.cache.get(key))
        self._handlers[namespace].append(handler)
        try:
            yield
        finally:
            self._handlers[namespace].remove(handler)

    def _route(self, key: Key, old: Json | None, new: Json | None) -> None:
        names = self._names[key.namespace]
        (names.discard if new is None else names.add)(key.name)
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

    @cached_property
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

    @property
    def work_names(self) -> Set[str]:
        return self.works.names_in(self.namespace)
