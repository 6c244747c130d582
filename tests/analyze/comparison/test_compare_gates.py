"""Gates, and the statistical significance of a change."""

import math
import random

import polars as pl
import pytest
from pytest import approx

import roclake
from roclake.analyze.comparison.significance import student_p_value
from support.comparisons import cached, row_of, store, timed
from support.synthetic import Launch, Process, write_csv


@pytest.mark.parametrize(
    ("t", "degrees_of_freedom", "tails"),
    [(1, 1, 0.5), (12.706, 1, 0.05), (4.604, 4, 0.01), (0.7, 10, 0.5), (1.9623, 1000, 0.05)],
)
def test_students_t_as_in_the_tables(t, degrees_of_freedom, tails):
    assert student_p_value(t, degrees_of_freedom) == approx(tails, rel=1e-3)


def test_thresholds():
    store("base", [cached(50, 50, duration=100_000)] * 3)
    store("new", [cached(47, 53, duration=105_000)] * 3)
    passes = {
        "duration>5%": True,
        "duration >= 5 %": False,
        "duration<-1%": True,
        "duration>4us": False,
        "duration>0.01ms": True,
        "total_duration>14000": False,
        "calls>=0": True,
        "L2CacheHit<-5%": False,
        "L2CacheHit<-5": True,
        "L2CacheHit<=-3": False,
    }
    found = {g: roclake.compare_runs("base", "new", fail_on=g)["gate_passed"].all() for g in passes}
    assert found == passes


@pytest.mark.parametrize(
    ("base", "new", "beyond", "passed"),
    [
        # With a deviation of 10 and 4 degrees of freedom, the 97.5 % interval is ±28.5.
        (timed(100, 90, 110), timed(128, 118, 138), False, True),
        (timed(100, 90, 110), timed(129, 119, 139), True, False),
        (timed(100), timed(90, 130), None, False),
        (timed(100, 100), timed(100, 100), False, True),
        (timed(900, 99, 100, 101), timed(400, 119, 120, 121), True, False),
        (timed(100, 99, 100, 101), timed(900, 99, 100, 101), False, True),
        (
            timed(10, 11) + timed(1000, 1001, grid=512),
            timed(11, 12) + timed(1100, 1101, grid=512),
            True,
            False,
        ),
    ],
    ids=["within", "beyond", "single", "constant", "cold hides", "cold alarms", "two shapes"],
)
def test_noise(base, new, beyond, passed):
    store("base", base)
    store("new", new)
    row = row_of("duration", fail_on="duration>5%")
    assert (row["beyond_noise"], row["gate_passed"]) == (beyond, passed)
    assert ("cannot be tested" in row["gate_reason"]) == (beyond is None)


def test_false_positives_are_rare_and_regressions_are_found():
    """200 kernels of each kind, 20 launches each, with 5 % of noise and a cold start."""
    draw = random.Random(1)
    for run, slowdown in (("base", 1), ("new", 1.15)):
        launches = []
        for name, factor in (("same", 1), ("slow", slowdown)):
            for number in range(200):
                times = [1e5 * factor * math.exp(draw.gauss(0, 0.05)) for _ in range(20)]
                times[0] *= draw.uniform(2, 10)
                launches += timed(*map(int, times), kernel=f"{name}{number}")
        store(run, launches)
    failed = roclake.compare_runs("base", "new", fail_on="duration>0%").filter(
        ~pl.col("gate_passed")
    )["kernel_name"]
    assert failed.str.starts_with("same").sum() == 0
    assert failed.str.starts_with("slow").sum() >= 196


def test_a_rise_from_zero_has_no_percentage_and_fails():
    store("base", [cached(5, 0)])
    store("new", [cached(5, 2)])
    row = row_of("TCC_MISS_sum", fail_on="TCC_MISS_sum>50%")
    assert (row["change_percent"], row["difference"], row["gate_passed"]) == (None, 2, False)


@pytest.mark.parametrize("format", ["table", "csv", "json", "markdown"])
def test_a_gate_that_cannot_be_judged_fails_in_every_format(cli, format):
    store("base", [cached(1, 1)])
    store("new", timed(1000))
    store("other", timed(1000, kernel="other"))
    done = cli("compare", "base", "new", "--fail-on", "L2CacheHit<-2%", "--format", format)
    assert done.status == 1 and "missing in new" in done.out
    done = cli("compare", "base", "other", "--fail-on", "duration>5%", "--format", format)
    assert done.status == 1 and "no kernel in common" in done.out


def test_bad_usage(cli):
    store("base", timed(1000))
    store("new", timed(1000))
    for gate, expected in {
        "duration": "write a metric",
        "duration>nan": "write a metric",
        "L2CacheHit<2%": "'L2CacheHit<-2%'",
        "duration>5MiB": "not a time unit",
        "calls>5us": "has no unit",
        "durtion>5%": "did you mean duration",
        "L2CacheHits<-5%": "did you mean L2CacheHit",
    }.items():
        done = cli("compare", "base", "new", "--fail-on", gate)
        assert (done.status, expected in done.err) == (2, True), done.err
    assert cli("compare", "base", "absent").status == 2
    assert cli("compare", "base", "new", "--kernel", "absent").status == 2


def test_an_incomplete_run_is_said_to_be_so(cli, tmp_path):
    store("base", timed(1000))
    file = write_csv(tmp_path, Process([Launch(duration=2000)] * 3))
    file.write_bytes(file.read_bytes()[:-30])
    roclake.import_recordings(tmp_path, run="new", salvage=True)
    done = cli("compare", "base", "new", "--fail-on", "duration>5%")
    assert done.status == 1 and "the new run is incomplete" in done.out


@pytest.mark.filterwarnings("ignore::roclake.errors.RoclakeWarning")
def test_a_dead_counter_is_missing_and_no_improvement():
    store("base", [Launch(counters={"GRBM_GUI_ACTIVE": 800_000}, duration=50_000)] * 3)
    store("new", [Launch(counters={"GRBM_GUI_ACTIVE": 0}, duration=50_000)] * 3)
    row = row_of("GRBM_GUI_ACTIVE", fail_on="GRBM_GUI_ACTIVE>5%")
    assert (row["status"], row["gate_passed"]) == ("missing", False)
