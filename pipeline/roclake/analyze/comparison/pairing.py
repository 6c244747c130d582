"""Compare two runs. The result has a row for each kernel and metric, most important first."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import polars as pl

from roclake.analyze.comparison import significance
from roclake.analyze.comparison.changes import Change, caveats, why_incomparable
from roclake.analyze.comparison.dispatches import Shape, cold_kernels, read_launches, warm_launches
from roclake.analyze.comparison.gates import Gate
from roclake.analyze.comparison.measures import CALLS, TIMINGS, KernelMeasures, Measure, measure
from roclake.analyze.comparison.shape_matching import match_shapes, measure_by_shape
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.metric_status import unit_of

SIDES = ("base", "new")
SEPARATOR = " | "
"""The separator between notes, which may themselves contain commas and semicolons."""
_SCHEMA = {
    **dict.fromkeys(("kernel_name", "metric", "status", "unit"), pl.String),
    **dict.fromkeys(("base", "new", "difference", "change_percent"), pl.Float64),
    **dict.fromkeys(("base_stddev", "new_stddev"), pl.Float64),
    **dict.fromkeys(("base_dispatches", "new_dispatches"), pl.Int64),
    **dict.fromkeys(("base_basis", "new_basis"), pl.String),
    "beyond_noise": pl.Boolean,
    "gate": pl.String,
    "gate_passed": pl.Boolean,
    **dict.fromkeys(("gate_reason", "note", "base_run_id", "new_run_id"), pl.String),
}
_COLD_NOTE = "a cold first launch is left out of both runs, but counts in calls and total_duration"

_Row = dict[str, Any]


def compare(
    compiled: list[Compiled], requested: Sequence[str], gates: Sequence[Gate]
) -> pl.DataFrame:
    """Compare two runs. A metric that was not `requested` is shown only if both runs have it."""
    base, new = compiled
    _check_units(gates, compiled)
    launches = [read_launches(each) for each in compiled]
    cold = cold_kernels(*launches)
    before, after = measure(base, launches[0], cold), measure(new, launches[1], cold)
    runs = {"base": base.metadata.run, "new": new.metadata.run}
    run_notes = [f"the {side} run is incomplete" for side in runs if not runs[side].row["complete"]]
    pairs = {name: (before[name], after[name]) for name in before if name in after}
    shapes = measure_by_shape(compiled, [warm_launches(each, cold) for each in launches])
    kernels = list(_paired_rows(pairs, shapes, [*TIMINGS, *requested], gates, cold))
    kernels.sort(key=lambda rows: _importance(rows, pairs), reverse=True)
    rows = [row for each in kernels for row in each]
    rows += _unpaired_rows(after, pairs, "new", "added")
    rows += _unpaired_rows(before, pairs, "base", "removed")
    if not pairs:
        rows = [*map(_without_kernels, gates), *rows]
    for row in rows:
        row["note"] = SEPARATOR.join([*run_notes, *row.get("note", ())]) or None
        row |= {f"{side}_run_id": run.id for side, run in runs.items()}
    return pl.DataFrame(rows, _SCHEMA)


def _check_units(gates: Sequence[Gate], compiled: Sequence[Compiled]) -> None:
    """Reject a gate whose unit does not suit its metric, even if the metric did not change."""
    plans = [plan for each in compiled for group in each.groups for plan in group.plans]
    for gate in gates:
        if gate.metric in TIMINGS:
            gate.limit(None if gate.metric == CALLS else "ns")
        for plan in plans:
            if plan.name == gate.metric and plan.answer:
                gate.limit(unit_of(plan))


def _paired_rows(
    pairs: Mapping[str, tuple[KernelMeasures, KernelMeasures]],
    shapes: Mapping[str, Sequence[Mapping[Shape, KernelMeasures]]],
    requested: Sequence[str],
    gates: Sequence[Gate],
    cold: Collection[str],
) -> Iterator[list[_Row]]:
    tests = Counter(
        name
        for pair in pairs.values()
        for name in pair[0].measures
        if all(kernel.measures[name].value is not None for kernel in pair)
    )
    for kernel, (base, new) in pairs.items():
        notes = [*caveats(base, new), *[_COLD_NOTE] * (kernel in cold)]
        rows, by_shape = [], shapes.get(kernel, ())
        for name in (name for name in base.measures if name in requested or tests[name]):
            # The Bonferroni correction keeps false positives rare however many kernels there are.
            level = significance.LEVEL / max(1, tests[name])
            before, after = base.measures[name], new.measures[name]
            before, after, shape_notes = match_shapes(name, before, after, by_shape)
            row = _row(before, after, level, [gate for gate in gates if gate.metric == name])
            row["note"] = [*notes, *shape_notes, *row["note"]]
            rows.append(row | {"kernel_name": kernel, "metric": name})
        yield rows


def _side_columns(side: str, found: Measure) -> _Row:
    details = {f"{side}_{key}": getattr(found, key) for key in ("stddev", "dispatches", "basis")}
    return {side: found.value, **details}


def _row(base: Measure, new: Measure, level: float, gates: Sequence[Gate]) -> _Row:
    sides = {"base": base, "new": new}
    row = _side_columns("base", base) | _side_columns("new", new) | {"unit": base.unit or new.unit}
    if base.value is None or new.value is None:
        missing = {side: each.reason for side, each in sides.items() if each.value is None}
        if base.reason == new.reason:
            missing = {"both runs": base.reason}
        reasons = [f"missing in {side}: {reason}" for side, reason in missing.items()]
        return row | {"status": "missing", "note": reasons} | _gate_columns(gates, False, *reasons)
    if reason := why_incomparable(base, new):
        row |= {"status": "incomparable", "note": [reason]}
        return row | _gate_columns(gates, False, reason)
    change = Change.between(base.value, new.value)
    crossed = [gate for gate in gates if gate.is_crossed(change, base.unit)]
    significant = _is_significant(change, base, new, level, crossed)
    notes = [f"out of range in {side}" for side, each in sides.items() if each.out_of_range]
    if base.basis != new.basis:
        notes.append(f"the bases differ: {base.basis} and {new.basis}")
    row |= {
        "status": "compared",
        "difference": change.difference,
        "change_percent": change.percent,
        "beyond_noise": significant,
        "note": notes,
        "exceeds_threshold": bool(crossed),  # This is used for sorting, and is not a column.
    }
    reason = "exceeds the threshold" if crossed else "within the threshold"
    if significant is None:
        reason += " (significance cannot be tested)"
    elif crossed:
        reason += f" {'and is' if significant else 'but is not'} statistically significant"
    return row | _gate_columns(crossed or gates, not crossed or significant is False, reason)


def _is_significant(
    change: Change, base: Measure, new: Measure, level: float, crossed: Sequence[Gate]
) -> bool | None:
    """Return whether a change is statistically significant, or None if that cannot be tested.

    Three tests share the significance level: the t-test gets half, and the others a quarter each.
    """
    if not base.noise or not new.noise:
        return None
    if significance.welch_p_value(change.difference, base.noise, new.noise) < level / 2:
        return True
    if not change.difference or base.typical is None or new.typical is None:
        return False
    low, high = (base, new) if change.difference > 0 else (new, base)
    shapes = significance.strata(low.samples, high.samples)
    if significance.tail_p_value(shapes) < level / 4:
        return True
    # The rank test detects even a tiny drift. If a single spike is what crossed the gate, that
    # drift must not make it significant, so the medians must cross the gate too.
    typical = Change.between(base.typical, new.typical)
    if crossed and not any(gate.is_crossed(typical, base.unit) for gate in crossed):
        return False
    is_same_direction = typical.difference * change.difference > 0
    return is_same_direction and significance.rank_p_value(shapes) < level / 4


def _gate_columns(gates: Sequence[Gate], passed: bool, *reasons: str) -> _Row:
    if not gates:
        return {}
    texts = " ".join(gate.text for gate in gates)
    return {"gate": texts, "gate_passed": passed, "gate_reason": SEPARATOR.join(reasons)}


def _without_kernels(gate: Gate) -> _Row:
    outcome = _gate_columns([gate], False, "the runs have no kernel in common")
    return {"metric": gate.metric, "status": "missing", **outcome}


def _unpaired_rows(
    kernels: Mapping[str, KernelMeasures], paired: Collection[str], side: str, status: str
) -> list[_Row]:
    return [
        {"kernel_name": name, "metric": metric, "status": status, "unit": found.unit}
        | _side_columns(side, found)
        for name, kernel in sorted(kernels.items(), key=lambda item: -item[1].time_ns)
        if name not in paired
        for metric, found in kernel.measures.items()
        if metric in TIMINGS
    ]


def _importance(
    rows: Sequence[_Row], pairs: Mapping[str, tuple[KernelMeasures, KernelMeasures]]
) -> tuple[bool, bool, float, float]:
    """Rank a kernel by failed gates, then exceeded thresholds, then time times largest change."""
    time = max(kernel.time_ns for kernel in pairs[rows[0]["kernel_name"]]) or 1
    changes = (
        min(100, abs(row["change_percent"] or 100))
        for row in rows
        if row.get("difference") and row["beyond_noise"] is not False
    )
    return (
        any(row.get("gate_passed") is False for row in rows),
        any(row.get("exceeds_threshold") for row in rows),
        time * max(changes, default=0),
        time,
    )
