"""Serves the relay, and points the API server at it.

It runs in the leader of the `members` role, and its Service names that replica. So reads and tunnels meet in one
process, and none is forwarded.
"""

import asyncio
import base64
import logging
import ssl
import tempfile
import time
from typing import NoReturn

import trustme

from karmada_py.api import kinds, relay, wire
from karmada_py.api.building import new_object
from karmada_py.api.conditions import find_condition
from karmada_py.api.kinds import Kind
from karmada_py.api.objects import Json
from karmada_py.errors import KarmadaError, RefusedError, UnreachableError
from karmada_py.hub.relay.access import FrontProxy
from karmada_py.hub.relay.server import Relay
from karmada_py.kube import Client, FencedError
from karmada_py.runtime.informer import ObjectInformer
from karmada_py.runtime.server import Address, serving

log = logging.getLogger(__name__)

_RECHECK_SECONDS = 10.0
_UNREACHED_SECONDS = 60.0
_NEXT_ATTEMPT_SECONDS = 1800.0


async def run(hub: Client, clusters: ObjectInformer, listen: str | None) -> NoReturn:
    """Placement does not depend on it, so no failure ends the role."""
    said = ""
    while True:
        try:
            await _serve(hub, clusters, listen)
        except KarmadaError as error:
            if str(error) != said:
                log.warning("members cannot be read through the hub", extra={"error": (said := str(error))})
            await asyncio.sleep(_RECHECK_SECONDS)


async def _serve(hub: Client, clusters: ObjectInformer, listen: str | None) -> None:
    """Returns when it has to be set up afresh."""
    try:
        if not listen:
            raise RefusedError("the hub was started without --relay-listen")
        front_proxy = await FrontProxy.of(hub)
    except RefusedError:
        await _deregister(hub)
        raise
    credential = await _credential(hub)
    app = Relay(hub, clusters, front_proxy).application()
    async with serving(app, Address.parse(listen), tls=_tls(credential, front_proxy)) as address:
        reached_at, problem = time.monotonic(), ""
        while time.monotonic() < reached_at + _UNREACHED_SECONDS:
            try:
                if await FrontProxy.of(hub) != front_proxy:
                    return
                problem = await _register(hub, address, credential["ca.crt"])
            except (UnreachableError, FencedError):  # Open reads and tunnels outlast a pause of the API server.
                problem = ""
            reached_at = reached_at if problem else time.monotonic()
            await asyncio.sleep(_RECHECK_SECONDS)
    await _deregister(hub)
    log.warning("the API server cannot reach the relay; check --relay-listen", extra={"error": problem})
    await asyncio.sleep(_NEXT_ATTEMPT_SECONDS)


async def _deregister(hub: Client) -> None:
    """No namespace can finish being deleted while an APIService is down."""
    if found := await hub.get(relay.API_SERVICE, relay.API_SERVICE_NAME):
        await hub.delete_each(relay.API_SERVICE, [found])


async def _register(hub: Client, address: Address, ca_bundle: str) -> str:
    """Returns why the API server does not reach it, if it does not."""
    target = {"type": "ExternalName", "externalName": address.host}
    await _ensure(hub, kinds.SERVICE, relay.NAME, wire.SYSTEM_NAMESPACE, target)
    spec = {
        "group": relay.MEMBER.group,
        "version": relay.MEMBER.version,
        "service": {"namespace": wire.SYSTEM_NAMESPACE, "name": relay.NAME, "port": address.port},
        "caBundle": ca_bundle,
        "groupPriorityMinimum": 100,  # Below CRDs, so that a user's own kind named Member comes first.
        "versionPriority": 10,
    }
    available = find_condition(await _ensure(hub, relay.API_SERVICE, relay.API_SERVICE_NAME, "", spec), "Available")
    return available.get("message", "") if available and available["status"] == "False" else ""


async def _ensure(hub: Client, kind: Kind, name: str, namespace: str, spec: Json) -> Json:
    found = await hub.get(kind, name, namespace)
    if found and spec.items() <= found["spec"].items():
        return found
    return await hub.apply(kind, new_object(kind, name, namespace, spec=spec))


async def _credential(hub: Client) -> dict[str, str]:
    """The Secret's data, made once so that a restart writes nothing. Only the API server trusts it."""
    if (secret := await hub.get(kinds.SECRET, relay.NAME, wire.SYSTEM_NAMESPACE)) is None:
        authority = trustme.CA(path_length=0, organization_name=relay.NAME)
        issued = authority.issue_cert(f"{relay.NAME}.{wire.SYSTEM_NAMESPACE}.svc")
        files = {"ca.crt": authority.cert_pem, "tls.pem": issued.private_key_and_cert_chain_pem}
        data = {name: base64.b64encode(content.bytes()).decode() for name, content in files.items()}
        secret = await hub.apply(kinds.SECRET, new_object(kinds.SECRET, relay.NAME, wire.SYSTEM_NAMESPACE, data=data))
    return dict(secret.get("data") or {})


def _tls(credential: dict[str, str], front_proxy: FrontProxy) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(cadata=front_proxy.ca_pem)
    try:
        with tempfile.NamedTemporaryFile() as pair:  # OpenSSL reads a key only from a file.
            pair.write(base64.b64decode(credential["tls.pem"]))
            pair.flush()
            context.load_cert_chain(pair.name)
    except (KeyError, OSError) as error:
        problem = (
            f"the Secret {wire.SYSTEM_NAMESPACE}/{relay.NAME} cannot be used ({error}); delete it to have a new one"
        )
        raise RefusedError(problem) from None
    return context
