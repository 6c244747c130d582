"""Build the one-screen summary that `roclake analyze` prints for a run."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import polars as pl

from roclake.agents import AgentOverrides
from roclake.analyze.findings.verdicts import UNKNOWN_LIMITER
from roclake.lake.reading import Run, scan_runs
from roclake.lake.tables import analysed as tables
from roclake.lake.tables.agent_rows import agents_of
from roclake.lake.tables.events import (
    API_CALLS,
    MARKERS,
    MEMORY_ALLOCATIONS,
    MEMORY_COPIES,
    TELEMETRY,
)
from roclake.lake.tables.raw import AGENTS, COUNTERS
from roclake.lake.tables.summaries import FINDINGS
from roclake.report.display_units import DisplayUnits
from roclake.report.host_overhead import host_overhead_lines
from roclake.report.kernel_labels import kernel_labels
from roclake.report.qualifiers import TEXT_QUALIFIERS, text_symbol
from roclake.report.tables import aligned, column_widths
from roclake.report.wrapping import wrap, wrap_command
from roclake.text import clipped, counted, listing, printable

HEADLINE_METRICS = {
    "OccupancyPercent": "occupancy",
    "VALUBusy": "VALU",
    "L2CacheHit": "L2 hit",
    "FETCH_SIZE": "fetched",
    "WRITE_SIZE": "written",
}
"""The metrics that summaries and comparisons show by default, each with its column heading."""
_EVENTS = (API_CALLS, MEMORY_COPIES, MEMORY_ALLOCATIONS, MARKERS, TELEMETRY)
_VALUE_COLUMNS = ("kernel_name", "agent", "metric", "value", "basis", "out_of_range")
_MIN_LABEL_WIDTH, _NEXT_STEP_LABEL_WIDTH = 18, 32
_LIMITER = "limited by"

_Block = Sequence[Sequence[str]]
"""The cells of a table: a heading row, and then a row for each of the top kernels."""


class Summary:
    def __init__(self, run: Run, display: DisplayUnits, top: int, width: int) -> None:
        self._run, self._display, self._width = run, display, width
        self._kernels = run.read(tables.KERNEL_SUMMARY)
        self._top = self._kernels.head(top).rows(named=True)
        self._status = run.read(tables.METRIC_STATUS)
        self._units = {
            (m, a): unit for m, a, unit in self._status["metric", "agent", "unit"].rows()
        }
        is_shown = pl.col("kernel_name").is_in([kernel["kernel_name"] for kernel in self._top])
        rows = run.scan(tables.KERNEL_METRICS).filter(is_shown).select(_VALUE_COLUMNS).collect()
        top_keys = {(kernel["kernel_name"], kernel["agent"]) for kernel in self._top}
        self._values = {
            (row["kernel_name"], row["agent"], row["metric"]): row
            for row in rows.iter_rows(named=True)
            if (row["kernel_name"], row["agent"]) in top_keys
        }
        self._qualifiers_shown: set[str] = set()
        verdicts = run.scan(FINDINGS).filter(rank=1).head(top).collect()
        self._verdicts = {
            (row["kernel_name"], row["agent"]): row for row in verdicts.iter_rows(named=True)
        }

    def lines(self) -> Iterator[str]:
        run = self._run.row
        facts = [
            self._archs(),
            counted(run["passes"], "pass"),
            counted(run["dispatches"], "dispatch"),
            counted(self._kernels["kernel_name"].n_unique(), "kernel"),
        ]
        yield printable(self._run.id) + ("" if run["complete"] else " (incomplete)")
        available = self._status.filter("available")["metric"].n_unique()
        if defined := self._status["metric"].n_unique():
            facts.append(f"{available:,} of {counted(defined, 'metric')} available")
        yield ", ".join(filter(None, facts))
        if not self._top:
            yield "No kernels were recorded, so there are no metrics."
            sizes = {t.name: self._run.scan(t).select(pl.len()).collect().item() for t in _EVENTS}
            if contents := [f"{name} ({size:,} rows)" for name, size in sizes.items() if size]:
                yield f"`roclake sql` can query {', '.join(contents)}."
            yield from self._host_overhead()
            return
        times, blocks = self._times(), list(self._metric_blocks())
        # A kernel has the same label in every table, so the label must fit in the widest one.
        widest = max(sum(column_widths(block)) for block in (times, *blocks))
        names = [printable(kernel["kernel_name"]) for kernel in self._top]
        room = max(_MIN_LABEL_WIDTH, self._width - widest - self._agent_width())
        labels = kernel_labels(names, room)
        yield from ("", self._table(times, [labels[name] for name in names]))
        if hidden := self._kernels.height - len(self._top):
            yield f"and {hidden:,} more: see --top, or the kernel_summary table"
        for block in blocks:
            yield from ("", self._table(block, [labels[name] for name in names]))
        yield ""
        yield from self._host_overhead()
        yield from self._next_step(kernel_labels(names, _NEXT_STEP_LABEL_WIDTH)[names[0]])
        yield from self._footer()

    def _host_overhead(self) -> Iterator[str]:
        for line in host_overhead_lines(self._run, self._kernels["total_ns"].sum(), self._display):
            yield from wrap(line, self._width)

    def _next_step(self, label: str) -> Iterator[str]:
        """Yield advice for the longest kernel, and for the first one whose limiter is unknown."""
        verdicts = list(self._verdicts.values())
        if verdicts and (first := verdicts[0])["limiter"] != UNKNOWN_LIMITER:
            yield from wrap(f"{label}: {first['evidence']}. {first['next_step']}", self._width)
        if row := next((each for each in verdicts if each["limiter"] == UNKNOWN_LIMITER), None):
            yield from wrap(f"{row['limiter']}: {row['evidence']}. {row['next_step']}", self._width)
            if row["command"]:
                yield from wrap_command(row["command"], self._width)

    def _archs(self) -> str:
        overrides = AgentOverrides((self._run.analysis_row or {}).get("arch"))
        agents = agents_of(self._run.read(AGENTS))
        archs = {overrides.apply(agents[key]).arch for key in self._kernels["agent"].unique()}
        return ", ".join(sorted(filter(None, archs)))

    def _footer(self) -> Iterator[str]:
        # No-break spaces keep each entry of the legend on one line.
        legend = (
            f"{symbol} {meaning}".replace(" ", "\u00a0")
            for key, (symbol, meaning) in TEXT_QUALIFIERS.items()
            if key in self._qualifiers_shown
        )
        yield from (
            line.replace("\u00a0", " ") for line in textwrap.wrap("   ".join(legend), self._width)
        )
        if self._status["requested"].any():
            names = self._run.scan(tables.INSTANCE_METRICS).select(pl.col("metric").unique())
            if by_instance := sorted(names.collect(engine="streaming")["metric"]):
                yield f"in instance_metrics, by coordinate: {listing(by_instance)}"
        if self._status["requested"].all():
            yield "With --only, no other metric of this run is stored."
        more = ["roclake findings"] * bool(self._verdicts)
        more += [f"roclake metrics --run {self._run.id}"] * (not self._status["available"].all())
        line = f"More: {'; '.join(more)}"
        if more:
            yield from [line] if len(line) <= self._width else ["More:", *more]

    def _times(self) -> _Block:
        def cells(kernel: dict[str, Any]) -> list[str]:
            symbol = self._symbol(kernel["basis"])
            times = [
                self._display.text(kernel[name], "ns") + symbol for name in ("total_ns", "mean_ns")
            ]
            share = self._display.text(kernel["percent"], "%")
            row = [f"{kernel['calls']:,}", *times, share]
            if verdict := self._verdicts.get((kernel["kernel_name"], kernel["agent"])):
                row.append(clipped(verdict["limiter"], 24) + self._symbol(verdict["basis"]))
            return row

        header = ["calls", "total ", "mean ", "share", *[_LIMITER] * bool(self._verdicts)]
        return [header, *map(cells, self._top)]

    def _metric_blocks(self) -> Iterator[_Block]:
        """Yield as many tables as the -m metrics need, or else one table of headline metrics."""
        requested = self._status.filter("requested")["metric"].unique(maintain_order=True)
        available = {metric for _, _, metric in self._values}
        headings = {name: name for name in requested} or HEADLINE_METRICS
        headings = {name: heading for name, heading in headings.items() if name in available}
        if not headings and requested.is_empty():
            recorded = self._run.read(COUNTERS)["counter"].unique(maintain_order=True)
            headings = {name: name for name in recorded if name in available}
        columns = [
            [f"{heading} ", *(self._value(kernel, name) for kernel in self._top)]
            for name, heading in headings.items()
        ]
        room = self._width - _MIN_LABEL_WIDTH - self._agent_width()
        while columns:
            ends = accumulate(column_widths(zip(*columns, strict=True)))
            count = max(1, sum(end <= room for end in ends))
            yield list(zip(*columns[:count], strict=True))
            columns = columns[count:] if len(requested) else []

    def _value(self, kernel: dict[str, Any], metric: str) -> str:
        row = self._values.get((kernel["kernel_name"], kernel["agent"], metric))
        if row is None or row["value"] is None:
            return "- "
        unit = self._units[metric, kernel["agent"]]
        flag = self._symbol("out_of_range") if row["out_of_range"] else ""
        return flag + self._display.text(row["value"], unit) + self._symbol(row["basis"])

    def _symbol(self, key: str | None) -> str:
        self._qualifiers_shown.add(key or "")
        return text_symbol(key)

    def _agent_width(self) -> int:
        """Return the width of the agent column, or 0 if one agent ran every kernel."""
        several = self._kernels["agent"].n_unique() > 1
        return several * (max(5, *(len(kernel["agent"]) for kernel in self._top)) + 2)

    def _table(self, block: _Block, labels: Sequence[str]) -> str:
        header, *rows = block
        keys = 2 if self._agent_width() else 1
        key_cells = [
            [label, kernel["agent"]][:keys] for label, kernel in zip(labels, self._top, strict=True)
        ]
        body = [[*first_cells, *row] for first_cells, row in zip(key_cells, rows, strict=True)]
        return aligned(
            [*["kernel", "agent"][:keys], *header],
            body,
            [False] * keys + [heading != _LIMITER for heading in header],
        )


def summary_rows(runs: Sequence[Run], display: DisplayUnits) -> pl.DataFrame:
    """Return the rows of kernel_summary, which replace the summary in CSV and JSON output."""
    rows = scan_runs(runs, tables.KERNEL_SUMMARY).collect()
    units = {column.name: column.unit for column in tables.KERNEL_SUMMARY.columns}
    return display.convert_columns(rows, units)
