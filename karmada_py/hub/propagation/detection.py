"""What a template's binding should say, before it is placed: its policy, its needs, and who depends on it."""

from collections.abc import Mapping
from typing import NamedTuple

from karmada_py.api import kinds, wire
from karmada_py.api.objects import Json, Key, annotations_of, canonical_json, dig, is_deleting
from karmada_py.api.works import manifest_of
from karmada_py.errors import InputError, explain_failure
from karmada_py.hub.propagation.dependencies import parent_key, required_by, with_lingering
from karmada_py.hub.propagation.sources import Sources
from karmada_py.hub.propagation.templates import UNREADABLE, TemplateRef
from karmada_py.hub.state import HubState
from karmada_py.placement.bindings import binding_key, with_annotation
from karmada_py.placement.claims import claim_of, is_lazy, template_digest, with_claim
from karmada_py.placement.drafting import bare_binding, build_binding
from karmada_py.workloads.registry import interpreting


class Draft(NamedTuple):
    template: Json  # With the marks that it should carry.
    policy: Json | None
    binding: Json | None = None  # None if it should have none yet.
    frozen: str = ""  # Why the placement and the Works must stay as they are, if they must.


class Detector:
    def __init__(self, state: HubState, sources: Sources) -> None:
        self._state = state
        self._sources = sources

    def template_ref(self, key: Key, stored: Json | None, works: Mapping[str, Json]) -> TemplateRef | None:
        """Whose binding this is."""
        refs = self._sources.templates.sharing_binding(key)
        if stored:
            return self._in_use(TemplateRef.named_by({**stored["spec"]["resource"], "namespace": key.namespace}), refs)
        for work in works.values():
            if not is_deleting(work) and (manifest := manifest_of(work)):
                return self._in_use(TemplateRef.of(manifest), refs)
        claimed = filter(self._is_selected, refs) if len(refs) > 1 else ()
        return next(iter([*claimed, *refs]), None)

    def _in_use(self, ref: TemplateRef, namesakes: list[TemplateRef]) -> TemplateRef:
        """The same object in another API version, if policies or the server have moved on to that."""
        templates = self._sources.templates
        others = [each for each in namesakes if each.is_other_version_of(ref)]
        if not others or not templates.knows(ref.type) or self._is_selected(ref):
            return ref
        selected = next(filter(self._is_selected, others), None)
        if not templates.serves(ref.type):
            return selected or others[0]
        return selected if selected and templates.get(ref) else ref

    def _is_selected(self, ref: TemplateRef) -> bool:
        template = self._sources.templates.get(ref)
        return bool(template and self._sources.policies.claimant(template))

    def draft(self, template: Json, stored: Json | None, works: Mapping[str, Json]) -> Draft:
        if stored and _is_of_namesake(stored, template):
            stored = _adopted(stored, template)
        policy = self._sources.policies.claimant(template, claim_of(stored) if stored else None)
        parents = self._parents(binding_key(template), stored)
        if stored is None and policy and (awaited := _awaited_digest(template, policy)):
            if not parents:
                return Draft(with_claim(template, policy, awaits=awaited), policy)
            policy = None
        claimed = with_claim(template, policy)
        if stored is None and policy is None and not parents:
            return Draft(claimed, None)
        try:
            if UNREADABLE in template:
                raise InputError(template[UNREADABLE])
            previous = stored or self._recovered(template, works)
            binding, frozen = self._binding(template, policy, previous, is_new=stored is None, is_needed=bool(parents))
            if stored:
                binding = with_lingering(binding, stored, template, works, self._state)
            return Draft(claimed, policy, required_by(binding, parents), frozen)
        except Exception as error:
            return frozen_draft(claimed, policy, stored, explain_failure(error))

    def _binding(
        self, template: Json, policy: Json | None, previous: Json | None, *, is_new: bool, is_needed: bool
    ) -> tuple[Json, str]:
        has_policy = previous is not None and not is_new and "placement" in previous["spec"]
        if previous and has_policy and (policy is None or is_lazy(policy)):
            if annotations_of(previous).get(wire.TEMPLATE_DIGEST) == template_digest(template):
                return with_claim(previous, policy), ""
            if policy is None and not is_needed:
                return with_claim(previous, None), "No policy claims the template, so its changes are not propagated."
        if policy is None:
            return with_claim(bare_binding(template, previous), None), ""
        interpreter = self._sources.interpreters.get(template)
        return build_binding(template, policy, interpreter, previous, self._sources.priority_for(policy)), ""

    def _recovered(self, template: Json, works: Mapping[str, Json]) -> Json | None:
        """If a binding was deleted and its template was not, its Works still say where everything is."""
        copies = {
            cluster: manifest
            for cluster, work in sorted(works.items())
            if not is_deleting(work) and (manifest := manifest_of(work)) and is_copy_of(template, work)
        }
        if not copies:
            return None
        binding, interpreter = bare_binding(template, None), self._sources.interpreters.get(template)
        if claim_of(template):
            with interpreting(template):
                counts = {cluster: interpreter.replicas(manifest) for cluster, manifest in copies.items()}
            binding["spec"]["clusters"] = [
                {"name": name} | ({"replicas": n} if n else {}) for name, n in counts.items()
            ]
        if kinds.JOB.matches(template) and dig(template, "spec", "completions"):
            parts = {cluster: dig(manifest, "spec", "completions") for cluster, manifest in copies.items()}
            return with_annotation(binding, wire.JOB_COMPLETIONS, canonical_json(parts))
        return binding

    def _parents(self, key: Key, stored: Json | None) -> list[Json]:
        """The bindings that need this one. One that is being recreated is stood in for by what it last needed."""
        parents = {
            each: parent for each in self._state.bindings_by["needs", key] if (parent := self._state.bindings.get(each))
        }
        for entry in dig(stored, "spec", "requiredBy", default=()):
            each = parent_key(entry)
            works = (self._state.works.get(work) for work in self._state.works_by[each])
            if stored and each not in self._state.bindings and any(work and not is_deleting(work) for work in works):
                parents[each] = {
                    "metadata": each._asdict(),
                    "spec": {**stored["spec"], "clusters": entry.get("clusters")},
                }
        return [parents[each] for each in sorted(parents)]


def frozen_draft(template: Json, policy: Json | None, stored: Json | None, problem: str) -> Draft:
    """The binding as it is, or an empty one, to carry the condition that says what is wrong."""
    return Draft(template, policy, with_claim(stored or bare_binding(template, None), policy), problem)


def may_serve(binding: Json, template: Json) -> bool:
    """False for a binding that is going, or that went with an earlier object of the same name."""
    return not is_deleting(binding) and (is_orphan(binding) or not _is_of_namesake(binding, template))


def is_orphan(binding: Json) -> bool:
    """Its template was deleted with `--cascade=orphan`, so its copies are to stay."""
    return not dig(binding, "metadata", "ownerReferences") and not is_deleting(binding)


def _is_of_namesake(binding: Json, template: Json) -> bool:
    return dig(binding, "spec", "resource", "uid") not in (None, template["metadata"]["uid"])


def _adopted(orphan: Json, template: Json) -> Json:
    # With no digest, since the rest of its spec is still the old template's.
    return with_annotation(bare_binding(template, orphan), wire.TEMPLATE_DIGEST, None)


def is_copy_of(template: Json, work: Json) -> bool:
    """False for a Work left by an earlier object of the same name."""
    uid = template["metadata"]["uid"]
    return bool(annotations_of(manifest_of(work) or {}).get(wire.TEMPLATE_UID, uid) == uid)


def _awaited_digest(template: Json, policy: Json) -> str:
    """A Lazy policy that finds a template already there waits for its next change."""
    if not is_lazy(policy):
        return ""
    digest = template_digest(template)
    if claim_of(template):
        return digest if annotations_of(template).get(wire.AWAITS_CHANGE) == digest else ""
    return digest if template["metadata"]["creationTimestamp"] < policy["metadata"]["creationTimestamp"] else ""
