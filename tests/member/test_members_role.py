"""The hub's role that runs a unit for each Push member, in several shards at once. The units are stand-ins."""

import asyncio
import contextlib
from collections import Counter
from dataclasses import replace

import pytest

from karmada_py.api import kinds, wire
from karmada_py.api.names import execution_namespace
from karmada_py.hub.members import units
from karmada_py.hub.members.assignment import SHARD_PREFIX, member_lease
from karmada_py.hub.process import Shard
from karmada_py.hub.settings import HubSettings, role_lease
from karmada_py.kube import Client, FencedError, cluster_id, connect
from karmada_py.kube.kubeconfig import load_connection
from karmada_py.runtime.leadership import Leadership
from tests.support.builders import obj
from tests.support.tasks import ignoring_cancels, running
from tests.support.waiting import consistently_async, eventually_async

LEASE_SECONDS = 3


class Replicas:
    """Notes which replica has a unit for each member, and every moment at which two could write to one."""

    def __init__(self, plane, members):
        self.members, self.links, self.overlaps, self.cut_off = members, [], [], set()
        self._plane = plane

    async def run_member(self, link):
        if link.name not in self.members:
            return await asyncio.Event().wait()
        self.overlaps += [link.name for other in self.links if other.name == link.name and _may_write(other)]
        self.links.append(link)
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.2)  # A write that is slow to end.
            self.links.remove(link)

    def served(self):
        return Counter(link.hub.connection.namespace for link in self.links if _may_write(link))

    async def run(self, name):
        def network():
            if name in self.cut_off:
                raise FencedError("the link is down")
            return 30

        # The namespace tells the replicas' clients apart.
        async with Client(replace(load_connection(self._plane.kubeconfig, None), namespace=name)) as client:
            await Shard(client.fenced(network), HubSettings(lease_seconds=LEASE_SECONDS)).run()


def _may_write(link):
    with contextlib.suppress(FencedError):
        return link.member.fence() > 0
    return False


@pytest.fixture
async def hub(installed_hub):
    async with connect(installed_hub.kubeconfig) as client:
        yield client


@pytest.fixture
async def members(hub, bare_member, namespace):
    names, hub_id = [f"{namespace}-{number}" for number in range(4)], await cluster_id(hub)
    for name in names:
        cluster = obj(kinds.CLUSTER, name, spec={"syncMode": "Push", "apiEndpoint": bare_member.url})
        cluster["metadata"]["annotations"] = {wire.HUB_ID: hub_id}
        await hub.create(kinds.CLUSTER, cluster)
    yield names
    for name in names:
        await hub.delete(kinds.CLUSTER, name)


@pytest.fixture
def replicas(installed_hub, members, monkeypatch):
    replicas = Replicas(installed_hub, members)
    monkeypatch.setattr(units, "run_member", replicas.run_member)
    yield replicas
    assert replicas.overlaps == []


async def test_members_are_shared_out_as_shards_come_and_go(replicas, hub):
    async with running(replicas.run("a")):
        await eventually_async(lambda: replicas.served() == {"a": 4})
        async with running(replicas.run("b")):
            await eventually_async(lambda: replicas.served() == {"a": 2, "b": 2})
        await eventually_async(lambda: replicas.served() == {"a": 4})
        await hub.delete(kinds.CLUSTER, gone := replicas.members[0])
        await eventually_async(lambda: replicas.served() == {"a": 3})

        async def is_tidy():
            names = [each["metadata"]["name"] for each in await hub.list_all(kinds.LEASE, wire.SYSTEM_NAMESPACE)]
            return member_lease(gone).name not in names and sum(each.startswith(SHARD_PREFIX) for each in names) == 1

        await eventually_async(is_tidy)


@pytest.mark.parametrize("silent", ["a", "b"], ids=["the one that assigns", "another"])
async def test_a_silent_shards_members_pass_on_once_it_can_no_longer_write(replicas, silent):
    async with running(replicas.run("a")):
        await eventually_async(lambda: replicas.served() == {"a": 4})
        async with running(replicas.run("b")):
            await eventually_async(lambda: replicas.served() == {"a": 2, "b": 2})
            replicas.cut_off.add(silent)
            await eventually_async(lambda: replicas.served() == dict.fromkeys({"a", "b"} - {silent}, 4))
            replicas.cut_off.clear()
            await eventually_async(lambda: replicas.served() == {"a": 2, "b": 2})


async def test_a_shard_caches_only_its_own_members_works(replicas, hub):
    for name in replicas.members:
        await hub.create(kinds.NAMESPACE, obj(kinds.NAMESPACE, space := execution_namespace(name)))
        await hub.create(kinds.WORK, obj(kinds.WORK, "w", space, spec={"workload": {}}))
    async with running(replicas.run("a"), replicas.run("b")):
        await eventually_async(lambda: replicas.served() == {"a": 2, "b": 2})
        assert all(list(link.works.cache.keys()) == [(link.namespace, "w")] for link in replicas.links)
    for name in replicas.members:
        await hub.delete(kinds.WORK, "w", execution_namespace(name))


async def test_no_member_is_assigned_while_a_replica_that_knows_no_shards_holds_the_role(replicas, hub):
    earlier = Leadership(hub, role_lease("members"))
    async with running(earlier.run(lambda _: asyncio.Event().wait())) as (holding,):
        await eventually_async(lambda: earlier.leading)
        async with running(replicas.run("a")):
            await consistently_async(lambda: not replicas.links, seconds=1.5)
            holding.cancel()
            await eventually_async(lambda: replicas.served() == {"a": 4})


async def test_a_unit_that_loses_a_cancel_is_still_restarted(hub, members, monkeypatch):
    started, name = [], members[0]

    async def run_member(link):
        started.append(link.name)
        await ignoring_cancels(int(link.name == name and started.count(name) == 1))

    monkeypatch.setattr(units, "run_member", run_member)
    async with running(Shard(hub, HubSettings(leader_elect=False)).run()):
        await eventually_async(lambda: name in started)
        await hub.patch(kinds.CLUSTER, name, "", {"spec": {"proxyHeader": {"a": "b"}}})
        await eventually_async(lambda: started.count(name) == 2)
