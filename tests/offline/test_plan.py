import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from karmada_py.api import kinds
from karmada_py.api.documents import MAX_BYTES, read_documents
from karmada_py.errors import InputError
from karmada_py.offline.inputs import sort_inputs
from tests.support.builders import AGGREGATED, EVEN, cluster, deployment, job, node, obj, only, policy, template
from tests.support.commands import KARMADA_PY, in_process, karmada_py, run

EXAMPLES = Path(__file__).parents[2] / "examples"
OBJECTS = [cluster("a"), cluster("b"), deployment(replicas=4), policy(deployment(), EVEN)]
TEXT = yaml.safe_dump_all(OBJECTS)


def plan(*arguments, objects=None, **options):
    inputs = ["-f", "-"] if objects else []
    result = (karmada_py if options else in_process)(
        "plan", *inputs, *arguments, "-o", "json", stdin=objects and yaml.safe_dump_all(objects), check=False, **options
    )
    assert "Traceback" not in result.stderr
    return result.returncode, json.loads(result.stdout)["bindings"]


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.replace("\n", "\r\n").encode(),
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.encode("utf-16-be"),
        f"# comment\n---\n---\n{TEXT}---\n".encode(),
        yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": OBJECTS}).encode(),
        json.dumps(OBJECTS, indent="\t").encode(),
        "\n".join(map(json.dumps, OBJECTS)).encode(),
        TEXT.replace("'2026-01-01T00:00:00Z'", "2026-01-01T00:00:00Z").encode(),
    ],
    ids=["crlf", "bom", "utf-16", "utf-16-be", "comments", "list", "json", "json-lines", "bare-date"],
)
def test_files_as_people_save_them_read_the_same(tmp_path, saved):
    (tmp_path / "input.yaml").write_bytes(saved)
    assert [each.body for each in read_documents([tmp_path])] == OBJECTS


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (
            policy(deployment(), {"clusterAfinity": {}}),
            r"PropagationPolicy default/web: spec.placement.clusterAfinity: unknown field",
        ),
        (
            deployment(cpu="1 core"),
            r"default/web: spec.template.spec.containers\[0\].resources.limits.cpu: '1 core' is not a quantity",
        ),
        (
            policy(deployment(), {"spreadConstraints": [{"minGroups": 3, "maxGroups": 2}]}),
            r"spec.placement.spreadConstraints\[0\]: .*maxGroups",
        ),
        ({"kind": "Deployment"}, "apiVersion: Field required"),
    ],
)
def test_bad_input_is_named_by_file_object_and_field(tmp_path, wrong, message):
    (tmp_path / "input.yaml").write_text(yaml.safe_dump(wrong))
    with pytest.raises(InputError, match=f"input.yaml: .*{message}"):
        sort_inputs(read_documents([tmp_path]))


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BOMB, "aliases expand"),
        ("a: " + "[" * 100_000, "nest"),
        (None, "larger than"),
        ("a: 1\na: 2", "line 2: the key 'a' is repeated"),
    ],
    ids=["aliases", "nesting", "size", "repeated-key"],
)
def test_input_past_the_limits_is_refused_under_a_memory_cap(tmp_path, text, message):
    (path := tmp_path / "input.yaml").write_text(text or "")
    if text is None:
        os.truncate(path, 20 * MAX_BYTES)
    result = subprocess.run(
        [*KARMADA_PY, "plan", "-f", path],
        capture_output=True,
        text=True,
        env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29)),
    )
    assert (result.returncode, message in result.stderr, "Traceback" in result.stderr) == (2, True, False)


def test_plan_places_renders_and_asks_what_if():
    status, [placed] = plan("--render", objects=OBJECTS)
    assert (status, placed["clusters"], placed["manifests"]["a"]["spec"]["replicas"]) == (0, {"a": 2, "b": 2}, 2)
    assert plan("--without", "a", objects=OBJECTS)[1][0]["clusters"] == {"b": 4}


def placed_in_a(**spec):
    resource = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "namespace": "default"}
    return obj(kinds.RESOURCE_BINDING, "web-deployment", "default", spec={"resource": resource, **spec})


@pytest.mark.parametrize(
    ("changed", "reason", "clusters"),
    [
        (
            [
                cluster("a", taints=[{"key": "drain", "effect": "NoExecute"}]),
                placed_in_a(clusters=[{"name": "a", "replicas": 4}]),
            ],
            "Success",
            {"b": 4},
        ),
        ([policy(deployment(), EVEN, schedulerName="other")], "OtherScheduler", {}),
        ([placed_in_a(suspension={"scheduling": True})], "SchedulingSuspended", {}),
    ],
)
def test_plan_evicts_and_stands_aside_as_the_hub_does(changed, reason, clusters):
    objects = {(each["kind"], each["metadata"]["name"]): each for each in (*OBJECTS, *changed)}
    _, (forecast,) = plan(objects=list(objects.values()))
    assert (forecast["reason"], forecast["clusters"]) == (reason, clusters)


def test_plan_shows_the_dependencies_that_follow_a_workload():
    web = deployment(volumes=[{"name": "v", "configMap": {"name": "settings"}}])
    settings = obj(("v1", "ConfigMap"), "settings", "default", data={"a": "b"})
    objects = [cluster("a"), cluster("b"), settings, web, policy(web, only("b"), propagateDeps=True)]
    _, [_, follower] = plan("--render", objects=objects)
    assert (follower["name"], follower["clusters"]) == ("settings-configmap", {"b": 0})
    assert follower["manifests"]["b"]["data"] == {"a": "b"}


def test_plan_reads_nodes_and_each_binding_uses_up_room_for_the_next():
    machine = node(gpus=2)
    machine["metadata"]["annotations"] = {"karmada-py.io/cluster": "a"}
    objects = [
        cluster("a"),
        machine,
        deployment("one", gpus=2),
        deployment("two", gpus=2),
        policy(deployment(), AGGREGATED, named=False),
    ]
    status, results = plan("--explain", objects=objects)
    assert (status, [each["scheduled"] for each in results]) == (1, [True, False])
    assert results[1]["explanation"]["clusters"][0]["limit"] == "a pod needs 2 whole GPUs; 0 free"
    assert plan("--independent", objects=objects)[0] == 0


def test_malformed_node_data_is_named():
    machine = node("odd") | {"spec": {"taints": 3}}
    machine["metadata"]["annotations"] = {"karmada-py.io/cluster": "a"}
    result = karmada_py(
        "plan", "-f", "-", stdin=json.dumps(machine) + "\n---\n" + json.dumps(cluster("a")), check=False
    )
    assert (result.returncode, "Node odd: a field is missing or has the wrong type" in result.stderr) == (2, True)


def test_the_example_profile_chooses_the_cheap_cluster():
    assert plan("-f", EXAMPLES / "plan", "--profile", EXAMPLES / "profile.yaml")[1][0]["clusters"] == {"cheap": 8}


def test_the_example_package_plugs_in_through_entry_points(tmp_path):
    install = ["-m", "hatchling", "build", "--target=wheel", f"--directory={tmp_path}"]
    run([sys.executable, *install], cwd=EXAMPLES / "plugin")
    run([sys.executable, "-m", "zipfile", "-e", next(tmp_path.glob("*.whl")), tmp_path / "site"])
    env, farm = (
        {"PYTHONPATH": str(tmp_path / "site")},
        obj(("example.com/v1", "RenderFarm"), "farm", "default", spec={"workers": 6, "worker": template(cpu=1)}),
    )
    assert plan("-f", EXAMPLES / "plan", "--profile", EXAMPLES / "plugin/profile.yaml", env=env)[1][0]["clusters"] == {
        "empty": 8
    }
    [result] = plan("--render", objects=[*OBJECTS[:2], farm, policy(farm, EVEN)], env=env)[1]
    assert result["manifests"]["a"]["spec"]["workers"] == 3
    script = (
        "from tests.nodes.bench import *; from tests.support.builders import *;"
        "nodes = node('a'), node('b', labels={'example.com/aisle': 'cold'});"
        "print(Bench(*nodes, pod('p', cpu=1), config=config('allocate', ['coolest'])).run().nodes())"
    )
    assert run([sys.executable, "-c", script], env=env, cwd=EXAMPLES.parent).stdout == "{'p': 'b'}\n"


def test_a_job_that_was_exported_after_it_ended_is_planned_like_a_new_one():
    new = job(cpu=1)
    exported = new | {"status": {"conditions": [{"type": "Complete", "status": "True"}]}}
    expected, got = (plan(objects=[cluster("a"), each, policy(new, EVEN)]) for each in (new, exported))
    assert got == expected
    assert (got[0], len(got[1])) == (0, 1)
