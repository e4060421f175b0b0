"""Which override rules apply to one cluster's copy of an object, and in what order."""

from karmada_py.api import wire
from karmada_py.api.objects import Json, Key, canonical_json, dig, key_of
from karmada_py.api.selectors import ClusterIdentity, SelectorError, compile_cluster_affinity
from karmada_py.workloads.overriders import OverrideError, apply_overriders
from karmada_py.workloads.selection import BY_KIND, SelectorIndex, selectors_of


class Overrides:
    """Holds OverridePolicies and, under keys with no namespace, ClusterOverridePolicies."""

    def __init__(self, *, reach_cron_jobs: bool = True) -> None:
        self._reach_cron_jobs = reach_cron_jobs
        self._specs: dict[Key, Json] = {}
        self._selectors = SelectorIndex()
        self._for_everything: set[Key] = set()

    def __contains__(self, key: Key) -> bool:
        return key in self._specs

    def set(self, key: Key, policy: Json | None) -> None:
        self._selectors.set(key, selectors_of(policy) if policy else [])
        self._for_everything.discard(key)
        self._specs.pop(key, None)
        if policy:
            self._specs[key] = policy["spec"]
            if not policy["spec"].get("resourceSelectors"):
                self._for_everything.add(key)

    def apply(self, obj: Json, cluster: ClusterIdentity) -> dict[str, str]:
        """Changes `obj`, and returns the annotations that record how. Raises OverrideError."""
        if not self._specs:
            return {}
        identity, namespace = _identity(obj), key_of(obj).namespace
        record = {}
        for annotation, scope in ((wire.APPLIED_CLUSTER_OVERRIDES, ""), (wire.APPLIED_OVERRIDES, namespace or None)):
            strengths = dict.fromkeys(self._for_everything, BY_KIND) | self._selectors.strengths(obj)
            applied = []
            for key in sorted((key for key in strengths if key.namespace == scope), key=lambda k: (strengths[k], k)):
                try:
                    applied += self._apply_policy(key, obj, cluster)
                    if _identity(obj) != identity:
                        raise OverrideError("an override cannot change the kind, namespace or name")
                except (OverrideError, SelectorError) as error:
                    raise OverrideError(f"{'' if scope else 'Cluster'}OverridePolicy {key}: {error}") from None
            if applied:
                record[annotation] = canonical_json(applied)
        return record

    def _apply_policy(self, key: Key, obj: Json, cluster: ClusterIdentity) -> list[Json]:
        spec = self._specs[key]
        applied = []
        for rule in spec.get("overrideRules") or [spec]:
            if rule.get("overriders") and compile_cluster_affinity(rule.get("targetCluster"))(cluster):
                apply_overriders(obj, rule["overriders"], reach_cron_jobs=self._reach_cron_jobs)
                applied.append({"policyName": key.name, "overriders": rule["overriders"]})
        return applied


def _identity(obj: Json) -> list[object]:
    return [obj.get("apiVersion"), obj.get("kind"), dig(obj, "metadata", "namespace"), dig(obj, "metadata", "name")]
