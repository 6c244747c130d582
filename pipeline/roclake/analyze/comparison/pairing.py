"""Two runs side by side: a row for each kernel and metric, the most important kernels first."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from roclake.analyze.comparison.changes import Change, caveats, why_incomparable
from roclake.analyze.comparison.dispatches import Shape, cold_kernels, launches_of
from roclake.analyze.comparison.gates import Gate
from roclake.analyze.comparison.measures import DURATION, TIMINGS, Kernel, Measure, measure
from roclake.analyze.comparison.noise import FALSE_ALARMS, chance
from roclake.analyze.comparison.robust_tests import rank_chance, strata, tail_chance
from roclake.analyze.comparison.shape_matching import by_shape, matched
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.metric_status import unit_of
from roclake.errors import UsageError

SIDES = ("base", "new")
SEPARATOR = " | "
"""Between notes, which have commas and semicolons of their own."""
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
_COLD = "a cold first launch is left out on both sides, except from calls and total_duration"

_Row = dict[str, Any]


@dataclass(frozen=True)
class Question:
    metrics: Sequence[str]
    """Shown even where they are missing. The request's others are shown if both runs have them."""
    gates: Sequence[Gate]
    kernel: str | None


def compare(base: Compiled, new: Compiled, question: Question) -> pl.DataFrame:
    _check_units(question.gates, base, new)
    launches = [launches_of(each, question.kernel) for each in (base, new)]
    if question.kernel and all(each.is_empty() for each in launches):
        raise UsageError(f"no kernel of either run fits --kernel {question.kernel!r}")
    cold = cold_kernels(*launches)
    before, after = measure(base, launches[0], cold), measure(new, launches[1], cold)
    runs = dict(zip(SIDES, (base.metadata.run, new.metadata.run), strict=True))
    cut = [f"the {side} run is incomplete" for side, run in runs.items() if not run.row["complete"]]
    pairs = {name: (before[name], after[name]) for name in before if name in after}
    shapes = by_shape((base, new), launches, cold)
    kernels = list(_paired(pairs, shapes, base.request.metrics, question, cold))
    kernels.sort(key=lambda rows: _importance(rows, pairs), reverse=True)
    rows = [row for each in kernels for row in each]
    rows += _unpaired(after, pairs, "new", "added") + _unpaired(before, pairs, "base", "removed")
    if not pairs:
        rows = [*map(_without_kernels, question.gates), *rows]
    for row in rows:
        row["note"] = SEPARATOR.join([*cut, *row.get("note", ())]) or None
        row |= {f"{side}_run_id": run.id for side, run in runs.items()}
    return pl.DataFrame(rows, _SCHEMA)


def _check_units(gates: Sequence[Gate], *compiled: Compiled) -> None:
    """A gate in the wrong unit is a mistake even where nothing changed."""
    plans = [plan for each in compiled for group in each.groups for plan in group.plans]
    for gate in gates:
        if gate.metric in TIMINGS:
            gate.limit("ns" if DURATION in gate.metric else None)
        for plan in plans:
            if plan.name == gate.metric and plan.answer:
                gate.limit(unit_of(plan))


def _paired(
    pairs: Mapping[str, tuple[Kernel, Kernel]],
    shapes: Mapping[str, Sequence[Mapping[Shape, Kernel]]],
    computed: Sequence[str],
    question: Question,
    cold: Collection[str],
) -> Iterator[list[_Row]]:
    tests = Counter(
        name
        for pair in pairs.values()
        for name in pair[0].measures
        if all(kernel.measures[name].value is not None for kernel in pair)
    )
    shown = [*TIMINGS, *(name for name in computed if name in question.metrics or tests[name])]
    gates = {name: [gate for gate in question.gates if gate.metric == name] for name in shown}
    for kernel, (base, new) in pairs.items():
        notes = [*caveats(base, new), *[_COLD] * (kernel in cold)]
        rows = []
        for name in shown:
            # Bonferroni: among many kernels, some would otherwise look changed by chance.
            level = FALSE_ALARMS / max(1, tests[name])
            like = matched(name, base.measures[name], new.measures[name], shapes.get(kernel, ()))
            row = _row(like.base, like.new, level, gates[name])
            row["note"] = [*notes, *like.notes, *row["note"]]
            rows.append(row | {"kernel_name": kernel, "metric": name})
        yield rows


def _side(side: str, found: Measure) -> _Row:
    details = {f"{side}_{key}": getattr(found, key) for key in ("stddev", "dispatches", "basis")}
    return {side: found.value, **details}


def _row(base: Measure, new: Measure, level: float, gates: Sequence[Gate]) -> _Row:
    sides = dict(zip(SIDES, (base, new), strict=True))
    row = _side("base", base) | _side("new", new) | {"unit": base.unit or new.unit}
    if base.value is None or new.value is None:
        lacking = {side: each.reason for side, each in sides.items() if each.value is None}
        if base.reason == new.reason:
            lacking = {"both runs": base.reason}
        reasons = [f"missing in {side}: {reason}" for side, reason in lacking.items()]
        return row | {"status": "missing", "note": reasons} | _verdict(gates, False, *reasons)
    if reason := why_incomparable(base, new):
        return row | {"status": "incomparable", "note": [reason]} | _verdict(gates, False, reason)
    change = Change.between(base.value, new.value)
    crossed = [gate for gate in gates if gate.is_crossed(change, base.unit)]
    beyond = _is_beyond_noise(change, base, new, level, crossed)
    notes = [f"out of range in {side}" for side, each in sides.items() if each.out_of_range]
    if base.basis != new.basis:
        notes.append(f"the bases differ: {base.basis} and {new.basis}")
    row |= {
        "status": "compared",
        "difference": change.difference,
        "change_percent": change.percent,
        "beyond_noise": beyond,
        "note": notes,
    }
    if beyond is None:
        where = "past" if crossed else "within"
        reason = f"{where} the threshold, which alone decides: there is no spread"
    elif crossed:
        reason = f"past the threshold, {'and beyond' if beyond else 'but within'} the noise"
    else:
        reason = "within the threshold"
    return row | _verdict(crossed or gates, not crossed or beyond is False, reason)


def _is_beyond_noise(
    change: Change, base: Measure, new: Measure, level: float, crossed: Sequence[Gate]
) -> bool | None:
    """Three tests share `level`: half for the means, and a quarter each for ranks and tails."""
    if not base.noise or not new.noise:
        return None
    if chance(change.difference, base.noise, new.noise) < level / 2:
        return True
    if not change.difference or base.typical is None or new.typical is None:
        return False
    low, high = (base, new) if change.difference > 0 else (new, base)
    shapes = strata(low.samples, high.samples)
    if tail_chance(shapes) < level / 4:
        return True
    # Ranks see the slightest drift, which must not vouch for a spike that crossed a gate.
    typical = Change.between(base.typical, new.typical)
    if crossed and not any(gate.is_crossed(typical, base.unit) for gate in crossed):
        return False
    return typical.difference * change.difference > 0 and rank_chance(shapes) < level / 4


def _verdict(gates: Sequence[Gate], passed: bool, *reasons: str) -> _Row:
    if not gates:
        return {}
    texts = " ".join(gate.text for gate in gates)
    return {"gate": texts, "gate_passed": passed, "gate_reason": SEPARATOR.join(reasons)}


def _without_kernels(gate: Gate) -> _Row:
    verdict = _verdict([gate], False, "the runs have no kernel in common")
    return {"metric": gate.metric, "status": "missing", **verdict}


def _unpaired(
    kernels: Mapping[str, Kernel], paired: Collection[str], side: str, status: str
) -> list[_Row]:
    return [
        {"kernel_name": name, "metric": metric, "status": status, "unit": found.unit}
        | _side(side, found)
        for name, kernel in sorted(kernels.items(), key=lambda item: -item[1].time_ns)
        if name not in paired
        for metric, found in kernel.measures.items()
        if metric in TIMINGS
    ]


def _importance(
    rows: Sequence[_Row], pairs: Mapping[str, tuple[Kernel, Kernel]]
) -> tuple[bool, bool, float, float]:
    """Failed gates; then gates that noise excused; then the kernel's time by its largest change."""
    time = max(kernel.time_ns for kernel in pairs[rows[0]["kernel_name"]]) or 1
    changes = (
        min(100, abs(row["change_percent"] or 100))
        for row in rows
        if row.get("difference") and row["beyond_noise"] is not False
    )
    return (
        any(row.get("gate_passed") is False for row in rows),
        any(row.get("gate_reason", "").startswith("past") for row in rows),
        time * max(changes, default=0),
        time,
    )
