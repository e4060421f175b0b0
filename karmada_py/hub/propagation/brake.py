"""Slows evictions down, and stops them when the outage is more likely the hub's than its members'."""

from collections.abc import Mapping

from karmada_py.placement.clusters import ClusterView


class FailoverPause:
    """Holds while most clusters look dead, and `linger_seconds` more, since they do not all come back at once."""

    def __init__(self, clusters: Mapping[str, ClusterView], *, fraction: float, linger_seconds: float) -> None:
        self.suspects: set[str] = set()  # Those that looked dead during the pause. Empty when there is none.
        self._clusters = clusters
        self._fraction = fraction
        self._linger_seconds = linger_seconds
        self._ends_at: float | None = None

    def update(self, now: float) -> bool:
        """Takes in the clusters as they are now, and says whether the pause holds."""
        dead = [name for name, each in self._clusters.items() if not each.ready]
        if len(dead) > max(1, self._fraction * len(self._clusters)):  # One is never enough, however small the fleet.
            self.suspects.update(dead)
            self._ends_at = None
        elif self._ends_at is None:
            self._ends_at = now + self._linger_seconds
        elif now >= self._ends_at:
            self.suspects.clear()
        return bool(self.suspects)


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
