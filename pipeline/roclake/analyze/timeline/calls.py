"""Looks up the API calls that launched GPU operations, without holding all the calls."""

import polars as pl

from roclake.lake.reading import Run
from roclake.lake.tables.events import API_CALLS


def call_columns(run: Run, calls: pl.Series, **columns: str) -> pl.DataFrame:
    """Return a row for each key in `calls`, with these integer columns of api_calls, renamed."""
    found = [pl.Series(name, dtype=pl.Int64).clear(len(calls)) for name in columns]
    if calls.count():
        rows = calls.to_frame("call").with_row_index("row").drop_nulls()
        rows = rows if rows["call"].is_sorted() else rows.sort("call")
        keys = rows["call"].rechunk()
        wanted = run.scan(API_CALLS).filter(pl.col("call").is_between(keys[0], keys[-1]))
        for batch in run.stream(wanted.select("call", **columns), API_CALLS):
            least, most = batch.select(least=pl.min("call"), most=pl.max("call")).row(0)
            near = rows[keys.search_sorted(least, "left") : keys.search_sorted(most, "right")]
            matches = near.join(batch, "call")
            for column in found:
                column.scatter(matches["row"], matches[column.name])
    return pl.DataFrame(found)
