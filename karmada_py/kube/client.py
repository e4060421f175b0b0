"""The verbs of the Kubernetes API. Nothing here caches, and a request is sent again only if the server asks."""

import asyncio
import contextlib
import copy
import random
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self, cast

import aiohttp
import orjson

from karmada_py.api import wire
from karmada_py.api.kinds import Kind
from karmada_py.api.objects import Json, is_deleting, key_of
from karmada_py.errors import UnreachableError
from karmada_py.kube.connection import Connection
from karmada_py.kube.decoding import decode
from karmada_py.kube.errors import (
    ApiError,
    InvalidError,
    NotFoundError,
    error_from_reply,
    error_from_status,
)
from karmada_py.kube.kubeconfig import load_connection
from karmada_py.kube.stream import read_event
from karmada_py.kube.transport import Transport

JSON = "application/json"
MERGE_PATCH = "application/merge-patch+json"
JSON_PATCH = "application/json-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"

_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1,application/json"
_PAGE_SIZE = 500
_MAX_RESENDS = 10  # As in client-go.
# A quiet kind may get no bookmarks, so the server is asked to end each watch before this much silence could pass.
# Silence then means a dead connection that TCP has not noticed.
_WATCH_SILENCE_SECONDS = 90.0


class Page(NamedTuple):
    items: list[Json]
    resource_version: str


class Client:
    """Talks to one cluster. Raises ApiError when refused and UnreachableError when unanswered.

    `target` names the cluster in errors and metrics. Use it as an async context manager, or call `close`.
    """

    def __init__(self, connection: Connection, *, target: str = "the cluster", timeout: float = 30.0) -> None:
        self.connection = connection
        self._transport = Transport(connection, target)
        self._timeout = timeout
        self._fence: Callable[[], float] | None = None
        self._prefix = ""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._transport.close()

    @property
    def fence(self) -> Callable[[], float] | None:
        """The check that guards this client's writes, to pass on to the clients of other clusters."""
        return self._fence

    def fenced(self, fence: Callable[[], float] | None) -> "Client":
        """A view of this client that calls `fence` before each write.

        The fence raises FencedError to stop the write, or returns how many seconds the write may take.
        """
        view = copy.copy(self)
        view._fence = fence
        return view

    def under(self, prefix: str) -> "Client":
        """A view of this client for a cluster that the server passes requests on to, below that path."""
        view = copy.copy(self)
        view._prefix = prefix
        return view

    async def get(self, kind: Kind, name: str, namespace: str = "") -> Json | None:
        try:
            return await self.request("GET", kind.path(namespace, name))
        except NotFoundError:
            return None

    async def pages(
        self,
        kind: Kind,
        namespace: str = "",
        *,
        label_selector: str = "",
        field_selector: str = "",
        metadata_only: bool = False,
    ) -> AsyncIterator[Page]:
        """A consistent list, a page at a time, so that a caller can reduce objects before more arrive."""
        query = {"limit": str(_PAGE_SIZE), **_selectors(label_selector, field_selector)}
        accept = _METADATA.format("List") if metadata_only else JSON
        while True:
            reply = await self.request("GET", kind.path(namespace), query=query, accept=accept)
            items = reply.get("items") or []
            for item in items:  # The items of a list of a built-in kind do not say what they are.
                item["apiVersion"], item["kind"] = kind.api_version, kind.kind
            yield Page(items, reply["metadata"].get("resourceVersion", ""))
            if not reply["metadata"].get("continue"):
                return
            query["continue"] = reply["metadata"]["continue"]

    async def list_all(
        self,
        kind: Kind,
        namespace: str = "",
        *,
        label_selector: str = "",
        field_selector: str = "",
        metadata_only: bool = False,
    ) -> list[Json]:
        pages = self.pages(
            kind, namespace, label_selector=label_selector, field_selector=field_selector, metadata_only=metadata_only
        )
        return [item async for page in pages for item in page.items]

    async def watch(
        self,
        kind: Kind,
        namespace: str = "",
        *,
        resource_version: str,
        label_selector: str = "",
        field_selector: str = "",
        metadata_only: bool = False,
        on_open: Callable[[], None] = lambda: None,
    ) -> AsyncGenerator[tuple[str, Json]]:
        """(type, object) events, bookmarks included, until the server ends the watch. ERROR events are raised."""
        query = {
            "watch": "true",
            "resourceVersion": resource_version,
            "allowWatchBookmarks": "true",
            # Spread out, so watches do not all end together.
            "timeoutSeconds": str(int(_WATCH_SILENCE_SECONDS * random.uniform(0.6, 0.85))),
            **_selectors(label_selector, field_selector),
        }
        response = await self._transport.send(
            "GET",
            self._prefix + kind.path(namespace),
            query=query,
            headers={"Accept": _METADATA.format("") if metadata_only else JSON},
            body=None,
            timeout=aiohttp.ClientTimeout(connect=self._timeout, sock_read=_WATCH_SILENCE_SECONDS),
        )
        try:
            if response.status != 200:
                raise error_from_reply(response.status, await response.read(), response.headers.get("Retry-After", ""))
            on_open()
            while event := await read_event(response.content):
                type_, obj = event
                if type_ == "ERROR":
                    raise error_from_status(obj.get("code") or 500, obj)
                obj["apiVersion"], obj["kind"] = kind.api_version, kind.kind
                yield event
        except (aiohttp.ClientError, OSError) as error:
            raise self._transport.unreachable(error) from None
        finally:
            response.close()

    @contextlib.asynccontextmanager
    async def stream(
        self, path: str, *, query: Mapping[str, str], accept: str = "*/*"
    ) -> AsyncIterator[tuple[aiohttp.ClientResponse, AsyncIterator[bytes]]]:
        """The response to a GET, whatever its status, and its body as it comes. The caller limits the time."""
        timeout = aiohttp.ClientTimeout(connect=self._timeout)
        response = await self._transport.send(
            "GET", self._prefix + path, query=query, headers={"Accept": accept}, body=None, timeout=timeout
        )

        async def chunks() -> AsyncIterator[bytes]:
            try:
                async for chunk in response.content.iter_any():
                    yield chunk
            except (aiohttp.ClientError, OSError) as error:
                raise self._transport.unreachable(error) from None

        try:
            yield response, chunks()
        finally:
            response.close()

    def websocket(self, path: str) -> contextlib.AbstractAsyncContextManager[aiohttp.ClientWebSocketResponse]:
        return self._transport.websocket(self._prefix + path, self._timeout)

    async def create(self, kind: Kind, obj: Json, *, dry_run: bool = False) -> Json:
        path = kind.path(obj["metadata"].get("namespace") or "")
        return await self.request("POST", path, body=obj, query=_write_options(dry_run))

    async def update(self, kind: Kind, obj: Json, *, subresource: str = "") -> Json:
        """Replaces the object; ConflictError if its resourceVersion is stale. The cheapest write for the server."""
        return await self.request("PUT", kind.path(*key_of(obj), subresource), body=obj, query=_write_options())

    async def replace_status(self, kind: Kind, obj: Json, status: Json) -> Json:
        """As `update`, for a custom kind. The server keeps the rest anyway, and need not be made to read it."""
        metadata = {field: obj["metadata"].get(field) for field in ("namespace", "name", "resourceVersion")}
        brief = {"apiVersion": kind.api_version, "kind": kind.kind, "metadata": metadata, "status": status}
        return await self.update(kind, brief, subresource="status")

    async def save(self, kind: Kind, obj: Json) -> Json:
        """Updates an object that was read from the server, and creates one that was not."""
        return await (self.update if "resourceVersion" in obj["metadata"] else self.create)(kind, obj)

    async def apply(self, kind: Kind, obj: Json, *, subresource: str = "") -> Json:
        """Server-side apply, taking over conflicting fields. A resourceVersion or uid in `obj` is a precondition."""
        query = {**_write_options(), "force": "true"}
        path = kind.path(*key_of(obj), subresource)
        return await self.request("PATCH", path, body=obj, query=query, content_type=APPLY_PATCH)

    async def patch(
        self, kind: Kind, name: str, namespace: str, patch: Json | Sequence[Json], *, subresource: str = ""
    ) -> Json:
        """A dict is a merge patch, whose resourceVersion or uid is a precondition; a list is a JSON Patch."""
        content_type = MERGE_PATCH if isinstance(patch, dict) else JSON_PATCH
        path = kind.path(namespace, name, subresource)
        return await self.request("PATCH", path, body=patch, query=_write_options(), content_type=content_type)

    async def amend(self, kind: Kind, obj: Json, patch: Json, *, subresource: str = "") -> Json:
        """A merge patch of this very version of the object: ConflictError if it has changed since it was read."""
        namespace, name = key_of(obj)
        metadata = {**patch.get("metadata", {}), "resourceVersion": obj["metadata"]["resourceVersion"]}
        return await self.patch(kind, name, namespace, {**patch, "metadata": metadata}, subresource=subresource)

    async def remove_finalizer(self, kind: Kind, obj: Json, finalizer: str) -> None:
        """Raises ConflictError as `amend` does."""
        if finalizer in (finalizers := obj["metadata"].get("finalizers", ())):
            with contextlib.suppress(NotFoundError):
                await self.amend(kind, obj, {"metadata": {"finalizers": [f for f in finalizers if f != finalizer]}})

    async def delete(
        self,
        kind: Kind,
        name: str,
        namespace: str = "",
        *,
        uid: str | None = None,
        resource_version: str | None = None,
        grace_period_seconds: int | None = None,
    ) -> Json | None:
        """Deletes the object and, in the background, its dependents.

        Returns None if it was gone already, else the server's reply: the object while finalizers hold it, or a Status.
        """
        options = {
            "propagationPolicy": "Background",  # The default for a Job orphans its pods.
            "preconditions": {"uid": uid, "resourceVersion": resource_version},
            "gracePeriodSeconds": grace_period_seconds,
        }
        try:
            return await self.request("DELETE", kind.path(namespace, name), body=options)
        except NotFoundError:
            return None

    async def delete_each(self, kind: Kind, objects: Iterable[Json]) -> None:
        """Deletes these very objects, and no later namesake. Those that are on their way out are left to it."""
        for obj in objects:
            if not is_deleting(obj):
                namespace, name = key_of(obj)
                await self.delete(kind, name, namespace, uid=obj["metadata"]["uid"])

    async def request(
        self,
        method: str,
        path: str,
        *,
        body: Any = None,
        query: Mapping[str, str] | None = None,
        content_type: str = JSON,
        accept: str = JSON,
        timeout: float | None = None,
    ) -> Json:
        """Any request with a JSON reply, for the subresources and routes that have no method here."""
        reply = await self.request_bytes(
            method, path, body=body, query=query, content_type=content_type, accept=accept, timeout=timeout
        )
        try:
            return cast(Json, decode(reply))
        except orjson.JSONDecodeError:
            raise UnreachableError(
                f"{self.connection.server} answered {path} with something that is not JSON"
            ) from None

    async def request_bytes(
        self,
        method: str,
        path: str,
        *,
        body: Any = None,
        query: Mapping[str, str] | None = None,
        content_type: str = JSON,
        accept: str = "*/*",
        timeout: float | None = None,
    ) -> bytes:
        headers = {"Accept": accept, "Content-Type": content_type}
        data = None if body is None else _encoded(body)
        seconds, resends = timeout or self._timeout, 0
        deadline = time.monotonic() + seconds
        while True:
            try:
                return await self._exchange(method, path, query or {}, headers, data, seconds)
            except ApiError as error:
                if (pause := error.retry_after_seconds) is None or not _may_resend(method, path, error):
                    raise
                seconds, resends = deadline - time.monotonic() - pause, resends + 1
                if seconds < 1 or resends > _MAX_RESENDS:
                    raise
            await asyncio.sleep(pause)

    async def _exchange(
        self, method: str, path: str, query: Mapping[str, str], headers: Json, data: bytes | None, seconds: float
    ) -> bytes:
        if self._fence is not None and method != "GET":
            seconds = min(seconds, self._fence())
            # So the server drops it too, should it be slow. In tenths of a second, so that the query's text recurs.
            query = {**query, "timeout": f"{max(int(seconds * 10), 1) * 100}ms"}
        timeout, path = aiohttp.ClientTimeout(total=seconds), self._prefix + path
        response = await self._transport.send(method, path, query=query, headers=headers, body=data, timeout=timeout)
        try:
            reply = await response.read()
        except (aiohttp.ClientError, OSError) as error:
            raise self._transport.unreachable(error) from None
        if response.status >= 300:
            raise error_from_reply(response.status, reply, response.headers.get("Retry-After", ""))
        return reply


def connect(kubeconfig: Path | None = None, context: str | None = None, *, target: str = "the cluster") -> Client:
    """A client for the cluster that kubectl would use with these flags."""
    return Client(load_connection(kubeconfig, context), target=target)


def _encoded(body: Any) -> bytes:
    """A plugin can put anything into an object. That is the object's fault, just as if the server had refused it."""
    try:
        return orjson.dumps(body)
    except orjson.JSONEncodeError as error:
        raise InvalidError(400, "BadRequest", f"the object cannot be written as JSON: {error}") from None


def _may_resend(method: str, path: str, error: ApiError) -> bool:
    """A write that failed with another code may have been stored, and its caller must not hear that it conflicted."""
    if path.endswith("/eviction"):  # There 429 means a disruption budget, which the caller must hear of.
        return False
    return error.code in (429, 503) or (method == "GET" and error.code >= 500)


def _selectors(label_selector: str, field_selector: str) -> dict[str, str]:
    selectors = {"labelSelector": label_selector, "fieldSelector": field_selector}
    return {name: value for name, value in selectors.items() if value}


def _write_options(dry_run: bool = False) -> dict[str, str]:
    # With no validation directive the server parses each body twice, only to word warnings that we would not read.
    options = {"fieldManager": wire.FIELD_MANAGER, "fieldValidation": "Ignore"}
    return {**options, "dryRun": "All"} if dry_run else options
