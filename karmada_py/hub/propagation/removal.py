"""The only way by which every copy of a workload goes: its template is deleted, and the server itself says so."""

from collections.abc import Mapping

from karmada_py.api import kinds, wire
from karmada_py.api.objects import Json, Key, dig, is_deleting
from karmada_py.hub.context import HubContext
from karmada_py.hub.propagation.detection import is_copy_of, is_orphan
from karmada_py.hub.propagation.templates import TemplateRef, Templates

_RECHECK_SECONDS = 0.5
_UNSERVED_SECONDS = 60.0


async def remove(
    context: HubContext,
    templates: Templates,
    key: Key,
    ref: TemplateRef,
    binding: Json | None,
    works: Mapping[str, Json],
) -> float | None:
    """For a binding that is being deleted, or a binding or Works whose template the cache lacks."""
    client, kind, marks = context.client, context.state.bindings.kind(key), wire.binding_marks(key.namespace)
    if binding is None and all(map(is_deleting, works.values())):
        return None
    if binding and not is_deleting(binding) and (is_orphan(binding) or not templates.serves_any_version(ref.type)):
        return None
    template = await templates.fetch(ref)
    if template and "orphan" in dig(template, "metadata", "finalizers", default=()):
        return None
    uid = dig(binding, "spec", "resource", "uid")
    alive = template is not None and not is_deleting(template) and uid in (None, template["metadata"]["uid"])
    if not alive:
        # The cache may have yet to hear that the binding was orphaned.
        if binding and (latest := await client.get(kind, key.name, key.namespace)) and is_orphan(latest):
            context.state.bindings.observe(latest)
            return _RECHECK_SECONDS
        # Works that are a live namesake's belong to its own binding, which is yet to be made.
        await client.delete_each(
            kinds.WORK,
            [w for w in works.values() if not template or is_deleting(template) or not is_copy_of(template, w)],
        )
    if binding is None or (alive and not is_deleting(binding)):
        return (_RECHECK_SECONDS if templates.serves(ref.type) else _UNSERVED_SECONDS) if alive else None
    if is_deleting(binding):
        await client.remove_finalizer(kind, binding, marks.finalizer)
    else:
        await client.delete_each(kind, [binding])
    return None
