"""Which objects a policy's resource selectors choose. Propagation and override policies share this."""

from collections.abc import Iterator
from typing import NamedTuple

from karmada_py.api.objects import Json, Key, key_of, labels_of
from karmada_py.api.selectors import LabelTest, SelectorError, compile_label_selector

BY_KIND, BY_LABELS, BY_NAME = 1, 2, 3


class Selector(NamedTuple):
    api_version: str
    kind: str
    namespace: str  # Empty means any.
    name: str
    labels: LabelTest | None

    @property
    def strength(self) -> int:
        return BY_NAME if self.name else BY_LABELS if self.labels else BY_KIND


def selectors_of(policy: Json) -> list[Selector]:
    """A namespaced policy selects only in its own namespace, whatever it says and whatever admission let through."""
    own = key_of(policy).namespace
    return [
        Selector(
            each["apiVersion"], each["kind"], own or each.get("namespace") or "", each.get("name") or "", _labels(each)
        )
        for each in policy["spec"].get("resourceSelectors") or ()
        if not own or each.get("namespace") in (None, "", own)
    ]


def _labels(selector: Json) -> LabelTest | None:
    if selector.get("name") or selector.get("labelSelector") is None:
        return None
    try:
        return compile_label_selector(selector["labelSelector"])
    except SelectorError:
        return lambda labels: False


class SelectorIndex:
    """Finds the policies that select an object without visiting the others."""

    def __init__(self) -> None:
        self._by_policy: dict[Key, list[Selector]] = {}
        self._buckets: dict[tuple[str, str, str, str], dict[Key, list[Selector]]] = {}

    def set(self, policy: Key, selectors: list[Selector]) -> None:
        for place in {selector[:4] for selector in self._by_policy.pop(policy, ())}:
            del self._buckets[place][policy]
            if not self._buckets[place]:
                del self._buckets[place]
        for selector in selectors:
            self._by_policy.setdefault(policy, []).append(selector)
            self._buckets.setdefault(selector[:4], {}).setdefault(policy, []).append(selector)

    def selects_kind(self, api_version: str, kind: str) -> bool:
        return any(place[:2] == (api_version, kind) for place in self._buckets)

    def strengths(self, obj: Json) -> dict[Key, int]:
        """Each policy that selects the object, with the strength of its best selector."""
        found: dict[Key, int] = {}
        for policy, selector in self._candidates(obj):
            if selector.labels is None or selector.labels(labels_of(obj)):
                found[policy] = max(found.get(policy, 0), selector.strength)
        return found

    def _candidates(self, obj: Json) -> Iterator[tuple[Key, Selector]]:
        key = key_of(obj)
        for namespace in {key.namespace, ""}:
            for name in (key.name, ""):
                for policy, selectors in self._buckets.get(
                    (obj["apiVersion"], obj["kind"], namespace, name), {}
                ).items():
                    yield from ((policy, selector) for selector in selectors)
