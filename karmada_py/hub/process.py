"""The hub process: shared caches, and each chosen role under a Lease of its own."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, TypeAlias

from karmada_py.hub.clusters import role as clusters
from karmada_py.hub.context import HubContext
from karmada_py.hub.members.caches import OwnCaches, SharedCaches
from karmada_py.hub.members.role import MembersRole
from karmada_py.hub.propagation import role as propagation
from karmada_py.hub.settings import HubSettings, role_lease
from karmada_py.hub.state import HubState
from karmada_py.kube import Client
from karmada_py.placement.scheduler.algorithm import Scheduler
from karmada_py.runtime.events import EventRecorder
from karmada_py.runtime.leadership import Leadership, LeaseTiming
from karmada_py.runtime.process import run_together

Role: TypeAlias = Callable[[HubContext], Coroutine[Any, Any, None]]


class Hub:
    def __init__(self, client: Client, scheduler: Scheduler, settings: HubSettings) -> None:
        self.state = HubState(client)
        self.serving: set[str] = set()  # The roles that this replica leads.
        self._client = client
        self._settings = settings
        self._roles: dict[str, Role] = {
            "propagation": partial(propagation.run, scheduler=scheduler),
            "clusters": clusters.run,
        }

    async def run(self) -> None:
        await run_together(self.state.run(), *map(self._stand_for, self._settings.roles))

    async def _stand_for(self, role: str) -> None:
        """It does not wait for the caches, so that a replica which leads from its start lists everything once."""
        if role == "members":
            await MembersRole(self._client, SharedCaches(self.state), self._settings).run()
        elif self._settings.leader_elect:
            leadership = Leadership(self._client, role_lease(role), timing=LeaseTiming(self._settings.lease_seconds))
            await leadership.run(partial(self._take_over, role))
        else:
            await self._take_over(role, self._client)

    async def _take_over(self, role: str, client: Client) -> None:
        await self.state.refresh()
        await self._serve(role, client)

    async def _serve(self, role: str, client: Client) -> None:
        events = EventRecorder(client, f"karmada-py-{role}")
        context = HubContext(client=client, state=self.state, events=events, settings=self._settings)
        self.serving.add(role)
        try:
            await run_together(events.run(), self._roles[role](context))
        finally:
            self.serving.discard(role)


class Shard:
    """A replica whose only role is `members`. It holds no binding and no picture of the fleet."""

    def __init__(self, client: Client, settings: HubSettings) -> None:
        self._caches = OwnCaches(client)
        self._role = MembersRole(client, self._caches, settings)

    def is_ready(self) -> bool:
        return self._caches.clusters.synced.is_set()

    async def run(self) -> None:
        await run_together(self._caches.clusters.run(), self._role.run())
