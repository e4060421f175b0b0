"""Finds the Kubernetes and etcd programs, fetching them from conda-forge the first time."""

import asyncio
import fcntl
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from karmada_py.errors import InputError, UnreachableError

BIN_DIR_VARIABLE = "KARMADA_PY_BIN_DIR"
KUBERNETES_VERSION = "1.34.3"
PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl")
_PACKAGES = (f"kubernetes-server =={KUBERNETES_VERSION}", f"kubernetes-client =={KUBERNETES_VERSION}", "etcd")
_OFFLINE_HINT = f"Pass --bin-dir (or set {BIN_DIR_VARIABLE}) with a folder that holds {', '.join(PROGRAMS)}."


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "karmada-py"


def find_binaries(bin_dir: Path | None = None) -> Path:
    """The folder that holds PROGRAMS: `bin_dir`, the one in the environment, or the cache, filled if need be."""
    named = bin_dir or os.environ.get(BIN_DIR_VARIABLE)
    if not named:
        return conda_programs(f"kubernetes-{KUBERNETES_VERSION}", _PACKAGES, PROGRAMS)
    folder = Path(named).expanduser().resolve()
    if missing := _missing_programs(folder):
        raise InputError(f"{folder} lacks these executables: {', '.join(missing)}")
    return folder


def _missing_programs(folder: Path, programs: Sequence[str] = PROGRAMS) -> list[str]:
    return [program for program in programs if not shutil.which(folder / program)]


def conda_programs(name: str, packages: Sequence[str], programs: Sequence[str]) -> Path:
    """The folder of these programs in the cache, which is filled the first time."""
    prefix = cache_folder() / name
    complete = prefix / "complete"  # Written last, so an interrupted download is never taken for a whole one.
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        lock = (prefix.parent / "download.lock").open("w")
    except OSError as error:
        raise InputError(f"cannot write to {prefix.parent}: {error.strerror}. {_OFFLINE_HINT}") from error
    with lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not complete.exists() or _missing_programs(prefix / "bin", programs):
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(_download(prefix, packages))
            complete.touch()
    return prefix / "bin"


async def _download(prefix: Path, packages: Sequence[str]) -> None:
    from rattler import Gateway, VirtualPackage, install, solve  # Large, and needed once.

    console = Console(stderr=True)
    console.print(f"Fetching {prefix.name} from conda-forge into {prefix}, this once")
    scratch = prefix.parent / "downloads"
    columns = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    try:
        with Progress(*columns, console=console, transient=True) as progress:
            task = progress.add_task("Reading the package index", total=None)
            gateway = Gateway(cache_dir=scratch / "index")
            records = await solve(["conda-forge"], packages, gateway=gateway, virtual_packages=VirtualPackage.detect())
            progress.remove_task(task)
        await install(records, target_prefix=prefix, cache_dir=scratch / "packages", show_progress=True)
    except Exception as error:  # rattler's exceptions share no base class.
        raise UnreachableError(f"cannot fetch {prefix.name} from conda-forge: {error}\n{_OFFLINE_HINT}") from error
    shutil.rmtree(scratch, ignore_errors=True)
