"""Turning a stream of probe results into a readiness that does not flap."""

from dataclasses import dataclass

from karmada_py.member.settings import MemberSettings


@dataclass
class Readiness:
    settings: MemberSettings
    _passing: bool | None = None
    _since: float = 0.0

    def judge(self, *, passed: bool, reported: bool | None, now: float) -> bool:
        """`reported` is what the hub says at present: None for a new cluster, whose first probe decides."""
        if passed != self._passing:
            self._passing, self._since = passed, now
        threshold = self.settings.success_threshold_seconds if passed else self.settings.failure_threshold_seconds
        return passed if reported is None or now - self._since >= threshold else reported
