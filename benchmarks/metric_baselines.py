"""The metrics of `metric_set` without roclake: `python metric_baselines.py TOOL SAMPLES OUT`.

Each writes a row for each dispatch, and one for each dispatch and die. That is less than roclake
does, which also labels and checks every value and works out the kernels' tables.
"""

import re
import sys
from pathlib import Path

from metric_set import FORMULAS


def _reductions() -> dict[str, list[str]]:
    wanted: dict[str, list[str]] = {}
    for counter, how in sorted(set(re.findall(r"(\w+)_(sum|max|min|avr)\b", str(FORMULAS)))):
        wanted.setdefault(counter, []).append(how)
    return wanted


def with_duckdb(samples: Path, out: Path) -> None:
    """A scan for each counter, which skips the others' row groups and groups by one integer.

    That is faster than one scan with FILTER clauses, and than grouping by counter and pivoting.
    """
    import duckdb

    def of(counter: str) -> str:
        return f"FROM samples WHERE counter = '{counter}'"

    tables = {}
    for counter, hows in _reductions().items():
        columns = [f"{how.replace('avr', 'avg')}(value) AS {counter}_{how}" for how in hows]
        if counter == "TCC_HIT":
            columns.append("sum(value) FILTER (xcc = 0) AS first_die_hits")
        tables[counter] = f"(SELECT dispatch, {', '.join(columns)} {of(counter)} GROUP BY ALL)"
    tables["TCC_MISS"] = """(
        SELECT dispatch, sum(misses_by_die) AS TCC_MISS_sum, max(most) AS TCC_MISS_max
        FROM dies GROUP BY ALL)"""
    first, *others = tables
    database = duckdb.connect()
    database.execute("SET preserve_insertion_order = false; SET parquet_metadata_cache = true")
    database.read_parquet(str(samples / "*.parquet"), hive_partitioning=False).create_view(
        "samples"
    )
    database.execute(f"""
        CREATE TABLE dies AS
        SELECT dispatch, xcc, sum(value) AS misses_by_die, max(value) AS most
        {of("TCC_MISS")} GROUP BY ALL""")
    # As subqueries, their estimated sizes overflow in DuckDB's plan for the join.
    for name, query in tables.items():
        database.execute(f"CREATE TABLE {name} AS {query}")
    database.sql(f"""
        SELECT dispatch, first_die_hits,
            {", ".join(f"{formula} AS {name}" for name, formula in FORMULAS.items())}
        FROM {first} {" ".join(f"JOIN {table} USING (dispatch)" for table in others)}
    """).to_parquet(str(out / "dispatches.parquet"))
    database.sql("SELECT * EXCLUDE (most) FROM dies").to_parquet(str(out / "dies.parquet"))


def with_pandas(samples: Path, out: Path) -> None:
    """A counter at a time, reading only its row groups and the columns that it needs."""
    import pandas as pd

    columns = {}
    for counter, hows in _reductions().items():
        read = ["dispatch", "value", *["xcc"] * (counter in ("TCC_HIT", "TCC_MISS"))]
        rows = pd.read_parquet(samples, columns=read, filters=[("counter", "==", counter)])
        grouped = rows.groupby("dispatch", sort=False)["value"]
        columns |= {f"{counter}_{how}": grouped.agg(how.replace("avr", "mean")) for how in hows}
        if counter == "TCC_HIT":
            first_die = rows[rows["xcc"] == 0].groupby("dispatch", sort=False)["value"].sum()
        if counter == "TCC_MISS":
            dies = rows.groupby(["dispatch", "xcc"], sort=False)["value"].sum()
    inputs = pd.DataFrame(columns)
    metrics = pd.DataFrame({name: inputs.eval(formula) for name, formula in FORMULAS.items()})
    metrics.assign(first_die_hits=first_die).reset_index().to_parquet(out / "dispatches.parquet")
    dies.reset_index(name="misses_by_die").to_parquet(out / "dies.parquet")


def with_polars(samples: Path, out: Path) -> None:
    """A streaming query for each counter, on just its own files, which are sorted by dispatch."""
    import polars as pl

    files: dict[str, list[Path]] = {}
    for file in sorted(samples.iterdir()):
        ends = pl.scan_parquet(file).select("counter")
        for counter in pl.concat([ends.head(1), ends.tail(1)]).unique().collect().to_series():
            files.setdefault(counter, []).append(file)
    value, columns = pl.col("value"), []
    for counter, hows in _reductions().items():
        rows = pl.scan_parquet(files[counter], hive_partitioning=False).filter(counter=counter)
        rows = rows.set_sorted("dispatch")
        wanted = {f"{counter}_{h}": getattr(value, h.replace("avr", "mean"))() for h in hows}
        if counter == "TCC_HIT":
            wanted["first_die_hits"] = (value * (pl.col("xcc") == 0)).sum()
        if counter == "TCC_MISS":
            dies = rows.group_by("dispatch", "xcc").agg(misses_by_die=value.sum())
            dies.sink_parquet(out / "dies.parquet")
        columns.append(rows.group_by("dispatch").agg(**wanted).collect(engine="streaming"))
    formulas = {name: pl.sql_expr(formula) for name, formula in FORMULAS.items()}
    inputs = pl.concat(columns, how="align")
    inputs.select("dispatch", "first_die_hits", **formulas).write_parquet(
        out / "dispatches.parquet"
    )


if __name__ == "__main__":
    tool, samples, out = sys.argv[1:]
    Path(out).mkdir(parents=True, exist_ok=True)
    tools = {"duckdb": with_duckdb, "pandas": with_pandas, "polars": with_polars}
    tools[tool](Path(samples), Path(out))
