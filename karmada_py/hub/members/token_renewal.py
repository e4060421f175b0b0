"""Renews a Push member's token at half its life, if `join` issued one that expires."""

import asyncio
import base64
import logging
import time

from karmada_py.api import kinds, wire
from karmada_py.api.objects import Json, annotations_of, dig
from karmada_py.errors import KarmadaError
from karmada_py.kube import Client
from karmada_py.kube.tokens import Token
from karmada_py.member.identity import check_cluster
from karmada_py.member.link import Link

log = logging.getLogger(__name__)

_CHECK_SECONDS = 60.0


async def keep_token_renewed(link: Link) -> None:
    while True:
        try:
            if link.cluster:
                await renew_if_due(link.hub, link.member, link.cluster, time.time())
        except KarmadaError as error:
            log.warning("cannot renew a member's token", extra={"cluster": link.name, "error": str(error)})
        await asyncio.sleep(_CHECK_SECONDS)


async def renew_if_due(hub: Client, member: Client, cluster: Json, now: float) -> None:
    reference = dig(cluster, "spec", "secretRef")
    secret = await hub.get(kinds.SECRET, reference["name"], reference["namespace"]) if reference else None
    if secret is None or wire.RENEW_TOKEN not in annotations_of(secret):  # Or someone else rotates it.
        return
    token = Token.read(base64.b64decode(dig(secret, "data", "token", default="")).decode(errors="replace"))
    if token and token.is_due(now):
        await check_cluster(member, cluster)
        renewed = base64.b64encode((await token.successor(member)).encode()).decode()
        await hub.amend(kinds.SECRET, secret, {"data": {"token": renewed}})
