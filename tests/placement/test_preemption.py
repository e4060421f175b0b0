"""A waiter evicts only where that provably lets it start, and no more than it must."""

import pytest

from karmada_py.api import pods, wire
from karmada_py.placement.scheduler.eviction_limits import EvictionSettings
from tests.model.gpu_member import RACK
from tests.model.teams import SharedFleet, queue
from tests.placement.test_queues import explained, many
from tests.support.builders import AGGREGATED, EVEN, GPU, deployment, only

REQUIRED, PREFERRED = {pods.REQUIRED_TOPOLOGY: RACK}, {pods.PREFERRED_TOPOLOGY: RACK}
CONSENTS = {wire.PREEMPTIBLE: "true"}


def halves(fleet, **options):
    """One job of four GPUs on each node."""
    for member in fleet.members.values():
        member.occupy(4, 4)
    fleet.settle().run(*many("red", 4), size="1x4", **options)
    return fleet


def vacated(fleet):
    for member in fleet.members.values():
        member.occupy()
    return fleet.settle()


def test_a_guarantee_is_taken_back_from_the_last_started_which_later_runs_again():
    fleet = SharedFleet().full().run("blue/1")
    assert (fleet.victims(), sorted(fleet.running())) == ({"red/4": "Reclaimed"}, ["blue/1", "red/1", "red/2", "red/3"])
    assert fleet.condition(fleet.jobs["red/4"], wire.PREEMPTED) == ("True", "Reclaimed")
    assert [each.message for each in fleet.hub.events if each.reason == "Preempted"] == [
        f"It gave up its room in {fleet.running()['blue/1']} to blue/1-job."
    ]
    assert "red/4" in fleet.finish("blue/1").running()
    assert fleet.condition(fleet.jobs["red/4"], wire.PREEMPTED) == ("False", "Reclaimed")


def test_no_more_is_taken_back_than_is_guaranteed():
    fleet = SharedFleet().full().submit("blue/1", "blue/2", "blue/3").wait(60)
    assert (sorted(fleet.victims()), sorted(fleet.running("blue"))) == (["red/3", "red/4"], ["blue/1", "blue/2"])
    assert fleet.reason("blue/3") == "Unschedulable"


def test_a_gangs_victims_are_all_in_its_cluster():
    fleet = SharedFleet().full()
    homes = fleet.running()
    fleet.run("blue/1", size="2x8").wait(2)
    assert [homes[name] for name in fleet.victims()] == [fleet.running()["blue/1"]] * 2


def test_nobody_is_evicted_if_no_node_can_be_freed():
    fleet = halves(SharedFleet(queue("red", 0), queue("blue"))).run("blue/1").wait(60)
    assert (fleet.victims(), fleet.reason("blue/1")) == ({}, "Unschedulable")


def test_the_fewest_victims_go():
    fleet = SharedFleet().run("red/big").run(*many("red", 12), size="1x2").run("blue/1")
    assert fleet.victims() == {"red/big": "Reclaimed"}


def test_one_gang_goes_in_place_of_several_smaller_victims():
    fleet = SharedFleet(queue("red", 0), queue("blue"), racks={"a": "1111"})
    fleet.run("red/gang", size="2x8").run("red/1", "red/2").run("blue/1", size="2x8").wait(2)
    assert (fleet.victims(), sorted(fleet.running())) == ({"red/gang": "Reclaimed"}, ["blue/1", "red/1", "red/2"])


def test_reclaim_never_leaves_a_victim_entitled():
    fleet = SharedFleet(queue("red", 30), queue("blue", 8)).run(*many("red", 8), size="1x4").run("blue/1")
    assert fleet.wait(60).victims() == {}
    assert fleet.apply(queue("red", 27)).wait(2).running("blue")
    assert len(fleet.victims()) == 2


def test_a_small_job_is_moved_before_any_is_killed():
    fleet = vacated(halves(SharedFleet()))
    homes = fleet.running()
    fleet.run("blue/1").wait(2)
    ((moved, reason),) = fleet.victims().items()
    assert (reason, len(fleet.running())) == ("Moved", 5)
    assert fleet.running()[moved] != homes[moved] == fleet.running()["blue/1"]


def test_a_move_keeps_to_the_victims_own_policy():
    fleet = SharedFleet()
    for member in fleet.members.values():
        member.occupy(4, 4)
    for name, home in zip(many("red", 4), "aabb", strict=True):
        fleet.settle().run(name, size="1x4", placement=AGGREGATED | only(home))
    assert vacated(fleet).run("blue/1").wait(60).victims() == {}


def test_a_service_that_is_moved_leaves_only_once_it_is_replaced():
    fleet, web = SharedFleet(), deployment("web", "red", gpus=4)
    web["metadata"]["annotations"] = CONSENTS
    fleet.members["a"].occupy(4, 8)
    fleet.members["b"].occupy(8, 8)
    fleet.settle().apply(web, AGGREGATED).settle()
    fleet.members["a"].occupy(0, 8)
    fleet.members["b"].occupy(4, 8)
    fleet.members["b"].starts_pods = False
    fleet.settle().run("blue/1").wait(60)
    assert (fleet.ready(web), fleet.reason("blue/1")) == ({"a": 1}, "Preempting")
    fleet.members["b"].starts_pods = True
    assert (fleet.wait(2).ready(web), fleet.running()) == ({"b": 1}, {"blue/1": "a"})


@pytest.mark.parametrize("value", ["false", "yes", ""])
def test_what_is_not_preemptible_stays_and_why_says_so(value):
    fleet = vacated(halves(SharedFleet(), marks={wire.PREEMPTIBLE: value})).run("blue/1").wait(60)
    assert fleet.victims() == {}
    assert [(each["gpus"], each["protectedBy"]) for each in explained(fleet, "blue/1")["heldBy"]] == [
        (4, "NotPreemptible")
    ] * 4
    assert bool(fleet.reason("red/00", wire.FIELDS_IGNORED)) == (value != "false")


def test_with_no_queue_priority_only_orders():
    fleet = SharedFleet(None).full().run("red/5").run("red/urgent", priority="high").wait(700)
    assert fleet.victims() == {}
    assert sorted(fleet.finish("red/1").running()) == ["red/2", "red/3", "red/4", "red/urgent"]


def test_with_no_queue_a_workload_can_still_consent():
    fleet = (
        SharedFleet(None).run("red/1", "red/2", "red/3").run("red/4", marks=CONSENTS).run("red/urgent", priority="high")
    )
    assert (fleet.wait(590).victims(), fleet.wait(10).victims()) == ({}, {"red/4": "LowerPriority"})


@pytest.mark.parametrize(("priority", "victims"), [("high", {"red/2": "LowerPriority"}), (None, {}), ("patient", {})])
def test_priority_preempts_only_within_its_namespace(priority, victims):
    fleet = SharedFleet().run("red/1", "red/2", "blue/1", "blue/2").run("red/3", priority=priority).wait(5)
    assert fleet.victims() == victims


def test_a_lower_priority_also_frees_room_under_the_cap():
    fleet = SharedFleet(queue("red", overall={GPU: "16"})).run("red/1", "red/2").run("red/3", priority="high").wait(2)
    assert (fleet.victims(), sorted(fleet.running())) == ({"red/2": "LowerPriority"}, ["red/1", "red/3"])
    assert fleet.reason("red/2") == "QuotaExceeded"


def test_the_end_of_a_minimum_runtime_wakes_the_waiter():
    fleet = SharedFleet(queue("red", minRuntimeSeconds=30), queue("blue")).full().run("blue/1").wait(18)
    assert fleet.victims() == {}
    assert {each["protectedBy"] for each in explained(fleet, "blue/1")["heldBy"]} == {"MinRuntime"}
    assert fleet.wait(3).victims() == {"red/1": "Reclaimed"}


def slow_to_stop(seconds=20):
    fleet = SharedFleet().full().run("red/5")
    for member in fleet.members.values():
        member.stop_seconds = seconds
    return fleet.run("blue/1")


def test_a_new_leader_finishes_a_preemption_and_takes_no_further_victim():
    fleet = slow_to_stop()
    fleet.restart()
    assert (fleet.wait(10).reason("blue/1"), fleet.copies(fleet.jobs["blue/1"])) == ("Preempting", {})
    nomination = fleet.binding(fleet.jobs["blue/1"]).nomination
    assert fleet.wait(10).wait(2).running("blue") == {"blue/1": nomination.cluster}
    assert (list(fleet.victims()), fleet.binding(fleet.jobs["blue/1"]).nomination) == (["red/4"], None)


def test_a_victims_new_copy_waits_for_its_old_pods():
    fleet = slow_to_stop()
    elsewhere = next(
        name for name, home in fleet.running().items() if home != fleet.binding(fleet.jobs["blue/1"]).nomination.cluster
    )
    fleet.finish(elsewhere)
    assert (bool(fleet.shares(fleet.jobs["red/4"])), fleet.copies(fleet.jobs["red/4"])) == (True, {})
    assert "red/4" in fleet.wait(20).wait(2).running()


def test_a_nomination_lapses_when_pods_will_not_leave_and_they_then_count_as_staying():
    fleet = slow_to_stop(10**6).apply(queue("red", 8)).wait(890)
    assert (fleet.reason("blue/1"), list(fleet.victims())) == ("Preempting", ["red/4"])
    for member in fleet.members.values():
        member.stop_seconds = 10**6 if member.stopping() else 0
    assert len(fleet.wait(20).victims()) == 2


def test_a_deleted_waiters_room_goes_back():
    fleet = slow_to_stop()
    assert "red/4" in fleet.delete(fleet.jobs["blue/1"]).wait(20).wait(2).running()


def test_pods_that_are_leaving_anyway_cost_no_victim():
    fleet = SharedFleet().full()
    for member in fleet.members.values():
        member.stop_seconds = 20
    fleet.delete(fleet.jobs.pop("red/1")).wait(2).run("blue/1").wait(20).wait(2)
    assert (fleet.victims(), list(fleet.running("blue"))) == ({}, ["blue/1"])


def test_what_a_nominee_needs_beside_its_victim_is_kept_for_it():
    fleet = SharedFleet(queue("red", 0), queue("blue"), racks={"a": "1"})
    fleet.members["a"].stop_seconds = 20
    fleet.run("red/1", size="1x4").run("blue/1").run("red/2", size="1x4")
    assert "kept for" in fleet.binding(fleet.jobs["red/2"]).condition(wire.SCHEDULED)["message"]
    assert fleet.wait(20).wait(2).running() == {"blue/1": "a"}


@pytest.mark.parametrize("ailment", ["unready", "no holdings"])
@pytest.mark.parametrize(("ill", "homes"), [("a", {"b"}), ("b", {"a"}), ("ab", set())])
def test_nothing_is_evicted_where_nothing_can_be_proved(ailment, ill, homes):
    fleet = SharedFleet().full()
    before = fleet.running()
    for name in ill:
        if ailment == "unready":
            fleet.set_reachable(name, False)
        else:
            fleet.members[name].lists_holdings = False
    assert {before[name] for name in fleet.settle().run("blue/1").wait(60).victims()} == homes


def test_preemptions_share_the_limit_on_evictions():
    fleet = SharedFleet(settings=EvictionSettings(evictions_per_second=0.1)).full().submit("blue/1", size="2x8")
    assert [len(fleet.wait(seconds).victims()) for seconds in (5, 10)] == [1, 2]


def test_a_copy_that_ignores_room_counts_as_use_and_neither_preempts_nor_gives_way():
    fleet = SharedFleet(queue("red", 32), queue("blue")).run(*many("red", 4), placement=EVEN, marks=CONSENTS)
    assert fleet.apply(queue("red", 0)).run("blue/1").wait(5).victims() == {}
    assert SharedFleet().full().run("blue/1", placement=EVEN).wait(5).victims() == {}


def test_a_gang_goes_where_one_rack_holds_it():
    fleet = SharedFleet(racks={"a": "1122", "b": "11"})
    fleet.members["a"].occupy(8, 0, 8, 0)
    assert fleet.settle().run("blue/1", size="2x8", notes=REQUIRED).running() == {"blue/1": "b"}


def test_a_required_rack_is_waited_for_and_a_preferred_one_is_not():
    fleet = SharedFleet(racks={"a": "1122"})
    fleet.members["a"].occupy(8, 0, 8, 0)
    fleet.settle().run("blue/1", size="2x8", notes=REQUIRED).run("blue/2", size="2x8", notes=PREFERRED)
    assert fleet.running() == {"blue/2": "a"}
    message = fleet.binding(fleet.jobs["blue/1"]).condition(wire.SCHEDULED)["message"]
    assert f"must share a value of {RACK}, and none has room for more than 1" in message


def test_a_preferred_rack_is_taken_where_there_is_one():
    fleet = SharedFleet(racks={"a": "112233", "b": "11"})
    fleet.members["a"].occupy(8, 0, 8, 0, 8, 0)
    assert fleet.settle().run("blue/1", size="2x8", notes=PREFERRED).running() == {"blue/1": "b"}


def test_a_gangs_victims_are_in_one_rack():
    fleet = SharedFleet(racks={"a": "1212"}).full().run("blue/1", size="2x8", notes=REQUIRED).wait(2)
    assert (sorted(fleet.victims()), fleet.running("blue")) == (["red/2", "red/4"], {"blue/1": "a"})


def test_a_template_cannot_both_require_and_prefer():
    assert SharedFleet().run("blue/1", notes=REQUIRED | PREFERRED).reason("blue/1") == "SchedulerError"
