"""The units that the user wants to read values in."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import polars as pl

from roclake import units
from roclake.units import Quantity, Unit


@dataclass(frozen=True)
class DisplayUnits:
    chosen: Mapping[Quantity, Unit] = field(default_factory=dict)

    @classmethod
    def named(cls, **names: str | None) -> "DisplayUnits":
        """From keywords such as `time="us"`."""
        return cls(
            {Quantity(q): units.get_unit(n, Quantity(q)) for q, n in names.items() if n is not None}
        )

    def text(self, value: float | None, unit: str | None) -> str:
        """The value with its unit, which is picked to suit it where the user chose none."""
        if value is None:
            return "-"
        if source := units.find_unit(unit):
            return units.format_value(value, source, self.chosen.get(source.quantity))
        if unit == "%":
            return f"{value:.1f}%"
        return f"{units.format_number(value)} {unit or ''}".rstrip()

    def applies_to(self, names: Iterable[str | None]) -> bool:
        return any(
            (unit := units.find_unit(name)) and unit.quantity in self.chosen for name in names
        )

    def convert_rows(self, frame: pl.DataFrame, *values: str) -> pl.DataFrame:
        """Convert value columns whose unit a `unit` column gives, and rename that unit."""
        for name in frame["unit"].drop_nulls().unique():
            source = units.find_unit(name)
            if source and (target := self.chosen.get(source.quantity)):
                is_its = pl.col("unit") == name
                changed = (
                    pl.when(is_its).then(_convert(pl.col(v), source, target)).otherwise(v).alias(v)
                    for v in values
                )
                frame = frame.with_columns(*changed, pl.col("unit").replace(name, target.symbol))
        return frame

    def convert_columns(
        self, frame: pl.DataFrame, column_units: Mapping[str, str | None]
    ) -> pl.DataFrame:
        """Convert whole columns. total_ns becomes total_ms; a name without its unit gains one."""
        for name in frame.columns:
            source = units.find_unit(column_units.get(name))
            if source and (target := self.chosen.get(source.quantity)) and target != source:
                stem = (
                    name.removesuffix("_ns")
                    .removesuffix("_in_kb")
                    .removesuffix("_in_bytes")
                    .removesuffix("_bytes")
                )
                frame = frame.with_columns(_convert(pl.col(name), source, target)).rename(
                    {name: f"{stem}_{target}"}
                )
        return frame

    converted, renamed = convert_rows, convert_columns  # OLD NAME


def _convert(value: pl.Expr, source: Unit, target: Unit) -> pl.Expr:
    factor, shift = source.scale / target.scale, (source.offset - target.offset) / target.scale
    return value.cast(pl.Float64) * float(factor.numerator) / float(factor.denominator) + float(
        shift
    )
