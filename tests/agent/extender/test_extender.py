"""The extender, called by the real kube-scheduler."""

import json

import pytest
import yaml

from karmada_py.api import kinds
from karmada_py.api.conditions import find_condition
from karmada_py.sandbox.folder import LOOPBACK, free_port
from tests.support.builders import GPU, node, pod
from tests.support.commands import KARMADA_PY
from tests.support.fleets import objects_in
from tests.support.memory import memory_cap
from tests.support.programs import background, fetch
from tests.support.waiting import eventually

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def plane(planes):
    plane = planes.start("extended", controllers=())
    objects_in(plane).add(
        node("t4", gpus=2), node("a100", gpus=2, model="A100"), node("shared", gpus=1, shared=True, model="L4")
    )
    yield plane
    plane.stop()


@pytest.fixture(scope="module")
def url(plane, tmp_path_factory):
    address = f"{LOOPBACK}:{free_port()}"
    with background(
        [*KARMADA_PY, "extender", f"--kubeconfig={plane.kubeconfig}", f"--listen={address}"],
        tmp_path_factory.mktemp("extender") / "log",
    ) as process:
        eventually(lambda: fetch(f"http://{address}/readyz")[0] == 200, ignoring=[OSError])
        with memory_cap(process.pid):
            yield f"http://{address}"


def new_pod(name, namespace, **options):
    built = pod(name, namespace, terminationGracePeriodSeconds=0, **options)
    del built["metadata"]["uid"]
    return built


@pytest.mark.parametrize("node_cache", [True, False])
def test_kube_scheduler_filters_binds_and_preempts_through_it(plane, url, bin_dir, tmp_path, node_cache):
    cluster, verbs = objects_in(plane), {f"{verb}Verb": verb for verb in ("filter", "prioritize", "bind", "preempt")}
    managed = [{"name": GPU}, *({"name": GPU + each, "ignoredByScheduler": True} for each in ("cores", "mem"))]
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(plane.kubeconfig)},
        "leaderElection": {"leaderElect": False},
        "extenders": [
            {"urlPrefix": url, "weight": 5, "nodeCacheCapable": node_cache, "managedResources": managed, **verbs}
        ],
    }
    (tmp_path / "config.yaml").write_text(yaml.safe_dump(config))
    ns, a100 = cluster.new_namespace(), {"nvidia-gpu-scheduler/gpu.model": "a100"}
    cluster.create(kinds.PRIORITY_CLASS.path(), {"metadata": {"name": ns}, "value": 9})
    # With asynchronous preemption, kube-scheduler 1.34 can forget a pod whose victim goes at once.
    flags = [f"--config={tmp_path}/config.yaml", "--secure-port=0", "--feature-gates=SchedulerAsyncPreemption=false"]
    with background([bin_dir / "kube-scheduler", *flags], tmp_path / "log"):
        modelled, share = (
            cluster.add(new_pod("modelled", ns, gpus=2, annotations=a100)),
            cluster.add(new_pod("share", ns, cores=60, gpu_mib=100)),
        )
        eventually(lambda: [cluster.read(each)["spec"]["nodeName"] for each in (modelled, share)] == ["a100", "shared"])
        assert (
            cluster.read(share)["metadata"]["annotations"]["hami.io/vgpu-devices-allocated"]
            == "GPU-shared-0,NVIDIA,100,60:;"
        )
        too_much = cluster.add(new_pod("too-much", ns, cores=60, gpu_mib=100))
        eventually(
            lambda: (
                "needs 60% and 100 MiB of 1 GPU" in find_condition(cluster.read(too_much), "PodScheduled")["message"]
            )
        )
        bystander = cluster.add(new_pod("bystander", ns, gpus=2))
        eventually(lambda: cluster.read(bystander)["spec"]["nodeName"] == "t4")
        urgent = cluster.add(new_pod("urgent", ns, gpus=2, annotations=a100, priorityClassName=ns))
        eventually(lambda: cluster.read(urgent)["spec"]["nodeName"] == "a100")
        assert (cluster.read(modelled), bool(cluster.read(bystander))) == (None, True)
    cluster.request("DELETE", kinds.POD.path(ns))


def test_scores_are_whole_numbers_from_0_to_10(url):
    body = json.dumps({"Pod": pod(gpus=1), "NodeNames": ["t4", "a100", "shared", "unknown"]}).encode()
    scores = {
        each["Host"]: each["Score"] for each in json.loads(fetch(f"{url}/prioritize", body=body, headers=JSON)[1])
    }
    assert (len(scores), scores["unknown"]) == (4, 0)
    assert all(type(score) is int and 0 <= score <= 10 for score in scores.values())


@pytest.mark.parametrize(
    ("verb", "body", "status", "message"),
    [
        ("filter", b"{", 400, "Error"),
        ("filter", b"[]", 400, "the request must be an object"),
        ("filter", b'{"Pod": {"metadata": 3}, "NodeNames": []}', 400, "Pod is not a valid pod"),
        ("prioritize", json.dumps({"Pod": pod()}).encode(), 400, "NodeNames or Nodes.items"),
        (
            "preempt",
            json.dumps({"Pod": pod(), "NodeNameToMetaVictims": {"a": {"Pods": [3]}}}).encode(),
            400,
            "a victim",
        ),
        ("bind", b'{"PodName": "p"}', 400, "PodNamespace must be a string"),
        ("filter", (b" ", 65), 413, "size"),
        ("filter", (b"[],", 60), 400, "values"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_or_oversized_request_gets_a_clear_refusal(url, verb, body, status, message):
    if isinstance(body, tuple):
        piece, mebibytes = body
        body = b"[" + piece * (mebibytes * 2**20 // len(piece)) + b"0]"
    code, text = fetch(f"{url}/{verb}", body=body, headers=JSON)
    assert (code, message in text) == (status, True)
