"""Warns of a program whose HIP calls all failed, since their times then describe no real work."""

import polars as pl

from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.api_summary import FAILED
from roclake.analyze.tables.events import best_pass_rows
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.lake.tables.events import API_CALLS
from roclake.text import counted, listing

# These need no GPU, or only repeat an earlier status, so they say nothing about success.
_NEEDS_NO_GPU = (
    r"^__hip|^hip(Ext)?(GetLastError|PeekAtLastError)$|^hip(Drv)?GetError(Name|String)$"
    r"|^hip(Driver|Runtime)GetVersion$|^hipGetProcAddress$"
)


def note_failed_calls(compiled: Compiled, summary: pl.DataFrame, notes: Diagnostics) -> None:
    """`summary` is the run's api_summary. Calls with no recorded status count for neither side."""
    telling = (pl.col("domain") == "HIP") & ~pl.col("function").str.contains(_NEEDS_NO_GPU)
    if not summary.filter(telling)["errors"].sum():
        return
    if (calls := best_pass_rows(compiled, API_CALLS)) is None:
        return
    name = pl.coalesce("status_name", pl.format("status {}", "status"))
    counts = (
        calls.filter(telling, pl.col("status").is_not_null()).group_by(name, failed=FAILED).len()
    )
    statuses = compiled.metadata.run.collect(counts, API_CALLS)
    if statuses["failed"].all():
        commonest, count = (
            statuses.sort(-pl.col("len").cast(int), pl.first()),
            int(statuses["len"].sum()),
        )
        message = (
            f"every traced HIP call failed ({counted(count, 'call')}: "
            f"{listing(commonest['status_name'], 3)}), so the times are those of errors"
        )
        notes.add(Code.CALLS_FAILED, message, count)
