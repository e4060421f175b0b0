"""How soon a new workload is served after the hub is restarted under many others, or killed beside a standby."""

import asyncio
import time

from benchmarks.hub_load import driving, idle_members
from benchmarks.measuring import cpu_seconds, peak_megabytes, running_fleet
from karmada_py.api import kinds, wire
from karmada_py.api.objects import Key, dig
from karmada_py.hub.members.assignment import MEMBER_PREFIX
from karmada_py.hub.settings import HubSettings
from karmada_py.kube import Client
from karmada_py.runtime.process import run_command
from karmada_py.sandbox.control_plane import Host, Service
from karmada_py.sandbox.fleet import KARMADA_PY
from karmada_py.sandbox.processes import Lifeline

_NAMESPACES = 10


async def _idle(pid: int | None) -> None:
    used = -1.0
    while used + 0.3 < (used := cpu_seconds(pid)):  # noqa: ASYNC110
        await asyncio.sleep(3)


def with_many_workloads(quick: bool) -> dict[str, object]:
    size = 200 if quick else 20_000

    async def main() -> dict[str, object]:
        async with driving(fleet) as driver:
            bursts = []
            for number in range(_NAMESPACES):
                await driver.namespace(namespace := f"team{number}")
                bursts.append(await driver.burst(namespace, size // _NAMESPACES))
            before = await driver.quiet()
            await driver.one(Key(namespace, "before"))
            for_one = (settled := await driver.quiet()) - before
            await asyncio.to_thread(fleet.hub.stop)
            await asyncio.to_thread(fleet.hub.launch)
            started, served = time.monotonic(), await driver.one(Key(namespace, "after"))
            await _idle(fleet.hub.pid)
            return {
                "firstBurst": bursts[0],
                "lastBurst": bursts[-1],
                "peakMegabytesByBurst": [each["peakMegabytes"] for each in bursts],
                "secondsUntilNewWorkIsServed": round(served, 1),
                "secondsUntilIdle": round(time.monotonic() - started),
                "peakMegabytesAfterRestart": peak_megabytes(fleet.hub.pid),
                "writesAfterRestart": await driver.quiet() - settled - for_one,
                "hubApiServerPeakMegabytes": peak_megabytes(fleet.hub_plane.apiserver.pid),
            }

    with running_fleet(idle_members()) as fleet:
        return run_command(main())


async def _serving_shards(hub: Client) -> int:
    leases = await hub.list_all(kinds.LEASE, wire.SYSTEM_NAMESPACE)
    of_members = (each for each in leases if each["metadata"]["name"].startswith(MEMBER_PREFIX))
    return len({dig(each, "spec", "holderIdentity") for each in of_members} - {"", None})


def with_a_standby(quick: bool) -> dict[str, object]:
    """Two replicas share the members. Each time, the one that also holds every role is killed, and then replaced."""

    async def main(replicas: list[Service]) -> dict[str, object]:
        seconds = []
        async with driving(fleet) as driver:
            await driver.namespace("team")
            for number in range(1 if quick else 3):
                leader, standby = replicas[number % 2], replicas[1 - number % 2]
                await asyncio.to_thread(standby.bring_up)
                while await _serving_shards(driver.hub) < 2:  # noqa: ASYNC110
                    await asyncio.sleep(1)
                await driver.quiet()
                await asyncio.to_thread(leader.kill)
                seconds.append(round(await driver.one(Key("team", f"d{number}")), 1))
        return {"leaseSeconds": HubSettings.lease_seconds, "secondsUntilEveryMemberIsServed": seconds}

    lifeline = Lifeline()
    with running_fleet(idle_members()) as fleet:
        command = [*KARMADA_PY, "hub", f"--kubeconfig={fleet.hub_plane.kubeconfig}", "--listen=127.0.0.1:0"]
        try:
            return run_command(
                main([fleet.hub, Service(Host(fleet.folder, fleet.bin_dir, lifeline), "other", command)])
            )
        finally:
            lifeline.close()
