"""From a template and its binding to the Work that one cluster is given."""

from collections.abc import Container, Sequence
from dataclasses import dataclass

import orjson

from karmada_py.api import kinds, names, pods, wire
from karmada_py.api.conditions import is_true
from karmada_py.api.objects import Json, Key, annotations_of, clone, dig, key_of, labels_of
from karmada_py.api.selectors import ClusterIdentity
from karmada_py.api.works import manifest_of
from karmada_py.workloads import adoption, routing
from karmada_py.workloads.interpreter import Interpreter
from karmada_py.workloads.overriders import OverrideError
from karmada_py.workloads.overrides import Overrides
from karmada_py.workloads.registry import Interpreters, interpreting

_HUB_ONLY_ANNOTATIONS = ("kubectl.kubernetes.io/last-applied-configuration", wire.AWAITS_CHANGE)
_WORK_ANNOTATIONS = (
    wire.APPLIED_OVERRIDES,
    wire.APPLIED_CLUSTER_OVERRIDES,
    wire.APPLY_AFTER,
    wire.INTERPRETER_SCRIPTS,
    wire.DISPATCHED_REPLICAS,
    wire.REMOVAL_CAUSE,
    wire.ALLOWANCE,
    wire.OBSERVES,
    wire.JOB_COMPLETIONS,
    wire.RETAINS_CLAIMS,
    wire.NAMES_ONLY,
    wire.REVISION,
    wire.CONFIG_DIGEST,
)


@dataclass(frozen=True)
class Destination:
    identity: ClusterIdentity
    has_node_scheduler: bool = False
    features: Container[str] = pods.FEATURES  # Of its node scheduler.
    gpu_models: routing.GpuModels | None = None  # None while its nodes are unknown.

    @classmethod
    def of(cls, cluster: Json) -> "Destination":
        return cls(ClusterIdentity.of(cluster), is_true(cluster, wire.NODE_SCHEDULER_READY))


def work_key(reference: Json, cluster: str) -> Key:
    """`reference` has the template's `kind`, `name` and `namespace`."""
    name = names.work_name(reference["kind"], reference.get("namespace") or "", reference["name"])
    return Key(names.execution_namespace(cluster), name)


def updated_work(existing: Json, wanted: Json) -> Json | None:
    """The existing Work brought up to date, keeping others' labels and annotations; None if it is current."""
    others = {key: value for key, value in annotations_of(existing).items() if key not in _WORK_ANNOTATIONS}
    metadata = {
        **existing["metadata"],
        "labels": labels_of(existing) | labels_of(wanted),
        "annotations": others | annotations_of(wanted),
    }
    if existing["spec"] == wanted["spec"] and metadata == {"annotations": {}} | existing["metadata"]:
        return None
    return {**existing, "metadata": metadata, "spec": wanted["spec"]}


def dispatch_flags(template: Json, binding: Json, cluster: str) -> Json:
    suspension = dig(binding, "spec", "suspension", default={})
    suspended = suspension.get("dispatching") or cluster in dig(
        suspension, "dispatchingOnClusters", "clusterNames", default=()
    )
    flags = {
        "suspendDispatching": suspended,
        "preserveResourcesOnDeletion": binding["spec"].get("preserveResourcesOnDeletion")
        or adoption.is_released(template, cluster),
    }
    return {name: True for name, value in flags.items() if value}


class Renderer:
    def __init__(self, interpreters: Interpreters, overrides: Overrides) -> None:
        self.interpreters = interpreters
        self.overrides = overrides

    def work(
        self,
        template: Json,
        binding: Json,
        to: Destination,
        *,
        replicas: int | None,
        portion: Json | None = None,
        existing: Json | None = None,
        after: Sequence[str] = (),
    ) -> Json:
        """`replicas` is None to leave the count as the template has it, and `portion` has other fields to set.

        Raises OverrideError or InterpreterError.
        """
        cluster, interpreter = to.identity.name, self.interpreters.get(template)
        earlier = None if existing and wire.NAMES_ONLY in annotations_of(existing) else manifest_of(existing)
        with interpreting(template):
            manifest = bare_manifest(template, interpreter)
            if replicas is not None and replicas != interpreter.replicas(manifest):
                interpreter.set_replicas(manifest, replicas)
            if parts := annotations_of(binding).get(wire.JOB_COMPLETIONS):
                manifest["spec"]["completions"] = orjson.loads(parts).get(cluster, 0)
            _merge(manifest, portion or {})
            annotations = self._override(manifest, to)
            if annotations and replicas is not None and replicas != interpreter.replicas(manifest):
                annotations[wire.DISPATCHED_REPLICAS] = str(replicas)
            member = routing.Member(
                cluster,
                to.features if to.has_node_scheduler else None,
                to.gpu_models,
                to.identity.labels.get(wire.GPU_RUNTIME_CLASS, ""),
            )
            routing.route_workload(manifest, earlier, interpreter, member)
        if state := _preserved_state(binding, cluster, earlier):
            manifest["metadata"]["labels"] = labels_of(manifest) | state

        key, marks = key_of(binding), wire.binding_marks(key_of(binding).namespace)
        labels = {marks.id_label: labels_of(binding).get(marks.id_label, "")}
        pointers = {marks.name_annotation: key.name} | (
            {marks.namespace_annotation: key.namespace} if key.namespace else {}
        )
        pointers[wire.CONFLICT_RESOLUTION] = dig(binding, "spec", "conflictResolution", default="Abort").lower()
        if chosen := annotations_of(template).get(wire.CONFLICT_RESOLUTION):
            pointers[wire.CONFLICT_RESOLUTION] = chosen
        source = {
            wire.TEMPLATE_UID: template["metadata"].get("uid"),
            wire.TEMPLATE_GENERATION: template["metadata"].get("generation"),
        }
        manifest["metadata"]["annotations"] = annotations_of(manifest) | {k: str(v) for k, v in source.items() if v}
        work = _wrap(manifest, cluster, labels, pointers)
        extras = {
            wire.APPLY_AFTER: ",".join(after),
            wire.INTERPRETER_SCRIPTS: self.interpreters.member_recipe(template),
            wire.JOB_COMPLETIONS: parts,
        }
        work["metadata"]["annotations"] = pointers | annotations | {k: v for k, v in extras.items() if v}
        work["spec"] |= dispatch_flags(template, binding, cluster)
        return work

    def resized(self, work: Json, replicas: int) -> Json:
        """The Work with another replica count, and nothing else changed."""
        work = clone(work)
        if manifest := manifest_of(work):
            with interpreting(manifest):
                self.interpreters.get(manifest).set_replicas(manifest, replicas)
        annotations_of(work).pop(wire.DISPATCHED_REPLICAS, None)
        return work

    def standing_work(self, obj: Json, to: Destination, *, stems_from: str) -> Json:
        """A Work for something that goes to members with no policy and no binding."""
        manifest = bare_manifest(obj, self.interpreters.get(obj))
        annotations = self._override(manifest, to)
        work = _wrap(manifest, to.identity.name, {}, {})
        work["metadata"]["labels"][wire.STANDING_WORK] = stems_from
        work["metadata"]["annotations"] = annotations
        return work

    def _override(self, manifest: Json, to: Destination) -> dict[str, str]:
        annotations = self.overrides.apply(manifest, to.identity)
        for field in ("labels", "annotations"):
            values = dig(manifest, "metadata", field, default={})
            if not isinstance(values, dict) or not all(isinstance(value, str) for value in values.values()):
                raise OverrideError(f"after the overrides, metadata.{field} is not a map of strings")
        # What an override put into a Secret is as secret as the rest of it.
        return {} if manifest["kind"] == kinds.SECRET.kind else annotations


def bare_manifest(template: Json, interpreter: Interpreter) -> Json:
    fields = ("name", "namespace", "labels", "annotations")
    metadata = {field: template["metadata"][field] for field in fields if template["metadata"].get(field)}
    manifest: Json = clone({**template, "metadata": metadata, "status": None})
    del manifest["status"]
    labels_of(manifest).pop(wire.DELETION_PROTECTED, None)
    for annotation in _HUB_ONLY_ANNOTATIONS:
        annotations_of(manifest).pop(annotation, None)
    interpreter.prune(manifest)
    return manifest


def _merge(obj: Json, fields: Json) -> None:
    for name, value in fields.items():
        if isinstance(value, dict) and isinstance(obj.get(name), dict):
            _merge(obj[name], value)
        else:
            obj[name] = value


def _preserved_state(binding: Json, cluster: str, earlier: Json | None) -> dict[str, str]:
    """The labels that carry a failed copy's state to its replacement. They outlive the eviction that set them."""
    failover = dig(binding, "spec", "failover", default={})
    rules = (rule for part in failover.values() for rule in dig(part, "statePreservation", "rules", default=()))
    had = labels_of(earlier or {})
    state = {alias: had[alias] for rule in rules if (alias := rule["aliasLabelName"]) in had}
    for task in dig(binding, "spec", "gracefulEvictionTasks", default=()):
        if cluster not in task.get("clustersBeforeFailover", ()):
            state |= task.get("preservedLabelState") or {}
    return state


def _wrap(manifest: Json, cluster: str, labels: dict[str, str], annotations: dict[str, str]) -> Json:
    """Marks the manifest as ours, and puts it in a Work."""
    key = work_key({**manifest["metadata"], "kind": manifest["kind"]}, cluster)
    labels = {**labels, wire.WORK.id_label: names.permanent_id(*key)}
    metadata = manifest["metadata"]
    metadata["labels"] = labels_of(manifest) | labels | {wire.MANAGED: "true"}
    work = {wire.WORK.name_annotation: key.name, wire.WORK.namespace_annotation: key.namespace}
    listing = {wire.MANAGED_LABELS: ",".join(sorted(metadata["labels"])), wire.MANAGED_ANNOTATIONS: ""}
    metadata["annotations"] = annotations_of(manifest) | annotations | work | listing
    metadata["annotations"][wire.MANAGED_ANNOTATIONS] = ",".join(sorted(metadata["annotations"]))
    return {
        "apiVersion": kinds.WORK.api_version,
        "kind": kinds.WORK.kind,
        "metadata": {
            "namespace": key.namespace,
            "name": key.name,
            "labels": labels,
            "finalizers": [wire.WORK.finalizer],
        },
        "spec": {"workload": {"manifests": [manifest]}},
    }
