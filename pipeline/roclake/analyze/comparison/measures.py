"""One run's value of each metric for each kernel, pooled over the run's GPUs."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from roclake.analyze.comparison.dispatches import SHAPE, Shape, warm_launches
from roclake.analyze.comparison.noise import NO_NOISE, Noise, spread_statistics
from roclake.analyze.comparison.robust_tests import Samples
from roclake.analyze.inputs.collected import collect_inputs
from roclake.analyze.inputs.queries import plan_queries, run_queries
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.metric_status import unit_of
from roclake.analyze.tables.metrics import MetricTables, concat_rows
from roclake.lake.tables.analysed import DISPATCH_METRICS, KERNEL_METRICS
from roclake.metrics import nodes
from roclake.metrics.definitions import Layer
from roclake.metrics.inventory import Basis
from roclake.metrics.lower.tables import scalar_inputs
from roclake.metrics.plan import MetricPlan

DURATION, CALLS, TOTAL = "duration", "calls", "total_duration"
TIMINGS = (DURATION, CALLS, TOTAL)
_UNTIMED = "its launches were not timed"
_UNLIKE = "it ran on GPUs that differ, or differ in their counters, and a rate cannot be pooled"

_Row = dict[str, Any]


@dataclass(frozen=True)
class Measure:
    value: float | None = None
    unit: str | None = None
    basis: str | None = None
    dispatches: int | None = None
    stddev: float | None = None
    noise: Noise | None = None
    out_of_range: bool = False
    reason: str | None = None
    """Why there is no value."""
    formulas: Mapping[str, str] = field(default_factory=dict)
    """Those in it that came with the recording, so that another run may not share them."""
    samples: Samples = field(default_factory=dict)
    typical: float | None = None
    """The value, were every dispatch the median of its shape."""
    is_rate: bool = False


@dataclass(frozen=True)
class Kernel:
    measures: Mapping[str, Measure]
    time_ns: float
    archs: frozenset[str]
    shapes: Mapping[Shape, int]
    """How many launches had each shape."""
    timed_with_counters: bool


def metric_named(name: str) -> str:
    return DURATION if name == nodes.DURATION else name


def measure(
    compiled: Compiled, launches: pl.DataFrame, without_first: Collection[str] = ()
) -> dict[str, Kernel]:
    """The first launches of the kernels `without_first` count only in calls and total_duration."""
    warm, metadata = warm_launches(launches, without_first), compiled.metadata
    everything, kept = _times(launches), _times(warm)
    metrics = _Metrics(compiled, warm)
    shapes: dict[str, dict[Shape, int]] = {name: {} for name in everything}
    for name, *shape, count in launches.group_by("kernel_name", *SHAPE).len().iter_rows():
        shapes[name][tuple(shape)] = count
    with_counters = set(metadata.counters["pass_index"])
    return {
        name: Kernel(
            measures={
                DURATION: _duration(kept[name]),
                CALLS: Measure(row["calls"], None, str(Basis.EXACT), row["calls"], None, NO_NOISE),
                TOTAL: _total(row),
                **metrics.of(name, row["agents"]),
            },
            time_ns=row["total"],
            archs=frozenset(filter(None, (metadata.agents[key].arch for key in row["agents"]))),
            shapes=shapes[name],
            timed_with_counters=bool(with_counters.intersection(row["passes"])),
        )
        for name, row in everything.items()
    }


def _times(launches: pl.DataFrame) -> dict[str, _Row]:
    duration = pl.col("duration_ns")
    timed = launches.lazy().with_columns(value=duration.cast(pl.Float64))
    rows = timed.group_by("kernel_name").agg(
        calls=pl.len(),
        timed=duration.count(),
        total=duration.sum(),
        is_mean=((pl.col("timing") == "mean") & duration.is_not_null()).any(),
        agents=pl.col("agent").unique(),
        passes=pl.col("pass_index").unique(),
    )
    spread = spread_statistics(timed.drop_nulls("value"), ["kernel_name"], SHAPE)
    found = rows.join(spread, on="kernel_name", how="left").sort("kernel_name").collect()
    return {row["kernel_name"]: row for row in found.iter_rows(named=True)}


def _noise(row: _Row, factor: float = 1) -> Noise | None:
    variance = row.get("variance")
    return None if variance is None else Noise(variance * factor**2, row["degrees_of_freedom"])


def _samples(row: _Row) -> Samples:
    return {tuple(each[key] for key in SHAPE): each["values"] for each in row["samples"] or ()}


def _time_basis(row: _Row) -> str:
    return str(Basis.CROSS_PASS if row["is_mean"] else Basis.EXACT)


def _duration(row: _Row) -> Measure:
    if not (timed := row["timed"]):
        return Measure(unit="ns", reason=_UNTIMED)
    return Measure(
        row["total"] / timed,
        "ns",
        _time_basis(row),
        timed,
        row["stddev"],
        _noise(row),
        samples=_samples(row),
        typical=row["typical"],
    )


def _total(row: _Row) -> Measure:
    if (timed := row["timed"]) < row["calls"]:
        return Measure(unit="ns", reason=f"some of {_UNTIMED}" if timed else _UNTIMED)
    stddev = row["stddev"] and row["stddev"] * math.sqrt(timed)
    # What each shape's total would be, were all its launches like this one.
    samples = {shape: [v * len(each) for v in each] for shape, each in _samples(row).items()}
    return Measure(
        row["total"],
        "ns",
        _time_basis(row),
        timed,
        stddev,
        _noise(row, timed),
        samples=samples,
        typical=row["typical"] * timed,
    )


class _Metrics:
    def __init__(self, compiled: Compiled, launches: pl.DataFrame) -> None:
        self._leaders = {key: group.agents[0] for group in compiled.groups for key in group.agents}
        self._names = compiled.request.metrics
        self._plans = {(g.agents[0], p.name): p for g in compiled.groups for p in g.plans}
        self._formulas = {
            key: dict(_brought_formulas(compiled, key[0], plan))
            for key, plan in self._plans.items()
        }
        self._units = {key: unit_of(plan) for key, plan in self._plans.items()}
        self._is_rate = {key: _is_rate(plan) for key, plan in self._plans.items()}
        self._values: dict[tuple[str, str], list[_Row]] = {}
        if launches.height and any(plan.per_dispatch for plan in self._plans.values()):
            for row in self._computed(compiled, launches).iter_rows(named=True):
                self._values.setdefault((row["kernel_name"], row["metric"]), []).append(row)

    def _computed(self, compiled: Compiled, launches: pl.DataFrame) -> pl.DataFrame:
        # Under one agent's name, GPUs that share a plan get one formula on their joint means.
        chosen = compiled.metadata.dispatch_index.drop("kernel_name").join(
            launches.select("dispatch", "kernel_name"), on="dispatch"
        )
        chosen = chosen.with_columns(pl.col("agent").replace(self._leaders))
        metadata, groups = compiled.metadata, compiled.groups
        wanted = [node for plan in self._plans.values() for node in scalar_inputs(plan)]
        results = run_queries(metadata, plan_queries(metadata, wanted, chosen["dispatch"]))
        with collect_inputs(metadata.dispatch_index["dispatch"], results) as inputs:
            tables = MetricTables(groups, inputs, chosen.sort("dispatch"))
            by_dispatch = concat_rows(DISPATCH_METRICS, tables.dispatch_rows())
            kernels = concat_rows(KERNEL_METRICS, tables.kernel_rows())
        keys = ["kernel_name", "metric"]
        values = (
            by_dispatch.lazy()
            .filter(pl.col("value").is_finite())
            .join(launches.lazy().select("dispatch", "kernel_name", *SHAPE), on="dispatch")
        )
        spread = spread_statistics(values, keys, SHAPE).collect(engine="in-memory")
        return kernels.join(spread, on=keys, how="left").sort("agent")

    def of(self, kernel: str, agents: Sequence[str]) -> dict[str, Measure]:
        leaders = sorted({self._leaders[key] for key in agents})
        return {name: self._pooled(kernel, name, leaders) for name in self._names}

    def _pooled(self, kernel: str, name: str, leaders: Sequence[str]) -> Measure:
        rows, unit = self._values.get((kernel, name), []), self._units[leaders[0], name]
        if not rows:
            return Measure(unit=unit, reason=_why_absent(self._plans[leaders[0], name]))
        if any(self._plans[row["agent"], name].is_dead for row in rows):
            return Measure(unit=unit, reason="its counter is dead, and reads 0 whatever happens")
        if any(row["value"] is None or not math.isfinite(row["value"]) for row in rows):
            return Measure(
                unit=unit, reason="its formula has no value here, as when a divisor is 0"
            )
        keys, count = [(row["agent"], name) for row in rows], sum(r["dispatches"] for r in rows)
        value = rows[0]["value"]
        if len(rows) > 1:
            if any(self._is_rate[key] or self._units[key] != unit for key in keys):
                return Measure(unit=unit, reason=_UNLIKE)
            value = sum(row["value"] * row["dispatches"] for row in rows) / count
        return Measure(
            value,
            self._units[keys[0]],
            str(max(Basis[row["basis"].upper()] for row in rows)),
            count,
            rows[0]["stddev"],
            _noise(rows[0]),
            any(row["out_of_range"] for row in rows),
            formulas={part: text for key in keys for part, text in self._formulas[key].items()},
            samples=_samples(rows[0]),
            typical=rows[0]["typical"],
            is_rate=self._is_rate[keys[0]],
        )


def _why_absent(plan: MetricPlan) -> str:
    if plan.per_dispatch:
        return "its inputs were not recorded for this kernel"
    return plan.reason or "it keeps dimensions and has no total: reduce it"


def _is_rate(plan: MetricPlan) -> bool:
    return plan.per_dispatch is not None and nodes.has_measured_divisor(plan.per_dispatch.formula)


def _brought_formulas(
    compiled: Compiled, agent: str, plan: MetricPlan
) -> Iterator[tuple[str, str]]:
    """The recording's definitions that a plan uses, and those behind its recorded values."""
    brought = {
        node.name: node.definition.expression
        for node in nodes.walk(plan.resolved)
        if isinstance(node, nodes.Named) and node.definition.layer is Layer.RECORDING
    }
    leaves = nodes.walk(plan.answer.formula) if plan.answer else ()
    recorded = {node.name for node in leaves if isinstance(node, nodes.Counter) and node.recorded}
    stored = compiled.metadata.stored[agent]
    brought |= {item.name: item.expression for item in stored if item.name in recorded}
    return ((name, "".join(text.split())) for name, text in brought.items() if text)
