"""Builds the `args` column from flat columns, which is much faster than from Python lists."""

import polars as pl
import pyarrow as pa


def argument_lists(
    names: pl.Series, types: pl.Series, values: pl.Series, lengths: pl.Series
) -> pl.Series:
    """Return one list for each of `lengths`, taking entries in order. A null length gives null."""
    entries = pl.DataFrame({"name": names, "type": types, "value": values}).to_struct().rechunk()
    offsets = pl.concat([pl.Series([0]), lengths.fill_null(0).cum_sum()]).rechunk()
    lists = pa.LargeListArray.from_arrays(
        offsets.to_arrow(),
        entries.to_arrow(compat_level=pl.CompatLevel.newest()),
        mask=lengths.is_null().rechunk().to_arrow(),
    )
    return pl.Series("args", lists)
