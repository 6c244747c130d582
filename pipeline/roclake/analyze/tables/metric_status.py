"""Computes the metric_status table."""

from collections.abc import Collection, Sequence
from itertools import product
from typing import Any

import polars as pl

from roclake.agents import PROPERTIES
from roclake.analyze.plan.compilation import Compiled
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.lake.tables.analysed import METRIC_STATUS
from roclake.metrics.compiler.plan import MetricPlan
from roclake.metrics.language import nodes
from roclake.text import listing

_NEVER_TOGETHER = "no kernel has all of its inputs: collect them in one pass"
_NEVER_POSSIBLE = (
    "no kernel has inputs that can be true: `roclake diagnostics` gives the cause, and "
    "`roclake eval` the values"
)


def metric_status(compiled: Compiled, unanswered: Collection[tuple[str, str]] = ()) -> pl.DataFrame:
    """`unanswered` are the (agent, metric) pairs that were planned, and then gave no row."""
    rows = []
    for group in compiled.groups:
        described = [_row(plan, compiled.request.metrics) for plan in group.plans]
        for agent, (plan, row) in product(group.agents, zip(group.plans, described, strict=True)):
            failure = _without_rows(plan) if (agent, plan.name) in unanswered else {}
            rows.append(row | {"agent": agent} | failure)
    return METRIC_STATUS.from_rows(rows)


def _without_rows(plan: MetricPlan) -> dict[str, Any]:
    reason = _NEVER_POSSIBLE if plan.has_impossible_inputs else _NEVER_TOGETHER
    return {"available": False, "reason": reason, "basis": None}


def _row(plan: MetricPlan, requested: Sequence[str]) -> dict[str, Any]:
    definition, (low, high) = plan.definition, plan.range or (None, None)
    origin = "hardware" if isinstance(plan.resolved, nodes.Counter) else "built in"
    return {
        "metric": plan.name,
        "available": plan.answer is not None,
        "reason": plan.reason,
        "basis": str(plan.answer.choices[0].basis) if plan.answer else None,
        "unit": unit_of(plan),
        "range_min": low,
        "range_max": high,
        "expression": (definition and definition.expression) or plan.name,
        "definition_hash": plan.hash,
        "source": definition.source if definition else origin,
        "description": definition.description if definition else None,
        "requested": plan.name in requested,
        "constant": plan.is_constant,
    }


def count_metrics(status: pl.DataFrame) -> tuple[int, int]:
    """Return how many metrics are available, and how many there are. Constants count in neither."""
    measured = status.filter(~pl.col("constant").fill_null(False).any().over("metric"))
    return measured.filter("available")["metric"].n_unique(), measured["metric"].n_unique()


def unit_of(plan: MetricPlan) -> str | None:
    """Return a metric's own unit, or that of the metric that it is an alias of."""
    node = plan.resolved
    while isinstance(node, nodes.Named) and node.definition.unit is None:
        node = node.operand
    if isinstance(node, nodes.Property):
        return PROPERTIES[node.name][0]
    if isinstance(node, nodes.Named):
        return node.definition.unit
    return nodes.FACTS[node.name] if isinstance(node, nodes.Fact) else None


def note_unavailable(status: pl.DataFrame, notes: Diagnostics) -> None:
    lacking = (
        status.drop_nulls("reason")
        .group_by("metric", "available", "reason", maintain_order=True)
        .agg("agent")
    )
    several = status["agent"].n_unique() > 1
    for metric, available, reason, agents in lacking.iter_rows():
        where = f" on {listing(agents, 3)}" if several else ""
        code = Code.ONLY_TOTAL if available else Code.METRIC_UNAVAILABLE
        state = "given as its total" if available else "unavailable"
        notes.add(code, f"{metric} is {state}{where}: {reason}", len(agents))
