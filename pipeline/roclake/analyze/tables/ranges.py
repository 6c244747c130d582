"""The range_summary and range_metrics tables: kernels by the marker range that launched them."""

from collections.abc import Iterable, Iterator

import polars as pl

from roclake.analyze.engine.cell_store import CellStore
from roclake.analyze.engine.metric_tables import MetricTables
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.events import DURATION, best_pass_rows
from roclake.analyze.tables.timeline import launches_of
from roclake.lake.tables.events import MARKERS
from roclake.lake.tables.summaries import RANGE_SUMMARY


def range_tables(
    compiled: Compiled, cells: CellStore
) -> tuple[pl.DataFrame, Iterable[pl.DataFrame]]:
    markers = best_pass_rows(
        compiled, MARKERS, "name", "process", "thread_id", "start_ns", "end_ns"
    )
    ranges = markers.rename({"name": "range"}).filter(DURATION > 0).drop_nulls("range")
    if ranges.is_empty():
        return RANGE_SUMMARY.empty(), ()
    launches = launches_of(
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
    metrics = (rows for layer in _layers(members) for rows in _metrics(compiled, cells, layer))
    return summary.sort(-pl.col("total_ns"), "range"), metrics


def _members(
    ranges: pl.DataFrame, launches: pl.DataFrame, by_thread: bool
) -> Iterator[pl.DataFrame]:
    """A range holds its own thread's launches; on a thread with none, those of the process."""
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


def _layers(members: pl.DataFrame) -> list[pl.DataFrame]:
    """Sets of ranges that share no dispatch, so that each set can stand in for the kernels."""
    rivals: dict[str, set[str]] = {}
    for names in (
        members.group_by("dispatch").agg(pl.col("range").sort())["range"].unique().to_list()
    ):
        for name in names:
            rivals.setdefault(name, set()).update(names)
    layers: dict[str, int] = {}
    for name in sorted(rivals, key=lambda each: (-len(rivals[each]), each)):
        taken = {layers[rival] for rival in rivals[name] if rival in layers}
        layers[name] = min(set(range(len(taken) + 1)) - taken)
    layer = pl.col("range").replace_strict(layers, return_dtype=pl.Int32)
    return members.with_columns(layer=layer).sort("layer").partition_by("layer", include_key=False)


def _metrics(compiled: Compiled, cells: CellStore, layer: pl.DataFrame) -> Iterator[pl.DataFrame]:
    launches = compiled.metadata.spine.drop("kernel_name").join(
        layer.rename({"range": "kernel_name"}), on="dispatch", maintain_order="left"
    )
    for rows in MetricTables(compiled.groups, cells, launches).kernel_rows():
        yield rows.rename({"kernel_name": "range"})
