import pytest

from karmada_py.workloads.endings import has_ended
from karmada_py.workloads.interpreter import MemberStatus
from karmada_py.workloads.kinds.apps import StatefulSet


@pytest.mark.parametrize(
    ("kind", "running", "ended"),
    [
        ("PyTorchJob", *({"conditions": [{"type": each, "status": "True"}]} for each in ("Running", "Succeeded"))),
        ("JobSet", *({"conditions": [{"type": "Completed", "status": each}]} for each in ("False", "True"))),
        ("Job", {"state": {"phase": "Running"}}, {"state": {"phase": "Completed"}}),
        ("RayJob", {"jobDeploymentStatus": "Retrying"}, {"jobDeploymentStatus": "Complete"}),
    ],
)
def test_each_kind_of_job_is_known_to_have_ended(kind, running, ended):
    assert [has_ended({"kind": kind}, status) for status in (None, running, ended)] == [False, False, True]


@pytest.mark.parametrize(("ready", "updated", "partition", "observed"), [(2, 1, 0, 1), (3, 3, 0, 2), (3, 1, 2, 2)])
def test_a_duplicated_stateful_set_is_current_only_once_every_copy_has_rolled_out(ready, updated, partition, observed):
    spec = {"replicas": 3, "updateStrategy": {"rollingUpdate": {"partition": partition}}}
    template = {"metadata": {"generation": 2}, "spec": spec, "status": {"observedGeneration": 1}}
    status = {"replicas": 3, "readyReplicas": ready, "updatedReplicas": updated, "resourceTemplateGeneration": 2}
    members = [MemberStatus(name, status) for name in "abc"]
    assert StatefulSet().aggregate(template, members)["observedGeneration"] == observed
