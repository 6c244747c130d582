"""Several processes and attempts that write one run."""

import subprocess
import sys

import duckdb
import pytest

import roclake
from roclake.collect.live.worker_ranks import WorkerRanks
from roclake.errors import RoclakeWarning
from support.collecting_machine import CALLING_HIP, TWO_PASSES, codes, one

SLURM_TASK = {"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1", "PMI_RANK": "0", "PMI_SIZE": "1"}
# A worker lives until roclake has looked at it. The workers start in another order each time.
WORKER = 'echo $$ >> workers; until [ -e seen-$$ ]; do sleep 0.02; done; exec "$@"'
TORCHRUN = f"""
if [ -e workers ]; then order="2 3 0 1"; else order="3 1 2 0"; fi
: > workers
for rank in $order; do
    env $0=$rank WORLD_SIZE=4 sh -c '{WORKER}' worker "$@" &
    echo $! $rank >> ranks
    until grep -qx $! workers; do sleep 0.02; done
done
wait
"""

pytestmark = pytest.mark.usefixtures("made_up_counts")


@pytest.fixture
def started_ranks(bare, monkeypatch):
    """Releases each worker once it has been polled. Returns a reader of each pid's true rank."""
    poll, listed = WorkerRanks.poll, bare.folder / "workers"

    def poll_and_release(self):
        pids = listed.read_text().split() if listed.exists() else []
        poll(self)
        for pid in pids:
            (bare.folder / f"seen-{pid}").touch()

    monkeypatch.setattr(WorkerRanks, "poll", poll_and_release)
    return lambda: {
        tuple(map(int, line.split())) for line in (bare.folder / "ranks").read_text().splitlines()
    }


def test_eight_ranks_on_two_hosts_write_one_run_at_once(machine, lake):
    def variables(rank):
        place = {
            "OMPI_COMM_WORLD_RANK": rank,
            "OMPI_COMM_WORLD_SIZE": 8,
            "STAND_IN_PID": 500 + rank % 4,
        }
        return {name: str(value) for name, value in place.items()} | {
            "STAND_IN_HOST": f"node{rank // 4}",
            "TOKEN": "hunter2",
        }

    ranks = [
        machine.start("-m", "SQ_WAVES", "--run", "job", "--", "true", variables=variables(n))
        for n in range(8)
    ]
    assert [(rank.communicate(timeout=200), rank.returncode)[1] for rank in ranks] == [0] * 8
    runs = duckdb.sql(
        f"select complete, processes, dispatches, samples from '{lake}/runs/*/*.parquet'"
    )
    assert runs.fetchall() == [(True, 8, 24, 24 * 32)]
    places = roclake.sql(
        "select distinct rank, process, host, pid from dispatches order by 1"
    ).rows()
    assert places == [(n, n, f"node{n // 4}", 500 + n % 4) for n in range(8)]
    assert roclake.evaluate("SQ_WAVES", by="kernel").select(
        "kernel_name", "agent", "dispatches"
    ).sort("agent", "kernel_name").rows() == [
        (kernel, f"node{host}/gpu0", count)
        for host in (0, 1)
        for kernel, count in (("copy", 8), ("gemm", 4))
    ]
    assert not any(b"hunter2" in file.read_bytes() for file in lake.rglob("*.json"))


def test_a_run_is_incomplete_until_every_rank_has_run_every_pass(machine):
    states = []
    for number, rank in [(1, 0), (1, 1), (2, 0), (2, 1)]:
        place = {"SLURM_PROCID": str(rank), "SLURM_STEP_NUM_TASKS": "2"}
        machine.collect(
            *TWO_PASSES, "--run", "job", "--pass", number, "--", "true", variables=place
        )
        states.append(one("select complete from runs"))
    assert states == [False, False, False, True]
    assert (
        roclake.sql("select count(*) as n from dispatches group by dispatch")["n"].to_list()
        == [2] * 6
    )
    again = machine.collect(*TWO_PASSES, "--run", "job", "--", "true", variables=place)
    assert (again.returncode, "rank 1 has already recorded" in again.stderr) == (2, True)
    other = machine.collect("-m", "TCC_HIT", "--run", "job", "--", "true")
    assert (other.returncode, "a different run named job" in other.stderr) == (2, True)


def test_a_failed_pass_is_replaced_by_its_retry(machine):
    for number, program in [(1, "true"), (2, "false"), (2, "true")]:
        machine.collect(*TWO_PASSES, "--run", "job", "--pass", number, "--", program)
    assert roclake.sql("select complete, processes, dispatches from runs").rows() == [(True, 1, 3)]
    assert one("select count(*) from dispatches") == 6
    assert codes() == {"attempt_replaced"}


def test_a_reused_name_is_announced_and_outdates_the_analysis(machine, cli):
    machine.collect("-m", "SQ_WAVES", "--run", "again", "--", "true")
    roclake.analyze_runs()
    assert (
        "joins it as a further process"
        in machine.collect("-m", "SQ_WAVES", "--run", "again", "--", "false").stderr
    )
    assert "is older than the data" in cli("export", "kernel_summary").err
    refused = machine.collect("-m", "SQ_WAVES", "--run", "again", "--", "true")
    assert (refused.returncode, "an attempt that failed" in refused.stderr) == (2, True)


def test_workers_inside_a_slurm_task_keep_their_ranks_in_every_pass(machine, started_ranks):
    machine.collect(*TWO_PASSES, "--", "sh", "-c", TORCHRUN, "RANK", "true", variables=SLURM_TASK)
    for table in ("processes", "dispatches"):
        assert set(roclake.sql(f"select pid, rank from {table}").rows()) == started_ranks()
    matched = "select count(*) as n, count(distinct rank) as r from dispatches group by dispatch"
    assert roclake.sql(matched).rows() == [(2, 1)] * 12


def test_workers_that_only_inherit_a_rank_have_none(machine, started_ranks):
    machine.collect("--", "sh", "-c", TORCHRUN, "UNKNOWN", "true", variables=SLURM_TASK)
    assert (
        roclake.sql("select distinct process, rank from dispatches")["rank"].to_list() == [None] * 4
    )


def test_the_workers_of_a_logged_program_have_their_ranks(bare, hip_runtime, started_ranks):
    program = ["sh", "-c", TORCHRUN, "RANK", sys.executable, "-c", CALLING_HIP, 1, 0]
    bare.collect("--hip-api", "--", *program, variables=SLURM_TASK | hip_runtime)
    assert set(roclake.sql("select pid, rank from processes").rows()) == started_ranks()


@pytest.mark.parametrize("tasks", ["1", "8"])
def test_a_collect_in_each_torchrun_worker_has_the_workers_rank(machine, tasks):
    for rank in "10":
        worker = {"RANK": rank, "WORLD_SIZE": "2", "TORCHELASTIC_RUN_ID": "x", "PMI_SIZE": tasks}
        machine.collect("--run", "job", "--", "true", variables=SLURM_TASK | worker)
    assert roclake.sql("select process, rank from processes order by 1").rows() == [(0, 0), (1, 1)]
    assert one("select complete from runs")


def test_record_takes_each_workers_rank_and_explains_a_shared_one(bare):
    pytest.importorskip("hip")

    def work(variables):
        with bare.entered(SLURM_TASK | variables), roclake.record(run="job") as recording:
            recording.mark("start")

    for rank in "10":
        work({"RANK": rank, "WORLD_SIZE": "2"})
    assert roclake.sql("select process, rank from processes order by 1").rows() == [(0, 0), (1, 1)]
    with pytest.warns(RoclakeWarning, match=r"inherit this \$PMI_RANK, give each its own"):
        work({})


def test_a_multiprocessing_worker_has_only_a_rank_that_it_sets(bare):
    program = """
import multiprocessing, os
from roclake.collect.live.worker_ranks import own_job

def work(variables):
    os.environ.update(variables)
    print(own_job().rank, flush=True)

work({})
for variables in ({}, {"RANK": "3"}):
    worker = multiprocessing.get_context("fork").Process(target=work, args=[variables])
    worker.start()
    worker.join()
"""
    with bare.entered(SLURM_TASK):
        ranks = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert ranks.split() == ["0", "None", "3"]
