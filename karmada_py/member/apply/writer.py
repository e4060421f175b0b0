"""Bringing one object in a member to what its manifest says, or taking it away. A stranger's is never touched."""

import logging

from karmada_py.api import kinds
from karmada_py.api.kinds import Kind
from karmada_py.api.objects import Json, Key, is_deleting
from karmada_py.kube import Client, ConflictError, InvalidError, NotFoundError
from karmada_py.kube.discovery import read_any_version
from karmada_py.member.apply import claims, drift, marks
from karmada_py.member.apply.contents import taken_along
from karmada_py.member.apply.plan import Write
from karmada_py.member.apply.retention import changed_subresources

log = logging.getLogger(__name__)

# An apply that names a version which no object has succeeds only where there is no object. So it cannot overwrite
# one that somebody creates at the same moment.
_ONLY_IF_ABSENT = {"resourceVersion": "1"}
_POD_SUBRESOURCES = {"resize": ("containers", "initContainers"), "ephemeralcontainers": ("ephemeralContainers",)}


async def write(member: Client, kind: Kind, step: Write, observed: Json | None) -> Json:
    """Raises ConflictError if `observed` is not what the member holds."""
    desired = step.body
    if observed is None:
        return await member.apply(kind, {**desired, "metadata": desired["metadata"] | _ONLY_IF_ABSENT})
    for subresource in changed_subresources(desired, observed) if kind == kinds.POD else ():
        spec = observed["spec"] | {field: desired["spec"].get(field) for field in _POD_SUBRESOURCES[subresource]}
        observed = await member.update(kind, observed | {"spec": spec}, subresource=subresource)
    if not step.takes_over:
        try:
            return await _apply(member, kind, desired, observed)
        except InvalidError:
            # The member took this manifest before, so something was put there in place of a field of ours.
            if not step.is_repair or not drift.claim_others_fields(desired, observed):
                raise
    if fields := drift.claim_others_fields(desired, observed):
        observed = await member.amend(kind, observed, {"metadata": {"managedFields": fields}})
    return await _apply(member, kind, desired, observed)


async def _apply(member: Client, kind: Kind, desired: Json, observed: Json) -> Json:
    return await member.apply(kind, {**desired, "metadata": desired["metadata"] | marks.preconditions(observed)})


async def withdraw(member: Client, kind: Kind, key: Key, work: Json, *, hub_id: str, preserve: bool) -> None:
    """Deletes the object if it is this Work's; or, to preserve it, only takes our marks off."""
    if (found := await read_any_version(member, kind, key)) is None:
        return
    kind, observed = found
    if is_deleting(observed) or not marks.belongs_to(observed, work, hub_id):
        return
    if not preserve and claims.must_stay(observed, work):
        # The hub took it for pending. Our marks stay, so that it is listed, and a workload that returns finds it.
        log.info("keeping a claim that has been bound", extra={"object": str(key)})
        return
    if not preserve and (others := await taken_along(member, observed, work)):
        log.info("keeping an object that others depend on", extra={"object": key.name, "such_as": others[0]})
        preserve = True
    if not preserve:
        await claims.disown_claims(member, observed, work)
    try:
        if preserve:
            await member.patch(kind, key.name, key.namespace, marks.release_patch(observed))
        else:
            await member.delete(kind, key.name, key.namespace, uid=observed["metadata"]["uid"])
    except NotFoundError:
        return
    except ConflictError:
        if preserve:
            raise
