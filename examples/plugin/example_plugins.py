"""One plugin of each sort. Install this folder beside karmada-py, and profile.yaml turns the first two on."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from karmada_py.plugins.clusters import ClusterView, Rejection, Request, spread_out
from karmada_py.plugins.interpreters import Interpreter, PodSet
from karmada_py.plugins.nodes import NodePlugin, Task


class RegionAllowed:
    """Keeps workloads inside the regions where their data may live."""

    def __init__(self, *, regions: Sequence[str]) -> None:
        self._regions = frozenset(regions)

    def filter(self, request: Request, cluster: ClusterView) -> Rejection | None:
        if cluster.region in self._regions:
            return None
        return Rejection("RegionNotAllowed", f"region {cluster.region} is not allowed")


class LowCarbon:
    """Prefers the cluster with the cleanest power."""

    def score(self, request: Request, cluster: ClusterView) -> float:
        return -float(cluster.labels.get("example.com/carbon", 1000))

    def normalize(self, scores: Mapping[str, float]) -> Mapping[str, float]:
        return spread_out(scores)


class Coolest(NodePlugin):
    """Prefers nodes in a cold aisle."""

    def node_order(self, task: Task, rows: NDArray[np.int64]) -> NDArray[np.float64]:
        return np.array([1000.0 * (self.labels(row).get("example.com/aisle") == "cold") for row in rows])


class RenderFarm(Interpreter):
    """A custom kind whose count is spec.workers."""

    kinds = (("example.com", "RenderFarm"),)

    def replicas(self, obj: dict[str, Any]) -> int:
        return int(obj["spec"]["workers"])

    def set_replicas(self, obj: dict[str, Any], replicas: int) -> None:
        obj["spec"]["workers"] = replicas

    def pod_sets(self, obj: dict[str, Any]) -> list[PodSet]:
        return [PodSet(obj["spec"]["worker"])]
