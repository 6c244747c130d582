"""Pivot a long table so that it has a column for each metric, counter or sensor."""

import polars as pl

from roclake.errors import UsageError
from roclake.lake.tables.raw import COORDINATES

# For each table, these are the columns that identify a row and the column to pivot on.
_PIVOTS = {
    "dispatch_metrics": (["dispatch"], "metric"),
    "instance_metrics": (["dispatch", "position", *(c.name for c in COORDINATES)], "metric"),
    "kernel_metrics": (["kernel_name", "agent"], "metric"),
    "counter_samples": (["dispatch", "pass_index"], "counter"),
    "telemetry": (["time_ns", "host", "agent", "device"], "sensor"),
}


def pivot_wide(table: str, rows: pl.DataFrame, dispatches: pl.LazyFrame) -> pl.DataFrame:
    """Return the wide form of a table. The instances of a counter X become X[0], X[1] and so on.

    If any value of a metric is inexact or out of range, a column METRIC.basis follows the metric.
    """
    if table not in _PIVOTS:
        raise UsageError(f"{table} has no wide form; these tables do: {', '.join(_PIVOTS)}")
    keys, label = ["run_id", *_PIVOTS[table][0]], _PIVOTS[table][1]
    name = pl.col(label)
    if table == "counter_samples":
        has_instances = pl.max("position").over("counter") > 0
        numbered = pl.when(has_instances).then(pl.format("{}[{}]", name, "position"))
        rows = rows.sort("counter", "position").with_columns(counter=numbered.otherwise(name))
    # A metric that is named like a key column must not replace it.
    clashes = name.is_in([*keys, "kernel_name", "agent"])
    rows = rows.with_columns(pl.when(clashes).then(name + f"_{label}").otherwise(name).alias(label))
    if table == "telemetry":
        is_numeric = pl.col("text").is_null() | pl.col("unit").is_not_null()
        rows = rows.filter(is_numeric.all().over("sensor"))
    wide = rows.select(keys)
    if rows.height:
        wide = rows.pivot(label, index=keys, values="value", aggregate_function="first")
    if "basis" in rows:
        wide = _with_bases(wide, rows, keys)
    if "dispatch" in keys:
        labels = dispatches.select("run_id", "dispatch", "kernel_name", "agent").unique().collect()
        wide = labels.join(wide, on=["run_id", "dispatch"])
    return wide.sort(keys)


def _with_bases(wide: pl.DataFrame, rows: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    flag = pl.when("out_of_range").then(pl.lit(", out_of_range"))
    basis = pl.col("basis") + flag.fill_null("")
    qualified = rows.filter((basis != "exact").any().over("metric"))
    if qualified.is_empty():
        return wide
    qualified = qualified.with_columns(basis, pl.col("metric") + ".basis")
    bases = qualified.pivot("metric", index=keys, values="basis", aggregate_function="first")
    joined = wide.join(bases, on=keys, how="left", nulls_equal=True)
    paired = (name for column in wide.columns for name in (column, f"{column}.basis"))
    return joined.select(name for name in paired if name in joined)
