"""Multiplexing, collection periods, PC sampling, and options that are passed through."""

import json
import sys

import pytest

import roclake
from roclake.collect.live.rocprofv3.multiplexing import rotation
from roclake.errors import RoclakeWarning
from support.collecting_machine import CALLING_HIP, NINE_OF_SQ, TWO_PASSES, codes, one

pytestmark = pytest.mark.usefixtures("made_up_counts")

ALL_NINE = " + ".join(f"reduce({name}, min)" for name in NINE_OF_SQ)


def launching(kernels):
    return {"STAND_IN_KERNELS": json.dumps([list(kernels)])}


def messages(code):
    return roclake.read_table("diagnostics").filter(code=code)["message"].to_list()


def test_kernels_that_alternate_get_every_group_in_one_execution(machine):
    done = machine.collect(*TWO_PASSES, "--multiplex", "--", "true", variables=launching("ABABC"))
    assert (done.returncode, len(machine.profiler_calls)) == (0, 1)
    ((name, requested),) = roclake.read_table("passes").select("name", "requested").rows()
    assert (name, sorted(requested)) == ("multiplexed", sorted(NINE_OF_SQ))
    assert codes() == {"multiplexed", "multiplex_incomplete"}
    assert messages("multiplex_incomplete") == [
        "too few launches to get all 2 counter groups: C (1 launch)"
    ]
    # A kernel's first launch counts 100 in each counter of one group, and its second 200.
    sizes = "select dispatch, count(distinct counter) from counter_samples group by 1 order by 1"
    sizes = [size for _, size in roclake.sql(sizes).rows()]
    with pytest.warns(RoclakeWarning, match="too few launches"):
        values = roclake.evaluate(ALL_NINE, by="kernel").drop_nulls("value").sort("kernel_name")
    assert values.select("kernel_name", "value", "basis").rows() == [
        ("A", 100 * sizes[0] + 200 * sizes[2], "cross_dispatch"),
        ("B", 100 * sizes[1] + 200 * sizes[3], "cross_dispatch"),
    ]


@pytest.mark.parametrize("options", [["--multiplex"], []])
def test_a_summary_says_whether_its_values_are_multiplexed(machine, cli, options):
    machine.collect(*TWO_PASSES, *options, "--", "true", variables=launching("AAAA"))
    text = cli("analyze", "-m", f"All={ALL_NINE}", "-m", "SQ_WAVES").out
    marks = ["1 pass (multiplexed)", "only some of the launches", "+ inputs"]
    assert [mark in text for mark in marks] == [bool(options)] * 3, text
    assert ("multiplexed, so use --by kernel" in cli("eval", ALL_NINE).err) is bool(options)


@pytest.mark.parametrize("count", range(2, 21))
def test_a_kernel_in_a_loop_meets_every_group(count):
    cycle = rotation([(str(number),) for number in range(count)])
    assert len(set(cycle[:count])) == count
    for loop in (length for length in range(1, 60) if length % len(cycle)):
        for place in range(loop):
            met = {cycle[(place + turn * loop) % len(cycle)] for turn in range(len(cycle))}
            assert len(met) == count


def test_a_loop_as_long_as_the_rotation_is_reported_and_a_filter_cures_it(machine):
    loop = launching(("A" + "B" * 10) * 11)
    machine.collect(*TWO_PASSES, "--multiplex", "--run", "all", "--", "true", variables=loop)
    machine.collect(*TWO_PASSES, "--multiplex", "--kernel", "A", "--", "true", variables=loop)
    (row,) = roclake.read_table("diagnostics").filter(severity="warning").rows(named=True)
    assert (row["run_id"], "in step" in row["message"]) == ("all", True)
    assert row["message"].endswith(": A (11 launches)")


@pytest.mark.parametrize(
    ("kernels", "unknown", "code"),
    [("A", "", "multiplex_incomplete"), ("AAAA", "SQ_INSTS_LDS", "counter_absent")],
)
def test_a_missed_turn_is_told_from_an_unknown_counter(machine, kernels, unknown, code):
    variables = launching(kernels) | {"STAND_IN_UNKNOWN": unknown}
    machine.collect(*TWO_PASSES, "--multiplex", "--", "true", variables=variables)
    assert codes() == {"multiplexed", code}


@pytest.mark.parametrize(
    ("version", "period", "kept"),
    [
        ("6.4.1", {"delay": "1500ms", "duration": 2}, "CD"),
        ("7.0.0", {"delay": 3}, "DE"),
        ("10.0.1", {"duration": 0.5}, "A"),
    ],
)
def test_only_the_period_is_kept(bare, version, period, kept):
    with bare.add_gpus().add_profiler(version).entered(launching("ABCDE")):
        run = roclake.collect_run(["true"], metrics="SQ_WAVES", hip_api=True, **period)
    assert run.select("dispatches", "samples").row(0) == (len(kept), 32 * len(kept))
    assert roclake.evaluate("reduce(SQ_WAVES, min)").select("kernel_name", "value").rows() == [
        (name, 100) for name in kept
    ]
    assert (one("select count(*) from api_calls"), codes()) == (len(kept), set())


@pytest.mark.parametrize(
    ("arguments", "text"),
    [
        (["--delay", "1min"], "launched no kernel in the period"),
        (["--delay", "1min", "-m", "SQ_WAVES"], "counters of the whole run are kept"),
        (["--delay", "1", *TWO_PASSES], "other launches in each of the 2 passes"),
    ],
)
def test_a_period_that_may_mislead_gets_a_warning(machine, arguments, text):
    done = machine.collect(*arguments, "--strict", "--", "true")
    assert (done.returncode, text in " ".join(done.stderr.split())) == (1, True), done.stderr


@pytest.mark.parametrize(("option", "is_inside"), [("--delay", False), ("--duration", True)])
def test_the_period_limits_readings_and_logged_calls(bare, hip_runtime, option, is_inside):
    program = [sys.executable, "-c", CALLING_HIP, 2, 0]
    arguments = ["--hip-api", "--telemetry", option, "1hr", "--", *program]
    bare.add_gpus().collect(*arguments, variables=hip_runtime)
    for table in ("api_calls", "telemetry"):
        assert one(f"select count(*) > 0 from {table}") is is_inside


def test_pc_samples_get_a_pass_of_their_own_and_are_stored(machine):
    with machine.entered():
        tuning = "--pc-sampling-interval 2000"
        roclake.collect_run(["true"], metrics="SQ_WAVES", pc_sampling=True, profiler_args=tuning)
    assert roclake.read_table("passes")["name"].to_list() == ["pmc_1", "pc_sampling"]
    counting, sampling = machine.profiler_calls
    assert ("2000" in counting, sampling[-2:]) == (False, ["--", "true"])
    assert sampling[-4:-2] == tuning.split()
    assert (list((machine.folder / "tmp").iterdir()), messages("output_kept")) == ([], [])
    # The stand-in takes one sample in each dispatch, a nanosecond after its start.
    linked = "select pass_index, time_ns - start_ns from pc_samples join dispatches"
    assert roclake.sql(f"{linked} using (pass_index, dispatch)").rows() == [(1, 1)] * 3
    roclake.analyze_runs()
    assert one("select sum(samples) from hot_instructions where kernel_name is not null") == 3
    assert roclake.sql("select complete, dispatches from runs").rows() == [(True, 3)]


@pytest.mark.parametrize(
    ("words", "kept"), [(["--log-level", "info"], 0), (["--output-format", "json", "pftrace"], 1)]
)
def test_other_options_pass_through_and_their_files_are_kept(machine, words, kept):
    done = machine.collect(*(f"--profiler-arg={word}" for word in words), "--", "true")
    assert (done.returncode, machine.profiler_calls[0][-2 - len(words) : -2]) == (0, words)
    assert len(list((machine.folder / "tmp").iterdir())) == len(messages("output_kept")) == kept
    assert one("select dispatches from runs") == 3
