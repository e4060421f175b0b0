"""A cap on a process's memory, past which its allocations fail. Only Linux has one that can be set from outside."""

import contextlib
import os
import re
import resource
from pathlib import Path

HEADROOM_BYTES = 512 * 2**20


@contextlib.contextmanager
def memory_cap(pid=None):
    """Lets the process, or this one, grow by no more than the headroom."""
    if not hasattr(resource, "prlimit"):
        yield
        return
    pid = pid or os.getpid()
    used = int(re.search(r"VmData:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) * 1024
    before = resource.prlimit(pid, resource.RLIMIT_DATA)
    resource.prlimit(pid, resource.RLIMIT_DATA, (used + HEADROOM_BYTES, before[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_DATA, before)
