"""Runs the named benchmarks, or all, and prints one JSON document. Each has a process, and so its own memory."""

import argparse
import importlib
import json
import multiprocessing
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

from benchmarks.comparison import compare

BENCHMARKS = {
    "decisions": "decisions.rates",
    "hub": "hub_load.measure",
    "hub-scaling": "hub_load.scaling",
    "restart": "restarts.with_many_workloads",
    "failover": "restarts.with_a_standby",
    "pull-members": "pull_members.measure",
    "rollouts": "rollouts.measure",
    "relay": "relay.listing",
    "dashboard": "dashboard.replies",
    "binding": "binding.race",
    "binding-volumes": "binding.race_with_volumes",
    "sharing": "binding.sharing",
    "reports": "capacity.hub_with_reports",
    "devices": "devices.decisions",
    "census": "capacity.member_unit",
    "packing": "packing.one_cluster",
    "two-levels": "packing.ten_clusters",
    "queues": "queues.replay",
}


def find(name: str) -> Callable[[bool], object]:
    module, function = BENCHMARKS[name].split(".")
    return getattr(importlib.import_module(f"benchmarks.{module}"), function)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--quick", action="store_true", help="small sizes, to check that they work")
    parser.add_argument("--beside", metavar="COMMIT", help="run that commit's in turn with ours, and give the ratios")
    parser.add_argument("--runs", type=int, default=1, help="with --beside: give the medians of this many")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {min(unknown)}")
    results = {}
    for name in arguments.names or BENCHMARKS:
        print(f"running {name}", file=sys.stderr)
        if arguments.beside:
            results[name] = compare(name, arguments.beside, arguments.runs, quick=arguments.quick)
            continue
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            results[name] = pool.submit(find(name), arguments.quick).result()
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
