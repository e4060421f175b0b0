"""Which override rules apply to one cluster's copy of an object, and in what order."""

import contextlib
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import orjson

from karmada_py.api import kinds, wire
from karmada_py.api.objects import Json, Key, annotations_of, canonical_json, clone, dig, key_of
from karmada_py.api.selectors import ClusterIdentity, compile_cluster_affinity
from karmada_py.workloads.overriders import BYTES_PER_STEP, MAX_STEPS, Edit, Editor, OverrideError, blaming, edits_of
from karmada_py.workloads.selection import BY_KIND, SelectorIndex, selectors_of

LIMIT_KINDS = (kinds.RESOURCE_QUOTA, kinds.LIMIT_RANGE)

_MAX_VARIANT_STEPS = 4 * MAX_STEPS  # Most are spent on reading rules that do not apply, which is quick.
_RELABELLING = re.compile(rb'"labelsOverrider"|"/metadata(/labels|")')
_BESIDE_NEEDS = re.compile(r"/metadata(/|$)|.*/containers/[^/]+/(env|envFrom|image|command|args)(/|$)", re.IGNORECASE)


class _Policy(NamedTuple):
    rules: list[Json]
    steps: int  # What it costs to read, whether or not a rule applies.
    may_change_needs: bool
    spec: Json


class Overrides:
    """Holds OverridePolicies and, under keys with no namespace, ClusterOverridePolicies."""

    def __init__(self, *, reach_cron_jobs: bool = True) -> None:
        """Without `reach_cron_jobs` it does just as Karmada does, which also leaves init containers alone."""
        self._reach_all_pods = reach_cron_jobs
        self._policies: dict[Key, _Policy] = {}
        self._selectors = SelectorIndex()
        self._for_everything: set[Key] = set()

    def __contains__(self, key: Key) -> bool:
        return key in self._policies

    def set(self, key: Key, policy: Json | None) -> None:
        self._selectors.set(key, selectors_of(policy) if policy else [])
        self._for_everything.discard(key)
        self._policies.pop(key, None)
        if policy:
            spec = policy["spec"]
            rules = spec.get("overrideRules") or [spec]
            paths = (each["path"] for rule in rules for each in dig(rule, "overriders", "plaintext", default=()))
            may_change_needs = not all(map(_BESIDE_NEEDS.match, paths))
            self._policies[key] = _Policy(
                rules, len(rules) + len(orjson.dumps(spec)) // BYTES_PER_STEP, may_change_needs, spec
            )
            if not spec.get("resourceSelectors"):
                self._for_everything.add(key)

    def apply(self, obj: Json, cluster: ClusterIdentity, *, embedded: bool = True) -> dict[str, str]:
        """Changes `obj`, and returns the annotations that record how. Raises OverrideError."""
        if not self._policies:
            return {}
        scopes = {wire.APPLIED_CLUSTER_OVERRIDES: ""}
        if (namespace := key_of(obj).namespace) and not is_imposed(obj):
            scopes[wire.APPLIED_OVERRIDES] = namespace
        editor, record = Editor(obj, reach_all_pods=self._reach_all_pods), {}
        for annotation, scope in scopes.items():
            applied: list[Json] = []
            edits: list[Edit] = []
            for key in self._selecting(obj, scope):
                with blaming(title := f"{'' if scope else 'Cluster'}OverridePolicy {key}"):
                    editor.spend(self._policies[key].steps)
                    for rule in self._policies[key].rules:
                        if rule.get("overriders") and compile_cluster_affinity(rule.get("targetCluster"))(cluster):
                            edits += edits_of(title, rule["overriders"])
                            applied.append({"policyName": key.name, "overriders": rule["overriders"]})
            editor.apply(each for each in edits if embedded or each.type != "fieldOverrider")
            if applied:
                record[annotation] = canonical_json(applied)
        return record

    def selecting(self, obj: Json) -> list[Json]:
        """The policies that `apply` might use on it, for `as_of`. A cluster-wide one may add a label to select by."""
        wide, namespace = self._selecting(obj, ""), key_of(obj).namespace
        relabels = any(_RELABELLING.search(orjson.dumps(self._policies[key].rules)) for key in wide)
        own = (
            [key for key in self._policies if key.namespace == namespace]
            if relabels
            else self._selecting(obj, namespace)
        )
        return [{"metadata": key._asdict(), "spec": self._policies[key].spec} for key in sorted({*wide, *own})]

    def as_of(self, policies: Iterable[Json]) -> "Overrides":
        """One that holds only these."""
        earlier = Overrides(reach_cron_jobs=self._reach_all_pods)
        for policy in policies:
            earlier.set(key_of(policy), policy)
        return earlier

    def selects(self, obj: Json) -> bool:
        """Whether `apply` might change it, for some cluster."""
        return any(self._selecting(obj, scope) for scope in ("", key_of(obj).namespace))

    def may_change_needs(self, obj: Json) -> bool:
        """Whether some cluster's copy may have other pods, or another count of them."""
        return bool(self._policies) and any(policy.may_change_needs for policy in self._reaching(obj))

    def variants(self, obj: Json, clusters: Iterable[ClusterIdentity]) -> Iterator[tuple[list[str], Json]]:
        """The object's pods as overridden, once for the clusters that are treated alike. Raises OverrideError.

        Clusters whose overrides fail are left out, since they will be sent nothing.
        """
        policies, alike = self._reaching(obj), dict[tuple[bool, ...], list[ClusterIdentity]]()
        rules = (rule for policy in policies if policy.may_change_needs for rule in policy.rules)
        tests = [compile_cluster_affinity(rule.get("targetCluster")) for rule in rules]
        for cluster in clusters:
            if any(matched := tuple(matches(cluster) for matches in tests)):
                alike.setdefault(matched, []).append(cluster)
        if len(alike) * sum(policy.steps for policy in policies) > _MAX_VARIANT_STEPS:
            raise OverrideError(f"its overrides treat {len(alike)} sets of clusters differently, which is too many")
        for group in alike.values():
            with contextlib.suppress(OverrideError):
                self.apply(manifest := clone(obj), group[0], embedded=False)
                yield [each.name for each in group], manifest

    def _reaching(self, obj: Json) -> list[_Policy]:
        """A cluster-wide override can add the label that a namespace's selects by."""
        wide, namespace = self._selecting(obj, ""), key_of(obj).namespace
        own = [key for key in self._policies if key.namespace == namespace] if wide else self._selecting(obj, namespace)
        return [self._policies[key] for key in dict.fromkeys([*wide, *own])]

    def withheld(self, obj: Json) -> list[Key]:
        """The OverridePolicies that select the object, and that `apply` does not let change it."""
        return self._selecting(obj, key_of(obj).namespace) if is_imposed(obj) else []

    def _selecting(self, obj: Json, namespace: str) -> list[Key]:
        """The most specific comes last, and so has the last word."""
        strengths = dict.fromkeys(self._for_everything, BY_KIND) | self._selectors.strengths(obj)
        return sorted((key for key in strengths if key.namespace == namespace), key=lambda key: (strengths[key], key))


def is_imposed(obj: Json) -> bool:
    """Whether it is a limit on the namespace that no policy of that namespace placed."""
    is_limit = any(kind.matches(obj) for kind in LIMIT_KINDS)
    return is_limit and wire.POLICY.name_annotation not in annotations_of(obj)
