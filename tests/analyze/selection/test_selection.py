"""Each selection option in each command, against the rows of the recordings' own files."""

import csv
from collections import Counter, defaultdict
from statistics import mean

import polars as pl
import pytest

import roclake
from roclake.errors import RoclakeWarning, UsageError
from support.synthetic import Gpu, Launch, Process, write_csv

TRACE = "recordings/csv-gfx950-stats-wave"
MARKERS = "more-recordings/workload-mi300x-torch-markers"
RANKS = "recordings/v1-gfx90a-mpi"


def rows_of(folder, pattern):
    (path,) = folder.glob(pattern)
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def real(shared, tmp_path_factory):
    lake = tmp_path_factory.mktemp("real")
    for run, folder in {"trace": TRACE, "markers": MARKERS, "ranks": RANKS}.items():
        roclake.import_recordings(shared / folder, lake=lake, run=run)
    return lake


@pytest.fixture(scope="module")
def launches(shared):
    """The trace's launches in order. Their ids start at 1, and their keys at 0."""
    rows = rows_of(shared / TRACE, "*/*kernel_trace.csv")
    first, seen = min(int(row["Start_Timestamp"]) for row in rows), Counter()
    result = []
    for row in sorted(rows, key=lambda row: int(row["Dispatch_Id"])):
        start, name = int(row["Start_Timestamp"]), row["Kernel_Name"]
        seen[name] += 1
        x, y, z = (int(row[f"Grid_Size_{axis}"]) for axis in "XYZ")
        result.append(
            {
                "key": int(row["Dispatch_Id"]) - 1,
                "name": name,
                "number": seen[name],
                "start": start,
                "offset": start - first,
                "duration": int(row["End_Timestamp"]) - start,
                "grid": x * y * z,
            }
        )
    return result


CASES = [
    ({"dispatches": "5-20"}, lambda r: 5 <= r["key"] <= 20),
    ({"dispatches": [7, "1,1030-"]}, lambda r: r["key"] in (1, 7) or r["key"] >= 1030),
    ({"skip": 5}, lambda r: r["number"] > 5),
    (
        {"kernel": ["gemm_pre", "fillBuffer"]},
        lambda r: "gemm_pre" in r["name"] or "fillB" in r["name"],
    ),
    ({"between": "1s:"}, lambda r: r["offset"] >= 10**9),
    ({"between": ":1000ms"}, lambda r: r["offset"] < 10**9),
    (
        {"kernel": "gemm_pre", "skip": 3, "dispatches": "0-99", "agent": "gpu0"},
        lambda r: "gemm_pre" in r["name"] and r["number"] > 3 and r["key"] < 100,
    ),
]


@pytest.mark.parametrize(("selection", "is_selected"), CASES, ids=[str(case[0]) for case in CASES])
def test_eval_gives_the_selected_launches(real, launches, selection, is_selected):
    expected = [(row["key"], row["duration"]) for row in launches if is_selected(row)]
    assert 0 < len(expected) < len(launches)
    rows = roclake.evaluate("duration_ns", lake=real, runs="trace", **selection)
    assert rows["dispatch", "value"].rows() == expected


def test_timestamps_include_the_first_and_not_the_last(real, launches):
    starts = sorted(row["start"] for row in launches)
    period = f"{starts[10]}:{starts[14]}"
    rows = roclake.evaluate("duration_ns", lake=real, runs="trace", between=period)
    assert set(rows["dispatch"]) == {r["key"] for r in launches if r["start"] in starts[10:14]}


def test_every_command_takes_the_same_launches(real, launches, cli, tmp_path):
    flags = ["--lake", real, "--kernel", "gemm_pre", "--kernel", "copyBuffer", "--skip", 2]
    flags += ["--dispatch", "0-600"]
    durations = defaultdict(list)
    for row in launches:
        if row["name"] in ("gemm_prefetch", "__amd_rocclr_copyBuffer"):
            durations[row["name"]] += [row["duration"]] * (row["number"] > 2 and row["key"] <= 600)
    expected = pytest.approx({name: mean(own) for name, own in durations.items()})
    before = sorted(real.rglob("*.parquet"))

    def values(column, *command, **only):
        rows = cli(*command, *flags, "--format", "json").rows
        return {r["kernel_name"]: r[column] for r in rows if only.items() <= r.items()}

    assert values("value", "eval", "duration_ns", "--by", "kernel", "--run", "trace") == expected
    assert values("new", "compare", "trace", "trace", metric="duration") == expected
    assert values("value", "history", "duration", "--run", "trace") == expected
    assert values("mean_ns", "export", "kernel_summary", "--run", "trace") == expected
    assert values("limiter", "findings", "--run", "trace").keys() == durations.keys()
    assert cli("report", "--run", "trace", "-o", tmp_path / "page.html", *flags).status == 0
    page, count = (tmp_path / "page.html").read_text("utf-8"), sum(map(len, durations.values()))
    assert f"{count} of 1,040 dispatches" in page and "fillBufferAligned" not in page
    assert sorted(real.rglob("*.parquet")) == before


def test_a_row_for_each_shape(real, launches):
    durations = defaultdict(list)
    for row in launches:
        if "copyBuffer" in row["name"] and row["number"] > 1:
            durations[row["grid"]].append(row["duration"])
    assert len(durations) == 3
    rows = roclake.evaluate(
        "duration_ns", lake=real, runs="trace", by="shape", kernel="copyBuffer", skip=1
    )
    assert rows["grid_size", "value", "max", "dispatches"].rows() == [
        (grid, pytest.approx(mean(own)), max(own), len(own))
        for grid, own in sorted(durations.items())
    ]


@pytest.mark.parametrize("text", ["aten::addmm", "torch.Tensor.cuda", "aten::sum"])
def test_a_range_has_the_kernels_that_rocprof_compute_gives_it(real, shared, text):
    rows = rows_of(shared / MARKERS, "ml_api_trace/consolidated.csv")
    markers = rows_of(shared / MARKERS, "*marker_api_trace.csv")
    # The file's paths also name the forward operators that a backward one belongs to.
    assert any(text in marker["Function"] for marker in markers)
    expected = [
        float(row["Counter_Value"])
        for row in rows
        if row["Counter_Name"] == "GRBM_GUI_ACTIVE" and text in row["Operator_Name"]
    ]
    values = roclake.evaluate("GRBM_GUI_ACTIVE_sum", lake=real, runs="markers", range=text)
    assert sorted(values["value"]) == sorted(expected)


def test_ranks(real, shared):
    for rank in (0, 1):
        (row,) = rows_of(shared / RANKS, f"*/result-*-{rank}.csv")
        values = roclake.evaluate("TCC_HIT_sum", lake=real, runs="ranks", rank=rank)
        assert values["value"].to_list() == [float(row["TCC_HIT_sum"])]


def test_the_scan_is_filtered(real):
    asked = {"lake": real, "runs": "markers", "dispatches": "2,9"}
    plan = roclake.metric_plan("SQ_WAVES", **asked).explain()
    (scan_filter,) = (line for line in plan.splitlines() if '== "SQ_WAVES"' in line)
    assert 'col("dispatch").is_in(' in scan_filter
    assert "--dispatch 2,9: 2 of 20 dispatches" in roclake.explain("SQ_WAVES", **asked)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (
            "--kernel gemm_pre --kernel nonesuch",
            "no dispatch fits --kernel 'nonesuch'; the kernels",
        ),
        ("--dispatch 2000-", "the dispatches are 0-1039"),
        ("--skip 733", "no kernel has more than 733 launches"),
        ("--agent gpu5", "the agents that ran kernels are"),
        ("--rank 3", "no ranks were recorded"),
        ("--range step", "no marker ranges were recorded"),
        ("--between 1hr:", "the last kernel starts"),
        ("--kernel gemm_pre --dispatch 0", "--kernel fits 210, --dispatch fits 1"),
        ("--dispatch 20-5", "the lower number must come first"),
        ("--dispatch five", "write a number, or a range"),
        ("--between 5ms", "write A:B"),
        ("--between 5:9ms", "Only a timestamp in nanoseconds needs no unit"),
    ],
)
def test_a_selection_of_nothing_says_why(real, cli, flags, message):
    done = cli("eval", "duration_ns", "--lake", real, "--run", "trace", *flags.split())
    assert (done.status, done.out) == (2, "") and message in done.err


def test_every_command_refuses_a_selection_of_nothing(real, cli, tmp_path):
    page = tmp_path / "page.html"
    for command in (
        ["findings", "--run", "ranks"],
        ["report", "--run", "ranks", "-o", page],
        ["explain", "Wavefronts", "--run", "ranks"],
        ["compare", "ranks", "ranks"],
    ):
        done = cli(*command, "--lake", real, "--rank", 2)
        assert (done.status, done.err) == (
            2,
            "error: no dispatch fits --rank 2; the ranks are 0-1\n",
        )
    assert not page.exists()


def test_skip_counts_on_each_gpu(tmp_path):
    launches = [Launch(duration=1000 + n, gpu=n % 2) for n in range(6)]
    write_csv(tmp_path, Process(launches, gpus=(Gpu(), Gpu())))
    roclake.import_recordings(tmp_path)
    assert roclake.evaluate("duration_ns", skip=2)["value"].to_list() == [1004, 1005]
    assert roclake.evaluate("duration_ns", agent="1")["value"].to_list() == [1001, 1003, 1005]


def test_a_kernel_that_only_the_selection_removes_is_named(tmp_path):
    for run, kernels in {"base": "aabb", "new": "aab"}.items():
        write_csv(tmp_path / run, Process([Launch(name) for name in kernels]))
        roclake.import_recordings(tmp_path / run, run=run)
    with pytest.warns(RoclakeWarning, match="new has launches of 'b', but none of them"):
        roclake.compare_runs("base", "new", skip=1)
    with pytest.warns(RoclakeWarning, match="no dispatch of --kernel 'b' fits the other options"):
        roclake.evaluate("duration_ns", runs="new", kernel=["a", "b"], skip=1)
    with pytest.raises(UsageError, match="cannot be negative"):
        roclake.evaluate("duration_ns", skip=-1)


def test_a_join_to_dispatch_summary_keeps_the_rows(recordings):
    folder = recordings / "workload-mi200"
    roclake.analyze_runs(folder, metrics="SQ_WAVES", only=True)
    joined = roclake.read_table("dispatch_metrics").join(
        roclake.read_table("dispatch_summary"), on="dispatch"
    )
    assert roclake.list_runs()["passes"].item() > 1
    assert joined.sort("dispatch").select(pl.col("value", "grid_size")).rows() == [
        (float(row["SQ_WAVES"]), int(row["Grid_Size"])) for row in rows_of(folder, "pmc_perf.csv")
    ]
