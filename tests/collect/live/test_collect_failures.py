"""What `collect` says and keeps when something is missing or breaks."""

import os
import resource
import signal
import sys

import duckdb
import pytest

import roclake
from support.collecting_machine import SLEEP, codes, one, wait_for
from support.synthetic import Gpu


def test_a_pass_that_cannot_be_stored_is_kept_on_disk(machine):
    done = machine.collect("-m", "SQ_WAVES", "--", "true", variables={"STAND_IN_GARBLED": "1"})
    later = machine.collect_apart("--run", "later", "--", "true")  # It clears old folders.
    assert later.returncode == 0
    (kept,) = (machine.folder / "tmp").rglob("*_results.json")
    assert (done.returncode, str(kept.parent.parent) in done.stderr) == (2, True)
    assert one("select complete from runs where run_id <> 'later'") is False


@pytest.mark.parametrize("by_hand", [False, True])
def test_the_temporary_folder_of_a_killed_collect_is_cleared(machine, cli, by_hand):
    ready = machine.folder / "ready"
    process = machine.start("--", sys.executable, "-c", SLEEP, ready, start_new_session=True)
    wait_for(ready.exists)
    process.kill()
    process.communicate(timeout=60)
    assert len(list((machine.folder / "tmp").iterdir())) == 1
    if by_hand:
        with machine.entered():
            assert cli("runs", "--clean").status == 0
    else:
        machine.collect_apart("--", "true")
    assert list((machine.folder / "tmp").iterdir()) == []


def test_the_log_folder_stays_while_a_daemon_may_write_to_it(bare):
    ready = bare.folder / "ready"
    daemon = 'echo $$ > "$0.tmp"; mv "$0.tmp" "$0"; exec sleep 60'
    script = 'setsid sh -c "$0" "$1" >/dev/null 2>&1 & until [ -e "$1" ]; do sleep 0.1; done'
    bare.collect("--hip-api", "--", "sh", "-c", script, daemon, ready)
    try:
        bare.collect_apart("--hip-api", "--", "true")
        assert len(list((bare.folder / "tmp").iterdir())) == 1
    finally:
        os.kill(int(ready.read_text()), signal.SIGKILL)


@pytest.mark.parametrize(
    ("equip", "arguments", "expected"),
    [
        (lambda m: m, ["-m", "L2CacheHit"], "no AMD GPU under"),
        (lambda m: m, ["-m", "L2CacheHti"], "did you mean L2CacheHit?"),
        (lambda m: m, ["--telemetry"], "no AMD GPU under"),
        (lambda m: m, [], "needs rocprofv3"),
        (lambda m: m.add_gpus(), ["-m", "L2CacheHit"], "needs rocprofv3"),
        (lambda m: m.add_gpus().add_profiler(), ["-m", "L2CacheHti"], "did you mean L2CacheHit?"),
        (lambda m: m.add_gpus().add_profiler(), ["-m", "A=B", "-m", "B=A"], "cycle"),
        (lambda m: m.add_gpus().add_profiler(), ["-m", "SQ_WAVES", "--dispatch", "0"], "from 1"),
        (
            lambda m: m.add_gpus().add_profiler(),
            ["-m", "SQ_WAVES", "--arch", "gfx90a"],
            "are gfx942",
        ),
        (lambda m: m.add_gpus().add_profiler(), ["--telemetry", "--interval", "0"], "from 1ms"),
        (lambda m: m.add_profiler(), ["--multiplex"], "add -m or --set"),
        (lambda m: m.add_profiler(), ["--delay", "-1"], "--delay -1: give a time"),
        (lambda m: m.add_profiler(), ["--duration", "0"], "from 1ms"),
        (lambda m: m.add_profiler(), ["--duration", "3GB"], "--duration 3GB: give a time"),
        (lambda m: m, ["--pc-sampling", "--hip-api"], "PC samples needs rocprofv3"),
        (lambda m: m.add_profiler(), ["--pc-sampling", "--hip-source=log"], "leave out"),
        (lambda m: m.add_profiler(), ["--profiler-arg", "-d out"], "with --lake"),
        (lambda m: m.add_profiler(), ["--profiler-arg=-dout"], "with --lake"),
        (lambda m: m.add_profiler(), ["--profiler-arg=--output-dir=out"], "with --lake"),
        (lambda m: m.add_profiler(), ["--profiler-arg=-fcsv"], "list json too"),
        (lambda m: m.add_profiler(), ["--profiler-arg=--output-format=csv"], "list json too"),
        (lambda m: m.add_profiler(), ["--profiler-arg", "stats"], "give an option"),
        (
            lambda m: m.add_gpus(Gpu(), Gpu("gfx90a", 1, 8, 104)).add_profiler(),
            ["-m", "SQ_WAVES"],
            "choose one kind",
        ),
    ],
)
def test_what_is_missing_is_said_before_the_program_starts(
    bare, cli, lake, monkeypatch, equip, arguments, expected
):
    for name, value in equip(bare).environment.items():
        monkeypatch.setenv(name, value)
    done = cli("collect", *arguments, "--", "touch", bare.folder / "ran")
    assert (done.status, expected in done.err) == (2, True), done.err
    assert not lake.exists()
    assert not (bare.folder / "ran").exists()


def test_a_metric_that_needs_no_counter_still_runs_the_program(machine):
    assert machine.collect("-m", "CU_NUM", "--", "echo", "ran").stdout == "ran\n"
    assert roclake.evaluate("CU_NUM")["value"].to_list() == [304] * 3


def test_rdna_at_the_wrong_performance_level_is_said_first(bare):
    machine = bare.add_gpus(Gpu("gfx1100", 1, 6, 96)).add_profiler()
    (device,) = (machine.folder / "sys/class/drm").glob("renderD*/device")
    (device / "power_dpm_force_performance_level").write_text("auto\n")
    done = machine.collect("-m", "SQ_WAVES", "--", "sh", "-c", "echo started >&2")
    assert done.stderr.index("performance level is auto") < done.stderr.index("started")
    assert "performance_level" in codes()


def test_a_missing_program_is_named(machine, lake):
    done = machine.collect("-m", "SQ_WAVES", "--", "./absent")
    assert (done.returncode, "cannot run ./absent" in done.stderr, lake.exists()) == (
        2,
        True,
        False,
    )


def test_a_full_disk_stops_the_recording_and_not_the_program(bare, lake):
    bare.add_gpus()
    done = bare.folder / "done"
    program = f"import time, pathlib; time.sleep(6); pathlib.Path({str(done)!r}).touch()"
    process = bare.start("--telemetry", "--interval", "10ms", "--", sys.executable, "-c", program)
    wait_for(lambda: any(lake.glob("telemetry/*/slot-*")))
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (64, 64))
    _, err = process.communicate(timeout=60)
    assert (process.returncode, done.exists(), "File too large" in err, "Traceback" in err) == (
        2,
        True,
        True,
        False,
    )
    assert duckdb.sql(f"select count(*) > 0 from '{lake}/telemetry/*/*.parquet'").fetchall() == [
        (True,)
    ]
    assert one("select complete from runs") is False
    assert [path for path in lake.iterdir() if path.is_file()] == []
