"""Replicas that a member's scheduler cannot place: when to move them, and how not to send them back.

A capacity report cannot express everything, so the hub would see room again where they have just failed. The binding
therefore remembers each such cluster, until its pods or its placement change or it is rebalanced.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import orjson

from karmada_py.api import kinds, wire
from karmada_py.api.names import short_hash
from karmada_py.api.objects import Json, annotations_of, canonical_json
from karmada_py.placement.bindings import is_divided, shares_of, with_annotation
from karmada_py.placement.ledger import Progress


class Stuck(NamedTuple):
    unschedulable: dict[str, int]  # By cluster.
    limits: dict[str, int]  # What each cluster may keep, for those past the threshold.
    next_due: float


def find_stuck(progress: Mapping[str, Progress], threshold_seconds: float, now: float) -> Stuck:
    unschedulable: dict[str, int] = {}
    limits: dict[str, int] = {}
    next_due = math.inf
    for cluster, counts in sorted(progress.items()):
        if not counts.unschedulable or counts.unschedulable_since is None:
            continue
        unschedulable[cluster] = counts.unschedulable
        due = counts.unschedulable_since + threshold_seconds
        # A rollout's surge pod can be unschedulable while every assigned replica runs.
        keeps = max(counts.assigned - counts.unschedulable, counts.settled)
        if due > now:
            next_due = min(next_due, due)
        elif keeps < counts.assigned:
            limits[cluster] = keeps
    return Stuck(unschedulable, limits, next_due)


def remembered_limits(binding: Json) -> dict[str, int]:
    """Clusters where replicas were stuck may keep what they hold now, and get no more."""
    shares = shares_of(binding)
    limits = {cluster: shares.get(cluster, 0) for cluster in _remembered(binding)}
    # A multi-role job's share reads as 0, and that limit would drive it out of the cluster where it now runs.
    return {name: most for name, most in limits.items() if not (name in shares and binding["spec"].get("indivisible"))}


def remembering(binding: Json, clusters: Mapping[str, int]) -> Json:
    record = {"clusters": sorted({*_remembered(binding), *clusters}), "for": _circumstances(binding)}
    return with_annotation(binding, wire.STUCK_IN, canonical_json(record))


def _remembered(binding: Json) -> list[str]:
    if not (text := annotations_of(binding).get(wire.STUCK_IN)):
        return []
    try:
        record = orjson.loads(text)
        return [str(name) for name in record["clusters"]] if record["for"] == _circumstances(binding) else []
    except (orjson.JSONDecodeError, KeyError, TypeError):
        return []


def _circumstances(binding: Json) -> str:
    fields = ("podShapes", "placement", "rescheduleTriggeredAt")
    return short_hash(canonical_json([binding["spec"].get(field) for field in fields]))


def movable(binding: Json, limits: Mapping[str, int]) -> dict[str, int]:
    """Duplicated copies have nowhere else to be. A gang or a Job's share moves only whole, and before it has begun."""
    spec = binding["spec"]
    if not is_divided(spec.get("placement")):
        return {}
    if spec.get("indivisible") or spec["resource"]["kind"] == kinds.JOB.kind:
        return {cluster: 0 for cluster, keeps in limits.items() if not keeps}
    return dict(limits)
