"""One per-member unit for each Push member of this shard, restarted when the way to reach the member changes."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace
from typing import NamedTuple

from prometheus_client import Gauge

from karmada_py.api import kinds, wire
from karmada_py.api.conditions import condition, with_condition
from karmada_py.api.names import execution_namespace
from karmada_py.api.objects import Json, Key, annotations_of, dig
from karmada_py.errors import InputError, KarmadaError
from karmada_py.hub.credentials import REQUEST_SECONDS, member_connection
from karmada_py.hub.members.caches import Caches
from karmada_py.hub.members.token_renewal import keep_token_renewed
from karmada_py.hub.settings import HubSettings
from karmada_py.kube import Client, Connection, cluster_id
from karmada_py.member.link import Link
from karmada_py.member.unit import run_member
from karmada_py.runtime.controller import Controller
from karmada_py.runtime.process import run_together, stop

log = logging.getLogger(__name__)

_RECHECK_SECONDS = 10.0  # For a new CA in the Secret. Watching Secrets would mean caching all of them.

_SERVED = Gauge("karmada_py_shard_members", "Push members that this replica serves.")


class _Unit(NamedTuple):
    registration: tuple[str, Json | None]  # The Cluster's uid and its secretRef.
    connection: Connection
    task: asyncio.Task[None]

    def still_serves(self, registration: tuple[str, Json | None], connection: Connection) -> bool:
        # While the Secret is briefly missing, the unit keeps the CA that it has.
        ca_pem = connection.ca_pem or self.connection.ca_pem
        same_way = replace(connection, credentials=self.connection.credentials, ca_pem=ca_pem) == self.connection
        return same_way and registration == self.registration and not self.task.done()


class Units:
    """`on_stopped` is called for a member that is not ours, once no unit runs for it. By default, all are ours."""

    def __init__(
        self,
        hub: Client,
        caches: Caches,
        settings: HubSettings,
        *,
        is_assigned: Callable[[str], bool] = lambda member: True,
        on_stopped: Callable[[str], Awaitable[None]] = lambda member: asyncio.sleep(0),
    ) -> None:
        self._hub, self._caches, self._settings = hub, caches, settings
        self._is_assigned, self._on_stopped = is_assigned, on_stopped
        self._hub_id = ""
        self._units: dict[str, _Unit] = {}
        self._controller = Controller[str]("members", self._reconcile)
        self._tasks = asyncio.TaskGroup()

    @property
    def members(self) -> Collection[str]:
        return self._units.keys()

    def recheck(self, *members: str) -> None:
        for name in members:
            self._controller.add(name)

    async def run(self) -> None:
        async with self._tasks:
            unsubscribe = self._caches.clusters.subscribe(self._cluster_changed)
            _SERVED.set_function(self._units.__len__)
            try:
                await self._controller.run()
            finally:
                unsubscribe()
                await stop(*(unit.task for unit in self._units.values()))
                self._units.clear()

    def _cluster_changed(self, key: Key, old: Json | None, new: Json | None) -> None:
        if any(dig(old, *path) != dig(new, *path) for path in (("spec",), ("metadata", "annotations", wire.HUB_ID))):
            self._controller.add(key.name)

    async def _reconcile(self, name: str) -> float | None:
        cluster = self._caches.clusters.get(Key("", name))
        if cluster is None or cluster["spec"]["syncMode"] != wire.PUSH or not self._is_assigned(name):
            await self._stop(name)
            await self._on_stopped(name)
            return None
        self._hub_id = self._hub_id or await cluster_id(self._hub)
        if annotations_of(cluster).get(wire.HUB_ID) != self._hub_id:
            await self._stop(name)  # Until the `clusters` role has put that right.
            return None
        try:
            connection = await member_connection(self._hub, cluster)
        except InputError as error:
            await self._stop(name)
            await self._report_unusable(cluster, f"spec.apiEndpoint: {error}")
            return None
        registration = (cluster["metadata"]["uid"], cluster["spec"].get("secretRef"))
        if name not in self._units or not self._units[name].still_serves(registration, connection):
            await self._stop(name)
            self._units[name] = _Unit(registration, connection, self._tasks.create_task(self._serve(name, connection)))
        return _RECHECK_SECONDS

    async def _serve(self, name: str, connection: Connection) -> None:
        try:
            async with (
                self._caches.of(execution_namespace(name)) as (works, reports),
                Client(connection, target=name, timeout=REQUEST_SECONDS) as member,
            ):
                link = Link(
                    name=name,
                    hub=self._hub,
                    member=member.fenced(self._hub.fence),
                    works=works,
                    clusters=self._caches.clusters,
                    reports=reports,
                    settings=self._settings.member,
                )
                await run_together(run_member(link), keep_token_renewed(link))
        except KarmadaError as error:
            log.warning(
                "a member's unit could not start, and will try again", extra={"cluster": name, "error": str(error)}
            )
        except Exception:  # Whatever one member provokes, the others carry on.
            log.exception("a member's unit failed, and will be restarted", extra={"cluster": name})

    async def _stop(self, name: str) -> None:
        if unit := self._units.pop(name, None):
            await stop(unit.task)

    async def _report_unusable(self, cluster: Json, problem: str) -> None:
        before = dig(cluster, "status", "conditions")
        after = with_condition(before, condition(wire.READY, False, wire.NOT_REACHABLE, problem), time.time())
        if after != before:
            status = {**cluster.get("status", {}), "conditions": after}
            await self._hub.replace_status(kinds.CLUSTER, cluster, status)
