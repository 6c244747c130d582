"""rocprof v1's results.db and results.json, against the statistics that rocprof wrote for them."""

import gzip
import json
import re
import shutil
import sqlite3
from contextlib import closing

import pytest

import roclake
from support.readers import causes, codes, column, records, refused, rows, save, values

KITTENS = "more-recordings/v1-hiptrace-kittens"


def stats(path):
    return {row["Name"]: (int(row["Calls"]), int(row["TotalDurationNs"])) for row in records(path)}


def totals(table, name, **where):
    found = {}
    for key, start, end in rows(table, name, "start_ns", "end_ns", **where):
        count, time = found.get(key, (0, 0))
        found[key] = (count + 1, time + end - start)
    return found


def write_database(path, **tables):
    """Write synthetic tables, each a list of dictionaries, as rocprof declares them."""
    with closing(sqlite3.connect(path)) as db, db:
        for name, listed in tables.items():
            types = {key: "TEXT" if "Name" in key else "INTEGER" for key in listed[0]}
            declared = ", ".join(f'"{key}" {type}' for key, type in types.items())
            db.execute(f"CREATE TABLE {name} ({declared})")
            marks = ", ".join("?" * len(types))
            db.executemany(f"INSERT INTO {name} VALUES ({marks})", [[*r.values()] for r in listed])
    return path


@pytest.mark.parametrize("name", ["", "results.db", "results.json", "saved again"])
def test_a_hip_trace_matches_its_own_statistics(shared, tmp_path, name):
    folder, path = shared / KITTENS, shared / KITTENS / name
    if name == "saved again":
        text = json.dumps(json.loads((folder / "results.json").read_text()), sort_keys=True)
        path = save(tmp_path, gzip.compress(text.encode("utf-16")), "trace.json.gz")
    roclake.import_recordings(path)
    assert totals("dispatches", "kernel_name") == stats(folder / "results.stats.csv")
    for domain in ("HIP", "HSA"):
        expected = stats(folder / f"results.{domain.lower()}_stats.csv")
        assert totals("api_calls", "function", domain=domain) == expected
    copies = {f"Copy{key}": each for key, each in totals("memory_copies", "direction").items()}
    assert copies == stats(folder / "results.copy_stats.csv")
    assert causes("dispatches") == ["hipModuleLaunchKernel"] * 11
    with closing(
        sqlite3.connect(f"{(folder / 'results.db').as_uri()}?immutable=1", uri=True)
    ) as db:
        linked = 'SELECT COPY.BeginNs, HIP.BeginNs, args FROM COPY JOIN HIP USING ("Index")'
        expected = {
            (start, called, int(re.search(r"sizeBytes\((\d+)", args)[1]))
            for start, called, args in db.execute(linked)
        }
    starts = dict(rows("api_calls", "call", "start_ns"))
    found = rows("memory_copies", "start_ns", "call", "bytes")
    assert {(start, starts[call], size) for start, call, size in found} == expected
    assert rows("agents", "arch", "cu_count") == [("gfx942", 304)]
    assert codes(severity="warning") == set()


@pytest.mark.parametrize("name", ["", "results.db", "results.csv"])
def test_a_kernel_trace_matches_its_own_statistics(shared, name):
    folder = shared / "more-recordings/v1-laplacian"
    roclake.import_recordings(folder / name)
    found, expected = totals("dispatches", "kernel_name"), stats(folder / "results.stats.csv")
    assert sorted(found.values()) == sorted(expected.values())
    assert column("dispatches", "grid_size")[0] == 134217728
    assert codes(severity="warning") == set()


def test_the_two_files_are_one_run_in_different_folders(shared, tmp_path):
    for name in ("results.db", "results.json"):
        (folder := tmp_path / name.replace(".", "-")).mkdir()
        shutil.copy(shared / KITTENS / name, folder)
    roclake.import_recordings(tmp_path)
    assert len(column("dispatches", "dispatch")) == 11


def test_counters_in_the_database_are_those_of_its_csv(tmp_path):
    kernels = [
        {"Index": n, "KernelName": '"k(int, int)"', "gpu-id": 2, "pid": 7, "tid": 7, "grd": 256}
        | {"wgr": 64, "SQ_WAVES": 4, "L2CacheHit": 100 / 3, "BeginNs": 2**53 + n * 100 + 1}
        | {"EndNs": 2**53 + n * 100 + 51}
        for n in range(2)
    ]
    write_database(tmp_path / "results.db", KERN=kernels)
    lines = [",".join(map(str, each)) for each in (kernels[0], *map(dict.values, kernels))]
    save(tmp_path, "\n".join(lines) + "\n", "results.csv")
    save(tmp_path, "pmc: SQ_WAVES\npmc: L2CacheHit\n", "input.txt")
    roclake.import_recordings(tmp_path)
    assert rows("runs", "passes") == [(2,)]
    assert [each[3:] for each in values()] == [("L2CacheHit", 100 / 3), ("SQ_WAVES", 4)] * 2
    assert values()[0][:3] == ("k(int, int)", 2**53 + 1, 50)


def test_ranges_barriers_and_launch_arguments(tmp_path):
    def row(start, end, name, index, **more):
        times = {"BeginNs": start, "EndNs": end}
        return times | {"pid": 7, "tid": 7, "Name": name, "Index": index, **more}

    launch = (
        "( kernel(void k<int>(int*, int)) function_address(0x1) numBlocks({z(1) y(2) x(10}) "
        "dimBlocks({z(1) y(1) x(256}) args(0x2) sharedMemBytes(0) stream(1))"
    )
    place = {"dev-id": 2, "queue-id": 0}
    write_database(
        tmp_path / "results.db",
        rocTX=[row(100, 400, "step", 0), row(450, 451, "mark", 1)],
        HIP=[row(200, 300, "hipLaunchKernel", 1, args=launch)],
        OPS=[
            row(500, 700, "void k<int>(int*, int)", 1, **place),
            row(700, 900, '"<barrier packet>"', 2, **place),
        ],
    )
    roclake.analyze_runs(tmp_path)
    assert rows("dispatches", "duration_ns", "grid_size", "workgroup_size") == [(200, 5120, 256)]
    assert rows("markers", "name", "end_ns") == [("step", 400), ("mark", 450)]
    assert column("range_summary", "kernel_ns", range="step") == [200]


def test_a_truncated_trace_is_refused_or_salvaged(shared, tmp_path):
    text = (shared / KITTENS / "results.json").read_text()[:5000]
    path = save(tmp_path, text, "results.json")
    refused(path, "truncated")
    roclake.import_recordings(path, salvage=True)
    assert len(column("api_calls", "call")) == text.count("  }\n}\n")


def test_copies_have_no_size_if_the_calls_do_not_pair_with_them(shared, tmp_path):
    document = json.loads((shared / KITTENS / "results.json").read_text())
    events = document["traceEvents"]
    events.remove(next(each for each in events if each.get("name") == "CopyHostToDevice"))
    roclake.import_recordings(save(tmp_path, json.dumps(document), "results.json"))
    assert rows("memory_copies", "call", "bytes") == [(None, None)] * 43


def test_a_time_that_is_not_a_number_is_refused(tmp_path):
    call = {"BeginNs": "soon", "EndNs": 2, "pid": 7, "tid": 7, "Name": "hipFree"}
    refused(write_database(tmp_path / "results.db", HIP=[call]), "table HIP: BeginNs 'soon'")


def test_real_starts_from_before_the_submission_are_left_out(shared, tmp_path):
    """This pass claims 84 s of kernels, which took 43 ms by the workload's timestamps.csv."""
    recorded = shared / "more-recordings/omniperf1-mi200-mixbench/SQ_INST_LEVEL_SMEM.csv"
    roclake.import_recordings(save(tmp_path, recorded.read_bytes(), "results.csv"))
    assert column("dispatches", "duration_ns") == [None] * 167
    (message,) = column("diagnostics", "message", code="impossible_times")
    assert "dispatch_id 0 of __amd_rocclr_fillBufferAligned" in message


@pytest.mark.parametrize(
    ("times", "duration"),
    [
        ("100000,110000,190000,200000", 80_000),
        # The GPU's clock is 50 µs behind the host's.
        ("100000,60000,140000,200000", 80_000),
        ("100000,60000,190000,200000", None),
        # These times are those of another execution.
        ("100000,500000,900000,200000", 400_000),
    ],
)
def test_a_kernel_lasts_no_longer_than_the_host_waited(tmp_path, times, duration):
    text = f"Index,KernelName,gpu-id,DispatchNs,BeginNs,EndNs,CompleteNs\n0,k,0,{times}\n"
    roclake.import_recordings(save(tmp_path, text, "results.csv"))
    assert column("dispatches", "duration_ns") == [duration]
    assert ("impossible_times" in codes()) == (duration is None)
