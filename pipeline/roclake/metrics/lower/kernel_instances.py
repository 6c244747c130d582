"""The plan for a kernel's value of a metric at each coordinate, such as for each L2 channel."""

from collections.abc import Sequence

import polars as pl

from roclake.metrics import nodes
from roclake.metrics.dimensions import SCALAR
from roclake.metrics.inventory import Basis
from roclake.metrics.lower.dimensions import coordinates, lower_dimensions
from roclake.metrics.lower.expressions import VALUE, for_output
from roclake.metrics.lower.formulas import averaged_inputs, dispatch_value, input_columns
from roclake.metrics.lower.labels import Labels
from roclake.metrics.lower.tables import Inputs, instance_inputs, instance_values
from roclake.metrics.plan import MetricPlan


def kernel_instance_inputs(plan: MetricPlan) -> list[nodes.Node]:
    assert plan.per_instance
    bound = [node for each in averaged_inputs(plan.per_instance).values() for node in each]
    return [*instance_inputs(plan), *input_columns(bound)]


def kernel_instance_rows(
    plan: MetricPlan, dispatches: pl.DataFrame, inputs: Inputs
) -> pl.LazyFrame:
    """Apply the formula to the means of its inputs, as for any kernel value.

    `dispatches` has `dispatch`, and an integer `kernel` to group by. Only those count that have
    every input, and no impossible one.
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
    rows = spread.join(rows, on=keys, how="left").with_columns(for_output(VALUE))
    return rows.with_columns(labels.of_kernels()).drop("label")


def _means(
    alternatives: Sequence[nodes.Node],
    dispatches: pl.DataFrame,
    taken: pl.LazyFrame,
    inputs: Inputs,
) -> pl.LazyFrame:
    """Average one input, taking each dispatch's from the passes that it has its value from."""

    def values(node: nodes.Node) -> pl.LazyFrame:
        if node.shape != SCALAR:
            return inputs.instances(node)
        rows = inputs.join_scalars(dispatches.select("dispatch"), input_columns([node]))
        return rows.select("dispatch", value=dispatch_value(node))

    location = coordinates(alternatives[0].shape)
    rows = pl.concat(
        values(node).join(taken.filter(label=number), "dispatch").select("kernel", *location, VALUE)
        for number, node in enumerate(alternatives)
    )
    return rows.group_by("kernel", *location).agg(VALUE.fill_nan(None).mean())
