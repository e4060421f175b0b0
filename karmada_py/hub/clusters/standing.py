"""Standing Works: those that go to members with no policy and no binding, and stem from one object on the hub."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar

from karmada_py.api import kinds, wire
from karmada_py.api.kinds import Kind
from karmada_py.api.objects import Json, Key, is_deleting, key_of, labels_of
from karmada_py.api.views import Work
from karmada_py.api.works import is_standing, manifest_of
from karmada_py.errors import InputError, KarmadaError
from karmada_py.hub.context import HubContext
from karmada_py.hub.deletion import delete_works
from karmada_py.hub.merged_informer import MergedInformer
from karmada_py.kube import InvalidError
from karmada_py.placement import removal
from karmada_py.placement.cache.fleet import Change
from karmada_py.runtime.controller import Controller
from karmada_py.runtime.informer import ObjectInformer, wait_synced
from karmada_py.workloads.overrides import Overrides
from karmada_py.workloads.registry import Interpreters
from karmada_py.workloads.render import Destination, Renderer, updated_work


class StandingSync(ABC):
    kind: ClassVar[Kind]

    def __init__(self, context: HubContext, sources: ObjectInformer, overrides: MergedInformer) -> None:
        self.client, self.state, self.sources = context.client, context.state, sources
        self.controller = Controller[Key](f"{self.kind.kind.lower()}-sync", self._reconcile)
        self._events, self._overrides = context.events, overrides
        self._renderer = Renderer(Interpreters(), Overrides())
        self._told: dict[str, str] = {}

    @abstractmethod
    async def sync(self, source: Json, works: list[Json]) -> None:
        """Brings the Works of an object that exists up to date."""

    async def run(self) -> None:
        await wait_synced(*self._overrides.informers)
        with contextlib.ExitStack() as stack:
            stack.callback(self._overrides.subscribe(self._override_changed))
            stack.callback(self.sources.subscribe(lambda key, old, new: self.controller.add(key)))
            stack.callback(self.state.works.subscribe(self._work_changed, replay=self.state.works_by[self.kind.kind]))
            stack.callback(self.state.fleet.subscribe(self.fleet_changed))
            await self.controller.run()

    def fleet_changed(self, change: Change) -> None:
        if change.cluster:
            self._add_all()

    def _add_all(self, namespace: str = "") -> None:
        for key, _ in self.sources.items():
            if namespace in ("", key.namespace):
                self.controller.add(key)

    def _override_changed(self, key: Key, _old: Json | None, new: Json | None) -> None:
        self._renderer.overrides.set(key, new)
        self._add_all(key.namespace)

    def _work_changed(self, _key: Key, old: Json | None, new: Json | None) -> None:
        work = new or old or {}
        if is_standing(work) and labels_of(work)[wire.STANDING_WORK] == self.kind.kind and (sent := manifest_of(work)):
            self.controller.add(key_of(sent))

    async def _reconcile(self, key: Key) -> None:
        works = [work for each in self.state.works_by[self.kind.kind, key] if (work := self.state.works.get(each))]
        if source := self.sources.get(key):
            await self.sync(source, works)
        elif not all(map(is_deleting, works)) and await self.client.get(self.kind, key.name, key.namespace) is None:
            await delete_works(self.client, removal.of_deleted_template(map(Work, works), None))

    async def send(self, source: Json, objects: Mapping[str, Json]) -> None:
        failure: KarmadaError | None = None
        problems = []
        for name, obj in objects.items():
            if (view := self.state.fleet.clusters.get(name)) is None or view.deleting:
                continue
            try:
                wanted = self._renderer.standing_work(obj, Destination(view.identity), stems_from=source["kind"])
                if (existing := self.state.works.get(key_of(wanted))) is None:
                    self.state.works.observe(await self.client.create(kinds.WORK, wanted))
                elif is_standing(existing) and not is_deleting(existing) and (update := updated_work(existing, wanted)):
                    self.state.works.observe(await self.client.update(kinds.WORK, update))
            except KarmadaError as error:  # The other clusters still get theirs.
                failure = error
                if isinstance(error, InputError | InvalidError):
                    problems.append(f"{name}: {error}")
        self._tell(source, "; ".join(problems))
        if failure:
            raise failure

    def _tell(self, source: Json, problem: str) -> None:
        """With no binding to carry a condition, an event has to do."""
        uid = source["metadata"]["uid"]
        if problem and problem != self._told.get(uid):
            self._events.warning(source, "SyncWorkFailed", problem)
        self._told.pop(uid, None)
        if problem:
            self._told[uid] = problem
