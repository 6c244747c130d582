"""The tables of a rocprof v1 trace, as both of its files give them."""

from dataclasses import dataclass, field

import polars as pl

from roclake.collect.sources.source import Source
from roclake.text import clipped

KERNELS, OPERATIONS, COPIES, HIP, HSA, MARKERS = "KERN", "OPS", "COPY", "HIP", "HSA", "rocTX"
INTEGERS = {
    "BeginNs": "start_ns",
    "EndNs": "end_ns",
    "pid": "pid",
    "tid": "thread_id",
    "Index": "correlation_id",
    "dev-id": "agent",
    "queue-id": "queue_id",
    "stream-id": "stream_id",
}
TEXTS = {"Name": "name", "args": "args"}
_BARRIERS = ["<barrier packet>", "Marker", "InternalMarker", "StreamWait", "StreamWrite"]
IS_WORK = ~pl.col("name").is_in(_BARRIERS)
"""This is true for the operations that are kernels or copies."""


@dataclass
class Trace:
    format: str
    kernels: pl.DataFrame = field(default_factory=pl.DataFrame)
    """The table KERN, as text. It has the columns of results.csv."""
    events: dict[str, pl.DataFrame] = field(default_factory=dict)
    """Each of the other tables, as `event_rows` returns it."""
    rocminfo: dict[str, str] = field(default_factory=dict)
    """What rocminfo printed, under keys such as Agent3.ComputeUnit."""

    def table(self, name: str) -> pl.DataFrame:
        types = dict.fromkeys(INTEGERS.values(), pl.Int64) | dict.fromkeys(
            TEXTS.values(), pl.String
        )
        return self.events.get(name, pl.DataFrame(schema=types))


def event_rows(text: pl.DataFrame, table: str, source: Source) -> pl.DataFrame:
    """Convert the text of a table's columns. A column that the table lacks is null."""
    if "proc-id" in text:
        raise source.error("traces of ROCm 3 and earlier are not read, but their results.csv is")
    columns = []
    for name, new in (INTEGERS | TEXTS).items():
        values = text[name] if name in text else pl.Series(dtype=pl.String).clear(text.height)
        if name in INTEGERS:
            numbers = values.str.strip_suffix(".0").cast(pl.Int64, strict=False)
            if (others := values.filter(numbers.is_null()).drop_nulls()).len():
                message = f"{name} {clipped(others[0], 40)!r} is not a whole number"
                raise source.error(message, f"table {table}")
            values = numbers
        if name in ("BeginNs", "EndNs", "pid", "Name") and values.has_nulls():
            raise source.error(f"a record has no {name}", f"table {table}")
        columns.append(values.alias(new))
    return pl.DataFrame(columns).with_columns(unquoted("name"))


def unquoted(column: str) -> pl.Expr:
    """Return a column without the quotes that rocprof stores around some names."""
    return pl.col(column).str.replace(r'(?s)^"(.*)"$', "$1")
