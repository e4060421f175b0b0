"""Gives freed room to the waiting bindings at once and by priority, however long their writes then have to queue."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator

from karmada_py.api.objects import Json, Key, is_deleting, key_of
from karmada_py.hub.propagation import metrics
from karmada_py.hub.propagation.binding_writer import BindingWriter
from karmada_py.hub.propagation.placer import Placed
from karmada_py.hub.state import HubState
from karmada_py.placement.bindings import priority_of, shares_of
from karmada_py.placement.fleet import Change
from karmada_py.placement.scheduler import OUTGROWN
from karmada_py.placement.waiting import WaitingQueue


class Waker:
    """`place` decides for a stored binding, and `revisit` asks for the cycle that will write the decision."""

    def __init__(
        self,
        state: HubState,
        waiting: WaitingQueue,
        bindings: BindingWriter,
        *,
        place: Callable[[Json], Placed],
        revisit: Callable[[Key], None],
    ) -> None:
        self._state = state
        self._waiting = waiting
        self._bindings = bindings
        self._place = place
        self._revisit = revisit
        self._woken: set[Key] = set()

    @contextlib.contextmanager
    def listening(self) -> Iterator[None]:
        """Begins with the bindings that the leader before left waiting."""
        with contextlib.ExitStack() as stack:
            stack.callback(self._woken.clear)
            stack.callback(self._state.on_fleet_change(self._wake))
            unplaced = [each for _, each in self._state.bindings.items() if not _is_placed(each)]
            unplaced.sort(key=lambda each: (-priority_of(each), each["metadata"]["creationTimestamp"]))
            for binding in unplaced:
                self._decide_ahead(key_of(binding))
            yield

    def _wake(self, change: Change) -> None:
        if keys := self._waiting.helped_by(change):
            if not self._woken:
                asyncio.get_running_loop().call_soon(self._serve_woken)
            self._woken.update(keys)

    def _serve_woken(self) -> None:
        in_turn = self._waiting.in_turn(self._woken)
        self._woken.clear()
        for key in in_turn:
            self._decide_ahead(key)

    def _decide_ahead(self, key: Key) -> None:
        if self._bindings.is_assumed(key) or (stored := self._state.bindings.get(key)) is None or is_deleting(stored):
            return
        if (failure := self._waiting.failure(key)) and failure.trigger == OUTGROWN:
            self._revisit(key)  # What it waits for is in its template, and not yet in its binding.
            return
        placed = self._place(stored)
        if moved := placed.binding["spec"] != stored["spec"]:
            self._bindings.assume(key, placed)
        if moved or placed.failure != failure:
            self._revisit(key)
            metrics.incoming("RoomChanged").inc()


def _is_placed(binding: Json) -> bool:
    shares = shares_of(binding)
    return "placement" not in binding["spec"] or (
        bool(shares) and sum(shares.values()) >= binding["spec"].get("replicas", 0)
    )
