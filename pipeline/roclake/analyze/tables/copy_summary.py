"""Computes the copy_summary table."""

import polars as pl

from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.events import DURATION, best_pass_rows, time_columns
from roclake.lake.tables.events import MEMORY_COPIES
from roclake.lake.tables.summaries import COPY_SUMMARY


def copy_summary(compiled: Compiled) -> pl.DataFrame:
    if (copies := best_pass_rows(compiled, MEMORY_COPIES)) is None:
        return COPY_SUMMARY.empty()
    size = pl.col("bytes")
    has_both = size.is_not_null() & (DURATION > 0)
    summary = copies.group_by("direction", "pass_index").agg(
        copies=pl.len(),
        bytes=pl.when(size.null_count() == 0).then(size.sum()),
        **time_columns(),
        bandwidth=(size.filter(has_both).sum() / DURATION.filter(has_both).sum()).fill_nan(None),
    )
    return compiled.metadata.run.collect(summary, MEMORY_COPIES).sort("direction")
