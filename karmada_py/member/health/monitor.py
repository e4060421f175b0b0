"""Probes a member, and keeps its Cluster's status current. It writes only when something has changed."""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable

from karmada_py.api import kinds, wire
from karmada_py.api.conditions import condition, find_condition, with_condition
from karmada_py.api.objects import Json, dig, parse_time
from karmada_py.errors import KarmadaError, RefusedError
from karmada_py.kube import ForbiddenError, cluster_id, discover
from karmada_py.member.health.readiness import Readiness
from karmada_py.member.link import Link

log = logging.getLogger(__name__)

_PROBE_TIMEOUT_SECONDS = 5.0
_DISCOVERY_SECONDS = 5.0
_FIRST_CENSUS_SECONDS = 5.0
_LEASE_SECONDS = 60.0  # Generous, since it compares two machines' clocks.
_NOT_HONOURED = {
    "resourceModels": "resourceModels has no effect; room comes from the capacity report.",
    "impersonatorSecretRef": "impersonatorSecretRef has no effect; the hub proxies no requests.",
}


class HealthMonitor:
    def __init__(self, link: Link, *, summaries: Callable[[], Json | None], on_recovery: Callable[[], None]) -> None:
        self._link = link
        self._summaries = summaries
        self._on_recovery = on_recovery
        self._readiness = Readiness(link.settings)
        self._failing = False
        self._discovered_at = -_DISCOVERY_SECONDS
        self._facts: Json = {}  # Unknown parts are absent, and keep their stored values.
        self._conditions: dict[str, Json] = {}

    async def run(self) -> None:
        # A new cluster should not be called ready before it has said what room it has.
        deadline = time.monotonic() + _FIRST_CENSUS_SECONDS
        while self._summaries() is None and time.monotonic() < deadline:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        while True:
            failure = await self._probe()
            try:
                await self._report(failure)
            except KarmadaError as error:
                log.debug("cannot write a cluster's status", extra={"cluster": self._link.name, "error": str(error)})
            await asyncio.sleep(self._link.settings.probe_seconds)

    async def _probe(self) -> str:
        """Why the member is not usable, if it is not."""
        try:
            async with asyncio.timeout(_PROBE_TIMEOUT_SECONDS * 2):
                await self._link.member.request_bytes("GET", "/readyz", timeout=_PROBE_TIMEOUT_SECONDS)
                if self._failing or time.monotonic() >= self._discovered_at + _DISCOVERY_SECONDS:
                    await self._discover()
                await self._find_node_scheduler()
        except (KarmadaError, TimeoutError) as error:
            if not self._failing:
                log.warning("a member failed its probe", extra={"cluster": self._link.name, "error": str(error)})
            self._failing = True
            return str(error)[:500] or "the probe timed out"
        if self._failing:
            self._failing = False
            self._on_recovery()
        return ""

    async def _discover(self) -> None:
        member, cluster = self._link.member, self._link.cluster
        found = await cluster_id(member)
        if dig(cluster, "spec", "id", default=found) != found:
            raise RefusedError("a different cluster answers at this address; unjoin it and join it again")
        served, groups = await discover(member), dict[str, list[Json]]()
        for kind in sorted(served.kinds):
            groups.setdefault(kind.api_version, []).append({"kind": kind.kind, "name": kind.plural})
        for known in dig(cluster, "status", "apiEnablements", default=()):
            if known["groupVersion"] in served.unanswered:
                groups[known["groupVersion"]] = known.get("resources", [])
        self._facts["apiEnablements"] = [{"groupVersion": name, "resources": groups[name]} for name in sorted(groups)]
        self._facts["kubernetesVersion"] = (await member.request("GET", "/version")).get("gitVersion", "")
        silent = ", ".join(sorted(served.unanswered))
        answer = ("Partial", f"No answer from {silent}.") if silent else ("Complete", "Every API group answered.")
        self._note(condition(wire.COMPLETE_API_ENABLEMENTS, not silent, *answer))
        self._discovered_at = time.monotonic()

    async def _find_node_scheduler(self) -> None:
        lease = None
        with contextlib.suppress(ForbiddenError):
            lease = await self._link.member.get(
                kinds.LEASE, wire.NODE_SCHEDULER_LEASE, wire.NODE_SCHEDULER_LEASE_NAMESPACE
            )
        renewed = dig(lease, "spec", "renewTime")
        running = bool(renewed) and time.time() - parse_time(renewed) < _LEASE_SECONDS
        answer = (
            ("Running", "Our node scheduler is running.")
            if running
            else ("NotRunning", "Our node scheduler is not running.")
        )
        self._note(condition(wire.NODE_SCHEDULER_READY, running, *answer))

    def _note(self, found: Json) -> None:
        self._conditions[found["type"]] = found

    async def _report(self, failure: str) -> None:
        if (cluster := self._link.cluster) is None:
            return
        stored, now = find_condition(cluster, wire.READY), time.time()
        reported = None if stored is None or stored["status"] == "Unknown" else stored["status"] == "True"
        ready = self._readiness.judge(passed=not failure, reported=reported, now=time.monotonic())
        if stored is None or ready != reported:
            answer = ("ClusterReady", "The API server answers.") if ready else ("ClusterNotReachable", failure)
            stored = condition(wire.READY, ready, *answer)
        conditions = dig(cluster, "status", "conditions", default=[])
        for each in (stored, *self._conditions.values()):
            conditions = with_condition(conditions, each, now)
        if ignored := " ".join(why for field, why in _NOT_HONOURED.items() if cluster["spec"].get(field)):
            conditions = with_condition(conditions, condition(wire.FIELDS_IGNORED, True, "NotHonoured", ignored), now)
        else:
            conditions = [each for each in conditions if each["type"] != wire.FIELDS_IGNORED]
        status = {**cluster.get("status", {}), **self._facts, **(self._summaries() or {}), "conditions": conditions}
        if status != cluster.get("status"):
            written = await self._link.hub.replace_status(kinds.CLUSTER, cluster, status)
            self._link.clusters.observe(written)
