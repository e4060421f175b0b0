"""The scheduler's configuration file, which is Volcano's: a list of actions, and plugins in tiers."""

import re
from collections.abc import Callable, Mapping
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any, NamedTuple

from karmada_py.errors import InputError, PluginError
from karmada_py.nodes.arguments import Arguments
from karmada_py.nodes.plugins import devices, fairness, jobs, predicates, reservation, scores, tdm

ENTRY_POINTS = "karmada_py.node_plugins"
ACTIONS = ("enqueue", "elect", "allocate", "backfill", "preempt", "reclaim", "shuffle", "reserve")

_PLUGINS: dict[str, Callable[[Arguments], object]] = {
    "priority": jobs.Priority,
    "gang": jobs.Gang,
    "conformance": jobs.Conformance,
    "sla": jobs.Sla,
    "drf": fairness.Drf,
    "proportion": fairness.Proportion,
    "overcommit": fairness.Overcommit,
    "predicates": predicates.Predicates,
    "nodeorder": scores.NodeOrder,
    "binpack": scores.Binpack,
    "tdm": tdm.Tdm,
    "reservation": reservation.Reservation,
    "gpu": devices.Gpu,
    "numa": devices.Numa,
}
# Volcano spells some switches `enableX` and others `enabledX`, and has changed its mind between releases.
_SWITCH = re.compile(r"[eE]nabled?([A-Z][A-Za-z]*)")
_POINTS_OF_SWITCH = {
    "JobOrder": ("job_order",),
    "QueueOrder": ("queue_order",),
    "TaskOrder": ("task_order",),
    "NamespaceOrder": ("namespace_order",),
    "Predicate": ("predicate", "must_wait"),
    "NodeOrder": ("node_order",),
    "BestNode": ("best_nodes",),
    "Preemptable": ("preemptable",),
    "Reclaimable": ("reclaimable",),
    "Victim": ("victim_tasks",),
    "JobEnqueued": ("job_enqueueable",),
    "JobPipelined": ("job_pipelined",),
    "JobStarving": ("job_starving",),
    "JobReady": ("job_ready",),
    "Allocatable": ("allocatable",),
    "Overused": (),
    "Preemptive": (),
    "ReservedNodes": ("reserve_nodes",),
    "TargetJob": ("target_job",),
}
_OFF_ONLY = ("Hierarchy", "ClusterOrder")


class Plugin(NamedTuple):
    name: str
    instance: Any
    disabled: frozenset[str] = frozenset()
    built_in: bool = False  # Its answers are not checked, which would slow every decision.


class Config(NamedTuple):
    actions: tuple[str, ...]
    tiers: list[list[Plugin]]
    ignored: tuple[str, ...] = ()  # Arguments that nothing read.


def default_config(gpu_policy: str = "default") -> Config:
    second = ["overcommit", "drf", "predicates", "proportion", "nodeorder", "binpack", "reservation", "gpu", "numa"]
    options: dict[str, Any] = {"drf": {"enablePreemptable": False}, "gpu": {"arguments": {"policy": gpu_policy}}}
    tiers = [
        {"plugins": [{"name": name, **options.get(name, {})} for name in tier]}
        for tier in (["priority", "gang", "conformance"], second)
    ]
    return parse_config({"actions": "enqueue, elect, allocate, backfill, preempt, reclaim, reserve", "tiers": tiers})


def load_config(path: Path | None) -> Config:
    if path is None:
        return default_config()
    from karmada_py.api.documents import read_document

    document = read_document(path)
    try:
        return parse_config(document.body)
    except InputError as error:
        raise document.error(error) from None


def parse_config(body: Mapping[str, Any]) -> Config:
    if unknown := body.keys() - {"actions", "tiers", "configurations", "metrics"}:
        raise InputError(f"{min(unknown)}: unknown field")
    actions = tuple(filter(None, (word.strip() for word in str(body.get("actions") or "").split(","))))
    if wrong := [action for action in actions if action not in ACTIONS] or ([""] if not actions else []):
        raise InputError(f"actions: {wrong[0]!r} is not one of {', '.join(ACTIONS)}")
    tiers: list[list[Plugin]] = []
    ignored = [f"{field} (the whole section)" for field in ("configurations", "metrics") if body.get(field)]
    for number, tier in enumerate(_maps(body.get("tiers"), "tiers")):
        tiers.append([])
        for index, entry in enumerate(_maps(tier.get("plugins"), f"tiers[{number}].plugins")):
            try:
                tiers[-1].append(_plugin(entry, ignored))
            except InputError as error:
                raise InputError(f"tiers[{number}].plugins[{index}]: {error}") from None
    return Config(actions, tiers, tuple(ignored))


def _maps(value: object, path: str) -> list[dict[str, Any]]:
    if not isinstance(value, list) or not all(isinstance(item, dict) for item in value):
        raise InputError(f"{path}: must be a list of mappings")
    return value


def _plugin(entry: Mapping[str, Any], ignored: list[str]) -> Plugin:
    name, others = str(entry.get("name")), entry_points(group=ENTRY_POINTS)
    if name not in _PLUGINS and name not in others.names:
        raise InputError(f"there is no plugin {name}; there are {', '.join(sorted({*_PLUGINS, *others.names}))}")
    disabled: set[str] = set()
    for field in entry.keys() - {"name", "arguments"}:
        switch = match[1] if (match := _SWITCH.fullmatch(field)) else ""
        if switch not in (*_POINTS_OF_SWITCH, *_OFF_ONLY) or not isinstance(entry[field], bool):
            raise InputError(f"{field}: unknown field, or not true or false")
        if switch in _OFF_ONLY and entry[field]:
            raise InputError(f"{field}: this is not implemented")
        disabled.update(() if entry[field] else _POINTS_OF_SWITCH.get(switch, ()))
    if not isinstance(values := entry.get("arguments") or {}, dict):
        raise InputError("arguments: must be a mapping")
    arguments = Arguments(name, values)
    try:
        instance = (_PLUGINS.get(name) or others[name].load())(arguments)
    except InputError:
        raise
    except Exception as error:
        raise InputError(PluginError(name, error)) from error
    ignored += [f"{name}: {key}" for key in arguments.unread()]
    return Plugin(name, instance, frozenset(disabled), built_in=name in _PLUGINS)
