"""Does for a Cluster that was written by hand, or stored by an earlier release, what `join` and `register` do."""

from karmada_py.api import kinds, wire
from karmada_py.api.building import kind_of
from karmada_py.api.names import execution_namespace
from karmada_py.api.objects import Json, Key, annotations_of, dig, key_of
from karmada_py.hub.agent_rights import agent_credentials, credential_owners
from karmada_py.kube import Client


async def completed(hub: Client, cluster: Json, hub_id: str) -> Json:
    """The Cluster, once it names its hub and its credential would outlast it."""
    name = cluster["metadata"]["name"]
    if annotations_of(cluster).get(wire.HUB_ID) == hub_id:
        return cluster
    if space := await hub.get(kinds.NAMESPACE, execution_namespace(name)):
        held = [(kind_of(each), key_of(each)) for each in agent_credentials(cluster, space)]
        if secret := cluster["spec"].get("secretRef"):
            held = [(kinds.SECRET, Key(secret["namespace"], secret["name"]))]
        for kind, key in held:
            found = await hub.get(kind, key.name, key.namespace)
            owners = [each["uid"] for each in dig(found, "metadata", "ownerReferences", default=())]
            if found and owners == [cluster["metadata"]["uid"]]:
                await hub.amend(kind, found, {"metadata": credential_owners(cluster, space)})
    return await hub.patch(kinds.CLUSTER, name, "", {"metadata": {"annotations": {wire.HUB_ID: hub_id}}})
