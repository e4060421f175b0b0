"""Runs a level-triggered reconciler over a queue of keys, so that one key's failure costs the others nothing."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic

from prometheus_client import Counter, Gauge, Histogram

from karmada_py.errors import KarmadaError
from karmada_py.kube import ConflictError, FencedError
from karmada_py.runtime.backoff import Backoff
from karmada_py.runtime.liveness import must_end
from karmada_py.runtime.process import run_together
from karmada_py.runtime.queue import K, WorkQueue

log = logging.getLogger(__name__)

_FIRST_RETRY_SECONDS = 0.05
_REMIND_EVERY = 20  # Failures; ten minutes at the longest back-off.
_RETRIES = "retries"  # The flow of keys that come back on a timer, so they cannot crowd out news.

_DEPTH = Gauge("karmada_py_workqueue_depth", "Keys waiting to be reconciled.", ["name"])
_FAILURES = Counter("karmada_py_workqueue_retries_total", "Reconciles that failed and will be tried again.", ["name"])
_DURATION = Histogram(
    "karmada_py_workqueue_work_duration_seconds",
    "Time to reconcile one key.",
    ["name"],
    buckets=(0.001, 0.01, 0.05, 0.1, 0.25, 1, 5, 30),
)


class Controller(Generic[K]):
    """Calls `reconcile(key)` for each added key, and again with back-off if it raises.

    `reconcile` may return a number of seconds after which to be called again. `name` is a metric label.
    """

    def __init__(
        self,
        name: str,
        reconcile: Callable[[K], Awaitable[float | None]],
        *,
        workers: int = 4,
        max_backoff_seconds: float = 30.0,
    ) -> None:
        self._name = name
        self._reconcile = reconcile
        self._workers = workers
        self._backoff = Backoff(_FIRST_RETRY_SECONDS, max_backoff_seconds)
        self._queue: WorkQueue[K] = WorkQueue()
        self._turn = asyncio.Lock()  # With a backlog, the workers begin one at a time.
        self._sleepers: list[asyncio.Future[None]] = []
        # With their due times, since uvloop's handle for a very short delay does not know its own.
        self._timers: dict[K, tuple[float, asyncio.Handle]] = {}
        self._failures: dict[K, int] = {}
        self._duration = _DURATION.labels(name)
        self._failed = _FAILURES.labels(name)

    def __len__(self) -> int:
        return len(self._queue)

    def add(self, key: K, flow: Hashable = None) -> None:
        """Reconciles the key soon. Flows take turns: see WorkQueue."""
        self._queue.add(key, flow)
        while self._queue and self._sleepers:
            if not (sleeper := self._sleepers.pop()).done():
                sleeper.set_result(None)
                return

    def add_after(self, key: K, seconds: float) -> None:
        """Reconciles the key after a delay. Of several delays for one key the earliest counts, which debounces."""
        loop = asyncio.get_running_loop()
        due = loop.time() + seconds
        if key in self._timers:
            earlier, timer = self._timers[key]
            if earlier <= due:
                return
            timer.cancel()
        self._timers[key] = due, loop.call_at(due, self._fire, key)

    def retry_now(self) -> None:
        """Ends the back-off of every failing key, for when the cause is known to be over."""
        for key in self._failures:
            self.add(key, _RETRIES)
        self._failures.clear()

    async def run(self) -> None:
        depth = _DEPTH.labels(self._name)
        depth.set_function(self.__len__)
        try:
            await run_together(*(self._work() for _ in range(self._workers)))
        finally:
            depth.set_function(lambda: 0)
            for _, timer in self._timers.values():
                timer.cancel()
            self._timers.clear()

    def _fire(self, key: K) -> None:
        del self._timers[key]
        self.add(key, _RETRIES)

    async def _work(self) -> None:
        while True:
            while not self._queue:
                self._sleepers.append(sleeper := asyncio.get_running_loop().create_future())
                await sleeper
            key = self._queue.take()
            started = time.monotonic()
            try:
                with must_end(f"a reconcile of {self._name}"):
                    await self._attempt(key)
            finally:
                self._queue.done(key)
                self._duration.observe(time.monotonic() - started)
            if self._queue:  # Reconciles with nothing to write never yield, and would starve the watches.
                async with self._turn:
                    await asyncio.sleep(0)

    async def _attempt(self, key: K) -> None:
        try:
            again = await self._reconcile(key)
        except (Exception, asyncio.CancelledError) as error:
            # Awaiting what someone else cancelled is this key's failure, and must not end the worker unseen.
            if isinstance(error, asyncio.CancelledError) and _is_being_cancelled():
                raise
            failures = self._failures[key] = self._failures.get(key, 0) + 1
            self._failed.inc()
            self._log_failure(key, error, failures)
            self.add_after(key, self._backoff.delay(failures) * random.uniform(0.8, 1.2))
        else:
            self._failures.pop(key, None)
            if again is not None:
                self.add_after(key, again)

    def _log_failure(self, key: K, error: BaseException, failures: int) -> None:
        fields = {"controller": self._name, "key": str(key), "failures": failures}
        if not isinstance(error, KarmadaError):
            log.error("reconcile raised", exc_info=error, extra=fields)
            return
        # A lost race is routine until it repeats, and a lasting failure is mentioned now and then.
        first_telling = 5 if isinstance(error, ConflictError | FencedError) else 1
        level = logging.WARNING if failures % _REMIND_EVERY == first_telling else logging.DEBUG
        log.log(level, "will retry", extra={**fields, "error": str(error)})


def _is_being_cancelled() -> bool:
    task = asyncio.current_task()
    return task is not None and task.cancelling() > 0
