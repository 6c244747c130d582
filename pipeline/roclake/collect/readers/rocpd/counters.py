"""The rows of rocpd_pmc_event, of which there are too many to make Python objects of."""

import sqlite3
from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from roclake.collect.readers.rocpd.database import Database
from roclake.collect.samples.batches import Numbered
from roclake.collect.samples.normalise import normalise
from roclake.collect.samples.spill import Samples, spill_rows
from roclake.lake.diagnostics import Code
from roclake.lake.threads import overlapped
from roclake.text import counted

ROWS_AT_ONCE = 500_000
_TABLE = "pmc_event"
_BETWEEN = "WHERE id BETWEEN :first AND :last"
_NONE = "-"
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
        return spill_rows(source.context.scratch, listed, names), own.height, listed.height

    ((total,),) = database.query(f"SELECT count(*) FROM {database.table(_TABLE)}")
    # Asking for the order that a table has anyway costs a tenth of the time.
    scan = (
        f"NOT INDEXED {_BETWEEN}" if database.is_stored_by_id(_TABLE) else f"{_BETWEEN} ORDER BY id"
    )
    ranges = _id_ranges(database, total)
    parts = list(overlapped(lambda ids: store(_rows(database, present, scan, *ids)), ranges))
    of_dispatches = sum(count for _, count, _ in parts)
    if (unlisted := of_dispatches - sum(count for _, _, count in parts)) > 0:
        message = f"in {counted(unlisted, 'row')}, the counter is not listed"
        raise source.error(message, f"table rocpd_{_TABLE}")
    if others := total - of_dispatches:
        message = (
            f"{counted(others, 'row')} of rocpd_pmc_event are samples or events, not a "
            "dispatch's counters"
        )
        source.note(Code.IGNORED_TEXT, message, others)
    values = Samples.concat(samples for samples, _, _ in parts)
    listed = Numbered(values, launches["dispatch"].rechunk())
    return normalise([listed], [launches.height], source, are_totals=False)[0]


def _id_ranges(database: Database, total: int) -> Iterator[tuple[range, bool]]:
    """Stretches of ids, and whether each id in them should be there."""
    table = database.table(_TABLE)
    ((first, last),) = database.query(
        f"SELECT (SELECT min(id) FROM {table}), (SELECT max(id) FROM {table})"
    )
    if isinstance(first, int) and isinstance(last, int) and last - first + 1 == total:
        for start in range(first, last + 1, ROWS_AT_ONCE):
            yield range(start, min(start + ROWS_AT_ONCE, last + 1)), True
        return
    # With gaps among the ids, a lost row would not show.
    database.check(_TABLE)
    following = f"SELECT id FROM {table} WHERE id > ? ORDER BY id LIMIT 1 OFFSET ?"
    while first is not None:
        if not (isinstance(first, int) and isinstance(last, int)):
            raise database.wrong_type(_TABLE, "id")
        found = database.query(following, first, ROWS_AT_ONCE - 1)
        start, first = first, found[0][0] if found else None
        yield range(start, first if isinstance(first, int) else last + 1), False


def _rows(
    database: Database, present: set[str], scan: str, ids: range, is_full: bool
) -> pl.DataFrame:
    """SQLite joins each column's whole numbers into one text, and Polars takes that apart.

    It would round a fraction in text, so those are fetched one by one.
    """
    names = ["event_id", "pmc_id", "value", *({"sample_id"} & present)]
    columns = ", ".join(name if name in present else f"NULL AS {name}" for name in names)
    bounds = {"first": ids[0], "last": ids[-1]}
    rows = f"(SELECT id, {columns} FROM {database.table(_TABLE)} {scan})"
    texts = {name: f"ifnull({name}, '{_NONE}')" for name in names}
    texts["value"] = f"CASE WHEN {_IS_WHOLE} THEN CAST(value AS INTEGER) ELSE '{_NONE}' END"
    joined = ", ".join(f"group_concat({text})" for text in texts.values())
    with database.connect() as connection:
        query = f"SELECT count(*), total(id - :first), {joined} FROM {rows}"
        count, id_sum, *found = connection.execute(query, bounds).fetchone()
        if is_full and (count, id_sum) != (len(ids), len(ids) * (len(ids) - 1) // 2):
            raise sqlite3.DatabaseError(f"rocpd_{_TABLE} has lost or repeated some rows")
        frame = pl.DataFrame(
            [_wholes(database, name, text, count) for name, text in zip(names, found, strict=True)]
        )
        values = frame["value"].cast(pl.Float64)
        if values.has_nulls():
            query = f"SELECT value FROM {rows} WHERE ({_IS_WHOLE}) IS NOT 1"
            fetched = [value for (value,) in connection.execute(query, bounds)]
            if not {*map(type, fetched)} <= {float, type(None)}:
                raise database.wrong_type(_TABLE, "value")
            values.scatter(values.is_null().arg_true(), pl.Series(fetched, dtype=pl.Float64))
    return frame.with_columns(values)


def _wholes(database: Database, name: str, text: str | None, count: int) -> pl.Series:
    with suppress(pl.exceptions.PolarsError):
        numbers = pl.read_csv(
            (text or "").encode(),
            has_header=False,
            schema={name: pl.Int64},
            eol_char=",",
            separator=";",
            quote_char=None,
            null_values=_NONE,
        ).to_series()
        if numbers.len() == count:
            return numbers
    raise database.wrong_type(_TABLE, name)
