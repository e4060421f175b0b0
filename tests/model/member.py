"""A member: it applies Works, runs pods on nodes of a few CPUs each, and reports both."""

from collections import Counter
from dataclasses import dataclass, field

from karmada_py.api import kinds, wire
from karmada_py.api.conditions import condition
from karmada_py.api.objects import canonical_json, dig, format_time, key_of
from karmada_py.api.pods import pod_requests
from karmada_py.api.views import TemplateRef, Work
from karmada_py.fit.report import PodCounts, Report, workload_id
from karmada_py.fit.state import NodeState
from karmada_py.member.apply.retention import retained
from karmada_py.workloads.registry import Interpreters
from tests.support.builders import cluster, node
from tests.support.reports import report_of

NODE_CPUS = 4
_MACHINE = report_of([node("n", cpu=NODE_CPUS)]).nodes[0]
_INTERPRETERS = Interpreters()


@dataclass
class Pod:
    revision: str
    cpus: int
    ordinal: int | None = None
    node: int | None = None
    ready: bool = False
    waits_since: float = 0
    started: float = 0


@dataclass
class Copy:
    manifest: dict
    generation: int = 1
    pods: list = field(default_factory=list)
    succeeded: int = 0

    @property
    def spec(self):
        return self.manifest.get("spec") or {}

    @property
    def ready(self):
        return sum(pod.ready for pod in self.pods)

    @property
    def revision(self):
        return canonical_json(self.spec.get("template"))

    @property
    def is_complete(self):
        return self.manifest["kind"] == "Job" and self.succeeded >= self.spec["completions"]


class Member:
    def __init__(self, name, nodes, clock, **spec):
        self.name, self.nodes, self.spec = name, nodes, spec
        self.copies = {}  # By the name of their Work.
        self.reachable = self.starts_pods = True
        self.refusal = ""  # Why it makes no pods, if it makes none.
        self.refuses_beyond = None  # How many of a workload's pods its scheduler will place, whatever the room.
        self.on_created = self.on_removed = self.on_finished = lambda copy: None
        self._clock = clock

    def cluster(self):
        return cluster(self.name, cpu=self.nodes * NODE_CPUS, ready=self.reachable, **self.spec)

    def copy_of(self, template):
        return self.copies.get(TemplateRef.of(template).work(self.name).name)

    def sync(self, objects, work_key):
        """Applies one Work and answers it."""
        if not self.reachable or (stored := objects.get("Work", work_key)) is None:
            return
        work, copy = Work(stored), self.copies.get(work_key.name)
        if work.deleting:
            if copy and not work.preserves and wire.REMOVAL_CAUSE in work.annotations:
                if work.only_observes:  # The member then disowns its claims.
                    copy.manifest = {**copy.manifest, "spec": copy.spec | {"persistentVolumeClaimRetentionPolicy": {}}}
                self.remove(self.copies.pop(work_key.name))
            objects.delete(stored, finalized=True)
            return
        conditions = [condition("Dispatching", not work.suspended, "Dispatching", "", generation=work.generation)]
        if not work.suspended:
            copy = self._write(work, copy)
            conditions.append(condition("Applied", True, "AppliedSuccessful", "", generation=work.generation))
        status = {"conditions": conditions, "manifestStatuses": [self._reflect(copy)] if copy else []}
        if status != work.status:
            objects.save({**stored, "status": status}, status=True)

    def _write(self, work, copy):
        if copy is None:
            copy = self.copies[work.key.name] = Copy(work.manifest.raw)
            self.on_created(copy)
        elif copy.manifest != (kept := retained(work.manifest.raw, copy.manifest, _INTERPRETERS.get(copy.manifest))):
            copy.generation += copy.spec != kept.get("spec", {})
            copy.manifest = kept
        return copy

    def _reflect(self, copy):
        self.control(copy)
        observed = {**copy.manifest, "status": _status(copy)}
        if self.refusal and "template" in copy.spec:
            observed["status"]["conditions"] = [condition("ReplicaFailure", True, "FailedCreate", self.refusal)]
        observed["metadata"] = {**observed["metadata"], "generation": copy.generation}
        interpreter = _INTERPRETERS.get(observed)
        health = {True: "Healthy", False: "Unhealthy", None: "Unknown"}[interpreter.healthy(observed)]
        return {"status": interpreter.reflect(observed), "health": health}

    def remove(self, copy):
        self.on_removed(copy)

    def control(self, copy):
        """What the kind's controller and the member's scheduler would do now."""
        if "template" not in copy.spec or self.refusal:
            return
        {"Deployment": self._roll, "StatefulSet": self._number, "Job": self._run}[copy.manifest["kind"]](copy)
        self._schedule(copy)

    def _schedule(self, copy):
        free = self._free()
        for pod in copy.pods[: self.refuses_beyond]:
            if pod.node is None and (fits := [n for n in range(self.nodes) if free[n] >= pod.cpus]):
                pod.node = min(fits, key=free.__getitem__)
                free[pod.node] -= pod.cpus

    def start_pods(self, copy, most=None, anyway=False):
        """Returns whether any started."""
        waiting = [pod for pod in copy.pods if pod.node is not None and not pod.ready][:most]
        for pod in waiting if self.starts_pods or anyway else ():
            pod.ready = "broken" not in pod.revision
        return any(pod.ready for pod in waiting)

    def finish_pod(self, copy):
        if copy.manifest["kind"] == "Job" and (pod := next((pod for pod in copy.pods if pod.ready), None)):
            copy.pods.remove(pod)
            copy.succeeded += 1
            self.on_finished(copy)

    def report(self):
        workloads = {}
        for copy in self.copies.values():
            unbound = [pod for pod in copy.pods if pod.node is None]
            since = int(min((pod.waits_since for pod in unbound), default=0))
            counts = PodCounts(len(copy.pods) - len(unbound) + copy.succeeded, len(unbound), len(unbound), since)
            if any(counts):
                workloads[workload_id(copy.manifest["kind"], *key_of(copy.manifest))] = counts
        shapes = Counter(self._free())
        states = [NodeState(_MACHINE.machine, {**_MACHINE.free, "cpu": cpus * 1000}, (), None) for cpus in shapes]
        return Report(nodes=states, counts=list(shapes.values()), workloads=workloads)

    def room_for(self, cpus):
        return sum(free // cpus for free in self._free())

    def _free(self):
        free = [NODE_CPUS] * self.nodes
        for pod in (pod for copy in self.copies.values() for pod in copy.pods if pod.node is not None):
            free[pod.node] -= pod.cpus
        return free

    def _new_pod(self, copy, ordinal=None):
        copy.pods.append(Pod(copy.revision, self._size(copy), ordinal, waits_since=self._clock()))

    def _size(self, copy):
        return pod_requests(copy.spec["template"]["spec"]).get("cpu", 0) // 1000

    def _roll(self, copy):
        wanted, revision = copy.spec["replicas"], copy.revision
        surge, unavailable = rolling_bounds(copy.spec, wanted)
        copy.pods.sort(key=lambda pod: (not pod.ready, pod.node is None))
        for pod in [pod for pod in copy.pods if pod.revision == revision][wanted:]:
            copy.pods.remove(pod)
        for pod in [pod for pod in reversed(copy.pods) if pod.revision != revision]:
            if not pod.ready or copy.ready > wanted - unavailable:
                copy.pods.remove(pod)
        while len(copy.pods) < wanted + surge and sum(pod.revision == revision for pod in copy.pods) < wanted:
            self._new_pod(copy)

    def _number(self, copy):
        start = dig(copy.spec, "ordinals", "start", default=0)
        ordinals = range(start, start + copy.spec["replicas"])
        copy.pods = [pod for pod in copy.pods if pod.ordinal in ordinals]
        first = start + dig(copy.spec, "updateStrategy", "rollingUpdate", "partition", default=0)
        outdated = [pod for pod in copy.pods if pod.revision != copy.revision and pod.ordinal >= first]
        is_whole = len(copy.pods) == len(ordinals)  # Missing pods are made before any is replaced.
        if outdated and is_whole and all(pod.ready or pod in outdated for pod in copy.pods):
            copy.pods.remove(max(outdated, key=lambda pod: (not pod.ready, pod.ordinal)))
        for ordinal in set(ordinals) - {pod.ordinal for pod in copy.pods}:
            self._new_pod(copy, ordinal)

    def _run(self, copy):
        wanted = (
            0 if copy.spec.get("suspend") else min(copy.spec["parallelism"], copy.spec["completions"] - copy.succeeded)
        )
        del copy.pods[max(wanted, 0) :]
        while len(copy.pods) < wanted:
            self._new_pod(copy)


def rolling_bounds(spec, replicas):
    """maxSurge and maxUnavailable, as the Deployment controller rounds them."""

    def pods(name, round_up):
        value = dig(spec, "strategy", "rollingUpdate", name, default="25%")
        return value if isinstance(value, int) else (int(value[:-1]) * replicas + 99 * round_up) // 100

    surge, unavailable = pods("maxSurge", True), pods("maxUnavailable", False)
    return surge, unavailable or int(not surge)


def _status(copy):
    if kinds.PERSISTENT_VOLUME_CLAIM.matches(copy.manifest):
        return {"phase": "Bound"}
    if copy.manifest["kind"] == "Job":
        ended = [condition("Complete", True, "CompletionsReached", "")] * copy.is_complete
        counts = {"active": len(copy.pods), "ready": copy.ready, "succeeded": copy.succeeded}
        return {**counts, "startTime": format_time(0), "conditions": ended}
    if "template" not in copy.spec:
        return {}
    updated = sum(pod.revision == copy.revision for pod in copy.pods)
    counts = {"replicas": len(copy.pods), "updatedReplicas": updated, "readyReplicas": copy.ready}
    return {**counts, "availableReplicas": copy.ready, "observedGeneration": copy.generation}
