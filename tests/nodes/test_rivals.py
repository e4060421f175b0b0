"""When a bind should wait for another scheduler's pods."""

import pytest

from karmada_py.nodes.orders import Bind
from tests.nodes.bench import START, Bench
from tests.support.builders import node, pod


def theirs(name="rival", **options):
    return pod(name, schedulerName="default-scheduler", **options)


def about_to_bind(*others):
    """Our pod has been given 3 of the node's 4 CPUs."""
    bench = Bench(node("a", cpu=4), pod(cpu=3), *others)
    [[placement]] = [order.placements for order in bench.scheduler.cycle(START) if isinstance(order, Bind)]
    return bench, lambda: bench.cluster.is_contested(placement.pod, "a")


CASES = {
    "a rival that fits only without our pod": ([theirs(cpu=2)], True),
    "two that each fit beside it, and not both": ([theirs(cpu=1), theirs("second", cpu=1)], True),
    "one that fits beside it": ([theirs(cpu=1)], False),
    "one that would not fit anyway": ([theirs(cpu=5)], False),
    "one that selects other nodes": ([theirs(cpu=2, nodeSelector={"pool": "other"})], False),
    "one of lower priority": ([theirs(cpu=2, priority=-1)], False),
    "one that is gated": ([theirs(cpu=2, schedulingGates=[{"name": "hold"}])], False),
}


@pytest.mark.parametrize(("rivals", "expected"), CASES.values(), ids=CASES)
def test_room_is_contested_only_by_pods_that_could_overfill_it(rivals, expected):
    assert about_to_bind(*rivals)[1]() is expected


@pytest.mark.parametrize("end", [lambda b: b.remove("rival"), lambda b: b.add(theirs(cpu=2, node="elsewhere"))])
def test_the_contest_ends_soon_after_the_rival_is_deleted_or_bound(end):
    bench, is_contested = about_to_bind(theirs(cpu=2))
    end(bench)
    assert is_contested()
    bench.cluster.advance(START + 1)
    assert not is_contested()
