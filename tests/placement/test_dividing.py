from collections import Counter
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from karmada_py.api.views import Binding
from karmada_py.placement.scheduler.candidates import Candidates
from tests.placement.test_framework import profile
from tests.placement.world import World
from tests.support.builders import AGGREGATED, DYNAMIC, EVEN, cluster, deployment, in_order, job, only, weights


def spread(field="cluster", least=1, most=0, *, label=None):
    by = {"spreadByLabel": label} if label else {"spreadByField": field}
    beside = [] if field == "cluster" else [{"spreadByField": "cluster"}]
    return {"spreadConstraints": [{**by, "minGroups": least, "maxGroups": most}, *beside]}


def test_spare_replicas_even_out_across_workloads_and_each_split_is_stable():
    world = World(a=1000, b=1000)
    splits = [world.place(deployment(f"w{n}", replicas=3), EVEN) for n in range(100)]
    assert 130 < sum(split["a"] for split in splits) < 170
    assert splits == [world.place(deployment(f"w{n}", replicas=3), EVEN) for n in range(100)]


@given(st.lists(st.integers(1, 9), min_size=3, max_size=3), st.integers(1, 40))
def test_one_more_replica_takes_none_away(shares, replicas):
    world, rule = World(a=100, b=100, c=100), weights(**dict(zip("abc", shares, strict=True)))
    before, after = (Counter(world.place(deployment(replicas=count), rule)) for count in (replicas, replicas + 1))
    assert (after - before).total() == 1
    assert not before - after


@given(st.lists(st.integers(0, 60), min_size=1, max_size=6), st.sampled_from([DYNAMIC, AGGREGATED]))
def test_scaling_adds_up_stays_within_room_and_moves_nothing_sideways(counts, strategy):
    world, before, is_placed = World(a=10, b=20, c=25), Counter(), False
    for count in counts:
        decision = world.decide(deployment(replicas=count, cpu=1), strategy)
        after = Counter(decision.clusters)
        assert decision.scheduled == (count <= 55)
        assert after.total() == (min(count, 55) if decision.scheduled or is_placed else 0)
        is_placed = bool(decision.clusters)
        assert after <= Counter(a=10, b=20, c=25)
        assert after <= before or before <= after
        before = after


@pytest.fixture(scope="module")
def by_price(tmp_path_factory):
    return profile(tmp_path_factory.mktemp("profile"), "plugins: [{name: PreferredLabel, args: {label: price}}]")


@given(
    sizes=st.lists(st.tuples(st.integers(1, 12), st.integers(0, 2)), min_size=1, max_size=5),
    replicas=st.integers(1, 30),
)
def test_counting_room_only_in_the_leading_clusters_changes_no_decision(by_price, sizes, replicas):
    def decided():
        clusters = (cluster(f"c{n}", cpu=cpus, labels={"price": str(price)}) for n, (cpus, price) in enumerate(sizes))
        world = World(*clusters, profile=by_price)
        return [world.decide(deployment(f"w{n}", replicas=replicas, cpu=1), each) for n, each in enumerate(strategies)]

    strategies = AGGREGATED, DYNAMIC, AGGREGATED
    with mock.patch.object(Candidates, "leading", lambda self: self):
        expected = decided()
    assert decided() == expected


def test_a_scale_up_that_outgrows_two_clusters_never_uses_three():
    world = World(a=10, b=10, c=30)
    world.place(deployment(replicas=4, cpu=1), DYNAMIC, only("a", "b"), spread(most=2))
    grown = world.place(deployment(replicas=35, cpu=1), DYNAMIC, spread(most=2))
    assert (len(grown), sum(grown.values())) == (2, 35)
    short = world.decide(deployment(replicas=45, cpu=1), DYNAMIC, spread(most=2))
    assert (short.reason, short.clusters) == ("Unschedulable", {"a": 10, "c": 30})


def test_a_scale_down_counts_only_the_clusters_that_are_left():
    world = World(a=10, b=10, c=10)
    world.place(deployment(replicas=9, cpu=1), DYNAMIC)
    world.fleet.remove_cluster("c")
    assert world.place(deployment(replicas=4, cpu=1), DYNAMIC) == {"a": 2, "b": 2}


@pytest.mark.parametrize("profile", ["default", "karmada"])
def test_scaling_to_zero_or_to_nowhere_keeps_the_clusters(profile):
    world = World(a=10, b=10, c=10, profile=profile)
    world.place(deployment(replicas=2), EVEN, only("a", "b"))
    nowhere = world.decide(deployment(replicas=2), EVEN, only("typo"))
    assert (nowhere.reason, nowhere.clusters) == ("NoClusterFit", {"a": 1, "b": 1})
    assert nowhere.message == "0/3 clusters are feasible: 3 not matched by the cluster affinity."
    assert world.place(deployment(replicas=0), EVEN) == {"a": 0, "b": 0}


def test_no_cluster_and_no_weight_give_clear_results():
    assert World().decide(deployment(), DYNAMIC, spread("region", 2)).message == "No cluster has joined."
    assert "room for 0 of 1" in World(a=0, b=0).decide(deployment(cpu=1), DYNAMIC).message
    assert World(a=5, b=5).place(deployment(replicas=2), weights(absent=3)) == {"a": 1, "b": 1}


def test_a_workload_that_fills_its_cluster_is_not_pushed_out_by_itself():
    world = World(a=4)
    world.place(deployment(replicas=4, cpu=1), AGGREGATED)
    world.fleet.set_cluster(cluster("b", cpu=50))
    assert world.place(deployment(replicas=4, cpu=1), AGGREGATED, only("a", "b")) == {"a": 4}


@pytest.mark.parametrize("strategy", [EVEN, DYNAMIC])
def test_an_unreachable_cluster_keeps_its_replicas_and_gets_no_more(strategy):
    world = World(a=50)
    world.place(deployment(replicas=5, cpu=1), strategy)
    world.fleet.set_cluster(
        cluster("a", ready=False, taints=[{"key": "cluster.karmada.io/not-ready", "effect": "NoSchedule"}])
    )
    world.fleet.set_cluster(cluster("b"))
    assert world.place(deployment(replicas=14, cpu=1), strategy) == {"a": 5, "b": 9}


@pytest.mark.parametrize("strategy", [{}, EVEN, DYNAMIC])
def test_a_full_group_of_clusters_falls_through_to_the_next(strategy):
    decision = World(a=2, b=10).decide(deployment(replicas=5, cpu=1), strategy, in_order("a", "b"))
    assert (decision.clusters, decision.affinity_name) == ({"b": 5}, "b")


def test_with_no_room_anywhere_duplicated_still_places_and_says_that_replicas_will_wait():
    decision = World(a=2).decide(deployment(replicas=5, cpu=1))
    assert (decision.clusters, decision.message) == ({"a": 5}, "Some replicas will wait for room in a.")


@pytest.mark.parametrize("strategy", [DYNAMIC, AGGREGATED])
def test_each_required_group_gets_a_replica(strategy):
    assert World(big=1000, small=2).place(deployment(replicas=6, cpu=1), strategy, spread(least=2)) == {
        "big": 5,
        "small": 1,
    }


@pytest.mark.parametrize(
    ("constraint", "described"),
    [
        (spread("zone", 2, 2), lambda value: {"zones": [value]}),
        (spread("provider", 2, 2), lambda value: {"provider": value}),
        (spread("region", 2, 2), lambda value: {"region": value}),
        (spread(least=2, most=2, label="rack"), lambda value: {"labels": {"rack": value}}),
    ],
)
def test_spreading_by_any_field_uses_just_that_many_groups(constraint, described):
    world = World(
        *(cluster(name, cpu=100 - 10 * n, **described(name[0])) for n, name in enumerate(["x1", "x2", "y1", "z1"]))
    )
    assert {name[0] for name in world.place(deployment(replicas=6, cpu=1), AGGREGATED, constraint)} == {"x", "y"}


def test_fifty_regions_are_searched_greedily():
    world = World(*(cluster(f"c{n}", region=f"r{n}") for n in range(50)))
    assert len(world.place(deployment(), spread("region", 25, 30))) == 25


def test_a_split_job_keeps_its_parts_and_gives_a_lost_part_to_a_newcomer():
    world, batch = World(a=9, b=9, c=9), job(parallelism=2, completions=7)
    world.place(batch, EVEN, only("a", "b"))
    [before] = (each.completions for each in world.bindings.values())
    assert world.place(batch, EVEN) == {"a": 1, "b": 1}
    assert world.decide(batch, EVEN, only("a")).reason == "Unschedulable"
    assert world.place(batch, EVEN, only("a", "c")) == {"a": 1, "c": 1}
    [after] = (each.completions for each in world.bindings.values())
    assert after == {"a": before["a"], "c": before["b"]}
    assert sum(after.values()) == 7


def test_a_finished_part_of_a_job_is_not_run_again():
    world, batch = World(a=9, b=9, c=9), job(parallelism=2)
    world.place(batch, EVEN, only("a", "b"))
    [binding] = world.bindings.values()
    done = {"clusterName": "b", "status": {"conditions": [{"type": "Complete", "status": "True"}]}}
    world.keep(binding.update({Binding.reports: [done]}))
    assert world.place(batch, EVEN, only("a", "c")) == {"a": 1, "b": 1}


def test_a_split_job_grows_only_into_room_and_shrinks_below_a_pod_for_each_part():
    world = World(a=2, b=4)

    def scaled(parallelism):
        return world.decide(job(parallelism=parallelism, completions=100, cpu=1), DYNAMIC)

    assert scaled(3).clusters == {"a": 1, "b": 2}
    assert "room for 6 of 50" in scaled(50).message
    assert scaled(6).clusters == {"a": 2, "b": 4}
    assert (scaled(1).clusters, scaled(1).trigger) == ({"a": 0, "b": 1}, None)


def test_a_paused_job_gives_no_completions_to_a_cluster_that_could_never_run_them():
    world = World(a=100, b=100, c=1)
    assert world.place(job(parallelism=0, completions=90, cpu=4), DYNAMIC) == {"a": 0, "b": 0}
    world.place(deployment(cpu=100), DYNAMIC, only("b"))
    resumed = job(parallelism=3, completions=90, cpu=4)
    assert world.place(resumed, DYNAMIC) == {"a": 3, "b": 0}
