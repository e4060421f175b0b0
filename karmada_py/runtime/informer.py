"""A cache of one kind that follows the API server through disconnects and expired versions.

It lists in pages and then watches, which works on every etcd. Objects are reduced as they arrive, so memory follows
what a controller needs and not what the server stores.
"""

import asyncio
import contextlib
import logging
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, KeysView
from typing import Any, Generic, TypeAlias, TypeVar, cast

import lz4.block
import orjson
import tenacity

from karmada_py.api.kinds import Kind
from karmada_py.api.objects import Json, Key, key_of
from karmada_py.errors import KarmadaError
from karmada_py.kube import ApiError, Client, GoneError, NotFoundError
from karmada_py.runtime.liveness import must_end
from karmada_py.runtime.process import stop

log = logging.getLogger(__name__)

T = TypeVar("T")
Handler: TypeAlias = Callable[[Key, T | None, T | None], None]
"""Called with (key, old, new) after the cache changed; None means absent. It must not block or change its arguments."""

_LAST_RETRY_SECONDS = 5.0
_RETRY_PAUSE = tenacity.wait_random_exponential(multiplier=0.2, min=0.1, max=_LAST_RETRY_SECONDS)
_ABSENT_KIND_RETRY_SECONDS = 10.0
_SAMPLE_BYTES = 8192


class Index(Generic[T]):
    """Finds the keys of cached objects by values derived from them."""

    def __init__(self, values_of: Callable[[T], Iterable[Hashable]]) -> None:
        self._values_of = values_of
        self._keys: dict[Hashable, set[Key]] = {}

    def __getitem__(self, value: Hashable) -> list[Key]:
        return sorted(self._keys.get(value, ()))

    def values(self) -> KeysView[Hashable]:
        return self._keys.keys()

    def count(self, value: Hashable) -> int:
        return len(self._keys.get(value, ()))

    def update(self, key: Key, old: T | None, new: T | None) -> None:
        before = set() if old is None else set(self._values_of(old))
        after = set() if new is None else set(self._values_of(new))
        for value in before - after:
            self._keys[value].discard(key)
            if not self._keys[value]:
                del self._keys[value]
        for value in after - before:
            self._keys.setdefault(value, set()).add(key)


class Informer(Generic[T]):
    """Holds `reduce(object)` for each object. `reduce` may return None to leave an object out.

    With `optional`, a kind that the server does not serve counts as empty, and is picked up when it appears.
    """

    def __init__(
        self,
        client: Client,
        kind: Kind,
        *,
        reduce: Callable[[Json], T | None],
        namespace: str = "",
        label_selector: str = "",
        field_selector: str = "",
        metadata_only: bool = False,
        optional: bool = False,
    ) -> None:
        self.kind = kind
        self.synced = asyncio.Event()  # Set once the cache has been complete. Before that, absence means nothing.
        self.error: KarmadaError | None = None  # Why the cache is not following the server, if it is not.
        self.watching = False  # Whether a watch is open, so that a change arrives as it happens.
        self.on_refused: Callable[[], None] = lambda: None  # Told when the server begins to say no for good.
        self._client = client
        self._reduce = reduce
        self._optional = optional
        self._scope: dict[str, Any] = {
            "namespace": namespace,
            "label_selector": label_selector,
            "field_selector": field_selector,
            "metadata_only": metadata_only,
        }
        self._stored: dict[Key, Any] = {}
        self._handlers: list[Handler[T]] = []
        self._version = ""  # Where the watch stands. Empty when a list is due.
        self._reached = 0  # Where it last stood, while a list is due.
        self._ahead: dict[Key, int] = {}  # Versions from `observe` that the watch has yet to reach.
        self._listed: set[Key] = set()  # What the list in progress has given so far, as of `_list_version`.
        self._list_version = 0
        self._reconnecting: asyncio.Future[None] | None = None
        self._relist_waiters: list[asyncio.Future[None]] = []

    def get(self, key: Key) -> T | None:
        stored = self._stored.get(key)
        return None if stored is None else self._unpack(stored)

    def keys(self) -> KeysView[Key]:
        return self._stored.keys()

    def values(self) -> Iterator[T]:
        return (self._unpack(stored) for stored in list(self._stored.values()))

    def items(self) -> Iterator[tuple[Key, T]]:
        return ((key, self._unpack(stored)) for key, stored in list(self._stored.items()))

    def __contains__(self, key: Key) -> bool:
        return key in self._stored

    def __len__(self) -> int:
        return len(self._stored)

    def subscribe(self, handler: Handler[T], *, replay: Iterable[Key] | None = None) -> Callable[[], None]:
        """Calls the handler for what is cached now and for every later change. Returns a way to unsubscribe.

        Reading a large cache takes seconds, so `replay` can name the cached objects that the handler needs.
        """
        self._handlers.append(handler)
        for key in list(self._stored if replay is None else replay):
            self._call(handler, key, None, self.get(key))
        return lambda: self._handlers.remove(handler)

    def index(self, values_of: Callable[[T], Iterable[Hashable]]) -> Index[T]:
        """An index that lives as long as the informer. Make it before subscribing the handlers that read it."""
        index = Index(values_of)
        self.subscribe(index.update)
        return index

    def observe(self, obj: Json) -> None:
        """Takes in the reply to one of our own writes, so that the next reconcile does not act on an older copy."""
        version, key = version_of(obj), key_of(obj)
        listed_at = self._list_version if key in self._listed else 0
        if version > max(self._ahead.get(key, 0), _number(self._version) or self._reached, listed_at):
            self._ahead[key] = version
            self._take(key, obj)

    def reconnect(self) -> None:
        """Drops the watch, or the wait before a retry, and goes on at once from where it stood."""
        if self._reconnecting is not None:
            self._reconnecting.cancel()

    async def refresh(self, namespace: str = "") -> None:
        """Returns once the cache holds everything that the server held at the time of the call.

        With a namespace, only that is read and the watch goes on, so the cache may still hold what has been deleted.
        """
        if namespace and self.synced.is_set():
            scope: dict[str, Any] = {**self._scope, "namespace": namespace}
            async for page in self._client.pages(self.kind, **scope):
                for obj in page.items:
                    self.observe(obj)
            return
        listed = asyncio.get_running_loop().create_future()
        self._relist_waiters.append(listed)
        self.reconnect()
        with must_end(f"listing {self.kind.plural}"):
            await listed

    async def run(self) -> None:
        """Follows the server until cancelled. Failures show in `error` and are retried."""
        while True:
            following = asyncio.create_task(self._follow())
            self._reconnecting = asyncio.get_running_loop().create_future()
            try:
                await asyncio.wait([following, self._reconnecting], return_when=asyncio.FIRST_COMPLETED)
            finally:
                await stop(following)
            if not following.cancelled():
                following.result()

    async def _follow(self) -> None:
        until_it_works = tenacity.AsyncRetrying(retry=tenacity.retry_if_not_result(bool), wait=self._pause)
        while True:
            await until_it_works(self._follow_once)

    def _pause(self, state: tenacity.RetryCallState) -> float:
        asked = self.error.retry_after_seconds if isinstance(self.error, ApiError) else None
        return max(_RETRY_PAUSE(state), asked or 0)

    async def _follow_once(self) -> bool:
        try:
            if not self._version or self._relist_waiters:
                await self._list()
            if self._version:
                return await self._watch()
            self.error = None
            await asyncio.sleep(_ABSENT_KIND_RETRY_SECONDS)
            return True
        except KarmadaError as error:
            self._note_failure(error)
            return False
        finally:
            self.watching = False

    def _note_failure(self, error: KarmadaError) -> None:
        if isinstance(error, GoneError | NotFoundError):
            self._lose_place()
        elif isinstance(error, ApiError) and error.code == 504:  # A version from the future, as after a restore.
            self._version, self._reached = "", 0
        if self.error is None and not isinstance(error, GoneError):
            log.warning("cannot follow a kind; retrying", extra={"kind": self.kind.kind, "error": str(error)})
        earlier, self.error = self.error, error
        if _is_refusal(error) and not _is_refusal(earlier):
            self.on_refused()

    def _lose_place(self) -> None:
        self._version, self._reached = "", _number(self._version) or self._reached

    async def _list(self) -> None:
        waiters = list(self._relist_waiters)
        self._lose_place()
        version = ""
        self._ahead.clear()
        self._listed.clear()
        try:
            version = await self._take_pages()
        except NotFoundError:
            if not self._optional:
                raise
        self._version, listed, self._listed = version, self._listed, set()
        self._ahead = {key: ahead for key, ahead in self._ahead.items() if ahead > _number(version)}
        for key in self._stored.keys() - listed - self._ahead.keys():
            self._take(key, None)
        self.synced.set()
        for waiter in waiters:
            self._relist_waiters.remove(waiter)
            if not waiter.done():
                waiter.set_result(None)

    async def _take_pages(self) -> str:
        """Returns the list's version. The server reads each page while we take in the one before."""
        pages, version = self._client.pages(self.kind, **self._scope), ""
        coming = asyncio.ensure_future(anext(pages, None))
        try:
            while page := await coming:
                coming = asyncio.ensure_future(anext(pages, None))
                await asyncio.sleep(0)
                version, self._list_version = page.resource_version, _number(page.resource_version)
                for obj in page.items:
                    self._listed.add(key := key_of(obj))
                    if self._ahead.get(key, 0) <= self._list_version:
                        self._take(key, obj)
        finally:
            coming.cancel()
        return version

    async def _watch(self) -> bool:
        """Follows one watch to its end, and says whether it worked: something came, or it lasted."""
        started_at, started = self._version, time.monotonic()
        watch = self._client.watch(self.kind, resource_version=self._version, on_open=self._opened, **self._scope)
        async with contextlib.aclosing(watch) as events:
            async for type_, obj in events:
                self._version = obj["metadata"]["resourceVersion"]
                if type_ == "BOOKMARK":
                    continue
                key = key_of(obj)
                if type_ == "DELETED":
                    if self._ahead.get(key, 0) <= version_of(obj):
                        self._ahead.pop(key, None)
                        self._take(key, None)
                elif not self._is_behind(key, obj):
                    self._take(key, obj)
        return self._version != started_at or time.monotonic() - started > _LAST_RETRY_SECONDS

    def _opened(self) -> None:
        self.watching, self.error = True, None

    def _is_behind(self, key: Key, obj: Json) -> bool:
        """Whether `observe` has already given us this version of the object, or a later one."""
        ahead = self._ahead.get(key)
        if ahead is None:
            return False
        if version_of(obj) >= ahead:
            del self._ahead[key]
        return version_of(obj) <= ahead

    def _take(self, key: Key, obj: Json | None) -> None:
        try:
            new = None if obj is None else self._reduce(obj)
            if (old := self.get(key)) == new:
                return
            after = None if new is None else self._pack(new)
        except Exception:
            # What we knew of it stays: an object that we cannot read has not gone away.
            log.exception("cannot read an object", extra={"kind": self.kind.kind, "object": str(key)})
            return
        if after is None:
            del self._stored[key]
        else:
            self._stored[key] = after
        for handler in tuple(self._handlers):
            self._call(handler, key, old, new)

    def _call(self, handler: Handler[T], key: Key, old: T | None, new: T | None) -> None:
        try:
            handler(key, old, new)
        except Exception:
            log.exception("a change handler failed", extra={"kind": self.kind.kind, "object": str(key)})

    def _pack(self, value: T) -> Any:
        return value

    def _unpack(self, stored: Any) -> T:
        return cast(T, stored)


def without_managed_fields(obj: Json) -> Json:
    """Drops `managedFields`, half of most objects. An update that omits them leaves the server's as they are."""
    obj["metadata"].pop("managedFields", None)
    return obj


class ObjectInformer(Informer[Json]):
    """Holds whole objects as compressed JSON: a fiftieth of the memory of dicts, and nothing for the collector to walk.

    Objects of one kind are much alike, so each is compressed against an earlier one, which is renewed ever more rarely.
    Each read gives a fresh copy, which the caller may change.
    """

    def __init__(
        self,
        client: Client,
        kind: Kind,
        *,
        reduce: Callable[[Json], Json | None] = without_managed_fields,
        **scope: Any,
    ) -> None:
        super().__init__(client, kind, reduce=reduce, **scope)
        self._sample, self._packed = b"", 0

    def _pack(self, value: Json) -> tuple[bytes, bytes]:
        text = orjson.dumps(value)
        self._packed += 1
        if self._packed.bit_count() == 1:
            self._sample = bytes(memoryview(text)[:_SAMPLE_BYTES])
        return lz4.block.compress(text, dict=self._sample), self._sample

    def _unpack(self, stored: tuple[bytes, bytes]) -> Json:
        obj: Json = orjson.loads(lz4.block.decompress(stored[0], dict=stored[1]))
        return obj


async def wait_synced(*informers: Informer[Any]) -> None:
    for informer in informers:
        await informer.synced.wait()


def _is_refusal(error: KarmadaError | None) -> bool:
    return isinstance(error, ApiError) and not error.is_transient and not isinstance(error, GoneError)


def version_of(obj: Json) -> int:
    return _number(obj["metadata"].get("resourceVersion") or "")


def _number(version: str) -> int:
    """Resource versions of one kind are ordered integers on every etcd-backed server. Others give 0: never ahead."""
    return int(version) if version.isdigit() else 0
