"""rocpd from rocprofiler-systems, and from releases that are not known."""

import itertools
import sqlite3
from contextlib import closing

import pytest

import roclake
from support.readers import causes, codes, column, one, refused, rows
from support.synthetic_rocpd import write_rocpd


def test_ranges_are_markers_and_sensors_are_telemetry(shared):
    path = shared / "more-recordings/rocpd-profiler-hub/rocpd.db"
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as db:
        regions = "SELECT name, tid, start, end FROM regions WHERE category = ?"
        ranges, calls = (
            sorted(db.execute(regions, [each])) for each in ("rocm_marker_api", "rocm_hip_api")
        )
        power = db.execute(
            "SELECT DISTINCT timestamp, value FROM rocpd_pmc_event JOIN rocpd_sample USING "
            "(event_id) JOIN rocpd_info_pmc AS pmc ON pmc.id = pmc_id "
            "WHERE name = 'device_power' AND agent_id = 3 ORDER BY timestamp"
        ).fetchall()
    roclake.analyze_runs(path)
    times = ("thread_id", "start_ns", "end_ns")
    assert (len(ranges), len(calls), len(power)) == (11, 11, 16)
    assert sorted(rows("markers", "name", *times)) == ranges
    assert sorted(rows("api_calls", "function", *times, domain="HIP")) == calls
    assert causes("dispatches") == ["hipLaunchKernel"]
    assert sorted(rows("telemetry", "time_ns", "value", sensor="socket_power", device=0)) == power
    joules = sum((t1 - t0) * (w0 + w1) / 2e9 for (t0, w0), (t1, w1) in itertools.pairwise(power))
    assert column("agent_summary", "energy_j", dispatches=1) == [pytest.approx(joules)]
    assert min(column("telemetry", "value", sensor="used_vram")) == 297779200
    assert set(rows("telemetry", "value", "text", sensor="mm_activity")) == {(None, "65535")}
    assert column("counter_samples", "value") == []
    assert codes(severity="warning") == set()


def with_version(path, version):
    with closing(sqlite3.connect(path)) as db, db:
        (table,) = db.execute("SELECT name FROM sqlite_master WHERE name GLOB 'rocpd_metadata_*'")
        db.execute(f"UPDATE {table[0]} SET value = ? WHERE tag = 'schema_version'", [version])
    return path


@pytest.mark.parametrize("version", ["4", "30", "2", "next"])
def test_an_unknown_schema_version_is_refused(tmp_path, recordings, version):
    path = with_version(write_rocpd(tmp_path, one(), recordings=recordings), version)
    refused(path, f"schema version is {version}, and roclake reads only version 3")


def test_a_minor_schema_version_is_read(tmp_path, recordings):
    path = with_version(write_rocpd(tmp_path, one(5), recordings=recordings), "3.0.1")
    roclake.import_recordings(path)
    assert sum(column("counter_samples", "value")) == 5
