"""A commit lists its files, and no damaged byte of them reaches a query."""

import shutil
import subprocess
import sys

import polars as pl
import pyarrow.parquet as pq
import pytest
from xxhash import xxh3_64_hexdigest

import roclake
from conftest import ROOT
from roclake.errors import LakeError
from roclake.lake.parquet import write_file
from roclake.lake.reading import Run, RunChanged
from roclake.lake.storage.store import Store
from roclake.lake.tables.analysed import DISPATCH_METRICS
from roclake.lake.tables.raw import DISPATCHES
from support.batches import job
from support.lake_rows import flip_bit

WITH_NEW_TABLES = """
from roclake.lake.tables.schema import INT64, TEXT, Column, declare_table
declare_table("new_raw", "raw", "thing", (Column("n", INT64, ""),))
declare_table("new_analysed", "analysed", "thing", (Column("analysis_id", TEXT, ""),))
import roclake
print(*roclake.verify_lake()["state"])
print(roclake.read_table("new_raw").height, roclake.read_table("new_analysed").height)
"""


@pytest.fixture
def run(tmp_path):
    roclake.analyze_runs(job(tmp_path, "a", 1), runs="a", metrics="Waves=SQ_WAVES", only=True)
    return "a"


def python(script):
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_commits_list_every_other_file(lake, run):
    commits = pl.concat(roclake.read_table(table)["files"] for table in ("runs", "analyses"))
    listed = {lake / f["table"] / "run_id=a" / f["name"]: f for own in commits for f in own}
    stored = {
        f for f in lake.glob("[a-z]*/*/*") if f.parts[-3] not in ("runs", "analyses", "run_tags")
    }
    assert set(listed) == stored
    for file, entry in listed.items():
        data = file.read_bytes()
        expected = len(data), xxh3_64_hexdigest(data)
        assert (entry["size"], entry["checksum"]) == expected
        assert entry["rows"] == pq.read_metadata(file).num_rows


def test_the_list_stays_out_of_the_list_of_runs(cli, run):
    assert "files" not in cli("runs", "--format", "json").rows[0]
    assert "part-00000.parquet" in cli("export", "runs", "--format", "csv").out


def test_declaring_a_table_damages_no_run(lake, run):
    shutil.copytree(ROOT / "tests/release_0_2_lake", lake, dirs_exist_ok=True)
    assert python(WITH_NEW_TABLES) == "ok ok ok\n0 0\n"


def test_a_flipped_bit_anywhere_never_changes_a_value(lake, run):
    errors = 0
    for table in ("runs", "agents", "counter_samples", "dispatches", "analyses", "kernel_metrics"):
        (file,) = lake.glob(f"{table}/*/*")
        data, expected = file.read_bytes(), roclake.read_table(table)
        # Only a file whose own checksum cannot be found may still be read.
        key = data.rindex(b"roclake.xxh3")
        for offset in (*range(0, len(data), 97), *range(key, key + 30, 3), len(data) - 1):
            flip_bit(file, offset)
            try:
                assert roclake.read_table(table).equals(expected) and key <= offset < key + 14
            except LakeError as error:
                assert f"{file} is damaged" in str(error)
                errors += 1
            file.write_bytes(data)
    assert errors > 200


def test_a_live_runs_files_have_checksums(lake, machine):
    assert machine.collect("-m", "SQ_WAVES", "--", "true").returncode == 0
    flip_bit(next(lake.glob("dispatches/*/slot-*")), 20)
    with pytest.raises(LakeError, match="its checksum is wrong"):
        roclake.read_table("dispatches")


@pytest.mark.parametrize("offset", [20, -20])
def test_damage_is_noticed_on_s3(lake, run, s3, bucket, offset):
    flip_bit(next(lake.glob("counter_samples/*/*")), offset)
    with pytest.raises(LakeError, match="its checksum is wrong"):
        roclake.evaluate("SQ_WAVES", lake=s3.upload(lake, bucket))


def test_another_runs_intact_file_is_refused(lake, run, tmp_path):
    roclake.import_recordings(job(tmp_path, "b", 2), run="b")
    shutil.copy(*(next(lake.glob(f"counter_samples/run_id={name}/*")) for name in "ba"))
    with pytest.raises(LakeError, match="is damaged"):
        roclake.evaluate("SQ_WAVES", runs="a")


def test_a_run_that_was_imported_again_is_not_called_damaged(lake, run, tmp_path):
    opened = Run(Store(lake), "a")
    assert opened.row["dispatches"] == 2
    roclake.remove_runs("a")
    roclake.import_recordings(job(tmp_path, "b", 2), run="a")
    with pytest.raises(RunChanged):
        opened.scan(DISPATCHES)


def test_an_unlisted_file_is_not_read_and_is_reported(lake, run):
    (file,) = lake.glob("counter_samples/*/*")
    copy = shutil.copy(file, file.with_name("part-00001.parquet"))
    assert roclake.read_table("counter_samples").height == 64
    assert f"{copy} is not one of its files" in roclake.verify_lake()["message"].item()


def test_redescribing_a_run_keeps_its_list(run, tmp_path):
    before = roclake.read_table("runs")["files"]
    roclake.import_recordings(tmp_path / "a", run="a", properties={"cu_count": 1})
    assert roclake.list_agents().filter(type="GPU")["cu_count"].item() == 1
    after = roclake.read_table("runs")["files"]
    changed = [new for old, new in zip(before[0], after[0], strict=True) if old != new]
    assert [(file["table"], file["checksum"]) for file in changed] == [("agents", None)]
    assert roclake.verify_lake()["state"].to_list() == ["ok"]


def test_reading_a_new_lake_imports_no_pyarrow(run):
    script = "import roclake, sys; roclake.verify_lake(); print('pyarrow' in sys.modules)"
    assert python(script) == "False\n"


def test_enums_are_stored_as_plain_text_with_statistics(lake):
    names = pl.Enum(["Z", "B", "A", "C"])
    frames = [pl.DataFrame({"metric": pl.Series([name], dtype=names)}) for name in "CB"]
    write_file(Store(lake), DISPATCH_METRICS, "a", "x.parquet", frames)
    (file,) = lake.glob("*/*/*")
    assert pl.read_parquet_schema(file) == DISPATCH_METRICS.schema
    assert pl.read_parquet(file)["metric"].to_list() == ["C", "B"]
    statistics = pq.read_metadata(file).row_group(0).column(1).statistics
    assert (statistics.min, statistics.max) == ("B", "C")


def test_an_error_among_the_frames_keeps_its_type_and_leaves_no_file(lake):
    def frames():
        yield from [pl.DataFrame({"dispatch": [1]})] * 3
        raise RunChanged("gone")

    with pytest.raises(RunChanged, match=r"^gone$"):
        write_file(Store(lake), DISPATCH_METRICS, "a", "x.parquet", frames())
    assert not [path for path in lake.rglob("*") if path.is_file()]


def test_another_runs_agents_are_refused(lake, sample):
    roclake.import_recordings(sample, run="one")
    roclake.import_recordings(sample, run="two", properties={"simd_count": 8})
    one, two = (lake / f"agents/run_id={run}/part-00000.parquet" for run in ("one", "two"))
    one.write_bytes(two.read_bytes())
    with pytest.raises(roclake.RoclakeError, match=r"agents.* is damaged"):
        roclake.evaluate("OccupancyPercent", runs="one")
