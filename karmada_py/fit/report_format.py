"""The stored form of a capacity report: JSON, compressed, as one base64 string.

Hubs and agents of different releases meet here. Add keys freely, since readers ignore those they do not know; any other
change needs a new FORMAT, and this reader must stay.
"""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any, TypeVar

import orjson

from karmada_py.api import kinds
from karmada_py.api.objects import SHAPE_ERRORS, Json
from karmada_py.errors import InputError
from karmada_py.fit.cards import MAX_CARDS, WHOLE, Card, CardRules
from karmada_py.fit.catalog import Catalog
from karmada_py.fit.catalog_format import (
    checked_count,
    is_reportable,
    pack_devices,
    pack_storage,
    unpack_devices,
    unpack_storage,
)
from karmada_py.fit.holdings_format import pack_holdings, unpack_holdings
from karmada_py.fit.machines import Machine
from karmada_py.fit.mix import Shape
from karmada_py.fit.node_format import (
    compressed,
    expanded,
    pack_cards,
    pack_topology,
    unpack_amounts,
    unpack_cards,
    unpack_texts,
    unpack_topology,
)
from karmada_py.fit.node_rows import NodeRows, Ragged, checked_counts
from karmada_py.fit.report import PodCounts, Report, coarsened, workload_id

FORMAT = 1
TARGET_BYTES = 195_000

_MAX_SHAPES = 256
_MAX_SHAPE_TEXT = 500  # A pod can name any number of GPU models, and must not crowd the nodes out.
_MAX_NODES = 100_000
_LEAST_ROWS = 256  # Fewer shapes of node are quicker to work with as objects than as arrays.

T = TypeVar("T")


class ReportError(InputError):
    """The report cannot be read. That says nothing about the room in its cluster."""


def encode_report(report: Report, is_propagated: Callable[[str], bool] = lambda _: True) -> Json:
    """The spec of a CapacityReport. Parts are left out, and free amounts rounded down, only as its size demands."""
    body = _pack(report)
    if report.catalog and len(compressed(body)) > TARGET_BYTES:
        body = _pack(report := _with_smaller_catalog(report, report.catalog, is_propagated))
    sent = report
    for bits in (6, 4, 3, 2):
        if len(compressed(body)) <= TARGET_BYTES:
            break
        body = _pack(sent := coarsened(report, bits))
    # These have a size of their own, so that they never cause free amounts to be rounded.
    body |= pack_holdings(sent.holdings) if sent.holdings else {}
    return {"format": FORMAT, "data": compressed(body | ({"tiers": report.tiers} if report.tiers else {}))}


def _with_smaller_catalog(report: Report, catalog: Catalog, is_propagated: Callable[[str], bool]) -> Report:
    """First the claims that we did not send go. Then storage and devices do, if they leave the nodes too little."""

    def size(*parts: Json | None) -> int:
        return len(compressed({"parts": parts}))

    storage, devices, kind = catalog.storage, catalog.devices, kinds.PERSISTENT_VOLUME_CLAIM.kind
    if storage:
        ours = {key: claim for key, claim in storage.claims.items() if is_propagated(workload_id(kind, *key))}
        storage = storage._replace(claims=ours)
    packed_devices = pack_devices(devices, ()) if devices else None
    if storage and size(pack_storage(storage), packed_devices) > TARGET_BYTES // 2:
        storage = None
    return report.with_catalog(storage, devices if size(packed_devices) <= TARGET_BYTES // 2 else None)


def _pack(report: Report) -> Json:
    machines = {id(state.machine): state.machine for state in report.nodes}
    machine_numbers = {key: number for number, key in enumerate(machines)}
    cards: dict[Card, int] = {}
    nodes = [
        [
            count,
            machine_numbers[id(state.machine)],
            [state.free.get(resource, 0) for resource in sorted(state.machine.allocatable)],
            [cards.setdefault(card, len(cards)) for card in state.cards],
            pack_topology(state.topology),
        ]
        for state, count in zip(report.nodes, report.counts, strict=True)
    ]
    mix = [[count, *shape[:4], *map(sorted, shape.models[:3])] for shape, count in report.mix.items()]
    mix = [entry for entry in mix if len(str(entry)) <= _MAX_SHAPE_TEXT]
    body: Json = {
        "machines": [[each.labels, each.taints, each.allocatable, each.shares_cards] for each in machines.values()],
        **pack_cards(list(cards)),
        "nodes": nodes,
        "omittedLabels": sorted(report.omitted_labels),
        "workloads": {key: list(counts) for key, counts in report.workloads.items()},
        "quotas": report.quotas,
        "mix": sorted(mix, reverse=True)[:_MAX_SHAPES],
    }
    optional = {"schedulerFeatures": sorted(report.scheduler_features), "stranded": sorted(report.stranded)}
    body |= {key: value for key, value in optional.items() if value}
    if report.catalog and report.catalog.storage:
        body["storage"] = pack_storage(report.catalog.storage)
    if report.catalog and report.catalog.devices and is_reportable(report.catalog.devices):
        body["devices"] = pack_devices(report.catalog.devices, [state.devices for state in report.nodes])
    return body


def decode_report(spec: Json, cluster: str = "") -> Report:
    """Checks every value, since a report comes from a member and must not be able to break the hub."""
    if spec.get("format") != FORMAT:
        raise ReportError(f"the capacity report has format {spec.get('format')}, and this release reads {FORMAT}")
    try:
        return _unpack(expanded(spec["data"]), cluster)
    except SHAPE_ERRORS as error:
        raise ReportError(f"the capacity report is damaged: {error}") from None


def read_report(stored: Json) -> tuple[Report | None, str]:
    """A CapacityReport's content, or why it cannot be read."""
    try:
        return decode_report(stored["spec"], stored["metadata"]["name"]), ""
    except ReportError as error:
        return None, str(error)


def _unpack(body: Json, cluster: str) -> Report:
    entries, omitted = body["nodes"][:_MAX_NODES], _set(str, body["omittedLabels"])
    storage = unpack_storage(body["storage"]) if "storage" in body else None
    devices, offered = unpack_devices(body["devices"]) if "devices" in body else (None, [()] * len(entries))
    catalog = Catalog(storage, devices, omitted, cluster) if storage or devices else None
    machines = [
        Machine(unpack_texts(labels), list(map(unpack_texts, taints)), unpack_amounts(amounts), bool(shares), catalog)
        for labels, taints, amounts, shares in body["machines"]
    ]
    counts, machine_ids, free, numbers, zones = map(list, zip(*entries, strict=True)) if entries else [[]] * 5
    cards, topologies = unpack_cards(body), {b"null": 0}
    topology_ids = [topologies.setdefault(orjson.dumps(each), len(topologies)) if each else 0 for each in zones]
    nodes = NodeRows(
        machines=machines,
        cards=cards,
        topologies=[unpack_topology(orjson.loads(each)) for each in topologies],
        devices=offered[:_MAX_NODES],
        machine_ids=checked_counts(machine_ids, len(machines) - 1),
        topology_ids=checked_counts(topology_ids),
        card_ids=Ragged.of([each if len(each) <= MAX_CARDS else each[:MAX_CARDS] for each in numbers], len(cards) - 1),
        free=Ragged.of(free),
    )
    return Report(
        nodes=nodes if len(nodes) >= _LEAST_ROWS else list(nodes),
        counts=checked_counts(counts, _MAX_NODES).tolist(),
        omitted_labels=omitted,
        workloads={key: PodCounts(*map(checked_count, counts)) for key, counts in body["workloads"].items()},
        quotas={namespace: unpack_amounts(left) for namespace, left in body["quotas"].items()},
        mix={_shape(*shape): checked_count(count, 2**31) for count, *shape in body["mix"][:_MAX_SHAPES]},
        scheduler_features=_set(str, body.get("schedulerFeatures", ())),
        stranded=_set(str, body.get("stranded", ())),
        catalog=catalog,
        tiers=tuple(map(str, body.get("tiers", ()))),
        read_holdings=partial(unpack_holdings, body.get("holdings", ""), body.get("domains", "")),
    )


def _set(build: Callable[[Any], T], entries: list[Hashable]) -> frozenset[T]:
    return frozenset(map(build, entries))


def _shape(cpu: Any, memory: Any, cards: Any, milli: Any, models: Any, parts: Any, avoided: Any) -> Shape:
    rules = CardRules(_set(str, models), _set(str, parts), _set(str, avoided))
    return Shape(checked_count(cpu), checked_count(memory), checked_count(cards), checked_count(milli, WHOLE), rules)
