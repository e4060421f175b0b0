"""Why a workload is where it is: each cluster's refusal, or its scores and room."""

import math
from dataclasses import replace

from karmada_py.api import wire
from karmada_py.api.conditions import find_condition
from karmada_py.api.objects import Json
from karmada_py.errors import KarmadaError
from karmada_py.placement.bindings import affinity_in_use, shares_of
from karmada_py.placement.candidates import Candidates
from karmada_py.placement.claims import claim_of
from karmada_py.placement.decision import SUCCESS, Decision
from karmada_py.placement.fleet import Fleet
from karmada_py.placement.scheduler import Scheduler


def explain(scheduler: Scheduler, binding: Json, fleet: Fleet, decision: Decision) -> Json:
    """`binding` is as it was before the decision, so that scores are those that the decision saw."""
    policy = claim_of(binding)
    explanation = {
        "policy": policy
        and {"kind": "PropagationPolicy" if policy.namespace else "ClusterPropagationPolicy", **policy._asdict()},
        "scheduled": decision.scheduled,
        "reason": decision.reason,
        "message": decision.message,
        "affinityName": decision.affinity_name,
        "strategy": "",
        "replicas": binding["spec"].get("replicas"),
        "clusters": [],
    }
    try:
        request = scheduler.request(binding, fleet)
        request.term = next(
            (term for term in request.placement.terms if term.name == decision.affinity_name), request.term
        )
        verdicts = scheduler.framework.filter(request, fleet)
        candidates = scheduler.candidates(request, fleet, verdicts, {})
        clusters = [_feasible(candidates, name) for name in candidates.ranked(candidates.names)]
    except KarmadaError:
        return explanation  # The decision's own message says what is wrong.
    clusters += [
        {"name": name, "feasible": False, **why._asdict()} for name, why in sorted(verdicts.rejections.items())
    ]
    for cluster in clusters:
        cluster["replicas"] = decision.clusters.get(cluster["name"])
    return {**explanation, "strategy": request.placement.strategy.value, "clusters": clusters}


def _feasible(candidates: Candidates, name: str) -> Json:
    scores = [
        {
            "plugin": plugin.name,
            "raw": round(raw[name], 3) + 0 if math.isfinite(raw[name]) else None,
            "normalized": round(normalized[name], 1),
            "weight": plugin.weight,
            "weighted": round(plugin.weight * normalized[name], 1),
        }
        for plugin, raw, normalized in candidates.plugin_scores
    ]
    entry = {"name": name, "feasible": True, "scores": scores, "score": round(candidates.scores.get(name, 0), 1)}
    return entry | ({"room": candidates.room[name], "limit": candidates.limit(name)} if candidates.needed else {})


def explain_stored(scheduler: Scheduler, binding: Json, fleet: Fleet) -> Json:
    """For a binding on the hub: where it is, beside the fleet as it stands now."""
    condition = find_condition(binding, wire.SCHEDULED) or {}
    decision = Decision(
        clusters=shares_of(binding),
        reason=condition.get("reason") or ("Pending" if binding["spec"].get("placement") is not None else SUCCESS),
        message=condition.get("message", ""),
        affinity_name=affinity_in_use(binding),
    )
    if parents := binding["spec"].get("requiredBy"):
        decision = replace(
            decision, message=f"{decision.message} It follows {', '.join(p['name'] for p in parents)}.".strip()
        )
    explanation = explain(scheduler, binding, fleet, decision)
    return (
        explanation if binding["spec"].get("placement") is not None else {**explanation, "strategy": "", "clusters": []}
    )
