"""The faults. Each lasts a few seconds, and is over when its method returns."""

import asyncio
import signal

import aiohttp

from tests.faults.proxy import MODES

LEASE_SECONDS = 4


class Injector:
    def __init__(self, local, proxy, rng):
        self._local, self._proxy, self._rng = local, proxy, rng
        kills = ("hub", "pull.agent", "push.node-scheduler", "hub.apiserver", "push.apiserver", "etcd")
        self._faults = {f"kill {name}": (self._kill, name) for name in kills}
        self._faults |= {f"member {mode}": (self._sicken, mode) for mode in MODES}
        self._faults |= {"freeze the leader": (self._freeze, "hub"), "compact etcd": (self._compact, "hub.apiserver")}

    def sequence(self, count):
        """Every kind of fault comes once before any comes twice."""
        names = []
        while len(names) < count:
            names += self._rng.sample(sorted(self._faults), len(self._faults))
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
        etcd = self._local.etcd
        tls = etcd.authority.client_context(etcd.client)
        async with aiohttp.ClientSession(raise_for_status=True) as session:
            latest = await (await session.post(f"{etcd.url}/v3/kv/range", json={"key": "AA=="}, ssl=tls)).json()
            await session.post(f"{etcd.url}/v3/kv/compaction", json={"revision": latest["header"]["revision"]}, ssl=tls)
        await self._kill(name)
