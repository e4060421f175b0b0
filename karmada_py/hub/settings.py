"""The hub's tunable values, with the defaults that its flags show."""

from dataclasses import dataclass, field

from karmada_py.api import wire
from karmada_py.api.objects import Key
from karmada_py.member.settings import MemberSettings

ROLES = ("propagation", "clusters", "members")


def role_lease(role: str) -> Key:
    return Key(wire.SYSTEM_NAMESPACE, f"karmada-py-{role}")


@dataclass(frozen=True, kw_only=True)
class HubSettings:
    roles: tuple[str, ...] = ROLES
    leader_elect: bool = True
    lease_seconds: float = 15.0
    relay_listen: str | None = None  # The API server is sent to this very address, so no default would do.

    # Cluster health
    member: MemberSettings = field(default_factory=MemberSettings)
    agent_grace_seconds: float = 40.0  # How long a Pull agent's Lease may stand still.

    # Moving replicas
    stuck_after_seconds: float = 300.0
    evictions_per_second: float = 5.0
    unhealthy_fleet_fraction: float = 0.55
