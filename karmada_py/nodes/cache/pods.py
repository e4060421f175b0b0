"""A Pod, cut down to what the node scheduler reads. One is kept for every pod, so equal parts are shared."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, partial

from karmada_py.api import pods
from karmada_py.api.objects import Json, Key, annotations_of, canonical_json, controller_of, dig, labels_of, parse_time
from karmada_py.fit.demand import Demand
from karmada_py.fit.records import PodRecord
from karmada_py.nodes.cache.groups import DEFAULT_QUEUE, creation_time, own_annotations, preemptable_mark
from karmada_py.nodes.cache.terms import NO_TERMS, Terms, parse_terms

REVOCABLE_ZONE = "volcano.sh/revocable-zone"
_TASK_PRIORITY = "volcano.sh/task-priority"
# Volcano spells the queue in both ways.
_QUEUE_KEYS = (pods.QUEUE_NAME, "volcano.sh/queue-name")
# Evicting these owners' pods frees nothing: they come straight back, or never stop.
_NODE_BOUND_OWNERS = ("DaemonSet", "Node")


@dataclass(frozen=True, slots=True, kw_only=True)
class Pod:
    """For another scheduler's pod, only the fields down to `ours` are filled in."""

    record: PodRecord
    labels: Mapping[str, str]
    terms: Terms = NO_TERMS
    deleted_by: float | None = None  # When its grace period ends, if it is being deleted.
    gated: bool = False
    created: float = 0.0
    priority: int = 0
    priority_class: str = ""
    preemptable: bool | None = None  # None if the pod does not say.
    volume_claims: tuple[Key, ...] = ()
    device_claims: tuple[Key, ...] = ()
    awaited_claim: str = ""  # An entry of `resourceClaims` whose claim has yet to be made from its template.
    shows_volcano: bool = False  # It is Volcano's scheduler, or is scheduled by it.
    ours: bool = False

    annotations: Mapping[str, str]
    succeeded: bool = False
    problem: str = ""  # Why it cannot be scheduled as it is written.
    group: str = ""
    owner: str = ""
    queue: str = DEFAULT_QUEUE  # Only for a pod in no group.
    role: str = ""
    task_priority: int = 0  # Orders the pods of one job.
    may_preempt: bool = True
    revocable: bool = False
    ephemeral_claims: tuple[Key, ...] = ()  # Those of `volume_claims` that are made for this pod alone.
    images: tuple[str, ...] = ()
    node_preferences: str = ""  # Its preferred node affinity, as JSON.

    @property
    def has_preferences(self) -> bool:
        return bool(self.node_preferences or self.terms.preferred) or any(not s.required for s in self.terms.spread)

    @property
    def wants_devices(self) -> bool:
        return bool(self.device_claims or self.awaited_claim)

    @property
    def key(self) -> Key:
        return self.record.key

    @property
    def uid(self) -> str:
        return self.record.uid

    @property
    def demand(self) -> Demand:
        return self.record.demand


def parse_pod(pod: Json, *, ours: bool) -> Pod:
    """Never raises for a pod that the API server accepted: what cannot be understood becomes `problem`."""
    metadata, spec = pod["metadata"], pod.get("spec") or {}
    record, labels = PodRecord.of(pod), _shared(labels_of(pod))
    terms = parse_terms(spec, record.key.namespace, labels)
    deleted_by = parse_time(metadata["deletionTimestamp"]) if metadata.get("deletionTimestamp") else None
    gated, priority = bool(spec.get("schedulingGates")), spec.get("priority") or 0
    claims = _device_claims(pod) if spec.get("resourceClaims") else {}
    anyones = partial(
        Pod,
        record=record,
        labels=labels,
        terms=terms,
        deleted_by=deleted_by,
        gated=gated,
        created=creation_time(pod),
        priority=priority,
        priority_class=spec.get("priorityClassName") or "",
        volume_claims=_volume_claims(record.key, spec, "ephemeral", "persistentVolumeClaim"),
        device_claims=tuple(Key(record.key.namespace, name) for name in dict.fromkeys(claims.values()) if name),
        awaited_claim=next((entry for entry, name in claims.items() if name is None), ""),
    )
    controller, preemptable = controller_of(pod), preemptable_mark(pod)
    if not ours:
        return anyones(
            annotations=_shared({}),
            preemptable=False if controller.get("kind") in _NODE_BOUND_OWNERS else preemptable,
            shows_volcano=spec.get("schedulerName") == "volcano" or labels.get("app") == "volcano-scheduler",
        )
    annotations = annotations_of(pod)
    preferred = dig(spec, "affinity", "nodeAffinity", pods.PREFERRED)
    try:
        task_priority, problem = int(annotations.get(_TASK_PRIORITY, priority)), _unsupported(spec)
    except ValueError:
        task_priority, problem = priority, f"annotation {_TASK_PRIORITY} is not a whole number"
    return anyones(
        ours=True,
        annotations=_shared(own_annotations(pod)),
        succeeded=dig(pod, "status", "phase") == "Succeeded",
        problem=record.problem or problem,
        group=annotations.get(pods.GROUP_NAME, ""),
        owner=controller.get("uid", ""),
        queue=next(filter(None, map(annotations.get, _QUEUE_KEYS)), DEFAULT_QUEUE),
        role=annotations.get(pods.TASK_ROLE, ""),
        task_priority=task_priority,
        may_preempt=spec.get("preemptionPolicy") != "Never",
        preemptable=preemptable,
        revocable=annotations[REVOCABLE_ZONE] == "*" if REVOCABLE_ZONE in annotations else bool(preemptable),
        ephemeral_claims=_volume_claims(record.key, spec, "ephemeral"),
        node_preferences=canonical_json(preferred) if preferred else "",
        images=tuple(container.get("image") or "" for _, container in pods.containers_of(spec)),
    )


def _unsupported(spec: Json) -> str:
    for field in pods.NATIVE_GANG_FIELDS:
        if spec.get(field):
            return f"spec.{field}: only kube-scheduler starts such a gang; for this scheduler, name a PodGroup"
    for volume in spec.get("volumes") or ():
        for source in pods.INLINE_DISKS:
            if source in volume:
                return f"volume {volume['name']}: this scheduler does not place inline {source} disks; use a claim"
    return ""


def _device_claims(pod: Json) -> dict[str, str | None]:
    """By entry. None for a claim that has yet to be made, and an empty name where none is needed."""
    made = {e["name"]: e.get("resourceClaimName", "") for e in dig(pod, "status", "resourceClaimStatuses", default=())}
    return {e["name"]: e.get("resourceClaimName") or made.get(e["name"]) for e in pod["spec"]["resourceClaims"]}


def _volume_claims(pod: Key, spec: Json, *sources: str) -> tuple[Key, ...]:
    names = (
        f"{pod.name}-{volume['name']}" if source == "ephemeral" else volume[source]["claimName"]
        for volume in spec.get("volumes") or ()
        for source in sources
        if source in volume
    )
    return tuple(Key(pod.namespace, name) for name in dict.fromkeys(names))


def _shared(mapping: Mapping[str, str]) -> Mapping[str, str]:
    return _one_copy(tuple(mapping.items()))


@lru_cache(maxsize=1024)
def _one_copy(items: tuple[tuple[str, str], ...]) -> Mapping[str, str]:
    return dict(items)
