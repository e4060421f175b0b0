"""What each situation needs written, up to the binding itself. `dispatch` and `status` take it from there."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from karmada_py.api import wire
from karmada_py.api.objects import Json
from karmada_py.api.views import Binding, Policy, Template, Work
from karmada_py.placement import removal, rollout, storage
from karmada_py.placement.binding.builder import bare_binding, with_completions
from karmada_py.placement.binding.classify import Orphaned
from karmada_py.placement.binding.observation import Observation
from karmada_py.placement.binding.portions import with_ordinals
from karmada_py.placement.removal import Removal
from karmada_py.placement.scheduler.decide import Outcome
from karmada_py.placement.work_status import MemberCopy


class LogLine(NamedTuple):
    what: str
    cause: str
    clusters: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Plan:
    """For a managed binding. If its write fails, nothing that follows from it happens."""

    template: Template
    marked: Template  # With its policy's marks.
    policy: Policy | None
    stored: Binding | None
    binding: Binding  # It carries the stored one's resourceVersion.
    works: Mapping[str, Work]
    copies: Mapping[str, MemberCopy] = field(default_factory=dict)  # By those Works, before any is written.
    outcome: Outcome = field(default_factory=Outcome)
    is_new: bool = False  # No member can have a copy yet.
    frozen: str = ""  # Why its Works must stay as they are, if they must.
    settles_at: float = 0  # If set, nothing is sent before then.
    rollout: Json | None = None  # For its status, and what each cluster is rendered from, if it has stages.
    inputs_digest: str = ""  # Then that of its inputs as they are now,
    rollout_due: float = math.inf  # and when time alone takes the rollout further.
    waiting: Sequence[str] = ()  # After the dispatch: the clusters whose update waits its turn.

    @property
    def changes_binding(self) -> bool:
        return not says_the_same(self.binding, self.stored)

    def log_lines(self) -> Iterator[LogLine]:
        """One for a new placement, and one for each eviction that begins."""
        binding, stored, decision = self.binding, self.stored or Binding({}), self.outcome.decision
        if decision and decision.applies and binding.shares != stored.shares:
            yield LogLine("placed", self.outcome.eviction or str(decision.trigger), format_shares(binding.shares))
        for name, task in binding.tasks.items():
            if name not in stored.tasks or stored.tasks[name].producer != task.producer:
                yield LogLine("evicting", task.reason, format_shares({name: task.replicas}))


def format_shares(shares: Mapping[str, int]) -> str:
    return ", ".join(f"{name}={count}" if count else name for name, count in shares.items())


def says_the_same(binding: Binding, stored: Binding | None) -> bool:
    def essence(each: Binding) -> tuple[object, ...]:
        return each.spec, each.labels, each.annotations, each.finalizers, each.owners

    return stored is not None and essence(binding) == essence(stored)


def advanced(
    binding: Binding, template: Template, works: Mapping[str, Work], copies: Mapping[str, MemberCopy], now: float
) -> Binding:
    """The binding with its moves taken a step further, and without the tasks whose copies have gone."""
    binding = with_ordinals(with_completions(rollout.next_step(binding, copies, now), template), works, copies)
    left_behind = storage.left_behind(binding, works, copies)
    if discarded := binding.listed(wire.DISCARD_IN):  # The wish must not outlast what it was about.
        binding = binding.annotated(wire.DISCARD_IN, ",".join(name for name in discarded if name in left_behind))
    finished = [
        name
        for name, task in binding.tasks.items()
        if name in left_behind
        or (
            name not in binding.shares
            and (name in binding.targets or not copies.get(name, MemberCopy()).has_work)
            and removal.end_of_eviction(binding, task, copies, now)
        )
    ]
    return (
        binding.with_tasks(task for name, task in binding.tasks.items() if name not in finished)
        if finished
        else binding
    )


class Adoption(NamedTuple):
    works: Sequence[Work]  # First, or they would be taken for an earlier template's, and deleted.
    binding: Binding


def plan_adoption(orphaned: Orphaned, works: Mapping[str, Work]) -> Adoption:
    """Changes whose they are, and nothing else. The server must first have confirmed that the template lives."""
    template, orphan = orphaned.template, orphaned.orphan
    handed_over = [
        work.carrying(work.manifest.annotated(wire.TEMPLATE_UID, template.uid))
        for work in works.values()
        if work.manifest and not work.deleting and not work.is_copy_of(template)
    ]
    digest = orphan.annotations.get(wire.TEMPLATE_DIGEST) if orphan.template_uid == template.uid else None
    return Adoption(handed_over, bare_binding(template, orphan).annotated(wire.TEMPLATE_DIGEST, digest))


class Cleanup(NamedTuple):
    removals: Sequence[Removal] = ()
    binding: Binding | None = None  # To be deleted next or, if it is going already, let go.
    cache_lags: bool = False


def plan_cleanup(seen: Observation, live_template: Template | None, live_binding: Binding | None) -> Cleanup:
    """The two are as the server gave them just now, the template first: a cache is no ground for deleting."""
    stored = seen.stored
    if live_template and "orphan" in live_template.finalizers:
        return Cleanup()
    if (
        live_template
        and not live_template.deleting
        and (stored is None or stored.template_uid in ("", live_template.uid))
    ):
        return Cleanup(binding=stored) if stored and stored.deleting else Cleanup(cache_lags=True)
    if live_binding and live_binding.is_orphan:
        return Cleanup(cache_lags=True)
    return Cleanup(removal.of_deleted_template(seen.works.values(), live_template), stored)
