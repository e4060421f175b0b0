"""A ResourceBinding or a ClusterResourceBinding, with the annotations that hold what its spec has no field for."""

import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Self

import orjson

from karmada_py.api import wire
from karmada_py.api.objects import Json, Key, canonical_json, dig, parse_time
from karmada_py.api.views.base import Derived, Field, ObjectView, View
from karmada_py.api.views.preemption import Nomination, Preemption, read_nomination, read_preemption
from karmada_py.api.views.rollout import Rollout
from karmada_py.api.views.template import TemplateRef, TemplateType

DIRECTLY, GRACEFULLY, NEVER = "Directly", "Gracefully", "Never"
_LINGERING = "lingering"  # Marks a dependency that only an earlier version of the template names.


def purge_mode(stated: str) -> str:
    return {"Immediately": DIRECTLY, "Graciously": GRACEFULLY}.get(stated, stated)


def is_divided(placement: Json | None) -> bool:
    scheduling = (placement or {}).get("replicaScheduling")
    return scheduling is not None and scheduling.get("replicaSchedulingType") != "Duplicated"


class EvictionTask(View):
    """Replicas on their way out of a cluster: the whole copy or, if the cluster keeps a share, those beyond it."""

    cluster = Field("fromCluster", "")
    replicas = Field("replicas", 0)
    producer = Field("producer", "")
    reason = Field("reason", "")
    message = Field("message", "")
    purge_mode = Field("purgeMode", GRACEFULLY, purge_mode)
    grace_seconds = Field[int | None]("gracePeriodSeconds", None)
    kept = Field[bool | None]("suppressDeletion", None)
    created = Field("creationTimestamp", "")
    preserved_state = Field[Mapping[str, str]]("preservedLabelState", {})
    clusters_before = Field[Sequence[str]]("clustersBeforeFailover", ())

    @property
    def purges_first(self) -> bool:
        """Whether the old copy goes before its replacement is made."""
        return self.purge_mode == DIRECTLY and not self.kept

    @property
    def purge_time(self) -> float:
        """When the old copy goes whatever has become of its replacement. Only the user sets such a time."""
        if self.grace_seconds is None or self.kept or not self.created:
            return math.inf
        return parse_time(self.created) + self.grace_seconds


class CopyStatus(View):
    cluster = Field("clusterName", "")
    applied = Field("applied", False)
    message = Field("appliedMessage", "")
    health = Field("health", wire.UNKNOWN)
    status = Field[Json | None]("status", None)


def _shares(targets: list[Json]) -> dict[str, int]:
    return {target["name"]: target.get("replicas") or 0 for target in targets}


def _tasks(tasks: list[Json]) -> dict[str, EvictionTask]:
    return {task.cluster: task for task in map(EvictionTask, tasks)}


def _reports(entries: list[Json]) -> dict[str, CopyStatus]:
    return {entry.cluster: entry for entry in map(CopyStatus, entries)}


def _dependents(entries: list[Json]) -> dict[Key, list[str]]:
    return {Key(each.get("namespace", ""), each["name"]): list(_shares(each.get("clusters") or [])) for each in entries}


class Binding(ObjectView):
    resource = Field[Json]("spec.resource", {})
    api_version = Field("spec.resource.apiVersion", "")
    kind = Field("spec.resource.kind", "")
    template_name = Field("spec.resource.name", "")
    template_uid = Field("spec.resource.uid", "")
    template_version = Field("spec.resource.resourceVersion", "")
    replicas = Field[int | None]("spec.replicas", None)
    requirements = Field[Json | None]("spec.replicaRequirements", None)
    components = Field[Sequence[Json]]("spec.components", ())
    pod_shapes = Field[Sequence[Json]]("spec.podShapes", ())
    indivisible = Field("spec.indivisible", False)
    placement = Field[Json | None]("spec.placement", None)
    """None for a dependency that no policy selects."""

    tolerations = Field[Sequence[Json]]("spec.placement.clusterTolerations", ())
    shares = Field[Mapping[str, int]]("spec.clusters", {}, _shares)
    """The goal: where the replicas should end up. A cluster that gets something with no replica count has 0."""

    tasks = Field[Mapping[str, EvictionTask]]("spec.gracefulEvictionTasks", {}, _tasks)
    required_by = Field[Mapping[Key, Sequence[str]]]("spec.requiredBy", {}, _dependents)
    rebalance_at = Field("spec.rescheduleTriggeredAt", "")
    scheduler_name = Field("spec.schedulerName", wire.DEFAULT_SCHEDULER_NAME)
    priority = Field[int | None]("spec.schedulePriority.priority", None)
    affinity_group = Field("spec.workloadAffinityGroups.affinityGroup", "")
    anti_affinity_group = Field("spec.workloadAffinityGroups.antiAffinityGroup", "")
    conflict_resolution = Field("spec.conflictResolution", "Abort")
    propagate_deps = Field("spec.propagateDeps", False)
    preserves = Field("spec.preserveResourcesOnDeletion", False)
    failover = Field[Mapping[str, Json]]("spec.failover", {})
    cluster_failover = Field[Json | None]("spec.failover.cluster", None)
    application_failover = Field[Json | None]("spec.failover.application", None)
    failback_seconds = Field[int | None]("spec.failover.failback.afterSeconds", None)
    suspension = Field[Json]("spec.suspension", {})
    scheduling_suspended = Field[bool | None]("spec.suspension.scheduling", None)
    all_suspended = Field("spec.suspension.dispatching", False)
    suspended_clusters = Field[Sequence[str]]("spec.suspension.dispatchingOnClusters.clusterNames", ())
    rollout_strategy = Field[Json | None]("spec.rolloutStrategy", None)
    stages = Field[Json | None]("spec.rolloutStrategy.staged", None)
    conditions = Field[Sequence[Json]]("status.conditions", ())
    reports = Field[Mapping[str, CopyStatus]]("status.aggregatedStatus", {}, _reports)
    last_scheduled = Field("status.lastScheduledTime", "")
    observed_generation = Field("status.schedulerObservedGeneration", 0)
    affinity_name = Field("status.schedulerObservingAffinityName", "")

    @Derived
    def template(self) -> TemplateRef:
        return TemplateRef(TemplateType(self.api_version, self.kind), Key(self.key.namespace, self.template_name))

    @Derived
    def rollout(self) -> Rollout | None:
        """It is shared, and must not be changed. None too if it is that of an earlier template."""
        stored = self.status.get("rollout")
        return Rollout.of(stored) if stored and stored["templateUid"] == self.template_uid else None

    @property
    def is_divided(self) -> bool:
        return is_divided(self.placement)

    @property
    def counts_pods(self) -> bool:
        """Whether the hub counts pods for it. It does not for a DaemonSet, whose pods belong to their nodes."""
        return self.replicas is not None or bool(self.components)

    @property
    def is_ours(self) -> bool:
        """To schedule."""
        return self.scheduler_name in (wire.DEFAULT_SCHEDULER_NAME, wire.NODE_SCHEDULER_NAME)

    @property
    def is_orphan(self) -> bool:
        """Its template was deleted with `--cascade=orphan`, so its copies are to stay."""
        return not self.owners and not self.deleting

    @property
    def groups(self) -> tuple[str, str]:
        return self.affinity_group, self.anti_affinity_group

    @Derived
    def targets(self) -> Mapping[str, int | None]:
        """The clusters that should have a copy, with their shares; None leaves the template's count as it is."""
        needed = chain(*self.required_by.values(), self.listed(wire.SERVES_IN))
        return {**dict.fromkeys(needed), **(dict.fromkeys(self.shares) if self.replicas is None else self.shares)}

    @property
    def dispatched(self) -> dict[str, int]:
        """What each cluster should run for now: its share, and the replicas that have yet to leave it."""
        leaving = {name: task.replicas for name, task in self.tasks.items() if not task.purges_first}
        return {name: self.shares.get(name, 0) + leaving.get(name, 0) for name in {**self.shares, **leaving}}

    def is_suspended_in(self, cluster: str) -> bool:
        return self.all_suspended or cluster in self.suspended_clusters

    def dependencies(self, *, lingering: bool = True) -> list[TemplateRef]:
        """Each is in the binding's own namespace, whatever the annotation says."""
        if not (text := self.annotations.get(wire.DEPENDENCIES)):
            return []
        try:
            listed = [each for each in orjson.loads(text) if lingering or _LINGERING not in each]
            types = (TemplateType(str(each["apiVersion"]), str(each["kind"])) for each in listed)
            return list(map(TemplateRef, types, (Key(self.key.namespace, str(each["name"])) for each in listed)))
        except (ValueError, KeyError, TypeError):
            return []

    @property
    def claim_sources(self) -> list[TemplateRef]:
        """The claims, and templates for them, that its pod shapes were read from, whether or not those exist."""
        listed = (each for shape in self.pod_shapes for each in dig(shape, "template", "claims", "sources", default=()))
        try:
            return [
                TemplateRef(TemplateType(each["apiVersion"], each["kind"]), Key(self.key.namespace, str(each["name"])))
                for each in listed
            ]
        except (KeyError, TypeError):
            return []

    @property
    def scheduler_needs(self) -> tuple[tuple[str, str], ...]:
        """Features of a node scheduler, each with why the pods cannot run beside one that lacks it."""
        if not (text := self.annotations.get(wire.SCHEDULER_NEEDS)):
            return ()
        try:
            return tuple((feature, str(why)) for feature, why in orjson.loads(text).items())
        except (AttributeError, ValueError):
            return ()

    @property
    def completions(self) -> dict[str, int]:
        """Each cluster's part of a divided Job's completions."""
        return self.counts(wire.JOB_COMPLETIONS)

    @property
    def parts_without_cluster(self) -> list[str]:
        """The clusters that a divided Job has left, and whose completions no other has taken on."""
        return [name for name, count in self.completions.items() if count and name not in self.shares]

    @property
    def ordinal_offsets(self) -> dict[str, int]:
        return self.counts(wire.ORDINAL_OFFSETS)

    @property
    def lost_in(self) -> list[str]:
        return self.listed(wire.LOST_IN)

    @property
    def nomination(self) -> Nomination | None:
        """Admission guards it only on a binding with the label, so without that it counts for nothing."""
        return read_nomination(self.annotations.get(wire.NOMINATION, "")) if wire.NOMINATED in self.labels else None

    @property
    def last_preemption(self) -> Preemption | None:
        return read_preemption(text) if (text := self.annotations.get(wire.LAST_PREEMPTION)) else None

    @property
    def reserved_cluster(self) -> str:
        return self.annotations.get(wire.RESERVED_CLUSTER, "")

    def listed(self, annotation: str) -> list[str]:
        """The clusters that an annotation names."""
        return self.annotations.get(annotation, "").replace(",", " ").split()

    def with_shares(self, shares: Mapping[str, int]) -> Self:
        targets = [{"name": name} | ({"replicas": n} if n else {}) for name, n in sorted(shares.items())]
        return self.update({Binding.shares: targets})

    def with_dependencies(self, named: Iterable[TemplateRef], lingering: Iterable[TemplateRef] = ()) -> Self:
        def reference(ref: TemplateRef) -> Json:
            return {"apiVersion": ref.type.api_version, "kind": ref.type.kind, **ref.key._asdict()}

        listed = [*map(reference, named), *({**reference(each), _LINGERING: True} for each in lingering)]
        return self.annotated(wire.DEPENDENCIES, canonical_json(listed) if listed else None)

    def with_nomination(self, nomination: Nomination | None) -> Self:
        if not (nomination or wire.NOMINATED in self.labels or wire.NOMINATION in self.annotations):
            return self
        labels = {name: value for name, value in self.labels.items() if name != wire.NOMINATED}
        labels |= {wire.NOMINATED: "true"} if nomination else {}
        return self.set(Binding.labels, labels or None).annotated(wire.NOMINATION, nomination and nomination.text)

    def with_tasks(self, tasks: Iterable[EvictionTask]) -> Self:
        return self.update({Binding.tasks: [task.raw for task in tasks] or None})
