"""The seven ways in which a rule can change a manifest, in the order in which they apply."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import jsonpatch
import jsonpointer
import orjson
import yaml

from karmada_py.api.objects import Json, clone, dig
from karmada_py.errors import InputError
from karmada_py.workloads.images import edit_image

_TEMPLATED = ("ReplicaSet", "Deployment", "DaemonSet", "StatefulSet", "Job")


class OverrideError(InputError):
    """An override cannot be applied. The message never quotes the manifest, which may be a Secret."""


def apply_overriders(obj: Json, overriders: Json, *, reach_cron_jobs: bool = True) -> None:
    """Changes `obj`, which is unusable if this raises."""
    for name, apply in _OVERRIDERS.items():
        for index, overrider in enumerate(overriders.get(name) or ()):
            try:
                apply(obj, overrider, _containers(obj, reach_cron_jobs))
            except OverrideError as error:
                raise OverrideError(f"{name}[{index}]: {error}") from None


def _containers(obj: Json, reach_cron_jobs: bool) -> Iterator[Json]:
    if obj["kind"] == "CronJob" and reach_cron_jobs:
        obj = dig(obj, "spec", "jobTemplate", "spec", "template")
    elif obj["kind"] in _TEMPLATED:
        obj = dig(obj, "spec", "template")
    elif obj["kind"] != "Pod":
        return
    yield from dig(obj, "spec", "containers", default=())


def _image(obj: Json, overrider: Json, containers: Iterator[Json]) -> None:
    def edited(image: str) -> str:
        return edit_image(image, overrider["component"], overrider["operator"], overrider.get("value") or "")

    if path := dig(overrider, "predicate", "path"):
        _patch(obj, "replace", path, edited(_text_at(obj, path)))
        return
    for container in containers:
        container["image"] = edited(container.get("image") or "")


def _words(field: str) -> Callable[[Json, Json, Iterator[Json]], None]:
    def apply(obj: Json, overrider: Json, containers: Iterator[Json]) -> None:
        words = overrider.get("value") or []
        for container in containers:
            if container.get("name") == overrider["containerName"]:
                present = container.get(field) or []
                adding = overrider["operator"] == "add"
                container[field] = present + words if adding else [word for word in present if word not in words]

    return apply


def _metadata(field: str) -> Callable[[Json, Json, Iterator[Json]], None]:
    def apply(obj: Json, overrider: Json, containers: Iterator[Json]) -> None:
        present = dig(obj, "metadata", field, default={})
        for key, value in overrider["value"].items():
            if overrider["operator"] == "remove":
                present.pop(key, None)
            elif overrider["operator"] == "add" or key in present:
                present[key] = value
                obj["metadata"][field] = present

    return apply


def _field(obj: Json, overrider: Json, containers: Iterator[Json]) -> None:
    path = overrider["fieldPath"]
    _patch(obj, "replace", path, _edited_text(_text_at(obj, path), orjson.dumps(overrider)))


@lru_cache(maxsize=8)  # YAML is slow, and the next cluster usually asks the same.
def _edited_text(text: str, packed_overrider: bytes) -> str:
    from karmada_py.api.documents import parse_values  # It loads pydantic, which a hub otherwise never needs.

    overrider = orjson.loads(packed_overrider)
    path, as_json = overrider["fieldPath"], bool(overrider.get("json"))
    try:
        [content] = [orjson.loads(text)] if as_json else parse_values(text, path)
    except (InputError, ValueError):
        raise OverrideError(f"the text at {path} is not one {'JSON' if as_json else 'YAML'} document") from None
    for step in overrider.get("json") or overrider.get("yaml") or ():
        content = _patch(content, step["operator"], step["subPath"], step.get("value"))
    return orjson.dumps(content).decode() if as_json else yaml.safe_dump(content, allow_unicode=True)


def _plaintext(obj: Json, overrider: Json, containers: Iterator[Json]) -> None:
    if not overrider["path"]:
        raise OverrideError("the path is empty")
    _patch(obj, overrider["operator"], overrider["path"], overrider.get("value"))


def _text_at(obj: Json, path: str) -> str:
    try:
        text = jsonpointer.resolve_pointer(obj, path, None)
    except jsonpointer.JsonPointerException:
        text = None
    if not isinstance(text, str):
        raise OverrideError(f"there is no text at {path}")
    return text


def _patch(target: Any, operator: str, path: str, value: Any) -> Any:
    try:
        return jsonpatch.apply_patch(target, [{"op": operator, "path": path, "value": clone(value)}], in_place=True)
    except (jsonpatch.JsonPatchException, jsonpointer.JsonPointerException, TypeError):
        raise OverrideError(f"cannot {operator} {path}: the path, or its parent, does not exist") from None


_OVERRIDERS: dict[str, Callable[[Json, Json, Iterator[Json]], None]] = {
    "imageOverrider": _image,
    "commandOverrider": _words("command"),
    "argsOverrider": _words("args"),
    "labelsOverrider": _metadata("labels"),
    "annotationsOverrider": _metadata("annotations"),
    "fieldOverrider": _field,
    "plaintext": _plaintext,
}
