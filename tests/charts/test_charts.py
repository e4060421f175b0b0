import base64
import contextlib
import json
import ssl

import pytest
import yaml

from karmada_py.api import kinds
from karmada_py.sandbox.control_plane import HUB_CONTROLLERS
from karmada_py.sandbox.folder import LOOPBACK
from tests.charts.pods import CHARTS, Pods, render
from tests.support.builders import deployment, node, obj, pod, policy
from tests.support.commands import Kubectl, karmada_py, run
from tests.support.fleets import objects_in
from tests.support.programs import fetch, program
from tests.support.waiting import eventually

AGENT = ("agent.enabled=true", "agent.clusterName=edge")
EXTENDER = ("extender.enabled=true", "nodeScheduler.enabled=false")
VARIANTS = [
    ("hub", ()),
    ("hub", ("externalHub.kubeconfigSecret=mine", "monitoring.grafanaDashboard=true")),
    ("member", ()),
    ("member", AGENT),
    ("member", EXTENDER),
]


@pytest.mark.parametrize(("chart", "settings"), VARIANTS)
def test_a_chart_lints_passes_a_server_side_dry_run_and_is_locked_down(bare_member, chart, settings):
    run([program("helm"), "lint", "--strict", CHARTS / chart, *(f"--set={each}" for each in settings)])
    objects = render(chart, *settings)
    assert "Namespace" not in [each["kind"] for each in objects]
    bare_member.kubectl("label", "--overwrite", "namespace", "default", "pod-security.kubernetes.io/warn=restricted")
    bare_member.kubectl(
        "apply", "--dry-run=server", "--warnings-as-errors", "-f", "-", stdin=yaml.safe_dump_all(objects)
    )
    pods = [each["spec"]["template"]["spec"] for each in objects if each["kind"] in ("Deployment", "StatefulSet")]
    for container in (container for each in pods for container in each["containers"]):
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert {"livenessProbe", "resources"} <= container.keys()


def test_monitoring_objects_are_optional_and_a_wrong_value_is_refused():
    wanted = {each["kind"] for each in render("hub", "monitoring.serviceMonitor=true", "monitoring.alerts=true")}
    assert wanted - {each["kind"] for each in render("hub")} == {"ServiceMonitor", "PrometheusRule"}
    assert "replicsa" in run([program("helm"), "template", CHARTS / "hub", "--set=hub.replicsa=3"], check=False).stderr


def test_the_chart_runs_the_same_controllers_as_the_local_hub():
    assert f"--controllers={','.join(HUB_CONTROLLERS)}" in json.dumps(render("hub"))


def test_certificates_survive_an_upgrade_that_adds_a_name(bare_member, member_namespace):
    def install(*settings):
        flags = [f"--kubeconfig={bare_member.kubeconfig}", f"--namespace={member_namespace}", *settings]
        run([program("helm"), "upgrade", "--install", "test", CHARTS / "hub", *flags])
        return bare_member.kubectl.get("secret", "test-root", namespace=member_namespace)["data"]

    first, second, renamed = install(), install(), install("--set=controlPlane.extraNames={hub.example.com}")
    assert first == second
    assert {key for key in first if first[key] != renamed[key]} == {"names", "tls.crt", "tls.key"}


def as_account(plane, name, path):
    """A kubeconfig with only the rights that the chart gives this ServiceAccount."""
    config = yaml.safe_load(plane.kubeconfig.read_text())
    config["users"][0]["user"] = {"token": plane.kubectl("create", "token", name).stdout.strip()}
    path.write_text(yaml.safe_dump(config))
    return f"--kubeconfig={path}"


def test_the_rendered_commands_make_a_working_hub_and_member(bin_dir, new_plane, tmp_path):
    plane = new_plane(controllers=())
    member = objects_in(plane)
    with contextlib.ExitStack() as stack:
        hub = Pods(render("hub"), tmp_path / "hub", bin_dir, stack)
        hub.start("StatefulSet", "test-etcd")
        hub.start(
            "Deployment",
            "test-apiserver",
            f"--advertise-address={LOOPBACK}",
            ca=hub.files("Secret", "test-apiserver") / "ca.crt",
        )
        hub.start("Deployment", "test-controller-manager", ca=False)
        hub.start("Deployment", "test-hub")
        admin = hub.files("Secret", "test-admin") / "kubeconfig"
        kubectl, issued = Kubectl(bin_dir, admin), karmada_py("register", "edge", kubeconfig=admin).stdout
        secret = obj(
            kinds.SECRET, "karmada-py-hub-kubeconfig", data={"kubeconfig": base64.b64encode(issued.encode()).decode()}
        )
        objects = [*render("member", *AGENT), secret]
        plane.kubectl.apply(*objects)
        for name in ("test-node-scheduler", "test-agent"):
            Pods(objects, tmp_path / name, bin_dir, stack).start(
                "Deployment", name, as_account(plane, name, tmp_path / f"{name}.kubeconfig")
            )

        web, worker = deployment(gpus=1), pod("worker", cores=50, gpu_mib=10, group="g", schedulerName="karmada-py")
        del worker["metadata"]["uid"]
        member.add(
            node("n", gpus=1, shared=True), group := obj(kinds.POD_GROUP, "g", "default", spec={"minMember": 1}), worker
        )
        eventually(
            lambda: (
                member.read(worker)["spec"]["nodeName"] == "n" and member.read(group)["status"]["phase"] == "Running"
            )
        )
        kubectl("wait", "--for=condition=NodeSchedulerReady", "cluster/edge")
        kubectl.apply(web, policy(web))
        eventually(lambda: member.read(web)["spec"]["template"]["spec"]["schedulerName"] == "karmada-py")
        kubectl("wait", "--for=condition=FullyApplied", "rb/web-deployment")
        kubectl("delete", "deployment", "web")
        eventually(lambda: not member.read(web))
        assert kubectl("auth", "can-i", "delete", "deployments", "--as=karmada-py-hub", check=False).stdout == "no\n"
    assert "forbidden" not in "".join(log.read_text() for log in tmp_path.glob("*/test-[han][ugo]*.log"))


def test_the_extender_answers_only_callers_with_the_charts_certificate(bin_dir, bare_member, tmp_path):
    objects = render("member", *EXTENDER)
    bare_member.kubectl.apply(*objects)
    with contextlib.ExitStack() as stack:
        pods = Pods(objects, tmp_path, bin_dir, stack)
        pods.start(
            "Deployment", "test-extender", as_account(bare_member, "test-extender", tmp_path / "kubeconfig"), ca=False
        )
        files, url = pods.files("Secret", "test-extender"), f"https://{LOOPBACK}:{pods.port(8080)}/readyz"
        known, stranger = (ssl.create_default_context(cafile=files / "ca.crt") for _ in range(2))
        known.load_cert_chain(files / "client.crt", files / "client.key")
        eventually(lambda: fetch(url, tls=known)[0] == 200, ignoring=[OSError])
        with pytest.raises(OSError, match=r"(?i)certificate|closed|reset|EOF"):
            fetch(url, tls=stranger)
