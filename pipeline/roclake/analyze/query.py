"""One metric's values on demand, as a single Polars plan from the scan to the result."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Literal

import polars as pl

from roclake.analyze.checks.definitions import note_faulty_definitions
from roclake.analyze.checks.out_of_range import OutOfRange
from roclake.analyze.inputs.lazy import LazyInputs
from roclake.analyze.plan.agent_groups import AgentGroup
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.metric_status import metric_status, note_unavailable, unit_of
from roclake.analyze.tables.metrics import number_kernels
from roclake.analyze.tables.pooling import Pooling
from roclake.errors import UsageError
from roclake.lake.diagnostics import Code
from roclake.lake.tables.analysed import DISPATCH_METRICS, KERNEL_METRICS
from roclake.lake.tables.raw import COORDINATES, POSITION
from roclake.lake.tables.schema import INT32, TEXT
from roclake.metrics.definition_files import NAME
from roclake.metrics.lower.dimensions import coordinates
from roclake.metrics.lower.tables import (
    ScalarMetrics,
    instance_inputs,
    instance_rows,
    scalar_inputs,
)
from roclake.metrics.plan import Answer, MetricPlan
from roclake.text import counted

Level = Literal["dispatch", "kernel", "instance"]
Selection = Sequence[tuple[Compiled, pl.DataFrame]]
"""Some runs, each with the chosen rows of its dispatch index."""

_NO_TOTAL = "it keeps dimensions and has no total; reduce it, or use --by instance"
_SCALAR = "it has one value for each dispatch"


def check_level(compiled: Sequence[Compiled], by: Level) -> None:
    """Refuse a level that the expression has on no agent, since that is the user's mistake."""
    plans = [
        plan for each in compiled for group in each.groups for plan in group.plans if plan.answer
    ]
    if plans and by == "instance" and not any(plan.keeps_dimensions for plan in plans):
        raise UsageError(f"--by instance: {_SCALAR}")
    if plans and by != "instance" and not any(plan.per_dispatch or plan.reason for plan in plans):
        raise UsageError(f"--by {by}: {_NO_TOTAL}")


def default_level(compiled: Sequence[Compiled]) -> Level:
    """An expression that keeps dimensions gives instances, but a metric's name gives its total."""
    plans = [plan for each in compiled for group in each.groups for plan in group.plans]
    has_instances = (
        p.per_instance and not (p.per_dispatch and NAME.fullmatch(p.name) and not p.is_inline)
        for p in plans
    )
    return "instance" if any(has_instances) else "dispatch"


def query_plan(selection: Selection, by: Level) -> pl.LazyFrame:
    """Return the plan for the one metric that the runs were compiled for."""
    shapes = [answer.formula.shape for run in selection for _, answer, _ in _answering(*run, by)]
    used = {name for shape in shapes for name in coordinates(shape)}
    location = [column.name for column in (POSITION, *COORDINATES) if column.name in used]
    value = ["value", "unit", "basis"]
    if by == "kernel":
        names = ["kernel_name", "agent", *value, "min", "median", "max", "dispatches"]
    else:
        names = ["dispatch", "kernel_name", "agent", *location, *value, "pass_index"]
    types = {**KERNEL_METRICS.schema, **DISPATCH_METRICS.schema, **dict.fromkeys(location, INT32)}
    schema = pl.Schema({name: types.get(name, TEXT) for name in ("run_id", *names, "out_of_range")})
    plans = []
    for compiled, dispatches in selection:
        if groups := list(_group_plans(compiled, dispatches, by)):
            rows = pl.concat(groups, how="diagonal")
            rows = rows.with_columns(
                pl.lit(None, INT32).alias(n) for n in used - {*rows.collect_schema()}
            )
            if by != "dispatch" or len(groups) > 1:
                rows = rows.sort("kernel" if by == "kernel" else ["dispatch", *location])
            plans.append(rows.select(schema.names()))
    return pl.concat(plans) if plans else pl.LazyFrame(schema=schema)


def _answering(
    compiled: Compiled, dispatches: pl.DataFrame, by: Level
) -> Iterator[tuple[MetricPlan, Answer, pl.DataFrame]]:
    """Yield the plan and the dispatches of each group of agents that has values at this level."""
    for group in compiled.groups:
        rows = dispatches.filter(pl.col("agent").is_in(group.agents))
        if rows.height and (answer := _answer(group, by)):
            yield group.plans[0], answer, rows


def _answer(group: AgentGroup, by: Level) -> Answer | None:
    (plan,) = group.plans
    return plan.per_instance if by == "instance" else plan.per_dispatch


def _group_plans(compiled: Compiled, dispatches: pl.DataFrame, by: Level) -> Iterator[pl.LazyFrame]:
    """Yield a plan for each group of agents. They share their scans."""
    dispatches = number_kernels(dispatches) if by == "kernel" else dispatches
    if not (groups := list(_answering(compiled, dispatches, by))):
        return
    inputs_of = (
        instance_inputs if by == "instance" else partial(scalar_inputs, by_kernel=by == "kernel")
    )
    wanted = [node for plan, _, _ in groups for node in inputs_of(plan)]
    inputs = LazyInputs(compiled.metadata, wanted, dispatches["dispatch"])
    for plan, _, own in groups:
        if by == "instance":
            rows = instance_rows(plan, own, inputs)
        elif by == "dispatch":
            rows = ScalarMetrics([plan], own, inputs).dispatch_rows(*own.columns)
        else:
            names = own.drop("dispatch").unique("kernel").lazy()
            pooled = Pooling(compiled).launches(plan, own)
            rows = ScalarMetrics([plan], pooled, inputs).kernel_rows().join(names, on="kernel")
            rows = rows.cast({"dispatches": pl.Int64})
        run_id, unit = compiled.metadata.run.id, unit_of(plan)
        yield rows.with_columns(run_id=pl.lit(run_id), unit=pl.lit(unit, TEXT))


def note_plan(compiled: Compiled, dispatches: pl.DataFrame, by: Level) -> None:
    """Add the warnings that are known before the plan runs to the run's notes."""
    reasons: dict[str, str] = {}
    for group in compiled.groups:
        # A metric can be available, and still have no values at the level that was asked for.
        if (plan := group.plans[0]).answer and not _answer(group, by):
            other = _NO_TOTAL if plan.keeps_dimensions else _SCALAR
            reasons |= dict.fromkeys(group.agents, plan.reason or other)
    agent = pl.col("agent")
    status = metric_status(compiled).filter(agent.is_in(dispatches["agent"].unique().implode()))
    status = status.with_columns(
        reason=agent.replace_strict(reasons, default=pl.col("reason"), return_dtype=pl.String),
        available=pl.col("available") & ~agent.is_in(list(reasons)),
    )
    note_unavailable(status, compiled.notes)
    note_faulty_definitions(compiled.groups, compiled.metadata, compiled.notes)


def note_result(
    compiled: Compiled, dispatches: pl.DataFrame, by: Level, rows: pl.DataFrame
) -> None:
    """Add the warnings about the run's collected rows to its notes."""
    outside = OutOfRange(compiled.groups, by)
    outside.add(rows.with_columns(metric=pl.lit(compiled.request.metrics[0])))
    outside.note(compiled.notes)
    expected = sum(own.height for *_, own in _answering(compiled, dispatches, by))
    if by != "kernel" and (lacking := expected - rows["dispatch"].n_unique()):
        message = f"{counted(lacking, 'dispatch')} without all the inputs left out"
        compiled.notes.add(Code.METRIC_UNAVAILABLE, message, lacking)
