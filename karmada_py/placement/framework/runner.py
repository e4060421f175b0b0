"""Runs a profile's plugins over the fleet: times them, contains their errors, and caches what they allow."""

import contextlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

from cachetools import LRUCache

from karmada_py.errors import PluginError
from karmada_py.placement.cache.clusters import ClusterView
from karmada_py.placement.cache.fleet import FleetCache
from karmada_py.placement.framework import metrics
from karmada_py.placement.framework.extension import (
    MAX_SCORE,
    Cacheable,
    Divide,
    Filter,
    Normalize,
    Offer,
    Rejection,
    Score,
)
from karmada_py.placement.request import Request

T = TypeVar("T")

_DELETING = Rejection("ClusterDeleting", "the cluster is being deleted")
_MAX_CACHED_ANSWERS = 2_000_000  # Entries times clusters.


class Plugin(NamedTuple):
    name: str
    instance: Any
    weight: float = 1


class Verdicts(NamedTuple):
    feasible: list[str]  # By name.
    rejections: Mapping[str, Rejection]


class PluginScores(NamedTuple):
    plugin: Plugin
    raw: Mapping[str, float]
    normalized: Mapping[str, float]


class Framework:
    def __init__(self, plugins: Sequence[Plugin]) -> None:
        self._filters = [plugin for plugin in plugins if isinstance(plugin.instance, Filter)]
        self._scorers = [plugin for plugin in plugins if isinstance(plugin.instance, Score) and plugin.weight]
        self._dividers = [plugin for plugin in plugins if isinstance(plugin.instance, Divide)]
        self._cacheable = {plugin.name for plugin in plugins if isinstance(plugin.instance, Cacheable)}
        self._normalizing = {plugin.name for plugin in plugins if isinstance(plugin.instance, Normalize)}
        self._cache = LRUCache[Hashable, Any](1)
        self._fleet_version: object = None

    @property
    def divides(self) -> bool:
        return bool(self._dividers)

    def cached(self, fleet: FleetCache, key: Hashable, compute: Callable[[], T]) -> T:
        """Remembers something that depends only on `key` and on the clusters' views."""
        if fleet.version is not self._fleet_version:
            self._cache = LRUCache(_MAX_CACHED_ANSWERS // max(len(fleet.clusters), 1))
            self._fleet_version = fleet.version
        value: T | None = self._cache.get(key)
        if value is None:
            value = self._cache[key] = compute()
        return value

    def filter(self, request: Request, fleet: FleetCache) -> Verdicts:
        with _AtPoint("Filter"):
            keys = tuple([self._cache_key(plugin, request) for plugin in self._filters])
            if None in keys:
                verdicts = self._as_stranger(request, fleet, keys)
            else:
                verdicts = self.cached(fleet, keys, partial(self._as_stranger, request, fleet, keys))
            return self._with_familiar(verdicts, request, fleet)

    def score(self, request: Request, fleet: FleetCache, feasible: Sequence[str]) -> list[PluginScores]:
        """Leaves out the plugins that gave every cluster nothing."""
        with _AtPoint("Score"):
            results = []
            for plugin in self._scorers:
                raw = self._raw_scores(plugin, request, fleet, feasible)
                if not raw:
                    continue
                with _in_plugin(plugin, "NormalizeScore"):
                    normalized = plugin.instance.normalize(raw) if plugin.name in self._normalizing else raw
                    if normalized.keys() != raw.keys() or not all(0 <= s <= MAX_SCORE for s in normalized.values()):
                        raise ValueError(f"every cluster needs a score from 0 to {MAX_SCORE}; add a normalize method")
                results.append(PluginScores(plugin, raw, normalized))
            return results

    def divide(self, request: Request, offers: Sequence[Offer], replicas: int) -> Mapping[str, int] | None:
        room = {offer.cluster.name: offer.room for offer in offers}
        for plugin in self._dividers:
            with _in_plugin(plugin, "Divide"):
                if (shares := plugin.instance.divide(request, offers, replicas)) is None:
                    continue
                within = all(type(n) is int and 0 <= n <= room.get(name, -1) for name, n in shares.items())
                if not within or sum(shares.values()) != replicas:
                    raise ValueError(f"the shares {dict(shares)} must add up to {replicas} and stay within {room}")
                return dict(shares)
        return None

    def _cache_key(self, plugin: Plugin, request: Request) -> Hashable:
        if plugin.name not in self._cacheable:
            return None
        try:
            hash(key := plugin.instance.cache_key(request))
        except Exception as error:
            raise PluginError(plugin.name, error) from error
        return plugin.name, key

    def _as_stranger(self, request: Request, fleet: FleetCache, keys: Sequence[Hashable]) -> Verdicts:
        """Judges every cluster as if the workload were in none."""
        stranger = _without_history(request)
        rejections = {name: _DELETING for name, cluster in fleet.clusters.items() if cluster.deleting}
        for plugin, key in zip(self._filters, keys, strict=True):
            if key is None:
                found = _rejections(
                    plugin, stranger, [c for name, c in fleet.clusters.items() if name not in rejections]
                )
            else:
                found = self.cached(
                    fleet, ("Filter", key), partial(_rejections, plugin, stranger, fleet.clusters.values())
                )
            rejections = found | rejections
        return Verdicts(sorted(fleet.clusters.keys() - rejections.keys()), rejections)

    def _with_familiar(self, verdicts: Verdicts, request: Request, fleet: FleetCache) -> Verdicts:
        """Asks again about the clusters that the workload is in, or is leaving."""
        names = {name for name in (*request.previous, *request.evicting) if name in fleet.clusters}
        if not names:
            return verdicts
        found = {name: _DELETING for name in names if fleet.clusters[name].deleting}
        for plugin in self._filters:
            found |= _rejections(plugin, request, [fleet.clusters[name] for name in names if name not in found])
        if all(verdicts.rejections.get(name) == found.get(name) for name in names):
            return verdicts
        rejections = {name: why for name, why in verdicts.rejections.items() if name not in names} | found
        return Verdicts(sorted(fleet.clusters.keys() - rejections.keys()), rejections)

    def _raw_scores(
        self, plugin: Plugin, request: Request, fleet: FleetCache, feasible: Sequence[str]
    ) -> dict[str, float]:
        def ask(asked: Request, names: Iterable[str]) -> dict[str, float]:
            with _in_plugin(plugin, "Score"):
                return {name: score for name in names if (score := plugin.instance.score(asked, fleet.clusters[name]))}

        if (key := self._cache_key(plugin, request)) is None:
            scores = ask(request, feasible)
        else:
            scores = self.cached(fleet, ("Score", key), lambda: ask(_without_history(request), fleet.clusters))
            if familiar := [name for name in request.previous if name in fleet.clusters]:
                scores = scores | dict.fromkeys(familiar, 0) | ask(request, familiar)
        return {name: scores.get(name, 0) for name in feasible} if scores else {}


def _without_history(request: Request) -> Request:
    return replace(request, previous={}, evicting=frozenset())


def _rejections(plugin: Plugin, request: Request, clusters: Iterable[ClusterView]) -> dict[str, Rejection]:
    with _in_plugin(plugin, "Filter"):
        judge = plugin.instance.filter
        found = {cluster.name: why for cluster in clusters if (why := judge(request, cluster)) is not None}
        distinct = {id(why): why for why in found.values()}.values()
        if not all(isinstance(why, Rejection) and all(isinstance(part, str) for part in why) for why in distinct):
            raise TypeError("filter must return a Rejection of two strings, or None")
        return found


@contextlib.contextmanager
def _in_plugin(plugin: Plugin, point: str) -> Iterator[None]:
    started = perf_counter()
    try:
        yield
    except Exception as error:
        metrics.plugin(plugin.name, point, "Error").observe(perf_counter() - started)
        raise PluginError(plugin.name, error) from error
    metrics.plugin(plugin.name, point, "Success").observe(perf_counter() - started)


class _AtPoint:
    """Times an extension point. A generator would cost as much as a cached answer does."""

    def __init__(self, point: str) -> None:
        self._point = point

    def __enter__(self) -> None:
        self._started = perf_counter()

    def __exit__(self, failure: object, *_: object) -> None:
        elapsed = perf_counter() - self._started
        metrics.extension_point(self._point, "Error" if failure else "Success").observe(elapsed)
        metrics.step(self._point).observe(elapsed)
