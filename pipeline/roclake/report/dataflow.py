"""Format the results of tracing a run's dataflow for the terminal."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from roclake.report.findings import buffer_findings_lines
from roclake.report.wrapping import wrap_each
from roclake.text import counted
from roclake.units import format_value

_NOUNS = {"accesses": "access", "buffers": "buffer", "findings": "finding"}


def peak_text(row: dict[str, Any]) -> str:
    """Format the peak in a row of memory_summary, or its bounds if it is not known exactly."""
    lower, upper = (
        None if row[name] is None else format_value(row[name], "B")
        for name in ("least_peak_bytes", "most_peak_bytes")
    )
    if row["peak_bytes"] is not None:
        return format_value(row["peak_bytes"], "B")
    if row["least_peak_bytes"]:
        return f"{lower} to {upper}" if upper else f"at least {lower}"
    return f"at most {upper}" if upper else "unknown"


def memory_label(row: dict[str, Any], has_several_processes: bool) -> str:
    device = "" if row["device"] is None else f" on GPU {row['device']}"
    process = f", process {row['process']}" * has_several_processes
    return f"{row['space']} memory{device}{process}"


def first_pass(memory: pl.DataFrame) -> pl.DataFrame:
    return memory.filter(pl.col("pass_index") == pl.min("pass_index"))


def run_lines(
    run: dict[str, Any],
    memory: pl.DataFrame,
    findings: pl.DataFrame,
    unknowns: pl.Series,
    top: int,
    width: int,
) -> Iterator[str]:
    """Yield the summary of one run. `run` is a row of the result of `trace_runs`."""
    counts = (counted(run[name], noun) for name, noun in _NOUNS.items())
    yield f"Run {run['run_id']}"
    yield f"  {', '.join(counts)}"
    memory = first_pass(memory)
    for row in memory.head(top).iter_rows(named=True):
        label = memory_label(row, memory["process"].n_unique() > 1)
        yield f"  Peak {label}: {peak_text(row)}, from {counted(row['allocations'], 'allocation')}"
    if memory.height > top:
        yield f"  and {counted(memory.height - top, 'more row')} in memory_summary"
    yield from buffer_findings_lines(findings, top, width)
    if unknowns.len():
        yield "What could not be known"
    yield from wrap_each(unknowns, width, "  ")
