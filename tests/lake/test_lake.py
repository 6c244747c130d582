import errno
import shutil

import duckdb
import polars as pl
import pyarrow.parquet as pq
import pytest

import roclake
from conftest import ROOT
from roclake.errors import LakeError
from roclake.lake.storage.folder import Folder
from roclake.lake.storage.store import Store
from roclake.lake.tables import json_schemas
from roclake.lake.tables.registry import TABLES
from support.synthetic import Launch, Process, write_csv, write_json

RAW = [name for name, table in TABLES.items() if table.stage == "raw"]


def snapshot(folder, tables=None):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder): (path.read_bytes(), path.stat().st_mtime_ns)
        for path in files
        if tables is None or path.relative_to(folder).parts[0] in tables
    }


@pytest.fixture
def recording(tmp_path):
    write_json(tmp_path / "first", Process([Launch(counters={"SQ_WAVES": list(range(32))})]))
    return tmp_path / "first"


def fail_at(monkeypatch, table):
    """The disk fills up as a file of this table is finished."""
    real = Folder.create

    def create(self, key):
        if key.startswith(f"{table}/") and self.label() == str(Store()):
            monkeypatch.setattr(
                "os.fsync",
                lambda _: (_ for _ in ()).throw(OSError(errno.ENOSPC, "No space left on device")),
            )
        return real(self, key)

    monkeypatch.setattr(Folder, "create", create)


def test_importing_twice_stores_once(lake, recording, tmp_path):
    first = roclake.import_recordings(recording)
    before = snapshot(lake)
    again = roclake.import_recordings(shutil.copytree(recording, tmp_path / "copied"))
    assert (first["new"].item(), again["new"].item()) == (True, False)
    assert again["run_id"].item() == first["run_id"].item()
    assert snapshot(lake) == before
    assert roclake.sql("select format_version, complete from runs").rows() == [(1, True)]


def test_a_name_is_not_taken_over_by_other_data(lake, recording, tmp_path):
    roclake.import_recordings(recording, run="nightly")
    before = snapshot(lake)
    with pytest.raises(LakeError, match="already has a different run named nightly"):
        roclake.import_recordings(write_csv(tmp_path, Process([Launch()])), run="nightly")
    assert snapshot(lake) == before


def test_a_run_without_its_row_is_unseen_and_is_imported_again(lake, recording):
    run_id = roclake.import_recordings(recording)["run_id"].item()
    shutil.rmtree(lake / "runs")
    samples = lake / "counter_samples" / f"run_id={run_id}"
    shutil.copy(samples / "part-00000.parquet", samples / "part-00001.parquet")
    assert roclake.list_runs().is_empty()
    assert roclake.import_recordings(recording)["new"].item()
    assert roclake.sql("select count(*) from counter_samples").item() == 32


def test_a_reused_name_does_not_inherit_an_analysis(lake, recording, tmp_path):
    roclake.analyze_runs(recording, runs="nightly")
    shutil.rmtree(lake / "runs")
    roclake.import_recordings(write_csv(tmp_path, Process([Launch()])), run="nightly")
    assert roclake.read_table("dispatch_metrics").is_empty()


@pytest.mark.parametrize("table", ["dispatches", "runs"])
def test_a_failed_import_leaves_no_file(lake, recording, monkeypatch, table):
    fail_at(monkeypatch, table)
    with pytest.raises(LakeError, match="No space left on device"):
        roclake.import_recordings(recording)
    assert snapshot(lake) == {}


@pytest.mark.parametrize("table", ["kernel_metrics", "analyses"])
def test_a_failed_analysis_leaves_the_last_one(lake, recording, monkeypatch, table):
    roclake.analyze_runs(recording)
    before = snapshot(lake)
    fail_at(monkeypatch, table)
    with pytest.raises(LakeError, match="No space left on device"):
        roclake.analyze_runs(metrics="Two=2")
    assert snapshot(lake) == before


def test_a_lake_at_rest_holds_one_analysis_and_its_raw_tables_unchanged(lake, recording):
    roclake.analyze_runs(recording, metrics="Old=1")
    raw = snapshot(lake, RAW)
    analysis_id = roclake.analyze_runs(
        recording, metrics="New=2", only=True, properties={"cu_count": 1}
    )["analysis_id"].item()
    assert snapshot(lake, RAW) == raw
    outside = duckdb.sql(f"select metric, analysis_id from '{lake}/dispatch_metrics/*/*.parquet'")
    assert outside.fetchall() == [("New", analysis_id)]
    assert len(list(lake.glob("analyses/*/*"))) == 1


def test_an_uncommitted_analysis_is_unseen(lake, recording):
    roclake.analyze_runs(recording, metrics="One=1", only=True)
    (file,) = lake.glob("dispatch_metrics/*/*")
    shutil.copy(file, file.with_name("analysis-000002-later.parquet"))
    assert roclake.read_table("dispatch_metrics").height == 1


def test_other_engines_read_every_table_across_runs(lake, recording, sample):
    roclake.analyze_runs([recording, sample / "pmc_1"], metrics="TCC_HIT")
    for name in TABLES:
        ours = roclake.read_table(name)
        query = f"select * from read_parquet('{lake}/{name}/*/*.parquet', hive_partitioning = true)"
        assert sorted(duckdb.sql(query).columns) == sorted(ours.columns)
        assert len(duckdb.sql(query).fetchall()) == ours.height
        assert pq.read_table(lake / name).num_rows == ours.height
        assert pl.scan_parquet(lake / name).collect().height == ours.height
        (schema,) = {str(pq.read_schema(file)) for file in lake.glob(f"{name}/*/*")}
        assert not any(word in schema for word in ("uint", "dictionary", "extension"))


def test_a_newer_format_is_refused(cli, lake, recording):
    roclake.import_recordings(recording)
    (file,) = lake.glob("runs/*/*")
    pl.DataFrame({"format_version": [2], "complete": ["a new type"], "new": [1]}).write_parquet(
        file
    )
    done = cli("analyze")
    assert (done.status, "format version 2" in done.err, "upgrade" in done.err) == (2, True, True)


@pytest.mark.parametrize("table", ["runs", "dispatches", "counter_samples"])
def test_a_damaged_file_is_named(cli, lake, recording, table):
    roclake.import_recordings(recording)
    (file,) = lake.glob(f"{table}/*/*")
    file.write_bytes(file.read_bytes()[:200])
    for command in (["analyze"], ["sql", f"select * from {table}"]):
        done = cli(*command)
        assert (done.status, f"{file} is damaged" in done.err) == (2, True)


def test_a_lake_may_have_any_name(recording, tmp_path):
    odd = tmp_path / "a [b] c=%20*"
    roclake.analyze_runs(recording, lake=odd)
    assert roclake.evaluate("SQ_WAVES", lake=odd.as_uri())["value"].item() == 496


def test_a_stale_published_schema_is_caught(tmp_path):
    folder = shutil.copytree(ROOT / "schemas", tmp_path / "schemas")
    assert json_schemas.main([str(folder), "--check"]) == 0
    (folder / "runs.json").write_text("{}")
    assert json_schemas.main([str(folder), "--check"]) == 1
