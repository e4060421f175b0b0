"""Failover and stuck replicas, decided without I/O."""

import pytest

from karmada_py.api.objects import format_time
from karmada_py.hub.propagation import eviction, stuck
from karmada_py.hub.propagation.copies import Copy
from karmada_py.hub.propagation.placer import Placer
from karmada_py.hub.settings import HubSettings
from karmada_py.member.health.readiness import Readiness
from karmada_py.member.settings import MemberSettings
from karmada_py.placement.bindings import shares_of
from tests.placement.world import World, owned
from tests.support.builders import AGGREGATED, DYNAMIC, EVEN, cluster, deployment, node, obj, only, pod, template

NOW = 1_800_000_000
EVICT = {"key": "drain", "effect": "NoExecute", "timeAdded": format_time(NOW)}
NOT_READY = {"key": "cluster.karmada.io/not-ready", "effect": "NoSchedule", "timeAdded": format_time(NOW)}
HEALTHY, SICK = (
    Copy(applied=True, health="Healthy"),
    Copy(applied=True, health="Unhealthy", status={"job": {"id": "j-7"}}),
)


class Hub(World):
    def __init__(self, rate=1000, **clusters):
        super().__init__(**clusters)
        self.placer = Placer(self.scheduler, self.fleet, HubSettings(evictions_per_second=rate, stuck_after_seconds=60))

    def step(self, now=NOW, **copies):
        outcomes = []
        for binding in list(self.bindings.values()):
            outcomes.append(self.placer.place(binding, copies, now))
            self.keep(outcomes[-1].binding)
        self.placed = outcomes[0]
        return [shares_of(each.binding) for each in outcomes]

    @property
    def tasks(self):
        return eviction.tasks_of(self.placed.binding)

    @property
    def conditions(self):
        return [(each["type"], each["reason"]) for each in self.placed.conditions]


def started(*placements, replicas=2, **rules):
    hub = Hub(a=50)
    hub.place(deployment(replicas=replicas, cpu=1), *placements, **rules)
    hub.fleet.set_cluster(cluster("b"))
    return hub


def test_the_only_eligible_cluster_keeps_its_copy_and_the_move_is_called_off_when_it_recovers():
    hub = started(DYNAMIC, only("a"))
    hub.fleet.set_cluster(cluster("a", taints=[EVICT]))
    assert (hub.step(), hub.tasks, hub.conditions) == ([{"a": 2}], [], [("EvictionBlocked", "NoClusterFit")])
    hub.fleet.set_cluster(cluster("a"))
    hub.keep(hub.binding(deployment(replicas=3, cpu=1), DYNAMIC, only("a")))
    assert (hub.step(), hub.conditions) == ([{"a": 3}], [])


def test_the_old_copy_waits_for_a_healthy_replacement_however_long():
    hub = started(DYNAMIC)
    hub.fleet.set_cluster(cluster("a", taints=[EVICT]))
    assert hub.step() == [{"b": 2}]
    [task] = hub.tasks
    assert not eviction.is_finished(task, HEALTHY, [SICK], NOW + 10**7)
    assert not eviction.is_finished(task, HEALTHY, [], NOW + 10**7)
    assert eviction.is_finished(task, HEALTHY, [HEALTHY], NOW)


def test_each_eviction_has_the_grace_period_of_its_own_cause():
    hub = Hub(a=9, b=9)
    failover = {"application": {"decisionConditions": {"tolerationSeconds": 0}, "gracePeriodSeconds": 30}}
    hub.place(deployment(replicas=2), EVEN, failover=failover)
    hub.fleet.set_cluster(cluster("b", taints=[EVICT]))
    hub.fleet.set_cluster(cluster("c"))
    assert hub.step(a=SICK) == [{"c": 2}]
    assert {task["fromCluster"]: eviction.is_finished(task, SICK, [SICK], NOW + 31) for task in hub.tasks} == {
        "a": True,
        "b": False,
    }


def test_a_toleration_delays_the_move_and_the_workload_does_not_return():
    hub = started({"clusterTolerations": [{"key": "drain", "operator": "Exists", "tolerationSeconds": 30}]})
    hub.fleet.set_cluster(cluster("a", taints=[EVICT]))
    assert (hub.step(NOW + 29), hub.placed.due) == ([{"a": 2, "b": 2}], NOW + 30)
    assert hub.step(NOW + 30) == [{"b": 2}]
    hub.keep(eviction.with_tasks(hub.placed.binding, []))
    assert hub.step(NOW + 31) == [{"b": 2}]


@pytest.mark.parametrize(("rules", "expected"), [({}, "a"), ({"failover": {"cluster": {}}}, "b")])
def test_only_a_policy_that_asks_for_failover_leaves_an_unreachable_cluster(rules, expected):
    hub = started(DYNAMIC, **rules)
    hub.fleet.set_cluster(cluster("a", ready=False, taints=[NOT_READY]))
    assert hub.step() == [{expected: 2}]


def test_directly_evicts_with_nowhere_to_go_and_returns_when_the_cause_is_gone():
    hub = started(DYNAMIC, only("a"), failover={"cluster": {"purgeMode": "Directly"}})
    hub.fleet.set_cluster(cluster("a", taints=[EVICT]))
    assert (hub.step(), eviction.purges_first(hub.tasks[0])) == ([{}], True)
    hub.fleet.set_cluster(cluster("a"))
    assert (hub.step(), hub.tasks) == ([{"a": 2}], [])


def test_never_keeps_the_failed_copy_and_passes_its_state_on():
    preserve = {"rules": [{"aliasLabelName": "resume-from", "jsonPath": "{ .job.id }"}]}
    application = {"decisionConditions": {"tolerationSeconds": 10}, "purgeMode": "Never", "statePreservation": preserve}
    hub = started(AGGREGATED, failover={"application": application})
    assert (hub.step(a=SICK), hub.step(NOW + 10, a=SICK)) == ([{"a": 2}], [{"b": 2}])
    assert hub.tasks[0]["preservedLabelState"] == {"resume-from": "j-7"}
    assert not eviction.is_finished(hub.tasks[0], SICK, [HEALTHY], NOW + 10**6)


def test_failover_fills_the_other_clusters_exactly_and_at_a_limited_rate():
    hub = Hub(rate=5, dead=99)
    for number in range(15):
        hub.place(deployment(f"w{number}", cpu=1), AGGREGATED)
    for each in (cluster("dead", taints=[EVICT]), cluster("ten", cpu=10), cluster("five", cpu=5)):
        hub.fleet.set_cluster(each)
    assert hub.step().count({"dead": 1}) in (10, 11)
    shares = [hub.step(NOW + seconds) for seconds in (2, 4, 6)][-1]
    assert (shares.count({"ten": 1}), shares.count({"five": 1})) == (10, 5)


def test_failover_pauses_when_most_clusters_look_dead():
    hub = started(DYNAMIC, failover={"cluster": {}})
    for name in "acd":
        hub.fleet.set_cluster(cluster(name, ready=False, taints=[NOT_READY]))
    assert (hub.step(), hub.conditions) == ([{"a": 2}], [("EvictionBlocked", "FailoverPaused")])


def test_the_pause_outlasts_the_first_clusters_to_recover():
    hub = started(DYNAMIC, failover={"cluster": {}})
    for name in "acd":
        hub.fleet.set_cluster(cluster(name, ready=False, taints=[NOT_READY]))
    hub.step()
    hub.fleet.set_cluster(cluster("c"))
    assert [hub.step(NOW + seconds) for seconds in (600, 629, 630)] == [[{"a": 2}], [{"a": 2}], [{"b": 1, "c": 1}]]


def test_a_cluster_that_is_ready_again_is_not_left_for_the_taint_that_it_still_carries():
    hub = started(DYNAMIC, failover={"cluster": {"purgeMode": "Directly"}})
    hub.fleet.set_cluster(cluster("a", taints=[NOT_READY]))
    assert (hub.step(), hub.tasks) == ([{"a": 2}], [])


def training():
    hub = Hub(a=9)
    roles = {"Master": {"template": template(cpu=1)}, "Worker": {"replicas": 2, "template": template(cpu=1)}}
    hub.place(obj(("kubeflow.org/v1", "PyTorchJob"), "t", "default", spec={"pytorchReplicaSpecs": roles}), DYNAMIC)
    return hub


def test_a_multi_role_job_stays_where_it_runs_though_it_was_once_stuck_there():
    hub = training()
    hub.keep(stuck.remembering(*hub.bindings.values(), {"a": 0}))
    hub.fleet.set_cluster(cluster("b"))
    assert hub.step() == [{"a": 0}]


def test_a_multi_role_job_fails_over():
    hub = training()
    hub.fleet.set_cluster(cluster("a", taints=[EVICT]))
    hub.fleet.set_cluster(cluster("b"))
    assert hub.step() == [{"b": 0}]


def test_suspended_scheduling_stays_suspended_when_clusters_change():
    hub = started()
    [binding] = hub.bindings.values()
    binding["spec"]["suspension"] = {"scheduling": True}
    hub.keep(hub.binding(deployment(replicas=2, cpu=1)))
    hub.fleet.set_cluster(cluster("a", taints=[EVICT]))
    assert (hub.step(), hub.conditions) == ([{"a": 2}], [("Scheduled", "SchedulingSuspended")])


def test_stuck_replicas_move_after_the_threshold_and_do_not_come_back():
    def refused():
        waiting = owned(pod(cpu=1))
        waiting["status"]["conditions"] = [
            {"type": "PodScheduled", "reason": "Unschedulable", "lastTransitionTime": format_time(NOW)}
        ]
        return waiting

    hub = started(AGGREGATED, replicas=3)
    hub.report("a", [node("n"), owned(pod(cpu=1, node="n")), refused(), refused()])
    assert (hub.step(NOW + 59), hub.conditions) == ([{"a": 3}], [("ReplicasStuck", "Unschedulable")])
    assert hub.step(NOW + 60) == [{"a": 1, "b": 2}]
    hub.report("a", [node("n"), owned(pod(cpu=1, node="n"))])
    hub.report("b", [node(), refused(), refused()])
    assert (hub.step(NOW + 200), hub.conditions) == ([{"a": 1, "b": 2}], [("ReplicasStuck", "Unschedulable")])


def test_readiness_changes_only_after_its_threshold():
    readiness, ready, seen = (
        Readiness(MemberSettings(failure_threshold_seconds=30, success_threshold_seconds=10)),
        None,
        [],
    )
    for now, passed in (
        (0, True),
        (5, False),
        (10, True),
        (15, False),
        (44, False),
        (45, False),
        (50, True),
        (60, True),
    ):
        seen.append(ready := readiness.judge(passed=passed, reported=ready, now=now))
    assert seen == [True, True, True, True, True, False, False, True]


def test_a_binding_that_breaks_the_placer_stays_where_it_is_and_says_so():
    hub = started(DYNAMIC, {"clusterTolerations": [{"key": "drain", "operator": "Exists", "tolerationSeconds": 5}]})
    hub.fleet.set_cluster(cluster("a", taints=[EVICT | {"timeAdded": "0000-01-01T00:00:00Z"}]))
    assert hub.step() == [{"a": 2}]
    assert (hub.placed.failure.reason, "ValueError" in hub.placed.failure.message) == ("SchedulerError", True)
