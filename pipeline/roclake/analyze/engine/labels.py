"""What is known of a row before running. Rows travel with a number, and get the rest last."""

from collections.abc import Sequence
from itertools import accumulate

import polars as pl

from roclake.analyze.engine.launches import stacked
from roclake.metrics.inventory import Basis
from roclake.metrics.lower.program import Lowered

_BASES = pl.Series([str(basis) for basis in Basis], dtype=pl.Enum([str(b) for b in Basis]))
_TYPES = {
    **dict.fromkeys(("low", "high", "own_low", "cross_low"), pl.Float64()),
    "uses_recorded": pl.Boolean(),
    "basis": _BASES.dtype,
    "rank": pl.UInt8(),
    "pass_index": pl.Int32(),
}
_WRITTEN = ("metric", "basis", "pass_index", "definition_hash")


class Labels:
    """A metric has a number for each of its choices of passes, one after the other."""

    def __init__(self, metrics: Sequence[Lowered]) -> None:
        rows = [row for metric in metrics for row in metric.labels]
        starts = accumulate((len(metric.labels) for metric in metrics), initial=0)
        self.first = dict(zip(metrics, starts, strict=False))
        types: dict[str, pl.DataType] = {
            name: pl.Enum(list(dict.fromkeys(row[name] for row in rows)))
            for name in ("metric", "definition_hash")
        }
        self.columns = {
            name: pl.Series(name, [row[name] for row in rows], dtype)
            for name, dtype in (types | _TYPES).items()
        }

    def firsts(self, metrics: Sequence[Lowered]) -> pl.Expr:
        return pl.lit(pl.Series([self.first[metric] for metric in metrics], dtype=pl.UInt32))

    def get(self, name: str) -> pl.Expr:
        """For each row's `label`."""
        return pl.lit(self.columns[name]).gather("label")

    def of_dispatches(self) -> list[pl.Expr]:
        """For rows that have `value` and `label`."""
        return [*map(self.get, _WRITTEN), self._out_of_range(self.get("low"))]

    def of_kernels(self) -> list[pl.Expr]:
        """For rows that also have `rank`, since a kernel's basis is not that of one choice."""
        is_cross = pl.col("rank") >= int(Basis.CROSS_PASS)
        low = pl.when(is_cross).then(self.get("cross_low")).otherwise(self.get("own_low"))
        basis = pl.lit(_BASES).gather("rank").alias("basis")
        return [self.get("metric"), basis, self.get("definition_hash"), self._out_of_range(low)]

    def of_columns(self, metrics: Sequence[Lowered], values: pl.DataFrame) -> list[pl.Series]:
        """As `of_dispatches`, for the stacked values of metrics with one choice. Far quicker."""
        firsts = [self.first[metric] for metric in metrics]
        written = (
            stacked([self.columns[name].new_from_index(at, values.height) for at in firsts])
            for name in _WRITTEN
        )
        outside = [
            (column < metric.labels[0]["low"]) | (column > metric.labels[0]["high"])
            for metric, column in zip(metrics, values.get_columns(), strict=True)
        ]
        return [*written, stacked(outside).fill_null(False).alias("out_of_range")]

    def _out_of_range(self, low: pl.Expr) -> pl.Expr:
        inside = pl.col("value").is_between(low, self.get("high"))
        return ~inside.fill_null(True).alias("out_of_range")
