"""Computes the tables that say where the time went. They share one reading of the timeline."""

from collections.abc import Iterator

import polars as pl

from roclake.analyze.categories import COPY_OR_FILL
from roclake.analyze.findings.verdicts import findings
from roclake.analyze.inputs.collected import CollectedInputs
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.ranges.metrics import memberships, range_metrics
from roclake.analyze.ranges.peaks import with_peaks
from roclake.analyze.ranges.summaries import RangeSummaries, step_starts
from roclake.analyze.selection.periods import selected_operations, selected_periods
from roclake.analyze.tables.agent_summary import agent_summary
from roclake.analyze.tables.metrics import MetricTables, concat_rows
from roclake.analyze.timeline.breakdown import time_breakdown
from roclake.analyze.timeline.categories import category_summary
from roclake.analyze.timeline.collectives import collectives
from roclake.analyze.timeline.operations import Timeline, timeline_pass
from roclake.lake.diagnostics import Diagnostics
from roclake.lake.tables import breakdown, summaries
from roclake.lake.tables.analysed import KERNEL_METRICS
from roclake.lake.tables.schema import Table


class TraceTables:
    """The tables in `rows` need no counters, and are computed at once. The others come later."""

    def __init__(self, compiled: Compiled) -> None:
        self._compiled = compiled
        timeline = Timeline(compiled, timeline_pass(compiled.whole))
        self._passes = memberships(compiled, timeline)
        own = next((each for each in self._passes if each.timeline is timeline), None)
        periods = selected_periods(compiled, timeline, own)
        is_selected = selected_operations(compiled, timeline, periods)
        operations, shared = timeline.operations, collectives(timeline)
        if is_selected is not None:
            operations = operations.filter(is_selected)
            shared = shared.join(operations, "dispatch", "semi", maintain_order="left")
        steps = step_starts(own) if own else None
        self.categories = timeline.categories
        self.rows: dict[Table, pl.DataFrame] = {
            summaries.AGENT_SUMMARY: agent_summary(timeline),
            breakdown.TIME_BREAKDOWN: time_breakdown(timeline, steps, periods),
            breakdown.CATEGORY_SUMMARY: category_summary(operations, timeline),
            breakdown.COLLECTIVES: shared,
        }
        if self._passes:
            first = self._passes[0]
            if first is not own:
                periods = selected_periods(compiled, first.timeline, first)
                is_selected = selected_operations(compiled, first.timeline, periods)
            ranges = RangeSummaries(first, is_selected)
            self.rows[summaries.RANGE_SUMMARY] = ranges.by_name(bool(compiled.metadata.selection))
            self.rows[breakdown.RANGE_TREE] = ranges.tree()
            self._gemms, self._operators = ranges.gemms(), ranges.operators()

    def with_metrics(
        self, inputs: CollectedInputs, notes: Diagnostics
    ) -> dict[Table, Iterator[pl.DataFrame]]:
        if not self._passes:
            return {}
        compiled = self._compiled
        return {
            summaries.RANGE_METRICS: range_metrics(self._passes, compiled, inputs, notes),
            breakdown.GEMM_SUMMARY: iter([with_peaks(self._gemms, compiled, inputs)]),
            breakdown.OPERATOR_SUMMARY: iter([self._judged_operators(inputs)]),
        }

    def _judged_operators(self, inputs: CollectedInputs) -> pl.DataFrame:
        """Judge each operator's longest kernel, on just the launches that the operator made."""
        (rows, members), compiled = self._operators, self._compiled
        category = pl.col("kernel_name").replace_strict(self.categories, return_dtype=pl.String)
        rows = rows.with_columns(
            category=pl.when(pl.col("self_copy_ns") > pl.col("self_kernel_ns"))
            .then(pl.lit(COPY_OR_FILL))
            .otherwise(category)
        )
        if not (compiled.metadata.run.row["samples"] and compiled.request.rules):
            return rows
        agents = compiled.metadata.dispatch_index.drop("kernel_name")
        named = members.select("dispatch", kernel_name=pl.col("operator").cast(pl.String))
        tables = MetricTables(compiled, inputs, agents.join(named, "dispatch").sort("dispatch"))
        values = concat_rows(KERNEL_METRICS, tables.kernel_rows())
        operators = rows.drop_nulls("agent").select("agent", "category", kernel_name="operator")
        verdicts = findings(compiled, operators, values, {}).filter(rank=1)
        verdicts = verdicts.select("limiter", "evidence", "basis", operator="kernel_name")
        return rows.join(verdicts, "operator", "left", maintain_order="left")
