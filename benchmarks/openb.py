"""The public packing benchmark of Weng et al. (USENIX ATC 2023), on Alibaba's openb trace."""

import os
import random
import statistics
from pathlib import Path

from karmada_py.fit.records import NodeRecord
from karmada_py.offline.simulation import Replay
from karmada_py.offline.traces import TracePod, read_nodes, read_pods

TRACES = ("default", "gpushare100", "gpushare60", "multigpu50", "gpuspec33", "cpu250")
LOAD = 1.3


def folder() -> Path:
    if not (shared := os.environ.get("KARMADA_PY_SHARED")):
        raise SystemExit("set KARMADA_PY_SHARED to a folder that has the openb CSVs in data/openb")
    return Path(shared, "data/openb")


def arrivals(trace: str, seed: int) -> tuple[list[NodeRecord], list[TracePod], list[TracePod]]:
    """The shuffled nodes, the trace's own pods, and a sequence of them that asks for 130% of the GPUs."""
    nodes = read_nodes(folder() / "openb_node_list_gpu_node.csv")
    base = sorted(read_pods(folder() / f"openb_pod_list_{trace}.csv"), key=lambda pod: pod.name)
    rng, sequence = random.Random(seed), list(base)
    rng.shuffle(sequence)
    spare = LOAD * 1000 * sum(len(node.cards) for node in nodes) - sum(pod.demand.gpu_milli for pod in base)
    if spare < 0:
        while spare < 0:
            spare += sequence.pop(rng.randrange(len(sequence))).demand.gpu_milli
    else:
        while (spare := spare - (drawn := base[rng.randrange(len(base))]).demand.gpu_milli) >= 0:
            sequence.append(drawn)
    random.Random(seed).shuffle(nodes)
    return nodes, base, sequence


def figures(replay: Replay, sequence: list[TracePod]) -> dict[str, float]:
    steps = list(zip(sequence, replay.landings, replay.curve, strict=True))
    return {
        **{
            f"at{load}": statistics.mean(a for arrived, a in replay.curve if round(arrived) == load)
            for load in (100, 130)
        },
        "largeDropped": sum(
            pod.demand.gpu_milli == 8000 and not to.node and arrived <= 100 for pod, to, (arrived, _) in steps
        ),
        "stranded": replay.summary()["stranded"],
        "perSecond": len(sequence) / replay.seconds,
    }


def mean(runs: list[dict[str, float]]) -> dict[str, float]:
    return {name: round(statistics.mean(run[name] for run in runs), 2) for name in runs[0]}
