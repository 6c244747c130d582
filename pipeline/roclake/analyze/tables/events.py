"""A run's events from a single pass, since every pass repeats the program."""

import polars as pl

from roclake.analyze.plan.compilation import Compiled
from roclake.lake.reading import readable
from roclake.lake.tables.schema import Table

DURATION = pl.when(pl.col("end_ns") >= pl.col("start_ns")).then(
    pl.col("end_ns") - pl.col("start_ns")
)


def best_pass_rows(
    compiled: Compiled, table: Table, *columns: str, prefer: int | None = None
) -> pl.DataFrame:
    """Return the rows of pass `prefer`, or else of the least disturbed pass that has any."""
    run = compiled.metadata.run
    with readable([run], [table]):
        rows = run.scan(table).select("pass_index", *columns)
        present = set(rows.select("pass_index").unique().collect()["pass_index"])
        for index in (prefer, *compiled.order.ranking):
            if index in present:
                return rows.filter(pass_index=index).collect()
    return pl.DataFrame(schema={name: table.schema[name] for name in ("pass_index", *columns)})


def time_columns() -> dict[str, pl.Expr]:
    return {
        "total_ns": pl.when(DURATION.count() > 0).then(DURATION.sum()),
        "mean_ns": DURATION.mean(),
        "min_ns": DURATION.min(),
        "max_ns": DURATION.max(),
    }
