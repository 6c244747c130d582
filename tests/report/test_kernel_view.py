"""`roclake kernel`, and its Python function."""

import csv
import io
import json
import shutil
from collections import Counter

import pytest

import roclake
from conftest import ROOT
from support.synthetic import Gpu, Launch, Process, write_json

pytestmark = pytest.mark.usefixtures("made_up_counts")


def values(*arguments, **options):
    return dict(roclake.describe_kernel(*arguments, **options)["metric", "value"].rows())


def prose(done):
    assert done.status == 0, done.err
    return " ".join(done.out.split())


@pytest.fixture(scope="module")
def gemm(shared, tmp_path_factory):
    lake = tmp_path_factory.mktemp("gemm")
    roclake.analyze_runs(shared / "more-recordings/workload-mi300x-bmm-padded", lake=lake)
    return lake


@pytest.fixture
def traced(tmp_path):
    launches = [
        Launch("warm_up(int)", duration=685_000),
        Launch("warm_up(int)", duration=1000),
        Launch("warm_up(int)", duration=1500, grid=8192),
        Launch("warm_down(int)", duration=9000),
        Launch("warm_down(int)", duration=7000, gpu=1),
    ]
    roclake.analyze_runs(write_json(tmp_path / "in", Process(launches, (Gpu(), Gpu()))))


def test_the_values_are_those_of_rocprof_compute(shared, gemm):
    panels = shared / "expected/workload-mi300x-bmm-padded/rocprof-compute-3.8.csv"
    theirs = {row["id"]: row["value"] for row in csv.DictReader(io.StringIO(panels.read_text()))}
    first_screen = {
        "grid_size": "7.1.0",
        "workgroup_size": "7.1.1",
        "Wavefronts": "7.1.2",
        "vgprs": "7.1.5",
        "sgprs": "7.1.7",
        "lds_bytes": "7.1.8",
        "MatrixBF16Rate": "2.1.2",
        "VALUBusy": "2.1.9",
        "L2CacheHit": "2.1.20",
    }
    chart = {"L1Bandwidth": "2.1.19", "FetchBandwidth": "2.1.22", "ScalarCacheHit": "2.1.26"}
    for topics, ids in (((), first_screen), ("memory", chart)):
        ours = values(lake=gemm, topics=topics)
        expected = {name: float(theirs[key]) for name, key in ids.items()}
        assert {name: ours[name] for name in ids} == pytest.approx(expected, rel=1e-3)


def test_the_first_screen_fits_a_terminal_and_states_its_basis_once(cli, gemm):
    done = cli("kernel", "--lake", gemm)
    lines = done.out.splitlines()
    assert len(lines) <= 80 and max(map(len, lines)) <= 80
    assert {"Verdict", "Launch", "Time of a launch", "Occupancy"} <= set(lines)
    assert "524,288 work-items, 2,048 workgroups, 8,192 waves" in prose(done)
    assert "48 vector (VGPR), 0 accumulation, 32 scalar (SGPR)" in prose(done)
    # 8,192 waves, in 304 CUs of 32 slots.
    assert "84.2% is the limit of the grid" in prose(done)
    assert "Unmarked values are cross_pass" in prose(done) and "%*" not in done.out


def test_all_has_every_stored_value_once(cli, gemm):
    rows = json.loads(cli("kernel", 2, "--all", "--format", "json", "--lake", gemm).out)
    assert list(rows[0])[:5] == ["topic", "metric", "value", "unit", "basis"]
    assert max(Counter(row["metric"] for row in rows).values()) == 1
    stored = roclake.read_table("kernel_metrics", lake=gemm).drop_nulls("value")
    stored = stored.filter(kernel_name=rows[0]["kernel_name"])["metric", "value"].rows()
    shown = {row["metric"]: row["value"] for row in rows}
    assert {metric for metric, _ in stored} - set(shown) == {"duration_ns"}
    assert "fillBuffer" in rows[0]["kernel_name"]


def test_a_topic_has_its_related_metrics_and_no_others(gemm):
    rows = roclake.describe_kernel(lake=gemm, topics="LDS")
    assert set(rows["topic"]) == {"lds"}
    assert {"LDSBytes", "LDSBankConflict", "LdsLatency"} <= set(rows["metric"])
    assert "L2CacheHit" not in rows["metric"]


def test_the_manual_names_only_topics_that_exist(gemm):
    table = (ROOT / "docs/rocprof-compute.md").read_text().split("| Its panel")[1].split("##")[0]
    named = [word for word in table.split("`")[1::2] if " " not in word]
    assert set(roclake.describe_kernel(lake=gemm, topics=named)["topic"]) > {"channels", "l2"}


def test_a_wide_spread_is_named_with_its_launches(cli, traced):
    text = prose(cli("kernel"))
    assert "(dispatch 0) took 685 times as long as the fastest (dispatch 1)" in text
    assert "--skip 1 leaves out" in text and "Grid 4,096 to 8,192 work-items" in text
    assert "times as long" not in prose(cli("kernel", "warm_up", "--skip", 1))
    assert values("warm_up", skip=1)["mean_ns"] == 1250
    assert values(1)["median_ns"] == 1500


def test_a_kernel_is_chosen_by_name_place_or_gpu(cli, traced):
    assert values(3)["total_ns"] == values("down", agent="gpu1")["total_ns"] == 7000
    assert "node/gpu1 1 7 us 7 us" in prose(cli("kernel", "warm_down"))
    assert "Others, by number: 2." in prose(cli("kernel", "warm"))
    rows = csv.DictReader(io.StringIO(cli("kernel", 2, "--format=csv", "--time-unit=us").out))
    assert ("mean_ns", "9.0", "us") in [(row["metric"], row["value"], row["unit"]) for row in rows]


def test_a_name_finds_the_run_that_has_it(traced, tmp_path):
    roclake.import_recordings(write_json(tmp_path / "new", Process([Launch("other", duration=5)])))
    assert (values()["total_ns"], values("warm_up")["total_ns"]) == (5, 687_500)
    assert roclake.list_runs()["analysed"].to_list() == [True, False]


def test_a_mistake_is_explained(cli, traced):
    for arguments, message in [
        (["0"], "has 3 kernels, numbered from 1"),
        (["4"], "there is no kernel 4"),
        (["cold"], "'warm_up(int)'"),
        (["--topic", "memroy"], "did you mean memory?"),
        (["--topic", ""], "The topics are verdict"),
        (["--run", "a", "--run", "b"], "give --run once"),
        (["--dispatch", "99"], "no dispatch fits"),
    ]:
        done = cli("kernel", *arguments)
        assert (done.status, done.out) == (2, "") and message in done.err


def test_raw_counters_and_their_channels_are_shown(cli, tmp_path):
    hits = [30] * 127 + [157]
    launches = [Launch("k\x1b[2J", {"TCC_HIT": hits, "TCC_MISS": [10] * 128})] * 2
    roclake.analyze_runs(
        write_json(tmp_path / "in", Process(launches)), metrics="TCC_MISS", only=True
    )
    done = cli("kernel")
    assert "TCC_HIT 3,967" in prose(done) and "\x1b" not in done.out
    assert "L2 hits 75.6%" in prose(done)
    assert "Requests 128 40 40.99 167" in prose(cli("kernel", "-t", "channels"))
    channels = values(topics="channels")
    assert channels["TCC_HIT + TCC_MISS [xcc=7 instance=15]"] == 167
    assert channels["100 * ratio(TCC_HIT, TCC_HIT + TCC_MISS) [lowest channel]"] == 75
    assert values(metrics="Twice=2 * TCC_MISS_sum") == {"Twice": 2560}


def test_hot_instructions_have_their_source_lines_and_stall_reasons(cli, shared):
    file = shared / "more-recordings/pcs-sdk-docs/pc_sampling_stochastic_debug.csv"
    samples = list(csv.DictReader(io.StringIO(file.read_text())))
    places = Counter((row["Instruction"], row["Instruction_Comment"]) for row in samples)
    ((instruction, source), count), total = places.most_common(1)[0], len(samples)
    roclake.import_recordings(file)
    row = f"{instruction} {count / total:.1%} {count} {count} {source.rpartition('/')[2]}"
    assert f"{row}; stalled on waitcnt {count}" in prose(cli("kernel"))
    shares = values(topics="hot")
    on_line = sum(row["Instruction_Comment"] == source for row in samples)
    stalled = [row["Stall_Reason"] for row in samples if row["Wave_Issued_Instruction"] == "0"]
    waiting = sum(reason.endswith("_WAITCNT") for reason in stalled)
    assert shares[source] == pytest.approx(100 * on_line / total)
    assert shares["stalled on waitcnt"] == pytest.approx(100 * waiting / total)


def test_an_rdna_gpu_has_its_own_levels(cli, shared):
    roclake.analyze_runs(shared / "more-recordings/workload-gfx1151-vcopy")
    # The kernel copies 1,048,576 doubles.
    text = prose(cli("kernel", "-t", "memory,occupancy"))
    assert "GL1" in text and "written to L2 8 MiB" in text and "Vector L1" not in text
    assert "16 of 16 waves a SIMD" in text


@pytest.mark.parametrize("name", ["format_1_lake", "release_0_2_lake"])
def test_an_older_lake_gets_the_metrics_of_this_release(tmp_path, name):
    lake = shutil.copytree(ROOT / "tests" / name, tmp_path / name)
    runs = roclake.read_table("kernel_summary", lake=lake)["run_id"].unique()
    assert any("WavesPerWorkgroup" in values(lake=lake, run=run) for run in runs)


@pytest.mark.parametrize(
    ("recording", "remark"),
    [
        ("recordings/workload-mi300x", "too few for the achieved occupancy"),
        ("more-recordings/workload-gfx1151-vcopy", "at most 256 GB/s without a cache's help"),
    ],
)
def test_a_value_that_cannot_stand_alone_has_a_remark(cli, shared, recording, remark):
    roclake.analyze_runs(shared / recording)
    assert remark in prose(cli("kernel", "-t", "speed_of_light"))
