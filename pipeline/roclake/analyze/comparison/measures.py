"""Compute one run's value of each metric for each kernel, pooled over the run's GPUs."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from roclake.agents import Agent
from roclake.analyze.comparison.dispatches import SHAPE, Shape, shape_counts, warm_launches
from roclake.analyze.comparison.significance import Noise, Samples, spread_statistics
from roclake.analyze.inputs.collected import collect_inputs
from roclake.analyze.inputs.queries import plan_queries
from roclake.analyze.inputs.running import run_queries
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.metric_status import unit_of
from roclake.analyze.tables.metrics import MetricTables, concat_rows
from roclake.lake.tables.analysed import DISPATCH_METRICS, KERNEL_METRICS
from roclake.metrics.compiler.inventory import Basis, weakest_basis
from roclake.metrics.compiler.plan import MetricPlan
from roclake.metrics.definitions.definition import Layer
from roclake.metrics.language import nodes
from roclake.metrics.lower.tables import scalar_inputs
from roclake.products import rated_clock_mhz

DURATION, CALLS, TOTAL = "duration", "calls", "total_duration"
TIMINGS = (DURATION, CALLS, TOTAL)
UNTIMED = "its launches were not timed"
_MIXED_GPUS = "it ran on GPUs that differ, or differ in their counters, and a rate cannot be pooled"
NO_VALUE = "its formula has no value here, as when a divisor is 0"
NOT_RECORDED = "its inputs were not recorded for this kernel"
_NO_NOISE = Noise(0.0, math.inf)

_Row = dict[str, Any]


@dataclass(frozen=True)
class Measure:
    """One kernel's value of one metric, or else the `reason` that it has none."""

    value: float | None = None
    unit: str | None = None
    basis: str | None = None
    dispatches: int | None = None
    stddev: float | None = None
    noise: Noise | None = None
    samples: Samples = field(default_factory=dict)
    typical: float | None = None
    """The value that would result if every dispatch had the median value of its shape."""
    out_of_range: bool = False
    is_rate: bool = False
    formulas: Mapping[str, str] = field(default_factory=dict)
    """The formulas used that came with the recording. Another run may define them differently."""
    reason: str | None = None


@dataclass(frozen=True)
class KernelMeasures:
    measures: Mapping[str, Measure]
    time_ns: float
    archs: frozenset[str]
    models: frozenset[str] = frozenset()
    shapes: Mapping[Shape, int] = field(default_factory=dict)
    """The number of launches of each shape."""
    timed_with_counters: bool | None = None
    """This is None where it was not looked up."""

    @property
    def calls(self) -> int:
        return int(self.measures[CALLS].value or 0)


def metric_named(name: str) -> str:
    """Return a metric's name in a comparison, where duration_ns is called duration."""
    return DURATION if name == nodes.DURATION else name


def gpu_models(agents: Iterable[Agent]) -> frozenset[str]:
    """Describe GPUs by their size and clock, since each format names the same model differently."""
    sizes = (
        (a.properties.get("cu_count"), a.properties.get("max_engine_clk_fcompute"), a)
        for a in agents
    )
    return frozenset(
        f"{units} CUs at {clock} MHz"
        for units, recorded_clock, agent in sizes
        if units and (clock := rated_clock_mhz(agent.name, agent.arch, units) or recorded_clock)
    )


def measure(
    compiled: Compiled, launches: pl.DataFrame, cold: Collection[str] = ()
) -> dict[str, KernelMeasures]:
    """Measure each kernel. A `cold` kernel's first launch counts only in calls and total time."""
    warm, metadata = warm_launches(launches, cold), compiled.metadata
    times, warm_times, shapes = _times(launches), _times(warm), shape_counts(launches)
    metrics = _Metrics(compiled, warm)
    with_counters = set(metadata.counters["pass_index"])
    return {
        name: KernelMeasures(
            measures={
                DURATION: _duration(warm_times[name]),
                CALLS: Measure(row["calls"], None, str(Basis.EXACT), row["calls"], noise=_NO_NOISE),
                TOTAL: _total(row),
                **metrics.of(name, row["agents"]),
            },
            time_ns=row["total"],
            archs=frozenset(filter(None, (metadata.agents[key].arch for key in row["agents"]))),
            models=gpu_models(metadata.agents[key] for key in row["agents"]),
            shapes=shapes[name],
            timed_with_counters=bool(with_counters.intersection(row["passes"])),
        )
        for name, row in times.items()
    }


def _times(launches: pl.DataFrame) -> dict[str, _Row]:
    duration = pl.col("duration_ns")
    timed = launches.lazy().filter("counted").with_columns(value=duration.cast(pl.Float64))
    rows = timed.group_by("kernel_name").agg(
        calls=pl.len(),
        timed=duration.count(),
        total=duration.sum(),
        is_mean=((pl.col("timing") == "mean") & duration.is_not_null()).any(),
        agents=pl.col("agent").unique(),
        passes=pl.col("pass_index").unique(),
    )
    spread = spread_statistics(timed.drop_nulls("value"), ["kernel_name"])
    found = rows.join(spread, on="kernel_name", how="left").sort("kernel_name").collect()
    return {row["kernel_name"]: row for row in found.iter_rows(named=True)}


def _spread(row: _Row) -> dict[str, Any]:
    """Return the fields of a Measure that come from a row of `spread_statistics`."""
    parts = (row[name] for name in ("variance", "degrees_of_freedom", "drift"))
    noise = None if row["variance"] is None else Noise(*parts)
    samples = {tuple(each[key] for key in SHAPE): each["values"] for each in row["samples"] or ()}
    return {"stddev": row["stddev"], "noise": noise, "samples": samples, "typical": row["typical"]}


def _duration(row: _Row) -> Measure:
    if not (timed := row["timed"]):
        return Measure(unit="ns", reason=UNTIMED)
    basis = Basis.CROSS_PASS if row["is_mean"] else Basis.EXACT
    return Measure(row["total"] / timed, "ns", str(basis), timed, **_spread(row))


def _total(row: _Row) -> Measure:
    if (timed := row["timed"]) < row["calls"]:
        return Measure(unit="ns", reason=f"some of {UNTIMED}" if timed else UNTIMED)
    mean = _duration(row)
    return replace(
        mean,
        value=row["total"],
        stddev=mean.stddev and mean.stddev * math.sqrt(timed),
        noise=mean.noise
        and replace(
            mean.noise, variance=mean.noise.variance * timed**2, drift=mean.noise.drift * timed**2
        ),
        # A sample is what its shape's total would be if every launch took that long.
        samples={shape: [v * len(each) for v in each] for shape, each in mean.samples.items()},
        typical=row["typical"] * timed,
    )


class _Metrics:
    """The values of the requested metrics. A group of similar GPUs has its first GPU's key."""

    def __init__(self, compiled: Compiled, launches: pl.DataFrame) -> None:
        self._group_of = {key: group.agents[0] for group in compiled.groups for key in group.agents}
        self._names = compiled.request.metrics
        self._plans = {(g.agents[0], p.name): p for g in compiled.groups for p in g.plans}
        self._formulas = {k: _recorded_formulas(compiled, k[0], p) for k, p in self._plans.items()}
        self._units = {key: unit_of(plan) for key, plan in self._plans.items()}
        self._is_rate = {key: _is_rate(plan) for key, plan in self._plans.items()}
        self._values: dict[tuple[str, str], list[_Row]] = defaultdict(list)
        if launches.height and any(plan.per_dispatch for plan in self._plans.values()):
            for row in self._compute(compiled, launches).iter_rows(named=True):
                self._values[row["kernel_name"], row["metric"]].append(row)

    def _compute(self, compiled: Compiled, launches: pl.DataFrame) -> pl.DataFrame:
        metadata, labels = compiled.metadata, launches.select("dispatch", "kernel_name")
        chosen = metadata.dispatch_index.drop("kernel_name").join(labels, on="dispatch")
        # With one key for a whole group, the formula is applied once to the group's joint means.
        chosen = chosen.with_columns(pl.col("agent").replace(self._group_of))
        wanted = [node for plan in self._plans.values() for node in scalar_inputs(plan)]
        results = run_queries(metadata, plan_queries(metadata, wanted, chosen["dispatch"]))
        with collect_inputs(metadata.dispatch_index["dispatch"], results) as inputs:
            tables = MetricTables(compiled, inputs, chosen.sort("dispatch"))
            by_dispatch = concat_rows(DISPATCH_METRICS, tables.dispatch_rows(only_pooled=True))
            kernels = concat_rows(KERNEL_METRICS, tables.kernel_rows())
        keys = ["kernel_name", "metric"]
        values = (
            by_dispatch.lazy()
            .filter(pl.col("value").is_finite(), pl.col("basis") != str(Basis.IMPOSSIBLE))
            .join(launches.lazy().select("dispatch", "kernel_name", *SHAPE), on="dispatch")
        )
        spread = spread_statistics(values, keys).collect(engine="in-memory")
        return kernels.join(spread, on=keys, how="left").sort("agent")

    def of(self, kernel: str, agents: Sequence[str]) -> dict[str, Measure]:
        first_group = min(self._group_of[key] for key in agents)
        return {name: self._pooled(kernel, name, first_group) for name in self._names}

    def _pooled(self, kernel: str, name: str, first_group: str) -> Measure:
        rows, unit = self._values[kernel, name], self._units[first_group, name]
        keys, count = [(row["agent"], name) for row in rows], sum(r["dispatches"] for r in rows)
        if not rows:
            return Measure(unit=unit, reason=_why_absent(self._plans[first_group, name]))
        if any(row["value"] is None or not math.isfinite(row["value"]) for row in rows):
            return Measure(unit=unit, reason=NO_VALUE)
        value = rows[0]["value"]
        if len(rows) > 1:
            if any(self._is_rate[key] or self._units[key] != unit for key in keys):
                return Measure(unit=unit, reason=_MIXED_GPUS)
            value = sum(row["value"] * row["dispatches"] for row in rows) / count
        return Measure(
            value=value,
            unit=self._units[keys[0]],
            basis=weakest_basis(row["basis"] for row in rows),
            dispatches=count,
            out_of_range=any(row["out_of_range"] for row in rows),
            is_rate=self._is_rate[keys[0]],
            formulas={part: text for key in keys for part, text in self._formulas[key].items()},
            **_spread(rows[0]),
        )


def _why_absent(plan: MetricPlan) -> str:
    if plan.has_impossible_inputs:
        return "its inputs are impossible or missing for this kernel, as from a dead counter"
    if plan.per_dispatch:
        return NOT_RECORDED
    return plan.reason or "it keeps dimensions and has no total: reduce it"


def _is_rate(plan: MetricPlan) -> bool:
    return plan.per_dispatch is not None and nodes.has_measured_divisor(plan.per_dispatch.formula)


def _recorded_formulas(compiled: Compiled, agent: str, plan: MetricPlan) -> dict[str, str]:
    """Return the recording's formulas that a plan uses, directly or through a recorded value."""
    formulas = {
        node.name: node.definition.expression
        for node in nodes.walk(plan.resolved)
        if isinstance(node, nodes.Named) and node.definition.layer is Layer.RECORDING
    }
    leaves = nodes.walk(plan.answer.formula) if plan.answer else ()
    recorded = {node.name for node in leaves if isinstance(node, nodes.Counter) and node.recorded}
    stored = compiled.metadata.stored[agent]
    formulas |= {item.name: item.expression for item in stored if item.name in recorded}
    return {name: "".join(text.split()) for name, text in formulas.items() if text}
