"""What must hold on real servers while faults are injected, and once they are over."""

import asyncio
import contextlib
from collections import Counter

from karmada_py.api import kinds
from karmada_py.api.conditions import is_true
from karmada_py.api.objects import dig, is_deleting
from karmada_py.api.pods import pod_requests
from karmada_py.api.views import Binding, TemplateRef
from karmada_py.runtime.informer import ObjectInformer
from tests.faults.users import CAPPED, CPUS, DB, NS, QUOTA_PODS, STEADY, insist

FLOOR = STEADY["spec"]["replicas"] - STEADY["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"]


class Auditor:
    def __init__(self, hub, members, apps):
        self.violations = []
        self.bound = {}  # By member: the uid of its claim, once that is bound.
        self._hub, self._members, self._apps = hub, members, apps
        self._is_recovering = False
        self._vanished, self._finished = asyncio.Queue(), set()

    def tasks(self):
        watches = []
        for client in self._members.values():
            for kind, handler in ((kinds.DEPLOYMENT, self._deployment_changed), (kinds.JOB, self._job_changed)):
                watches.append(informer := ObjectInformer(client, kind, namespace=NS))
                informer.subscribe(handler)
        checks = (self._check_bindings, self._check_pods, self._check_floor, self._check_claims, self._note_finished)
        return [self._guard_last_copies(), *map(_repeat, checks), *(each.run() for each in watches)]

    @contextlib.contextmanager
    def recovering(self):
        """A restore undoes moves at once, and forgets which Jobs have since finished. All else must still hold."""
        self._is_recovering = True
        yield
        self._is_recovering = False

    def _deployment_changed(self, key, old, new):
        if not new:
            self._vanished.put_nowait(key.name)

    def _job_changed(self, key, old, new):
        # A part that had already started may be seen late, but not with no status.
        if new and not old and key.name in self._finished and not dig(new, "status", "startTime"):
            self._unless_recovering([f"{key.name} was sent again after it had finished"])

    def _unless_recovering(self, violations):
        self.violations += [] if self._is_recovering else violations

    async def _note_finished(self):
        jobs = await insist(self._hub.list_all, kinds.JOB, NS)
        self._finished |= {each["metadata"]["name"] for each in jobs if is_true(each, "Complete")}

    async def _guard_last_copies(self):
        while name := await self._vanished.get():
            clients = [*self._members.values()] * 2
            copies = [await insist(client.get, kinds.DEPLOYMENT, name, NS) for client in clients]
            if name in (*self._apps, "steady") and not any(copies):
                self.violations.append(f"the last copy of {name} vanished")

    async def _check_bindings(self):
        sent, capped = Counter(), 0
        for binding in map(Binding, await insist(self._hub.list_all, kinds.RESOURCE_BINDING)):
            sent.update(binding.shares if binding.template_name.startswith("app-") else {})
            capped += sum(binding.shares.values()) if binding.key.namespace == CAPPED else 0
        self.violations += [f"{count} replicas were sent to {name}" for name, count in sent.items() if count > CPUS]
        self.violations += [f"{capped} pods passed their quota"] * (capped > QUOTA_PODS)

    async def _pods(self):
        return {name: await insist(client.list_all, kinds.POD, NS) for name, client in self._members.items()}

    async def _check_pods(self):
        pods = await self._pods()
        self.violations += [found for each in pods.values() for found in overbooked(each)]
        ordinals = Counter(pod["metadata"]["name"] for each in pods.values() for pod in each if _is_of(DB, pod))
        self._unless_recovering([f"{name} runs twice" for name, count in ordinals.items() if count > 1])

    async def ready(self):
        return {
            name: sum(_is_of(STEADY, pod) and is_true(pod, "Ready") and not is_deleting(pod) for pod in pods)
            for name, pods in (await self._pods()).items()
        }

    async def _check_floor(self):
        """Members are not read at one instant, so each counts with the better of two readings."""
        if sum((first := await self.ready()).values()) < FLOOR:
            best = Counter(first) | Counter(await self.ready())
            self._unless_recovering([f"steady has only {dict(best)} ready"] * (best.total() < FLOOR))

    async def _check_claims(self):
        for name, client in self._members.items():
            claim = await insist(client.get, kinds.PERSISTENT_VOLUME_CLAIM, "data", NS)
            is_bound = claim and not is_deleting(claim) and claim["status"]["phase"] == "Bound"
            uid = claim["metadata"]["uid"] if is_bound else None
            if self.bound.get(name, uid) != uid:
                self.violations.append(f"the bound claim in {name} was deleted")
            elif uid:
                self.bound[name] = uid

    async def _copies(self, kind, name):
        return [copy for client in self._members.values() if (copy := await client.get(kind, name, NS))]

    async def converged(self):
        wanted = [(kinds.DEPLOYMENT, *each) for each in self._apps.items()]
        for kind, name, replicas in (*wanted, (kinds.DEPLOYMENT, "steady", 4), (kinds.STATEFUL_SET, "db", 3)):
            binding = await self._hub.get(kinds.RESOURCE_BINDING, f"{name}-{kind.kind.lower()}", NS)
            assert sum(copy["spec"]["replicas"] for copy in await self._copies(kind, name)) == replicas, binding
            assert (await self._hub.get(kind, name, NS))["status"].get("readyReplicas", 0) == replicas, binding
        copies = [each for client in self._members.values() for each in await client.list_all(kinds.DEPLOYMENT, NS)]
        assert {each["metadata"]["name"] for each in copies} == {*self._apps, "steady"}
        assert [each for each in await self._hub.list_all(kinds.JOB, NS) if not is_true(each, "Complete")] == []
        for kind in (kinds.WORK, kinds.RESOURCE_BINDING, kinds.PROPAGATION_POLICY):
            for each in await self._hub.list_all(kind):
                name = each["metadata"]["name"]
                assert not is_deleting(each), each
                assert not name.startswith("app-") or "-".join(name.split("-")[:2]) in self._apps, each
        return True

    async def runs_as_placed(self):
        """By the members' own pods: just after a restore, the hub's statuses are those of the snapshot."""
        pods = await self._pods()
        for workload in (STEADY, DB):
            key = TemplateRef.of(workload).binding
            binding = Binding(await self._hub.get(kinds.RESOURCE_BINDING, key.name, NS))
            own = [(name, pod) for name, each in pods.items() for pod in each if _is_of(workload, pod)]
            assert Counter(name for name, _ in own) == binding.shares, binding
            assert all(is_true(pod, "Ready") and not is_deleting(pod) for _, pod in own)
        return True

    async def cpus_in_use(self):
        running = (pod for pods in (await self._pods()).values() for pod in pods if is_true(pod, "Ready"))
        return sum(pod_requests(pod["spec"]).get("cpu", 0) for pod in running) // 1000


async def _repeat(check):
    while True:
        await check()
        await asyncio.sleep(1)


def _is_of(workload, pod):
    return pod["metadata"]["labels"].get("app") == workload["metadata"]["name"]


def overbooked(pods):
    used, found = Counter(), []
    for pod in pods:
        if pod["status"].get("reason"):
            found.append(f"a kubelet refused {pod['metadata']['name']}: {pod['status']['message']}")
        if pod["spec"].get("nodeName") and pod["status"]["phase"] in ("Pending", "Running"):
            used[pod["spec"]["nodeName"]] += pod_requests(pod["spec"]).get("cpu", 0) * 100 // (500 * CPUS)
            if cards := pod["metadata"].get("annotations", {}).get("hami.io/vgpu-devices-allocated"):
                used[cards.split(",")[0]] += int(cards.rstrip(":;").split(",")[3])
    return found + [f"{name} is {percent}% booked" for name, percent in used.items() if percent > 100]
