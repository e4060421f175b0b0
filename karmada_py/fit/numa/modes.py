"""The ways to judge alignment: our prediction of the kubelet, Katalyst's two filters, and that of scheduler-plugins."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from karmada_py.api.pods import peak_requests
from karmada_py.api.quantity import Amounts
from karmada_py.fit.demand import Demand
from karmada_py.fit.numa import kubelet
from karmada_py.fit.numa.topology import NO_GRANT, NUMERIC, SINGLE, Grant, Topology, ZoneSet, is_memory
from karmada_py.fit.refusal import Refusal

Mode: TypeAlias = Literal["kubelet", "native", "dynamic", "standard"]


@dataclass(frozen=True)
class Alignment:
    mode: Mode = "kubelet"
    aligned: tuple[str, ...] = ("cpu", "memory")  # Only the dynamic mode reads these.

    def handles(self, demand: Demand) -> bool:
        if self.mode == "native":
            return demand.guaranteed and all(each.requests.get("cpu", 0) % 1000 == 0 for each in demand.containers)
        return demand.numa.binding if self.mode == "dynamic" else kubelet.may_be_pinned(demand)

    def acts_on(self, topology: Topology) -> bool:
        if self.mode == "dynamic":
            return topology.policy in (SINGLE, NUMERIC) and not topology.pod_scope
        return self.mode == "kubelet" or topology.policy == SINGLE

    def admit(self, demand: Demand, topology: Topology | None) -> Grant | Refusal:
        """What to hold for the pod until the node's report shows it."""
        if self.mode == "kubelet":
            return kubelet.admit(demand, topology)
        if topology is None or not self.handles(demand) or not self.acts_on(topology):
            return NO_GRANT
        total = peak_requests((each.role, each.requests) for each in demand.containers)
        if not self._passes(demand, total, topology):
            return kubelet.misaligned(
                {name: amount for name, amount in total.items() if topology.lists(name)}, topology
            )
        # These filters do not learn which zone is chosen, so they charge every one.
        total = self._zoned(total, demand)
        whole = self.aligned if self.is_exclusive(demand) else ()
        return Grant(
            {
                position: total | {name: max(total.get(name, 0), zone.capacity.get(name, 0)) for name in whole}
                for position, zone in enumerate(topology.zones)
            }
        )

    def is_exclusive(self, demand: Demand) -> bool:
        return self.mode == "dynamic" and demand.numa.exclusive

    def _passes(self, demand: Demand, total: Amounts, topology: Topology) -> bool:
        exclusive = self.is_exclusive(demand)
        if self.mode == "dynamic":
            main = demand.containers[demand.main_container].requests
            if topology.policy == NUMERIC:
                return _numeric_passes(main, topology, self.aligned, exclusive=exclusive)
            return self._lowest_zone(main, topology, whole=self.aligned if exclusive else ()) is not None
        if topology.pod_scope:
            return self._lowest_zone(self._zoned(total, demand), topology) is not None
        for container in demand.containers:
            if container.role != "app" and self.mode == "native":
                continue
            request = self._zoned(container.requests, demand)
            if (zone := self._lowest_zone(request, topology)) is None:
                return False
            if container.role != "init":
                topology = topology.charged(Grant({zone: request}))
        return True

    def _zoned(self, request: Amounts, demand: Demand) -> Amounts:
        if self.mode != "standard" or demand.guaranteed:
            return request
        return {name: amount for name, amount in request.items() if name != "cpu" and not is_memory(name)}

    def _lowest_zone(self, request: Amounts, topology: Topology, whole: Sequence[str] = ()) -> int | None:
        optional = ("ephemeral-storage", "storage") if self.mode == "standard" else ()
        needed = {n: amount for n, amount in request.items() if topology.lists(n) or not ("/" in n or n in optional)}
        for position, zone in enumerate(topology.zones):
            suits = all(zone.available.get(name, 0) >= amount for name, amount in needed.items())
            if suits and all(map(zone.untouched, whole)):
                return position
        return None


KUBELET = Alignment()


def _numeric_passes(request: Mapping[str, int], topology: Topology, aligned: Sequence[str], *, exclusive: bool) -> bool:
    request = {name: amount for name, amount in request.items() if topology.lists(name)}
    fewest = {name: topology.fewest_zones(name, amount) for name, amount in request.items()}
    sockets = [zone.socket for zone in topology.zones]
    bound = [name for name in request if name in aligned]

    def suits(zones: ZoneSet, name: str) -> bool:
        if len(zones) < fewest[name] or topology.available(zones, name) < request[name]:
            return False
        if not (all(topology.zones[zone].untouched(name) for zone in zones) if exclusive else len(zones) == 1):
            return False
        return len({sockets[zone] for zone in zones}) == 1 or len(zones) > len(sockets) // len(set(sockets))

    # A resource that is not aligned may always take every zone, a set which contains any other.
    if any(topology.available(range(len(sockets)), name) < amount for name, amount in request.items()):
        return False
    candidates = (zones for width in {fewest[name] for name in bound} for zones in topology.sets(width))
    return not bound or any(all(suits(zones, name) for name in bound) for zones in candidates)
