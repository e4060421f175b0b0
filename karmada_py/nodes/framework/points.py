"""The extension points. A plugin joins each one whose methods it has; it need not name the Protocol.

Plugins are asked tier by tier, and in a tier in listed order. They do no I/O, and change nothing but their own state.
Nodes are given as `rows`, a numpy array of numbers that `NodePlugin.labels` and `NodePlugin.free` take.
"""

from collections.abc import Iterable, Sequence
from enum import Enum
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

from karmada_py.fit.arrays import Floats, Ints, Mask
from karmada_py.fit.demand import Demand
from karmada_py.fit.refusal import Refusal
from karmada_py.nodes.cache.cluster import Cluster
from karmada_py.nodes.cache.model import Job, Queue, Task
from karmada_py.nodes.framework.bind_steps import BindStep

SortKey: TypeAlias = Any
"""Lower goes first. Keys that cannot be compared go by the names of their types."""


class Vote(Enum):
    REJECT = -1
    ABSTAIN = 0
    PERMIT = 1


class Exclusion(NamedTuple):
    excluded: Mask
    """One entry for each of the rows asked about."""

    why: Refusal


class SessionView(Protocol):
    """What a plugin sees of the cycle."""

    cluster: Cluster
    action: str  # The one that is running.
    jobs: list[Job]  # Those that this cycle tries.
    refusals: dict[Job, Refusal]


@runtime_checkable
class Opening(Protocol):
    def open(self, session: SessionView) -> None:
        """Called at the start of each cycle."""


# Whose turn it is.


@runtime_checkable
class QueueOrder(Protocol):
    def queue_order(self, queue: Queue) -> SortKey: ...


@runtime_checkable
class NamespaceOrder(Protocol):
    def namespace_order(self, namespace: str) -> SortKey: ...


@runtime_checkable
class JobOrder(Protocol):
    def job_order(self, job: Job) -> SortKey: ...


@runtime_checkable
class TaskOrder(Protocol):
    def task_order(self, task: Task) -> SortKey: ...


# Whether a job may go on.


@runtime_checkable
class JobValid(Protocol):
    def job_valid(self, job: Job) -> Refusal | None: ...


@runtime_checkable
class JobEnqueueable(Protocol):
    def job_enqueueable(self, job: Job) -> Vote:
        """In a tier any REJECT decides, then any PERMIT, then the next tier is asked. The default is yes."""


@runtime_checkable
class JobPipelined(Protocol):
    def job_pipelined(self, job: Job) -> Vote:
        """Whether it keeps the room that it has found while it waits. Votes count as in `job_enqueueable`."""


@runtime_checkable
class JobReady(Protocol):
    def job_ready(self, job: Job) -> bool:
        """All must agree before anything of the job is bound."""


@runtime_checkable
class QueueOverused(Protocol):
    def queue_overused(self, queue: Queue) -> Refusal | None:
        """Asked before each job's turn. A refused queue gets no free room and reclaims none; it may still preempt."""


@runtime_checkable
class Allocatable(Protocol):
    def allocatable(self, task: Task) -> Refusal | None:
        """Whether its queue may have this one task."""


@runtime_checkable
class Retrying(Protocol):
    def try_again(self, job: Job) -> bool:
        """Asked when a gang falls short. True if the plugin will now steer it otherwise, so that it is tried afresh."""


# Which node.


@runtime_checkable
class Predicate(Protocol):
    def predicate(self, task: Task, rows: Ints) -> Iterable[Exclusion]:
        """Asked about the rows where the pod fits. It sees simulated placements and evictions."""


@runtime_checkable
class MustWait(Protocol):
    def must_wait(self, task: Task, row: int) -> bool:
        """Whether a pod that is leaving has to be gone first."""


@runtime_checkable
class BestNodes(Protocol):
    def best_nodes(self, task: Task, rows: Ints) -> Ints:
        """Narrows the choice before scoring."""


@runtime_checkable
class NodeOrder(Protocol):
    def node_order(self, task: Task, rows: Ints) -> Floats | None:
        """Summed over plugins. The highest wins, and then the first name."""


@runtime_checkable
class CardPacking(Protocol):
    """Only for the built-in plugins, of which the first is asked."""

    def costs(self, demand: Demand) -> Floats | None:
        """By row, and infinite where the pod does not fit. None in a cluster with no GPU."""

    def card(self, demand: Demand, row: int) -> int:
        """The card to prefer, or -1."""


# Once a node is chosen.


@runtime_checkable
class Reserving(Protocol):
    def reserve(self, task: Task, row: int) -> Refusal | None:
        """Sets something aside for the task, in memory, where later tasks see it. After a refusal the task waits."""

    def unreserve(self, task: Task) -> None:
        """Called, in reverse order, when the task gives up the node, whether or not `reserve` agreed or was reached.

        That is on a refusal, a discarded trial, a failed bind or a new term of leadership, or when the pod ends.
        """


@runtime_checkable
class PreBinding(Protocol):
    def pre_bind(self, task: Task, row: int) -> Sequence[BindStep]:
        """What has to be written for the pod to be bound. Asked when its job is ready, before anything is written."""


@runtime_checkable
class EventHandler(Protocol):
    """Told, after the change, of what a cycle does and undoes. What happens between cycles shows at `open`."""

    def on_allocate(self, task: Task) -> None:
        """The task has begun to count against its job and queue: it was placed, or its eviction was undone."""

    def on_deallocate(self, task: Task) -> None:
        """It has ceased to: it was evicted, or its placement was undone."""


# Taking room from others.


@runtime_checkable
class JobStarving(Protocol):
    def job_starving(self, job: Job) -> bool:
        """Whether it may take others' room. The first tier that has this decides."""


@runtime_checkable
class Preemptable(Protocol):
    def preemptable(self, task: Task, victim: Task) -> Vote:
        """A victim needs one PERMIT and no REJECT, in all tiers. Earlier victims have already been taken off.

        It is asked about another job of equal priority only if `drf` or `tdm` has it enabled too.
        """


@runtime_checkable
class Reclaimable(Protocol):
    def reclaimable(self, task: Task, victim: Task) -> Vote:
        """For a victim in another queue. Votes count as in `preemptable`."""


@runtime_checkable
class VictimGroup(Protocol):
    def victim_group(self, victim: Task) -> list[Task]:
        """Who must go with it. All whom any plugin names go."""


@runtime_checkable
class VictimTasks(Protocol):
    def victim_tasks(self) -> list[Task]:
        """Whom `shuffle` evicts. The first tier that names any decides."""


@runtime_checkable
class TargetJob(Protocol):
    def target_job(self, jobs: list[Job]) -> None:
        """Chooses the job that nodes are set aside for. Only the first plugin that has this is asked."""


@runtime_checkable
class ReserveNodes(Protocol):
    def reserve_nodes(self) -> None: ...
