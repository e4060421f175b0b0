"""People with the ready-made roles, and a Push member that gives the hub only some rights."""

import base64
import json
import time

import pytest
import yaml

from karmada_py.api import kinds
from karmada_py.api.conditions import is_true
from karmada_py.hub.credentials import connect_member
from karmada_py.hub.members.token_renewal import renew_if_due
from karmada_py.kube import connect
from karmada_py.kube.tokens import Token
from tests.support.builders import deployment, node, obj, only, policy
from tests.support.commands import Kubectl, karmada_py
from tests.support.fleets import objects_in
from tests.support.waiting import eventually

DEPLOYMENTS = {"apiGroups": ["apps"], "resources": ["deployments"], "verbs": ["*"]}


@pytest.fixture
def person(fleet, ns, tmp_path):
    """Gives a kubeconfig with one of the roles."""

    def bind(role, binding="clusterrolebinding"):
        name, config = f"{ns}-{role}", yaml.safe_load(fleet.local.hub_plane.kubeconfig.read_text())
        fleet.kubectl("create", binding, name, f"--clusterrole=karmada-py:{role}", f"--user={name}", namespace=ns)
        config["users"][0]["user"]["as"] = name
        (tmp_path / role).write_text(yaml.safe_dump(config))
        return tmp_path / role

    return bind


def may(kubectl, question, namespace=None):
    return kubectl("auth", "can-i", *question.split(), namespace=namespace, check=False).stdout == "yes\n"


def test_a_tenant_propagates_in_its_namespace_and_a_viewer_sees_why_but_no_secret(fleet, bin_dir, ns, person):
    tenant, viewer = Kubectl(bin_dir, person("tenant", "rolebinding")), person("viewer")
    web = deployment("web", ns)
    eventually(lambda: tenant.apply(web, policy(web, only("member1"))))
    eventually(lambda: tenant("wait", "--for=condition=FullyApplied", "rb/web-deployment", namespace=ns))
    assert not may(tenant, "create propagationpolicies", "default")
    assert not any(may(tenant, f"patch {kind}", ns) for kind in ("resourcebindings", "federatedresourcequotas"))

    for command in (("why", "deployment/web", "-n", ns), ("top",)):
        assert "member1" in karmada_py(*command, kubeconfig=viewer).stdout
    forbidden = ("list secrets", "list works", "patch clusters", "create propagationpolicies")
    assert not any(may(Kubectl(bin_dir, viewer), each, ns) for each in forbidden)
    tenant("delete", "deployment", "web", namespace=ns)


async def test_an_administrator_joins_a_member_with_few_rights_and_a_token_that_is_renewed(
    fleet, hub, ns, new_plane, person, tmp_path
):
    plane, admin = new_plane(), person("admin")
    member, path = objects_in(plane), kinds.CLUSTER.path(name="narrow")
    member.add(node("n"))
    (rules := tmp_path / "rules.json").write_text(json.dumps(obj(kinds.CLUSTER_ROLE, "any", rules=[DEPLOYMENTS])))
    join = ("join", "narrow", "--cluster-kubeconfig", plane.kubeconfig)

    def token():
        return base64.b64decode(hub.get(kinds.SECRET.path("karmada-cluster", "narrow"))["data"]["token"]).decode()

    def as_hub(text):
        config = yaml.safe_load(plane.kubeconfig.read_text())
        config["users"][0]["user"] = {"token": text}
        (tmp_path / "account").write_text(yaml.safe_dump(config))
        return Kubectl(fleet.local.bin_dir, tmp_path / "account")

    karmada_py(*join, kubeconfig=admin)
    try:
        everlasting = token()
        karmada_py(*join, f"--rules={rules}", "--token-days=1", kubeconfig=admin)
        karmada_py(*join, kubeconfig=admin)  # Which must keep both.
        first = Token.read(token())
        assert first.expires - first.issued == 86_400
        assert [may(as_hub(first.text), each) for each in ("create deployments", "get secrets")] == [True, False]

        web, secret = deployment("web", ns), obj(kinds.SECRET, "s", ns)
        hub.add(web, policy(web, only("narrow")), secret, policy(secret, only("narrow")))
        eventually(lambda: fleet.applied(web) and member.read(web))
        eventually(lambda: "403 Forbidden" in fleet.condition(secret, "FullyApplied")["message"])
        assert member.read(secret) is None
        assert hub.get(kinds.CAPACITY_REPORT.path("karmada-es-narrow", "narrow"))

        cluster = hub.get(path)
        async with connect(fleet.local.hub_plane.kubeconfig) as client, await connect_member(client, cluster) as far:
            await renew_if_due(client, far, cluster, time.time() + 40_000)
            assert token() == first.text
            await renew_if_due(client, far, cluster, time.time() + 45_000)
        assert token() != first.text
        assert may(as_hub(token()), "create deployments")
        eventually(lambda: not may(as_hub(everlasting), "create deployments"))
        assert is_true(hub.get(path), "Ready")

        hub.remove(web, secret)
        eventually(lambda: not member.read(web))
        karmada_py("unjoin", "narrow", "--wait=40", kubeconfig=admin)
    finally:
        fleet.cli("unjoin", "narrow", "--force", check=False)
    eventually(lambda: not member.get(kinds.SERVICE_ACCOUNT.path("karmada-cluster", "karmada-narrow")))

    karmada_py("register", "narrow", kubeconfig=admin)
    karmada_py("unjoin", "narrow", "--force", kubeconfig=admin)


@pytest.mark.parametrize(
    ("rule", "flag", "named"),
    [
        ({"verb": ["get"]}, "--token-days=1", "rules.json: ClusterRole any: rules[0].verb: unknown field"),
        ({}, "--token-days=0.001", "at least 10m"),
        ({}, "--token-days=nan", "--token-days"),
    ],
)
def test_wrong_terms_are_refused_before_any_cluster_is_asked(tmp_path, rule, flag, named):
    (rules := tmp_path / "rules.json").write_text(
        json.dumps(obj(kinds.CLUSTER_ROLE, "any", rules=[DEPLOYMENTS | rule]))
    )
    result = karmada_py("join", "a", "--cluster-kubeconfig=absent", f"--rules={rules}", flag, check=False)
    assert (result.returncode, named in result.stderr) == (2, True), result.stderr
