"""Starts the `propagation` role's controllers, once every cache that could justify a deletion is complete."""

import contextlib
import time
from collections.abc import Callable, Iterator
from functools import partial

from prometheus_client import REGISTRY, Gauge

from karmada_py.api import kinds, wire
from karmada_py.api.objects import Key, dig
from karmada_py.api.views import Binding
from karmada_py.api.views.rollout import ROLLOUT_PHASES
from karmada_py.hub.context import HubContext
from karmada_py.hub.propagation import metrics
from karmada_py.hub.propagation.controller import BindingController
from karmada_py.hub.propagation.handlers import EventHandlers
from karmada_py.hub.propagation.override_status import OverrideStatusController
from karmada_py.hub.propagation.policies import PolicyController
from karmada_py.hub.propagation.rebalancer import Rebalancer
from karmada_py.hub.propagation.scheduling_loop import SchedulingLoop, end_status_waits
from karmada_py.hub.propagation.sources import Sources
from karmada_py.hub.state import HubState
from karmada_py.kube import Client
from karmada_py.placement.core import Core
from karmada_py.placement.published import Published
from karmada_py.placement.scheduler.algorithm import Scheduler
from karmada_py.placement.scheduler.eviction_limits import EvictionSettings
from karmada_py.runtime.controller import Controller
from karmada_py.runtime.process import run_together
from karmada_py.workloads.trouble import TROUBLE_TYPES, State


async def run(context: HubContext, *, scheduler: Scheduler) -> None:
    state, settings = context.state, context.settings
    sources = Sources(context, scheduler.strategies.overrides())
    evictions = EvictionSettings(
        stuck_after_seconds=settings.stuck_after_seconds,
        evictions_per_second=settings.evictions_per_second,
        unhealthy_fleet_fraction=settings.unhealthy_fleet_fraction,
        pause_linger_seconds=settings.member.failure_threshold_seconds,
    )
    publisher = Controller("profile", partial(_publish, context.client), workers=1)
    publisher.add(Published(scheduler.profile.source, evictions).text)

    async def control() -> None:
        await sources.wait_synced()
        core = Core(sources, sources.rules, state.fleet, scheduler, evictions)
        scheduling = SchedulingLoop(core)
        reconciler = BindingController(context, core, sources, scheduling).queue
        with (
            _term(core, state),
            EventHandlers(state, sources, core, reconciler).subscribed(),
            _gauges(state, core, reconciler),
        ):
            await run_together(
                scheduling.run(reconciler.add),
                end_status_waits(core, reconciler.add),
                reconciler.run(),
                PolicyController(context, sources, scheduler.strategies).run(),
                OverrideStatusController(context, sources).run(),
                Rebalancer(context).run(),
            )

    await run_together(sources.run(), publisher.run(), control())


async def _publish(client: Client, text: str) -> None:
    record = await client.get(kinds.CONFIG_MAP, wire.INSTALL_RECORD, wire.SYSTEM_NAMESPACE)
    if record and dig(record, "data", wire.PUBLISHED_PROFILE) != text:
        await client.amend(kinds.CONFIG_MAP, record, {"data": {wire.PUBLISHED_PROFILE: text}})


@contextlib.contextmanager
def _term(core: Core, state: HubState) -> Iterator[None]:
    core.resume((Binding(each) for _, each in state.bindings.items()), state.unbound(), time.time())
    try:
        yield
    finally:
        core.resign()


@contextlib.contextmanager
def _gauges(state: HubState, core: Core, reconciler: Controller[Key]) -> Iterator[None]:
    """Outside its term a replica reports zero, so that sums over replicas are right."""
    readings: list[tuple[Gauge, Callable[[], float]]] = [
        (metrics.PENDING.labels("active"), lambda: len(reconciler) + core.queue.counts()["active"]),
        (metrics.PENDING.labels("backoff"), lambda: core.queue.counts()["backoff"]),
        (metrics.PENDING.labels("unschedulable"), lambda: core.queue.counts()["unschedulable"]),
        (metrics.EVICTIONS_PAUSED, lambda: bool(core.limits.pause.suspects(time.time()))),
        *(
            (metrics.TROUBLED_BINDINGS.labels(each), partial(state.assessments.troubles.__getitem__, each))
            for each in TROUBLE_TYPES
        ),
        *(
            (metrics.ROLLOUTS.labels(each), partial(state.bindings_by.count, ("rollout", each)))
            for each in ROLLOUT_PHASES
        ),
        *(
            (
                metrics.WORKLOADS.labels(each, str(each.is_trouble).lower()),
                partial(state.assessments.states.__getitem__, each),
            )
            for each in State
        ),
    ]
    for gauge, read in readings:
        gauge.set_function(read)
    REGISTRY.register(queues := metrics.QueueGpus(core))
    try:
        yield
    finally:
        REGISTRY.unregister(queues)
        for gauge, _ in readings:
            gauge.set_function(lambda: 0)
