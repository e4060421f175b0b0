"""Waiting for a condition, which tests do instead of sleeping.

A check fails by returning something false or by raising one of `_NOT_YET`, so it may assert, and may
index into an object or a status that is not there yet. On a timeout the last failure is shown.
"""

import asyncio
import inspect
import time

TIMEOUT_SECONDS = 90
_NOT_YET = (AssertionError, LookupError, TypeError)


def eventually(check, *, timeout=TIMEOUT_SECONDS, ignoring=()):
    """Calls `check` until it returns something true, and returns that."""
    last = None
    for pause in _pauses(timeout):
        try:
            if last := check():
                assert not inspect.isawaitable(last), "use eventually_async for an asynchronous check"
                return last
        except (*_NOT_YET, *ignoring) as error:
            if inspect.isawaitable(last):
                raise
            last = error
        time.sleep(pause)
    raise _timed_out(check, timeout, last)


async def eventually_async(check, *, timeout=TIMEOUT_SECONDS, ignoring=()):
    """As `eventually`, letting other tasks run. `check` may be a plain function or return an awaitable."""
    last = None
    for pause in _pauses(timeout):
        try:
            last = check()
            if inspect.isawaitable(last):
                last = await last
            if last:
                return last
        except (*_NOT_YET, *ignoring) as error:
            last = error
        await asyncio.sleep(pause)
    raise _timed_out(check, timeout, last)


def consistently(check, *, seconds=2):
    """Asserts that `check` stays true. Only for showing that something does not happen."""
    for pause in _pauses(seconds):
        assert check(), f"{_describe(check)} stopped holding"
        time.sleep(pause)


async def consistently_async(check, *, seconds=2):
    for pause in _pauses(seconds):
        result = check()
        assert await result if inspect.isawaitable(result) else result, f"{_describe(check)} stopped holding"
        await asyncio.sleep(pause)


def _pauses(timeout):
    deadline = time.monotonic() + timeout
    pause = 0.02
    while time.monotonic() < deadline:
        yield pause
        pause = min(pause * 1.5, 0.5)


def _timed_out(check, timeout, last):
    error = AssertionError(f"still not true after {timeout} s: {_describe(check)}\nlast result: {last!r}")
    error.__cause__ = last if isinstance(last, BaseException) else None
    return error


def _describe(check):
    try:
        return inspect.getsource(check).strip()
    except (OSError, TypeError):
        return repr(check)
