"""Flags that several commands share, declared once so that they read and behave alike."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


class LogLevel(StrEnum):
    DEBUG = "debug"
    INFO = "info"
    WARNING = "warning"
    ERROR = "error"


KubeconfigOption = Annotated[
    Path | None,
    typer.Option("--kubeconfig", help="Kubeconfig file. Default: KUBECONFIG, ~/.kube/config, or the pod's account."),
]
ContextOption = Annotated[str | None, typer.Option("--context", help="Kubeconfig context. Default: the current one.")]
ProfileOption = Annotated[
    str, typer.Option("--profile", metavar="NAME|FILE", help="Scheduling profile: default, karmada, or a file.")
]
ListenOption = Annotated[
    str, typer.Option("--listen", metavar="HOST:PORT", help="Where to serve HTTP, with /healthz, /readyz and /metrics.")
]
LeaderElectOption = Annotated[
    bool, typer.Option("--leader-elect/--no-leader-elect", help="Act only while holding a Lease, so replicas are safe.")
]
LogFormatOption = Annotated[LogFormat, typer.Option("--log-format", help="Format of the log on standard error.")]
LogLevelOption = Annotated[LogLevel, typer.Option("--log-level", help="Least severe level to log.")]
