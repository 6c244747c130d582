"""`format_1_lake/` is synthetic: an imported and a collected run, as format version 1 wrote them.

Never regenerate it. Every later release must open it whole.
"""

import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import roclake
from conftest import ROOT

STORED = ROOT / "tests/format_1_lake"
TABLES = sorted(folder.name for folder in STORED.iterdir() if not folder.name.startswith("_"))


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(STORED, tmp_path / "old")


@pytest.mark.parametrize("table", TABLES)
def test_every_stored_cell_is_read(old, table):
    stored = pl.read_parquet(STORED / table, hive_partitioning=True)
    read = roclake.read_table(table, lake=old).select(stored.columns)
    assert_frame_equal(
        read.with_columns(pl.col(pl.Enum, pl.Categorical).cast(pl.String)).sort(pl.all()),
        stored.with_columns(pl.col(pl.Enum, pl.Categorical).cast(pl.String)).sort(pl.all()),
    )


@pytest.mark.parametrize("run", ["synthetic-imported", "synthetic-live"])
def test_a_stored_run_can_be_analysed_again(old, run):
    samples = pl.read_parquet(STORED / "counter_samples" / f"run_id={run}")
    roclake.analyze_runs(lake=old, runs=run, metrics="Hits=reduce(TCC_HIT, sum)", only=True)
    hits = roclake.read_table("dispatch_metrics", lake=old, runs=run).filter(metric="Hits")
    assert hits["value"].sum() == samples.filter(counter="TCC_HIT")["value"].sum() > 0


def test_a_lake_from_before_the_summary_tables_opens(old):
    later = ("agent_summary", "api_summary", "copy_summary", "range_metrics", "range_summary")
    for table in (*later, "ceilings", "findings"):
        shutil.rmtree(old / table)
    assert set(roclake.verify_lake(lake=old)["state"]) == {"ok"}
    roclake.analyze_runs(lake=old, runs="synthetic-imported")
    assert roclake.read_table("ceilings", lake=old).is_empty()
