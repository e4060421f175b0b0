"""How well a pod suits a node's zones, from 0 to 100, by the rules of Katalyst and scheduler-plugins."""

import statistics
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from karmada_py.api.pods import peak_requests
from karmada_py.api.quantity import Amounts
from karmada_py.fit.demand import Demand
from karmada_py.fit.numa.modes import KUBELET, Alignment
from karmada_py.fit.numa.topology import NUMERIC, Grant, Topology, ZoneSet

Strategy: TypeAlias = Literal["MostAllocated", "LeastAllocated", "BalancedAllocation", "LeastNUMANodes"]

_UNKNOWN_DISTANCE = 255


@dataclass(frozen=True)
class ZoneScorer:
    strategy: Strategy = "LeastAllocated"
    weights: Mapping[str, int] = field(default_factory=dict)
    alignment: Alignment = KUBELET

    def score(self, demand: Demand, topology: Topology | None) -> int:
        alignment = self.alignment
        if not alignment.handles(demand) or (alignment.mode == "standard" and not demand.guaranteed):
            return 100
        if topology is None:
            return 0
        requests = [container.requests for container in demand.containers]
        if topology.pod_scope:
            requests = [peak_requests((container.role, container.requests) for container in demand.containers)]
        if self.strategy == "LeastNUMANodes":
            return _fewest_zones_score(requests, topology)
        if not alignment.acts_on(topology):
            return 0
        if alignment.mode in ("dynamic", "kubelet"):
            is_scored = alignment.aligned.__contains__ if alignment.mode == "dynamic" else topology.lists
            requests = [{name: amount for name, amount in each.items() if is_scored(name)} for each in requests]
        scores = [self._request_score(each, topology, alignment.is_exclusive(demand)) for each in requests if each]
        return sum(scores) // len(scores) if scores else 0

    def _request_score(self, request: Amounts, topology: Topology, exclusive: bool) -> int:
        width = 1
        if exclusive and topology.policy == NUMERIC:
            width = max(topology.fewest_zones(name, amount) for name, amount in request.items())

        def free(zones: ZoneSet, name: str) -> int:
            usable = (zone for zone in zones if not exclusive or topology.zones[zone].untouched(name))
            return _units(name, topology.available(usable, name))

        scores = (
            self._zone_score({name: (_units(name, amount), free(zones, name)) for name, amount in request.items()})
            for zones in topology.sets(width)
        )
        return min(filter(None, scores), default=0)

    def _zone_score(self, figures: Mapping[str, tuple[int, int]]) -> int:
        """`figures` holds what is asked and what is available, by resource."""
        if self.strategy == "BalancedAllocation":
            fractions = [asked / free if free else 1.0 for asked, free in figures.values()]
            variance = statistics.variance(fractions) if len(fractions) > 1 else 0
            return 0 if max(fractions) > 1 else int(100 * (1 - variance))
        weights = {name: max(1, self.weights.get(name, 1)) for name in figures}
        points = (
            weights[name] * ((asked if self.strategy == "MostAllocated" else free - asked) * 100 // free)
            for name, (asked, free) in figures.items()
            if 0 < free >= asked
        )
        return sum(points) // sum(weights.values())


def _units(resource: str, amount: int) -> int:
    return -(-amount // 1000) if resource == "cpu" else amount


def _fewest_zones_score(requests: list[Amounts], topology: Topology) -> int:
    widest, closest = 0, True
    for whole in requests:
        if not (request := {name: amount for name, amount in whole.items() if topology.lists(name)}):
            continue
        if (zones := _narrowest(request, topology)) is None:
            return 0
        widest = max(widest, len(zones))
        closest &= _distance(zones, topology) <= min(_distance(other, topology) for other in topology.sets(len(zones)))
        for zone in zones:
            taken = {name: min(left, topology.available([zone], name)) for name, left in request.items()}
            request = {name: left - taken[name] for name, left in request.items()}
            topology = topology.charged(Grant({zone: taken}))
    step = 100 // topology.max_zones
    return max(0, 100 - widest * step + (step // 2 if closest else 0)) if widest else 100


def _narrowest(request: Amounts, topology: Topology) -> ZoneSet | None:
    for width in range(1, len(topology.zones) + 1):
        covering = [
            zones
            for zones in topology.sets(width)
            if all(name in topology.zones[zone].capacity for zone in zones for name in request)
            and all(topology.available(zones, name) >= amount for name, amount in request.items())
        ]
        if covering:
            return min(covering, key=lambda zones: _distance(zones, topology))
    return None


def _distance(zones: ZoneSet, topology: Topology) -> int:
    members = [topology.zones[zone] for zone in zones]
    return sum(dict(start.costs).get(end.id, _UNKNOWN_DISTANCE) for start in members for end in members)
