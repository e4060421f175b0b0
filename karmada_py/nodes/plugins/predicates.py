"""The constraints that depend on other pods. Those of a node alone are always checked, by `fit`."""

from collections.abc import Iterator

import numpy as np

from karmada_py.api.selectors import untolerated_taint
from karmada_py.fit.arrays import Ints, Mask
from karmada_py.fit.refusal import Refusal
from karmada_py.nodes.cache.cluster import Cluster
from karmada_py.nodes.cache.model import Task
from karmada_py.nodes.cache.pods import Pod
from karmada_py.nodes.cache.presence import Presence
from karmada_py.nodes.cache.terms import NO_TERMS, Spread
from karmada_py.nodes.framework.arguments import Arguments
from karmada_py.nodes.framework.plugin import NodePlugin
from karmada_py.nodes.framework.points import Exclusion, MustWait, Predicate


def spread_counts(cluster: Cluster, pod: Pod, spread: Spread) -> tuple[Ints, Mask]:
    """For each row, the chosen pods in its domain; and which rows count as domains at all."""
    nodes, rules = cluster.nodes, pod.demand.nodes
    eligible = nodes.domains(spread.topology_key) >= 0
    if (spread.honours_node_affinity and rules.keys) or spread.honours_taints:
        for row in np.flatnonzero(eligible).tolist():
            machine = cluster.table.states[row].machine
            unselected = spread.honours_node_affinity and not rules.selects(machine.labels)
            eligible[row] = not (
                unselected or (spread.honours_taints and untolerated_taint(machine.taints, rules.tolerations))
            )
    counts = {
        node: n
        for node, n in cluster.present.counts(spread.selector).items()
        if node in nodes.rows and eligible[nodes.rows[node]]
    }
    return nodes.per_domain(spread.topology_key, counts), eligible


class Predicates(NodePlugin, Predicate, MustWait):
    def __init__(self, arguments: Arguments) -> None:
        guarded = (
            arguments.names("predicate.resources") if arguments.flag("predicate.ProportionalEnable", False) else []
        )
        self._kept_per_unit = {
            name: {
                "cpu": arguments.number(f"predicate.resources.{name}.cpu", 1) * 1000,
                "memory": arguments.number(f"predicate.resources.{name}.memory", 1) * 10**9,
            }
            for name in guarded
        }

    def predicate(self, task: Task, rows: Ints) -> Iterator[Exclusion]:
        pod = task.pod
        if pod.terms is NO_TERMS and not (self.session.cluster.present.repelling or self._kept_per_unit):
            return
        yield from self._affinity(pod, rows)
        yield from self._anti_affinity(pod, rows, self.session.cluster.present)
        yield from self._spread(pod, rows)
        yield from self._proportional(pod, rows)

    def must_wait(self, task: Task, row: int) -> bool:
        return any(
            each.excluded[0] for each in self._anti_affinity(task.pod, np.array([row]), self.session.cluster.leaving)
        )

    def _affinity(self, pod: Pod, rows: Ints) -> Iterator[Exclusion]:
        nodes, present, terms = self.session.cluster.nodes, self.session.cluster.present, pod.terms.affinity
        # The first pod of a set that wants to be together has nobody to be with.
        is_first = all(not present.counts(term.selector) and present.selects(term.selector, pod) for term in terms)
        for selector, key, _ in terms:
            apart = nodes.domains(key) < 0 if is_first else nodes.per_domain(key, present.counts(selector)) == 0
            yield Exclusion(
                apart[rows], Refusal("PodAffinity", f"none shares a {key} with the pods that it must be near")
            )

    def _anti_affinity(self, pod: Pod, rows: Ints, others: Presence) -> Iterator[Exclusion]:
        nodes = self.session.cluster.nodes
        theirs = ((term, counts) for term, counts in others.repelling.items() if others.selects(term.selector, pod))
        for term, counts in (*((term, others.counts(term.selector)) for term in pod.terms.anti_affinity), *theirs):
            why = Refusal("PodAntiAffinity", f"each shares a {term.topology_key} with a pod that it must be apart from")
            yield Exclusion(nodes.per_domain(term.topology_key, counts)[rows] > 0, why)

    def _spread(self, pod: Pod, rows: Ints) -> Iterator[Exclusion]:
        cluster = self.session.cluster
        for spread in (each for each in pod.terms.spread if each.required):
            counts, eligible = spread_counts(cluster, pod, spread)
            enough = len(np.unique(cluster.nodes.domains(spread.topology_key)[eligible])) >= spread.min_domains
            skew = (
                counts[rows] + cluster.present.selects(spread.selector, pod) - (counts[eligible].min() if enough else 0)
            )
            why = Refusal(
                "TopologySpread", f"each would skew the spread over {spread.topology_key} past {spread.max_skew}"
            )
            yield Exclusion(~eligible[rows] | (skew > spread.max_skew), why)

    def _proportional(self, pod: Pod, rows: Ints) -> Iterator[Exclusion]:
        table, requests = self.session.cluster.table, pod.demand.requests
        for name, kept in self._kept_per_unit.items() if self._kept_per_unit.keys().isdisjoint(requests) else ():
            for resource, amount in kept.items():
                starved = table.free(resource)[rows] - requests.get(resource, 0) < table.free(name)[rows] * amount
                yield Exclusion(starved, Refusal("Proportional", f"their {resource} is kept for their idle {name}"))
