import pytest
from prometheus_client import REGISTRY

from karmada_py.api import kinds
from karmada_py.api.kinds import Kind
from karmada_py.api.objects import Key
from karmada_py.kube import connect
from karmada_py.runtime.informer import Informer, ObjectInformer
from tests.support.tasks import running
from tests.support.waiting import eventually_async

WIDGET = Kind("absent.example.test/v1", "Widget", "widgets")


@pytest.fixture
async def client(bare_member):
    async with connect(bare_member.kubeconfig) as client:
        yield client


@pytest.fixture
def put(client, member_namespace):
    async def put(name, value):
        metadata = {"namespace": member_namespace, "name": name}
        obj = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"value": value}}
        return await client.apply(kinds.CONFIG_MAP, obj)

    return put


@pytest.fixture
def values(client, member_namespace):
    """An informer of ConfigMaps' values, which cannot read one whose value is no number."""
    return Informer(client, kinds.CONFIG_MAP, namespace=member_namespace, reduce=lambda obj: int(obj["data"]["value"]))


def changes_of(informer):
    changes = []
    informer.subscribe(lambda key, old, new: changes.append((key.name, old, new)))
    return changes


async def test_handlers_see_what_exists_and_then_each_change(client, member_namespace, put, values):
    await put("a", "1")
    changes = changes_of(values)
    async with running(values.run()):
        await values.synced.wait()
        await put("a", "2")
        await client.delete(kinds.CONFIG_MAP, "a", member_namespace)
        await eventually_async(lambda: changes == [("a", None, 1), ("a", 1, 2), ("a", 2, None)])


async def test_a_relist_reports_what_was_missed(client, member_namespace, put, values):
    await put("gone", "1")
    async with running(values.run()):
        await values.synced.wait()
    await client.delete(kinds.CONFIG_MAP, "gone", member_namespace)
    await put("new", "2")
    changes = changes_of(values)
    async with running(values.run()):
        await values.refresh()
    assert changes == [("gone", None, 1), ("new", None, 2), ("gone", 1, None)]


async def test_our_own_write_is_not_undone_by_older_events(member_namespace, put, values):
    async with running(values.run()):
        await values.synced.wait()
    await put("a", "1")
    values.observe(await put("a", "2"))
    changes = changes_of(values)
    await put("a", "3")
    async with running(values.run()):
        await eventually_async(lambda: changes == [("a", None, 2), ("a", 2, 3)])


async def test_our_own_write_shows_at_once_during_a_relist_and_the_older_list_does_not_undo_it(
    client, member_namespace, put, values, monkeypatch
):
    real_pages, stale = client.pages, await put("others", "1")
    await put("others", "2")
    await put("changed", "1")

    async def pages(*arguments, **options):
        async for page in real_pages(*arguments, **options):
            for name in ("changed", "created"):
                values.observe(await put(name, "5"))
                assert values.get(Key(member_namespace, name)) == 5
            yield page
        await eventually_async(lambda: Key(member_namespace, "others") in values)
        values.observe(stale)

    monkeypatch.setattr(client, "pages", pages)
    changes = changes_of(values)
    async with running(values.run()):
        await values.synced.wait()
    assert changes == [("changed", None, 5), ("created", None, 5), ("others", None, 2)]


async def test_a_late_reply_brings_nothing_back_while_a_list_is_due(client, member_namespace, put, values, monkeypatch):
    late, real_pages = await put("a", "1"), client.pages
    await client.delete(kinds.CONFIG_MAP, "a", member_namespace)
    await put("b", "2")
    changes = changes_of(values)

    def pages(*arguments, **options):
        values.observe(late)
        return real_pages(*arguments, **options)

    async with running(values.run()):
        await eventually_async(lambda: changes)
        monkeypatch.setattr(client, "pages", pages)
        await values.refresh()
    assert [name for name, *_ in changes] == ["b"]


async def test_an_object_that_cannot_be_read_has_not_gone_and_stops_no_other(member_namespace, put, values):
    await put("a", "1")
    async with running(values.run()):
        await values.synced.wait()
        await put("a", "garbage")
        await put("b", "2")
        await eventually_async(lambda: values.get(Key(member_namespace, "b")))
    assert values.get(Key(member_namespace, "a")) == 1


async def test_a_quiet_kind_is_not_taken_for_a_dead_connection(values, monkeypatch, caplog):
    def watches():
        labels = {"target": "the cluster", "method": "GET", "code": "200"}
        return REGISTRY.get_sample_value("karmada_py_api_requests_total", labels)

    monkeypatch.setattr("karmada_py.kube.client._WATCH_SILENCE_SECONDS", 2)
    async with running(values.run()):
        await values.synced.wait()
        before = watches()
        await eventually_async(lambda: watches() >= before + 3)
    assert not caplog.records


async def test_a_kind_that_is_not_served_is_empty_only_if_optional(client):
    optional, required = ObjectInformer(client, WIDGET, optional=True), ObjectInformer(client, WIDGET)
    async with running(optional.run(), required.run()):
        await optional.synced.wait()
        await eventually_async(lambda: required.error)
    assert not required.synced.is_set()


async def test_changes_arrive_after_the_server_restarts_and_forgets_its_history(new_plane):
    plane = new_plane(controllers=())
    async with connect(plane.kubeconfig) as client:
        names = Informer(client, kinds.NAMESPACE, reduce=lambda obj: obj["metadata"]["name"])
        async with running(names.run()):
            await names.synced.wait()
            # These block the informer, so the new watch cache starts after the write that it must find.
            plane.api.create("/api/v1/namespaces", {"metadata": {"name": "before"}})
            plane.restart()
            plane.api.create("/api/v1/namespaces", {"metadata": {"name": "after"}})
            await eventually_async(lambda: {"before", "after"} <= set(names.values()))
