"""Parsing what an API server sends. It stores ten times the nesting that orjson reads, and one such object must not
make the whole list of its kind unreadable.
"""

import re
from typing import Any

import orjson

# Deeper than orjson will write, so what has been cut can never be sent back.
_KEPT_LEVELS = 512
_STRING_OR_BRACKET = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"?|[\[\]{}]', re.DOTALL)


def decode(data: bytes) -> Any:
    """Raises orjson.JSONDecodeError."""
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        return orjson.loads(_without_depths(data))


def _without_depths(data: bytes) -> bytes:
    kept, start, depth = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(data):
        if token[0] in (b"[", b"{") and (depth := depth + 1) == _KEPT_LEVELS + 1:
            kept += [data[start : token.start()], b"null"]
        elif token[0] in (b"]", b"}") and (depth := depth - 1) == _KEPT_LEVELS:
            start = token.end()
    return b"".join([*kept, data[start:]])
