"""The configured plugins by extension point. Whatever one raises, or answers wrongly, becomes a PluginError."""

import contextlib
import logging
from collections.abc import Callable
from types import GeneratorType
from typing import TYPE_CHECKING, Any, TypeAlias

from prometheus_client import Counter

from karmada_py.errors import PluginError
from karmada_py.nodes.answers import CHECKS
from karmada_py.nodes.config import Config, Plugin
from karmada_py.nodes.plugins.devices import Gpu, Numa

if TYPE_CHECKING:
    from karmada_py.nodes.session import Session

log = logging.getLogger(__name__)

Method: TypeAlias = Callable[..., Any]

_ORDERS = ("job_order", "queue_order", "task_order", "namespace_order")
# No pod goes where it must not if one of these is left out.
_ADVISORY = (*_ORDERS, "best_nodes", "node_order", "victim_tasks", "target_job", "reserve_nodes")
_JUDGING_A_TASK = ("predicate", "allocatable", "preemptable", "reclaimable", "job_starving")

_ERRORS = Counter(
    "karmada_py_node_scheduler_plugin_errors_total", "Calls in which a plugin broke.", ["plugin", "point"]
)


class PluginSet:
    def __init__(self, config: Config) -> None:
        instances = [plugin.instance for tier in config.tiers for plugin in tier]
        self.gpu = next((each for each in instances if isinstance(each, Gpu)), None)
        self.numa = next((each for each in instances if isinstance(each, Numa)), None)
        self.may_single_out_pods = any(
            hasattr(plugin.instance, point)
            for tier in config.tiers
            for plugin in tier
            if not plugin.built_in
            for point in _JUDGING_A_TASK
        )
        self._config = config
        self._tiers: dict[str, list[list[Method]]] = {}
        self._flat: dict[str, list[Method]] = {}
        self._unopened: dict[str, Exception] = {}
        self._logged: set[tuple[str, str, type]] = set()

    def open(self, session: "Session") -> None:
        """A plugin that cannot open gives no advice in this cycle, and the jobs that need its consent wait."""
        unopened = {}
        for plugin in (each for tier in self._config.tiers for each in tier if hasattr(each.instance, "open")):
            try:
                plugin.instance.open(session)
            except Exception as error:
                self._note(plugin, "open", error)
                unopened[plugin.name] = error
        if unopened or self._unopened:
            self._unopened, self._tiers, self._flat = unopened, {}, {}

    def tiers(self, point: str) -> list[list[Method]]:
        if point not in self._tiers:
            self._tiers[point] = [
                [self._guarded(each, point) for each in tier if self._joins(each, point)] for tier in self._config.tiers
            ]
        return self._tiers[point]

    def __getitem__(self, point: str) -> list[Method]:
        if point not in self._flat:
            self._flat[point] = [method for tier in self.tiers(point) for method in tier]
        return self._flat[point]

    def enabled(self, name: str, point: str) -> bool:
        return any(each.name == name and self._joins(each, point) for tier in self._config.tiers for each in tier)

    def _joins(self, plugin: Plugin, point: str) -> bool:
        sits_out = plugin.name in self._unopened and point in _ADVISORY
        return hasattr(plugin.instance, point) and point not in plugin.disabled and not sits_out

    def _guarded(self, plugin: Plugin, point: str) -> Method:
        method, unopened = getattr(plugin.instance, point), self._unopened.get(plugin.name)
        check = None if plugin.built_in else CHECKS.get(point)

        def call(*arguments: Any) -> Any:
            if unopened:
                raise PluginError(plugin.name, unopened)
            try:
                answer = method(*arguments)
                answer = list(answer) if isinstance(answer, GeneratorType) else answer
                return check(answer, *arguments) if check else answer
            except PluginError:
                raise
            except Exception as error:
                self._note(plugin, point, error)
                raise PluginError(plugin.name, error) from error

        return call

    def _note(self, plugin: Plugin, point: str, error: Exception) -> None:
        _ERRORS.labels(plugin.name, point).inc()
        if (fault := (plugin.name, point, type(error))) not in self._logged:  # It may recur in every cycle.
            self._logged.add(fault)
            log.error("a plugin failed", exc_info=error, extra={"plugin": plugin.name, "point": point})


def unless_broken(method: Method, *arguments: Any) -> Any:
    """For a point that concerns no job, where nobody need wait. None if the plugin broke."""
    with contextlib.suppress(PluginError):
        return method(*arguments)
    return None
