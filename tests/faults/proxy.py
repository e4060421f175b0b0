"""A loopback proxy in front of a member's API server, which can be told to misbehave."""

import asyncio
import contextlib
import ssl

import aiohttp
from aiohttp import web

from karmada_py.runtime.server import Address, serving
from karmada_py.sandbox.folder import LOOPBACK

MODES = ("slow", "silent", "401", "429", "500", "drop-replies")


class Proxy:
    def __init__(self, plane):
        self.mode = None
        self._plane = plane
        self._upstream_tls = ssl.create_default_context(cafile=plane.authority.certificate)

    @contextlib.asynccontextmanager
    async def serving(self):
        pair, tls = self._plane.authority.issue("apiserver"), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(pair.certificate, pair.key)
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._relay)
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout()) as self._session,
            serving(app, Address(LOOPBACK, 0), tls=tls) as bound,
        ):
            yield f"https://{bound}"

    async def _relay(self, request):
        mode = self.mode
        if mode == "slow":
            await asyncio.sleep(1.5)
        if mode in ("401", "429", "500"):
            return web.json_response({"kind": "Status", "message": "injected"}, status=int(mode))
        while mode == "silent" == self.mode:  # noqa: ASYNC110
            await asyncio.sleep(0.1)
        headers = {
            name: request.headers[name]
            for name in ("Authorization", "Accept", "Content-Type")
            if name in request.headers
        }
        with contextlib.suppress(aiohttp.ClientError, OSError):
            async with self._session.request(
                request.method,
                self._plane.url + request.raw_path,
                headers=headers,
                data=await request.read(),
                ssl=self._upstream_tls,
            ) as upstream:
                if mode != "drop-replies" or request.method == "GET":
                    response = web.StreamResponse(status=upstream.status)
                    await response.prepare(request)
                    async for chunk in upstream.content.iter_any():
                        await response.write(chunk)
                    return response
        if request.transport:
            request.transport.abort()
        return web.Response(status=502)
