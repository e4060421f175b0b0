"""Slows evictions down, and stops them when the outage is more likely the hub's than its members'."""

from collections.abc import Collection


def most_look_dead(ready: Collection[bool], fraction: float) -> bool:
    """One dead cluster is never enough, however small the fleet."""
    dead = sum(not answer for answer in ready)
    return dead > 1 and dead > fraction * len(ready)


class EvictionPace:
    """A token bucket that holds one second's worth of evictions."""

    def __init__(self, per_second: float) -> None:
        self._interval = 1 / per_second
        self._burst_seconds = max(1 - self._interval, 0)
        self._free_at = 0.0

    def delay(self, now: float) -> float:
        """Seconds until another eviction may begin."""
        return max(self._free_at - self._burst_seconds - now, 0)

    def spend(self, now: float) -> None:
        self._free_at = max(self._free_at, now) + self._interval
