"""Which shard serves which member, as Leases record it. It does no I/O.

A shard renews a Lease of its own. A member's Lease is never renewed: it names one term of one shard, and holds for as
long as that term does. So the cost of renewing does not grow with the members.
"""

import hashlib
import math
from collections import Counter
from collections.abc import Callable, Collection
from typing import NamedTuple

from karmada_py.api import wire
from karmada_py.api.objects import Json, Key, annotations_of, dig

SHARD_PREFIX, MEMBER_PREFIX = "karmada-py-shard-", "karmada-py-member-"
HAND_OVER = "karmada-py.io/hand-over"  # On a member's Lease: its shard is to stop, and then to clear the holder.


class Term(NamedTuple):
    holder: str
    acquired: str

    @classmethod
    def of(cls, lease: Json | None) -> "Term | None":
        holder = dig(lease, "spec", "holderIdentity")
        return cls(holder, dig(lease, "spec", "acquireTime", default="")) if holder else None

    @property
    def spec(self) -> Json:
        return {"holderIdentity": self.holder, "acquireTime": self.acquired}


def member_lease(member: str) -> Key:
    return Key(wire.SYSTEM_NAMESPACE, MEMBER_PREFIX + member)


def is_handing_over(lease: Json) -> bool:
    return HAND_OVER in annotations_of(lease)


def spread(members: Collection[str], shards: Collection[Term]) -> dict[str, Term]:
    """Rendezvous hashing with a cap: no shard gets more than its even share, and few members move when one comes."""
    if not shards:
        return {}
    most, load, assigned = math.ceil(len(members) / len(shards)), Counter[Term](), {}
    for member in sorted(members):
        shard = assigned[member] = min((each for each in shards if load[each] < most), key=_distance_from(member))
        load[shard] += 1
    return assigned


def _distance_from(member: str) -> Callable[[Term], bytes]:
    return lambda shard: hashlib.blake2b(f"{member}/{shard.holder}".encode(), digest_size=8).digest()
