"""Running a command's coroutine: signals become a clean cancellation, and an expected failure stays one error."""

import asyncio
import contextlib
import gc
import signal
import time
from collections.abc import AsyncIterator, Coroutine
from typing import Any, TypeVar

import uvloop

from karmada_py.errors import KarmadaError
from karmada_py.runtime.liveness import must_end

T = TypeVar("T")

_CANCEL_AGAIN_SECONDS = 3.0  # Longer than a clean-up takes, such as handing back a Lease.
_STOP_SECONDS = 10.0


def run_command(main: Coroutine[Any, Any, T]) -> T:
    """Runs a command that ends by itself. SIGTERM interrupts it as Ctrl-C does, so its clean-up runs."""
    try:
        return uvloop.run(_cancelled_by_signals(main))
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
    except BaseExceptionGroup as group:
        raise _simplest(group) from None


def run_service(main: Coroutine[Any, Any, None]) -> None:
    """Runs a command that lasts until SIGINT or SIGTERM, which are its normal end."""
    tune_collector()
    try:
        run_command(main)
    except KeyboardInterrupt:
        return


def tune_collector() -> None:
    """Modules and classes never die, and JSON makes no cycles: frequent collections would only cost latency."""
    gc.freeze()
    gc.set_threshold(20_000, 3, 130)  # A rarer pass over the middle generation would hold the loop for longer.


async def run_together(*parts: Coroutine[Any, Any, object]) -> None:
    """Runs the parts until all have ended. If one fails or the caller is cancelled, the rest are stopped."""
    async with asyncio.TaskGroup() as group:
        if tasks := [group.create_task(part) for part in parts]:
            try:
                await asyncio.wait(tasks)
            finally:
                await stop(*tasks)


@contextlib.asynccontextmanager
async def running(*parts: Coroutine[Any, Any, object]) -> AsyncIterator[None]:
    """Runs the parts for as long as the block lasts. If one fails, so does the block."""
    async with asyncio.TaskGroup() as group:
        tasks = [group.create_task(part) for part in parts]
        try:
            yield
        finally:
            await stop(*tasks)


async def stop(*tasks: asyncio.Task[Any]) -> None:
    """Cancels the tasks until they have ended, and fails `/healthz` if one will not. It does not read their results.

    One cancel is not enough: an error in a clean-up takes its place, and a loop that survives errors then goes on.
    If the caller is cancelled meanwhile, it hears of that once the tasks have ended.
    """
    running = {task for task in tasks if not task.done()}
    for task in running:
        if not task.cancelling():  # Or it may be cleaning up already.
            task.cancel()
    interruption, cancelled_at = None, time.monotonic()
    with must_end("stopping a task", _STOP_SECONDS):
        while running:
            # By the clock, or a caller that is cancelled again and again would put this off for ever.
            if time.monotonic() - cancelled_at >= _CANCEL_AGAIN_SECONDS:
                cancelled_at = time.monotonic()
                for task in running:
                    task.cancel()
            try:
                _, running = await asyncio.wait(running, timeout=_CANCEL_AGAIN_SECONDS / 10)
            except asyncio.CancelledError as error:
                interruption = error
    if interruption:
        raise interruption


async def _cancelled_by_signals(main: Coroutine[Any, Any, T]) -> T:
    asyncio.get_running_loop().set_exception_handler(_report_loop_error)
    task = asyncio.ensure_future(main)
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, task.cancel)
    return await task


def _report_loop_error(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    # uvloop goes on with the TLS handshake of a request that has ended, and then finds its socket closed or reset.
    error, future = context.get("exception"), context.get("future")
    was_reset = isinstance(error, ConnectionError) and future is not None and not isinstance(future, asyncio.Task)
    if not was_reset and "the handler is closed" not in str(error):
        loop.default_exception_handler(context)


def _simplest(group: BaseExceptionGroup[BaseException]) -> BaseException:
    """The first expected failure, if the group holds nothing else; a bug keeps its whole traceback."""
    error: BaseException = group
    if group.split(KarmadaError)[1] is None:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
    return error
