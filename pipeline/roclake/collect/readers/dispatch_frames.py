"""Operations on frames of dispatches that the readers of several formats share."""

from collections.abc import Iterable

import polars as pl

from roclake.collect.model import rises
from roclake.collect.sources.source import Source
from roclake.lake.diagnostics import Code
from roclake.text import counted

_FEW_ROWS = 100


def compact(rows: pl.DataFrame) -> pl.DataFrame:
    """Most facts of a dispatch are the same all through a file, and Polars can hold those once."""
    if rows.height < _FEW_ROWS:
        return rows
    return rows.with_columns(
        pl.lit(column[0], column.dtype).alias(column.name)
        for column in rows
        if column[0] == column[-1] and column.n_unique() == 1
    )


def only_value(values: Iterable[int | None]) -> int | None:
    distinct = set(values) - {None}
    return distinct.pop() if len(distinct) == 1 else None


def has_duplicate_ids(rows: pl.DataFrame) -> bool:
    ids = rows["dispatch_id"]
    return not rises(ids) and ids.n_unique() < ids.len()


def with_details(rows: pl.DataFrame, details: pl.DataFrame) -> pl.DataFrame:
    """Dispatches with whatever the details say of their ids. Few columns change, as a rule."""
    ids = details.select("dispatch_id").with_row_index("place")
    places = rows.select("dispatch_id").join(
        ids, on="dispatch_id", how="left", maintain_order="left"
    )["place"]
    for name in details.columns:
        told = details.select(pl.col(name).gather(places)).to_series()
        if rows.select((pl.col(name).ne_missing(told) & told.is_not_null()).any()).item():
            rows = rows.with_columns(pl.coalesce(told, name))
    return rows


def distinct_dispatches(rows: pl.DataFrame, source: Source) -> pl.DataFrame:
    """Count a row that stands twice once."""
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
