"""rocprof-compute's workload folders, rocprof v1 and v2, and amd-smi."""

import pytest

import roclake
from support.readers import codes, column, refused, rows, save

LAUNCH = "Dispatch_ID,Kernel_Name,GPU_ID,Grid_Size"
WORKLOAD = {
    "pmc_perf.csv": f"{LAUNCH},obj,SQ_WAVES,obj_1,TCC_HIT[1],TCC_HIT[0],SQC_DCACHE_REQ_READ_1,"
    "Start_Timestamp,End_Timestamp\n"
    '0,"a(int, int) [clone .kd]",2,64,0x1,10.0,0x2,12,11,13,1000.5,1100.5\n'
    "1,b.kd,2,64,0x1,20.0,0x2,22,21,23,2000,2200\n",
    "SQ_LEVEL_WAVES.csv": f"{LAUNCH},SQ_LEVEL_WAVES,SQ_ACCUM_PREV_HIRES,"
    "Start_Timestamp,End_Timestamp\n"
    "0,b.kd,2,64,0,24,5000,5400\n"
    '1,"a(int, int) [clone .kd]",2,64,0,14,6000,6300\n',
    "sysinfo.csv": "hostname,gpu_arch,cu_per_gpu,simd_per_cu,se_per_gpu,num_xcd,max_mclk\n"
    "node,gfx90a,104,4,8,1,\n",
    "perfmon/pmc_perf_0.txt": "pmc: SQ_WAVES\n\ngpu:\n",
    "perfmon/pmc_perf_1.txt": "pmc: TCC_HIT[0] TCC_HIT[1] SQC_DCACHE_REQ_READ_1\n",
    "perfmon/SQ_LEVEL_WAVES.txt": "pmc: SQ_LEVEL_WAVES SQ_ACCUM_PREV_HIRES\n",
}
OF_A = [
    (0, "SQ_WAVES", 0, 10),
    (1, "SQC_DCACHE_REQ_READ_1", 0, 13),
    (1, "TCC_HIT", 0, 11),
    (1, "TCC_HIT", 1, 12),
    (2, "SQ_LEVEL_WAVES", 0, 0),
    (2, "SQ_LEVEL_WAVES_ACCUM", 0, 14),
]


def workload(folder, without="nothing", changes=None):
    for name, text in (WORKLOAD | (changes or {})).items():
        if not name.startswith(without):
            save(folder, text, name)
    return folder


def of_a():
    (key,) = set(column("dispatches", "dispatch", kernel_name="a(int, int)"))
    return sorted(
        rows("counter_samples", "pass_index", "counter", "position", "value", dispatch=key)
    )


@pytest.mark.parametrize("given", ["", "pmc_perf.csv"])
def test_a_workload_is_split_into_its_passes(tmp_path, given):
    roclake.import_recordings(workload(tmp_path) / given)
    assert of_a() == OF_A
    assert rows("dispatches", "duration_ns", "timing", kernel_name="b") == [
        *((200, "mean"), (200, "mean"), (400, "measured"))
    ]
    assert rows("agents", "agent", "simd_count", "mem_clk_max") == [("node/gpu0", 416, None)]
    assert codes() == {"times_not_measured"}


def test_without_perfmon_the_header_tells_the_passes(tmp_path):
    roclake.import_recordings(workload(tmp_path, without="perfmon"))
    assert of_a() == OF_A


def test_without_sysinfo_the_gpu_must_be_supplied(tmp_path, cli):
    done = cli("import", workload(tmp_path, without="sysinfo"), "--strict")
    assert (done.status, "--arch" in done.err) == (1, True)
    assert (of_a(), column("agents", "arch")) == (OF_A, [None])


def test_without_its_level_file_a_pass_is_reported_absent(tmp_path):
    roclake.import_recordings(workload(tmp_path, without="SQ_LEVEL"))
    assert of_a() == OF_A[:4]
    assert "SQ_LEVEL_WAVES" in column("diagnostics", "message", code="counter_absent")[0]


def test_a_workload_saved_on_windows(tmp_path):
    saved = {name: text.replace("\n", "\r\n").encode("utf-16") for name, text in WORKLOAD.items()}
    roclake.import_recordings(workload(tmp_path, changes=saved))
    assert of_a() == OF_A
    assert column("passes", "name") == ["pmc_perf_0", "pmc_perf_1", "SQ_LEVEL_WAVES"]


DEFINITION = """rocprofiler-sdk:
  counters:
  - name: Twice
    definitions:
    - architectures: [gfx90a]
      expression: 2 * reduce(SQ_WAVES, sum)
"""


@pytest.mark.parametrize(
    ("text", "names"),
    [(DEFINITION.replace("\n", "\r\n").encode("utf-16"), ["Twice"]), (DEFINITION + "  ]", [])],
    ids=["UTF-16", "broken"],
)
def test_a_workloads_definitions_are_kept_or_reported(tmp_path, text, names):
    roclake.import_recordings(workload(tmp_path, changes={"perfmon/pmc_perf_0.yaml": text}))
    assert column("definitions", "name") == names
    assert ("definition_ignored" in codes()) == (not names)
    assert of_a() == OF_A


@pytest.mark.parametrize("has_lists", [True, False])
def test_long_form_passes_keep_their_own_times(tmp_path, has_lists):
    text = (
        f"{LAUNCH},Start_Timestamp,End_Timestamp,Counter_Name,Counter_Value\n"
        "0,k,2,64,100,110,SQ_WAVES,1\n0,k,2,64,500,530,TCC_HIT[0],2\n0,k,2,64,500,530,TCC_HIT[1],3\n"
    )
    save(tmp_path, text, "pmc_perf.csv")
    for name in ("perfmon/pmc_perf_0.txt", "perfmon/pmc_perf_1.txt") if has_lists else ():
        save(tmp_path, WORKLOAD[name], name)
    roclake.import_recordings(tmp_path)
    assert column("dispatches", "duration_ns") == [10, 30]
    assert sorted(rows("counter_samples", "pass_index", "value")) == [(0, 1), (1, 2), (1, 3)]


def test_two_machines_in_sysinfo_are_refused(tmp_path):
    text = WORKLOAD["sysinfo.csv"] + "other,gfx942,304,4,32,8,\n"
    refused(workload(tmp_path, changes={"sysinfo.csv": text}), "line 3: .* more than one machine")


@pytest.mark.parametrize("has_input", [True, False])
def test_v1_passes_are_known_only_from_the_input_file(tmp_path, has_input):
    text = "Index,KernelName,gpu-id,grd,sig,TCC_HIT_sum,TCC_MISS_sum\n7,k.kd,0,64,0x0,9.00,1.00\n"
    save(tmp_path, text, "results.csv")
    if has_input:
        save(tmp_path, "# L2\npmc : TCC_HIT_sum, TCC_MISS_sum\n", "input.txt")
    roclake.analyze_runs(
        tmp_path, metrics="all=TCC_HIT_sum + TCC_MISS_sum", only=True, arch="gfx90a"
    )
    assert rows("dispatch_metrics", "value", "basis") == [
        (10, "exact" if has_input else "cross_pass")
    ]
    assert ("passes_unknown" in codes()) != has_input


def test_v2_has_a_file_for_each_pass(tmp_path):
    for n, counter in enumerate(("SQ_WAVES", "GRBM_COUNT"), 1):
        text = (
            f"Dispatch_ID,GPU_ID,PID,Kernel_Name,Start_Timestamp,End_Timestamp,{counter}\n"
            f'0,2,{n}0,"k(int, int) (.kd)",{n}000,{n}00{n},{n}.000000\n'
        )
        save(tmp_path, text, f"pmc_{n}/results_{n}0.csv")
    roclake.import_recordings(tmp_path)
    assert rows("dispatches", "dispatch", "kernel_name", "duration_ns") == [
        *((0, "k(int, int)", 1), (0, "k(int, int)", 2))
    ]


def test_amd_smi_is_stored_in_base_units(tmp_path):
    text = (
        "timestamp,gpu,socket_power,gfx_voltage,gfx_0_clk,hotspot,used_vram,edge,power_management\n"
        "1743747146.25,3,137,850,2100,41,2,N/A,ENABLED\n"
    )
    roclake.import_recordings(save(tmp_path, text, "log.csv"))
    assert rows("telemetry", "sensor", "value", "unit", "text") == [
        ("socket_power", 137, "W", None),
        ("gfx_voltage", pytest.approx(0.85), "V", None),
        ("gfx_0_clk", 2.1e9, "Hz", None),
        ("temperature_junction", 41, "°C", None),
        ("used_vram", 2 * 2**20, "B", None),
        ("temperature_edge", None, "°C", None),
        ("power_management", None, None, "ENABLED"),
    ]
    assert set(rows("telemetry", "time_ns", "clock", "device")) == {
        (1743747146250000000, "epoch", 3)
    }
    assert codes() == set()
