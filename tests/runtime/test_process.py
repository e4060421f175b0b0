import asyncio
import gc

import pytest

from karmada_py.runtime.process import run_command


async def fail(error):
    raise error


@pytest.mark.parametrize(("as_task", "is_logged"), [(False, False), (True, True)])
def test_a_handshake_that_nobody_awaits_is_reset_quietly_and_a_lost_task_is_not(as_task, is_logged, caplog):
    async def main():
        if as_task:
            await asyncio.wait([asyncio.create_task(fail(ConnectionResetError()))])
        else:
            asyncio.get_running_loop().create_future().set_exception(ConnectionResetError())
        gc.collect()

    run_command(main())
    gc.collect()
    assert ("never retrieved" in caplog.text) is is_logged
