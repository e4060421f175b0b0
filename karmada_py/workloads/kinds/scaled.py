"""A custom kind whose CRD has a scale subresource, which says where its replica counts are."""

from collections.abc import Sequence

from karmada_py.api import wire
from karmada_py.api.objects import Json, clone, dig, labels_of
from karmada_py.workloads.interpreter import Interpreter, MemberStatus, PodSet


def _put(obj: Json, path: Sequence[str], value: int) -> None:
    for step in path[:-1]:
        obj = obj.setdefault(step, {})
    obj[path[-1]] = value


class Scaled(Interpreter):
    def __init__(self, scale: Json) -> None:
        self._wanted = scale["specReplicasPath"].strip(".").split(".")
        self._present = scale["statusReplicasPath"].strip(".").split(".")

    def replicas(self, obj: Json) -> int | None:
        count = dig(obj, *self._wanted)
        return count if isinstance(count, int) else None

    def set_replicas(self, obj: Json, replicas: int) -> None:
        _put(obj, self._wanted, replicas)

    def pod_sets(self, obj: Json) -> list[PodSet]:
        """By convention the pod template sits beside the count."""
        template = dig(obj, *self._wanted[:-1], "template")
        return [PodSet(template)] if dig(template, "spec", "containers") else []

    def retain(self, desired: Json, observed: Json) -> None:
        if labels_of(desired).get(wire.RETAIN_REPLICAS) == "true" and (count := self.replicas(observed)) is not None:
            self.set_replicas(desired, count)

    def healthy(self, observed: Json) -> bool:
        return bool(dig(observed, *self._present, default=0) >= (self.replicas(observed) or 0))

    def aggregate(self, template: Json, members: Sequence[MemberStatus]) -> Json | None:
        total = sum(dig(member.status, *self._present[1:], default=0) for member in members)
        summed = {"status": clone(template.get("status") or {})}
        _put(summed, self._present, total)
        return summed["status"]
