"""The Leases of the shards and of their members, as one replica has seen them."""

import time

from karmada_py.api import kinds, wire
from karmada_py.api.objects import Json, Key, dig, key_of
from karmada_py.hub.members.assignment import MEMBER_PREFIX, SHARD_PREFIX, Term
from karmada_py.kube import Client
from karmada_py.runtime.informer import ObjectInformer, without_managed_fields


class ShardLeases:
    """Every shard follows them, so that whichever comes to lead knows for how long another has been silent."""

    def __init__(self, client: Client) -> None:
        self.cache = ObjectInformer(client, kinds.LEASE, namespace=wire.SYSTEM_NAMESPACE, reduce=_ours)
        self.terms: dict[Key, Term] = {}  # Of the shards that have not left.
        self._changed_at: dict[Key, float] = {}
        self.cache.subscribe(self._changed)

    def seconds_left(self, shard: Json) -> float:
        """Until a shard can no longer be writing. It is timed on our clock, from when we saw its last renewal."""
        if (key := key_of(shard)) not in self.terms:
            return 0
        duration: int = dig(shard, "spec", "leaseDurationSeconds", default=0)
        return self._changed_at[key] + duration - time.monotonic()

    def _changed(self, key: Key, _old: Json | None, new: Json | None) -> None:
        self.terms.pop(key, None)
        self._changed_at.pop(key, None)
        if key.name.startswith(SHARD_PREFIX) and (term := Term.of(new)):
            self.terms[key], self._changed_at[key] = term, time.monotonic()


def _ours(lease: Json) -> Json | None:
    return without_managed_fields(lease) if key_of(lease).name.startswith((SHARD_PREFIX, MEMBER_PREFIX)) else None
