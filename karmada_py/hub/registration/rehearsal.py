"""Asking the scheduler, before anything is changed, whether a member's workloads would have somewhere to go."""

from collections.abc import Iterable, Sequence

from karmada_py.api import kinds
from karmada_py.api.objects import Json
from karmada_py.hub.registration.residents import Resident, is_leaving
from karmada_py.kube import Client
from karmada_py.placement.bindings import priority_of
from karmada_py.placement.decision import apply_decision
from karmada_py.placement.fleet import Fleet
from karmada_py.placement.profile import load_profile
from karmada_py.placement.scheduler import Scheduler


async def stranded(
    hub: Client, name: str, last_copies: Sequence[Resident], clusters: Iterable[Json], bindings: Iterable[Json]
) -> list[str]:
    """A line for each of the last copies that could not be placed without this cluster, with the reason."""
    fleet = Fleet()
    for cluster in clusters:
        if cluster["metadata"]["name"] != name and not is_leaving(cluster):
            fleet.set_cluster(cluster)
    for report in await hub.list_all(kinds.CAPACITY_REPORT):
        fleet.set_report(report)
    for quota in await hub.list_all(kinds.FEDERATED_RESOURCE_QUOTA):
        fleet.set_quota(quota)
    for binding in bindings:
        fleet.set_binding(binding)

    scheduler = Scheduler(load_profile())
    lines = [
        f"{copy.description}: its Work has no binding, so nothing moves it" for copy in last_copies if not copy.binding
    ]
    bound = [(copy.description, copy.binding) for copy in last_copies if copy.binding]
    for description, binding in sorted(bound, key=lambda pair: -priority_of(pair[1])):
        decision = scheduler.schedule(binding, fleet)
        if decision.scheduled:
            fleet.set_binding(apply_decision(binding, decision))
        else:
            lines.append(f"{description}: {decision.message}")
    return sorted(lines)
