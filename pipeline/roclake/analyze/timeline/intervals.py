"""Arithmetic on intervals of time, each of which runs from `start_ns` up to `end_ns`."""

from collections.abc import Sequence

import polars as pl

START, END = pl.col("start_ns"), pl.col("end_ns")


def covered(where: pl.Expr | None = None, start: pl.Expr = START, end: pl.Expr = END) -> pl.Expr:
    """Return the time that any of a group's intervals covers. They must ascend by their starts."""
    if where is not None:
        start, end = start.filter(where), end.filter(where)
    # Each interval adds only what lies beyond those before it, so nested ones count once.
    return (end - pl.max_horizontal(start, end.cum_max().shift())).clip(0).sum()


def merged(intervals: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """Return each group's union as intervals that do not touch, in the order of their starts."""
    is_apart = (END.cum_max().shift() < START).fill_null(True)
    rows = intervals.select(*by, START, END).sort("start_ns")
    rows = rows.with_columns(part=is_apart.cum_sum().over(by))
    union = rows.group_by(*by, "part").agg(START.min(), END.max())
    return union.drop("part").sort("start_ns")


def covered_before(
    points: pl.DataFrame, time: str, union: pl.DataFrame, by: Sequence[str]
) -> pl.Series:
    """Return how much of its group's `union`, which `merged` gives, lies before each point."""
    length = END - START
    parts = union.select(*by, since=START, length=length, before=length.cum_sum().over(by) - length)
    rows = points.select(*by, at=time).with_row_index("row").drop_nulls("at")
    rows = rows.sort("at").join_asof(
        parts, left_on="at", right_on="since", by=by, check_sortedness=False
    )
    within = pl.min_horizontal("length", pl.col("at") - pl.col("since"))
    found = rows.select((pl.col("before") + within).fill_null(0)).to_series()
    return found.clear(points.height).scatter(rows["row"], found).alias(time)


def last_at_least(values: pl.Series, before: pl.Series, least: pl.Series) -> pl.Series:
    """Return, for each query, the last position below `before` whose value is at least `least`.

    All queries climb a tree of maxima together, and then descend it, so this takes a logarithmic
    number of steps however deeply intervals nest.
    """
    block, threshold = pl.col("block"), pl.col("least")
    queries = pl.DataFrame({"block": before.cast(pl.Int64), "least": least}).with_row_index("query")
    levels: list[tuple[pl.Series, pl.DataFrame]] = []
    while (queries := queries.filter(block > 0)).height:
        is_found = (block % 2 == 1) & (pl.lit(values).gather(block - 1) >= threshold)
        found = queries.select(is_found).to_series()
        levels.append((values, queries.filter(found).with_columns(block - 1)))
        queries = queries.filter(~found).with_columns(block // 2)
        odd = values.gather_every(2, 1)
        values = pl.select(
            pl.max_horizontal(values.gather_every(2).head(len(odd)), odd)
        ).to_series()
    for values, hits in reversed(levels):
        is_right = pl.lit(values).gather(2 * block + 1) >= threshold
        queries = pl.concat([queries.with_columns(block * 2 + is_right.cast(pl.Int64)), hits])
    return queries["block"].clear(len(before)).scatter(queries["query"], queries["block"])
