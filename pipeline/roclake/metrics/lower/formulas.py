"""A metric as Polars expressions over the columns of its inputs, by dispatch and by kernel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from roclake.metrics import nodes
from roclake.metrics.dimensions import SCALAR
from roclake.metrics.functions import STEPS
from roclake.metrics.lower.expressions import expression
from roclake.metrics.lower.inputs import column_name, is_aggregate
from roclake.metrics.plan import Answer
from roclake.metrics.simplify import is_linear


@dataclass(frozen=True, eq=False)
class Mean:
    """The mean of one input over a kernel's dispatches. It keeps the input's dimensions."""

    name: str
    alternatives: tuple[nodes.Node, ...]
    """The input, as each of the metric's choices of passes provides it."""
    choice: str | None
    """The column that picks a dispatch's alternative. With None, it takes the first that it has."""
    value: pl.Expr | None
    """The input's value for each dispatch, unless it keeps dimensions."""

    @property
    def count(self) -> str:
        return f"count for {self.name}"


@dataclass(frozen=True, eq=False)
class KernelFormula:
    """A metric's formula, applied to the means of its inputs."""

    means: Mapping[nodes.Node, Mean]
    reductions: Mapping[str, nodes.Node]
    """The reductions that are taken of instances' means, by the name of their column."""
    value: pl.Expr


@dataclass(frozen=True, eq=False)
class Formula:
    """A metric that has one value for each dispatch."""

    name: str
    """The column of `value`."""
    value: pl.Expr
    choice: pl.Expr | None
    """The number of each dispatch's choice of passes, or null. With None, all take choice 0."""
    is_trusted: pl.Expr | None
    """This picks the dispatches with no impossible input. With None, there are no others."""
    inputs: tuple[nodes.Node, ...]
    kernel_inputs: tuple[nodes.Node, ...]
    kernel: KernelFormula
    cross_dispatch: KernelFormula | None
    """This serves the kernels of which no single dispatch has every input."""
    uses_recorded: bool

    @property
    def choice_column(self) -> str:
        return _choice_column(self.name)

    @property
    def means(self) -> list[Mean]:
        formulas = filter(None, (self.kernel, self.cross_dispatch))
        return [mean for formula in formulas for mean in formula.means.values()]


@lru_cache(1 << 13)
def lower_formula(metric: str, answer: Answer) -> Formula:
    name, formula, choices = f"value of {metric}", answer.formula, answer.choices
    bound = [choice.bind(formula) for choice in choices]
    trusted, sources = answer.trusted_choices, averaged_inputs(answer)
    if choices[0].in_every_dispatch:
        value, taken, column = dispatch_value(bound[0]), None, None
    else:
        present = [
            pl.col("dispatch").is_not_null() if choice.in_every_dispatch else _is_present(each)
            for choice, each in zip(choices, bound, strict=True)
        ]
        column = _choice_column(name)
        taken = pl.coalesce(pl.when(has).then(n) for n, has in enumerate(present)).alias(column)
        value = _chosen(bound, column)
    cross_dispatch = None
    if not any(choice.in_every_dispatch for choice in trusted):
        cross_dispatch = _on_means(f"cross-dispatch {name}", formula, sources, None)
    return Formula(
        name,
        value,
        taken,
        pl.col(_choice_column(name)) < len(trusted) if trusted != choices else None,
        input_columns(bound),
        input_columns([node for alternatives in sources.values() for node in alternatives]),
        _on_means(name, formula, sources, column),
        cross_dispatch,
        answer.uses_recorded,
    )


def averaged_inputs(answer: Answer) -> dict[nodes.Node, tuple[nodes.Node, ...]]:
    """Return the nodes that a kernel's value averages, each as every trusted choice provides it."""
    averaged = nodes.outermost(answer.formula, lambda n: n in answer.candidates or _is_averaged(n))
    return {node: tuple(each.bind(node) for each in answer.trusted_choices) for node in averaged}


def _choice_column(name: str) -> str:
    return f"choice for {name}"


def input_columns(bound: Sequence[nodes.Node]) -> tuple[nodes.Node, ...]:
    return tuple(filter(_is_input_column, nodes.walk(*bound, stop=_is_input_column)))


def _is_input_column(node: nodes.Node) -> bool:
    is_scalar_input = nodes.is_operand(node) and not isinstance(node, nodes.FirstOf)
    return is_scalar_input or node.shape != SCALAR


def _is_averaged(node: nodes.Node) -> bool:
    """Return whether a kernel's value takes the mean of this node. It never averages a ratio."""
    if isinstance(node, nodes.Reduce) and node.shape != SCALAR and is_linear(node):
        # As in a whole sum, a measured factor is averaged apart from the counters that it scales.
        return False
    if isinstance(node, nodes.Apply):
        return _is_step_of_launch(node)
    return nodes.is_operand(node) and not nodes.has_measured_divisor(node)


def _is_step_of_launch(node: nodes.Node) -> bool:
    """Return whether a formula rounds or compares, and reads only how a kernel was launched.

    The occupancy of the mean launch is not the mean occupancy, so the formula itself is averaged.
    """
    has_step = has_fact = False
    for part in nodes.walk(node):
        if isinstance(part, nodes.Fact) and part.name != nodes.DURATION:
            has_fact = True
        elif nodes.is_operand(part):
            return False
        has_step |= isinstance(part, nodes.Apply) and part.op in STEPS
    return has_step and has_fact


def dispatch_value(bound: nodes.Node) -> pl.Expr:
    return expression(bound, _operand, "dispatch")


def _operand(node: nodes.Node) -> pl.Expr:
    if isinstance(node, nodes.FirstOf):
        return pl.coalesce(map(dispatch_value, node.alternatives))
    column = pl.col(column_name(node))
    return column.fill_nan(None) if node.children and not is_aggregate(node) else column


def _is_present(bound: nodes.Node) -> pl.Expr:
    return pl.all_horizontal(
        (
            dispatch_value(node) if isinstance(node, nodes.FirstOf) else pl.col(column_name(node))
        ).is_not_null()
        for node in nodes.outermost(bound, nodes.is_operand)
    )


def _chosen(alternatives: Sequence[nodes.Node], choice: str) -> pl.Expr:
    return pl.coalesce(
        pl.when(pl.col(choice) == number).then(dispatch_value(each))
        for number, each in enumerate(alternatives)
    )


def _on_means(
    name: str,
    formula: nodes.Node,
    sources: Mapping[nodes.Node, tuple[nodes.Node, ...]],
    choice: str | None,
) -> KernelFormula:
    means = {node: _mean(alternatives, choice) for node, alternatives in sources.items()}
    # A ratio inside a reduction is taken of each instance's means, so it is no mean of ratios.
    parts = nodes.outermost(formula, lambda node: nodes.is_operand(node) or node in means)
    nested = [node for node in parts if node not in means]
    columns = {node: f"reduction {number} for {name}" for number, node in enumerate(nested)}
    value = expression(
        formula, lambda node: pl.col(columns.get(node) or means[node].name), "kernel", means
    )
    return KernelFormula(means, {column: node for node, column in columns.items()}, value)


@lru_cache(1 << 13)
def _mean(alternatives: tuple[nodes.Node, ...], choice: str | None) -> Mean:
    first = nodes.first_of(alternatives)
    name = f"to average: {column_name(first)}" + (f" by {choice}" if choice else "")
    if first.shape != SCALAR:
        return Mean(name, alternatives, choice, None)
    return Mean(
        name,
        alternatives,
        choice,
        _chosen(alternatives, choice) if choice else dispatch_value(first),
    )
