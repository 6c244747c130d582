"""Build the one-screen summary that `roclake analyze` prints for a run."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import accumulate

import polars as pl

from roclake.agents import AgentOverrides
from roclake.analyze.categories import COMMUNICATION
from roclake.analyze.findings.verdicts import UNKNOWN_LIMITER
from roclake.analyze.tables.metric_status import count_metrics
from roclake.kernel_labels import kernel_labels
from roclake.lake.reading import Run, scan_runs
from roclake.lake.tables import analysed as tables
from roclake.lake.tables.agent_rows import agents_of
from roclake.lake.tables.instructions import HOT_INSTRUCTIONS
from roclake.lake.tables.raw import AGENTS, COUNTERS, MULTIPLEXED, PASSES
from roclake.lake.tables.registry import TABLES
from roclake.lake.tables.summaries import FINDINGS
from roclake.lake.unknown_hosts import as_analysed
from roclake.report.breakdown.section import View
from roclake.report.breakdown.sections import section_lines, sections
from roclake.report.display_units import DisplayUnits
from roclake.report.host_overhead import host_overhead_lines
from roclake.report.main_pass import main_pass
from roclake.report.qualifiers import TEXT_QUALIFIERS, text_symbol
from roclake.report.tables import aligned, column_widths
from roclake.report.wrapping import wrap, wrap_command, wrap_each
from roclake.text import clipped, counted, listing, printable

HEADLINE_METRICS = {
    "OccupancyPercent": "occupancy",
    "VALUBusy": "VALU",
    "L2CacheHit": "L2 hit",
    "FETCH_SIZE": "fetched",
    "WRITE_SIZE": "written",
}
"""The metrics that summaries and comparisons show by default, each with its column heading."""
_EVENT_TABLES = ("api_calls", "memory_copies", "memory_allocations", "markers", "telemetry")
_KEYS = ["kernel_name", "agent"]
_MIN_LABEL_WIDTH, _NEXT_STEP_LABEL_WIDTH = 18, 32
_LIMITER = "limited by"
_MULTIPLEXING = "Counter groups took turns, so each metric comes from only some of the launches."

_Column = list[str]
"""A column of a table: its heading, and then a cell for each of the top kernels."""


class Summary:
    def __init__(self, run: Run, display: DisplayUnits, top: int, width: int) -> None:
        self._run, self._display, self._width = as_analysed(run), display, width
        self._kernels = run.read(tables.KERNEL_SUMMARY)
        self._max_rows = top
        self._top = self._kernels.head(top)
        self._status = run.read(tables.METRIC_STATUS)
        verdicts = run.scan(FINDINGS).filter(rank=1).head(top).collect()
        self._verdicts = verdicts.rows_by_key(_KEYS, named=True, unique=True)
        self._qualifiers_shown: set[str | None] = set()
        self._is_multiplexed = MULTIPLEXED in run.read(PASSES)["name"]

    def lines(self) -> Iterator[str]:
        run = self._run.row
        facts = [
            self._archs(),
            counted(run["passes"], "pass") + " (multiplexed)" * self._is_multiplexed,
            counted(int(main_pass(self._kernels)["calls"].sum()), "dispatch"),
            counted(self._kernels["kernel_name"].n_unique(), "kernel"),
        ]
        yield printable(self._run.id) + ("" if run["complete"] else " (incomplete)")
        available, defined = count_metrics(self._status)
        if defined:
            facts.append(f"{available:,} of {counted(defined, 'metric')} available")
        yield ", ".join(filter(None, facts))
        if self._top.is_empty():
            sampled = list(self._hottest_instruction())
            what = "kernel trace was" if sampled else "kernels were"
            yield from (f"No {what} recorded, so there are no metrics.", *sampled)
            scans = {name: self._run.scan(TABLES[name]) for name in _EVENT_TABLES}
            sizes = {name: rows.select(pl.len()).collect().item() for name, rows in scans.items()}
            if contents := [f"{name} ({counted(n, 'row')})" for name, n in sizes.items() if n]:
                yield f"`roclake sql` can query {', '.join(contents)}."
            yield from self._host_overhead()
            return
        agents = [["agent", *self._top["agent"]]] if self._kernels["agent"].n_unique() > 1 else []
        room = self._width - _width(agents)
        times, blocks = self._times(), list(self._metric_blocks(room - _MIN_LABEL_WIDTH))
        # A kernel has the same label in every table, so the label must fit in the widest one.
        room -= max(map(_width, (times, *blocks)))
        names = [printable(name) for name in self._top["kernel_name"]]
        labels = kernel_labels(names, max(_MIN_LABEL_WIDTH, room))
        keys = [["kernel", *(labels[name] for name in names)], *agents]
        yield from ("", _table(keys, times))
        if hidden := self._kernels.height - self._top.height:
            yield f"and {hidden:,} more: see --top, or the kernel_summary table"
        for block in blocks:
            yield from ("", _table(keys, block))
        yield ""
        if blocks and self._is_multiplexed:
            yield from wrap(_MULTIPLEXING, self._width)
        yield from self._breakdown()
        yield from self._host_overhead()
        yield from self._hottest_instruction()
        yield from self._next_step(kernel_labels(names, _NEXT_STEP_LABEL_WIDTH)[names[0]])
        yield from self._footer()

    def _breakdown(self) -> Iterator[str]:
        if not self._run.row["samples"]:
            for section in sections(View(self._run, self._display, self._max_rows), brief=True):
                yield from (*section_lines(section, self._width), "")

    def _host_overhead(self) -> Iterator[str]:
        kernel_time = main_pass(self._kernels)["total_ns"].sum()
        lines = host_overhead_lines(self._run, kernel_time, self._display)
        yield from wrap_each(lines, self._width)

    def _hottest_instruction(self) -> Iterator[str]:
        for row in self._run.scan(HOT_INSTRUCTIONS).head(1).collect().iter_rows(named=True):
            name = printable(row["kernel_name"] or "")
            kernel = kernel_labels([name], _NEXT_STEP_LABEL_WIDTH)[name] or "unnamed kernels"
            weight = "traced cycles" if row["samples"] is None else "PC samples"
            instruction = printable(row["instruction"] or "not decoded")
            yield from wrap(
                f"Hottest instruction: {instruction}, with {row['share'] or 0:.1%} of the {weight} "
                f"of {kernel}. `roclake kernel` shows more.",
                self._width,
            )

    def _next_step(self, label: str) -> Iterator[str]:
        """Yield advice for the longest kernel, and for the first one whose limiter is unknown."""
        verdicts = list(self._verdicts.values())
        if verdicts and (first := verdicts[0])["limiter"] != UNKNOWN_LIMITER:
            yield from wrap(f"{label}: {first['evidence']}. {first['next_step']}", self._width)
            if first["limiter"] == COMMUNICATION:
                return  # Counters would say nothing about what takes the most time.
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
        for line in textwrap.wrap("   ".join(legend), self._width):
            yield line.replace("\u00a0", " ")
        if self._status["requested"].any():
            names = self._run.scan(tables.INSTANCE_METRICS).select(pl.col("metric").unique())
            if by_instance := sorted(names.collect(engine="streaming")["metric"]):
                yield f"in instance_metrics, by coordinate: {listing(by_instance)}"
        if self._status["requested"].all():
            yield "With --only, no other metric of this run is stored."
        more = ["roclake breakdown"] * (not self._run.row["samples"])
        more += ["roclake findings"] * bool(self._verdicts)
        more += [f"roclake metrics --run {self._run.id}"] * (not self._status["available"].all())
        line = f"More: {'; '.join(more)}"
        if more:
            yield from [line] if len(line) <= self._width else ["More:", *more]

    def _times(self) -> list[_Column]:
        rows = [["calls", "total ", "mean ", "share", *[_LIMITER] * bool(self._verdicts)]]
        for kernel in self._top.iter_rows(named=True):
            symbol, text = self._symbol(kernel["basis"]), self._display.text
            is_partial = 0 < kernel["timed_calls"] < kernel["calls"]
            on_total = (self._symbol("partial") + symbol).strip() if is_partial else symbol
            times = (
                text(kernel["total_ns"], "ns") + on_total,
                text(kernel["mean_ns"], "ns") + symbol,
            )
            rows.append([f"{kernel['calls']:,}", *times, text(kernel["percent"], "%")])
            if verdict := self._verdicts.get((kernel["kernel_name"], kernel["agent"])):
                rows[-1].append(clipped(verdict["limiter"], 24) + self._symbol(verdict["basis"]))
        return [list(column) for column in zip(*rows, strict=True)]

    def _metric_blocks(self, room: int) -> Iterator[list[_Column]]:
        """Yield as many tables as the -m metrics need, or else one table of headline metrics."""
        values = (
            self._run.scan(tables.KERNEL_METRICS)
            .filter(pl.col("kernel_name").is_in(self._top["kernel_name"].to_list()))
            .select(*_KEYS, "metric", "value", "basis", "out_of_range")
            .collect()
            .join(self._top, on=_KEYS, how="semi")
            .join(self._status["metric", "agent", "unit"], on=["metric", "agent"])
        )
        requested = self._status.filter("requested")["metric"].unique(maintain_order=True)
        available = set(values["metric"])
        headings = {name: name for name in requested} or HEADLINE_METRICS
        headings = {name: heading for name, heading in headings.items() if name in available}
        if not headings and requested.is_empty():
            recorded = self._run.read(COUNTERS)["counter"].unique(maintain_order=True)
            headings = {name: name for name in recorded if name in available}
        columns = [[f"{text} ", *self._cells(values, name)] for name, text in headings.items()]
        while columns:
            ends = accumulate(_width([column]) for column in columns)
            count = max(1, sum(end <= room for end in ends))
            yield columns[:count]
            columns = columns[count:] if len(requested) else []

    def _cells(self, values: pl.DataFrame, metric: str) -> Iterator[str]:
        cells = {}
        for row in values.filter(metric=metric).drop_nulls("value").iter_rows(named=True):
            flag = self._symbol("out_of_range") if row["out_of_range"] else ""
            text = self._display.text(row["value"], row["unit"])
            cells[row["kernel_name"], row["agent"]] = flag + text + self._symbol(row["basis"])
        return (cells.get(key, "- ") for key in self._top[_KEYS].iter_rows())

    def _symbol(self, key: str | None) -> str:
        self._qualifiers_shown.add(key)
        return text_symbol(key)


def _width(columns: list[_Column]) -> int:
    return sum(column_widths(zip(*columns, strict=True)))


def _table(keys: list[_Column], columns: list[_Column]) -> str:
    header, *rows = zip(*keys, *columns, strict=True)
    return aligned(header, rows, [False] * len(keys) + [each[0] != _LIMITER for each in columns])


def summary_rows(runs: Sequence[Run], display: DisplayUnits) -> pl.DataFrame:
    """Return the rows of kernel_summary, which replace the summary in CSV and JSON output."""
    rows = scan_runs(runs, tables.KERNEL_SUMMARY).collect()
    return display.convert_table(rows, tables.KERNEL_SUMMARY)
