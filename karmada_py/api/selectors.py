"""Label selectors, cluster affinities and tolerations. Selectors are compiled once and then called many times."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from karmada_py.api.objects import Json, labels_of
from karmada_py.errors import InputError

Labels: TypeAlias = Mapping[str, str]
LabelTest: TypeAlias = Callable[[Labels], bool]

_TERM = re.compile(
    r"(?P<absent>!)?\s*(?P<bare>[-\w./]+)|(?P<key>[-\w./]+)"
    r"(?:\s*(?P<comparison>==?|!=|<|>)\s*(?P<value>[-\w.]*)|\s+(?P<membership>in|notin)\s*\((?P<values>[-\w.,\s]*)\))"
)
_OPERATORS = {
    **dict.fromkeys(("=", "==", "in"), "In"),
    **dict.fromkeys(("!=", "notin"), "NotIn"),
    "": "Exists",
    "!": "DoesNotExist",
    ">": "Gt",
    "<": "Lt",
}


class SelectorError(InputError, ValueError):
    """A selector uses an operator or a field that it may not."""


def compile_requirement(key: str, operator: str, values: Sequence[str] | None) -> LabelTest:
    """One entry of `matchExpressions`. Gt and Lt belong to node selectors."""
    allowed = frozenset(values or ())
    match operator:
        case "In":
            return lambda labels: labels.get(key) in allowed
        case "NotIn":
            return lambda labels: labels.get(key) not in allowed
        case "Exists":
            return lambda labels: key in labels
        case "DoesNotExist":
            return lambda labels: key not in labels
        case "Gt" | "Lt":
            bound = _integer(values[0]) if values and len(values) == 1 else None
            if bound is None:
                raise SelectorError(f"operator {operator} on {key!r} needs exactly one integer value")
            sign = 1 if operator == "Gt" else -1
            return lambda labels: (found := _integer(labels.get(key, ""))) is not None and sign * (found - bound) > 0
    raise SelectorError(f"operator {operator!r} on {key!r} is not one of In, NotIn, Exists and DoesNotExist")


def _integer(text: str) -> int | None:
    try:
        return int(text)
    except ValueError:
        return None


def compile_label_selector(selector: Json | None) -> LabelTest:
    """A test for a LabelSelector. An absent or empty selector matches everything."""
    selector = selector or {}
    exact = dict(selector.get("matchLabels") or {}).items()
    tests = [
        compile_requirement(entry.get("key", ""), entry.get("operator", ""), entry.get("values"))
        for entry in selector.get("matchExpressions") or ()
    ]
    if not tests:
        return lambda labels: exact <= labels.items()
    return lambda labels: exact <= labels.items() and all(test(labels) for test in tests)


def parse_label_selector(text: str) -> LabelTest:
    """A selector as `kubectl -l` takes it."""
    tests = []
    for term in re.findall(r"(?:[^,(]|\([^)]*\)?)+", text):
        if (match := _TERM.fullmatch(term.strip())) is None:
            raise SelectorError(f"{term.strip()!r} is not a selector such as app=web, app!=web, app in (a,b) or !app")
        operator = _OPERATORS[match["comparison"] or match["membership"] or match["absent"] or ""]
        values = [value.strip() for value in (match["value"] or match["values"] or "").split(",")]
        tests.append(compile_requirement(match["key"] or match["bare"], operator, values))
    return lambda labels: all(test(labels) for test in tests)


class ClusterIdentity(NamedTuple):
    """All that a ClusterAffinity can see of a cluster."""

    name: str
    labels: Labels
    provider: str = ""
    region: str = ""
    zones: tuple[str, ...] = ()

    @classmethod
    def of(cls, cluster: Json) -> "ClusterIdentity":
        spec = cluster.get("spec") or {}
        zones = spec.get("zones") or ([spec["zone"]] if spec.get("zone") else [])
        name = cluster["metadata"]["name"]
        return cls(name, labels_of(cluster), spec.get("provider") or "", spec.get("region") or "", tuple(zones))

    def values(self, field: str) -> tuple[str, ...]:
        """The cluster's values for `provider`, `region` or `zone`: none if unset, and perhaps several zones."""
        if field == "zone":
            return self.zones
        value = self.provider if field == "provider" else self.region
        return (value,) if value else ()


ClusterTest: TypeAlias = Callable[[ClusterIdentity], bool]


def compile_cluster_affinity(affinity: Json | None) -> ClusterTest:
    """A test for a ClusterAffinity. An absent or empty one matches every cluster."""
    affinity = affinity or {}
    names = frozenset(affinity.get("clusterNames") or ())
    excluded = frozenset(affinity.get("exclude") or ())
    has_labels = compile_label_selector(affinity.get("labelSelector"))
    fields = [_compile_field(entry) for entry in (affinity.get("fieldSelector") or {}).get("matchExpressions") or ()]

    def matches(cluster: ClusterIdentity) -> bool:
        if cluster.name in excluded or (names and cluster.name not in names):
            return False
        for test in fields:
            if not test(cluster):
                return False
        return has_labels(cluster.labels)

    return matches


def _compile_field(entry: Json) -> ClusterTest:
    field, operator, values = entry.get("key", ""), entry.get("operator"), frozenset(entry.get("values") or ())
    if field not in ("provider", "region", "zone"):
        raise SelectorError(f"fieldSelector key {field!r} is not one of provider, region and zone")
    if operator not in ("In", "NotIn"):
        raise SelectorError(f"fieldSelector operator {operator!r} is neither In nor NotIn")
    return lambda cluster: values.isdisjoint(cluster.values(field)) == (operator == "NotIn")


def tolerates(toleration: Json, taint: Json) -> bool:
    if toleration.get("effect") and toleration["effect"] != taint.get("effect"):
        return False
    if toleration.get("key") and toleration["key"] != taint.get("key"):
        return False
    stated, found = toleration.get("value") or "", taint.get("value") or ""
    match operator := str(toleration.get("operator") or "Equal"):
        case "Equal":
            return stated == found
        case "Gt" | "Lt":
            bound, number = _integer(stated), _integer(found)
            return bound is not None and number is not None and (number > bound if operator == "Gt" else number < bound)
    return operator == "Exists"


def untolerated_taint(taints: Iterable[Json], tolerations: Sequence[Json]) -> Json | None:
    """The first taint that bars new work and that no toleration covers."""
    for taint in taints:
        if taint.get("effect") in ("NoSchedule", "NoExecute") and not any(
            tolerates(each, taint) for each in tolerations
        ):
            return taint
    return None


def format_taint(taint: Json) -> str:
    value = f"={taint['value']}" if taint.get("value") else ""
    return f"{taint.get('key')}{value}:{taint.get('effect')}"
