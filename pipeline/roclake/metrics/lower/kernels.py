"""A kernel's value of each metric: the formula on the means of its reduced inputs."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from roclake.metrics import nodes
from roclake.metrics.dimensions import SCALAR
from roclake.metrics.lower.arrays import Arrays, width_of
from roclake.metrics.lower.expressions import expression, is_operand
from roclake.metrics.lower.formulas import Formulas
from roclake.metrics.plan import Answer
from roclake.metrics.simplify import is_linear


def _is_reduced_input(node: nodes.Node) -> bool:
    """A mean may be taken of this: nothing in it divides by something that varies."""
    if isinstance(node, nodes.Reduce) and node.shape != SCALAR and is_linear(node):
        # As in a whole sum, a measured factor is averaged apart from the counters that it scales.
        return False
    return is_operand(node) and not any(
        isinstance(each, nodes.Apply)
        and each.op in ("/", "ratio")
        and bool(nodes.outermost(each.operands[1], is_operand))
        for each in nodes.walk(node)
    )


def _anywhere(answer: Answer, node: nodes.Node) -> nodes.Node:
    """An input from whichever choice has it, though that may lack the other inputs."""
    return nodes.first_of(choice.bind(node) for choice in answer.choices)


@dataclass(frozen=True)
class Input:
    """What is averaged over a kernel's dispatches. The formulas see it as `mean` and `count`."""

    mean: str
    count: str
    width: int
    values: pl.Expr
    """Over the cells, and named as the mean is."""


@dataclass
class KernelFormula:
    inputs: dict[str, Input] = field(default_factory=dict)
    arrays: list[Arrays] = field(default_factory=list)
    """Their stages come before the expressions."""
    value: pl.Expr = field(init=False)
    own: tuple[pl.Expr, pl.Expr] | None = None
    """For kernels of which no dispatch has every input: a value, and the fewest dispatches."""


class KernelValues:
    """Lowers the metrics of one group of agents, which share their means."""

    def __init__(self, formulas: Formulas) -> None:
        self._formulas = formulas
        self._numbers: dict[object, int] = {}

    def lower(self, number: int, answer: Answer) -> KernelFormula:
        lowered, first = KernelFormula(), answer.choices[0]
        reduced = nodes.outermost(answer.formula, _is_reduced_input)
        if first.in_every_dispatch:
            means = {each: self._bound(first.bind(each)) for each in reduced}
        else:
            taken = list(zip(answer.choices, self._formulas.taken(answer), strict=True))
            means = {}
            for each in reduced:
                ways = (pl.when(takes).then(self._values(c.bind(each))) for c, takes in taken)
                means[each] = self._input((number, each), width_of(each), pl.coalesce(ways))
        lowered.value = _on_means(lowered, answer.formula, means, f"kernel_{number}")
        if not any(choice.in_every_dispatch for choice in answer.choices):
            own = {each: self._bound(_anywhere(answer, each)) for each in reduced}
            fewest = pl.min_horizontal(each.count for each in own.values())
            lowered.own = _on_means(lowered, answer.formula, own, f"own_{number}"), fewest
        return lowered

    def _values(self, bound: nodes.Node) -> pl.Expr:
        return (self._formulas.value if bound.shape == SCALAR else self._formulas.cell)(bound)

    def _bound(self, bound: nodes.Node) -> Input:
        return self._input(bound, width_of(bound), self._values(bound))

    def _input(self, key: object, width: int, values: pl.Expr) -> Input:
        number = self._numbers.setdefault(key, len(self._numbers))
        return Input(f"mean_{number}", f"count_{number}", width, values.alias(f"mean_{number}"))


def _on_means(
    lowered: KernelFormula, formula: nodes.Node, inputs: Mapping[nodes.Node, Input], prefix: str
) -> pl.Expr:
    lowered.inputs |= {each.mean: each for each in inputs.values()}
    if all(node.shape == SCALAR for node in inputs):
        return expression(formula, {node: pl.col(each.mean) for node, each in inputs.items()}.get)
    # A ratio inside a reduction is taken of each instance's means, to be no mean of ratios.
    lowered.arrays.append(arrays := Arrays(prefix))
    for node, each in inputs.items():
        arrays.give(node, each.mean)
    return arrays.value(formula)
