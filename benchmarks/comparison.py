"""Running a benchmark of this tree or of an earlier commit, and setting their figures side by side."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]


def compare(name: str, commit: str, runs: int, *, quick: bool) -> dict[str, Any]:
    """The two take turns, since a machine's speed drifts."""
    with tempfile.TemporaryDirectory() as folder:
        trees = (check_out(commit, Path(folder)), ROOT)
        results = [[run_in(tree, name, quick=quick) for tree in trees] for _ in range(runs)]
    theirs, ours = map(medians, zip(*results, strict=True))
    return {commit: theirs, "ours": ours, "ratios": ratios(ours, theirs)}


def check_out(commit: str, folder: Path) -> Path:
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder


def run_in(tree: Path, name: str, *, quick: bool) -> Any:
    """That tree's own benchmark of its own code, with the libraries that are installed here."""
    command = [sys.executable, "-m", "benchmarks", name, *["--quick"] * quick]
    environment = os.environ | {"PYTHONPATH": str(tree)}
    done = subprocess.run(command, cwd=tree, env=environment, check=True, stdout=subprocess.PIPE)
    return json.loads(done.stdout)[name]


def medians(runs: Sequence[Any]) -> Any:
    """Figure by figure. What is no number is given for every run."""
    if all(isinstance(each, dict) for each in runs):
        return {key: medians([each[key] for each in runs]) for key in runs[0]}
    return statistics.median(runs) if all(isinstance(each, int | float) for each in runs) else list(runs)


def ratios(ours: dict[str, Any], theirs: dict[str, Any]) -> dict[str, Any]:
    """Of the figures that both have."""
    found: dict[str, Any] = {}
    for key, own in ours.items():
        if isinstance(other := theirs.get(key), dict):
            found[key] = ratios(own, other)
        elif other and isinstance(other, int | float):
            found[key] = round(own / other, 2)
    return found
