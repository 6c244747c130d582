"""Metrics' values on demand, as a single Polars plan from the scan to the result."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from roclake.analyze.checks.definitions import note_faulty_definitions
from roclake.analyze.checks.out_of_range import OutOfRange
from roclake.analyze.inputs.lazy import LazyInputs
from roclake.analyze.levels import NO_TOTAL, SCALAR, Level, level_of, why_not
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.dispatch_summary import dispatch_summary
from roclake.analyze.tables.metric_status import metric_status, note_unavailable, unit_of
from roclake.analyze.tables.metrics import number_kernels
from roclake.analyze.tables.pooling import Pooling
from roclake.errors import UsageError
from roclake.lake.diagnostics import Code
from roclake.lake.tables.analysed import DISPATCH_METRICS, DISPATCH_SUMMARY, KERNEL_METRICS
from roclake.lake.tables.raw import COORDINATES, MULTIPLEXED, POSITION
from roclake.lake.tables.schema import INT32, TEXT
from roclake.metrics.compiler.plan import MetricPlan
from roclake.metrics.language import nodes
from roclake.metrics.lower.dimensions import coordinates
from roclake.metrics.lower.kernel_instances import kernel_instance_inputs, kernel_instance_rows
from roclake.metrics.lower.tables import (
    ScalarMetrics,
    instance_inputs,
    instance_rows,
    scalar_inputs,
)
from roclake.text import clipped, counted

_KERNEL, _SHAPE = ["kernel_name", "agent"], ["grid_size", "workgroup_size"]
_KEYS = {"dispatch": ["dispatch", *_KERNEL], "kernel": _KERNEL, "shape": [*_KERNEL, *_SHAPE]}
_TYPES = {**DISPATCH_SUMMARY.schema, **KERNEL_METRICS.schema, **DISPATCH_METRICS.schema}


class Query:
    """The metrics that some runs were compiled for, over each run's selected dispatches."""

    def __init__(
        self, runs: Sequence[Compiled], by: Level | None, named: Collection[str], *, is_list: bool
    ) -> None:
        """`named` are the metrics that no pattern brought in. `is_list` adds a column `metric`."""
        self._runs, self._by, self._is_list = runs, by or Level(), is_list
        plans: dict[str, list[MetricPlan]] = {n: [] for run in runs for n in run.request.metrics}
        for plan in (plan for run in runs for group in run.groups for plan in group.plans):
            plans[plan.name].append(plan)
        self.levels = _levels(plans, by, named, is_list)
        used = {
            name
            for metric, level in self.levels.items()
            for run in runs
            for plan, _ in _answering(run, metric, level)
            if level.instances and plan.per_instance
            for name in coordinates(plan.per_instance.formula.shape)
        }
        self._location = [c.name for c in (POSITION, *COORDINATES) if c.name in used]

    def plan(self) -> pl.LazyFrame:
        by, location = self._by, self._location
        details = ["min", "median", "max", "dispatches"] if by.is_pooled else ["pass_index"]
        names = [*_KEYS[by.group], *location, *["metric"] * self._is_list, "value", "unit", "basis"]
        types = _TYPES | dict.fromkeys(location, INT32)
        schema = {n: types.get(n, TEXT) for n in ("run_id", *names, *details, "out_of_range")}
        plans = []
        for run in self._runs:
            dispatches = _grouped_dispatches(run, by)
            parts = [
                part
                for metric, level in self.levels.items()
                for part in _group_plans(run, dispatches, metric, level)
            ]
            if parts:
                rows = pl.concat(parts, how="diagonal")
                absent = set(location) - {*rows.collect_schema()}
                rows = rows.with_columns(pl.lit(None, INT32).alias(name) for name in absent)
                if by.is_pooled or location or len(parts) > 1:
                    key = "kernel" if by.is_pooled else "dispatch"
                    rows = rows.sort(key, *location, maintain_order=self._is_list)
                plans.append(rows.select(list(schema)))
        return pl.concat(plans) if plans else pl.LazyFrame(schema=schema)

    def note_plan(self) -> None:
        """Add the warnings that are known before the plan runs to each run's notes."""
        for run in self._runs:
            # A metric can be available, and still have no values at the level that was asked for.
            groups = [
                replace(g, plans=[self._at_level(p) for p in g.plans if p.name in self.levels])
                for g in run.groups
            ]
            used = pl.col("agent").is_in(run.metadata.dispatch_index["agent"].unique().implode())
            note_unavailable(metric_status(replace(run, groups=groups)).filter(used), run.notes)
            note_faulty_definitions(run.groups, run.metadata, run.notes)

    def _at_level(self, plan: MetricPlan) -> MetricPlan:
        if not plan.answer or self.levels[plan.name].answer(plan):
            return plan
        reason = plan.reason or (NO_TOTAL if plan.keeps_dimensions else SCALAR)
        return replace(plan, per_dispatch=None, per_instance=None, reason=reason)

    def note_result(self, result: pl.DataFrame) -> None:
        """Add the warnings about the collected rows to each run's notes."""
        if not self._is_list:
            result = result.with_columns(metric=pl.lit(next(iter(self.levels))))
        parts = result.partition_by("run_id", "metric", as_dict=True)
        for run, metric in ((run, metric) for run in self._runs for metric in self.levels):
            level, rows = self.levels[metric], parts.get((run.metadata.run.id, metric), result[:0])
            outside = OutOfRange(run.groups, "instance" if level.instances else level.group)
            outside.add(rows)
            outside.note(run.notes)
            if level.is_pooled and not level.instances:
                continue
            noun, keys = ("kernel", _KERNEL) if level.is_pooled else ("dispatch", ["dispatch"])
            own = (dispatches for _, dispatches in _answering(run, metric, level))
            if lacking := sum(each.n_unique(keys) for each in own) - rows.n_unique(keys):
                message = f"{counted(lacking, noun)} without all the inputs left out"
                if MULTIPLEXED in run.metadata.passes["name"] and not level.instances:
                    message += "; the counters were multiplexed, so use --by kernel"
                prefix = f"{metric}: " * self._is_list
                run.notes.add(Code.METRIC_UNAVAILABLE, prefix + message, lacking)


def _levels(
    plans: Mapping[str, Sequence[MetricPlan]],
    by: Level | None,
    named: Collection[str],
    is_list: bool,
) -> dict[str, Level]:
    """Return each metric's level. Of a pattern's metrics, leave out those that do not have it."""
    levels, refusals = {}, []
    for name, own in plans.items():
        level = level_of(own, by) if name in named else by or Level()
        if reason := why_not(own, level):
            refusal = f"--by {level}: {f'{clipped(name)}: ' * is_list}{reason}"
            if name in named:
                raise UsageError(refusal)
            refusals.append(refusal)
        else:
            levels[name] = level
    if refusals and not levels:
        raise UsageError(refusals[0])
    return levels


def _grouped_dispatches(run: Compiled, by: Level) -> pl.DataFrame:
    """Return the dispatch index. At a pooled level, `kernel` numbers the groups in their order."""
    if by.group != "shape":
        index = run.metadata.dispatch_index
        return number_kernels(index) if by.is_pooled else index
    rows = number_kernels(
        dispatch_summary(run.metadata, run.order).select("dispatch", *_KEYS["shape"])
    )
    number = pl.struct("kernel", *_SHAPE).rle_id()
    return rows.sort("kernel", *_SHAPE).with_columns(kernel=number).sort("dispatch")


def _answering(
    run: Compiled, metric: str, level: Level, dispatches: pl.DataFrame | None = None
) -> Iterator[tuple[MetricPlan, pl.DataFrame]]:
    """Yield the plan and the dispatches of each group of agents that has values at this level."""
    dispatches = run.metadata.dispatch_index if dispatches is None else dispatches
    for group in run.groups:
        for plan in (plan for plan in group.plans if plan.name == metric and level.answer(plan)):
            if (rows := dispatches.filter(pl.col("agent").is_in(group.agents))).height:
                yield plan, rows


def _inputs(plan: MetricPlan, level: Level) -> Sequence[nodes.Node]:
    if not level.instances:
        return scalar_inputs(plan, by_kernel=level.is_pooled)
    return kernel_instance_inputs(plan) if level.is_pooled else instance_inputs(plan)


def _group_plans(
    run: Compiled, dispatches: pl.DataFrame, metric: str, level: Level
) -> Iterator[pl.LazyFrame]:
    """Yield a metric's plan for each group of agents. They share their scans."""
    if not (groups := list(_answering(run, metric, level, dispatches))):
        return
    wanted = [node for plan, _ in groups for node in _inputs(plan, level)]
    inputs = LazyInputs(run.metadata, wanted, dispatches["dispatch"])
    for plan, own in groups:
        if level.is_pooled:
            pooled = Pooling(run).launches(replace(plan, per_dispatch=level.answer(plan)), own)
            if level.instances:
                rows = kernel_instance_rows(plan, pooled, inputs)
            else:
                rows = ScalarMetrics([plan], pooled, inputs).kernel_rows()
            names = own.drop("dispatch").unique("kernel").lazy()
            rows = rows.join(names, on="kernel").cast({"dispatches": pl.Int64})
        elif level.instances:
            rows = instance_rows(plan, own, inputs)
        else:
            rows = ScalarMetrics([plan], own, inputs).dispatch_rows(*own.columns)
        run_id, unit = run.metadata.run.id, unit_of(plan)
        yield rows.with_columns(run_id=pl.lit(run_id), unit=pl.lit(unit, TEXT))
