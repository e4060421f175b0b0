import asyncio

import uvloop
from hypothesis import given
from hypothesis import strategies as st

from karmada_py.runtime.controller import Controller
from karmada_py.runtime.queue import WorkQueue
from tests.support.tasks import running
from tests.support.waiting import eventually_async


def drain(queue):
    order = []
    while queue:
        order.append(queue.take())
        queue.done(order[-1])
    return order


@given(st.lists(st.tuples(st.integers(0, 20), st.sampled_from("abc"))))
def test_each_added_key_comes_out_once(added):
    queue = WorkQueue()
    for key, flow in added:
        queue.add(key, flow)
    assert sorted(drain(queue)) == sorted({key for key, _ in added})
    assert not queue


def test_a_key_added_while_it_is_worked_on_waits_for_that_to_end():
    queue = WorkQueue()
    queue.add("a")
    queue.add(queue.take())
    assert not queue
    queue.done("a")
    assert drain(queue) == ["a"]


def test_a_change_behind_a_burst_is_served_within_a_few_turns():
    queue = WorkQueue()
    for number in range(1000):
        queue.add(number, "busy")
    queue.add("same namespace", "busy")
    queue.add("other namespace", "quiet")
    assert {"same namespace", "other namespace"} <= set(drain(queue)[:5])


async def test_a_key_that_raises_is_retried_and_holds_up_no_other():
    attempts = []

    async def reconcile(key):
        attempts.append(key)
        if key == "bad" and attempts.count(key) < 3:
            raise ValueError("boom")

    controller = Controller("test", reconcile, workers=1)
    controller.add("bad")
    controller.add("good")
    async with running(controller.run()):
        await eventually_async(lambda: attempts == ["bad", "good", "bad", "bad"])


async def test_a_reconciler_can_ask_to_be_called_again():
    again = asyncio.Event()
    delays = [None, 0.01]

    async def reconcile(_):
        if len(delays) == 1:
            again.set()
        return delays.pop()

    controller = Controller("test", reconcile)
    controller.add("key")
    async with running(controller.run()):
        await again.wait()
    assert not delays


def test_no_delay_beats_a_later_one_on_the_loop_that_we_ship():
    async def main():
        keys = asyncio.Queue()
        controller = Controller("test", keys.put)
        controller.add_after("key", 0)
        controller.add_after("key", 3600)
        async with running(controller.run()):
            return await keys.get()

    assert uvloop.run(main()) == "key"
