"""Whatever an API server would accept in one pod, group or queue, the others are still placed, at both levels."""

import contextlib

from hypothesis import given, settings
from hypothesis import strategies as st

from karmada_py.api import pods
from karmada_py.errors import InputError
from karmada_py.placement.explain import explain_stored
from tests.nodes.bench import Bench, gang, queue
from tests.placement.world import World
from tests.support.builders import AGGREGATED, DYNAMIC, deployment, node, pod, topology

MARKS = sorted({*pods.FIT_ANNOTATIONS, pods.QUEUE_NAME, pods.TASK_ROLE, "volcano.sh/task-priority", "sla-waiting-time"})
RESOURCES = sorted({"cpu", "memory", "example.com/rare", pods.GPU, *pods.PER_CARD_RESOURCES})
amounts = st.sampled_from(["0", "1", "2", "100", "1n", "2147483648", "9223372036854775807", "1e30"])
texts = amounts | st.sampled_from(["", "true", "0.5", "-1", "nan", "dedicated_cores", '{"numa_binding": "true"}', "[]"])
limits = st.dictionaries(st.sampled_from(RESOURCES), amounts, max_size=3)
annotations = st.dictionaries(st.sampled_from(MARKS), texts | st.text(max_size=5), max_size=3)


def machines():
    return [node("a", gpus=2, shared=True), node("b", gpus=2), topology("b", [8, 8]), node("kept", labels={"k": "v"})]


def doubled(spec):
    """Two containers, so that amounts which each fit in 64 bits do not in sum."""
    spec["containers"] = [*spec["containers"], {**spec["containers"][0], "name": "second"}]


@settings(max_examples=100)
@given(limits, annotations, limits, st.sampled_from([0, 1, 2**31 - 1]), st.booleans(), st.booleans())
def test_the_node_scheduler_carries_on(limits, annotations, bounds, size, twice, bound):
    odd = pod("odd", limits=limits, annotations=annotations, node="a" if bound else None)
    if twice:
        doubled(odd["spec"])
    bench = Bench(*machines(), queue("q", weight=size, capability=bounds, guarantee={"resource": limits}))
    bench.add(*gang("g", size, pods=1, queue="q", spec={"minResources": bounds}, marks=annotations, limits=limits), odd)
    bench.add(pod("share", cores=10), pod("fine", nodeSelector={"k": "v"})).run().run(100)
    assert bench.nodes("fine") == {"fine": "kept"}
    assert "odd" in {*bench.nodes(), *bench.why}
    assert not [why for why in bench.why.values() if why.reason == "SchedulerError"]


@settings(max_examples=100)
@given(
    limits, annotations, st.sampled_from([1, 40, 2**31 - 1]), st.sampled_from([{}, DYNAMIC, AGGREGATED]), st.booleans()
)
def test_the_hub_carries_on(limits, annotations, replicas, strategy, twice):
    odd, running = (
        deployment("odd", replicas=replicas, limits=limits, annotations=annotations),
        pod(limits=limits, annotations=annotations, node="a"),
    )
    if twice:
        doubled(odd["spec"]["template"]["spec"])
        doubled(running["spec"])
    world = World(east=[*machines(), running], west=machines(), north=8)
    with contextlib.suppress(InputError):
        world.decide(odd, strategy)
        explain_stored(world.scheduler, *world.bindings.values(), world.fleet)
    assert world.fleet.gpu_figures("east").cards == 4
    assert world.place(deployment("fine", cores=10)).keys() >= {"west"}
