"""Starts the `clusters` role's controllers."""

from karmada_py.api import kinds
from karmada_py.hub.clusters.lifecycle import ClusterLifecycle
from karmada_py.hub.clusters.metrics import ClusterMetrics
from karmada_py.hub.clusters.namespace_sync import NamespaceSync
from karmada_py.hub.clusters.quota_sync import QuotaSync
from karmada_py.hub.clusters.surplus_copies import SurplusCopies
from karmada_py.hub.context import HubContext
from karmada_py.hub.merged_informer import MergedInformer
from karmada_py.runtime.process import run_together


async def run(context: HubContext) -> None:
    overrides = MergedInformer(context.client, kinds.OVERRIDE_POLICY, kinds.CLUSTER_OVERRIDE_POLICY)
    with ClusterMetrics(context.state).exported():
        await run_together(
            ClusterLifecycle(context).run(),
            NamespaceSync(context, context.state.namespaces, overrides).run(),
            QuotaSync(context, context.state.quotas, overrides).run(),
            SurplusCopies(context).run(),
            *(informer.run() for informer in overrides.informers),
        )
