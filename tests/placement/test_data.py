"""No change of placement costs data, and work that has run does not run again."""

import pytest

from karmada_py.api import kinds, wire
from karmada_py.api.views import Work
from karmada_py.placement.removal import Cause, Removal
from tests.model.fleet import ModelFleet
from tests.support.builders import EVEN, deployment, in_order, job, obj, only, stateful_set, weights, with_claim

WEB, CLAIM = with_claim("default")
DELETING = {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete", "whenScaled": "Delete"}}


def discard(fleet, cluster):
    fleet.objects.save(fleet.binding(CLAIM).annotated(wire.DISCARD_IN, cluster).raw)
    return fleet.settle()


@pytest.mark.parametrize("purge_mode", ["Gracefully", "Directly"])
@pytest.mark.parametrize("move", [lambda f: f.taint("a", "drain"), lambda f: f.apply(CLAIM, only("b"))])
def test_a_bound_claim_is_left_behind_and_its_binding_says_how_to_delete_it(move, purge_mode):
    fleet = ModelFleet(a=1, b=1).apply(CLAIM, in_order("a", "b"), failover={"cluster": {"purgeMode": purge_mode}})
    move(fleet.settle()).wait(3600)
    assert (fleet.copies(CLAIM).keys(), fleet.shares(CLAIM), fleet.binding(CLAIM).tasks) == ({"a", "b"}, {"b": 0}, {})
    command = "kubectl annotate --overwrite resourcebinding -n default data-persistentvolumeclaim"
    assert f"{command} karmada-py.io/discard-in=a" in fleet.binding(CLAIM).condition(wire.DATA_LEFT_BEHIND)["message"]
    assert discard(fleet, "a").copies(CLAIM).keys() == {"b"}
    assert not fleet.condition(CLAIM, wire.DATA_LEFT_BEHIND)


def test_a_wish_to_discard_applies_only_to_what_was_left_behind_at_the_time():
    fleet = discard(ModelFleet(a=1, b=1).apply(CLAIM, only("a")).settle(), "a")
    assert fleet.apply(CLAIM, only("b")).wait(60).copies(CLAIM).keys() == {"a", "b"}


def test_a_workload_that_returns_finds_its_claim_and_deleting_the_template_removes_all():
    fleet = ModelFleet(a=1, b=1).apply(CLAIM, only("a")).settle()
    first = fleet.copies(CLAIM)["a"]
    fleet.apply(CLAIM, only("b")).settle().apply(CLAIM, only("a")).settle()
    assert fleet.copies(CLAIM)["a"] is first
    assert fleet.delete(CLAIM).settle().copies(CLAIM) == {}


def retention(fleet, workload):
    return {
        name: "/".join(copy.spec["persistentVolumeClaimRetentionPolicy"].values())
        for name, copy in fleet.copies(workload).items()
    }


def test_a_stateful_set_retains_its_claims_while_a_move_shrinks_it_and_no_longer():
    db = stateful_set(replicas=4, cpu=1, spec=DELETING)
    fleet = ModelFleet(a=2, b=2).apply(db, weights(a=3, b=1)).settle()
    shrunk_under = set()

    def note():
        if fleet.sent(db)["a"] != sizes[-1]:
            sizes.append(fleet.sent(db)["a"])
            shrunk_under.add(retention(fleet, db)["a"])

    sizes = [3]
    fleet.apply(db, weights(a=1, b=3)).settle(note)
    assert (sizes[-1], shrunk_under) == (1, {"Delete/Retain"})
    assert retention(fleet, db) == {"a": "Delete/Delete", "b": "Delete/Delete"}


@pytest.mark.parametrize("purge_mode", ["Gracefully", "Directly"])
def test_a_stateful_set_is_removed_only_once_its_member_has_heard_to_retain(purge_mode):
    db, removed = stateful_set(replicas=2, cpu=1, spec=DELETING), []
    fleet = ModelFleet(a=2, b=2).apply(db, in_order("a", "b"), failover={"cluster": {"purgeMode": purge_mode}}).settle()
    fleet.members["a"].on_removed = removed.append
    assert fleet.set_reachable("a", False).wait(600).ready(db)["b"] == 2
    fleet.set_reachable("a", True).wait(60)
    assert [copy.spec["persistentVolumeClaimRetentionPolicy"]["whenDeleted"] for copy in removed] == ["Retain"]


def ordinals(fleet, workload):
    return {name: sorted(pod.ordinal for pod in copy.pods) for name, copy in fleet.copies(workload).items()}


def test_each_cluster_keeps_a_range_of_ordinals_through_scaling_and_absence():
    fleet = ModelFleet(a=2, b=2, c=2).apply(db := stateful_set(replicas=4, cpu=1), EVEN, only("a", "b")).settle()
    assert ordinals(fleet, db) == {"a": [0, 1], "b": [10000, 10001]}
    fleet.apply(stateful_set(replicas=6, cpu=1), EVEN, only("b", "c")).settle()
    assert ordinals(fleet, db) == {"b": [10000, 10001, 10002], "c": [20000, 20001, 20002]}
    fleet.objects.delete(fleet.binding(db).raw)
    fleet.settle().apply(stateful_set(replicas=3, cpu=1), EVEN).settle()
    assert ordinals(fleet, db) == {"a": [0], "b": [10000], "c": [20000]}
    assert not fleet.condition(db, wire.ORDINALS_REPEAT)


def test_copies_that_run_already_are_not_renumbered_and_their_binding_says_so():
    fleet = ModelFleet(a=2, b=2).apply(db := stateful_set(replicas=2, cpu=1), only("a", "b")).settle()
    fleet.apply(db, EVEN).settle()
    assert ordinals(fleet, db) == {"a": [0], "b": [0]}
    assert fleet.condition(db, wire.ORDINALS_REPEAT) == ("True", "NotRenumbered")


def test_a_hub_that_has_forgotten_a_range_learns_it_from_the_member():
    fleet = ModelFleet(a=2, b=2, c=2).apply(db := stateful_set(replicas=3, cpu=1), EVEN).settle()
    before = ordinals(fleet, db)
    fleet.objects.save(fleet.binding(db).annotated(wire.ORDINAL_OFFSETS, '{"a":0,"b":20000,"c":10000}').raw)
    assert ordinals(fleet.settle(), db) == before
    assert fleet.binding(db).ordinal_offsets == {"a": 0, "b": 10000, "c": 20000}


def force_out(fleet, name):
    """As `unjoin --force` does to a member that is dead."""
    member = fleet.set_reachable(name, False).taint(name, wire.LEAVING_TAINT).settle().members.pop(name)
    fleet.objects.delete(member.cluster())
    for work in fleet.objects.all("Work"):
        if work["metadata"]["namespace"].endswith(f"-{name}"):
            fleet.objects.delete(work, finalized=True)
    return fleet.wait(30)


@pytest.mark.parametrize("placement", [EVEN, {}])
def test_a_finished_job_does_not_run_again_in_a_member_that_rejoins_or_after_a_policy_edit(placement):
    fleet = ModelFleet(a=1, b=1).apply(batch := job(cpu=1), placement, only("a")).settle()
    fleet.members["a"].finish_pod(fleet.copies(batch)["a"])
    force_out(fleet.settle(), "a").join("a", 1)
    assert fleet.wait(60).copies(batch) == {}
    assert fleet.apply(batch, placement, only("b")).wait(60).copies(batch) == {}
    assert not fleet.condition(batch, wire.LOST)


@pytest.mark.parametrize("ending", ["Complete", "Failed"])
def test_a_job_whose_own_status_says_that_it_ended_does_not_run_again_once_its_work_and_binding_are_deleted(ending):
    fleet = ModelFleet(a=1, b=1).apply(batch := job(cpu=1), only("a")).settle()
    fleet.members["a"].finish_pod(fleet.copies(batch)["a"])
    fleet.settle().apply(batch | {"status": {"conditions": [{"type": ending, "status": "True"}]}}, only("b")).settle()
    for each in (*fleet.objects.all("Work"), fleet.binding(batch).raw):
        fleet.delete(each)
    assert (fleet.wait(60).copies(batch).keys(), fleet.binding(batch)) == ({"a"}, None)


def work_in(fleet, template, cluster):
    return fleet.objects.get("Work", fleet.binding(template).template.work(cluster))


def test_a_finished_part_gets_a_work_again_that_creates_nothing_and_outlasts_its_binding():
    fleet = ModelFleet(a=1, b=1, c=1).apply(batch := job(parallelism=2, completions=2, cpu=1), only("a", "b"), EVEN)
    fleet.settle().members["b"].finish_pod(fleet.copies(batch)["b"])
    fleet.settle().delete(work_in(fleet, batch, "b")).settle()
    assert Work(work_in(fleet, batch, "b")).suspended
    fleet.delete(fleet.binding(batch).raw).apply(batch, only("a", "c"), EVEN).wait(60)
    assert (fleet.copies(batch).keys(), fleet.binding(batch).completions) == ({"a", "b"}, {"a": 1, "b": 1})


def test_a_part_counts_once_when_its_binding_is_deleted_while_it_moves():
    fleet = ModelFleet(a=1, b=1).apply(batch := job(parallelism=2, completions=4, cpu=1), only("b"), EVEN).wait(10)
    fleet.members["a"].starts_pods = False
    fleet.apply(batch, only("a"), EVEN).wait(10).delete(fleet.binding(batch).raw).wait(10)
    assert (fleet.binding(batch).completions, fleet.binding(batch).tasks.keys()) == ({"a": 4}, {"b"})


def test_a_part_is_found_again_when_its_work_and_the_binding_are_deleted_together():
    fleet = ModelFleet(a=1, b=1).apply(batch := job(parallelism=2, completions=6, cpu=1), EVEN).settle()
    before = fleet.copies(batch)["b"]
    fleet.delete(work_in(fleet, batch, "b")).delete(fleet.binding(batch).raw).wait(60)
    assert (fleet.binding(batch).completions, fleet.sent(batch)) == ({"a": 3, "b": 3}, {"a": 1, "b": 1})
    assert fleet.copies(batch)["b"] is before


@pytest.mark.parametrize("placement", [EVEN, {}])
def test_a_job_in_a_member_that_left_unwatched_is_lost_until_its_policy_asks_for_failover(placement):
    fleet = ModelFleet(a=1, b=1).apply(batch := job(cpu=1), placement, in_order("a", "b")).settle()
    force_out(fleet, "a").join("a", 1)
    assert (fleet.wait(60).copies(batch), fleet.condition(batch, wire.LOST)) == ({}, ("True", "ClusterLeft"))
    assert fleet.condition(batch, wire.SCHEDULED) == ("False", "Lost")
    fleet.apply(batch, placement, in_order("a", "b"), failover={"cluster": {}}).wait(60)
    assert (sum(fleet.ready(batch).values()), fleet.condition(batch, wire.LOST)) == (1, {})


@pytest.mark.parametrize("purge_mode", ["Gracefully", "Directly"])
def test_a_part_that_is_evicted_after_the_others_have_finished_still_runs_somewhere(purge_mode):
    batch, rules = job(parallelism=2, cpu=1), {"failover": {"cluster": {"purgeMode": purge_mode}}}
    fleet = ModelFleet(a=1, b=1).apply(batch, EVEN, **rules).settle()
    fleet.members["a"].finish_pod(fleet.copies(batch)["a"])
    fleet.settle().taint("b", "drain").wait(60).join("c", 1)
    assert (fleet.wait(60).ready(batch), fleet.binding(batch).completions) == ({"c": 1}, {"a": 1, "c": 1})


def purged_directly():
    web = deployment(cpu=1)
    rules = {"failover": {"cluster": {"purgeMode": "Directly"}}}
    return web, ModelFleet(a=1, b=1).apply(web, in_order("a", "b"), **rules).settle()


def test_a_copy_that_must_not_run_twice_waits_for_a_member_that_only_turns_the_hub_away():
    web, fleet = purged_directly()
    fleet.members["a"].spec["reason"] = wire.UNAUTHORIZED
    assert fleet.set_reachable("a", False).wait(600).ready(web) == {"a": 1}
    assert "the copy in a to be removed" in fleet.binding(web).condition(wire.FULLY_APPLIED)["message"]
    del fleet.members["a"].spec["reason"]
    assert fleet.set_reachable("a", True).wait(60).ready(web) == {"b": 1}


def test_failing_over_from_a_silent_member_says_that_the_old_copy_may_still_run():
    web, fleet = purged_directly()
    assert fleet.set_reachable("a", False).wait(600).ready(web) == {"a": 1, "b": 1}
    assert fleet.condition(web, wire.REMOVAL_UNCONFIRMED) == ("True", "ClusterNotReady")
    assert not fleet.set_reachable("a", True).settle().condition(web, wire.REMOVAL_UNCONFIRMED)


@pytest.mark.parametrize(("edits", "sent_after"), [([0], 1), ([0, 0.8, 1.6], 2.6), ([n / 2 for n in range(20)], 5)])
def test_a_job_is_first_sent_once_its_namespace_has_been_still_for_a_second_or_after_five(edits, sent_after):
    fleet, sent_at = ModelFleet(a=1), []
    start, web = fleet.now, deployment(cpu=1)
    fleet.objects.on_change = lambda old, new: old or new["kind"] != "Work" or sent_at.append(fleet.now - start)
    fleet.apply(job(cpu=1), EVEN).apply(web, EVEN)
    for at in edits:
        if at:
            fleet.wait(start + at - fleet.now)
        fleet.hub.core.edited("default", fleet.now)
    fleet.wait(10)
    assert sent_at == pytest.approx([0, sent_after], abs=0.01)


def test_even_a_forced_unjoin_only_lets_go_of_a_volume():
    volume = obj(kinds.PERSISTENT_VOLUME, "disk", spec={})
    work = {"metadata": {}, "spec": {"workload": {"manifests": [volume]}}}
    assert Removal(Work(work), Cause.FORCED).spares_object
    assert not Removal(Work(work), Cause.TEMPLATE_DELETED).spares_object
