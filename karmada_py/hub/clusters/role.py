"""Starts the `clusters` role's controllers."""

from karmada_py.hub.clusters.lifecycle import ClusterLifecycle
from karmada_py.hub.clusters.metrics import ClusterMetrics
from karmada_py.hub.clusters.standing import StandingWorks
from karmada_py.hub.context import HubContext
from karmada_py.runtime.process import run_together


async def run(context: HubContext) -> None:
    with ClusterMetrics(context.state).exported():
        await run_together(ClusterLifecycle(context).run(), StandingWorks(context).run())
