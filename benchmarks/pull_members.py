"""Many Pull members on one real API server, with every default.

Each stand-in has a real agent's connections, watches, heartbeat and tunnel. With no cluster behind it, it makes up its
status and its report, of 100 nodes. It signs in as the hub's administrator, whom the server never throttles.
"""

import asyncio
import contextlib
import itertools
import random
import resource
import time
from collections.abc import Sequence

from benchmarks.hub_load import each
from benchmarks.measuring import cpu_seconds, peak_megabytes, running_fleet
from karmada_py.agent.pull import Agent
from karmada_py.agent.tunnel import serve_reads
from karmada_py.api import kinds, wire
from karmada_py.api.building import new_object
from karmada_py.api.conditions import condition, is_true, with_condition
from karmada_py.api.names import execution_namespace
from karmada_py.api.objects import Json, Key
from karmada_py.fit.machines import Machine
from karmada_py.fit.report import group_nodes
from karmada_py.fit.report_format import encode_report
from karmada_py.fit.state import NodeState
from karmada_py.hub.registration.records import ClusterDetails, cluster_record
from karmada_py.hub.settings import HubSettings
from karmada_py.kube import Client, ConflictError, connect, discover
from karmada_py.member.link import Link
from karmada_py.member.settings import MemberSettings
from karmada_py.runtime.informer import Informer, wait_synced
from karmada_py.runtime.process import run_command, run_together, running, tune_collector
from karmada_py.sandbox.fleet import LocalFleet

_NODES, _CHANGE_SECONDS = 100, 30
_NODE = {"cpu": 64_000, "memory": 2**38, "pods": 110}


def _report(rng: random.Random) -> Json:
    free = ({name: rng.randrange(amount) for name, amount in _NODE.items()} for _ in range(_NODES))
    return encode_report(group_nodes(NodeState(Machine(allocatable=_NODE), amounts) for amounts in free))


class StandIn(Agent):
    def __init__(self, name: str, hub: Client, apis: Json, reports: Sequence[Json], busy: asyncio.Event) -> None:
        super().__init__(name, hub, hub, MemberSettings(), leader_elect=False)
        self._apis, self._specs, self._busy, self._rng = apis, reports, busy, random.Random(name)

    async def _stand(self) -> None:
        await wait_synced(*self._informers)
        await self._beat(self._hub)
        await run_together(
            self._heartbeat(self._hub), serve_reads(self._name, self._hub, self._hub), self._tell(self._link(self._hub))
        )

    async def _tell(self, link: Link) -> None:
        for change in itertools.count():
            report = link.report or new_object(kinds.CAPACITY_REPORT, link.name, link.namespace)
            await link.hub.save(kinds.CAPACITY_REPORT, report | {"spec": self._specs[change % len(self._specs)]})
            while not await self._store_status(link, allocated={"cpu": str(change), "pods": str(change)}):  # noqa: ASYNC110
                await asyncio.sleep(1)
            await self._busy.wait()
            await asyncio.sleep(self._rng.uniform(1, 2 * _CHANGE_SECONDS - 1))

    async def _store_status(self, link: Link, allocated: Json) -> bool:
        cluster, ready = link.cluster or {}, condition(wire.READY, True, "ClusterReady", "It answers.")
        allocatable = {"cpu": str(64 * _NODES), "memory": f"{256 * _NODES}Gi", "pods": str(110 * _NODES)}
        status = self._apis | {
            "conditions": with_condition(cluster.get("status", {}).get("conditions"), ready, time.time()),
            "nodeSummary": {"totalNum": _NODES, "readyNum": _NODES},
            "resourceSummary": {"allocatable": allocatable, "allocated": allocated},
        }
        with contextlib.suppress(ConflictError):
            return bool(await link.hub.replace_status(kinds.CLUSTER, cluster, status))
        return False


class Readiness:
    def __init__(self) -> None:
        self.ready: set[Key] = set()
        self.fell: set[Key] = set()

    def saw(self, key: Key, _old: bool | None, is_ready: bool | None) -> None:
        if is_ready:
            self.ready.add(key)
        elif key in self.ready:
            self.fell.add(key)


async def _apis(hub: Client) -> Json:
    """The hub's own, which are as many as a member's."""
    groups: dict[str, list[Json]] = {}
    for kind in sorted((await discover(hub)).kinds):
        groups.setdefault(kind.api_version, []).append({"kind": kind.kind, "name": kind.plural})
    return {"apiEnablements": [{"groupVersion": name, "resources": listed} for name, listed in groups.items()]}


async def _cores(fleet: LocalFleet, seconds: float) -> dict[str, float]:
    pids = {"hub": fleet.hub.pid, "apiServer": fleet.hub_plane.apiserver.pid, "etcd": fleet.etcd.process.pid}
    before = {name: cpu_seconds(pid) for name, pid in pids.items()}
    await asyncio.sleep(seconds)
    return {name: round((cpu_seconds(pid) - before[name]) / seconds, 3) for name, pid in pids.items()}


def measure(quick: bool) -> dict[str, object]:
    """For the first half nothing changes in the members. In the second, each one's use changes twice a minute."""
    size, seconds = (100, 60) if quick else (1000, 600)
    keys, readiness = [Key("", f"member{number}") for number in range(size)], Readiness()

    async def main() -> dict[str, object]:
        async with contextlib.AsyncExitStack() as stack:
            hub = await stack.enter_async_context(connect(fleet.hub_plane.kubeconfig))
            clusters = Informer(hub, kinds.CLUSTER, reduce=lambda cluster: is_true(cluster, wire.READY))
            clusters.subscribe(readiness.saw)
            await stack.enter_async_context(running(clusters.run()))
            apis, reports, busy = await _apis(hub), [_report(random.Random(n)) for n in range(8)], asyncio.Event()

            async def join(key: Key) -> None:
                await hub.create(kinds.CLUSTER, cluster_record(ClusterDetails(key.name), {"syncMode": wire.PULL}))
                while not await hub.get(kinds.NAMESPACE, execution_namespace(key.name)):  # noqa: ASYNC110
                    await asyncio.sleep(0.2)
                own = await stack.enter_async_context(Client(hub.connection))
                await stack.enter_async_context(running(StandIn(key.name, own, apis, reports, busy).run()))
                await asyncio.sleep(1)

            await each(keys, join)
            while len(readiness.ready) < size:  # noqa: ASYNC110
                await asyncio.sleep(1)
            tune_collector()
            idle = await _cores(fleet, seconds / 2)
            busy.set()
            return {
                "members": size,
                "coresWhenIdle": idle,
                "coresWhileUseChanges": await _cores(fleet, seconds / 2),
                "falselyUnready": len(readiness.fell),
                "hubPeakMegabytes": peak_megabytes(fleet.hub.pid),
                "apiServerPeakMegabytes": peak_megabytes(fleet.hub_plane.apiserver.pid),
            }

    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # Each member has five connections.
    with running_fleet([], f"--agent-grace-seconds={HubSettings.agent_grace_seconds}") as fleet:
        return run_command(main())
