"""Reading YAML and JSON files as people save them, within limits that keep a wrong file from taking the machine."""

import contextlib
import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import orjson
import yaml
from pydantic import BaseModel, ValidationError

from karmada_py.api.objects import MAX_DEPTH, Json, dig
from karmada_py.errors import InputError

MAX_BYTES = 64 * 2**20
MAX_ALIASED_BYTES = 4 * 2**20  # What aliases may add to one file, counting at least 8 bytes a value.

_SUFFIXES = (".yaml", ".yml", ".json")
_ERRORS_SHOWN = 5

Model = TypeVar("Model", bound=BaseModel)


class Document(NamedTuple):
    source: str
    body: Json

    @property
    def title(self) -> str:
        """The file and, if it says so, the object."""
        name = "/".join(str(part) for f in ("namespace", "name") if (part := dig(self.body, "metadata", f)))
        return f"{self.source}: {self.body.get('kind', 'object')} {name}" if name else self.source

    def error(self, problem: object) -> InputError:
        return InputError(f"{self.title}: {problem}")


class _Loader(yaml.CSafeLoader):
    """Reads scalars as kubectl does: a date, `=` and `12:30` are text."""

    def text(self, node: yaml.ScalarNode) -> Any:
        return node.value

    def number_or_text(self, node: yaml.ScalarNode) -> Any:
        if ":" in node.value:
            return node.value
        return self.construct_yaml_int(node) if node.tag.endswith("int") else self.construct_yaml_float(node)


for _tag in ("timestamp", "value", "binary"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.text)
for _tag in ("int", "float"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.number_or_text)


def read_text(path: Path) -> str:
    """The text of a file, or of standard input for `-`, in whichever Unicode encoding it was saved."""
    try:
        with contextlib.nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES // 2**20} MiB; split it")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 or UTF-16 text (byte {error.start}); save it as UTF-8") from None


def read_documents(paths: Iterable[Path]) -> list[Document]:
    """The objects in files, folders and `List`s, in order. Empty documents are skipped."""
    return [
        document
        for path in paths
        for file in _files(path)
        for value in parse_values(read_text(file), str(file))
        for document in _objects(value, "standard input" if str(file) == "-" else str(file))
    ]


def read_document(path: Path) -> Document:
    documents = read_documents([path])
    if len(documents) != 1:
        raise InputError(f"{path} must hold exactly one document, and holds {len(documents)}")
    return documents[0]


def validate(document: Document, model: type[Model]) -> Model:
    try:
        return model.model_validate(document.body)
    except ValidationError as error:
        problems = [
            f"{format_path(each['loc']) or 'top level'}: "
            + ("unknown field" if each["type"] == "extra_forbidden" else each["msg"].removeprefix("Value error, "))
            for each in error.errors()[:_ERRORS_SHOWN]
        ]
        raise document.error("; ".join(problems)) from None


def format_path(steps: Iterable[str | int]) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).removeprefix(".")


def parse_values(text: str, source: str) -> list[Any]:
    """The documents of a YAML or JSON text, as JSON values."""
    if text.lstrip().startswith(("{", "[")):
        for parts in ([text], text.splitlines()):  # One value, or one to a line.
            try:
                return [_shallow(orjson.loads(part), source) for part in parts if part.strip()]
            except orjson.JSONDecodeError:
                continue
    try:
        _check_structure(text, source)
        return list(orjson.loads(orjson.dumps(list(yaml.load_all(text, _Loader)), option=orjson.OPT_NON_STR_KEYS)))
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{source}{line}: not valid YAML or JSON: {error.problem}") from None
    except (yaml.YAMLError, TypeError, ValueError) as error:
        raise InputError(f"{source}: not valid YAML or JSON: {str(error).splitlines()[0]}") from None


def _shallow(value: Any, source: str) -> Any:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        inner = (each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list))
        if not (level := [item for items in inner for item in items if isinstance(item, dict | list)]):
            return value
    raise InputError(f"{source}: nested more than {MAX_DEPTH} levels deep")


@dataclass
class _Collection:
    anchor: str | None
    starts_at: int
    keys: set[str] | None
    children: int = field(default=0)


def _check_structure(text: str, source: str) -> None:
    """Measures a text from its parser events, before anything is built from it."""
    open_: list[_Collection] = []
    sizes: dict[str | None, int] = {}
    size = aliased = 0

    def refuse(event: yaml.Event, problem: str) -> InputError:
        return InputError(f"{source}, line {event.start_mark.line + 1 if event.start_mark else 1}: {problem}")

    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.CollectionEndEvent):
            closed = open_.pop()
            sizes[closed.anchor] = size - closed.starts_at
        if not isinstance(event, yaml.NodeEvent):
            continue
        if open_:
            parent = open_[-1]
            parent.children += 1
            if parent.keys is not None and parent.children % 2 and isinstance(event, yaml.ScalarEvent):
                if event.value in parent.keys and event.value != "<<":
                    raise refuse(event, f"the key {event.value[:50]!r} is repeated; is a `---` missing?")
                parent.keys.add(event.value)
        if isinstance(event, yaml.AliasEvent):
            size += (added := sizes.get(event.anchor, 0))
            if (aliased := aliased + added) > MAX_ALIASED_BYTES:
                raise refuse(event, f"aliases expand to more than {MAX_ALIASED_BYTES // 2**20} MiB")
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = max(len(event.value), 8)
            size += sizes[event.anchor]
        else:
            open_.append(_Collection(event.anchor, size, set() if isinstance(event, yaml.MappingStartEvent) else None))
            size += 8
            if len(open_) > MAX_DEPTH:
                raise refuse(event, f"nested more than {MAX_DEPTH} levels deep")


def _files(path: Path) -> list[Path]:
    if str(path) == "-" or not path.is_dir():
        return [path]
    visible = (file for file in path.rglob("*") if not any(p.startswith(".") for p in file.relative_to(path).parts))
    files = sorted(file for file in visible if file.suffix.lower() in _SUFFIXES and file.is_file())
    if not files:
        raise InputError(f"{path} holds no {', '.join(_SUFFIXES)} file")
    return files


def _objects(value: Any, source: str) -> Iterator[Document]:
    if isinstance(value, dict) and str(value.get("kind")).endswith("List") and "items" in value:
        value = value["items"] or []
    if isinstance(value, list):
        for item in value:
            yield from _objects(item, source)
    elif isinstance(value, dict):
        yield Document(source, value)
    elif value is not None:
        raise InputError(f"{source}: expected an object, and found {str(value)[:50]!r}")
