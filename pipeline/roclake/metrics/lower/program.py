"""The metrics of agents that are alike, as expressions over cells, with what labels their rows."""

import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import polars as pl

from roclake.metrics import nodes
from roclake.metrics.dimensions import Shape
from roclake.metrics.inventory import Basis
from roclake.metrics.limits import room_to_recurse
from roclake.metrics.lower.expressions import finished
from roclake.metrics.lower.formulas import Formulas
from roclake.metrics.lower.kernels import KernelFormula, KernelValues
from roclake.metrics.plan import Answer, MetricPlan

_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Lowered:
    """One metric at one grain."""

    labels: Sequence[dict[str, Any]]
    """A row for each choice of passes."""
    cells: Mapping[str, nodes.Node]
    value: pl.Expr
    choice: pl.Expr | None
    """Which choice each dispatch takes, unless all take the first. Null where it has no row."""


@dataclass(frozen=True, eq=False)
class ByDispatch(Lowered):
    kernel: KernelFormula


@dataclass(frozen=True, eq=False)
class ByInstance(Lowered):
    shape: Shape


_Lowered = TypeVar("_Lowered", bound=Lowered)


class Lowering:
    """Lowers the metrics of agents that are alike, each once for each choice of passes."""

    def __init__(self) -> None:
        self._formulas = Formulas()
        self._kernels = KernelValues(self._formulas)
        self._lowered: dict[object, Any] = {}
        self._lock = threading.Lock()

    def by_dispatch(self, plan: MetricPlan, answer: Answer) -> ByDispatch:
        def lower() -> ByDispatch:
            value, choice = _by_dispatch(answer, self._formulas)
            kernel = self._kernels.lower(len(self._lowered), answer)
            labels = list(_labels(plan, answer, is_total=plan.keeps_dimensions))
            return ByDispatch(labels, self._formulas.used(), value, choice, kernel)

        return self._once(("dispatch", plan.name), answer, lower)

    def by_instance(self, plan: MetricPlan, answer: Answer) -> ByInstance:
        def lower() -> ByInstance:
            ways = [self._formulas.cell(choice.bind(answer.formula)) for choice in answer.choices]
            value, choice = pl.coalesce(ways), _first([way.is_not_null() for way in ways])
            labels = list(_labels(plan, answer, is_total=False))
            return ByInstance(labels, self._formulas.used(), value, choice, answer.formula.shape)

        return self._once(("instance", plan.name), answer, lower)

    def _once(self, name: object, answer: Answer, lower: Callable[[], _Lowered]) -> _Lowered:
        key = name, tuple((*choice.sources.values(), choice.basis) for choice in answer.choices)
        with self._lock:
            if key not in self._lowered:
                with room_to_recurse():
                    self._lowered[key] = lower()
        lowered: _Lowered = self._lowered[key]
        return lowered


@dataclass(frozen=True)
class Group:
    """Agents that are alike enough to share their plans."""

    agents: tuple[str, ...]
    plans: Sequence[MetricPlan]
    lowering: Lowering

    @property
    def by_dispatch(self) -> list[ByDispatch]:
        return [self.lowering.by_dispatch(p, p.per_dispatch) for p in self.plans if p.per_dispatch]

    @property
    def by_instance(self) -> list[ByInstance]:
        return [self.lowering.by_instance(p, p.per_instance) for p in self.plans if p.per_instance]


def _by_dispatch(answer: Answer, formulas: Formulas) -> tuple[pl.Expr, pl.Expr | None]:
    values = [formulas.value(choice.bind(answer.formula)) for choice in answer.choices]
    if answer.choices[0].in_every_dispatch:
        return finished(values[0]), None
    taken = formulas.taken(answer)
    ways = (pl.when(takes).then(value) for takes, value in zip(taken, values, strict=True))
    return finished(pl.coalesce(ways)), _first(taken)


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
    low = -math.inf if low is None else low - _ROUNDING * max(1, abs(low))
    high = math.inf if high is None else high + _ROUNDING * max(1, abs(high))
    # With no declared range, a negative value is suspect only where its inputs may disagree.
    cross_low = low if plan.range else max(low, 0.0)
    for choice in answer.choices:
        yield {
            "metric": plan.name,
            "definition_hash": plan.hash,
            "basis": str(choice.basis),
            "rank": int(choice.basis),
            "pass_index": choice.pass_index,
            "low": cross_low if choice.basis >= Basis.CROSS_PASS else low,
            "high": high,
            "own_low": low,
            "cross_low": cross_low,
            "uses_recorded": answer.uses_recorded,
        }
