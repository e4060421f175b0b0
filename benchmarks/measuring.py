"""Reading the cost of a process or of an API server, on Linux."""

import contextlib
import os
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from karmada_py.kube import Client
from karmada_py.runtime.process import run_command
from karmada_py.sandbox import startup
from karmada_py.sandbox.fleet import LocalFleet
from karmada_py.sandbox.fleet_file import FleetSpec
from karmada_py.sandbox.folder import Folder

_WRITE = re.compile(rb'^apiserver_request_total\{(.*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*)\} (\S+)$', re.MULTILINE)


def cpu_seconds(pid: int | None) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_megabytes(pid: int | None = None) -> int:
    status = Path(f"/proc/{pid or os.getpid()}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) // 1024


async def writes(client: Client) -> int:
    """Every write that the server has answered, Leases apart."""
    found = _WRITE.findall(await client.request_bytes("GET", "/metrics"))
    return sum(int(float(count)) for labels, count in found if b'resource="leases"' not in labels)


@contextlib.contextmanager
def running_fleet(members: list[dict[str, object]], *hub_flags: str) -> Iterator[LocalFleet]:
    spec = FleetSpec.model_validate(
        {"members": members, "hubFlags": ["--probe-seconds=5", "--failure-threshold-seconds=30", *hub_flags]}
    )
    with tempfile.TemporaryDirectory() as root, startup.prepared(Folder(Path(root)), spec, None) as (fleet, _):
        run_command(startup.start(fleet, lambda message: None))
        yield fleet
