"""Computes the tables that give the GPU time of ranges and operators."""

import polars as pl

from roclake.analyze.ranges.gemms import gemm_summary
from roclake.analyze.ranges.membership import RangeMembership
from roclake.analyze.ranges.placement import ASSIGNMENTS
from roclake.analyze.ranges.tree import AMOUNTS, range_instances, range_tree
from roclake.analyze.timeline.intervals import END, START
from roclake.analyze.timeline.operations import IS_KERNEL
from roclake.lake.tables.events import MARKERS

_METHODS = ASSIGNMENTS.categories.to_list()
_SELF_TIME = pl.col("self_kernel_ns") + pl.col("self_copy_ns")


class RangeSummaries:
    def __init__(self, membership: RangeMembership, is_selected: pl.Series | None) -> None:
        """`is_selected` says which of the timeline's operations count, if not all do."""
        self._membership = membership
        rows, duration = membership.launches["operation"], (END - START).fill_null(0)
        counts = pl.lit(True if is_selected is None else is_selected.gather(rows))
        operations = membership.timeline.operations.select(
            "dispatch", "agent", "kernel_name", START, END
        )
        self.launches = operations[rows].select(
            "dispatch",
            "agent",
            "kernel_name",
            instance=membership.innermost,
            is_counted=counts & END.is_not_null(),
            dispatches=(counts & IS_KERNEL).cast(pl.Int64),
            kernel_ns=duration * (counts & IS_KERNEL),
            copy_ns=duration * (counts & ~IS_KERNEL),
        )
        self._instances = range_instances(membership, self.launches)

    def by_name(self, is_selection: bool) -> pl.DataFrame:
        """Return range_summary. A launch counts for every name that has it, and once for each."""
        membership, methods = self._membership, self._membership.launches["assigned_by"]
        slices = membership.slices_by_name()

        def total(amounts: pl.Series) -> pl.Series:
            sums = pl.Series([0]).append(amounts.cast(pl.Int64).cum_sum())
            return (sums.gather(slices["end"]) - sums.gather(slices["first"])).alias(amounts.name)

        is_kernel = self.launches["dispatches"] > 0
        placed = [total(((methods == name) & is_kernel).alias(name)) for name in _METHODS]
        within = slices.select("range", *(total(self.launches[n]) for n in AMOUNTS), *placed)
        self_times = self._instances.group_by("range").agg(pl.sum("self_kernel_ns", "self_copy_ns"))
        kernels = (
            within.group_by("range").sum().join(self_times, "range").cast({"range": pl.String})
        )
        entered = membership.scan.group_by("range", "pass_index").agg(
            ranges=pl.len(), total_ns=(END - START).sum()
        )
        rows = membership.timeline.run.collect(entered, MARKERS).join(kernels, "range", "left")
        if is_selection:
            rows = rows.update(self._entries_with_work(), "range")
        weakest = (pl.when(pl.col(name) > 0).then(pl.lit(name)) for name in reversed(_METHODS))
        assigned_by = pl.coalesce(*weakest, pl.lit(methods.min() or "start"))
        rows = rows.fill_null(0).with_columns(assigned_by=assigned_by).drop(_METHODS)
        return rows.sort(-pl.col("total_ns"), "range")

    def _entries_with_work(self) -> pl.DataFrame:
        has_work = (self._instances["dispatches"] > 0) | (self._instances["copy_ns"] > 0)
        entries = self._membership.ranges.filter(has_work).group_by(pl.col("range").cast(pl.String))
        return entries.agg(ranges=pl.len(), total_ns=(END - START).sum())

    def tree(self) -> pl.DataFrame:
        return range_tree(self._instances)

    def gemms(self) -> pl.DataFrame:
        return gemm_summary(self._membership, self._instances, self.launches)

    def operators(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return operator_summary, and the dispatches of each operator's longest kernel."""
        instances, keys = self._instances, ["operator", "kernel_name", "agent"]
        kernels = self.launches.filter(pl.col("dispatches") > 0).drop_nulls("instance")
        kernels = kernels.with_columns(instances["operator"].gather(kernels["instance"]))
        longest = kernels.group_by(keys).agg(pl.sum("kernel_ns")).sort(-pl.col("kernel_ns"), *keys)
        longest = longest.unique("operator", keep="first").select(keys)
        working = instances.filter((pl.col("self_dispatches") > 0) | (_SELF_TIME > 0))
        rows = working.group_by("operator").agg(pl.sum("^self_.*$"), calls=pl.len())
        rows = rows.join(longest, "operator", "left").cast(dict.fromkeys(keys, pl.String))
        total = (self.launches["kernel_ns"] + self.launches["copy_ns"]).sum()
        rows = rows.with_columns(percent=(100 * _SELF_TIME / total).fill_nan(None))
        dispatches = kernels.join(longest, keys, "semi").select("dispatch", "operator")
        return rows.sort(-_SELF_TIME, "operator"), dispatches


def step_starts(membership: RangeMembership) -> pl.DataFrame | None:
    """Return the `worker` and `start_ns` of each step's first operation, or None without steps."""
    if membership.steps.is_empty():
        return None
    steps = membership.steps.select("process", "thread", opened=START, closed=END)
    launches = membership.launches.sort("time")
    operations = membership.timeline.operations.select("worker", START, END)[launches["operation"]]
    rows = launches.select("process", "thread", "time").hstack(operations).drop_nulls("end_ns")
    # A thread that marks steps uses its own, and any other thread uses those of its process.
    marked = rows.join(steps, ["process", "thread"], "semi", maintain_order="left")
    others = rows.join(steps, ["process", "thread"], "anti", maintain_order="left")
    placed = pl.concat(
        each.join_asof(steps, left_on="time", right_on="opened", by=by, check_sortedness=False)
        .filter(pl.col("time") < pl.col("closed"))
        .select("worker", "process", "opened", START)
        for each, by in ((marked, ["process", "thread"]), (others, ["process"]))
    )
    return placed.group_by("worker", "process", "opened").agg(START.min())
