"""The label columns of the metric tables.

Rows carry an integer key, and the label columns are looked up just before they are output.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate

import polars as pl

from roclake.metrics.compiler.inventory import Basis
from roclake.metrics.compiler.plan import Answer, MetricPlan
from roclake.metrics.lower.expressions import VALUE

_ROUNDING = 1e-9
# Two executions never count quite alike. This share of a range is allowed for that.
_NOISE = 0.01
_BASES = pl.Series("basis", list(map(str, Basis)))
_BOUNDS = ("low", "high", "one_pass_low", "one_pass_high", "cross_pass_low", "cross_pass_high")
_COLUMNS = {
    "metric": pl.String,
    "definition_hash": pl.String,
    "basis": pl.String,
    "basis_number": pl.UInt8,
    "pass_index": pl.Int32,
    **dict.fromkeys(_BOUNDS, pl.Float64),
}

LabelTypes = Mapping[str, pl.DataType]


def label_types(plans: Sequence[MetricPlan]) -> LabelTypes:
    """Return Enum types for the text labels, which are far quicker to look up and to write."""
    return {
        "metric": pl.Enum(list(dict.fromkeys(plan.name for plan in plans))),
        "definition_hash": pl.Enum(list(dict.fromkeys(plan.hash for plan in plans))),
        "basis": pl.Enum(_BASES),
    }


class Labels:
    """Each metric has consecutive keys, one for each of its choices of passes."""

    def __init__(
        self, metrics: Sequence[tuple[MetricPlan, Answer]], types: LabelTypes | None
    ) -> None:
        starts = accumulate((len(answer.choices) for _, answer in metrics), initial=0)
        self.first_keys = [pl.lit(start, pl.UInt32) for start in starts][:-1]
        rows = [row for plan, answer in metrics for row in _rows(plan, answer)]
        self._table = pl.DataFrame(rows, {**_COLUMNS, **(types or {})}, orient="row")

    def get(self, name: str, key: pl.Expr | str = "label") -> pl.Expr:
        """Look a label up. If there is only one key, that is a constant, also for a null key."""
        column = self._table[name]
        if len(column) == 1:
            return pl.lit(column.item(), column.dtype).alias(name)
        return pl.lit(column).gather(key)

    def of_dispatches(self) -> list[pl.Expr]:
        """Return the labels of rows that have `value` and `label`."""
        names = ("metric", "basis", "pass_index", "definition_hash")
        return [*map(self.get, names), _is_outside(self.get("low"), self.get("high"))]

    def of_kernels(self) -> list[pl.Expr]:
        """Return the labels of rows that also have `basis`, as the number of a Basis."""
        is_cross = pl.col("basis") >= int(Basis.CROSS_PASS)
        low, high = (
            pl.when(is_cross)
            .then(self.get(f"cross_pass_{end}"))
            .otherwise(self.get(f"one_pass_{end}"))
            for end in ("low", "high")
        )
        basis = pl.lit(_BASES.cast(self._table.schema["basis"])).gather("basis")
        return [self.get("metric"), basis, self.get("definition_hash"), _is_outside(low, high)]


def _is_outside(low: pl.Expr, high: pl.Expr) -> pl.Expr:
    return ~VALUE.is_between(low, high).fill_null(True).alias("out_of_range")


def _rows(plan: MetricPlan, answer: Answer) -> Iterator[tuple[object, ...]]:
    low, high = plan.range or (None, None)
    if plan.keeps_dimensions and answer is plan.per_dispatch:
        # The range is that of one instance, so only its sign carries over to the total.
        low, high = 0.0 if low is not None and low >= 0 else None, None
    low = -math.inf if low is None else low - _ROUNDING * max(1, abs(low))
    high = math.inf if high is None else high + _ROUNDING * max(1, abs(high))
    # With no declared range, a negative value is suspect only where its inputs may disagree.
    noise = _NOISE * (high - low) if math.isfinite(high - low) else 0.0
    cross_pass = (low - noise, high + noise) if plan.range else (0.0, high)
    for choice in answer.choices:
        own = cross_pass if choice.basis >= Basis.CROSS_PASS else (low, high)
        # No value of impossible inputs is in range.
        own = (math.inf, high) if choice.basis is Basis.IMPOSSIBLE else own
        origin = str(choice.basis), int(choice.basis), choice.pass_index
        yield plan.name, plan.hash, *origin, *own, low, high, *cross_pass
