"""Long tables with a column for each metric, counter or sensor."""

import polars as pl

from roclake.errors import UsageError
from roclake.lake.tables.raw import COORDINATES

# table: (the columns that make a row, the column that names the values)
_FORMS = {
    "dispatch_metrics": (["dispatch"], "metric"),
    "instance_metrics": (
        ["dispatch", "position", *(column.name for column in COORDINATES)],
        "metric",
    ),
    "kernel_metrics": (["kernel_name", "agent"], "metric"),
    "counter_samples": (["dispatch", "pass_index"], "counter"),
    "telemetry": (["time_ns", "host", "agent", "device"], "sensor"),
}


def pivot_wide(table: str, rows: pl.DataFrame, dispatches: pl.LazyFrame) -> pl.DataFrame:
    """A counter's instances become X[0], X[1], ..., by position.

    A metric with any value that is not exact and in range is followed by a column METRIC.basis.
    """
    if table not in _FORMS:
        raise UsageError(f"{table} has no wide form; these have: {', '.join(_FORMS)}")
    keys, label = ["run_id", *_FORMS[table][0]], _FORMS[table][1]
    name = pl.col(label)
    if table == "counter_samples":
        is_spread = pl.max("position").over("counter") > 0
        rows = rows.sort("counter", "position").with_columns(
            pl.when(is_spread)
            .then(pl.format("{}[{}]", name, "position"))
            .otherwise(name)
            .alias(label)
        )
    # A metric that is named like a key column must not replace it.
    is_taken = name.is_in([*keys, "kernel_name", "agent"])
    rows = rows.with_columns(
        pl.when(is_taken).then(name + f"_{label}").otherwise(name).alias(label)
    )
    if table == "telemetry":
        rows = rows.filter(pl.col("text").is_null().all().over("sensor"))
    wide = (
        rows.pivot(label, index=keys, values="value", aggregate_function="first")
        if rows.height
        else rows.select(keys)
    )
    if "basis" in rows:
        wide = _with_bases(wide, rows, keys)
    if "dispatch" in keys:
        launches = (
            dispatches.select("run_id", "dispatch", "kernel_name", "agent").unique().collect()
        )
        wide = launches.join(wide, on=["run_id", "dispatch"])
    return wide.sort(keys)


def _with_bases(wide: pl.DataFrame, rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    basis = pl.col("basis") + pl.when("out_of_range").then(pl.lit(", out_of_range")).otherwise(
        pl.lit("")
    )
    doubtful = rows.filter((basis != "exact").any().over("metric"))
    if doubtful.is_empty():
        return wide
    doubtful = doubtful.with_columns(basis, pl.col("metric") + ".basis")
    bases = doubtful.pivot("metric", index=keys, values="basis", aggregate_function="first")
    paired = (
        name
        for column in wide.columns
        for name in (column, f"{column}.basis")
        if name in wide or name in bases
    )
    return wide.join(bases, on=keys, how="left", nulls_equal=True).select(paired)


widened = pivot_wide  # OLD NAME
