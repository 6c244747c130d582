"""Several metrics at once, topics, globs, and kernel values for each channel."""

import csv
from collections import defaultdict
from statistics import mean

import pytest
import yaml

import roclake
from conftest import ROOT
from roclake.errors import RoclakeWarning
from support.synthetic import Launch, Process, write_csv

ASTER = "wide-mi300x-aster"


@pytest.fixture(scope="module")
def real(recordings, tmp_path_factory):
    lake = tmp_path_factory.mktemp("real")
    roclake.import_recordings(recordings / ASTER, lake=lake, run="aster")
    return lake


@pytest.fixture(scope="module")
def source(recordings):
    with (recordings / ASTER / "MI300X_A1/pmc_perf.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    return lambda column: [float(row[column]) for row in rows]


@pytest.fixture
def waves(tmp_path):
    """A synthetic run with two counters."""
    counters = {"SQ_WAVES": 64, "SQ_INSTS_VALU": 640}
    write_csv(tmp_path, Process([Launch(counters=counters)]))
    roclake.import_recordings(tmp_path, run="waves")


def test_a_kernels_value_for_each_channel_is_the_ratio_of_the_means(real, source):
    rows = roclake.evaluate("TCC_HIT / (TCC_HIT + TCC_MISS)", lake=real, by="kernel", skip=1)
    expected = []
    for channel in range(128):
        hits, misses = (source(f"{name}[{channel}]")[1:] for name in ("TCC_HIT", "TCC_MISS"))
        ratios = [hit / (hit + miss) for hit, miss in zip(hits, misses, strict=True)]
        value = sum(hits) / (sum(hits) + sum(misses))
        expected.append(pytest.approx((*divmod(channel, 16), value, min(ratios), 4), rel=1e-12))
    assert rows["xcc", "instance", "value", "min", "dispatches"].rows() == expected


def test_channels_of_a_multiplexed_run(shared):
    folder = shared / "more-recordings/workload-mi350-multiplexed"
    counts = defaultdict(list)
    with (folder / "pmc_perf.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            counts[row["Counter_Name"]].append(float(row["Counter_Value"]))
    roclake.import_recordings(folder)
    rows = roclake.evaluate("TCC_HIT / TCC_MISS", by="kernel")
    assert rows["value"].to_list() == pytest.approx(
        [mean(counts[f"TCC_HIT[{n}]"]) / mean(counts[f"TCC_MISS[{n}]"]) for n in range(128)]
    )
    assert rows["basis", "min", "dispatches"].unique().rows() == [("cross_dispatch", None, 1)]
    # Dispatch 13 has the hits, and 14 the misses.
    with pytest.warns(RoclakeWarning, match="1 kernel without all the inputs"):
        assert roclake.evaluate("TCC_HIT / TCC_MISS", by="kernel", dispatches=13).is_empty()


@pytest.mark.parametrize("by", ["kernel,instance", ["shape", "instance"]])
def test_a_counter_for_each_channel(real, source, by):
    rows = roclake.evaluate("TCC_REQ", lake=real, by=by, dispatches="0,3-4")
    channels = (source(f"TCC_REQ[{channel}]") for channel in range(128))
    assert rows["value"].to_list() == pytest.approx([mean([c[0], *c[3:]]) for c in channels])


def test_names_globs_and_products_together(real, source, cli):
    asked = ["SQ_WAVES", "SQ_INSTS_VALU_FMA_F??", "2*SQ_INSTS"]
    rows = cli("eval", *asked, "--lake", real, "--dispatch", 2, "--format", "json").rows
    names = ["SQ_WAVES", *(f"SQ_INSTS_VALU_FMA_F{bits}" for bits in (16, 32, 64))]
    expected = {name: source(name)[2] for name in names}
    assert {row["metric"]: row["value"] for row in rows} == expected | {
        "2*SQ_INSTS": 2 * source("SQ_INSTS")[2]
    }


def test_a_topic_is_a_file_of_the_catalogue(real):
    text = (ROOT / "pipeline/roclake/metrics/catalogue/lds.yaml").read_text("utf-8")
    listed = roclake.list_metrics(lake=real, runs="aster").filter("available")["metric"]
    expected = set(listed) & set(yaml.safe_load(text))
    assert "LDSBytes" in expected
    assert set(roclake.evaluate("lds", lake=real, dispatches=0)["metric"]) == expected


def test_only_a_list_or_a_pattern_adds_the_column_metric(waves):
    assert "metric" not in roclake.evaluate("SQ_WAVES_sum*SQ_WAVES_sum")
    assert roclake.evaluate(["SQ_WAVES"])["metric", "value"].rows() == [("SQ_WAVES", 64)]


def test_a_pattern_with_nothing_measured_warns(waves):
    with pytest.warns(RoclakeWarning, match="no metric of 'L2CacheH.t' is available:"):
        assert roclake.evaluate("L2CacheH?t").is_empty()
    with pytest.warns(RoclakeWarning, match="is available, apart from constants"):
        assert roclake.evaluate("L2Bandwidth*")["metric"].to_list() == ["L2BandwidthPeak"]


def test_analyze_keeps_a_glob_and_compare_expands_it(waves, cli):
    assert cli("analyze", "-m", "SQ_INSTS_V*U", "--per", "wave", "--only").status == 0
    roclake.analyze_runs()
    values = roclake.read_table("kernel_metrics")["metric", "value"].rows()
    assert values == [("SQ_INSTS_VALU_per_wave", 10)]
    rows = cli("compare", "waves", "waves", "-m", "SQ_W?VES", "--format", "json").rows
    assert [row["new"] for row in rows if row["metric"] == "SQ_WAVES"] == [64]


def test_plan_and_explain_take_patterns_without_a_run():
    counters = roclake.plan_passes(metrics="L2CacheH?t", arch="gfx942")["counter"]
    assert sorted(counters) == ["TCC_HIT", "TCC_MISS"]
    assert "LDSBytes" in roclake.explain("lds", arch="gfx942")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("eval Nonesuch*", "no metric or counter fits 'Nonesuch*'"),
        ("eval ldss", "The topics are"),
        ("eval SQ_WAVES - 1", "in quotes"),
        ("eval SQ_WAVES --bye kernel", "no such option: --bye"),
        ("eval SQ_WAVES --by kernel,shape", "use dispatch, kernel, shape or instance"),
        ("compare waves waves --fail-on waves>5%", "a gate needs one metric"),
        ("history waves --kernel kernel", "a history follows one metric"),
    ],
)
def test_mistakes(waves, cli, arguments, message):
    done = cli(*arguments.split())
    assert done.status == 2 and message in done.err


def test_constants_are_not_counted_as_available(waves, cli):
    asked = ["SQ_WAVES", "L2CacheHit", "L2BandwidthPeak", "Simds=simd_count", "Two=2"]
    done = cli("analyze", "--only", *(word for each in asked for word in ("-m", each)))
    assert "1 of 2 metrics available" in done.out
    assert roclake.analyze_runs()["available", "unavailable"].rows() == [(1, 1)]
