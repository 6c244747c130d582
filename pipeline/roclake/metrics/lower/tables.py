"""The plans for the rows of dispatch_metrics, instance_metrics and kernel_metrics."""

from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

import polars as pl

from roclake.metrics.compiler.inventory import Basis
from roclake.metrics.compiler.plan import MetricPlan
from roclake.metrics.language import nodes
from roclake.metrics.language.dimensions import SCALAR
from roclake.metrics.lower.dimensions import coordinates, first_available, lower_dimensions
from roclake.metrics.lower.expressions import VALUE, for_output
from roclake.metrics.lower.formulas import Choice, Formula, Mean, lower_formula
from roclake.metrics.lower.labels import Labels, LabelTypes

_SPREAD = ("min", "median", "max")


class Inputs(Protocol):
    """Where the plans get the values of their inputs."""

    def join_scalars(self, dispatches: pl.DataFrame, inputs: Sequence[nodes.Node]) -> pl.LazyFrame:
        """Return the rows of `dispatches` in their order, with a column for each input."""

    def instances(self, node: nodes.Node) -> pl.LazyFrame:
        """Return `dispatch`, the coordinates and `value` of an input that keeps dimensions."""

    def reuse(self, plan: pl.LazyFrame, *, of_instances: bool = False) -> pl.LazyFrame:
        """Return a plan's rows in a form that several later plans can read.

        `of_instances` says that the plan reads inputs that may not fit in memory.
        """


def inputs_of(plans: Sequence[MetricPlan]) -> list[nodes.Node]:
    """Return the inputs of all three tables."""
    return [node for plan in plans for node in (*scalar_inputs(plan), *instance_inputs(plan))]


def scalar_inputs(plan: MetricPlan, by_kernel: bool = True) -> Sequence[nodes.Node]:
    if not plan.per_dispatch:
        return ()
    formula = lower_formula(plan.name, plan.per_dispatch)
    return formula.inputs + formula.kernel_inputs if by_kernel else formula.inputs


def instance_inputs(plan: MetricPlan) -> list[nodes.Node]:
    answer = plan.per_instance
    return [choice.bind(answer.formula) for choice in answer.choices] if answer else []


def instance_rows(
    plan: MetricPlan, dispatches: pl.DataFrame, inputs: Inputs, types: LabelTypes | None = None
) -> pl.LazyFrame:
    """Return the columns of `dispatches`, then the coordinates, the value and its labels."""
    assert plan.per_instance
    labels = Labels([(plan, plan.per_instance)], types)
    return _labelled(instance_values(plan, dispatches, inputs), labels)


def instance_values(plan: MetricPlan, dispatches: pl.DataFrame, inputs: Inputs) -> pl.LazyFrame:
    """Return the same rows with only `label`, which is the number of their choice of passes."""
    alternatives = [
        inputs.instances(node).with_columns(label=pl.lit(number, pl.UInt32))
        for number, node in enumerate(instance_inputs(plan))
    ]
    rows = first_available(alternatives, "dispatch").with_columns(for_output(VALUE))
    return rows.join(dispatches.lazy(), on="dispatch", maintain_order="left")


def _labelled(rows: pl.LazyFrame, labels: Labels) -> pl.LazyFrame:
    return rows.with_columns(labels.of_dispatches()).drop("label")


class ScalarMetrics:
    """Some metrics of agents that share their plans, on some of those agents' dispatches."""

    def __init__(
        self,
        plans: Sequence[MetricPlan],
        dispatches: pl.DataFrame,
        inputs: Inputs,
        types: LabelTypes | None = None,
    ) -> None:
        """`dispatches` has `dispatch`, and for `kernel_rows` an integer `kernel` to group by."""
        answers = [(plan, plan.per_dispatch) for plan in plans if plan.per_dispatch]
        self._formulas = [lower_formula(plan.name, answer) for plan, answer in answers]
        self._labels, self._dispatches, self._inputs = Labels(answers, types), dispatches, inputs
        self._choices = {f.choice.name: f.choice for f in self._formulas if f.choice}
        self._bases = [tuple(each.basis for each in answer.choices) for _, answer in answers]
        self._means = {mean.name: mean for formula in self._formulas for mean in formula.means}

    @cached_property
    def _values(self) -> pl.LazyFrame:
        """A row for each dispatch, with the inputs, and each metric's value and choice."""
        formulas = self._formulas
        wanted = dict.fromkeys(n for f in formulas for n in (*f.inputs, *f.kernel_inputs))
        rows = self._inputs.join_scalars(self._dispatches, [n for n in wanted if n.shape == SCALAR])
        rows = rows.with_columns(each.number.alias(name) for name, each in self._choices.items())
        rows = rows.with_columns(each.value.alias(each.name) for each in formulas)
        values = for_output(pl.col([each.name for each in formulas]))
        return self._inputs.reuse(rows.with_columns(values))

    def dispatch_rows(self, *columns: str) -> pl.LazyFrame:
        """Return these columns of the dispatches, with each metric's value and its labels."""
        rows = pl.concat(
            self._values.select(*columns, value=formula.name, label=_label(formula, first))
            for formula, first in zip(self._formulas, self._labels.first_keys, strict=True)
        )
        if self._choices:
            rows = rows.drop_nulls("label")
        return _labelled(rows, self._labels)

    def kernel_rows(self) -> pl.LazyFrame:
        """Return each kernel's values: the formula on the means, and the dispatches' spread."""
        kernels = self._inputs.reuse(self._kernels())
        metrics = list(
            map(self._kernel_columns, self._formulas, self._labels.first_keys, self._bases)
        )
        if len(metrics) == 1:
            rows = kernels.select("kernel", **metrics[0])
        else:
            stacked = {name: pl.concat_arr([each[name] for each in metrics]) for name in metrics[0]}
            rows = kernels.select("kernel", **stacked).explode(*stacked)
        rows = rows.filter(pl.col("dispatches") > 0).with_columns(for_output(VALUE))
        return rows.with_columns(self._labels.of_kernels()).drop("label")

    def _kernels(self) -> pl.LazyFrame:
        """Group by kernel, and take every mean and statistic that any of the metrics needs."""
        scalars = {name: m.value for name, m in self._means.items() if m.value is not None}
        counted = {
            mean.count: pl.count(mean.name)
            for formula in self._formulas
            for mean in (formula.cross_dispatch.means.values() if formula.cross_dispatch else ())
            if mean.name in scalars
        }
        distinct = {
            _basis_column(formula.choice, own): (formula.choice.name, own)
            for formula, own in zip(self._formulas, self._bases, strict=True)
            if formula.choice
        }
        bases = {
            name: pl.lit(pl.Series(map(int, own), dtype=pl.UInt8)).gather(choice)
            for name, (choice, own) in distinct.items()
        }
        values = pl.col([formula.name for formula in self._formulas])
        rows = self._trusted_values().with_columns(**scalars, **bases).group_by("kernel")
        kernels = rows.agg(
            pl.col(list(scalars)).mean(),
            values.min().name.prefix("min "),
            values.median().name.prefix("median "),
            values.max().name.prefix("max "),
            pl.col(list(bases)).max(),
            pl.col(list(bases)).count().name.prefix("count for "),
            **counted,
            dispatches=pl.len(),
        )
        return self._with_reductions(kernels)

    def _trusted_values(self) -> pl.LazyFrame:
        """Return `_values` with no value and no choice where an input is impossible."""
        columns = [(f.choice, f.name) for f in self._formulas if f.choice]
        masked = [
            pl.when(choice.is_trusted).then(name)
            for choice, name in (*columns, *((each, n) for n, each in self._choices.items()))
            if choice.is_trusted is not None
        ]
        return self._values.with_columns(masked) if masked else self._values

    def _with_reductions(self, kernels: pl.LazyFrame) -> pl.LazyFrame:
        """Add the reductions that are taken of each instance's means."""
        formulas = [
            each
            for formula in self._formulas
            for each in (formula.kernel, formula.cross_dispatch)
            if each and each.reductions
        ]
        if not formulas:
            return kernels
        reuse, kernels = self._inputs.reuse, self._inputs.reuse(kernels)
        means = {
            name: reuse(self._instance_means(m), of_instances=True)
            for name, m in self._means.items()
            if m.value is None
        }
        columns = [
            rows.group_by("kernel").agg(pl.max("count").alias(self._means[name].count))
            for name, rows in means.items()
        ]
        for formula in formulas:
            leaves = {
                node: means[mean.name].drop("count")
                if mean.name in means
                else kernels.select("kernel", value=mean.name)
                for node, mean in formula.means.items()
            }
            lowered = lower_dimensions(formula.reductions.values(), "kernel", leaves)
            columns += [
                lowered[node].rename({"value": n}) for n, node in formula.reductions.items()
            ]
        for column in columns:
            kernels = kernels.join(column, on="kernel", how="left")
        return kernels

    def _instance_means(self, mean: Mean) -> pl.LazyFrame:
        alternatives = map(self._inputs.instances, mean.alternatives)
        if mean.choice:
            taken = self._values.select("dispatch", "kernel", choice=mean.choice)
            rows = pl.concat(
                each.join(taken.filter(choice=number), on="dispatch")
                for number, each in enumerate(alternatives)
            )
        else:
            taken = self._dispatches.lazy().select("dispatch", "kernel")
            rows = first_available(list(alternatives), "dispatch").join(taken, on="dispatch")
        location = coordinates(mean.alternatives[0].shape)
        return rows.group_by("kernel", *location).agg(VALUE.fill_nan(None).mean(), count=pl.len())

    def _kernel_columns(
        self, formula: Formula, first: pl.Expr, bases: Sequence[Basis]
    ) -> dict[str, pl.Expr]:
        value, count = formula.kernel.value, pl.col("dispatches")
        basis = pl.lit(int(bases[0]), pl.UInt8)
        if formula.choice:
            name = _basis_column(formula.choice, bases)
            basis, count = pl.col(name), pl.col(f"count for {name}")
        if fallback := formula.cross_dispatch:
            counts = (pl.col(mean.count).fill_null(0) for mean in fallback.means.values())
            value = pl.when(count > 0).then(value).otherwise(fallback.value)
            basis = basis.fill_null(int(Basis.CROSS_DISPATCH))
            count = pl.when(count > 0).then(count).otherwise(pl.min_horizontal(counts))
        if formula.uses_recorded:
            basis = pl.lit(int(Basis.RECORDED_MEAN), pl.UInt8)
        spread = {name: pl.col(f"{name} {formula.name}") for name in _SPREAD}
        return {"label": first, "value": value, **spread, "dispatches": count, "basis": basis}


def _label(formula: Formula, first: pl.Expr) -> pl.Expr:
    return first + pl.col(formula.choice.name).cast(pl.UInt32) if formula.choice else first


def _basis_column(choice: Choice, bases: Sequence[Basis]) -> str:
    return f"basis ({', '.join(map(str, bases))}) by {choice.name}"
