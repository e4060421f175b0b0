"""Our node scheduler on a real API server, with the simulated kubelet as its judge."""

import time
from collections import Counter

from karmada_py.api import kinds
from karmada_py.api.conditions import find_condition
from karmada_py.api.objects import format_time
from karmada_py.fit import hami
from tests.e2e.conftest import SLOT
from tests.support.builders import obj, pod
from tests.support.fleets import path_of
from tests.support.waiting import consistently, eventually

L40S = {"karmada-py.io/node-pool": "l40s"}


def new_pod(name, namespace, scheduler="karmada-py", **options):
    built = pod(name, namespace, schedulerName=scheduler, **options)
    del built["metadata"]["uid"]
    return built


def phases(member, namespace):
    return sorted(each["status"]["phase"] for each in member.all(kinds.POD, namespace))


def test_an_urgent_gang_preempts_through_the_eviction_api_once_a_budget_allows(member):
    ns = member.new_namespace()
    member.add(*(new_pod(f"low-{n}", ns, gpus=2, nodeSelector=L40S, labels={"app": "low"}) for n in range(3)))
    eventually(lambda: phases(member, ns) == ["Running"] * 3)
    budget = member.add(
        obj(
            ("policy/v1", "PodDisruptionBudget"),
            "b",
            ns,
            spec={"minAvailable": 3, "selector": {"matchLabels": {"app": "low"}}},
        )
    )
    queue, group = obj(kinds.QUEUE, "default"), obj(kinds.POD_GROUP, "urgent", ns, spec={"minMember": 2})
    member.add(queue | {"spec": {}}, obj(kinds.PRIORITY_CLASS, ns, value=10), group)
    eventually(
        lambda: member.add(new_pod("urgent-0", ns, gpus=2, group="urgent", nodeSelector=L40S, priorityClassName=ns))
    )
    eventually(lambda: "needs 2 pods, and has 1" in find_condition(member.read(group), "Unschedulable")["message"])
    waiting = member.add(new_pod("urgent-1", ns, gpus=2, group="urgent", nodeSelector=L40S, priorityClassName=ns))
    eventually(lambda: "whole GPUs" in find_condition(member.read(waiting), "PodScheduled")["message"])
    consistently(lambda: phases(member, ns).count("Running") == 3, seconds=1)
    member.remove(budget)
    eventually(lambda: member.read(group)["status"]["running"] == 2 and phases(member, ns) == ["Running"] * 3)
    assert [each["type"] for each in member.read(group)["status"]["conditions"]] == ["Scheduled"]
    eventually(lambda: member.read(queue)["status"]["running"] == 1)
    eventually(
        lambda: {"Evict", "FailedScheduling", "Scheduled"} <= {each["reason"] for each in member.all(kinds.EVENT, ns)}
    )
    member.request("DELETE", kinds.POD.path(ns))


def test_a_queue_reclaims_its_share_from_one_that_borrowed_it(member):
    ns = member.new_namespace()
    queues = borrower, lender = [obj(kinds.QUEUE, f"{ns}-{name}", spec={"reclaimable": True}) for name in "ab"]

    def submit(queue, count):
        name = queue["metadata"]["name"]
        marks = {"scheduling.volcano.sh/queue-name": name}
        member.add(*(new_pod(f"{name}-{n}", ns, limits={SLOT: 1}, annotations=marks) for n in range(count)))

    def running():
        pods = [each for each in member.all(kinds.POD, ns) if each["status"]["phase"] == "Running"]
        return [sum(each["metadata"]["name"].startswith(f"{ns}-{name}-") for each in pods) for name in "ab"]

    member.add(*queues)
    submit(borrower, 2)
    eventually(lambda: running() == [2, 0])
    submit(lender, 1)
    eventually(lambda: running() == [1, 1])
    consistently(lambda: running() == [1, 1], seconds=1)
    member.request("DELETE", kinds.POD.path(ns))
    member.remove(*queues)


def test_many_fractions_bind_through_hamis_lock_across_a_restart_and_no_card_is_overbooked(fleet, member):
    ns, scheduler = member.new_namespace(), fleet.local.members["member1"].node_scheduler
    member.add(*(new_pod(f"share-{n}", ns, cores=10, gpu_mib=100) for n in range(22)))
    eventually(lambda: "Running" in phases(member, ns))
    fleet.local.restart(scheduler.name)

    def cores_in_use():
        """By card. Other tests' workloads may hold some."""
        cores = Counter()
        for each in member.all(kinds.POD):
            if cards := each["metadata"].get("annotations", {}).get("hami.io/vgpu-devices-allocated"):
                assert each["status"]["phase"] == "Running"
                card, _, _, percent = cards.rstrip(":;").split(",")
                cores[card] += int(percent)
        return list(cores.values())

    eventually(lambda: [used > 90 for used in cores_in_use()] == [True, True])
    consistently(lambda: max(cores_in_use()) <= 100, seconds=1)
    assert set(phases(member, ns)) == {"Pending", "Running"}
    member.request("DELETE", kinds.POD.path(ns))


def test_pinned_pods_are_never_sent_where_the_kubelet_would_refuse_them(fleet):
    member, pool = fleet.members["member3"], {"karmada-py.io/node-pool": "numa"}
    ns = member.new_namespace()
    member.add(*(new_pod(f"pinned-{n}", ns, cpu=10, memory="1Gi", nodeSelector=pool) for n in range(5)))
    eventually(lambda: phases(member, ns) == ["Pending"] * 2 + ["Running"] * 3)  # The demo's pod has the fourth zone.
    member.remove(
        next(each for each in member.all(kinds.POD, ns) if each["status"]["phase"] == "Running")
        | {"apiVersion": "v1", "kind": "Pod"}
    )
    eventually(lambda: phases(member, ns) == ["Pending"] + ["Running"] * 3)
    member.request("DELETE", kinds.POD.path(ns))


def test_a_bind_that_waited_for_hamis_lock_gives_way_if_its_room_has_gone(member):
    ns, name = member.new_namespace(), "member1-t4-1"
    here, machine = {"kubernetes.io/hostname": name}, obj(kinds.NODE, name)
    member.add(new_pod("holder", ns, cpu="10m", nodeSelector=here))
    eventually(lambda: phases(member, ns) == ["Running"])
    member.edit(machine, metadata={"annotations": {hami.LOCK: f"{format_time(time.time())},{ns},holder"}})
    member.add(waiter := new_pod("waiter", ns, cpu=7, cores=10, gpu_mib=100, nodeSelector=here))
    consistently(lambda: phases(member, ns) == ["Pending", "Running"], seconds=1)
    member.add(rival := new_pod("rival", ns, cpu=10, node=name))
    eventually(lambda: member.read(rival)["status"]["phase"] == "Running")
    member.edit(machine, metadata={"annotations": {hami.LOCK: None}})
    assert eventually(lambda: find_condition(member.read(waiter), "PodScheduled"))["status"] == "False"
    member.remove(rival)
    eventually(lambda: member.read(waiter)["status"]["phase"] == "Running")
    member.remove(waiter)


def test_a_gang_that_loses_one_pods_room_to_another_scheduler_binds_none(member):
    ns, name = member.new_namespace(), "member1-t4-1"
    here = {"kubernetes.io/hostname": name}
    rival = member.add(new_pod("rival", ns, cpu=10, nodeSelector=here, scheduler="by-hand"))
    member.add(obj(kinds.POD_GROUP, "pair", ns, spec={"minMember": 2}))
    member.add(
        easy := new_pod("easy", ns, cpu="10m", group="pair"),
        new_pod("hard", ns, cpu=7, group="pair", nodeSelector=here),
    )
    consistently(lambda: not any(each["spec"].get("nodeName") for each in member.all(kinds.POD, ns)), seconds=0.3)
    member.create(path_of(rival, "binding"), {"metadata": {"name": "rival"}, "target": {"name": name}})
    assert eventually(lambda: find_condition(member.read(easy), "PodScheduled"))["status"] == "False"
    eventually(lambda: phases(member, ns) == ["Pending", "Pending", "Running"])
    member.remove(rival)
    eventually(lambda: phases(member, ns) == ["Running"] * 2)
    member.request("DELETE", kinds.POD.path(ns))


def test_a_rival_that_is_never_scheduled_only_delays_a_bind(member):
    ns, here = member.new_namespace(), {"kubernetes.io/hostname": "member1-t4-1"}
    member.add(
        new_pod("rival", ns, cpu=10, nodeSelector=here, scheduler="by-hand"),
        new_pod("ours", ns, cpu=7, nodeSelector=here),
    )
    eventually(lambda: phases(member, ns) == ["Pending", "Running"])
    member.request("DELETE", kinds.POD.path(ns))
