"""What goes with a deleted Work."""

from karmada_py.api import kinds, wire
from tests.support.builders import deployment, obj
from tests.support.waiting import eventually


def test_an_object_outlives_a_work_that_was_deleted_with_no_cause(unit):
    work = unit.send(settings := obj(kinds.CONFIG_MAP, "settings", unit.name))
    before = unit.member.read(settings)
    unit.hub.remove(work)
    eventually(lambda: not unit.hub.read(work))
    assert unit.applied(unit.send(settings))["status"] == "True"
    assert unit.member.read(settings) == before
    unit.withdraw(work, "TemplateDeleted")
    eventually(lambda: not unit.member.read(settings))


def test_a_claim_that_was_bound_unknown_to_the_hub_stays_and_is_listed_and_found_again(unit):
    request = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    work = unit.send(claim := obj(kinds.PERSISTENT_VOLUME_CLAIM, "data", unit.name, spec=request))
    unit.member.edit(claim, spec={"volumeName": "disk"})
    uid = unit.member.read(claim)["metadata"]["uid"]
    unit.withdraw(work, "Replaced")
    listed = eventually(lambda: unit.hub.read(unit.cluster)["status"]["unmanagedObjects"])
    assert [(each["kind"], each["name"]) for each in listed] == [("PersistentVolumeClaim", "data")]
    assert unit.applied(unit.send(claim))["status"] == "True"
    assert unit.member.read(claim)["metadata"]["uid"] == uid


def test_a_surplus_stateful_set_goes_without_its_claims(unit):
    spec = deployment()["spec"] | {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}}
    request = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    spec["volumeClaimTemplates"] = [{"metadata": {"name": "data"}, "spec": request}]
    work = unit.send(db := obj(kinds.STATEFUL_SET, "db", unit.name, spec=spec))
    claim = obj(kinds.PERSISTENT_VOLUME_CLAIM, "data-db-0", unit.name, spec=request)
    owner = {
        "apiVersion": "apps/v1",
        "kind": "StatefulSet",
        "name": "db",
        "uid": unit.member.read(db)["metadata"]["uid"],
    }
    claim["metadata"]["ownerReferences"] = [owner]
    unit.member.add(claim)
    unit.hub.edit(work, metadata={"annotations": {wire.NAMES_ONLY: "true"}})
    unit.withdraw(work, "Replaced")
    eventually(lambda: not unit.member.read(db))
    assert not {"ownerReferences", "deletionTimestamp"} & unit.member.read(claim)["metadata"].keys()
