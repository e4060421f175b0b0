"""Data stays: no change of placement deletes a volume, a claim that may be bound, or a StatefulSet's claims."""

from collections.abc import Mapping

from karmada_py.api import kinds, wire
from karmada_py.api.objects import clone, dig
from karmada_py.api.views import Binding, Template, Work
from karmada_py.placement.work_status import MemberCopy
from karmada_py.workloads.progress import is_current, reported_replicas

_RETENTION = "persistentVolumeClaimRetentionPolicy"


def is_storage(obj: Mapping[str, object]) -> bool:
    return kinds.PERSISTENT_VOLUME_CLAIM.matches(obj) or kinds.PERSISTENT_VOLUME.matches(obj)


def may_hold_data(work: Work) -> bool:
    """By its member's last word. If a pending claim is bound later, the member itself declines to delete it."""
    return bool(work.manifest and is_storage(work.manifest.raw)) and not _is_pending(work.manifest, work.reflected)


def _is_pending(manifest: Template | None, status: object) -> bool:
    is_claim = manifest is not None and kinds.PERSISTENT_VOLUME_CLAIM.matches(manifest.raw)
    return is_claim and isinstance(status, dict) and status.get("phase") == "Pending"


def left_behind(binding: Binding, works: Mapping[str, Work], copies: Mapping[str, MemberCopy]) -> list[str]:
    """The clusters that keep it though it is wanted there no more. A dependency outlives its users even if empty."""
    if not is_storage(binding.resource):
        return []
    return sorted(
        name
        for name, work in works.items()
        if name not in binding.targets
        and (copy := copies.get(name))
        and copy.has_work
        and (binding.placement is None or not copy.reachable or may_hold_data(work))
    )


def removal_command(binding: Binding, cluster: str) -> str:
    key = binding.key
    where = f"resourcebinding -n {key.namespace}" if key.namespace else "clusterresourcebinding"
    return f"kubectl annotate --overwrite {where} {key.name} {wire.DISCARD_IN}={cluster}"


def retaining(work: Work, sent: Work, copy: MemberCopy, binding: Binding) -> Work:
    """The Work of a StatefulSet, with `Retain` where a move would otherwise cost it claims."""
    if work.manifest is None or sent.manifest is None or not work.manifest.spec.get("volumeClaimTemplates"):
        return work
    replicas = work.manifest.spec.get("replicas", 1)
    if wire.RETAINS_CLAIMS in sent.annotations:  # Until the pods that the move took have gone.
        pods = reported_replicas(copy.status) if copy.applied else None
        shrinks = pods is None or pods > replicas
    else:  # With the template as it was, it is not the user who asks for fewer.
        versions = {each.annotations.get(wire.TEMPLATE_GENERATION) for each in (work.manifest, sent.manifest)}
        shrinks = len(versions) == 1 and replicas < sent.manifest.spec.get("replicas", 1)
    leaves = work.cluster not in binding.targets
    occasions = {"whenScaled": shrinks or leaves or work.cluster in binding.tasks, "whenDeleted": leaves}
    manifest = clone(work.manifest.raw)
    policy = manifest["spec"].get(_RETENTION) or {}
    if not (unsafe := [when for when, applies in occasions.items() if applies and policy.get(when) == "Delete"]):
        return work
    policy.update(dict.fromkeys(unsafe, "Retain"))
    return work.carrying(Template(manifest)).annotated(wire.RETAINS_CLAIMS, "true")


def would_take_claims(work: Work) -> bool:
    """Whether deleting the copy now would delete claims with it."""
    spec = work.manifest.spec if work.manifest else {}
    if not spec.get("volumeClaimTemplates") or work.only_observes:  # Then it is the member that disowns them.
        return False
    is_heeded = dig(work.answer, "status") == "True" and is_current(work.reflected)
    return dig(spec, _RETENTION, "whenDeleted") == "Delete" or (
        wire.RETAINS_CLAIMS in work.annotations and not is_heeded
    )
