"""The file that marks a folder as a fleet's, and says what the fleet is made of."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import orjson

from karmada_py.errors import InputError
from karmada_py.runtime.files import write_private
from karmada_py.sandbox.fleet_file import HUB, FleetSpec
from karmada_py.sandbox.folder import Folder

FORMAT = 1  # Of the whole folder. Raise it when an older release could misread what this one leaves.


@dataclass(frozen=True)
class FleetRecord:
    spec: FleetSpec
    bin_dir: Path

    @property
    def clusters(self) -> list[str]:
        return [HUB, *(member.name for member in self.spec.members)]


def load_record(folder: Folder) -> FleetRecord | None:
    start_again = f"To start afresh, run `karmada-py down --dir {folder.root}` and delete the folder"
    try:
        stored = orjson.loads(folder.record_file.read_bytes())
        if stored["format"] != FORMAT:
            found = f"{folder.root} has format {stored['format']}, and this release reads format {FORMAT}"
            raise InputError(f"{found}. Use the release that wrote it. {start_again}")
        return FleetRecord(FleetSpec.model_validate(stored["fleet"]), Path(stored["binDir"]))
    except FileNotFoundError:
        return None
    except OSError as error:
        raise InputError(f"cannot use {folder.root}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder.record_file} is damaged. {start_again}") from error


def require_record(folder: Folder) -> FleetRecord:
    if record := load_record(folder):
        return record
    raise InputError(f"{folder.root} holds no fleet; start one with `karmada-py up`, or name its folder with --dir")


def save_record(folder: Folder, record: FleetRecord) -> None:
    """Refuses to take over a file of the user's, since `purge` would later delete it."""
    previous = load_record(folder)
    ours = folder.entries(previous.clusters) if previous else []
    for path in folder.entries(record.clusters):
        if path not in ours and os.path.lexists(path):
            raise InputError(f"{path} exists and belongs to no fleet; choose another folder with --dir")
    stored = {"format": FORMAT, "binDir": str(record.bin_dir), "fleet": record.spec.model_dump(by_alias=True)}
    try:
        write_private(folder.record_file, orjson.dumps(stored, option=orjson.OPT_INDENT_2))
    except OSError as error:
        raise InputError(f"cannot write to {folder.root}: {error.strerror}") from error


def purge(folder: Folder, record: FleetRecord) -> None:
    """Deletes the fleet's files, and the folder if that leaves it empty. The record goes last, so it can be resumed."""
    for path in (*folder.entries(record.clusters), folder.record_file):
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
    if not any(folder.root.iterdir()):
        folder.root.rmdir()
