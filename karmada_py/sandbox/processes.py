"""Child processes that can be found again from their pid files and never outlive their owner.

A child inherits a lock on its pid file, which the kernel drops when it exits. A locked file therefore names a live
process of ours, and an unlocked one names nothing, whoever has been given that pid since.
"""

import contextlib
import fcntl
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

from karmada_py.errors import RefusedError, UnreachableError
from karmada_py.sandbox.folder import Folder

START_SECONDS = 240.0  # Far beyond a normal start: a busy machine should be slow, not broken.
_KILL_SECONDS = 30.0
_POLL_SECONDS = 0.05
_MAX_LOG_BYTES = 20 * 2**20


class StartError(UnreachableError):
    """A process exited, or never became ready."""


def wait_until(condition: Callable[[], bool], seconds: float, *, interval: float = _POLL_SECONDS) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= deadline:
            return False
        time.sleep(interval)
    return True


class Lifeline:
    """A process group that is killed when its creator exits, even by SIGKILL.

    Its leader is a shell that waits for the end of a pipe which only the creator holds. Being a group of their own
    also keeps Ctrl-C away from the children, so that their owner can stop them in order.
    """

    def __init__(self) -> None:
        self._leader = subprocess.Popen(
            ["/bin/sh", "-c", "trap '' HUP INT TERM; read _ || kill -KILL 0"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        self.group = self._leader.pid
        self.released = False

    def close(self) -> None:
        """Kills the group now, unless it was released."""
        if self._leader.returncode is None:
            self._leader.communicate()

    def release(self) -> None:
        """Lets the group outlive its creator."""
        self.released = True
        self._leader.communicate(b"\n")


class PidFile:
    def __init__(self, path: Path) -> None:
        self.path = path

    @contextlib.contextmanager
    def claim(self) -> Iterator[TextIO]:
        """Locks the file and empties it. The lock lasts until every process that has the file open closes it."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with self.path.open("a") as file:
            # A reader holds the lock for an instant, so one refusal proves nothing.
            if not wait_until(lambda: _try_lock(file, fcntl.LOCK_EX), seconds=1):
                raise RefusedError(f"{self.path.stem} is already running (pid {self.pid})")
            file.truncate(0)
            yield file

    @property
    def held(self) -> bool:
        try:
            with self.path.open() as file:
                return not _try_lock(file, fcntl.LOCK_SH)
        except (FileNotFoundError, NotADirectoryError):
            return False

    @property
    def pid(self) -> int | None:
        """The live process that holds the file, if any."""
        try:
            return int(self.path.read_text()) if self.held else None
        except (FileNotFoundError, ValueError):
            return None


def _try_lock(file: TextIO, mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


class Process:
    """The process called `name` in a fleet's folder. Any program may look at it or stop it, not only its parent."""

    def __init__(self, folder: Folder, name: str) -> None:
        self.name = name
        self.log = folder.logs / f"{name}.log"
        self.pid_file = PidFile(folder.run / f"{name}.pid")
        self._child: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int | None:
        return self.pid_file.pid

    @property
    def running(self) -> bool:
        if self._child is not None:
            self._child.poll()  # Collects the exit status, so that no zombie stays.
        return self.pid_file.held

    def start(self, command: Sequence[str | Path], *, lifeline: Lifeline | None) -> None:
        """Starts `command` unless the process is running. Without a lifeline it outlives the caller."""
        if self.running:
            return
        self._rotate_log()
        with self.pid_file.claim() as pid_file, self.log.open("ab") as log:
            try:
                self._child = subprocess.Popen(
                    command,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[pid_file.fileno()],
                    process_group=lifeline.group if lifeline else None,
                    start_new_session=lifeline is None,
                )
            except OSError as error:
                raise StartError(f"cannot run {command[0]}: {error.strerror}") from error
            pid_file.write(f"{self._child.pid}\n")

    def wait_ready(self, is_ready: Callable[[], bool], seconds: float = START_SECONDS) -> None:
        wait_until(lambda: not self.running or is_ready(), seconds, interval=0.2)
        if not self.running:
            raise self.failure("exited")
        if not is_ready():
            raise self.failure(f"was not ready after {seconds:.0f} s")

    def failure(self, what_happened: str) -> StartError:
        return StartError(f"{self.name} {what_happened}. The end of {self.log}:\n{self.log_tail()}")

    def send(self, signal_number: int) -> None:
        if pid := self.pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal_number)

    def stop(self, *, grace_seconds: float = 10) -> None:
        """Asks the process to end, kills it after the grace period, and returns when it is gone."""
        if grace_seconds:
            self.send(signal.SIGTERM)
            self.send(signal.SIGCONT)  # A frozen process would not see the request.
            wait_until(lambda: not self.running, grace_seconds)
        self.send(signal.SIGKILL)
        if not wait_until(lambda: not self.running, _KILL_SECONDS):
            raise RefusedError(f"{self.name} (pid {self.pid}) did not stop")
        if self._child is not None:
            self._child.wait()

    def kill(self) -> None:
        self.stop(grace_seconds=0)

    def log_tail(self, lines: int = 12) -> str:
        try:
            with self.log.open("rb") as log:
                log.seek(max(0, self.log.stat().st_size - 400 * lines))
                return "\n".join(log.read().decode(errors="replace").splitlines()[-lines:])
        except FileNotFoundError:
            return ""

    def _rotate_log(self) -> None:
        self.log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if self.log.exists() and self.log.stat().st_size > _MAX_LOG_BYTES:
            self.log.replace(self.log.with_suffix(".log.1"))


def recorded_processes(folder: Folder) -> list[Process]:
    """Every process that was ever started in `folder`, running or not."""
    return [Process(folder, path.stem) for path in sorted(folder.run.glob("*.pid"))]
