"""The section that lists the run's diagnostics, warnings first."""

from collections.abc import Iterator

import polars as pl

from roclake.lake.reading import Run
from roclake.lake.tables.analysed import DIAGNOSTICS
from roclake.report.html.markup import Html, joined, note, table, tag
from roclake.text import clipped

_MAX_ROWS = 100


def diagnostics(run: Run) -> Iterator[Html]:
    rows = run.read(DIAGNOSTICS).sort(pl.col("severity") != "warning", maintain_order=True)
    if rows.is_empty():
        yield note("Nothing unusual was found in the recording or its analysis.")
        return
    cells = (
        [
            tag("span.chip" + ".warning" * (row["severity"] == "warning"), row["severity"]),
            tag("code.word", row["code"]),
            joined([tag("div", clipped(row["message"], 1000)), tag("div.quiet", row["remedy"])]),
        ]
        for row in rows.head(_MAX_ROWS).iter_rows(named=True)
    )
    yield table(["Severity", "Code", "What was seen, and what to do"], cells, 3)
    if rows.height > _MAX_ROWS:
        command = tag("code", f"roclake diagnostics --run {run.id}")
        yield note(f"The first {_MAX_ROWS} of {rows.height:,}. For all, run ", command)
