import os
import stat
import sys
from pathlib import Path

import pytest

from karmada_py.api import kinds
from karmada_py.sandbox.binaries import PROGRAMS
from karmada_py.sandbox.fleet import LocalFleet
from karmada_py.sandbox.folder import Folder
from karmada_py.sandbox.processes import recorded_processes
from tests.support.builders import obj, policy
from tests.support.commands import karmada_py, run
from tests.support.fleets import RunningFleet, objects_in
from tests.support.waiting import eventually


def running(root):
    return [each.name for each in recorded_processes(Folder(root)) if each.running]


def test_a_fleet_started_from_the_wheel_keeps_its_state_and_leaves_no_process(bin_dir, tmp_path):
    run(
        [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}"],
        cwd=Path(__file__).parents[2],
    )
    run([sys.executable, "-m", "zipfile", "-e", next(tmp_path.glob("*.whl")), tmp_path / "site"])
    root, settings = tmp_path / "fleet", obj(kinds.CONFIG_MAP, "kept", "default")
    installed = {"env": {"PYTHONPATH": str(tmp_path / "site")}, "cwd": tmp_path}
    try:
        karmada_py("up", "--dir", root, "--members=1", "--detach", **installed)
        assert stat.S_IMODE((root / "member1.kubeconfig").stat().st_mode) == 0o600
        assert "already running" in karmada_py("up", "--dir", root, check=False).stderr
        objects_in(LocalFleet.open(root).hub_plane).add(settings, policy(settings))
    finally:
        karmada_py("down", "--dir", root)
    assert running(root) == []

    fleet = RunningFleet(root)
    eventually(lambda: fleet.copies(settings))
    fleet.process.kill()
    fleet.process.wait()
    eventually(lambda: not running(root))
    (root / "mine.txt").touch()
    karmada_py("down", "--dir", root, "--purge")
    assert os.listdir(root) == ["mine.txt"]  # noqa: PTH208


def test_a_failed_start_says_why_and_leaves_no_process(bin_dir, tmp_path):
    (programs := tmp_path / "bin").mkdir()
    for name in PROGRAMS:
        (programs / name).symlink_to(bin_dir / ("kubectl" if name == "kube-apiserver" else name))
    result = karmada_py("up", "--dir", tmp_path / "fleet", "--members=0", "--bin-dir", programs, check=False)
    assert (result.returncode, "hub.apiserver exited" in result.stderr, "Traceback" in result.stderr) == (
        3,
        True,
        False,
    )
    assert running(tmp_path / "fleet") == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("members: [{name: a, nodepools: []}]", "members[0].nodepools: unknown field"),
        ("members: [{name: hub}]", "the hub's own"),
    ],
)
def test_a_wrong_fleet_file_is_refused_before_anything_starts(tmp_path, text, message):
    (tmp_path / "fleet.yaml").write_text(text)
    result = karmada_py("up", "--dir", tmp_path / "fleet", "--fleet", tmp_path / "fleet.yaml", check=False)
    assert (result.returncode, message in result.stderr, (tmp_path / "fleet").exists()) == (2, True, False)
