"""The faults. Each lasts a few seconds, and is over when its method returns."""

import asyncio
import base64
import contextlib
import itertools
import signal

import aiohttp

from tests.faults.proxy import MODES
from tests.support.programs import background

LEASE_SECONDS = 4
RESTORE = "restore the hub"

_FAULTS_PER_RESTORE = 33  # The fleet is then brought to rest, which takes long.
_HUB_KEYS = {"key": base64.b64encode(b"/hub/").decode(), "range_end": base64.b64encode(b"/hub0").decode()}


class Injector:
    def __init__(self, local, standby, proxy, rng):
        self._local, self._standby, self._proxy, self._rng = local, standby, proxy, rng
        self._tls = local.etcd.authority.client_context(local.etcd.client)
        kills = ("hub", "pull.agent", "push.node-scheduler", "hub.apiserver", "push.apiserver", "etcd")
        self._faults = {f"kill {name}": (self._kill, name) for name in kills}
        self._faults |= {f"member {mode}": (self._sicken, mode) for mode in MODES}
        self._faults |= {"freeze the leader": (self._freeze, "hub"), "compact etcd": (self._compact, "hub.apiserver")}

    def sequence(self, count):
        """Restores apart, every kind of fault comes once before any comes twice."""
        names = []
        while len(names) < count:
            names += self._rng.sample(sorted(self._faults), len(self._faults))
        for start in range(0, count, _FAULTS_PER_RESTORE):
            names.insert(start + self._rng.randint(2, len(self._faults) - 1), RESTORE)
        return names[:count]

    async def inject(self, name):
        method, argument = self._faults[name]
        await method(argument)

    async def _kill(self, name):
        service = self._local.service(name)
        await asyncio.to_thread(service.kill)
        await asyncio.sleep(self._rng.random())
        await asyncio.to_thread(service.bring_up)

    async def _sicken(self, mode):
        self._proxy.mode = mode
        await asyncio.sleep(self._rng.choice([2, 4, 8]))  # The longest makes it unready.
        self._proxy.mode = None

    async def _freeze(self, name):
        """The standby takes over meanwhile, so the frozen one wakes up with a stale view and no Lease."""
        self._local.service(name).send(signal.SIGSTOP)
        await asyncio.sleep(LEASE_SECONDS * 1.5)
        self._local.service(name).send(signal.SIGCONT)

    async def _compact(self, name):
        """The restart empties the API server's own history, so that every watch must resume from etcd's."""
        latest = await self._etcd("range", key="AA==")
        await self._etcd("compaction", revision=latest["header"]["revision"])
        await self._kill(name)

    async def restart_garbage_collectors(self):
        """Kubernetes' never collects the pods of an owner that was deleted and made again while its watch was down."""
        for name in self._local.members:
            await self._kill(f"{name}.controller-manager")

    async def snapshot(self):
        """The clusters share one etcd, so it is of the hub's keys alone."""
        return (await self._etcd("range", **_HUB_KEYS))["kvs"]

    async def restore(self, snapshot):
        """As the manual says: the hub is stopped meanwhile, and the agent is restarted."""
        stopped = ("hub.apiserver", "hub.controller-manager", "hub", "pull.agent")
        services = [*map(self._local.service, stopped), self._standby]
        for each in reversed(services):
            await asyncio.to_thread(each.kill)
        await self._etcd("deleterange", **_HUB_KEYS)
        for each in snapshot:
            await self._etcd("put", key=each["key"], value=each["value"])
        for each in services:
            await asyncio.to_thread(each.bring_up)

    async def _etcd(self, verb, **body):
        async with aiohttp.ClientSession(raise_for_status=True) as session:
            return await (await session.post(f"{self._local.etcd.url}/v3/kv/{verb}", json=body, ssl=self._tls)).json()


class Standby:
    """A second replica of the hub."""

    def __init__(self, command, log):
        self._command, self._logs = command, (log.with_name(f"{n}.{log.name}") for n in itertools.count())
        self._running = contextlib.ExitStack()

    def bring_up(self):
        self._running.enter_context(background(self._command, next(self._logs)))

    def kill(self):
        self._running.close()
