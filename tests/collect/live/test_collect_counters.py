"""Counters collected through the stand-in for rocprofv3."""

import json

import pytest

import roclake
from support.collecting_machine import (
    TWO_PASSES,
    one,
)


def test_one_command_leaves_one_run_ready_to_analyse(machine):
    done = machine.collect(
        "-m", "L2CacheHit", "-m", "FETCH_SIZE", "--hip-api", "--telemetry", "--", "echo", "hello"
    )
    assert (done.returncode, done.stdout, "warning" in done.stderr) == (0, "hello\n" * 2, False)
    assert roclake.sql(
        "select complete, passes, dispatches, arch, rocm_version from runs"
    ).rows() == [(True, 2, 3, "gfx942", "7.0.0")]
    roclake.analyze_runs()
    hits, misses = (128 * base + 127 * 64 for base in (3000, 1000))
    first = roclake.read_table("dispatch_metrics").filter(dispatch=0, metric="L2CacheHit")
    assert first.select("value", "basis").row(0) == (100 * hits / (hits + misses), "exact")
    assert one("select count(*) from counter_samples where xcc is not null") == 3 * 5 * 128
    launched = "select c.function from dispatches d join api_calls c on c.call = d.call"
    assert roclake.sql(launched)["function"].to_list() == ["hipLaunchKernel"] * 3
    agents = "select distinct agent from dispatches union select distinct agent from telemetry"
    assert (
        roclake.sql(agents).rows()
        == roclake.sql("select agent from agents where hip_device = 0").rows()
    )
    assert list((machine.folder / "tmp").iterdir()) == []


def test_dispatches_are_matched_across_passes_as_they_arrive(machine):
    machine.collect(
        *TWO_PASSES,
        "--",
        "true",
        variables={"STAND_IN_KERNELS": json.dumps([list("ABA"), list("AAAB")])},
    )
    rows = roclake.sql(
        "select pass_index, kernel_name, dispatch from dispatches order by 1, dispatch_id"
    ).rows()
    assert rows == [
        (0, "A", 0),
        (0, "B", 1),
        (0, "A", 2),
        (1, "A", 0),
        (1, "A", 2),
        (1, "A", 3),
        (1, "B", 1),
    ]
    second = roclake.read_table("counter_samples").filter(pass_index=1, position=0)
    assert set(second.select("dispatch", "value").rows()) == {
        (0, 100),
        (1, 100),
        (2, 200),
        (3, 300),
    }
    assert one("select count from diagnostics where code = 'unmatched_dispatches'") == 1
    assert one("select dispatches from runs") == 4


@pytest.mark.parametrize("version", ["6.4.1", "7.1.0", "10.0.1"])
def test_an_accumulator_gets_its_extra_definition(bare, version):
    machine = bare.add_gpus().add_profiler(version)
    machine.collect(
        "-m",
        "Held=reduce(accumulate(SQ_LEVEL_WAVES, LOW_RES), sum)",
        "-m",
        "SQ_LEVEL_WAVES",
        "--",
        "true",
    )
    assert sorted("-E" in call for call in machine.profiler_calls) == [False, True]
    assert roclake.evaluate("Held", dispatches=0).select("value", "basis").row(0) == (
        32 * 100 + 31 * 16,
        "exact",
    )


def test_filters_choose_where_counters_are_read(machine):
    machine.collect(
        "-m",
        "SQ_WAVES",
        "--kernel",
        "-x|co.y",
        "--kernel",
        "ge.m",
        "--exclude-kernel",
        "gemm",
        "--dispatch",
        "2-3",
        "--",
        "true",
    )
    assert roclake.sql("select distinct dispatch from counter_samples").rows() == [(2,)]
    assert one("select count(*) from dispatches") == 3


def test_a_counter_that_does_not_come_back_is_reported(machine):
    done = machine.collect(
        "-m", "L2CacheHit", "--strict", "--", "true", variables={"STAND_IN_UNKNOWN": "TCC_MISS"}
    )
    assert (done.returncode, "asked for and not recorded: TCC_MISS" in done.stderr) == (1, True)


def test_the_installed_definitions_are_stored_with_the_run(machine):
    file = machine.folder / "rocm/share/rocprofiler-sdk/counter_defs.yaml"
    file.parent.mkdir(parents=True)
    file.write_text(
        "Twice:\n  architectures:\n    gfx942:\n      expression: 2 * reduce(SQ_WAVES, max)\n"
    )
    machine.collect("-m", "Twice", "--", "true")
    file.unlink()
    assert roclake.evaluate("Twice")["value"].to_list() == [262, 262, 462]


def test_given_slots_decide_the_passes(machine):
    counters = ("-m", "SQ_WAVES", "-m", "SQ_INSTS_VALU")
    assert machine.collect(*counters, "--slots", "SQ=1", "--", "true").returncode == 0
    assert roclake.list_runs()["passes"].to_list() == [2]
