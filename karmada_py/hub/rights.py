"""What the hub process itself may do on the hub. `init` grants it to the user that the chart runs it as."""

from karmada_py.api import kinds
from karmada_py.api.objects import Json
from karmada_py.hub.registration.records import new_object

HUB_USER = "karmada-py-hub"

_ROLE = "karmada-py:hub"
_OUR_GROUPS = sorted(
    {
        kind.group
        for kind in (
            kinds.CLUSTER,
            kinds.WORK,
            kinds.PROPAGATION_POLICY,
            kinds.WORKLOAD_REBALANCER,
            kinds.CAPACITY_REPORT,
        )
    }
)


def hub_rights() -> list[Json]:
    """Any kind can be a template, so it reads and marks them all. It can create or delete none of them."""
    rules = [
        (["*"], ["*"], ["get", "list", "watch", "patch"]),
        (["*"], ["*/status"], ["update"]),
        (_OUR_GROUPS, ["*"], ["create", "update", "delete"]),
        ([kinds.LEASE.group], ["leases"], ["create", "update"]),
        ([""], ["events"], ["create"]),
        ([""], ["namespaces"], ["create", "delete"]),
        (["authentication.k8s.io", "authorization.k8s.io"], ["tokenreviews", "subjectaccessreviews"], ["create"]),
    ]
    listed = [{"apiGroups": groups, "resources": resources, "verbs": verbs} for groups, resources, verbs in rules]
    role = {"apiGroup": kinds.ROLE.group, "kind": kinds.CLUSTER_ROLE.kind, "name": _ROLE}
    subjects = [{"apiGroup": kinds.ROLE.group, "kind": "User", "name": HUB_USER}]
    return [
        new_object(kinds.CLUSTER_ROLE, _ROLE, rules=listed),
        new_object(kinds.CLUSTER_ROLE_BINDING, _ROLE, roleRef=role, subjects=subjects),
    ]
