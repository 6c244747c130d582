"""What is known of a row before running. Rows travel with a number, and get the rest last."""

from collections.abc import Sequence
from itertools import accumulate

import polars as pl

from roclake.metrics.inventory import Basis
from roclake.metrics.lower.program import Lowered

_BASES = pl.Series([str(basis) for basis in Basis], dtype=pl.Enum([str(b) for b in Basis]))
_TYPES = {
    **dict.fromkeys(("low", "high"), pl.Float64()),
    **dict.fromkeys(("has_range", "uses_recorded"), pl.Boolean()),
    "rank": pl.UInt8(),
    "pass_index": pl.Int32(),
}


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

    def results(self, rank: pl.Expr) -> list[pl.Expr]:
        """The columns that every table of metrics has, from `value` and `label`."""
        value = pl.col("value")
        # With no declared range, a negative value is suspect only where its inputs may disagree.
        suspect = ~self.get("has_range") & (rank >= int(Basis.CROSS_PASS)) & (value < 0)
        outside = (value < self.get("low")) | (value > self.get("high")) | suspect
        return [
            self.get("metric"),
            value,
            pl.lit(_BASES).gather(rank).alias("basis"),
            outside.fill_null(False).alias("out_of_range"),
            self.get("definition_hash"),
        ]
