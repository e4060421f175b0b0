"""Every example in the manual runs, and gives what the manual shows."""

import doctest
import json
import re
import shlex

import pytest
import yaml
from typer.main import get_command

from karmada_py.api.documents import read_documents
from karmada_py.cli.app import build_app
from karmada_py.nodes.config import default_config, load_config
from karmada_py.offline.inputs import sort_inputs
from karmada_py.placement.framework.extension import Filter
from karmada_py.sandbox.fleet_file import read_fleet
from tests.docs.pages import ROOT, blocks
from tests.support.commands import in_process, karmada_py


@pytest.mark.parametrize("text", blocks("console"))
def test_a_session_prints_what_is_shown(text):
    for command, shown in re.findall(r"^\$ karmada-py (.*)\n([^$]*)", text, re.MULTILINE):
        printed = karmada_py(*shlex.split(command), cwd=ROOT).stdout
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


@pytest.mark.parametrize("text", blocks("sh"))
def test_commands_for_a_live_fleet_are_well_formed(text):
    for line in re.findall(r"^karmada-py (.*)", text, re.MULTILINE):
        command, words = get_command(build_app()), shlex.split(line, comments=True)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("karmada-py", words)
    for path in re.findall(r"\b(?:examples|charts)/\S+", text):
        assert (ROOT / path).exists()


@pytest.mark.parametrize("text", blocks("yaml"))
def test_a_file_is_accepted_and_a_recipe_lands_where_it_says(text, tmp_path):
    body, file = yaml.safe_load(text), tmp_path / "example.yaml"
    file.write_text(text)
    if body.get("kind") == "LocalFleet":
        assert read_fleet(file).members
    elif body.get("kind") == "KubeSchedulerConfiguration":
        assert {"filterVerb", "prioritizeVerb", "bindVerb", "preemptVerb"} <= body["extenders"][0].keys()
    elif "kind" in body:
        assert sort_inputs(read_documents([file])).ours
    elif "tiers" in body:
        assert outline(load_config(file)) == outline(default_config())
    else:
        *_, policy = yaml.safe_load_all((ROOT / "examples/plan/api.yaml").read_text())
        file.write_text(json.dumps(policy | {"spec": policy["spec"] | body}))
        [result] = json.loads(in_process("plan", "-f", ROOT / "examples/plan", file, "-o", "json").stdout)["bindings"]
        promised = {name: int(count) for name, count in re.findall(r"(\w+)=(\d+)", text.splitlines()[-1])}
        assert result["clusters"] == promised if promised else result["scheduled"]


def outline(config):
    return config.actions, config.ignored, [[(each.name, each.disabled) for each in tier] for tier in config.tiers]


@pytest.mark.parametrize("text", blocks("python"))
def test_the_plugin_is_a_filter(text):
    names = {}
    exec(text, names)
    assert isinstance(list(names.values())[-1](), Filter)
