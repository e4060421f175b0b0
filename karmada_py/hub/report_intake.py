"""Takes the members' capacity reports into the fleet's cache. A large one is read in a thread, not to hold the loop."""

import asyncio

from karmada_py.api.objects import Json, Key
from karmada_py.fit.report import Report
from karmada_py.fit.report_format import read_report
from karmada_py.placement.cache.fleet import FleetCache
from karmada_py.runtime.controller import Controller

_LARGE_BYTES = 8_000  # A few hundred shapes of node, which take a millisecond or two.


class ReportIntake:
    def __init__(self, fleet: FleetCache) -> None:
        self._fleet = fleet
        self._unread: dict[str, Json | None] = {}  # The latest report of each cluster. None if it was deleted.
        self._taken_in: dict[str, asyncio.Event] = {}
        self._controller = Controller[str]("reports", self._take_in, workers=1)

    def report_changed(self, key: Key, _old: Json | None, new: Json | None) -> None:
        """A cluster's reports are taken in order, so a small one waits while a large one is being read."""
        if _is_large(new) or key.name in self._taken_in:
            self._unread[key.name] = new
            self._taken_in.setdefault(key.name, asyncio.Event())
            self._controller.add(key.name)
        else:
            self._fleet.use_report(key.name, *_read(new))

    async def catch_up(self) -> None:
        """Returns once each cluster's report is in the cache, as it was at the call or later."""
        for name in list(self._taken_in):
            for _ in range(2):  # The one that is being read, and the one behind it.
                if waiting := self._taken_in.get(name):
                    await waiting.wait()

    async def run(self) -> None:
        await self._controller.run()

    async def _take_in(self, name: str) -> None:
        if name not in self._unread:
            return
        try:
            earlier = (view := self._fleet.clusters.get(name)) and view.capacity.report
            with_holdings = bool(earlier and earlier.were_holdings_read)
            self._fleet.use_report(name, *await asyncio.to_thread(_read, self._unread.pop(name), with_holdings))
        finally:
            self._taken_in.pop(name).set()
            if name in self._unread:
                self._taken_in[name] = asyncio.Event()


def _read(stored: Json | None, with_holdings: bool = False) -> tuple[Report | None, str]:
    report, problem = read_report(stored) if stored else (None, "")
    if report:
        report.work_out(holdings=with_holdings)
    return report, problem


def _is_large(report: Json | None) -> bool:
    return report is not None and len(report["spec"].get("data", "")) > _LARGE_BYTES
