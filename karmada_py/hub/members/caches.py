"""Where a shard's units get their Works and their reports from."""

import contextlib
from collections.abc import AsyncIterator
from typing import Protocol, TypeAlias

from karmada_py.api import kinds
from karmada_py.hub.state import HubState
from karmada_py.kube import Client
from karmada_py.member.link import NamespaceRouter
from karmada_py.runtime.informer import ObjectInformer, wait_synced
from karmada_py.runtime.process import running

Routers: TypeAlias = tuple[NamespaceRouter, NamespaceRouter]  # Of Works, and of reports.


class Caches(Protocol):
    clusters: ObjectInformer

    def of(self, namespace: str) -> contextlib.AbstractAsyncContextManager[Routers]:
        """They hold all that the member's last shard wrote to its execution namespace."""


class SharedCaches:
    """For a replica whose other roles, or whose dashboard, need every Work anyway."""

    def __init__(self, state: HubState) -> None:
        self.clusters = state.clusters
        self._routers = NamespaceRouter(state.works), NamespaceRouter(state.reports)

    @contextlib.asynccontextmanager
    async def of(self, namespace: str) -> AsyncIterator[Routers]:
        for router in self._routers:
            await router.cache.refresh(namespace)
        yield self._routers


class OwnCaches:
    """For a replica that is only a shard. It watches its own members' execution namespaces, and no other."""

    def __init__(self, client: Client) -> None:
        self.clusters = ObjectInformer(client, kinds.CLUSTER)
        self._client = client

    @contextlib.asynccontextmanager
    async def of(self, namespace: str) -> AsyncIterator[Routers]:
        works = ObjectInformer(self._client, kinds.WORK, namespace=namespace)
        reports = ObjectInformer(self._client, kinds.CAPACITY_REPORT, namespace=namespace)
        routers = NamespaceRouter(works), NamespaceRouter(reports)
        async with running(works.run(), reports.run()):
            await wait_synced(works, reports)
            yield routers
