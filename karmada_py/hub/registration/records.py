"""What the hub stores about a member, and which registrations it refuses. Push and Pull members share this."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from karmada_py.api import kinds, wire
from karmada_py.api.building import new_object
from karmada_py.api.names import MAX_CLUSTER_NAME_LENGTH, is_cluster_name
from karmada_py.api.objects import Json, dig, is_deleting
from karmada_py.errors import InputError, RefusedError


@dataclass(frozen=True)
class ClusterDetails:
    """What the user says about a member. Anything left empty keeps the value that the hub already has."""

    name: str
    provider: str = ""
    region: str = ""
    zones: Sequence[str] = ()
    labels: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not is_cluster_name(self.name):
            raise InputError(
                f"{self.name!r} cannot name a cluster: use at most {MAX_CLUSTER_NAME_LENGTH} lower-case letters, "
                "digits and hyphens, starting and ending with a letter or digit"
            )


def cluster_record(details: ClusterDetails, spec: Json) -> Json:
    described = {"provider": details.provider, "region": details.region, "zones": list(details.zones)}
    metadata: Json = {"finalizers": [wire.CLUSTER_FINALIZER]}
    if details.labels:
        metadata["labels"] = dict(details.labels)
    spec = spec | {key: value for key, value in described.items() if value}
    return new_object(kinds.CLUSTER, details.name, metadata=metadata, spec=spec)


def check_admissible(record: Json, registered: Iterable[Json], hub_id: str) -> None:
    """Raises RefusedError unless `record` is a new member, or the same member again."""
    name, member_id = record["metadata"]["name"], record["spec"].get("id")
    if member_id == hub_id:
        raise RefusedError(f"{name} is the hub itself; --cluster-kubeconfig must point at the member")
    for other in registered:
        other_name = other["metadata"]["name"]
        if other_name == name:
            _check_same_member(record, other)
        elif member_id and dig(other, "spec", "id") == member_id:
            raise RefusedError(
                f"this cluster is already registered as {other_name}; unjoin that before naming it {name}"
            )


def _check_same_member(record: Json, existing: Json) -> None:
    name, new, old = record["metadata"]["name"], record["spec"], existing["spec"]
    if is_deleting(existing):
        raise RefusedError(f"cluster {name} is still leaving; finish that first with: karmada-py unjoin {name}")
    if old.get("id") and new.get("id") and old["id"] != new["id"]:
        raise RefusedError(
            f"the name {name} is taken by a different cluster (its id is {old['id']}, this one's is {new['id']}); "
            "choose another name or unjoin that one"
        )
    if not old.get("id") and old.get("apiEndpoint", new.get("apiEndpoint")) != new.get("apiEndpoint"):
        raise RefusedError(f"the name {name} is taken by the cluster at {old['apiEndpoint']}; choose another name")
    if old["syncMode"] != new["syncMode"]:
        raise RefusedError(
            f"{name} is already a {old['syncMode']} member; to change its mode, first run: "
            f"karmada-py unjoin {name} --keep-workloads"
        )
