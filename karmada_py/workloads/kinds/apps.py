"""Kinds that keep pods running: their status is counts, which add up across members."""

import time
from collections.abc import Sequence
from typing import ClassVar

from karmada_py.api import wire
from karmada_py.api.conditions import condition, find_condition, stamp
from karmada_py.api.objects import Json, annotations_of, dig, labels_of
from karmada_py.workloads.interpreter import Interpreter, MemberStatus, PodSet


def is_observed(observed: Json) -> bool:
    return bool(dig(observed, "status", "observedGeneration") == observed["metadata"].get("generation"))


class _Counted(Interpreter):
    counts: ClassVar[Sequence[str]]
    chain: ClassVar[Sequence[str]]  # It is healthy when each of these has reached the one before.

    def pod_sets(self, obj: Json) -> list[PodSet]:
        return [PodSet(dig(obj, "spec", "template", default={}))]

    def reflect(self, observed: Json) -> Json | None:
        status = observed.get("status") or {}
        reflected = {name: status[name] for name in (*self.counts, "observedGeneration") if status.get(name)}
        reflected["generation"] = observed["metadata"].get("generation", 0)
        if (generation := annotations_of(observed).get(wire.TEMPLATE_GENERATION, "")).isdecimal():
            reflected["resourceTemplateGeneration"] = int(generation)
        return reflected

    def healthy(self, observed: Json) -> bool:
        figures = [self.replicas(observed) or 0, *(dig(observed, "status", name, default=0) for name in self.chain)]
        return is_observed(observed) and figures == sorted(figures)

    def aggregate(self, template: Json, members: Sequence[MemberStatus]) -> Json | None:
        sums = {name: sum(dig(member.status, name, default=0) for member in members) for name in self.counts}
        generation = template["metadata"].get("generation")
        current = bool(members) and all(
            member.applied
            and dig(member.status, "resourceTemplateGeneration") == generation
            and dig(member.status, "observedGeneration") == dig(member.status, "generation")
            for member in members
        )
        return {**sums, "observedGeneration": generation if current else dig(template, "status", "observedGeneration")}


class _Replicated(_Counted):
    def replicas(self, obj: Json) -> int | None:
        count: int = dig(obj, "spec", "replicas", default=1)
        return count

    def set_replicas(self, obj: Json, replicas: int) -> None:
        obj.setdefault("spec", {})["replicas"] = replicas

    def retain(self, desired: Json, observed: Json) -> None:
        if labels_of(desired).get(wire.RETAIN_REPLICAS) == "true":
            self.set_replicas(desired, self.replicas(observed) or 0)


class ReplicaSet(_Replicated):
    kinds = (("apps", "ReplicaSet"),)
    counts = ("replicas", "fullyLabeledReplicas", "readyReplicas", "availableReplicas")
    chain = ("availableReplicas",)


class StatefulSet(_Replicated):
    kinds = (("apps", "StatefulSet"),)
    counts = ("replicas", "currentReplicas", "updatedReplicas", "readyReplicas", "availableReplicas")
    chain = ("updatedReplicas", "availableReplicas")

    def aggregate(self, template: Json, members: Sequence[MemberStatus]) -> Json | None:
        """kubectl compares the sums with `spec.replicas`, which duplicated copies reach long before they are done."""
        status, strategy = super().aggregate(template, members) or {}, dig(template, "spec", "updateStrategy")
        held_back = dig(strategy, "rollingUpdate", "partition", default=0)

        def is_rolling(member: MemberStatus) -> bool:
            pods, ready, updated = (
                dig(member.status, name, default=0) for name in ("replicas", "readyReplicas", "updatedReplicas")
            )
            return bool(ready < pods or updated < pods - held_back)

        is_duplicated = status["replicas"] > (self.replicas(template) or 0)
        if is_duplicated and dig(strategy, "type") != "OnDelete" and any(map(is_rolling, members)):
            status["observedGeneration"] = dig(template, "status", "observedGeneration")
        return status

    def dependencies(self, obj: Json) -> list[Json]:
        """A volume that a claim template overrides names no claim of the user's."""
        generated = {dig(claim, "metadata", "name") for claim in dig(obj, "spec", "volumeClaimTemplates", default=())}
        pod = dig(obj, "spec", "template", "spec", default={})
        volumes = [volume for volume in pod.get("volumes") or () if volume.get("name") not in generated]
        return super().dependencies({"spec": {"template": {"spec": {**pod, "volumes": volumes}}}})


class DaemonSet(_Counted):
    kinds = (("apps", "DaemonSet"),)
    chain = ("desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable")
    counts = (*chain, "currentNumberScheduled", "numberMisscheduled", "numberReady", "numberUnavailable")

    def prune(self, obj: Json) -> None:
        annotations_of(obj).pop("deprecated.daemonset.template.generation", None)


class Deployment(_Replicated):
    kinds = (("apps", "Deployment"),)
    counts = ("replicas", "updatedReplicas", "readyReplicas", "availableReplicas", "unavailableReplicas")
    chain = ("updatedReplicas", "availableReplicas")

    def prune(self, obj: Json) -> None:
        annotations_of(obj).pop("deployment.kubernetes.io/revision", None)

    def reflect(self, observed: Json) -> Json | None:
        reflected = super().reflect(observed) or {}
        if dig(find_condition(observed, "Available"), "status") == "True":
            reflected["minimumAvailable"] = True
        if dig(find_condition(observed, "Progressing"), "reason") == "ProgressDeadlineExceeded":
            reflected["deadlineExceeded"] = True
        return reflected

    def aggregate(self, template: Json, members: Sequence[MemberStatus]) -> Json | None:
        """Adds the conditions that `kubectl wait` and `kubectl rollout status` read."""
        status = super().aggregate(template, members) or {}
        if not any(dig(member.status, "observedGeneration") for member in members) and not template.get("status"):
            return status
        short = [
            member.cluster
            for member in members
            if not dig(member.status, "minimumAvailable")
            or (dig(member.status, "replicas") and not dig(member.status, "availableReplicas"))
        ]
        if short or not members:
            message = f"Too few replicas are available in {', '.join(short) or 'the fleet'}."
            available = condition("Available", False, "MinimumReplicasUnavailable", message)
        else:
            available = condition("Available", True, "MinimumReplicasAvailable", "Every cluster has its minimum.")
        done = status["observedGeneration"] == template["metadata"].get("generation") and (
            status["replicas"] == status["updatedReplicas"] == status["availableReplicas"]
        )
        if late := [member.cluster for member in members if dig(member.status, "deadlineExceeded")]:
            progress = condition("Progressing", False, "ProgressDeadlineExceeded", f"Stalled in {', '.join(late)}.")
        elif done:
            progress = condition("Progressing", True, "NewReplicaSetAvailable", "Rolled out in every cluster.")
        else:
            progress = condition("Progressing", True, "ReplicaSetUpdated", "The rollout is under way.")
        stamped = stamp([available, progress], dig(template, "status", "conditions"), time.time())
        return {**status, "conditions": [{**each, "lastUpdateTime": each["lastTransitionTime"]} for each in stamped]}
