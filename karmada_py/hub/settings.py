"""The hub's tunable values, with the defaults that its flags show."""

from dataclasses import dataclass

ROLES = ("propagation", "clusters", "members")


@dataclass(frozen=True, kw_only=True)
class HubSettings:
    roles: tuple[str, ...] = ROLES
    leader_elect: bool = True
    lease_seconds: float = 15.0

    # Cluster health
    probe_seconds: float = 5.0
    failure_threshold_seconds: float = 30.0
    success_threshold_seconds: float = 30.0
    agent_grace_seconds: float = 40.0  # How long a Pull agent's Lease may stand still.

    # Moving replicas
    stuck_after_seconds: float = 300.0
    evictions_per_second: float = 5.0
    unhealthy_fleet_fraction: float = 0.55
