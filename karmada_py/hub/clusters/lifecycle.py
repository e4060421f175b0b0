"""Each Cluster object from arrival to removal: finalizer, execution namespace, taints, and a Pull agent's silence."""

import contextlib
import time

from karmada_py.api import kinds, wire
from karmada_py.api.building import system_namespace
from karmada_py.api.conditions import condition, find_condition, with_condition
from karmada_py.api.names import cluster_of_namespace, execution_namespace
from karmada_py.api.objects import Json, Key, dig, is_deleting, key_of
from karmada_py.api.selectors import format_taint
from karmada_py.api.works import describe_work, is_standing
from karmada_py.hub.clusters import departure
from karmada_py.hub.clusters.cluster_records import completed
from karmada_py.hub.clusters.heartbeats import HeartbeatMonitor
from karmada_py.hub.clusters.taints import taints_of, wanted_taints
from karmada_py.hub.context import HubContext
from karmada_py.kube import ConflictError, cluster_id
from karmada_py.runtime.controller import Controller
from karmada_py.runtime.informer import ObjectInformer, wait_synced
from karmada_py.runtime.process import run_together

_LISTED = 20
_BATCH_SECONDS = 0.2  # A departure deletes Works by the thousand, and each pass reads all that are left.
_PATIENCE_SECONDS = 5.0  # How long a deletion may take before we say what holds it up.


class ClusterLifecycle:
    def __init__(self, context: HubContext) -> None:
        self._client = context.client
        self._state = context.state
        self._events = context.events
        self._policies = ObjectInformer(context.client, kinds.CLUSTER_TAINT_POLICY)
        self._heartbeats = ObjectInformer(context.client, kinds.LEASE, reduce=_heartbeat)
        self._silence = HeartbeatMonitor(grace_seconds=context.settings.agent_grace_seconds)
        self._hub_id = ""
        self._deleting_since: dict[str, float] = {}
        self._explained: set[str] = set()
        self._controller = Controller[str]("clusters", self._reconcile)

    async def run(self) -> None:
        await run_together(self._policies.run(), self._heartbeats.run(), self._control())

    async def _control(self) -> None:
        await wait_synced(self._policies, self._heartbeats)
        with contextlib.ExitStack() as stack:
            stack.callback(self._state.clusters.subscribe(self._on_cluster))
            stack.callback(self._state.namespaces.subscribe(self._on_namespace))
            stack.callback(self._state.works.subscribe(self._on_work, replay=()))  # Their namespaces stand for them.
            self._heartbeats.subscribe(lambda key, *_: self._controller.add(key.name))
            self._policies.subscribe(self._on_policy)
            await self._controller.run()

    def _on_cluster(self, key: Key, old: Json | None, new: Json | None) -> None:
        for each in (key, *self._state.clusters_by_id[dig(new or old, "spec", "id")]):
            self._controller.add(each.name)

    def _on_namespace(self, key: Key, _old: Json | None, _new: Json | None) -> None:
        if name := cluster_of_namespace(key.name):
            self._controller.add(name)

    def _on_work(self, key: Key, _old: Json | None, _new: Json | None) -> None:
        name = cluster_of_namespace(key.namespace)
        if name and (name in self._deleting_since or Key("", name) not in self._state.clusters):
            self._controller.add_after(name, _BATCH_SECONDS)

    def _on_policy(self, _key: Key, _old: Json | None, _new: Json | None) -> None:
        for key in self._state.clusters.keys():  # noqa: SIM118
            self._controller.add(key.name)

    async def _reconcile(self, name: str) -> float | None:
        cluster = self._state.clusters.get(Key("", name))
        if cluster is None:
            await self._forget(name)
            return None
        if not is_deleting(cluster):
            self._deleting_since.pop(name, None)
            self._explained.discard(name)
            await self._ensure_namespace(cluster)
        self._hub_id = self._hub_id or await cluster_id(self._client)
        cluster = await completed(self._client, cluster, self._hub_id)
        cluster, silence_ends_in = await self._judge_silence(cluster)
        cluster = await self._update_record(cluster)
        depart_again_in = await self._depart(cluster) if is_deleting(cluster) else None
        return min(filter(None, (silence_ends_in, depart_again_in)), default=None)

    async def _ensure_namespace(self, cluster: Json) -> None:
        namespace = system_namespace(execution_namespace(cluster["metadata"]["name"]))
        if key_of(namespace) in self._state.namespaces:
            return
        with contextlib.suppress(ConflictError):
            self._state.namespaces.observe(await self._client.create(kinds.NAMESPACE, namespace))
            self._events.normal(cluster, "CreateExecutionSpaceSucceed", f"Created namespace {key_of(namespace)}.")

    async def _judge_silence(self, cluster: Json) -> tuple[Json, float | None]:
        """Turns Ready to Unknown for an agent that has stopped. Returns the Cluster, and when to look again."""
        name = cluster["metadata"]["name"]
        if (
            cluster["spec"].get("syncMode") != wire.PULL
            or dig(find_condition(cluster, wire.READY), "status") == "Unknown"
        ):
            self._silence.forget(name)  # A returning agent may write Ready before its Lease.
            return cluster, None
        namespace = execution_namespace(name)
        left = self._silence.seconds_left(name, self._heartbeats.get(Key(namespace, name)), time.monotonic())
        if left <= 0:  # The silence may be that of our own watch.
            left = self._silence.seconds_left(
                name, await self._client.get(kinds.LEASE, name, namespace), time.monotonic()
            )
        if left > 0:
            return cluster, left
        silent = condition(wire.READY, None, "ClusterStatusUnknown", "The agent is not renewing its Lease on the hub.")
        conditions = with_condition(dig(cluster, "status", "conditions"), silent, time.time())
        return await self._patch(cluster, {"status": {"conditions": conditions}}, subresource="status"), None

    async def _update_record(self, cluster: Json) -> Json:
        patch: Json = {}
        finalizers = cluster["metadata"].get("finalizers", [])
        if wire.CLUSTER_FINALIZER not in finalizers and not is_deleting(cluster):
            patch["metadata"] = {"finalizers": [*finalizers, wire.CLUSTER_FINALIZER]}
        before = taints_of(cluster)
        after = wanted_taints(cluster, self._policies.values(), time.time(), duplicate_of=self._older_name(cluster))
        if after != before:
            patch["spec"] = {"taints": after or None}
        if not patch:
            return cluster
        cluster = await self._patch(cluster, patch)
        old, new = set(map(format_taint, before)), set(map(format_taint, after))
        changes = [
            f"{verb} {', '.join(sorted(taints))}."
            for verb, taints in (("Added", new - old), ("Removed", old - new))
            if taints
        ]
        if changes:
            self._events.normal(cluster, "TaintClusterSucceed", " ".join(changes))
        return cluster

    def _older_name(self, cluster: Json) -> str:
        """`join` refuses a member that is registered already, but a Pull member's id is known only once it runs."""
        others = (self._state.clusters.get(key) for key in self._state.clusters_by_id[cluster["spec"].get("id")])
        _, name = min((each["metadata"]["creationTimestamp"], key_of(each).name) for each in (cluster, *others) if each)
        return "" if name == cluster["metadata"]["name"] else name

    async def _patch(self, cluster: Json, patch: Json, *, subresource: str = "") -> Json:
        """Lists are replaced whole, so the write is conditional: a concurrent edit makes us start again from it."""
        written = await self._client.amend(kinds.CLUSTER, cluster, patch, subresource=subresource)
        self._state.clusters.observe(written)
        return written

    async def _depart(self, cluster: Json) -> float | None:
        name = cluster["metadata"]["name"]
        waited = time.monotonic() - self._deleting_since.setdefault(name, time.monotonic())
        # The cache says what is still there; only the server can say that nothing is.
        works = self._works_of(name) or await self._client.list_all(kinds.WORK, execution_namespace(name))
        if not works:
            await departure.release_cluster(self._client, cluster)
            return None
        await departure.wind_down(self._client, works)
        if waited < _PATIENCE_SECONDS:
            return _PATIENCE_SECONDS - waited
        if name not in self._explained:
            self._explained.add(name)
            held = _summarize([work for work in works if not is_standing(work)] or works)
            message = f"The Cluster stays until these have left it (see `karmada-py unjoin {name}`): {held}."
            self._events.warning(cluster, "DeletionBlocked", message)
        return None

    async def _forget(self, name: str) -> None:
        """No member unit is left to finish this cluster's deleted Works. Its other Works wait for it to join again."""
        self._silence.forget(name)
        self._deleting_since.pop(name, None)
        self._explained.discard(name)
        deleted = [work for work in self._works_of(name) if is_deleting(work)]
        if deleted and await self._client.get(kinds.CLUSTER, name) is None:
            for work in deleted:
                await departure.abandon_work(self._client, work)

    def _works_of(self, cluster: str) -> list[Json]:
        namespace, works = execution_namespace(cluster), self._state.works
        return [work for key in works.keys() if key.namespace == namespace and (work := works.get(key))]  # noqa: SIM118


def _summarize(works: list[Json]) -> str:
    names = sorted(map(describe_work, works))
    return ", ".join(names[:_LISTED]) + (f" and {len(names) - _LISTED} more" if len(names) > _LISTED else "")


def _heartbeat(lease: Json) -> Json | None:
    key = key_of(lease)
    return {"spec": lease.get("spec")} if cluster_of_namespace(key.namespace) == key.name else None
