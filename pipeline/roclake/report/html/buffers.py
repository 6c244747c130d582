"""Peak memory, and what the tracer found wrong with the buffers."""

from collections.abc import Iterator

import polars as pl

from roclake.lake.reading import Run
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.dataflow import MEMORY_SUMMARY
from roclake.lake.tables.summaries import FINDINGS
from roclake.report.dataflow import first_pass, memory_label, peak_text
from roclake.report.findings import gravest
from roclake.report.html.markup import Html, joined, note, table, tag
from roclake.report.html.values import shown

_TOP, _MOST_PEAKS = 10, 32


def is_traced(run: Run) -> bool:
    return bool(run.read(ANALYSES, ["dataflow"])["dataflow"].any())


def buffers(run: Run) -> Iterator[Html]:
    memory = first_pass(run.read(MEMORY_SUMMARY))
    several = memory["process"].n_unique() > 1
    peaks = [
        (memory_label(row, several), shown(row["allocations"]), peak_text(row))
        for row in memory.head(_MOST_PEAKS).iter_rows(named=True)
    ]
    if peaks:
        yield table(["Memory", "Allocations", "Peak"], peaks)
    if memory.height > _MOST_PEAKS:
        yield note(f"The first {_MOST_PEAKS} rows. The table memory_summary has the others.")
    found = run.scan(FINDINGS).filter(pl.col("rank").is_null()).collect()
    listed = gravest(found, _TOP)
    cells = [
        (
            tag("span.chip.verdict", row["limiter"]),
            joined([tag("div", row["evidence"]), tag("div.quiet", row["next_step"])]),
        )
        for row in listed.iter_rows(named=True)
    ]
    if cells:
        yield table(["Finding", "Evidence and next step"], cells, 2)
    else:
        yield note("No fault is certain. The diagnostics say what could not be known.")
    if found.height > listed.height:
        yield note(f"The first {_TOP} of each kind. The table findings has all {found.height:,}.")
