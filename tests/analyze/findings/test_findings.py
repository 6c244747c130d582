import json
import re
import shlex

import pytest

import roclake
from support.synthetic import Gpu, Launch, Process, json_document, write_csv, write_json

# One die's cycles in a kernel of 100 us, as a total over eight dies.
CYCLES = 8 * 210_000
IDLE_UNITS = {
    "GRBM_GUI_ACTIVE": CYCLES,
    "SQ_ACTIVE_INST_VALU": 1000,
    "SQ_VALU_MFMA_BUSY_CYCLES": 0,
    "SQ_WAVE_CYCLES": 10**6,
}


def verdicts():
    rows = roclake.read_table("findings").filter(rank=1)
    return {
        re.search(r"(\w+)[<(]|$", row["kernel_name"])[1] or row["kernel_name"]: row
        for row in rows.to_dicts()
    }


def analyse(tmp_path, counters, **options):
    roclake.analyze_runs(write_csv(tmp_path, Process([Launch("k", counters, 100_000)])), **options)
    return verdicts()["k"]


def test_each_sample_kernel_gets_its_intended_verdict(sample):
    roclake.analyze_runs(sample)
    assert {name: row["limiter"] for name, row in verdicts().items()} == {
        "stream_triad": "memory bandwidth",
        "gemm_mfma": "compute",
        "chase_pointers": "latency or occupancy",
        "fft_radix2": "LDS conflicts",
        "add_bias": "launch overhead",
        "expert_ffn": "imbalance",
    }
    assert re.match(r"MemoryBandwidthPercent 7\d", verdicts()["stream_triad"]["evidence"])
    assert all(row["next_step"] for row in verdicts().values())


def test_low_occupancy_is_no_verdict_until_bandwidth_is_ruled_out(tmp_path):
    finding = analyse(tmp_path, IDLE_UNITS)
    assert (finding["rule"], finding["limiter"]) == ("undetermined", "unknown")
    assert "too few counters to test memory bandwidth" in finding["evidence"]
    assert "-m MemoryBandwidthPercent" in finding["command"]
    assert "-m VALUBusy" not in finding["command"]
    assert "suggests latency or occupancy" in finding["evidence"]


def test_waiting_on_rdna_is_no_verdict_until_the_units_are_ruled_out(tmp_path):
    waiting = Launch("k", {"SQ_WAIT_ANY": 90, "SQ_WAVE_CYCLES": 100}, 100_000)
    roclake.analyze_runs(write_csv(tmp_path, Process([waiting], gpus=(Gpu("gfx1201", 1, 8, 64),))))
    finding = verdicts()["k"]
    assert finding["limiter"] == "unknown"
    assert "too few counters to test memory bandwidth, compute" in finding["evidence"]
    assert "WaveWaitPercent 90 % suggests latency" in finding["evidence"]


@pytest.mark.parametrize(
    ("name", "limiter", "evidence"),
    [
        ("workload-mi100", "memory bandwidth", "MemoryBandwidthPercent"),
        ("workload-mi200", "memory bandwidth", "MemoryBandwidthPercent"),
        # 4 registers, no LDS and more waves than slots: its low occupancy is no fault of its own.
        ("workload-mi300x", "short duration", "ActiveCycleExcess"),
        ("workload-mi300x-bad-times", "unknown", "no duration to test launch overhead, memory"),
    ],
)
def test_the_real_copy_kernel(shared, name, limiter, evidence):
    roclake.analyze_runs(shared / "recordings" / name)
    found = roclake.read_table("findings")
    assert found["limiter"][0] == limiter
    assert found["evidence"][0].startswith(evidence)
    assert "low_occupancy" not in found["rule"]


def test_a_threshold_for_one_architecture_is_not_used_on_an_unknown_one(recordings):
    roclake.analyze_runs(recordings / "csv-gfx1151-trimmed")
    found = roclake.read_table("findings")
    assert "LDS conflicts" not in found["limiter"]
    suggested = found.filter(found["evidence"].str.contains("suggests LDS conflicts"))
    assert "--arch" in suggested["next_step"][0]


def test_a_dead_counter_is_no_evidence(recordings, tmp_path):
    (rules := tmp_path / "rules.yaml").write_text(
        "idle: {limiter: idle, when: SQ_INSTS_VALU < 1, next: Look.}"
    )
    roclake.analyze_runs(recordings / "csv-gfx1201-zeros", rules=rules)
    assert set(roclake.read_table("findings")["limiter"]) == {"unknown"}


def test_the_summary_names_calls_that_outlast_the_kernels(cli, shared):
    out = cli("analyze", shared / "recordings/rocpd-mi300x-hipargs").out
    assert re.search(r"longer than all kernels: hipMalloc [\d.]+ ms,\s+hipMemcpy", out)


def test_a_rate_from_several_passes_takes_the_duration_shown(shared):
    roclake.analyze_runs(shared / "recordings/workload-mi300x-long")
    values = dict(roclake.read_table("kernel_metrics").select("metric", "value").rows())
    shown = roclake.read_table("kernel_summary")["mean_ns"].item()
    assert values["MemoryBandwidth"] == pytest.approx(16 * 2**20 / shown, rel=0.01)


def test_a_missing_property_is_named(tmp_path):
    traffic = dict.fromkeys(
        ("TCC_EA0_RDREQ", "TCC_EA0_RDREQ_32B", "TCC_BUBBLE", "TCC_EA0_WRREQ", "TCC_EA0_WRREQ_64B"),
        0,
    )
    assert "--property mem_clk_max=" in analyse(tmp_path, IDLE_UNITS | traffic)["next_step"]
    finding = analyse(
        tmp_path, IDLE_UNITS | traffic, properties={"mem_clk_max": 1300, "mem_bus_width": 8192}
    )
    assert (finding["rule"], finding["basis"]) == ("low_occupancy", "estimated")


@pytest.mark.parametrize("arch", ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1201"])
def test_the_printed_command_can_be_planned(cli, tmp_path, arch):
    gpu = Gpu(arch) if arch in ("gfx942", "gfx950") else Gpu(arch, 1, 8, 104)
    document = json_document(Process([Launch("k", duration=100_000)], gpus=(gpu,)))
    document["rocprofiler-sdk-tool"][0]["metadata"]["command"] = ["./app", "$(id); x"]
    (tmp_path / "1_results.json").write_text(json.dumps(document))
    out = cli("analyze", tmp_path).out
    words = shlex.split(re.search(r"roclake collect (.*\\\n)*.*", out)[0].replace("\\\n", ""))
    assert words[words.index("--") + 1 :] == ["./app", "$(id); x"]
    assert cli("plan", *words[2 : words.index("--")], "--arch", arch).status == 0
    assert max(map(len, out.splitlines())) <= 80


def test_a_users_rules_add_to_and_replace_ours(cli, tmp_path):
    (rules := tmp_path / "rules.yaml").write_text(
        "cold:\n  limiter: cache misses\n  when: [L2CacheHit < 50, TCC_MISS_sum > 2]\n"
        "  next: Tile it.\n"
        "launch_overhead: {limiter: too short, priority: 1, when: duration_ns <= 1e5,\n"
        "  next: Fuse.}\n"
    )
    analyse(tmp_path / "run", {"TCC_HIT": 1, "TCC_MISS": 3}, rules=rules)
    found = roclake.read_table("findings").select("rank", "limiter", "evidence").rows()
    assert found == [
        (1, "too short", "mean duration 100 us"),
        (2, "cache misses", "L2CacheHit 25 %, TCC_MISS_sum 3"),
    ]
    assert re.search(r"also cache misses: L2CacheHit 25 %.*\n +Tile it.", cli("findings").out)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "a: {limiter: x, next: y, when: L2CacheHti < 5}",
            "line 1: rule a: L2CacheHti is not a counter",
        ),
        (
            "a:\n  limiter: x\n  next: y\n  when: L2CacheHit is low",
            "line 4: rule a: 'L2CacheHit is low' is not a condition",
        ),
        ("a: {limiter: x, wen: A > 1}", "did you mean when?"),
        ("a: {limiter: x, next: y}", "it lacks when"),
        ("a: {limiter: x, next: y, when: CU_NUM > 1, unless: latncy}", "did you mean latency?"),
        (
            "a: {limiter: x, next: y, when: CU_NUM > 1, priority: 1, unless: latency}",
            "must have a lower priority",
        ),
        (
            "a: {limiter: x, next: y, when: CU_NUM > 1, architectures: mi100}",
            "mi100 is not an architecture",
        ),
        ("", "holds no rules"),
    ],
)
def test_a_bad_rule_is_refused_with_its_place(cli, lake, tmp_path, text, expected):
    (rules := tmp_path / "rules.yaml").write_text(text)
    done = cli("analyze", write_json(tmp_path / "run", Process([Launch()])), "--rules", rules)
    assert (done.status, lake.exists()) == (2, False)
    assert str(rules) in done.err
    assert expected in done.err


def test_amounts_per_wave(cli, tmp_path):
    path = write_csv(
        tmp_path, Process([Launch(counters={"SQ_WAVES": 4, "SQ_INSTS_VALU": 100}, grid=256)])
    )
    out = cli("analyze", path, "-m", "Twice=2 * SQ_INSTS_VALU_sum", "--per", "wave").out
    assert re.search(r"Twice_per_wave\nkernel +200 +50\b", out)
    assert cli("eval", "SQ_INSTS_VALU", "--per", "second", "--format", "json").rows[0][
        "value"
    ] == pytest.approx(1e8)


def test_a_ratio_is_not_divided_again(cli, tmp_path):
    path = write_csv(tmp_path, Process([Launch(counters={"SQ_WAVES": 4, "SQ_INSTS_VALU": 100})]))
    done = cli("analyze", path, "-m", "VALUInsts", "--per", "wave")
    assert "VALUInsts is already a ratio" in done.err
    assert "VALUInsts_per_wave" not in roclake.read_table("kernel_metrics")["metric"].to_list()
