"""What `init` installs on a hub, generated from the models. `python -m karmada_py.api.crds crds` rewrites crds/."""

import sys
from pathlib import Path

import yaml

from karmada_py.api import kinds
from karmada_py.api.admission import admission_policies
from karmada_py.api.models import MODELS
from karmada_py.api.models.base import Column, Resource
from karmada_py.api.objects import Json, clone

_AGE = Column("Age", ".metadata.creationTimestamp", "date")
_HEADER = "# Generated from karmada_py/api by `python -m karmada_py.api.crds crds`. Do not edit.\n"


def hub_manifests() -> list[Json]:
    """The CRDs, and then the admission policies that guard them."""
    return [*definitions(), *admission_policies()]


def definitions() -> list[Json]:
    return [_definition(model) for model in MODELS]


def generated_files() -> dict[str, str]:
    """The content of crds/, by file name."""
    groups = {f"{crd['metadata']['name']}.yaml": [crd] for crd in definitions()}
    groups["admission-policies.yaml"] = admission_policies()
    return {name: _HEADER + yaml.safe_dump_all(clone(objects), width=120) for name, objects in groups.items()}


def _definition(model: type[Resource]) -> Json:
    kind = model.served_as
    names: Json = {
        "kind": kind.kind,
        "listKind": f"{kind.kind}List",
        "plural": kind.plural,
        "singular": kind.kind.lower(),
        "categories": ["karmada-io"],
    }
    if model.short_names:
        names["shortNames"] = list(model.short_names)
    version = {
        "name": kind.version,
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": _root_schema(model)},
        "additionalPrinterColumns": [_column(column) for column in (*model.columns, _AGE)],
    }
    if "status" in model.model_fields:
        version["subresources"] = {"status": {}}
    return {
        "apiVersion": kinds.CRD.api_version,
        "kind": kinds.CRD.kind,
        "metadata": {"name": f"{kind.plural}.{kind.group}"},
        "spec": {
            "group": kind.group,
            "scope": "Namespaced" if kind.namespaced else "Cluster",
            "names": names,
            "versions": [version],
        },
    }


def _column(column: Column) -> Json:
    return {"name": column.name, "type": column.type, "jsonPath": column.path} | (
        {"priority": 1} if column.wide else {}
    )


def _root_schema(model: type[Resource]) -> Json:
    source = model.model_json_schema()
    schema = _structural(source, source.pop("$defs"), with_rules=model.checks_rules)
    # The API server owns these three, and refuses a schema that says more about them.
    schema["properties"] |= {
        "apiVersion": {"type": "string"},
        "kind": {"type": "string"},
        "metadata": {"type": "object"},
    }
    return {**schema, "required": ["spec"]}


def _structural(source: Json, shared: Json, *, with_rules: bool) -> Json:
    """Pydantic's JSON Schema as Kubernetes wants it: no references, no null alternatives, no closed objects."""
    schema = dict(source)
    if {"type": "null"} in schema.get("anyOf", ()):
        schema = schema.pop("anyOf")[0] | schema
    if "$ref" in schema:
        schema = shared[schema.pop("$ref").rpartition("/")[2]] | schema
    if "const" in schema:
        schema["enum"] = [schema.pop("const")]
    if "description" in schema:
        schema["description"] = " ".join(schema["description"].split())
    if not with_rules:
        schema.pop("x-kubernetes-validations", None)
    if "properties" in schema:
        del schema["additionalProperties"]
        schema["properties"] = {
            name: _structural(field, shared, with_rules=with_rules) for name, field in schema["properties"].items()
        }
    for inner in schema.keys() & {"items", "additionalProperties"}:
        schema[inner] = _structural(schema[inner], shared, with_rules=with_rules)
    return {key: value for key, value in schema.items() if key != "title" and value is not None}


if __name__ == "__main__":
    for file_name, text in generated_files().items():
        Path(sys.argv[1], file_name).write_text(text)
