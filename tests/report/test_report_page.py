"""The HTML report, as headless Chromium shows it."""

import csv
import gzip
import json
import random
import statistics

import polars as pl
import pytest

import roclake
from support.lake_rows import power, replace_rows
from support.pytorch import RCCL, Trace
from support.synthetic import Gpu, Launch, Process, write_csv, write_json, write_passes

HOSTILE = [
    "</script><script>window.hacked=1</script>",
    "<img src=x onerror='window.hacked=1'>",
    '<a href="x">a</a>, <b>[b]',
    "%{x} &lt;i&gt; <br> <!--<script>",
    "void long<" + ", ".join(f"part{n}::type<'\"'>" for n in range(260)) + ">(int[4])",
]


def column(page, heading):
    place = page.each("#kernels th").index(heading) + 1
    return page.each(f"#kernels td:nth-child({place})", "e.innerText")


def sort_by(page, heading):
    page.each("#kernels th button", f"e.textContent === {heading!r} && e.click()")


def traces(page, section):
    fields = "({name, x, y, z}) => ({name, x, y, z})"
    return [t for chart in page.each(f"#{section} .chart", f"e.data.map({fields})") for t in chart]


def test_the_browser_notices_errors_and_requests(browser, tmp_path):
    (tmp_path / "bad.html").write_text(
        "<img src='absent.png'><script>window.ready = Promise.resolve(); nothing()</script>"
    )
    trouble = browser.open(tmp_path / "bad.html").trouble()
    assert (tmp_path / "absent.png").as_uri() in trouble
    assert "nothing is not defined" in str(trouble)


def test_the_sample_fills_every_chart_with_its_own_values(show, sample):
    page = show(sample)
    assert page.each("section", "e.id")[:3] == ["summary", "findings", "kernels"]
    assert page.each("#findings .verdict")[0] == "compute"
    assert page.each("#kernels th")[:7] == [
        "#",
        "Kernel",
        "Limiter",
        "Calls",
        "Total",
        "Mean",
        "Share",
    ]
    assert column(page, "Calls") == ["3"] * 5 + ["18"]
    assert len(page.each("#channels .hm image")) == 6
    assert page.each("#roofline .legendtitletext") == ["Theoretical ceilings"]
    assert "Memory: 5,325 GB/s" in page.each("#roofline .legendtext")
    # The pointer chase does no floating-point work.
    assert len(page.each("#roofline .scatterlayer .point")) == 5
    (points,) = (t for t in traces(page, "roofline") if t["name"] == "Kernels, by Memory bytes")
    stored = roclake.read_table("kernel_metrics", wide=True).filter(pl.col("FlopRate") > 0)
    drawn = zip(points["x"], points["y"], strict=True)
    assert sorted(drawn) == sorted(stored["IntensityMemory", "FlopRate"].rows())
    assert page.each("#peaks .inexact") and page.each("#peaks .reading:has(.qualifier)")
    assert len(page.each("#peaks .inexact")) == len(page.each("#peaks .reading:has(.qualifier)"))
    (file,) = sample.glob("pmc_1/*/*.json.gz")
    (raw,) = json.loads(gzip.decompress(file.read_bytes()))["rocprofiler-sdk-tool"]
    copies = raw["buffer_records"]["memory_copy"]
    rows = page.each("#activity tr", "[...e.cells].map(c => c.textContent)")
    assert sum(int(row[1]) for row in rows if "To" in row[0]) == len(copies) > 0


def test_sorting_is_by_value_with_missing_values_last(show, tmp_path):
    durations = {"b": 900, "a": 20_000, "untimed": 0, "c": 3_000_000}
    launches = [Launch(name, duration=time) for name, time in durations.items()]
    page = show(write_json(tmp_path / "in", Process(launches)))
    assert column(page, "Kernel") == ["c", "a", "b", "untimed"]
    sort_by(page, "Mean")
    assert column(page, "Mean") == ["3 ms", "20 us", "900 ns", "\N{EN DASH}"]
    sort_by(page, "Mean")
    assert column(page, "Kernel") == ["b", "a", "c", "untimed"]
    sort_by(page, "Kernel")
    assert column(page, "Kernel") == ["a", "b", "c", "untimed"]
    assert page.each("#summary .tiles b")[1] == "3.021 ms‡"


def test_sorting_and_filtering_reach_rows_that_are_not_shown(show, tmp_path):
    launches = [Launch(f"k[{n}]", duration=1000 + n) for n in range(80)]
    page = show(write_json(tmp_path / "in", Process(launches)))
    assert page.each("#count") == ["Showing 25 of 80."]
    sort_by(page, "#")
    assert column(page, "Kernel")[0] == "k[0]"
    page.each("#more", "e.click()")
    assert len(column(page, "Kernel")) == 80
    page.each("#filter", "(e.value = 'K[7]', e.dispatchEvent(new Event('input')))")
    assert column(page, "Kernel") == ["k[7]"]


def test_hostile_names_stay_text(show, tmp_path):
    counters = {"TCC_REQ": [5] * 128}
    launches = [Launch(name, counters, duration=9000 - n) for n, name in enumerate(HOSTILE)]
    recording = write_json(tmp_path / "in", Process(launches))
    roclake.analyze_runs(
        recording,
        metrics=[
            "FlopRate=9100 - duration_ns + 3000 * (9000 - duration_ns) * (9000 - duration_ns)",
            "IntensityMemory=2",
        ],
    )
    page = show()
    assert page.each("#kernels details code") == HOSTILE
    assert page.each("#findings .kernel", "e.title") == HOSTILE
    assert page.each("#channels .kernel")[:4] == HOSTILE[:4]
    assert max(map(len, page.each(".kernel"))) < 50 < 5000 < len(HOSTILE[-1])
    labels = page.each("#roofline .textpoint")
    assert labels[2].startswith('3 <a href="x">a</a>') and "%{x} &lt;i&gt; <br>" in labels[3]
    for place, name in enumerate(HOSTILE[:4]):
        point = f"{{curveNumber: e.data.length - 1, pointNumber: {place}}}"
        page.each("#roofline .chart", f"Plotly.Fx.hover(e, [{point}], 'xy')")
        page.run("new Promise(done => setTimeout(done, 120))")
        assert page.each("#roofline .hovertext tspan.line")[0] == f"{place + 1} {name}"
    assert page.each("img, .chart a, main a:not([href^='#'])") == []
    assert page.run("window.hacked") is None and page.trouble() == []


def test_inexact_and_out_of_range_values_have_qualifiers(show, tmp_path):
    first = {"TCC_HIT": [3] * 128, "GRBM_GUI_ACTIVE": [100] * 8}
    busy = {"SQ_ACTIVE_INST_VALU": [1900] * 32}
    passes = [Launch("k", first | busy)], [Launch("k", {"TCC_MISS": [1] * 128})]
    page = show(write_passes(tmp_path / "in", write_json, *passes))
    assert column(page, "L2 hit") == ["75.0%*"]
    assert column(page, "VALU busy") == ["200.0%!"]
    assert page.each("#peaks .bar:has(.out-of-range)") == ["200.0%!"]
    assert column(page, "Total") == ["1 us"]


def test_the_heat_map_is_the_mean_by_die_and_channel_on_each_gpu(show, tmp_path):
    ramp = list(range(128))
    launches = [
        Launch("k", {"TCC_REQ": ramp}, duration=2000),
        Launch("k", {"TCC_REQ": [3 * n for n in ramp]}),
        Launch("k", {"TCC_REQ": [7] * 128}, gpu=1),
    ]
    page = show(write_json(tmp_path / "in", Process(launches, gpus=(Gpu(), Gpu()))))
    first, second = (trace["z"] for trace in traces(page, "channels"))
    assert first == [[2 * (16 * die + at) for at in range(16)] for die in range(8)]
    assert second == [[7] * 16] * 8


@pytest.mark.parametrize("fault", [{"dead": True}, {"problem": "mislabelled"}], ids=str)
def test_no_heat_map_from_a_counter_that_cannot_be_trusted(show, tmp_path, lake, fault):
    launch = Launch("k", {"TCC_REQ": [5] * 128})
    roclake.import_recordings(write_json(tmp_path / "in", Process([launch])))
    rows = roclake.read_table("counters").drop("run_id").rows(named=True)
    replace_rows(lake, "counters", [row | fault for row in rows])
    page = show()
    assert page.each("#channels .chart") == []
    assert "TCC_REQ cannot be trusted" in page.each("#channels .absent")[0]


def test_totals_give_no_heat_map_and_no_points(show, tmp_path):
    write_csv(tmp_path / "in", Process([Launch("k", {"TCC_REQ": [5] * 128})]))
    page = show(tmp_path / "in")
    assert page.each("#channels .chart, #roofline .point") == []
    assert page.each("#channels code") == ["roclake collect -m ChannelImbalance -- APP"]
    why = page.each("#roofline .absent")[0]
    assert "not recorded. Record with roclake collect -m FlopRate" in why and len(why) < 200


def test_downsampled_telemetry_keeps_peaks_troughs_and_gaps(show, tmp_path, lake):
    roclake.import_recordings(write_json(tmp_path / "in", Process([Launch()])))
    odd = {12_345: 750.0, 20_001: 9.0, 7_777: None}
    readings = [power(n * 10**6, odd.get(n, 300.0 + n % 7)) for n in range(30_000)]
    replace_rows(lake, "telemetry", readings)
    (line,) = traces(show(), "telemetry")
    drawn = dict(zip(line["x"], line["y"], strict=True))
    assert len(drawn) < 1000
    assert (drawn[12.345], drawn[20.001], drawn[7.777]) == (750, 9, None)


def test_a_line_breaks_at_a_gap_and_at_a_code_for_no_reading(show, tmp_path, lake):
    roclake.import_recordings(write_json(tmp_path / "in", Process([Launch()])))
    watts = {0: 50.0, 1: 65535.0, 2: 52.0, 3: 53.0, 103: 54.0, 104: 55.0}
    replace_rows(lake, "telemetry", [power(n * 10**9, value) for n, value in watts.items()])
    (line,) = traces(show(), "telemetry")
    assert line["y"] == [50, None, 52, 53, None, 54, 55]


def test_names_that_do_not_compress_cannot_swell_the_file(show, tmp_path):
    seeded = random.Random(1)
    names = [seeded.randbytes(2500).hex() for _ in range(900)]
    launches = [Launch(name, duration=9000 - n) for n, name in enumerate(names)]
    page = show(write_json(tmp_path / "in", Process(launches)))
    assert (tmp_path / "report.html").stat().st_size < 7_500_000
    assert page.each("#kernels details code") == names[:25]
    assert "has the full names of the first" in page.each("#kernels .note")[-1]


def test_mi200_has_measured_ceilings_and_no_points(show, recordings):
    folder = recordings / "workload-mi200"
    page = show(folder)
    with (folder / "roofline.csv").open() as file:
        memory = statistics.median(float(row["HBMBw"]) for row in csv.DictReader(file))
    assert page.each("#roofline .legendtitletext") == ["Measured ceilings"]
    line = traces(page, "roofline")[0]
    assert (line["name"], line["y"][1] / line["x"][1]) == (
        "Memory: 1,389 GB/s",
        pytest.approx(memory),
    )
    assert page.each("#roofline .point") == []
    assert "no floating-point work" in page.each("#roofline .absent")[0]
    with (folder / "pmc_perf.csv").open() as file:
        rows = list(csv.DictReader(file))
    means = [statistics.mean(float(row[f"TCC_REQ[{n}]"]) for row in rows) for n in range(32)]
    assert traces(page, "channels")[0]["z"] == [pytest.approx(means)]
    total = sum(int(row["End_Timestamp"]) - int(row["Start_Timestamp"]) for row in rows)
    assert column(page, "Total") == [f"{total / 1000:.4g} us"]


def test_mi300x_has_eight_dies_and_theoretical_ceilings(show, recordings):
    page = show(recordings / "workload-mi300x")
    with (recordings / "workload-mi300x/pmc_perf.csv").open() as file:
        third_die = statistics.mean(float(row["TCC_REQ[37]"]) for row in csv.DictReader(file))
    (heat,) = traces(page, "channels")
    assert (len(heat["z"]), heat["z"][2][5]) == (8, pytest.approx(third_die))
    assert page.each("#roofline .legendtitletext") == ["Theoretical ceilings"]
    assert "passes_differ" in page.each("#diagnostics code")


def test_a_recording_of_copies(show, recordings):
    page = show(recordings / "rocpd-gfx1031-copies/14234_results.db")
    assert {"HostToDevice", "DeviceToHost"} & set(page.each("#activity td"))
    assert page.each("#channels .chart") == []


def test_an_amd_smi_log_has_only_telemetry(show, recordings):
    log = min((recordings / "smi-mi300x-mi325x").rglob("*.csv"))
    page = show(log)
    with log.open() as file:
        watts = [float(row["socket_power"]) for row in csv.DictReader(file)]
    assert traces(page, "telemetry")[0]["y"] == watts
    assert len(page.each("#telemetry .js-line")) >= 3
    assert page.each("section:has(.chart)", "e.id") == ["telemetry"]


def test_an_empty_capture_says_why_in_each_section(show, recordings):
    page = show(recordings / "json-gfx950-att-empty")
    unfilled = page.each("section:has(.absent code)", "e.id")
    assert ["summary", "diagnostics", *unfilled] == page.each("section", "e.id")
    assert page.each(".chart") == []
    assert "empty_capture" in page.each("#diagnostics code")


def test_a_trace_opens_with_where_the_time_went(show, tmp_path):
    hostile = "<img src=x onerror=alert(1)>"
    trace = Trace().annotation("step 1", 0, 9).operator(hostile, 1, 5)
    trace.kernel("gemm", 10, 40, launch=2).kernel(RCCL, 30, 90, launch=6).copy(100, 110, launch=7)
    page = show(trace.save(tmp_path / "run"))
    assert page.each("section", "e.id")[:2] == ["summary", "breakdown"]
    assert page.each(".parts i", "e.style.width") == ["30%", "50%", "10%", "10%"]
    assert f" {hostile}" in page.each("#breakdown .indented", "e.textContent")
