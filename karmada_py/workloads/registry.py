"""Finds the interpreter for a kind: Lua first, then others' Python, then ours, then the CRD's scale subresource."""

from functools import cache, lru_cache
from importlib.metadata import entry_points

import orjson

from karmada_py.api import wire
from karmada_py.api.kinds import group_of
from karmada_py.api.objects import SHAPE_ERRORS, Json, annotations_of, canonical_json, dig
from karmada_py.errors import InputError, KarmadaError
from karmada_py.workloads.interpreter import Interpreter, InterpreterError
from karmada_py.workloads.kinds import apps, batch, core, gitops, kruise, limits, processing, ray, training, webhooks
from karmada_py.workloads.kinds.scaled import Scaled
from karmada_py.workloads.kinds.scripted import MEMBER_SCRIPTS, Scripted

ENTRY_POINTS = "karmada_py.interpreters"

_UNKNOWN_KIND = Interpreter()


@cache
def python_interpreters() -> dict[tuple[str, str], Interpreter]:
    """Raises InputError if one cannot be loaded: to go on without it would stop dividing its kind."""
    modules = (apps, batch, core, gitops, kruise, limits, processing, ray, training, webhooks)
    members = (member for module in modules for member in vars(module).values())
    found = [member() for member in members if isinstance(member, type) and issubclass(member, Interpreter)]
    for entry in sorted(entry_points(group=ENTRY_POINTS), key=lambda entry: entry.name):
        try:
            found.append(entry.load()())
        except Exception as error:
            raise InputError(f"interpreter {entry.name} ({entry.value}) cannot be loaded: {error!r}") from error
    return {kind: interpreter for interpreter in found for kind in interpreter.kinds}


class interpreting:  # noqa: N801
    """Turns whatever an interpreter raises into an InterpreterError, so that the object fails alone."""

    def __init__(self, obj: Json) -> None:
        self._kind = obj.get("kind")

    def __enter__(self) -> None:
        return None

    def __exit__(self, _type: object, error: BaseException | None, _traceback: object) -> None:
        if isinstance(error, Exception) and not isinstance(error, KarmadaError):
            raise InterpreterError(f"{self._kind} cannot be interpreted: {type(error).__name__}: {error}") from error


class Interpreters:
    """The hub's view, which follows the customizations and CRDs that it is told of."""

    def __init__(self) -> None:
        python_interpreters()
        self._customizations: dict[str, Json] = {}
        self._scales: dict[str, dict[tuple[str, str], Json]] = {}
        self._recipes: dict[tuple[str, str], tuple[str, str]] = {}

    def set_customization(self, name: str, customization: Json | None) -> None:
        self._customizations[name] = dig(customization, "spec", default={})
        self._recipes.clear()

    def set_definition(self, name: str, definition: Json | None) -> None:
        spec = dig(definition, "spec", default={})
        self._scales[name] = {
            (f"{spec['group']}/{version['name']}", spec["names"]["kind"]): scale
            for version in spec.get("versions") or ()
            if (scale := dig(version, "subresources", "scale"))
        }
        self._recipes.clear()

    def get(self, obj: Json) -> Interpreter:
        return _build(group_of(obj["apiVersion"]), obj["kind"], self._recipe(obj)[0])

    def knows(self, obj: Json) -> bool:
        """Whether anything says what pods, if any, objects of this kind have. Kubernetes' own kinds hide none."""
        group, recipe = group_of(obj["apiVersion"]), orjson.loads(self._recipe(obj)[0] or "{}")
        if "." not in group or group.endswith(".k8s.io") or (group, obj["kind"]) in python_interpreters():
            return True
        return bool(recipe.get("scale") or {"replicaResource", "componentResource"} & recipe.get("scripts", {}).keys())

    def member_recipe(self, obj: Json) -> str:
        """What a member needs to build the same interpreter, or nothing if it has that already."""
        return self._recipe(obj)[1]

    def _recipe(self, obj: Json) -> tuple[str, str]:
        target = (obj["apiVersion"], obj["kind"])
        if target not in self._recipes:
            scripts = {
                operation: entry["luaScript"]
                for _, spec in sorted(self._customizations.items(), reverse=True)  # The first name wins.
                if (dig(spec, "target", "apiVersion"), dig(spec, "target", "kind")) == target
                for operation, entry in spec["customizations"].items()
            }
            scale = next((scales[target] for scales in self._scales.values() if target in scales), None)
            for_members = {operation: scripts[operation] for operation in MEMBER_SCRIPTS if operation in scripts}
            self._recipes[target] = (_recipe_text(scripts, scale), _recipe_text(for_members, scale))
        return self._recipes[target]


def interpreter_in_member(work: Json, manifest: Json) -> Interpreter:
    recipe = annotations_of(work).get(wire.INTERPRETER_SCRIPTS, "")
    try:
        return _build(group_of(manifest["apiVersion"]), manifest["kind"], recipe)
    except SHAPE_ERRORS:
        raise InterpreterError(f"the Work's annotation {wire.INTERPRETER_SCRIPTS} is damaged") from None


def _recipe_text(scripts: Json, scale: Json | None) -> str:
    return canonical_json({"scripts": scripts, "scale": scale}) if scripts or scale else ""


@lru_cache(maxsize=512)
def _build(group: str, kind: str, recipe: str) -> Interpreter:
    parts = orjson.loads(recipe or "{}")
    known = python_interpreters().get((group, kind))
    base = known or (Scaled(parts["scale"]) if parts.get("scale") else _UNKNOWN_KIND)
    return Scripted(parts["scripts"], base) if parts.get("scripts") else base
