"""What else lives in a namespace. Deleting one deletes all that is in it, ours or not."""

from karmada_py.api import wire
from karmada_py.api.objects import Json, dig, is_deleting, key_of, labels_of
from karmada_py.kube import Client, NotFoundError, discover

_BY_PRODUCTS = ("Event", "Endpoints", "EndpointSlice", "PodMetrics")
_IN_EVERY_NAMESPACE = (("ServiceAccount", "default"), ("ConfigMap", "kube-root-ca.crt"))


async def foreign_objects(member: Client, namespace: str) -> list[str]:
    """What someone else put there. An API group that does not answer is listed too: it could hold anything."""
    served = await discover(member)
    found = [f"objects of {api_version}" for api_version in served.unanswered]
    once_each = {(kind.group, kind.kind): kind for kind in reversed(served.kinds)}
    for kind in once_each.values():
        if kind.namespaced and {"list", "delete"} <= served.verbs[kind] and kind.kind not in _BY_PRODUCTS:
            try:
                objects = await member.list_all(kind, namespace, metadata_only=True)
            except NotFoundError:
                continue
            found += [f"{kind.kind} {key_of(obj)}" for obj in objects if _is_foreign(obj)]
    return found


def _is_foreign(obj: Json) -> bool:
    if (obj["kind"], obj["metadata"]["name"]) in _IN_EVERY_NAMESPACE or is_deleting(obj):
        return False
    # What has an owner goes with it anyway, unless it is the account of a join under another name.
    return wire.JOINED_TO in labels_of(obj) or not dig(obj, "metadata", "ownerReferences")
