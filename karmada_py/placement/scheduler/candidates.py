"""The feasible clusters of one attempt, with their scores and room. Each figure is worked out only if it is needed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

from karmada_py.api.views.base import Derived
from karmada_py.fit.refusal import Refusal
from karmada_py.placement.cache.fleet import FleetCache
from karmada_py.placement.framework.extension import Rejection
from karmada_py.placement.framework.runner import Framework, PluginScores
from karmada_py.placement.plugins.claims import unserved
from karmada_py.placement.plugins.filters import barring_taint
from karmada_py.placement.request import Request, Spread, Strategy
from karmada_py.placement.scheduler.decision import UNSCHEDULABLE
from karmada_py.workloads.progress import serving_replicas


class NoPlacementError(Exception):
    """The attempt has no answer. It ends that attempt and never leaves this package."""

    def __init__(self, message: str, reason: str = UNSCHEDULABLE, *, room: int | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.room = room  # How many replicas would have fitted, if it is room that is lacking.


@dataclass(kw_only=True)
class Candidates:
    """Counts room on the members' nodes. A profile may choose a subclass that counts otherwise."""

    request: Request
    fleet: FleetCache
    framework: Framework
    names: list[str]
    limits: Mapping[str, int] = field(default_factory=dict)  # The most that these clusters may end up with.
    autoscaled: bool = False  # Whether to count the nodes that autoscalers would add.

    @property
    def needed(self) -> int:
        """In the unit of `room`: replicas, or one for a multi-role job."""
        return 1 if self.request.roles else self.request.replicas

    @Derived
    def held(self) -> Mapping[str, int]:
        return dict.fromkeys(self.request.previous, 1) if self.request.roles else self.request.previous

    @Derived
    def caps(self) -> Mapping[str, int]:
        """A cluster that is feasible only because the workload is there keeps its replicas and gets no more."""
        closed = {name: n for name, n in self.held.items() if name in self.fleet.clusters and self._closure(name)}
        if reserved := self.request.closed:
            closed[reserved] = self.held.get(reserved, 0)
        return {**closed, **self.limits}

    @Derived
    def plugin_scores(self) -> list[PluginScores]:
        return [] if self.request.granted else self.framework.score(self.request, self.fleet, self.names)

    @Derived
    def scores(self) -> dict[str, float]:
        """The weighted totals; empty if all are zero."""
        totals: dict[str, float] = {}
        for plugin, _, normalized in self.plugin_scores:
            totals = {name: totals.get(name, 0) + plugin.weight * score for name, score in normalized.items()}
        return totals

    @Derived
    def tiers(self) -> dict[str, int]:
        """Empty if the term has no overflow."""
        term = self.request.term
        if len(term.tiers) == 1:
            return {}
        clusters = self.fleet.clusters
        return self.framework.cached(
            self.fleet, term, lambda: {n: term.tier(c.identity) or 0 for n, c in clusters.items()}
        )

    @Derived
    def headroom(self) -> dict[str, int]:
        """The part of `room` that does not exist yet."""
        if not self.autoscaled or self.request.roles or self.request.granted:
            return {}
        clusters = self.fleet.clusters
        return {
            name: max(0, clusters[name].capacity.headroom(self.request.on(name)))
            for name in self.names
            if name not in self.caps
        }

    @Derived
    def room(self) -> Mapping[str, int]:
        """How many more each cluster can take. It covers at least `names`."""
        request, clusters = self.request, self.fleet.clusters
        if not self.needed:
            return dict.fromkeys(self.names, 0)
        room: Mapping[str, int]
        if request.granted:
            room = {name: self.needed * (name == request.granted) for name in self.names}
        elif request.roles:
            together = (
                clusters[name].capacity.holds_together(request.on(name), autoscaled=self.autoscaled)
                for name in self.names
            )
            room = dict(zip(self.names, map(int, together), strict=True))
        else:
            room = self.estimate_room()
        capped = {
            name: min(room[name], max(0, cap - self.kept(name))) for name, cap in self.caps.items() if name in room
        }
        return {**room, **capped} if capped else room

    def estimate_room(self) -> Mapping[str, int]:
        clusters = self.fleet.clusters
        request = self.request
        room = {
            name: clusters[name].capacity.room(request.on(name)) + self.headroom.get(name, 0) for name in self.names
        }
        for name in request.overridden.keys() & room.keys():
            if (forced := request.forced_on(name)) is not None:  # Whatever share it is given, it runs that many.
                room[name] = self.needed if name in self.held or room[name] >= forced else 0
        return room

    @property
    def unready(self) -> Mapping[str, int]:
        """How many of the replicas that each cluster holds are known not to serve."""
        reports = self.request.view.reports
        serving = ((name, serving_replicas(reports[name].status)) for name in self.held if name in reports)
        return {name: max(0, self.kept(name) - count) for name, count in serving if count is not None}

    @property
    def evens_out_by_room(self) -> bool:
        """Whether equal shares give way where there is no room for them."""
        return not self.request.placement.static_weights

    @property
    def spreads(self) -> Sequence[Spread]:
        """The constraints in force."""
        placement = self.request.placement
        spreads = () if placement.strategy is Strategy.STATIC else placement.spreads
        return [spread._replace(most=spread.most or len(self.names) + spread.least) for spread in spreads]

    @property
    def preferences(self) -> Mapping[str, float]:
        """The scores that decide which clusters are filled first."""
        return self.scores

    @Derived
    def available(self) -> Mapping[str, int]:
        """Room, and what the workload itself holds."""
        room = self.room
        return (
            {**room, **{name: room[name] + self.kept(name) for name in self.held if name in room}}
            if self.held
            else room
        )

    def leading(self) -> "Candidates":
        """A new workload that fills the best clusters first needs no others, so their room need not be counted."""
        request, placement = self.request, self.request.placement
        goes_by_score = placement.follows_room and (placement.strategy is Strategy.AGGREGATED or request.replicas == 1)
        if not (goes_by_score and request.is_workload and self.needed) or request.previous or request.indivisible:
            return self
        if self.spreads or self.tiers or self.autoscaled or self.framework.divides or not (scores := self.preferences):
            return self
        room: dict[str, int] = {}
        for _, equals in groupby(sorted(self.names, key=scores.__getitem__, reverse=True), scores.__getitem__):
            room |= replace(self, names=list(equals)).room
            if sum(room.values()) >= self.needed:
                best = replace(self, names=list(room))
                best.__dict__.update(scores=scores, room=room)
                return best
        self.__dict__["room"] = room
        return self

    def count_autoscalers(self) -> None:
        self.autoscaled = True
        for figure in ("headroom", "room", "available"):
            self.__dict__.pop(figure, None)

    def kept(self, name: str) -> int:
        return min(self.held.get(name, 0), self.caps[name]) if name in self.caps else self.held.get(name, 0)

    def limit(self, name: str) -> str:
        """In words, what bounds the cluster's room."""
        return self.limiting(name).message

    def limiting(self, name: str) -> Refusal:
        if name in self.limits:
            return Refusal("ReplicasStuck", "its replicas cannot start there")
        if name in self.caps and (why := self._closure(name)):
            return Refusal(why.reason, f"{why.message}, so it gets no more")
        return self.fleet.clusters[name].capacity.limiting(self.request.on(name))

    def _closure(self, name: str) -> Rejection | None:
        request, cluster = self.request, self.fleet.clusters[name]
        if not cluster.ready or barring_taint(request, cluster):
            return Rejection("TaintNotTolerated" if cluster.ready else "ClusterNotReady", "tainted or not ready")
        if name == request.closed:
            return Rejection("RoomReserved", f"reserved for {self.fleet.reservation_holder}")
        if cluster.capacity.is_stranded(request.key):
            return Rejection("NodeSchedulerGone", "its pods there name our node scheduler, which is not running")
        return unserved(request, cluster)

    def ranked(self, names: Iterable[str]) -> list[str]:
        """Lower tier, higher score, more available, and then as given."""
        ranked = sorted(names, key=self.available.__getitem__, reverse=True)
        if len(ranked) > 1 and self.scores:
            ranked.sort(key=self.scores.__getitem__, reverse=True)
        if self.tiers:
            ranked.sort(key=self.tiers.__getitem__)
        return ranked
