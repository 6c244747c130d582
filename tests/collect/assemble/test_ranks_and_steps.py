"""Which variable is the rank, and which commands of a job are runs of their own."""

import json

import pytest

import roclake
from roclake.collect.assemble.grouping.job import Job
from support.readers import T0, column, one, rows
from support.synthetic import Process, json_document, write_csv
from support.synthetic_rocpd import write_rocpd

LATER = 9 * T0


@pytest.fixture
def job(tmp_path, recordings):
    """Imports one job's processes, and returns each run's pids and ranks."""

    def run(*processes):
        for pid, (facts, environment) in enumerate(processes, 10):
            variables = {"SLURM_JOB_ID": "7"} | environment
            write_rocpd(
                tmp_path, one(pid=pid, **facts), recordings=recordings, environment=variables
            )
        roclake.import_recordings(tmp_path)
        runs = {}
        for run_id, pid, rank in rows("processes", "run_id", "pid", "rank"):
            runs.setdefault(run_id, {})[pid] = rank
        return sorted(runs.values(), key=min)

    return run


@pytest.mark.parametrize("outer", ["SLURM_PROCID", "PMI_RANK", "OMPI_COMM_WORLD_RANK"])
def test_torchruns_rank_wins_over_its_launchers(job, outer):
    workers = [({"host": f"h{n // 2}"}, {outer: n // 2, "RANK": n}) for n in range(4)]
    assert job(*workers) == [{10: 0, 11: 1, 12: 2, 13: 3}]
    roclake.analyze_runs()
    assert column("agent_summary", "ranks") == [2, 2]


def test_an_inherited_rank_loses_to_the_one_that_differs(job):
    workers = [({}, {"RANK": 5, "WORLD_SIZE": 8, "SLURM_PROCID": n}) for n in range(2)]
    assert job(*workers) == [{10: 0, 11: 1}]


def test_workers_that_only_inherit_a_rank_have_none(job):
    workers = [({"host": f"h{n // 2}"}, {"SLURM_PROCID": n // 2}) for n in range(4)]
    assert job(*workers) == [dict.fromkeys(range(10, 14))]


def test_a_ranks_child_keeps_its_rank(job):
    assert job(*[({}, {"PMI_RANK": n}) for n in (0, 0, 1)]) == [{10: 0, 11: 0, 12: 1}]


def test_a_file_name_is_the_rank_if_no_variable_differs(tmp_path, recordings):
    for rank in (0, 1):
        more = {"recordings": recordings, "environment": {"SLURM_PROCID": 0}}
        write_rocpd(tmp_path, one(pid=10 + rank), f"rank{rank}", **more)
    roclake.import_recordings(tmp_path)
    assert rows("processes", "pid", "rank") == [(10, 0), (11, 1)]


def test_a_rank_in_every_file_name_is_no_rank(tmp_path):
    for pid in (10, 11):
        write_csv(tmp_path, one(pid=pid), f"rank0_{pid}")
    roclake.import_recordings(tmp_path)
    assert column("processes", "rank") == [None, None]


@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ("PMI_RANK=1 PMI_SIZE=2 RANK=11 WORLD_SIZE=16", (11, 16)),
        ("PMI_RANK=0 PMI_SIZE=2 RANK=0 WORLD_SIZE=16", (0, 16)),
        ("OMPI_COMM_WORLD_RANK=3 OMPI_COMM_WORLD_SIZE=8 RANK=0 WORLD_SIZE=1", (3, 8)),
        ("OMPI_COMM_WORLD_RANK=0 OMPI_COMM_WORLD_SIZE=2 SLURM_PROCID=4", (0, 2)),
    ],
)
def test_a_process_by_itself_takes_the_inner_launchers_rank(environment, expected):
    found = Job.of(dict(each.split("=") for each in environment.split()))
    assert (found.rank, found.ranks) == expected


def test_commands_that_follow_each_other_are_runs_of_their_own(job):
    steps = [({"command": "gemm"}, {}), ({"command": "conv", "start": LATER}, {})]
    assert job(*steps) == [{10: None}, {11: None}]


def test_numbered_files_of_different_commands_are_no_ranks(tmp_path, recordings):
    for n, command in enumerate(("gemm", "conv")):
        process = one(pid=10 + n, command=command, start=(n + 1) * T0)
        write_rocpd(tmp_path, process, f"bench_{n}", recordings=recordings)
    assert roclake.import_recordings(tmp_path).height == 2
    assert column("processes", "rank") == [None, None]


def test_ranks_with_arguments_of_their_own_are_one_run(job):
    ranks = [({"command": f"app {n}", "start": (n + 1) * T0}, {"PMI_RANK": n}) for n in (0, 1)]
    assert job(*ranks) == [{10: 0, 11: 1}]


def test_commands_that_overlap_are_one_run(job):
    assert job(({"command": "server"}, {}), ({"command": "client"}, {})) == [{10: None, 11: None}]


@pytest.mark.parametrize("second", ["train", "evaluate"])
def test_each_step_of_a_job_on_two_hosts_is_one_run(job, second):
    # Host b booted so much earlier that its first step looks later than both of host a's.
    processes = [
        (
            {"command": f"{command} --node={rank}", "host": host, "start": boot + step * T0},
            {"SLURM_PROCID": rank},
        )
        for step, command in enumerate(("train", second))
        for rank, (host, boot) in enumerate((("a", T0), ("b", LATER)))
    ]
    assert job(*processes) == [{10: 0, 11: 1}, {12: 0, 13: 1}]


def test_the_script_that_starts_two_commands_does_not_join_them(tmp_path):
    processes = [
        (Process([], pid=10, command="bash job.sh"), T0 - 9, LATER + 10**6),
        (one(pid=11, command="gemm"), T0 - 1, T0 + 2000),
        (one(pid=12, command="conv", start=LATER), LATER - 1, LATER + 2000),
    ]
    for process, start, end in processes:
        document = json_document(process)
        document["rocprofiler-sdk-tool"][0]["metadata"] |= {"init_time": start, "fini_time": end}
        (tmp_path / f"{process.pid}_results.json").write_text(json.dumps(document))
    runs = roclake.import_recordings(tmp_path)
    assert runs.select("command", "dispatches").sort("command").rows() == [("conv", 1), ("gemm", 1)]
