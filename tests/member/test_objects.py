"""The caches of what we manage in a member."""

import asyncio

from karmada_py.api import kinds
from karmada_py.api.objects import Key, key_of
from karmada_py.kube import ForbiddenError, connect
from karmada_py.member.apply.marks import marked
from karmada_py.member.apply.objects import ManagedObjects
from tests.support.builders import obj
from tests.support.tasks import running
from tests.support.waiting import eventually_async


async def test_works_are_told_when_their_kind_can_no_longer_be_watched(bare_member, member_namespace, monkeypatch):
    settings, told, revoked = obj(kinds.CONFIG_MAP, "settings", member_namespace), [], asyncio.Event()

    async def watch(*_, **__):
        await revoked.wait()
        raise ForbiddenError(403, "Forbidden", "no watching")
        yield

    async def follow():
        async with objects.tasks:
            await objects.get(kinds.CONFIG_MAP, key_of(settings))

    async with connect(bare_member.kubeconfig) as client:
        await client.apply(kinds.CONFIG_MAP, marked(settings, Key(member_namespace, "work")))
        monkeypatch.setattr(client, "watch", watch)
        objects = ManagedObjects(client, member_namespace, lambda work, _gone: told.append(work))
        async with running(follow()):
            await eventually_async(lambda: told == ["work"] and objects.is_following(kinds.CONFIG_MAP))
            revoked.set()
            await eventually_async(lambda: told == ["work"] * 2)
            assert not objects.is_following(kinds.CONFIG_MAP)
