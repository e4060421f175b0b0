"""Reading a Work: what it carries, whom it belongs to, and what its member has answered."""

from karmada_py.api import wire
from karmada_py.api.conditions import find_condition
from karmada_py.api.objects import Json, Key, annotations_of, dig, key_of, labels_of

_OPTIONAL_TEXT = (str, type(None))


def manifests_of(work: Json | None) -> list[Json]:
    manifests: list[Json] = dig(work, "spec", "workload", "manifests", default=[])
    return manifests


def manifest_of(work: Json | None) -> Json | None:
    """The one manifest of a Work that the hub rendered. None if it was edited so that it names no object."""
    manifests = manifests_of(work)
    return manifests[0] if manifests and manifests[0] and names_an_object(manifests[0]) else None


def names_an_object(manifest: Json) -> bool:
    """The hub's API server does not check manifests."""
    if not isinstance(metadata := manifest.get("metadata"), dict):
        return False
    api_version, kind, name = manifest.get("apiVersion"), manifest.get("kind"), metadata.get("name")
    is_text = type(api_version) is type(kind) is type(name) is str
    return is_text and bool(api_version and kind and name) and isinstance(metadata.get("namespace"), _OPTIONAL_TEXT)


def manifest_statuses(work: Json | None) -> list[Json]:
    entries: list[Json] = dig(work, "status", "manifestStatuses", default=[])
    return entries


def current_answer(work: Json) -> Json | None:
    """The member's Applied condition, if that is about the Work as it now stands."""
    answer = find_condition(work, wire.APPLIED)
    return answer if dig(answer, "observedGeneration") == work["metadata"]["generation"] else None


def binding_of(work: Json) -> Key | None:
    annotations = annotations_of(work)
    for marks in (wire.BINDING, wire.CLUSTER_BINDING):
        if name := annotations.get(marks.name_annotation):
            return Key(annotations.get(marks.namespace_annotation, ""), name)
    return None


def is_standing(work: Json) -> bool:
    """Whether this is one of the namespaces and quotas that we send to members without a binding."""
    return wire.STANDING_WORK in labels_of(work) and binding_of(work) is None


def describe_work(work: Json) -> str:
    """Names what a Work carries, such as `Deployment shop/web`."""
    named = [f"{each['kind']} {key_of(each)}" for each in manifests_of(work) if names_an_object(each)]
    return ", ".join(named) or f"Work {work['metadata']['name']}"
