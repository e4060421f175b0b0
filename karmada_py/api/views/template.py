"""Any object that a user has put on the hub to be propagated, and ways to name one."""

from typing import NamedTuple

from karmada_py.api import names
from karmada_py.api.kinds import group_of
from karmada_py.api.objects import Json, Key, key_of
from karmada_py.api.views.base import Derived, Field, ObjectView


class TemplateType(NamedTuple):
    api_version: str
    kind: str


class TemplateRef(NamedTuple):
    type: TemplateType
    key: Key

    @classmethod
    def of(cls, obj: Json) -> "TemplateRef":
        return cls(TemplateType(obj["apiVersion"], obj["kind"]), key_of(obj))

    def is_other_version_of(self, other: "TemplateRef") -> bool:
        same_group = group_of(self.type.api_version) == group_of(other.type.api_version)
        return self != other and same_group and (self.type.kind, self.key) == (other.type.kind, other.key)

    @property
    def binding(self) -> Key:
        return Key(self.key.namespace, names.binding_name(self.type.kind, self.key.name))

    def work(self, cluster: str) -> Key:
        return Key(names.execution_namespace(cluster), names.work_name(self.type.kind, *self.key))


class Template(ObjectView):
    api_version = Field("apiVersion", "")
    kind = Field("kind", "")
    unreadable = Field("karmada-py:unreadable", "")
    """In the hub's cache only: why the template has nothing but its metadata."""

    @Derived
    def ref(self) -> TemplateRef:
        return TemplateRef.of(self.raw)
