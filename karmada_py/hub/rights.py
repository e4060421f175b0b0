"""What the hub process itself may do on the hub. `init` grants it to the user that the chart runs it as."""

from karmada_py.api import kinds, relay, wire
from karmada_py.api.building import new_object, policy_rules, role_binding
from karmada_py.api.objects import Json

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
    """Any kind can be a template, so it reads and marks them all. It has no need to create or delete them."""
    rules = [
        (["*"], ["*"], ["get", "list", "watch", "patch"]),
        (["*"], ["*/status"], ["update"]),
        ([""], ["pods"], ["create"]),  # Only in dry runs, which judge their Pod Security.
        (_OUR_GROUPS, ["*"], ["create", "update", "delete"]),
        ([kinds.LEASE.group], ["leases"], ["create", "update"]),
        ([""], ["events"], ["create"]),
        ([""], ["namespaces"], ["create", "delete"]),
        (["authentication.k8s.io", "authorization.k8s.io"], ["tokenreviews", "subjectaccessreviews"], ["create"]),
    ]
    listed = [{"apiGroups": groups, "resources": resources, "verbs": verbs} for groups, resources, verbs in rules]
    registration = {"apiGroups": [relay.API_SERVICE.group], "resources": [relay.API_SERVICE.plural]}
    listed.append(registration | {"resourceNames": [relay.API_SERVICE_NAME], "verbs": ["create", "delete"]})
    role = new_object(kinds.CLUSTER_ROLE, _ROLE, rules=listed)
    own = {"apiGroups": [""], "resources": ["services", "secrets"], "resourceNames": [relay.NAME], "verbs": ["create"]}
    revisions = policy_rules([kinds.REVISION], ["create", "delete"])
    shards = policy_rules([kinds.LEASE], ["delete"])
    at_home = new_object(kinds.ROLE, _ROLE, wire.SYSTEM_NAMESPACE, rules=[own, *revisions, *shards])
    return [role, role_binding(role, HUB_USER), at_home, role_binding(at_home, HUB_USER)]


def relay_rights() -> list[Json]:
    """Anyone who has signed in may call the relay, which then asks whether they may read that object on the hub."""
    proxies = [f"{kind.plural}/{relay.PROXY}" for kind in (relay.MEMBER, relay.TUNNEL)]
    rule = {"apiGroups": [relay.MEMBER.group], "resources": [relay.MEMBER.plural, *proxies], "verbs": ["get", "list"]}
    role = new_object(kinds.CLUSTER_ROLE, "karmada-py:relay", rules=[rule])
    everyone = {"apiGroup": kinds.ROLE.group, "kind": "Group", "name": "system:authenticated"}
    return [role, role_binding(role, HUB_USER) | {"subjects": [everyone]}]
