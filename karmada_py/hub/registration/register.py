"""Registering a Pull member: its Cluster, and the credential that its agent will bring to the hub.

The credential is a ServiceAccount token with an expiry. Unlike a client certificate it needs no signer on the hub, and
it can be revoked.
"""

import base64

from karmada_py.api import kinds, wire
from karmada_py.api.names import execution_namespace
from karmada_py.api.objects import Json
from karmada_py.errors import InputError
from karmada_py.hub.registration.agent_rights import agent_account, agent_roles
from karmada_py.hub.registration.enrolment import admit, ensure_namespace, store
from karmada_py.hub.registration.records import (
    PULL,
    ClusterDetails,
    checked_endpoint,
    cluster_record,
    execution_namespace_object,
    kind_of,
)
from karmada_py.kube import Client, Connection

DEFAULT_LIFETIME_SECONDS = 30 * 24 * 3600
_MIN_LIFETIME_SECONDS = 600  # The API server issues nothing shorter.


async def register(
    hub: Client,
    details: ClusterDetails,
    *,
    endpoint: str = "",
    lifetime_seconds: int = DEFAULT_LIFETIME_SECONDS,
    revoke: bool = False,
) -> Json:
    """Returns the agent's kubeconfig. Repeating it issues a further token; `revoke` ends all earlier ones.

    `endpoint` is the hub's address as the member sees it, where that differs from ours.
    """
    if lifetime_seconds < _MIN_LIFETIME_SECONDS:
        raise InputError("a token must last at least 10m")
    endpoint = checked_endpoint(endpoint or hub.connection.server)
    namespace = execution_namespace(details.name)
    record = cluster_record(details, {"syncMode": PULL})
    await admit(hub, record)
    await ensure_namespace(hub, execution_namespace_object(details.name))
    cluster = await store(hub, record)
    if revoke:  # A token names the uid of its account, which a new account does not share.
        await hub.delete(kinds.SERVICE_ACCOUNT, wire.AGENT_SERVICE_ACCOUNT, namespace)
    for obj in (agent_account(cluster), *agent_roles(cluster)):
        await hub.apply(kind_of(obj), obj)
    path = kinds.SERVICE_ACCOUNT.path(namespace, wire.AGENT_SERVICE_ACCOUNT, "token")
    issued = await hub.request("POST", path, body={"spec": {"expirationSeconds": lifetime_seconds}})
    return _kubeconfig(hub.connection, endpoint, namespace, issued["status"]["token"])


def _kubeconfig(connection: Connection, endpoint: str, namespace: str, token: str) -> Json:
    """Our own proxy is left out: it is how this machine reaches the hub, and may hold this user's password."""
    server = {
        "server": endpoint,
        "certificate-authority-data": base64.b64encode(connection.ca_pem).decode(),
        "insecure-skip-tls-verify": connection.insecure,
        "tls-server-name": connection.server_name,
    }
    user = wire.AGENT_SERVICE_ACCOUNT
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "hub",
        "clusters": [{"name": "hub", "cluster": {key: value for key, value in server.items() if value}}],
        "users": [{"name": user, "user": {"token": token}}],
        "contexts": [{"name": "hub", "context": {"cluster": "hub", "user": user, "namespace": namespace}}],
    }
