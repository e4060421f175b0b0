"""Kubernetes Events, sent in the background. They are hints for people, so they are dropped rather than waited for."""

import asyncio
import contextlib
import logging
import time
import uuid

from karmada_py.api import kinds
from karmada_py.api.objects import Json, format_time
from karmada_py.errors import KarmadaError
from karmada_py.kube import Client

log = logging.getLogger(__name__)

_MAX_WAITING = 1000
_MAX_PER_SECOND = 25  # Events must not take the API server's time from the work that they describe.
_MAX_MESSAGE_LENGTH = 1024
_ROUTINE_BURST, _ROUTINE_SECONDS = 25, 1.0  # That many at once, and then one in that time.


class EventRecorder:
    """Callers record an event only when something changed for the user; nothing is merged here."""

    def __init__(self, client: Client, component: str) -> None:
        self._client = client
        self._component = component
        self._waiting: asyncio.Queue[Json] = asyncio.Queue(_MAX_WAITING)
        self._routine_until = 0.0

    def has_routine_allowance(self) -> bool:
        """Spends one of the events that a burst may do without, such as that of a workload's first placement."""
        now = time.monotonic()
        if self._routine_until >= now + _ROUTINE_BURST * _ROUTINE_SECONDS:
            return False
        self._routine_until = max(self._routine_until, now) + _ROUTINE_SECONDS
        return True

    def normal(self, obj: Json, reason: str, message: str) -> None:
        self._record(obj, "Normal", reason, message)

    def warning(self, obj: Json, reason: str, message: str) -> None:
        self._record(obj, "Warning", reason, message)

    async def run(self) -> None:
        while True:
            event = await self._waiting.get()
            try:
                await self._client.create(kinds.EVENT, event)
            except KarmadaError as error:
                log.debug("dropped an event", extra={"reason": event["reason"], "error": str(error)})
            await asyncio.sleep(1 / _MAX_PER_SECOND)

    def _record(self, obj: Json, type_: str, reason: str, message: str) -> None:
        if type_ == "Normal" and self._waiting.qsize() >= _MAX_WAITING // 2:
            return  # The other half is kept for warnings.
        metadata, now = obj["metadata"], format_time(time.time())
        stem = metadata["name"][:200].replace(":", ".").rstrip(".-")
        event = {
            "metadata": {
                "namespace": metadata.get("namespace") or "default",
                "name": f"{stem}.{uuid.uuid4().hex[:16]}",
            },
            "involvedObject": {
                "apiVersion": obj["apiVersion"],
                "kind": obj["kind"],
                **{field: metadata[field] for field in ("namespace", "name", "uid") if metadata.get(field)},
            },
            "type": type_,
            "reason": reason,
            "message": message[:_MAX_MESSAGE_LENGTH],
            "source": {"component": self._component},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        }
        with contextlib.suppress(asyncio.QueueFull):
            self._waiting.put_nowait(event)
