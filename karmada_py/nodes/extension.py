"""The contract of a node plugin. Subclass `NodePlugin` and define the methods for the points that it joins.

Plugins are asked tier by tier, and in a tier in listed order. They do no I/O, and change nothing but their own state.
Nodes are given as `rows`, a numpy array of numbers that `labels` and `free` take.

    job_order(job), queue_order(queue), task_order(task), namespace_order(name)
        A sort key; lower goes first. Keys that cannot be compared go by the names of their types.
    job_valid(job) -> Refusal | None
    job_enqueueable(job), job_pipelined(job) -> Vote
        In a tier any REJECT decides, then any PERMIT, then the next tier is asked. The default is yes.
    job_ready(job) -> bool
        All must agree before anything of the job is bound.
    job_starving(job) -> bool
        Whether it may take others' room. The first tier that has this decides.
    allocatable(task) -> Refusal | None
        Whether its queue may have it.
    predicate(task, rows) -> Iterable[Exclusion]
        Asked about the rows where the pod fits. It sees simulated placements and evictions.
    must_wait(task, row) -> bool
        Whether a pod that is leaving has to be gone first.
    best_nodes(task, rows) -> rows
        Narrows the choice before scoring.
    node_order(task, rows) -> scores or None
        Summed over plugins. The highest wins, and then the first name.
    preemptable(task, victim), reclaimable(task, victim) -> Vote
        A victim needs one PERMIT and no REJECT, in all tiers. Earlier victims have already been taken off.
        `preemptable` is asked about another job of equal priority only if `drf` or `tdm` has it enabled too.
    victim_group(victim) -> list[Task]
        Who must go with it. All whom any plugin names go.
    victim_tasks() -> list[Task]
    target_job(jobs), reserve_nodes()
        Only the first plugin that has `target_job` is asked.
"""

from collections.abc import Mapping
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from karmada_py.fit.refusal import Refusal
from karmada_py.fit.table import Ints, Mask
from karmada_py.nodes.arguments import Arguments

if TYPE_CHECKING:
    from karmada_py.nodes.session import Session


class Vote(Enum):
    REJECT = -1
    ABSTAIN = 0
    PERMIT = 1


class Exclusion(NamedTuple):
    excluded: Mask
    """One entry for each of the rows asked about."""

    why: Refusal


class NodePlugin:
    session: "Session"

    def __init__(self, arguments: Arguments) -> None:
        """Called once. Raise `arguments.error(...)` for a wrong value."""

    def open(self, session: "Session") -> None:
        """Called at the start of each cycle."""
        self.session = session

    def labels(self, row: int) -> Mapping[str, str]:
        """The labels of a node. Its name is under `metadata.name`."""
        return self.session.cluster.table.states[row].machine.labels

    def free(self, resource: str, rows: Ints) -> Ints:
        """What each node will have free, with CPU in millicores."""
        return self.session.cluster.table.free(resource)[rows]
