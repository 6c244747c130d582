"""The tables that sum up API calls, copies, agents and marker ranges."""

import csv
import gzip
import itertools
import json
import sqlite3
from contextlib import closing

import pytest

import roclake
from support.synthetic import Gpu, Launch, Process, write_csv, write_passes, write_rows

T = 2**60


def call(function, start, end, correlation, domain="HIP_RUNTIME_API", thread=100):
    ids = {"Process_Id": 100, "Thread_Id": thread, "Correlation_Id": correlation}
    return {
        "Domain": domain,
        "Function": function,
        **ids,
        "Start_Timestamp": T + start,
        "End_Timestamp": T + end,
    }


def copy(direction, start, end, source, target):
    agents = {"Source_Agent_Id": source, "Destination_Agent_Id": target}
    return {
        "Kind": "MEMORY_COPY",
        "Direction": f"MEMORY_COPY_{direction}",
        **agents,
        "Start_Timestamp": T + start,
        "End_Timestamp": T + end,
    }


def kernel(start, end, name="kernel", **more):
    return Launch(name, start=T + start, duration=end - start, **more)


def table(name, *columns):
    return roclake.read_table(name).select(columns).rows()


def test_busy_time_is_a_union_and_overlap_an_intersection(tmp_path):
    write_csv(
        tmp_path,
        Process(
            [kernel(0, 100), kernel(20, 30), kernel(90, 150), kernel(300, 500), kernel(700, 600)]
        ),
    )
    copies = [copy("HOST_TO_DEVICE", 140, 320, 0, 1), copy("DEVICE_TO_HOST", 200, 310, 1, 0)]
    write_rows(tmp_path / "100_memory_copy_trace.csv", copies)
    roclake.analyze_runs(tmp_path)
    columns = (
        "dispatches",
        "span_ns",
        "busy_ns",
        "idle_ns",
        "busy_percent",
        "copy_ns",
        "overlap_ns",
        "skew_ns",
    )
    assert table("agent_summary", *columns) == [(5, 500, 350, 150, 70, 180, 30, None)]
    assert table("copy_summary", "direction", "total_ns", "bytes", "bandwidth") == [
        ("DeviceToHost", 110, None, None),
        ("HostToDevice", 180, None, None),
    ]


def test_a_graph_launch_is_counted_once(tmp_path):
    path = write_csv(
        tmp_path, Process([kernel(20_000 + n * 100, 20_050 + n * 100) for n in range(3)])
    )
    with path.open() as file:
        write_rows(path, [row | {"Correlation_Id": 1} for row in csv.DictReader(file)])
    calls = [call("hipGraphLaunch", 0, 10_000, 1), call("hipStreamSynchronize", 10_000, 40_000, 2)]
    write_rows(tmp_path / "100_hip_api_trace.csv", calls)
    roclake.analyze_runs(tmp_path)
    assert table(
        "api_summary", "function", "calls", "total_ns", "percent", "blocking_ns", "errors"
    ) == [
        ("hipStreamSynchronize", 1, 30_000, 75, 30_000, None),
        ("hipGraphLaunch", 1, 10_000, 25, 0, None),
    ]
    assert table("kernel_summary", "calls") == [(3,)]


def test_launch_latency_leaves_out_the_wait_behind_another_kernel(tmp_path):
    write_csv(tmp_path, Process([kernel(7, 1000), kernel(1000, 1100), kernel(2009, 2100)]))
    calls = [
        call("hipLaunchKernel", start, start + 5, n) for n, start in enumerate((0, 10, 2000), 1)
    ]
    write_rows(tmp_path / "100_hip_api_trace.csv", calls)
    roclake.analyze_runs(tmp_path)
    assert table("agent_summary", "launch_latency_ns") == [(8,)]


def test_skew_is_against_the_busiest_rank(tmp_path):
    for rank, duration in enumerate((900, 600)):
        process = Process([kernel(0, duration, gpu=rank)], gpus=(Gpu(), Gpu()), pid=200 + rank)
        write_csv(tmp_path, process, prefix=f"rank{rank}")
    roclake.analyze_runs(tmp_path)
    assert table("agent_summary", "agent", "ranks", "skew_ns") == [("gpu0", 1, 0), ("gpu1", 1, 300)]


def test_passes_are_not_added_up(tmp_path, sample):
    write_passes(
        tmp_path,
        write_csv,
        *([Launch(counters={name: 1}, duration=50)] for name in ("SQ_WAVES", "TCC_HIT")),
    )
    roclake.analyze_runs(tmp_path, runs="two")
    assert table("agent_summary", "dispatches", "busy_ns") == [(1, 50)]
    roclake.analyze_runs(sample, runs="sample")
    assert (
        roclake.sql("select calls from api_summary where function = 'hipLaunchKernel'").item() == 33
    )


def test_ranges_hold_the_kernels_that_they_launched(tmp_path):
    counts = [(9, 1), (100, 900), (5, 5)]
    launches = [
        kernel(5000 + n * 100, 5010 + n * 110, counters={"TCC_HIT": h, "TCC_MISS": m})
        for n, (h, m) in enumerate(counts)
    ]
    write_csv(tmp_path, Process(launches))
    calls = [call("hipLaunchKernel", 100 * n, 100 * n + 5, n) for n in (1, 2, 3)]
    write_rows(tmp_path / "100_hip_api_trace.csv", calls)
    spans = [("step", 90, 250), ("step", 95, 150), ("inner", 190, 240), ("late", 4000, 9000)]
    markers = [
        call(name, start, end, 50 + n, "MARKER_CORE_API")
        for n, (name, start, end) in enumerate(spans)
    ]
    write_rows(tmp_path / "100_marker_api_trace.csv", markers)
    roclake.analyze_runs(tmp_path)
    assert table("range_summary", "range", "ranges", "dispatches", "kernel_ns", "assigned_by") == [
        ("late", 1, 0, 0, "launch"),
        ("step", 2, 2, 30, "launch"),
        ("inner", 1, 1, 20, "launch"),
    ]
    rates = roclake.sql("""select "range", value from range_metrics where metric = 'L2CacheHit'""")
    assert dict(rates.rows()) == pytest.approx({"step": 10900 / 1010, "inner": 10})


def test_summaries_of_a_real_database(recordings):
    path = recordings / "rocpd-gfx1031-copies/14234_results.db"
    roclake.analyze_runs(path)
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        calls = database.execute(
            "select name, count(*), sum(duration) from regions group by name"
        ).fetchall()
        ((size, time),) = database.execute(
            "select sum(size), sum(end - start) from rocpd_memory_copy"
        ).fetchall()
    assert sorted(table("api_summary", "function", "calls", "total_ns")) == sorted(calls)
    assert table("copy_summary", "bytes", "bandwidth") == [(size, pytest.approx(size / time))]


def test_failed_calls_are_counted(tmp_path, sample):

    document = json.loads(gzip.decompress(next(sample.glob("pmc_1/*/*.gz")).read_bytes()))
    first, second, *_ = document["rocprofiler-sdk-tool"][0]["buffer_records"]["hip_api"]
    first["retval"]["uint64_t_retval"], second["retval"]["uint64_t_retval"] = 2, 600
    (tmp_path / "1_results.json").write_text(json.dumps(document))
    roclake.analyze_runs(tmp_path)
    assert roclake.sql("select sum(errors) from api_summary").item() == 1


def test_energy_from_a_real_log(recordings):
    path = recordings / "smi-mi300x-mi325x/MI300X/smi/20250404_061226_gpu-stream.csv"
    roclake.analyze_runs(path)
    with path.open() as file:
        readings = [
            (int(row["Timestamp"]), int(row["socket_power"])) for row in csv.DictReader(file)
        ]
    joules = sum((t1 - t0) * (w0 + w1) / 2 for (t0, w0), (t1, w1) in itertools.pairwise(readings))
    assert table("agent_summary", "agent", "energy_j") == [("device 0", pytest.approx(joules))]
