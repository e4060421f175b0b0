import base64
import ssl
import stat

from karmada_py.sandbox.control_plane import answers_ok
from tests.support.waiting import eventually


def test_a_service_account_token_works_and_has_only_its_own_rights(bare_member, member_namespace):
    kubectl = bare_member.kubectl
    kubectl("create", "serviceaccount", "robot", namespace=member_namespace)
    token = kubectl("create", "token", "robot", namespace=member_namespace).stdout
    review = bare_member.api.create("/apis/authentication.k8s.io/v1/tokenreviews", {"spec": {"token": token}})
    user = review["status"]["user"]["username"]
    assert user == f"system:serviceaccount:{member_namespace}:robot"
    assert kubectl("auth", "can-i", "list", "secrets", f"--as={user}", check=False).stdout.strip() == "no"


def test_a_token_secret_is_filled_in(bare_member, member_namespace):
    base = f"/api/v1/namespaces/{member_namespace}"
    bare_member.api.create(f"{base}/serviceaccounts", {"metadata": {"name": "robot"}})
    metadata = {"name": "robot", "annotations": {"kubernetes.io/service-account.name": "robot"}}
    bare_member.api.create(f"{base}/secrets", {"metadata": metadata, "type": "kubernetes.io/service-account-token"})
    data = eventually(lambda: bare_member.api.get(f"{base}/secrets/robot")["data"])
    assert data["token"]
    assert base64.b64decode(data["ca.crt"]) == bare_member.authority.certificate.read_bytes()


def test_clusters_on_one_etcd_share_neither_objects_nor_credentials(bare_hub, bare_member, member_namespace):
    assert bare_hub.api.get(f"/api/v1/namespaces/{member_namespace}") is None
    assert answers_ok(bare_hub.port, "/api", bare_hub.authority.client_context(bare_hub.admin))
    assert not answers_ok(bare_hub.port, "/api", bare_hub.authority.client_context(bare_member.admin))


def test_etcd_refuses_a_client_with_no_certificate(planes):
    assert planes.etcd.is_ready()
    anonymous = ssl.create_default_context(cafile=planes.etcd.authority.certificate)
    assert not answers_ok(planes.etcd.port, "/health", anonymous)


def test_a_kubeconfig_is_private(bare_hub):
    assert stat.S_IMODE(bare_hub.kubeconfig.stat().st_mode) == 0o600
