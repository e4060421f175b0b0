"""GPU allocation of each policy in one cluster, and of ours through a hub with ten."""

from benchmarks import openb
from karmada_py.offline.simulation import simulate


def replay(trace: str, seeds: range, **options: object) -> dict[str, float]:
    runs = []
    for seed in seeds:
        nodes, base, sequence = openb.arrivals(trace, seed)
        runs.append(openb.figures(simulate(nodes, sequence, known_pods=base, **options), sequence))
    return openb.mean(runs)


def one_cluster(quick: bool) -> dict[str, object]:
    seeds = range(42, 43 if quick else 52)
    return {
        trace: {policy: replay(trace, seeds, policy=policy) for policy in ("best-fit", "fgd", "default")}
        for trace in openb.TRACES[: 1 if quick else None]
    }


def ten_clusters(quick: bool) -> dict[str, object]:
    seeds, results = range(42, 43), {}
    for trace in ("default",) if quick else ("default", "gpuspec33"):
        results[f"{trace}, one cluster"] = replay(trace, seeds)
        for split in ("mixed",) if quick else ("mixed", "model"):
            for hub in ("reports", "totals"):
                options = {"clusters": 10, "by_model": split == "model", "summary_only": hub == "totals"}
                results[f"{trace}, {split}, {hub}"] = replay(trace, seeds, **options)
    return results
