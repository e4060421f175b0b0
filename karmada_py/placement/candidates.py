"""The feasible clusters of one attempt, with their scores and room. Each figure is worked out only if it is needed."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from karmada_py.placement.decision import UNSCHEDULABLE
from karmada_py.placement.fleet import Fleet
from karmada_py.placement.framework import Framework, PluginScores
from karmada_py.placement.plugins.filters import barring_taint
from karmada_py.placement.request import Request


class NoPlacementError(Exception):
    """The attempt has no answer. It ends that attempt and never leaves this package."""

    def __init__(self, message: str, reason: str = UNSCHEDULABLE) -> None:
        super().__init__(message)
        self.reason = reason


@dataclass(kw_only=True)
class Candidates:
    request: Request
    fleet: Fleet
    framework: Framework
    names: list[str]
    like_karmada: bool
    limits: Mapping[str, int] = field(default_factory=dict)  # The most that these clusters may end up with.
    autoscaled: bool = False  # Whether to count the nodes that autoscalers would add.

    @property
    def needed(self) -> int:
        """In the unit of `room`: replicas, or one for a multi-role job."""
        return 1 if self.request.roles else self.request.replicas

    @cached_property
    def held(self) -> Mapping[str, int]:
        return dict.fromkeys(self.request.previous, 1) if self.request.roles else self.request.previous

    @cached_property
    def caps(self) -> Mapping[str, int]:
        """A cluster that is feasible only because the workload is there keeps its replicas and gets no more."""
        if self.like_karmada:
            return self.limits
        present = (self.fleet.clusters[name] for name in self.held if name in self.fleet.clusters)
        closed = {
            each.name: self.held[each.name] for each in present if not each.ready or barring_taint(self.request, each)
        }
        return {**closed, **self.limits}

    @cached_property
    def plugin_scores(self) -> list[PluginScores]:
        return self.framework.score(self.request, self.fleet, self.names)

    @cached_property
    def scores(self) -> dict[str, float]:
        """The weighted totals; empty if all are zero."""
        totals: dict[str, float] = {}
        for plugin, _, normalized in self.plugin_scores:
            totals = {name: totals.get(name, 0) + plugin.weight * score for name, score in normalized.items()}
        return totals

    @cached_property
    def tiers(self) -> dict[str, int]:
        """Empty if the term has no overflow."""
        term = self.request.term
        if len(term.tiers) == 1:
            return {}
        clusters = self.fleet.clusters
        return self.framework.cached(
            self.fleet, term, lambda: {n: term.tier(c.identity) or 0 for n, c in clusters.items()}
        )

    @cached_property
    def headroom(self) -> dict[str, int]:
        """The part of `room` that does not exist yet."""
        if not self.autoscaled or self.request.roles:
            return {}
        clusters = self.fleet.clusters
        return {
            name: max(0, clusters[name].capacity.headroom(self.request)) for name in self.names if name not in self.caps
        }

    @cached_property
    def room(self) -> Mapping[str, int]:
        """How many more each cluster can take. It covers at least `names`."""
        request, clusters = self.request, self.fleet.clusters
        if not self.needed:
            return dict.fromkeys(self.names, 0)
        if request.roles:
            room = {
                name: int(clusters[name].capacity.holds_together(request, autoscaled=self.autoscaled))
                for name in self.names
            }
        elif self.like_karmada:
            summary = self.fleet.summary_rooms(request.demand, self.names)
            if not self.caps:
                return summary
            room = dict(summary)
        else:
            room = {name: clusters[name].capacity.room(request) + self.headroom.get(name, 0) for name in self.names}
        return room | {
            name: min(room[name], max(0, cap - self.kept(name))) for name, cap in self.caps.items() if name in room
        }

    @cached_property
    def available(self) -> Mapping[str, int]:
        """Room, and what the workload itself holds."""
        room = self.room
        return (
            {**room, **{name: room[name] + self.kept(name) for name in self.held if name in room}}
            if self.held
            else room
        )

    def kept(self, name: str) -> int:
        return min(self.held.get(name, 0), self.caps[name]) if name in self.caps else self.held.get(name, 0)

    def limit(self, name: str) -> str:
        """In words, what bounds the cluster's room."""
        request, capacity = self.request, self.fleet.clusters[name].capacity
        if name in self.caps:
            return "replicas were stuck there" if name in self.limits else "tainted or not ready, so it gets no more"
        return capacity.summary_limit(request.demand) if self.like_karmada else capacity.limit(request)

    def ranked(self, names: Iterable[str]) -> list[str]:
        """Lower tier, higher score, more available, and then as given."""
        ranked = sorted(names, key=self.available.__getitem__, reverse=True)
        if self.scores:
            ranked.sort(key=self.scores.__getitem__, reverse=True)
        if self.tiers:
            ranked.sort(key=self.tiers.__getitem__)
        return ranked
