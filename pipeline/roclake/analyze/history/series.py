"""Follow kernels from run to run, also across a change of name."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import polars as pl

from roclake.analyze.comparison.changes import Change, caveats, why_incomparable
from roclake.analyze.comparison.judgement import SEPARATOR
from roclake.analyze.comparison.measures import KernelMeasures
from roclake.analyze.comparison.renames import Calls, Rename, find_renames
from roclake.analyze.history.stored import Values
from roclake.errors import UsageError
from roclake.lake.description import tags_text
from roclake.lake.reading import Run
from roclake.lake.tables.schema import TIME
from roclake.text import clipped, counted, listing

_SCHEMA: dict[str, Any] = {
    "run_id": pl.String,
    "created_ns": pl.Int64,
    **dict.fromkeys(("kernel_name", "metric", "unit"), pl.String),
    **dict.fromkeys(("value", "stddev"), pl.Float64),
    "dispatches": pl.Int64,
    "basis": pl.String,
    "change_percent": pl.Float64,
    "note": pl.String,
    "recorded_at": TIME,
    "tags": pl.String,
}


def name_chains(calls: Sequence[Calls]) -> list[frozenset[str]]:
    """Return each kernel's chain: the set of names it has had. `calls` is in order of time."""
    chains = {name: frozenset([name]) for names in calls for name in names}
    present = [*{frozenset(names) for names in calls}]
    for before, after in pairwise(calls):
        for rename in () if before.keys() == after.keys() else find_renames(before, after):
            joined = chains[rename.base[0]] | chains[rename.new[0]]
            # Two names that occur in the same run belong to different kernels.
            if not rename.is_family and all(len(joined & names) < 2 for names in present):
                chains |= dict.fromkeys(joined, joined)
    return sorted(set(chains.values()), key=sorted)


def chain_named(chains: Sequence[frozenset[str]], text: str) -> frozenset[str]:
    """Return the one kernel that --kernel names."""
    matches = [chain for chain in chains if text in chain]
    matches = matches or [chain for chain in chains if any(text in name for name in chain)]
    if len(matches) == 1:
        return matches[0]
    shown = listing(repr(clipped(min(chain))) for chain in matches or chains)
    if matches:
        raise UsageError(
            f"--kernel {clipped(text)!r} fits {counted(len(matches), 'kernel')}, so give more of "
            f"one name: {shown}"
        )
    raise UsageError(f"no kernel fits --kernel {clipped(text)!r}; the kernels are: {shown}")


def appearances(
    runs: Sequence[Run], values: Values, names: Collection[str]
) -> Iterator[tuple[Run, str, KernelMeasures]]:
    for run in runs:
        kernels = values.get(run.id, {})
        yield from ((run, name, kernels[name]) for name in names if name in kernels)


def run_columns(run: Run) -> Mapping[str, Any]:
    return {"run_id": run.id, "recorded_at": run.time, "tags": tags_text(run.tags) or None}


def kernel_history(
    runs: Sequence[Run], values: Values, metric: str, names: Collection[str]
) -> pl.DataFrame:
    """Return a row for each run that has the kernel, with the change since the previous value."""
    rows: list[dict[str, Any]] = []
    previous: KernelMeasures | None = None
    for run, name, kernel in appearances(runs, values, names):
        found = kernel.measures[metric]
        row = {**run_columns(run), "created_ns": run.row["created_ns"], "kernel_name": name}
        row |= {k: getattr(found, k) for k in ("unit", "value", "stddev", "dispatches", "basis")}
        notes = ["the run is incomplete"] * (not run.row["complete"])
        notes += ["out of range"] * found.out_of_range
        if rows and rows[-1]["kernel_name"] != name:
            notes.append(Rename((rows[-1]["kernel_name"],), (name,)).note)
        if found.value is None:
            notes.append(f"missing: {found.reason}")
        else:
            if previous and (last := previous.measures[metric]).value is not None:
                if reason := why_incomparable(last, found):
                    notes.append(reason)
                else:
                    row["change_percent"] = Change.between(last.value, found.value).percent
                notes += caveats(previous, kernel)
            previous = kernel
        rows.append(row | {"metric": metric, "note": SEPARATOR.join(notes) or None})
    if not rows:
        raise UsageError(f"no dispatch of {clipped(min(names))!r} fits the other options")
    return pl.DataFrame(rows, _SCHEMA)
