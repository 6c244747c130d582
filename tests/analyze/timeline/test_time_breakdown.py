"""What a GPU did and why it was idle, on synthetic traces. Times are in microseconds."""

import json
import random

import pytest

import roclake
from roclake.errors import DefinitionError
from support.pytorch import RCCL, Trace, analyse_times
from support.readers import rows

PARTS = ("total", "compute", "exposed_communication", "exposed_copy", "idle")


def breakdown(*columns, **selection):
    (row,) = roclake.read_table("time_breakdown", **selection).to_dicts()
    return [row[f"{name}_ns"] / 1000 for name in columns]


def test_the_parts_are_those_of_counting_each_microsecond(tmp_path):
    chance, trace, busy = random.Random(3), Trace(), {"gemm": set(), RCCL: set(), "copy": set()}
    for _ in range(150):
        kind, start = chance.choice(list(busy)), chance.randrange(10, 3000)
        end = start + chance.randrange(1, 40)
        busy[kind] |= set(range(start, end))
        trace.copy(start, end) if kind == "copy" else trace.kernel(kind, start, end)
    analyse_times(trace.save(tmp_path))
    compute, communication, copies = busy.values()
    anything = compute | communication | copies
    total = max(anything) + 1 - min(anything)
    exposed = [len(communication - compute), len(copies - compute - communication)]
    assert breakdown(*PARTS) == [total, len(compute), *exposed, total - len(anything)]
    assert breakdown("communication", "copy") == [len(communication), len(copies)]


def test_idle_time_is_divided_by_its_cause(tmp_path):
    trace = Trace().copy(10, 20).kernel("first", 2020, 2030, launch=2000)
    trace.kernel("queued", 2033, 2040, launch=2005).kernel("late", 2140, 2150, launch=2130)
    trace.call("hipDeviceSynchronize", 2132, 2170).kernel("after", 2200, 2210, launch=2190)
    trace.call("hipEventSynchronize", 2000, 9000, thread=7)
    trace.kernel("uncalled", 2710, 2720, launch=None)
    analyse_times(trace.save(tmp_path))
    causes = [f"idle_{cause}" for cause in ("startup", "queued", "host", "blocking", "unknown")]
    assert breakdown(*causes, "idle") == [2000, 3, 100 + 30, 20, 500, 2653]


def steps(count=4):
    """Each step computes for 40 of its 100 microseconds, and the first one starts slowly."""
    trace = Trace().kernel("init", 5, 6)
    for step in range(count):
        start = 900 + 100 * step
        trace.annotation(f"ProfilerStep#{step}", start, start + 99)
        trace.annotation("forward", start, start + 30)
        trace.kernel("gemm", start + 10, start + 20, launch=start + 1)
        trace.kernel("relu", start + 25, start + 35, launch=start + 2)
        trace.kernel("adam", start + 50, start + 70, launch=start + 40)
    return trace


def test_the_steady_state_and_selections(tmp_path, cli):
    analyse_times(steps().save(tmp_path))
    assert breakdown(*(f"steady_{name}" for name in PARTS)) == [200, 80, 0, 0, 120]
    assert breakdown("idle_startup") == [904 + 60]
    assert breakdown(*PARTS, range="ProfilerStep#2") == [60, 40, 0, 0, 20]
    assert breakdown(*PARTS, range=["ProfilerStep#1", "ProfilerStep#2"]) == [160, 80, 0, 0, 80]
    assert breakdown(*PARTS, range="forward") == [4 * 25, 4 * 20, 0, 0, 4 * 5]
    assert breakdown(*PARTS, between=["900us:930us", "1100us:1190us"]) == [25 + 60, 60, 0, 0, 25]
    # The kernels between the selected ones are not idle time.
    assert breakdown(*PARTS, kernel="gemm") == [310, 130, 0, 0, 180]
    done = cli("breakdown", "--range", "ProfilerStep#2", "--format", "json", "--time-unit", "us")
    assert [row["total_us"] for row in json.loads(done.out)] == [60]


def test_steps_are_found_without_markers(tmp_path):
    trace = steps(6)
    trace.events = [each for each in trace.events if each["cat"] != "user_annotation"]
    analyse_times(trace.save(tmp_path))
    assert rows("time_breakdown", "steps", "step_kernel", "steady_total_ns") == [
        (6, "gemm", 400_000)
    ]


def test_a_pytorch_trace_starts_with_the_first_kernel_that_it_launched(tmp_path, cli):
    trace = Trace().kernel("earlier", 0, 50, launch=None).kernel("own", 60, 70, launch=5)
    analyse_times(trace.save(tmp_path))
    assert rows("time_breakdown", "total_ns", "earlier") == [(10_000, 1)]
    assert "This leaves out 1 operation" in cli("breakdown").out
    assert breakdown("total", "compute", between="0:1s") == [70, 60]


def test_communication_beside_compute_is_not_exposed(shared):
    roclake.analyze_runs(shared / "cases/rccl-overlap")
    assert breakdown("communication", "exposed_communication") == [800, 600]
    (finding,) = roclake.read_table("findings").filter(rule="communication").to_dicts()
    assert "75% of this GPU's communication" in finding["evidence"] and finding["command"] is None


def test_the_straggler_is_named_and_waiting_is_not_work(shared, cli):
    text = " ".join(cli("breakdown", shared / "cases/straggler").out.split())
    assert "The straggler is rank 2" in text and "computes 100 ms longer" in text
    waits = roclake.sql("select sum(wait_ns) from collectives group by rank order by rank")
    assert waits.to_series().to_list() == [10**8, 10**8, 0, 10**8]
    assert sorted(rows("agent_summary", "skew_ns")) == [(0,), (10**8,), (10**8,), (10**8,)]
    assert roclake.read_table("time_breakdown", rank=2)["compute_ns"].to_list() == [3 * 10**8]


def all_reduce(group="0"):
    counts = {"In msg nelems": 1000, "Out msg nelems": 1000, "Group size": 4}
    return {"Collective name": "allreduce", "dtype": "Float", "Process Group Name": group, **counts}


def test_collectives_are_paired_within_their_groups_whatever_the_clocks(tmp_path):
    for rank, (group, late) in enumerate([("a", 0), ("a", 30), ("b", 5), ("b", 0)]):
        trace = Trace(rank, shift=rank * 10**7, host_name=f"node{rank}")
        for start in (100, 5000, 20_000):
            trace.kernel(RCCL, start + late, start + 40, **all_reduce(group))
        trace.save(tmp_path, f"rank{rank}.json")
    analyse_times(tmp_path)
    found = roclake.read_table("collectives")
    assert set(found["rank", "wait_ns"].rows()) == {(0, 30_000), (1, 0), (2, 0), (3, 5000)}
    assert found["collective"].n_unique() == 6
    assert set(found.filter(group_name="a")["bandwidth", "bus_bandwidth"].rows()) == {
        (4000 / 10_000, 4000 / 10_000 * 1.5)
    }


CATEGORIES = {
    "Cijk_Alik_Bljk_BBS_BH_MT256x224x64": "GEMM",
    "void ck_tile::kentry<256, ck_tile::FmhaFwdKernel<float>>(Args)": "attention",
    "igemm_fwd_gtcx3_nhwc_bf16": "convolution",
    "MIOpenBatchNormBwdSpatial": "normalisation",
    "void at::native::vectorized_elementwise_kernel<4, at::native::ReduceOp>(int)": "elementwise",
    "triton_poi_fused_addmm_silu_3": "elementwise",
    "void at::native::reduce_kernel<512, 1>(R)": "reduction",
    "void vllm::cross_device_reduce_1stage<half, 8>(P)": "communication",
    "__amd_rocclr_fillBufferAligned": "copy or fill",
    "convert_fp8": "other",
    "fbgemm_gpu::permute_2D_data_kernel": "other",
    "halo_exchange(double*)": "other",
}


def test_categories_and_the_users_own(tmp_path, cli):
    trace = Trace()
    for number, name in enumerate(CATEGORIES, 1):
        trace.kernel(name, 10 * number, 10 * number + 5)
    analyse_times(trace.save(tmp_path / "run"))
    assert dict(rows("kernel_summary", "kernel_name", "category")) == CATEGORIES
    (file := tmp_path / "rules.yaml").write_text(
        "halo: {category: Communication, kernels: ^halo_}\nq: {category: casts, kernels: [fp8]}"
    )
    assert "casts" in cli("breakdown", "--rules", file).out
    assert breakdown("communication") == [5]
    roclake.analyze_runs(rules=file, only=False)
    file.unlink()
    assert breakdown("communication", skip=0, between="0:1s") == [10]
    assert rows("findings", "limiter", kernel_name="halo_exchange(double*)") == [("communication",)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "a:\n  category: x\n  kernels: ['(']",
            "line 3: rule a: '\\(' is not a regular expression",
        ),
        ("a:\n  category: x", "line 1: rule a: it needs a category, and kernels"),
        ("a:\n  category: x\n  kernel: k", "line 3: rule a: kernel is not a key here.*kernels"),
    ],
)
def test_a_bad_category_is_named(tmp_path, text, message):
    (file := tmp_path / "rules.yaml").write_text(text)
    with pytest.raises(DefinitionError, match=message):
        roclake.analyze_runs(rules=file)
