"""Moves and updates with the members' real controllers: data stays, and service does not dip."""

import pytest

from karmada_py.api import kinds, wire
from karmada_py.api.conditions import is_true
from karmada_py.api.objects import dig
from karmada_py.api.views import Template, Work
from tests.nodes.storage import volume
from tests.support.builders import (
    EVEN,
    deployment,
    in_order,
    job,
    obj,
    only,
    override,
    policy,
    policy_for,
    rolling,
    stateful_set,
    weights,
    with_claim,
)
from tests.support.waiting import consistently, eventually

BOTH = only("member1", "member3")
NOT_READY = {"karmada-py.io/ready": "false"}


def available(fleet, workload):
    return sum(dig(copy, "status", "availableReplicas", default=0) for copy in fleet.copies(workload).values())


def bind(fleet, cluster, claim):
    member = fleet.members[cluster]
    metadata = eventually(lambda: member.read(claim))["metadata"]
    member.add(volume(metadata["uid"], of="", claimRef={each: metadata[each] for each in ("namespace", "name", "uid")}))
    eventually(lambda: member.read(claim)["status"]["phase"] == "Bound")
    return member.read(claim)


def test_a_bound_claim_outlasts_a_move_until_the_command_in_its_binding_is_run(fleet, hub, member, ns):
    _, claim = with_claim(ns)
    rule = hub.add(claim, policy(claim, only("member1")))
    uid = bind(fleet, "member1", claim)["metadata"]["uid"]
    eventually(lambda: hub.read(claim)["status"]["phase"] == "Bound")
    hub.edit(rule, spec={"placement": only("member3")})
    bind(fleet, "member3", claim)
    message = eventually(lambda: fleet.condition(claim, wire.DATA_LEFT_BEHIND))["message"]
    assert "discard-in=member1" in fleet.cli("why", "pvc/data", "-n", ns, check=False).stdout
    consistently(lambda: member.read(claim)["metadata"]["uid"] == uid)
    fleet.kubectl(*message.partition("kubectl ")[2].split())
    eventually(lambda: fleet.copies(claim).keys() == {"member3"} and not fleet.condition(claim, wire.DATA_LEFT_BEHIND))
    hub.remove(claim)


def test_a_stateful_set_has_ordinals_of_its_own_in_each_member_and_a_move_leaves_its_claims(fleet, hub, member, ns):
    deleting = {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete", "whenScaled": "Delete"}}
    db = stateful_set(namespace=ns, replicas=4, spec=deleting | {"podManagementPolicy": "Parallel"})
    rule = hub.add(db, policy(db, BOTH, EVEN))

    def claims(cluster):
        found = fleet.members[cluster].all(kinds.PERSISTENT_VOLUME_CLAIM, ns)
        return {each["metadata"]["name"]: bool(each["metadata"].get("ownerReferences")) for each in found}

    eventually(lambda: claims("member3").keys() == {"data-db-10000", "data-db-10001"})
    eventually(lambda: claims("member1") == {"data-db-0": True, "data-db-1": True})
    hub.edit(rule, spec={"placement": only("member3")})
    eventually(lambda: not member.read(db) and not member.all(kinds.POD, ns))
    consistently(lambda: claims("member1") == {"data-db-0": False, "data-db-1": False})
    hub.remove(db)


def test_a_weight_edit_waits_for_ready_pods_and_the_service_and_budget_leave_last(fleet, hub, member, ns):
    web = deployment(namespace=ns, replicas=4)
    service = obj(kinds.SERVICE, "web", ns, spec={"ports": [{"port": 80}]})
    budget = obj(("policy/v1", "PodDisruptionBudget"), "web", ns, spec={"minAvailable": 2})
    budget["spec"]["selector"] = web["spec"]["selector"]
    slow = {"plaintext": [{"path": "/spec/template/metadata/annotations", "operator": "add", "value": NOT_READY}]}
    slow = hub.add(override(web, slow, "member3"))
    rule = hub.add(web, service, budget, policy_for([web, service, budget], only("member1"), EVEN))
    eventually(lambda: available(fleet, web) == 4)
    hub.edit(rule, spec={"placement": only("member3") | weights(member3=1)})
    eventually(lambda: "member3 (0 of 4 ready)" in fleet.condition(web, wire.EVICTING).get("message", ""))
    consistently(lambda: available(fleet, web) == 4 and member.read(service) and member.read(budget))
    hub.remove(slow)
    eventually(lambda: fleet.copies(service).keys() == fleet.copies(budget).keys() == {"member3"})
    assert fleet.copies(web).keys() == {"member3"}
    assert fleet.members["member3"].read(budget)["spec"]["minAvailable"] == 2
    hub.remove(web, service, budget)


@pytest.mark.parametrize(
    "build",
    [
        lambda ns: rolling(deployment(namespace=ns, replicas=2), maxSurge=0, maxUnavailable=1),
        lambda ns: stateful_set(namespace=ns, replicas=2, spec={"volumeClaimTemplates": None}),
    ],
    ids=["Deployment", "StatefulSet"],
)
def test_an_update_that_never_gets_ready_takes_down_only_what_the_manifest_allows(fleet, hub, ns, build):
    hub.add(web := build(ns), policy(web, BOTH, EVEN))
    eventually(lambda: available(fleet, web) == 2)
    hub.edit(web, spec={"template": {"metadata": {"annotations": NOT_READY}}})
    eventually(lambda: fleet.condition(web, wire.UPDATE_WAITING) and available(fleet, web) == 1)
    consistently(lambda: available(fleet, web) == 1)
    key = Template(web).ref.work("member3")
    hub.remove(waiting := obj(kinds.WORK, key.name, key.namespace))
    eventually(lambda: (work := Work(hub.read(waiting) or {})).only_observes and work.is_acknowledged)
    consistently(lambda: available(fleet, web) == 1)
    hub.remove(web)


def test_a_rolling_update_with_no_room_to_surge_ends(fleet, hub, ns):
    web = deployment(namespace=ns, replicas=4, limits={"example.com/slot": 1})
    hub.add(web, policy(web, only("member1", "member2"), EVEN))
    eventually(lambda: available(fleet, web) == 4)
    hub.edit(web, spec=rolling(web, image="app:2")["spec"])
    fleet.kubectl("rollout", "status", "deployment/web", "-n", ns, "--timeout=90s")
    pods = [pod for name in ("member1", "member2") for pod in fleet.members[name].all(kinds.POD, ns)]
    assert sum(pod["spec"]["containers"][0]["image"] == "app:2" for pod in pods) == 4
    hub.remove(web)
    eventually(lambda: not fleet.running(ns))


def test_a_workload_that_asks_for_it_returns_to_its_first_choice(fleet, hub, ns):
    web = deployment(namespace=ns)
    hub.add(web, policy(web, in_order("member1", "member3"), failover={"failback": {"afterSeconds": 1}}))
    eventually(lambda: fleet.running(ns) == {"member1": 1})
    fleet.cli("taint", "member1", "drain:NoExecute")
    try:
        eventually(lambda: fleet.running(ns) == {"member3": 1})
    finally:
        fleet.cli("taint", "member1", "drain-")
    eventually(lambda: fleet.running(ns) == {"member1": 1})
    hub.remove(web)


def test_the_parts_of_a_job_take_turns_to_its_end(fleet, hub, ns):
    brief = {"annotations": {"karmada-py.io/run-seconds": "0.5"}, "spec": {"suspend": True}}
    hub.add(batch := job(namespace=ns, parallelism=2, completions=4, **brief), policy(batch, BOTH, EVEN))
    eventually(lambda: len(fleet.copies(batch)) == 2)
    hub.edit(batch, spec={"parallelism": 1, "suspend": False})
    eventually(lambda: is_true(hub.read(batch), "Complete"))
    assert sorted(copy["spec"]["parallelism"] for copy in fleet.copies(batch).values()) == [0, 1]
    hub.remove(batch)


def test_a_job_is_sent_with_the_override_that_is_applied_after_it(fleet, hub, member, ns):
    batch = job(namespace=ns)
    arguments = {"argsOverrider": [{"containerName": "main", "operator": "add", "value": ["--db=eu"]}]}
    assert fleet.kubectl.apply(policy(batch, only("member1")), batch, override(batch, arguments)).returncode == 0
    assert eventually(lambda: member.read(batch))["spec"]["template"]["spec"]["containers"][0]["args"] == ["--db=eu"]
    hub.remove(batch)
