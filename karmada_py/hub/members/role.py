"""Starts the `members` role: this replica's shard, and its bid to assign the members and serve the relay."""

import asyncio
import contextlib
import uuid

from karmada_py.api import kinds, wire
from karmada_py.api.objects import Json, Key
from karmada_py.hub.members.assigner import Assigner
from karmada_py.hub.members.assignment import MEMBER_PREFIX, SHARD_PREFIX, Term, is_handing_over, member_lease
from karmada_py.hub.members.caches import Caches
from karmada_py.hub.members.leases import ShardLeases
from karmada_py.hub.members.units import Units
from karmada_py.hub.relay import registration as relay
from karmada_py.hub.settings import HubSettings, role_lease
from karmada_py.kube import Client
from karmada_py.runtime.leadership import Leadership, LeaseTiming
from karmada_py.runtime.process import run_together


class MembersRole:
    def __init__(self, client: Client, caches: Caches, settings: HubSettings) -> None:
        self._client, self._caches, self._settings = client, caches, settings
        self._leases = ShardLeases(client)
        self._shard = Key(wire.SYSTEM_NAMESPACE, SHARD_PREFIX + uuid.uuid4().hex[:12])

    async def run(self) -> None:
        if not self._settings.leader_elect:
            await self._caches.clusters.synced.wait()
            await run_together(Units(self._client, self._caches, self._settings).run(), self._relay(self._client))
            return
        timing = LeaseTiming(self._settings.lease_seconds)
        await run_together(
            self._leases.cache.run(),
            Leadership(self._client, self._shard, timing=timing).run(self._serve),
            Leadership(self._client, role_lease("members"), timing=timing).run(self._lead),
        )

    async def _refresh(self) -> None:
        await asyncio.gather(self._leases.cache.refresh(), self._caches.clusters.refresh())

    async def _lead(self, client: Client) -> None:
        await self._refresh()
        await run_together(Assigner(client, self._caches.clusters, self._leases).run(), self._relay(client))

    async def _relay(self, client: Client) -> None:
        await relay.run(client, self._caches.clusters, self._settings.relay_listen)

    async def _serve(self, client: Client) -> None:
        await self._refresh()  # Or the cache could still show an earlier term of ours, and its members.
        leases = self._leases.cache

        def held(member: str) -> Json | None:
            lease, term = leases.get(member_lease(member)), self._leases.terms.get(self._shard)
            return lease if term and Term.of(lease) == term else None

        async def hand_over(member: str) -> None:
            if (lease := held(member)) and is_handing_over(lease):
                leases.observe(await client.amend(kinds.LEASE, lease, {"spec": {"holderIdentity": ""}}))

        def lease_changed(key: Key, old: Json | None, new: Json | None) -> None:
            if key.name.startswith(MEMBER_PREFIX):
                units.recheck(key.name.removeprefix(MEMBER_PREFIX))
            elif key == self._shard and Term.of(old) != Term.of(new):
                units.recheck(*units.members)

        units = Units(
            client,
            self._caches,
            self._settings,
            is_assigned=lambda member: bool((lease := held(member)) and not is_handing_over(lease)),
            on_stopped=hand_over,
        )
        with contextlib.ExitStack() as stack:
            stack.callback(leases.subscribe(lease_changed))
            await units.run()
