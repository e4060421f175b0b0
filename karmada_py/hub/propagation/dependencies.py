"""What `propagateDeps` sends along with a workload, and for how long."""

from collections.abc import Mapping

from karmada_py.api import wire
from karmada_py.api.names import binding_for, depended_by_label
from karmada_py.api.objects import Json, Key, annotations_of, canonical_json, key_of, labels_of
from karmada_py.api.works import manifest_of
from karmada_py.hub.propagation.copies import read_copies
from karmada_py.hub.state import HubState
from karmada_py.placement.bindings import dependencies_of, shares_of, tasks_of, with_annotation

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
        stayed = {key_of(parent) for parent in parents}
        if spec.get(_PRESERVE) and any(
            parent_key(each) not in stayed for each in binding["spec"].get("requiredBy", ())
        ):
            binding = with_annotation(binding, wire.NEEDED_BY_PRESERVED, "true")
        preserves = any(parent["spec"].get(_PRESERVE) for parent in parents)
        spec[_PRESERVE] = preserves or wire.NEEDED_BY_PRESERVED in annotations_of(binding)
    return {**binding, "metadata": {**binding["metadata"], "labels": labels}, "spec": spec}


def with_lingering(binding: Json, stored: Json, template: Json, works: Mapping[str, Json], state: HubState) -> Json:
    """Keeps the dependencies that the template no longer names, until no copy still runs what did name them."""
    if annotations_of(binding).get(wire.DEPENDENCIES) == annotations_of(stored).get(wire.DEPENDENCIES):
        return binding
    named = dependencies_of(binding)
    dropped = [each for each in dependencies_of(stored) if each not in named and binding_for(each) in state.bindings]
    generation, copies = (
        str(template["metadata"].get("generation")),
        read_copies(stored, works, state.fleet.clusters, {}),
    )
    if not dropped or all(
        copies[name].healthy
        and annotations_of(manifest_of(work) or {}).get(wire.TEMPLATE_GENERATION, generation) == generation
        for name, work in works.items()
    ):
        return binding
    return with_annotation(binding, wire.DEPENDENCIES, canonical_json([*named, *dropped]))
