"""Thirty metrics over 200 M per-instance samples, beside DuckDB, pandas and a bare read."""

import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import polars as pl
import pyarrow.parquet as pq
from polars.testing import assert_frame_equal

import metric_baselines
from harness import MEMORY_LIMIT_MIB, Bench, Job, roclake
from metric_set import METRICS, PASSES, SAMPLES_PER_DISPATCH
from roclake import analyze_runs
from roclake.lake.storage.store import Store
from synthetic_run import SyntheticRun

_READ_AND_SUM = """
import polars, sys
polars.scan_parquet(sys.argv[1]).select(polars.sum("value")).collect(engine="streaming")
"""
_L2_HITS_COUNTERS = ("TCC_HIT", "TCC_MISS")
OPTIONS = ["--only", *(part for item in METRICS.items() for part in ("-m", "=".join(item)))]


def metrics_lake(bench: Bench, scale: float) -> Path:
    dispatches = round(200e6 * scale / SAMPLES_PER_DISPATCH)
    return bench.generated(f"metrics-{dispatches}", SyntheticRun(PASSES, dispatches).write)


def run(bench: Bench) -> None:
    lake = metrics_lake(bench, bench.scale)
    (samples,) = (lake / "counter_samples").iterdir()
    outputs = {tool: bench.folder / f"metrics-{tool}" for tool in ("duckdb", "pandas")}
    read, ours, duckdb, pandas = bench.compare(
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
    bench.at_most("peak MiB", ours.peak_mib, MEMORY_LIMIT_MIB)
    _one_metric(bench, lake, samples)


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


def _one_metric(bench: Bench, lake: Path, samples: Path) -> None:
    """Counts what passes through the samples' files. Only their footers are not a row group's."""
    own = everything = footers = 0
    for metadata in map(pq.read_metadata, samples.iterdir()):
        footers += max(metadata.serialized_size + 8, 65_536)
        for group in map(metadata.row_group, range(metadata.num_row_groups)):
            chunks = {c.path_in_schema: c for c in map(group.column, range(group.num_columns))}
            size, names = sum(c.total_compressed_size for c in chunks.values()), chunks["counter"]
            holds = (names.statistics.min <= c <= names.statistics.max for c in _L2_HITS_COUNTERS)
            own, everything = own + size * any(holds), everything + size
    with _counted_reads() as sizes:
        analyze_runs(lake=lake, metrics=f"l2_hit={METRICS['l2_hit']}", only=True)
    if not sizes:
        sys.exit("the analysis did not read its samples through the store")
    print(
        f"\nOne metric read {sum(sizes) / 1e6:.1f} MB of {everything / 1e6:.1f} MB of samples; "
        f"its counters' row groups are {own / 1e6:.1f} MB"
    )
    bench.at_most("over those row groups and the footers", sum(sizes) / (own + footers), 1)


@contextmanager
def _counted_reads() -> Iterator[list[int]]:
    sizes, open_file = [], Store.open

    class Counting(io.FileIO):
        def read(self, size: int | None = -1) -> bytes:
            sizes.append(len(data := super().read(size)))
            return data

    def counting(store: Store, table: str, run_id: str, name: str) -> object:
        if table != "counter_samples":
            return open_file(store, table, run_id, name)
        return Counting(store.locate(table, run_id, name))

    with patch.object(Store, "open", counting):
        yield sizes
