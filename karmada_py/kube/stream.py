"""Cutting a watch stream into events. aiohttp's line reader gives up at 512 KiB, which one ConfigMap can pass."""

import orjson

from karmada_py.api.objects import Json
from karmada_py.errors import UnreachableError
from karmada_py.kube.decoding import decode

MAX_EVENT_BYTES = 32 * 2**20  # Ten times the largest request that an API server takes.


class EventSplitter:
    """Turns chunks, cut anywhere, into the events that they complete."""

    def __init__(self) -> None:
        self._unfinished = bytearray()

    def feed(self, chunk: bytes) -> list[tuple[str, Json]]:
        """(type, object) for each completed line. Raises UnreachableError if the stream is no watch stream."""
        *lines, rest = chunk.split(b"\n")
        if lines and self._unfinished:
            lines[0] = bytes(self._unfinished) + lines[0]
            self._unfinished.clear()
        self._unfinished += rest
        if len(self._unfinished) > MAX_EVENT_BYTES:
            raise UnreachableError(f"a watch event is longer than {MAX_EVENT_BYTES} bytes")
        return [_parse(line) for line in lines if line and not line.isspace()]


def _parse(line: bytes) -> tuple[str, Json]:
    try:
        event = decode(line)
    except orjson.JSONDecodeError:
        event = None
    if isinstance(event, dict) and isinstance(event.get("type"), str) and isinstance(event.get("object"), dict):
        return event["type"], event["object"]
    raise UnreachableError("the watch stream holds something that is not an event")
