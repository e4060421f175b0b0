"""Which of the feasible nodes is best, by Kubernetes' own priorities and by packing."""

from functools import lru_cache

import numpy as np
import orjson

from karmada_py.api.pods import GPU
from karmada_py.api.selectors import LabelTest, tolerates
from karmada_py.fit.arrays import Floats, Ints
from karmada_py.fit.machines import compile_node_term
from karmada_py.fit.table import NodeTable
from karmada_py.nodes.cache.model import Task
from karmada_py.nodes.cache.pods import Pod
from karmada_py.nodes.framework.arguments import Arguments
from karmada_py.nodes.framework.plugin import NodePlugin
from karmada_py.nodes.framework.points import NodeOrder
from karmada_py.nodes.plugins.predicates import spread_counts

_WEIGHTS = {
    "leastrequested": 1,
    "mostrequested": 0,
    "balancedresource": 1,
    "nodeaffinity": 2,
    "podaffinity": 2,
    "tainttoleration": 3,
    "imagelocality": 1,
    "podtopologyspread": 2,
}
_UNSET_REQUESTS = {"cpu": 100, "memory": 200 * 2**20}


def scaled(raw: Floats | Ints) -> Floats:
    """From 0 for the lowest to 100 for the highest."""
    low, high = raw.min(), raw.max()
    return (raw - low) * (100.0 / (high - low) if high > low else 0.0)


def _used_fraction(table: NodeTable, rows: Ints, resource: str, request: int) -> Floats:
    whole = table.allocatable(resource)[rows]
    return (whole - table.free(resource)[rows] + request) / np.maximum(whole, 1)


@lru_cache(maxsize=512)
def _preferences(text: str) -> list[tuple[LabelTest, int]]:
    return [(compile_node_term(each["preference"]), each["weight"]) for each in orjson.loads(text)]


class Priorities(NodePlugin, NodeOrder):
    def __init__(self, arguments: Arguments) -> None:
        self._weights = {name: arguments.number(f"{name}.weight", weight) for name, weight in _WEIGHTS.items()}

    def node_order(self, task: Task, rows: Ints) -> Floats:
        pod, cluster, weights = task.pod, self.session.cluster, self._weights
        table, requests = cluster.table, pod.demand.requests
        cpu, memory = (
            np.minimum(_used_fraction(table, rows, name, requests.get(name, unset)), 1)
            for name, unset in _UNSET_REQUESTS.items()
        )
        used = (cpu + memory) * 50
        if GPU in requests:
            unevenness = np.std([cpu, memory, _used_fraction(table, rows, GPU, requests[GPU])], axis=0)
        else:
            unevenness = np.abs(cpu - memory) / 2
        total: Floats = weights["leastrequested"] * np.floor(100 - used) + weights["mostrequested"] * np.floor(used)
        total += weights["balancedresource"] * np.floor(100 * (1 - unevenness))
        if pod.node_preferences:
            tests = _preferences(pod.node_preferences)
            matched = [
                sum(weight for test, weight in tests if test(table.states[row].machine.labels)) for row in rows.tolist()
            ]
            total += weights["nodeaffinity"] * np.array(matched)
        if cluster.nodes.soft_tainted:
            total += weights["tainttoleration"] * scaled(-self._untolerated(pod, rows))
        if cluster.nodes.images:
            names, images = cluster.nodes.names, cluster.nodes.images
            present = [sum(image in images.get(names[row], ()) for image in pod.images) for row in rows.tolist()]
            total += weights["imagelocality"] * 10 * np.array(present) / max(len(pod.images), 1)
        if pod.terms.preferred or cluster.present.preferring:
            total += weights["podaffinity"] * scaled(self._attraction(pod)[rows])
        if soft := [spread_counts(cluster, pod, each)[0] for each in pod.terms.spread if not each.required]:
            total += weights["podtopologyspread"] * scaled(-np.sum(soft, axis=0)[rows])
        return total

    def _untolerated(self, pod: Pod, rows: Ints) -> Ints:
        nodes, tolerations = self.session.cluster.nodes, pod.demand.nodes.tolerations
        counts = np.zeros(len(nodes.names), np.int64)
        for name, taints in nodes.soft_tainted.items():
            counts[nodes.rows[name]] = sum(not any(tolerates(each, taint) for each in tolerations) for taint in taints)
        return counts[rows]

    def _attraction(self, pod: Pod) -> Ints:
        nodes, present = self.session.cluster.nodes, self.session.cluster.present
        theirs = ((term, counts) for term, counts in present.preferring.items() if present.selects(term.selector, pod))
        total = np.zeros(len(nodes.names), np.int64)
        for term, counts in (*((term, present.counts(term.selector)) for term in pod.terms.preferred), *theirs):
            total += term.weight * nodes.per_domain(term.topology_key, counts)
        return total


class Binpack(NodePlugin, NodeOrder):
    def __init__(self, arguments: Arguments) -> None:
        self._weight = arguments.number("binpack.weight", 1)
        self._weights = {name: arguments.number(f"binpack.{name}", 1) for name in ("cpu", "memory")}
        self._weights |= {
            name: arguments.number(f"binpack.resources.{name}", 1) for name in arguments.names("binpack.resources")
        }

    def node_order(self, task: Task, rows: Ints) -> Floats | None:
        table, requests = self.session.cluster.table, task.pod.demand.requests
        if not (weights := {name: weight for name, weight in self._weights.items() if weight and name in requests}):
            return None
        parts = [weight * _used_fraction(table, rows, name, requests[name]) for name, weight in weights.items()]
        return sum(parts[1:], parts[0]) * (100 * self._weight / sum(weights.values()))
