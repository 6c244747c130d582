"""Operations on frames of dispatches that the readers of several formats share."""

from collections.abc import Iterable

import polars as pl

from roclake.collect.model import is_increasing
from roclake.collect.sources.source import Source
from roclake.lake.diagnostics import Code
from roclake.lake.tables.raw import DISPATCHES
from roclake.text import counted

_FEW_ROWS = 100


def compact(rows: pl.DataFrame) -> pl.DataFrame:
    """Replace each constant column with a literal, which Polars stores only once."""
    if rows.height < _FEW_ROWS:
        return rows
    return rows.with_columns(
        pl.lit(column[0], column.dtype).alias(column.name)
        for column in rows
        if column[0] == column[-1] and column.n_unique() == 1
    )


def only_value(values: Iterable[int | None]) -> int | None:
    """Return the value if exactly one distinct value is not None."""
    distinct = set(values) - {None}
    return distinct.pop() if len(distinct) == 1 else None


def numbered_by_start(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the kernels of a trace that has no dispatch ids as dispatches, in order of time."""
    number, in_order = pl.int_range(pl.len()), rows.sort("start_ns", maintain_order=True)
    return DISPATCHES.conform(
        in_order.with_columns(dispatch=number, dispatch_id=number, timing=pl.lit("measured"))
    )


def has_duplicate_ids(rows: pl.DataFrame) -> bool:
    ids = rows["dispatch_id"]
    return not is_increasing(ids) and ids.n_unique() < ids.len()


def merge_trace(
    rows: pl.DataFrame, traced: pl.DataFrame, overwritten: Iterable[str]
) -> pl.DataFrame:
    """Overwrite some columns from a kernel trace, and append the dispatches that only it has."""
    if rows.is_empty():
        return traced
    ids = rows.select("dispatch_id")
    others = traced.join(ids, on="dispatch_id", how="anti", maintain_order="left")
    first = traced.select("dispatch_id").with_row_index("row").unique("dispatch_id", keep="first")
    matches = ids.join(first, on="dispatch_id", how="left", maintain_order="left")["row"]
    # Only a column that differs is rewritten, which saves memory because few do.
    for name in overwritten:
        new = traced.select(pl.col(name).gather(matches)).to_series()
        if rows.select((pl.col(name).ne_missing(new) & new.is_not_null()).any()).item():
            rows = rows.with_columns(pl.coalesce(new, name))
    return pl.concat([rows, others.with_columns(pl.col("dispatch") + rows["dispatch"].max() + 1)])


def distinct_dispatches(rows: pl.DataFrame, source: Source) -> pl.DataFrame:
    """Drop the rows that repeat an earlier one, and report them."""
    if not has_duplicate_ids(rows):
        return rows
    distinct = rows.unique(
        [name for name in rows.columns if name != "dispatch"], keep="first", maintain_order=True
    )
    if repeats := rows.height - distinct.height:
        source.note(
            Code.DUPLICATE_RECORDS, f"{counted(repeats, 'repeated dispatch')} counted once", repeats
        )
    return distinct
