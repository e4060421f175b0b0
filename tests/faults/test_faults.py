"""Workloads come, change and go while faults are injected. KARMADA_PY_FAULTS and KARMADA_PY_SEED make a longer run."""

import asyncio
import contextlib
import os
import random
import time

import pytest

from karmada_py.api import kinds
from karmada_py.errors import KarmadaError
from karmada_py.kube import connect
from tests.faults.auditor import Auditor
from tests.faults.injector import LEASE_SECONDS, RESTORE, Injector, Standby
from tests.faults.proxy import Proxy
from tests.faults.users import CPUS, MEMBERS, NS, STEADY, Operator
from tests.support.builders import obj, policy
from tests.support.commands import KARMADA_PY
from tests.support.fleets import RunningFleet
from tests.support.tasks import running
from tests.support.waiting import eventually_async

FAULTS, SEED = int(os.environ.get("KARMADA_PY_FAULTS", "15")), int(os.environ.get("KARMADA_PY_SEED", "1"))
HUB_FLAGS = [
    f"--lease-seconds={LEASE_SECONDS}",
    "--probe-seconds=1",
    "--failure-threshold-seconds=5",
    "--success-threshold-seconds=2",
    "--agent-grace-seconds=10",
]

pytestmark = pytest.mark.timeout(400 + 30 * FAULTS)


@pytest.fixture(scope="module")
def fleet(bin_dir, tmp_path_factory):
    pool = {
        "name": "n",
        "nodes": 2,
        "cpu": CPUS // 2,
        "gpu": {"count": 1, "model": "T4", "memoryMiB": 16000, "shared": True},
    }
    each = {"nodePools": [pool], "storageClasses": [{"name": "disk", "default": True, "bindingMode": "Immediate"}]}
    members = [{"name": name, "mode": "Pull" if name == "pull" else "Push", **each} for name in MEMBERS]
    fleet = RunningFleet(tmp_path_factory.mktemp("faults") / "fleet", spec={"members": members, "hubFlags": HUB_FLAGS})
    yield fleet
    fleet.stop()
    for service in fleet.local.services:
        service.kill()


@pytest.fixture(scope="module", autouse=True)
def standby(fleet):
    command = [*KARMADA_PY, "hub", f"--kubeconfig={fleet.local.hub_plane.kubeconfig}", "--listen=:0", *HUB_FLAGS]
    (standby := Standby(command, fleet.local.folder.logs / "standby.hub.log")).bring_up()
    yield standby
    standby.kill()


@contextlib.asynccontextmanager
async def connected(fleet):
    proxy = Proxy(fleet.local.members["proxied"].plane)
    async with contextlib.AsyncExitStack() as stack:
        hub, *members = [
            await stack.enter_async_context(connect(fleet.local.folder.kubeconfig(name))) for name in ("hub", *MEMBERS)
        ]
        await hub.patch(
            kinds.CLUSTER, "proxied", "", {"spec": {"apiEndpoint": await stack.enter_async_context(proxy.serving())}}
        )
        yield hub, dict(zip(MEMBERS, members, strict=True)), proxy


async def test_a_silent_member_holds_up_no_other(fleet):
    async with connected(fleet) as (hub, members, proxy):
        proxy.mode = "silent"
        settings = [obj(kinds.CONFIG_MAP, f"c{number}", NS) for number in range(40)]
        await hub.create(kinds.PROPAGATION_POLICY, policy(settings[0], named=False))
        for each in settings:
            await hub.create(kinds.CONFIG_MAP, each)

        async def has_all(name):
            return len(await members[name].list_all(kinds.CONFIG_MAP, NS)) == len(settings)

        await eventually_async(lambda: has_all("push"))
        assert not await members["proxied"].list_all(kinds.CONFIG_MAP, NS)
        proxy.mode = None
        await eventually_async(lambda: has_all("proxied"))
        await hub.request("DELETE", kinds.CONFIG_MAP.path(NS))


async def restore(injector, operator, auditor, members):
    """From a snapshot that is some twenty of the operator's actions old. It ends when the fleet has converged."""

    async def has_recovered():
        await operator.remove_unmanaged_apps(members)
        return await auditor.runs_as_placed() and await auditor.converged()

    async with operator.pause:
        snapshot, apps = await injector.snapshot(), dict(operator.apps)
    await asyncio.sleep(8)
    async with operator.pause:
        with auditor.recovering():
            operator.apps.clear()
            await injector.restore(snapshot)
            operator.apps |= apps
            await operator.end()
            await injector.restart_garbage_collectors()
            await eventually_async(has_recovered, timeout=180, ignoring=[KarmadaError])


async def test_nothing_is_lost_or_overbooked_under_faults(fleet, standby):
    async with connected(fleet) as (hub, members, proxy):
        contested = obj(kinds.SECRET, "contested", NS)
        strangers = await members["proxied"].create(kinds.SECRET, contested)
        await hub.create(kinds.PROPAGATION_POLICY, policy(contested))
        await hub.create(kinds.SECRET, contested)
        operator, stop = Operator(hub, random.Random(SEED)), asyncio.Event()
        auditor = Auditor(hub, members, operator.apps)
        injector = Injector(fleet.local, standby, proxy, random.Random(SEED))
        await operator.begin()

        async def is_steady():
            return sum((await auditor.ready()).values()) == STEADY["spec"]["replicas"]

        async def is_full():
            return await auditor.cpus_in_use() == CPUS * len(MEMBERS)

        await eventually_async(is_steady)
        async with running(operator.work(stop), *auditor.tasks()) as tasks:
            for number, fault in enumerate(injector.sequence(FAULTS)):
                print(f"{time.strftime('%X')} fault {number + 1}: {fault}")
                await (restore(injector, operator, auditor, members) if fault == RESTORE else injector.inject(fault))
                await asyncio.sleep(1)
                assert auditor.violations == []
            stop.set()
            await tasks[0]
            await operator.end()
            await injector.restart_garbage_collectors()
            await hub.delete(kinds.SECRET, "contested", NS)
            await eventually_async(auditor.converged, timeout=180, ignoring=[KarmadaError])
            await operator.outgrow_the_fleet()
            await eventually_async(is_full)
            await asyncio.to_thread(fleet.quiet, 5)
            assert not any(task.done() for task in tasks[1:])
        assert auditor.violations == []
        assert auditor.bound
        assert await members["proxied"].get(kinds.SECRET, "contested", NS) == strangers
    logs = fleet.logs()
    assert "Traceback" not in logs, logs[logs.find("Traceback") - 300 :][:4000]
