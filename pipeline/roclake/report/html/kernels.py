"""The data that several sections share: a run's kernels, longest first, and their metrics."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from roclake.kernel_labels import kernel_labels
from roclake.lake.reading import Run
from roclake.lake.tables.analysed import ANALYSES, KERNEL_METRICS, KERNEL_SUMMARY, METRIC_STATUS
from roclake.lake.tables.instructions import HOT_INSTRUCTIONS
from roclake.lake.tables.raw import AGENTS
from roclake.lake.tables.schema import Table
from roclake.report.html.gpu_colours import GpuColours
from roclake.report.html.markup import Absent, Html, absent, joined, tag
from roclake.report.html.values import Value, qualifiers_of
from roclake.text import clipped, listing

_MAX_KERNELS = 20_000
_LABEL_WIDTH = 42
_NOT_RECORDED = re.compile(r"[\w, ]+ (was|were) not recorded: collect")


@dataclass(frozen=True, eq=False)
class Kernel:
    """One row of kernel_summary, with the number and label that the page shows for it."""

    number: int
    """The kernel's position by total time, from 1. Charts refer to a kernel by this number."""
    name: str
    agent: str
    label: str
    row: dict[str, Any]

    def time(self, column: str) -> Value | None:
        if self.row[column] is None:
            return None
        partial = ("partial",) * (self.row["timed_calls"] < self.row["calls"])
        unit = "%" if column == "percent" else "ns"
        return Value(self.row[column], unit, qualifiers_of(self.row["basis"]) + partial)


class Kernels:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.summary = run.read(KERNEL_SUMMARY)
        self.status = run.read(METRIC_STATUS)
        self.colours = GpuColours(run)
        self.several_agents = self.summary["agent"].n_unique() > 1
        rows = self.summary.head(_MAX_KERNELS).rows(named=True)
        labels = kernel_labels((row["kernel_name"] or "" for row in rows), _LABEL_WIDTH)
        self.listed = [
            Kernel(number, row["kernel_name"], row["agent"], labels[row["kernel_name"] or ""], row)
            for number, row in enumerate(rows, 1)
        ]

    def scan(self, table: Table, kernels: Sequence[Kernel]) -> pl.LazyFrame:
        """Return a table's rows for these kernels, with a column `kernel_number`."""
        numbers = pl.LazyFrame(
            [(kernel.name, kernel.agent, kernel.number) for kernel in kernels],
            {"kernel_name": pl.String, "agent": pl.String, "kernel_number": pl.Int64},
            orient="row",
        )
        return self.run.scan(table).join(numbers, on=["kernel_name", "agent"])

    def values(
        self, kernels: Sequence[Kernel], metrics: Iterable[str]
    ) -> dict[tuple[int, str], Value]:
        """Return the finite values of these metrics, keyed by kernel number and metric."""
        rows = (
            self.scan(KERNEL_METRICS, kernels)
            .filter(pl.col("metric").is_in(list(metrics)), pl.col("value").is_finite())
            .join(self.status.lazy().select("metric", "agent", "unit"), on=["metric", "agent"])
            .select("kernel_number", "metric", "value", "unit", "basis", "out_of_range")
            .collect(engine="streaming")
        )
        return {
            (number, metric): Value(value, unit, qualifiers_of(basis, out_of_range))
            for number, metric, value, unit, basis, out_of_range in rows.iter_rows()
        }

    def heading(self, kernel: Kernel) -> Html:
        agent = [" ", self.colours.label(kernel.agent)] * self.several_agents
        name = tag("span.kernel", kernel.label, title=kernel.name or "")
        return joined([tag("span.kernel-number", str(kernel.number)), name, *agent])

    def why_none(self) -> Absent:
        """Explain why the run has no kernels."""
        if self.run.row["dispatches"]:
            return absent("The analysis has none of the run's dispatches.")
        if self.run.scan(HOT_INSTRUCTIONS).select(pl.len()).collect().item():
            why = "The recording has sampled or traced instructions, but no kernel trace. Add"
            return absent(f"{why} this to its rocprofv3 command:", "--kernel-trace")
        return absent("No kernels were recorded. Record some with", "roclake collect -- APP")

    def by_cause(self, metrics: Iterable[str]) -> list[list[str]]:
        """Group metrics that have no values, so that one explanation is true of each group."""
        reasons = dict(self.status["metric", "reason"].rows())
        groups: dict[str | None, list[str]] = {}
        for metric in metrics:
            reason = reasons.get(metric, "undefined")
            cause = "not recorded" if _NOT_RECORDED.match(reason or "") else reason
            groups.setdefault(cause, []).append(metric)
        return list(groups.values())

    def why_missing(self, what: str, metrics: Sequence[str]) -> Absent:
        """Explain why these metrics have no values, with a command if one would provide them."""
        used = pl.col("agent").is_in(self.summary["agent"].implode())
        status = self.status.filter(used, pl.col("metric").is_in(list(metrics)))
        if status.is_empty() and self.run.read(ANALYSES)["only"][0]:
            command = f"roclake analyze --run {self.run.id} --no-only"
            return absent(f"No {what}: the run was analysed with --only. Run", command)
        if status.is_empty():
            archs = self.run.read(AGENTS).filter(used)["arch"].drop_nulls().unique().sort()
            if archs.is_empty():
                why = "the GPU's architecture was not recorded. Supply it with"
                return absent(
                    f"No {what}: {why}", f"roclake analyze --run {self.run.id} --arch GFX"
                )
            return absent(f"No {what}: the catalogue has no {metrics[0]} for {listing(archs)}.")
        lacking = dict(status.remove("available").drop_nulls("reason")["metric", "reason"].rows())
        reasons = {name: lacking[name] for name in metrics if name in lacking}
        if not reasons:
            return absent(f"No {what}: the longest kernels have no value of {listing(metrics, 2)}.")
        wanted = [name for name, reason in reasons.items() if _NOT_RECORDED.match(reason)]
        if not wanted:
            return absent(f"No {what}: {clipped(next(iter(reasons.values())), 300)}.")
        why, options = _shortened(reasons[wanted[0]]), " ".join(f"-m {name}" for name in wanted)
        return absent(f"No {what}: {why}. Record with", f"roclake collect {options} -- APP")


def _shortened(reason: str) -> str:
    """Shorten a reason that lists missing counters, and drop its closing advice."""
    counters, _, verb = reason.partition(" not recorded")[0].rpartition(" ")
    names = counters.split(", ")
    return f"{listing(names, 2) if len(names) > 3 else counters} {verb} not recorded"
