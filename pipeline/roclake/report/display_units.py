"""Format and convert values in the units that the user chose, as with --time-unit."""

import re
from collections.abc import Iterable, Mapping

import polars as pl

from roclake import units
from roclake.lake.tables.schema import Table
from roclake.units import Quantity, Unit

_POINT_IN_TIME = re.compile(r"(steady_)?(start|end|time|created)_ns")


class DisplayUnits:
    def __init__(self, **names: str | None) -> None:
        """Look up the units that are named by keywords such as `time="us"`."""
        given = {Quantity(key): name for key, name in names.items() if name is not None}
        self.chosen = {quantity: units.get_unit(name, quantity) for quantity, name in given.items()}

    def text(self, value: float | None, unit: str | None) -> str:
        """Format a value with its unit. If the user chose no unit, pick one to suit the value."""
        if value is None:
            return "-"
        if source := units.find_unit(unit):
            return units.format_value(value, source, self.chosen.get(source.quantity))
        if unit == "%":
            return f"{value:.1f}%"
        return f"{units.format_number(value)} {unit or ''}".rstrip()

    def applies_to(self, names: Iterable[str | None]) -> bool:
        """Return whether a value in any of these units would be converted."""
        return any(unit and unit.quantity in self.chosen for unit in map(units.find_unit, names))

    def convert_rows(self, frame: pl.DataFrame, *values: str) -> pl.DataFrame:
        """Convert the `values` columns from each row's `unit`, and update that column to match."""
        for name in frame["unit"].drop_nulls().unique():
            source = units.find_unit(name)
            if source and (target := self.chosen.get(source.quantity)):
                converted = _convert(pl.col(values), source, target)
                frame = frame.with_columns(
                    pl.when(unit=name).then(converted).otherwise(pl.col(values)).name.keep(),
                    pl.col("unit").replace(name, target.symbol),
                )
        return frame

    def convert_columns(
        self, frame: pl.DataFrame, column_units: Mapping[str, str | None]
    ) -> pl.DataFrame:
        """Convert whole columns and put the new unit in their names: total_ns becomes total_ms."""
        for name in frame.columns:
            source = units.find_unit(column_units.get(name))
            if source and (target := self.chosen.get(source.quantity)) and target != source:
                stem = re.sub(r"_(ns|in_kb|in_bytes|bytes)$", "", name)
                frame = frame.with_columns(_convert(pl.col(name), source, target))
                frame = frame.rename({name: f"{stem}_{target}"})
        return frame

    def convert_table(self, rows: pl.DataFrame, table: Table) -> pl.DataFrame:
        """Convert a table's amounts. A point in time stays as it is: a float cannot hold it."""
        amounts = {c.name: c.unit for c in table.columns if not _POINT_IN_TIME.fullmatch(c.name)}
        return self.convert_columns(rows, amounts)


def _convert(value: pl.Expr, source: Unit, target: Unit) -> pl.Expr:
    factor, shift = source.scale / target.scale, (source.offset - target.offset) / target.scale
    scaled = value.cast(pl.Float64) * float(factor.numerator) / float(factor.denominator)
    return scaled + float(shift)
