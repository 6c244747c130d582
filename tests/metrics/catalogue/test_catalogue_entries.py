"""What holds for every entry, the peaks against data sheets, and work that no real run has."""

import re

import pytest

import roclake
from roclake.agents import Agent, AgentType
from roclake.metrics.catalogue import catalogue
from roclake.metrics.compiler.resolve import Resolver, required_counters
from roclake.metrics.definitions.files import read_definition_file
from roclake.metrics.definitions.library import Library

pytestmark = pytest.mark.usefixtures("made_up_counts")

ARCHITECTURES = ("gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201")
MIB, GIB = 1 << 20, 1 << 30

# One agent: an MI250X is two. Memory clocks are as the driver reports them.
PROPERTIES = ("cu_count", "max_engine_clk_fcompute", "mem_bus_width", "mem_clk_max")
GPUS = {
    "MI250X": ("gfx90a", 110, 1700, 4096, 1600),
    "MI300X": ("gfx942", 304, 2100, 8192, 1300),
    "MI355X": ("gfx950", 256, 2400, 8192, 2000),
}
# Dense TFLOP/s and TB/s as published, for the GPUs above.
PUBLISHED = {
    "VectorFlopRatePeak": (23.9, 81.7, 78.6),
    "MatrixF64RatePeak": (47.9, 163.4, 78.6),
    "MatrixF32RatePeak": (47.9, 163.4, 157.3),
    "MatrixF16RatePeak": (383 / 2, 1307.4, 2516.6),
    "MatrixBF16RatePeak": (383 / 2, 1307.4, 2516.6),
    "MatrixI8RatePeak": (383 / 2, 2614.9, 5033.2),
    "MatrixF8RatePeak": (None, 2614.9, 5033.2),
    "MatrixF6F4RatePeak": (None, None, 10066.3),
    "MemoryBandwidthPeak": (3.277 / 2, 5.3, 8),
}


def test_every_entry_is_described():
    for entry in catalogue():
        assert entry.description and entry.unit and entry.range, entry.name


def test_no_two_names_differ_only_in_case():
    names = {entry.name for entry in catalogue()}
    assert len({name.lower() for name in names}) == len(names)


def test_a_peak_has_its_metric_and_its_share():
    units = {entry.name: entry.unit for entry in catalogue()}
    for name in (name.removesuffix("Peak") for name in units if name.endswith("Peak")):
        assert (units[name], units[f"{name}Percent"]) == (units[f"{name}Peak"], "%")


def test_the_manual_names_every_topic(sample):
    manual = (sample.parents[1] / "docs/catalogue.md").read_text()
    for topic in {entry.source.removeprefix("catalogue/") for entry in catalogue()}:
        assert f"| `{topic}` |" in manual


def test_metrics_need_only_counters_that_their_architecture_has(shared):
    definitions = read_definition_file(shared / "vendor/config-2026.yaml")
    counters = [each for each in definitions if each.expression is None]
    library = Library()
    # rocprof-compute defines these for CDNA itself, and its workloads have them.
    its_own = {"SQC_DCACHE_INFLIGHT_LEVEL", "SQC_ICACHE_INFLIGHT_LEVEL"}
    its_own |= {f"SQ_VMEM_{queue}_FIFO_FULL" for queue in ("TA_ADDR", "TA_CMD", "WR_TA_DATA")}
    for arch in (*ARCHITECTURES, "gfx1151"):
        there = {counter.name for counter in counters if counter.applies_to(arch)}
        there |= its_own if arch in ("gfx90a", "gfx942", "gfx950") else set()
        resolver = Resolver(library, arch)
        for name in library.defined_for(arch):
            needed = {counter.name for counter in required_counters(resolver.metric(name))}
            assert needed <= there, (arch, name)


def kernel_values(lake, folder, metrics, **options):
    """{metric: {kernel name without its namespace and arguments: value}}."""
    roclake.analyze_runs(folder, lake=lake, metrics=metrics, only=True, **options)
    found = {}
    table = roclake.read_table("kernel_metrics", lake=lake)
    for name, kernel, value in table.select("metric", "kernel_name", "value").rows():
        found.setdefault(name, {})[re.search(r"(\w+)[<(]", kernel)[1]] = value
    return found


def counter_csv(folder, counters):
    """One dispatch of 1,000 ns in rocprofv3's CSV, which does not describe the GPU."""
    path = folder / "1_counter_collection.csv"
    header = (
        "Correlation_Id,Dispatch_Id,Agent_Id,Queue_Id,Process_Id,Thread_Id,Grid_Size,Kernel_Id,"
        "Kernel_Name,Workgroup_Size,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp\n"
    )
    rows = (f"1,1,1,1,1,1,64,1,k(),64,{name},{n},1000,2000\n" for name, n in counters.items())
    path.write_text(header + "".join(rows))
    return path


@pytest.mark.parametrize(("column", "gpu"), list(enumerate(GPUS)))
def test_peaks_are_the_published_ones(lake, tmp_path, column, gpu):
    arch, *properties = GPUS[gpu]
    found = kernel_values(
        lake,
        counter_csv(tmp_path, {"SQ_WAVES": 1}),
        list(PUBLISHED),
        arch=arch,
        properties=dict(zip(PROPERTIES, properties, strict=True)),
    )
    for name, figures in PUBLISHED.items():
        # 8 TB/s is 8.192, rounded.
        tolerance = 0.025 if name == "MemoryBandwidthPeak" else 0.002
        expected = figures[column] and {"k": pytest.approx(1000 * figures[column], rel=tolerance)}
        assert found.get(name) == expected, name


@pytest.mark.parametrize(
    ("arch", "recorded", "supplied", "channels"),
    [
        ("gfx908", {"mem_bus_width": 4096}, {}, 32),
        ("gfx942", {"mem_bus_width": 8192}, {}, 128),
        ("gfx942", {"hbm_channels": 96}, {}, 128),
        ("gfx942", {"mem_bus_width": 8192}, {"hbm_channels": 96}, 96),
        ("gfx942", {"mem_bus_width": 0}, {}, None),
        ("gfx1031", {"mem_bus_width": 192}, {}, None),
    ],
)
def test_memory_channels(arch, recorded, supplied, channels):
    agent = Agent(type=AgentType.GPU, arch=arch, recorded=recorded, supplied=supplied)
    assert agent.properties.get("hbm_channels") == channels


@pytest.mark.parametrize(("arch", "formats"), [("gfx90a", 4), ("gfx942", 5), ("gfx950", 6)])
def test_flops_weigh_every_kind_of_instruction(lake, tmp_path, arch, formats):
    counters = {"SQ_INSTS_VALU_MFMA_MOPS_I8": 7}
    for scale, precision in ((1, "F16"), (100, "F32"), (10_000, "F64")):
        for count, kind in ((1, "ADD"), (2, "MUL"), (4, "TRANS"), (8, "FMA")):
            counters[f"SQ_INSTS_VALU_{kind}_{precision}"] = count * scale
    matrix = ("F64", "F32", "F16", "BF16", "F8", "F6F4")[:formats]
    counters |= {f"SQ_INSTS_VALU_MFMA_MOPS_{p}": 2**place for place, p in enumerate(matrix)}
    flops = 64 * 23 * 10_101 + 512 * (2**formats - 1)
    expected = {"Flops": flops, "FlopRate": flops / 1000, "MatrixI8Rate": 3.584}
    expected |= {f"Matrix{p}Rate": 0.512 * 2**place for place, p in enumerate(matrix)}
    expected |= {"VectorF16Rate": 1.472, "VectorF32Rate": 147.2, "VectorF64Rate": 14_720}

    found = kernel_values(lake, counter_csv(tmp_path, counters), list(expected), arch=arch)

    assert {name: values["k"] for name, values in found.items()} == pytest.approx(expected)


def test_the_sample_has_its_design_figures(lake, sample):
    triad_flops, gemm_flops = 2 * 2**27, 2 * 8192**3 + 8192 * 128 * 64
    expected = {
        ("Flops", "stream_triad"): (triad_flops, 0),
        ("Flops", "gemm_mfma"): (gemm_flops, 0),
        ("IntensityMemory", "stream_triad"): (2 / 12, 0),
        ("IntensityL2", "stream_triad"): (triad_flops / (GIB + 2 * 512 * MIB), 0),
        ("IntensityL1", "stream_triad"): (triad_flops / (2 * 1536 * MIB), 0),
        ("IntensityLDS", "gemm_mfma"): (gemm_flops / (8192 * 4608 * 8 * 128), 0),
        ("MemoryBandwidthPeak", "stream_triad"): (5324.8, 0),
        ("MemoryBandwidthPercent", "stream_triad"): (75, 0.02),
        ("MatrixF16RatePercent", "gemm_mfma"): (75, 0.02),
        ("LDSConflictsPerAccess", "fft_radix2"): (7, 0),
        ("WaveWaitPercent", "chase_pointers"): (97, 0.01),
        ("VmemLatency", "chase_pointers"): (1400, 0.01),
        **{
            (f"{part}Imbalance", kernel): (figure, 0.03)
            for part in ("Die", "Engine", "Channel")
            for kernel, figure in (("expert_ffn", 0.65 * 8), ("gemm_mfma", 1))
        },
    }
    found = kernel_values(lake, sample, sorted({name for name, _ in expected}))
    for (name, kernel), (figure, spread) in expected.items():
        assert found[name][kernel] == pytest.approx(figure, rel=spread or 1e-9), (name, kernel)
    assert found["IntensityLDS"].get("stream_triad") is None


def test_amounts_per_wave_cycle_and_second(lake, tmp_path):
    counters = {"SQ_WAVES": 4, "GRBM_GUI_ACTIVE": 2000, "SQ_INSTS_VALU": 100, "TCC_HIT": 10}
    counters |= {"TCC_EA_RDREQ": 32, "TCC_EA_RDREQ_32B": 0}
    expected = {
        "SQ_INSTS_VALU_per_wave": (25, "instructions/wave"),
        "SQ_INSTS_VALU_sum_per_cycle": (0.05, "instructions/cycle"),
        "TCC_HIT_per_wave": (2.5, "counts/wave"),
        "FETCH_SIZE_per_second": (2e6, "KiB/s"),
        "duration_ns_per_wave": (250, "ns/wave"),
    }
    path = counter_csv(tmp_path, counters)
    found = kernel_values(lake, path, list(expected), arch="gfx90a", properties={"num_xcc": 1})
    units = dict(roclake.read_table("metric_status", lake=lake).select("metric", "unit").rows())
    for name, (value, unit) in expected.items():
        assert (found[name]["k"], units[name]) == (pytest.approx(value), unit)


def test_an_amount_over_no_waves_is_not_zero(lake, tmp_path):
    path = counter_csv(tmp_path, {"SQ_WAVES": 0, "TCC_HIT": 10})
    found = kernel_values(lake, path, ["TCC_HIT_per_wave"], arch="gfx90a")
    assert found.get("TCC_HIT_per_wave", {}).get("k") is None


def test_a_recorded_name_keeps_its_own_meaning(lake, tmp_path):
    path = counter_csv(tmp_path, {"SQ_WAVES": 4, "Wavefronts_per_second": 99})
    found = kernel_values(lake, path, ["Wavefronts_per_second"], arch="gfx90a")
    assert found["Wavefronts_per_second"]["k"] == 99


def test_a_misspelt_amount_gets_a_hint(lake, sample):
    with pytest.raises(roclake.RoclakeError, match="did you mean FETCH_SIZE_per_wave"):
        kernel_values(lake, sample, ["FETCH_SIZ_per_wave"])


@pytest.mark.parametrize(
    ("others", "basis"),
    [({"TCC_EA0_RDREQ_64B": 16}, "exact"), ({"TCC_EA0_RDREQ": 56}, "estimated")],
)
def test_gfx950_reads_come_in_three_sizes(lake, tmp_path, others, basis):
    path = counter_csv(tmp_path, {"TCC_EA0_RDREQ_32B": 32, "TCC_EA0_RDREQ_128B": 8} | others)
    assert kernel_values(lake, path, ["FETCH_SIZE"], arch="gfx950") == {"FETCH_SIZE": {"k": 3}}
    assert roclake.read_table("kernel_metrics", lake=lake)["basis"].to_list() == [basis]


def test_gfx1250_writes_sectors_of_32_bytes(lake, tmp_path):
    path = counter_csv(tmp_path, {"GL2C_WRITE_SECTORS": 64})
    assert kernel_values(lake, path, ["WRITE_SIZE"], arch="gfx1250") == {"WRITE_SIZE": {"k": 2}}


@pytest.mark.parametrize(
    ("stalls", "size", "basis"),
    [({"SQ_LDS_UNALIGNED_STALL": 60}, 30 * 128, "exact"), ({}, 90 * 128, "estimated")],
)
def test_lds_bytes_are_estimated_without_the_unaligned_stalls(lake, tmp_path, stalls, size, basis):
    path = counter_csv(tmp_path, {"SQ_LDS_IDX_ACTIVE": 100, "SQ_LDS_BANK_CONFLICT": 10} | stalls)
    found = kernel_values(lake, path, ["LDSBytes", "LDSUnalignedCycles"], arch="gfx942")
    assert found["LDSBytes"] == {"k": size}
    assert found.get("LDSUnalignedCycles") == ({"k": 60} if stalls else None)
    assert set(roclake.read_table("kernel_metrics", lake=lake)["basis"]) == {basis}


@pytest.mark.parametrize(
    ("arch", "bits", "clock", "published"),
    [("gfx1030", 256, 1000, 512), ("gfx1100", 384, 1249, 960), ("gfx1151", 256, 1000, 256)],
)
def test_rdna_memory_peaks_are_the_published_ones(lake, tmp_path, arch, bits, clock, published):
    path, name = counter_csv(tmp_path, {"SQ_WAVES": 2}), "MemoryBandwidthPeak"
    properties = {"mem_bus_width": bits, "mem_clk_max": clock}
    found = kernel_values(lake, path, [name], arch=arch, properties=properties)
    assert found[name]["k"] == pytest.approx(published, rel=0.002)


@pytest.mark.parametrize(
    ("folder", "metric", "kernel", "expected"),
    [
        # The kernel's source moves this much through the LDS, whatever its padding.
        ("bmm-padded", "LDSBytes", "batched_matrix", 268_435_456),
        ("ubench/coalescing/workloads/coalesced_profile", "CoalescingPercent", "memcpy", 100),
        ("ubench/coalescing/workloads/uncoalesced_profile", "CoalescingPercent", "memcpy", 25),
        # This is a contiguous fill with wide stores, for which rocprof-compute shows 25 %.
        ("bmm-padded", "CoalescingPercent", "fillBuffer", 100),
    ],
)
def test_real_kernels_have_the_figures_of_their_source(
    shared, lake, folder, metric, kernel, expected
):
    workload = shared / f"more-recordings/workload-mi300x-{folder}"
    roclake.analyze_runs(workload, lake=lake, metrics=[metric], only=True)
    rows = roclake.read_table("kernel_metrics", lake=lake).select("kernel_name", "value").rows()
    assert [value for name, value in rows if kernel in name] == [expected]


@pytest.mark.parametrize(("arch", "most"), [("gfx942", 9), ("gfx950", 9), ("gfx1151", 3)])
@pytest.mark.filterwarnings("ignore::roclake.errors.RoclakeWarning")
def test_the_set_all_leaves_the_details_to_the_set_full(arch, most):
    usual, full = (roclake.plan_passes(sets=name, arch=arch) for name in ("all", "full"))
    assert usual["pass_index"].n_unique() <= most
    assert {"TA_TA_BUSY", "SQ_WAVES"} <= set(usual["counter"]) < set(full["counter"])
    assert "SQC_TC_INST_REQ" in set(full["counter"]) - set(usual["counter"])
