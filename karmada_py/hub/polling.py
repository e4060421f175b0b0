"""Waiting in a command for something that a controller will do. Controllers themselves watch instead."""

import asyncio
import time
from collections.abc import AsyncIterator

_FIRST_PAUSE_SECONDS = 0.05
_LAST_PAUSE_SECONDS = 0.5


async def attempts(seconds: float) -> AsyncIterator[None]:
    """Yields at once, and again after each pause until the time is up.

    A pause is never shorter than the attempt before it, so polling a large fleet leaves the server room to work.
    """
    deadline = time.monotonic() + seconds
    pause = _FIRST_PAUSE_SECONDS
    while True:
        started = time.monotonic()
        yield
        now = time.monotonic()
        if now >= deadline:
            return
        await asyncio.sleep(min(max(pause, now - started), deadline - now))
        pause = min(pause * 2, _LAST_PAUSE_SECONDS)
