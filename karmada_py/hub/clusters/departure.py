"""The last steps of a Cluster that is being deleted, which the controller and `unjoin` may both take.

Nothing here removes a workload. That is left to propagation, which first moves it, and to `unjoin`, which first checks.
"""

from collections.abc import Sequence

from karmada_py.api import kinds, wire
from karmada_py.api.names import execution_namespace
from karmada_py.api.objects import Json
from karmada_py.api.works import is_standing
from karmada_py.kube import Client


async def wind_down(client: Client, works: Sequence[Json]) -> None:
    """Once only standing Works are left, deletes them. A namespace must outlast the workloads in it."""
    if all(map(is_standing, works)):
        await client.delete_each(kinds.WORK, works)


async def abandon_work(client: Client, work: Json) -> None:
    """Lets a deleted Work go without waiting for its member to clean up."""
    await client.remove_finalizer(kinds.WORK, work, wire.WORK.finalizer)


async def release_cluster(client: Client, cluster: Json) -> None:
    """Lets an empty Cluster go. The garbage collector takes its credentials."""
    await delete_execution_namespace(client, cluster["metadata"]["name"])
    await client.remove_finalizer(kinds.CLUSTER, cluster, wire.CLUSTER_FINALIZER)


async def delete_execution_namespace(client: Client, cluster: str) -> None:
    if namespace := await client.get(kinds.NAMESPACE, execution_namespace(cluster)):
        await client.delete_each(kinds.NAMESPACE, [namespace])
