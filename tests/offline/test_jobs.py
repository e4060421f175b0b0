"""`simulate --jobs`, and what `plan` says of victims."""

import json
import random
from pathlib import Path

import pytest

from karmada_py.api import kinds, wire
from karmada_py.offline.job_replay import JobReplay
from karmada_py.offline.traces import TraceJob
from tests.model.teams import gpu_job, queue
from tests.offline.test_plan import plan
from tests.placement.world import World
from tests.support.builders import AGGREGATED, cluster, node, obj, pod, policy
from tests.support.commands import in_process
from tests.support.job_events import faults_in, read

TRACE = Path(__file__).parents[2] / "examples/trace"
JOBS, TEAMS = (TRACE / "jobs.csv").read_text(), {"red": 16, "blue": 16, "green": 32}


def simulate(*options, jobs=TRACE / "jobs.csv", teams=TRACE / "teams.csv"):
    fleet = ("--clusters=2", "--nodes-per-cluster=2")
    return in_process("simulate", "--jobs", jobs, "--teams", teams, *fleet, *options, check=False)


def test_a_borrowers_job_loses_its_unsaved_work_and_runs_again(tmp_path):
    summary = json.loads(simulate("--events", tmp_path / "events.csv", "-o", "json").stdout)
    events = [list(each.values()) for each in read(tmp_path / "events.csv")]
    assert [each[:3] for each in events if each[1] in ("red-4", "blue-1")] == [
        ["300", "red-4", "start"],
        ["2400", "red-4", "preempt"],
        ["2400", "blue-1", "start"],
        ["6000", "blue-1", "finish"],
        ["6000", "red-4", "start"],
        ["18900", "red-4", "finish"],
    ]
    assert (summary["preemptions"], summary["lostGpuHours"], summary["withheldGpuHours"]) == (1, 1.3333, 0)
    assert summary["teams"] == {"blue": {"meanWaitHours": 0}, "red": {"meanWaitHours": 0.2917}}


@pytest.mark.parametrize(("sharing", "blue_waits", "withheld"), [("private", 0, 0), ("fifo", 3.3333, 26.6667)])
def test_the_other_ways_to_share_evict_nothing(sharing, blue_waits, withheld):
    summary = json.loads(simulate(f"--sharing={sharing}", "-o", "json").stdout)
    assert (summary["preemptions"], summary["teams"]["blue"]["meanWaitHours"]) == (0, blue_waits)
    assert summary["withheldGpuHours"] == withheld


def generated(seed):
    rng = random.Random(seed)
    sizes = [1, 1, 1, 2, 2, 4, 4, 8, 12, 16]
    return [
        TraceJob(f"j{n}", rng.choice(list(TEAMS)), n * 300, rng.choice([500, 3000, 20_000]), rng.choice(sizes))
        for n in range(150)
    ]


def replayed(jobs):
    replay = JobReplay(TEAMS, "fair", 2, 4, 8)
    replay.replay(jobs)
    return replay.ledger.events


@pytest.mark.parametrize("seed", range(4))
def test_the_events_of_a_crowded_fleet_are_valid(seed):
    jobs = generated(seed)
    events = [each._asdict() for each in replayed(jobs)]
    rows = [dict(zip(("name", "team", "submit_seconds", "duration_seconds", "gpus"), job, strict=True)) for job in jobs]
    teams = [{"team": name, "guaranteed_gpus": gpus} for name, gpus in TEAMS.items()]
    assert any(each["event"] == "preempt" for each in events)
    assert list(faults_in(events, rows, teams)) == []
    assert list(faults_in([each for each in events if each["event"] != "preempt"], rows, teams))


def test_no_decision_sees_a_duration():
    before, moment = replayed(jobs := generated(0)), 25_000
    late = {each.name for each in before if each.event == "finish" and each.time > moment}
    after = replayed([job._replace(duration=job.duration * 3) if job.name in late else job for job in jobs])
    assert [each for each in before if each.time <= moment] == [each for each in after if each.time <= moment]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("red-2,red", "red-1,red", "line 3: name: 'red-1' is repeated"),
        ("blue-1,blue", "blue-1,bleu", "line 6: team: 'bleu' is not among"),
        ("3600,8", "3600,17", "line 6: gpus: 17 could never start"),
        ("3600,8", "1h,8", "line 6: duration_seconds"),
        ("3600,8", "3600,0", "line 6: gpus"),
        (",gpus", ",cards", "the column gpus"),
    ],
)
def test_a_bad_trace_is_refused_by_line_and_column(tmp_path, old, new, problem):
    (tmp_path / "jobs.csv").write_text(JOBS.replace(old, new))
    result = simulate("--events", tmp_path / "events.csv", jobs=tmp_path / "jobs.csv")
    assert (result.returncode, problem in result.stderr, (tmp_path / "events.csv").exists()) == (2, True, False), (
        result.stderr
    )


def half_used(**marks):
    """Two clusters of two nodes, with one of red's jobs of four GPUs on each node."""
    objects, world = [cluster("a"), cluster("b"), queue("red"), queue("blue")], World()
    for number, (name, machine) in enumerate((each, f"n{n}") for each in "ab" for n in range(2)):
        running = pod(f"p{number}", "red", node=machine, gpus=4)
        running["metadata"]["ownerReferences"] = [{"kind": "Job", "name": f"j{number}", "controller": True}]
        for each in (data := [node(machine, gpus=8), running]):
            each["metadata"]["annotations"] = {wire.NODE_DATA_CLUSTER: name}
        binding = world.binding(gpu_job(f"red/j{number}", "1x4", marks=marks), AGGREGATED).with_shares({name: 1})
        objects += [*data, obj(kinds.RESOURCE_BINDING, *binding.key[::-1], annotations=marks, spec=binding.spec)]
    return [*objects, waiter := gpu_job("blue/big"), policy(waiter, AGGREGATED)]


def test_plan_shows_the_victims_and_where_everything_ends_up():
    status, bindings = plan(objects=half_used())
    assert bindings[-1]["victims"] == [
        {"namespace": "red", "name": "j0-job", "cluster": "a", "reason": "Moved", "to": "b"}
    ]
    assert (status, [each["clusters"] for each in bindings]) == (0, [{"b": 1}, {"a": 1}, {"b": 1}, {"b": 1}, {"a": 1}])
    assert not any("leaving" in each for each in bindings)
    assert plan("--independent", objects=half_used())[1][-1] == bindings[-1]
    assert "red/j0-job(Moved)" in in_process("plan", "-f", "-", stdin=json.dumps(half_used())).stdout


def test_plan_finds_no_victim_among_what_is_not_preemptible():
    status, bindings = plan(objects=half_used(**{wire.PREEMPTIBLE: "false"}))
    assert (status, bindings[-1]["reason"], bindings[-1]["victims"]) == (1, "Unschedulable", [])
