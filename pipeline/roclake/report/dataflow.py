"""What the tracer found in a run, for reading."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from roclake.report.findings import buffer_findings_lines, folded
from roclake.text import counted
from roclake.units import format_value


def peak_text(row: dict[str, Any]) -> str:
    """For a row of memory_summary."""
    least, most = (
        None if row[name] is None else _size(row[name])
        for name in ("least_peak_bytes", "most_peak_bytes")
    )
    if row["peak_bytes"] is not None:
        return _size(row["peak_bytes"])
    if row["least_peak_bytes"]:
        return f"{least} to {most}" if most else f"at least {least}"
    return f"at most {most}" if most else "unknown"


def _size(size: int) -> str:
    unit = next((u for n, u in ((30, "GiB"), (20, "MiB"), (10, "KiB")) if size >= 2**n), "B")
    return format_value(size, "B", unit)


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
    """`run` is a row that `trace_runs` returns."""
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
    for message in unknowns:
        yield from folded(message, width, "  ")


_NOUNS = {"accesses": "access", "buffers": "buffer", "findings": "finding"}
