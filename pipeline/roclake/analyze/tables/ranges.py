"""The range_summary and range_metrics tables: kernels by the marker range that launched them."""

from collections.abc import Iterable, Iterator

import polars as pl

from roclake.analyze.inputs.collected import CollectedInputs
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.events import DURATION, best_pass_rows
from roclake.analyze.tables.metrics import MetricTables
from roclake.analyze.tables.timeline import timeline_dispatches
from roclake.lake.tables.events import MARKERS
from roclake.lake.tables.summaries import RANGE_SUMMARY


def range_tables(
    compiled: Compiled, inputs: CollectedInputs
) -> tuple[pl.DataFrame, Iterable[pl.DataFrame]]:
    markers = best_pass_rows(
        compiled, MARKERS, "name", "process", "thread_id", "start_ns", "end_ns"
    )
    ranges = markers.rename({"name": "range"}).filter(DURATION > 0).drop_nulls("range")
    if ranges.is_empty():
        return RANGE_SUMMARY.empty(), ()
    launches = timeline_dispatches(
        compiled, ranges["pass_index"][0], "dispatch", "process", "start_ns", "duration_ns"
    )
    by_launch = launches["launch_ns"].count() > 0
    launches = launches.with_columns(at="launch_ns" if by_launch else "start_ns").drop_nulls("at")
    nobody = pl.DataFrame(schema={"range": pl.String, "dispatch": pl.Int64})
    members = pl.concat([nobody, *_members(ranges, launches.sort("at"), by_launch)]).unique()
    kernels = (
        members.join(launches, on="dispatch")
        .group_by("range")
        .agg(dispatches=pl.len(), kernel_ns=pl.sum("duration_ns"))
    )
    summary = ranges.group_by("range", "pass_index").agg(ranges=pl.len(), total_ns=DURATION.sum())
    summary = summary.join(kernels, on="range", how="left").with_columns(
        pl.col("dispatches", "kernel_ns").fill_null(0),
        assigned_by=pl.lit("launch" if by_launch else "start"),
    )
    return summary.sort(-pl.col("total_ns"), "range"), _metrics(compiled, inputs, members)


def _members(
    ranges: pl.DataFrame, launches: pl.DataFrame, by_thread: bool
) -> Iterator[pl.DataFrame]:
    """Pair each range with its thread's dispatches, or its process's if the thread has none."""
    by_process = launches.partition_by("process", as_dict=True)
    by_place = launches.partition_by("process", "launch_thread", as_dict=True) if by_thread else {}
    for place, own in ranges.partition_by("process", "thread_id", as_dict=True).items():
        candidates = by_place.get(place, by_process.get(place[:1]))
        if candidates is not None:
            first, last = (
                candidates["at"].search_sorted(own[end]) for end in ("start_ns", "end_ns")
            )
            rows = own.select("range", row=pl.int_ranges(first, last)).explode(
                "row", empty_as_null=False
            )
            yield rows.select("range", dispatch=pl.lit(candidates["dispatch"]).gather("row"))


def _metrics(
    compiled: Compiled, inputs: CollectedInputs, members: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    """Group by range as by kernel. A dispatch counts once in each range that holds it."""
    agents = compiled.metadata.dispatch_index.drop("kernel_name")
    dispatches = agents.join(members.rename({"range": "kernel_name"}), on="dispatch")
    tables = MetricTables(compiled.groups, inputs, dispatches.sort("dispatch", "kernel_name"))
    for rows in tables.kernel_rows():
        yield rows.rename({"kernel_name": "range"})
