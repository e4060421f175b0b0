"""What the hub says of each built-in kind, with the members' real controllers behind it."""

from karmada_py.api import kinds, wire
from karmada_py.api.conditions import find_condition, is_true
from karmada_py.api.views import Template
from karmada_py.workloads.managed_fields import without_allocated_ports
from tests.support.builders import EVEN, deployment, job, obj, only, policy
from tests.support.waiting import consistently, eventually

BOTH = only("member1", "member3")


def health(fleet, template):
    return [each.get("health") for each in fleet.binding(template)["status"]["aggregatedStatus"]]


def test_pods_that_a_member_refuses_are_not_rolled_out_and_the_template_says_why(hub, ns):
    web = deployment(namespace=ns, priorityClassName=ns)
    hub.add(policy(web, only("member1")), web)
    refusal = eventually(lambda: find_condition(hub.read(web), "ReplicaFailure"))
    assert refusal["message"].startswith("member1: ")
    assert f"no PriorityClass with name {ns}" in refusal["message"]
    assert find_condition(hub.read(web), "Progressing")["reason"] == "ReplicaSetUpdated"
    hub.edit(web, spec={"template": {"spec": {"priorityClassName": None}}})
    eventually(lambda: find_condition(hub.read(web), "Progressing")["reason"] == "NewReplicaSetAvailable")
    assert not find_condition(hub.read(web), "ReplicaFailure")
    hub.remove(web)


def test_a_job_is_suspended_then_waits_for_its_pod_and_only_then_is_healthy(fleet, hub, member, ns):
    gated = {"schedulingGates": [{"name": "example.com/hold"}], "annotations": {"karmada-py.io/run-seconds": "3600"}}
    batch = job(namespace=ns, spec={"suspend": True}, **gated)
    hub.add(policy(batch, only("member1")), batch)
    eventually(lambda: is_true(hub.read(batch), "Suspended"))
    hub.edit(batch, spec={"suspend": False})
    eventually(lambda: hub.read(batch)["status"]["active"] and health(fleet, batch) == ["Unhealthy"])
    assert not is_true(hub.read(batch), "Suspended")
    member.edit({"apiVersion": "v1", "kind": "Pod"} | member.all(kinds.POD, ns)[0], spec={"schedulingGates": None})
    eventually(lambda: health(fleet, batch) == ["Healthy"])
    hub.remove(batch)


def test_a_job_that_has_ended_is_not_placed_again_once_its_work_and_binding_are_deleted(fleet, hub, ns):
    batch = job(namespace=ns, annotations={"karmada-py.io/run-seconds": "1"})
    hub.add(policy(batch, only("member1")), batch)
    eventually(lambda: is_true(hub.read(batch), "Complete") and health(fleet, batch) == ["Healthy"])
    key = Template(batch).ref.work("member1")
    hub.remove(work := obj(kinds.WORK, key.name, key.namespace))
    eventually(lambda: wire.OBSERVES in hub.read(work)["metadata"]["annotations"])
    hub.edit(work, metadata={"finalizers": ["example.com/hold", wire.WORK.finalizer]})  # Or it would be made again.
    hub.remove(work, fleet.binding(batch))
    eventually(lambda: not fleet.binding(batch))
    hub.edit(work, metadata={"finalizers": None})
    consistently(lambda: not fleet.binding(batch), seconds=2)
    assert "has ended" in fleet.cli("why", "job/batch", "-n", ns, check=False).stderr


def test_the_hubs_api_server_accepts_the_summed_status_of_budgets_autoscalers_and_quotas(fleet, hub, ns):
    web = deployment(namespace=ns, replicas=4)
    budget = obj(("policy/v1", "PodDisruptionBudget"), "b", ns, spec={"maxUnavailable": 1})
    budget["spec"]["selector"] = web["spec"]["selector"]
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "other"}
    autoscaler = obj(kinds.AUTOSCALER, "a", ns, spec={"maxReplicas": 9, "scaleTargetRef": target})
    quota = obj(kinds.RESOURCE_QUOTA, "q", ns, spec={"hard": {"pods": "9"}})
    for each in (web, budget, autoscaler, quota):
        hub.add(policy(each, BOTH, EVEN), each)
    for name in ("member1", "member3"):
        eventually(lambda name=name: fleet.members[name].edit(autoscaler, "status", status={"desiredReplicas": 3}))
    eventually(lambda: hub.read(autoscaler)["status"]["desiredReplicas"] == 6)
    eventually(lambda: hub.read(quota)["status"] == {"used": {"pods": "4"}})
    sums = {"expectedPods": 4, "currentHealthy": 4, "disruptionsAllowed": 1, "observedGeneration": 1}
    eventually(lambda: hub.read(budget)["status"].items() >= sums.items())
    hub.remove(web, budget, autoscaler, quota)


def test_a_port_that_the_server_allocated_is_told_from_one_that_was_chosen(hub, ns):
    ports = [{"name": "a", "port": 53}, {"name": "b", "port": 53, "protocol": "UDP", "nodePort": 30053}]
    spec = {"type": "LoadBalancer", "externalTrafficPolicy": "Local", "ports": ports}
    service = hub.add(obj(kinds.SERVICE, "dns", ns, spec=spec))
    assert service["spec"]["ports"][0]["nodePort"]
    assert service["spec"]["healthCheckNodePort"]
    chosen = without_allocated_ports(service)["spec"]
    assert [port.get("nodePort") for port in chosen["ports"]] + [chosen.get("healthCheckNodePort")] == [
        None,
        30053,
        None,
    ]
    hub.remove(service)


def test_a_port_that_the_hub_allocated_is_not_sent_and_the_members_own_stays(fleet, hub, member, ns):
    def port(cluster):
        return cluster.read(web)["spec"]["ports"][0]["nodePort"]

    web = obj(kinds.SERVICE, "web", ns, spec={"type": "NodePort", "ports": [{"port": 80}]})
    hub.add(web)
    taken = {"type": "NodePort", "ports": [{"port": 80, "nodePort": port(hub)}]}
    eventually(lambda: member.add(obj(kinds.SERVICE, "other", ns, spec=taken)))
    hub.add(policy(web, only("member1")))
    eventually(lambda: fleet.applied(web))
    first = port(member)
    hub.edit(web, metadata={"labels": {"edited": "yes"}})
    eventually(lambda: "edited" in member.read(web)["metadata"]["labels"])
    assert port(member) == first
    hub.remove(web)
