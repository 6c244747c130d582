"""Read many runs' values from their stored analyses, which is far faster than computing them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from roclake.analyze.comparison.dispatches import SHAPE, Shape
from roclake.analyze.comparison.measures import (
    CALLS,
    DURATION,
    NO_VALUE,
    NOT_RECORDED,
    TIMINGS,
    TOTAL,
    UNTIMED,
    KernelMeasures,
    Measure,
    gpu_models,
)
from roclake.analyze.comparison.significance import pooled_stddev
from roclake.lake.bulk_scan import scan_stored
from roclake.lake.reading import Run, readable
from roclake.lake.tables.agent_rows import agents_of
from roclake.lake.tables.analysed import (
    DISPATCH_METRICS,
    DISPATCH_SUMMARY,
    KERNEL_METRICS,
    KERNEL_SUMMARY,
    METRIC_STATUS,
)
from roclake.lake.tables.raw import AGENTS, COUNTERS
from roclake.lake.tables.schema import Table
from roclake.metrics.compiler.inventory import Basis
from roclake.version import VERSION

Values = dict[str, dict[str, KernelMeasures]]
"""Each kernel's measures, by run id and kernel name."""

_OPTIONS = ("definition_files", "arch", "properties", "prefer_pass")
_KERNEL = ["run_id", "kernel_name"]
_TABLES = [
    AGENTS,
    COUNTERS,
    DISPATCH_METRICS,
    DISPATCH_SUMMARY,
    KERNEL_METRICS,
    KERNEL_SUMMARY,
    METRIC_STATUS,
]


def has_default_analysis(run: Run) -> bool:
    """Return whether its stored values are those that would be computed now with no options."""
    row = run.analysis_row or {}
    return (
        run.is_analysed
        and row["roclake_version"] == VERSION
        and not any(row[name] for name in _OPTIONS)
        and not any("=" in text for text in row["metrics"])
    )


def stored_values(runs: Sequence[Run], metric: str) -> Values:
    """Return each kernel's times and its value of the metric, as the runs' analyses have them.

    A run is left out if its analysis lacks the metric, or has it only for each of several GPUs.
    """
    with readable(runs, _TABLES):
        rows = (
            scan_stored(runs, KERNEL_SUMMARY)
            .group_by(_KERNEL)
            .agg(
                pl.sum("calls", "timed_calls", "total_ns"),
                pl.first("agent"),
                gpus=pl.len(),
                passes=pl.n_unique("pass_index"),
                is_exact=(pl.col("basis") != str(Basis.CROSS_PASS)).all(),
            )
        )
        is_usable = pl.col("passes") == 1
        if metric not in TIMINGS:
            status = _scan_metric(runs, METRIC_STATUS, metric).select(
                "run_id", "agent", "metric", "unit", "reason"
            )
            metric_rows = _scan_metric(runs, KERNEL_METRICS, metric).drop("metric")
            rows = rows.join(status, ["run_id", "agent"], "left").join(
                metric_rows, [*_KERNEL, "agent"], "left"
            )
            is_usable = (pl.col("gpus") == 1) & pl.col("metric").is_not_null()
        found = rows.filter(is_usable.all().over("run_id")).collect()
    values: Values = defaultdict(dict)
    archs = {run.id: run.row["arch"] or "" for run in runs}
    slowed = {run.id: _is_timed_with_counters(run) for run in runs}
    for row in found.iter_rows(named=True):
        arch = archs[row["run_id"]]
        measures = _timings(row)
        if metric not in TIMINGS:
            measures[metric] = _metric(row, f"{metric} on {arch}")
        values[row["run_id"]][row["kernel_name"]] = KernelMeasures(
            measures,
            row["total_ns"] or 0,
            frozenset(filter(None, arch.split(", "))),
            timed_with_counters=slowed[row["run_id"]],
        )
    return dict(values)


def _is_timed_with_counters(run: Run) -> bool | None:
    """Return None for a run with several passes, since the timed one may have no counters."""
    return None if run.row["samples"] and run.row["passes"] > 1 else bool(run.row["samples"])


def _scan_metric(runs: Sequence[Run], table: Table, metric: str) -> pl.LazyFrame:
    return scan_stored(runs, table).filter(metric=metric)


def _timings(row: dict[str, Any]) -> dict[str, Measure]:
    calls, timed, total = row["calls"], row["timed_calls"], row["total_ns"]
    basis = str(Basis.EXACT if row["is_exact"] else Basis.CROSS_PASS)
    untimed = Measure(unit="ns", reason=f"some of {UNTIMED}" if timed else UNTIMED)
    return {
        DURATION: Measure(total / timed, "ns", basis, timed) if timed else untimed,
        CALLS: Measure(calls, None, str(Basis.EXACT), calls),
        TOTAL: Measure(total, "ns", basis, timed) if timed == calls else untimed,
    }


def _metric(row: dict[str, Any], formula: str) -> Measure:
    if row["value"] is None:
        reason = NO_VALUE if row["basis"] else row["reason"] or NOT_RECORDED
        return Measure(unit=row["unit"], reason=reason)
    return Measure(
        **{name: row[name] for name in ("value", "unit", "basis", "dispatches", "out_of_range")},
        formulas={formula: row["definition_hash"]},
    )


def add_launch_details(
    values: Values, runs: Sequence[Run], metric: str, names: Collection[str]
) -> None:
    """Add the standard deviations, GPUs and launch shapes of these kernels to `values`."""
    launches = scan_stored(runs, DISPATCH_SUMMARY).filter(pl.col("kernel_name").is_in(list(names)))
    counted = launches.filter("counted")
    samples = counted.with_columns(value="duration_ns")
    if metric not in TIMINGS:
        is_possible = pl.col("value").is_finite() & (pl.col("basis") != str(Basis.IMPOSSIBLE))
        metric_rows = _scan_metric(runs, DISPATCH_METRICS, metric).filter(is_possible)
        samples = launches.join(
            metric_rows.select("run_id", "dispatch", "value"), ["run_id", "dispatch"]
        )
    by_shape = (
        samples.drop_nulls("value")
        .group_by(*_KERNEL, *SHAPE)
        .agg(count=pl.len().cast(pl.Float64), within=pl.var("value"))
    )
    stddev = pooled_stddev(pl.col("count"), pl.col("within"))
    with_counters = (
        scan_stored(runs, COUNTERS).select("run_id", "pass_index", is_slowed=True).unique()
    )
    details = (
        counted.join(with_counters, ["run_id", "pass_index"], "left")
        .group_by(_KERNEL)
        .agg(pl.col("agent").unique(), pl.col("is_slowed").fill_null(False).any())
    )
    queries = [
        details.join(by_shape.group_by(_KERNEL).agg(stddev=stddev), _KERNEL, "left"),
        counted.group_by(*_KERNEL, *SHAPE).len(),
        scan_stored(runs, AGENTS).filter(type="GPU"),
    ]
    with readable(runs, _TABLES):
        kernels, counts, gpus = pl.collect_all(queries)
    shapes: dict[tuple[str, str], dict[Shape, int]] = defaultdict(dict)
    for run_id, name, *shape, count in counts.iter_rows():
        shapes[run_id, name][tuple(shape)] = count
    agents = agents_of(
        gpus.with_columns(agent=pl.format("{}/{}", "run_id", "agent")).drop("run_id")
    )
    for run_id, name, keys, is_slowed, spread in kernels.iter_rows():
        kernel, used = values[run_id][name], [a for k in keys if (a := agents.get(f"{run_id}/{k}"))]
        found = kernel.measures[metric]
        if metric == TOTAL and spread and found.dispatches:
            spread *= found.dispatches**0.5
        if metric == CALLS or found.value is None or found.basis == str(Basis.CROSS_DISPATCH):
            spread = None
        values[run_id][name] = replace(
            kernel,
            measures={**kernel.measures, metric: replace(found, stddev=spread)},
            archs=frozenset(filter(None, (agent.arch for agent in used))) or kernel.archs,
            models=gpu_models(used),
            shapes=shapes[run_id, name],
            timed_with_counters=is_slowed,
        )
