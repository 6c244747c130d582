"""Applies a selection to compiled runs, or says why it selects nothing."""

import operator
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce

import polars as pl

from roclake import units
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.selection.criteria import Interval, Selection, ranges_matching
from roclake.analyze.selection.filters import (
    Candidates,
    agents_matching,
    kernels_matching,
)
from roclake.errors import UsageError, warn
from roclake.text import clipped, counted, listing, natural_order


def select(compiled: Sequence[Compiled], selection: Selection) -> list[Compiled]:
    """Return each run with only its selected dispatches. It is an error if no run has any.

    The plans, the choice of passes and the checks remain those of the whole run, so a dispatch has
    the same values whatever else is selected.
    """
    if not selection:
        return list(compiled)
    runs = [Candidates(each) for each in compiled]
    for flag, text in _unmatched_texts(runs, selection):
        raise UsageError(f"no dispatch fits {flag} {clipped(text)!r}; {_choices_for(runs, flag)}")
    by_flag = [run.masks(selection) for run in runs]
    masks = [reduce(operator.and_, run_masks.values()) for run_masks in by_flag]
    if not any(mask.any() for mask in masks):
        raise UsageError(_why_none(runs, selection, by_flag))
    narrowed = []
    for each, run, mask in zip(compiled, runs, masks, strict=True):
        metadata = each.metadata
        if selection.periods and (untimed := run.starts["start_ns"].null_count()):
            count = counted(untimed, "dispatch")
            warn(f"{metadata.run.id}: --between leaves out {count} whose start is unknown")
        keys = metadata.dispatch_index["dispatch"].filter(mask)
        narrowed.append(replace(each, metadata=metadata.narrowed(keys, selection)))
    left = [
        name for each in narrowed for name in each.metadata.dispatch_index["kernel_name"].unique()
    ]
    for text in (text for text in selection.kernels if not kernels_matching([text], left)):
        warn(f"no dispatch of --kernel {clipped(text)!r} fits the other options")
    return narrowed


def _unmatched_texts(runs: Sequence[Candidates], selection: Selection) -> Iterator[tuple[str, str]]:
    """Yield each name that matches nothing, so that a typo beside a valid name is noticed."""
    for text in selection.kernels:
        if not any(kernels_matching([text], run.kernel_names) for run in runs):
            yield "--kernel", text
    for text in selection.agents:
        if not any(agents_matching([text], run.agents) for run in runs):
            yield "--agent", text
    for text in selection.ranges:
        if not any(ranges_matching([text], run.range_names) for run in runs):
            yield "--range", text


def _why_none(
    runs: Sequence[Candidates], selection: Selection, by_flag: Sequence[dict[str, pl.Series]]
) -> str:
    counts = {flag: sum(int(run_masks[flag].sum()) for run_masks in by_flag) for flag in by_flag[0]}
    start = f"no dispatch fits {selection.brief()}"
    if empty := [flag for flag, count in counts.items() if not count]:
        return "; ".join([start, *(_choices_for(runs, flag) for flag in empty)])
    alone = listing((f"{flag} fits {count:,}" for flag, count in counts.items()), len(counts))
    keys = [_choices_for(runs, "--dispatch")] * bool(selection.dispatches)
    return "; ".join([start, f"each on its own, {alone}", *keys])


def _choices_for(runs: Sequence[Candidates], flag: str) -> str:
    """Say what there is to choose from with this option."""
    if not any(run.kernel_names for run in runs):
        return "a selection needs a kernel trace or counters, and none were recorded"
    match flag:
        case "--kernel":
            return f"the kernels are {_quoted(run.kernel_names for run in runs)}"
        case "--agent":
            keys = sorted({key for run in runs for key in run.agents}, key=natural_order)
            return f"the agents that ran kernels are {listing(keys, 16)}"
        case "--range" if any(run.range_names for run in runs):
            names = _quoted(run.range_names for run in runs)
            return f"the marker ranges are {names}, and range_summary counts their kernels"
        case "--range":
            return "no marker ranges were recorded"
        case "--skip":
            most = pl.concat(run.launch_numbers["number"] for run in runs).max()
            return f"no kernel has more than {counted(int(str(most)), 'launch')} on a GPU"
        case "--between":
            return _describe_starts(pl.concat(run.starts for run in runs))
        case "--rank":
            ranks = _as_intervals(run.summary["rank"] for run in runs)
            return f"the ranks are {ranks}" if ranks else "no ranks were recorded"
    return f"the dispatches are {_as_intervals(run.summary['dispatch'] for run in runs)}"


def _quoted(names: Iterable[Sequence[str]]) -> str:
    distinct = dict.fromkeys(name for own in names for name in own)
    return listing((repr(clipped(name)) for name in distinct), 8)


def _as_intervals(columns: Iterable[pl.Series]) -> str:
    """Write some numbers as ranges, such as `0-4, 7`."""
    numbers = pl.concat(columns).drop_nulls().unique().sort().to_frame("number")
    spans = numbers.group_by(span=pl.col("number") - pl.int_range(pl.len()), maintain_order=True)
    ends = spans.agg(first=pl.first("number"), last=pl.last("number")).drop("span")
    return listing((Interval(*row) for row in ends.rows()), 8) if ends.height else ""


def _describe_starts(starts: pl.DataFrame) -> str:
    first, last, span = starts.select(
        first=pl.min("start_ns"), last=pl.max("start_ns"), span=pl.max("offset_ns")
    ).row(0)
    if span is None:
        return "no kernel's start was recorded"
    return (
        f"the last kernel starts {units.format_value(span, 'ns')} after the first. A number "
        f"without a unit is a timestamp, and those go from {first} to {last}"
    )
