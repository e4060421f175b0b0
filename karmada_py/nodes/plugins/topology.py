"""Keeps a job's pods in one domain of the network, such as a rack: the nodes with one value of a label."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from karmada_py.api import pods
from karmada_py.api.plurals import counted
from karmada_py.fit.arrays import Ints
from karmada_py.fit.refusal import Refusal
from karmada_py.fit.table import NodeTable
from karmada_py.nodes.cache.model import CHARGED, Job, Task
from karmada_py.nodes.framework.arguments import Arguments
from karmada_py.nodes.framework.plugin import NodePlugin
from karmada_py.nodes.framework.points import (
    BestNodes,
    Exclusion,
    JobValid,
    Predicate,
    Reserving,
    Retrying,
    SessionView,
)

_REASON = "NoTopologyDomain"


class _Rule(NamedTuple):
    job: Job
    label: str
    required: bool
    template: object = None  # Tells the pods of one template from the rest of the job. None for the whole gang.

    def covers(self, task: Task) -> bool:
        return self.template is None or self.template == _template(task)


def _template(task: Task) -> object:
    marks = task.pod.annotations
    return task.pod.role, task.pod.demand, marks.get(pods.REQUIRED_TOPOLOGY), marks.get(pods.PREFERRED_TOPOLOGY)


class Topology(NodePlugin, JobValid, Predicate, BestNodes, Reserving, Retrying):
    """The first pod chooses the domain, by counting room. If the rest then do not fit there, the next is tried."""

    def __init__(self, arguments: Arguments) -> None:
        self.tiers = list(arguments.names("tiers"))

    def open(self, session: SessionView) -> None:
        super().open(session)
        self._chosen: dict[Job, tuple[_Rule, int]] = {}  # The latest choice of a required domain.
        self._failed: dict[tuple[str, _Rule], list[int]] = {}  # By action.

    def job_valid(self, job: Job) -> Refusal | None:
        wanted = job.spec.network_topology
        if wanted and wanted.hard and not 0 < wanted.tier <= len(self.tiers):
            field = f"highestTierAllowed is {wanted.tier}" if wanted.tier else "highestTierName is not supported"
            return Refusal(
                "Unsupported", f"{job.title}: {field}, and the plugin topology has {counted(len(self.tiers), 'tier')}"
            )
        return None

    def predicate(self, task: Task, rows: Ints) -> Iterator[Exclusion]:
        marks, nodes = task.pod.annotations, self.session.cluster.nodes
        if pods.REQUIRED_TOPOLOGY in marks and pods.PREFERRED_TOPOLOGY in marks:
            both = f"the pod has both {pods.REQUIRED_TOPOLOGY} and {pods.PREFERRED_TOPOLOGY}"
            yield Exclusion(np.ones(len(rows), bool), Refusal("Unsupported", both))
        for rule in (each for each in self._rules(task) if each.required):
            domains = nodes.domains(rule.label)[rows]
            if (joined := next(self._occupied(rule), None)) is not None:
                yield Exclusion(domains != joined, Refusal(_REASON, f"none is in the {rule.label} of the other pods"))
                continue
            # Victims have yet to be chosen, so any domain that is large enough may do.
            held = self._room(rule, nodes.emptied() if self.session.action in ("preempt", "reclaim") else nodes.table)
            least, failed = self._least(rule), self._failed.get((self.session.action, rule), [])
            held[failed] = np.minimum(held[failed], least - 1)
            why = f"{counted(least, 'pod')} must share a {rule.label}, and none has room for more than {held.max()}"
            yield Exclusion(held[domains] < least, Refusal(_REASON, why))

    def best_nodes(self, task: Task, rows: Ints) -> Ints:
        """Where its fellows are; else the domain with the fewest free GPUs that holds them all; else the roomiest."""
        table = self.session.cluster.table
        for rule in self._rules(task):
            domains = self.session.cluster.nodes.domains(rule.label)
            if (joined := np.isin(domains[rows], list(self._occupied(rule)))).any():
                rows = rows[joined]
            elif len(options := np.setdiff1d(domains[rows], [-1])):
                gpus = np.bincount(domains[domains >= 0], table.free_milli(table.rows).sum(axis=0)[domains >= 0])
                best = options[np.lexsort((gpus[options], -self._room(rule, table)[options]))[0]]
                rows = rows[domains[rows] == best]
        return rows

    def reserve(self, task: Task, row: int) -> None:
        for rule in self._rules(task):
            if rule.required and task.job not in self._chosen and next(self._occupied(rule, task), None) is None:
                self._chosen[task.job] = rule, int(self.session.cluster.nodes.domains(rule.label)[row])

    def unreserve(self, task: Task) -> None:
        """The choice is kept for `try_again`."""

    def try_again(self, job: Job) -> bool:
        if chosen := self._chosen.pop(job, None):
            self._failed.setdefault((self.session.action, chosen[0]), []).append(chosen[1])
        return bool(chosen)

    def _rules(self, task: Task) -> Iterator[_Rule]:
        """The whole gang's comes first."""
        if (wanted := task.job.spec.network_topology) and 0 < wanted.tier <= len(self.tiers):
            yield _Rule(task.job, self.tiers[wanted.tier - 1], wanted.hard)
        for annotation in (pods.REQUIRED_TOPOLOGY, pods.PREFERRED_TOPOLOGY):
            if label := task.pod.annotations.get(annotation):
                yield _Rule(task.job, label, annotation == pods.REQUIRED_TOPOLOGY, _template(task))

    def _occupied(self, rule: _Rule, but: Task | None = None) -> Iterator[int]:
        nodes = self.session.cluster.nodes
        domains = nodes.domains(rule.label)
        for task in rule.job.tasks.values():
            if task.status in CHARGED and task is not but and task.node in nodes.rows and rule.covers(task):
                domain = int(domains[nodes.rows[task.node]])
                yield from [domain] if domain >= 0 else []

    def _least(self, rule: _Rule) -> int:
        """How many of the rule's pods the job cannot start without."""
        others = rule.job.valid - sum(map(rule.covers, rule.job.pending.values()))
        return max(1, rule.job.spec.min_member - others)

    def _room(self, rule: _Rule, table: NodeTable) -> Ints:
        """By domain, at most how many of the waiting pods it holds. A last entry of 0 stands for no domain."""
        domains = self.session.cluster.nodes.domains(rule.label)
        held, labelled = np.zeros(domains.max() + 2, np.int64), np.flatnonzero(domains >= 0)
        for demand, count in Counter(
            each.pod.demand for each in rule.job.pending.values() if rule.covers(each)
        ).items():
            fitting = np.bincount(domains[labelled], table.replicas(demand, labelled), len(held))
            held += np.minimum(fitting, count).astype(np.int64)
        return held
