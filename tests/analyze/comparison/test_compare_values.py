"""What a comparison and a history hold."""

import statistics

import pytest
from pytest import approx

import roclake
from support.comparisons import cached, row_of, store, timed
from support.synthetic import Gpu, Launch, write_csv, write_passes


def test_a_small_value_and_a_missing_one(cli):
    store("base", [Launch(counters={"SQ_INSTS_LDS": 11, "SQ_INSTS_VALU": 5})])
    store("new", [Launch(counters={"SQ_INSTS_LDS": 12})])
    small = "Small=reduce(SQ_INSTS_LDS, sum) / 100"
    assert row_of("Small", metrics=small)["change_percent"] == approx(100 / 11)
    row = row_of("SQ_INSTS_VALU", metrics="SQ_INSTS_VALU")
    assert (row["status"], row["base"], row["change_percent"]) == ("missing", 5, None)
    out = cli("compare", "base", "new", "-m", small, "-m", "SQ_INSTS_VALU").out
    assert "+9.1%" in out and "missing in new" in out and "-100" not in out


def test_durations_and_their_spread_and_nothing_is_written(lake):
    store("base", timed(100, 110, 120))
    store("new", timed(150, 130, 140, 160))
    files = sorted(lake.rglob("*"))
    rows = roclake.compare_runs("ba", "n", metrics="duration_ns")
    assert rows.select("metric", "base", "new").rows() == [
        ("duration", 110, 145),
        ("calls", 3, 4),
        ("total_duration", 330, 580),
    ]
    assert rows["new_stddev"][0] == approx(statistics.stdev([150, 130, 140, 160]))
    assert sorted(lake.rglob("*")) == files


def test_gpus_are_pooled_by_totals_whatever_their_host_and_number():
    store("base", [cached(9, 1), cached(100, 900, gpu=1)], gpus=(Gpu(), Gpu()), host="a")
    store("new", [cached(1, 3, gpu=1)], gpus=(Gpu(), Gpu()), host="b")
    row = row_of("L2CacheHit")
    assert (row["base"], row["new"], row["base_dispatches"]) == (approx(10900 / 1010), 25, 2)


def test_dissimilar_gpus_pool_an_amount_and_never_a_rate():
    launches = [cached(9, 1), cached(100, 900, gpu=1), cached(11, 9, gpu=1)]
    store("base", launches, gpus=(Gpu(), Gpu("gfx90a", 1, 8, 104)))
    store("new", [cached(1, 3)])
    assert row_of("TCC_HIT_sum", metrics="TCC_HIT_sum")["base"] == 40
    row = row_of("L2CacheHit", metrics="L2CacheHit")
    assert row["base"] is None and "cannot be pooled" in row["note"]


def test_added_and_removed_kernels_and_other_shapes():
    store("base", timed(5, kernel="old") + timed(7))
    store("new", timed(7, grid=512) + timed(9, kernel="fresh"))
    rows = roclake.compare_runs("base", "new").filter(metric="duration")
    assert rows.select("kernel_name", "status", "base", "new", "note").rows() == [
        ("kernel", "compared", 7, 7, "the launch shapes differ"),
        ("fresh", "added", None, 9, None),
        ("old", "removed", 5, None, None),
    ]


def test_two_formulas_that_came_with_the_recordings_are_not_compared():
    for name, factor in (("base", 2), ("new", 3)):
        launch = Launch(counters={"Mine": 10 * factor})
        store(name, [launch], expressions={"Mine": f"{factor}*reduce(SQ_WAVES,sum)"})
    row = row_of("Mine", fail_on="Mine>90%")
    assert (row["status"], row["difference"], row["gate_passed"]) == ("incomparable", None, False)


def test_history_is_oldest_first_and_says_why_a_value_is_missing(cli):
    store("c", [cached(1, 1), cached(1, 1)])
    store("other", timed(5, kernel="else"))
    store("b", timed(5))
    store("a", [cached(3, 1)])
    rows = roclake.metric_history("L2CacheHit", kernel="kern")
    assert rows.select("run_id", "value", "change_percent").rows() == [
        ("c", 50, None),
        ("b", None, None),
        ("a", 75, 50),
    ]
    assert "not recorded" in rows["note"][1]
    assert "+50.0%" in cli("history", "L2CacheHit", "--kernel", "kern").out
    assert "fits 2 kernels" in cli("history", "duration", "--kernel", "e").err
    assert cli("history", "duration", "--kernel", "absent").status == 2


@pytest.mark.filterwarnings("ignore::roclake.errors.RoclakeWarning")
def test_two_architectures(recordings):
    roclake.import_recordings(recordings / "workload-mi100", run="base")
    roclake.import_recordings(recordings / "workload-mi200", run="new")
    row = row_of("FETCH_SIZE")
    assert (row["base"], row["new"]) == approx((8192, 8192), rel=0.01)  # The kernel reads 8 MiB.
    assert "gfx908 and gfx90a" in row["note"]


def test_repeats_of_one_program_pass(recordings):
    for number in range(1, 6):
        folder = recordings / f"dat-gfx1201-instances/logs/r2_724/rep{number}"
        roclake.import_recordings(folder, run=f"rep{number}")
    for number in range(2, 6):
        rows = roclake.compare_runs("rep1", f"rep{number}", fail_on="duration>5%", kernel="read")
        assert rows["gate_passed"].drop_nulls().to_list() == [True]
    assert roclake.metric_history("duration", kernel="read_f4")["value"].count() == 5


def test_a_run_of_several_passes_without_the_kernel_is_skipped(tmp_path):
    store("a", timed(5))
    others = [[cached(1, 1, kernel="else")]] * 2
    roclake.import_recordings(write_passes(tmp_path, write_csv, *others), run="other")
    assert roclake.metric_history("duration", kernel="kern")["run_id"].to_list() == ["a"]
