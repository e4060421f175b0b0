"""Which policy claims a template, and the marks by which the template remembers it."""

import hashlib

from karmada_py.api import names, wire
from karmada_py.api.objects import Json, Key, annotations_of, canonical_json, dig, is_deleting, key_of, labels_of
from karmada_py.workloads.selection import SelectorIndex, selectors_of

_TWINS = (wire.POLICY, wire.CLUSTER_POLICY)
CLAIM_LABELS = tuple(marks.id_label for marks in _TWINS)
CLAIM_ANNOTATIONS = (*(m.name_annotation for m in _TWINS), wire.POLICY.namespace_annotation, wire.AWAITS_CHANGE)


class Policies:
    """Holds PropagationPolicies and, under keys with no namespace, ClusterPropagationPolicies."""

    def __init__(self) -> None:
        self._policies: dict[Key, Json] = {}
        self._selectors = SelectorIndex()

    def set(self, key: Key, policy: Json | None) -> None:
        self._policies.pop(key, None)
        if policy is None or is_deleting(policy):
            self._selectors.set(key, [])
        else:
            self._selectors.set(key, selectors_of(policy))
            self._policies[key] = policy

    def selects_kind(self, api_version: str, kind: str) -> bool:
        return self._selectors.selects_kind(api_version, kind)

    def awaiting_override(self, name: str) -> list[Json]:
        return [each for each in self._policies.values() if name in dig(each, "spec", "dependentOverrides", default=())]

    def using_priority_class(self, name: str) -> list[Json]:
        return [
            each
            for each in self._policies.values()
            if dig(each, "spec", "schedulePriority", "priorityClassName") == name
        ]

    def claimant(self, template: Json, holder: Key | None = None) -> Json | None:
        """The best policy; or the one that has the template already, unless a preemptor outranks it."""
        strengths = self._selectors.strengths(template)

        def standing(key: Key) -> tuple[bool, int]:
            return bool(key.namespace), dig(self._policies[key], "spec", "priority", default=0)

        rivals = list(strengths)
        if (holder := claim_of(template) or holder) and holder in strengths:
            preemptors = (key for key in rivals if dig(self._policies[key], "spec", "preemption") == "Always")
            rivals = [key for key in preemptors if standing(key) > standing(holder)] or [holder]
        best = max(sorted(rivals), key=lambda key: (*standing(key), strengths[key]), default=None)
        return self._policies[best] if best else None


def policy_id(policy: Json) -> str:
    key = key_of(policy)
    stored = labels_of(policy).get(wire.policy_marks(key.namespace).id_label)
    return stored or names.permanent_id(policy["metadata"].get("uid") or str(key))


def claim_of(obj: Json) -> Key | None:
    """The policy that a template or a binding says it belongs to."""
    annotations = annotations_of(obj)
    if name := annotations.get(wire.POLICY.name_annotation):
        return Key(annotations.get(wire.POLICY.namespace_annotation, ""), name)
    return Key("", name) if (name := annotations.get(wire.CLUSTER_POLICY.name_annotation)) else None


def claim_marks(policy: Json | None) -> tuple[dict[str, str], dict[str, str]]:
    """The labels and annotations of an object that the policy has claimed."""
    if policy is None:
        return {}, {}
    key = key_of(policy)
    marks = wire.policy_marks(key.namespace)
    namespace = {marks.namespace_annotation: key.namespace} if key.namespace else {}
    return {marks.id_label: policy_id(policy)}, {marks.name_annotation: key.name, **namespace}


def with_claim(obj: Json, policy: Json | None, *, awaits: str = "") -> Json:
    """The object with this policy's marks and no other's. `awaits` is the digest at which a Lazy policy waits."""
    labels, annotations = claim_marks(policy)
    metadata = {
        **obj["metadata"],
        "labels": _without(labels_of(obj), CLAIM_LABELS) | labels,
        "annotations": _without(annotations_of(obj), CLAIM_ANNOTATIONS)
        | annotations
        | ({wire.AWAITS_CHANGE: awaits} if awaits else {}),
    }
    return {**obj, "metadata": {field: value for field, value in metadata.items() if value != {}}}


def claim_patch(before: Json, after: Json) -> Json | None:
    """A merge patch for the marks that differ, if any do."""
    changes = {
        field: {name: read(after).get(name) for name in marks if read(before).get(name) != read(after).get(name)}
        for field, read, marks in (
            ("labels", labels_of, CLAIM_LABELS),
            ("annotations", annotations_of, CLAIM_ANNOTATIONS),
        )
    }
    return {"metadata": changes} if any(changes.values()) else None


def template_digest(template: Json) -> str:
    """Changes when the user changes the template, and not when we claim it or write its status."""
    marks = [_without(labels_of(template), CLAIM_LABELS), _without(annotations_of(template), CLAIM_ANNOTATIONS)]
    content = canonical_json({**template, "metadata": marks, "status": None})
    return hashlib.blake2b(content.encode(), digest_size=8).hexdigest()


def is_lazy(policy: Json) -> bool:
    return bool(dig(policy, "spec", "activationPreference") == "Lazy")


def _without(mapping: dict[str, str], keys: tuple[str, ...]) -> dict[str, str]:
    return {key: value for key, value in mapping.items() if key not in keys}
