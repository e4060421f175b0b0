"""The core under lagging caches, lost writes, restarts and restless operators. Each invariant is shown to be alive."""

import os

import pytest

from karmada_py.placement import rollout, storage
from karmada_py.placement.binding import allowance, builder, portions
from karmada_py.placement.cache.fleet import FleetCache
from karmada_py.placement.cache.quota import Quotas
from karmada_py.placement.scheduler import algorithm
from karmada_py.placement.scheduler.algorithm import Scheduler
from karmada_py.placement.scheduler.preemption import nominees, victims
from karmada_py.placement.scheduler.sharing import Sharing
from tests.model import simulation
from tests.model.invariants import BrokenInvariantError
from tests.model.sharing_simulation import SharingSimulation


@pytest.mark.parametrize("seed", range(int(os.environ.get("KARMADA_PY_SEEDS") or 40)))
def test_the_invariants_hold(seed):
    simulation.run(range(seed, seed + 1))


@pytest.mark.parametrize("seed", range(int(os.environ.get("KARMADA_PY_SEEDS") or 20)))
def test_the_rules_of_preemption_hold(seed):
    simulation.run(range(seed, seed + 1), SharingSimulation)


def test_a_seed_repeats_a_run_exactly():
    runs = [simulation.Simulation(7) for _ in range(2)]
    for each in runs:
        each.run()
    assert runs[0].fleet.objects.stored == runs[1].fleet.objects.stored


def seeds_for(broken):
    """Few seeds show some of the breaks. Beginning at one that did only saves time."""
    first = {"would_take_claims": 30, "rolls": 3, "_trigger": 4, "is_stored": 31, "_has_pods": 7}.get(broken, 0)
    return range(first, first + 100)


def forgetting_endings(trigger):
    def forgetful(request, *arguments):
        request.finished = frozenset()
        return trigger(request, *arguments)

    return forgetful


@pytest.mark.parametrize(
    ("invariant", "owner", "name", "broken"),
    [
        ("claim deleted", storage, "is_storage", lambda obj: False),
        ("claim deleted", storage, "would_take_claims", lambda work: False),
        ("ready floor", rollout, "surplus", lambda binding, goal, sent: dict.fromkeys(sent.keys() - goal.keys(), 0)),
        ("ready floor", allowance, "rolls", lambda template: False),
        ("short beside room", Scheduler, "_partial", lambda self, candidates, room, failure: failure),
        ("ordinal twice", portions, "_of_stateful_set", lambda binding, template: {}),
        ("finished job run again", algorithm, "_trigger", forgetting_endings(algorithm._trigger)),
        ("quota passed", Quotas, "refusal", lambda *arguments: ""),
    ],
)
def test_breaking_the_code_breaks_its_invariant(monkeypatch, invariant, owner, name, broken):
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(BrokenInvariantError, match=invariant):
        simulation.run(seeds_for(name))


@pytest.mark.parametrize(
    ("invariant", "owner", "name", "broken"),
    [
        ("evicted without consent", builder, "_preemptible", lambda template: None),
        ("evicted without a nomination", FleetCache, "is_stored", lambda self, claim: True),
        ("old pods still run", victims, "_has_pods", lambda binding, cluster, fleet: False),
        ("sent before there was room", nominees, "progress", lambda *arguments: nominees.Progress.READY),
        ("two reservations", Sharing, "_may_reserve", lambda self, binding: True),
    ],
)
def test_breaking_preemption_breaks_its_rule(monkeypatch, invariant, owner, name, broken):
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(BrokenInvariantError, match=invariant):
        simulation.run(seeds_for(name), SharingSimulation)
