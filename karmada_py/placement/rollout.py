"""Make before break: what each cluster is sent on the way to a binding's goal.

`spec.clusters` is the goal. A cluster that holds more keeps the surplus under an eviction task, and gives it up only
as replicas become ready elsewhere. A whole copy is given up by `removal`, never here.
"""

from collections.abc import Mapping

from karmada_py.api import kinds
from karmada_py.api.objects import format_time
from karmada_py.api.views import Binding, EvictionTask
from karmada_py.api.views.binding import GRACEFULLY
from karmada_py.placement.work_status import MemberCopy
from karmada_py.workloads.endings import is_job

SCHEDULER = "Scheduler"  # The producer of a task that a change of placement caused.


def moves_by_replica(binding: Binding) -> bool:
    """Whether its replicas can stand in for each other. Those of a gang, a job or a full copy move all at once."""
    return binding.is_divided and binding.replicas is not None and not binding.indivisible and not is_job(binding.kind)


def surplus(binding: Binding, goal: Mapping[str, int], sent: Mapping[str, int]) -> dict[str, int]:
    """What the clusters keep beyond the goal for now. Replicas that the user has scaled away are not kept."""
    dropped = {name: count for name, count in sent.items() if name not in goal}
    if not moves_by_replica(binding):
        return dropped
    moving = sum(task.replicas for task in binding.tasks.values())
    moving += sum(max(0, count - sent.get(name, 0)) for name, count in goal.items())
    beyond = {name: max(0, sent.get(name, 0) - count) for name, count in goal.items()}
    # Tasks keep what they hold: a Work that is suspended, or has yet to be written, may show replicas already given up.
    held = {name: min(beyond[name], task.replicas) for name, task in binding.tasks.items() if name in goal}
    more = _take(moving - sum(held.values()), {name: count - held.get(name, 0) for name, count in beyond.items()})
    return dropped | {name: kept for name, count in more.items() if (kept := count + held.get(name, 0))}


def begin_moves(binding: Binding, sent: Mapping[str, int], reason: str, now: float) -> Binding:
    """The binding with a task for each cluster that was sent more than the goal leaves it."""
    goal = binding.shares
    tasks = {name: task for name, task in binding.tasks.items() if name not in goal}
    for name, count in surplus(binding, goal, sent).items():
        task = binding.tasks.get(name)
        if task is None and name not in goal and name in binding.targets:
            continue  # Another workload still needs it there.
        if task is None or (name in goal and task.producer != SCHEDULER):
            task = _scheduler_task(name, reason, now)
        tasks[name] = task.set(EvictionTask.replicas, count or None)
    return binding if tasks == binding.tasks else binding.with_tasks(tasks.values())


def next_step(binding: Binding, copies: Mapping[str, MemberCopy], now: float) -> Binding:
    """The binding with its tasks brought up to date, so that `dispatched` is what each cluster should run now.

    It goes by the Works, so a goal that a person or another scheduler has written is reached just as gently.
    """
    if binding.placement is None:
        return binding
    sent = {name: copy.replicas or 0 for name, copy in copies.items() if copy.has_work}
    # A Work that someone else deleted is about to be made again, and its copy runs on.
    sent = {name: binding.dispatched[name] for name in binding.tasks.keys() & binding.shares.keys()} | sent
    binding = begin_moves(binding, sent, "PlacementChanged", now)
    if not binding.tasks or not moves_by_replica(binding):
        return binding
    goal, ready = binding.shares, {name: copies.get(name, MemberCopy()).ready for name in sent}
    missing = (binding.replicas or 0) - sum(min(count, ready.get(name) or 0) for name, count in goal.items())
    leaving = {name: task.replicas for name, task in binding.tasks.items() if name in sent and not task.kept}
    serving = _take(missing, {name: min(n, (ready[name] or 0) - goal.get(name, 0)) for name, n in leaving.items()})
    tasks = dict(binding.tasks)
    by_ordinal = kinds.STATEFUL_SET.matches(binding.resource)  # It gives up its last pods, not its unready ones.
    for name, count in leaving.items():
        # Replicas that may be serving, or may yet start in a copy that is going, stay for what is still missing. So do
        # those that a rolling update has taken down: without them it would take down others.
        may_serve = by_ordinal or ready[name] is None or name not in goal or copies[name].outdated_pods
        doubtful = missing - sum(serving.values()) if may_serve else 0
        if not tasks[name].purges_first:
            tasks[name] = tasks[name].set(EvictionTask.replicas, min(count, serving[name] + max(0, doubtful)) or None)
    return binding.with_tasks(task for name, task in tasks.items() if task.replicas or name not in goal)


def loses_ready(binding: Binding, copies: Mapping[str, MemberCopy]) -> bool:
    """Whether sending what it dispatches would take replicas that serve, and that are still needed."""
    ready, dispatched = {name: copy.ready or 0 for name, copy in copies.items()}, binding.dispatched
    kept = sum(min(count, dispatched.get(name, 0)) for name, count in ready.items())
    return moves_by_replica(binding) and kept < min(sum(ready.values()), binding.replicas or 0)


def without_surge(binding: Binding, copies: Mapping[str, MemberCopy]) -> Binding:
    """For shares that were read from Works in the middle of a move. The replicas that serve are the ones that count."""
    total, sent = binding.replicas or 0, binding.shares
    if not moves_by_replica(binding) or sum(sent.values()) <= total:
        return binding
    serving = _take(total, {name: copies[name].ready or 0 for name in sent})
    others = _take(total - sum(serving.values()), {name: count - serving[name] for name, count in sent.items()})
    return binding.with_shares({name: serving[name] + others[name] for name in sent})


def _take(total: int, offered: Mapping[str, int]) -> dict[str, int]:
    taken = {}
    for name, count in sorted(offered.items(), key=lambda offer: (-offer[1], offer[0])):
        taken[name] = max(0, min(count, total))
        total -= taken[name]
    return taken


def _scheduler_task(cluster: str, reason: str, now: float) -> EvictionTask:
    return EvictionTask({}).update(
        {
            EvictionTask.cluster: cluster,
            EvictionTask.producer: SCHEDULER,
            EvictionTask.reason: reason,
            EvictionTask.message: "the placement has changed",
            EvictionTask.purge_mode: GRACEFULLY,
            EvictionTask.created: format_time(now),
        }
    )
