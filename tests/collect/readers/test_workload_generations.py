"""Synthetic workload folders, laid out as each release of rocprof-compute and Omniperf does."""

import gzip

import pytest

import roclake
from support.readers import codes, column, refused, rows, save

SYSINFO = (
    "hostname,gpu_arch,cu_per_gpu,simd_per_cu,se_per_gpu,num_xcd,max_mclk,num_memory_channels\n"
    "node,gfx90a,104,4,8,1,1600,32\n"
)
LONG = (
    "GPU_ID,GUID,Correlation_Id,Dispatch_ID,Grid_Size,Workgroup_Size,Kernel_Name,"
    "Start_Timestamp,End_Timestamp,Counter_Name,Counter_Value\n"
)
WIDE = "Dispatch_ID,GPU_ID,Grid_Size,Workgroup_Size,Kernel_Name,Start_Timestamp,End_Timestamp"
MARKERS = "Domain,Function,Process_Id,Thread_Id,Correlation_Id,GUID,Start_Timestamp,End_Timestamp\n"
LISTS = {
    "sysinfo.csv": SYSINFO,
    "perfmon/pmc_perf_0.yaml": "jobs:\n- pmc:\n  - TCC_HIT_sum\n",
    "perfmon/pmc_perf_1.yaml": "jobs: [{pmc: [TCC_MISS_sum]}]\n",
}


def row(guid, number, start, duration, counter, value, gpu=1):
    return f"{gpu},{guid},7,{number},64,64,k,{start},{start + duration},{counter},{value}\n"


HITS, MISSES = row("a", 0, 1000, 10, "TCC_HIT_sum", 9), row("b", 0, 5000, 15, "TCC_MISS_sum", 1)
PASSES = {"results_pmc_perf_0.csv": LONG + HITS, "results_pmc_perf_1.csv": LONG + MISSES}
MERGED = {"pmc_perf.csv": LONG + MISSES + HITS}


def folder(path, files):
    for name, content in files.items():
        save(path, content, name)
    return path


def gzipped(files):
    return {f"{name}.gz": gzip.compress(text.encode()) for name, text in files.items()}


def on_windows(files):
    return {name: text.replace("\n", "\r\n").encode("utf-16") for name, text in files.items()}


def samples():
    return sorted(rows("counter_samples", "pass_index", "counter", "value"))


def warnings():
    return codes(severity="warning")


@pytest.mark.parametrize(
    "files",
    [
        LISTS | PASSES,
        LISTS | gzipped(PASSES),
        LISTS | PASSES | MERGED,
        LISTS | MERGED,
        LISTS | MERGED | {"results_pmc_perf_0.csv": LONG + HITS},
        {"sysinfo.csv": SYSINFO} | gzipped(PASSES) | MERGED,
        on_windows(LISTS | PASSES),
    ],
    ids=["passes", "gzip", "both", "merged", "one lost", "no lists", "Windows"],
)
def test_each_pass_is_read_once(tmp_path, files):
    roclake.import_recordings(folder(tmp_path, files))
    assert column("passes", "name") == ["pmc_perf_0", "pmc_perf_1"]
    assert samples() == [(0, "TCC_HIT_sum", 9), (1, "TCC_MISS_sum", 1)]
    assert rows("dispatches", "dispatch", "duration_ns") == [(0, 10), (0, 15)]
    assert warnings() == set()


def test_a_merged_table_that_is_added_later_makes_no_second_run(tmp_path):
    roclake.import_recordings(folder(tmp_path, LISTS | PASSES))
    roclake.import_recordings(folder(tmp_path, MERGED))
    assert roclake.list_runs().height == 1


@pytest.mark.parametrize("second", [{}, {"results_pmc_perf_1.csv": LONG}], ids=["lost", "empty"])
def test_a_pass_without_values_is_reported(tmp_path, second):
    files = LISTS | {"results_pmc_perf_0.csv": LONG + HITS} | second
    roclake.import_recordings(folder(tmp_path, files))
    assert samples() == [(0, "TCC_HIT_sum", 9)]
    assert "pmc_perf_1" in column("diagnostics", "message", code="counter_absent")[0]


def test_a_truncated_pass_is_refused(tmp_path):
    files = LISTS | gzipped(PASSES)
    files["results_pmc_perf_1.csv.gz"] = files["results_pmc_perf_1.csv.gz"][:-20]
    refused(folder(tmp_path, files), r"results_pmc_perf_1\.csv\.gz")


def test_wide_passes_name_the_accumulator_as_it_was_asked_for(tmp_path):
    files = {"sysinfo.csv": SYSINFO}
    for gauge, value in (("SQ_INST_LEVEL_LDS", 3), ("SQ_LEVEL_WAVES", 5)):
        files[f"perfmon/pmc_perf_{gauge}_ACCUM.yaml"] = f"jobs: [{{pmc: [{gauge}_ACCUM]}}]"
        table = f"{WIDE},SQ_ACCUM_PREV_HIRES\n0,1,64,64,k,{value}00,{value}10,{value}\n"
        files[f"results_pmc_perf_{gauge}_ACCUM.csv"] = table
    roclake.import_recordings(folder(tmp_path, files))
    assert samples() == [(0, "SQ_INST_LEVEL_LDS_ACCUM", 3), (1, "SQ_LEVEL_WAVES_ACCUM", 5)]


def test_the_processes_of_a_pass_are_matched_by_their_gpus(tmp_path):
    files = {
        "results_pmc_perf_0.csv": LONG + HITS + row("c", 1, 1005, 10, "TCC_HIT_sum", 1, gpu=2),
        "results_pmc_perf_1.csv": LONG + MISSES + row("d", 1, 4990, 15, "TCC_MISS_sum", 3, gpu=2),
    }
    roclake.import_recordings(folder(tmp_path, LISTS | files))
    assert roclake.evaluate("L2CacheHit")["value"].to_list() == [90, 25]


TURNS = [(10, "TCC_HIT_sum", 8), (20, "TCC_MISS_sum", 1), (30, "TCC_HIT_sum", 10)]
ROTATING = LONG + "".join(row("a", n, 1000 + 100 * n, *turn) for n, turn in enumerate(TURNS))
ROTATING_WIDE = f"{WIDE},TCC_HIT_sum,TCC_MISS_sum\n" + (
    "0,1,64,64,k,1000,1010,8,\n1,1,64,64,k,1100,1120,,1\n2,1,64,64,k,1200,1230,10,\n"
)
CONFIG = {"profiling_config.yaml": "iteration_multiplexing: kernel_launch_params\n"}


@pytest.mark.parametrize(
    "files",
    [
        CONFIG | {"pmc_perf.csv": ROTATING},
        {"pmc_perf.csv": ROTATING},
        CONFIG | {"results_pmc_perf_0.csv": ROTATING, "pmc_perf.csv": ROTATING},
        gzipped({"results_pmc_perf_0.csv": ROTATING}),
        CONFIG | {"results_pmc_perf_0.csv": ROTATING_WIDE},
        CONFIG | {"results_pmc_perf_0.csv": ROTATING, "pmc_perf_0_marker_api_trace.csv": MARKERS},
    ],
    ids=["merged", "no configuration", "both", "gzip", "wide", "no markers"],
)
def test_multiplexed_launches_are_not_passes(tmp_path, files):
    roclake.analyze_runs(folder(tmp_path, LISTS | files), metrics="L2CacheHit", only=True)
    assert column("passes", "name") == ["multiplexed"]
    assert rows("kernel_summary", "calls", "total_ns") == [(3, 60)]
    assert rows("kernel_metrics", "value", "basis") == [(90, "cross_dispatch")]
    assert warnings() == set()


@pytest.mark.parametrize("prefix", ["ml_api_trace_", "torch_trace_"])
def test_each_pass_gets_its_own_markers(tmp_path, prefix):
    files = LISTS | PASSES
    for n, (guid, start) in enumerate([("a", 900), ("b", 4900)]):
        ranges = [
            f"MARKER_CORE_RANGE_API,aten::mm,{n}1,{n}1,7,{guid},{start},{start + 50}\n",
            # The parent runs no kernels, and has a range with the same id.
            f"MARKER_CORE_RANGE_API,spawn,{n}0,{n}0,7,p{guid},{start - 9},{start + 900}\n",
        ]
        files[f"{prefix}pmc_perf_{n}_marker_api_trace.csv"] = MARKERS + "".join(ranges)
        files[f"{prefix}pmc_perf_{n}_counter_collection.csv"] = files[f"results_pmc_perf_{n}.csv"]
    roclake.analyze_runs(folder(tmp_path, files), metrics="L2CacheHit", only=True)
    assert rows("runs", "passes", "processes", "dispatches") == [(2, 2, 1)]
    assert rows("markers", "pass_index", name="aten::mm") == [(0,), (1,)]
    assert rows("range_summary", "range", "kernel_ns") == [("spawn", 0), ("aten::mm", 10)]
    assert rows("range_metrics", "range", "value") == [("aten::mm", 90)]
    assert warnings() == set()


def test_traces_in_a_folder_named_after_the_pass_belong_to_it(tmp_path):
    counters = (
        "Correlation_Id,Dispatch_Id,Agent_Id,Process_Id,Kernel_Name,Counter_Name,Counter_Value,"
        "Start_Timestamp,End_Timestamp\n7,1,1,55,k,TCC_HIT_sum,9,1000,1010\n"
    )
    ranges = MARKERS.replace("GUID,", "") + "MARKER_CORE_RANGE_API,aten::mm,55,55,7,900,950\n"
    files = {
        "sysinfo.csv": SYSINFO,
        "results_pmc_perf_0.csv": f"{WIDE},Correlation_ID,TCC_HIT_sum\n0,1,64,64,k,1000,1010,7,9\n",
        "pmc_perf_0/ml_api_trace_55_counter_collection.csv": counters,
        "pmc_perf_0/ml_api_trace_55_marker_api_trace.csv": ranges,
    }
    roclake.analyze_runs(folder(tmp_path, files), metrics="duration_ns", only=True)
    assert samples() == [(0, "TCC_HIT_sum", 9)]
    assert rows("range_summary", "range", "kernel_ns") == [("aten::mm", 10)]


@pytest.mark.parametrize(
    "files",
    [
        LISTS | dict.fromkeys(PASSES, LONG),
        LISTS | gzipped(dict.fromkeys(PASSES, LONG)),
        LISTS | {"pmc_perf.csv": LONG},
        LISTS
        | {"pmc_perf.csv": f"{WIDE},TCC_HIT_sum,TCC_MISS_sum\n", "timestamps.csv": WIDE + "\n"},
        LISTS,
        LISTS | dict.fromkeys(["pmc_perf_0.csv", "timestamps.csv"], "Dispatch_ID,Kernel_Name\n"),
        {"results.csv": "Index,KernelName\n"},
    ],
    ids=["passes", "gzip", "long", "wide", "no table", "two columns", "rocprof v1"],
)
def test_a_filter_that_matched_nothing_is_an_empty_capture(tmp_path, cli, files):
    assert cli("analyze", folder(tmp_path, files)).status == 0
    assert (column("runs", "dispatches"), warnings()) == ([0], {"empty_capture"})


def test_a_filter_that_only_the_timing_pass_ignored(tmp_path):
    files = {
        "pmc_perf.csv": "Index,KernelName,BeginNs,EndNs\n,,100,110\n",
        "timestamps.csv": f"{WIDE}\n0,1,64,64,k,100,110\n",
    }
    roclake.import_recordings(folder(tmp_path, LISTS | files))
    assert rows("dispatches", "kernel_name", "duration_ns") == [("k", 10)]
    assert "pmc_perf_0, pmc_perf_1" in column("diagnostics", "message", code="counter_absent")[0]


def test_a_table_of_kernels_without_their_gpu_is_not_empty(tmp_path):
    files = LISTS | {"pmc_perf.csv": "Index,KernelName\n0,k\n"}
    refused(folder(tmp_path, files), r"pmc_perf\.csv, line 2: .* GPU id")


@pytest.mark.parametrize(
    ("headings", "fields", "peak"),
    [
        ("gpu_soc,numCU,mclk,hbmBW", "gfx908,120,1200,1228.8", 1228.8),
        ("gpu_arch,cu_per_gpu,max_mclk,hbm_bw", "gfx942,304,1300,5324.8", 5324.8),
        ("gpu_arch,cu_per_gpu,max_mclk,hbm_bw", "gfx942,304,1500,768.0", 8 * 768),
        ("gpu_arch,cu_per_gpu,max_mclk,num_memory_channels", "gfx90a,104,1600,32", 1638.4),
    ],
    ids=["Omniperf 1", "hbm_bw", "hbm_bw of one die", "channels"],
)
def test_the_memory_peak(tmp_path, headings, fields, peak):
    files = PASSES | {"sysinfo.csv": f"{headings}\n{fields}\n"}
    roclake.import_recordings(folder(tmp_path, files))
    assert roclake.evaluate("MemoryBandwidthPeak")["value"].item() == pytest.approx(peak)


def test_omniperf_1_lists_its_passes_in_one_file_and_copies_times_by_row(tmp_path):
    launch = "Index,KernelName,gpu-id,grd,wgr"
    files = {
        "sysinfo.csv": "host_name,gpu_soc,numCU\nnode,gfx90a,104\n",
        "perfmon/pmc_perf.txt": "pmc: TCC_HIT_sum\npmc: TCC_MISS_sum\ngpu:\n",
        "pmc_perf.csv": f"{launch},TCC_HIT_sum,TCC_MISS_sum,BeginNs,EndNs\n"
        "0,b.kd,0,64,64,9,1,100,110\n1,a.kd,0,64,64,1,3,200,250\n",
        "timestamps.csv": f"{launch},BeginNs,EndNs\n"
        "0,a.kd,0,64,64,100,110\n1,b.kd,0,64,64,200,250\n",
    }
    metrics = ["L2CacheHit", "Rate=TCC_HIT_sum / duration_ns"]
    roclake.analyze_runs(folder(tmp_path, files), metrics=metrics, only=True)
    assert column("passes", "name") == ["pmc_perf_0", "pmc_perf_1", "timestamps"]
    assert rows("kernel_summary", "kernel_name", "total_ns") == [("b", 50), ("a", 10)]
    assert rows("kernel_metrics", "value", "basis", kernel_name="b") == [
        *((90, "cross_pass"), (0.18, "cross_pass"))
    ]


def test_a_wide_table_with_no_sign_of_its_passes_is_not_exact(tmp_path):
    names = ["TCC_HIT_sum", "TCC_MISS_sum", *(f"SQ_EVENT_{letter}" for letter in "ABCDEFG")]
    table = f"{WIDE},{','.join(names)}\n0,1,64,64,k,100,110{',1' * len(names)}\n"
    roclake.import_recordings(folder(tmp_path, {"sysinfo.csv": SYSINFO, "pmc_perf.csv": table}))
    assert roclake.evaluate("L2CacheHit").select("value", "basis").rows() == [(50, "cross_pass")]
