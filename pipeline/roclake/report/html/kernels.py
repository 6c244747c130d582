"""The data that several sections share: a run's kernels, longest first, and their metrics."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from roclake.lake.reading import Run
from roclake.lake.tables.analysed import ANALYSES, KERNEL_METRICS, KERNEL_SUMMARY, METRIC_STATUS
from roclake.lake.tables.schema import Table
from roclake.report.html.markup import Html, absent, joined, tag
from roclake.report.html.values import Value, qualifiers_of
from roclake.report.kernel_labels import kernel_labels
from roclake.text import clipped, listing

_MAX_KERNELS = 20_000
_LABEL_WIDTH = 42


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
        agent = [" ", tag("span.quiet", kernel.agent)] * self.several_agents
        name = tag("span.kernel", kernel.label, title=kernel.name or "")
        return joined([tag("span.kernel-number", str(kernel.number)), name, *agent])

    def why_missing(self, what: str, metrics: Sequence[str]) -> Html:
        """Explain why these metrics have no values, with a command that would provide them."""
        status = self.status.filter(pl.col("metric").is_in(list(metrics)))
        if status.is_empty() and self.run.read(ANALYSES)["only"][0]:
            command = f"roclake analyze --run {self.run.id}"
            return absent(f"No {what}: the run was analysed with --only. Run", command)
        reasons = status.filter(~pl.col("available"))["reason"].drop_nulls()
        why = _shortened(reasons[0]) if len(reasons) else "the recording lacks their inputs"
        options = " ".join(f"-m {metric}" for metric in metrics)
        return absent(f"No {what}: {why}. Record with", f"roclake collect {options} -- APP")


def _shortened(reason: str) -> str:
    """Shorten a stored reason, which may list dozens of counters, and drop its closing advice."""
    if match := re.match(r"([\w, ]+) ((?:was|were) not recorded): collect", reason):
        names = match[1].split(", ")
        return f"{listing(names, 2) if len(names) > 3 else match[1]} {match[2]}"
    return clipped(reason, 240)
