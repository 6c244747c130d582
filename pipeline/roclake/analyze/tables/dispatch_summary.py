"""Computes the dispatch_summary table."""

from collections.abc import Iterable

import polars as pl

from roclake.analyze.plan.metadata import RunMetadata
from roclake.analyze.tables.launches import best_timed_rows, is_counted, timing_order
from roclake.lake.tables.raw import DISPATCHES
from roclake.metrics.compiler.passes import PassOrder

_RECORDED = ("rank", "duration_ns", "timing", "pass_index", "grid_size", "workgroup_size")
_START = pl.when(pl.col("start_ns") > 0).then("start_ns")
_STREAMED_FROM = 500_000


def dispatch_summary_batches(metadata: RunMetadata, order: PassOrder) -> Iterable[pl.DataFrame]:
    """Return the table's rows. With one pass, they are just those of dispatches, and can stream."""
    if len(order.ranking) > 1 or sum(metadata.dispatch_counts.values()) < _STREAMED_FROM:
        return [dispatch_summary(metadata, order)]
    columns = ("dispatch", "kernel_name", "agent", _START, *_RECORDED)
    rows = metadata.checked_dispatches.select(*columns, counted=True)
    return metadata.run.stream(rows, DISPATCHES)


def dispatch_summary(metadata: RunMetadata, order: PassOrder) -> pl.DataFrame:
    """Return a row for each row of the dispatch index, timed as in kernel_summary."""
    recorded = metadata.read_dispatches(lambda rows: rows.select("dispatch", _START, *_RECORDED))
    best = best_timed_rows(recorded, timing_order(metadata, order))
    rows = metadata.dispatch_index.join(best, on="dispatch", how="left", maintain_order="left")
    counted = is_counted("kernel_name", "agent") if best["place"].max() else pl.lit(True)
    return rows.with_columns(counted=counted).drop("place")
