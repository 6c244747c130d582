"""A pass's rows of counter_samples, with their keys and coordinates."""

from collections.abc import Iterator
from functools import lru_cache

import polars as pl

from roclake.collect.assemble.pass_samples import PassSamples
from roclake.collect.samples.batches import batches
from roclake.metrics.dimensions import Extents, strides, value_count


def sample_rows(each: PassSamples) -> Iterator[pl.DataFrame]:
    """One frame for each row group."""
    keys, agents = each.dispatches["dispatch"].rechunk(), sorted({x.agent for x in each.layouts})
    known = {(x.counter, x.agent): x.extents for x in each.layouts if x.has_coordinates}
    for batch in batches(each.samples):
        rows = batch.load()
        shapes = [known.get((counter, agent)) for counter in batch.counters for agent in agents]
        shape = pl.col("counter") * len(agents) if len(set(shapes)) > 1 else None
        if shape is not None and len(agents) > 1:
            agent = each.dispatches["agent"].gather(rows["dispatch"]).cast(pl.Enum(agents))
            shape += agent.to_physical()
        names = pl.lit(pl.Series(batch.counters, dtype=pl.Enum(batch.counters)))
        yield rows.with_columns(
            keys.gather(rows["dispatch"]),
            *_coordinates(shapes, shape, rows),
            counter=names.gather("counter") if len(batch.counters) > 1 else names.first(),
            pass_index=pl.lit(each.index, pl.Int32),
        )


def _coordinates(
    shapes: list[Extents | None], shape: pl.Expr | None, rows: pl.DataFrame
) -> pl.DataFrame:
    """`shape` gives each row's place among the shapes. A position beyond them gets nulls."""
    position = rows["position"]
    distinct = [extents for extents in dict.fromkeys(shapes) if extents]
    if not distinct:
        return pl.DataFrame()
    if shape is None:
        return pl.DataFrame([c.gather(position, null_on_oob=True) for c in _grid(distinct[0])])
    which = rows.select(shape).to_series()
    sizes = [value_count(extents) for extents in distinct]
    starts = {extents: sum(sizes[:place]) for place, extents in enumerate(distinct)}
    start = pl.Series([starts[e] if e else None for e in shapes], dtype=pl.Int32).gather(which)
    size = pl.Series([value_count(e) if e else 0 for e in shapes], dtype=pl.Int32).gather(which)
    places = (start + position).set(position >= size, None)
    return pl.DataFrame([c.gather(places) for c in pl.concat(map(_grid, distinct), how="diagonal")])


@lru_cache(maxsize=32)
def _grid(extents: Extents) -> pl.DataFrame:
    """The coordinates of each position."""
    position = pl.int_range(value_count(extents), eager=True)
    return pl.DataFrame(
        {
            dim.column: (position // stride % extent).cast(pl.Int16)
            for dim, (stride, extent) in strides(extents).items()
        }
    )
