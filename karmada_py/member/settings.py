"""What an operator can tune in a per-member unit. It imports nothing heavy, so `--help` can show the defaults."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class MemberSettings:
    probe_seconds: float = 5.0
    """Time between health probes, and the least time between two writes of the resource summary."""

    failure_threshold_seconds: float = 30.0
    """How long probes must keep failing before a ready cluster turns unready."""

    success_threshold_seconds: float = 30.0
    """How long probes must keep passing before an unready cluster turns ready."""
