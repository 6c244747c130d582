"""The right verdicts follow from each kernel's source, or from the design of its pair."""

import polars as pl
import pytest

import roclake

UBENCH = "workload-mi300x-ubench"


def findings_of(path):
    roclake.analyze_runs(path)
    return roclake.read_table("findings")


def of_kernel(findings, text):
    return findings.filter(pl.col("kernel_name").str.contains(text, literal=True))


def mean_duration(text, run):
    return of_kernel(roclake.read_table("kernel_summary", runs=run), text)["mean_ns"].item()


def test_padding_that_misaligns_the_lds_is_found(shared):
    sets = [shared / f"more-recordings/workload-mi300x-bmm-{each}" for each in ("before", "padded")]
    runs = [roclake.analyze_runs(path)["run_id"].item() for path in sets]
    before, padded = (roclake.read_table("findings", runs=run) for run in runs)
    verdict = of_kernel(padded, "batched").row(0, named=True)
    assert (verdict["limiter"], verdict["close_to"]) == ("LDS unaligned accesses", None)
    assert verdict["loads"][0]["unit"] == "LDS"
    assert not before["limiter"].str.contains("LDS").any()
    gained = mean_duration("batched", runs[1]) / mean_duration("batched", runs[0])
    assert gained < verdict["speedup"] < 3
    # The fill writes 16 MiB in under 6 us.
    assert of_kernel(padded, "fillBuffer")["limiter"].to_list() == ["memory bandwidth"]
    assert padded["command"].is_null().all()


def test_tuned_gemms_are_limited_by_the_matrix_units(shared):
    found = findings_of(shared / "more-recordings/workload-mi325x-gemm")
    for name in ("Cijk_", "micro_tk"):
        assert of_kernel(found, name)["rule"].to_list() == ["matrix_compute"]
    # This kernel draws random numbers for 44 us, and profiling adds half as many cycles again.
    assert of_kernel(found, "normal_kernel")["rule"].to_list() == ["vector_compute"]


@pytest.mark.parametrize(
    ("pair", "faulty", "twin", "limiter"),
    [
        ("bank_conflict", "transpose_conflict", "transpose_no_conflict", "LDS conflicts"),
        ("coalescing", "memcpy_uncoalesced", "memcpy_coalesced", "poor coalescing"),
    ],
)
def test_only_the_faulty_kernel_of_a_short_pair_has_the_fault(shared, pair, faulty, twin, limiter):
    found = findings_of(shared / "more-recordings" / UBENCH / pair)
    slow, fast = of_kernel(found, faulty), of_kernel(found, twin)
    assert slow["limiter"][0] == limiter
    assert fast["limiter"].to_list() == ["launch overhead"]
    gained = mean_duration(faulty, slow["run_id"][0]) / mean_duration(twin, fast["run_id"][0])
    assert 1 < gained < slow["speedup"][0]


def test_a_copy_on_rdna_is_limited_by_memory(shared):
    found = findings_of(shared / "more-recordings/workload-gfx1151-vcopy")
    assert found["limiter"].to_list() == ["memory bandwidth"]


def test_a_long_kernel_of_one_workgroup_is_not_short(shared):
    found = findings_of(shared / "more-recordings/workload-optiq-csv")
    last_step = of_kernel(found, "block_reduce_kernel<true")
    assert last_step["rule"].to_list() == ["low_occupancy", "latency", "scratch"]
    assert "by the grid (grid_size 256" in last_step["evidence"][0]


def test_a_shader_clock_given_as_the_memorys_does_not_raise_the_peak(shared):
    found = findings_of(shared / "more-recordings/workload-mi350-multiplexed")
    peak = roclake.read_table("kernel_metrics").filter(metric="MemoryBandwidthPeak")["value"]
    assert peak.item() == pytest.approx(8000, rel=0.03)  # AMD rates the MI350X at 8 TB/s.
    assert found["limiter"][0] == "memory bandwidth"
    assert "from 1 of 20 launches" in found["evidence"][0]


def test_advice_names_no_cap_that_is_far_off_and_no_other_program(shared):
    roclake.import_recordings(shared / "more-recordings" / UBENCH, run="eight-programs")
    roclake.analyze_runs()
    found = roclake.read_table("findings")
    verdict = of_kernel(found, "cache_unfriendly").row(0, named=True)
    assert verdict["rule"] == "low_occupancy" and "grid" not in verdict["next_step"]
    assert verdict["command"].endswith(" -- APP")
    assert found["speedup"].max() < 100


def test_a_value_of_the_warm_up_alone_says_so(cli, shared):
    roclake.analyze_runs(shared / "more-recordings/csv-gfx1100-saturated")
    assert "from 1 of 3 launches" in cli("kernel", "-t", "occupancy").out
