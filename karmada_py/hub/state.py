"""The caches that every role and the dashboard share. They run in every replica, so a standby takes over warm."""

import asyncio
from typing import Any

from karmada_py.api import kinds
from karmada_py.hub.twins import Twins
from karmada_py.kube import Client
from karmada_py.runtime.informer import Informer, ObjectInformer, wait_synced
from karmada_py.runtime.process import run_together


class HubState:
    def __init__(self, client: Client) -> None:
        self.clusters = ObjectInformer(client, kinds.CLUSTER)
        self.reports = ObjectInformer(client, kinds.CAPACITY_REPORT)
        self.quotas = ObjectInformer(client, kinds.FEDERATED_RESOURCE_QUOTA)
        self.namespaces = ObjectInformer(client, kinds.NAMESPACE)
        self.works = ObjectInformer(client, kinds.WORK)
        self.bindings = Twins(client, kinds.RESOURCE_BINDING, kinds.CLUSTER_RESOURCE_BINDING)
        self._informers: list[Informer[Any]] = [
            self.clusters,
            self.reports,
            self.quotas,
            self.namespaces,
            self.works,
            *self.bindings.informers,
        ]

    @property
    def synced(self) -> bool:
        return all(informer.synced.is_set() for informer in self._informers)

    async def wait_synced(self) -> None:
        await wait_synced(*self._informers)

    async def refresh(self) -> None:
        """Catches up with the server, so that a new leader sees every write of the one before."""
        await asyncio.gather(*(informer.refresh() for informer in self._informers))

    async def run(self) -> None:
        await run_together(*(informer.run() for informer in self._informers))
