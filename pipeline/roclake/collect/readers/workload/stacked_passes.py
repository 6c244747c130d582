"""Splits a long table that holds the rows of several passes into those passes.

An execution is one dispatch in one pass. Its rows are recognised by their equal timestamps.
"""

from collections.abc import Iterator, Sequence

import polars as pl

from roclake.collect.readers.csv.joined_passes import UNLISTED, passes_of_counters
from roclake.collect.readers.csv.long_table import LongTable
from roclake.collect.readers.dispatch_frames import has_duplicate_ids
from roclake.collect.readers.pass_lists import PassList
from roclake.collect.spill.partitions import RECORDED_NAME, partitions
from roclake.collect.spill.samples import SpilledSamples

_EXECUTION = ["agent", "dispatch_id", "start_ns", "end_ns"]


def split_rows(
    table: LongTable, lists: Sequence[PassList]
) -> tuple[dict[str, pl.DataFrame], list[tuple[SpilledSamples, pl.Expr]]]:
    """Return the records of each pass by its name, and the values as `split_table` takes them."""
    pass_of = passes_of_counters(table.values.counters, lists)
    records = table.records.with_columns(execution=pl.col("dispatch").min().over(_EXECUTION))
    pairs = _execution_counters(table.values.renumber(records["dispatch"], records["execution"]))
    if not pass_of and records["start_ns"].has_nulls():
        records = records.with_columns(pass_name=pl.lit(UNLISTED), takes_rest=True)
    else:
        labels = _label_by_lists(pairs, pass_of) if pass_of else _label_by_counters(pairs)
        records = records.join(labels, on="execution", maintain_order="left_right")
    groups = records.partition_by("pass_name", as_dict=True)
    passes = {name: rows for (name,), rows in sorted(groups.items(), key=lambda g: _start(g[1]))}
    if not (pass_of or UNLISTED in passes):
        passes = {f"pass_{number}": rows for number, rows in enumerate(passes.values())}
    passes = passes or {"pass_0": records}

    def listed_in(name: str | None) -> SpilledSamples:
        return table.values.filter(lambda key: pass_of.get(key.recorded_names[0]) == name)

    values = [(listed_in(None), pl.col("takes_rest"))]
    values += [(listed_in(name), pl.col("pass_name") == name) for name in set(pass_of.values())]
    return passes, values


def is_one_execution(table: LongTable) -> bool:
    """Return whether no dispatch id comes twice. Each execution numbers its dispatches anew."""
    launches = table.records.select(_EXECUTION).unique()
    return not launches["start_ns"].has_nulls() and not has_duplicate_ids(launches)


def _execution_counters(values: SpilledSamples) -> Iterator[pl.DataFrame]:
    """Yield each pair of an execution and a counter once, after an empty frame of such pairs."""
    yield pl.DataFrame(schema={"execution": pl.Int64, "counter": pl.String})
    for partition in partitions(values):
        rows = pl.concat(map(partition.read_recorded, partition.files)).drop("value").unique()
        yield rows.select(execution=pl.col("dispatch").cast(pl.Int64), counter=RECORDED_NAME)


def _label_by_lists(pairs: Iterator[pl.DataFrame], pass_of: dict[str, str]) -> pl.DataFrame:
    """Return the passes of each execution, according to the pass lists.

    A counter that several passes list, or none, joins the execution's other counters if those are
    all of one pass. `takes_rest` marks the pass that gets such counters.
    """
    name = pl.col("counter").replace_strict(pass_of, default=None, return_dtype=pl.String)
    labels = next(pairs).select("execution", pass_name=name)
    for rows in pairs:
        labels = pl.concat([labels, rows.select("execution", pass_name=name)]).unique()
    known = pl.col("pass_name").drop_nulls()
    only_pass = pl.when(known.len() == 1).then(known.first()).over("execution")
    labels = labels.select(
        "execution",
        pass_name=pl.coalesce("pass_name", only_pass, pl.lit(UNLISTED)),
        takes_rest=pl.col("pass_name").is_null(),
    )
    return labels.group_by("execution", "pass_name").agg(pl.any("takes_rest")).sort("pass_name")


def _label_by_counters(pairs: Iterator[pl.DataFrame]) -> pl.DataFrame:
    """Return a pass for each execution. Executions with the same set of counters share one."""
    hashes = next(pairs).select("execution", pass_name=pl.col("counter").hash())
    for rows in pairs:
        hashes = pl.concat([hashes, rows.select("execution", pass_name=pl.col("counter").hash())])
        hashes = hashes.group_by("execution").agg(pl.sum("pass_name"))
    return hashes.with_columns(pl.col("pass_name").cast(pl.String), takes_rest=True)


def _start(rows: pl.DataFrame) -> int:
    return int(rows.select(pl.min("start_ns")).item() or 0)
