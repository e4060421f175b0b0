"""What `propagateDeps` sends along with a workload, and for how long."""

from collections.abc import Mapping

from karmada_py.api import wire
from karmada_py.api.names import binding_for, depended_by_label
from karmada_py.api.objects import Json, Key, annotations_of, canonical_json, key_of, labels_of
from karmada_py.api.works import manifest_of
from karmada_py.hub.propagation.copies import read_copies
from karmada_py.hub.state import HubState
from karmada_py.placement.bindings import LINGERING, dependencies_of, shares_of, tasks_of, with_annotation

_PRESERVE = "preserveResourcesOnDeletion"


def parent_key(entry: Json) -> Key:
    """For an entry of `requiredBy`."""
    return Key(entry.get("namespace", ""), entry["name"])


def required_by(binding: Json, parents: list[Json]) -> Json:
    """The binding of a dependency, sent wherever the bindings that need it go."""
    if not parents and "requiredBy" not in binding["spec"]:
        return binding
    spec = {field: value for field, value in binding["spec"].items() if field != "requiredBy"}
    labels = {key: value for key, value in labels_of(binding).items() if not key.startswith(wire.DEPENDED_BY_PREFIX)}
    for parent in parents:
        key, label = key_of(parent), depended_by_label(key_of(parent))
        # A copy that is being evicted still runs, and still needs what it needed.
        clusters = sorted({*shares_of(parent), *(task["fromCluster"] for task in tasks_of(parent))})
        spec.setdefault("requiredBy", []).append({**key._asdict(), "clusters": [{"name": name} for name in clusters]})
        labels[label] = labels_of(parent).get(wire.BINDING.id_label) or labels_of(binding).get(label, "")
    if parents and "placement" not in spec:
        overwrite = any(parent["spec"].get("conflictResolution") == "Overwrite" for parent in parents)
        spec["conflictResolution"] = "Overwrite" if overwrite else "Abort"
        users = _preserving_users(binding, parents)
        binding, spec[_PRESERVE] = with_annotation(binding, wire.PRESERVED_FOR, " ".join(users)), bool(users)
    return {**binding, "metadata": {**binding["metadata"], "labels": labels}, "spec": spec}


def _preserving_users(binding: Json, parents: list[Json]) -> list[str]:
    """One that was preserved when it left still runs, so it stays on the list."""
    earlier = dict.fromkeys(annotations_of(binding).get(wire.PRESERVED_FOR, "").split(), True)
    present = {str(key_of(each)): bool(each["spec"].get(_PRESERVE)) for each in parents}
    return sorted(name for name, preserves in (earlier | present).items() if preserves)


def with_lingering(binding: Json, stored: Json, template: Json, works: Mapping[str, Json], state: HubState) -> Json:
    """Keeps the dependencies that the template no longer names, until no copy still runs what did name them."""
    if wire.DEPENDENCIES not in annotations_of(stored):
        return binding
    named = dependencies_of(binding, with_lingering=False)
    dropped = [each for each in dependencies_of(stored) if each not in named and binding_for(each) in state.bindings]
    if dropped and not _has_rolled_out(stored, template, works, state):
        named += [{**each, LINGERING: True} for each in dropped]
    return with_annotation(binding, wire.DEPENDENCIES, canonical_json(named) if named else None)


def _has_rolled_out(binding: Json, template: Json, works: Mapping[str, Json], state: HubState) -> bool:
    generation = str(template["metadata"].get("generation"))
    copies = read_copies(binding, works, state.fleet.clusters, {})
    return all(
        copies[name].healthy
        and annotations_of(manifest_of(work) or {}).get(wire.TEMPLATE_GENERATION, generation) == generation
        for name, work in works.items()
    )
