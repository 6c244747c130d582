"""Computes the dispatch_summary table."""

import polars as pl

from roclake.analyze.plan.metadata import RunMetadata
from roclake.analyze.tables.launches import best_timed_rows, is_counted, timing_order
from roclake.metrics.passes import PassOrder

_RECORDED = ("rank", "duration_ns", "timing", "pass_index", "grid_size", "workgroup_size")


def dispatch_summary(metadata: RunMetadata, order: PassOrder) -> pl.DataFrame:
    """Return a row for each row of the dispatch index, timed as in kernel_summary."""
    start = pl.when(pl.col("start_ns") > 0).then("start_ns")
    recorded = metadata.read_dispatches(lambda rows: rows.select("dispatch", start, *_RECORDED))
    best = best_timed_rows(recorded, timing_order(metadata, order))
    rows = metadata.dispatch_index.join(best, on="dispatch", how="left", maintain_order="left")
    counted = is_counted("kernel_name", "agent") if best["place"].max() else pl.lit(True)
    return rows.with_columns(counted=counted).drop("place")
