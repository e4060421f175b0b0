"""The reconciler of one member's Works: it observes each object, carries out the plan, and reflects the result."""

import contextlib
import time
from collections import Counter
from collections.abc import Container, Hashable
from dataclasses import replace
from functools import cache, partial

from prometheus_client import Histogram

from karmada_py.api import kinds, wire
from karmada_py.api.kinds import Kind
from karmada_py.api.objects import Json, Key, annotations_of, dig, is_deleting, key_of
from karmada_py.api.works import current_answer, manifest_of, manifest_statuses, manifests_of
from karmada_py.errors import InputError, KarmadaError, UnreachableError
from karmada_py.kube import ApiError, ConflictError, FencedError, ForbiddenError
from karmada_py.kube.discovery import read_any_version
from karmada_py.member.apply import marks, reflection, writer
from karmada_py.member.apply.drift_backoff import DriftBackoff
from karmada_py.member.apply.objects import KindGoneError, ManagedObjects
from karmada_py.member.apply.plan import Observation, Refuse, Write, is_withdrawn, plan
from karmada_py.member.apply.reflection import Result, describe_failure
from karmada_py.member.apply.status_writer import WorkStatusWriter
from karmada_py.member.identity import Identity, IdentityError
from karmada_py.member.link import Link
from karmada_py.runtime.controller import Controller
from karmada_py.runtime.process import run_together
from karmada_py.workloads.endings import runs_once
from karmada_py.workloads.registry import interpreter_in_member

_WORKERS = 8
_COALESCE_SECONDS = 0.1  # A rollout changes an object's status many times a second.
_ORDER_SECONDS = 10.0  # How long a Work waits for those that should be applied before it.
_POLL_SECONDS = 30.0  # For a kind that cannot be watched.
_FAILURES = object()  # The flow in which failures are reported, so that they do not queue behind a burst.

_SYNC_SECONDS = Histogram(
    "work_sync_workload_duration_seconds",
    "Time to write one object to a member.",
    ["result"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30),
)

_sync_seconds = cache(_SYNC_SECONDS.labels)


class _NotYetError(Exception):
    """The Work cannot be applied just now, which is no failure."""

    def __init__(self, again_in: float) -> None:
        self.again_in = again_in


class _FailedError(KarmadaError):
    """The failure is in the Work's status. Raising it has the Work retried with back-off."""


class Applier:
    def __init__(self, link: Link, identity: Identity) -> None:
        self._link = link
        self._identity = identity
        self._controller = Controller[str](f"apply-{link.name}", self._reconcile, workers=_WORKERS)
        self.objects = ManagedObjects(link.member, link.namespace, self._object_changed)
        self.statuses = WorkStatusWriter(link)
        self._backoffs: dict[str, DriftBackoff] = {}
        self._waiting_since: dict[str, float] = {}
        self._leaving = Counter[str]()  # The objects of deleted Works, by their namespace in the member.

    async def run(self) -> None:
        with self._link.works.following(self._link.namespace, self._work_changed):
            await run_together(self.objects.run(), self._controller.run(), self.statuses.run())

    def resume(self) -> None:
        """The member answers again, so nothing need sit out its back-off."""
        self.objects.reconnect()
        self._controller.retry_now()

    def _work_changed(self, key: Key, old: Json | None, new: Json | None) -> None:
        for work, count in ((old, self._leaving.subtract), (new, self._leaving.update)):
            if work and is_deleting(work):
                count(ref.namespace for ref in map(marks.ref_or_none, manifests_of(work)) if ref)
        if new is None:
            self._backoffs.pop(key.name, None)
            self._waiting_since.pop(key.name, None)
            self.statuses.forget(key.name)
        elif old is None or _orders(old) != _orders(new) or self.statuses.is_surprise(old, new):
            self._controller.add(key.name, _flow(new))

    def _object_changed(self, work: str, gone: bool) -> None:
        self._controller.add_after(work, 0 if gone else _COALESCE_SECONDS)

    async def _reconcile(self, name: str) -> float | None:
        work = self.statuses.work(name)
        if work is None:
            return None
        if is_deleting(work):
            return await self._finalize(work)
        await self._identity.require()
        if wire.WORK.finalizer not in (finalizers := work["metadata"].get("finalizers", [])):
            work = await self._link.hub.amend(
                kinds.WORK, work, {"metadata": {"finalizers": [*finalizers, wire.WORK.finalizer]}}
            )
        try:
            results = [await self._sync(work, ordinal, manifest) for ordinal, manifest in enumerate(manifests_of(work))]
        except _NotYetError as not_yet:
            return not_yet.again_in
        await self._withdraw_dropped(work)
        failed = [result for result in results if result.failure]
        self.statuses.submit(
            work, reflection.work_status(work, results, time.time()), _FAILURES if failed else _flow(work)
        )
        for result in failed:
            if result.again_in is None and result.reason != wire.LOST:
                raise _FailedError(result.failure)
        return min((result.again_in for result in results if result.again_in is not None), default=None)

    async def _sync(self, work: Json, ordinal: int, manifest: Json) -> Result:
        reported = reflection.reported_entry(work, marks.ref_or_none(manifest), ordinal)
        try:
            ref = marks.ref_of(manifest)
            kind = await self.objects.kind(manifest["apiVersion"], ref.kind)
            if kind.namespaced != bool(ref.namespace):
                raise InputError(f"metadata.namespace must be {'set' if kind.namespaced else 'empty'} for this kind")
            interpreter, cached = interpreter_in_member(work, manifest), await self.objects.get(kind, ref.key)
            seen = Observation(
                hub_id=self._identity.hub_id,
                work=work,
                manifest=manifest,
                interpreter=interpreter,
                observed=cached,
                reported=reported,
            )
            # Only the server can say that a copy has vanished. A conflict means that the cache is behind, or that the
            # object is not marked as ours.
            if cached or not reported:
                with contextlib.suppress(ConflictError):
                    return await self._converge(seen, kind, ordinal)
            await self._identity.confirm()
            found = await read_any_version(self._link.member, kind, ref.key)
            return await self._converge(replace(seen, observed=found[1] if found else None), kind, ordinal)
        except (UnreachableError, FencedError, ConflictError, IdentityError, _NotYetError):
            raise
        except Exception as error:
            health = wire.UNHEALTHY if isinstance(error, KindGoneError) else wire.UNKNOWN
            return Result(reflection.without_copy(reported, health), describe_failure(manifest, error))

    async def _converge(self, seen: Observation, kind: Kind, ordinal: int) -> Result:
        """Whatever becomes of the write, the copy is reflected as it then is."""
        step, result = plan(seen), Result(again_in=None if self.objects.is_following(kind) else _POLL_SECONDS)
        if isinstance(step, Refuse):
            result = Result(failure=describe_failure(seen.manifest, step.message), reason=step.reason)
        elif step and (pause := self._backoff(seen, step).pause(time.monotonic())):
            problem = f"something in the member keeps {'changing' if seen.observed else 'deleting'} it"
            result = Result(failure=describe_failure(seen.manifest, problem), again_in=pause)
        elif step:
            try:
                seen = replace(seen, observed=await self._write(seen, kind, step))
            except ConflictError:
                raise
            except ApiError as error:
                result = Result(failure=describe_failure(seen.manifest, error))
        return result._replace(entry=reflection.reflected(seen, kind, ordinal))

    async def _write(self, seen: Observation, kind: Kind, step: Write) -> Json:
        self._await_turn(seen.work, seen.manifest)
        if seen.observed is None and runs_once(kind.kind):
            await self._confirm_current(seen.work)
        started, outcome = time.monotonic(), "error"
        try:
            send = partial(writer.write, self._link.member, kind, step, seen.observed)
            written, outcome = await self.objects.write(kind, key_of(step.body), send), "success"
        finally:
            _sync_seconds(outcome).observe(time.monotonic() - started)
        self._backoff(seen, step).repaired(time.monotonic())
        return written

    async def _confirm_current(self, work: Json) -> None:
        """A run cannot be undone, and the hub may have had it done elsewhere while our watch was down."""
        live = await self._link.hub.get(kinds.WORK, work["metadata"]["name"], self._link.namespace)
        if live is None or _version(live) != _version(work):
            raise _NotYetError(again_in=_POLL_SECONDS)  # Or sooner, when the watch has caught up.

    def _backoff(self, seen: Observation, step: Write) -> DriftBackoff:
        """A change from the hub never waits."""
        name = seen.work["metadata"]["name"]
        return self._backoffs.setdefault(name, DriftBackoff()) if step.is_repair else DriftBackoff()

    def _await_turn(self, work: Json, manifest: Json) -> None:
        """A dependency's Work may not exist yet; a namespace that has none is the member's own."""
        name, now = work["metadata"]["name"], time.monotonic()
        first = [each for each in annotations_of(work).get(wire.APPLY_AFTER, "").split(",") if each]
        if (namespace := marks.namespace_work_name(key_of(manifest).namespace)) in self._link.work_names:
            first.append(namespace)
        waiting = not all(_is_answered(self.statuses.work(each)) for each in first)
        if waiting and now < self._waiting_since.setdefault(name, now) + _ORDER_SECONDS:
            raise _NotYetError(again_in=_COALESCE_SECONDS / 2)
        self._waiting_since.pop(name, None)

    async def _withdraw_dropped(self, work: Json) -> None:
        wanted = set(map(marks.ref_or_none, manifests_of(work)))
        # While one manifest cannot be read, there is no telling which objects have been dropped.
        if work["spec"].get("suspendDispatching") or None in wanted:
            return
        preserve = bool(work["spec"].get("preserveResourcesOnDeletion"))
        for kind, key in await self._once_applied(work, apart_from=wanted):
            await writer.withdraw(self._link.member, kind, key, work, hub_id=self._identity.hub_id, preserve=preserve)

    async def _once_applied(self, work: Json, apart_from: Container[marks.Ref | None] = ()) -> set[tuple[Kind, Key]]:
        """Everything that the Work names now, that its status says it named, or that the member says is its own."""
        versions = {reflection.ref_in(entry): entry["identifier"]["version"] for entry in manifest_statuses(work)}
        named = {ref: f"{ref.group}/{version}".lstrip("/") for ref, version in versions.items()}
        named |= {ref: each["apiVersion"] for each in manifests_of(work) if (ref := marks.ref_or_none(each))}
        cached = self.objects.applied_for(work["metadata"]["name"])
        found = {(kind, key) for kind, key in cached if marks.Ref(kind.group, kind.kind, *key) not in apart_from}
        for ref, api_version in named.items():
            kind = None if ref in apart_from else await self.objects.any_version(api_version, ref.kind)
            if kind and (ref in versions or await self._may_read(kind, ref.key)):
                found.add((kind, ref.key))
        return found

    async def _may_read(self, kind: Kind, key: Key) -> bool:
        """An object that was never reported, and that we may not even read, was never applied."""
        try:
            await self._link.member.get(kind, key.name, key.namespace)
        except ForbiddenError:
            return False
        return True

    async def _finalize(self, work: Json) -> float | None:
        if wire.WORK.finalizer not in work["metadata"].get("finalizers", ()):
            return None
        await self._identity.confirm()  # In another cluster, every object would seem to have gone already.
        # Read past the cache, which may have seen the Work's deletion before the wish to keep its objects.
        cluster = await self._link.hub.get(kinds.CLUSTER, self._link.name)
        keeps_all = cluster is not None and is_deleting(cluster) and wire.KEEP_WORKLOADS in annotations_of(cluster)
        preserve = keeps_all or bool(work["spec"].get("preserveResourcesOnDeletion"))
        own = Counter(ref.namespace for ref in map(marks.ref_or_none, manifests_of(work)) if ref)
        going = await self._once_applied(work) if keeps_all or is_withdrawn(work) else ()
        for kind, key in sorted(going, key=lambda each: each[0] == kinds.NAMESPACE):
            # Only Works on their way out count: a namespace with others in it is kept, as if they were a stranger's.
            if kind == kinds.NAMESPACE and self._leaving[key.name] > own[key.name]:
                return 1.0
            await writer.withdraw(self._link.member, kind, key, work, hub_id=self._identity.hub_id, preserve=preserve)
        await self._link.hub.remove_finalizer(kinds.WORK, work, wire.WORK.finalizer)
        return None


def _flow(work: Json) -> Hashable:
    """Namespaces take turns."""
    namespace: Hashable = dig(manifest_of(work), "metadata", "namespace")
    return namespace


def _version(work: Json) -> tuple[object, ...]:
    return work["metadata"]["uid"], work["metadata"]["generation"], is_deleting(work)


def _orders(work: Json) -> tuple[object, ...]:
    return _version(work), annotations_of(work)


def _is_answered(work: Json | None) -> bool:
    return work is not None and bool(current_answer(work) or work["spec"].get("suspendDispatching"))
