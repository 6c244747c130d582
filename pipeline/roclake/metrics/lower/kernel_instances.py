"""The plan for a kernel's value of a metric at each coordinate, such as for each L2 channel."""

from collections.abc import Sequence

import polars as pl

from roclake.metrics.compiler.inventory import Basis
from roclake.metrics.compiler.plan import Answer, MetricPlan
from roclake.metrics.language import nodes
from roclake.metrics.language.dimensions import SCALAR
from roclake.metrics.lower.dimensions import coordinates, first_available, lower_dimensions
from roclake.metrics.lower.expressions import VALUE, for_output
from roclake.metrics.lower.formulas import averaged_inputs, dispatch_value, input_columns
from roclake.metrics.lower.labels import Labels
from roclake.metrics.lower.tables import Inputs, instance_inputs, instance_values


def kernel_instance_inputs(plan: MetricPlan) -> list[nodes.Node]:
    assert plan.per_instance
    bound = [node for each in averaged_inputs(plan.per_instance).values() for node in each]
    return [*instance_inputs(plan), *input_columns(bound)]


def kernel_instance_rows(
    plan: MetricPlan, dispatches: pl.DataFrame, inputs: Inputs
) -> pl.LazyFrame:
    """Apply the formula to the means of its inputs, as for any kernel value.

    `dispatches` has `dispatch`, and an integer `kernel` to group by. Only those count that have
    every input, and no impossible one. A kernel that has none takes each input's own mean.
    """
    answer = plan.per_instance
    assert answer
    labels, keys = Labels([(plan, answer)], None), ["kernel", *coordinates(answer.formula.shape)]
    values = instance_values(plan, dispatches.select("dispatch", "kernel"), inputs)
    values = values.filter(pl.col("label") < len(answer.trusted_choices))
    taken = values.select("dispatch", "kernel", "label").unique()
    means = {
        node: _means(alternatives, dispatches, taken, inputs)
        for node, alternatives in averaged_inputs(answer).items()
    }
    basis = labels.get("basis_number")
    if answer.uses_recorded:
        basis = pl.lit(int(Basis.RECORDED_MEAN), pl.UInt8)
    spread = (
        values.with_columns(basis=basis)
        .group_by(keys)
        .agg(
            pl.max("basis", "label"),
            min=VALUE.min(),
            median=VALUE.median(),
            max=VALUE.max(),
            dispatches=pl.len(),
        )
    )
    rows = lower_dimensions([answer.formula], "kernel", means)[answer.formula]
    rows = spread.join(rows, on=keys, how="left")
    if not any(choice.in_every_dispatch for choice in answer.trusted_choices):
        others = _across_dispatches(answer, dispatches, inputs).join(taken, "kernel", how="anti")
        rows = pl.concat([rows, others], how="diagonal")
    return rows.with_columns(for_output(VALUE)).with_columns(labels.of_kernels()).drop("label")


def _across_dispatches(answer: Answer, dispatches: pl.DataFrame, inputs: Inputs) -> pl.LazyFrame:
    """Average each input over the dispatches that have it, as a multiplexed run needs."""
    kernels, means, counts = dispatches.lazy().select("dispatch", "kernel"), {}, []
    for node, alternatives in averaged_inputs(answer).items():
        rows = first_available([_values(n, dispatches, inputs) for n in alternatives], "dispatch")
        rows = rows.join(kernels, "dispatch")
        means[node] = _mean(rows, alternatives[0])
        counts.append(rows.group_by("kernel").agg(dispatches=pl.n_unique("dispatch")))
    complete = pl.concat(counts).filter(pl.len().over("kernel") == len(counts))
    basis = Basis.RECORDED_MEAN if answer.uses_recorded else Basis.CROSS_DISPATCH
    return (
        lower_dimensions([answer.formula], "kernel", means)[answer.formula]
        .join(complete.group_by("kernel").min(), "kernel")
        .with_columns(basis=pl.lit(int(basis), pl.UInt8), label=pl.lit(0, pl.UInt32))
    )


def _means(
    alternatives: Sequence[nodes.Node],
    dispatches: pl.DataFrame,
    taken: pl.LazyFrame,
    inputs: Inputs,
) -> pl.LazyFrame:
    """Average one input, taking each dispatch's from the passes that it has its value from."""
    rows = pl.concat(
        _values(node, dispatches, inputs).join(taken.filter(label=number), "dispatch")
        for number, node in enumerate(alternatives)
    )
    return _mean(rows, alternatives[0])


def _mean(rows: pl.LazyFrame, node: nodes.Node) -> pl.LazyFrame:
    return rows.group_by("kernel", *coordinates(node.shape)).agg(VALUE.fill_nan(None).mean())


def _values(node: nodes.Node, dispatches: pl.DataFrame, inputs: Inputs) -> pl.LazyFrame:
    if node.shape != SCALAR:
        return inputs.instances(node).select("dispatch", *coordinates(node.shape), VALUE)
    rows = inputs.join_scalars(dispatches.select("dispatch"), input_columns([node]))
    return rows.select("dispatch", value=dispatch_value(node)).drop_nulls()
