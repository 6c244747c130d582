"""Tests a kernel's times against rocprof v1's times of its submission and its completion.

While it counts, rocprof of ROCm 5.1 gives each kernel the end of the one before as its start.
"""

import polars as pl

from roclake.collect.readers.csv.batch import CsvBatch
from roclake.collect.sources.source import Source
from roclake.lake.diagnostics import Code
from roclake.text import clipped, counted

HOST_TIMES = ("dispatchns", "completens")
_SLIGHT_NS = 1000


def mark_early_starts(rows: pl.DataFrame, batch: CsvBatch) -> pl.DataFrame:
    """Add `early_ns`, where a kernel seems to run at its own submission, and `is_too_long`."""
    sent, done = (
        pl.lit(batch.text(key).str.replace_all("[, ]", "").cast(pl.Int64, strict=False))
        for key in HOST_TIMES
    )
    start, end = pl.col("start_ns"), pl.col("end_ns")
    # The GPU's clock may drift from the host's, but that leaves the duration within the host's.
    is_too_long = (end - start > done - sent + _SLIGHT_NS) & (done > sent)
    is_early = (start > 0) & (start < sent) & (sent < end)
    early = pl.when(is_early).then(sent - start)
    return rows.with_columns(early_ns=early, is_too_long=(is_early & is_too_long).fill_null(False))


def without_early_starts(rows: pl.DataFrame, source: Source) -> pl.DataFrame:
    """Drop the times that are too long, or all the early ones if most are, and report them."""
    is_wrong = pl.col("is_too_long") | (pl.mean("is_too_long") > 0.5)
    rows = rows.with_columns(pl.when(is_wrong).then("early_ns")).drop("is_too_long")
    if (early := rows.drop_nulls("early_ns")).height:
        first = early.row(0, named=True)
        message = (
            f"the times of {counted(early.height, 'dispatch')} are left out, since they start "
            f"before the kernel was submitted: dispatch_id {first['dispatch_id']} of "
            f"{clipped(first['kernel_name'], 50)} by {first['early_ns']:,} ns"
        )
        source.note(Code.IMPOSSIBLE_TIMES, message, early.height)
    times = pl.when(pl.col("early_ns").is_null()).then(pl.col("start_ns", "end_ns"))
    return rows.with_columns(times).drop("early_ns")
