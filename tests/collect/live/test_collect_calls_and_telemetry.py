"""HIP calls and sensor readings taken beside a running program."""

import signal
import sys
import time

import duckdb
import pytest

import roclake
from support.collecting_machine import CALLING_HIP, codes, one, wait_for


def test_telemetry_is_sampled_at_the_interval_in_base_units(bare):
    bare.add_gpus()
    (power,) = (bare.folder / "sys").rglob("power1_average")
    power.write_text("412500000\n")
    before = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    assert bare.collect("--telemetry", "--interval", "10ms", "--", "sleep", "0.5").returncode == 0
    readings = roclake.read_table("telemetry").filter(unit="W")
    assert readings.height > 2
    assert set(readings["value"]) == {412.5}
    assert (
        before
        < readings["time_ns"].min()
        < readings["time_ns"].max()
        < time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    )
    assert one("select complete from runs")


def test_hip_calls_come_from_the_real_runtimes_log(bare, hip_runtime):
    done = bare.collect(
        "--hip-api",
        "--telemetry",
        "--",
        sys.executable,
        "-c",
        CALLING_HIP,
        3,
        0,
        variables=hip_runtime,
    )
    assert (done.returncode, done.stdout) == (0, "")
    calls = roclake.sql(
        "select bytes, status from api_calls where function = 'hipMalloc' order by call"
    )
    assert calls.rows() == [(1, 100), (2, 100), (3, 100)]
    assert (one("select complete from runs"), codes()) == (True, {"no_sensors"})


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_flushed_batches_outlive_a_signal(bare, hip_runtime, lake, cli, number):
    process = bare.start(
        "--hip-api", "--", sys.executable, "-c", CALLING_HIP, 10**5, 0.01, variables=hip_runtime
    )
    wait_for(lambda: len(list(lake.glob("api_calls/*/slot-*"))) >= 2)
    flushed = one("select count(*) from api_calls")
    process.send_signal(number)
    process.communicate(timeout=60)  # returns only once the program has closed its streams too
    sizes = duckdb.sql(
        f"select bytes from '{lake}/api_calls/*/*.parquet' where function = 'hipMalloc' order by "
        "call"
    ).fetchall()
    assert len(sizes) >= flushed > 0
    assert sizes == [(n,) for n in range(1, len(sizes) + 1)]
    assert "(incomplete)" in cli("analyze").out
