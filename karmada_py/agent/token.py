"""Keeps a Pull agent's hub token alive: it asks for a new one at half its life, and keeps that in the member.

The file that it was given may be read-only, and will have expired by some later restart.
"""

import asyncio
import base64
import logging
import time
from typing import NamedTuple

import orjson

from karmada_py.api import kinds, wire
from karmada_py.api.names import execution_namespace
from karmada_py.api.objects import Key, dig
from karmada_py.errors import KarmadaError
from karmada_py.kube import Client, Credentials
from karmada_py.kube.connection import CredentialSource

log = logging.getLogger(__name__)

_CHECK_SECONDS = 60.0


class Token(NamedTuple):
    issued: float
    expires: float
    account_uid: str
    text: str

    @classmethod
    def read(cls, text: str) -> "Token | None":
        """None for anything but an expiring ServiceAccount token."""
        try:
            claims = orjson.loads(base64.urlsafe_b64decode(text.split(".")[1] + "=="))
            return cls(claims["iat"], claims["exp"], claims["kubernetes.io"]["serviceaccount"]["uid"], text)
        except (LookupError, TypeError, ValueError):
            return None

    def __repr__(self) -> str:
        return f"Token(expires={self.expires})"


class TokenKeeper:
    def __init__(self, cluster: str, given: CredentialSource, member: Client, secret_namespace: str) -> None:
        self._cluster = cluster
        self._given = given
        self._member = member
        self._secret = Key(secret_namespace, f"karmada-py-agent-{cluster}-token")
        self._renewed: Token | None = None

    async def credentials(self) -> Credentials:
        token = await self._newest()
        return Credentials.bearer(token.text) if token else await self._given()

    async def load(self) -> None:
        secret = await self._member.get(kinds.SECRET, self._secret.name, self._secret.namespace)
        if stored := dig(secret, "data", "token"):
            self._renewed = Token.read(base64.b64decode(stored).decode(errors="replace"))

    async def run(self, hub: Client) -> None:
        while True:
            try:
                await self.renew_if_due(hub, time.time())
            except KarmadaError as error:
                log.warning("cannot renew the hub token", extra={"error": str(error)})
            await asyncio.sleep(_CHECK_SECONDS)

    async def renew_if_due(self, hub: Client, now: float) -> None:
        if (token := await self._newest()) is None or now < (token.issued + token.expires) / 2:
            return
        path = kinds.SERVICE_ACCOUNT.path(execution_namespace(self._cluster), wire.AGENT_SERVICE_ACCOUNT, "token")
        issued = await hub.request(
            "POST", path, body={"spec": {"expirationSeconds": int(token.expires - token.issued)}}
        )
        data = {"token": base64.b64encode(issued["status"]["token"].encode()).decode()}
        await self._member.apply(
            kinds.SECRET, {"apiVersion": "v1", "kind": "Secret", "metadata": self._secret._asdict(), "data": data}
        )
        self._renewed = Token.read(issued["status"]["token"])

    async def _newest(self) -> Token | None:
        """A token of another account was revoked when the given one was issued."""
        given = Token.read((await self._given()).authorization.removeprefix("Bearer "))
        return (
            max(given, self._renewed)
            if given and self._renewed and given.account_uid == self._renewed.account_uid
            else given
        )
