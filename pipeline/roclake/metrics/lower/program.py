"""The metrics of agents that are alike, as expressions over cells, with what labels their rows."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from roclake.metrics import nodes
from roclake.metrics.dimensions import Shape
from roclake.metrics.inventory import Basis
from roclake.metrics.limits import room_to_recurse
from roclake.metrics.lower.formulas import Formulas
from roclake.metrics.lower.kernels import KernelFormula, KernelValues
from roclake.metrics.plan import Answer, MetricPlan

_BASES = pl.Series([str(basis) for basis in Basis], dtype=pl.Enum([str(b) for b in Basis]))
_ROUNDING = 1e-9
_LABELS = {
    **dict.fromkeys(("metric", "definition_hash"), pl.String()),
    **dict.fromkeys(("low", "high"), pl.Float64()),
    **dict.fromkeys(("has_range", "uses_recorded"), pl.Boolean()),
    "rank": pl.UInt8(),
    "pass_index": pl.Int32(),
}


@dataclass(frozen=True)
class Lowered:
    """One metric at one grain."""

    label: int
    """Its first row of the labels. Each further choice of passes has the next."""
    cells: Mapping[str, nodes.Node]
    value: pl.Expr
    """Null where a dispatch lacks the inputs, and NaN where it is undefined."""
    choice: pl.Expr | None
    """Which choice each dispatch takes, unless all take the first."""


@dataclass(frozen=True)
class ByDispatch(Lowered):
    kernel: KernelFormula


@dataclass(frozen=True)
class ByInstance(Lowered):
    shape: Shape


@dataclass(frozen=True)
class Expressions:
    by_dispatch: Sequence[ByDispatch]
    by_instance: Sequence[ByInstance]
    labels: pl.DataFrame


@dataclass(frozen=True, eq=False)
class Program:
    """It depends on no data, so runs that are alike share one."""

    plans: Sequence[MetricPlan]

    @cached_property
    def expressions(self) -> Expressions:
        with room_to_recurse():
            return _lower(self.plans)


@dataclass(frozen=True)
class Group:
    """Agents that are alike enough to share their plans."""

    agents: tuple[str, ...]
    program: Program

    @property
    def plans(self) -> Sequence[MetricPlan]:
        return self.program.plans


def _lower(plans: Sequence[MetricPlan]) -> Expressions:
    formulas = Formulas()
    kernels, by_dispatch, by_instance = KernelValues(formulas), [], []
    labels: list[dict[str, Any]] = []
    for plan in plans:
        if answer := plan.per_dispatch:
            value, choice = _by_dispatch(answer, formulas)
            kernel = kernels.lower(len(labels), answer)
            by_dispatch.append(ByDispatch(len(labels), formulas.used(), value, choice, kernel))
            labels += _labels(plan, answer, is_total=plan.keeps_dimensions)
        if answer := plan.per_instance:
            ways = [formulas.cell(choice.bind(answer.formula)) for choice in answer.choices]
            choice = _first([way.is_not_null() for way in ways])
            by_instance.append(
                ByInstance(
                    len(labels), formulas.used(), pl.coalesce(ways), choice, answer.formula.shape
                )
            )
            labels += _labels(plan, answer, is_total=False)
    return Expressions(by_dispatch, by_instance, pl.DataFrame(labels, _LABELS))


def _by_dispatch(answer: Answer, formulas: Formulas) -> tuple[pl.Expr, pl.Expr | None]:
    values = [
        formulas.value(choice.bind(answer.formula)).fill_null(math.nan) for choice in answer.choices
    ]
    if answer.choices[0].in_every_dispatch:
        return values[0], None
    taken = formulas.taken(answer)
    ways = (pl.when(takes).then(value) for takes, value in zip(taken, values, strict=True))
    return pl.coalesce(ways), _first(taken)


def _first(conditions: Sequence[pl.Expr]) -> pl.Expr:
    return pl.coalesce(
        pl.when(holds).then(pl.lit(number, pl.UInt32)) for number, holds in enumerate(conditions)
    )


def _labels(plan: MetricPlan, answer: Answer, *, is_total: bool) -> Iterator[dict[str, Any]]:
    low, high = plan.range or (None, None)
    if is_total:
        # The range is that of one instance, so only its sign carries over.
        low, high = 0.0 if low is not None and low >= 0 else None, None
    if plan.is_dead:
        low = 2 * _ROUNDING
    for choice in answer.choices:
        yield {
            "metric": plan.name,
            "definition_hash": plan.hash,
            "low": -math.inf if low is None else low - _ROUNDING * max(1, abs(low)),
            "high": math.inf if high is None else high + _ROUNDING * max(1, abs(high)),
            "has_range": plan.range is not None,
            "uses_recorded": answer.uses_recorded,
            "rank": int(choice.basis),
            "pass_index": choice.pass_index,
        }


def joint_labels(programs: Sequence[Program]) -> list[pl.DataFrame]:
    """Each program's labels, with names of one type for all, which take no room in a row."""
    frames = [program.expressions.labels for program in programs]
    names = {
        key: pl.Enum(list(dict.fromkeys(name for frame in frames for name in frame[key].to_list())))
        for key in ("metric", "definition_hash")
    }
    return [frame.cast(pl.Schema(names)) for frame in frames]


def results(labels: pl.DataFrame, rank: pl.Expr | None = None) -> list[pl.Expr]:
    """The columns that every table of metrics has, from `value` and `label`."""

    def label(name: str) -> pl.Expr:
        return pl.lit(labels[name]).gather("label")

    value, rank = pl.col("value"), label("rank") if rank is None else rank
    # With no declared range, a negative value is suspect only where its inputs may disagree.
    suspect = ~label("has_range") & (rank >= int(Basis.CROSS_PASS)) & (value < 0)
    outside = (value < label("low")) | (value > label("high")) | suspect
    return [
        label("metric"),
        value,
        pl.lit(_BASES).gather(rank).alias("basis"),
        outside.fill_null(False).alias("out_of_range"),
        label("definition_hash"),
    ]
