"""The range_summary and range_metrics tables: kernels by the marker range that launched them."""

from collections.abc import Iterable, Iterator

import polars as pl

from roclake.analyze.inputs.collected import CollectedInputs
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.events import DURATION
from roclake.analyze.tables.launches import timing_order
from roclake.analyze.tables.metrics import MetricTables
from roclake.analyze.tables.range_members import LAUNCH_COLUMNS, place_launches, range_members
from roclake.analyze.tables.timeline import timeline_dispatches
from roclake.lake.reading import Run, readable
from roclake.lake.tables.events import MARKERS
from roclake.lake.tables.summaries import RANGE_SUMMARY


def range_tables(
    compiled: Compiled, inputs: CollectedInputs
) -> tuple[pl.DataFrame, Iterable[pl.DataFrame]]:
    passes = _ranges_by_pass(compiled.whole)
    if (first := next(passes, None)) is None:
        return RANGE_SUMMARY.empty(), ()
    dispatches, ranges = first
    launches = place_launches(dispatches, ranges)
    members = range_members(launches, ranges)
    kernels = (
        members.join(dispatches, on="dispatch")
        .join(compiled.metadata.dispatch_index, on="dispatch", how="semi")
        .group_by("range")
        .agg(pl.max("assigned_by"), dispatches=pl.len(), kernel_ns=pl.sum("duration_ns"))
    )
    summary = ranges.group_by("range", "pass_index").agg(ranges=pl.len(), total_ns=DURATION.sum())
    summary = summary.join(kernels, on="range", how="left").with_columns(
        pl.col("dispatches", "kernel_ns").fill_null(0),
        pl.col("assigned_by").cast(pl.String).fill_null(launches["assigned_by"].min() or "start"),
    )
    # The counters of a launch that only a later pass has still belong to its ranges' metrics.
    members = pl.concat([members, *_further_members(compiled.whole, passes, dispatches)])
    return summary.sort(-pl.col("total_ns"), "range"), _metrics(compiled, inputs, members)


def range_names(run: Run) -> list[str]:
    with readable([run], [MARKERS]):
        return _ranges(run).select("range").unique(maintain_order=True).collect()["range"].to_list()


def range_members_of(compiled: Compiled) -> pl.DataFrame:
    """Return each pair of a `range` and a `dispatch` that range_metrics is taken over."""
    none = pl.DataFrame(schema={"range": pl.String, "dispatch": pl.Int64})
    found = _further_members(compiled, _ranges_by_pass(compiled), none)
    return pl.concat([none, *(members.select(none.columns) for members in found)])


def _further_members(
    compiled: Compiled, passes: Iterator[tuple[pl.DataFrame, pl.DataFrame]], seen: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    """Yield the members among the dispatches not yet seen, from the first pass that has each."""
    seen = seen.select("dispatch")
    while seen.height < compiled.metadata.dispatch_index.height and (later := next(passes, None)):
        dispatches, ranges = later
        launches = place_launches(dispatches, ranges).join(seen, on="dispatch", how="anti")
        yield range_members(launches, ranges)
        seen = pl.concat([seen, dispatches.select("dispatch")]).unique()


def _ranges(run: Run) -> pl.LazyFrame:
    return run.scan(MARKERS).rename({"name": "range"}).filter(DURATION > 0).drop_nulls("range")


def _ranges_by_pass(compiled: Compiled) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Yield the dispatches and the ranges of each pass that has ranges, starting with the best."""
    run = compiled.metadata.run
    ranges = _ranges(run)
    with readable([run], [MARKERS]):
        present = set(ranges.select(pl.col("pass_index").unique()).collect()["pass_index"])
    timed = timing_order(compiled.metadata, compiled.order) if present else []
    for index in dict.fromkeys([*timed, *compiled.order.ranking]):
        if index in present:
            with readable([run], [MARKERS]):
                own = ranges.filter(pass_index=index).collect()
            yield timeline_dispatches(compiled, index, *LAUNCH_COLUMNS, "duration_ns"), own


def _metrics(
    compiled: Compiled, inputs: CollectedInputs, members: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    """Group by range as by kernel. A dispatch counts once in each range that holds it."""
    agents = compiled.metadata.dispatch_index.drop("kernel_name")
    dispatches = agents.join(members.select("dispatch", kernel_name="range"), on="dispatch")
    tables = MetricTables(compiled, inputs, dispatches.sort("dispatch", "kernel_name"))
    for rows in tables.kernel_rows():
        yield rows.rename({"kernel_name": "range"})
