"""The arrays, the exact answer and the report must all say the same."""

import base64
import zlib
from unittest import mock

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from karmada_py.fit import hami, report_format
from karmada_py.fit.demand import demand_of
from karmada_py.fit.estimator import ReplicaEstimator
from karmada_py.fit.mix import RequestMix
from karmada_py.fit.policies import POLICIES, build_policy
from karmada_py.fit.report import group_nodes
from karmada_py.fit.report_format import ReportError, decode_report, encode_report
from karmada_py.fit.state import Allocation
from karmada_py.fit.table import NodeTable
from tests.support.builders import node, pod, template
from tests.support.memory import memory_cap
from tests.support.strategies import asks, busy_states, states_of


def room(states, counts, demand):
    return sum(state.filled(demand, 1000)[0] * count for state, count in zip(states, counts, strict=True))


@given(busy_states(), asks)
def test_the_arrays_count_what_placing_pods_one_by_one_counts(states, ask):
    table, demand = NodeTable(states), demand_of(template(**ask))
    assert table.replicas(demand, table.rows).tolist() == [state.filled(demand, 1000)[0] for state in states]
    assert table.fitting(demand, table.rows)[0].tolist() == [
        row for row, state in enumerate(states) if isinstance(state.claim(demand), Allocation)
    ]


@given(busy_states(), asks, st.sampled_from(POLICIES), st.randoms())
def test_a_table_made_at_once_answers_as_one_made_row_by_row(states, ask, name, rng):
    states, demand = rng.choices(states, k=2 * len(states)), demand_of(template(**ask))
    at_once, row_by_row = NodeTable(states), NodeTable()
    for state in states:
        row_by_row.append(state)

    def answers(table):
        policy = build_policy(name, RequestMix(), lambda: [table])
        return table.replicas(demand, table.rows).tolist(), ReplicaEstimator(policy).best(table, demand)

    assert answers(at_once) == answers(row_by_row)


@given(busy_states(), asks, st.sampled_from([0, 2, 4]))
def test_a_report_is_exact_unless_rounded_and_never_overstates(states, ask, bits):
    report, demand = decode_report(encode_report(group_nodes(states, bits=bits))), demand_of(template(**ask))
    reported, real = room(report.nodes, report.counts, demand), room(states, [1] * len(states), demand)
    assert reported <= real if bits else reported == real


@given(
    busy_states(), st.lists(st.tuples(asks, st.sampled_from([1, 2, 40])), max_size=5), asks, st.sampled_from(POLICIES)
)
@settings(max_examples=60)
def test_a_survey_kept_up_to_date_equals_a_fresh_one(states, charges, ask, name):
    mix, demand, table = RequestMix(), demand_of(template(**ask)), NodeTable(states, [3] * len(states))
    mix.observe(demand)
    policy = build_policy(name, mix, lambda: [table])
    kept = ReplicaEstimator(policy)
    for other, replicas in charges:
        kept.best(table, demand)
        kept.room(table, demand)
        other = demand_of(template(**other))
        assert min(kept.room(table, other), replicas) == kept.charge(table, other, replicas)
    fresh = ReplicaEstimator(policy)
    assert kept.room(table, demand) == fresh.room(table, demand)
    assert getattr(kept.best(table, demand), "cost", None) == getattr(fresh.best(table, demand), "cost", None)


def test_a_large_report_is_rounded_until_it_is_small_enough(monkeypatch):
    nodes = [node(f"n{n}", cpu=64) for n in range(300)]
    report = group_nodes(states_of([*nodes, *(pod(node=f"n{n}", cpu=f"{n * 97 + 1}m") for n in range(300))]))
    monkeypatch.setattr(report_format, "TARGET_BYTES", 800)
    spec = encode_report(report)
    assert len(spec["data"]) <= 800
    assert sum(decode_report(spec).counts) == 300


def packed(raw):
    return {"format": 1, "data": base64.b64encode(zlib.compress(raw)).decode()}


@given(busy_states(), st.data(), st.sampled_from([1, 256]))
def test_a_report_with_any_value_changed_is_refused_or_still_usable(states, data, least_rows):
    body = parent = orjson.loads(zlib.decompress(base64.b64decode(encode_report(group_nodes(states))["data"])))
    while True:
        key = data.draw(st.sampled_from(list(parent) if isinstance(parent, dict) else range(len(parent))))
        if not (isinstance(parent[key], dict | list) and parent[key] and data.draw(st.integers(0, 5))):
            break
        parent = parent[key]
    parent[key] = data.draw(st.sampled_from([None, -1, 2**63, 0.5, "x", [], {}, [[]], True]))
    try:
        with mock.patch.object(report_format, "_LEAST_ROWS", least_rows):
            report = decode_report(packed(orjson.dumps(body)))
    except ReportError:
        return
    table = NodeTable(report.nodes, report.counts)
    assert table.replicas(demand_of(template(cpu=1, memory="1Gi", gpus=1)), table.rows).min(initial=0) >= 0


@pytest.mark.parametrize(
    ("piece", "mebibytes", "message"), [(b" ", 200, "too large"), (b"[],", 30, "values"), (b"{},", 5, "damaged")]
)
def test_a_report_that_expands_without_end_is_refused_under_a_memory_cap(piece, mebibytes, message):
    spec = packed(b"[" + piece * (mebibytes * 2**20 // len(piece)) + b"0]")
    with memory_cap(), pytest.raises(ReportError, match=message):
        decode_report(spec)


def test_a_report_of_format_1_stays_readable():
    body = {
        "machines": [[{"pool": "t4"}, [], {"cpu": 8000, "nvidia.com/gpu": 10, "pods": 110}, True]],
        "cards": [["T4", 16000, 500, 8000, 9, True, 0, []]],
        "nodes": [[3, 0, [4000, 9, 109], [0], None]],
        "omittedLabels": [],
        "workloads": {"0123456789ab": [1, 0, 0, 0]},
        "quotas": {},
        "mix": [[1, 4000, 0, 1, 500, [], [], []]],
    }
    report = decode_report(packed(orjson.dumps(body)))
    assert room(report.nodes, report.counts, demand_of(template(cpu=1, cores=25, gpu_mib=1000))) == 6


def test_both_forms_of_hamis_register_give_the_same_cards():
    newer = '[{"id":"a","count":10,"devmem":40960,"type":"A100","numa":1,"health":true},{"id":"sick"}]'
    older = "a,10,40960,100,A100,1,true:sick,10,1,100,A100,0,false:"
    [card] = hami.parse_inventory({hami.REGISTER: newer})
    assert (card,) == hami.parse_inventory({hami.REGISTER: older})
    assert (card.id, card.memory_mib, card.zone) == ("a", 40960, 1)


@given(st.text('abGPU-,:;[]{}"0159 .e', max_size=40))
def test_any_hami_string_is_parsed_or_refused(text):
    for parse in (hami.parse_allocation, lambda each: hami.parse_inventory({hami.REGISTER: each})):
        try:
            assert isinstance(parse(text), tuple)
        except ValueError:
            continue
