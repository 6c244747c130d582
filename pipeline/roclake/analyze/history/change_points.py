"""Find the runs at which kernels, or the totals of the whole run, changed."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from roclake.analyze.categories import COMMUNICATION, categories_of
from roclake.analyze.comparison.changes import Change, caveats, why_incomparable
from roclake.analyze.comparison.judgement import SEPARATOR
from roclake.analyze.comparison.levels import level_changes
from roclake.analyze.comparison.measures import CALLS, DURATION, TIMINGS, KernelMeasures, Measure
from roclake.analyze.comparison.renames import Rename
from roclake.analyze.comparison.time_lost import NEGLIGIBLE_SHARE
from roclake.analyze.comparison.totals import CATEGORY, GPU_TIME, IS_TIMED, OF_TIMELINE
from roclake.analyze.history.series import appearances, run_columns
from roclake.analyze.history.stored import Values
from roclake.lake.bulk_scan import scan_stored
from roclake.lake.reading import Run, readable
from roclake.lake.tables.breakdown import CATEGORY_SUMMARY, TIME_BREAKDOWN
from roclake.lake.tables.schema import TIME

_SCHEMA: dict[str, Any] = {
    **dict.fromkeys(("kernel_name", "metric", "unit", "run_id"), pl.String),
    "recorded_at": TIME,
    "tags": pl.String,
    **dict.fromkeys(("before", "after", "change_percent", "time_lost_ns"), pl.Float64),
    **dict.fromkeys(("runs_before", "runs_after"), pl.Int64),
    **dict.fromkeys(("previous_run_id", "note"), pl.String),
}
# Small kernels drift for many runs on end, so one that costs little must change more to count.
_MIN_PERCENT, _MIN_PERCENT_IF_NEGLIGIBLE = 3, 25
_MIN_SHARE = 0.0005


@dataclass(frozen=True)
class Point:
    run: Run
    kernel_name: str | None
    """This is None for a total of the whole run."""
    value: float
    kernel: KernelMeasures


@dataclass(frozen=True)
class Series:
    metric: str
    points: list[Point]
    changes: list[dict[str, Any]] = field(default_factory=list)


def kernel_series(
    runs: Sequence[Run], values: Values, metric: str, chains: Sequence[frozenset[str]]
) -> Iterator[Series]:
    for chain in chains:
        points = [
            Point(run, name, found.value, kernel)
            for run, name, kernel in appearances(runs, values, chain)
            if (found := kernel.measures[metric]).value is not None and not found.out_of_range
        ]
        if points:
            yield Series(metric, points)


def total_series(runs: Sequence[Run]) -> list[Series]:
    """Return the GPU time, the timeline's totals and each category's time, of analysed runs."""
    with readable(runs, [CATEGORY_SUMMARY, TIME_BREAKDOWN]):
        timeline = scan_stored(runs, TIME_BREAKDOWN).group_by("run_id").agg(**OF_TIMELINE).collect()
        summaries = scan_stored(runs, CATEGORY_SUMMARY).collect()
    timed = summaries.filter(pl.sum("total_ns").over("run_id") > 0)
    time = pl.when(IS_TIMED).then(pl.sum("total_ns"))
    busy = timed.group_by("run_id").agg(variable=pl.lit(GPU_TIME), value=time)
    named = timed.group_by("run_id", variable=CATEGORY + pl.col("category"))
    categories = named.agg(value=time).sort("variable")
    timeline = timeline.join(busy.drop_nulls("value"), "run_id", "semi")
    times: dict[str, dict[str, float | None]] = {}
    # A category that did not run took no time.
    absent = dict.fromkeys(busy["run_id"], 0.0)
    for rows, default in ((busy, {}), (timeline.unpivot(index="run_id"), {}), (categories, absent)):
        for run_id, metric, value in rows.iter_rows():
            times.setdefault(metric, dict(default))[run_id] = value

    def points(metric: str) -> Iterator[Point]:
        for run in runs:
            if (value := times[metric].get(run.id)) is not None:
                archs = frozenset(filter(None, [run.row["arch"]]))
                measures = KernelMeasures({metric: Measure(value, "ns")}, value, archs)
                yield Point(run, None, value, measures)

    return [Series(name, list(points(name))) for name, own in times.items() if any(own.values())]


def find_changes(series: Sequence[Series], values: Values) -> pl.DataFrame:
    """Fill in each series' change points, and return them by time lost, with the totals' last."""
    names = pl.Series(
        list({name for kernels in values.values() for name in kernels}), dtype=pl.String
    )
    categories = categories_of(names, ())
    computing = {
        run_id: sum(k.time_ns for name, k in kernels.items() if categories[name] != COMMUNICATION)
        for run_id, kernels in values.items()
    }
    for each in series:
        bounds = [0, *level_changes([p.value for p in each.points], len(series)), len(each.points)]
        for start, split, end in zip(bounds, bounds[1:], bounds[2:], strict=False):
            row = _change(each.metric, each.points[start:split], each.points[split:end])
            is_timing = each.metric in TIMINGS or row["kernel_name"] is None
            whole = computing.get(row["run_id"], 0)
            share = abs(row["time_lost_ns"]) / whole if is_timing and whole else 1
            threshold = _MIN_PERCENT_IF_NEGLIGIBLE if share < NEGLIGIBLE_SHARE else _MIN_PERCENT
            is_large = row["change_percent"] is None or abs(row["change_percent"]) >= threshold
            if row["before"] != row["after"] and is_large and share >= _MIN_SHARE:
                each.changes.append(row)
    rows = pl.DataFrame([row for each in series for row in each.changes], _SCHEMA)
    return rows.sort(pl.col("kernel_name").is_null(), -pl.col("time_lost_ns"), maintain_order=True)


def _change(metric: str, before: Sequence[Point], after: Sequence[Point]) -> dict[str, Any]:
    old, new = (statistics.median(point.value for point in side) for side in (before, after))
    last, first = before[-1], after[0]
    notes = [why_incomparable(last.kernel.measures[metric], first.kernel.measures[metric])]
    notes += caveats(last.kernel, first.kernel)
    if last.kernel_name and first.kernel_name and last.kernel_name != first.kernel_name:
        notes.append(Rename((last.kernel_name,), (first.kernel_name,)).note)
    notes += ["only one run shows it so far"] * (len(after) == 1)
    notes += ["only one run came before it"] * (len(before) == 1)
    return {
        **run_columns(first.run),
        **{"kernel_name": first.kernel_name, "metric": metric, "before": old, "after": new},
        "unit": first.kernel.measures[metric].unit,
        "change_percent": Change.between(old, new).percent,
        "time_lost_ns": _time_lost(metric, before, after),
        **{"runs_before": len(before), "runs_after": len(after), "previous_run_id": last.run.id},
        "note": SEPARATOR.join(filter(None, notes)) or None,
    }


def _time_lost(metric: str, before: Sequence[Point], after: Sequence[Point]) -> float:
    """Return how much longer the kernel takes in a run, or 0 if either level has no timed run.

    Added launches count only in a history of `calls` or `total_duration`.
    """

    def median(side: Sequence[Point], name: str) -> float:
        return statistics.median(point.kernel.measures[name].value or 0 for point in side)

    if after[0].kernel_name is not None:
        before, after = ([p for p in side if p.kernel.time_ns] for side in (before, after))
    if not (before and after):
        return 0
    if after[0].kernel_name is None or (metric in TIMINGS and metric != DURATION):
        old, new = (statistics.median(p.kernel.time_ns for p in side) for side in (before, after))
        return new - old
    return (median(after, DURATION) - median(before, DURATION)) * median(after, CALLS)
