import base64
import contextlib
import ssl

import pytest
import yaml

from karmada_py.api import kinds
from karmada_py.sandbox.folder import LOOPBACK
from tests.charts.issuing import CertManager
from tests.charts.pods import CHARTS, Pods, helm_install, render
from tests.docs.pages import manual_page
from tests.support.builders import deployment, node, obj, pod, policy
from tests.support.commands import Kubectl, karmada_py, run
from tests.support.fleets import objects_in
from tests.support.programs import fetch, program
from tests.support.waiting import eventually

AGENT = ("agent.enabled=true", "agent.clusterName=edge")
EXTENDER = ("extender.enabled=true", "nodeScheduler.enabled=false")
RESTORE = ("controlPlane.etcd.snapshots.claimName=backups", "controlPlane.etcd.restore.snapshot=a.db")
VARIANTS = [
    ("hub", ()),
    ("hub", ("certificates.source=secrets", "controlPlane.etcd.replicas=3", *RESTORE)),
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
        assert {"startupProbe", "livenessProbe", "resources"} <= container.keys()


def test_the_manual_shows_what_an_install_prints(bare_member):
    install = ["install", "hub", CHARTS / "hub", "--namespace=karmada-system", "--dry-run=client"]
    notes = run([program("helm"), *install, f"--kubeconfig={bare_member.kubeconfig}"]).stdout.partition("NOTES:\n")[2]
    assert f"```text\n{notes}```" in manual_page("tasks/install.md")


def changed(before, after):
    return {key for key in after if before.get(key) != after[key]}


def test_an_upgrade_keeps_the_authorities_and_issues_only_what_has_changed(bare_member, member_namespace):
    def install(*settings):
        helm_install(bare_member, member_namespace, "hub", *settings)
        return bare_member.kubectl.get("secret", "test-root", namespace=member_namespace)["data"]

    def files_of(*leaves):
        return {f"{leaf}.{part}" for leaf in leaves for part in ("request", "crt", "key")}

    first = install()
    assert changed(first, install("controlPlane.extraNames={hub.example.com}")) == files_of("apiserver")
    assert changed(first, install("certificates.generation=2")) == files_of(
        "apiserver", "etcd", "dashboard", "front-proxy"
    )


def test_the_extenders_certificates_are_renewed_by_the_same_authority(bare_member, member_namespace):
    def install(*settings):
        helm_install(bare_member, member_namespace, "member", *EXTENDER, *settings)
        return bare_member.kubectl.get("secret", "test-extender", namespace=member_namespace)["data"]

    first = install()
    assert install() == first
    assert first.keys() - changed(first, install("certificates.generation=2")) == {"ca.crt", "ca.key"}


def test_an_etcd_of_one_member_grows_only_by_a_restore(bare_member, member_namespace):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    objects_in(bare_member).add(obj(kinds.PERSISTENT_VOLUME_CLAIM, "data-test-etcd-0", member_namespace, spec=spec))
    three = ("hub", "certificates.source=secrets", "controlPlane.etcd.replicas=3")
    assert "as part of a restore" in helm_install(bare_member, member_namespace, *three, check=False).stderr
    helm_install(bare_member, member_namespace, *three, *RESTORE)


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
        hub = Pods(render("hub", "hub.shards=1"), tmp_path / "hub", bin_dir, stack)
        for name in ("test-etcd", "test-apiserver", "test-controller-manager", "test-hub", "test-shard"):
            hub.start(name, only=[0])
        admin = hub.files(secret={"secretName": "test-admin"}) / "kubeconfig"
        kubectl, issued = Kubectl(bin_dir, admin), karmada_py("register", "edge", kubeconfig=admin).stdout
        secret = obj(
            kinds.SECRET, "karmada-py-hub-kubeconfig", data={"kubeconfig": base64.b64encode(issued.encode()).decode()}
        )
        objects = [*render("member", *AGENT), secret]
        plane.kubectl.apply(*objects)
        for name in ("test-node-scheduler", "test-agent"):
            account = as_account(plane, name, tmp_path / f"{name}.kubeconfig")
            Pods(objects, tmp_path / name, bin_dir, stack).start(name, account, only=[0])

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
        kubectl("wait", "--for=condition=Available", "apiservice/v1alpha1.relay.karmada-py.io")
        eventually(lambda: "worker" in karmada_py("get", "pods", kubeconfig=admin, check=False).stdout)
        kubectl("delete", "deployment", "web")
        eventually(lambda: not member.read(web))
        assert kubectl("auth", "can-i", "delete", "deployments", "--as=karmada-py-hub", check=False).stdout == "no\n"
    assert "forbidden" not in "".join(log.read_text() for log in tmp_path.glob("*/test-[hans][ugoh]*.log"))


@pytest.mark.parametrize("source", ["chart", "cert-manager"])
def test_the_extender_answers_only_callers_with_the_charts_certificate(bin_dir, bare_member, tmp_path, source):
    objects = render("member", *EXTENDER, f"certificates.source={source}")
    bare_member.kubectl.apply(*(each for each in objects if "cert-manager" not in each["apiVersion"]))
    with contextlib.ExitStack() as stack:
        pods = Pods([*objects, *CertManager(objects).issue()], tmp_path, bin_dir, stack)
        pods.start("test-extender", as_account(bare_member, "test-extender", tmp_path / "kubeconfig"))
        secret, stem = ("test-extender", "client") if source == "chart" else ("test-extender-client", "tls")
        files = pods.files(secret={"secretName": secret})
        known, stranger = (ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) for _ in range(2))
        for each in (known, stranger):
            each.load_verify_locations(files / "ca.crt")
        known.load_cert_chain(files / f"{stem}.crt", files / f"{stem}.key")
        url = f"https://{LOOPBACK}:{pods.port('test-extender-0', 8080)}/bind"
        headers = {"Content-Type": "application/json"}
        assert [fetch(url, body=b"not JSON", headers=headers, tls=each)[0] for each in (known, stranger)] == [400, 401]
