"""A Work says that its copy is healthy only while that runs."""

from karmada_py.api import kinds, wire
from karmada_py.api.conditions import is_true
from tests.member.units import work_for
from tests.support.builders import deployment, job, obj
from tests.support.waiting import consistently, eventually


def test_a_copy_that_cannot_be_made_again_is_unhealthy_with_no_status(unit):
    web, member = deployment(namespace=unit.name, replicas=3), unit.member
    work = unit.send(web)
    counts = dict.fromkeys(("replicas", "updatedReplicas", "readyReplicas", "availableReplicas"), 3)
    member.edit(web, "status", status={"observedGeneration": 1, **counts})
    eventually(lambda: unit.entry(work)["health"] == "Healthy")
    quota = member.add(obj(kinds.RESOURCE_QUOTA, "none", unit.name, spec={"hard": {"count/deployments.apps": "0"}}))
    eventually(lambda: member.read(quota)["status"]["used"])
    member.remove(web)
    eventually(lambda: unit.entry(work) == {"health": "Unhealthy"})
    assert "quota" in unit.applied(work)["message"]


def test_status_is_reflected_while_an_update_is_refused_and_a_vanished_job_is_lost(unit):
    batch = job(namespace=unit.name)
    unit.send(batch)
    work = unit.send(job(namespace=unit.name, cpu="1"))
    assert "immutable" in unit.applied(work)["message"]
    unit.member.edit(batch, "status", status={"active": 1})
    eventually(lambda: unit.entry(work)["status"]["active"] == 1)
    unit.member.remove(batch)
    eventually(lambda: unit.applied(work)["reason"] == "Lost")
    unit.stop()
    unit.start()
    consistently(lambda: not unit.member.read(batch), seconds=1)
    assert (unit.applied(work)["status"], unit.entry(work)) == ("False", {"health": "Unhealthy"})


def test_a_job_is_not_started_for_a_work_that_the_hub_has_since_deleted(unit):
    unit.send(obj(kinds.CONFIG_MAP, "first", unit.name))
    batch, settings = job(namespace=unit.name), obj(kinds.CONFIG_MAP, "second", unit.name)
    stored = {"uid": "gone", "generation": 1, "resourceVersion": str(2**40), "finalizers": [wire.WORK.finalizer]}
    for work in (work_for(each, unit.name) for each in (batch, settings)):
        unit.hear(work | {"metadata": work["metadata"] | stored})
    eventually(lambda: unit.member.read(settings))
    consistently(lambda: not unit.member.read(batch), seconds=1)


def test_a_job_that_has_only_lost_our_label_is_not_lost(unit):
    batch = job(namespace=unit.name)
    work = unit.send(batch)
    unit.member.edit(batch, metadata={"labels": {"karmada.io/managed": None}})
    eventually(lambda: unit.member.read(batch)["metadata"]["labels"]["karmada.io/managed"])
    assert unit.applied(work)["status"] == "True"


def test_a_watch_ends_with_its_kind_and_starts_again_when_that_returns(unit):
    group, member = f"{unit.name}.example.com", unit.member
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    definition, widget = obj(kinds.CRD, f"widgets.{group}", spec=spec), obj((f"{group}/v1", "Widget"), "w", unit.name)

    def serve():
        member.add(definition)
        eventually(lambda: is_true(member.read(definition), "Established") and member.get(f"/apis/{group}/v1"))

    serve()
    work = unit.send(widget)
    member.remove(definition)
    eventually(lambda: "does not serve" in unit.applied(work)["message"] and not member.read(definition))
    assert unit.entry(work) == {"health": "Unhealthy"}
    serve()
    first = eventually(lambda: member.read(widget))
    member.remove(widget)
    eventually(lambda: member.read(widget)["metadata"]["uid"] != first["metadata"]["uid"], timeout=10)
    member.remove(definition)
