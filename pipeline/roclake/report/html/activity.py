"""Where the time around the kernels went: API calls, copies, idle GPUs and marker ranges."""

from collections.abc import Iterator, Mapping

import polars as pl

from roclake.lake.reading import Run
from roclake.lake.tables.events import API_CALLS, MEMORY_COPIES
from roclake.lake.tables.raw import DISPATCHES
from roclake.lake.tables.schema import Table
from roclake.lake.tables.summaries import AGENT_SUMMARY, API_SUMMARY, COPY_SUMMARY, RANGE_SUMMARY
from roclake.report.html.markup import Html, absent, bar, joined, note, table, tag
from roclake.report.html.values import marks, shown
from roclake.text import clipped

_MOST_ROWS = 16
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


def activity(run: Run) -> Iterator[Html]:
    yield from _summed(run, API_SUMMARY, "API calls", _API) or [_why(run, API_CALLS, "API calls")]
    yield from _summed(run, COPY_SUMMARY, "Copies", _COPIES) or [_why(run, MEMORY_COPIES, "copies")]
    yield from _summed(run, AGENT_SUMMARY, "GPUs", _AGENTS)
    yield from _summed(run, RANGE_SUMMARY, "Marker ranges", _RANGES)


def _kernel_doubts(run: Run, passes: pl.Series) -> tuple[str, ...]:
    """What makes a sum of these passes' kernel times inexact."""
    launches = run.scan(DISPATCHES).filter(pl.col("pass_index").is_in(passes.unique().implode()))
    holds = launches.select(
        cross_pass=(pl.col("timing") == "mean").any(), partial=pl.col("duration_ns").is_null().any()
    )
    return tuple(doubt for doubt, held in holds.collect().row(0, named=True).items() if held)


def _why(run: Run, raw: Table, what: str) -> Html:
    if run.scan(raw).select(pl.len()).collect().item():
        again = f"roclake analyze --run {run.id}"
        return absent(f"The run's analysis does not sum up its {what}. Run", again)
    return absent(f"No {what} were recorded. Record with", "roclake collect --hip-api -- APP")


def _summed(run: Run, source: Table, title: str, headings: Mapping[str, str]) -> list[Html]:
    rows = run.read(source)
    if rows.is_empty():
        return []
    if "total_ns" in rows:
        rows = rows.sort("total_ns", descending=True, nulls_last=True, maintain_order=True)
    units = {column.name: column.unit for column in source.columns}
    names = [name for name in headings if rows[name].count()]
    passes = rows["pass_index"].drop_nulls()
    doubts = _kernel_doubts(run, passes) if _FROM_KERNELS.intersection(names) else ()

    def cell(name: str, value: str | float | None) -> str:
        if isinstance(value, str):
            return tag("span", clipped(value), title=value)
        own = doubts if name in _FROM_KERNELS and value is not None else ()
        text = joined([shown(value, units[name]), marks(own)])
        return bar(value, text) if units[name] == "%" else text

    body = (list(map(cell, names, row)) for row in rows.select(names).head(_MOST_ROWS).iter_rows())
    texts = sum(rows.schema[name] == pl.String for name in names)
    where = [tag("span.quiet", f" in pass {passes[0]}")] if passes.n_unique() == 1 else []
    parts = [tag("h3", title, *where), table([headings[name] for name in names], body, texts)]
    if rows.height > _MOST_ROWS:
        rest = tag("code", f"roclake export {source.name} --run {run.id}")
        parts.append(note(f"The first {_MOST_ROWS} of {rows.height:,}. For all, run ", rest))
    return parts
