"""Judge the change of one value: is it beyond the noise, and does it fail a gate?"""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from roclake.analyze.comparison import significance
from roclake.analyze.comparison.changes import Change, why_incomparable
from roclake.analyze.comparison.gates import Gate
from roclake.analyze.comparison.levels import usual_values
from roclake.analyze.comparison.measures import Measure
from roclake.text import counted

SEPARATOR = " | "
"""The separator between notes, which may themselves contain commas and semicolons."""
Row = dict[str, Any]

_FEW_LAUNCHES = 10


def side_columns(side: str, found: Measure) -> Row:
    details = {f"{side}_{key}": getattr(found, key) for key in ("stddev", "dispatches", "basis")}
    return {side: found.value, **details}


def gate_columns(gates: Sequence[Gate], passed: bool, *reasons: str) -> Row:
    if not gates:
        return {}
    texts = " ".join(gate.text for gate in gates)
    return {"gate": texts, "gate_passed": passed, "gate_reason": SEPARATOR.join(reasons)}


def judge(
    baselines: Sequence[Measure],
    new: Measure,
    level: float,
    gates: Sequence[Gate],
    is_communication: bool = False,
) -> Row:
    """Return the row of a comparison. The newest baseline run is the last.

    `level` is the significance level. A communication kernel mostly waits for other GPUs, so its
    drift is not limited, and none of its baseline runs is dropped as an outlier.
    """
    if not is_communication:
        new = _with_limited_drift(new, baselines[-1].value)
        baselines = [_with_limited_drift(each, each.value) for each in baselines]
    usable = [b for b in baselines if b.value is not None and not why_incomparable(b, new)]
    count = len(usable)
    if count > 2 and not is_communication:
        usable = [usable[n] for n in usual_values([each.value or 0 for each in usable])]
    base = _mean_of(usable) if len(usable) > 1 else [*baselines, *usable][-1]
    sides = {"base": base, "new": new}
    row = side_columns("base", base) | side_columns("new", new) | {"unit": base.unit or new.unit}
    if base.value is None or new.value is None:
        missing = {side: each.reason for side, each in sides.items() if each.value is None}
        if base.reason == new.reason:
            missing = {"both runs": base.reason}
        reasons = [f"missing in {side}: {reason}" for side, reason in missing.items()]
        return row | {"status": "missing", "note": reasons} | gate_columns(gates, False, *reasons)
    if reason := why_incomparable(base, new):
        row |= {"status": "incomparable", "note": [reason]}
        return row | gate_columns(gates, False, reason)
    change = Change.between(base.value, new.value)
    crossed = [gate for gate in gates if gate.is_crossed(change, base.unit)]
    significant = (
        _exceeds_spread_of_runs(change, usable, new, level, crossed)
        if len(usable) > 1
        else _exceeds_spread_of_launches(change, base, new, level, crossed)
    )
    notes = [f"out of range in {side}" for side, each in sides.items() if each.out_of_range]
    if count > len(usable):
        unusual = counted(count - len(usable), "run")
        notes.append(f"the baseline leaves out {unusual} with a spike, or from before a change")
    if base.basis != new.basis:
        notes.append(f"the bases differ: {base.basis} and {new.basis}")
    row |= {
        "status": "compared",
        "difference": change.difference,
        "change_percent": change.percent,
        "beyond_noise": significant,
        "base_runs": len(usable),
        "note": notes,
        "exceeds_threshold": bool(crossed),  # This is used for sorting, and is not a column.
    }
    is_few = len(usable) == 1 and 0 < min(base.dispatches or 0, new.dispatches or 0) < _FEW_LAUNCHES
    reason = "exceeds the threshold" if crossed else "within the threshold"
    if significant is None:
        reason += " (significance cannot be tested)"
    elif crossed:
        reason += f" {'and is' if significant else 'but is not'} statistically significant"
    if crossed and is_few and not significant:
        reason += ": too few launches"
    return row | gate_columns(crossed or gates, not crossed or significant is False, reason)


def _with_limited_drift(measure: Measure, size: float | None) -> Measure:
    return replace(measure, noise=measure.noise and measure.noise.with_limited_drift(size or 0))


def _mean_of(runs: Sequence[Measure]) -> Measure:
    values = [each.value or 0 for each in runs]
    return replace(
        runs[-1],
        value=statistics.mean(values),
        stddev=statistics.stdev(values),
        dispatches=sum(each.dispatches or 0 for each in runs) or None,
        out_of_range=any(each.out_of_range for each in runs),
    )


def _exceeds_spread_of_runs(
    change: Change, runs: Sequence[Measure], new: Measure, level: float, crossed: Sequence[Gate]
) -> bool:
    """Test the mean, and also the medians, which one slow launch in a run does not move."""
    within = [each.noise.variance for each in runs if each.noise]
    expected = statistics.mean(within) if within else None
    # Outliers in the new run widen its variance. The spread between runs already covers drift.
    new_variance = new.noise.variance - new.noise.drift if new.noise else 0
    means = [each.value or 0 for each in runs]
    if significance.new_run_p_value(means, new.value or 0, expected, new_variance) < level / 2:
        return True
    medians = [each.typical for each in runs if each.typical is not None]
    if new.typical is None or len(medians) < len(runs):
        return False
    typical = Change.between(statistics.mean(medians), new.typical)
    return (
        _medians_agree(typical, change, crossed, new.unit)
        and significance.new_run_p_value(medians, new.typical, None, 0) < level / 2
    )


def _exceeds_spread_of_launches(
    change: Change, base: Measure, new: Measure, level: float, crossed: Sequence[Gate]
) -> bool | None:
    """Return None if the significance cannot be tested.

    Three tests share the significance level: the t-test gets half, and the others a quarter each.
    """
    if not base.noise or not new.noise:
        return None
    noises = (base.noise, new.noise)
    if significance.welch_p_value(change.difference, *noises) < level / 2:
        return True
    if not change.difference or base.typical is None or new.typical is None:
        return False
    low, high = (base, new) if change.difference > 0 else (new, base)
    shapes = significance.strata(low.samples, high.samples)
    if significance.tail_p_value(shapes) < level / 4:
        return True
    independent = sum(each.variance - each.drift for each in noises)
    inflation = sum(each.variance for each in noises) / independent if independent > 0 else 1
    return (
        _medians_agree(Change.between(base.typical, new.typical), change, crossed, base.unit)
        and significance.rank_p_value(shapes, inflation) < level / 4
    )


def _medians_agree(
    medians: Change, mean: Change, crossed: Sequence[Gate], unit: str | None
) -> bool:
    """If a single spike crossed the gate, a tiny shift of the medians must not confirm it."""
    if crossed and not any(gate.is_crossed(medians, unit) for gate in crossed):
        return False
    return math.copysign(1, mean.difference) * medians.difference > 0 and bool(mean.difference)
