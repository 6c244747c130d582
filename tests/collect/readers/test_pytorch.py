"""PyTorch profiler traces. Expected values come from the files, read with the standard library."""

import gzip
import json
import math
from collections import Counter
from decimal import Decimal

import polars as pl
import pytest

import roclake
from support.pytorch import T0, Trace, real_trace
from support.readers import codes, column, refused, rows


@pytest.mark.parametrize(
    ("name", "arch"),
    [
        ("torch-mi250-minitoy", "gfx90a"),
        ("torch-mi300x-bert", "gfx942"),
        ("torch-vllm-graph", "gfx942"),
        ("torch-two-ranks", None),
    ],
)
def test_every_event_keeps_its_nanoseconds(shared, name, arch):
    file, text = real_trace(shared, name)
    document = json.loads(text, parse_float=Decimal)
    assert roclake.import_recordings(file)["arch"].to_list() == [arch]

    def recorded(*categories, named=True):
        base = document.get("baseTimeNanoseconds", 0)
        return Counter(
            (base + e["ts"] * 1000, base + (e["ts"] + e["dur"]) * 1000, *[e["name"]] * named)
            for e in document["traceEvents"]
            if e.get("cat") in categories
        )

    def stored(table, *name):
        return Counter(rows(table, "start_ns", "end_ns", *name))

    assert stored("dispatches") == recorded("kernel", named=False)
    assert stored("api_calls", "function") == recorded("cuda_runtime")
    assert stored("markers", "name") == recorded("cpu_op", "user_annotation")
    assert stored("memory_copies") == recorded("gpu_memcpy", "gpu_memset", named=False)
    assert None not in column("dispatches", "call") + column("memory_copies", "call")


def test_grids_are_in_work_items_whichever_call_launched_them(shared):
    roclake.import_recordings(real_trace(shared, "torch-mi300x-bert")[0])
    found = roclake.sql(
        "select function, d.grid_size, d.workgroup_size from dispatches d join api_calls a "
        "on d.call = a.call order by d.start_ns"
    ).unique("function", keep="first")
    assert set(found.rows()) == {
        ("hipLaunchKernel", 141 * 512, 512),
        ("hipExtModuleLaunchKernel", 73_728, 256),
        ("hipModuleLaunchKernel", 2 * 8 * 256, 256),
    }
    assert rows("memory_copies", "direction", "bytes") == [("DeviceToDevice", 1)]
    shapes = roclake.read_table("markers").filter(name="aten::addmm", kind="operator")[
        "input_shapes"
    ]
    assert json.loads(shapes[0]) == [[512], [141, 512], [512, 512], [], []]
    assert rows("agents", "agent", "name", "cu_count") == [("gpu0", "AMD Instinct MI300X VF", 304)]


def test_only_the_allowed_variables_of_the_metadata_reach_the_lake(tmp_path, lake, cli):
    secret = "hf_planted0secret0token"
    environment = {
        "HF_TOKEN": secret,
        "SLURM_JOB_ID": "77",
        "RANK": "3",
        "HIP_VISIBLE_DEVICES": "1",
    }
    trace = Trace(metadata={"system": {"env": environment}, "key": secret}, traceName=secret)
    trace.operator("aten::mm", 0, 5, token=secret).kernel("k", 2, 3, token=secret)
    file = trace.event("python_function", secret, 0, 9, 100).save(tmp_path)
    file.write_text(f"{file.read_text()} {secret}")
    done = cli("analyze", file)
    assert (done.status, secret in done.out + done.err) == (0, False)
    assert rows("processes", "rank", "job_id", "visible_devices") == [
        (3, "77", "HIP_VISIBLE_DEVICES=1")
    ]
    for stored in (each for each in lake.rglob("*") if each.is_file()):
        is_table = stored.suffix == ".parquet"
        assert secret not in (
            pl.read_parquet(stored).write_json() if is_table else stored.read_text()
        )


def two_kernels():
    trace = Trace().operator("é::op", 0, 9, **{"Input Dims": [[2, 3], []]})
    return trace.kernel("a", 2, 3.125, launch=1).kernel("b", 5, 7, launch=3)


SAVED = {
    "compact": lambda d: json.dumps(d, separators=(",", ":"), ensure_ascii=False).encode(),
    "sorted keys": lambda d: json.dumps(d, sort_keys=True, indent=4).encode(),
    "UTF-16 and CRLF": lambda d: json.dumps(d, indent=2).replace("\n", "\r\n").encode("utf-16"),
    "a bare list in gzip": lambda d: gzip.compress(json.dumps(d["traceEvents"]).encode()),
    "NaN": lambda d: json.dumps(d).replace('"device"', '"rate": NaN, "device"').encode(),
    "PyTorch 1": lambda d: (
        json.dumps(d)
        .replace('"kernel"', '"Kernel"')
        .replace("cuda_runtime", "Runtime")
        .replace('"tid": 100', '"tid": "100"')
        .encode()
    ),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_trace_that_was_saved_again(tmp_path, how):
    (tmp_path / "trace.json").write_bytes(SAVED[how](two_kernels().document()))
    roclake.import_recordings(tmp_path)
    assert rows("dispatches", "kernel_name", "start_ns", "duration_ns", "thread_id") == [
        ("a", (T0 + 2) * 1000, 1125, 100),
        ("b", (T0 + 5) * 1000, 2000, 100),
    ]
    assert rows("markers", "name", "input_shapes") == [("é::op", "[[2,3],[]]")]


def test_a_time_of_nineteen_digits_is_exact(tmp_path):
    file = two_kernels().save(tmp_path)
    file.write_text(file.read_text().replace(str(T0 + 5), "1712345678901234.567"))
    roclake.import_recordings(file)
    assert column("dispatches", "start_ns", kernel_name="b") == [1712345678901234567]


def test_a_kernel_whose_time_was_not_reported_has_none(tmp_path):
    trace = two_kernels().kernel("lost", -T0, 4 - T0)
    trace.members["baseTimeNanoseconds"] = 10**18
    roclake.import_recordings(trace.save(tmp_path))
    assert rows("dispatches", "start_ns", "duration_ns", kernel_name="lost") == [(None, None)]


def test_the_only_copy_has_no_time_if_none_was_reported(tmp_path):
    trace = two_kernels().copy(-T0, 4 - T0)
    trace.members["baseTimeNanoseconds"] = 10**18
    roclake.import_recordings(trace.save(tmp_path))
    assert rows("memory_copies", "start_ns", "end_ns") == [(None, None)]


def test_a_truncated_trace_is_refused_with_its_position_or_salvaged(tmp_path):
    file = two_kernels().save(tmp_path)
    text = file.read_text()
    file.write_text(cut := text[: text.index('"name": "b"')])
    refused(file, rf"trace.json, line {cut.count(chr(10)) + 1}, column \d+: the file is truncated")
    assert roclake.import_recordings(file, salvage=True)["complete"].to_list() == [False]
    assert column("dispatches", "kernel_name") == ["a"]
    assert "truncated" in codes()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"ts": "soon"}, "the event 'b' at ts .soon.: its ts or dur is not a number"),
        ({"dur": [1]}, "the event 'b' at ts .*: its ts or dur is not a number"),
        ({"args": {"device": [0]}}, "the event 'b' at ts .*: not in PyTorch's format: in args.dev"),
        ({"name": 7}, r"at `\$.traceEvents\[4\].name`: not in PyTorch's format"),
        ({"cat": "cuda_runtime", "pid": 7, "args": {}}, "merges 2 processes"),
        ({"ts": math.nan}, "its ts or dur is not a number"),
    ],
)
def test_a_bad_event_is_named(tmp_path, change, message):
    trace = two_kernels()
    trace.events[-1] |= change
    refused(trace.save(tmp_path), message)


def test_a_folder_of_ranks_is_one_run_even_if_their_clocks_differ(tmp_path):
    for rank in range(2):
        trace = Trace(rank, shift=rank * 10**7).kernel("k", 2, 3)
        trace.save(tmp_path, f"node{rank}_{rank + 51}.17737097{rank}.pt.trace.json")
    assert roclake.import_recordings(tmp_path).height == 1
    assert rows("dispatches", "rank", "agent") == [(0, "rank0/gpu0"), (1, "rank1/gpu0")]


def test_each_cycle_of_the_profiler_is_a_run(tmp_path):
    for cycle, rank in ((c, r) for c in range(2) for r in range(2)):
        trace = Trace(rank, shift=cycle * 10**7, host_name="node").kernel("k", 2, 3)
        trace.save(tmp_path, f"node_{rank + 51}.17737097{cycle}.pt.trace.json")
    assert roclake.import_recordings(tmp_path)["processes"].to_list() == [2, 2]


def test_a_list_of_unlike_gpus_describes_none(tmp_path):
    trace = two_kernels()
    trace.members["deviceProperties"] = [*trace.members["deviceProperties"], {"name": "780M"}]
    assert roclake.import_recordings(trace.save(tmp_path))["arch"].to_list() == [None]
