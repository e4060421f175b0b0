"""The refusals that a CRD cannot express, because they concern namespaces, labels or other kinds.

The API server evaluates these itself, so the hub needs no webhook. Each matches as few requests as it can: none runs
when a binding, a Work or a template is written.
"""

from karmada_py.api import kinds, wire
from karmada_py.api.building import admission_policy
from karmada_py.api.kinds import Kind
from karmada_py.api.objects import Json

FOREIGN_NAMESPACE = "a namespaced policy cannot select objects in another namespace"


def admission_policies() -> list[Json]:
    """ValidatingAdmissionPolicies, each followed by its binding."""
    return [
        *_selector_namespaces(),
        *_permanent_id(wire.POLICY),
        *_permanent_id(wire.CLUSTER_POLICY),
        *_deletion_protection(),
    ]


def _selector_namespaces() -> list[Json]:
    return _policy(
        "selector-namespace",
        {"resourceRules": [_writes(kinds.PROPAGATION_POLICY), _writes(kinds.OVERRIDE_POLICY)]},
        "!has(object.spec.resourceSelectors)"
        # `namespace` is a reserved word in CEL, so it is looked up as a key.
        " || object.spec.resourceSelectors.all(s, !('namespace' in dyn(s))"
        " || dyn(s)['namespace'] in ['', request.namespace])",
        FOREIGN_NAMESPACE,
    )


def _permanent_id(marks: wire.Marks) -> list[Json]:
    """The label may be dropped, as `kubectl replace` does, since the hub then sets it again."""
    label = f"metadata.?labels[?'{marks.id_label}']"
    return _policy(
        f"{marks.kind.kind.lower()}-permanent-id",
        {"resourceRules": [{**_writes(marks.kind), "operations": ["UPDATE"]}]},
        f"!oldObject.{label}.hasValue() || !object.{label}.hasValue() || object.{label} == oldObject.{label}",
        f"the label {marks.id_label} cannot be changed",
    )


def _deletion_protection() -> list[Json]:
    return _policy(
        "deletion-protection",
        {
            "objectSelector": {"matchLabels": {wire.DELETION_PROTECTED: "Always"}},
            "resourceRules": [{"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "operations": ["DELETE"]}],
        },
        "false",
        f"this object is protected from deletion; remove its label {wire.DELETION_PROTECTED} first",
    )


def _writes(kind: Kind) -> Json:
    return {
        "apiGroups": [kind.group],
        "apiVersions": [kind.version],
        "resources": [kind.plural],
        "operations": ["CREATE", "UPDATE"],
    }


def _policy(name: str, match: Json, expression: str, message: str) -> list[Json]:
    return admission_policy(f"{name}.karmada-py.io", match, [expression], message)
