"""A run's events from a single pass, since every pass repeats the program."""

import polars as pl

from roclake.analyze.plan.compilation import Compiled
from roclake.lake.tables.schema import Table

DURATION = pl.when(pl.col("end_ns") >= pl.col("start_ns")).then(
    pl.col("end_ns") - pl.col("start_ns")
)


def best_pass(compiled: Compiled, table: Table, prefer: int | None = None) -> int | None:
    """Return `prefer` if that pass has rows, or else the least disturbed pass that has any."""
    run = compiled.metadata.run
    if not run.may_have(table):
        return None
    passes = run.collect(run.scan(table).select(pl.col("pass_index").unique()), table)
    present = set(passes["pass_index"])
    return next((each for each in (prefer, *compiled.order.ranking) if each in present), None)


def best_pass_rows(compiled: Compiled, table: Table) -> pl.LazyFrame | None:
    index = best_pass(compiled, table)
    return None if index is None else compiled.metadata.run.scan(table).filter(pass_index=index)


def time_columns() -> dict[str, pl.Expr]:
    return {
        "total_ns": pl.when(DURATION.count() > 0).then(DURATION.sum()),
        "mean_ns": DURATION.mean(),
        "min_ns": DURATION.min(),
        "max_ns": DURATION.max(),
    }
