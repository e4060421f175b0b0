"""A view wraps the dict that came off the wire, and reads each field once, when it is first asked for.

The pydantic models validate what people write, but are far too slow for every event. A test holds the two together.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Generic, Self, TypeVar, cast, overload

import orjson

from karmada_py.api.conditions import find_condition
from karmada_py.api.objects import Json, Key, key_of

T = TypeVar("T")


class Field(Generic[T]):
    """The value at a dotted path, passed through `read`; or `default` if it is missing or null."""

    def __init__(self, path: str, default: T, read: Callable[[Any], T] | None = None) -> None:
        self.path = path.split(".")
        self._default = default
        self._read = read

    def __set_name__(self, _owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, view: None, owner: type) -> Self: ...
    @overload
    def __get__(self, view: "View", owner: type) -> T: ...
    def __get__(self, view: "View | None", owner: type) -> Any:
        if view is None:
            return self
        value: Any = view.raw
        for step in self.path:
            if (value := value.get(step)) is None:
                break
        value = self._default if value is None else self._read(value) if self._read else value
        view.__dict__[self._name] = value
        return value


class Derived(Generic[T]):
    """As `functools.cached_property`, whose lock makes it several times slower before Python 3.12."""

    def __init__(self, derive: Callable[[Any], T]) -> None:
        self._derive, self.__doc__ = derive, derive.__doc__

    def __get__(self, holder: object, _owner: type) -> T:
        if holder is None:
            return cast(T, self)
        value = holder.__dict__[self._derive.__name__] = self._derive(holder)
        return value


class View:
    def __init__(self, raw: Json) -> None:
        self.raw = raw

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.raw == other.raw

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.raw})"

    def set(self, field: Field[T], value: T | None) -> Self:
        """A copy with the field changed; None removes it. For fields that are stored as they are read."""
        return type(self)(_with(self.raw, field.path, value))

    def update(self, values: Mapping[Field[Any], object]) -> Self:
        """A copy with several fields changed, each to its stored form."""
        raw = self.raw
        for field, value in values.items():
            raw = _with(raw, field.path, value)
        return type(self)(raw)


def _with(raw: Json, path: Sequence[str], value: object) -> Json:
    step = path[0]
    if len(path) > 1 and (value is not None or raw.get(step)):
        value = _with(raw.get(step) or {}, path[1:], value)
    if value is not None:
        return {**raw, step: value}
    return {name: kept for name, kept in raw.items() if name != step} if step in raw else raw


class ObjectView(View):
    uid = Field("metadata.uid", "")
    resource_version = Field("metadata.resourceVersion", "")
    generation = Field("metadata.generation", 0)
    created = Field("metadata.creationTimestamp", "")
    deleting = Field("metadata.deletionTimestamp", False, bool)
    labels = Field[Mapping[str, str]]("metadata.labels", {})
    annotations = Field[Mapping[str, str]]("metadata.annotations", {})
    finalizers = Field[Sequence[str]]("metadata.finalizers", ())
    owners = Field[Sequence[Json]]("metadata.ownerReferences", ())
    spec = Field[Json]("spec", {})
    status = Field[Json]("status", {})

    @Derived
    def key(self) -> Key:
        return key_of(self.raw)

    def condition(self, type_: str) -> Json:
        """Empty if it has none of that type."""
        return find_condition(self.raw, type_) or {}

    def counts(self, annotation: str) -> dict[str, int]:
        """The number for each cluster that an annotation holds."""
        if annotation not in self.annotations:
            return {}
        try:
            return {name: int(n) for name, n in orjson.loads(self.annotations[annotation]).items()}
        except (AttributeError, TypeError, ValueError):
            return {}

    def annotated(self, name: str, value: str | None) -> Self:
        """A copy with the annotation set; or removed, if the value is empty."""
        if self.annotations.get(name) == (value or None):
            return self
        others = {key: text for key, text in self.annotations.items() if key != name}
        return self.set(ObjectView.annotations, (others | {name: value} if value else others) or None)
