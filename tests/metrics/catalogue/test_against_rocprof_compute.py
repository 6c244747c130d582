"""The catalogue against rocprof-compute's tables for three real workloads, and against physics."""

import csv
from collections import defaultdict
from statistics import mean

import pytest

import roclake

MIB = 1 << 20
SPEED_OF_LIGHT = "2.1"
# Each folder of tables: its workload, and the dispatches that it covers.
CASES = {
    "workload-mi200-dispatch-1": ("workload-mi200", [1]),
    "workload-mi200": ("workload-mi200", [0, 1, 2]),
    "workload-mi100": ("workload-mi100", [0, 1, 2]),
    "workload-mi300x": ("workload-mi300x", [0, 1, 2]),
}

RATES = {
    "VALU FLOPs": "VectorFlopRate",
    "VALU IOPs": "VectorIntRate",
    **{f"MFMA FLOPs ({p})": f"Matrix{p}Rate" for p in ("F8", "BF16", "F16", "F32", "F64")},
}
PIPELINE = {
    "SALU Utilization": "ScalarBusyPercent",
    "VALU Utilization": "VALUBusy",
    "MFMA Utilization": "MfmaUtil",
    "VMEM Utilization": "VmemBusyPercent",
    "Branch Utilization": "BranchBusyPercent",
    "VALU Active Threads": "ActiveLanes",
    "IPC": "IPC",
}
# Table, then row: our metric or expression.
ROWS = {
    SPEED_OF_LIGHT: {
        **RATES,
        **PIPELINE,
        "MFMA IOPs (Int8)": "MatrixI8Rate",
        "Active CUs": "ActiveCUs",
        "Wavefront Occupancy": "ResidentWaves",
        "Theoretical LDS Bandwidth": "LDSBandwidth",
        "LDS Bank Conflicts/Access": "LDSConflictsPerAccess",
        "vL1D Cache Hit Rate": "L1CacheHit",
        "vL1D Cache BW": "L1Bandwidth",
        "L2 Cache Hit Rate": "L2CacheHit",
        "L2 Cache BW": "L2Bandwidth",
        "L2-Fabric Read BW": "FetchBandwidth",
        "L2-Fabric Write BW": "WriteBandwidth",
        "L2-Fabric Read Latency": "MemoryReadLatency",
        "L2-Fabric Write Latency": "MemoryWriteLatency",
        "sL1D Cache Hit Rate": "ScalarCacheHit",
        "sL1D Cache BW": "ScalarCacheBandwidth",
        "L1I Hit Rate": "InstructionCacheHit",
        "L1I BW": "InstructionCacheBandwidth",
        "L1I Fetch Latency": "InstrFetchLatency",
    },
    "7.1": {
        "Grid Size": "grid_size",
        "Workgroup Size": "workgroup_size",
        "Total Wavefronts": "Wavefronts",
        "Saved Wavefronts": "SavedWaves",
        "Restored Wavefronts": "RestoredWaves",
    },
    "7.2": {
        "Kernel Time": "duration_ns",
        "Kernel Time (Cycles)": "ActiveCycles",
        "Instructions per wavefront": "Instructions_per_wave",
        "Wave Cycles": "WaveCycles",
        "Dependency Wait Cycles": "WaveWaitCycles",
        "Issue Wait Cycles": "WaveIssueWaitCycles",
        "Active Cycles": "WaveExecuteCycles",
        "Wavefront Occupancy": "ResidentWaves",
    },
    "10.1": {
        "VALU": "VectorInstructions",
        "VMEM": "VmemInstructions",
        "LDS": "LDSInstructions",
        "MFMA": "MatrixInstructions",
        "SALU": "ScalarInstructions",
        "SMEM": "ScalarMemoryInstructions",
        "Branch": "BranchInstructions",
    },
    "10.2": {"Conversion": "ConversionInstructions"},
    "10.3": {
        f"{theirs} {kind}": f"{ours}{kind}s"
        for theirs, ours in (("Global/Generic", "Global"), ("Spill/Stack", "Buffer"))
        for kind in ("Read", "Write", "Atomic")
    },
    "11.1": {**RATES, "MFMA IOPs (INT8)": "MatrixI8Rate"},
    "11.2": {
        **PIPELINE,
        "MFMA Instruction Cycles": "MatrixInstructionCycles",
        "VMEM Latency": "VmemLatency",
        "SMEM Latency": "ScalarMemoryLatency",
    },
    "11.3": {
        "FLOPs (Total)": "Flops",
        "IOPs (Total)": "IntOps",
        "BF16 OPs": "MatrixBF16Flops",
        "INT8 OPs": "MatrixI8Ops",
        **{f"{p} OPs": f"Vector{p}Flops + Matrix{p}Flops" for p in ("F16", "F32", "F64")},
    },
    "16.1": {
        "Hit rate": "L1CacheHit",
        "Bandwidth Utilization": "L1BandwidthPercent",
        "Utilization": "L1BusyPercent",
    },
    "17.1": {
        "Utilization": "L2BusyPercent",
        "Peak Bandwidth": "L2BandwidthPercent",
        "Hit Rate": "L2CacheHit",
        "L2-Fabric Read BW": "FetchBandwidth",
        "L2-Fabric Write and Atomic BW": "WriteBandwidth",
        "HBM Bandwidth": "MemoryBandwidthPeak",
    },
    "17.2": {
        "Read BW": "FetchBandwidth",
        "HBM Read Traffic": "LocalReadPercent",
        "HBM Write and Atomic Traffic": "LocalWritePercent",
        "Atomic Traffic": "MemoryAtomicPercent",
        "Read Latency": "MemoryReadLatency",
        "Write and Atomic Latency": "MemoryWriteLatency",
        "Atomic Latency": "MemoryAtomicLatency",
    },
}
NAMES = sorted({name for rows in ROWS.values() for name in rows.values()})
PEAKS = {name: f"{name}Peak" for name in NAMES if name.endswith(("Rate", "Bandwidth"))} | {
    "FetchBandwidth": "MemoryBandwidthPeak",
    "WriteBandwidth": "MemoryBandwidthPeak",
    **{name: f"{name}Peak" for name in ("ActiveCUs", "ResidentWaves", "IPC")},
}


def per_cycle(counter):
    return lambda row, dies: float(row[counter]) / (float(row["GRBM_GUI_ACTIVE"]) / dies)


def fetched_on_mi100(row, _):
    small = float(row["TCC_EA_RDREQ_32B_sum"])
    return (32 * small + 64 * (float(row["TCC_EA_RDREQ_sum"]) - small)) / duration(row)


def written_on_mi100(row, _):
    large = float(row["TCC_EA_WRREQ_64B_sum"])
    return (64 * large + 32 * (float(row["TCC_EA_WRREQ_sum"]) - large)) / duration(row)


def latency_from_channels(counter):
    def total(row, name):
        return sum(float(row[f"{name}[{channel}]"]) for channel in range(128))

    return lambda row, _: total(row, f"{counter}_LEVEL") / total(row, counter)


def duration(row):
    return int(row["End_Timestamp"]) - int(row["Start_Timestamp"])


# Deliberate differences, by workload (None for all) and metric: the right file and formula.
DIFFERENT = {
    # It rounds the mean and adds up to 8 CUs.
    (None, "ActiveCUs"): ("pmc_perf.csv", per_cycle("SQ_BUSY_CU_CYCLES")),
    # It divides by the cycles of another pass.
    (None, "ResidentWaves"): ("SQ_LEVEL_WAVES.csv", per_cycle("SQ_ACCUM_PREV_HIRES")),
    # Its two totals come from different passes, while one pass has both by channel.
    ("workload-mi300x", "MemoryReadLatency"): (
        "pmc_perf.csv",
        latency_from_channels("TCC_EA0_RDREQ"),
    ),
    ("workload-mi300x", "MemoryWriteLatency"): (
        "pmc_perf.csv",
        latency_from_channels("TCC_EA0_WRREQ"),
    ),
    # It asks for gfx942's counters, and shows a blank.
    ("workload-mi100", "FetchBandwidth"): ("pmc_perf.csv", fetched_on_mi100),
    ("workload-mi100", "WriteBandwidth"): ("pmc_perf.csv", written_on_mi100),
}
DIFFERENT_PEAKS = {
    # 32 channels of 128 bytes at 1.7 GHz, as in its own L2 panel. It measures 5,018 GB/s.
    ("workload-mi200", "L2Bandwidth"): 6963.2,
    # gfx908 has no F64 matrix instructions.
    ("workload-mi100", "MatrixF64Rate"): None,
}


def read_rows(path):
    with path.open(newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.fixture(scope="module")
def ours(recordings, tmp_path_factory):
    """{workload: {name: values by dispatch}}, from the passes that pmc_perf.csv holds."""
    sums = {f"Sum{i}": text for i, text in enumerate(NAMES) if " " in text}
    names = {*NAMES, *PEAKS.values(), "FETCH_SIZE", "WRITE_SIZE", "MemoryBytes"} - {*sums.values()}
    names |= {f"{name}Percent" for name, peak in PEAKS.items() if peak == f"{name}Peak"}
    metrics = [*names, *(f"{name}={text}" for name, text in sums.items())]
    found = {}
    for workload in {workload for workload, _ in CASES.values()}:
        lake = tmp_path_factory.mktemp("lake")
        joined = range(len(list((recordings / workload).glob("perfmon/pmc_perf_*.txt"))))
        roclake.analyze_runs(
            recordings / workload, lake=lake, metrics=metrics, only=True, prefer_pass=joined
        )
        found[workload] = defaultdict(list)
        table = roclake.read_table("dispatch_metrics", lake=lake).sort("dispatch")
        for name, value in table.select("metric", "value").rows():
            if value is not None:
                found[workload][sums.get(name, name)].append(value)
    return found


def their_rows(shared, case, table):
    return [
        row for path in (shared / "expected" / case).glob(f"{table}_*") for row in read_rows(path)
    ]


def mean_of(values, dispatches):
    return mean(values[index] for index in dispatches) if values else None


def number(text):
    return pytest.approx(float(text), rel=1e-6) if text else None


@pytest.mark.parametrize("case", CASES)
def test_every_speed_of_light_row_has_a_metric(shared, case):
    rows = {row["Metric"] for row in their_rows(shared, case, SPEED_OF_LIGHT)}
    assert len(rows) >= 31
    assert rows <= ROWS[SPEED_OF_LIGHT].keys()


@pytest.mark.parametrize("case", CASES)
def test_values_are_rocprof_computes(shared, recordings, ours, case):
    workload, dispatches = CASES[case]
    dies = int(read_rows(recordings / workload / "sysinfo.csv")[0]["num_xcd"])
    found, expected = {}, {}
    for table, names in ROWS.items():
        for row in their_rows(shared, case, table):
            if (name := names.get(row["Metric"])) is None:
                continue
            key = table, row["Metric"]
            found[key], expected[key] = (
                mean_of(ours[workload][name], dispatches),
                number(row["Avg"]),
            )
            if right := DIFFERENT.get((workload, name)) or DIFFERENT.get((None, name)):
                assert found[key] != expected[key], f"{key} no longer differs"
                values = [right[1](r, dies) for r in read_rows(recordings / workload / right[0])]
                expected[key] = pytest.approx(mean_of(values, dispatches), rel=1e-6)
    assert {key: (found[key], expected[key]) for key in found if found[key] != expected[key]} == {}
    assert sum(value is not None for value in found.values()) >= 50


@pytest.mark.parametrize("case", CASES)
def test_peaks_and_shares_are_rocprof_computes(shared, ours, case):
    workload, dispatches = CASES[case]
    for row in their_rows(shared, case, SPEED_OF_LIGHT):
        name = ROWS[SPEED_OF_LIGHT][row["Metric"]]
        if name not in PEAKS:
            continue
        peak = mean_of(ours[workload][PEAKS[name]], dispatches)
        if (workload, name) in DIFFERENT_PEAKS:
            assert peak == pytest.approx(DIFFERENT_PEAKS[workload, name])
            continue
        assert peak == number(row["Peak"]), name
        if PEAKS[name] == f"{name}Peak" and (None, name) not in DIFFERENT:
            share = mean_of(ours[workload][f"{name}Percent"], dispatches)
            assert share == number(row["Pct of Peak"]), name


@pytest.mark.parametrize("workload", ["workload-mi100", "workload-mi200", "workload-mi300x"])
def test_the_copy_reads_8_mib_and_at_first_writes_as_much(ours, workload):
    values = ours[workload]
    assert values["FETCH_SIZE"] == pytest.approx([8192] * 3, rel=0.005)
    assert values["WRITE_SIZE"][0] == pytest.approx(8192, rel=0.005)
    assert values["MemoryBytes"][0] == pytest.approx(16 * MIB, rel=0.005)
