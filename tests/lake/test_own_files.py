"""Only roclake's own files are deleted, and never those of a run that has lost its row."""

import io
import shutil

import polars as pl
import pytest

import roclake
from conftest import ROOT
from roclake.errors import LakeError, RoclakeWarning
from roclake.lake.storage import open_storage
from support.batches import QUICK, job, waves

ONLY_WAVES = {"metrics": QUICK["metrics"], "only": True}
FOREIGN = (
    "dispatches/run_id=theirs/part-00000.parquet",
    "dispatches/run_id=theirs/notes.txt",
    "counters/run_id=theirs/data.parquet",
    "kernel_metrics/run_id=a/analysis-by-hand.parquet",
    "analyses/run_id=a/analysis-notes.parquet",
    "findings/run_id=a/README",
    "_work/run_id=a/plan.zip",
    "_turns/my~old~notes",
    ".draft-letter",
)


@pytest.fixture(params=["folder", "s3"])
def anywhere(request, lake, monkeypatch):
    """The default lake's storage."""
    url = request.getfixturevalue("bucket") if request.param == "s3" else str(lake)
    monkeypatch.setenv("ROCLAKE_LAKE", url)
    return open_storage(url)


def put_foreign_files(storage):
    pl.DataFrame({"customer": [1], "price": [2.5]}).write_parquet(data := io.BytesIO())
    for key in FOREIGN:
        with storage.create(key) as file:
            file.write(data.getvalue())
    return data.getvalue()


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_cleaning_a_folder_that_is_no_lake_changes_nothing(cli, lake):
    put_foreign_files(open_storage(lake))
    before = snapshot(lake)
    assert cli("runs", "--clean").out == "0 leftovers deleted\n"
    assert snapshot(lake) == before


def test_no_command_deletes_a_file_that_roclake_did_not_write(anywhere, tmp_path):
    data = put_foreign_files(anywhere)
    roclake.analyze_runs(job(tmp_path, "a", 1), runs="a", **ONLY_WAVES)
    roclake.analyze_runs()
    assert (roclake.clean_lake().is_empty(), waves()) == (True, [32, 32])
    assert roclake.run_batch(**QUICK)["status"].to_list() == ["unchanged"]
    roclake.remove_runs("a")
    assert [anywhere.read(key) for key in FOREIGN] == [data] * len(FOREIGN)
    assert anywhere.names("dispatches/run_id=a") == []


def test_a_new_run_does_not_overwrite_another_programs_file(cli, lake, tmp_path):
    put_foreign_files(open_storage(lake))
    before = snapshot(lake)
    done = cli("import", job(tmp_path, "a", 1), "--run", "theirs")
    assert (done.status, f"{FOREIGN[0]} is in the way" in done.err) == (2, True)
    done = cli("collect", "--run", "theirs", "--hip-api", "true")
    assert (done.status, "has files of another run" in done.err) == (2, True)
    assert snapshot(lake) == before


def test_a_run_that_lost_its_row_is_damaged_and_kept_until_it_is_restored(cli, anywhere, tmp_path):
    roclake.import_recordings(job(tmp_path, "b", 2), run="b")
    roclake.analyze_runs(recording := job(tmp_path, "a", 1), runs="a", **ONLY_WAVES)
    anywhere.delete("runs/run_id=a/part-00000.parquet")
    done = cli("runs", "--verify")
    assert (done.status, done.out.splitlines()[-1]) == (1, "1 run ok, 1 damaged")
    done = cli("runs", "--clean")
    assert (done.out, "kept the files of a" in done.err) == ("0 leftovers deleted\n", True)
    assert anywhere.names("counter_samples/run_id=a") == ["part-00000.parquet"]
    roclake.analyze_runs(recording, runs="a")
    assert roclake.read_table("dispatch_metrics", runs="a")["value"].to_list() == [32, 32]


@pytest.mark.parametrize("stored", ["format_1_lake", "release_0_2_lake"])
@pytest.mark.parametrize("missing", [["runs"], ["runs", "analyses"]])
def test_a_lake_without_runs_is_damaged_and_is_not_cleaned_away(cli, lake, stored, missing):
    shutil.copytree(ROOT / "tests" / stored, lake, ignore=lambda *_: missing)
    before = snapshot(lake)
    done = cli("runs", "--verify")
    assert (done.status, done.out.splitlines()[-1]) == (1, "0 runs ok, 2 damaged")
    assert (cli("runs", "--clean").status, snapshot(lake) == before) == (0, True)
    roclake.remove_runs(["synthetic-imported", "synthetic-live"])
    assert snapshot(lake) == {}


def test_a_lost_runs_files_survive_when_its_name_is_used_again(lake, tmp_path):
    roclake.analyze_runs(job(tmp_path, "a", 1), runs="nightly", **ONLY_WAVES)
    shutil.rmtree(lake / "runs")
    with pytest.warns(RoclakeWarning, match="its files are kept as nightly.lost-"):
        roclake.import_recordings(job(tmp_path, "b", 2), run="nightly")
    (kept,) = lake.glob("counter_samples/run_id=nightly.lost-*/*")
    assert pl.read_parquet(kept)["value"].sum() == 64
    assert roclake.verify_lake()["state"].to_list() == ["ok", "damaged"]


def test_a_committed_run_that_lost_its_data_is_not_cleaned_away(lake, tmp_path):
    roclake.analyze_runs(job(tmp_path, "a", 1), **ONLY_WAVES)
    for table in ("agents", "dispatches", "counter_samples"):
        shutil.rmtree(lake / table)
    before = snapshot(lake)
    with pytest.raises(LakeError, match="it is missing"):
        roclake.analyze_runs()
    roclake.clean_lake()
    assert snapshot(lake) == before


def test_nothing_is_deleted_through_a_link_to_another_lakes_run(lake, tmp_path):
    other = tmp_path / "other"
    roclake.import_recordings(job(tmp_path, "a", 1), lake=other, run="a")
    roclake.import_recordings(job(tmp_path, "b", 2), run="b")
    before = snapshot(other)
    for table in ("dispatches", "runs"):
        (lake / table / "run_id=a").symlink_to(other / table / "run_id=a")
        roclake.clean_lake()
    roclake.remove_runs("a")
    assert (snapshot(other), roclake.list_runs()["run_id"].to_list()) == (before, ["b"])
