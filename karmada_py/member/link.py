"""The two ends that a per-member unit joins."""

from collections.abc import Callable
from dataclasses import dataclass

from karmada_py.api.names import execution_namespace
from karmada_py.api.objects import Json, Key
from karmada_py.kube import Client
from karmada_py.member.settings import MemberSettings
from karmada_py.runtime.informer import Handler, ObjectInformer


@dataclass(frozen=True, kw_only=True)
class Link:
    """The three caches are of the hub, and are synced. They may hold other clusters' objects too."""

    name: str
    hub: Client
    member: Client
    works: ObjectInformer
    clusters: ObjectInformer
    reports: ObjectInformer
    settings: MemberSettings

    @property
    def namespace(self) -> str:
        return execution_namespace(self.name)

    @property
    def cluster(self) -> Json | None:
        return self.clusters.get(Key("", self.name))

    def follow(self, cache: ObjectInformer, handler: Handler[Json]) -> Callable[[], None]:
        """Subscribes to this cluster's part of a cache."""
        namespace = self.namespace
        return cache.subscribe(lambda key, old, new: handler(key, old, new) if key.namespace == namespace else None)
