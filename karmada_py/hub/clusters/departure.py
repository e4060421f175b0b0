"""The last steps of a Cluster that is being deleted, which the controller and `unjoin` may both take.

Nothing here removes a workload. That is left to propagation, which first moves it, and to `unjoin`, which first checks.
"""

import contextlib
from collections.abc import Sequence

from karmada_py.api import kinds, wire
from karmada_py.api.names import execution_namespace
from karmada_py.api.objects import Json, Key, annotations_of, dig, is_deleting, key_of, labels_of
from karmada_py.hub.registration.records import kind_of
from karmada_py.kube import Client, NotFoundError

_LISTED = 20


def binding_of(work: Json) -> Key | None:
    annotations = annotations_of(work)
    for marks in (wire.BINDING, wire.CLUSTER_BINDING):
        if name := annotations.get(marks.name_annotation):
            return Key(annotations.get(marks.namespace_annotation, ""), name)
    return None


def is_standing(work: Json) -> bool:
    """Whether this is one of the namespaces and quotas that we send to members without a binding."""
    return wire.STANDING_WORK in labels_of(work) and binding_of(work) is None


def describe(work: Json) -> str:
    """Names what a Work carries, such as `Deployment shop/web`."""
    named = [
        f"{manifest.get('kind')} {key_of(manifest)}"
        for manifest in dig(work, "spec", "workload", "manifests", default=[])
        if dig(manifest, "metadata", "name")
    ]
    return ", ".join(named) or f"Work {work['metadata']['name']}"


def summarize(works: Sequence[Json]) -> str:
    names = sorted(map(describe, works))
    return ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED} more" if len(names) > _LISTED else "")


async def wind_down(client: Client, works: Sequence[Json]) -> None:
    """Once only standing Works are left, deletes them. A namespace must outlast the workloads in it."""
    if all(map(is_standing, works)):
        await delete_works(client, works)


async def delete_works(client: Client, works: Sequence[Json]) -> None:
    for work in works:
        if not is_deleting(work):
            key = key_of(work)
            await client.delete(kinds.WORK, key.name, key.namespace, uid=work["metadata"]["uid"])


async def abandon_work(client: Client, work: Json) -> None:
    """Lets a deleted Work go without waiting for its member to clean up."""
    await _remove_finalizer(client, work, wire.WORK.finalizer)


async def release_cluster(client: Client, cluster: Json) -> None:
    """Lets an empty Cluster go. The garbage collector takes its credentials."""
    await delete_execution_namespace(client, cluster["metadata"]["name"])
    await _remove_finalizer(client, cluster, wire.CLUSTER_FINALIZER)


async def delete_execution_namespace(client: Client, cluster: str) -> None:
    namespace = await client.get(kinds.NAMESPACE, execution_namespace(cluster))
    if namespace is not None and not is_deleting(namespace):
        await client.delete(kinds.NAMESPACE, namespace["metadata"]["name"], uid=namespace["metadata"]["uid"])


async def _remove_finalizer(client: Client, obj: Json, finalizer: str) -> None:
    """Raises ConflictError if the object has changed since it was read."""
    metadata = obj["metadata"]
    if finalizer not in metadata.get("finalizers", ()):
        return
    others = [other for other in metadata["finalizers"] if other != finalizer]
    patch = {"metadata": {"resourceVersion": metadata["resourceVersion"], "finalizers": others}}
    with contextlib.suppress(NotFoundError):
        await client.patch(kind_of(obj), metadata["name"], metadata.get("namespace", ""), patch)
