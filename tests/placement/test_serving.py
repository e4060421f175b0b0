"""What serves the pods follows them, and a divided workload does no worse than it would in one cluster."""

import pytest

from karmada_py.api import kinds, wire
from tests.model.fleet import ModelFleet
from tests.support.builders import (
    DYNAMIC,
    EVEN,
    deployment,
    in_order,
    obj,
    only,
    policy,
    policy_for,
    rolling,
    stateful_set,
    weights,
)

WEB = deployment(replicas=6, cpu=1)
SERVICE = obj(kinds.SERVICE, "web", "default", spec={"selector": {"app": "web"}})
ONE_AT_A_TIME = rolling(deployment(replicas=2, cpu=1), maxSurge=0, maxUnavailable=1)
ONE_CLUSTER = {"spreadConstraints": [{"maxGroups": 1}]}


def budget(**bound):
    spec = {"selector": {"matchLabels": {"app": "web"}}, **bound}
    return obj(("policy/v1", "PodDisruptionBudget"), "web", "default", spec=spec)


def autoscaler(least, most):
    spec = {"minReplicas": least, "maxReplicas": most, "scaleTargetRef": {"kind": "Deployment", "name": "web"}}
    return obj(("autoscaling/v2", "HorizontalPodAutoscaler"), "web", "default", spec=spec)


def together(fleet, objects, *placements, **rules):
    fleet.apply(policy_for(objects, *placements, **rules))
    for each in objects:
        fleet.apply(each)
    return fleet.settle()


def fields(fleet, template, *names):
    return {name: tuple(copy.spec[each] for each in names) for name, copy in fleet.copies(template).items()}


@pytest.mark.parametrize("purge_mode", ["Gracefully", "Directly"])
def test_a_drain_takes_the_service_only_after_the_pods(purge_mode):
    fleet = ModelFleet(a=2, b=2)
    together(fleet, [WEB, SERVICE], in_order("a", "b"), failover={"cluster": {"purgeMode": purge_mode}})
    fleet.members["b"].starts_pods = False

    def is_served():
        assert fleet.ready(WEB).keys() <= fleet.copies(SERVICE).keys()

    fleet.taint("a", "drain").wait(600, is_served if purge_mode == "Gracefully" else lambda: None)
    fleet.members["b"].starts_pods = True
    assert fleet.settle(is_served).copies(SERVICE).keys() == fleet.copies(WEB).keys() == {"b"}


def test_the_service_follows_a_workload_that_fails_over_alone():
    fleet = ModelFleet(a=2, b=2)
    fleet.members["a"].starts_pods = False
    failover = {"application": {"decisionConditions": {"tolerationSeconds": 10}}}
    together(fleet, [WEB, SERVICE], in_order("a", "b"), failover=failover).wait(60)
    assert (fleet.ready(WEB), fleet.copies(SERVICE).keys()) == ({"b": 6}, {"a", "b"})
    assert fleet.delete(WEB).settle().copies(SERVICE).keys() == {"a"}


def test_an_unknown_kind_that_may_have_pods_follows_nothing():
    farm = obj(("example.com/v1", "RenderFarm"), "farm", "default", spec={"worker": {"image": "render"}})
    fleet = together(ModelFleet(a=1, b=2), [WEB, farm], EVEN, in_order("a", "b"))
    assert (fleet.copies(WEB).keys(), fleet.copies(farm).keys()) == ({"b"}, {"a"})


def test_absolute_bounds_are_divided_as_the_replicas_are_and_follow_them():
    floor, scaler = budget(minAvailable=3), autoscaler(6, 12)
    fleet = together(ModelFleet(a=2, b=2, c=2), [WEB, floor, scaler], weights(a=2, b=1))
    assert fields(fleet, floor, "minAvailable") == {"a": (2,), "b": (1,), "c": (0,)}
    assert fields(fleet, scaler, "minReplicas", "maxReplicas") == {"a": (4, 8), "b": (2, 4), "c": (1, 1)}
    fleet.members["c"].starts_pods = False
    together(fleet, [WEB, floor, scaler], weights(c=1))
    assert fields(fleet, floor, "minAvailable") == {"a": (2,), "b": (1,), "c": (3,)}
    fleet.members["c"].starts_pods = True
    assert fields(fleet.settle(), floor, "minAvailable") == {"a": (0,), "b": (0,), "c": (3,)}


@pytest.mark.parametrize(("placement", "bound"), [(EVEN, "50%"), ({}, 4)])
def test_a_percentage_and_the_bounds_of_a_duplicated_workload_are_sent_as_written(placement, bound):
    fleet = together(ModelFleet(a=2, b=2), [WEB, floor := budget(minAvailable=bound)], placement)
    assert fields(fleet, floor, "minAvailable") == {"a": (bound,), "b": (bound,)}


def updated(fleet, workload):
    return sum("app:2" in pod.revision for copy in fleet.copies(workload).values() for pod in copy.pods)


def test_a_partition_counts_the_pods_of_the_whole_set():
    db = stateful_set(replicas=6, cpu=1, spec={"updateStrategy": {"rollingUpdate": {"partition": 4}}})
    fleet = ModelFleet(a=2, b=2).apply(db, EVEN).settle()
    assert updated(fleet.apply(rolling(db, image="app:2")).settle(), db) == 2


def at_least(floor, fleet, workload):
    def check():
        assert sum(fleet.ready(workload).values()) >= floor, fleet.ready(workload)

    return check


@pytest.mark.parametrize(
    ("workload", "floor"),
    [
        (rolling(deployment(replicas=3, cpu=1), maxSurge=0, maxUnavailable=1), 2),
        (rolling(deployment(replicas=9, cpu=1), maxSurge=1, maxUnavailable=2), 7),
        (rolling(deployment(replicas=6, cpu=1), maxSurge=0, maxUnavailable="10%"), 5),
        (deployment(replicas=6, cpu=2), 5),
        (stateful_set(replicas=6, cpu=1), 5),
    ],
)
def test_max_unavailable_holds_for_the_fleet_through_a_bad_image_and_its_fix(workload, floor):
    fleet = ModelFleet(a=1, b=1, c=1).apply(workload, EVEN).settle()
    check, total = at_least(floor, fleet, workload), workload["spec"]["replicas"]
    fleet.apply(rolling(workload, image="broken")).wait(600, check)
    fleet.restart()
    fleet.apply(rolling(workload, image="app:2")).settle(check)
    assert (updated(fleet, workload), sum(fleet.ready(workload).values())) == (total, total)
    assert all(
        copy.spec.get("strategy") == workload["spec"].get("strategy") for copy in fleet.copies(workload).values()
    )
    assert fleet.condition(workload, wire.FULLY_APPLIED)[0] == "True"


def test_a_cluster_that_waits_its_turn_says_so_and_still_scales():
    web = ONE_AT_A_TIME
    fleet = ModelFleet(a=1, b=1).apply(web, EVEN).settle().apply(broken := rolling(web, image="broken")).settle()
    assert fleet.condition(web, wire.UPDATE_WAITING) == ("True", "NoAllowance")
    assert fleet.apply(broken | {"spec": broken["spec"] | {"replicas": 4}}).settle().ready(web) == {"b": 2}


@pytest.mark.parametrize("web", [ONE_AT_A_TIME, stateful_set(replicas=2, cpu=1)])
def test_a_work_that_is_deleted_during_an_update_still_waits_its_turn(web):
    fleet = ModelFleet(a=1, b=1).apply(web, EVEN).settle().apply(rolling(web, image="broken")).settle()
    fleet.delete(fleet.objects.get("Work", fleet.binding(web).template.work("b"))).wait(60, at_least(1, fleet, web))
    assert fleet.condition(web, wire.UPDATE_WAITING) == ("True", "NoAllowance")
    assert updated(fleet.apply(rolling(web, image="app:2")).settle(at_least(1, fleet, web)), web) == 2


def test_a_work_that_is_deleted_with_no_update_under_way_needs_no_turn():
    fleet = ModelFleet(a=1, b=1).apply(web := ONE_AT_A_TIME, EVEN)
    fleet.members["a"].starts_pods = False
    fleet.settle().delete(fleet.objects.get("Work", fleet.binding(web).template.work("b"))).settle()
    assert fleet.condition(web, wire.FULLY_APPLIED)[0] == "True"


def test_the_pods_that_are_down_in_a_suspended_cluster_count_against_the_allowance():
    fleet = ModelFleet(a=1, b=1).apply(web := ONE_AT_A_TIME, EVEN).settle()
    fleet.apply(broken := rolling(web, image="broken")).settle()
    fleet.apply(broken, EVEN, suspension={"dispatchingOnClusters": {"clusterNames": ["a"]}})
    assert fleet.wait(60).ready(web) == {"b": 1}


def test_a_grant_shrinks_with_the_total():
    web = rolling(deployment(replicas=12, cpu=1), maxSurge=0, maxUnavailable="20%")
    fleet = ModelFleet(a=3, b=3).apply(web, weights(a=11, b=1)).settle()
    fleet.apply(broken := rolling(web, image="broken")).settle()
    fleet.apply(broken | {"spec": broken["spec"] | {"replicas": 6}}).settle()
    assert fleet.copies(web)["a"].spec["strategy"]["rollingUpdate"]["maxUnavailable"] == 1


def test_a_binding_that_is_deleted_during_a_move_takes_no_ready_replica_with_it():
    fleet = ModelFleet(a=2, b=2).apply(WEB, only("b")).settle()
    fleet.members["a"].starts_pods = False
    fleet.apply(WEB, EVEN).settle()
    fleet.delete(fleet.binding(WEB).raw).settle(at_least(6, fleet, WEB))
    fleet.members["a"].starts_pods = True
    assert fleet.settle(at_least(6, fleet, WEB)).ready(WEB) == {"a": 3, "b": 3}


def test_a_stateful_set_does_not_shrink_to_its_ready_count_since_that_takes_its_last_pod():
    fleet = ModelFleet(a=1, b=1).apply(db := stateful_set(replicas=3, cpu=1), only("a")).settle()
    fleet.members["a"].starts_pods = fleet.members["b"].starts_pods = False
    min(fleet.copies(db)["a"].pods, key=lambda pod: pod.ordinal).ready = False
    assert fleet.settle().apply(db, weights(a=1, b=2)).settle().ready(db) == {"a": 2}


def test_a_copy_that_is_leaving_uses_the_allowance_while_it_rolls():
    fleet = ModelFleet(a=1, b=1, c=1).apply(db := stateful_set(replicas=4, cpu=1), weights(a=1, b=1)).settle()
    fleet.apply(broken := rolling(db, image="broken")).settle()
    assert fleet.apply(broken, weights(b=1, c=1)).settle().ready(db) == {"a": 1, "b": 2}


def test_a_strategy_that_keeps_the_bound_and_can_roll_is_sent_as_written():
    fleet, strategies = ModelFleet(a=2, b=2).apply(WEB, EVEN).settle(), []
    fleet.apply(rolling(WEB, image="app:2"))
    fleet.settle(lambda: strategies.extend(copy.spec.get("strategy") for copy in fleet.copies(WEB).values()))
    assert (updated(fleet, WEB), set(strategies)) == (6, {None})


def using(name, kind=kinds.CONFIG_MAP):
    source = {"configMap": {"name": name}} if kind == kinds.CONFIG_MAP else {"secret": {"secretName": name}}
    return deployment(replicas=2, cpu=1, volumes=[{"name": "v", **source}]), obj(kind, name, "default")


SUSPENDED = {"suspension": {"dispatchingOnClusters": {"clusterNames": ["b"]}}}


@pytest.mark.parametrize("kind", [kinds.CONFIG_MAP, kinds.SECRET])
def test_what_a_suspended_copy_names_outlasts_its_deletion_until_the_suspension_is_lifted(kind):
    (web, old), (new_web, new) = using("old", kind), using("new", kind)
    fleet = ModelFleet(a=1, b=1).apply(old).apply(web, EVEN, propagateDeps=True).settle()
    fleet.apply(web, EVEN, propagateDeps=True, **SUSPENDED).settle()
    fleet.apply(new).apply(new_web).delete(old).wait(60).restart()
    assert fleet.wait(60).copies(old).keys() == {"b"}
    assert fleet.apply(new_web, EVEN, propagateDeps=True).wait(60).copies(old) == {}


@pytest.mark.parametrize(("kind", "stays_in"), [(kinds.CONFIG_MAP, {"a"}), (kinds.SECRET, set())])
def test_a_copy_that_is_leaving_keeps_a_deleted_config_map_but_not_a_deleted_secret(kind, stays_in):
    (web, old), (new_web, new) = using("old", kind), using("new", kind)
    fleet = ModelFleet(a=1, b=1).apply(old).apply(web, only("a"), propagateDeps=True).settle()
    fleet.members["b"].starts_pods = False
    fleet.apply(web, only("b"), propagateDeps=True).settle()
    assert fleet.apply(new).apply(new_web).delete(old).wait(60).copies(old).keys() == stays_in


def test_the_copy_in_a_suspended_cluster_outlasts_a_scaling_until_the_suspension_is_lifted():
    fleet = ModelFleet(a=2, b=2).apply(WEB, weights(a=2, b=1)).settle()
    fleet.apply(deployment(replicas=1, cpu=1), weights(a=2, b=1), **SUSPENDED).wait(600)
    assert fleet.sent(WEB) == {"a": 1, "b": 2}
    assert fleet.apply(deployment(replicas=1, cpu=1), weights(a=2, b=1)).settle().sent(WEB) == {"a": 1}


def test_a_secret_that_a_cluster_wide_policy_placed_follows_no_tenant_beyond_it():
    web, secret = using("token", kinds.SECRET)
    pinning = policy(secret, only("a"), name="pin") | {"kind": "ClusterPropagationPolicy", "metadata": {"name": "pin"}}
    fleet = ModelFleet(a=1, b=1).apply(pinning).apply(secret).settle()
    fleet.apply(web, only("b"), propagateDeps=True).settle()
    assert "the Secret token" in fleet.binding(web).condition(wire.SCHEDULED)["message"]
    assert fleet.apply(web, DYNAMIC, propagateDeps=True).settle().sent(web) == {"a": 2}
    fleet.apply(web, DYNAMIC, propagateDeps=True, schedulerName="other").settle()
    fleet.edit_binding(web, clusters=[{"name": "b", "replicas": 2}])
    assert (fleet.settle().copies(web).keys(), fleet.copies(secret).keys()) == ({"b"}, {"a"})
