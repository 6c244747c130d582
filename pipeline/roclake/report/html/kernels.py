"""What the sections share: a run's kernels, longest first, with their labels and metrics."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from roclake.lake.reading import Run
from roclake.lake.tables.analysed import ANALYSES, KERNEL_METRICS, KERNEL_SUMMARY, METRIC_STATUS
from roclake.report.html.markup import Html, absent, joined, tag
from roclake.report.html.values import Value, doubts_of
from roclake.report.kernel_labels import kernel_labels
from roclake.text import clipped, listing

_MOST_KERNELS = 20_000
_LABEL_WIDTH = 42


@dataclass(frozen=True, eq=False)
class Kernel:
    """A row of kernel_summary."""

    place: int
    """1 for the kernel that took longest. Charts refer to a kernel by it."""
    name: str
    agent: str
    label: str
    row: dict[str, Any]

    def time(self, column: str) -> Value | None:
        if self.row[column] is None:
            return None
        partial = ("partial",) * (self.row["timed_calls"] < self.row["calls"])
        unit = "%" if column == "percent" else "ns"
        return Value(self.row[column], unit, doubts_of(self.row["basis"]) + partial)


class Kernels:
    def __init__(self, run: Run) -> None:
        self.run = run
        self.summary = run.read(KERNEL_SUMMARY)
        self.status = run.read(METRIC_STATUS)
        self.several_agents = self.summary["agent"].n_unique() > 1
        rows = self.summary.head(_MOST_KERNELS).rows(named=True)
        labels = kernel_labels((row["kernel_name"] or "" for row in rows), _LABEL_WIDTH)
        self.listed = [
            Kernel(place, row["kernel_name"], row["agent"], labels[row["kernel_name"] or ""], row)
            for place, row in enumerate(rows, 1)
        ]

    def keys(self, kernels: Sequence[Kernel]) -> pl.LazyFrame:
        """To join on kernel_name and agent, and get `place`."""
        return pl.LazyFrame(
            [(kernel.name, kernel.agent, kernel.place) for kernel in kernels],
            {"kernel_name": pl.String, "agent": pl.String, "place": pl.Int64},
            orient="row",
        )

    def values(
        self, kernels: Sequence[Kernel], metrics: Iterable[str]
    ) -> dict[tuple[int, str], Value]:
        """By place and metric. An undefined value is left out."""
        rows = (
            self.run.scan(KERNEL_METRICS)
            .filter(pl.col("metric").is_in(list(metrics)), pl.col("value").is_finite())
            .join(self.keys(kernels), on=["kernel_name", "agent"])
            .join(self.status.lazy().select("metric", "agent", "unit"), on=["metric", "agent"])
            .select("place", "metric", "value", "unit", "basis", "out_of_range")
            .collect(engine="streaming")
        )
        return {
            (place, metric): Value(value, unit, doubts_of(basis, outside))
            for place, metric, value, unit, basis, outside in rows.iter_rows()
        }

    def heading(self, kernel: Kernel) -> Html:
        agent = [" ", tag("span.quiet", kernel.agent)] * self.several_agents
        name = tag("span.kernel", kernel.label, title=kernel.name or "")
        return joined([tag("span.place", str(kernel.place)), name, *agent])

    def lacking(self, what: str, metrics: Sequence[str]) -> Html:
        """Why these metrics have no values, and what would give them some."""
        if not self.listed:
            return no_kernels()
        own = self.status.filter(pl.col("metric").is_in(list(metrics)))
        if own.is_empty() and self.run.read(ANALYSES)["only"][0]:
            again = f"roclake analyze --run {self.run.id}"
            return absent(f"No {what}: the run was analysed with --only. Run", again)
        reasons = own.filter(~pl.col("available"))["reason"].drop_nulls()
        why = _brief(reasons[0]) if len(reasons) else "the recording does not give them"
        options = " ".join(f"-m {metric}" for metric in metrics)
        return absent(f"No {what}: {why}. Record with", f"roclake collect {options} -- APP")


def _brief(reason: str) -> str:
    """A reason may list dozens of counters, and ends in advice that the command replaces."""
    if match := re.match(r"([\w, ]+) ((?:was|were) not recorded): collect", reason):
        names = match[1].split(", ")
        return f"{listing(names, 2) if len(names) > 3 else match[1]} {match[2]}"
    return clipped(reason, 240)


def no_kernels() -> Html:
    return absent("No kernels were recorded. Record some with", "roclake collect -- APP")
