"""A kind explained by the Lua of a ResourceInterpreterCustomization. The rest falls to another interpreter."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar

from karmada_py.api.objects import Json, key_of
from karmada_py.workloads.interpreter import Interpreter, InterpreterError, MemberStatus, PodSet
from karmada_py.workloads.lua import call_script
from karmada_py.workloads.requirements import template_for

MEMBER_SCRIPTS = ("retention", "statusReflection", "healthInterpretation")

T = TypeVar("T")


def _expect(value: Any, type_: type[T], entry: str) -> T:
    if not isinstance(value, type_):
        raise InterpreterError(f"Lua {entry} must return a {type_.__name__}, and returned {type(value).__name__}")
    return value


def _replace(obj: Json, result: Any, entry: str) -> None:
    changed = _expect(result, dict, entry)
    if (
        changed.get("kind") != obj["kind"]
        or "name" not in changed.get("metadata", ())
        or key_of(changed) != key_of(obj)
    ):
        raise InterpreterError(f"Lua {entry} must return the object that it was given")
    obj.clear()
    obj.update(changed)


class Scripted(Interpreter):
    def __init__(self, scripts: Mapping[str, str], fallback: Interpreter) -> None:
        self._scripts = scripts
        self._fallback = fallback

    def replicas(self, obj: Json) -> int | None:
        if script := self._scripts.get("replicaResource"):
            return _expect(call_script(script, "GetReplicas", obj)[0], int, "GetReplicas")
        return self._fallback.replicas(obj)

    def set_replicas(self, obj: Json, replicas: int) -> None:
        if script := self._scripts.get("replicaRevision"):
            _replace(obj, call_script(script, "ReviseReplica", obj, replicas)[0], "ReviseReplica")
        else:
            self._fallback.set_replicas(obj, replicas)

    def pod_sets(self, obj: Json) -> list[PodSet]:
        if script := self._scripts.get("componentResource"):
            components = _expect(call_script(script, "GetComponents", obj)[0] or [], list, "GetComponents")
            return [
                PodSet(template_for(each.get("replicaRequirements")), each["name"], each.get("replicas", 0))
                for each in components
            ]
        if script := self._scripts.get("replicaResource"):
            return [PodSet(template_for(needs))] if (needs := call_script(script, "GetReplicas", obj)[1]) else []
        return self._fallback.pod_sets(obj)

    def indivisible(self, obj: Json) -> bool:
        """Replicas that can be counted and not revised would run in full in each cluster that got a share."""
        unrevisable = "replicaResource" in self._scripts and "replicaRevision" not in self._scripts
        if "componentResource" in self._scripts or (unrevisable and self._fallback.replicas(obj) is None):
            return True
        return self._fallback.indivisible(obj)

    def dependencies(self, obj: Json) -> list[Json]:
        if script := self._scripts.get("dependencyInterpretation"):
            return _expect(call_script(script, "GetDependencies", obj)[0] or [], list, "GetDependencies")
        return self._fallback.dependencies(obj)

    def prune(self, obj: Json) -> None:
        self._fallback.prune(obj)

    def retain(self, desired: Json, observed: Json) -> None:
        if script := self._scripts.get("retention"):
            _replace(desired, call_script(script, "Retain", desired, observed)[0], "Retain")
        else:
            self._fallback.retain(desired, observed)

    def reflect(self, observed: Json) -> Json | None:
        if script := self._scripts.get("statusReflection"):
            return _expect(call_script(script, "ReflectStatus", observed)[0] or {}, dict, "ReflectStatus") or None
        return self._fallback.reflect(observed)

    def healthy(self, observed: Json) -> bool:
        if script := self._scripts.get("healthInterpretation"):
            return _expect(call_script(script, "InterpretHealth", observed)[0], bool, "InterpretHealth")
        return self._fallback.healthy(observed)

    def aggregate(self, template: Json, members: Sequence[MemberStatus]) -> Json | None:
        if script := self._scripts.get("statusAggregation"):
            items = [{"clusterName": each.cluster, "status": each.status, "applied": each.applied} for each in members]
            return _expect(call_script(script, "AggregateStatus", template, items)[0], dict, "AggregateStatus").get(
                "status"
            )
        return self._fallback.aggregate(template, members)
