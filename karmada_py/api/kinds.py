"""The kinds that we address by name. Others are found through discovery."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote

_quoted = lru_cache(maxsize=1024)(quote)


class Kind(NamedTuple):
    """A kind and where the API server serves it."""

    api_version: str
    kind: str
    plural: str
    namespaced: bool = True

    @property
    def group(self) -> str:
        return group_of(self.api_version)

    @property
    def version(self) -> str:
        return self.api_version.rpartition("/")[2]

    def matches(self, obj: Mapping[str, Any]) -> bool:
        """Takes an object, or a reference to one."""
        return bool(obj["kind"] == self.kind and obj["apiVersion"] == self.api_version)

    def path(self, namespace: str = "", name: str = "", subresource: str = "") -> str:
        """The URL path of the collection, of one object, or of its subresource."""
        parts = [group_version_path(self.api_version)]
        if namespace and self.namespaced:
            parts += ["namespaces", _quoted(namespace, "")]
        parts.append(self.plural)
        if name:
            parts.append(_quoted(name, ":"))
        if subresource:
            parts.append(subresource)
        return "/".join(parts)


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def group_version_path(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


_POLICY = "policy.karmada.io/v1alpha1"
_RBAC = "rbac.authorization.k8s.io/v1"
_STORAGE = "storage.k8s.io/v1"
_ADMISSION = "admissionregistration.k8s.io/v1"

CLUSTER = Kind("cluster.karmada.io/v1alpha1", "Cluster", "clusters", False)
PROPAGATION_POLICY = Kind(_POLICY, "PropagationPolicy", "propagationpolicies")
CLUSTER_PROPAGATION_POLICY = Kind(_POLICY, "ClusterPropagationPolicy", "clusterpropagationpolicies", False)
OVERRIDE_POLICY = Kind(_POLICY, "OverridePolicy", "overridepolicies")
CLUSTER_OVERRIDE_POLICY = Kind(_POLICY, "ClusterOverridePolicy", "clusteroverridepolicies", False)
CLUSTER_TAINT_POLICY = Kind(_POLICY, "ClusterTaintPolicy", "clustertaintpolicies", False)
FEDERATED_RESOURCE_QUOTA = Kind(_POLICY, "FederatedResourceQuota", "federatedresourcequotas")
RESOURCE_BINDING = Kind("work.karmada.io/v1alpha2", "ResourceBinding", "resourcebindings")
CLUSTER_RESOURCE_BINDING = Kind("work.karmada.io/v1alpha2", "ClusterResourceBinding", "clusterresourcebindings", False)
WORK = Kind("work.karmada.io/v1alpha1", "Work", "works")
WORKLOAD_REBALANCER = Kind("apps.karmada.io/v1alpha1", "WorkloadRebalancer", "workloadrebalancers", False)
INTERPRETER_CUSTOMIZATION = Kind(
    "config.karmada.io/v1alpha1", "ResourceInterpreterCustomization", "resourceinterpretercustomizations", False
)
CAPACITY_REPORT = Kind("karmada-py.io/v1alpha1", "CapacityReport", "capacityreports")

NAMESPACE = Kind("v1", "Namespace", "namespaces", False)
NODE = Kind("v1", "Node", "nodes", False)
POD = Kind("v1", "Pod", "pods")
SECRET = Kind("v1", "Secret", "secrets")
CONFIG_MAP = Kind("v1", "ConfigMap", "configmaps")
SERVICE = Kind("v1", "Service", "services")
SERVICE_ACCOUNT = Kind("v1", "ServiceAccount", "serviceaccounts")
EVENT = Kind("v1", "Event", "events")
RESOURCE_QUOTA = Kind("v1", "ResourceQuota", "resourcequotas")
LIMIT_RANGE = Kind("v1", "LimitRange", "limitranges")
PERSISTENT_VOLUME = Kind("v1", "PersistentVolume", "persistentvolumes", False)
PERSISTENT_VOLUME_CLAIM = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims")
STORAGE_CLASS = Kind(_STORAGE, "StorageClass", "storageclasses", False)
CSI_DRIVER = Kind(_STORAGE, "CSIDriver", "csidrivers", False)
CSI_NODE = Kind(_STORAGE, "CSINode", "csinodes", False)
CSI_STORAGE_CAPACITY = Kind(_STORAGE, "CSIStorageCapacity", "csistoragecapacities")
VOLUME_ATTACHMENT = Kind(_STORAGE, "VolumeAttachment", "volumeattachments", False)
DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments")
REVISION = Kind("apps/v1", "ControllerRevision", "controllerrevisions")
REPLICA_SET = Kind("apps/v1", "ReplicaSet", "replicasets")
STATEFUL_SET = Kind("apps/v1", "StatefulSet", "statefulsets")
DAEMON_SET = Kind("apps/v1", "DaemonSet", "daemonsets")
JOB = Kind("batch/v1", "Job", "jobs")
CRON_JOB = Kind("batch/v1", "CronJob", "cronjobs")
AUTOSCALER = Kind("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers")
NETWORK_POLICY = Kind("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies")
RESOURCE_CLAIM = Kind("resource.k8s.io/v1", "ResourceClaim", "resourceclaims")
RESOURCE_CLAIM_TEMPLATE = Kind("resource.k8s.io/v1", "ResourceClaimTemplate", "resourceclaimtemplates")
RESOURCE_SLICE = Kind("resource.k8s.io/v1", "ResourceSlice", "resourceslices", False)
DEVICE_CLASS = Kind("resource.k8s.io/v1", "DeviceClass", "deviceclasses", False)
LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases")
PRIORITY_CLASS = Kind("scheduling.k8s.io/v1", "PriorityClass", "priorityclasses", False)
CRD = Kind("apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", False)
ROLE = Kind(_RBAC, "Role", "roles")
ROLE_BINDING = Kind(_RBAC, "RoleBinding", "rolebindings")
CLUSTER_ROLE = Kind(_RBAC, "ClusterRole", "clusterroles", False)
CLUSTER_ROLE_BINDING = Kind(_RBAC, "ClusterRoleBinding", "clusterrolebindings", False)
ADMISSION_POLICY = Kind(_ADMISSION, "ValidatingAdmissionPolicy", "validatingadmissionpolicies", False)
ADMISSION_POLICY_BINDING = Kind(
    _ADMISSION, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings", False
)

POD_GROUP = Kind("scheduling.volcano.sh/v1beta1", "PodGroup", "podgroups")
QUEUE = Kind("scheduling.volcano.sh/v1beta1", "Queue", "queues", False)
CUSTOM_NODE_RESOURCE = Kind("node.katalyst.kubewharf.io/v1alpha1", "CustomNodeResource", "customnoderesources", False)
NODE_RESOURCE_TOPOLOGY = Kind("topology.node.k8s.io/v1alpha2", "NodeResourceTopology", "noderesourcetopologies", False)

KNOWN = tuple(value for value in globals().values() if isinstance(value, Kind))
