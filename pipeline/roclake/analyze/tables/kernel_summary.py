"""Computes the kernel_summary table."""

from collections.abc import Mapping

import polars as pl

from roclake.analyze.plan.metadata import RunMetadata
from roclake.analyze.tables.launches import best_timed_rows, is_counted, timing_order
from roclake.analyze.tables.metrics import number_kernels
from roclake.kernel_labels import kernel_labels
from roclake.metrics.compiler.inventory import Basis
from roclake.metrics.compiler.passes import PassOrder

_SHORT_NAME_WIDTH = 60


def kernel_summary(
    metadata: RunMetadata, order: PassOrder, categories: Mapping[str, str]
) -> pl.DataFrame:
    """`categories` has every kernel of the run, so no short name depends on a selection."""
    index, duration = metadata.dispatch_index, pl.col("duration_ns")
    passes = timing_order(metadata, order)
    times = best_timed_rows(metadata.times, passes).select("dispatch", duration, "timing", "place")
    if index["dispatch"].equals(times["dispatch"]):
        launches = index.hstack(times.drop("dispatch"))
    else:
        launches = index.join(times, on="dispatch", how="left", maintain_order="left")
    if times["place"].max():
        launches = launches.filter(is_counted("kernel_name", "agent"))
    timed = duration.count()
    is_mean = (pl.col("timing") == "mean").filter(duration.is_not_null()).any()
    summary = (
        number_kernels(launches)
        .group_by("kernel")
        .agg(
            pl.first("kernel_name", "agent"),
            pass_index=pl.first("place"),
            calls=pl.len(),
            timed_calls=timed,
            total_ns=pl.when(timed > 0).then(duration.sum()),
            mean_ns=duration.mean(),
            min_ns=duration.min(),
            max_ns=duration.max(),
            stddev_ns=pl.when(timed > 0).then(duration.std().fill_null(0.0)),
            basis=pl.when(is_mean)
            .then(pl.lit(str(Basis.CROSS_PASS)))
            .when(timed > 0)
            .then(pl.lit(str(Basis.EXACT))),
        )
    )
    summary = summary.with_columns(pl.col("pass_index").replace(range(len(passes)), passes))
    # A kernel that only a later pass has takes its share of that pass.
    totals = metadata.whole.times.group_by("pass_index").agg(whole=duration.sum())
    whole = pl.max_horizontal("whole", pl.sum("total_ns").over("pass_index"))
    summary = summary.join(totals, on="pass_index")
    summary = summary.with_columns(percent=100.0 * pl.col("total_ns") / whole).drop(
        "whole", "kernel"
    )
    name, labels = pl.col("kernel_name"), kernel_labels(sorted(categories), _SHORT_NAME_WIDTH)
    summary = summary.with_columns(
        short_name=name.replace_strict(labels, return_dtype=pl.String),
        category=name.replace_strict(categories, return_dtype=pl.String),
    )
    return summary.sort(
        -pl.col("total_ns").fill_null(0), -pl.col("calls").cast(pl.Int64), "kernel_name", "agent"
    )
