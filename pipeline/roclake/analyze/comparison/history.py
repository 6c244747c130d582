"""Follow one kernel's value of one metric from run to run."""

from collections.abc import Sequence

import polars as pl

from roclake.analyze.comparison.changes import Change, caveats, why_incomparable
from roclake.analyze.comparison.dispatches import read_launches
from roclake.analyze.comparison.measures import KernelMeasures, measure
from roclake.analyze.comparison.pairing import SEPARATOR
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.selection.criteria import Selection
from roclake.analyze.selection.narrowing import select
from roclake.errors import UsageError
from roclake.text import clipped, counted, listing

_SCHEMA = {
    "run_id": pl.String,
    "created_ns": pl.Int64,
    **dict.fromkeys(("kernel_name", "metric", "unit"), pl.String),
    **dict.fromkeys(("value", "stddev"), pl.Float64),
    "dispatches": pl.Int64,
    "basis": pl.String,
    "change_percent": pl.Float64,
    "note": pl.String,
}


def history(compiled: Sequence[Compiled], metric: str, selection: Selection) -> pl.DataFrame:
    """Follow each kernel of the selection, which must name them one by one."""
    names = tuple(dict.fromkeys(_one_kernel(compiled, text) for text in selection.kernels))
    selected = select(compiled, selection)
    return pl.concat(_kernel_history(selected, metric, name) for name in names)


def _kernel_history(compiled: Sequence[Compiled], metric: str, name: str) -> pl.DataFrame:
    """Return a row for each run that has the kernel, with the change since the previous value."""
    rows = []
    previous: KernelMeasures | None = None
    for each in compiled:
        launches, run = read_launches(each).filter(kernel_name=name), each.metadata.run
        if launches.is_empty():
            continue
        kernel = measure(each, launches)[name]
        found = kernel.measures[metric]
        row = {"run_id": run.id, "created_ns": run.row["created_ns"], "kernel_name": name}
        row |= {k: getattr(found, k) for k in ("unit", "value", "stddev", "dispatches", "basis")}
        notes = ["the run is incomplete"] * (not run.row["complete"])
        notes += ["out of range"] * found.out_of_range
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
        raise UsageError(f"no dispatch of {clipped(name)!r} fits the other options")
    return pl.DataFrame(rows, _SCHEMA)


def _one_kernel(compiled: Sequence[Compiled], text: str) -> str:
    names = set[str]().union(*(c.metadata.dispatch_index["kernel_name"].unique() for c in compiled))
    matches = [text] if text in names else sorted(name for name in names if text in name)
    if len(matches) == 1:
        return matches[0]
    shown = listing(repr(clipped(name)) for name in matches or sorted(names))
    if matches:
        raise UsageError(
            f"--kernel {clipped(text)!r} fits {counted(len(matches), 'kernel')}, so give more of "
            f"one name: {shown}"
        )
    raise UsageError(f"no kernel fits --kernel {clipped(text)!r}; the kernels are: {shown}")
