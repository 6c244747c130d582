"""Builds a pass's rows of the counter_samples table, with dispatch keys and coordinates."""

from collections.abc import Iterator, Sequence

import polars as pl

from roclake.collect.assemble.tables.counter_layout import CounterLayout
from roclake.collect.assemble.tables.pass_samples import PassSamples
from roclake.collect.spill.partitions import partitions
from roclake.collect.spill.row_numbers import ranges, repeat_indices
from roclake.metrics.language.dimensions import Extents, strides, value_count


def sample_rows(each: PassSamples) -> Iterator[pl.DataFrame]:
    """Yield a frame for each partition, in the order of counter, dispatch and position."""
    dispatches = each.dispatches.select("dispatch", "agent").rechunk()
    layouts: dict[str, list[CounterLayout]] = {}
    for layout in each.layouts:
        layouts.setdefault(layout.counter, []).append(layout)
    last_shapes, last_outline, places = None, pl.DataFrame(), pl.DataFrame()
    for partition in partitions(each.samples):
        if (runs := partition.read()).is_empty():
            continue
        own = [layout for name in partition.counters for layout in layouts.get(name, ())]
        shapes = list(dict.fromkeys(map(_extents, own)))
        outline = runs.select("position", length=pl.col("values").list.len())
        if len(shapes) > 1:
            agents = dispatches["agent"][runs["dispatch"]]
            outline = outline.with_columns(_shape_of(runs["counter"], agents, own, shapes))
        # The large counters of a block have the same coordinates, so those are computed once.
        if shapes != last_shapes or not outline.equals(last_outline):
            last_shapes, last_outline, places = shapes, outline, _places(outline, shapes)
        labels = runs["counter"], dispatches["dispatch"][runs["dispatch"]]
        yield places.drop("run").with_columns(
            *(
                label.gather(places["run"]) if places.height > runs.height else label
                for label in labels
            ),
            value=runs["values"].explode(),
            pass_index=pl.lit(each.index, pl.Int32),
        )


def _extents(layout: CounterLayout) -> Extents:
    return layout.extents if layout.extents and layout.has_coordinates else ()


def _shape_of(
    counters: pl.Series, agents: pl.Series, layouts: Sequence[CounterLayout], shapes: list[Extents]
) -> pl.Series:
    """Return the index in `shapes` of the extents of each counter on the agent beside it."""
    known = pl.DataFrame(
        [(each.counter, each.agent, shapes.index(_extents(each))) for each in layouts],
        {"counter": counters.dtype, "agent": pl.String, "shape": pl.UInt32},
        orient="row",
    )
    runs = pl.DataFrame([counters, agents])
    return runs.join(known, on=["counter", "agent"], maintain_order="left")["shape"]


def _places(outline: pl.DataFrame, shapes: list[Extents]) -> pl.DataFrame:
    """Return the run, position and coordinates of each value. Beyond the extents, it has none."""
    run = repeat_indices(outline["length"])
    positions = ranges(outline["position"], outline["length"], run)
    columns: dict[str, list[pl.Expr]] = {}
    for number, extents in enumerate(shapes):
        position = pl.col("position")
        if len(shapes) > 1:
            position = pl.when(pl.lit(outline["shape"] == number).gather("run")).then(position)
        # Looking a coordinate up is faster than dividing on every row.
        all_positions = pl.int_range(value_count(extents), dtype=pl.Int32)
        for dim, (stride, extent) in strides(extents).items():
            lookup = (all_positions // stride % extent).cast(pl.Int16)
            columns.setdefault(dim.column, []).append(lookup.gather(position, null_on_oob=True))
    coordinates = {name: pl.coalesce(options) for name, options in columns.items()}
    return pl.DataFrame({"run": run, "position": positions}).with_columns(**coordinates)
