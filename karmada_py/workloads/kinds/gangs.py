"""Jobs with several roles, which run in one cluster or not at all."""

from collections.abc import Sequence

from karmada_py.api.conditions import is_true
from karmada_py.api.objects import Json, dig
from karmada_py.workloads.interpreter import Interpreter, MemberStatus, PodSet


class _Gang(Interpreter):
    immutable_pods = True

    def indivisible(self, obj: Json) -> bool:
        return True

    def healthy(self, observed: Json) -> bool:
        states = (dig(observed, "status", "state", "phase"), dig(observed, "status", "jobStatus"))
        return not is_true(observed, "Failed") and not {"Failed", "FAILED"} & set(states)

    def aggregate(self, template: Json, members: Sequence[MemberStatus]) -> Json | None:
        return members[0].status if len(members) == 1 else None


def _role(name: str, entry: Json, times: int = 1) -> PodSet:
    return PodSet(entry.get("template") or {}, name, dig(entry, "replicas", default=1) * times)


class KubeflowJob(_Gang):
    kinds = (("kubeflow.org", "PyTorchJob"), ("kubeflow.org", "TFJob"), ("kubeflow.org", "MPIJob"))

    def pod_sets(self, obj: Json) -> list[PodSet]:
        roles = dig(obj, "spec", f"{obj['kind'].removesuffix('Job').lower()}ReplicaSpecs", default={})
        return [_role(name, roles[name]) for name in sorted(roles)]


class Ray(_Gang):
    kinds = (("ray.io", "RayCluster"), ("ray.io", "RayJob"))

    def pod_sets(self, obj: Json) -> list[PodSet]:
        spec = dig(obj, "spec", "rayClusterSpec") or obj.get("spec") or {}
        head = [PodSet(template, "head", 1)] if (template := dig(spec, "headGroupSpec", "template")) else []
        groups = spec.get("workerGroupSpecs") or ()
        return head + [_role(group.get("groupName", ""), group, group.get("numOfHosts") or 1) for group in groups]


class VolcanoJob(_Gang):
    kinds = (("batch.volcano.sh", "Job"),)

    def pod_sets(self, obj: Json) -> list[PodSet]:
        return [_role(task.get("name", ""), task) for task in dig(obj, "spec", "tasks", default=())]


class JobSet(_Gang):
    kinds = (("jobset.x-k8s.io", "JobSet"),)

    def pod_sets(self, obj: Json) -> list[PodSet]:
        return [
            PodSet(
                dig(entry, "template", "spec", "template", default={}),
                entry.get("name", ""),
                dig(entry, "replicas", default=1) * dig(entry, "template", "spec", "parallelism", default=1),
            )
            for entry in dig(obj, "spec", "replicatedJobs", default=())
        ]


class LeaderWorkerSet(_Gang):
    kinds = (("leaderworkerset.x-k8s.io", "LeaderWorkerSet"),)

    def pod_sets(self, obj: Json) -> list[PodSet]:
        groups, group = dig(obj, "spec", "replicas", default=1), dig(obj, "spec", "leaderWorkerTemplate", default={})
        worker = group.get("workerTemplate") or {}
        leaders = PodSet(group.get("leaderTemplate") or worker, "leader", groups)
        return [leaders, PodSet(worker, "worker", groups * (dig(group, "size", default=1) - 1))]

    def healthy(self, observed: Json) -> bool:
        return bool(dig(observed, "status", "readyReplicas", default=0) >= dig(observed, "spec", "replicas", default=1))


class PodGroup(Interpreter):
    kinds = (("scheduling.volcano.sh", "PodGroup"),)
