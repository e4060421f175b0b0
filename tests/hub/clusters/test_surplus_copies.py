"""Which of the objects that have lost their Work are withdrawn."""

import pytest

from karmada_py.api import kinds, wire
from karmada_py.api.views import Binding, Work
from karmada_py.hub.clusters.surplus_copies import naming_work, surplus, unmanaged_in
from tests.model.fleet import ModelFleet
from tests.support.builders import EVEN, deployment, obj, only


def binding(kind, name, *, cluster="east", owned=True, **spec):
    resource = {"apiVersion": kind.api_version, "kind": kind.kind, "name": name, "uid": "known"}
    spec |= {"resource": resource, "clusters": [{"name": cluster}]}
    raw = obj(kinds.RESOURCE_BINDING, f"{name}-{kind.kind.lower()}", "shop", spec=spec)
    raw["metadata"]["ownerReferences"] = [resource] * owned
    return Binding(raw)


def copy(of, uid="known"):
    return of.resource | {"namespace": "shop", "templateUID": uid}


WEB, SETTINGS = binding(kinds.DEPLOYMENT, "web", replicas=2), binding(kinds.CONFIG_MAP, "settings")
CLAIM, ORPHAN = binding(kinds.PERSISTENT_VOLUME_CLAIM, "data"), binding(kinds.CONFIG_MAP, "orphan", owned=False)
WANTED = binding(kinds.CONFIG_MAP, "wanted", cluster="west")
CASES = {
    "a workload goes before its configuration": ([copy(SETTINGS), copy(WEB)], [], ["web"]),
    "which waits while that is leaving": ([copy(SETTINGS)], [WEB], []),
    "and then goes": ([copy(SETTINGS)], [], ["settings"]),
    "an unknown workload stays, with what it may need": ([copy(WEB, "later"), copy(SETTINGS)], [], []),
    "a claim stays": ([copy(CLAIM)], [], []),
    "an orphan stays": ([copy(ORPHAN)], [], []),
    "a copy in the goal is left to propagation": ([copy(WANTED)], [], []),
}


@pytest.mark.parametrize(("listed", "leaving", "expected"), CASES.values(), ids=CASES)
def test_what_is_surplus(listed, leaving, expected):
    bindings = {each.key: each for each in (WEB, SETTINGS, CLAIM, ORPHAN, WANTED)}
    found = list(unmanaged_in({"status": {"unmanagedObjects": listed}}, bindings.get))
    assert [each.template_name for each in surplus("west", found, leaving)] == expected


def test_a_surplus_copy_that_is_wanted_after_all_is_sent_its_template():
    web, fleet = deployment(replicas=4, cpu=1), ModelFleet(east=2, west=2)
    fleet.members["east"].starts_pods = False
    placed = fleet.apply(web, EVEN, only("east")).settle().binding(web)
    fleet.objects.apply(naming_work(placed, "west"))
    assert list(fleet.run_hub().binding(web).tasks) == ["west"]
    fleet.apply(web, EVEN).run_hub()
    work = Work(fleet.objects.get("Work", placed.template.work("west")))
    assert (work.manifest.spec["replicas"], wire.NAMES_ONLY in work.annotations) == (2, False)
