"""Neither outliers nor changed proportions of launch shapes hide a change or invent one."""

import random
from statistics import NormalDist

import polars as pl
import pytest
from pytest import approx

import roclake
from roclake.analyze.comparison.significance import rank_p_value, tail_p_value
from support.comparisons import cached, row_of, store, timed

GATE = "duration>5%"


def steady(count, mean, seed=0):
    draw = random.Random(seed)
    return [round(draw.gauss(mean, mean / 100)) for _ in range(count)]


def test_p_values_match_worked_examples():
    # U is 9 of 9, with a mean of 4.5 and a variance of 3 * 3 * 7 / 12.
    assert rank_p_value([([1, 2, 3], [4, 5, 6])]) == approx(2 * NormalDist().cdf(-4.5 / 5.25**0.5))
    assert rank_p_value([([4, 5, 6], [1, 2, 3])]) == 1
    assert tail_p_value([([1, 2, 3], [6, 7, 8])]) == approx(2 * 3 / 9 * 2 / 8)


@pytest.mark.parametrize(
    ("count", "factor", "spikes", "passed"),
    [
        (210, 2, 1, False),
        (10, 1.2, 1, False),
        (210, 1, 7, False),
        (210, 1, 1, True),
        (210, 1.01, 1, True),
    ],
    ids=["doubled", "few launches", "tail", "lone spike", "drift and spike"],
)
def test_outliers(count, factor, spikes, passed):
    times = steady(count, 10_000 * factor, seed=1)
    times[5 : 5 + spikes] = [200 * time for time in times[5 : 5 + spikes]]
    store("base", timed(*steady(count, 10_000)))
    store("new", timed(*times))
    for metric in ("duration", "total_duration"):
        row = row_of(metric, fail_on=f"{metric}>5%")
        assert row["change_percent"] > 50 and row["gate_passed"] == passed


def test_unchanged_kernels_with_spikes_pass():
    draw = random.Random(2)
    for run in ("base", "new"):
        launches = []
        for number in range(100):
            times = [draw.gauss(1e4, 300) * (50 if draw.random() < 0.04 else 1) for _ in range(50)]
            launches += timed(*map(int, times), kernel=f"k{number}")
        store(run, launches)
    rows = roclake.compare_runs("base", "new", fail_on="duration>0%")
    assert rows.filter(~pl.col("gate_passed")).is_empty()


def test_more_small_launches_hide_no_slowdown():
    store("base", timed(990, 1010, grid=512) + timed(99, 101))
    store("new", timed(1490, 1510, grid=512) + timed(*[149, 151] * 5))
    row = row_of("duration", fail_on=GATE)
    assert (row["base"], row["new"], row["gate_passed"]) == (550, 825, False)
    assert "weighted by the base's calls" in row["note"] and "left out" not in row["note"]
    assert (row_of("calls")["new"], row_of("total_duration")["new"]) == (12, 4500)


def test_a_new_shape_invents_no_slowdown():
    store("base", timed(100, 102))
    store("new", timed(98, 100) + timed(9000, grid=512))
    row = row_of("duration", fail_on=GATE)
    assert (row["base"], row["new"], row["new_dispatches"], row["gate_passed"]) == (
        101,
        99,
        2,
        True,
    )
    assert "left out: 0 of base, 1 of new" in row["note"]


@pytest.mark.parametrize("kept", [[], [10, 10]], ids=["no shape shared", "a slight one shared"])
def test_a_retuned_grid_is_pooled(kept):
    store("base", timed(1000, 1002, grid=512) + timed(*kept))
    store("new", timed(2000, 2002, grid=1024) + timed(*kept))
    row = row_of("duration", fail_on=GATE)
    assert (row["new"], row["gate_passed"]) == ((4002 + sum(kept)) / (2 + len(kept)), False)


def test_counters_are_matched_too():
    small, large = cached(9, 1, duration=100), cached(10, 90, duration=1000, grid=512)
    store("base", [small, large])
    store("new", [small] * 3 + [large])
    rate, amount = row_of("L2CacheHit"), row_of("TCC_MISS_sum", metrics="TCC_MISS_sum")
    assert (rate["base"], rate["new"]) == approx((100 * 19 / 110,) * 2)
    assert (amount["base"], amount["new"]) == (45.5, 45.5)
