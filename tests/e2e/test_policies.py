"""Claims, policy controls, overrides, dependencies and custom kinds."""

import time

import pytest

from karmada_py.api import kinds
from karmada_py.api.conditions import find_condition
from karmada_py.api.objects import parse_time
from tests.support.builders import DYNAMIC, EVEN, deployment, obj, only, override, policy, selector, weights
from tests.support.fleets import path_of
from tests.support.waiting import consistently, eventually

HERE, THERE = only("member1"), only("member2")


def config(ns, name="settings", **data):
    return obj(kinds.CONFIG_MAP, name, ns, data=data)


@pytest.mark.parametrize(
    ("placement", "spec", "message"),
    [
        ({**HERE, "clusterAffinities": [{"affinityName": "a"}]}, {}, "clusterAffinities"),
        ({"spreadConstraints": [{"minGroups": 3, "maxGroups": 2}]}, {}, "maxGroups"),
        (weights(member1=0), {}, "weight"),
        ({"clusterAfinity": {}}, {}, "unknown field"),
        ({}, {"failover": {"application": {"decisionConditions": {}}}}, "propagateDeps"),
        (
            {},
            {"resourceSelectors": [{"apiVersion": "v1", "kind": "Secret", "namespace": "karmada-cluster"}]},
            "another namespace",
        ),
    ],
)
def test_kubectl_is_told_why_a_policy_is_refused(fleet, placement, spec, message):
    result = fleet.kubectl.apply(policy(deployment("refused"), placement, **spec), check=False)
    assert (result.returncode, message in result.stderr) == (1, True), result.stderr


def test_a_protected_object_cannot_be_deleted(hub, ns):
    protected = hub.add(
        obj(kinds.CONFIG_MAP, "c", ns, labels={"resourcetemplate.karmada.io/deletion-protected": "Always"})
    )
    assert hub.request("DELETE", path_of(protected))[0] == 403


def test_deleting_a_policy_or_a_binding_deletes_no_copy(fleet, hub, member, ns):
    settings, rule = config(ns, v="1"), policy(config(ns), HERE)
    hub.add(rule, settings)
    uid, binding = (
        eventually(lambda: fleet.applied(settings) and member.read(settings))["metadata"]["uid"],
        fleet.binding(settings),
    )
    hub.remove(binding)
    eventually(
        lambda: fleet.applied(settings) and fleet.binding(settings)["metadata"]["uid"] != binding["metadata"]["uid"]
    )
    hub.remove(rule)
    eventually(lambda: not hub.read(rule) and not hub.read(settings)["metadata"].get("labels"))
    hub.edit(settings, data={"v": "2"})
    eventually(lambda: "No policy claims" in fleet.condition(settings, "FullyApplied")["message"])
    assert (member.read(settings)["metadata"]["uid"], member.read(settings)["data"]) == (uid, {"v": "1"})
    hub.remove(settings)
    eventually(lambda: not member.read(settings))


def test_a_typo_in_a_policy_keeps_the_workload_where_it_is(fleet, hub, ns):
    web = deployment(namespace=ns, replicas=2)
    hub.add(rule := policy(web, EVEN, HERE), web)
    eventually(lambda: fleet.applied(web))
    hub.edit(rule, spec={"placement": only("memberl")})
    eventually(lambda: fleet.condition(web, "Scheduled")["reason"] == "NoClusterFit")
    assert fleet.replicas(web) == {"member1": 2}


def test_a_move_keeps_the_old_copy_until_the_new_one_is_healthy(fleet, hub, ns):
    web = deployment(namespace=ns, annotations={"karmada-py.io/ready": "true"})
    sick = {
        "plaintext": [
            {
                "path": "/spec/template/metadata/annotations/karmada-py.io~1ready",
                "operator": "replace",
                "value": "false",
            }
        ]
    }
    hub.add(breakage := override(web, sick, "member2"), rule := policy(web, EVEN, HERE), web)
    eventually(lambda: hub.read(web)["status"]["readyReplicas"])
    hub.edit(rule, spec={"placement": THERE})
    eventually(lambda: fleet.condition(web, "Evicting") and fleet.running(ns).get("member2"))
    assert [each["clusterName"] for each in fleet.binding(web)["status"]["aggregatedStatus"]] == ["member2"]
    consistently(lambda: fleet.copies(web, "member1"), seconds=1)
    hub.remove(breakage)
    eventually(lambda: fleet.replicas(web) == {"member2": 1})


def test_a_policy_reports_what_it_matched_and_a_kind_that_is_not_served(fleet, hub, ns):
    rule = policy(
        config(ns),
        HERE,
        resourceSelectors=[{"apiVersion": "apps/v1", "kind": "Deploymnet"}, selector(config(ns))],
        association=True,
    )
    hub.add(rule, config(ns))
    stored = eventually(lambda: (each := hub.read(rule))["status"]["matched"] == 1 and each)
    assert "apps/v1 Deploymnet" in find_condition(stored, "SelectorsServed")["message"]
    assert "association" in find_condition(stored, "FieldsIgnored")["message"]
    eventually(lambda: fleet.applied(config(ns)))
    hub.remove(rule)
    eventually(lambda: not hub.read(rule))


def test_suspended_dispatch_recreates_nothing_until_the_field_is_removed(fleet, hub, member, ns):
    hub.add(rule := policy(config(ns), HERE), config(ns))
    eventually(lambda: fleet.applied(config(ns)))
    hub.edit(rule, spec={"suspension": {"dispatching": True}})
    eventually(lambda: "suspended" in fleet.condition(config(ns), "FullyApplied")["message"])
    member.remove(config(ns))
    consistently(lambda: not member.read(config(ns)), seconds=1)
    hub.edit(rule, spec={"suspension": None})
    eventually(lambda: member.read(config(ns)) and "suspension" not in fleet.binding(config(ns))["spec"])


def test_a_lazy_policy_waits_for_the_templates_next_change(fleet, hub, ns):
    created = hub.add(settings := config(ns))["metadata"]["creationTimestamp"]
    eventually(lambda: time.time() > parse_time(created) + 1)
    hub.add(rule := policy(settings, HERE, activationPreference="Lazy"))
    eventually(lambda: hub.read(settings)["metadata"]["annotations"])
    assert not fleet.binding(settings)
    hub.edit(settings, data={"v": "2"})
    eventually(lambda: fleet.applied(settings))
    hub.edit(rule, spec={"placement": THERE})
    consistently(lambda: list(fleet.copies(settings)) == ["member1"], seconds=1)
    hub.edit(settings, data={"v": "3"})
    eventually(lambda: list(fleet.copies(settings)) == ["member2"])


def test_a_cluster_scoped_object_goes_with_a_cluster_policy_and_can_be_preempted(fleet, hub, ns):
    role = obj(kinds.CLUSTER_ROLE, f"{ns}:reader", rules=[])
    hub.add(policy(role, HERE, name=f"{ns}-first"), role)
    eventually(lambda: list(fleet.copies(role)) == ["member1"])
    hub.add(policy(role, THERE, name=f"{ns}-second", priority=1, preemption="Always"))
    eventually(lambda: list(fleet.copies(role)) == ["member2"])


def test_a_failed_override_keeps_the_last_good_copy_and_says_why(fleet, hub, ns):
    settings = config(ns, a="1", b="1")
    change = override(
        settings, {"plaintext": [{"path": "/data/a", "operator": "replace", "value": "local"}]}, "member1"
    )
    hub.add(policy(settings, only("member1", "member2"), dependentOverrides=["override"]), settings)
    eventually(lambda: "dependentOverrides" in fleet.condition(settings, "FullyApplied")["message"])
    assert not fleet.copies(settings)
    hub.add(change)
    eventually(lambda: fleet.applied(settings))
    hub.edit(settings, data={"a": None, "b": "2"})
    eventually(lambda: "cannot replace /data/a" in fleet.condition(settings, "FullyApplied")["message"])
    expected = {"member1": {"a": "local", "b": "1"}, "member2": {"b": "2"}}
    eventually(lambda: {name: each["data"] for name, each in fleet.copies(settings).items()} == expected)


def test_dependencies_go_first_follow_edits_and_leave_with_their_last_user(fleet, hub, member, ns):
    volumes = [{"name": "a", "configMap": {"name": "settings"}}, {"name": "b", "secret": {"secretName": "later"}}]
    one, two, later = (
        deployment("one", ns, replicas=0, volumes=volumes),
        deployment("two", ns, replicas=0, volumes=volumes),
        obj(kinds.SECRET, "later", ns),
    )
    hub.add(
        config(ns, v="1"),
        policy(one, HERE, propagateDeps=True),
        policy(two, only("member1", "member3"), propagateDeps=True),
        one,
    )
    eventually(lambda: member.read(one))
    assert member.read(config(ns))
    hub.add(two, later)
    hub.edit(config(ns), data={"v": "2"})
    eventually(
        lambda: (
            [each["data"]["v"] for each in fleet.copies(config(ns)).values()] == ["2", "2"]
            and len(fleet.copies(later)) == 2
        )
    )
    hub.remove(two)
    eventually(lambda: list(fleet.copies(config(ns))) == ["member1"])
    hub.remove(one)
    eventually(lambda: not fleet.copies(config(ns)) and not fleet.copies(later))


def test_replicas_return_to_an_uncordoned_cluster_only_when_rebalanced(fleet, hub, ns):
    web, waiting = deployment(namespace=ns, replicas=2), deployment("waiting", ns)
    fleet.cli("cordon", "member2")
    try:
        hub.add(policy(web, EVEN, only("member1", "member2")), web, policy(waiting, DYNAMIC, THERE), waiting)
        eventually(
            lambda: (
                fleet.replicas(web) == {"member1": 2} and "taint" in fleet.condition(waiting, "Scheduled")["message"]
            )
        )
    finally:
        fleet.cli("uncordon", "member2")
    eventually(lambda: fleet.replicas(waiting) == {"member2": 1} and fleet.applied(web))
    assert fleet.replicas(web) == {"member1": 2}
    request = hub.add(
        obj(
            kinds.WORKLOAD_REBALANCER,
            ns,
            spec={"workloads": [selector(web) | {"namespace": ns}], "ttlSecondsAfterFinished": 1},
        )
    )
    eventually(lambda: fleet.replicas(web) == {"member1": 1, "member2": 1} and not hub.read(request))


def definition(group, kind, **subresources):
    version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}, **subresources}}
    version["schema"] = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": f"{kind.lower()}s"},
        "versions": [version],
    }
    return obj(kinds.CRD, f"{kind.lower()}s.{group}", spec=spec)


def install(fleet, crd, first):
    for cluster in (fleet.hub, *fleet.members.values()):
        cluster.add(crd)
    eventually(lambda: fleet.hub.add(first))


def test_a_kind_installed_later_is_divided_by_its_scale_subresource(fleet, hub, ns):
    pool = obj((f"{ns}.example.com/v1", "Pool"), "p", ns, spec={"size": 3})
    hub.add(
        policy(
            pool, weights(member1=2, member3=1), only("member1", "member3"), {"spreadConstraints": [{"minGroups": 1}]}
        )
    )
    install(
        fleet,
        definition(
            f"{ns}.example.com", "Pool", scale={"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"}
        ),
        pool,
    )
    eventually(lambda: sum(each["spec"]["size"] for each in fleet.copies(pool).values()) == 3)
    for name, copy in fleet.copies(pool).items():
        fleet.members[name].edit(pool, "status", status=copy["spec"])
    eventually(lambda: hub.read(pool)["status"] == {"size": 3})
    assert "Static weights ignore" in fleet.condition(pool, "FieldsIgnored")["message"]


def test_lua_scripts_interpret_a_kind_and_a_failing_one_deletes_nothing(fleet, hub, member, ns):
    farm = obj((f"{ns}.example.com/v1", "Farm"), "f", ns, spec={"workers": 2})
    scripts = {
        "replicaResource": "function GetReplicas(o) return o.spec.workers, {resourceRequest = {cpu = '10m'}} end",
        "replicaRevision": "function ReviseReplica(o, n) o.spec.workers = n * 10 return o end",
        "retention": "function Retain(d, o) d.spec.pinned = o.spec.pinned return d end",
        "statusReflection": "function ReflectStatus(o) return {busy = o.status and o.status.up} end",
        "healthInterpretation": "function InterpretHealth(o) return o.status ~= nil end",
        "statusAggregation": "function AggregateStatus(d, items) d.status = {busy = 0} for _, i in ipairs(items) do"
        " d.status.busy = d.status.busy + (i.status and i.status.busy or 0) end return d end",
    }
    spec = {
        "target": selector(farm, named=False),
        "customizations": {name: {"luaScript": text} for name, text in scripts.items()},
    }
    customization = hub.add(obj(kinds.INTERPRETER_CUSTOMIZATION, ns, spec=spec))
    install(fleet, definition(f"{ns}.example.com", "Farm"), farm)
    eventually(lambda: all(f"{ns}.example.com" in str(each["status"]) for each in hub.all(kinds.CLUSTER)))
    hub.add(policy(farm, EVEN, only("member1", "member3")))
    eventually(lambda: [each["spec"]["workers"] for each in fleet.copies(farm).values()] == [10, 10])
    member.edit(farm, spec={"pinned": True})
    for name in ("member1", "member3"):
        fleet.members[name].edit(farm, "status", status={"up": 4})
    eventually(lambda: hub.read(farm)["status"] == {"busy": 8})
    hub.edit(
        customization,
        spec={"customizations": {"replicaResource": {"luaScript": "function GetReplicas() error('boom') end"}}},
    )
    eventually(lambda: "boom" in fleet.condition(farm, "FullyApplied")["message"])
    assert [each["spec"] for each in fleet.copies(farm).values()] == [{"workers": 10, "pinned": True}, {"workers": 10}]
