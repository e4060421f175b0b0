"""What the charts' values come to, with no server."""

import json

import pytest

from karmada_py.sandbox.control_plane import HUB_CONTROLLERS
from tests.charts.pods import CHARTS, helm_flags, pod_template, render
from tests.support.commands import run
from tests.support.programs import program

EXTERNAL_ETCD = {"controlPlane.etcd.external": {"endpoints": ["https://a:1", "https://b:1"], "secretName": "mine"}}


def of_kind(objects, *kinds):
    return {each["metadata"]["name"]: each for each in objects if each["kind"] in kinds}


def pods(objects):
    return {name: pod_template(each) for name, each in of_kind(objects, "Deployment", "StatefulSet", "CronJob").items()}


def mounted_secrets(objects):
    volumes = [volume for pod in pods(objects).values() for volume in pod["spec"]["volumes"]]
    sources = [source for each in volumes for source in each.get("projected", {}).get("sources", [each])]
    return {each["secret"].get("secretName") or each["secret"]["name"] for each in sources if "secret" in each}


@pytest.fixture(scope="module")
def production():
    etcd = ("controlPlane.etcd.replicas=3", "controlPlane.etcd.snapshots.claimName=backups")
    monitoring = ("monitoring.serviceMonitor=true", "monitoring.alerts=true")
    return render("hub", "certificates.source=cert-manager", "hub.shards=3", *etcd, *monitoring)


def test_the_chart_runs_the_same_controllers_as_the_local_hub(production):
    assert f"--controllers={','.join(HUB_CONTROLLERS)}" in json.dumps(production)


def test_the_api_server_alone_keeps_the_capability_that_its_image_needs(production):
    added = {
        container["name"]: container["securityContext"]["capabilities"].get("add")
        for pod in pods(production).values()
        for container in (*pod["spec"].get("initContainers", ()), *pod["spec"]["containers"])
    }
    assert {name: each for name, each in added.items() if each} == {"apiserver": ["NET_BIND_SERVICE"]}


def test_what_is_replicated_has_a_disruption_budget_and_monitoring_uses_tls(production):
    assert set(of_kind(production, "PodDisruptionBudget")) == {"test-etcd", "test-apiserver", "test-hub", "test-shard"}
    assert of_kind(production, "PrometheusRule")
    [endpoint] = of_kind(production, "ServiceMonitor")["test-hub"]["spec"]["endpoints"]
    assert (
        endpoint["tlsConfig"]["serverName"] in of_kind(production, "Certificate")["test-dashboard"]["spec"]["dnsNames"]
    )


def test_shards_take_the_members_role_from_the_other_replicas(production):
    def roles(objects):
        commands = {name: pod["spec"]["containers"][0]["command"] for name, pod in pods(objects).items()}
        return {
            name: [each for each in words if "--controllers" in each]
            for name, words in commands.items()
            if "hub" in words
        }

    assert roles(render("hub")) == {"test-hub": []}
    assert roles(production) == {
        "test-hub": ["--controllers=propagation,clusters"],
        "test-shard": ["--controllers=members"],
    }
    policies = of_kind(production, "NetworkPolicy")
    assert policies["test-shard"]["spec"]["ingress"] == policies["test-hub"]["spec"]["ingress"]


def test_only_the_api_servers_and_snapshots_may_reach_etcd(production):
    def admitted(rule):
        selectors = [peer["podSelector"]["matchLabels"] for peer in rule["from"]]
        return {name for name, pod in pods(production).items() if pod["metadata"]["labels"] in selectors}

    rules = of_kind(production, "NetworkPolicy")["test-etcd"]["spec"]["ingress"]
    by_port = {rule["ports"][0]["port"]: admitted(rule) for rule in rules if "from" in rule}
    assert by_port == {2379: {"test-apiserver", "test-snapshot"}, 2380: {"test-etcd"}}


def test_etcds_certificate_names_each_address_that_is_dialled(production):
    words = [word for pod in pods(production).values() for word in json.dumps(pod).replace(",", '"').split('"')]
    hosts = {word.partition("https://")[2].rpartition(":")[0] for word in words if word.endswith((":2379", ":2380"))}
    names = of_kind(production, "Certificate")["test-etcd"]["spec"]["dnsNames"]
    assert {host for host in hosts if not host.startswith(("0.0.0.0", "$"))} == set(names) - {"test-etcd.default.svc"}


@pytest.mark.parametrize(
    ("chart", "settings"), [("hub", ()), ("member", ("extender.enabled=true", "nodeScheduler.enabled=false"))]
)
def test_with_cert_manager_or_your_own_secrets_each_rendering_is_the_same_and_holds_no_secret(chart, settings):
    managed, again, own = (
        render(chart, f"certificates.source={source}", *settings) for source in ("cert-manager",) * 2 + ("secrets",)
    )
    assert managed == again
    assert own == [each for each in managed if each["kind"] not in ("Issuer", "Certificate")]
    assert not of_kind(own, "Secret")
    assert "token-auth-file" not in json.dumps(own)
    assert mounted_secrets(own) <= {each["spec"]["secretName"] for each in of_kind(managed, "Certificate").values()}


def test_your_own_etcd_secrets_and_volumes_take_the_place_of_the_charts():
    extra = {
        "controlPlane.apiServer.extraVolumes": [{"name": "kms", "secret": {"secretName": "kms"}}],
        "controlPlane.apiServer.extraVolumeMounts": [{"name": "kms", "mountPath": "/kms"}],
    }
    objects = render(
        "hub", "certificates.source=secrets", "certificates.secretNames.apiserver=ours", EXTERNAL_ETCD, extra
    )
    [apiserver] = pods(objects)["test-apiserver"]["spec"]["containers"]
    assert "--etcd-servers=https://a:1,https://b:1" in apiserver["command"]
    assert {"name": "kms", "mountPath": "/kms"} in apiserver["volumeMounts"]
    assert mounted_secrets(objects) & {"mine", "ours", "kms", "test-etcd-tls", "test-apiserver-tls"} == {
        "mine",
        "ours",
        "kms",
    }
    assert not of_kind(objects, "StatefulSet", "ServiceMonitor", "PrometheusRule")


@pytest.mark.parametrize("installs", [True, False])
def test_the_right_to_create_crds_goes_with_the_flag(installs):
    text = json.dumps(render("member", "tls=false", {"nodeScheduler.installCRDs": installs}))
    assert ("--install-crds" in text, "customresourcedefinitions" in text, "--tls-dir" in text) == (
        installs,
        installs,
        False,
    )


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ("hub.replicsa=3", "replicsa"),
        ("controlPlane.etcd.replicas=2", "replicas"),
        ("certificates.secretNames.apiServer=mine", "apiServer"),
        ("controlPlane.etcd.restore.snapshot=a.db", "snapshots.claimName"),
        ("controlPlane.etcd.external.endpoints={https://a}", "external.secretName"),
    ],
)
def test_a_wrong_value_is_refused_by_name(setting, named):
    command = [program("helm"), "template", CHARTS / "hub", *helm_flags(["certificates.source=secrets", setting])]
    assert named in run(command, check=False).stderr
