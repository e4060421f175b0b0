"""Noticing that something in a member keeps undoing our work, so that we slow down instead of racing it."""

from dataclasses import dataclass

FREE_REPAIRS = 5
CALM_SECONDS = 30.0
MAX_PAUSE_SECONDS = 300.0


@dataclass(slots=True)
class Fight:
    """The recent repairs of one object. It is over once a repair has held for a while."""

    repairs: int = 0
    last_repair_at: float = 0.0
    undone_at: float | None = None

    def pause(self, now: float) -> float:
        """Called while the object needs repair: the seconds left before the next one may be made."""
        if self.undone_at is None:
            self.undone_at = now
            if now - self.last_repair_at > CALM_SECONDS:
                self.repairs = 0
        if not self.is_serious:
            return 0.0
        length = min(2.0 ** min(self.repairs - FREE_REPAIRS, 16), MAX_PAUSE_SECONDS)
        return max(0.0, self.last_repair_at + length - now)

    def repaired(self, now: float) -> None:
        self.repairs += 1
        self.last_repair_at = now
        self.undone_at = None

    @property
    def is_serious(self) -> bool:
        return self.repairs >= FREE_REPAIRS
