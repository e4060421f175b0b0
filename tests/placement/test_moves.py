"""Make before break, and the last-copy rule."""

import ast
from pathlib import Path

import pytest

import karmada_py
from karmada_py.api import kinds
from tests.model.fleet import ModelFleet
from tests.support.builders import DYNAMIC, deployment, obj, only, stateful_set, weights

WEB = deployment(replicas=10, cpu=1)


def never_under(floor, fleet, workload=WEB):
    def check():
        assert sum(fleet.ready(workload).values()) >= floor, fleet.sent(workload)

    return check


def test_a_weight_edit_shrinks_one_cluster_only_as_the_other_becomes_ready():
    fleet = ModelFleet(a=3, b=3).apply(WEB, weights(a=9, b=1)).settle()
    fleet.members["b"].starts_pods = False
    fleet.apply(WEB, weights(a=1, b=9)).wait(600)
    assert (fleet.shares(WEB), fleet.sent(WEB)) == ({"a": 1, "b": 9}, {"a": 9, "b": 9})
    fleet.members["b"].start_pods(fleet.copies(WEB)["b"], most=3, anyway=True)
    assert fleet.settle().sent(WEB) == {"a": 6, "b": 9}
    fleet.members["b"].starts_pods = True
    assert fleet.settle(never_under(10, fleet)).sent(WEB) == {"a": 1, "b": 9}
    assert not fleet.binding(WEB).tasks


@pytest.mark.parametrize(("serving", "suspended"), ["ab", "ba"])
def test_replicas_that_serve_do_not_give_way_to_those_that_a_suspended_cluster_was_once_sent(serving, suspended):
    fleet = ModelFleet(a=3, b=3).apply(WEB, DYNAMIC, only(serving)).settle()
    suspension = {"dispatchingOnClusters": {"clusterNames": [suspended]}}
    fleet.members[suspended].starts_pods = False
    fleet.apply(WEB, DYNAMIC, only(suspended)).settle().apply(WEB, weights(a=1, b=1), suspension=suspension)
    assert fleet.wait(60, never_under(10, fleet)).ready(WEB) == {serving: 10}


def test_a_smaller_total_takes_effect_at_once_even_during_a_move():
    fleet = ModelFleet(a=3, b=3).apply(WEB, weights(a=9, b=1)).settle()
    fleet.members["b"].starts_pods = False
    fleet.apply(WEB, weights(a=1, b=9)).settle().apply(deployment(replicas=4, cpu=1)).settle()
    assert sum(fleet.ready(WEB).values()) == 4


def test_a_move_that_is_taken_back_ends_with_nothing_left_over():
    fleet = ModelFleet(a=3, b=3).apply(WEB, DYNAMIC, only("a")).settle()
    fleet.members["b"].starts_pods = False
    fleet.apply(WEB, DYNAMIC, only("b")).settle().apply(WEB, DYNAMIC, only("a"))
    assert (fleet.settle(never_under(10, fleet)).sent(WEB), fleet.binding(WEB).tasks) == ({"a": 10}, {})


@pytest.mark.parametrize("scheduler", ["default-scheduler", "other"])
def test_clusters_that_someone_else_rewrites_are_reached_without_losing_the_last_copy(scheduler):
    fleet = ModelFleet(a=3).apply(WEB, DYNAMIC).settle().apply(WEB, DYNAMIC, schedulerName=scheduler).settle()
    fleet.join("b", 3).starts_pods = False
    fleet.edit_binding(WEB, clusters=[{"name": "b", "replicas": 10}])
    assert fleet.wait(600).ready(WEB) == {"a": 10}
    fleet.members["b"].starts_pods = True
    assert fleet.settle(never_under(10, fleet)).sent(WEB) == {"b": 10}


@pytest.mark.parametrize(("cap", "ends_in"), [(15, "a"), (20, "b")])
def test_a_quota_counts_the_replicas_that_a_move_has_yet_to_stop(cap, ends_in):
    fleet = ModelFleet(a=3, b=3).apply(WEB, DYNAMIC, only("a")).settle()
    fleet.objects.apply(obj(kinds.FEDERATED_RESOURCE_QUOTA, "q", "default", spec={"overall": {"cpu": str(cap)}}))
    fleet.members["b"].starts_pods = False
    fleet.apply(WEB, DYNAMIC, only("b")).settle()
    assert fleet.shares(WEB) == {ends_in: 10}
    assert fleet.hub.fleet.quotas.used("default")["cpu"] == 1000 * sum(fleet.sent(WEB).values())


def test_a_binding_that_is_deleted_by_hand_is_made_again_from_its_works():
    fleet = ModelFleet(a=3, b=3).apply(WEB, DYNAMIC).settle()
    before, lost = fleet.shares(WEB), fleet.binding(WEB)
    fleet.join("c", 9)
    fleet.objects.delete(lost.raw)
    assert (fleet.settle(never_under(10, fleet)).shares(WEB), fleet.binding(WEB).uid == lost.uid) == (before, False)


@pytest.mark.parametrize("restarts", [False, True])
def test_the_pods_of_a_deleted_binding_count_against_the_quota_until_it_is_made_again(restarts):
    quota = obj(kinds.FEDERATED_RESOURCE_QUOTA, "q", "default", spec={"overall": {"cpu": "4"}})
    first, second = (deployment(name, replicas=4, cpu=1) for name in ("first", "second"))
    fleet = ModelFleet(a=3).apply(quota).apply(first, DYNAMIC).settle()
    fleet.apply(second, DYNAMIC, priority="high").settle()
    fleet.objects.delete(lost := fleet.binding(first).raw)
    fleet.objects.delete(lost, finalized=True)
    if restarts:
        fleet.restart()
    assert (fleet.wait(60).ready(first), fleet.copies(second)) == ({"a": 4}, {})
    assert fleet.delete(first).wait(60).ready(second) == {"a": 4}


def test_a_move_that_is_redirected_past_the_quota_takes_no_ready_replica():
    quota = obj(kinds.FEDERATED_RESOURCE_QUOTA, "q", "default", spec={"overall": {"cpu": "18"}})
    fleet = ModelFleet(a=3, b=3, c=3).apply(quota)
    fleet.apply(db := stateful_set(replicas=9, cpu=1), only("c"), DYNAMIC).settle()
    fleet.members["a"].starts_pods = fleet.members["b"].starts_pods = False
    fleet.apply(db, only("b"), DYNAMIC).settle().apply(db, weights(a=1, b=1, c=1)).wait(60)
    assert fleet.ready(db) == {"c": 9}


def test_deleting_the_template_is_what_removes_the_last_copy():
    fleet = ModelFleet(a=3).apply(WEB, DYNAMIC).settle()
    fleet.delete(obj(kinds.PROPAGATION_POLICY, "web", "default")).wait(600)
    assert fleet.ready(WEB) == {"a": 10}
    assert (fleet.delete(WEB).settle().copies(WEB), fleet.binding(WEB)) == ({}, None)
    assert fleet.hub.log[-1] == ("deleted", "TemplateDeleted", "a")


def calls_in_source():
    root = Path(karmada_py.__file__).parent
    for path in root.rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text())):
            if isinstance(call, ast.Call):
                yield str(path.relative_to(root)), ast.unparse(call.func).rpartition(".")[2], ast.unparse(call)


def test_one_module_makes_removals_and_one_deletes_works_or_execution_namespaces():
    calls = list(calls_in_source())
    deletions = [(path, text) for path, name, text in calls if name in ("delete", "delete_each") or "'DELETE'" in text]
    of_works = {path for path, text in deletions if "WORK" in text.replace("WORKLOAD", "") or "works" in text}
    of_namespaces = {path for path, text in deletions if "kinds.NAMESPACE" in text and path.startswith("hub/")}
    assert of_works == of_namespaces == {"hub/deletion.py"}
    assert {path for path, name, _ in calls if name == "Removal"} == {"placement/removal.py"}
