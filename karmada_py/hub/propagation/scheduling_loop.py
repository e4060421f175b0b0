"""Runs the scheduling cycle whenever a binding waits for it, and hands each result to the reconciler."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Hashable
from typing import TypeAlias

from karmada_py.api.objects import Key
from karmada_py.placement.core import Core

Reconcile: TypeAlias = Callable[[Key, Hashable], None]  # Takes a binding, and its flow in the reconciler's queue.

_CYCLE_SECONDS = 0.02  # A cycle never awaits, and the Lease must be renewed meanwhile.
_SWEEP_SECONDS = 1.0


class SchedulingLoop:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._queued = asyncio.Event()
        self._awaited: dict[Key, asyncio.Future[bool]] = {}

    async def decides(self, key: Key) -> bool:
        """Waits for one cycle, and says whether it decided the binding. If a later one does, that has it reconciled."""
        self._awaited[key] = asyncio.get_running_loop().create_future()
        self._queued.set()
        return await self._awaited[key]

    async def run(self, reconcile: Reconcile) -> None:
        self._core.queue.on_add = self._queued.set
        while True:
            if not self._awaited and (idle := self._core.next_cycle_at() - time.time()) > 0:
                self._queued.clear()
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(min(idle, 60)):
                        await self._queued.wait()
            decided, awaited, self._awaited = self._run_briefly(), self._awaited, {}
            for key in decided:
                if key not in awaited:
                    reconcile(key, (key.namespace, "decided"))
            for key, waiting in awaited.items():
                if not waiting.done():
                    waiting.set_result(key in decided)
            await asyncio.sleep(0)

    def _run_briefly(self) -> list[Key]:
        deadline = time.monotonic() + _CYCLE_SECONDS
        return self._core.run_cycle(time.time(), lambda: time.monotonic() < deadline)


async def end_status_waits(core: Core, reconcile: Reconcile) -> None:
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        for key in core.overdue(time.time()):
            reconcile(key, "overdue")
