"""Prepare the result of any SQL query to be printed as a table, as CSV or as JSON."""

import polars as pl

from roclake.errors import UsageError


def with_printable_types(frame: pl.DataFrame) -> pl.DataFrame:
    """Turn durations into ISO 8601 and bytes into hexadecimal, and refuse an impossible date."""
    for column in frame:
        _check_years(column)
    return frame.with_columns(
        _as_text(pl.nth(index), type) for index, type in enumerate(frame.dtypes)
    )


def _as_text(values: pl.Expr, type: object) -> pl.Expr:
    if isinstance(type, pl.List):
        return values.list.eval(_as_text(pl.element(), type.inner))
    if type == pl.Duration:
        return values.dt.to_string()
    return values.bin.encode("hex") if type == pl.Binary else values


def _check_years(column: pl.Series) -> None:
    while column.dtype == pl.List:
        column = column.explode()
    if column.dtype in (pl.Date, pl.Datetime):
        years = column.drop_nulls().dt.year().fill_null(0)
        if not years.is_between(1, 9999).all():
            raise UsageError(
                f"the column {column.name!r} has a date outside the years 1 to 9999. A plain "
                "timestamp counts microseconds: for nanoseconds, cast to timestamp(9)"
            )
