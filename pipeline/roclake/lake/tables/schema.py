"""The types with which tables and columns are declared."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import polars as pl

FORMAT_VERSION = 1
Stage = Literal["raw", "analysed", "both"]

TEXT = pl.String()
FLAG = pl.Boolean()
INT16 = pl.Int16()
INT32 = pl.Int32()
INT64 = pl.Int64()
FLOAT = pl.Float64()
ID64 = pl.Decimal(20, 0)  # This holds any unsigned 64-bit id, in a type that Spark has.
TIME = pl.Datetime("us", "UTC")
TEXTS = pl.List(TEXT)


def records(**fields: pl.DataType) -> pl.List:
    return pl.List(pl.Struct(fields))


@dataclass(frozen=True)
class Column:
    name: str
    type: pl.DataType
    description: str
    unit: str | None = None
    is_dictionary: bool = False
    """If a table marks any column so, only those columns may be stored with a dictionary."""


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    stage: Stage
    row: str
    """What one row describes, to follow the words "one row for each"."""
    columns: tuple[Column, ...]
    is_rewritten: bool = False
    """True if its one small file may be replaced in place after the commit."""

    @cached_property
    def schema(self) -> pl.Schema:
        return pl.Schema({column.name: column.type for column in self.columns})

    def empty(self) -> pl.DataFrame:
        return self._empty.clone()

    @cached_property
    def _empty(self) -> pl.DataFrame:
        return pl.DataFrame(schema=self.schema)

    def from_rows(self, rows: Iterable[Mapping[str, Any]]) -> pl.DataFrame:
        listed = list(rows)
        self.refuse_undeclared({name for row in listed for name in row})
        return pl.DataFrame(
            [pl.Series(c.name, [row.get(c.name) for row in listed], c.type) for c in self.columns]
        )

    def conform(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Return the declared columns in order and type, with nulls for any that are absent."""
        self.refuse_undeclared(frame.columns)
        if frame.is_empty():
            return self.empty()
        return frame.select(
            (pl.col(name) if name in frame.columns else pl.lit(None)).cast(type).alias(name)
            for name, type in self.schema.items()
        )

    def refuse_undeclared(self, names: Iterable[str]) -> None:
        if undeclared := set(names) - set(self.schema):
            raise KeyError(f"{self.name} declares no column {sorted(undeclared)}")


DECLARED: dict[str, Table] = {}


def declare_table(
    name: str, stage: Stage, row: str, columns: tuple[Column, ...], *, is_rewritten: bool = False
) -> Table:
    """Add a table to the lake. Runs that were committed without it read it as empty."""
    assert name not in DECLARED, f"the table {name} is declared twice"
    DECLARED[name] = Table(name, stage, row, columns, is_rewritten)
    return DECLARED[name]
