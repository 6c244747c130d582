"""The program under `collect`: its streams, status, signals and children."""

import json
import os
import signal
import sys

import duckdb
import pytest

import roclake
from support.collecting_machine import (
    CALLING_HIP,
    SLEEP,
    TWO_PASSES,
    codes,
    one,
    wait_for,
)


def test_arguments_and_streams_pass_through_with_no_shell(machine):
    (source := machine.folder / "input").write_text("from stdin")
    program = "import sys; print(sys.argv[1:], input()); print('oops', file=sys.stderr)"
    arguments = ["a b", "$HOME;`id`", "--help", "--", "*"]
    with source.open() as stdin:
        done = machine.collect_apart(
            *TWO_PASSES, "--", sys.executable, "-c", program, *arguments, stdin=stdin
        )
    assert done.stdout == f"{arguments} from stdin\n" * 2
    assert done.stderr.count("oops") == 2


def test_a_failing_program_gives_its_status_and_keeps_its_pass(machine):
    done = machine.collect(*TWO_PASSES, "--", "sh", "-c", "exit 7")
    assert (done.returncode, len(machine.profiler_calls)) == (7, 1)
    assert roclake.sql("select complete, dispatches from runs").rows() == [(False, 3)]
    assert roclake.analyze_runs()["available"].item() > 0
    assert "program_failed" in codes()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_reaches_the_program_and_its_pass_is_kept(machine, number):
    ready = machine.folder / "ready"
    program = f"import signal; signal.signal(2, signal.SIG_DFL); {SLEEP}"
    restored = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    process = machine.start(*TWO_PASSES, "--", sys.executable, "-c", program, ready, **restored)
    wait_for(ready.exists)
    process.send_signal(number)
    process.communicate(timeout=60)
    assert (process.returncode, len(machine.profiler_calls)) == (128 + number, 1)
    assert roclake.sql("select complete, dispatches from runs").rows() == [(False, 3)]


def test_a_program_with_no_kernels_gives_typed_empty_tables(machine, cli, lake):
    done = machine.collect("-m", "SQ_WAVES", "--", "true", variables={"STAND_IN_KERNELS": "[[]]"})
    assert (done.returncode, "launched no kernel" in done.stderr) == (0, True)
    assert duckdb.sql(
        f"select count(value) from '{lake}/counter_samples/*/*.parquet'"
    ).fetchall() == [(0,)]
    assert "No kernels were recorded" in cli("analyze").out


def test_a_childs_kernels_are_recorded_in_every_pass(machine):
    machine.collect(
        *TWO_PASSES,
        "--",
        "true",
        variables={"STAND_IN_KERNELS": json.dumps([[[], ["A"], ["B", "B"]]])},
    )
    launches = (
        "select kernel_name, count(*), count(distinct dispatch) as n, count(distinct process) as "
        "p from dispatches group by 1 order by 1"
    )
    assert roclake.sql(launches).rows() == [("A", 2, 1, 1), ("B", 4, 2, 1)]
    assert one("select processes from runs") == 3


def test_a_signal_to_the_whole_group_arrives_once(bare):
    ready = bare.add_gpus().folder / "ready"
    program = (
        "import pathlib, signal, sys, time; signal.signal(10, lambda *_: print('got it'));"
        "pathlib.Path(sys.argv[1]).touch(); time.sleep(2)"
    )
    process = bare.start(
        "--telemetry", "--", sys.executable, "-c", program, ready, start_new_session=True
    )
    wait_for(ready.exists)
    os.killpg(process.pid, signal.SIGUSR1)
    assert process.communicate(timeout=60)[0] == "got it\n"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_program_behind_a_wrapper_does_not_run_on(bare, number):
    ready = bare.add_gpus().folder / "ready"
    script = f'"{sys.executable}" -c "{SLEEP}" {ready}; echo finished'
    process = bare.start("--telemetry", "--", "sh", "-c", script, start_new_session=True)
    wait_for(ready.exists)
    process.send_signal(number)
    assert process.communicate(timeout=40)[0] == ""  # the streams close only when all have ended


def test_a_child_that_outlives_its_parent_is_recorded(bare, hip_runtime):
    script = f"(sleep 1; '{sys.executable}' -c '{CALLING_HIP}' 3 0) &"
    done = bare.collect("--hip-api", "--", "sh", "-c", script, variables=hip_runtime)
    assert "3 API calls" in done.stderr
