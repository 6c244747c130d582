"""Spark reads each plain table across runs, with no code of ours. Run by `make spark-check`."""

import shutil

import pytest
from pyspark.sql import SparkSession

import roclake
from conftest import ROOT
from roclake.lake.tables.registry import TABLES


@pytest.fixture
def spark(monkeypatch, tmp_path):
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    session = (
        SparkSession.builder.master("local[2]")
        .config("spark.ui.enabled", "false")
        .config("spark.driver.host", "127.0.0.1")
        .config("spark.driver.bindAddress", "127.0.0.1")
        .config("spark.sql.warehouse.dir", str(tmp_path))
        .getOrCreate()
    )
    yield session
    session.stop()


def test_spark_reads_every_cell(spark, lake, sample, recordings):
    shutil.copytree(ROOT / "tests/format_1_lake", lake)
    real = ("rocpd-mi300x-hipargs", "rocpd-gfx1031-copies", "workload-mi200")
    roclake.analyze_runs([sample, *(recordings / name for name in real)], metrics="TCC_HIT")
    roclake.analyze_runs(runs="synthetic-live")
    roclake.trace_runs(runs="rocpd-mi300x-hipargs")
    for table in TABLES:
        ours = roclake.read_table(table)
        theirs = spark.read.option("mergeSchema", "true").parquet(str(lake / table))
        rows = [row.asDict(recursive=True) for row in theirs.select(ours.columns).collect()]
        assert sorted(map(repr, rows)) == sorted(map(repr, ours.to_dicts())), table
