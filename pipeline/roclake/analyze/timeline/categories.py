"""Computes the category_summary table."""

import polars as pl

from roclake.analyze.categories import COPY_OR_FILL
from roclake.analyze.timeline.intervals import END, START
from roclake.analyze.timeline.operations import WORKER, Timeline


def category_summary(operations: pl.DataFrame, timeline: Timeline) -> pl.DataFrame:
    """Add up the selected operations. Copies and fills count whether or not they are kernels."""
    total, name = pl.col("total_ns"), pl.col("kernel_name").cast(pl.String)
    category = name.replace_strict(
        timeline.categories, default=COPY_OR_FILL, return_dtype=pl.String
    )
    by_kernel = (
        operations.lazy()
        .group_by("worker", "kernel_name")
        .agg(pl.first(*WORKER), calls=pl.len(), timed=END.count(), total_ns=(END - START).sum())
    )
    return (
        by_kernel.drop_nulls("agent")
        .group_by("worker", category=category)
        .agg(
            pl.first(*WORKER),
            pl.sum("calls"),
            timed_calls=pl.sum("timed"),
            total_ns=pl.when(pl.sum("timed") > 0).then(total.sum()),
        )
        .with_columns(
            pl.col("agent").cast(pl.String),
            percent=100 * total / total.sum().over("worker"),
            pass_index=pl.lit(timeline.pass_index, pl.Int32),
        )
        .sort("rank", "worker", -total.fill_null(0), "category")
        .drop("worker")
        .collect(engine="in-memory")
    )
