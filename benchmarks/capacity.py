"""Very large clusters: 5,000 nodes drawn from the openb trace, with three quarters of their GPUs in use."""

import asyncio
import itertools
import random
import time
from collections.abc import Awaitable
from dataclasses import replace

import orjson

from benchmarks import openb
from benchmarks.measuring import peak_megabytes
from karmada_py.api import pods
from karmada_py.api.objects import Json, Key, key_of
from karmada_py.api.views import Binding
from karmada_py.fit.cards import WHOLE
from karmada_py.fit.demand import Demand
from karmada_py.fit.machines import Machine
from karmada_py.fit.mix import RequestMix
from karmada_py.fit.records import NodeRecord
from karmada_py.fit.report import group_nodes
from karmada_py.fit.report_format import encode_report
from karmada_py.fit.state import Allocation, NodeState
from karmada_py.hub.report_intake import ReportIntake
from karmada_py.member.capacity.tracker import CapacityTracker, CountedPod
from karmada_py.placement.cache.fleet import Change, FleetCache
from karmada_py.placement.profile import load_profile
from karmada_py.placement.scheduler.algorithm import Scheduler
from karmada_py.placement.scheduler.decision import apply_decision
from karmada_py.runtime.process import run_command, running, tune_collector

_DISTINCT_CLUSTERS = 5  # The hub decodes and holds each of its 100 reports apart; only making them is shared.
_VERSIONS, _REPORTS_PER_SECOND = 6, 10
_ONE_NODE_EMPTIES_IN = 200  # Between two reports. As many GPUs are then taken again, and some 100 nodes change.


def busy_cluster(seed: int, size: int, versions: int) -> list[Json]:
    """Its reports in turn. Pods land on random nodes, which leaves far more distinct shapes than packing would."""
    nodes, _, sequence = openb.arrivals("default", seed)
    rng, mix, reports = random.Random(seed), RequestMix(), []
    empty = [rng.choice(nodes).empty for _ in range(size)]
    states, left = list(empty), 750 * sum(len(state.cards) for state in empty)
    for _ in range(versions):
        while left > 0:
            demand, row = rng.choice(sequence).demand, rng.randrange(size)
            if isinstance(claim := states[row].claim(demand), Allocation):
                states[row], left = states[row].charged(claim), left - demand.gpu_milli
                mix.observe(demand)
        sent = [state._replace(machine=_with_gpus(state), free={**state.free, pods.GPU: 1000}) for state in states]
        reports.append(encode_report(replace(group_nodes(sent), mix=mix.counts)))
        for row in rng.sample(range(size), size // _ONE_NODE_EMPTIES_IN):
            left += sum(WHOLE - card.free_milli for card in states[row].cards)
            states[row] = empty[row]
    return reports


def _with_gpus(state: NodeState) -> Machine:
    return replace(state.machine, allocatable={**state.machine.allocatable, pods.GPU: 1000})


def template(demand: Demand) -> Json:
    limits = {"cpu": f"{demand.requests.get('cpu', 0)}m", "memory": str(demand.requests.get("memory", 0))}
    if ask := demand.main_ask:
        limits |= {pods.GPU: str(ask.cards), pods.GPU_CORES: str(-(-ask.milli // 10))}
    return {"spec": {"containers": [{"name": "main", "resources": {"limits": limits}}]}}


class _Hub:
    """The fleet's cache, fed as the hub feeds it, and an endless line of openb pods to place."""

    def __init__(self, clusters: int, size: int) -> None:
        self.specs = [busy_cluster(seed, size, _VERSIONS) for seed in range(_DISTINCT_CLUSTERS)]
        self.fleet, self._scheduler, self._clusters = FleetCache(), Scheduler(load_profile()), clusters
        self.intake, self._sent = ReportIntake(self.fleet), itertools.count()
        self._pods = enumerate(itertools.cycle(pod.demand for pod in openb.arrivals("default", 42)[2]))
        self.fleet.subscribe(self._start_pods)
        self._reporting: set[str] = set()
        for number in range(clusters):
            apis = [{"groupVersion": "v1", "resources": [{"kind": "Pod"}]}]
            self.fleet.set_cluster({"metadata": {"name": f"member{number}"}, "status": {"apiEnablements": apis}})

    def send_report(self) -> None:
        """The clusters take turns."""
        version, number = divmod(next(self._sent), self._clusters)
        spec = self.specs[number % len(self.specs)][version % _VERSIONS]
        self._reporting.add(name := f"member{number}")
        self.intake.report_changed(Key("", name), None, {"metadata": {"name": name}, "spec": spec})

    def _start_pods(self, change: Change) -> None:
        """What was sent to a cluster is taken to be on the nodes of its next report."""
        for name in change.roomier & self._reporting:
            self._reporting.remove(name)
            for key in self.fleet.bindings_on(name):
                self.fleet.remove_binding(key)
            self.fleet.clusters[name].capacity.nodes()

    async def send_reports(self) -> None:
        for tick in itertools.count(time.monotonic(), 1 / _REPORTS_PER_SECOND):
            await asyncio.sleep(tick - time.monotonic())
            self.send_report()

    async def decisions_per_second(self, count: int) -> int:
        started = time.perf_counter()
        for number, demand in itertools.islice(self._pods, count):
            spec = {
                "resource": {"apiVersion": "v1", "kind": "Pod", "name": f"pod{number}"},
                "replicas": 1,
                "placement": {"replicaScheduling": {"replicaDivisionPreference": "Aggregated"}},
                "podShapes": [{"template": template(demand)}],
            }
            binding = Binding({"metadata": {"namespace": "default", "name": f"pod{number}"}, "spec": spec})
            decision = self._scheduler.schedule(binding, self.fleet)
            self.fleet.set_binding(apply_decision(binding, decision))
            assert decision.scheduled or decision.reason == "Unschedulable", decision
            await asyncio.sleep(0)
        return round(count / (time.perf_counter() - started))


async def _longest_hold_ms(during: Awaitable[object]) -> int:
    """By how much a timer of a millisecond is late, at worst."""
    task, longest = asyncio.ensure_future(during), 0.0
    while not task.done():
        started = time.perf_counter()
        await asyncio.sleep(0.001)
        longest = max(longest, time.perf_counter() - started - 0.001)
    return round(1000 * longest)


def hub_with_reports(quick: bool) -> dict[str, object]:
    clusters, size, decisions = (10, 500, 250) if quick else (100, 5000, 5000)

    async def main(hub: _Hub) -> dict[str, object]:
        async with running(hub.intake.run()):
            started = time.process_time()
            for _ in range(clusters):
                hub.send_report()
            results = {
                "reportKilobytes": len(hub.specs[0][0]["data"]) // 1000,
                "longestHoldMsByFirstReports": await _longest_hold_ms(hub.intake.catch_up()),
                "cpuMsForAFirstReport": round(1000 * (time.process_time() - started) / clusters),
                "shapesPerReport": len(hub.fleet.clusters["member0"].capacity.charges.reported),
                "decisionsPerSecondFromCold": await hub.decisions_per_second(decisions),
                "decisionsPerSecondInSecondHalf": await hub.decisions_per_second(decisions),
            }
            async with running(hub.send_reports()):
                results["decisionsPerSecondWhileReportsArrive"] = await hub.decisions_per_second(2 * decisions)
                await hub.intake.catch_up()
                started, seconds = time.process_time(), clusters / _REPORTS_PER_SECOND
                results["longestHoldMsByLaterReports"] = await _longest_hold_ms(asyncio.sleep(seconds))
                results["cpuMsForALaterReport"] = round(1000 * (time.process_time() - started) / clusters)
        return {**results, "peakMegabytes": peak_megabytes()}

    hub = _Hub(clusters, size)
    tune_collector()
    return run_command(main(hub))


def member_unit(quick: bool) -> dict[str, object]:
    """The records as the unit's informers hold them, made from objects as they come off the wire."""
    import karmada_py.member.unit  # noqa: F401  # What it imports is part of what it costs.

    size, census, held, rng = 250 if quick else 5000, CapacityTracker(), {}, random.Random(1)
    for number in range(size):
        labels = {
            pods.HOSTNAME: f"node-{number}",
            **{f"example.com/label-{each}": f"value-{number % 3}" for each in range(20)},
        }
        status = {"allocatable": {"cpu": "96", "memory": "768Gi", "pods": "110", pods.GPU: "8"}}
        node = orjson.loads(orjson.dumps({"metadata": {"name": f"node-{number}", "labels": labels}, "status": status}))
        held[key_of(node)] = record = NodeRecord.of(node)
        census.set_node(key_of(node), None, record)
    for number in range(20 * size):
        app, limits = (
            number // 20,
            {
                "cpu": f"{rng.randint(1, 40) * 100}m",
                "memory": f"{rng.randint(1, 16)}Gi",
                pods.GPU: str(int(rng.random() < 0.2)),
            },
        )
        owner = {"kind": "ReplicaSet", "name": f"app-{app}-5d9c7b", "controller": True}
        metadata = {
            "namespace": f"team-{app % 50}",
            "name": f"app-{app}-5d9c7b-{number}",
            "uid": f"{number:036}",
            "ownerReferences": [owner],
        }
        spec = {"nodeName": f"node-{number % size}", "containers": [{"name": "main", "resources": {"limits": limits}}]}
        pod = orjson.loads(
            orjson.dumps({"kind": "Pod", "metadata": metadata, "spec": spec, "status": {"phase": "Running"}})
        )
        held[key_of(pod)] = counted = CountedPod.of(pod)
        census.set_pod(key_of(pod), None, counted)
    census.report(lambda _: True)
    started = time.perf_counter()
    spec = encode_report(census.report(lambda _: True))
    return {
        "reportKilobytes": len(spec["data"]) // 1000,
        "msPerReport": round(1000 * (time.perf_counter() - started)),
        "peakMegabytes": peak_megabytes(),
    }
