"""Assigns the Push members to the shards. It runs in the one shard that holds the role's own Lease.

A member passes to another shard only once the last has let it go, or has lost its Lease.
"""

import contextlib
import logging

from karmada_py.api import kinds, wire
from karmada_py.api.building import new_object
from karmada_py.api.objects import Json, Key, dig
from karmada_py.hub.members.assignment import HAND_OVER, MEMBER_PREFIX, Term, is_handing_over, member_lease, spread
from karmada_py.hub.members.leases import ShardLeases
from karmada_py.kube import Client
from karmada_py.runtime.controller import Controller
from karmada_py.runtime.informer import ObjectInformer

log = logging.getLogger(__name__)


class Assigner:
    def __init__(self, client: Client, clusters: ObjectInformer, leases: ShardLeases) -> None:
        self._client, self._clusters, self._leases = client, clusters, leases
        self._members: set[str] = set()
        self._wanted: dict[str, Term] | None = None  # None once the members or the shards have changed.
        self._controller = Controller[Key]("shards", self._reconcile, max_backoff_seconds=2)

    async def run(self) -> None:
        with contextlib.ExitStack() as stack:
            stack.callback(self._clusters.subscribe(self._cluster_changed))
            stack.callback(self._leases.cache.subscribe(self._lease_changed))
            await self._controller.run()

    def _cluster_changed(self, key: Key, _old: Json | None, new: Json | None) -> None:
        if (dig(new, "spec", "syncMode") == wire.PUSH) != (key.name in self._members):
            self._members ^= {key.name}
            self._controller.add(member_lease(key.name))
            self._spread_again()

    def _lease_changed(self, key: Key, old: Json | None, new: Json | None) -> None:
        self._controller.add(key)
        if not key.name.startswith(MEMBER_PREFIX) and Term.of(old) != Term.of(new):
            self._spread_again()

    def _spread_again(self) -> None:
        if self._wanted is not None:  # Otherwise they are all waiting already.
            for key in {*map(member_lease, self._members), *self._leases.cache.keys()}:
                self._controller.add(key)
        self._wanted = None

    async def _reconcile(self, key: Key) -> float | None:
        lease = self._leases.cache.get(key)
        if key.name.startswith(MEMBER_PREFIX):
            await self._assign(key, lease)
        elif lease and (left := self._leases.seconds_left(lease)) > 0:
            return left
        elif lease:
            await self._delete(key, lease)
            log.info("a shard has gone", extra={"lease": str(key)})
        return None

    async def _assign(self, key: Key, lease: Json | None) -> None:
        member, shards = key.name.removeprefix(MEMBER_PREFIX), self._leases.terms.values()
        if self._wanted is None:
            self._wanted = spread(self._members, shards)
        wanted, cache = self._wanted.get(member), self._leases.cache
        if lease and (holder := Term.of(lease)) in shards:
            if holder != wanted and not is_handing_over(lease):
                patch = {"metadata": {"annotations": {HAND_OVER: "true"}}}
                cache.observe(await self._client.amend(kinds.LEASE, lease, patch))
        elif wanted:
            version = {"resourceVersion": lease["metadata"]["resourceVersion"]} if lease else {}
            assigned = new_object(kinds.LEASE, key.name, key.namespace, metadata=version, spec=wanted.spec)
            cache.observe(await self._client.save(kinds.LEASE, assigned))
            log.info("assigned a member", extra={"cluster": member, "shard": wanted.holder})
        elif lease:
            await self._delete(key, lease)

    async def _delete(self, key: Key, lease: Json) -> None:
        """Fails if it has changed, as when the silence was that of our own watch."""
        version = lease["metadata"]["resourceVersion"]
        await self._client.delete(kinds.LEASE, key.name, key.namespace, resource_version=version)
