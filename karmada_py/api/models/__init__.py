"""The schemas of the kinds that the hub serves. They generate the CRDs and check files; controllers read dicts."""

from karmada_py.api.models import cluster, operations, overrides, propagation, work
from karmada_py.api.models.base import Resource

MODELS: tuple[type[Resource], ...] = (
    cluster.Cluster,
    cluster.CapacityReport,
    propagation.PropagationPolicy,
    propagation.ClusterPropagationPolicy,
    overrides.OverridePolicy,
    overrides.ClusterOverridePolicy,
    work.ResourceBinding,
    work.ClusterResourceBinding,
    work.Work,
    operations.ClusterTaintPolicy,
    operations.FederatedResourceQuota,
    operations.WorkloadRebalancer,
    operations.ResourceInterpreterCustomization,
)
