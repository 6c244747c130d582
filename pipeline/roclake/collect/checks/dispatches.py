"""Reports a run's dispatches that are missing from some passes or have unusable timestamps."""

from collections.abc import Sequence

import polars as pl

from roclake.collect.assemble.grouping.runs import Pass
from roclake.collect.model import distinct
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.text import clipped, counted, listing


def check_dispatches(
    dispatches: pl.DataFrame, count: int, passes: Sequence[Pass], notes: Diagnostics
) -> None:
    """Add the diagnostics. `dispatches` has a row for each pass, and `count` distinct keys."""

    def report(code: Code, rows: pl.DataFrame, message: str) -> None:
        if found := rows["dispatch"].n_unique():
            first = rows.row(0, named=True)
            example = (
                f"dispatch_id {first['dispatch_id']} of {clipped(first['kernel_name'], 50)} in "
                f"{passes[first['pass_index']].name}"
            )
            notes.add(
                code, f"{counted(found, 'dispatch')} {message}; the first is {example}", found
            )

    start, end = pl.col("start_ns"), pl.col("end_ns")
    if dispatches.height < count * len(passes):
        report(
            Code.UNMATCHED_DISPATCHES,
            dispatches.filter(pl.len().over("dispatch") < len(passes)),
            f"of the run cannot be found in all {len(passes)} passes",
        )
    if dispatches["duration_ns"].has_nulls():
        backward = "with an end before the start, so no rates can be computed"
        report(Code.BAD_TIMES, dispatches.filter(end < start), backward)
        unknown = dispatches.filter(
            pl.col("duration_ns").is_null().all().over("dispatch"), ~(end < start).fill_null(False)
        )
        has_times = start.is_not_null() & end.is_not_null()
        empty = "with a start that is 0 or equals the end, so no rates can be computed"
        report(Code.BAD_TIMES, unknown.filter(has_times), empty)
        if not any(code is Code.BAD_TIMES for code, _ in notes.counts):
            untimed = "with no timestamps, so no rates can be computed"
            report(Code.NO_DURATION, unknown.filter(~has_times), untimed)
    kinds = {"copied": "copies of one pass's", "mean": "means over the passes"}
    timed = dispatches.select("timing", "duration_ns").drop_nulls()
    for timing in sorted(set(distinct(timed, "timing")) & set(kinds)):
        notes.add(
            Code.TIMES_NOT_MEASURED,
            f"the passes' timestamps are {kinds[timing]}, so rates are cross_pass",
        )
    if merged := [each.name for each in passes if each.merged]:
        message = (
            f"{listing(merged)}: the file does not say which counters were measured together, so "
            "metrics that use several counters are cross_pass"
        )
        notes.add(Code.PASSES_UNKNOWN, message)
