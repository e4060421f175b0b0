"""A divided workload's `maxUnavailable` holds for the fleet, and its rolling update ends even with no room to surge.

The strategy is sent as written wherever that does both. Otherwise the allowance is worked out on the total and handed
from cluster to cluster. Each grant stands on its Work until the member has rolled out, so a new leader knows of it.
A Work that is made anew may find older pods in its member, so it stays suspended until the member has said.
"""

from collections.abc import Callable, Mapping, Set
from typing import NamedTuple

from karmada_py.api import kinds, wire
from karmada_py.api.objects import Json, clone, dig
from karmada_py.api.views import Binding, Template, Work
from karmada_py.placement.work_status import MemberCopy
from karmada_py.workloads.kinds.declared import TEMPLATE_GENERATION
from karmada_py.workloads.progress import is_current


class Bounds(NamedTuple):
    surge: int
    unavailable: int


class Surge(NamedTuple):
    has_room: bool  # For one more pod.
    is_pending: bool  # One of its pods cannot be scheduled.


def rolls(template: Template) -> bool:
    """Whether its members replace its pods a few at a time."""
    if kinds.DEPLOYMENT.matches(template.raw):
        return bool(dig(template.spec, "strategy", "type") != "Recreate")
    return kinds.STATEFUL_SET.matches(template.raw) and dig(template.spec, "updateStrategy", "type") != "OnDelete"


def bounds(manifest: Template, replicas: int) -> Bounds:
    """Rounded as the kind's own controller rounds them."""
    is_deployment = kinds.DEPLOYMENT.matches(manifest.raw)
    stated = dig(manifest.spec, "strategy" if is_deployment else "updateStrategy", "rollingUpdate", default={})

    def pods(value: int | str, *, round_up: bool) -> int:
        return value if isinstance(value, int) else (int(value.rstrip("%")) * replicas + 99 * round_up) // 100

    surge = pods(stated.get("maxSurge", "25%"), round_up=True) if is_deployment else 0
    unavailable = pods(stated.get("maxUnavailable", "25%" if is_deployment else 1), round_up=False)
    return Bounds(surge, min(replicas, unavailable or int(not surge)))


def needs_turns(binding: Binding, template: Template) -> bool:
    """Whether its clusters together could take down more pods than the manifest allows."""
    each = (bounds(template, replicas).unavailable for replicas in binding.shares.values())
    return sum(each) > bounds(template, binding.replicas or 0).unavailable


class _Part(NamedTuple):
    """One cluster's copy, beside what it is about to be sent."""

    written: Bounds
    unready: int
    outdated: bool  # It has yet to be sent the new pod template.
    rolling: bool  # Its member has pods of an earlier one.
    settled: bool  # Its member has seen it as it stands.
    granted: int | None  # Until it has rolled out.
    reachable: bool

    @classmethod
    def of(cls, sent: Work, before: Template, after: Template, copy: MemberCopy) -> "_Part":
        replicas = after.spec.get("replicas", 1)
        rolling = copy.outdated_pods > _partition(before)
        settled = copy.applied and is_current(copy.status)
        grant = sent.annotations.get(wire.ALLOWANCE, "")
        has_rolled_out = settled and copy.healthy and not rolling
        return cls(
            written=bounds(after, replicas),
            unready=max(0, replicas - _available(copy)),
            outdated=_may_be_older(copy, sent, after) if sent.is_unwritten else _replaces_pods(before, after),
            rolling=rolling,
            settled=settled,
            granted=int(grant) if grant.isdecimal() and not has_rolled_out else None,
            reachable=copy.reachable,
        )

    @property
    def is_active(self) -> bool:
        return self.outdated or self.rolling or self.granted is not None

    def can_surge(self, surge: Surge) -> bool:
        has_room = surge.has_room or self.rolling or not self.outdated
        return bool(self.written.surge) and has_room and not surge.is_pending

    @property
    def in_use(self) -> int:
        """How many of its pods may be down for what it has been sent already."""
        if self.granted is not None:
            return self.granted
        return self.written.unavailable if self.rolling or not (self.settled or self.outdated) else 0


def paced(
    binding: Binding,
    template: Template,
    sent: Mapping[str, Work],
    wanted: Mapping[str, Work],
    copies: Mapping[str, MemberCopy],
    surge_in: Callable[[str], Surge],
) -> dict[str, Work | None]:
    """The Works to send in place of some of `wanted`. None for a cluster that must keep its pod template for now."""
    parts = {
        name: _Part.of(sent[name], before, work.manifest, copies[name])
        for name, work in wanted.items()
        if name in sent and (before := sent[name].manifest) and work.manifest and work.manifest.spec.get("replicas", 1)
    }
    if not (active := {name: part for name, part in parts.items() if part.is_active}):
        return {}
    leaving = [  # They are sent no new template, but go on rolling to the one that they have.
        _Part.of(work, work.manifest, work.manifest, copies[name])
        for name, work in sent.items()
        if name not in wanted and work.manifest and _may_roll(work, copies.get(name, MemberCopy()))
    ]
    total = binding.replicas or 0
    allowed = bounds(template, total).unavailable
    surging = {name for name, part in active.items() if part.can_surge(surge_in(name))}
    taken = sum(part.in_use for part in leaving if part.reachable)
    as_written = taken + sum(part.written.unavailable for part in parts.values())
    keeps_bound = as_written <= allowed and not needs_turns(binding, template)
    can_roll = not allowed or all(part.written.unavailable or name in surging for name, part in active.items())
    if keeps_bound and can_roll and all(part.granted is None for part in active.values()):
        return {}

    spare = sum(map(_available, copies.values())) - (total - allowed)
    spare -= sum(max(0, part.in_use - part.unready) for part in (*parts.values(), *leaving) if part.reachable)
    grants = _share_out(active, surging, allowed, max(0, spare))
    return {
        name: _granted(wanted[name], grant) if grant or _may_go_without(active[name], name in surging) else None
        for name, grant in grants.items()
    }


def _may_roll(work: Work, copy: MemberCopy) -> bool:
    """A suspension stops no update that the member has begun."""
    return bool(copy.replicas and (copy.outdated_pods or not work.suspended))


def _replaces_pods(before: Template, after: Template) -> bool:
    return before.spec.get("template") != after.spec.get("template") or _partition(after) < _partition(before)


def _may_be_older(copy: MemberCopy, sent: Work, manifest: Template) -> bool:
    """Overrides have no generation to go by."""
    is_overridden = not sent.annotations.keys().isdisjoint((wire.APPLIED_OVERRIDES, wire.APPLIED_CLUSTER_OVERRIDES))
    has = str(dig(copy.status, TEMPLATE_GENERATION))
    return bool(sent.manifest_statuses) and (is_overridden or has != manifest.annotations.get(wire.TEMPLATE_GENERATION))


def _share_out(active: Mapping[str, _Part], surging: Set[str], allowed: int, spare: int) -> dict[str, int]:
    """`spare` are the available pods that the fleet can do without. One that is down anyway costs none to replace."""
    grants = {name: min(part.in_use, allowed) for name, part in active.items()}  # A smaller total allows fewer.
    for name in sorted(active, key=lambda name: (name in surging, active[name].granted is None, name)):
        part, free = active[name], max(0, active[name].unready - grants[name])
        asked = max(part.written.unavailable, name not in surging) - grants[name]
        if part.reachable and (more := min(asked, allowed - sum(grants.values()), free + spare)) > 0:
            grants[name], spare = grants[name] + more, spare - max(0, more - free)
    return grants


def _may_go_without(part: _Part, can_surge: bool) -> bool:
    return can_surge or (bool(part.written.surge) and not part.outdated)


def _granted(work: Work, grant: int) -> Work:
    if work.manifest and kinds.DEPLOYMENT.matches(work.manifest.raw):
        manifest: Json = clone(work.manifest.raw)
        manifest["spec"].setdefault("strategy", {}).setdefault("rollingUpdate", {})["maxUnavailable"] = grant
        work = work.carrying(Template(manifest))
    return work.annotated(wire.ALLOWANCE, str(grant))


def _available(copy: MemberCopy) -> int:
    """No more than it has been told to keep."""
    return min(int(dig(copy.status, "availableReplicas", default=0)), copy.replicas or 0)


def _partition(manifest: Template) -> int:
    return int(dig(manifest.spec, "updateStrategy", "rollingUpdate", "partition", default=0))
