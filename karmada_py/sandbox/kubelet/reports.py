"""The topology object that a node's agent would publish: the standard one or Katalyst's."""

from collections.abc import Mapping

from karmada_py.api import kinds
from karmada_py.api.kinds import Kind
from karmada_py.api.objects import Json
from karmada_py.api.quantity import format_amount, format_amounts
from karmada_py.sandbox.fleet_file import Numa
from karmada_py.sandbox.kubelet.machines import Machine
from karmada_py.sandbox.kubelet.topology import Grant, free_by_zone

_KATALYST_POLICIES = {"best-effort": "BestEffort", "restricted": "Restricted", "single-numa-node": "SingleNUMANode"}
_NEAR, _FAR = 10, 21  # The distances that a two-socket server reports.


def topology_report(machine: Machine, grants: Mapping[str, Grant]) -> tuple[Kind, Json]:
    """`grants` is keyed by consumer, as namespace/name/uid."""
    assert machine.numa is not None
    if machine.numa.report == kinds.CUSTOM_NODE_RESOURCE.kind:
        kind, body = kinds.CUSTOM_NODE_RESOURCE, _katalyst(machine, machine.numa, grants)
    else:
        kind, body = kinds.NODE_RESOURCE_TOPOLOGY, _standard(machine, machine.numa, grants)
    return kind, {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": {"name": machine.name}, **body}


def _standard(machine: Machine, numa: Numa, grants: Mapping[str, Grant]) -> Json:
    capacity = format_amounts(machine.zone_capacity())
    zones = [
        {
            "name": f"node-{zone}",
            "type": "Node",
            "costs": [{"name": f"node-{to}", "value": _NEAR if to == zone else _FAR} for to in range(numa.zones)],
            "resources": [
                {"name": name, "capacity": whole, "allocatable": whole, "available": format_amount(name, free[name])}
                for name, whole in capacity.items()
            ],
        }
        for zone, free in enumerate(free_by_zone(machine, grants.values()))
    ]
    attributes = {"topologyManagerPolicy": numa.policy, "topologyManagerScope": numa.scope}
    return {"attributes": [{"name": name, "value": value} for name, value in attributes.items()], "zones": zones}


def _katalyst(machine: Machine, numa: Numa, grants: Mapping[str, Grant]) -> Json:
    capacity = format_amounts(machine.zone_capacity())

    def numa_zone(zone: int) -> Json:
        allocations = [
            {"consumer": consumer, "requests": format_amounts(grant.held[zone])}
            for consumer, grant in sorted(grants.items())
            if zone in grant.held
        ]
        resources = {"capacity": capacity, "allocatable": capacity}
        return {"type": "Numa", "name": str(zone), "resources": resources, "allocations": allocations}

    policy = "None" if numa.policy == "none" else f"{_KATALYST_POLICIES[numa.policy]}{numa.scope.title()}Level"
    sockets = [{"type": "Socket", "name": str(zone), "children": [numa_zone(zone)]} for zone in range(numa.zones)]
    return {"status": {"topologyPolicy": policy, "topologyZone": sockets}}
