"""Changing a cluster's taints from a command, beside the controller and other people."""

import time
from collections.abc import Callable

from karmada_py.api import kinds
from karmada_py.api.objects import Json
from karmada_py.api.selectors import format_taint
from karmada_py.errors import RefusedError
from karmada_py.hub.clusters.taints import edited, taints_of
from karmada_py.hub.credentials import get_cluster
from karmada_py.hub.polling import attempts
from karmada_py.kube import Client, ConflictError


async def change_taints(
    hub: Client, name: str, change: Callable[[list[Json], float], list[Json]], *, dry_run: bool = False
) -> bool:
    """Stores `change(taints, now)` and says whether that differs. It starts again if someone else wrote meanwhile."""
    async for _ in attempts(30):
        cluster = await get_cluster(hub, name)
        taints = change(taints_of(cluster), time.time())
        changed = list(map(format_taint, taints)) != list(map(format_taint, taints_of(cluster)))
        try:
            if changed and not dry_run:
                await hub.amend(kinds.CLUSTER, cluster, {"spec": {"taints": taints or None}})
        except ConflictError:
            continue
        return changed
    raise RefusedError(f"cluster {name} keeps changing; try again")


async def set_taint(hub: Client, name: str, taint: Json, *, present: bool, dry_run: bool = False) -> bool:
    add, remove = ([taint], []) if present else ([], [taint])
    return await change_taints(
        hub, name, lambda taints, now: edited(taints, add=add, remove=remove, now=now), dry_run=dry_run
    )
