"""Thirty metrics over 200 M per-instance samples, beside DuckDB, pandas, Polars and a bare read."""

import sys
from pathlib import Path

import polars as pl
from polars.testing import assert_frame_equal

import metric_baselines
from harness import MEMORY_LIMIT_MIB, Bench, Job, roclake
from metric_set import METRICS, PASSES, SAMPLES_PER_DISPATCH
from roclake import metric_plan
from synthetic_run import SyntheticRun

_READ_AND_SUM = """
import polars, sys
polars.scan_parquet(sys.argv[1]).select(polars.sum("value")).collect(engine="streaming")
"""
_L2_COUNTERS = ("TCC_HIT", "TCC_MISS")
OPTIONS = ["--only", *(part for item in METRICS.items() for part in ("-m", "=".join(item)))]


def metrics_lake(bench: Bench, scale: float) -> Path:
    dispatches = round(200e6 * scale / SAMPLES_PER_DISPATCH)
    return bench.generated(f"metrics-{dispatches}", SyntheticRun(PASSES, dispatches).write)


def run(bench: Bench) -> None:
    lake = metrics_lake(bench, bench.scale)
    (samples,) = (lake / "counter_samples").iterdir()
    outputs = {tool: bench.folder / f"metrics-{tool}" for tool in ("duckdb", "pandas", "polars")}
    read, ours, duckdb, pandas, polars = bench.compare(
        f"{len(METRICS)} metrics over {200e6 * bench.scale:,.0f} samples",
        Job("reading and summing value", ("-c", _READ_AND_SUM, samples)),
        roclake("analyze --only", "analyze", "--lake", lake, *OPTIONS),
        *(
            Job(tool, (metric_baselines.__file__, tool, samples, out), clears=out)
            for tool, out in outputs.items()
        ),
    )
    for out in outputs.values():
        _check(lake, out)
    bench.at_least("times as fast as DuckDB", duckdb.seconds / ours.seconds, 1.5)
    bench.at_least("times as fast as pandas", pandas.seconds / ours.seconds, 4)
    bench.at_most("over reading and summing", ours.seconds / read.seconds, 2.5)
    bench.at_most("over a hand-written Polars plan", ours.seconds / polars.seconds, 1.4)
    bench.at_most("peak MiB", ours.peak_mib, MEMORY_LIMIT_MIB)
    _one_metric(bench, samples, lake)


def _check(lake: Path, out: Path) -> None:
    """The baseline's values are ours."""
    for table, name, keys in (
        ("dispatch_metrics", "dispatches", ["dispatch"]),
        ("instance_metrics", "dies", ["dispatch", "xcc"]),
    ):
        theirs = pl.read_parquet(out / f"{name}.parquet").sort(keys)
        for metric in theirs.drop(keys).columns:
            ours = pl.scan_parquet(lake / table).filter(metric=metric)
            assert_frame_equal(
                ours.select(*keys, pl.col("value").alias(metric)).sort(keys).collect(),
                theirs.select(*keys, metric),
                check_dtypes=False,
                rel_tol=1e-12,
                abs_tol=0,
            )


def _one_metric(bench: Bench, samples: Path, lake: Path) -> None:
    """One metric's plan scans little more than the files that hold its counters."""
    plan = metric_plan(METRICS["l2_hit"], lake=lake).serialize()
    is_its = pl.col("counter").is_in(_L2_COUNTERS)
    scanned = own = everything = 0
    for file in samples.iterdir():
        size = file.stat().st_size
        own += size * pl.scan_parquet(file).select(is_its.any()).collect().item()
        scanned += size * (file.name.encode() in plan)
        everything += size
    print(f"\nOne metric scans {scanned / 1e6:.1f} MB of {everything / 1e6:.1f} MB of samples")
    if scanned < own:
        sys.exit("the plan does not name the files that hold its counters")
    bench.at_most("over the files that hold its counters", scanned / own, 1)
