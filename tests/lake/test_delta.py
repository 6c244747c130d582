import shutil

import deltalake
import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import roclake
from conftest import ROOT
from roclake.errors import LakeError
from roclake.lake import delta as delta_module
from roclake.lake.delta import DeltaTables
from roclake.lake.storage import open_storage
from roclake.lake.tables.registry import TABLES
from support.batches import QUICK, job


@pytest.fixture
def delta(tmp_path):
    job(tmp_path / "inbox", "a", 1), job(tmp_path / "inbox", "b", 2)
    roclake.run_batch(tmp_path / "inbox", **QUICK)
    return tmp_path / "delta tables"


def opened(url, table):
    storage = open_storage(url)
    return deltalake.DeltaTable(storage.url(table), storage_options=storage.client_options())


def published(url, table):
    queries = deltalake.QueryBuilder().register("stored", opened(url, table))
    return pl.DataFrame(pa.table(queries.execute("select * from stored")))


def assert_mirrors(url, tables=TABLES):
    for table in tables:
        ours = roclake.read_table(table)
        theirs = published(url, table).select(ours.columns)
        assert sorted(map(repr, theirs.rows())) == sorted(map(repr, ours.rows())), table


def test_every_table_is_published_whole(delta, sample, lake):
    shutil.copytree(ROOT / "tests/format_1_lake", lake, dirs_exist_ok=True)
    roclake.analyze_runs(sample / "pmc_1", metrics="TCC_HIT")
    roclake.analyze_runs(runs="synthetic-live")
    assert set(roclake.publish_delta(delta)["table"]) == set(TABLES)
    assert_mirrors(delta)
    assert roclake.publish_delta(delta).is_empty()


def test_publishing_again_replaces_a_run_in_one_transaction(cli, delta):
    cli("publish", "--delta", delta)
    version = opened(delta, "dispatch_metrics").version()
    assert cli("publish", "--delta", delta, "--run", "a").status == 0
    assert published(delta, "dispatch_metrics")["value"].sort().to_list() == [32, 32, 64, 64]
    roclake.analyze_runs(runs="b", metrics="TCC_HIT", only=True)  # That run lacks TCC_HIT.
    assert set(roclake.publish_delta(delta)["runs"]) == {1}
    assert published(delta, "dispatch_metrics")["value"].to_list() == [32, 32]
    assert opened(delta, "dispatch_metrics").version() == version + 2


def test_an_interrupted_publication_is_repeated(delta, monkeypatch):
    roclake.publish_delta(delta)
    roclake.analyze_runs(metrics="Waves=1", only=True)
    real = DeltaTables.replace

    def replace(self, table, *more):
        if table.name == "metric_status":
            raise KeyboardInterrupt
        return real(self, table, *more)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(DeltaTables, "replace", replace)
        roclake.publish_delta(delta)
    roclake.publish_delta(delta)
    assert_mirrors(delta, ["dispatch_metrics", "metric_status", "analyses"])


def test_only_committed_runs_are_published_and_only_prune_deletes(delta, lake):
    shutil.rmtree(next(lake.glob("runs/run_id=b-*")))
    roclake.publish_delta(delta)
    assert published(delta, "counter_samples")["value"].unique().to_list() == [1]
    roclake.analyze_runs(delta.with_name("inbox") / "b", metrics="Waves=1", only=True)
    roclake.remove_runs("a")
    roclake.publish_delta(delta)
    assert published(delta, "runs").height == 2
    roclake.publish_delta(delta, prune=True)
    assert_mirrors(delta, ["runs", "counter_samples", "dispatch_metrics"])


def test_a_run_that_grows_as_it_is_published_is_published_again(delta, lake, monkeypatch):
    real = DeltaTables.replace

    def replace(self, table, *more):
        if table.name == "agents":
            file = next(lake.glob("runs/run_id=a-*/*"))
            pl.read_parquet(file).with_columns(content_hash=pl.lit("grown")).write_parquet(file)
        return real(self, table, *more)

    monkeypatch.setattr(DeltaTables, "replace", replace)
    roclake.publish_delta(delta)
    assert set(roclake.publish_delta(delta)["runs"]) == {1}


def test_a_partial_run_that_was_replaced_leaves_delta_too(delta):
    roclake.publish_delta(delta)
    for launches in (3, 4):
        job(delta.with_name("inbox"), "a", 1, launches)
        roclake.run_batch(delta.with_name("inbox"), **QUICK)
    roclake.publish_delta(delta)
    assert published(delta, "runs")["dispatches"].sort().to_list() == [2, 4]


def test_a_missing_file_is_not_published_as_no_rows(delta, lake):
    next(lake.glob("kernel_metrics/run_id=b-*/*")).unlink()
    with pytest.raises(LakeError, match="it is missing"):
        roclake.publish_delta(delta)


def test_a_lost_table_is_filled_again(delta):
    roclake.publish_delta(delta)
    shutil.rmtree(delta / "dispatches")
    assert roclake.publish_delta(delta).rows() == [("dispatches", 2, 4, 0)]


def test_a_damaged_file_is_named_and_its_table_stays_as_it_was(delta, lake):
    roclake.publish_delta(delta)
    before = published(delta, "dispatches").sort(pl.all())
    (file,) = lake.glob("dispatches/run_id=b-*/*")
    file.write_bytes(file.read_bytes()[:100])
    with pytest.raises(LakeError, match=f"{file} is damaged"):
        roclake.publish_delta(delta, runs=["a", "b"])
    assert_frame_equal(published(delta, "dispatches").sort(pl.all()), before)


def test_the_lake_itself_is_no_place_for_delta_tables(delta, lake):
    with pytest.raises(LakeError, match="holds files but no Delta table"):
        roclake.publish_delta(lake)
    assert not list(lake.rglob("_delta_log"))


def test_delta_tables_on_s3(delta, bucket):
    roclake.publish_delta(bucket)
    roclake.publish_delta(bucket, runs="a")
    assert_mirrors(bucket, ["runs", "counter_samples", "kernel_metrics"])


def test_a_publisher_that_was_overtaken_doubles_nothing(delta, monkeypatch):
    roclake.publish_delta(delta, runs="a")

    def overtaken(*arguments, **options):
        monkeypatch.setattr(delta_module, "write_deltalake", deltalake.write_deltalake)
        roclake.publish_delta(delta)
        deltalake.write_deltalake(*arguments, **options)

    def write(table, *arguments, **options):
        is_chosen = table.table_uri.rstrip("/").endswith("/dispatches")
        (overtaken if is_chosen else deltalake.write_deltalake)(table, *arguments, **options)

    monkeypatch.setattr(delta_module, "write_deltalake", write)
    with pytest.raises(LakeError, match="another writer changed it meanwhile"):
        roclake.publish_delta(delta)
    assert_mirrors(delta, ["dispatches"])


def test_a_table_published_without_the_file_lists_gains_that_column(delta, lake):
    shutil.copytree(ROOT / "tests/release_0_2_lake", lake, dirs_exist_ok=True)
    for table in ("runs", "analyses"):
        old = roclake.read_table(table, runs="synthetic-live").drop("files")
        rows = old.to_arrow(compat_level=pl.CompatLevel.oldest())
        deltalake.write_deltalake(delta / table, rows, partition_by=["run_id"])
    roclake.publish_delta(delta)
    assert_mirrors(delta, ["runs", "analyses"])
    assert roclake.publish_delta(delta).is_empty()
