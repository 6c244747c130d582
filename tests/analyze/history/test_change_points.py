from random import Random

import pytest
from polars.testing import assert_frame_equal

import roclake
from roclake.analyze.comparison.levels import level_changes
from support.comparisons import cached, store, timed


def noisy(*levels, seed=0):
    rng = Random(seed)
    return [level * rng.gauss(1, 0.02) for level, count in levels for _ in range(count)]


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        ([(1, 20), (1.2, 10), (0.8, 15)], [20, 30]),
        ([(1, 20), (3, 1), (1, 20)], []),
        ([(1, 150), (1.3, 3), (1, 150)], [150, 153]),
        ([(1, 20), (1.3, 1)], [20]),
        ([(1, 2), (1.3, 1)], [2]),
        ([(0, 5), (1, 5)], [5]),
        ([(1, 5), (2, 1), (1, 1), (1.3, 4)], [7]),
        ([(1, 5), (2, 1), (1, 1), (2, 1)], [7]),
    ],
    ids=[
        "two steps",
        "a spike",
        "soon undone",
        "the newest run",
        "three runs",
        "from zero",
        "after a spike",
        "twice a spike",
    ],
)
def test_levels_are_found(levels, expected):
    assert level_changes(noisy(*levels), 10) == expected


def test_a_short_series_that_is_mostly_changes_is_not_taken_for_noise():
    assert level_changes([100, 101, 150, 220], 3)[0] in (2, 3)


@pytest.mark.parametrize("count", [5, 10, 100])
def test_noise_alone_seldom_gives_a_change(count):
    assert sum(bool(level_changes(noisy((1, count), seed=n), 1)) for n in range(200)) <= 10


def test_a_backfill_blames_the_right_runs_and_the_report_draws_them(cli, browser, tmp_path):
    for day in (7, 2, 8, 4, 1, 6, 3, 5):
        gemm = (
            timed(1500, 1500, kernel="gemm<2>") if day >= 6 else timed(1000, 1000, kernel="gemm<1>")
        )
        store(f"day{day}", gemm + timed(*[200 if day >= 3 else 100] * 2, kernel="small"))
        roclake.tag_runs(f"day{day}", {"commit": f"<b>{day}"}, recorded_at=f"2026-03-0{day}")
    roclake.analyze_runs(metrics="X=1", only=True)
    rows = roclake.metric_history("duration")
    assert rows.head(2).select("kernel_name", "tags", "change_percent", "time_lost_ns").rows() == [
        ("gemm<2>", "commit=<b>6", 50, 1000),
        ("small", "commit=<b>3", 100, 200),
    ]
    assert rows.filter(metric="category:GEMM")["run_id"].to_list() == ["day6"]
    one = roclake.metric_history("duration", kernel="gemm")
    assert one["run_id"].to_list() == [f"day{n}" for n in range(1, 9)]
    assert cli("history", "duration", "--kernel", "gemm").out.count("duration of") == 1
    browser.open(roclake.write_report(tmp_path / "trends.html", run="since:2026-01-01"))
    assert browser.trouble() == []
    page = (tmp_path / "trends.html").read_text()
    assert "commit=&lt;b&gt;6" in page and "commit=<b>" not in page


@pytest.mark.filterwarnings("ignore::roclake.errors.RoclakeWarning")
def test_a_run_without_times_is_not_taken_for_a_faster_one():
    store("day1", [cached(1, 1, duration=1000)] * 2)
    store("day2", [cached(1, 1, duration=1000)] * 2, pid=2)
    store("day3", [cached(3, 1, duration=0)] * 2)
    roclake.analyze_runs(metrics="L2CacheHit", only=True)
    assert roclake.metric_history("duration").rows() == []
    rows = roclake.metric_history("L2CacheHit")
    assert rows.select("before", "after", "time_lost_ns").rows() == [(50, 75, 0)]


def test_a_total_names_the_runs_that_it_leaves_out():
    for day, last in enumerate([1000, 1000, 0]):
        store(f"day{day}", timed(1000, last), pid=day + 1)
    roclake.analyze_runs()
    with pytest.warns(roclake.errors.RoclakeWarning, match="span leaves out 1 run .*: day2"):
        assert roclake.metric_history("span").is_empty()


def test_a_category_that_appears_is_a_change():
    store("day1", timed(1000))
    store("day2", timed(1000) + timed(400, kernel="gemm"))
    roclake.analyze_runs()
    rows = roclake.metric_history("category:GEMM")
    assert rows.select("run_id", "before", "after").rows() == [("day2", 0, 400)]


@pytest.mark.filterwarnings("ignore::roclake.errors.RoclakeWarning")
def test_a_lake_that_is_half_analysed_gives_no_false_note_or_verdict():
    store("day1", [cached(1, 1, duration=1000)] * 2)
    store("day2", [cached(1, 1, duration=2000)] * 2)
    roclake.analyze_runs(runs="day2")
    (note,) = roclake.metric_history("duration")["note"]
    assert "counters were read" not in (note or "")
    with pytest.raises(roclake.errors.UsageError, match="only day2 has a value of gpu_time"):
        roclake.metric_history("gpu_time")


def test_stored_values_are_those_that_would_be_computed(sample):
    roclake.import_recordings(sample)
    names = ["duration", "total_duration", "calls", "L2CacheHit", "FETCH_SIZE", "LdsLatency"]

    def histories():
        return [roclake.metric_history(name, kernel=["triad", "add_bias"]) for name in names]

    computed = histories()
    roclake.analyze_runs()
    for stored, expected in zip(histories(), computed, strict=True):
        assert_frame_equal(stored, expected)
