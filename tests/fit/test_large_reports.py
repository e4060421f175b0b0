"""A large report is held as arrays, and taken in by difference. It must answer as the nodes themselves do."""

import asyncio
import random
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from karmada_py.api.objects import Key
from karmada_py.fit import report_format, table
from karmada_py.fit.demand import demand_of
from karmada_py.fit.estimator import ReplicaEstimator
from karmada_py.fit.machines import Machine
from karmada_py.fit.mix import RequestMix
from karmada_py.fit.node_rows import NodeRows
from karmada_py.fit.policies import build_policy
from karmada_py.fit.report import group_nodes
from karmada_py.fit.report_format import decode_report, encode_report
from karmada_py.fit.shortfall import limiting
from karmada_py.fit.state import NodeState
from karmada_py.fit.table import NodeTable
from karmada_py.hub.report_intake import ReportIntake
from karmada_py.placement.cache.fleet import FleetCache
from karmada_py.placement.cache.reported_nodes import ReportedNodes
from tests.support.builders import template
from tests.support.strategies import asks, busy_states
from tests.support.tasks import running


def as_arrays(states):
    with mock.patch.object(report_format, "_LEAST_ROWS", 1):
        report = decode_report(encode_report(group_nodes(states)))
    assert isinstance(report.nodes, NodeRows)
    return report


def new_estimator():
    return ReplicaEstimator(build_policy("best-fit", RequestMix(), list))


def answers(estimator, nodes, demand):
    return estimator.room(nodes, demand), getattr(estimator.best(nodes, demand), "cost", None)


@given(busy_states(), asks)
def test_a_table_made_from_arrays_answers_as_one_made_from_states(states, ask):
    report, demand = as_arrays(states), demand_of(template(**ask))
    ours, plain = NodeTable(report.nodes, report.counts), NodeTable(list(report.nodes), report.counts)
    assert answers(new_estimator(), ours, demand) == answers(new_estimator(), plain, demand)
    assert limiting(ours, demand) == limiting(plain, demand)


@given(st.lists(busy_states(), min_size=2, max_size=3), asks, asks, st.sampled_from([1, 100]), st.randoms())
@settings(max_examples=40)
def test_a_table_kept_from_report_to_report_answers_as_a_fresh_one(parts, ask, charged, least_copied, rng):
    demand, every = demand_of(template(**ask)), [state for part in parts for state in part]
    reported = ReportedNodes(kept := new_estimator())
    with mock.patch.object(table, "_LEAST_COPIED", least_copied):
        for _ in range(4):
            reported.set(report := as_arrays(rng.choices(every, k=8)))
            nodes, fresh = reported.to_charge(sparing=None), NodeTable(list(report.nodes), report.counts)
            assert answers(kept, nodes, demand) == (expected := answers(new_estimator(), fresh, demand))
            kept.charge(nodes, demand_of(template(**charged)), 2)
            assert answers(new_estimator(), reported.table, demand) == expected


def stored_report(nodes):
    rng, machine = random.Random(nodes), Machine(allocatable={"cpu": 10**9, "pods": 110})
    states = [NodeState(machine, {"cpu": rng.randrange(10**9), "pods": 110}) for _ in range(nodes)]
    return {"metadata": {"name": "a"}, "spec": encode_report(group_nodes(states))}


@pytest.mark.parametrize("sizes", [(3000, 2), (2, 3000), (3000, 2, 3001), (3000, 3001, 3002)])
async def test_the_latest_report_stands_whichever_is_read_in_a_thread(sizes):
    fleet = FleetCache()
    fleet.set_cluster({"metadata": {"name": "a"}})
    intake = ReportIntake(fleet)
    async with running(intake.run()):
        for report in [stored_report(size) for size in sizes]:
            intake.report_changed(Key("", "a"), None, report)
            await asyncio.sleep(0)
        await intake.catch_up()
        assert sum(fleet.clusters["a"].capacity.report.counts) == sizes[-1]


async def test_a_damaged_large_report_leaves_the_last_good_one_standing():
    fleet, damaged = FleetCache(), stored_report(3000)
    fleet.set_cluster({"metadata": {"name": "a"}})
    fleet.set_report(stored_report(2))
    damaged["spec"]["data"] = damaged["spec"]["data"][:-400]
    intake = ReportIntake(fleet)
    async with running(intake.run()):
        intake.report_changed(Key("", "a"), None, damaged)
        await intake.catch_up()
    capacity = fleet.clusters["a"].capacity
    assert sum(capacity.report.counts) == 2
    assert "damaged" in capacity.report_problem
