"""Reads the counter values in rocpd_pmc_event without making a Python object for each row."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

import polars as pl

from roclake.collect.checks.values import check_values
from roclake.collect.readers.rocpd.database import Database
from roclake.collect.readers.rocpd.repeated_rows import RowCounts, combine_counts
from roclake.collect.spill.samples import CounterKey, CounterSlice, SpilledSamples, ValueKind
from roclake.collect.spill.values import spill_rows
from roclake.lake.diagnostics import Code
from roclake.lake.threads import overlapped
from roclake.text import counted

ROWS_AT_ONCE = 500_000
_TABLE = "pmc_event"
_NULL = "-"
_IS_INTEGER = "value = CAST(value AS INTEGER)"


class _Chunk(NamedTuple):
    slices: list[CounterSlice]
    counts: RowCounts
    rows: int
    """The number of rows that belong to dispatches."""
    unlisted: int
    """The number of those rows whose counter is not in rocpd_info_pmc."""


def counter_samples(
    database: Database, dispatches: pl.DataFrame, infos: pl.DataFrame, sensor_rows: int
) -> tuple[SpilledSamples, pl.DataFrame]:
    """Spill the values, and return them with the counts of their rows (see `combine_counts`).

    `dispatches` has event_id, dispatch and agent, and `infos` has pmc_id and counter.
    `sensor_rows` is the number of rows that were read as telemetry.
    """
    source, present = database.source, database.columns(_TABLE)
    if "id" not in present:
        return SpilledSamples(), pl.DataFrame()
    named = infos.drop_nulls("counter")
    codes = named.select("pmc_id").with_row_index("counter")
    keys = [CounterKey(name) for name in named["counter"]]
    records, agents = dispatches.select("event_id", record="dispatch"), dispatches["agent"]

    def spill_range(ids: range, is_complete: bool) -> _Chunk:
        rows = _read_rows(database, present, scan, ids, is_complete)
        events = rows["event_id"]
        nearby = records.filter(pl.col("event_id").is_between(events.min(), events.max()))
        rows = rows.filter(pl.col("sample_id").is_null()) if "sample_id" in rows else rows
        rows = rows.join(nearby, on="event_id", maintain_order="left")
        listed = rows.join(codes, on="pmc_id", maintain_order="left")
        values = listed.select("counter", "record", "value")
        slices = spill_rows(source.context.scratch, values, keys, are_instances=True)
        return _Chunk(slices, RowCounts(values, agents), rows.height, rows.height - listed.height)

    ((total,),) = database.query(f"SELECT count(*) FROM {database.table(_TABLE)}")
    scan = database.rows_between(_TABLE)
    results = list(overlapped(lambda each: spill_range(*each), _id_ranges(database, total)))
    if (unlisted := sum(chunk.unlisted for chunk in results)) > 0:
        message = f"in {counted(unlisted, 'row')}, the counter is not listed"
        raise source.error(message, f"table rocpd_{_TABLE}")
    if others := total - sensor_rows - sum(chunk.rows for chunk in results):
        message = (
            f"{counted(others, 'row')} of rocpd_pmc_event are samples or events, not a "
            "dispatch's counters or a GPU's sensors"
        )
        source.note(Code.IGNORED_TEXT, message, others)
    if not results:
        return SpilledSamples(), pl.DataFrame()
    slices = chain.from_iterable(chunk.slices for chunk in results)
    samples = SpilledSamples.of_file(ValueKind.INSTANCES, slices, records["record"])
    counts = combine_counts((chunk.counts for chunk in results), agents)
    counts = counts.with_columns(counter=named["counter"].gather(counts["counter"]))
    return check_values(samples, [records.height], source)[0], counts


def _id_ranges(database: Database, total: int) -> Iterator[tuple[range, bool]]:
    """Yield ranges of row ids, each with whether the table should have every id in it."""
    first, last = database.id_bounds(_TABLE)
    if isinstance(first, int) and isinstance(last, int) and last - first + 1 == total:
        for start in range(first, last + 1, ROWS_AT_ONCE):
            yield range(start, min(start + ROWS_AT_ONCE, last + 1)), True
        return
    # If the ids have gaps, a lost row cannot be detected from them, so SQLite checks the table.
    database.check(_TABLE)
    yield from ((ids, False) for ids in database.id_ranges(_TABLE, ROWS_AT_ONCE))


def _read_rows(
    database: Database, present: set[str], scan: str, ids: range, is_complete: bool
) -> pl.DataFrame:
    """Return a range of rows. SQLite joins each column into one string, which Polars parses.

    SQLite would round a fractional value in a string, so such values are fetched one by one.
    """
    names = ["event_id", "pmc_id", "value", *({"sample_id"} & present)]
    columns = ", ".join(name if name in present else f"NULL AS {name}" for name in names)
    bounds = {"first": ids[0], "last": ids[-1]}
    rows = f"(SELECT id, {columns} FROM {scan})"
    texts = {name: f"ifnull({name}, '{_NULL}')" for name in names}
    texts["value"] = f"CASE WHEN {_IS_INTEGER} THEN CAST(value AS INTEGER) ELSE '{_NULL}' END"
    joined = ", ".join(f"group_concat({text})" for text in texts.values())
    with database.connect() as connection:
        query = f"SELECT count(*), total(id - :first), {joined} FROM {rows}"
        count, id_sum, *found = connection.execute(query, bounds).fetchone()
        if is_complete and (count, id_sum) != (len(ids), len(ids) * (len(ids) - 1) // 2):
            raise sqlite3.DatabaseError(f"rocpd_{_TABLE} has lost or repeated some rows")
        frame = pl.DataFrame(
            [
                _parse_integers(database, name, text, count)
                for name, text in zip(names, found, strict=True)
            ]
        )
        values = frame["value"].cast(pl.Float64)
        if values.has_nulls():
            query = f"SELECT value FROM {rows} WHERE ({_IS_INTEGER}) IS NOT 1"
            fetched = [value for (value,) in connection.execute(query, bounds)]
            if not {*map(type, fetched)} <= {float, type(None)}:
                raise database.wrong_type(_TABLE, "value")
            values.scatter(values.is_null().arg_true(), pl.Series(fetched, dtype=pl.Float64))
    return frame.with_columns(values)


def _parse_integers(database: Database, name: str, text: str | None, count: int) -> pl.Series:
    with suppress(pl.exceptions.PolarsError):
        numbers = pl.read_csv(
            (text or "").encode(),
            has_header=False,
            schema={name: pl.Int64},
            eol_char=",",
            separator=";",
            quote_char=None,
            null_values=_NULL,
        ).to_series()
        if numbers.len() == count:
            return numbers
    raise database.wrong_type(_TABLE, name)
