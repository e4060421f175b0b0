"""Which situation a binding is in and, if it is managed, what its template and policy would have it say."""

from dataclasses import dataclass
from typing import TypeAlias

from karmada_py.api import wire
from karmada_py.api.views import Binding, Policy, Template, TemplateRef
from karmada_py.api.views.policy import policy_of
from karmada_py.errors import InputError, explain_failure
from karmada_py.placement import rollout
from karmada_py.placement.binding import dependencies
from karmada_py.placement.binding.builder import bare_binding, build_binding, with_needs
from karmada_py.placement.binding.claims import with_claims
from karmada_py.placement.binding.network import with_network_topology
from karmada_py.placement.binding.observation import Observation, Rules, Store
from karmada_py.placement.binding.overridden import with_overridden_pods
from karmada_py.placement.binding.policy_matching import marked, template_digest
from karmada_py.placement.binding.recovery import recovered
from karmada_py.placement.binding.revisions import restored, revisions_of, staged_users
from karmada_py.placement.staging.strategy import Strategy
from karmada_py.placement.work_status import read_copies
from karmada_py.workloads.endings import has_ended
from karmada_py.workloads.overrides import Overrides


class Unsynced:
    """The templates of its kind have not been listed yet."""


class Absent:
    """It has no template, and nothing is left to delete."""


@dataclass(frozen=True, slots=True)
class Deleted:
    """Its template seems to be gone, or the binding itself is going. The server must confirm which."""

    ref: TemplateRef


@dataclass(frozen=True, slots=True)
class Orphaned:
    """It outlived a template, and one of that name is here to adopt it and its copies."""

    template: Template
    orphan: Binding


@dataclass(frozen=True, slots=True)
class Unmatched:
    """The template should have no binding: no policy selects it, a Lazy one waits for a change, or it has ended."""

    template: Template
    marked: Template


@dataclass(frozen=True, slots=True, kw_only=True)
class Managed:
    template: Template
    policy: Policy | None  # None for a dependency, or once no policy selects it any more.
    binding: Binding  # With the clusters that it has now.
    frozen: str = ""  # Why the placement and the Works must stay as they are, if they must.


Situation: TypeAlias = Unsynced | Absent | Deleted | Orphaned | Unmatched | Managed


def classify(seen: Observation, store: Store, rules: Rules) -> Situation:
    template, stored = seen.template, seen.stored
    if not seen.synced:
        return Unsynced()
    if template and not template.deleting:
        if stored and stored.is_orphan:
            return Orphaned(template, stored)
        if stored is None or (not stored.deleting and stored.template_uid in ("", template.uid)):
            return _unless_ended(seen, draft(seen, template, store, rules))
    if seen.ref is None or (stored is None and all(work.deleting for work in seen.works.values())):
        return Absent()
    if stored and not stored.deleting and (stored.is_orphan or not store.serves(seen.ref.type, any_version=True)):
        return Absent()  # A kind that is no longer served says nothing of what its users want.
    return Deleted(seen.ref)


def _unless_ended(seen: Observation, found: Unmatched | Managed) -> Unmatched | Managed:
    """With no binding and no Work, the status on the hub is the last record that it has run. A file's says nothing."""
    template, is_recorded = found.template, seen.stored or not all(work.deleting for work in seen.works.values())
    if isinstance(found, Unmatched) or is_recorded or not has_ended(template.raw, template.status):
        return found
    return Unmatched(template, marked(template, found.policy))


def draft(seen: Observation, template: Template, store: Store, rules: Rules) -> Unmatched | Managed:
    """For a template that is known to be the one of the binding and the Works, if there are any."""
    stored = seen.stored
    policy = rules.policies.match(template, policy_of(stored) if stored else None)
    dependents = dependencies.dependents_of(seen.key, stored, store)
    if stored is None and policy and (digest := _awaited_digest(template, policy)):
        if not dependents:
            return Unmatched(template, marked(template, policy, awaits=digest))
        policy = None
    if stored is None and policy is None and not dependents:
        return Unmatched(template, marked(template, None))
    try:
        if template.unreadable:
            raise InputError(template.unreadable)
        binding, frozen = _binding(seen, template, policy, store, rules, is_needed=bool(dependents))
        if binding.stages is not None and not frozen and staged_users(template.ref, store):
            binding = binding.set(Binding.rollout_strategy, None)  # It goes by their rollouts.
        if binding.stages is not None and not frozen:
            Strategy.of(binding.stages)  # A selector that makes no sense freezes it.
            binding = with_pods(binding, *_stable(binding, template, policy, store, rules), store, rules)
        elif binding.placement is not None and not frozen:
            interpreter, clusters = rules.interpreters.get(template.raw), (c.identity for c in rules.clusters.values())
            binding = with_overridden_pods(binding, template, interpreter, rules.overrides, clusters)
        if stored:
            binding = dependencies.with_lingering(binding, stored, template, seen.works, store)
        binding = dependencies.with_those_of_revisions(binding, store) if binding.stages is not None else binding
        binding = dependencies.required_by(binding, dependents)
    except Exception as error:
        binding, frozen = unchanged_binding(template, policy, stored), explain_failure(error)
    return Managed(template=template, policy=policy, binding=binding, frozen=frozen)


def with_pods(binding: Binding, template: Template, overrides: Overrides, store: Store, rules: Rules) -> Binding:
    """The binding, counting the pods of another version of its template."""
    interpreter, clusters = rules.interpreters.get(template.raw), (each.identity for each in rules.clusters.values())
    binding = with_claims(with_needs(binding, template, interpreter), template, store, rules)
    return with_overridden_pods(
        with_network_topology(binding, template, store), template, interpreter, overrides, clusters
    )


def _stable(
    binding: Binding, template: Template, policy: Policy | None, store: Store, rules: Rules
) -> tuple[Template, Overrides]:
    """Room is counted for the stable revision, so that a target that fits nowhere blocks no failover."""
    revision = binding.rollout and revisions_of(binding, store).get(binding.rollout.stable_revision)
    if not (revision and (inputs := revision.inputs)):
        return template, rules.overrides
    return restored(inputs.main, template, policy, rules), rules.overrides.as_of(inputs.main.overrides)


def unchanged_binding(template: Template, policy: Policy | None, stored: Binding | None) -> Binding:
    """The binding as it is, or an empty one, to carry the condition that says what is wrong."""
    return marked(stored or bare_binding(template, None), policy)


def _binding(
    seen: Observation, template: Template, policy: Policy | None, store: Store, rules: Rules, *, is_needed: bool
) -> tuple[Binding, str]:
    stored = seen.stored
    if stored and stored.placement is not None and (policy is None or policy.is_lazy):
        if stored.annotations.get(wire.TEMPLATE_DIGEST) == template_digest(template):
            return marked(stored, policy), ""
        if policy is None and not is_needed:
            return marked(stored, None), "No policy claims the template, so its changes are not propagated."
    previous = stored or recovered(template, seen.works, rules)
    if policy is None:
        return marked(bare_binding(template, previous), None), ""
    interpreter = rules.interpreters.get(template.raw)
    built = build_binding(template, policy, interpreter, previous, rules.priority(policy))
    if previous and not stored:
        built = rollout.without_surge(built, read_copies(built, seen.works, seen.works, interpreter))
    return with_network_topology(with_claims(built, template, store, rules), template, store), ""


def _awaited_digest(template: Template, policy: Policy) -> str:
    """A Lazy policy that finds a template already there waits for its next change."""
    if not policy.is_lazy:
        return ""
    digest = template_digest(template)
    if policy_of(template):
        return digest if template.annotations.get(wire.AWAITS_CHANGE) == digest else ""
    return digest if template.created < policy.created else ""
