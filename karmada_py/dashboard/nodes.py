"""A cluster's capacity report, as the figures that its picture needs."""

from karmada_py.api.objects import Json
from karmada_py.api.pods import HOSTNAME
from karmada_py.api.selectors import format_taint
from karmada_py.fit.cards import WHOLE
from karmada_py.fit.report import Report
from karmada_py.fit.state import NodeState

MAX_GROUPS = 400


def node_groups(report: Report) -> Json:
    """Equal nodes are one group. Those with GPUs come first, and then the largest groups."""
    ranked = sorted(zip(report.nodes, report.counts, strict=True), key=lambda group: (not group[0].cards, -group[1]))
    return {
        "groups": [_group(state, count) for state, count in ranked[:MAX_GROUPS]],
        "nodesNotShown": sum(count for _, count in ranked[MAX_GROUPS:]),
    }


def _used(whole: int, free: int) -> Json:
    return {"requested": whole - free, "allocatable": whole}


def _group(state: NodeState, count: int) -> Json:
    allocatable, zones = state.machine.allocatable, state.topology.zones if state.topology else ()
    return {
        "name": state.machine.labels.get(HOSTNAME, ""),
        "count": count,
        "taints": [format_taint(taint) for taint in state.machine.taints],
        **{each: _used(allocatable.get(each, 0), state.free.get(each, 0)) for each in ("cpu", "memory")},
        "sharesCards": state.machine.shares_cards,
        "cards": [{"model": card.model, "used": 1 - card.free_milli / WHOLE} for card in state.cards],
        "zones": [
            {"id": zone.id, "cpu": _used(zone.allocatable.get("cpu", 0), zone.available.get("cpu", 0))}
            for zone in zones
        ],
    }
