"""Kinds that are described as data: a subclass states its paths, and writes a method only for what they cannot say."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from karmada_py.api import wire
from karmada_py.api.kinds import Kind
from karmada_py.api.objects import Json, annotations_of, dig, labels_of
from karmada_py.workloads.endings import has_ended
from karmada_py.workloads.interpreter import Interpreter, MemberStatus, PodSet
from karmada_py.workloads.managed_fields import managers_of
from karmada_py.workloads.paths import paired_at, values_at
from karmada_py.workloads.references import reference

_GENERATION, TEMPLATE_GENERATION = "generation", "resourceTemplateGeneration"


def generations_of(observed: Json) -> Json:
    """Reflected with a status, to say which version of the copy and of its template it was read from."""
    template = annotations_of(observed).get(wire.TEMPLATE_GENERATION, "")
    own = {_GENERATION: observed["metadata"].get("generation", 0)}
    return own | {TEMPLATE_GENERATION: int(template)} if template.isdecimal() else own


def observed_generation(template: Json, members: Sequence[MemberStatus], *, if_unstated: bool) -> int | None:
    """The template's, once every member has acted on it. `if_unstated` stands in where a status does not say."""

    def has_acted(status: Json | None) -> bool:
        seen = dig(status, "observedGeneration")
        return if_unstated if seen is None else bool(seen == dig(status, _GENERATION))

    generation: int | None = template["metadata"].get("generation")
    current = bool(members) and all(
        each.applied and dig(each.status, TEMPLATE_GENERATION) == generation and has_acted(each.status)
        for each in members
    )
    return generation if current else dig(template, "status", "observedGeneration")


class Declared(Interpreter):
    count: ClassVar[str] = ""
    """The field of `spec` that can be divided. Where it is left out, it is 1."""

    templates: ClassVar[Sequence[str]] = ()
    """Where the pod template may be."""

    references: ClassVar[Mapping[str, Kind]] = {}
    """Where it names other objects, beside those that its pod templates name."""

    retained: ClassVar[Sequence[str]] = ()
    """What the member may set where the template does not."""

    summed: ClassVar[Sequence[str]] = ()
    """The counts in its status that add up across members."""

    def replicas(self, obj: Json) -> int | None:
        return dig(obj, "spec", self.count, default=1) if self.count else None

    def set_replicas(self, obj: Json, replicas: int) -> None:
        if self.count:
            obj.setdefault("spec", {})[self.count] = replicas

    def pod_sets(self, obj: Json) -> list[PodSet]:
        return [PodSet(template) for path in self.templates for template in values_at(obj, path)][:1]

    def dependencies(self, obj: Json) -> list[Json]:
        named = [reference(kind, name) for path, kind in self.references.items() for name in values_at(obj, path)]
        return super().dependencies(obj) + named

    def retain(self, desired: Json, observed: Json) -> None:
        if labels_of(desired).get(wire.RETAIN_REPLICAS) == "true" and (count := self.replicas(observed)) is not None:
            self.set_replicas(desired, count)
        for path in self.retained:
            if managers_of(observed, *(f"f:{field}" for field in path.split("."))) == {wire.FIELD_MANAGER}:
                continue  # It came from an earlier version of the template.
            for holder, field, value in paired_at(desired, observed, path):
                wanted = holder.get(field)
                holder[field] = value | (wanted or {}) if isinstance(value, dict) else wanted or value

    def reflect(self, observed: Json) -> Json | None:
        if (status := super().reflect(observed)) is None:
            return None
        generations = generations_of(observed)
        if "observedGeneration" not in status:
            del generations[_GENERATION]  # With nothing to match it, the status would read as out of date for ever.
        return status | generations

    def concern(self, template: Json, status: Json) -> int:
        """The copy with the most speaks for all: one that failed, starts, runs or has ended, in that order."""
        copy = {**template, "metadata": {"generation": status.get(_GENERATION)}, "status": status}
        return {False: 3, None: 2, True: 0 if has_ended(template, status) else 1}[self.healthy(copy)]

    def aggregate(self, template: Json, members: Sequence[MemberStatus]) -> Json | None:
        answers = [member.status for member in members if member.status]
        speaker = max(answers, key=lambda each: self.concern(template, each), default=template.get("status"))
        if not speaker or (len(answers) < len(members) and has_ended(template, speaker)):
            return None
        generation = observed_generation(template, members, if_unstated=True)

        def in_hub_terms(part: Json) -> Json:
            return part | {"observedGeneration": generation} if "observedGeneration" in part else part

        status = {field: value for field, value in speaker.items() if field not in (_GENERATION, TEMPLATE_GENERATION)}
        if status.get("conditions"):
            status["conditions"] = [in_hub_terms(each) for each in status["conditions"]]
        counted = (name for name in self.summed if any(name in each for each in (speaker, *answers)))
        return in_hub_terms(status) | {name: sum(each.get(name) or 0 for each in answers) for name in counted}


class Gang(Declared):
    """Pods in several roles, which run in one cluster or not at all."""

    immutable_pods = True

    suspended_by: ClassVar[Sequence[str]] = ("spec.suspend",)

    def roles(self, obj: Json) -> list[PodSet]:
        """Its pods while it is not suspended."""
        raise NotImplementedError

    def runs(self, observed: Json) -> bool | None:
        """`healthy`, for one that has a status and is not suspended."""
        raise NotImplementedError

    def is_suspended(self, obj: Json) -> bool:
        return any(values_at(obj, path) for path in self.suspended_by)

    def pod_sets(self, obj: Json) -> list[PodSet]:
        roles = self.roles(obj)
        return [PodSet(role.template, role.name, 0) for role in roles] if self.is_suspended(obj) else roles

    def indivisible(self, obj: Json) -> bool:
        return True

    def healthy(self, observed: Json) -> bool | None:
        return bool(observed.get("status")) and (self.is_suspended(observed) or self.runs(observed))


def by_state(state: str | None, *, running: Sequence[str], failed: Sequence[str]) -> bool | None:
    """Health for a kind that names its state. Any other is on the way to one of these."""
    return False if not state or state in failed else state in running or None
