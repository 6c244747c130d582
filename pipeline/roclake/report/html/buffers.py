"""The section on peak memory and the buffer faults that `roclake dataflow` found."""

from collections.abc import Iterator

import polars as pl

from roclake.lake.reading import Run
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.dataflow import MEMORY_SUMMARY
from roclake.lake.tables.summaries import FINDINGS
from roclake.report.dataflow import first_pass, memory_label, peak_text
from roclake.report.findings import top_buffer_findings
from roclake.report.html.markup import Html, joined, note, table, tag
from roclake.report.html.values import number_text

_TOP, _MAX_PEAKS = 10, 32


def is_traced(run: Run) -> bool:
    return bool(run.read(ANALYSES, ["dataflow"])["dataflow"].any())


def buffers(run: Run) -> Iterator[Html]:
    memory = first_pass(run.read(MEMORY_SUMMARY))
    several_processes = memory["process"].n_unique() > 1
    peaks = [
        (memory_label(row, several_processes), number_text(row["allocations"]), peak_text(row))
        for row in memory.head(_MAX_PEAKS).iter_rows(named=True)
    ]
    if peaks:
        yield table(["Memory", "Allocations", "Peak"], peaks)
    if memory.height > _MAX_PEAKS:
        yield note(f"The first {_MAX_PEAKS} rows. The table memory_summary has the others.")
    found = run.scan(FINDINGS).filter(pl.col("rank").is_null()).collect()
    top = top_buffer_findings(found, _TOP)
    cells = []
    for limiter, evidence, next_step in top["limiter", "evidence", "next_step"].iter_rows():
        advice = joined([tag("div", evidence), tag("div.quiet", next_step)])
        cells.append((tag("span.chip.verdict", limiter), advice))
    if cells:
        yield table(["Finding", "Evidence and next step"], cells, 2)
    else:
        yield note("No definite fault was found. The diagnostics say what could not be checked.")
    if found.height > top.height:
        yield note(f"The first {_TOP} of each kind. The table findings has all {found.height:,}.")
