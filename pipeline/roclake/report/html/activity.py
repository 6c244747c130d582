"""The section on time outside the kernels: API calls, copies, idle GPUs and marker ranges."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from roclake.lake.reading import Run
from roclake.lake.tables.analysed import DIAGNOSTICS
from roclake.lake.tables.events import API_CALLS, MEMORY_COPIES
from roclake.lake.tables.raw import DISPATCHES
from roclake.lake.tables.schema import Table
from roclake.lake.tables.summaries import AGENT_SUMMARY, API_SUMMARY, COPY_SUMMARY, RANGE_SUMMARY
from roclake.report.html.gpu_colours import GpuColours
from roclake.report.html.markup import Html, absent, bar, joined, table, tag, truncation_note
from roclake.report.html.values import number_text, qualifier_tags
from roclake.text import clipped

_MAX_ROWS = 16
_TIMES = {"total_ns": "Total", "mean_ns": "Mean", "max_ns": "Longest"}
_API = {"function": "Function", "domain": "Domain", "percent": "Share of domain", "calls": "Calls"}
_API |= _TIMES | {"blocking_ns": "Blocking", "errors": "Errors"}
_COPIES = {"direction": "Direction", "copies": "Copies", "bytes": "Size"}
_COPIES |= _TIMES | {"bandwidth": "Bandwidth"}
_AGENTS = {
    "agent": "GPU",
    "busy_percent": "Busy",
    "span_ns": "Span",
    "idle_ns": "Idle",
    "launch_latency_ns": "Launch latency",
    "copy_ns": "Copying",
    "overlap_ns": "Overlap",
    "energy_j": "Energy",
    "mean_power_w": "Mean power",
}
_RANGES = {
    "range": "Range",
    "ranges": "Entered",
    "total_ns": "Host time",
    "dispatches": "Dispatches",
    "kernel_ns": "Kernel time",
}
_FROM_KERNELS = {"busy_percent", "span_ns", "idle_ns", "overlap_ns", "kernel_ns"}


def activity(run: Run, colours: GpuColours) -> Iterator[Html]:
    calls = _summary_table(run, API_SUMMARY, "API calls", _API, colours)
    copies = _summary_table(run, COPY_SUMMARY, "Copies", _COPIES, colours)
    yield from (*calls, *copies)
    yield from _summary_table(run, AGENT_SUMMARY, "GPUs", _AGENTS, colours)
    yield from _summary_table(run, RANGE_SUMMARY, "Marker ranges", _RANGES, colours)
    if not calls:
        yield _why_empty(run, API_CALLS, "API calls")
    if not copies:
        yield _why_empty(run, MEMORY_COPIES, "copies")


def _kernel_qualifiers(run: Run, passes: pl.Series) -> tuple[str, ...]:
    """Return the qualifiers that apply to a sum of the kernel times of these passes."""
    dispatches = run.scan(DISPATCHES).filter(pl.col("pass_index").is_in(passes.unique().implode()))
    flags = dispatches.select(
        cross_pass=(pl.col("timing") == "mean").any(), partial=pl.col("duration_ns").is_null().any()
    )
    applies = flags.collect().row(0, named=True)
    # The analysis also leaves out the times that cannot be true.
    applies["partial"] |= run.read(DIAGNOSTICS).filter(code="impossible_times").height > 0
    return tuple(key for key in applies if applies[key])


def _why_empty(run: Run, raw: Table, what: str) -> Html:
    if run.scan(raw).select(pl.len()).collect().item():
        command = f"roclake analyze --run {run.id}"
        return absent(f"The run's analysis has no summary of its {what}. Run", command)
    if raw is MEMORY_COPIES and run.scan(API_CALLS).select(pl.len()).collect().item():
        return absent(
            "The recording has no copies: the program made none, or they were not traced."
        )
    return absent(f"No {what} were recorded. Record with", "roclake collect --hip-api -- APP")


def _summary_table(
    run: Run, source: Table, title: str, headings: Mapping[str, str], colours: GpuColours
) -> list[Html]:
    rows = run.read(source)
    if rows.is_empty():
        return []
    if "total_ns" in rows:
        rows = rows.sort("total_ns", descending=True, nulls_last=True, maintain_order=True)
    units = {column.name: column.unit for column in source.columns}
    names = [name for name in headings if rows[name].count()]
    passes = rows["pass_index"].drop_nulls()
    qualifiers = _kernel_qualifiers(run, passes) if _FROM_KERNELS.intersection(names) else ()

    def cell(name: str, row: Mapping[str, Any]) -> str:
        value = row[name]
        if name == "agent" and value:
            return colours.label(value)
        if isinstance(value, str):
            return tag("span", clipped(value), title=value)
        applicable = qualifiers if name in _FROM_KERNELS and value is not None else ()
        text = joined([number_text(value, units[name]), qualifier_tags(applicable)])
        if units[name] != "%":
            return text
        return tag("div", bar(value, text), style=colours.style(row.get("agent")))

    body = ([cell(name, row) for name in names] for row in rows.head(_MAX_ROWS).rows(named=True))
    text_columns = sum(rows.schema[name] == pl.String for name in names)
    where = [tag("span.quiet", f" in pass {passes[0]}")] if passes.n_unique() == 1 else []
    parts = [tag("h3", title, *where), table([headings[n] for n in names], body, text_columns)]
    if rows.height > _MAX_ROWS:
        command = f"roclake export {source.name} --run {run.id}"
        parts.append(truncation_note(_MAX_ROWS, rows.height, command))
    return parts
