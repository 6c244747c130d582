"""`metric_plan` and `scan_table` return Polars plans, and `explain` prints the one that runs."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import roclake
from roclake.errors import LakeError, RoclakeWarning, UsageError
from roclake.lake.tables.registry import TABLES
from support.compiler_harness import SMALL
from support.synthetic import Gpu, Launch, Process, write_json

pytestmark = pytest.mark.usefixtures("made_up_counts")

FIRST_DIE = "reduce(select(SQ_WAVES, [DIMENSION_XCC=[0]]), sum)"


@pytest.fixture(autouse=True)
def two_runs(tmp_path, lake):
    """SQ_WAVES has two dies of two engines. The second run's counts are ten times the first's."""
    for run, scale in (("one", 1), ("two", 10)):
        counts = {1: ("add", [1, 2, 3, 4]), 2: ("mul", [5, 6, 7, 8]), 3: ("add", [9, 9, 0, 0])}
        launches = [
            Launch(kernel, {"SQ_WAVES": [scale * n for n in waves]}, grid=grid)
            for grid, (kernel, waves) in counts.items()
        ]
        roclake.import_recordings(write_json(tmp_path / run, Process(launches, (SMALL,))), run=run)


def test_a_plan_can_be_extended():
    plan = roclake.metric_plan(FIRST_DIE)
    assert isinstance(plan, pl.LazyFrame)
    totals = plan.filter(pl.col("value") > 3).group_by("run_id", "kernel_name").agg(pl.sum("value"))
    assert sorted(totals.collect().rows()) == [
        ("one", "add", 18),
        ("one", "mul", 11),
        ("two", "add", 210),
        ("two", "mul", 110),
    ]


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize(
    ("arguments", "values"),
    [
        ({"by": "dispatch"}, [10, 26, 18]),
        ({"by": "kernel"}, [14, 26]),
        ({"by": "instance", "kernel": "mul"}, [5, 6, 7, 8]),
        ({"dispatches": [0, 2]}, [10, 18]),
    ],
)
def test_evaluate_collects_the_plan(arguments, values, engine):
    plan = roclake.metric_plan("SQ_WAVES", runs="one", **arguments)
    rows = plan.collect(engine=engine)
    assert rows["value"].to_list() == values
    assert rows.schema == plan.collect_schema()
    assert_frame_equal(rows, roclake.evaluate("SQ_WAVES", runs="one", **arguments))


@pytest.mark.parametrize(("by", "kernel"), [(None, None), ("kernel", None), (None, "mul")])
def test_explain_prints_that_plan(by, kernel):
    arguments = {"runs": "one", "by": by, "kernel": kernel}
    text = roclake.explain(FIRST_DIE, **arguments)
    assert text.endswith(roclake.metric_plan(FIRST_DIE, **arguments).explain())
    assert "reduce(SQ_WAVES[positions 0,1], sum), pass 0" in text
    scan, selection = (text.index(word) for word in ("Parquet SCAN", "SELECTION"))
    assert text.rindex('BY [col("dispatch")]') < scan < selection
    assert "counter_samples" in text[scan:selection]
    assert 'col("position").is_between([0, 1])' in text[selection:]
    assert ('BY [col("kernel")]' in text) == (by == "kernel")


def test_odd_names_stay_text(tmp_path):
    launches = [Launch("^k.*$", {"SQ_WAVES": [1, 2, 3, 4]}), Launch("*", {"SQ_WAVES": [0] * 4})]
    roclake.import_recordings(write_json(tmp_path / "odd", Process(launches, (SMALL,))), run="odd")
    rows = roclake.evaluate("SQ_WAVES_sum // ^.*$", runs="odd", by="kernel", kernel=".*")
    assert rows.select("kernel_name", "value").rows() == [("^k.*$", 10)]


def test_a_plan_that_nothing_answers_is_empty_and_warns():
    with pytest.warns(RoclakeWarning, match="TCC_HIT was not recorded"):
        plan = roclake.metric_plan("TCC_HIT_sum", runs="one")
    assert plan.collect().is_empty()
    assert plan.collect_schema() == roclake.metric_plan("SQ_WAVES_sum").collect_schema()


def test_gpus_with_other_instances_each_get_their_own_values(tmp_path):
    """One GPU has a single value of the counter, and the other has two."""
    launches = [
        Launch(counters={"GRBM_COUNT": [5]}, gpu=0, grid=1),
        Launch(counters={"GRBM_COUNT": [1, 2]}, gpu=1, grid=2),
        Launch(counters={"GRBM_COUNT": [7]}, gpu=0, grid=3),
    ]
    folder = write_json(tmp_path / "mixed", Process(launches, (Gpu("gfx90a", 1, 2, 8), SMALL)))
    roclake.analyze_runs(folder, runs="mixed", metrics="GRBM_COUNT", only=True)

    stored = roclake.read_table("dispatch_metrics", runs="mixed").sort("dispatch")
    assert stored["value"].to_list() == [5, 3, 7]
    assert roclake.evaluate("GRBM_COUNT", runs="mixed")["value"].to_list() == [5, 3, 7]


def test_a_table_is_scanned_lazily_across_runs():
    rows = roclake.scan_table("counter_samples")
    assert isinstance(rows, pl.LazyFrame)
    assert rows.collect_schema().names() == ["run_id", *TABLES["counter_samples"].schema]
    totals = rows.filter(xcc=1).group_by("run_id").agg(pl.sum("value")).sort("run_id")
    assert totals.collect().rows() == [("one", 22), ("two", 220)]


def test_a_scan_has_only_the_latest_analysis():
    with pytest.warns(RoclakeWarning, match="has no rows yet"):
        assert roclake.scan_table("dispatch_metrics", runs="one").collect().is_empty()
    for factor in (1, 2):
        roclake.analyze_runs(runs="one", metrics=f"m={factor} * SQ_WAVES_sum", only=True)
    rows = roclake.scan_table("dispatch_metrics", runs="one").collect()
    assert rows["value"].to_list() == [20, 52, 36]


def test_an_unknown_table_is_refused():
    with pytest.raises(UsageError, match="did you mean dispatches"):
        roclake.scan_table("dispatchs")


def test_no_plan_is_given_over_a_damaged_file(lake):
    (file,) = (lake / "counter_samples/run_id=two").iterdir()
    data = bytearray(file.read_bytes())
    data[len(data) // 8] ^= 1
    file.write_bytes(data)
    with pytest.raises(LakeError, match="is damaged"):
        roclake.metric_plan("SQ_WAVES")
    with pytest.raises(LakeError, match="is damaged"):
        roclake.scan_table("counter_samples")
