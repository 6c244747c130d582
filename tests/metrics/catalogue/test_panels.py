"""Every row of rocprof-compute's panels: its formula on synthetic counts, and its real output."""

import csv
import random
import re
import shutil
from collections import defaultdict
from statistics import mean, median

import polars as pl
import pytest

import roclake
from roclake.metrics.catalogue import catalogue
from support.panels import CHANNEL, COUNTER, counterparts, evaluate, only_label, read_panels

pytestmark = pytest.mark.filterwarnings("ignore::roclake.errors.RoclakeWarning")

GPUS = {"gfx90a": "gfx90a", "gfx942": "gfx942", "gfx950": "gfx950", "gfx115x": "gfx1151"}
FACTS = {
    "Grid_Size": 65536,
    "Workgroup_Size": 256,
    "LDS_Per_Workgroup": 1024,
    "Scratch_Per_Workitem": 12,
    "Arch_VGPR": 40,
    "Accum_VGPR": 8,
    "SGPR": 48,
    "Start_Timestamp": 1000,
    "End_Timestamp": 8919,
}
# A count that others are subtracted from must be the greater.
WHOLES = re.compile(
    r"(EA0?_(RD|WR)REQ|TC[CP]_REQ|GL1C_REQ|MC_WRREQ|CACHE_ACCESSES|LOAD_WAVEFRONT|IDX_ACTIVE"
    r"|INSTS?_(VALU|ALL|VMEM))$"
)

NANOSECONDS = "(End_Timestamp - Start_Timestamp)"
LDS_CYCLES = "(SQ_LDS_IDX_ACTIVE - SQ_LDS_BANK_CONFLICT - SQ_LDS_UNALIGNED_STALL)"
LDS_BYTES = f"(4 * banks * {LDS_CYCLES})"
# The metrics that differ on purpose in some row, and their meanings in AMD's terms. A pair of
# table and label stands for the formula of that row.
DIFFERENT = {
    "ActiveCUs": "SQ_BUSY_CU_CYCLES / GRBM_GUI_ACTIVE",
    "ResidentWavesPerActiveCU": "SQ_LEVEL_WAVES_ACCUM / SQ_BUSY_CU_CYCLES",
    "VmemInstructions": "{10.1 VMEM}",
    "LDSBandwidth": f"{LDS_BYTES} / {NANOSECONDS}",
    "LDSBandwidthPercent": f"1e5 * {LDS_CYCLES} / {NANOSECONDS} / cu_per_gpu / max_sclk",
    "LDSConflictsPerAccess": f"SQ_LDS_BANK_CONFLICT / {LDS_CYCLES}",
    "LDSConflictsPerAccessPercent": f"100 / 32 * SQ_LDS_BANK_CONFLICT / {LDS_CYCLES}",
    "IntensityLDS": f"{{11.3 FLOPs (Total)}} / {LDS_BYTES}",
    "IntensityL2": "{11.3 FLOPs (Total)} / (128 * TCC_REQ_sum)",
    "L2Bandwidth": "{17.3 Bandwidth}",
    "L2CacheHit": "{17.1 Hit Rate}",
    "L1iCacheHitRate": "{3.1 IL1 Hit}",
    "sL1dCacheHitRate": "{3.1 sL1D Hit}",
    "InstructionCacheLatency": "{3.1 IL1 Lat} / 100",
    "ScalarCacheLatency": "{3.1 sL1D Lat} / 100",
    "L1Latency": "{3.1 VL1 Lat}",
    "L2ReadLatency": "{3.1 L2 Rd Lat}",
    "L2WriteLatency": "{3.1 L2 Wr Lat}",
    "WriteBandwidth": "{2.1 L2-Fabric Write BW}",
    "UncachedReadPercent": f"3200 * {{17.6 Read (Uncached)}} / {{17.2 Read BW}} / {NANOSECONDS}",
    "UncachedWritePercent": (
        "3200 * {17.6 Write and Atomic (Uncached)} / {2.1 L2-Fabric Write BW} / " + NANOSECONDS
    ),
}
# The rows for which rocprof-compute has no formula on some GPU.
BLANK = {
    "WorkgroupProcessorBusyPercent": "100 * SQ_BUSY_CYCLES_avr / GRBM_GUI_ACTIVE",
    **{
        f"Channel{ours}{kind}StallCycles": f"fabric_{request}_{theirs}_CREDIT_STALL[{CHANNEL}]"
        for kind, request in (("Read", "RDREQ"), ("Write", "WRREQ"))
        for ours, theirs in (("Local", "DRAM"), ("Peer", "GMI"), ("PCIe", "IO"))
    },
}


def read_rows(path):
    with path.open(newline="") as stream:
        return list(csv.DictReader(stream))


def write_row(path, row):
    pl.DataFrame([row]).write_csv(path)


def our_values(lake, folder, expressions, table):
    """Analyse a recording, and return the table's rows for each expression."""
    names = {text if text.isidentifier() else f"Row{i}": text for i, text in enumerate(expressions)}
    asked = [name if name == text else f"{name}={text}" for name, text in names.items()]
    roclake.analyze_runs(folder, lake=lake, metrics=asked, only=True)
    found = defaultdict(list)
    for each in (table, "instance_metrics"):
        for row in roclake.read_table(each, lake=lake).iter_rows(named=True):
            if row["metric"] in names:
                found[names[row["metric"]], each].append(row)
    return found


def synthetic_workload(folder, arch, formulas):
    """Write one dispatch with random counts, and return its values under AMD's names."""
    is_rdna, channels = arch == "gfx1151", 32 if arch == "gfx90a" else 16
    system = {
        **{"gpu_arch": arch, "gpu_model": "synthetic", "num_xcd": 1, "cu_per_gpu": 24},
        **{"simd_per_cu": 2 if is_rdna else 4, "wave_size": 32 if is_rdna else 64},
        **{"se_per_gpu": 3, "sa_per_se": 2, "sqc_per_gpu": 13, "pipes_per_gpu": 4},
        **{"max_waves_per_cu": 32, "max_sclk": 1733, "max_mclk": 1300, "lds_banks_per_cu": 32},
        **{"total_l2_chan": channels, "num_hbm_channels": 32},
    }
    rng, text = random.Random(arch), " ".join(formulas)
    by_channel = set(re.findall(r"(\w+)\[", text))
    values, columns = {}, {}
    names = {re.sub("_(sum|avr)$", "", name) for name in COUNTER.findall(text)}
    for name in sorted(names | {"GRBM_COUNT", "GRBM_GUI_ACTIVE", "GRBM_SPI_BUSY"}):
        parts = [rng.randint(1000, 2000) * (100 if WHOLES.search(name) else 1) for _ in range(32)]
        total = values[f"{name}_sum"] = sum(parts[:channels])
        values[name] = parts if name in by_channel else total
        if name in by_channel:
            columns |= {f"{name}[{index}]": parts[index] for index in range(channels)}
        else:
            columns[name] = total
    # There is one value of an SQ counter for each workgroup processor.
    values["SQ_BUSY_CYCLES_avr"] = values["SQ_BUSY_CYCLES"] / 12
    folder.mkdir()
    write_row(folder / "sysinfo.csv", system)
    identity = {"Dispatch_ID": 0, "Kernel_Name": "k()", "GPU_ID": 0}
    write_row(folder / "pmc_perf.csv", identity | FACTS | columns)
    derived = {"denom": 1, "numActiveCUs": 24, "hbmBandwidth": 32 * 32 * 1.3}
    derived |= {f"{name}_PER_XCD": value for name, value in values.items() if "GRBM" in name}
    return values | system | FACTS | derived | {"banks": 64 if arch == "gfx950" else 32}


@pytest.mark.parametrize("panels", GPUS)
def test_every_row_has_a_counterpart_with_its_formula(shared, lake, tmp_path, monkeypatch, panels):
    monkeypatch.setattr("roclake.analyze.plan.compilation.check_values", lambda *_: False)
    arch, formulas = GPUS[panels], dict(read_panels(shared / "vendor/panels-3.8" / panels))
    ours = counterparts(arch)
    assert len(formulas) >= 195
    assert formulas.keys() - ours.keys() == set()
    fabric = "TCC_EA" if arch == "gfx90a" else "TCC_EA0"
    formulas = {k: f or BLANK[ours[k]].replace("fabric", fabric) for k, f in formulas.items()}
    # The panel has TCC_BUBBLE for the 128-byte reads everywhere, but it counts them only on gfx942.
    wide_reads = "18.12", only_label("gfx942", "18.12")
    if arch == "gfx90a":
        del formulas[wide_reads]
    if arch == "gfx950":
        formulas[wide_reads] = f"TCC_EA0_RDREQ_128B[{CHANNEL}]"
    values = synthetic_workload(tmp_path / "workload", arch, formulas.values())

    found = our_values(lake, tmp_path / "workload", {ours[k] for k in formulas}, "dispatch_metrics")

    def meaning(name):
        row = lambda match: f"({formulas[match[1], match[2]]})"  # noqa: E731
        return re.sub(r"\{(\S+) (.*?)}", row, DIFFERENT[name])

    wrong = {}
    for key, formula in formulas.items():
        name, channels = ours[key], range(values["total_l2_chan"] if CHANNEL in formula else 1)
        rows = found[name, "instance_metrics" if CHANNEL in formula else "dispatch_metrics"]
        value = [row["value"] for row in sorted(rows, key=lambda row: row.get("instance", 0))]
        expected = [evaluate(formula, values, channel) for channel in channels]
        if value != pytest.approx(expected) and name in DIFFERENT and arch != "gfx1151":
            expected = [evaluate(meaning(name), values)]
        if value != pytest.approx(expected):
            wrong[key] = name, value, expected
    assert wrong == {}


def test_every_label_is_a_row_of_rocprof_compute(shared):
    rows = {
        panels: dict(read_panels(shared / "vendor/panels-3.8" / panels)).keys() for panels in GPUS
    }
    assert counterparts("gfx1151").keys() == rows.pop("gfx115x")
    earlier = {("2.1", "VALU IOPs"), ("11.1", "VALU IOPs")}
    assert counterparts("gfx942").keys() == earlier.union(*rows.values())


def test_the_manual_lists_every_difference(sample):
    manual = (sample.parents[1] / "docs/catalogue.md").read_text()
    section = manual.partition("## Differences from rocprof-compute")[2].partition("\n## ")[0]
    assert {name for name in DIFFERENT if f"`{name}`" not in section} == set()


def joined_passes(source, folder):
    """Join a workload's passes as rocprof-compute does, so that both have the same inputs."""
    folder.mkdir()
    shutil.copy(source / "sysinfo.csv", folder)
    rows = pl.read_csv(source / "pmc_perf.csv")
    times = ("Start_Timestamp", "End_Timestamp")
    launches = rows.group_by("Dispatch_ID").agg(
        pl.first("Kernel_Name", "GPU_ID", *(FACTS.keys() - times)),
        Start_Timestamp=10**9 * (pl.first("Dispatch_ID") + 1),
        duration=(pl.col(times[1]) - pl.col(times[0])).first(),
    )
    counts = rows.pivot("Counter_Name", index="Dispatch_ID", values="Counter_Value")
    launches = launches.with_columns(End_Timestamp=pl.col(times[0]) + pl.col("duration"))
    launches.drop("duration").join(counts, "Dispatch_ID").write_csv(folder / "pmc_perf.csv")
    return folder


# For each workload: its GPU and kernel, the metrics that are within 0.5 % because an input was
# recorded twice and we take the other, and those that the manual explains.
WORKLOADS = {
    "workload-mi300x-bmm-padded": (
        "gfx942",
        "batched_matrix",
        """FetchBandwidth WriteBandwidth MemoryReadLatency MemoryWriteLatency L1iCacheHitRate
        LocalReadPercent LocalWritePercent""",
        """ActiveCUs LDSBandwidth LDSBandwidthPercent LDSConflictsPerAccess L2CacheHit
        LDSConflictsPerAccessPercent UncachedReadPercent RemoteReads RemoteWrites RemoteReadPercent
        RemoteWritePercent FabricReads64B FabricWrites32B""",
    ),
    "workload-mi200-2026": (
        "gfx90a",
        "vecCopy",
        "L1iCacheHitRate",
        """ActiveCUs WriteBandwidth UncachedReadPercent L2CacheHit RemoteWrites RemoteWritePercent
        FabricWrites32B L2BandwidthPeak""",
    ),
    "workload-gfx1151-vcopy": (
        "gfx1151",
        "vecCopy",
        "Wavefronts VectorInstructions VectorLaneRate",
        # The first two have SQ_WAVE_CYCLES, whose two passes differ by a sixth.
        """WaveLifetime ResidentWavesWhileBusy DispatchedWaves WaveDispatchRate L0Bandwidth
        L0Requests L0Reads L0Writes L0Misses L0ToGL1Reads128B L0ToGL1Writes L0InputStallCycles
        L0RequestStallCycles L0DataQueueStallCycles""",
    ),
}


@pytest.mark.parametrize("workload", WORKLOADS)
def test_values_are_those_of_release_3_8(shared, lake, tmp_path, workload):
    arch, kernel, near, different = WORKLOADS[workload]
    folder, ours = shared / "more-recordings" / workload, counterparts(arch)
    if any(folder.glob("results_*")):
        folder = joined_passes(folder, tmp_path / "joined")
    listed = read_rows(shared / "expected" / workload / "rocprof-compute-3.8.csv")
    defined, theirs = set(roclake.list_metrics(arch=arch)["metric"]), []
    # Some lines of the file are pieces of the memory chart's drawing.
    for row in (row for row in listed if re.fullmatch(r"\d+\.\d+\.\d+", row["id"])):
        name = ours[row["id"].rpartition(".")[0], row["metric"]]
        scale = {"MB/s": 1e-3, "Bytes/s": 1e-9}.get(row["unit"], 1)
        pairs = [(name, row["value"]), (f"{name}Peak", f"{name}Peak" in defined and row["peak"])]
        theirs += [(n, scale * float(text)) for n, text in pairs if text and text != "N/A"]
    assert len(theirs) > 120

    found = our_values(lake, folder, {name for name, _ in theirs}, "kernel_metrics")

    wrong = {}
    for name, expected in theirs:
        rows = found[name, "kernel_metrics"]
        value = next((row["value"] for row in rows if kernel in row["kernel_name"]), None)
        if value != pytest.approx(expected, rel=0.005 if name in near.split() else 1e-6, abs=1e-6):
            wrong[name] = value, expected
    assert wrong.keys() == set(different.split()), "\n".join(map(str, wrong.items()))


def test_values_are_those_of_an_earlier_release(shared, lake):
    folder, ours = shared / "more-recordings/workload-optiq-csv", counterparts("gfx942")
    renumbered = {"15.2": ["15.4"], "15.1": ["15.1", "15.2", "15.3"], "17.4": ["17.5"]}
    renumbered |= {"17.5": ["17.6"]}
    renamed = {
        "Active CUs": "Active CUs (deprecated)",
        "Kernel Time (Nanosec)": "Kernel Time",
        "MFMA Instr Cycles": "MFMA Instruction Cycles",
        "Theoretical Bandwidth (% of Peak)": "Theoretical Bandwidth Utilization",
        "LDS Instrs": "LDS Instructions",
        "MFMA": "Matrix Ops",
        "Bandwidth": "Bandwidth Utilization",
        "L1I-L2 Bandwidth": "L1I-L2 Bandwidth Utilization",
        "sL1D-L2 BW": "sL1D-L2 BW Utilization",
    }
    theirs = {}
    for file in folder.glob("[1-9]*_*.csv"):
        table = file.name.partition("_")[0]
        for row in (row for row in read_rows(file) if "Metric" in row):
            label = row["Metric"].replace("VL1D", "sL1D").replace("™ Stall", " Stall")
            labels = label, renamed.get(label), "Peak Bandwidth"
            keys = [(t, each) for each in labels for t in renumbered.get(table, [table])]
            theirs[next(key for key in keys if key in ours)] = row
    assert len(theirs) > 340

    names = {ours[key] for key in theirs} | {"duration_ns", "Wavefronts"}
    found = our_values(lake, folder, names, "dispatch_metrics")

    def by_dispatch(name):
        return {row["dispatch"]: row["value"] for row in found[name, "dispatch_metrics"]}

    units = {entry.name: entry.unit for entry in catalogue()}
    waves, nanoseconds, wrong = by_dispatch("Wavefronts"), by_dispatch("duration_ns"), {}
    for key, row in theirs.items():
        name, unit = ours[key], row.get("Unit", row.get("Units", ""))
        values = {d: value for d, value in by_dispatch(name).items() if value is not None}
        if name == "LdsLatency":
            # Under AMD's names, a ratio of nothing is 0. This release leaves such dispatches out.
            values = {d: value for d, value in values.items() if value}
        if unit == "Bytes per wave":
            values = {d: value * nanoseconds[d] for d, value in values.items()}
        is_amount = units.get(name) in ("instructions", "requests")
        if unit.endswith("per wave") or (key[0] == "3.1" and is_amount):
            values = {d: value / waves[d] for d, value in values.items()}
        text = row.get("Avg", row.get("Value", row.get("Median")))
        value = (median if "Median" in row else mean)(values.values()) if values else None
        # The memory chart is rounded to whole numbers, and the rest to two places.
        if text and value != pytest.approx(float(text), abs=0.501 if key[0] == "3.1" else 0.00501):
            wrong[name] = key, value, text
    different = {"ActiveCUs", "ResidentWavesPerActiveCU", "L2CacheHit", "UncachedReadPercent"}
    different |= {"UncachedWritePercent", "WriteBandwidth", "FabricWrites32B", "sL1dCacheHitRate"}
    # The workload has no F8 counter, no atomics, and no accumulator for the instruction cache.
    unavailable = {"Flops", "MemoryAtomicLatency", "InstructionCacheLatency"}
    assert wrong.keys() == different | unavailable, "\n".join(map(str, wrong.items()))
    assert {name for name, (_, value, _) in wrong.items() if value is None} == unavailable
