"""Structured logs on standard error. What a call passes as `extra` becomes fields, as text or as JSON."""

import logging
from datetime import UTC, datetime
from typing import Any

import orjson

_BUILT_IN = frozenset(vars(logging.makeLogRecord({}))) | {"message", "asctime"}


def _time(record: logging.LogRecord) -> str:
    return datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _fields(record: logging.LogRecord) -> dict[str, Any]:
    return {name: value for name, value in vars(record).items() if name not in _BUILT_IN}


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # Values are quoted as JSON, so that a name with a line break in it cannot forge a line.
        fields = (f"{name}={orjson.dumps(value, default=str).decode()}" for name, value in _fields(record).items())
        line = " ".join([_time(record), f"{record.levelname:<7}", record.getMessage(), *fields])
        return f"{line}\n{self.formatException(record.exc_info)}" if record.exc_info else line


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {"time": _time(record), "level": record.levelname.lower(), "logger": record.name}
        entry |= {"message": record.getMessage(), **_fields(record)}
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return orjson.dumps(entry, default=str).decode()


def configure_logs(log_format: str = "text", level: str = "info") -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter() if log_format == "json" else TextFormatter())
    # Libraries stay at warnings: their debug output can hold request headers.
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("karmada_py").setLevel(level.upper())
