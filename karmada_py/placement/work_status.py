"""What the hub knows of a workload's copy in one member."""

import contextlib
from collections.abc import Container, Mapping
from typing import NamedTuple

from karmada_py.api import wire
from karmada_py.api.objects import Json, dig
from karmada_py.api.views import Binding, CopyStatus, Template, Work
from karmada_py.workloads.endings import has_ended
from karmada_py.workloads.interpreter import Interpreter
from karmada_py.workloads.progress import SERVING_COUNTS, serving_replicas


class MemberCopy(NamedTuple):
    awaited: bool = False  # The member is reachable and has yet to answer the Work as it now stands.
    applied: bool = False
    health: str = wire.UNKNOWN
    message: str = ""  # Why it is not applied.
    status: Json | None = None
    failed: bool = False  # Not applied because of an error, as opposed to not yet.
    has_work: bool = False  # One that is not being deleted.
    reachable: bool = True
    replicas: int | None = None  # What that Work was last sent, if the kind has a count.

    @classmethod
    def reported(cls, report: CopyStatus) -> "MemberCopy":
        """As a binding's status has it, for those who do not read Works."""
        return cls(applied=report.applied, health=report.health, message=report.message, status=report.status)

    @property
    def healthy(self) -> bool:
        return self.health == wire.HEALTHY

    @property
    def known_idle(self) -> bool:
        """Whether its member says that it serves nothing."""
        return self.health == wire.UNHEALTHY and not any(dig(self.status, count) for count in SERVING_COUNTS)

    @property
    def ready(self) -> int | None:
        """How many of its replicas serve. None if its member has not said."""
        if self.healthy:
            return self.replicas
        count = serving_replicas(self.status) if self.health == wire.UNHEALTHY else None
        return None if count is None else min(count, self.replicas or 0)

    @property
    def outdated_pods(self) -> int:
        """How many of its pods are not known to be of its latest template."""
        pods, updated = (dig(self.status, name, default=0) for name in ("replicas", "updatedReplicas"))
        return pods - updated if type(pods) is type(updated) is int else 0

    def failing(self, reason: str) -> "MemberCopy":
        """For a Work that could not be brought up to date, and so describes an older copy."""
        return self._replace(awaited=False, applied=False, health=wire.UNKNOWN, message=reason, failed=True)


def reported_copies(binding: Binding) -> dict[str, MemberCopy]:
    return {name: MemberCopy.reported(report) for name, report in binding.reports.items()}


def read_copies(
    binding: Binding, works: Mapping[str, Work], reachable: Container[str], interpreter: Interpreter
) -> dict[str, MemberCopy]:
    """One for each Work, and for each finished part of a job, which still counts after its cluster has left."""
    copies = {
        name: _read_copy(work, dispatched_replicas(work, interpreter), reachable=name in reachable)
        for name, work in works.items()
    }
    for name, report in binding.reports.items():
        if not (name in copies and copies[name].applied) and has_ended(binding.resource, report.status):
            ended = copies.get(name, MemberCopy())._replace(awaited=False, failed=False, message="")
            copies[name] = ended._replace(applied=True, health=report.health, status=report.status)
    return copies


def dispatched_replicas(work: Work, interpreter: Interpreter) -> int | None:
    with contextlib.suppress(Exception):  # Rendering meets the same error, and reports it.
        if stated := work.annotations.get(wire.DISPATCHED_REPLICAS):
            return int(stated)
        if work.manifest and type(count := interpreter.replicas(work.manifest.raw)) is int:
            return count
    return None


def runs_current_template(work: Work, template: Template) -> bool:
    """Whether its member has rolled out the template as it now stands."""
    sent = work.manifest and work.manifest.annotations.get(wire.TEMPLATE_GENERATION)
    return sent in (None, str(template.generation)) and _read_copy(work, None, reachable=True).healthy


def _read_copy(work: Work, replicas: int | None, *, reachable: bool) -> MemberCopy:
    if work.deleting:
        return MemberCopy(message="waiting for an earlier copy to be removed")
    reflected = next(iter(work.manifest_statuses), {})
    status = reflected.get("status")
    if status and not reachable:
        status = {field: value for field, value in status.items() if field not in SERVING_COUNTS}
    copy = MemberCopy(status=status, has_work=True, reachable=reachable, replicas=replicas)
    if work.suspended and not work.only_observes:
        return copy._replace(message="dispatch is suspended")
    if (answer := work.answer) is None:
        waiting = "waiting for the member" if reachable else "the cluster is not ready"
        return copy._replace(awaited=reachable, message=waiting)
    health = (reachable and reflected.get("health")) or wire.UNKNOWN
    if answer["status"] == "True":
        return copy._replace(applied=True, health=health)
    # What a refused update has left running is not what was asked for, so it can be unhealthy but never healthy.
    return copy.failing(answer.get("message", ""))._replace(health=health if health == wire.UNHEALTHY else wire.UNKNOWN)
