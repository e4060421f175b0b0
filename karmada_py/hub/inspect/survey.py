"""`get` and `top`: what the members hold, and how full they are."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from karmada_py.api import kinds, wire
from karmada_py.api.conditions import find_condition
from karmada_py.api.names import execution_namespace
from karmada_py.api.objects import Json, dig, labels_of
from karmada_py.api.quantity import to_amounts
from karmada_py.errors import InputError, KarmadaError
from karmada_py.hub.credentials import connect_member, get_cluster
from karmada_py.hub.registration.records import PUSH
from karmada_py.kube import Client, discover
from karmada_py.placement.fleet import Fleet

_MEMBER_SECONDS = 10.0
_AS_TABLE = "application/json;as=Table;v=v1;g=meta.k8s.io"


class Query(NamedTuple):
    kind: str  # As a user would type it.
    name: str = ""
    namespace: str = ""  # Empty for all.
    selector: str = ""


class Listing(NamedTuple):
    cluster: str
    objects: Sequence[Json] = ()
    columns: Sequence[Json] = ()  # As the member's API server prints the kind; empty if it was not asked.
    cells: Sequence[Sequence[object]] = ()
    note: str = ""
    failed: bool = False


async def _chosen(hub: Client, names: Sequence[str]) -> list[Json]:
    return [await get_cluster(hub, name) for name in names] if names else await hub.list_all(kinds.CLUSTER)


async def list_in_members(hub: Client, query: Query, clusters: Sequence[str]) -> list[Listing]:
    async def one(cluster: Json) -> Listing:
        name = cluster["metadata"]["name"]
        try:
            async with asyncio.timeout(_MEMBER_SECONDS):
                return await (_from_member if cluster["spec"]["syncMode"] == PUSH else _from_works)(hub, cluster, query)
        except InputError as error:
            refusals.append(error)
            return Listing(name, note=str(error))
        except (KarmadaError, TimeoutError) as error:
            return Listing(name, note=str(error) or "no answer in time", failed=True)

    refusals: list[InputError] = []
    listings = await asyncio.gather(*map(one, await _chosen(hub, clusters)))
    if refusals and len(refusals) == len(listings):  # A kind that only some members serve is no mistake.
        raise refusals[0]
    return listings


async def _from_member(hub: Client, cluster: Json, query: Query) -> Listing:
    async with await connect_member(hub, cluster) as member:
        kind = (await discover(member)).lookup(query.kind)
        parameters = {"includeObject": "Object", "labelSelector": query.selector}
        parameters["fieldSelector"] = f"metadata.name={query.name}" if query.name else ""
        table = await member.request("GET", kind.path(query.namespace), query=parameters, accept=_AS_TABLE)
    rows = table.get("rows") or []
    for row in rows:
        row["object"]["metadata"].pop("managedFields", None)
    return Listing(
        cluster["metadata"]["name"],
        [row["object"] for row in rows],
        table["columnDefinitions"],
        [row["cells"] for row in rows],
    )


async def _from_works(hub: Client, cluster: Json, query: Query) -> Listing:
    """The hub cannot reach a Pull member, and knows only what it sent there."""
    name, kind = cluster["metadata"]["name"], (await discover(hub)).lookup(query.kind)
    wanted = dict(term.replace("==", "=").partition("=")[::2] for term in query.selector.split(",") if term)
    objects = [
        {
            **manifest,
            "status": dig(next(iter(dig(work, "status", "manifestStatuses", default=())), None), "status", default={}),
        }
        for work in await hub.list_all(kinds.WORK, execution_namespace(name))
        for manifest in dig(work, "spec", "workload", "manifests", default=())
        if manifest.get("kind") == kind.kind
        and query.name in ("", manifest["metadata"]["name"])
        and query.namespace in ("", manifest["metadata"].get("namespace", query.namespace))
        and wanted.items() <= labels_of(manifest).items()
    ]
    return Listing(name, objects, note="a Pull member: only what the hub sent there is shown")


def cluster_usage(cluster: Json, fleet: Fleet) -> Json:
    """CPU is in millicores and memory in bytes."""
    name, summary = cluster["metadata"]["name"], dig(cluster, "status", "resourceSummary", default={})
    allocatable, allocated = to_amounts(summary.get("allocatable")), to_amounts(summary.get("allocated"))
    gpus = fleet.gpu_figures(name)
    return {
        "name": name,
        "mode": cluster["spec"]["syncMode"],
        "ready": dig(find_condition(cluster, wire.READY), "status", default="Unknown"),
        "nodes": dig(cluster, "status", "nodeSummary", "totalNum"),
        **{
            each: {"requested": allocated.get(each, 0), "allocatable": allocatable.get(each, 0)}
            for each in ("cpu", "memory", "pods")
        },
        "gpu": gpus
        and {
            "cards": gpus.cards,
            "freeCards": gpus.free_cards,
            "allocated": gpus.allocated_milli / 1000,
            "fragmentation": round(gpus.fragmentation, 4),
        },
    }


async def fleet_usage(hub: Client, clusters: Sequence[str]) -> list[Json]:
    fleet = Fleet()
    for report in await hub.list_all(kinds.CAPACITY_REPORT):
        fleet.set_report(report)
    return [cluster_usage(cluster, fleet) for cluster in await _chosen(hub, clusters)]
