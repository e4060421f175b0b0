"""Reading a binding, and the annotations in which it keeps what its spec has no field for."""

import orjson

from karmada_py.api import kinds, names, wire
from karmada_py.api.apportion import apportion
from karmada_py.api.objects import Json, Key, annotations_of, canonical_json, dig, key_of

LINGERING = "lingering"  # Marks a dependency that only an earlier version of the template names.


def binding_key(template: Json) -> Key:
    return names.binding_for({**template["metadata"], "kind": template["kind"]})


def shares_of(binding: Json) -> dict[str, int]:
    return {target["name"]: target.get("replicas") or 0 for target in binding["spec"].get("clusters") or ()}


def targets_of(binding: Json) -> dict[str, int | None]:
    """The clusters that should have a copy, with their replicas; None leaves the template's count as it is."""
    spec = binding["spec"]
    needed = (each["name"] for parent in spec.get("requiredBy") or () for each in parent.get("clusters") or ())
    shares = shares_of(binding)
    return {**dict.fromkeys(needed), **(shares if spec.get("replicas") is not None else dict.fromkeys(shares))}


def tasks_of(binding: Json) -> list[Json]:
    return list(binding["spec"].get("gracefulEvictionTasks") or ())


def affinity_in_use(binding: Json) -> str:
    name: str = dig(binding, "status", "schedulerObservingAffinityName", default="")
    return name


def groups_of(binding: Json) -> tuple[str, str]:
    """Of affinity and of anti-affinity; empty where it has none."""
    groups = binding["spec"].get("workloadAffinityGroups") or {}
    return groups.get("affinityGroup", ""), groups.get("antiAffinityGroup", "")


def priority_of(binding: Json) -> int:
    priority: int = dig(binding, "spec", "schedulePriority", "priority", default=0)
    return priority


def with_annotation(obj: Json, key: str, value: str | None) -> Json:
    annotations = {name: text for name, text in annotations_of(obj).items() if name != key}
    return {**obj, "metadata": {**obj["metadata"], "annotations": annotations | ({key: value} if value else {})}}


def dependencies_of(binding: Json, *, with_lingering: bool = True) -> list[Json]:
    """Each is in the binding's own namespace, whatever the annotation says."""
    try:
        listed = orjson.loads(annotations_of(binding).get(wire.DEPENDENCIES) or "[]")
        return [
            {**{f: str(each[f]) for f in ("apiVersion", "kind", "name")}, "namespace": key_of(binding).namespace}
            for each in listed
            if with_lingering or LINGERING not in each
        ]
    except (ValueError, KeyError, TypeError):
        return []


def completions_of(binding: Json) -> dict[str, int]:
    try:
        return {
            name: int(n) for name, n in orjson.loads(annotations_of(binding).get(wire.JOB_COMPLETIONS, "{}")).items()
        }
    except (AttributeError, TypeError, ValueError):
        return {}


def with_completions(binding: Json, template: Json) -> Json:
    """Records each cluster's part of a divided Job's completions. A part cannot change once a member has it."""
    total, shares = dig(template, "spec", "completions"), shares_of(binding)
    if not kinds.JOB.matches(template) or total is None or not shares:
        return binding
    if not is_divided(binding["spec"].get("placement")) or binding["spec"].get("indivisible"):
        return with_annotation(binding, wire.JOB_COMPLETIONS, None)
    parts = {cluster: count for cluster, count in completions_of(binding).items() if cluster in shares}
    newcomers = {cluster: replicas for cluster, replicas in shares.items() if cluster not in parts}
    parts |= apportion(total - sum(parts.values()), newcomers, uid=template["metadata"].get("uid") or "")
    return with_annotation(binding, wire.JOB_COMPLETIONS, canonical_json(parts))


def is_divided(placement: Json | None) -> bool:
    scheduling = dig(placement, "replicaScheduling")
    return scheduling is not None and scheduling.get("replicaSchedulingType") != "Duplicated"
