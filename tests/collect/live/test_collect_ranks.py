"""Several processes and attempts that write one run."""

import duckdb
import pytest

import roclake
from support.collecting_machine import TWO_PASSES, codes, one

pytestmark = pytest.mark.usefixtures("made_up_counts")


def test_sixteen_ranks_on_two_hosts_write_one_run_at_once(machine, lake):
    def variables(rank):
        place = {
            "OMPI_COMM_WORLD_RANK": rank,
            "OMPI_COMM_WORLD_SIZE": 16,
            "STAND_IN_PID": 500 + rank % 8,
        }
        return {name: str(value) for name, value in place.items()} | {
            "STAND_IN_HOST": f"node{rank // 8}",
            "TOKEN": "hunter2",
        }

    ranks = [
        machine.start("-m", "SQ_WAVES", "--run", "job", "--", "true", variables=variables(n))
        for n in range(16)
    ]
    assert [(rank.communicate(timeout=200), rank.returncode)[1] for rank in ranks] == [0] * 16
    runs = duckdb.sql(
        f"select complete, processes, dispatches, samples from '{lake}/runs/*/*.parquet'"
    )
    assert runs.fetchall() == [(True, 16, 48, 48 * 32)]
    places = roclake.sql(
        "select distinct rank, process, host, pid from dispatches order by 1"
    ).rows()
    assert places == [(n, n, f"node{n // 8}", 500 + n % 8) for n in range(16)]
    assert roclake.evaluate("SQ_WAVES", by="kernel").select(
        "kernel_name", "agent", "dispatches"
    ).sort("agent", "kernel_name").rows() == [
        (kernel, f"node{host}/gpu0", count)
        for host in (0, 1)
        for kernel, count in (("copy", 16), ("gemm", 8))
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
