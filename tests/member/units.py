"""One per-member unit between two real API servers. No other part of the hub runs, so a test writes the Works."""

import asyncio
import contextlib
import threading

from karmada_py.api import kinds, wire
from karmada_py.api.conditions import find_condition
from karmada_py.api.names import execution_namespace, work_name
from karmada_py.kube import connect
from karmada_py.member.link import Link, NamespaceRouter
from karmada_py.member.settings import MemberSettings
from karmada_py.member.unit import run_member
from karmada_py.runtime.informer import ObjectInformer, wait_synced
from tests.support.builders import obj
from tests.support.fleets import objects_in
from tests.support.tasks import running
from tests.support.waiting import eventually

QUICK = MemberSettings(probe_seconds=0.1, failure_threshold_seconds=0.1, success_threshold_seconds=0.1)


def work_for(manifest, cluster, **annotations):
    """As the hub would make it for a binding."""
    metadata = manifest["metadata"]
    name = work_name(manifest["kind"], metadata.get("namespace", ""), metadata["name"])
    source = {wire.TEMPLATE_UID: f"uid-of-{metadata['name']}"}
    manifest = manifest | {"metadata": metadata | {"annotations": source | metadata.get("annotations", {})}}
    annotations = {wire.BINDING.name_annotation: name, **annotations}
    spec = {"workload": {"manifests": [manifest]}}
    return obj(kinds.WORK, name, execution_namespace(cluster), annotations=annotations, spec=spec)


class Unit:
    def __init__(self, hub, member, name):
        self.name, self.hub, self.member = name, objects_in(hub), objects_in(member)
        self.hub_kubeconfig, self.member_kubeconfig = hub.kubeconfig, member.kubeconfig
        spec = {"syncMode": "Pull", "id": self.member.read(obj(kinds.NAMESPACE, "kube-system"))["metadata"]["uid"]}
        self.hub_id = self.hub.read(obj(kinds.NAMESPACE, "kube-system"))["metadata"]["uid"]
        cluster = obj(kinds.CLUSTER, name, annotations={wire.HUB_ID: self.hub_id}, spec=spec)
        self.cluster = self.hub.add(obj(kinds.NAMESPACE, execution_namespace(name)), cluster)

    def start(self):
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._run()])
        self._thread.start()

    def stop(self):
        self._stopping.set()
        self._thread.join()

    def hear(self, work):
        """Puts it in the unit's cache, as a watch that lags would."""
        self._loop.call_soon_threadsafe(self._works.observe, work)

    def deregister(self):
        self.hub.request("PATCH", kinds.CLUSTER.path(name=self.name), {"metadata": {"finalizers": None}})
        self.hub.request("DELETE", kinds.CLUSTER.path(name=self.name))

    def send(self, manifest, **annotations):
        """Creates or updates the manifest's Work, and returns that once it is answered."""
        work = work_for(manifest, self.name, **annotations)
        written = self.hub.edit(work, spec=work["spec"]) if self.hub.read(work) else self.hub.add(work)
        eventually(lambda: self.applied(work)["observedGeneration"] == written["metadata"]["generation"])
        return work

    def withdraw(self, work, cause):
        self.hub.edit(work, metadata={"annotations": {wire.REMOVAL_CAUSE: cause}})
        self.hub.remove(work)

    def applied(self, work):
        return find_condition(self.hub.read(work), "Applied")

    def entry(self, work):
        """What the Work's status says of its object."""
        [entry] = self.hub.read(work)["status"]["manifestStatuses"]
        return {field: value for field, value in entry.items() if field != "identifier"}

    def condition(self, type_):
        return find_condition(self.hub.read(self.cluster), type_)

    async def _run(self):
        async with connect(self.hub_kubeconfig) as hub, connect(self.member_kubeconfig) as member:
            scope = {"namespace": execution_namespace(self.name)}
            works, reports = (ObjectInformer(hub, kind, **scope) for kind in (kinds.WORK, kinds.CAPACITY_REPORT))
            clusters = ObjectInformer(hub, kinds.CLUSTER)
            self._loop, self._works = asyncio.get_running_loop(), works
            caches = {"works": NamespaceRouter(works), "reports": NamespaceRouter(reports), "clusters": clusters}
            async with contextlib.AsyncExitStack() as stack:
                await stack.enter_async_context(running(works.run(), reports.run(), clusters.run()))
                await wait_synced(works, reports, clusters)
                link = Link(name=self.name, hub=hub, member=member, settings=QUICK, **caches)
                await stack.enter_async_context(running(run_member(link)))
                await asyncio.to_thread(self._stopping.wait)
