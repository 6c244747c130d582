"""Kernel replay without pass numbers, which repeats a dispatch or its counters' rows."""

import json
import sqlite3
from contextlib import closing

import pytest

import roclake
from support.readers import FORMATS, codes, column, records, rows, save_json, tool_of, writer
from support.synthetic import Gpu, Launch, Process, write_rows
from support.synthetic_rocpd import write_rocpd

WAVES = "w=reduce(SQ_WAVES, sum)"


def analyse(path, *metrics):
    roclake.analyze_runs(path, metrics=[WAVES, *metrics], only=True)
    return rows("kernel_metrics", "metric", "value")


def execute(path, *statements):
    with closing(sqlite3.connect(path)) as db, db:
        (table,) = db.execute("SELECT name FROM sqlite_master WHERE name GLOB 'rocpd_metadata_*'")
        for statement in statements:
            db.execute(statement.replace("@", table[0].removeprefix("rocpd_metadata")))


def test_the_shared_case_has_512_waves_and_its_ratios_are_cross_pass(shared):
    found = analyse(shared / "cases/rocpd-replay", "L2CacheHit")
    assert sorted(found) == [("L2CacheHit", 75), ("w", 512)]
    assert column("kernel_metrics", "basis", metric="L2CacheHit") == ["cross_pass"]
    assert rows("kernel_summary", "calls", "total_ns") == [(2, 2_000_000)]
    (message,) = column("diagnostics", "message", code="replay_rows", severity="warning")
    assert "SQ_WAVES, first on dispatch_id 1" in message


@pytest.mark.parametrize(
    ("gpu", "instances", "is_interrupted"),
    [(Gpu(), 32, False), (Gpu(), 32, True), (Gpu("gfx1250", 1, 4, 64), 16, True)],
    ids=["adjacent", "interrupted", "unknown instances"],
)
def test_repeated_rows_in_rocpd_become_passes(tmp_path, recordings, gpu, instances, is_interrupted):
    counters = {"SQ_WAVES": [2] * instances, "GRBM_COUNT": [9] * gpu.dies}
    if not is_interrupted:
        counters = dict(reversed(counters.items()))
    launch = Launch("k", counters, grid=2 * instances * 64)
    path = write_rocpd(tmp_path, Process([launch], (gpu,)), recordings=recordings)
    execute(
        path,
        "INSERT INTO rocpd_pmc_event@ (event_id, pmc_id, value) "
        "SELECT event_id, pmc_id, value FROM rocpd_pmc_event@ WHERE value = 2",
    )
    assert analyse(path) == [("w", 2 * instances)]
    assert column("runs", "passes") == [2]


def write_replays(folder, request, format, same_times):
    """Write two kernels, each executed twice under one dispatch id."""
    groups = [{"GRBM_COUNT": [9] * 8}, {"GRBM_GUI_ACTIVE": [7] * 8}]
    launches = [
        Launch(
            name,
            {} if format == "trace" else {"SQ_WAVES": [2] * 32} | group,
            start=start if same_times else None,
        )
        for name, start in (("a", 10**12), ("b", 2 * 10**12))
        for group in groups
    ]
    path = writer(format.replace("trace", "csv"), request)(folder, Process(launches))
    if format == "rocpd":
        execute(path, "UPDATE rocpd_kernel_dispatch@ SET dispatch_id = (dispatch_id + 1) / 2")
    elif format == "json":
        document = json.loads(path.read_text())
        for record in tool_of(document)["callback_records"]["counter_collection"]:
            info = record["dispatch_data"]["dispatch_info"]
            info["dispatch_id"] = (info["dispatch_id"] + 1) // 2
        save_json(folder, document)
    else:
        ids = ("Dispatch_Id", "Correlation_Id")
        write_rows(path, [r | {k: (int(r[k]) + 1) // 2 for k in ids} for r in records(path)])


@pytest.mark.parametrize(
    ("formats", "same_times"),
    [
        *((each, False) for each in (*FORMATS, "csv trace", "csv trace json rocpd")),
        ("rocpd", True),
    ],
)
def test_a_dispatch_that_is_listed_for_each_replay_counts_once(
    tmp_path, request, formats, same_times
):
    for format in formats.split():
        write_replays(tmp_path, request, format, same_times)
    found = analyse(tmp_path, "busy=reduce(GRBM_GUI_ACTIVE, sum) / reduce(GRBM_COUNT, sum)")
    assert sorted(found) == [("busy", pytest.approx(7 / 9))] * 2 + [("w", 64)] * 2
    assert column("kernel_metrics", "basis", metric="busy") == ["cross_pass"] * 2
    assert rows("kernel_summary", "calls", "total_ns") == [(1, 1000)] * 2


def test_the_environment_shows_a_replay_that_repeats_no_counter(tmp_path, recordings):
    process = Process([Launch("k", {"TCC_HIT": [3] * 128, "TCC_MISS": [1] * 128})])
    environment = {"ROCPROF_KERNEL_REPLAY": "1"}
    analyse(
        write_rocpd(tmp_path, process, recordings=recordings, environment=environment), "L2CacheHit"
    )
    assert rows("kernel_metrics", "value", "basis", metric="L2CacheHit") == [(75, "cross_pass")]


def test_more_dies_than_declared_are_not_taken_for_replay(tmp_path, recordings):
    process = Process([Launch("k", {"SQ_WAVES": [2] * 32})], (Gpu(dies=1, engines=4, cus=38),))
    roclake.import_recordings(write_rocpd(tmp_path, process, recordings=recordings))
    assert (column("runs", "passes"), sum(column("counter_samples", "value"))) == ([1], 64)
    assert "replay_rows" not in codes()
