"""Several lakes that publish to one place."""

import shutil

import deltalake
import polars as pl
import pyarrow as pa
import pytest

import roclake
from roclake.collect.live.live_run import LiveRun
from roclake.errors import LakeError, RoclakeWarning
from roclake.lake import delta as delta_module
from roclake.lake.storage import open_storage
from roclake.lake.storage.store import Store
from roclake.lake.tables.raw import COUNTER_SAMPLES, RUNS
from support.batches import job


@pytest.fixture(autouse=True)
def few_tables(monkeypatch):
    """Two tables show the same as thirty, and are written much faster."""
    monkeypatch.setattr(delta_module, "PUBLISH_ORDER", (COUNTER_SAMPLES, RUNS))


@pytest.fixture
def add(tmp_path):
    """Import a run in which every sample has the value `number`, and return its lake."""

    def run(lake, name, number):
        recording = job(tmp_path, f"job{number}", number)
        roclake.import_recordings(recording, lake=tmp_path / lake, run=name)
        return tmp_path / lake

    return run


def published(url):
    storage = open_storage(url)
    options = storage.client_options()
    table = deltalake.DeltaTable(storage.url("counter_samples"), storage_options=options)
    return sorted(pl.DataFrame(pa.table(table.scan()))["run_id", "value"].unique().rows())


@pytest.mark.parametrize("place", ["folder", "s3", "folder of release 0.2"])
def test_another_lakes_run_of_the_same_name_is_refused(cli, add, tmp_path, request, place):
    delta = request.getfixturevalue("bucket") if place == "s3" else tmp_path / "delta"
    roclake.publish_delta(delta, lake=add("one", "nightly", 1))
    if place == "folder of release 0.2":
        shutil.rmtree(delta / "runs/_lakes")
    add("two", "nightly", 2)
    command = ("publish", "--delta", delta, "--lake", add("two", "weekly", 3))
    for more in ([], ["--run", "nightly"], ["--prune"]):
        done = cli(*command, *more)
        assert (done.status, "another lake's run of the same name: nightly" in done.err) == (2, 1)
    assert published(delta) == [("nightly", 1)]
    assert cli(*command, "--force").status == 0
    assert published(delta) == [("nightly", 2), ("weekly", 3)]


def test_a_lake_replaces_its_own_run_and_says_so(add, tmp_path):
    roclake.publish_delta(tmp_path / "delta", lake=(lake := add("one", "nightly", 1)))
    lake = lake.rename(tmp_path / "moved")
    roclake.publish_delta(tmp_path / "delta", lake=lake, runs="nightly")
    roclake.remove_runs("nightly", lake=lake)
    with pytest.warns(RoclakeWarning, match="replaces another recording"):
        roclake.publish_delta(tmp_path / "delta", lake=add("moved", "nightly", 2))
    assert published(tmp_path / "delta") == [("nightly", 2)]


def test_two_live_runs_of_one_name_are_told_apart(tmp_path):
    delta = tmp_path / "delta"
    for lake in ("one", "two"):
        live = LiveRun(Store(tmp_path / lake), name="n", stem="n", command=lake, sysfs=tmp_path)
        if lake == "one":
            roclake.publish_delta(delta, lake=tmp_path / lake)
        live.close()
    moved = (tmp_path / "one").rename(tmp_path / "moved")
    assert roclake.publish_delta(delta, lake=moved)["runs"].to_list() == [1, 1]
    with pytest.raises(LakeError, match="another lake's run of the same name"):
        roclake.publish_delta(delta, lake=tmp_path / "two")


def test_one_recording_in_two_lakes_is_published_once(add, tmp_path):
    roclake.publish_delta(tmp_path / "delta", lake=add("one", "nightly", 1))
    add("two", "nightly", 1)
    with pytest.warns(RoclakeWarning, match="left nightly as another lake published it"):
        roclake.publish_delta(tmp_path / "delta", lake=add("two", "weekly", 2))
    assert published(tmp_path / "delta") == [("nightly", 1), ("weekly", 2)]


def test_prune_spares_another_lakes_runs_and_a_damaged_run(add, tmp_path):
    delta = tmp_path / "delta"
    roclake.publish_delta(delta, lake=add("one", "theirs", 1))
    add("two", "kept", 2), add("two", "lost", 3)
    roclake.analyze_runs(lake=tmp_path / "two", runs="lost", metrics="One=1", only=True)
    roclake.publish_delta(delta, lake=(lake := add("two", "removed", 4)))
    roclake.remove_runs("removed", lake=lake)
    shutil.rmtree(lake / "runs/run_id=lost")
    with pytest.warns(RoclakeWarning, match="left theirs"):
        roclake.publish_delta(delta, lake=lake, prune=True)
    assert published(delta) == [("kept", 2), ("lost", 3), ("theirs", 1)]


def test_another_programs_delta_table_is_refused(add, tmp_path):
    theirs = pa.table({"run_id": ["nightly"], "marathon": ["Boston"]})
    deltalake.write_deltalake(tmp_path / "delta/runs", theirs, partition_by=["run_id"])
    with pytest.raises(LakeError, match="a Delta table that roclake did not write"):
        roclake.publish_delta(tmp_path / "delta", lake=add("one", "nightly", 1))
    assert deltalake.DeltaTable(tmp_path / "delta/runs").version() == 0
