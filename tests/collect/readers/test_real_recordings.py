"""The real recordings, against what the csv, json and sqlite3 modules find in them."""

import gzip
import json
import re
import shutil
import sqlite3
from collections import Counter
from contextlib import closing

import pytest

import roclake
from support.readers import causes, codes, column, records, rows

# Set: (runs, passes in all of them). Each process is in each pass of its run.
SETS = {
    "csv-gfx1035-systrace": (1, 1),
    "csv-gfx1151-lds-transcribed": (1, 1),
    "csv-gfx1151-trimmed": (6, 6),
    "csv-gfx1201-rocm714": (6, 6),
    "csv-gfx1201-zeros": (6, 6),
    "csv-gfx90a-12pass": (1, 12),
    "csv-gfx950-gemm": (1, 1),
    "csv-gfx950-lds": (4, 4),
    "csv-gfx950-stats-wave": (1, 1),
    "csv-sdk-docs": (8, 8),
    "dat-gfx1201-instances": (7, 7),
    "json-gfx1201-assembled": (1, 1),
    "json-gfx950-att-empty": (2, 2),
    "json-gfx950-ktrace": (1, 1),
    "rocpd-gfx1031-copies": (2, 2),
    "rocpd-mi300x-hipargs": (1, 1),
    "rocpd-mi300x-pmcinfo": (1, 1),
    "smi-mi300x-mi325x": (4, 4),
    "v1-aiter-counters": (2, 2),
    "v1-gfx90a-mpi": (1, 12),
    "v2-aiter-ktrace": (1, 1),
    "wide-mi300x-aster": (1, 13),
    "workload-mi100": (1, 23),
    "workload-mi200": (1, 25),
    "workload-mi300x": (1, 24),
    "workload-mi300x-bad-times": (1, 24),
    "workload-mi300x-long": (1, 12),
    "workload-mi350": (1, 13),
}
HEALTHY = ("csv-gfx950-lds", "csv-gfx950-stats-wave", "json-gfx950-ktrace")
COUNTED = (
    *("dispatches", "counter_samples", "agents", "api_calls", "markers"),
    *("memory_copies", "memory_allocations", "telemetry"),
)
NO_COUNTER = re.compile(
    r"(?i)(index|kernel_?(name|id)|(gpu|queue|dispatch|correlation)[-_]id|queue-index|[pt]id|grd"
    r"|wgr|lds|scr|\w*gpr|fbar|sig|obj|\w+_size|\w+_per_work\w+|\w+_timestamp|(dispatch|complete|begin|end)ns|xcc_index)(_\d+)?"
)
ROCPD_TABLES = {
    "dispatches": "kernel_dispatch",
    "counter_samples": "pmc_event",
    "agents": "info_agent",
    "api_calls": "region",
    "memory_copies": "memory_copy",
    "memory_allocations": "memory_allocate",
}


def query(path, text):
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as db:
        return db.execute(text).fetchall()


def counter_fields(table):
    is_size = ("FETCH_SIZE", "WRITE_SIZE")
    names = [n for n in table[0] if n in is_size or not NO_COUNTER.fullmatch(n)]
    return [float(row[name]) for row in table for name in names if row[name]]


def in_json(path):
    data = path.read_bytes()
    (tool,) = json.loads(gzip.decompress(data) if path.suffix == ".gz" else data).popitem()[1]
    collected = tool["callback_records"]["counter_collection"]
    traced = tool.get("buffer_records", {}).get("kernel_dispatch", [])
    found = [value["value"] for record in collected for value in record["records"]]
    return Counter(dispatches=len(collected) + len(traced), agents=len(tool["agents"])), found


def in_sdk_csv(path, table):
    first = table[0]
    has_agents = any(path.parent.glob("*agent_info.csv"))
    cells = {row[n] for row in table for n in row if n.endswith("Agent_Id") and row[n]}
    count = Counter(agents=0 if has_agents else len(cells))
    if "Dispatch_Id" in first:
        count["dispatches"] = len({row["Dispatch_Id"] for row in table})
    elif "Function" in first:
        count["markers" if "marker" in path.name else "api_calls"] = len(table)
    elif "Node_Id" in first:
        is_repeat = path.name == "big_agent_info.csv" or re.search(r"pmc_(?!1/)", str(path))
        count["agents"] = 0 if is_repeat else len(table)
    elif "Kind" in first:
        count["memory_copies" if "Direction" in first else "memory_allocations"] = len(table)
    return count, [float(row["Counter_Value"]) for row in table if "Counter_Value" in row]


def in_workload(folder, passes):
    own_files = [*folder.glob("SQ*.csv"), *folder.glob("pmc_perf_*.csv")]
    joined = records(folder / "pmc_perf.csv")
    launches = len({row["Dispatch_ID"] for row in joined})
    if "Counter_Value" in joined[0]:
        found = [float(row["Counter_Value"]) for row in joined]
    else:
        # Where pmc_perf_N.csv were kept, the joined table only repeats them.
        tables = [records(path) for path in own_files]
        tables += [] if any(folder.glob("pmc_perf_*.csv")) else [joined]
        found = [value for table in tables for value in counter_fields(table)]
    return Counter(dispatches=launches * passes, agents=1), found


def in_file(path, runs, passes):
    if path.suffix == ".db":
        counts = {
            t: query(path, f"SELECT count(*) FROM rocpd_{n}") for t, n in ROCPD_TABLES.items()
        }
        return Counter({table: count[0][0] for table, count in counts.items()}), []
    if "results.json" in path.name:
        return in_json(path)
    table = records(path) if path.suffix == ".csv" else [{}]
    if "socket_power" in table[0]:
        return Counter(telemetry=len(table) * (len(table[0]) - 2)), []
    if "KernelName" in table[0] or "GPU_ID" in table[0]:
        count = Counter(dispatches=len(table) * passes // runs, agents=1)
        return count, counter_fields(table)
    return in_sdk_csv(path, table)


def in_set(folder, runs, passes):
    if joined := next(folder.rglob("pmc_perf.csv"), None):
        return in_workload(joined.parent, passes)
    parts = [in_file(path, runs, passes) for path in folder.rglob("*") if path.is_file()]
    count = sum((count for count, _ in parts), Counter())
    return count, [value for _, found in parts for value in found]


def test_no_set_is_left_out(recordings):
    assert {path.name for path in recordings.iterdir() if path.is_dir()} == set(SETS)


@pytest.mark.parametrize("name", SETS)
def test_a_set_is_read_whole_and_analysed(recordings, name):
    runs, passes = SETS[name]
    count, found = in_set(recordings / name, runs, passes)
    count["counter_samples"] = len(found)

    assert roclake.analyze_runs(recordings / name).height == runs
    assert {table: roclake.read_table(table).height for table in COUNTED} == {
        table: count[table] for table in COUNTED
    }
    assert sorted(column("counter_samples", "value")) == sorted(found)
    assert sum(column("counters", "samples")) == len(found)
    assert len(column("passes", "name")) == passes
    assert len(column("processes", "pid")) == passes * (2 if name == "v1-gfx90a-mpi" else 1)
    assert all(column("runs", "complete"))
    if name in HEALTHY:
        assert codes(severity="warning") == set()


def test_the_sample_raises_no_warning(sample, cli):
    assert cli("analyze", sample, "--strict").status == 0
    assert codes(severity="warning") == set()


@pytest.mark.parametrize(
    "name",
    [
        "rocpd-gfx1031-copies/14234_results.db",
        "rocpd-gfx1031-copies/14562_results.db",
        "rocpd-mi300x-hipargs/37ca13315e70/28_results.db",
    ],
)
def test_rocpd_reproduces_its_top_kernels_and_arguments(recordings, name):
    roclake.analyze_runs(recordings / name)
    top = query(recordings / name, "SELECT name, total_calls, total_duration FROM top_kernels")
    assert sorted(rows("kernel_summary", "kernel_name", "calls", "total_ns")) == sorted(
        (kernel, calls, round(microseconds * 1000)) for kernel, calls, microseconds in top
    )
    arguments = [tuple(a.values()) for args in column("api_calls", "args") for a in args or ()]
    stored = query(recordings / name, "SELECT name, type, value FROM rocpd_arg")
    assert Counter(arguments) == Counter(stored)


@pytest.mark.parametrize(
    ("name", "launchers", "copiers"),
    [
        ("csv-gfx1035-systrace", {"hipLaunchKernel"}, {"hipMemcpy"}),
        ("rocpd-gfx1031-copies/14234_results.db", {"hipLaunchKernel", "hipMemcpy"}, {"hipMemcpy"}),
        ("rocpd-mi300x-hipargs", {"hipLaunchKernel", "hipMemset"}, set()),
    ],
)
def test_dispatches_and_copies_lead_to_their_hip_calls(recordings, name, launchers, copiers):
    roclake.import_recordings(recordings / name)
    assert (set(causes("dispatches")), set(causes("memory_copies"))) == (launchers, copiers)


def test_real_graph_launches_keep_all_their_kernels(recordings):
    files = [
        recordings / f"csv-gfx1151-trimmed/decode_{n}_trace.csv" for n in ("hip_api", "kernel")
    ]
    functions = {row["Correlation_Id"]: row["Function"] for row in records(files[0])}
    expected = Counter(functions.get(row["Correlation_Id"]) for row in records(files[1]))
    roclake.import_recordings(files)
    assert Counter(causes("dispatches")) == expected
    assert expected["hipGraphLaunch"] > 1


def test_rounded_timestamps_give_one_diagnostic_and_no_rates(recordings):
    metrics = ["waves=reduce(SQ_WAVES, sum)", "rate=reduce(SQ_WAVES, sum) / duration_ns"]
    roclake.analyze_runs(recordings / "workload-mi300x-bad-times", metrics=metrics, only=True)
    (message,) = column("diagnostics", "message", code="bad_times")
    assert message.endswith("8.1097E+14, so durations are unknown; likewise in 6 other files")
    assert column("dispatch_metrics", "value", metric="waves") == [16384] * 3
    assert set(column("dispatch_metrics", "value", metric="rate")) <= {None}


def test_case_15_zeros_at_the_auto_performance_level(recordings):
    roclake.import_recordings(recordings / "csv-gfx1201-zeros/sanity")
    ((message, remedy),) = rows("diagnostics", "message", "remedy", code="dead_counters")
    assert "SQ_INSTS_VALU read 0 on 2 dispatches" in message
    assert "stable_std" in remedy


@pytest.mark.parametrize("name", ["csv-gfx1201-rocm714/sanity", "csv-gfx950-gemm"])
def test_case_15_honest_zeros_raise_nothing(recordings, name):
    roclake.import_recordings(recordings / name)
    assert codes() == set()


@pytest.mark.parametrize("name", ["workload-mi200", "workload-mi300x-long", "workload-mi350"])
def test_a_workload_without_pass_lists_keeps_each_value_once(recordings, tmp_path, name):
    folder = tmp_path / name
    shutil.copytree(recordings / name, folder, ignore=shutil.ignore_patterns("perfmon", "expected"))
    roclake.import_recordings(folder)
    assert sorted(column("counter_samples", "value")) == sorted(in_workload(folder, 1)[1])


def test_no_metric_uses_mislabelled_channels(recordings):
    roclake.import_recordings(recordings / "workload-mi350")
    assert "channels_mislabelled" in codes(severity="warning")
    assert "mislabelled" in column("counters", "problem", counter="TCC_HIT")[0]
