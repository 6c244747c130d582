"""Inputs that stay lazy, so that a metric is one plan from the scan to its values."""

from collections.abc import Iterable, Sequence

import polars as pl

from roclake.analyze.inputs.queries import bounds_of, lower_query
from roclake.analyze.plan.metadata import RunMetadata
from roclake.metrics.language import nodes
from roclake.metrics.lower.inputs import column_name


class LazyInputs:
    def __init__(
        self, metadata: RunMetadata, inputs: Iterable[nodes.Node], dispatches: pl.Series
    ) -> None:
        distinct = list(dict.fromkeys(inputs))
        self._plans = lower_query(metadata, distinct, bounds_of(metadata, dispatches))

    def join_scalars(self, dispatches: pl.DataFrame, inputs: Sequence[nodes.Node]) -> pl.LazyFrame:
        rows = dispatches.lazy()
        for held, plan in self._plans.items():
            if set(held).intersection(inputs):
                rows = rows.join(plan, on="dispatch", how="left", maintain_order="left")
        return rows

    def instances(self, node: nodes.Node) -> pl.LazyFrame:
        return self._plans[node,].rename({column_name(node): "value"})

    def reuse(self, plan: pl.LazyFrame, *, of_instances: bool = False) -> pl.LazyFrame:
        # Polars finds the common subplans itself.
        return plan
