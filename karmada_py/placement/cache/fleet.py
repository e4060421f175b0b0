"""The fleet that decisions read. It is fed objects one at a time, and says what each could affect.

A decision that is not stored yet is *assumed*: it stands over the stored binding until it is forgotten.
"""

import contextlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar, cast

from cachetools import LRUCache

from karmada_py.api.objects import Json, Key, key_of
from karmada_py.api.pods import GPU
from karmada_py.api.selectors import ClusterIdentity
from karmada_py.api.views import Binding
from karmada_py.api.views.preemption import Nomination, Victim
from karmada_py.errors import InputError
from karmada_py.fit.cards import WHOLE
from karmada_py.fit.demand import Demand, ReplicaGroup
from karmada_py.fit.estimator import ReplicaEstimator
from karmada_py.fit.mix import RequestMix, Usability
from karmada_py.fit.policies.learned import Learned
from karmada_py.fit.report import Report
from karmada_py.fit.report_format import read_report
from karmada_py.placement.cache.capacity import Capacity
from karmada_py.placement.cache.clusters import ClusterView
from karmada_py.placement.cache.quota import GPU_MILLI, Quota, Quotas
from karmada_py.placement.cache.relations import Relations
from karmada_py.placement.cache.reservations import Reservation, Standing
from karmada_py.placement.request import Placement, Request

_MAX_CACHED_DEMANDS = 512
_PREEMPTED_IN, _CONSENTING, _STARVING = object(), object(), object()  # Topics of the index.
_NOTHING = Counter[str]()

T = TypeVar("T")


@dataclass
class Change:
    bindings: set[Key] = field(default_factory=set)  # These must be decided again.
    cluster: ClusterIdentity | None = None  # It is new or gone, or filters may now judge it differently.
    roomier: set[str] = field(default_factory=set)
    namespaces: set[str] = field(default_factory=set)  # Their quotas' use, affinity groups or Secrets have changed.
    sharing: bool = False  # A queue's terms, the reservation, or who can be a victim.

    def __bool__(self) -> bool:
        return bool(self.bindings or self.cluster or self.roomier or self.namespaces or self.sharing)


class Claim(NamedTuple):
    """What a waiter's nomination asks of one victim."""

    waiter: Key
    nomination: Nomination
    victim: Victim


class _Journal(NamedTuple):
    undo: list[Callable[[], object]]
    checkpoints: dict[str, Callable[[], None]]  # By cluster.


class GpuFigures(NamedTuple):
    cards: int
    free_cards: int
    allocated_milli: int
    allocation: float
    fragmentation: float  # The share of the free capacity that the usual requests could not use.


class FleetCache:
    def __init__(
        self,
        *,
        clusters: Iterable[Json] = (),
        reports: Iterable[Json] = (),
        quotas: Iterable[Json] = (),
        trusts_totals: bool = True,
    ) -> None:
        """Without `trusts_totals`, a cluster that has yet to report its nodes has no room for GPU replicas."""
        self._trusts_totals = trusts_totals
        self.clusters: dict[str, ClusterView] = {}
        self.ready: set[str] = set()
        self.quotas = Quotas(self.allocatable)
        self.reservation_holder: Key | None = None  # The starving waiter for which a cluster is reserved.
        self.relations = Relations()
        self.presumed_running: dict[Key, Mapping[str, int]] = {}  # Replicas that no report or status vouches for.
        self.assumes_for_good = False  # For those who only ask what would happen, and store nothing.
        self.version = object()  # Replaced whenever a ClusterView is, or filters may judge one differently.
        self._capacities: dict[str, Capacity] = {}
        self._mix = RequestMix()
        policy = Learned(self._mix, lambda: (each.charges.reported for each in self._capacities.values()))
        self.estimator = ReplicaEstimator(policy)
        self._stored: dict[Key, Reservation] = {}
        self._assumed: dict[Key, Reservation] = {}
        self._claims: dict[Key, Claim] = {}  # By victim. Each stands over both of those.
        self._index: dict[
            Hashable, set[Key]
        ] = {}  # By cluster, by (namespace, side, affinity group), and see `_topics`.
        self._allocatable: dict[str, int] = {}
        self._derived: dict[str, dict[object, Any]] = {}  # By cluster, and then by the function that derives it.
        self._priorities: dict[str, Counter[int]] = {}  # By namespace.
        self._followers: dict[Placement, set[Key]] = {}
        self._summary_rooms = LRUCache[Demand, dict[str, int]](_MAX_CACHED_DEMANDS)
        self._handlers: list[Callable[[Change], object]] = []
        self._journal: _Journal | None = None
        for objects, put in ((clusters, self.set_cluster), (reports, self.set_report), (quotas, self.set_quota)):
            for each in objects:
                put(each)

    def subscribe(self, handler: Callable[[Change], object]) -> Callable[[], None]:
        """Calls the handler for each later change that could matter to a placement. Returns a way to unsubscribe."""
        self._handlers.append(handler)
        return lambda: self._handlers.remove(handler)

    def set_cluster(self, cluster: Json) -> Change:
        name = cluster["metadata"]["name"]
        capacity, self._allocatable = self._changing(name), {}
        equipment = capacity.equipment
        change = Change(roomier={name} if capacity.set_cluster(cluster) else set())
        view = ClusterView.of(cluster, capacity)
        if view != self.clusters.get(name):
            self.clusters[name], self.version, change.cluster = view, object(), view.identity
            change.bindings = self.bindings_on(name) | self._passing_over(name)
            self._set_ready(name, change, ready=view.ready)
        elif capacity.equipment != equipment:
            change.bindings = self._passing_over(name)
        return self._announce(change)

    def remove_cluster(self, name: str) -> Change:
        view, self.version, self._allocatable = self.clusters.pop(name, None), object(), {}
        self._put_report(self._changing(name), None)
        change = Change(self.bindings_on(name), cluster=view.identity if view else None)
        self._set_ready(name, change, ready=False)
        return self._announce(change)

    def set_report(self, stored: Json) -> Change:
        return self.use_report(stored["metadata"]["name"], *read_report(stored))

    def use_report(self, cluster: str, report: Report | None, problem: str = "") -> Change:
        """A cluster's last good report stands until it has another, or has left."""
        capacity = self._changing(cluster)
        equipment, routing, filtering = capacity.equipment, capacity.routing_basis, capacity.filter_basis
        latest = report.of_cluster(cluster) if report else capacity.report if cluster in self.clusters else None
        cards, change = capacity.cards, Change(self._put_report(capacity, latest, problem), roomier={cluster})
        change.bindings.update(self._index.get((_PREEMPTED_IN, cluster), ()))
        if capacity.cards != cards:
            self._allocatable, change.sharing = {}, bool(self.quotas.queues)
        if view := self.clusters.get(cluster):
            if capacity.filter_basis != filtering:
                self.version, change.cluster = object(), view.identity
            if capacity.equipment != equipment:
                change.bindings |= self._passing_over(cluster)
            if capacity.routing_basis != routing:
                change.bindings |= self.bindings_on(cluster)
        return self._announce(change)

    def set_quota(self, quota: Json) -> Change:
        return self._put_quota(key := key_of(quota), Quota.of(key, quota["spec"]))

    def remove_quota(self, key: Key) -> Change:
        return self._put_quota(key, None)

    def set_binding(self, binding: Binding) -> Change:
        return self._put(self._stored, binding.key, self._reservation_of(binding))

    def remove_binding(self, key: Key) -> Change:
        return self._put(self._stored, key, None)

    def assume(self, binding: Binding) -> Change:
        return self._put(self._assumed, binding.key, self._reservation_of(binding))

    def forget(self, key: Key) -> Change:
        """Goes by the stored binding again, if there is one."""
        return self._put(self._assumed, key, None)

    def hold(self, cluster: str, pods: ReplicaGroup) -> None:
        """Keeps room for a waiter, until the transaction is undone."""
        assert self._journal is not None
        self._changing(cluster).hold(pods)

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        """For trying things out. What is assumed, forgotten or held inside it is undone, and no handler hears of it."""
        assert self._journal is None
        self._journal = journal = _Journal([], {})
        try:
            yield
        finally:
            for undo in journal.undo[::-1]:
                undo()
            for cluster, restore in journal.checkpoints.items():
                self._changing(cluster)
                restore()
            self._journal = None

    def reservation(self, key: Key) -> Reservation | None:
        return self._under_claim(key, self._assumed.get(key) or self._stored.get(key))

    def claim_on(self, victim: Key) -> Claim | None:
        return self._claims.get(victim)

    def is_stored(self, claim: Claim) -> bool:
        """No victim leaves before that."""
        return (waiter := self.stored(claim.waiter)) is not None and waiter.nomination == claim.nomination

    def stored(self, key: Key) -> Reservation | None:
        """As its binding says, whatever has been decided or claimed since."""
        return (self.assumes_for_good and self._assumed.get(key)) or self._stored.get(key)

    @property
    def reserved_cluster(self) -> str:
        holder = self.reservation_holder and self.reservation(self.reservation_holder)
        return holder.reserved_cluster if holder else ""

    def has_lower(self, key: Key, priority: int) -> bool:
        """Whether its namespace has a workload of lower priority that may be preemptible."""
        return any(each < priority and count for each, count in self._priorities.get(key.namespace, {}).items())

    def is_preemptible(self, key: Key, standing: Standing) -> bool:
        return key.namespace in self.quotas.queues if standing.consents is None else standing.consents

    @property
    def has_preemptibles(self) -> bool:
        return bool(self.quotas.queues) or _CONSENTING in self._index

    def derived(self, cluster: str, derive: Callable[["FleetCache", str], T]) -> T:
        """Its result is kept until the cluster's room, a binding that is there, or a quota changes."""
        known = self._derived.setdefault(cluster, {})
        if derive not in known:
            known[derive] = derive(self, cluster)
        return cast(T, known[derive])

    def may_have_free(self, gpu_milli: int, *, but: str = "") -> bool:
        """In all the ready clusters together. There is no bound where one may add nodes, or has not reported them."""
        ready = [self._capacities[name] for name in self.ready if name != but]
        if any(each.report is None or each.autoscales for each in ready):
            return True
        # The first sum is an upper bound that needs no pod to be charged.
        return gpu_milli <= sum([each.charges.reported_gpu_milli for each in ready]) and gpu_milli <= sum(
            [each.charges.free_gpu_milli for each in ready]
        )

    def allocatable(self, resource: str) -> int:
        """What the ready clusters have of a resource that a queue counts."""
        if resource not in self._allocatable:
            ready = [self._capacities[name] for name in self.ready]
            gpus = (WHOLE * (each.cards if each.report else each.allocatable.get(GPU, 0)) for each in ready)
            others = (
                each.allocatable.get(resource.removeprefix("count/").removeprefix("limits."), 0) for each in ready
            )
            self._allocatable[resource] = sum(gpus if resource == GPU_MILLI else others)
        return self._allocatable[resource]

    def bindings_on(self, cluster: str) -> set[Key]:
        return set(self._index.get(cluster, ()))

    def summary_rooms(self, demand: Demand) -> Mapping[str, int]:
        rooms = self._summary_rooms.setdefault(demand, {})
        for name in self._capacities.keys() - rooms.keys() if len(rooms) < len(self._capacities) else ():
            rooms[name] = self._capacities[name].summary_room(demand)
        return rooms

    def group_clusters(self, key: Key, side: int, group: str) -> frozenset[str]:
        """Where the others of an affinity (0) or anti-affinity (1) group are."""
        others = map(self.reservation, self._index.get((key.namespace, side, group), set()) - {key})
        return frozenset(cluster for other in others if other for cluster in other.goal)

    def following_groups_of(self, binding: Binding) -> set[Key]:
        """The others in its affinity groups that go to every cluster that they can."""
        key = binding.key
        others = (other for each in enumerate(binding.groups) for other in self._index.get((key.namespace, *each), ()))
        return {other for other in others if other != key and (found := self.reservation(other)) and found.follows}

    def usage_of(self, key: Key) -> Counter[str]:
        """What a decision gives up is not free until it is stored, since its write may fail."""
        stored, assumed = self.usage(key, self.stored(key)), self.usage(key, self._assumed.get(key))
        return stored | assumed if stored and assumed and stored is not assumed else stored or assumed

    def usage(self, key: Key, reservation: Reservation | None) -> Counter[str]:
        """What the binding would count for with this reservation. The result must not be changed."""
        if (reservation := self._under_claim(key, reservation)) is None:
            return _NOTHING
        return reservation.usage(self.ready, is_limited=self.quotas.limits(key.namespace))

    def gpu_figures(self, cluster: str) -> GpuFigures | None:
        capacity = self._capacities.get(cluster)
        if capacity is None or capacity.report is None:
            return None
        table = capacity.charges.reported
        if not (cards := capacity.cards):
            return None
        rows, usability = table.rows, Usability({shape: n for shape, n in self._mix.counts.items() if shape.cards})
        counts, milli = table.counts[rows], table.idle_milli(rows)
        free = int(milli.sum(axis=0) @ counts)
        context = usability.context(table.models[rows], table.free("cpu")[rows])
        usable = float(usability.of_nodes(context, milli) @ counts)
        fragmentation = max(0.0, 1 - usable / free) if free and any(shape.cards for shape in self._mix.counts) else 0.0
        used, whole = cards * WHOLE - free, int((milli == WHOLE).sum(axis=0) @ counts)
        return GpuFigures(cards, whole, used, used / (cards * WHOLE), fragmentation)

    def _put_report(self, capacity: Capacity, report: Report | None, problem: str = "") -> set[Key]:
        self._mix.exchange(capacity.report.mix if capacity.report else {}, report.mix if report else {})
        self.estimator.reconsider()
        return capacity.set_report(report, problem)

    def _changing(self, cluster: str) -> Capacity:
        if cluster not in self._capacities:
            self._capacities[cluster] = Capacity(self.estimator, trusts_totals=self._trusts_totals)
        if self._journal and cluster not in self._journal.checkpoints:
            self._journal.checkpoints[cluster] = self._capacities[cluster].checkpoint()
        self._derived.pop(cluster, None)
        for rooms in self._summary_rooms.values():
            rooms.pop(cluster, None)
        return self._capacities[cluster]

    def _announce(self, change: Change) -> Change:
        if change and not self._journal:
            for handler in tuple(self._handlers):
                handler(change)
        return change

    def _passing_over(self, cluster: str) -> set[Key]:
        """The bindings that go to every cluster that they can, could name this one, and are not on it."""
        identity = self.clusters[cluster].identity
        following = (keys for each, keys in self._followers.items() if each.mentions(identity))
        return set[Key]().union(*following) - self._index.get(cluster, set())

    def _set_ready(self, cluster: str, change: Change, *, ready: bool) -> None:
        if ready != (cluster in self.ready):
            before = {key: self.usage_of(key) for key in self._index.get(cluster, ())}
            self.ready ^= {cluster}
            self._allocatable = {}
            for key, usage in before.items():
                self._count(key, usage, change)

    def _put_quota(self, key: Key, quota: Quota | None) -> Change:
        queue = self.quotas.queue_of(key.namespace)
        self._derived.clear()
        may_flip = quota is None or not self.quotas.limits(key.namespace)  # Only under a quota are goals counted.
        keys = (each for each in {*self._stored, *self._assumed} if each.namespace == key.namespace) if may_flip else ()
        before = {each: self.usage_of(each) for each in keys}
        change = Change(namespaces={key.namespace} if self.quotas.set(key, quota) else set())
        change.sharing = queue != self.quotas.queue_of(key.namespace)
        for each, usage in before.items():
            self._count(each, usage, change)
        return self._announce(change)

    def _under_claim(self, key: Key, reservation: Reservation | None) -> Reservation | None:
        if reservation and (claim := self._claims.get(key)):
            return reservation.yielding(claim.nomination.cluster, claim.victim.to)
        return reservation

    def _count(self, key: Key, before: Counter[str], change: Change) -> None:
        if (after := self.usage_of(key)) != before:
            self.quotas.count(key.namespace, before, after)
            change.namespaces |= {key.namespace} if self.quotas.limits(key.namespace) else set()

    def _reservation_of(self, binding: Binding) -> Reservation | None:
        try:
            return Reservation.of(Request.of(binding), running=self.presumed_running.get(binding.key))
        except InputError:
            return self.reservation(binding.key)  # Scheduling reports it. Whatever it had reserved, it still has.

    def _put(self, layer: dict[Key, Reservation], key: Key, value: Reservation | None) -> Change:
        earlier, change = layer.get(key), Change()
        if self._journal:
            self._journal.undo.append(lambda: self._put(layer, key, earlier))
        self._replace(layer, key, value, change)
        nominations = {each.nomination if each else None for each in (earlier, value)}
        if layer is self._stored and len(nominations) > 1:  # Victims leave once it is stored, and may return after it.
            change.bindings.update(victim.key for each in nominations if each for victim in each.victims)
        return self._announce(change)

    def _replace(self, layer: dict[Key, T], key: Key, value: T | None, change: Change) -> None:
        old, usage = self.reservation(key), self.usage_of(key)
        layer.pop(key, None)
        if value:
            layer[key] = value
        self._count(key, usage, change)
        new = self.reservation(key)
        for cluster in (name for each in (old, new) if each for name in each.pods):
            self._derived.pop(cluster, None)
        if new == old:
            return
        self._reindex(key, old, present=False)
        self._reindex(key, new, present=True)
        self._note_sharing(key, old, new, change)
        change.bindings |= self.relations.put(key, old and old.ties, new and new.ties)
        if (old and old.ties.confinement) != (new and new.ties.confinement):
            change.namespaces.add(key.namespace)
        before, after = (each.pods if each else {} for each in (old, new))
        for cluster in before.keys() | after.keys():
            if before.get(cluster) != after.get(cluster) and self._changing(cluster).reserve(key, after.get(cluster)):
                change.roomier.add(cluster)
        if any(each and any(each.groups) for each in (old, new)) and (old and old.goal) != (new and new.goal):
            change.namespaces.add(key.namespace)

    def _note_sharing(self, key: Key, old: Reservation | None, new: Reservation | None, change: Change) -> None:
        self.reservation_holder = min(self._index.get(_STARVING, ()), default=None)
        change.sharing |= ((old and old.reserved_cluster) or "") != ((new and new.reserved_cluster) or "")
        change.sharing |= bool(old and new and old.standing != new.standing and self.has_preemptibles)
        if (old and old.nomination) == (new and new.nomination):
            return
        for side in (each for each in (old, new) if each):
            if nomination := side.nomination:
                self._changing(nomination.cluster).charges.nominate(key, side.nominee if side is new else None)
                change.roomier.add(nomination.cluster)
                for victim in nomination.victims:
                    if side is new or ((claim := self._claims.get(victim.key)) and claim.waiter == key):
                        self._replace(
                            self._claims, victim.key, Claim(key, nomination, victim) if side is new else None, change
                        )

    def _reindex(self, key: Key, reservation: Reservation | None, *, present: bool) -> None:
        if reservation is None:
            return
        if reservation.standing.request:
            self._priorities.setdefault(key.namespace, Counter())[reservation.standing.priority] += 1 if present else -1
        places: list[tuple[dict[Any, set[Key]], Hashable]] = [(self._index, each) for each in _topics(key, reservation)]
        for index, place in places + ([(self._followers, reservation.follows)] if reservation.follows else []):
            if present:
                index.setdefault(place, set()).add(key)
            else:
                index[place].discard(key)
                if not index[place]:
                    del index[place]


def _topics(key: Key, reservation: Reservation) -> Iterator[Hashable]:
    yield from reservation.clusters
    yield from ((key.namespace, side, group) for side, group in enumerate(reservation.groups) if group)
    yield from ((_PREEMPTED_IN, name) for name in reservation.preempted_in)
    yield from [_CONSENTING] * bool(reservation.standing.consents) + [_STARVING] * bool(reservation.reserved_cluster)
