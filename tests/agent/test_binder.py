"""What the binder concludes from answers that a real server gives too rarely to wait for."""

import pytest

from karmada_py.agent.node_scheduler.binder import Binder
from karmada_py.errors import UnreachableError
from karmada_py.kube import ApiError, ConflictError, ForbiddenError
from tests.nodes.bench import Bench
from tests.support.builders import node, pod

LOST, BUSY = UnreachableError("no reply"), ApiError(503, "", "busy")
CONFLICT, FORBIDDEN = ConflictError(409, "", "already assigned"), ForbiddenError(403, "", "denied")
BOUND, UNBOUND = pod("ours", node="a"), pod("ours")


class Script:
    def __init__(self, answers):
        self.answers = list(answers)

    async def get(self, *_, **__):
        if isinstance(answer := self.answers.pop(0), Exception):
            raise answer
        return answer

    request_bytes = get


async def bind(*answers):
    bench, script = Bench(node("a"), pod("ours", cpu=1)), Script(answers)
    await Binder(script, bench.cluster, is_live=lambda: True).bind(*bench.decide())
    return script.answers


@pytest.mark.parametrize("answers", [(LOST, CONFLICT, BUSY, BOUND), (LOST, FORBIDDEN, BOUND), (BUSY, LOST, b"")])
async def test_a_bind_that_landed_is_never_given_up(answers):
    assert await bind(*answers) == []


@pytest.mark.parametrize("answers", [(FORBIDDEN,), (LOST, FORBIDDEN, LOST, UNBOUND)])
async def test_a_refusal_stands_once_the_pod_is_known_to_be_unbound(answers):
    with pytest.raises(ForbiddenError):
        await bind(*answers)
