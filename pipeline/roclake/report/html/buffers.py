"""The section on peak memory, the buffers and the faults that `roclake dataflow` found."""

from collections.abc import Iterator

import polars as pl

from roclake.lake.reading import Run
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.dataflow import BUFFERS, MEMORY_SUMMARY
from roclake.lake.tables.events import API_CALLS
from roclake.lake.tables.summaries import FINDINGS
from roclake.report.dataflow import first_pass, memory_label, peak_text
from roclake.report.findings import top_buffer_findings
from roclake.report.html.markup import Html, absent, joined, note, table, tag, truncation_note
from roclake.report.html.values import number_text

_TOP, _MAX_PEAKS, _MAX_BUFFERS = 10, 32, 25


def buffers(run: Run) -> Iterator[Html]:
    faults = run.scan(FINDINGS).filter(pl.col("rank").is_null()).collect()
    if faults.is_empty() and run.scan(BUFFERS).head(1).collect().is_empty():
        yield _why_empty(run)
        return
    yield from _peaks(run)
    yield from _faults(faults)
    yield from _largest(run)


def _why_empty(run: Run) -> Html:
    calls = run.scan(API_CALLS).filter(pl.col("function").str.starts_with("hip"))
    with_arguments = calls.filter(pl.col("args").list.len() > 0)
    if with_arguments.head(1).collect().is_empty():
        what = "arguments of HIP calls" if calls.head(1).collect().height else "HIP calls"
        return absent(f"No {what} were recorded. Record with", "roclake collect --hip-api -- APP")
    if run.read(ANALYSES, ["dataflow"])["dataflow"].any():
        return absent("The recorded HIP calls allocate and access no buffer.")
    return absent("The run's buffers have not been traced. Run", f"roclake dataflow --run {run.id}")


def _largest(run: Run) -> Iterator[Html]:
    rows = run.scan(BUFFERS).filter(pl.col("pass_index") == pl.min("pass_index"))
    count, processes = rows.select(pl.len(), pl.n_unique("process")).collect().row(0)
    if not count:
        return
    rows = rows.sort(-pl.col("bytes"), "buffer", nulls_last=True).head(_MAX_BUFFERS)
    cells = (
        [
            str(row["buffer"]),
            memory_label(row | {"space": row["space"] or "unknown"}, processes > 1),
            tag("code.word", f"{row['address'] % 2**64:#x}")
            if row["address"]
            else number_text(None),
            number_text(row["bytes"], "B"),
            number_text(row["lifetime_ns"], "ns"),
            number_text(row["reads"]),
            number_text(row["writes"]),
        ]
        for row in rows.collect().iter_rows(named=True)
    )
    yield tag("h3", "Buffers, largest first")
    yield table(["Buffer", "Memory", "Address", "Size", "Lifetime", "Reads", "Writes"], cells, 3)
    yield note("Reads and writes are those of copies and memsets. Kernels are not counted.")
    if count > _MAX_BUFFERS:
        yield truncation_note(_MAX_BUFFERS, count, f"roclake export buffers --run {run.id}")


def _peaks(run: Run) -> Iterator[Html]:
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


def _faults(found: pl.DataFrame) -> Iterator[Html]:
    top = top_buffer_findings(found, _TOP)
    cells = []
    for limiter, evidence, next_step in top["limiter", "evidence", "next_step"].iter_rows():
        advice = joined([tag("div", evidence), tag("div.quiet", next_step)])
        cells.append((tag("span.chip.verdict", limiter), advice))
    if cells:
        yield tag("div.findings", table(["Finding", "Evidence and next step"], cells, 2))
    else:
        yield note("No definite fault was found. The diagnostics say what could not be checked.")
    if found.height > top.height:
        yield note(f"The first {_TOP} of each kind. The table findings has all {found.height:,}.")
