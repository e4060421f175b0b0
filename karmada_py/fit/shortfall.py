"""Puts into words what keeps more pods off a set of nodes."""

import operator
from collections import Counter
from dataclasses import replace

import numpy as np

from karmada_py.api.pods import GPU
from karmada_py.api.quantity import format_amount
from karmada_py.fit.arrays import Ints
from karmada_py.fit.catalog import classes_of, take_devices
from karmada_py.fit.claims import NO_CLAIMS
from karmada_py.fit.demand import Demand
from karmada_py.fit.devices.allocator import most_free, shortage
from karmada_py.fit.devices.claims import DeviceAsk
from karmada_py.fit.refusal import Refusal
from karmada_py.fit.state import describe_ask
from karmada_py.fit.table import MODELS, NodeTable, allowed_models

_ROWS_EXPLAINED = 50  # Beyond the resources, reasons come from asking nodes one by one.


def shortfall(table: NodeTable, demand: Demand) -> Refusal:
    """Why no node takes one more such pod, once those that fit are in place."""
    if not len(rows := table.occupied):
        return Refusal("NoNodes", "there are no ready nodes")
    allowed = rows[table.allowed(demand.nodes, rows)]
    if not len(allowed):
        return _commonest(table, demand, rows)
    if demand.main_ask and (refusal := _gpu_shortage(table, demand, allowed)):
        return refusal
    if demand.claims.devices and (refusal := _device_shortage(table, demand, allowed)):
        return refusal
    ample = allowed
    for resource, amount in demand.requests.items():
        free = np.maximum(table.free(resource), 0)
        if free[allowed].max() < amount:
            total = sum(map(operator.mul, free[allowed].tolist(), table.counts[allowed].tolist()))  # May pass 64 bits.
            needs, has, most = (format_amount(resource, each) for each in (amount, total, int(free[allowed].max())))
            spread = f", at most {most} on any node" if total >= amount else ""
            reason = "Fragmented" if spread else "InsufficientResources"
            return Refusal(reason, f"a pod needs {needs} {resource}; {has} free{spread}")
        ample = ample[free[ample] >= amount]
    if not len(ample):
        asked = ", ".join(f"{format_amount(r, n)} {r}" for r, n in demand.requests.items() if r != "pods")
        return Refusal("Fragmented", f"no one node has {asked} free together")
    return _commonest(table, demand, ample)


def limiting(table: NodeTable, demand: Demand) -> Refusal:
    """What bounds the room for such pods, whether or not there is any."""
    rows = table.rows[table.counts[: len(table)] > 0]
    fit = table.replicas(demand, rows)
    if not fit.any():
        return shortfall(table, demand)
    if demand.claims is not NO_CLAIMS and (refusal := _limiting_claim(table, demand, rows, fit)):
        return refusal
    return Refusal("InsufficientResources", _limiting_resource(table, demand, rows, fit))


def _limiting_claim(table: NodeTable, demand: Demand, rows: Ints, fit: Ints) -> Refusal | None:
    if (catalog := table.catalog) and catalog.allows_one_pod(demand.claims):
        return Refusal("VolumeInUse", "a claim is ReadWriteOncePod")
    for row, count in zip(rows.tolist(), fit.tolist(), strict=True):
        state = table.states[row]
        unjudged = state._replace(machine=replace(state.machine, catalog=None))
        if unjudged.filled(demand, count + 1)[0] > count:
            refusal = state.filled(demand, count)[1].claim(demand)
            return refusal if isinstance(refusal, Refusal) else None
    return None


def _limiting_resource(table: NodeTable, demand: Demand, rows: Ints, fit: Ints) -> str:
    if demand.one_per_node:
        return "one replica to a node"
    rows, fit = rows[fit > 0], fit[fit > 0]
    for resource, amount in sorted(demand.requests.items(), key=lambda entry: entry[0] != GPU):
        if 2 * np.count_nonzero(table.free(resource)[rows] // amount == fit) >= len(rows):
            return f"limited by {resource}"
    return (
        "limited by NUMA zones"
        if table.zoned[rows].any()
        else "limited by GPU shares"
        if demand.main_ask
        else "limited by several resources"
    )


def _device_shortage(table: NodeTable, demand: Demand, rows: Ints) -> Refusal | None:
    needs = table.catalog.device_needs(demand.claims) if table.catalog else ()
    if isinstance(needs, Refusal):
        return needs
    specs, nodes = tuple(spec for _, spec in needs if spec), [table.states[row].devices for row in rows.tolist()]
    if not all(isinstance(take_devices(specs, each), Refusal) for each in nodes):
        return None
    classes, wanted = classes_of(specs), Counter[DeviceAsk]()
    for ask in (request[-1] for spec in specs for request in spec.requests):
        wanted[ask._replace(name="", number=1)] += max(ask.number, 1)
    totals = {ask: np.array([most_free(ask, classes, [each]) for each in nodes]) @ table.counts[rows] for ask in wanted}
    refusal = shortage(specs, classes, nodes)
    return refusal._replace(reason="Fragmented") if all(totals[ask] >= n for ask, n in wanted.items()) else refusal


def _gpu_shortage(table: NodeTable, demand: Demand, rows: Ints) -> Refusal | None:
    ask = demand.main_ask
    assert ask is not None
    if not len(rows := rows[table.has_cards[rows]]):
        return Refusal("InsufficientGpu", "no eligible node has a GPU")
    suitable = rows[allowed_models(demand.card_rules.by_model, len(MODELS))[table.models[rows]] | table.irregular[rows]]
    if not len(suitable):
        present = set(table.models[rows].tolist())
        models = sorted(name or "unknown" for name, number in MODELS.items() if number in present)
        return Refusal("GpuModel", f"no GPU of the wanted model; there are {', '.join(models)}")
    if demand.wants_fraction and not len(suitable := suitable[table.shares_cards[suitable]]):
        return Refusal("GpuSharingUnsupported", "no node's device plugin can enforce a fraction of a GPU")
    usable = table.open_cards(ask, suitable).sum(axis=0)
    if usable.max() >= ask.cards:
        return None
    total, needs = int(usable @ table.counts[suitable]), f"a pod needs {describe_ask(demand)}"
    if total >= ask.cards:
        return Refusal("Fragmented", f"{needs}; fragmentation: {total} GPUs free, at most {usable.max()} on any node")
    if ask.is_fraction:
        return Refusal(
            "InsufficientGpu", f"{needs}; the emptiest card has {table.free_milli(suitable).max() / 10:g}% free"
        )
    return Refusal("InsufficientGpu", f"{needs}; {total} free")


def _commonest(table: NodeTable, demand: Demand, rows: Ints) -> Refusal:
    results = (table.states[row].claim(demand, alignment=table.alignment) for row in rows[:_ROWS_EXPLAINED].tolist())
    counts = Counter(each for each in results if isinstance(each, Refusal))
    if not counts:
        return Refusal("InsufficientResources", "the nodes that fit are taken")
    leading = [refusal for refusal, _ in counts.most_common(2)]
    return Refusal(leading[0].reason, "; ".join(refusal.message for refusal in leading))
