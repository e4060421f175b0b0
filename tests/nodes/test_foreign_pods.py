"""Living beside other schedulers: whose room a bind waits for, whom it may evict, and whose groups it reports."""

import json

import pytest

from karmada_py.api.objects import format_time
from karmada_py.nodes.framework.orders import GroupReport, QueueReport
from karmada_py.nodes.recheck import lost_room
from tests.nodes.bench import START, Bench, gang
from tests.nodes.devices import from_template, using
from tests.support.builders import node, pod


def theirs(name="rival", **options):
    return pod(name, schedulerName="default-scheduler", **options)


def about_to_bind(*others):
    """Our pod has been given 3 of the node's 4 CPUs."""
    bench = Bench(node("a", cpu=4), pod(cpu=3), *others)
    [assignment] = bench.decide()
    return bench, lambda: bench.cluster.is_contested(assignment.pod, "a")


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
    bench.cluster.advance(bench.now + 1)
    assert not is_contested()


@pytest.mark.parametrize(("claims", "expected"), [({}, False), (using("made"), True), (from_template("awaited"), True)])
def test_a_rival_wants_devices_even_before_its_claim_is_made(claims, expected):
    assert Bench(node("a"), theirs(**claims)).cluster.others_want_devices is expected


def test_a_pod_that_is_leaving_still_takes_room_from_a_bind():
    old = theirs("old", cpu=4, node="a")
    old["metadata"]["deletionTimestamp"] = format_time(START + 30)
    bench = Bench(node("a", cpu=8), old, pod(cpu=4))
    [assignment] = bench.decide()
    assert bench.add(theirs(cpu=4)).cluster.is_contested(assignment.pod, "a")
    assert not lost_room(bench.cluster, [assignment])
    assert "cpu" in lost_room(bench.add(theirs(cpu=4, node="a")).cluster, [assignment])


def test_a_host_port_that_a_rival_has_taken_is_lost():
    ours, rival = pod(cpu=1), theirs(cpu=1, node="a")
    for each in (ours, rival):
        each["spec"]["containers"][0]["ports"] = [{"containerPort": 80, "hostPort": 80}]
    bench = Bench(node("a"), ours)
    [assignment] = bench.decide()
    assert not lost_room(bench.cluster, [assignment])
    assert "host port 80" in lost_room(bench.add(rival).cluster, [assignment])


def test_a_node_that_has_been_cordoned_is_lost():
    bench = Bench(node("a"), pod(cpu=1))
    [assignment] = bench.decide()
    assert "unschedulable" in lost_room(bench.add(node("a") | {"spec": {"unschedulable": True}}).cluster, [assignment])


def test_a_pod_preempts_only_the_lower_pods_of_another_scheduler_that_are_in_its_way():
    residents = [theirs("small", cpu=2, node="a", priority=1), theirs("large", cpu=14, node="a")]
    bench = Bench(node("a", gpus=1), node("b"), theirs(cpu=16, node="b"), *residents)
    assert bench.add(pod("urgent", cpu=4, gpus=1, priority=9)).run().run().evicted == ["large"]
    assert bench.remove("large").run().nodes("urgent") == {"urgent": "a"}
    assert bench.cluster.namespace_allocated["default"]["cpu"] == 4000


@pytest.mark.parametrize("owner", ["DaemonSet", "Node"])
def test_a_pod_that_would_come_straight_back_is_no_victim(owner):
    resident = theirs(cpu=16, node="a")
    resident["metadata"]["ownerReferences"] = [{"kind": owner, "uid": "u", "controller": True}]
    assert Bench(node("a"), resident, pod(cpu=1, priority=9)).settle().evicted == []


@pytest.mark.parametrize("undo", [lambda c: c.eviction_failed(["uid-rival"]), lambda c: c.forget_orders()])
def test_a_foreign_victim_that_stays_gets_its_room_back_and_is_spared_a_while(undo):
    bench = Bench(node("a"), theirs(cpu=16, node="a"), pod("urgent", cpu=1, priority=9)).run()
    undo(bench.cluster)
    assert (bench.run().evicted, bench.why["urgent"].reason) == (["rival"], "InsufficientResources")
    assert bench.run(60).evicted == ["rival", "rival"]


@pytest.mark.parametrize(
    ("sign", "reported"),
    [
        (pod(node="a", schedulerName="volcano"), {"ours"}),
        (theirs(node="a", labels={"app": "volcano-scheduler"}), {"ours"}),
        (theirs(node="a"), {"ours", "empty", "the queue"}),
    ],
)
def test_beside_volcano_only_groups_with_our_pods_are_reported(sign, reported):
    bench = Bench(node("a"), sign, gang("empty", 1)[0], *gang("ours", 1, cpu=1))
    orders = [each for each in bench.scheduler.cycle(START) if isinstance(each, GroupReport | QueueReport)]
    assert {each.key.name if isinstance(each, GroupReport) else "the queue" for each in orders} == reported


def test_what_volcano_has_admitted_is_not_counted_as_owed_by_us():
    whole = {"minResources": {"cpu": "16"}}
    bench = Bench(node("a"), gang("theirs", 1, spec=whole)[0]).run().add(pod(node="a", schedulerName="volcano"))
    assert bench.add(*gang("ours", 1, cpu=16, spec=whole)).run().nodes("ours")


def with_sick_card(card_id):
    machine, register = node("a", gpus=4, shared=True), "hami.io/node-nvidia-register"
    cards = json.loads(machine["metadata"]["annotations"][register])
    machine["metadata"]["annotations"][register] = json.dumps([c | {"health": c["id"] != card_id} for c in cards])
    return machine


@pytest.mark.parametrize("sick", ["GPU-a-1", "GPU-a-3"])
def test_a_card_stays_reserved_when_another_falls_sick_and_is_lost_when_it_does(sick):
    bench = Bench(with_sick_card("GPU-a-0"), pod("running", cores=30, gpu_mib=100)).run()
    [first] = bench.add(pod(cores=60, gpu_mib=100)).decide()
    [second] = bench.add(with_sick_card(sick), pod(cores=60, gpu_mib=100)).decide()
    cards = [each.node.cards[each.allocation.shares[0].card].id for each in (first, second)]
    assert cards[0] == "GPU-a-1" != cards[1]
    assert bool(lost_room(bench.cluster, [first])) is (sick == "GPU-a-1")
