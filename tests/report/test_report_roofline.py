"""The roofline of the HTML report, as headless Chromium shows it."""

import csv
from itertools import combinations

import pytest

import roclake
from support.lake_rows import replace_rows
from support.synthetic import Launch, Process, write_json

BOLD = "e.data.filter(t => t.line?.width > 2).map(t => t.name.split(':')[0])"
SHOWN = "e.data.filter(t => t.ids && t.visible).map(({name, x, y}) => ({name, x, y}))"


def records(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def table_rows(page):
    return page.each("#roofline tbody tr", "[...e.cells].map(c => c.textContent)")


def write_workload(folder, gpu_id, more_columns):
    """A synthetic workload. Its three GPUs reach 1,000, 4,000 and 2,000 GB/s."""
    folder.mkdir()
    (folder / "pmc_perf.csv").write_text(
        f"Dispatch_ID,GPU_ID,Kernel_Name,Start_Timestamp,End_Timestamp,SQ_WAVES,{more_columns}\n"
        f"0,{gpu_id},k,1000,2000,4,1,1\n"
    )
    (folder / "roofline.csv").write_text(
        "device,HBMBw,FP32Flops\n0,1000,20000\n1,4000,20100\n2,2000,20900\n"
    )
    return folder


@pytest.mark.parametrize(
    ("gpu_id", "columns", "memory", "compute", "source"),
    [
        (2, "Correlation_ID,Kernel_ID", "2,000", "20,900", "device 2"),
        (0, "wave_size,obj", "1,000", "20,000", "device 0"),
        (2, "wave_size,obj", "4,000", "20,100", "does not say which of the 3"),
    ],
)
def test_the_profiled_gpus_row_gives_the_ceilings(
    show, tmp_path, gpu_id, columns, memory, compute, source
):
    page = show(write_workload(tmp_path / "in", gpu_id, columns))
    assert page.each("#roofline .legendtext") == [
        f"Memory: {memory} GB/s",
        f"Vector F32: {compute} GFLOP/s",
    ]
    assert source in page.each("#roofline .note")[0]


def test_a_real_gemm_lies_under_its_measured_l1_ceiling(show, shared):
    folder = shared / "more-recordings/workload-mi300x-bmm-before"
    page = show(folder, width=390)
    rows = [row for row in records(folder / "pmc_perf.csv") if "matrix" in row["Kernel_Name"]]
    flops = 512 * sum(float(row["SQ_INSTS_VALU_MFMA_MOPS_BF16"]) for row in rows)
    moved = 64 * sum(float(row["TCP_TOTAL_CACHE_ACCESSES_sum"]) for row in rows)
    ceiling = float(records(folder / "roofline.csv")[0]["L1Bw"])
    assert "leave out" not in page.each("#roofline .note")[0]
    ((point,),) = page.each("#roofline .chart", SHOWN)
    assert point["name"] == "Kernels, by L1 bytes"
    assert point["x"] == [pytest.approx(flops / moved, rel=1e-3)]
    assert point["y"][0] < ceiling * point["x"][0]
    assert table_rows(page)[0][1] == f"L1: {ceiling:,.0f} GB/s"
    assert page.each("#roofline .chart", BOLD) == [["L1", "Matrix BF16"]]
    (chart,) = page.each("#roofline .chart", "e.getBoundingClientRect().toJSON()")
    entries = page.each("#roofline .legendtext", "e.getBoundingClientRect().toJSON()")
    assert len(entries) > 10
    assert all(
        box["right"] <= chart["right"] and box["bottom"] <= chart["bottom"] for box in entries
    )


def test_a_precision_that_was_not_recorded_does_not_hide_the_points(show, shared):
    page = show(shared / "more-recordings/workload-mi325x-gemm")
    assert "leave out Matrix F8" in page.each("#roofline .note")[0]
    # AMD's data sheet gives 1,307.4 TFLOP/s.
    assert [row[1] for row in table_rows(page)[:2]] == ["Matrix BF16: 1,307,443 GFLOP/s"] * 2


def test_traffic_faster_than_memory_is_limited_by_the_infinity_cache(show, tmp_path, lake):
    roclake.import_recordings(write_json(tmp_path / "in", Process([Launch()])))
    rates = [("Memory", "GB/s", 100.0), ("MALL", "GB/s", 400.0), ("VectorF32", "GFLOP/s", 2e4)]
    keys = ("ceiling", "unit", "value")
    replace_rows(lake, "ceilings", [dict(zip(keys, rate, strict=True), device=0) for rate in rates])
    roclake.analyze_runs(metrics=["FlopRate=600", "IntensityMemory=2"])
    assert table_rows(show())[0][1:3] == ["Infinity Cache: 400 GB/s", "75.0%"]


@pytest.mark.parametrize(("width", "count"), [(1280, 8), (390, 20)])
def test_labels_of_close_points_do_not_overprint(show, tmp_path, width, count):
    launches = [
        Launch(f"a_long_kernel_name_{n}", duration=int(1000 * 1.25**n)) for n in range(count)
    ]
    metrics = ["FlopRate=duration_ns / 10", "IntensityMemory=duration_ns / 500"]
    roclake.analyze_runs(write_json(tmp_path / "in", Process(launches)), metrics=metrics)
    page = show(width=width)
    boxes = page.each("#roofline .textpoint text", "e.getBoundingClientRect().toJSON()")
    boxes = [box for box in boxes if box["width"]]
    assert len(boxes) >= 6
    for a, b in combinations(boxes, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        assert min(across, min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])) <= 0


def test_the_keyboard_chooses_the_kernel_and_the_level(show, sample):
    page = show(sample)
    assert page.each("#roofline .chart", BOLD) == [["Memory", "Matrix BF16, Matrix F16"]]
    page.each("#roofline .levels :checked", "e.focus()")
    page.press("ArrowRight")
    assert page.each("#roofline .chart", SHOWN)[0][0]["name"] == "Kernels, by L2 bytes"
    for key in ("Tab", "ArrowDown", "ArrowDown"):
        page.press(key)
    assert "stream_triad" in page.each("#roofline tr:has(:checked)")[0]
    assert page.each("#roofline .chart", BOLD) == [["Memory", "Vector"]]
    assert page.trouble() == []
