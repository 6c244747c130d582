"""The totals of a whole run, which can be compared, gated and followed like a kernel's metrics."""

import math
from collections.abc import Iterator, Sequence

import polars as pl

from roclake.analyze.categories import COPY_OR_FILL
from roclake.analyze.comparison import significance
from roclake.analyze.comparison.gates import Gate
from roclake.analyze.comparison.judgement import Row, judge
from roclake.analyze.comparison.measures import UNTIMED, Measure
from roclake.analyze.selection.criteria import ranges_matching
from roclake.errors import UsageError
from roclake.lake.reading import Run
from roclake.lake.tables.breakdown import CATEGORY_SUMMARY, TIME_BREAKDOWN
from roclake.lake.tables.summaries import RANGE_SUMMARY
from roclake.text import clipped, counted, listing, natural_order

SPAN, GPU_TIME, EXPOSED = "span", "gpu_time", "exposed_communication"
TOTALS = (SPAN, GPU_TIME, EXPOSED)
CATEGORY, RANGE = "category:", "range:"
OF_TIMELINE = {SPAN: pl.max("total_ns"), EXPOSED: pl.sum("exposed_communication_ns")}
# Release 0.4 did not count a category's timed calls.
_TIMED = pl.coalesce("timed_calls", pl.col("calls") * pl.col("total_ns").is_not_null())
_UNTIMED_CALLS = (pl.col("calls") - _TIMED).sum()
_IS_COPY = pl.col("category") == COPY_OR_FILL
# An untimed call is taken to be as long as the others of its category. A fill can take no time.
_LIKELY_NS = (pl.col("total_ns") * (pl.col("calls") / _TIMED)).fill_null(
    pl.when(_IS_COPY & (_TIMED.sum() > 0)).then(0).otherwise(math.inf)
)
IS_TIMED = pl.sum("total_ns") >= 0.99 * _LIKELY_NS.sum()
"""This is true if the untimed calls in rows of category_summary take at most 1 % of the time."""
_NO_TIMELINE = "the run has no kernel with times of its own"
_WITH_COUNTERS = (
    "collecting counters slows the host and prevents overlap, so this is not the program's own"
)


def is_total(name: str) -> bool:
    return name in TOTALS or name.startswith((CATEGORY, RANGE))


def total_rows(
    baselines: Sequence[Run], new: Run, names: Sequence[str], gates: Sequence[Gate]
) -> Iterator[Row]:
    """Compare the totals of analysed runs. With one baseline run, the threshold alone decides."""
    runs = [*baselines, new]
    summaries = [run.read(CATEGORY_SUMMARY) for run in runs]
    for name in dict.fromkeys(names):
        applied = [gate for gate in gates if gate.metric == name]
        for gate in applied:
            gate.limit("ns")
        _check_name(name, runs)
        totals = [_totals(run, rows, name) for run, rows in zip(runs, summaries, strict=True)]
        for metric, last in totals[-1].items():
            row = judge([each[metric] for each in totals[:-1]], last, significance.LEVEL, applied)
            if (
                name != GPU_TIME
                and not name.startswith(CATEGORY)
                and any(r.row["samples"] for r in runs)
            ):
                row["note"].append(_WITH_COUNTERS)
            if not _is_on_host(metric):
                row["note"] += _untimed_notes(runs, summaries, name)
            yield row | {"metric": metric}


def _untimed_notes(
    runs: Sequence[Run], summaries: Sequence[pl.DataFrame], name: str
) -> Iterator[str]:
    for run, summary in zip(runs, summaries, strict=True):
        if count := _categories(summary, name).select(_UNTIMED_CALLS).item():
            yield f"{run.id} has no time for {counted(count, 'launch')}"


def _is_on_host(metric: str) -> bool:
    return metric.startswith(RANGE) and not metric.endswith(f"({GPU_TIME})")


def _categories(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """Return the rows of category_summary that a total depends on."""
    if not name.startswith(CATEGORY):
        return rows
    return rows.filter(pl.col("category").is_in(_matching_names(name, rows["category"].to_list())))


def _check_name(name: str, runs: Sequence[Run]) -> None:
    """Refuse an unknown category or range, which would be 0 in both runs and pass its gate."""
    for prefix, table, column in (
        (CATEGORY, CATEGORY_SUMMARY, "category"),
        (RANGE, RANGE_SUMMARY, "range"),
    ):
        if name.startswith(prefix):
            known = sorted(
                {each for run in runs for each in run.read(table)[column]}, key=natural_order
            )
            if not _matching_names(name, known):
                has = f"they have {listing(map(clipped, known))}" if known else "they have none"
                raise UsageError(f"{clipped(name)}: no run has that {column}; {has}")


def _matching_names(name: str, known: Sequence[str]) -> list[str]:
    text = name.partition(":")[2]
    if name.startswith(RANGE):
        return ranges_matching([text], known)
    return [each for each in known if each.casefold() == text.casefold()]


def _totals(run: Run, summary: pl.DataFrame, name: str) -> dict[str, Measure]:
    categories = _categories(summary, name)
    is_timed = categories.select(IS_TIMED).item()
    untimed = _time(None, f"some of {UNTIMED}")
    if name.startswith(RANGE):
        times = _range_times(run, name)
        return {key: own if is_timed or _is_on_host(key) else untimed for key, own in times.items()}
    if name in OF_TIMELINE:
        if (rows := run.read(TIME_BREAKDOWN)).is_empty():
            return {name: _time(None, _NO_TIMELINE)}
        value = rows.select(OF_TIMELINE[name]).item()
    elif summary["total_ns"].sum():
        # A category that never ran took no time.
        value = float(categories["total_ns"].sum())
    else:
        return {name: _time(None, UNTIMED)}
    return {name: _time(value, UNTIMED) if is_timed else untimed}


def _range_times(run: Run, name: str) -> dict[str, Measure]:
    """Return a range's mean time on the host and on the GPU, since launches are asynchronous."""
    rows = run.read(RANGE_SUMMARY)
    rows = rows.filter(pl.col("range").is_in(_matching_names(name, rows["range"].to_list())))
    times = {
        name: rows["total_ns"],
        f"{name} ({GPU_TIME})": rows["kernel_ns"] + rows["copy_ns"].fill_null(0),
    }
    count = float(rows["ranges"].sum())
    return {
        metric: _time(float(each.sum()) / count if count else None, "the run has no such range")
        for metric, each in times.items()
    }


def _time(value: float | None, why_absent: str) -> Measure:
    return Measure(unit="ns", reason=why_absent) if value is None else Measure(value, "ns", "exact")
