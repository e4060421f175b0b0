import pytest

from karmada_py.api import kinds, wire
from karmada_py.api.objects import key_of
from karmada_py.hub.registration.residents import residents
from tests.support.builders import cluster, obj

ENDED = {"conditions": [{"type": "Failed", "status": "True"}]}


@pytest.mark.parametrize(
    ("kind", "status", "holds_it_back"),
    [
        (kinds.JOB, {"active": 1}, True),
        (kinds.JOB, ENDED, False),
        (kinds.POD, {"phase": "Succeeded"}, False),
        (("kubeflow.org/v1", "PyTorchJob"), ENDED, False),
    ],
)
def test_a_workload_that_has_ended_does_not_keep_its_cluster_from_leaving(kind, status, holds_it_back):
    spec = {"resource": {"apiVersion": kind[0], "kind": kind[1]}, "clusters": [{"name": "a"}]}
    reported = {"aggregatedStatus": [{"clusterName": "a", "status": status}]}
    binding = obj(kinds.RESOURCE_BINDING, "b", "ns", spec=spec, status=reported)
    marks = {wire.BINDING.name_annotation: "b", wire.BINDING.namespace_annotation: "ns"}
    found = residents("a", [obj(kinds.WORK, "w", annotations=marks)], {key_of(binding): binding}, [cluster("a")])
    assert [each.last_copy for each in found] == [True] * holds_it_back
