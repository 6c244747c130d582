"""Builds a pass's rows of the counter_samples table, with dispatch keys and coordinates."""

from collections.abc import Iterator, Sequence

import polars as pl

from roclake.collect.assemble.counter_layout import CounterLayout
from roclake.collect.assemble.partitions import partitions
from roclake.collect.assemble.pass_samples import PassSamples
from roclake.metrics.dimensions import Extents, strides, value_count


def sample_rows(each: PassSamples) -> Iterator[pl.DataFrame]:
    """Yield one frame for each row group."""
    key = pl.lit(each.dispatches["dispatch"].rechunk()).gather("dispatch")
    layouts: dict[str, list[CounterLayout]] = {}
    for layout in each.layouts:
        layouts.setdefault(layout.counter, []).append(layout)
    for partition in partitions(each.samples):
        if (rows := partition.read()).height:
            own = [layout for name in partition.counters for layout in layouts.get(name, ())]
            yield rows.drop("channel").with_columns(
                *_coordinates(own, each.dispatches),
                dispatch=key,
                pass_index=pl.lit(each.index, pl.Int32),
            )


def _coordinates(layouts: Sequence[CounterLayout], dispatches: pl.DataFrame) -> list[pl.Expr]:
    """Return an expression for each dimension. It is null for a position beyond the extents."""
    by_extents: dict[Extents, dict[str, list[str]]] = {}
    for layout in layouts:
        extents = layout.extents if layout.has_coordinates and layout.extents else ()
        by_extents.setdefault(extents, {}).setdefault(layout.agent, []).append(layout.counter)
    columns: dict[str, list[pl.Expr]] = {}
    for extents, counters_by_agent in by_extents.items():
        position = pl.col("position")
        if extents and len(by_extents) > 1:
            agent = pl.lit(dispatches["agent"]).gather("dispatch")
            has_these_extents = pl.any_horizontal(
                (agent == key) & pl.col("counter").is_in(counters)
                for key, counters in counters_by_agent.items()
            )
            position = pl.when(has_these_extents).then(position)
        # Looking a coordinate up is faster than dividing on every row.
        positions = pl.int_range(value_count(extents), dtype=pl.Int32)
        for dim, (stride, extent) in strides(extents).items():
            lookup = (positions // stride % extent).cast(pl.Int16)
            columns.setdefault(dim.column, []).append(lookup.gather(position, null_on_oob=True))
    return [pl.coalesce(options).alias(name) for name, options in columns.items()]
