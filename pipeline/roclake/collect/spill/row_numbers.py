"""Row-numbering operations that are much faster than the general window functions and joins."""

from collections.abc import Sequence

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc


def starts_group(keys: Sequence[str]) -> pl.Expr:
    """Return an expression that is true where a key differs from that of the row above."""
    return pl.any_horizontal(pl.col(key).ne_missing(pl.col(key).shift()) for key in keys)


def repeat_indices(counts: pl.Series) -> pl.Series:
    """Return each index of `counts` that many times: 0, 0, 2 for the counts 2, 0, 1."""
    offsets = pc.cumulative_sum(pl.Series([0]).extend(counts.cast(pl.Int64)).to_arrow())
    lists = pa.LargeListArray.from_arrays(offsets, pa.nulls(offsets[-1].as_py()))
    return pl.Series(lists.value_parent_indices()).cast(pl.UInt32)


def ranges(starts: pl.Series, counts: pl.Series, indices: pl.Series) -> pl.Series:
    """Return `count` consecutive numbers from each start. `indices` is `repeat_indices(counts)`."""
    above = (counts.cum_sum() - counts).cast(pl.Int32)
    return (starts - above).gather(indices) + pl.int_range(len(indices), dtype=pl.Int32, eager=True)
