"""Each option of a selection, as a filter on the rows of dispatch_summary."""

from collections.abc import Sequence
from functools import cached_property

import polars as pl

from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.ranges.metrics import dispatches_in, memberships, range_names
from roclake.analyze.selection.criteria import Interval, Period, Selection, ranges_matching
from roclake.analyze.tables.dispatch_summary import dispatch_summary
from roclake.lake.tables.raw import PROCESS_STRIDE


class Candidates:
    """One run's dispatches. Each table is read only if an option needs it."""

    def __init__(self, compiled: Compiled) -> None:
        self._compiled, self._metadata = compiled, compiled.metadata

    @cached_property
    def summary(self) -> pl.DataFrame:
        return dispatch_summary(self._metadata, self._compiled.order)

    @cached_property
    def kernel_names(self) -> list[str]:
        return self._metadata.dispatch_index["kernel_name"].unique(maintain_order=True).to_list()

    @cached_property
    def range_names(self) -> list[str]:
        return range_names(self._metadata.run)

    @property
    def agents(self) -> list[str]:
        return list(self._metadata.dispatch_counts)

    def masks(self, selection: Selection) -> dict[str, pl.Series]:
        """Return, for each option that is given, which rows of the dispatch index match it."""
        index, dispatch = self._metadata.dispatch_index, pl.col("dispatch")
        tests: dict[str, tuple[pl.DataFrame, pl.Expr]] = {}
        if selection.kernels:
            names = kernels_matching(selection.kernels, self.kernel_names)
            tests["--kernel"] = index, pl.col("kernel_name").is_in(names)
        if selection.dispatches:
            tests["--dispatch"] = index, is_within(dispatch, selection.dispatches)
        if selection.skip:
            tests["--skip"] = self.launch_numbers, pl.col("number") > min(selection.skip, 2**32)
        if selection.agents:
            keys = agents_matching(selection.agents, self.agents)
            tests["--agent"] = index, pl.col("agent").is_in(keys)
        if selection.ranks:
            tests["--rank"] = self.summary, is_within(pl.col("rank"), selection.ranks)
        if selection.ranges:
            names = ranges_matching(selection.ranges, self.range_names)
            members = dispatches_in(memberships(self._compiled), pl.Series(names, dtype=pl.String))
            tests["--range"] = index, dispatch.is_in(members.implode())
        if selection.periods:
            tests["--between"] = self.starts, pl.any_horizontal(map(_starts_in, selection.periods))
        return {
            flag: rows.select(test.fill_null(False)).to_series()
            for flag, (rows, test) in tests.items()
        }

    @cached_property
    def launch_numbers(self) -> pl.DataFrame:
        """Number each kernel's launches from 1, for each process and GPU.

        A pass may lack some launches, so the highest number that any pass gives is the true one.
        """
        series = ("kernel_name", "agent", "process", "pass_index")
        number = pl.int_range(1, pl.len() + 1).over(series, order_by=("dispatch_id", "dispatch"))
        return self._metadata.read_dispatches(
            lambda rows: (
                rows.select("dispatch", number=number)
                .group_by("dispatch")
                .agg(pl.max("number"))
                .sort("dispatch")
            )
        )

    @cached_property
    def starts(self) -> pl.DataFrame:
        """Return `start_ns`, and `offset_ns` from the first start on the same clock."""
        process = pl.col("dispatch") // PROCESS_STRIDE
        clocks = self._metadata.read_dispatches(
            lambda rows: (
                rows.filter(pl.col("start_ns") > 0)
                .group_by("pass_index", "host", process=process)
                .agg(origin=pl.min("start_ns"))
            )
        )
        # Processes of unknown host may have run on different machines.
        clock = ("pass_index", "host", pl.when(pl.col("host").is_null()).then("process"))
        clocks = clocks.with_columns(pl.min("origin").over(clock)).drop("host")
        rows = self.summary.select("pass_index", "start_ns", process=process)
        rows = rows.join(clocks, ["pass_index", "process"], "left", maintain_order="left")
        return rows.select("start_ns", offset_ns=pl.col("start_ns") - pl.col("origin"))


def kernels_matching(texts: Sequence[str], names: Sequence[str]) -> list[str]:
    return [name for name in names if any(text in name for text in texts)]


def agents_matching(texts: Sequence[str], keys: Sequence[str]) -> list[str]:
    """`gpu0`, or just `0`, matches that GPU on every host. A host's name matches all its GPUs."""
    names = {*texts, *(f"gpu{text}" for text in texts)}
    return [key for key in keys if names.intersection((key, *key.rsplit("/", 1)))]


def is_within(number: pl.Expr, intervals: Sequence[Interval]) -> pl.Expr:
    """Test by binary search, as there may be thousands of `intervals`, ascending and disjoint."""
    firsts = pl.lit(pl.Series([each.first for each in intervals], dtype=pl.Int64))
    lasts = pl.lit(pl.Series([-1, *(each.last for each in intervals)], dtype=pl.Int64))
    number = number.cast(pl.Int64)
    return number <= lasts.gather(firsts.search_sorted(number, "right"))


def _starts_in(period: Period) -> pl.Expr:
    start = pl.col("offset_ns" if period.is_relative else "start_ns")
    return start.is_between(period.start_ns, period.end_ns, closed="left")
