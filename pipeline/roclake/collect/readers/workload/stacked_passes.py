"""Taking a long table that stacks several passes apart again."""

from collections.abc import Iterator, Sequence

import polars as pl

from roclake.collect.readers.csv.long_table import LongRows, totals_of
from roclake.collect.readers.pass_lists import PassList
from roclake.collect.readers.workload.joined_passes import UNLISTED, certain_homes
from roclake.collect.samples.batches import Numbered, batches
from roclake.collect.samples.spill import Samples, name_of
from roclake.collect.sources.source import Source

_EXECUTION = ["agent", "dispatch_id", "start_ns", "end_ns"]


def split_rows(
    rows: LongRows, lists: Sequence[PassList], source: Source
) -> dict[str, tuple[pl.DataFrame, Samples]]:
    """The dispatches and samples of each pass. Rows of one execution share their timestamps."""
    certain = certain_homes(rows.values.counters, lists)
    stretches = rows.stretches.with_columns(execution=pl.col("dispatch").min().over(_EXECUTION))
    measured = _measured(Numbered(rows.values, stretches["execution"].cast(pl.UInt32)))
    if certain:
        stretches = _joined(stretches, _by_lists(measured, certain))
    elif stretches["start_ns"].has_nulls():
        stretches = stretches.with_columns(own=pl.lit(UNLISTED), takes_rest=True)
    else:
        stretches = _joined(stretches, _by_counters(measured))
    passes = _without_overlap(stretches.partition_by("own", as_dict=True))
    if not (certain or UNLISTED in passes):
        passes = {f"pass_{number}": own for number, own in enumerate(passes.values())}
    passes = passes or {"pass_0": stretches}
    values = [(rows.values.only(rows.values.counters - set(certain)), pl.col("takes_rest"))]
    for name in set(certain.values()):
        own = {counter for counter, home in certain.items() if home == name}
        values.append((rows.values.only(own), pl.col("own") == name))
    return dict(zip(passes, totals_of(list(passes.values()), values, source), strict=True))


def _measured(values: Numbered) -> Iterator[pl.DataFrame]:
    """Each pair of an execution and a counter, once."""
    yield pl.DataFrame(schema={"execution": pl.Int64, "counter": pl.String})
    for batch in batches([values]):
        pairs = batch.rows_of(values).drop("value").unique()
        seen = pairs.select("counter", "position").unique()
        names = [name_of(batch.counters[code], position) for code, position in seen.iter_rows()]
        pairs = pairs.join(
            seen.with_columns(name=pl.Series(names, dtype=pl.String)), on=["counter", "position"]
        )
        yield pairs.select(execution=pl.col("dispatch").cast(pl.Int64), counter="name")


def _by_lists(measured: Iterator[pl.DataFrame], certain: dict[str, str]) -> pl.DataFrame:
    """A counter that several passes list, or none, goes with its neighbours where those agree."""
    home = pl.col("counter").replace_strict(certain, default=None, return_dtype=pl.String)
    homes = next(measured).select("execution", own=home)
    for pairs in measured:
        homes = pl.concat([homes, pairs.select("execution", own=home)]).unique()
    neighbours = pl.col("own").drop_nulls()
    agreed = pl.when(neighbours.len() == 1).then(neighbours.first()).over("execution")
    labels = homes.select(
        "execution",
        own=pl.coalesce("own", agreed, pl.lit(UNLISTED)),
        takes_rest=pl.col("own").is_null(),
    )
    return labels.group_by("execution", "own").agg(pl.any("takes_rest")).sort("own")


def _by_counters(measured: Iterator[pl.DataFrame]) -> pl.DataFrame:
    """Executions with the same set of counters are of one pass."""
    sets = next(measured).select("execution", own=pl.col("counter").hash())
    for pairs in measured:
        sets = pl.concat([sets, pairs.select("execution", own=pl.col("counter").hash())])
        sets = sets.group_by("execution").agg(pl.sum("own"))
    return sets.with_columns(pl.col("own").cast(pl.String), takes_rest=True)


def _joined(stretches: pl.DataFrame, labels: pl.DataFrame) -> pl.DataFrame:
    return stretches.join(labels, on="execution", maintain_order="left_right")


def _without_overlap(groups: dict[tuple[str, ...], pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """Groups that take turns within one execution are one pass: they share no dispatch."""
    passes: dict[str, pl.DataFrame] = {}
    for (name,), rows in sorted(
        groups.items(), key=lambda item: item[1].select(pl.min("start_ns")).item() or 0
    ):
        last = next(reversed(passes), None)
        if last and passes[last].join(rows, on="dispatch_id", how="semi").is_empty():
            start, end = (
                rows.select(pl.min("start_ns")).item(),
                passes[last].select(pl.max("end_ns")).item(),
            )
            if start and end and start < end:
                passes[last] = pl.concat([passes[last], rows])
                continue
        passes[name] = rows
    return passes
