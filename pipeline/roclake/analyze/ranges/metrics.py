"""Computes the range_metrics table, and lists the kernels of ranges in any of a run's passes."""

from collections.abc import Iterator, Sequence

import polars as pl

from roclake.analyze.inputs.collected import CollectedInputs
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.ranges.membership import RangeMembership, ranges_in
from roclake.analyze.selection.criteria import ranges_matching
from roclake.analyze.tables.launches import timing_order
from roclake.analyze.tables.metrics import MetricTables
from roclake.analyze.timeline.operations import Timeline
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.lake.reading import Run, readable
from roclake.lake.tables.events import MARKERS
from roclake.text import clipped, counted

# A median needs every pair of range and dispatch, whose number is quadratic if ranges stay open.
MAX_PAIRS, _MAX_DEPTH, _KEPT_DEPTH = 20_000_000, 32, 8
_PAIRS_AT_ONCE = 1_000_000


def range_names(run: Run) -> list[str]:
    with readable([run], [MARKERS]):
        names = ranges_in(run.scan(MARKERS)).select("range").unique(maintain_order=True)
        return names.collect(engine="streaming")["range"].to_list()


def memberships(compiled: Compiled, known: Timeline | None = None) -> list[RangeMembership]:
    """Return the ranges of each pass that has any, starting with the best one.

    Further passes are taken only while they may have launches that those before them lack.
    """
    metadata, run = compiled.metadata.whole, compiled.metadata.run
    if not run.may_have(MARKERS):
        return []
    with readable([run], [MARKERS]):
        indices = ranges_in(run.scan(MARKERS)).select(pl.col("pass_index").unique())
        present = set(indices.collect(engine="streaming")["pass_index"])
    timed = timing_order(metadata, compiled.order) if present else []
    found = []
    for index in filter(present.__contains__, dict.fromkeys([*timed, *compiled.order.ranking])):
        timeline = known if known and known.pass_index == index else Timeline(compiled, index)
        found.append(RangeMembership(timeline))
        if (
            len(present) == 1
            or timeline.operations["dispatch"].count() == metadata.dispatch_index.height
        ):
            break
    return found


def dispatches_in(passes: Sequence[RangeMembership], names: pl.Series) -> pl.Series:
    """Return the dispatches that any range with one of these names launched."""
    members = _members(passes, [each.slices_by_name(names) for each in passes])
    return members["dispatch"]


def _members(passes: Sequence[RangeMembership], slices: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """Return each `range` and `dispatch` of the slices, from the first pass with the dispatch."""
    found: list[pl.DataFrame] = []
    for number, (membership, pass_slices) in enumerate(zip(passes, slices, strict=True)):
        members, keys = membership.members(pass_slices), membership.timeline.operations["dispatch"]
        rows = members.select("range", keys.gather(members["operation"])).drop_nulls()
        for earlier in passes[:number]:
            rows = rows.join(earlier.timeline.operations, "dispatch", "anti")
        found.append(rows)
    return pl.concat(found) if found else pl.DataFrame(schema={"dispatch": pl.Int64})


def range_metrics(
    passes: Sequence[RangeMembership],
    compiled: Compiled,
    inputs: CollectedInputs,
    notes: Diagnostics,
) -> Iterator[pl.DataFrame]:
    """Group by range as by kernel. A dispatch counts once in each range that holds it."""
    slices = [each.slices_by_name() for each in passes]
    agents = compiled.metadata.dispatch_index.drop("kernel_name")
    asked = ranges_matching(
        compiled.metadata.selection.ranges, pl.concat(slices)["range"].unique().to_list()
    )
    for names in _batches(pl.concat(slices), passes[0].launches.height, asked, notes):
        members = _members(passes, [each.join(names, "range", "semi") for each in slices])
        dispatches = agents.join(members.rename({"range": "kernel_name"}), "dispatch")
        tables = MetricTables(compiled, inputs, dispatches.sort("dispatch", "kernel_name"))
        for rows in tables.kernel_rows():
            yield rows.rename({"kernel_name": "range"}).cast({"range": pl.String})


def _batches(
    slices: pl.DataFrame, launches: int, asked: Sequence[str], notes: Diagnostics
) -> list[pl.DataFrame]:
    """Return the names in groups of a bounded size, without the largest if there are too many."""
    size = pl.col("size")
    lengths = (pl.col("end") - pl.col("first")).cast(pl.Int64)
    names = slices.group_by("range", maintain_order=True).agg(size=lengths.sum())
    if names["size"].sum() > max(MAX_PAIRS, _MAX_DEPTH * launches):
        is_asked = pl.col("range").cast(pl.String).is_in(asked)
        ascending = names.sort(~is_asked, "size", maintain_order=True)
        names = ascending.filter(size.cum_sum() <= _KEPT_DEPTH * launches)
        count, example = ascending.height - names.height, clipped(ascending["range"][-1])
        message = f"range_metrics lacks the {counted(count, 'largest range')}, such as {example!r}"
        notes.add(Code.RANGES_OVERLAP, f"so many ranges overlap that {message}", count)
    return names.with_columns(size.cum_sum() // _PAIRS_AT_ONCE).partition_by("size")
