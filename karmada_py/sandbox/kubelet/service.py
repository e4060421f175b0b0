"""The kubelets of one member. Each node is reconciled as a whole, so its pods are admitted one at a time."""

import math
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from karmada_py.api import kinds
from karmada_py.api.objects import Json, Key, annotations_of, dig, is_deleting, key_of
from karmada_py.api.pods import GPU, pod_requests
from karmada_py.api.quantity import Amounts, format_amount
from karmada_py.kube import Client, NotFoundError
from karmada_py.runtime.controller import Controller
from karmada_py.runtime.informer import Informer, wait_synced
from karmada_py.runtime.process import run_together
from karmada_py.sandbox.kubelet import hami, lifecycle
from karmada_py.sandbox.kubelet.claims import Claims
from karmada_py.sandbox.kubelet.errors import AdmissionError
from karmada_py.sandbox.kubelet.machines import Machine
from karmada_py.sandbox.kubelet.reports import topology_report
from karmada_py.sandbox.kubelet.topology import Grant, align

GRANT = "karmada-py.io/numa-grant"  # On a pod. It shows the zones to users, and is the checkpoint after a restart.

_CATCH_UP_SECONDS = 5.0  # News of a claim can trail that of its pod.
_LOOK_SECONDS = 0.1


@dataclass(frozen=True)
class _Pod:
    """A pod bound to a node, with what each admission on that node asks of it worked out once."""

    obj: Json
    phase: str  # Running from its admission on, as it then holds its room even if an image cannot be pulled.
    requests: Amounts
    grant: Grant | None

    @classmethod
    def of(cls, pod: Json) -> "_Pod":
        pod["metadata"].pop("managedFields", None)
        phase, grant = dig(pod, "status", "phase", default="Pending"), annotations_of(pod).get(GRANT)
        if phase == "Pending" and dig(pod, "status", "startTime"):
            phase = "Running"
        requests = {**pod_requests(pod["spec"]), "pods": 1}
        return cls(pod, phase, requests, Grant.loads(grant) if grant and phase == "Running" else None)


class Kubelets:
    """Serves every Node of the cluster, whoever created it."""

    def __init__(self, client: Client, unpullable_images: Sequence[str] = ()) -> None:
        self._client = client
        self._unpullable_images = unpullable_images
        self._machines = Informer(client, kinds.NODE, reduce=Machine.of)
        self._pods = Informer(client, kinds.POD, reduce=_Pod.of, field_selector="spec.nodeName!=")
        self._pods_by_node = self._pods.index(lambda pod: [pod.obj["spec"]["nodeName"]])
        self._controller = Controller("simulated-kubelet", self._reconcile, max_backoff_seconds=2)
        self._published: dict[str, Json] = {}
        self._claims = Claims(client)
        self._doubted_since: dict[str, float] = {}  # By the uid of a pod whose claims are not in order.

    @property
    def ready(self) -> bool:
        """Whether every node is known, and has published its topology."""
        synced = self._machines.synced.is_set() and self._pods.synced.is_set()
        return synced and all(machine.name in self._published for machine in self._machines.values() if machine.numa)

    async def run(self) -> None:
        self._machines.subscribe(self._machine_changed)
        self._pods.subscribe(self._pod_changed)
        await run_together(
            self._machines.run(), self._pods.run(), *(each.run() for each in self._claims.informers), self._serve()
        )

    async def _serve(self) -> None:
        await wait_synced(self._machines, self._pods, *self._claims.informers)
        await self._controller.run()

    def _machine_changed(self, key: Key, _old: Machine | None, _new: Machine | None) -> None:
        self._published.pop(key.name, None)
        self._controller.add(key.name)

    def _pod_changed(self, _key: Key, old: _Pod | None, new: _Pod | None) -> None:
        if old and not (new and new.phase == "Pending"):
            self._doubted_since.pop(old.obj["metadata"]["uid"], None)
        for pod in filter(None, (old, new)):
            self._controller.add(pod.obj["spec"]["nodeName"])

    async def _reconcile(self, node: str) -> float | None:
        machine = self._machines.get(Key("", node))
        if machine is None:
            return None
        # Pods that end come first, since the newcomers may have been promised their room.
        waiting_last = sorted(
            self._pods_on(node), key=lambda pod: (pod.phase == "Pending", pod.obj["metadata"]["creationTimestamp"])
        )
        due = math.inf
        failures = []
        for pod in waiting_last:
            try:
                due = min(due, await self._advance(machine, pod))
            except NotFoundError:
                continue
            except Exception as error:  # The node's other pods carry on.
                failures.append(error)
        if machine.numa:
            await self._publish(machine)
        if failures:
            raise failures[0]
        return None if due == math.inf else max(due - time.time(), 0)

    def _pods_on(self, node: str) -> list[_Pod]:
        return [pod for key in self._pods_by_node[node] if (pod := self._pods.get(key))]

    async def _advance(self, machine: Machine, pod: _Pod) -> float:
        """Takes the pod's next step, and returns the time of the one after it."""
        if is_deleting(pod.obj):
            if pod.phase == "Running" and (due := lifecycle.stops_at(pod.obj)) > time.time():
                return due
            await self._terminate(pod)
            return math.inf
        try:
            if pod.phase == "Pending":
                if self._awaits_claims(machine, pod):
                    return time.time() + _LOOK_SECONDS
                await self._admit(machine, pod)
            elif pod.phase == "Running":
                return await self._keep_running(pod)
        except AdmissionError as refusal:
            await self._write(pod, lifecycle.refused_status(refusal))
        return math.inf

    def _awaits_claims(self, machine: Machine, pod: _Pod) -> bool:
        """Raises AdmissionError once it has waited long enough."""
        running = (other.obj for other in self._pods_on(machine.name) if other.phase == "Running")
        if not (problem := self._claims.problem(pod.obj, machine, running)):
            return False
        if time.time() > self._doubted_since.setdefault(pod.obj["metadata"]["uid"], time.time()) + _CATCH_UP_SECONDS:
            raise AdmissionError("UnexpectedAdmissionError", problem)
        return True

    async def _admit(self, machine: Machine, pod: _Pod) -> None:
        script = lifecycle.Script.of(pod.obj, self._unpullable_images)
        running = [other for other in self._pods_on(machine.name) if other.phase == "Running"]
        _check_room(machine, pod, running)
        grants = [other.grant for other in running if other.grant]
        grant = align(pod.obj["spec"], machine, grants) if machine.numa else Grant()
        if machine.shared_cards is not None and GPU in pod.requests:
            await hami.allocate(self._client, pod.obj, machine.shared_cards)
        status, _ = lifecycle.admitted_status(pod.obj, script, time.time())
        await self._write(pod, status, {GRANT: grant.dumps() if grant.held else None})

    async def _keep_running(self, pod: _Pod) -> float:
        script = lifecycle.Script.of(pod.obj, self._unpullable_images)
        status, due = lifecycle.admitted_status(pod.obj, script, time.time())
        if lifecycle.differs(status, pod.obj):
            await self._write(pod, status)
        return due

    async def _terminate(self, pod: _Pod) -> None:
        metadata = pod.obj["metadata"]
        if pod.phase in ("Pending", "Running"):  # A Job's finalizer holds the pod until it has ended.
            await self._write(pod, lifecycle.ended_status(pod.obj, lifecycle.TERMINATED_EXIT_CODE, time.time()))
        # An API server that fails midway through a deletion leaves the pod with no grace period, but still there.
        if metadata.get("deletionGracePeriodSeconds") or not metadata.get("finalizers"):
            name, namespace = metadata["name"], metadata["namespace"]
            await self._client.delete(kinds.POD, name, namespace, uid=metadata["uid"], grace_period_seconds=0)

    async def _write(self, pod: _Pod, status: Json, annotations: Json | None = None) -> None:
        namespace, name = key_of(pod.obj)
        patch = {"metadata": {"uid": pod.obj["metadata"]["uid"], "annotations": annotations or {}}, "status": status}
        self._pods.observe(await self._client.patch(kinds.POD, name, namespace, patch, subresource="status"))

    async def _publish(self, machine: Machine) -> None:
        pods = self._pods_on(machine.name)
        grants = {f"{key_of(pod.obj)}/{pod.obj['metadata']['uid']}": pod.grant for pod in pods if pod.grant}
        kind, report = topology_report(machine, grants)
        if report == self._published.get(machine.name):
            return
        self._published.pop(machine.name, None)  # Until the write is known to have worked.
        await self._client.apply(kind, report)
        if "status" in report:
            await self._client.apply(kind, report, subresource="status")
        self._published[machine.name] = report


def _check_room(machine: Machine, pod: _Pod, running: list[_Pod]) -> None:
    used = Counter[str]()
    for other in running:
        used.update(other.requests)
    for resource, amount in pod.requests.items():
        # The kubelet ignores an extended resource that its node does not list.
        capacity = machine.allocatable.get(resource, math.inf if "/" in resource else 0)
        if used[resource] + amount > capacity:
            asked, taken, whole = (format_amount(resource, int(each)) for each in (amount, used[resource], capacity))
            raise AdmissionError(f"OutOf{resource}", f"it asks for {asked} {resource}; {taken} of {whole} are in use")
