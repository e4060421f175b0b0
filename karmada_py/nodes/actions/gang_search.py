"""Fitting a gang of unequal pods. Taken one by one, a small pod can fill the only node that holds a large one."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from karmada_py.fit.arrays import Floats, Ints
from karmada_py.fit.refusal import Refusal
from karmada_py.nodes.cache.model import Job, Status, Task
from karmada_py.nodes.framework.session import Session
from karmada_py.nodes.framework.statement import Statement

_SPARE_STEPS = 200  # Beyond one for each pod. The problem is bin packing, so the search has to stop somewhere.


def is_worth_searching(session: Session, job: Job, tasks: Sequence[Task]) -> bool:
    return len({_shape(session, task) for task in tasks}) > 1 and _might_fit(session, job, tasks)


def search(session: Session, job: Job, tasks: Sequence[Task], statement: Statement) -> bool:
    """Fills an empty statement with the gang's minimum, going back on choices that lead nowhere, or leaves it empty."""
    levels = [_choices(session, job, tasks)]  # What is left to try for each pod that is placed, and for the next.
    for _ in range(len(tasks) + _SPARE_STEPS):
        while levels and (choice := next(levels[-1], None)) is None:
            levels.pop()
            statement.discard(keeping=max(len(levels) - 1, 0))
        if not levels or choice is None:
            break
        task, node = choice
        if not session.place(task, session.spot_on(task, node), statement):
            if job.is_promised():
                return True
            levels.append(_choices(session, job, tasks))
    statement.discard()
    return False


def _shape(session: Session, task: Task) -> Hashable:
    claims = filter(None, map(session.cluster.devices.claims.get, task.pod.device_claims))
    return task.pod.demand, task.pod.terms, task.pod.role, tuple(claim.spec for claim in claims)


def _might_fit(session: Session, job: Job, tasks: Sequence[Task]) -> bool:
    """Whether enough would fit if pods of each size had the free room to themselves."""
    table = session.cluster.table
    wanted = Counter(task.pod.demand for task in tasks)
    fitting = sum(min(count, int(table.replicas(demand, table.rows).sum())) for demand, count in wanted.items())
    return job.promised + fitting >= job.spec.min_member


def _choices(session: Session, job: Job, tasks: Sequence[Task]) -> Iterator[tuple[Task, str]]:
    """The pod with the fewest nodes first, on the node that it fills best."""
    waiting = [task for task in tasks if task.status is Status.PENDING]
    if not _might_fit(session, job, waiting):
        return
    one_of_each = {_shape(session, task): task for task in reversed(waiting)}.values()
    options = [
        (task, rows) for task in one_of_each if not isinstance(rows := session.feasible(task, explain=False), Refusal)
    ]
    short = job.roles_to_place()
    options.sort(key=lambda each: (each[0].pod.role not in short, len(each[1]), _room_left(session, *each).min()))
    # If every pod is needed, the others come at the next level anyway.
    for task, rows in options if job.promised + len(waiting) > job.spec.min_member else options[:1]:
        for row in rows[np.argsort(_room_left(session, task, rows), kind="stable")].tolist():
            yield task, session.cluster.nodes.names[row]


def _room_left(session: Session, task: Task, rows: Ints) -> Floats:
    """For each row, the least share that would stay free of anything that the pod asks for."""
    table = session.cluster.table
    left = [
        (table.free(name)[rows] - amount) / table.allocatable(name)[rows]
        for name, amount in task.pod.demand.requests.items()
    ]
    return np.asarray(np.min(left, axis=0))
