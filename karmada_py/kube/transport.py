"""One authenticated HTTP session with an API server. It knows nothing of kinds."""

import asyncio
import contextlib
import os
import ssl
import time
from collections.abc import AsyncIterator, Mapping
from functools import cache, lru_cache
from typing import Any
from urllib.parse import urlencode

import aiohttp
from prometheus_client import Counter, Histogram
from yarl import URL

from karmada_py.errors import KarmadaError, UnreachableError
from karmada_py.kube.connection import Connection, Credentials
from karmada_py.kube.proxies import proxy_for

_CREDENTIAL_RETRY_SECONDS = 60.0
_CREDENTIAL_TIMEOUT_SECONDS = 120.0  # A plugin may be waiting for someone to log in.

_REQUESTS = Counter("karmada_py_api_requests_total", "Requests sent to API servers.", ["target", "method", "code"])
_LATENCY = Histogram(
    "karmada_py_api_request_duration_seconds",
    "Time until an API server began to answer.",
    ["target"],
    buckets=(0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30),
)


_requests = cache(_REQUESTS.labels)  # Looking a series up costs more than counting.


@lru_cache(maxsize=256)
def _query_text(*pairs: tuple[str, str]) -> str:
    return f"?{urlencode(pairs)}" if pairs else ""


class Transport:
    def __init__(self, connection: Connection, target: str) -> None:
        self.connection = connection
        self.target = target
        self._session: aiohttp.ClientSession | None = None
        self._proxy: str | None = None
        self._identity: tuple[Credentials, ssl.SSLContext] | None = None
        self._identity_expires = 0.0
        self._loading = asyncio.Lock()
        self._latency = _LATENCY.labels(target)

    async def send(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, str],
        headers: Mapping[str, str],
        body: bytes | None,
        timeout: aiohttp.ClientTimeout,
    ) -> aiohttp.ClientResponse:
        """The response, with its body unread. A 401 is tried once more if the credentials have changed meanwhile."""
        url = URL(self.connection.server + path + _query_text(*query.items()), encoded=True)
        credentials, tls = await self._current_identity()
        response = await self._send_once(method, url, headers, body, timeout, credentials, tls)
        if response.status == 401:
            self._identity_expires = 0.0
            renewed, tls = await self._current_identity()
            if renewed != credentials:
                response.release()
                response = await self._send_once(method, url, headers, body, timeout, renewed, tls)
        return response

    @contextlib.asynccontextmanager
    async def websocket(self, path: str, seconds: float) -> AsyncIterator[aiohttp.ClientWebSocketResponse]:
        """`seconds` limits the opening, and is the time between pings."""
        url, identity = URL(self.connection.server + path, encoded=True), await self._current_identity()
        try:
            async with asyncio.timeout(seconds):
                socket = await self._opened().ws_connect(url, heartbeat=seconds, **self._way(url, {}, *identity))
        except (aiohttp.ClientError, OSError) as error:
            raise self.unreachable(error) from None
        try:
            yield socket
        finally:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await socket.close()

    def unreachable(self, error: Exception) -> UnreachableError:
        cause = "no answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
        if isinstance(error, aiohttp.ClientResponseError):  # Its text holds the proxy's URL, and so its password.
            cause = f"{error.status} {error.message}"
        elif isinstance(error, aiohttp.ClientPayloadError):
            cause = "the answer was cut off"
        elif type(error) is aiohttp.ClientConnectorError:  # Its text holds memory addresses.
            cause = os.strerror(error.errno) if error.errno else "the connection was cut off"
        return UnreachableError(f"cannot reach {self.target} at {self.connection.server}: {cause}")

    async def close(self) -> None:
        if self._session is not None:
            await self._session.close()

    async def _send_once(
        self,
        method: str,
        url: URL,
        headers: Mapping[str, str],
        body: bytes | None,
        timeout: aiohttp.ClientTimeout,
        credentials: Credentials,
        tls: ssl.SSLContext,
    ) -> aiohttp.ClientResponse:
        started, code = time.monotonic(), "error"
        try:
            response = await self._opened().request(
                method,
                url,
                data=body,
                timeout=timeout,
                allow_redirects=False,
                **self._way(url, headers, credentials, tls),
            )
            code = str(response.status)
            return response
        except (aiohttp.ClientError, OSError) as error:
            raise self.unreachable(error) from None
        finally:
            _requests(self.target, method, code).inc()
            self._latency.observe(time.monotonic() - started)

    def _opened(self) -> aiohttp.ClientSession:
        if self._session is None:
            self._proxy = proxy_for(self.connection)
            self._session = aiohttp.ClientSession(
                # No limit: watches hold connections for long, and the workers bound the rest.
                connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=60),
                cookie_jar=aiohttp.DummyCookieJar(),
                headers={"User-Agent": "karmada-py", "Accept-Encoding": "identity"},
            )
        return self._session

    def _way(
        self, url: URL, headers: Mapping[str, str], credentials: Credentials, tls: ssl.SSLContext
    ) -> dict[str, Any]:
        all_headers = [*headers.items(), *credentials.impersonation]
        if credentials.authorization and url.scheme == "https":  # Like kubectl, never in the clear.
            all_headers.append(("Authorization", credentials.authorization))
        return {
            "headers": all_headers,
            "ssl": tls,
            "server_hostname": self.connection.server_name or None,
            "proxy": self._proxy,
            "proxy_headers": self.connection.proxy_headers or None,
        }

    async def _current_identity(self) -> tuple[Credentials, ssl.SSLContext]:
        if self._identity is not None and time.monotonic() < self._identity_expires:
            return self._identity
        async with self._loading:
            if self._identity is None or time.monotonic() >= self._identity_expires:
                try:
                    self._identity = await self._load_identity()
                    lifetime = self._identity[0].lifetime_seconds
                except KarmadaError:
                    if self._identity is None:
                        raise
                    # A file that is being rotated can be missing for a moment; what we hold may still be good.
                    lifetime = _CREDENTIAL_RETRY_SECONDS
                self._identity_expires = time.monotonic() + lifetime
            return self._identity

    async def _load_identity(self) -> tuple[Credentials, ssl.SSLContext]:
        try:
            async with asyncio.timeout(_CREDENTIAL_TIMEOUT_SECONDS):
                credentials = await self.connection.credentials()
        except TimeoutError:
            raise UnreachableError(f"the credentials for {self.target} did not load in time") from None
        if self._identity is not None and self._identity[0].certificate_pem == credentials.certificate_pem:
            return credentials, self._identity[1]  # A new context would abandon the pooled connections.
        return credentials, self.connection.tls_context(credentials)
