"""rocprofv3's JSON, rocpd and CSV."""

import json
import random
import sqlite3
from contextlib import closing

import polars as pl
import pytest

import roclake
from support.readers import (
    FORMATS,
    T0,
    causes,
    codes,
    column,
    one,
    refused,
    rows,
    save,
    save_json,
    tool_of,
    waves,
    write_traced,
    writer,
)
from support.synthetic import Gpu, Launch, Process, json_document, write_csv, write_json
from support.synthetic_rocpd import Call, write_rocpd

pytestmark = pytest.mark.usefixtures("made_up_counts")

each_format = pytest.mark.parametrize("format", FORMATS)


def generated():
    rng = random.Random(3)
    sizes = {"GRBM_GUI_ACTIVE": 8, "SQ_WAVES": 32, "TCC_HIT": 128, "TCC_MISS": 128}
    launches = [
        Launch(
            name,
            {counter: [rng.randint(1, 10**6) for _ in range(n)] for counter, n in sizes.items()},
            duration=rng.randint(1000, 9000),
        )
        for name in ("a", "b", "a")
    ]
    return Process(launches, gpus=(Gpu(node=5),))


@each_format
def test_each_format_gives_the_values_worked_out_in_python(tmp_path, request, format):
    process = generated()
    writer(format, request)(tmp_path, process)
    metrics = [
        "hits=reduce(TCC_HIT, sum) / reduce(TCC_HIT + TCC_MISS, sum)",
        "rate=reduce(SQ_WAVES, avr) / duration_ns / cu_count",
        "hottest=reduce(TCC_HIT, max)",
        "picked=reduce(select(TCC_HIT, [DIMENSION_XCC=[2], DIMENSION_INSTANCE=[3]]), sum)",
    ]
    roclake.analyze_runs(tmp_path, metrics=metrics, only=True)
    hits, misses, counts = (
        [launch.counters[name] for launch in process.launches]
        for name in ("TCC_HIT", "TCC_MISS", "SQ_WAVES")
    )
    expected = {
        "hits": [sum(h) / sum(h + m) for h, m in zip(hits, misses, strict=True)],
        "rate": [
            sum(w) / 32 / launch.duration / 304
            for w, launch in zip(counts, process.launches, strict=True)
        ],
        "hottest": [] if format == "csv" else [max(h) for h in hits],
        "picked": [] if format == "csv" else [h[2 * 16 + 3] for h in hits],
    }
    for name, wanted in expected.items():
        found = sorted(rows("dispatch_metrics", "dispatch", "value", metric=name))
        assert [value for _, value in found] == pytest.approx(wanted), name


def test_the_catalogue_agrees_across_formats(tmp_path, request):
    exact = {}
    for format in FORMATS:
        path = writer(format, request)(tmp_path / format, generated())
        (run,) = roclake.analyze_runs(path)["run_id"]
        found = rows("dispatch_metrics", "metric", "dispatch", "value", run_id=run, basis="exact")
        exact[format] = {(metric, dispatch): value for metric, dispatch, value in found}
    assert exact["rocpd"] == pytest.approx(exact["json"])
    assert exact["csv"] == pytest.approx({key: exact["json"][key] for key in exact["csv"]})
    assert ("L2CacheHit", 0) in exact["csv"]


@each_format
def test_case_10_counter_groups_that_rotate(tmp_path, request, format):
    groups = ("SQ_WAVES", "SQ_INSTS_VALU", "SQ_INSTS_SALU")
    launches = [Launch("A", {groups[n % 3]: [n + 1] * 32}) for n in range(6)] + [waves(7, "B")]
    writer(format, request)(tmp_path, Process(launches))
    metrics = ["n=reduce(SQ_WAVES, sum)", "per=reduce(SQ_INSTS_VALU, sum) / reduce(SQ_WAVES, sum)"]
    roclake.analyze_runs(tmp_path, metrics=metrics, only=True)
    found = rows("kernel_metrics", "kernel_name", "metric", "value", "basis", "dispatches")
    assert sorted(row for row in found if row[2] is not None) == [
        ("A", "n", 32 * 2.5, "exact", 2),
        ("A", "per", pytest.approx(3.5 / 2.5), "cross_dispatch", 2),
        ("B", "n", 7, "exact", 1),
    ]
    assert codes(severity="warning") == set()


@each_format
def test_case_11_a_graph_launch_is_one_call_with_three_kernels(tmp_path, request, format):
    process = Process([Launch(name) for name in "abc"])
    calls = [Call("hipGraphLaunch", 9, T0 - 5000, T0 + 5000)]
    write_traced(format, request, tmp_path, process, calls, {1: 9, 2: 9, 3: 9})
    roclake.analyze_runs(tmp_path)
    assert causes("dispatches") == ["hipGraphLaunch"] * 3
    assert [end - start for start, end in rows("api_calls", "start_ns", "end_ns")] == [10_000]
    assert sorted(rows("kernel_summary", "kernel_name", "calls")) == [("a", 1), ("b", 1), ("c", 1)]


@each_format
def test_calls_nest_and_a_kernel_leads_through_hsa_to_hip(tmp_path, request, format):
    calls = [
        Call('step "one", warm', 5, T0 - 900, T0 + 900, "MARKER_CORE_RANGE_API"),
        Call("ncclAllReduce", 6, T0 - 800, T0 - 100, "RCCL_API"),
        Call("hipLaunchKernel", 7, T0 - 700, T0 - 200, parent=6, args={"b": "1", "a": "0x0"}),
        Call("hsa_signal_store", 1, T0 - 600, T0 - 300, "HSA_CORE_API", parent=7),
        Call("done", 8, T0 + 950, T0 + 950, "MARKER_CORE_RANGE_API"),
    ]
    write_traced(format, request, tmp_path, Process([Launch()]), calls)
    roclake.import_recordings(tmp_path)
    assert causes("dispatches") == ["hipLaunchKernel"]
    assert rows("api_calls", "call", "domain", "parent") == [
        (0, "RCCL", None),
        (1, "HIP", 0),
        (2, "HSA", 1),
    ]
    assert rows("markers", "name", "end_ns") == [('step "one", warm', T0 + 900), ("done", T0 + 950)]
    ((args, status),) = rows("api_calls", "args", "status", domain="HIP")
    named = args and [(each["name"], each["value"]) for each in args]
    assert named == (None if format == "csv" else [("b", "1"), ("a", "0x0")])
    assert status == (2 if format == "json" else None)


@pytest.mark.parametrize("format", ["json", "rocpd"])
def test_case_18_a_bad_byte_in_an_argument_is_replaced_and_counted(tmp_path, request, format):
    calls = [Call("hipModuleLoad", 1, T0 - 9, T0 - 1, args={"fname": "kern@l"})]
    path = write_traced(format, request, tmp_path, Process([Launch()]), calls)
    path.write_bytes(path.read_bytes().replace(b"kern@l", b"kern\xffl"))
    roclake.import_recordings(path)
    assert column("api_calls", "args")[0][0]["value"] == "kern\ufffdl"
    assert column("diagnostics", "count", code="invalid_bytes") == [1]


@each_format
def test_case_19_exact_times_and_an_end_before_the_start(tmp_path, request, format):
    late = 2**53 + 1
    launches = [
        waves(1, "outer", start=late, duration=1000),
        waves(2, "inner", start=late + 2, duration=200),
        waves(3, "backwards", start=late + 5000, duration=-1),
    ]
    writer(format, request)(tmp_path, Process(launches))
    roclake.analyze_runs(tmp_path, metrics="rate=reduce(SQ_WAVES, sum) / duration_ns", only=True)
    assert rows("dispatches", "start_ns", "end_ns", "duration_ns") == [
        (9007199254740993, 9007199254741993, 1000),
        (9007199254740995, 9007199254741195, 200),
        (9007199254745993, 9007199254745992, None),
    ]
    totals = dict(rows("kernel_summary", "kernel_name", "total_ns"))
    assert totals == {"outer": 1000, "inner": 200, "backwards": None}
    rates = dict(rows("dispatch_metrics", "dispatch", "value"))
    assert (rates[0], rates[1], rates.get(2)) == (0.001, 0.01, None)
    assert column("diagnostics", "count", code="bad_times") == [1]


@pytest.mark.parametrize("spelling", ["dimensions", "dims", "dimension_ids"])
def test_the_three_spellings_of_dimensions(tmp_path, spelling):
    # Listed with the fastest dimension first, and not as the agent's topology would have it.
    extents = {"TCC_HIT": {"INSTANCE": 3, "XCC": 2}}
    launch = Launch(counters={"TCC_HIT": [10, 11, 12, 20, 21, 22]})
    document = json_document(Process([launch], gpus=(Gpu(dies=2, engines=8),), extents=extents))
    (counter,) = tool_of(document)["counters"]
    listed = counter.pop("dimensions")
    if spelling == "dimension_ids":
        tool_of(document)["strings"] = {"counters": {"dimension_ids": listed}}
        counter[spelling] = [each["id"] for each in listed]
    else:
        objects = [{"instance_id": 0, "dimensions": [{"dimension_name": "XCC", "index": 0}]}]
        counter |= {spelling: listed, "instances": [5, 4] if spelling == "dims" else objects}
    roclake.import_recordings(save_json(tmp_path, document))
    assert rows("counter_samples", "xcc", "instance", "value") == [
        *((0, 0, 10), (0, 1, 11), (0, 2, 12)),
        *((1, 0, 20), (1, 1, 21), (1, 2, 22)),
    ]


def test_json_copies_and_allocations(tmp_path):
    document = json_document(Process([Launch()]))
    times = {"start_timestamp": T0, "end_timestamp": T0 + 5, "correlation_id": {"internal": 4}}
    cpu, gpu = {"handle": 9000}, {"handle": 9001}
    block = {"kind": 1, "address": "0x00007f0000000010", "allocation_size": 64} | times
    tool_of(document)["strings"] = {
        "buffer_records": [
            {"kind": "MEMORY_COPY", "operations": ["MEMORY_COPY_DEVICE_TO_HOST"]},
            {
                "kind": "MEMORY_ALLOCATION",
                "operations": ["MEMORY_ALLOCATION_ALLOCATE", "MEMORY_ALLOCATION_VMEM_FREE"],
            },
        ]
    }
    tool_of(document)["buffer_records"] |= {
        "memory_copy": [{"src_agent_id": gpu, "dst_agent_id": cpu, "bytes": 2**33} | times],
        "memory_allocation": [
            block | {"operation": 0, "agent_id": gpu},
            block | {"operation": 1, "agent_id": {"handle": 0}},
        ],
    }
    roclake.import_recordings(save_json(tmp_path, document))
    assert rows("memory_copies", "direction", "bytes", "source_agent", "destination_agent") == [
        ("DeviceToHost", 2**33, "node/gpu0", "node/cpu0")
    ]
    assert rows("memory_allocations", "operation", "space", "agent", "address") == [
        ("allocate", "real", "node/gpu0", 0x7F0000000010),
        ("free", "virtual", None, 0x7F0000000010),
    ]


def test_json_that_names_an_unlisted_gpu_is_refused(tmp_path):
    document = json_document(one())
    tool_of(document)["agents"].pop()
    refused(save_json(tmp_path, document), "dispatch 1: no GPU in agents.. has its handle, 9001")


def test_csv_converted_from_two_databases(tmp_path):
    """Two processes have the same pid and overlap in time, so only the guid tells them apart."""
    a, b = "0000aaaa-1111", "0000bbbb-2222"
    files = {
        "agent_info": f"""Guid,Node_Id,Logical_Node_Id,Agent_Type,Cu_Count,Name
"{a}",0,0,"CPU",8,"x"\n"{a}",1,1,"GPU",304,"gfx942"
"{b}",0,0,"CPU",8,"x"\n"{b}",1,1,"GPU",104,"gfx90a"\n""",
        "counter_collection": f"""Pid,Correlation_Id,Dispatch_Id,Agent_Id,Process_Id,Thread_Id,\
Kernel_Name,Counter_Name,Counter_Value,Start_Timestamp,End_Timestamp
{a},3,1,"Agent 1",7,7,"k","SQ_WAVES",1e+16,100,200
{b},3,1,"Agent 1",7,7,"k","SQ_WAVES",2,110,220\n""",
        "kernel_trace": f"""Guid,Kind,Agent_Id,Stream_Id,Thread_Id,Dispatch_Id,Kernel_Name,\
Correlation_Id,Start_Timestamp,End_Timestamp
"{b}","KERNEL_DISPATCH","Agent 1",22,7,1,"k",3,110,220
"{a}","KERNEL_DISPATCH","Agent 1",11,7,1,"k",3,100,200\n""",
        "hip_api_trace": f"""Guid,Domain,Function,Process_Id,Thread_Id,Correlation_Id,\
Start_Timestamp,End_Timestamp
"{b}","HIP_RUNTIME_API_EXT","hipGraphLaunch",7,7,3,95,105
"{a}","HIP_RUNTIME_API_EXT","hipLaunchKernel",7,7,3,90,99\n""",
        "memory_allocation_trace": f'''Guid,Kind,Operation,Agent_Id,Allocation_Size,Address,\
Correlation_Id,Start_Timestamp,End_Timestamp
"{b}","MEMORY_ALLOCATION","MEMORY_ALLOCATION_FREE","""",0,"0x0000000000000010",4,230,240\n''',
    }
    for name, text in files.items():
        save(tmp_path, text, f"out_{name}.csv")
    roclake.import_recordings(tmp_path)
    arch = dict(rows("agents", "agent", "arch"))
    found = rows("dispatches", "process", "pid", "stream_id", "duration_ns", "agent")
    assert [(*row[:4], arch[row[4]]) for row in found] == [
        (0, 7, 11, 100, "gfx942"),
        (1, 7, 22, 110, "gfx90a"),
    ]
    assert column("counter_samples", "value") == [1e16, 2]
    assert causes("dispatches") == ["hipLaunchKernel", "hipGraphLaunch"]
    assert rows("memory_allocations", "process", "operation", "agent") == [(1, "free", None)]


def test_scratch_rows_and_agents_numbered_within_their_type(tmp_path):
    write_csv(tmp_path, Process([Launch(gpu=1)], gpus=(Gpu(), Gpu())))
    trace = tmp_path / "100_kernel_trace.csv"
    trace.write_text(trace.read_text().replace("Agent 2", "GPU 1"))
    text = (
        "Kind,Operation,Agent_Id,Thread_Id,Start_Timestamp,End_Timestamp,Allocation_Size\n"
        f"SCRATCH_MEMORY,SCRATCH_MEMORY_ALLOC,GPU 1,100,{T0 - 9},{T0 - 1},4096\n"
    )
    save(tmp_path, text, "100_scratch_memory_trace.csv")
    assert roclake.import_recordings(tmp_path).height == 1
    assert column("dispatches", "agent") == ["gpu1"]
    assert rows("memory_allocations", "operation", "space", "agent", "bytes") == [
        ("allocate", "scratch", "gpu1", 4096)
    ]


def test_the_databases_own_view_agrees_with_the_counter_rows(tmp_path, recordings):
    path = write_rocpd(tmp_path, generated(), recordings=recordings)
    with closing(sqlite3.connect(path)) as db:
        totals = db.execute("SELECT dispatch_id - 1, counter_name, value FROM counters_collection")
        expected = sorted(totals)
    roclake.import_recordings(path)
    found = roclake.sql("SELECT dispatch, counter, sum(value) FROM counter_samples GROUP BY 1, 2")
    assert sorted(found.rows()) == expected
    assert len(expected) == 12


def test_rocpd_gives_a_definition_only_to_its_own_architecture(tmp_path, recordings):
    process = Process(
        [Launch(counters={"Mine": 5}, gpu=1)],
        gpus=(Gpu(), Gpu("gfx90a", 1, 8, 104)),
        expressions={"Mine": "reduce(SQ_WAVES, sum) * 2"},
    )
    roclake.import_recordings(write_rocpd(tmp_path, process, recordings=recordings))
    assert rows("definitions", "name", "arch") == [("Mine", "gfx90a")]


def test_rocpd_is_read_in_a_read_only_folder_and_left_as_it_was(tmp_path, recordings):
    path = write_rocpd(tmp_path / "odd ?#% name", one(), recordings=recordings)
    before = path.read_bytes(), path.stat().st_mtime_ns, path.parent.stat().st_mtime_ns
    path.chmod(0o444)
    path.parent.chmod(0o555)
    try:
        assert roclake.import_recordings(path)["samples"].to_list() == [32]
    finally:
        path.parent.chmod(0o755)
    assert (path.read_bytes(), path.stat().st_mtime_ns, path.parent.stat().st_mtime_ns) == before


def test_only_the_allow_list_of_the_environment_reaches_the_lake(tmp_path, recordings, lake):
    environment = {
        "API_TOKEN": "planted-secret",
        "RANK": "planted-secret",
        "SLURM_PROCID": "3",
        "SLURM_JOB_ID": "4711",
        "HIP_VISIBLE_DEVICES": "0,1",
    }
    roclake.analyze_runs(
        write_rocpd(tmp_path, one(), recordings=recordings, environment=environment)
    )
    assert rows("processes", "rank", "job_id", "visible_devices") == [
        (3, "4711", "HIP_VISIBLE_DEVICES=0,1")
    ]
    files = [path for path in lake.rglob("*") if path.is_file()]
    stored = "".join(f"{path.read_bytes()}{pl.read_parquet(path).rows()}" for path in files)
    assert "HIP_VISIBLE_DEVICES" in stored
    assert "planted" not in stored
    assert "API_TOKEN" not in stored


def test_unknown_json_keys_are_ignored(tmp_path):
    path = write_json(tmp_path, one(5))
    text = path.read_text().replace('"value":', '"new": {"a": [1]}, "value":')
    save(tmp_path, json.dumps(json.loads(text), indent=2, sort_keys=True), path.name)
    roclake.import_recordings(path)
    assert column("counter_samples", "value") == [5] + [0] * 31
