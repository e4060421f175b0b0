"""Building a binding from a template and a policy. The scheduler's and the user's own fields are carried over."""

from karmada_py.api import names, wire
from karmada_py.api.objects import Json, annotations_of, canonical_json, clone, dig, key_of, labels_of
from karmada_py.placement.bindings import binding_key, is_divided, with_annotation
from karmada_py.placement.claims import template_digest, with_claim
from karmada_py.workloads.interpreter import Interpreter, InterpreterError
from karmada_py.workloads.references import group_reference
from karmada_py.workloads.registry import interpreting
from karmada_py.workloads.requirements import fit_template, replica_requirements

_CARRIED = ("clusters", "gracefulEvictionTasks", "requiredBy", "rescheduleTriggeredAt")
_FROM_POLICY = ("propagateDeps", "preserveResourcesOnDeletion", "failover")
_MAX_REPLICAS = 2**31 - 1


def bare_binding(template: Json, previous: Json | None) -> Json:
    """A binding with no policy's say in it: all that a dependency needs."""
    key, metadata = binding_key(template), template["metadata"]
    marks, uid = wire.binding_marks(key.namespace), metadata.get("uid")
    identity = {"apiVersion": template["apiVersion"], "kind": template["kind"], "name": metadata["name"]}
    if previous is None:
        previous = {
            "apiVersion": marks.kind.api_version,
            "kind": marks.kind.kind,
            "spec": {"conflictResolution": "Abort"},
        }
        previous["metadata"] = _present({"namespace": key.namespace or None, "name": key.name})
    own = {
        "labels": {marks.id_label: names.permanent_id("binding", uid or str(key))} | labels_of(previous),
        "finalizers": list(dict.fromkeys([*dig(previous, "metadata", "finalizers", default=()), marks.finalizer])),
        "ownerReferences": [{**identity, "uid": uid, "controller": True, "blockOwnerDeletion": True}] if uid else None,
    }
    digest = template_digest(template)
    unchanged = annotations_of(previous).get(wire.TEMPLATE_DIGEST) == digest
    version = dig(previous, "spec", "resource", "resourceVersion") if unchanged else metadata.get("resourceVersion")
    resource = _present({**identity, "namespace": key.namespace or None, "uid": uid, "resourceVersion": version})
    binding = {
        **previous,
        "metadata": previous["metadata"] | _present(own),
        "spec": {**previous["spec"], "resource": resource},
    }
    return with_annotation(binding, wire.TEMPLATE_DIGEST, digest)


def build_binding(
    template: Json, policy: Json, interpreter: Interpreter, previous: Json | None, priority: int | None = None
) -> Json:
    """Raises InterpreterError, or InputError for requests that make no sense."""
    binding, rules = with_claim(bare_binding(template, previous), policy), policy["spec"]
    before = binding["spec"]
    placement = _defaulted(rules.get("placement") or {})
    suspension = {**(rules.get("suspension") or {}), "scheduling": dig(before, "suspension", "scheduling")}
    groups = {
        f"{side}Group": f"{label}={labels_of(template)[label]}"
        for side in ("affinity", "antiAffinity")
        if (label := dig(placement, "workloadAffinity", side, "groupByLabelKey")) in labels_of(template)
    }
    with interpreting(template):
        needs = _needs(template, interpreter)
        dependencies = _dependencies(template, interpreter, everything=bool(rules.get("propagateDeps")))
    spec = {
        "resource": before["resource"],
        **{field: before.get(field) for field in _CARRIED},
        **{field: rules.get(field) for field in _FROM_POLICY},
        **needs,
        "placement": placement,
        "conflictResolution": rules.get("conflictResolution") or "Abort",
        "schedulerName": rules.get("schedulerName") or wire.DEFAULT_SCHEDULER_NAME,
        "schedulePriority": None if priority is None else {"priority": priority},
        "suspension": _present(suspension) or None,
        "workloadAffinityGroups": groups or None,
    }
    return with_annotation(
        {**binding, "spec": _present(spec)}, wire.DEPENDENCIES, canonical_json(dependencies) if dependencies else None
    )


def _needs(template: Json, interpreter: Interpreter) -> Json:
    replicas, pod_sets = interpreter.replicas(template), interpreter.pod_sets(template)
    for count in (replicas, *(pods.replicas for pods in pod_sets)):
        if count is not None and (type(count) is not int or not 0 <= count <= _MAX_REPLICAS):
            raise InterpreterError(f"the replica count {count!r} is not a whole number from 0 to {_MAX_REPLICAS}")
    needs: Json = {"replicas": replicas}
    if roles := [pods for pods in pod_sets if pods.replicas is not None]:
        needs["components"] = [
            {"name": role.name, "replicas": role.replicas, "replicaRequirements": replica_requirements(role.template)}
            for role in roles
        ]
        needs["podShapes"] = [
            {"name": role.name, "replicas": role.replicas, "template": fit_template(role.template)} for role in roles
        ]
    elif replicas is not None:
        needs["replicaRequirements"] = replica_requirements(pod_sets[0].template) if pod_sets else {}
        needs["podShapes"] = [{"template": fit_template(pods.template)} for pods in pod_sets[:1]] or None
    else:
        return needs
    ganged = any(group_reference(pods.template) for pods in pod_sets)
    return {**needs, "indivisible": bool(roles) or ganged or interpreter.indivisible(template) or None}


def _dependencies(template: Json, interpreter: Interpreter, *, everything: bool) -> list[Json]:
    """A gang's PodGroup follows it whatever the policy says."""
    namespace = key_of(template).namespace
    named = [group for pods in interpreter.pod_sets(template) if (group := group_reference(pods.template))]
    named += interpreter.dependencies(template) if everything else []
    if any(not each.get("name") for each in named):
        raise InterpreterError("a dependency has no name; those chosen by a label selector are not supported")
    inside = {
        (each["apiVersion"], each["kind"], each["name"])
        for each in named
        if each.get("namespace") in (None, "", namespace)
    }
    return [
        {"apiVersion": version, "kind": kind, "namespace": namespace, "name": name}
        for version, kind, name in sorted(inside)
        if namespace
    ]


def _defaulted(placement: Json) -> Json:
    """The defaults that depend on other fields, which a CRD cannot express."""
    placement = clone(placement)
    if is_divided(placement):
        scheduling = placement["replicaScheduling"]
        scheduling.update({"replicaSchedulingType": "Divided", "replicaDivisionPreference": "Weighted"} | scheduling)
    for constraint in placement.get("spreadConstraints") or ():
        constraint["minGroups"] = constraint.get("minGroups") or 1
        if not constraint.get("spreadByLabel"):
            constraint["spreadByField"] = constraint.get("spreadByField") or "cluster"
    return placement


def _present(fields: Json) -> Json:
    return {field: value for field, value in fields.items() if value is not None}
