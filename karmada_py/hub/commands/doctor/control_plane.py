"""The hub itself: its version, its API, its controllers' Leases, and whether its templates can be read."""

import asyncio
from importlib.metadata import version
from typing import Any

from karmada_py.api import kinds, relay, wire
from karmada_py.api.building import kind_of
from karmada_py.api.conditions import find_condition, is_true
from karmada_py.api.crds import hub_manifests
from karmada_py.api.objects import Json, dig, is_deleting
from karmada_py.errors import KarmadaError
from karmada_py.hub.agent_rights import admission_policies
from karmada_py.hub.commands.doctor.findings import Finding
from karmada_py.hub.polling import attempts
from karmada_py.hub.settings import ROLES, role_lease
from karmada_py.kube import Client, resolve_kind

_INIT = "Run `karmada-py init`."


def check_version(installed: str) -> list[Finding]:
    if installed == (ours := version("karmada-py")):
        return []
    action = "Use one version for both: `karmada-py init` installs this command's."
    return [Finding("version", "hub", f"Its API is of version {installed}, and this command of {ours}.", action)]


async def check_api(hub: Client) -> list[Finding]:
    findings = []
    for wanted in (*hub_manifests(), *admission_policies()):
        kind, name = kind_of(wanted), wanted["metadata"]["name"]
        if problem := _api_problem(wanted, await hub.get(kind, name)):
            findings.append(Finding("api", f"{kind.kind.lower()}/{name}", problem, _INIT))
    return findings


def _api_problem(wanted: Json, found: Json | None) -> str:
    if found is None or is_deleting(found):
        return "It is being deleted." if found else "It is missing."
    if kinds.CRD.matches(found) and not is_true(found, "Established"):
        return "It is not served."
    return "" if _is_within(wanted["spec"], found["spec"]) else "It differs from what this version installs."


def _is_within(wanted: Any, found: Any) -> bool:
    """The server adds defaults, and drops what is empty."""
    if isinstance(wanted, dict) and isinstance(found, dict):
        return all(_is_within(value, found.get(field)) for field, value in wanted.items())
    if isinstance(wanted, list) and isinstance(found, list):
        return len(wanted) == len(found) and all(map(_is_within, wanted, found))
    return wanted == found or (found is None and not wanted)


async def check_leases(hub: Client, timeout: float) -> list[Finding]:
    """A Lease must be seen to change, since its holder's clock may not be ours."""

    async def read() -> dict[str, Json]:
        leases = await hub.list_all(kinds.LEASE, wire.SYSTEM_NAMESPACE)
        return {each["metadata"]["name"]: each.get("spec", {}) for each in leases}

    first = await read()
    still = {name: first.get(name, {}) for name in (role_lease(role).name for role in ROLES)}
    seconds = max(timeout, *(spec.get("leaseDurationSeconds", 0) / 3 for spec in still.values()))
    async for _ in attempts(seconds):
        now = await read()
        still = {name: spec for name, spec in still.items() if dig(now, name, "renewTime") == spec.get("renewTime")}
        if not still:
            break
    action = (
        "Start `karmada-py hub`, without --no-leader-elect. If it runs, read its log: it may be unable to write, "
        "as when etcd is full (`etcdctl alarm list`)."
    )
    return [Finding("lease", f"lease/{name}", f"Nothing has renewed it in {seconds:g} s.", action) for name in still]


async def check_relay(hub: Client) -> list[Finding]:
    service = await hub.get(relay.API_SERVICE, relay.API_SERVICE_NAME)
    if service and is_true(service, "Available"):
        return []
    cause = dig(find_condition(service or {}, "Available"), "message", default="it is not registered")
    action = (
        "Start `karmada-py hub`. If it runs, its log says what is missing: the API server needs a front-proxy "
        "certificate, and must reach --relay-listen."
    )
    return [
        Finding("relay", f"apiservice/{relay.API_SERVICE_NAME}", f"Members cannot be read through it: {cause}", action)
    ]


async def check_template_kinds(hub: Client, namespace: str, timeout: float) -> list[Finding]:
    bindings = await hub.list_all(kinds.RESOURCE_BINDING, namespace)
    bindings += [] if namespace else await hub.list_all(kinds.CLUSTER_RESOURCE_BINDING)
    types = sorted({(each["spec"]["resource"]["apiVersion"], each["spec"]["resource"]["kind"]) for each in bindings})
    problems = await asyncio.gather(*(_listing_problem(hub, *each, timeout) for each in types))
    action = "Edits to such templates reach no member. Mend the kind's CRD, its conversion webhook or its APIService."
    return [
        Finding("templates", f"{api_version} {kind}", f"The hub cannot list it: {problem}", action)
        for (api_version, kind), problem in zip(types, problems, strict=True)
        if problem
    ]


async def _listing_problem(hub: Client, api_version: str, name: str, timeout: float) -> str:
    try:
        async with asyncio.timeout(timeout):
            if (kind := await resolve_kind(hub, api_version, name)) is None:
                return "it is not served"
            await hub.list_all(kind, metadata_only=True)
    except (KarmadaError, TimeoutError) as error:
        return str(error) or f"no answer in {timeout:g} s"
    return ""
