"""Computes the kernel_summary table."""

import polars as pl

from roclake.analyze.plan.metadata import RunMetadata
from roclake.metrics.inventory import Basis
from roclake.metrics.passes import PassOrder


def best_timed_rows(dispatches: pl.DataFrame, order: PassOrder) -> pl.DataFrame:
    """Return each dispatch's row from the best pass that timed it."""
    passes = len(order.ranking)
    if passes == 1 or dispatches.is_empty():
        return dispatches
    rank = pl.col("pass_index").replace_strict(order.ranking, range(passes), return_dtype=pl.Int32)
    is_derived = (pl.col("timing") != "measured").fill_null(False)
    flaws = 2 * pl.col("duration_ns").is_null().cast(pl.Int32) + is_derived.cast(pl.Int32)
    penalty = dispatches.select(flaws * passes + rank).to_series()
    best = dispatches.filter(penalty == penalty.min())
    # Usually one pass is the best for all of them.
    others = dispatches.with_columns(penalty=penalty).join(best, on="dispatch", how="anti")
    others = others.sort("penalty").unique("dispatch", keep="first", maintain_order=True)
    return pl.concat([best, others.drop("penalty")])


def kernel_summary(metadata: RunMetadata, order: PassOrder) -> pl.DataFrame:
    index, duration = metadata.dispatch_index, pl.col("duration_ns")
    times = best_timed_rows(metadata.times, order).select("dispatch", duration, "timing")
    launches = index.join(times, on="dispatch", how="left", maintain_order="left")
    timed = duration.count()
    is_mean = (pl.col("timing") == "mean").filter(duration.is_not_null()).any()
    summary = launches.group_by("kernel_name", "agent").agg(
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
    summary = summary.with_columns(percent=100.0 * pl.col("total_ns") / pl.sum("total_ns"))
    return summary.sort(
        -pl.col("total_ns").fill_null(0), -pl.col("calls").cast(pl.Int64), "kernel_name", "agent"
    )
