"""Pods with claims on a local fleet, from the hub's choice of cluster to the kubelet's admission."""

import pytest
import yaml

from karmada_py.api import kinds, wire
from karmada_py.api.conditions import find_condition
from karmada_py.api.objects import dig
from karmada_py.api.pods import GROUP_NAME
from karmada_py.errors import InputError
from karmada_py.sandbox.fleet_file import read_fleet
from tests.nodes.devices import ATTRIBUTES, LARGE, ROOT, ask, claim_template, from_template
from tests.nodes.storage import HOST, SELECTED_NODE, claim, mounting, storage_class, volume
from tests.support.builders import AGGREGATED, deployment, job, obj, only, pod, policy
from tests.support.fleets import RunningFleet
from tests.support.waiting import consistently, eventually

CARDS = {"count": 4, "model": "NVIDIA-A100", "memoryMiB": 81920}
DEVICES = CARDS | {"driver": "DRA"}
ZONAL = {"name": "zonal", "topology": "Zone"}
MEMBERS = [
    {
        "name": "a",
        "zones": ["z1", "z2"],
        "storageClasses": [ZONAL, {"name": "local", "topology": "Node", "capacity": "100Gi"}],
        "nodePools": [{"name": "gpu", "nodes": 2, "gpu": CARDS, "attachLimit": 2}],
    },
    {"name": "b", "mode": "Pull", "nodePools": [{"name": "gpu", "nodes": 3, "gpu": DEVICES, "numa": {"zones": 2}}]},
    {
        "name": "c",
        "zones": ["z"],
        "storageClasses": [ZONAL],
        "nodePools": [{"name": "small", "gpu": DEVICES | {"memoryMiB": 15360}}, {"name": "gpu", "gpu": CARDS}],
    },
]


@pytest.fixture(scope="module")
def fleet(bin_dir, tmp_path_factory):
    fleet = RunningFleet(tmp_path_factory.mktemp("claims") / "fleet", spec={"members": MEMBERS})
    yield fleet
    logs = fleet.logs()
    assert (fleet.stop(), "Traceback" in logs) == (0, False), logs[logs.find("Traceback") :][:4000]


@pytest.fixture
def ns(fleet):
    """Its workloads are removed afterwards, since every test needs idle cards."""
    yield (name := fleet.hub.new_namespace())
    fleet.hub.remove(*(each for kind in (kinds.DEPLOYMENT, kinds.JOB) for each in typed(fleet.hub, kind, name)))
    eventually(lambda: not fleet.running(name))


class Direct:
    """Pods that are made in a member, with no hub."""

    def __init__(self, api, namespace):
        self.api, self.namespace = api, namespace
        eventually(lambda: api.read(obj(kinds.NAMESPACE, namespace)))

    def pod(self, name, **options):
        return pod(name, self.namespace, **{"schedulerName": "karmada-py"} | options)

    def group(self, size):
        return obj(kinds.POD_GROUP, "g", self.namespace, spec={"minMember": size})

    def nodes(self):
        found = self.api.all(kinds.POD, self.namespace)
        return {each["metadata"]["name"]: each["spec"]["nodeName"] for each in found if "nodeName" in each["spec"]}

    def waits_with(self, reason):
        found = self.api.all(kinds.POD, self.namespace)
        return [each for each in found if reason in str(find_condition(each, "PodScheduled"))]

    def volumes(self):
        found = self.api.all(kinds.PERSISTENT_VOLUME)
        return [each for each in found if dig(each, "spec", "claimRef", "namespace") == self.namespace]

    def clear(self):
        self.api.request("DELETE", kinds.POD.path(self.namespace))
        eventually(lambda: not any(self.api.all(kind, self.namespace) for kind in (kinds.POD, kinds.RESOURCE_CLAIM)))


@pytest.fixture
def in_a(fleet, ns):
    yield (direct := Direct(fleet.members["a"], ns))
    direct.clear()


@pytest.fixture
def in_b(fleet, ns):
    yield (direct := Direct(fleet.members["b"], ns))
    direct.clear()


def ephemeral(size, of):
    return [{"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": claim("", size, of=of)["spec"]}}}]


def typed(api, kind, namespace):
    return [each | {"apiVersion": kind.api_version, "kind": kind.kind} for each in api.all(kind, namespace)]


def send(fleet, workload, *others, to="abc"):
    fleet.hub.add(*others, chosen := policy(workload, AGGREGATED, only(*to), propagateDeps=True), workload)
    return chosen


def reasons(fleet, workload):
    told = fleet.cli_json("why", f"deployment/{workload['metadata']['name']}", "-n", workload["metadata"]["namespace"])
    return {each["name"]: each.get("reason") or each["limitReason"] for each in told["clusters"]}


def test_a_workload_waits_for_its_storage_class_and_then_runs_beside_its_volume(fleet, ns):
    a, web, data = (
        fleet.members["a"],
        deployment(namespace=ns, gpus=1, volumes=mounting("data")),
        claim("data", 10, ns, of=ns),
    )
    send(fleet, web, data)
    eventually(lambda: f"3 has no StorageClass {ns}" in fleet.condition(web, "Scheduled").get("message", ""))
    a.add(storage_class(ns, provisioner="csi.karmada-py.io"))
    eventually(lambda: fleet.running(ns) == {"a": 1})
    (spec,) = (each["spec"] for each in a.all(kinds.POD, ns))
    assert (spec["schedulerName"], spec["nodeName"]) == (
        "karmada-py",
        a.read(data)["metadata"]["annotations"][SELECTED_NODE],
    )


def test_a_bound_claim_pins_its_workload_until_its_author_lets_it_go(fleet, ns):
    hub, web = fleet.hub, deployment(namespace=ns, gpus=1, volumes=mounting("data"))
    chosen, a = send(fleet, web, data := claim("data", 10, ns, of="zonal"), to="a"), obj(kinds.CLUSTER, "a")
    eventually(lambda: fleet.running(ns) == {"a": 1})
    eventually(lambda: reasons(fleet, web)["a"] == "VolumeNodeAffinity")
    hub.edit(chosen, spec={"placement": only("a", "c")})
    hub.edit(web, spec={"replicas": 5})
    eventually(lambda: fleet.running(ns) == {"a": 4} and fleet.condition(web, "Scheduled")["status"] == "False")
    assert reasons(fleet, web)["c"] == "VolumePinned"
    hub.edit(web, spec={"replicas": 1})
    eventually(lambda: fleet.running(ns) == {"a": 1})
    hub.edit(a, spec={"taints": [{"key": "retired", "effect": "NoExecute"}]})
    try:
        eventually(lambda: "the claim data" in fleet.condition(web, wire.EVICTION_BLOCKED).get("message", ""))
        hub.edit(web, metadata={"annotations": {wire.VOLUMES: "Recreate"}})
        eventually(lambda: fleet.running(ns) == {"c": 1})
    finally:
        hub.edit(a, spec={"taints": None})
    assert [each["status"]["phase"] for each in fleet.copies(data).values()] == ["Bound", "Bound"]
    eventually(lambda: any("stays behind" in e["message"] for e in hub.all(kinds.EVENT, ns) if e["type"] == "Warning"))


def test_devices_choose_the_cluster_and_are_never_promised_twice(fleet, ns):
    first, second = (deployment(name, ns, replicas=4, **from_template("t")) for name in ("first", "second"))
    send(fleet, first, claim_template("t", ask(2, LARGE), namespace=ns))
    send(fleet, second)
    eventually(lambda: fleet.running(ns, "first") == {"b": 4} and fleet.condition(second, "Scheduled"))
    assert reasons(fleet, second) == {"a": "DeviceClassMissing", "b": "InsufficientDevices", "c": "InsufficientDevices"}
    assert not fleet.copies(second)
    fleet.hub.remove(first)
    eventually(lambda: fleet.running(ns, "second") == {"b": 4})
    assert {each["spec"]["schedulerName"] for each in fleet.members["b"].all(kinds.POD, ns)} == {"default-scheduler"}


def test_a_workload_that_came_before_its_claims_template_moves_to_the_devices(fleet, ns):
    web = deployment(namespace=ns, **from_template("t"))
    chosen = send(fleet, web, to="a")
    eventually(lambda: fleet.copies(web))
    fleet.hub.edit(chosen, spec={"placement": only("a", "b")})
    eventually(lambda: '"b"' in fleet.binding(web)["metadata"]["annotations"][wire.APPLIED_PLACEMENT])
    fleet.hub.add(claim_template("t", ask(2), namespace=ns, match=ROOT))
    eventually(lambda: fleet.running(ns) == {"b": 1}, timeout=15)  # Sooner than it would count as stuck.


def test_a_gang_with_devices_is_routed_and_runs_whole(fleet, ns):
    gang = job(
        namespace=ns,
        parallelism=3,
        annotations={GROUP_NAME: "g", "karmada-py.io/run-seconds": "600"},
        **from_template("t"),
    )
    send(
        fleet,
        gang,
        obj(kinds.POD_GROUP, "g", ns, spec={"minMember": 3}),
        claim_template("t", ask(4, LARGE), namespace=ns),
    )
    eventually(lambda: fleet.running(ns) == {"b": 3})
    assert {each["spec"]["schedulerName"] for each in fleet.members["b"].all(kinds.POD, ns)} == {"karmada-py"}


def test_room_for_devices_is_counted_node_by_node_and_root_by_root(fleet, in_b, ns):
    def wanting(name, count, replicas=1, **options):
        workload = deployment(name, ns, replicas=replicas, **from_template(name))
        send(fleet, workload, claim_template(name, ask(count), namespace=ns, **options), to="b")
        return workload

    def is_refused(workload):
        return fleet.condition(workload, "Scheduled")["status"] == "False" and not fleet.copies(workload)

    in_b.api.add(claim_template("one", ask(1), namespace=ns))
    for number in (1, 2, 3):
        options = {"schedulerName": "default-scheduler", "nodeSelector": {HOST: f"b-gpu-{number}"}}
        in_b.api.add(in_b.pod(f"on-{number}", **options, **from_template("one")))
    eventually(lambda: fleet.running(ns) == {"b": 3})
    fleet.quiet()
    four = wanting("four", 4)
    eventually(lambda: is_refused(four) and reasons(fleet, four)["b"] == "Fragmented")
    fleet.hub.remove(four)
    in_b.clear()
    three, pairs = wanting("three", 3, match=ROOT), wanting("pairs", 2, replicas=6, match=ROOT)
    eventually(lambda: is_refused(three) and fleet.running(ns, "pairs") == {"b": 6})
    fleet.hub.edit(pairs, spec={"replicas": 7})
    eventually(lambda: fleet.condition(pairs, "Scheduled")["status"] == "False")
    assert fleet.replicas(pairs) == {"b": 6}
    fleet.hub.remove(three, pairs)
    eventually(lambda: not in_b.api.all(kinds.DEPLOYMENT, ns))


def test_a_selector_matches_fails_or_is_false_for_its_own_workload_alone(fleet, ns):
    expressions = {
        "invalid": f"{ATTRIBUTES}.nope == 1",
        "false": "has(device.attributes['x.example.com'].y)",
        "matching": f"{ATTRIBUTES}.cudaComputeCapability.isGreaterThan(semver('7.5.0'))",
    }
    workloads = {name: deployment(name, ns, **from_template(name)) for name in expressions}
    for name, expression in expressions.items():
        send(fleet, workloads[name], claim_template(name, ask(1, expression), namespace=ns), to="b")
    eventually(lambda: fleet.running(ns) == fleet.running(ns, "matching") == {"b": 1})
    eventually(lambda: reasons(fleet, workloads["invalid"])["b"] == "InvalidSelector")
    eventually(lambda: reasons(fleet, workloads["false"])["b"] == "InsufficientDevices")


def test_a_gang_and_kube_schedulers_pods_never_get_the_same_device(fleet, in_b, ns):
    b, gang = in_b.api, [in_b.pod(f"g-{n}", group="g", **from_template("four")) for n in range(2)]
    others = [in_b.pod(f"p-{n}", schedulerName="default-scheduler", **from_template("one")) for n in range(8)]
    b.add(in_b.group(2), claim_template("four", ask(4), namespace=ns), claim_template("one", ask(1), namespace=ns))

    def has_settled():
        phases = [each["status"]["phase"] for each in b.all(kinds.POD, ns)]
        if "Failed" in phases:
            pytest.fail("the kubelet refused a pod")
        bound = in_b.nodes()
        shares = [sum(name.startswith(prefix) for name in bound) for prefix in "gp"]
        return shares in ([2, 4], [0, 8]) and phases.count("Running") == len(bound)

    for position in range(10):
        b.add(*others[:position], *gang, *others[position:])
        eventually(has_settled)
        bound = in_b.nodes()  # A gang that has lost the race may not have given its devices back yet.
        claims = [e for e in b.all(kinds.RESOURCE_CLAIM, ns) if e["metadata"]["ownerReferences"][0]["name"] in bound]
        results = [r for each in claims for r in dig(each, "status", "allocation", "devices", "results", default=[])]
        assert 8 <= len(results) == len({(each["pool"], each["device"]) for each in results})
        in_b.clear()


def test_a_gang_gets_all_its_volumes_or_none_and_they_go_with_its_pods(fleet, in_a, ns):
    a, pods = in_a.api, [in_a.pod(f"g-{n}", group="g", gpus=1, volumes=ephemeral(60, "local")) for n in range(3)]
    a.add(group := in_a.group(3), *pods)
    eventually(lambda: "InsufficientStorage" in str(find_condition(a.read(pods[2]), "PodScheduled")))
    assert (in_a.volumes(), fleet.running(ns)) == ([], {})
    a.edit(group, spec={"minMember": 2})
    eventually(lambda: fleet.running(ns) == {"a": 2})
    assert len(in_a.volumes()) == 2
    a.remove(*pods)
    eventually(lambda: not in_a.volumes())


def test_pods_get_the_smallest_static_volumes_of_their_node(fleet, in_a, ns):
    a, places = in_a.api, {5: "a-gpu-1", 50: "a-gpu-1", 20: "a-gpu-2", 30: "a-gpu-2"}
    volumes = {size: volume(f"{ns}-{size}", size, on=node, of=ns) for size, node in places.items()}
    a.add(storage_class(ns, provisioner="kubernetes.io/no-provisioner"), *volumes.values())
    for name in "pqr":
        a.add(claim(name, 10, ns, of=ns), in_a.pod(name, nodeSelector={HOST: "a-gpu-2"}, volumes=mounting(name)))
    eventually(lambda: fleet.running(ns) == {"a": 2} and len(in_a.waits_with("NoVolumeAvailable")) == 1)
    phases = {size: a.read(each)["status"]["phase"] for size, each in volumes.items()}
    assert phases == {5: "Available", 50: "Available", 20: "Bound", 30: "Bound"}


def gang_with_a_troubled_claim(in_a, annotations):
    claims = [claim(f"g-{n}", 10, in_a.namespace, of="zonal") for n in range(2)]
    claims[0]["metadata"]["annotations"] = annotations
    pods = [in_a.pod(f"g-{n}", group="g", gpus=1, volumes=mounting(f"g-{n}")) for n in range(2)]
    in_a.api.add(in_a.group(2), *claims, *pods)
    eventually(lambda: in_a.api.read(claims[1])["status"]["phase"] == "Bound")
    return claims


def test_a_gang_waits_for_a_slow_volume_across_a_crash_and_holds_up_nobody(fleet, in_a, ns):
    claims = gang_with_a_troubled_claim(in_a, {"karmada-py.io/provision-seconds": "20"})
    in_a.api.add(in_a.pod("other", gpus=1))
    assert list(eventually(in_a.nodes)) == ["other"]
    scheduler = fleet.local.members["a"].node_scheduler
    scheduler.kill()
    scheduler.bring_up()

    def all_run():
        if len(in_a.nodes()) > 1 and in_a.api.read(claims[0])["status"]["phase"] != "Bound":
            pytest.fail("a pod of the gang was bound before its volumes")
        return fleet.running(ns) == {"a": 3}

    eventually(all_run)
    selected = [in_a.api.read(each)["metadata"]["annotations"][SELECTED_NODE] for each in claims]
    assert (selected, len(in_a.volumes())) == ([in_a.nodes()[f"g-{n}"] for n in range(2)], 2)


def test_a_gang_keeps_one_volume_while_the_other_fails_and_then_runs(fleet, in_a, ns):
    failing, _ = gang_with_a_troubled_claim(in_a, {"karmada-py.io/provision": "fail"})
    consistently(lambda: not in_a.nodes() and len(in_a.volumes()) == 1)
    in_a.api.edit(failing, metadata={"annotations": {"karmada-py.io/provision": None}})
    eventually(lambda: fleet.running(ns) == {"a": 2}, timeout=70)


def test_no_node_gets_more_volumes_than_it_can_attach(fleet, in_a, ns):
    in_a.api.add(*(in_a.pod(f"p-{n}", gpus=1, volumes=ephemeral(1, "zonal")) for n in range(5)))
    eventually(lambda: fleet.running(ns) == {"a": 4} and len(in_a.waits_with("VolumeLimit")) == 1)
    assert sorted(in_a.nodes().values()) == ["a-gpu-1"] * 2 + ["a-gpu-2"] * 2


def test_a_claim_for_one_pod_serves_the_next_once_the_first_has_gone(fleet, in_a, ns):
    pods = {name: in_a.pod(name, gpus=1, volumes=mounting("data")) for name in "pq"}
    in_a.api.add(claim("data", 10, ns, of="zonal", modes=["ReadWriteOncePod"]), *pods.values())
    eventually(lambda: fleet.running(ns) == {"a": 1} and in_a.waits_with("VolumeInUse"))
    [first] = in_a.nodes()
    [second] = pods.keys() - {first}
    in_a.api.remove(pods[first])
    eventually(lambda: fleet.running(ns, second) == {"a": 1})


def test_a_failing_claim_is_given_back_and_the_kubelet_refuses_a_pod_without_its_volume(fleet, ns):
    c, data = fleet.members["c"], claim("data", 10, ns, of="zonal", selected="c-gpu-1")
    data["metadata"]["annotations"]["karmada-py.io/provision"] = "fail"
    eventually(lambda: c.read(obj(kinds.NAMESPACE, ns)))
    forced = c.add(data, pod("forced", ns, node="c-gpu-1", phase="Pending", volumes=mounting("data")))
    eventually(lambda: SELECTED_NODE not in c.read(data)["metadata"]["annotations"])
    eventually(lambda: dig(c.read(forced), "status", "reason") == "UnexpectedAdmissionError")
    assert "ProvisioningFailed" in [each["reason"] for each in c.all(kinds.EVENT, ns)]


@pytest.mark.parametrize(
    ("member", "problem"),
    [
        ({"nodePools": [{"name": "p", "gpu": DEVICES | {"shared": True}}]}, "gpu: .*shared cannot be true"),
        ({"storageClasses": [ZONAL]}, r"storageClasses\[0\].topology is Zone"),
        ({"storageClasses": [{"name": name, "default": True} for name in "xy"]}, "storageClasses: more than one"),
    ],
)
def test_a_fleet_file_that_cannot_be_built_names_the_field(tmp_path, member, problem):
    (path := tmp_path / "fleet.yaml").write_text(yaml.safe_dump({"members": [{"name": "a", **member}]}))
    with pytest.raises(InputError, match=problem):
        read_fleet(path)
