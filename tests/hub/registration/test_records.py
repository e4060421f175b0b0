import pytest

from karmada_py.errors import InputError, RefusedError
from karmada_py.hub.registration.records import ClusterDetails, check_admissible, cluster_record


def record(name, mode="Push", **spec):
    return cluster_record(ClusterDetails(name), {"syncMode": mode, **spec})


LEAVING = record("east", id="1")
LEAVING["metadata"]["deletionTimestamp"] = "2020-01-01T00:00:00Z"

REFUSALS = {
    "taken by a different cluster": (record("east", id="2"), record("east", id="1")),
    "already registered as east": (record("west", id="1"), record("east", id="1")),
    "taken by the cluster at a": (record("east", id="1", apiEndpoint="b"), record("east", apiEndpoint="a")),
    "already a Push member": (record("east", "Pull"), record("east", id="1")),
    "still leaving": (record("east", id="1"), LEAVING),
    "the hub itself": (record("west", id="hub"), record("east", id="1")),
}


@pytest.mark.parametrize("reason", REFUSALS)
def test_a_registration_is_refused_with_the_reason(reason):
    new, existing = REFUSALS[reason]
    with pytest.raises(RefusedError, match=reason):
        check_admissible(new, [existing], hub_id="hub")


@pytest.mark.parametrize("name", ["", "East", "a_b", "-a", "a.b", "a" * 49, "a\n"])
def test_a_name_that_cannot_be_part_of_a_namespace_is_bad_input(name):
    with pytest.raises(InputError, match="cannot name a cluster"):
        ClusterDetails(name)
