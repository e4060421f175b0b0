import json
from pathlib import Path

import pytest

from benchmarks import openb
from karmada_py.errors import InputError
from karmada_py.offline.simulation import simulate
from karmada_py.offline.traces import read_nodes, read_pods
from tests.support.commands import in_process, karmada_py

TRACE = Path(__file__).parents[2] / "examples/trace"
PODS = (TRACE / "pods.csv").read_text()


@pytest.mark.parametrize("options", [[], ["--policy=fgd"], ["--policy=best-fit"], ["--clusters=2"]])
def test_simulate_writes_where_each_pod_went(tmp_path, options):
    files = ["--nodes", TRACE / "nodes.csv", "--pods", TRACE / "pods.csv", "--placements", tmp_path / "out.csv"]
    summary = json.loads(in_process("simulate", *files, *options, "-o", "json").stdout)
    assert (summary["allocationPercent"], summary["placed"], summary["unplaced"], summary["stranded"]) == (90, 4, 1, 0)
    rows = [line.split(",") for line in (tmp_path / "out.csv").read_text().splitlines()]
    assert [row[2:] for row in (rows[0], rows[1], rows[4], rows[5])] == [
        ["node", "gpus"],
        ["small", "0"],
        ["large", "0|1|2|3|4|5|6|7"],
        ["", ""],
    ]


def test_simulate_draws_a_chart(tmp_path):
    karmada_py(
        "simulate", "--nodes", TRACE / "nodes.csv", "--pods", TRACE / "pods.csv", "--chart", tmp_path / "chart.svg"
    )
    assert "GPU allocated" in (tmp_path / "chart.svg").read_text()


@pytest.mark.parametrize(
    "saved",
    [
        PODS.replace(",", ";").replace("\n", "\r\n").encode("utf-8-sig"),
        PODS.replace(",", "\t").encode("utf-16"),
        ("Pods of last week\n\n" + PODS).encode(),
        ("sep=,\n" + PODS.replace("500", "500.0").replace("name", "Name") + ",,,,,\n").encode(),
    ],
)
def test_csvs_as_spreadsheets_save_them_read_the_same(tmp_path, saved):
    (tmp_path / "pods.csv").write_bytes(saved)
    assert read_pods(tmp_path / "pods.csv") == read_pods(TRACE / "pods.csv")


@pytest.mark.parametrize("cell", ["1001", "-1", "0.5", "1.000", "5.1E+02"])
def test_a_wrong_or_ambiguous_number_is_named_by_line_and_column(tmp_path, cell):
    (tmp_path / "pods.csv").write_text(PODS.replace("500", cell, 1))
    with pytest.raises(InputError, match=r"pods.csv, line 2: gpu_milli"):
        read_pods(tmp_path / "pods.csv")


def test_a_pod_may_be_named_sum(tmp_path):
    (tmp_path / "pods.csv").write_text(PODS + "sum,1000,1024,0,0,\n")
    assert read_pods(tmp_path / "pods.csv")[-1].name == "sum"


def test_a_row_of_totals_is_not_taken_for_a_node(tmp_path):
    (tmp_path / "nodes.csv").write_text((TRACE / "nodes.csv").read_text() + "Total,128000,917504,10,\n")
    with pytest.raises(InputError, match="line 4: this looks like a row of totals"):
        read_nodes(tmp_path / "nodes.csv")


def test_a_node_list_needs_its_columns():
    with pytest.raises(InputError, match="must have the column sn"):
        read_nodes(TRACE / "pods.csv")


def test_the_default_policy_packs_openb_better_than_fgd_and_fgd_as_published(third_party):
    nodes, base, sequence = openb.arrivals("default", 42)
    assert (len(sequence), sequence[0].name) == (10_771, "openb-pod-2665")
    fgd, ours = (
        openb.figures(simulate(nodes, sequence, policy=name, known_pods=base), sequence) for name in ("fgd", "default")
    )
    assert fgd["at130"] == pytest.approx(95.39, abs=0.4)
    assert ours["at130"] > fgd["at130"] + 0.2


def test_small_pods_leave_the_largest_node_for_a_pod_of_a_size_not_yet_seen(tmp_path):
    nodes = ["largest,128000,786432,8,A", *(f"n{number},96000,786432,8,A" for number in range(3))]
    pods = [*(f"p{number},15000,1024,1,1000," for number in range(12)), "whole,120000,1024,8,1000,"]
    (tmp_path / "nodes.csv").write_text("\n".join(["sn,cpu_milli,memory_mib,gpu,model", *nodes]))
    (tmp_path / "pods.csv").write_text("\n".join([PODS.splitlines()[0], *pods]))
    landings = simulate(read_nodes(tmp_path / "nodes.csv"), read_pods(tmp_path / "pods.csv")).landings
    assert [each.node == "largest" for each in landings] == [False] * 12 + [True]


def test_through_capacity_reports_no_pod_is_stranded_and_through_totals_some_are(third_party):
    nodes, _, sequence = openb.arrivals("gpuspec33", 42)
    reports, totals = (
        simulate(nodes[:60], sequence[:520], clusters=4, summary_only=only).summary() for only in (False, True)
    )
    assert reports["stranded"] == 0 < totals["stranded"]
