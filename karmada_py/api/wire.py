"""Every label, annotation, finalizer, taint and condition that we store. Users' hubs hold these: never rename one."""

from typing import NamedTuple

from karmada_py.api import kinds
from karmada_py.api.kinds import Kind


class Marks(NamedTuple):
    """The keys by which other objects point at a policy, a binding or a Work, and its own finalizer.

    Namespaced and cluster-scoped twins differ only in these, so they share one code path.
    """

    kind: Kind
    id_label: str
    name_annotation: str
    namespace_annotation: str  # Never written for a cluster-scoped kind.
    finalizer: str


def _marks(kind: Kind, finalizer: str) -> Marks:
    prefix = f"{kind.kind.lower()}.karmada.io"
    return Marks(kind, f"{prefix}/permanent-id", f"{prefix}/name", f"{prefix}/namespace", f"karmada.io/{finalizer}")


POLICY = _marks(kinds.PROPAGATION_POLICY, "propagation-policy-controller")
CLUSTER_POLICY = _marks(kinds.CLUSTER_PROPAGATION_POLICY, "cluster-propagation-policy-controller")
BINDING = _marks(kinds.RESOURCE_BINDING, "binding-controller")
CLUSTER_BINDING = _marks(kinds.CLUSTER_RESOURCE_BINDING, "cluster-resource-binding-controller")
WORK = _marks(kinds.WORK, "execution-controller")


def policy_marks(namespace: str) -> Marks:
    return POLICY if namespace else CLUSTER_POLICY


def binding_marks(namespace: str) -> Marks:
    return BINDING if namespace else CLUSTER_BINDING


FIELD_MANAGER = "karmada-py"
NODE_SCHEDULER_NAME = "karmada-py"
DEFAULT_SCHEDULER_NAME = "default-scheduler"

# Sync modes
PUSH = "Push"
PULL = "Pull"

SYSTEM_NAMESPACE = "karmada-system"
CLUSTER_NAMESPACE = "karmada-cluster"
EXECUTION_NAMESPACE_PREFIX = "karmada-es-"
AGENT_SERVICE_ACCOUNT = "karmada-agent"  # In a Pull cluster's execution namespace.
AGENT_TOKEN_DAYS = 30  # Unless `register` is told otherwise.
INSTALL_RECORD = "karmada-py-install"  # The ConfigMap in the system namespace that `init` leaves.
HUB_RECORD = "karmada-py-hub"  # The ConfigMap in a member's kube-system whose `JOINED_TO` label names its hub.
PUBLISHED_PROFILE = "profile"  # The key in the install record under which the hub says how it decides.
NODE_SCHEDULER_LEASE_NAMESPACE = "kube-system"
NODE_SCHEDULER_LEASE = "karmada-py-node-scheduler"

# Labels
GPU_RUNTIME_CLASS = "karmada-py.io/gpu-runtime-class"  # On a Cluster: for the GPU pods that are routed there.
MANAGED = "karmada.io/managed"
SYSTEM = "karmada.io/system"
SKIP_NAMESPACE_PROPAGATION = "namespace.karmada.io/skip-auto-propagation"
DELETION_PROTECTED = "resourcetemplate.karmada.io/deletion-protected"
RETAIN_REPLICAS = "resourcetemplate.karmada.io/retain-replicas"
DEPENDED_BY_PREFIX = "resourcebinding.karmada.io/depended-by-"
JOINED_TO = "karmada-py.io/joined-to"  # On what `join` created in a member: the hub's id.
JOIN_TERMS = "karmada-py.io/join-terms"  # On its ClusterRole: the rules and the token lifetime that it was given.
RENEW_TOKEN = "karmada-py.io/renew-token"  # On a Push member's Secret, whose token the hub is to renew.
NOMINATED = "karmada-py.io/nominated"  # On a binding with a nomination, so that admission can guard only those.
STANDING_WORK = "karmada-py.io/standing"  # On a Work that has no binding: the kind on the hub that it stems from.

# Annotations
APPLIED_PLACEMENT = "policy.karmada.io/applied-placement"
APPLIED_OVERRIDES = "policy.karmada.io/applied-overrides"
APPLIED_CLUSTER_OVERRIDES = "policy.karmada.io/applied-cluster-overrides"
CONFLICT_RESOLUTION = "work.karmada.io/conflict-resolution"
DEPENDENCIES = "resourcebinding.karmada.io/dependencies"
TEMPLATE_UID = "resourcetemplate.karmada.io/uid"
TEMPLATE_GENERATION = "resourcetemplate.karmada.io/generation"
MANAGED_LABELS = "resourcetemplate.karmada.io/managed-labels"
MANAGED_ANNOTATIONS = "resourcetemplate.karmada.io/managed-annotations"
APPLY_AFTER = "karmada-py.io/apply-after"  # On a Work: comma-joined names of the Works to apply first.
INTERPRETER_SCRIPTS = "karmada-py.io/interpreter-scripts"  # On a Work: the Lua that its member needs, as JSON.
PRESERVED_FOR = "karmada-py.io/preserved-for"  # On a dependency's binding: its users that preserve their copies.
KEEP_WORKLOADS = "karmada-py.io/keep-workloads"  # On a deleted Cluster: release objects, do not delete them.
SCHEDULER_FEATURES = "karmada-py.io/features"  # On the node scheduler's Lease: `api.pods.FEATURES`, with commas.
SCHEDULER_TIERS = "karmada-py.io/tiers"  # On the same Lease: the labels of its network's tiers, with commas.
SCHEDULER_NEEDS = "karmada-py.io/scheduler-needs"  # On a binding: the features without which its pods cannot run.
VOLUMES = "karmada-py.io/volumes"  # On a template, and then on its binding: the value below lets it leave its data.
VOLUMES_RECREATED = "Recreate"
STUCK_IN = "karmada-py.io/stuck-in"  # On a binding: where its replicas could not start, as JSON.
TEMPLATE_DIGEST = "karmada-py.io/template-digest"  # On a binding: the content that it was built from.
AWAITS_CHANGE = "karmada-py.io/awaits-change"  # On a template: its digest when a Lazy policy claimed it.
JOB_COMPLETIONS = "karmada-py.io/job-completions"  # On a binding and its Works: each cluster's part, as JSON.
REMOVAL_CAUSE = "karmada-py.io/removal-cause"  # On a Work or its namespace, just before the hub deletes it: why.
NAMES_ONLY = "karmada-py.io/names-only"  # On the Work of a surplus copy: report on it or remove it, never write it.
EXPECTED_PODS = "karmada-py.io/expected-pods"  # On a binding whose pods do not follow its shares: one of those below.
PODS_SUSPENDED, PODS_RETAINED, PODS_PERIODIC = "Suspended", "Retained", "Periodic"
DISPATCHED_REPLICAS = "karmada-py.io/dispatched-replicas"  # On a Work whose manifest has another count than that.
REVISION = "karmada-py.io/revision"  # On a Work: the number of the revision that it was rendered from.
CONFIG_DIGEST = "karmada-py.io/config-digest"  # On the Work of a ConfigMap that a staged workload names: its content.
REVISION_OF = "karmada-py.io/template-uid"  # The label of a ControllerRevision.
REVISION_BINDING = "karmada-py.io/binding"  # On one: namespace/name.
ROLLOUT_REQUEST = "karmada-py.io/rollout-request"  # On a binding, while a `rollout` command waits for its answer.
ALLOWANCE = "karmada-py.io/allowance"  # On a Work, until it has rolled out: how many of its pods may be down.
OBSERVES = "karmada-py.io/observes"  # On a Work that we made anew and suspended, to hear what its member has.
RETAINS_CLAIMS = "karmada-py.io/retains-claims"  # On a Work whose retention policy a move has made `Retain`.
DISCARD_IN = "karmada-py.io/discard-in"  # On a claim's binding, by a user: where to delete what was left behind.
LOST_IN = "karmada-py.io/lost-in"  # On a job's binding: the clusters that left the fleet with an unfinished part.
SERVES_IN = "karmada-py.io/serves-in"  # On a binding with no pods: the other clusters of its policy's workloads.
RUNS_PODS = "karmada-py.io/runs-pods"  # On a binding that has pods, and no count of them.
OVERRIDDEN_PODS = "karmada-py.io/overridden-pods"  # On a binding: where overrides change its needs, as JSON.
POD_LABELS = "karmada-py.io/pod-labels"  # On a divided binding, for budgets to select it by.
BOUNDS_FOR = "karmada-py.io/bounds-for"  # On the binding of a budget or an autoscaler: its target, as JSON.
ORDINAL_OFFSETS = "karmada-py.io/ordinal-offsets"  # On a divided StatefulSet's binding: each cluster's, as JSON.
ORDINAL_OFFSET = "karmada-py.io/ordinal-offset"  # On a StatefulSet's copy: what was added to `ordinals.start`.
PREEMPTIBLE = "karmada-py.io/preemptible"  # On a template, and then on its binding: "true" or "false".
NEVER_PREEMPTS = "karmada-py.io/never-preempts"  # On a binding whose PriorityClass has `preemptionPolicy: Never`.
NOMINATION = "karmada-py.io/nomination"  # On a waiter's binding, while its victims leave: a `Nomination`.
LAST_PREEMPTION = "karmada-py.io/last-preemption"  # On a victim's binding: a `Preemption`.
RESERVED_CLUSTER = "karmada-py.io/reserved-cluster"  # On the binding that holds the fleet's one reservation.
KEEP_SCHEDULER = "karmada-py.io/keep-scheduler"  # On a template: do not route its pods to our node scheduler.
HUB_ID = "karmada-py.io/hub-id"  # On a Cluster, for its agent to read, and on each object that we apply.
LAST_SENT = "karmada-py.io/last-sent"  # On a member's Pod, or copy with a retained count: what the hub last asked for.
AGENT_VERSION = "karmada-py.io/agent-version"  # On a Pull agent's Lease on the hub.
NODE_DATA_CLUSTER = "karmada-py.io/cluster"  # On a Node or Pod given to `plan`.

CLUSTER_FINALIZER = "karmada.io/cluster-controller"

# Cluster taints
NOT_READY_TAINT = "cluster.karmada.io/not-ready"
UNREACHABLE_TAINT = "cluster.karmada.io/unreachable"
CORDON_TAINT = "cluster.karmada.io/unschedulable"
DUPLICATE_TAINT = "karmada-py.io/registered-twice"  # Its value names the older Cluster with the same id.
LEAVING_TAINT = "karmada-py.io/leaving"  # Set by unjoin. No toleration counts.
DRAINING_TAINT = "karmada-py.io/draining"  # Set by drain. The same, but it evicts only what has pods.

# Condition types
READY = "Ready"
COMPLETE_API_ENABLEMENTS = "CompleteAPIEnablements"
NODE_SCHEDULER_READY = "NodeSchedulerReady"
SCHEDULED = "Scheduled"
FULLY_APPLIED = "FullyApplied"
EVICTION_BLOCKED = "EvictionBlocked"
EVICTING = "Evicting"
REPLICAS_STUCK = "ReplicasStuck"
DATA_LEFT_BEHIND = "DataLeftBehind"
REMOVAL_UNCONFIRMED = "RemovalUnconfirmed"
ORDINALS_REPEAT = "OrdinalsRepeat"
ROLLED_OUT = "RolledOut"
UPDATE_WAITING = "UpdateWaiting"
PREEMPTED = "Preempted"
RESERVED = "Reserved"
GUARANTEE_BACKED = "GuaranteeBacked"
FIELDS_IGNORED = "FieldsIgnored"
SELECTORS_SERVED = "SelectorsServed"
APPLIED = "Applied"
DISPATCHING = "Dispatching"
WORK_STATUSES_STORED = "WorkStatusesStored"  # A Cluster has it only while it is false.

# Why a Cluster's Ready condition is false
NOT_REACHABLE = "ClusterNotReachable"
UNAUTHORIZED = "Unauthorized"  # The member is alive, and answers 401 or 403.
WRONG_CLUSTER = "WrongCluster"
ANOTHER_HUB = "AnotherHub"

# Why a Work's Applied condition is false
APPLY_FAILED = "AppliedFailed"
LOST = "Lost"  # Work that runs once has vanished from its member, and is not known to have ended.

# The values of `REMOVAL_CAUSE` for which a member deletes a bound claim or a volume
CAUSES_THAT_DELETE_DATA = TEMPLATE_DELETED, DATA_DISCARDED = "TemplateDeleted", "DataDiscarded"
CLUSTER_LEFT = "ClusterLeft"  # Its value on an execution namespace.

# Health of a member's copy
HEALTHY = "Healthy"
UNHEALTHY = "Unhealthy"
UNKNOWN = "Unknown"
