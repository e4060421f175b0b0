"""Starts the `propagation` role's controllers, once every cache that could justify a deletion is complete."""

import contextlib
import time
from collections.abc import Callable, Iterator
from functools import partial

from prometheus_client import Gauge

from karmada_py.hub.context import HubContext
from karmada_py.hub.propagation import metrics
from karmada_py.hub.propagation.patience import Patience
from karmada_py.hub.propagation.policies import PolicyKeeper
from karmada_py.hub.propagation.propagator import Propagator
from karmada_py.hub.propagation.rebalancer import Rebalancer
from karmada_py.hub.propagation.sources import Sources
from karmada_py.hub.propagation.triggers import Triggers
from karmada_py.hub.state import TROUBLES, HubState
from karmada_py.placement.scheduler import Scheduler
from karmada_py.runtime.process import run_together


async def run(context: HubContext, *, scheduler: Scheduler) -> None:
    sources = Sources(context, like_karmada=scheduler.like_karmada)

    async def control() -> None:
        await sources.wait_synced()
        patience = Patience()
        propagator = Propagator(context, sources, scheduler, patience)
        policies = PolicyKeeper(context, sources, like_karmada=scheduler.like_karmada)
        triggers = Triggers(context.state, sources, propagator, patience)
        with triggers.subscribed(), _gauges(context.state, propagator):
            await run_together(propagator.run(), policies.run(), Rebalancer(context).run())

    await run_together(sources.run(), control())


@contextlib.contextmanager
def _gauges(state: HubState, propagator: Propagator) -> Iterator[None]:
    """Outside its term a replica reports zero, so that sums over replicas are right."""
    readings: list[tuple[Gauge, Callable[[], float]]] = [
        (metrics.PENDING.labels("active"), propagator.controller.__len__),
        (metrics.PENDING.labels("backoff"), lambda: propagator.waiting.counts()["backoff"]),
        (metrics.PENDING.labels("unschedulable"), lambda: propagator.waiting.counts()["unschedulable"]),
        (metrics.EVICTIONS_PAUSED, lambda: propagator.placer.pause.update(time.time())),
        *(
            (metrics.TROUBLED_BINDINGS.labels(each), partial(state.bindings_by.count, ("trouble", each)))
            for each in TROUBLES
        ),
    ]
    for gauge, read in readings:
        gauge.set_function(read)
    try:
        yield
    finally:
        for gauge, _ in readings:
            gauge.set_function(lambda: 0)
