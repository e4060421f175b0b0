"""Finds the objects in a member that we applied and that no Work names any more, as after the hub is restored."""

import asyncio
import contextlib
import logging

from karmada_py.api import wire
from karmada_py.api.kinds import Kind
from karmada_py.api.objects import Json, annotations_of, is_deleting
from karmada_py.errors import KarmadaError
from karmada_py.kube import ApiError, discover
from karmada_py.member.apply import marks
from karmada_py.member.apply.objects import ManagedObjects
from karmada_py.member.identity import Identity
from karmada_py.member.link import Link

log = logging.getLogger(__name__)

MAX_LISTED = 200

_SWEEP_SECONDS = 1800.0  # Only a restore of the member brings objects of a kind that is not watched already.


class UnmanagedObjects:
    """A sweep of every kind starts a watch on those that have such objects. The list is then read from the watches."""

    def __init__(self, link: Link, identity: Identity, objects: ManagedObjects) -> None:
        self._link = link
        self._identity = identity
        self._objects = objects
        self._swept = False
        self._missing: set[str] | None = None  # The Works that objects named in vain at the last look.

    async def run(self) -> None:
        while True:
            try:
                await self._sweep()
            except KarmadaError as error:
                log.debug("cannot sweep a member", extra={"cluster": self._link.name, "error": str(error)})
                await asyncio.sleep(self._link.settings.probe_seconds)
            else:
                self._swept = True
                await asyncio.sleep(_SWEEP_SECONDS)

    def status(self) -> Json:
        """The fields of the Cluster's status, or none while they are unknown.

        An object counts once it has had no Work at two looks in a row, since either cache can be a little behind.
        """
        if not self._swept:
            return {}
        earlier, self._missing = self._missing, self._objects.works - self._link.work_names
        if earlier is None:
            return {}
        objects = (obj for work in earlier & self._missing for obj in self._objects.copies_of(work))
        found = {marks.ref_of(obj): obj for obj in objects if self._is_unmanaged(obj)}
        listed = [_reference(ref, found[ref]) for ref in sorted(found)[:MAX_LISTED]]
        return {"unmanagedObjects": listed or None, "unmanagedObjectCount": len(found) or None}

    async def _sweep(self) -> None:
        await self._identity.require()
        served = await discover(self._link.member)
        for kind in {(kind.group, kind.kind): kind for kind in reversed(served.kinds)}.values():
            if {"list", "watch"} <= served.verbs[kind] and not self._objects.is_following(kind):
                with contextlib.suppress(ApiError):  # One kind's broken webhook must not hide the others' objects.
                    if await self._has_any(kind):
                        await self._objects.synced(kind)

    async def _has_any(self, kind: Kind) -> bool:
        async for page in self._link.member.pages(kind, label_selector=marks.MANAGED_SELECTOR, metadata_only=True):
            if any(map(self._is_unmanaged, page.items)):
                return True
        return False

    def _is_unmanaged(self, obj: Json) -> bool:
        work = marks.applying_work(obj, self._link.namespace)
        if work is None or is_deleting(obj) or marks.is_another_hubs(obj, self._identity.hub_id):
            return False
        return work not in self._link.work_names


def _reference(ref: marks.Ref, obj: Json) -> Json:
    fields = {
        "apiVersion": obj["apiVersion"],
        "kind": ref.kind,
        "namespace": ref.namespace,
        "name": ref.name,
        "templateUID": annotations_of(obj).get(wire.TEMPLATE_UID),
    }
    return {field: value for field, value in fields.items() if value}
