"""The rows of rocpd_pmc_event, of which there are too many to make Python objects of."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from roclake.collect.batches import Numbered
from roclake.collect.readers.rocpd_database import Database
from roclake.collect.samples import Samples, spill_rows
from roclake.collect.settling import settle
from roclake.lake.diagnostics import Code
from roclake.lake.threads import overlapped
from roclake.text import counted

ROWS_AT_ONCE = 500_000
_TABLE = "pmc_event"
_IS_WHOLE = "value = CAST(value AS INTEGER)"


def counter_samples(database: Database, launches: pl.DataFrame, infos: pl.DataFrame) -> Samples:
    """`launches` has event_id and dispatch; `infos` has pmc_id and counter."""
    source, present = database.source, database.columns(_TABLE)
    if "id" not in present:
        return Samples()
    named = infos.drop_nulls("counter").select("pmc_id", "counter")
    names, codes = named["counter"].to_list(), named.select("pmc_id").with_row_index("counter")

    def store(rows: pl.DataFrame) -> tuple[Samples, int, int]:
        events = rows["event_id"]
        near = launches.filter(pl.col("event_id").is_between(events.min(), events.max()))
        own = rows.filter(pl.col("sample_id").is_null()) if "sample_id" in rows else rows
        own = own.join(near, on="event_id", maintain_order="left")
        listed = own.join(codes, on="pmc_id", maintain_order="left")
        return spill_rows(source.reading.scratch, listed, names), own.height, listed.height

    read = partial(_rows, database, present)
    parts = list(overlapped(lambda ids: store(read(*ids)), _id_ranges(database)))
    of_dispatches = sum(count for _, count, _ in parts)
    if (unlisted := of_dispatches - sum(count for _, _, count in parts)) > 0:
        message = f"in {counted(unlisted, 'row')}, the counter is not listed"
        raise source.error(message, f"table rocpd_{_TABLE}")
    ((total,),) = database.query(f"SELECT count(*) FROM {database.table(_TABLE)}")
    if others := total - of_dispatches:
        message = (
            f"{counted(others, 'row')} of rocpd_pmc_event are samples or events, not a "
            "dispatch's counters"
        )
        source.note(Code.IGNORED_TEXT, message, others)
    values = Samples.concat(samples for samples, _, _ in parts)
    listed = Numbered(values, launches["dispatch"].rechunk())
    return settle([listed], [launches.height], source, are_totals=False)[0]


def _id_ranges(database: Database) -> Iterator[tuple[int, int]]:
    table = database.table(_TABLE)
    ((first, last),) = database.query(
        f"SELECT (SELECT min(id) FROM {table}), (SELECT max(id) FROM {table})"
    )
    following = f"SELECT id FROM {table} WHERE id > ? ORDER BY id LIMIT 1 OFFSET ?"
    while first is not None:
        if not (isinstance(first, int) and isinstance(last, int)):
            raise database.wrong_type(_TABLE, "id")
        found = database.query(following, first, ROWS_AT_ONCE - 1)
        start, first = first, found[0][0] if found else None
        yield start, first - 1 if isinstance(first, int) else last


def _rows(database: Database, present: set[str], first: int, last: int) -> pl.DataFrame:
    """SQLite joins each column's whole numbers into one text, and Arrow takes that apart.

    It would round a fraction in text, so those are fetched one by one.
    """
    names = ["event_id", "pmc_id", "value", *({"sample_id"} & present)]
    columns = ", ".join(name if name in present else f"NULL AS {name}" for name in names)
    table = database.table(_TABLE)
    rows = f"(SELECT {columns} FROM {table} WHERE id BETWEEN {first} AND {last} ORDER BY id)"
    texts = {name: f"ifnull({name}, '')" for name in names}
    texts["value"] = f"CASE WHEN {_IS_WHOLE} THEN CAST(value AS INTEGER) ELSE '' END"
    joined = ", ".join(f"group_concat({text})" for text in texts.values())
    with database.connect() as connection:
        count, *found = connection.execute(f"SELECT count(*), {joined} FROM {rows}").fetchone()
        frame = pl.DataFrame(
            [_wholes(database, name, text, count) for name, text in zip(names, found, strict=True)]
        )
        values = frame["value"].cast(pl.Float64)
        if values.has_nulls():
            query = f"SELECT value FROM {rows} WHERE ({_IS_WHOLE}) IS NOT 1"
            try:
                others = pl.Series(
                    [value for (value,) in connection.execute(query)], dtype=pl.Float64
                )
            except (TypeError, pl.exceptions.PolarsError):
                raise database.wrong_type(_TABLE, "value") from None
            values = values.scatter(values.is_null().arg_true(), others)
    return frame.with_columns(values)


def _wholes(database: Database, name: str, text: str | None, count: int) -> pl.Series:
    whole = pl.Series([text or ""]).to_arrow(compat_level=pl.CompatLevel.oldest())
    cells = pc.split_pattern(whole, ",").values
    with suppress(pa.ArrowInvalid):
        if len(cells) == count:
            if not pc.min(lengths := pc.binary_length(cells)).as_py():
                cells = pc.if_else(lengths.cast(pa.bool_()), cells, pa.nulls(count, cells.type))
            return pl.Series(name, cells.cast(pa.int64()))
    raise database.wrong_type(_TABLE, name)
