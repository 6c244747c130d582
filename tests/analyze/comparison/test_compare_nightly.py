"""Drift, a baseline of several runs, the totals of a run, and the causes of a slowdown."""

from itertools import combinations
from unittest.mock import Mock

import pytest

import roclake
from roclake.analyze.comparison.totals import IS_TIMED
from roclake.api.questions import selection
from roclake.lake.tables.breakdown import CATEGORY_SUMMARY
from support.comparisons import row_of, store, timed
from support.step_windows import store_window, training_steps
from support.synthetic import Gpu, Launch


def fails(base, new, gate="duration>5%", **options):
    return not roclake.compare_runs(base, new, fail_on=gate, **options)["gate_passed"].all()


def test_the_steps_of_a_real_trace_pass_and_a_slower_kernel_does_not(recordings):
    steps = training_steps(recordings)
    for n in range(8):
        store_window(steps, 5, n, f"w{n}", tags={"branch": "main"})
    store_window(steps, 5, 3, "slow", "bwd_kernel_fuse")
    assert sum(fails(f"w{a}", f"w{b}") for a, b in combinations(range(8), 2)) <= 4
    assert not fails("branch=main", "w6", last=7)
    for base, last in (("w0", 1), ("branch=main", 7)):
        rows = roclake.compare_runs(base, "slow", last=last, fail_on="duration>5%")
        assert rows.filter(gate_passed=False)["kernel_name"].to_list() == ["bwd_kernel_fuse"]


def test_the_same_values_are_significant_only_if_they_do_not_drift():
    levels = [900, 1100] * 5
    store("base", timed(*[1000] * 200))
    store("new", timed(*(level + 60 for level in levels for _ in range(20))))
    store("mixed", timed(*(level + 60 for level in levels * 20)))
    assert not fails("base", "new") and fails("base", "mixed")


def test_a_kernel_that_slows_down_halfway_does_not_excuse_itself():
    store("base", timed(*[1000] * 200))
    store("new", timed(*[1000] * 80, *[1990] * 120))
    assert fails("base", "new")


def test_small_slowdowns_fail_only_together_or_when_chosen():
    for run, slow in (("base", 0), ("new", 1), ("many", 4)):
        small = [
            e for n in range(4) for e in timed(*[600 if n < slow else 300] * 2, kernel=f"k{n}")
        ]
        store(run, timed(10**5, 10**5, kernel="large") + small)
    assert not fails("base", "new") and fails("base", "new", kernel="k0") and fails("base", "many")


def test_too_few_launches_and_another_model_are_said():
    store("base", timed(1000, 1200))
    store("new", timed(1200, 1400), gpus=(Gpu(cus=228),))
    row = row_of("duration", fail_on="duration>5%")
    assert row["gate_passed"] and "too few launches" in row["gate_reason"]
    assert "the GPU models differ: 304 CUs at 2100 MHz and 228 CUs" in row["note"]


def test_the_noise_of_a_baseline_is_that_between_its_last_runs():
    for day, mean in enumerate((5000, 1000, 1100, 900, 1000), 1):
        store(f"day{day}", timed(*[mean] * 4))
        roclake.tag_runs(f"day{day}", {"branch": "main"}, recorded_at=f"2026-03-0{day}")
    store("new", timed(*[1100] * 4))
    store("slow", timed(*[1400] * 4))
    row = (
        roclake.compare_runs("branch=main", "new", last=4)
        .filter(metric="duration")
        .row(0, named=True)
    )
    assert (row["base"], row["base_runs"], row["base_run_id"]) == (1000, 4, "day5")
    assert row["base_stddev"] == pytest.approx((20_000 / 3) ** 0.5)
    assert fails("branch=main", "new") and not fails("branch=main", "new", last=4)
    assert fails("branch=main", "slow", last=4)


@pytest.mark.parametrize(
    "means", [(100, 101, 200, 99, 100), (200, 201, 199, 100, 101)], ids=["spike", "gain"]
)
def test_an_odd_night_or_an_older_level_does_not_blind_the_baseline(means):
    for day, mean in enumerate(means):
        store(f"day{day}", timed(*[mean] * 4), pid=day + 1)
    store("new", timed(*[200] * 4))
    assert fails("latest", "new", last=5)


def test_the_totals_of_a_run_are_gated(cli):
    for run, gap, wait in (("base", 2000, 500), ("new", 4500, 1000)):
        gemms = [Launch("gemm", duration=1000, start=10**12 + n * gap) for n in range(2)]
        store(run, [*gemms, Launch("ncclKernel", duration=wait, start=10**12 + gap + 1000)])
    names = ["span", "gpu_time", "exposed_communication", "category:gemm"]
    rows = roclake.compare_runs("base", "new", fail_on=[f"{name}>25%" for name in names])
    assert rows.drop_nulls("gate").select("base", "new", "gate_passed").rows() == [
        (3500, 6500, False),
        (2500, 3000, True),
        (500, 1000, False),
        (2000, 2000, True),
    ]
    for gate in ("category:gem>5%", "range:step>5%", "span>5MB"):
        assert cli("compare", "base", "new", "--fail-on", gate).status == 2


@pytest.mark.filterwarnings("ignore::roclake.errors.RoclakeWarning")
def test_a_category_without_times_is_missing_and_not_faster():
    store("base", timed(1000, kernel="gemm") + timed(500))
    store("new", timed(0, kernel="gemm") + timed(500))
    row = row_of("category:gemm", fail_on="category:gemm>5%")
    assert (row["status"], row["new"], row["gate_passed"]) == ("missing", None, False)


@pytest.mark.filterwarnings("ignore::roclake.errors.RoclakeWarning")
@pytest.mark.parametrize(("untimed", "total"), [(1, 99_000), (2, None)])
def test_a_total_says_what_it_leaves_out_and_is_missing_if_that_is_much(untimed, total):
    store("base", timed(*[1000] * 100))
    store("new", timed(*[1000] * (100 - untimed), *[0] * untimed))
    row = row_of("gpu_time", fail_on="gpu_time>5%")
    assert (row["new"], row["gate_passed"]) == (total, total is not None)
    assert f"new has no time for {untimed} launch" in row["note"]


@pytest.mark.filterwarnings("ignore::roclake.errors.RoclakeWarning")
@pytest.mark.parametrize("name", ["span", "gpu_time", "exposed_communication"])
def test_one_untimed_collective_among_many_kernels_passes_no_gate(name):
    store("base", timed(*[1000] * 200) + timed(500_000, kernel="ncclDevKernel"))
    store("new", timed(*[1000] * 200) + timed(0, kernel="ncclDevKernel"))
    row = row_of(name, fail_on=f"{name}>5%")
    assert (row["status"], row["gate_passed"]) == ("missing", False)


@pytest.mark.filterwarnings("ignore::roclake.errors.RoclakeWarning")
def test_untimed_kernels_are_marked_and_are_no_cause_of_idle_time(cli):
    store("new", timed(1000, 0, 1000) + timed(0, kernel="gemm"))
    assert "2 us‡" in cli("analyze").out
    assert roclake.read_table("time_breakdown")["idle_queued_ns"].to_list() == [None]
    lines = cli("breakdown").out.splitlines()
    assert ["GEMM", "1", "-", "-"] in map(str.split, lines)
    assert not any(line.startswith("Idle time") for line in lines)


@pytest.mark.parametrize(("total", "expected"), [(500, True), (None, False)])
def test_the_categories_of_release_0_4_count_as_timed_if_they_have_a_time(total, expected):
    rows = CATEGORY_SUMMARY.from_rows(
        {"category": name, "calls": 2, "total_ns": ns} for name, ns in (("a", 900), ("b", total))
    )
    assert rows.select(IS_TIMED).item() is expected


def test_a_step_is_gated_on_the_host_and_on_the_gpu(shared):
    path, gate = shared / "more-recordings/torch-mi300x-resnet", "range:ProfilerStep#15"
    with pytest.warns(roclake.errors.RoclakeWarning, match="compared with itself"):
        rows = roclake.compare_runs(path, path, fail_on=f"{gate}>5%").drop_nulls("gate")
    assert rows["metric"].to_list() == [gate, f"{gate} (gpu_time)"] and rows["gate_passed"].all()
    assert rows["new"][1] >= 22.29e6  # Its kernels alone take 22.30 ms.


def test_one_analysis_of_each_run_gives_the_totals_and_the_causes(cli, monkeypatch):
    store("base", timed(*[1000] * 4))
    store("new", timed(*[2000] * 4, grid=8192))
    monkeypatch.setattr(
        selection, "analyse_selected", spy := Mock(wraps=selection.analyse_selected)
    )
    text = cli("compare", "base", "new", "-m", "span").out
    assert "span" in text and "grid_size" in text and spy.call_count == 2


def test_a_real_regression_is_explained(shared, cli):
    paths = [shared / f"more-recordings/workload-mi300x-bmm-{n}" for n in ("before", "padded")]
    text = cli("compare", *paths, "--format", "markdown").out.partition("is slower**")[2]
    assert "L1 bandwidth in the base run, and by LDS unaligned accesses in the new" in text
    rows = [line for line in text.splitlines() if line.startswith("| `")]
    assert rows[0].startswith("| `LDSUnalignedStallPercent` | 0% |")
    assert rows[-1] == "| `lds_bytes` | 2 KiB | 2.5 KiB | +25.0% |"
