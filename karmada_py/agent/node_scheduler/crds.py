"""Installs the kinds that the node scheduler reads. One that is there already belongs to someone else and is kept."""

import asyncio
from importlib import resources

import yaml

from karmada_py.api import kinds
from karmada_py.api.conditions import is_true
from karmada_py.api.objects import Json
from karmada_py.errors import UnreachableError
from karmada_py.kube import Client, ConflictError

_ESTABLISH_SECONDS = 120


def definitions() -> list[Json]:
    """The CRDs of PodGroup, Queue, CustomNodeResource and NodeResourceTopology."""
    return list(yaml.safe_load_all((resources.files(__package__) / "crds.yaml").read_text(encoding="utf-8")))


async def install_crds(client: Client) -> list[str]:
    """Creates the missing CRDs, and returns their names once they are served."""
    created = []
    for definition in definitions():
        name = definition["metadata"]["name"]
        if await client.get(kinds.CRD, name) is not None:
            continue
        try:
            await client.create(kinds.CRD, definition)
        except ConflictError:
            continue
        created.append(name)
    for name in created:
        await _wait_until_served(client, name)
    return created


async def _wait_until_served(client: Client, name: str) -> None:
    try:
        async with asyncio.timeout(_ESTABLISH_SECONDS):
            while not is_true(await client.get(kinds.CRD, name) or {}, "Established"):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
    except TimeoutError:
        raise UnreachableError(f"CRD {name} is still not served after {_ESTABLISH_SECONDS} s") from None
