"""Other schedulers' pods: those on nodes, which ours may preempt, and those that may take room from under ours."""

from collections import Counter, deque
from collections.abc import Iterator
from typing import NamedTuple

from karmada_py.api.objects import Key
from karmada_py.api.quantity import Amounts
from karmada_py.fit.demand import Demand
from karmada_py.fit.state import NodeState
from karmada_py.nodes.cache.amounts import add_to, excess, summed
from karmada_py.nodes.cache.groups import GroupSpec
from karmada_py.nodes.cache.model import Job, Queue, Task
from karmada_py.nodes.cache.pods import Pod

_LINGER_SECONDS = 0.5  # Pods come in bursts, so one that has just been bound stands for one that we have yet to see.


class ForeignPods:
    """Those on nodes. So that plugins can judge it as a victim, each is in a job for its namespace and priority."""

    def __init__(self) -> None:
        self.tasks: dict[str, Task] = {}
        self._jobs: dict[tuple[str, int], Job] = {}
        self._queue = Queue("")
        self._showing_volcano: set[str] = set()

    @property
    def volcano_runs(self) -> bool:
        return bool(self._showing_volcano)

    def below(self, priority: int) -> Iterator[Task]:
        return (task for job in self._jobs.values() if job.priority < priority for task in job.tasks.values())

    def put(self, pod: Pod) -> Task:
        if (task := self.tasks.get(pod.uid)) is None:
            if (key := (pod.key.namespace, pod.priority)) not in self._jobs:
                self._jobs[key] = Job(Key(key[0], ""), GroupSpec(), self._queue, grouped=False, priority=pod.priority)
            task = self.tasks[pod.uid] = self._jobs[key].tasks[pod.uid] = Task(pod, self._jobs[key])
        task.pod = pod
        if pod.shows_volcano:
            self._showing_volcano.add(pod.uid)
        return task

    def remove(self, uid: str) -> Task | None:
        self._showing_volcano.discard(uid)
        if task := self.tasks.pop(uid, None):
            del task.job.tasks[uid]
            if not task.job.tasks:
                del self._jobs[task.job.key.namespace, task.job.priority]
        return task


class _Likeness(NamedTuple):
    demand: Demand
    priority: int
    wants_devices: bool


class ForeignPendingPods:
    """Those that wait for a node. Their scheduler cannot see the room that we are about to take."""

    def __init__(self) -> None:
        self._waiting: dict[str, _Likeness] = {}
        self._lingering: deque[tuple[float, _Likeness]] = deque()
        self._counts = Counter[_Likeness]()

    def __bool__(self) -> bool:
        return bool(self._counts)

    @property
    def want_devices(self) -> bool:
        return any(each.wants_devices for each in self._counts)

    def add(self, pod: Pod) -> None:
        likeness = _Likeness(pod.demand, pod.priority, pod.wants_devices)
        if (earlier := self._waiting.get(pod.uid)) != likeness:
            self._waiting[pod.uid] = likeness
            self._counts[likeness] += 1
            if earlier:
                self._counts -= Counter([earlier])

    def remove(self, uid: str, now: float) -> None:
        if likeness := self._waiting.pop(uid, None):
            self._lingering.append((now + _LINGER_SECONDS, likeness))

    def expire(self, now: float) -> None:
        gone = Counter[_Likeness]()
        while self._lingering and self._lingering[0][0] <= now:
            gone[self._lingering.popleft()[1]] += 1
        if gone:
            self._counts -= gone

    def contest(self, pod: Pod, node: NodeState, *, unseen: Amounts) -> bool:
        """Whether those that rank with our pod could be sent to its node, and overfill it.

        `node` has our pod on it. `unseen` is what their scheduler takes to be free there, though it is not.
        """
        wanted, seems_free = Amounts(), summed(node.free, unseen)
        for (demand, priority, _), count in self._counts.items():
            if priority >= pod.priority and not (
                excess(demand.requests, seems_free) or demand.nodes.refusal(node.machine)
            ):
                add_to(wanted, demand.requests, count)
        return not excess(wanted, node.free).keys().isdisjoint(pod.demand.requests)
