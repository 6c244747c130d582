"""Compare a run with its baseline: a row for each kernel and metric, most important first."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from roclake.analyze.comparison import significance
from roclake.analyze.comparison.changes import caveats
from roclake.analyze.comparison.gates import Gate
from roclake.analyze.comparison.judgement import SEPARATOR, Row, gate_columns, judge, side_columns
from roclake.analyze.comparison.measures import CALLS, TIMINGS, KernelMeasures, Measure
from roclake.analyze.comparison.pairing import KernelPair, Pairing
from roclake.analyze.comparison.time_lost import TimeLost
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.tables.metric_status import unit_of
from roclake.lake.reading import Run

SIDES = ("base", "new")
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
    "base_kernel_name": pl.String,
    "base_runs": pl.Int64,
}
_COLD_NOTE = "a cold first launch is left out of both runs, but counts in calls and total_duration"


def kernel_rows(
    pairings: Sequence[Pairing], requested: Sequence[str], gates: Sequence[Gate]
) -> tuple[list[Row], list[str]]:
    """Return the rows of all kernels, and any warnings about the gates.

    The last pairing is that of the newest baseline run, and decides which kernels are paired.
    A metric that was not `requested` is shown only if both runs have it.
    """
    newest = pairings[-1]
    time_lost = TimeLost(newest)
    kernels = list(_paired_rows(pairings, [*TIMINGS, *requested], gates, time_lost))
    paired = [row for each in kernels for row in each]
    time_lost.pass_negligible(paired)
    kernels.sort(key=lambda rows: _importance(rows, newest), reverse=True)
    if newest.pairs:
        failures, warnings = time_lost.check_unpaired(gates, paired)
    else:
        failures, warnings = [_no_common_kernel_row(gate) for gate in gates], []
    rows = [
        *(row for each in kernels for row in each),
        *failures,
        *_one_sided_rows(newest.added, "new", "added"),
        *_one_sided_rows(newest.removed, "base", "removed"),
    ]
    return rows, warnings


def as_frame(rows: Sequence[Row], baselines: Sequence[Run], new: Run) -> pl.DataFrame:
    sides = {"base": baselines, "new": [new]}
    notes = [
        f"{'the' if len(runs) == 1 else 'a'} {side} run is incomplete"
        for side, runs in sides.items()
        if not all(run.row["complete"] for run in runs)
    ]
    for row in rows:
        row["note"] = SEPARATOR.join([*notes, *row.get("note", ())]) or None
        row |= {f"{side}_run_id": runs[-1].id for side, runs in sides.items()}
    return pl.DataFrame(rows, _SCHEMA)


def check_units(gates: Sequence[Gate], compiled: Sequence[Compiled]) -> None:
    """Reject a gate whose unit does not suit its metric, even if the metric did not change."""
    plans = [plan for each in compiled for group in each.groups for plan in group.plans]
    for gate in gates:
        if gate.metric in TIMINGS:
            gate.limit(None if gate.metric == CALLS else "ns")
        for plan in plans:
            if plan.name == gate.metric and plan.answer:
                gate.limit(unit_of(plan))


def _paired_rows(
    pairings: Sequence[Pairing],
    requested: Sequence[str],
    gates: Sequence[Gate],
    time_lost: TimeLost,
) -> Iterator[list[Row]]:
    tests = Counter(
        name
        for pair in pairings[-1].pairs.values()
        for name in pair.base.measures
        if all(side.measures[name].value is not None for side in (pair.base, pair.new))
    )
    for kernel, pair in pairings[-1].pairs.items():
        earlier = [each.pairs[kernel] for each in pairings[:-1] if kernel in each.pairs]
        notes = [pair.rename.note] if pair.rename else []
        notes += dict.fromkeys(note for p in (*earlier, pair) for note in caveats(p.base, p.new))
        notes += [_COLD_NOTE] * pair.is_cold
        names = {
            "kernel_name": kernel,
            "base_kernel_name": pair.rename.base_label if pair.rename else kernel,
        }
        rows = []
        for name in (name for name in pair.base.measures if name in requested or tests[name]):
            # The Bonferroni correction keeps false positives rare however many kernels there are.
            level = significance.LEVEL / max(1, tests[name])
            base, new, shape_notes = pair.measures(name)
            baselines = [*(_rescaled_base(new, each, name) for each in earlier), base]
            applied = [gate for gate in gates if gate.metric == name]
            row = judge(baselines, new, level, applied, time_lost.is_communication(kernel))
            row["note"] = [*notes, *shape_notes, *row["note"]]
            rows.append(row | names | {"metric": name})
        yield rows


def _rescaled_base(reference: Measure, pair: KernelPair, metric: str) -> Measure:
    """Return an older run's value, scaled as if it had been matched on `reference`'s shapes."""
    base, new, _ = pair.measures(metric)
    if not (base.value and new.value and reference.value) or new.value == reference.value:
        return base
    factor = reference.value / new.value
    return replace(base, value=base.value * factor, typical=base.typical and base.typical * factor)


def _no_common_kernel_row(gate: Gate) -> Row:
    outcome = gate_columns([gate], False, "the runs have no kernel in common")
    return {"metric": gate.metric, "status": "missing", **outcome}


def _one_sided_rows(kernels: Mapping[str, KernelMeasures], side: str, status: str) -> list[Row]:
    return [
        {"kernel_name": name, "metric": metric, "status": status, "unit": found.unit}
        | side_columns(side, found)
        for name, kernel in sorted(kernels.items(), key=lambda item: -item[1].time_ns)
        for metric, found in kernel.measures.items()
        if metric in TIMINGS
    ]


def _importance(rows: Sequence[Row], pairing: Pairing) -> tuple[bool, bool, float, float]:
    """Rank a kernel by failed gates, then exceeded thresholds, then time times largest change."""
    pair = pairing.pairs[rows[0]["kernel_name"]]
    time = max(pair.base.time_ns, pair.new.time_ns) or 1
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
