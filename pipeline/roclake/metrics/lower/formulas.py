"""A metric as Polars expressions over the columns of its inputs, by dispatch and by kernel."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from roclake.metrics.compiler.plan import Answer
from roclake.metrics.compiler.simplify import is_linear
from roclake.metrics.language import nodes
from roclake.metrics.language.dimensions import SCALAR
from roclake.metrics.language.functions import STEPS
from roclake.metrics.lower.expressions import expression
from roclake.metrics.lower.inputs import column_name, is_aggregate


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
class Choice:
    """This column says which passes give a metric for each dispatch. Metrics can share it."""

    name: str
    number: pl.Expr
    """This is null for a dispatch that no choice serves."""
    is_trusted: pl.Expr | None
    """This picks the dispatches with no impossible input. With None, there are no others."""


@dataclass(frozen=True, eq=False)
class Formula:
    """A metric that has one value for each dispatch."""

    name: str
    """The column of `value`."""
    value: pl.Expr
    choice: Choice | None
    """With None, every dispatch takes the first choice of passes."""
    inputs: tuple[nodes.Node, ...]
    kernel_inputs: tuple[nodes.Node, ...]
    kernel: KernelFormula
    cross_dispatch: KernelFormula | None
    """This serves the kernels of which no single dispatch has every input."""
    uses_recorded: bool

    @property
    def means(self) -> list[Mean]:
        formulas = filter(None, (self.kernel, self.cross_dispatch))
        return [mean for formula in formulas for mean in formula.means.values()]


@lru_cache(1 << 13)
def lower_formula(metric: str, answer: Answer) -> Formula:
    name, formula, choices = f"value of {metric}", answer.formula, answer.choices
    bound = [each.bind(formula) for each in choices]
    trusted, sources = answer.trusted_choices, averaged_inputs(answer)
    if choices[0].in_every_dispatch:
        choice, column, value = None, None, dispatch_value(bound[0])
    else:
        needs = tuple(
            frozenset(() if own.in_every_dispatch else nodes.outermost(each, nodes.is_operand))
            for own, each in zip(choices, bound, strict=True)
        )
        choice = _choice(needs, len(trusted))
        column, value = choice.name, _chosen(bound, choice.name)
    if isinstance(formula, nodes.Apply) and formula in sources and not choice:
        # The whole formula is averaged, and such formulas are too long to compute twice.
        mean = Mean(f"to average: {name}", sources[formula], None, pl.col(name))
        kernel = KernelFormula({formula: mean}, {}, pl.col(mean.name))
    else:
        kernel = _on_means(name, formula, sources, column)
    cross_dispatch = None
    if not any(each.in_every_dispatch for each in trusted):
        cross_dispatch = _on_means(f"cross-dispatch {name}", formula, sources, None)
    return Formula(
        name,
        value,
        choice,
        input_columns(bound),
        input_columns([node for alternatives in sources.values() for node in alternatives]),
        kernel,
        cross_dispatch,
        answer.uses_recorded,
    )


def averaged_inputs(answer: Answer) -> dict[nodes.Node, tuple[nodes.Node, ...]]:
    """Return the nodes that a kernel's value averages, each as every trusted choice provides it."""
    averaged = nodes.outermost(answer.formula, lambda n: n in answer.candidates or _is_averaged(n))
    return {node: tuple(each.bind(node) for each in answer.trusted_choices) for node in averaged}


@lru_cache(1 << 13)
def _choice(needs: tuple[frozenset[nodes.Node], ...], trusted: int) -> Choice:
    """`needs` has the operands that a dispatch must have for each choice."""
    ordered = [sorted(own, key=column_name) for own in needs]
    details = ascii((trusted, [list(map(column_name, own)) for own in ordered]))
    name = f"choice of passes #{hashlib.sha256(details.encode()).hexdigest()[:10]}"
    number = pl.coalesce(pl.when(_has_all(own)).then(n) for n, own in enumerate(ordered))
    return Choice(name, number, pl.col(name) < trusted if trusted < len(needs) else None)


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


@lru_cache(1 << 14)
def dispatch_value(bound: nodes.Node) -> pl.Expr:
    return expression(bound, _operand, "dispatch")


def _operand(node: nodes.Node) -> pl.Expr:
    if isinstance(node, nodes.FirstOf):
        return pl.coalesce(map(dispatch_value, node.alternatives))
    column = pl.col(column_name(node))
    return column.fill_nan(None) if node.children and not is_aggregate(node) else column


def _has_all(operands: Sequence[nodes.Node]) -> pl.Expr:
    values = [
        dispatch_value(node) if isinstance(node, nodes.FirstOf) else pl.col(column_name(node))
        for node in operands
    ]
    return pl.all_horizontal(value.is_not_null() for value in values or [pl.col("dispatch")])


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
