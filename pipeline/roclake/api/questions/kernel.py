"""Builds the detailed view of one kernel, for `roclake kernel` and `describe_kernel`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from roclake.analyze.selection.criteria import Selection
from roclake.api.analysis.analysis_job import AnalysisJob
from roclake.api.arguments import Location, Texts, as_list, existing_runs, newest_last
from roclake.api.questions.selection import Numbers, analysed_selection, selection_of
from roclake.argument_types import type_checked
from roclake.errors import UsageError, did_you_mean
from roclake.kernel_labels import kernel_labels, names_matching
from roclake.lake.reading import Run, readable, retry_on_conflict
from roclake.lake.run_choice import RunChoice
from roclake.lake.storage.store import Store
from roclake.lake.tables.analysed import KERNEL_SUMMARY
from roclake.lake.tables.instructions import INSTRUCTION_STATS, PC_SAMPLES
from roclake.lake.tables.raw import DISPATCHES
from roclake.lake.tables.registry import TABLES
from roclake.report.display_units import DisplayUnits
from roclake.report.kernel import topics as panels_of
from roclake.report.kernel.channels import CHANNELS
from roclake.report.kernel.data import KernelReader, listed_kernels
from roclake.report.kernel.heading import caveats
from roclake.report.kernel.rows import panel_rows
from roclake.report.kernel.values import Values
from roclake.report.kernel.view import Panel, Text
from roclake.text import clipped, counted, listing

_LABEL_WIDTH = 40


@dataclass(frozen=True)
class KernelView:
    values: Values
    kernel_count: int
    notes: Sequence[Text]
    panels: Sequence[Panel]


@type_checked
def describe_kernel(
    which: int | str = 1,
    *,
    lake: Location | None = None,
    run: str | None = None,
    topics: Texts = (),
    all_topics: bool = False,
    metrics: Texts = (),
    kernel: Texts | None = None,
    dispatches: Numbers = (),
    skip: int = 0,
    agent: Texts | None = None,
    rank: Numbers | None = None,
    range: Texts | None = None,
    between: Texts | None = None,
) -> pl.DataFrame:
    """Return what `roclake kernel` shows, with a row for each value.

    `which` is a part of the kernel's name, or its place by total time. The run is by default the
    last stored that has such a kernel. The rows are those of the first screen, unless `topics`,
    `all_topics` or `metrics` ask for others. The arguments from `kernel` on select dispatches, as
    in `evaluate`. The lake is not changed.

    >>> lds = roclake.describe_kernel(1, topics="lds").select("metric", "value", "unit")
    """
    selection = selection_of(kernel, dispatches, skip, agent, rank, range, between)
    view = kernel_view(
        which,
        lake,
        () if run is None else [run],
        topics,
        all_topics,
        metrics,
        selection,
        DisplayUnits(),
    )
    return panel_rows(view.panels, view.values.kernel)


@retry_on_conflict
def kernel_view(
    which: int | str,
    lake: Location | None,
    names: Sequence[str],
    topics: Texts,
    all_topics: bool,
    metrics: Texts,
    selection: Selection,
    display: DisplayUnits,
) -> KernelView:
    named, asked = panels_of.topics_named(as_list(topics)), as_list(metrics)
    if isinstance(which, str) and re.fullmatch(r"[0-9]{1,18}", which):
        which = int(which)
    if len(RunChoice.parse(names).ids) > 1:
        raise UsageError("a kernel is shown for one run, so give --run once, or use `compare`")
    runs = newest_last(existing_runs(Store(lake), names), is_chosen=bool(names))
    *others, chosen = _runs_with_kernel(runs, which, selection)
    # An analysis by an older release, or one with --only, lacks metrics that the view shows.
    job = AnalysisJob.of(metrics=asked, only=False)
    is_current = (chosen.analysis_row or {}).get("request_hash") == job.hash_for(chosen)
    is_current |= bool(chosen.dropped_tables) and not asked
    with (
        readable([chosen], list(TABLES.values())),
        analysed_selection([chosen], selection, None if is_current else job) as (analysed,),
    ):
        listed = listed_kernels(analysed.read(KERNEL_SUMMARY), analysed)
        matches = _matching_kernels(listed, which, chosen.id)
        reader = KernelReader(analysed, listed)
        (data,) = reader.read(matches.head(1), int(all_topics or CHANNELS in named))
        notes = [*_alternatives(matches, len(others)), *caveats(analysed, reader.warnings())]
    values = Values(data, display)
    panels = panels_of.every_panel(values) if all_topics else []
    for topic in () if all_topics else named:
        panels += panels_of.topic_panels(values, topic)
    if asked:
        panels += panels_of.requested_panels(values)
    return KernelView(values, listed.height, notes, panels or panels_of.first_screen(values))


def _runs_with_kernel(runs: Sequence[Run], which: int | str, selection: Selection) -> list[Run]:
    """Return the runs that have the named kernel, or all runs if none does."""
    texts = [which] if isinstance(which, str) else selection.kernels
    if len(runs) == 1 or not texts:
        return list(runs)
    names = {each.id: _kernel_names(each) for each in runs}
    every_name = list(set().union(*names.values()))
    wanted = {name for text in texts for name in names_matching(text, every_name)}
    return [each for each in runs if names[each.id] & wanted] or list(runs)


def _kernel_names(run: Run) -> set[str]:
    tables = [KERNEL_SUMMARY if run.is_analysed else DISPATCHES, PC_SAMPLES, INSTRUCTION_STATS]
    with readable([run], tables):
        names = pl.concat(run.scan(table).select("kernel_name").unique() for table in tables)
        return set(names.drop_nulls().collect()["kernel_name"])


def _matching_kernels(listed: pl.DataFrame, which: int | str, run_id: str) -> pl.DataFrame:
    if listed.is_empty():
        raise UsageError(f"{run_id} has no kernels; choose another run with --run")
    if isinstance(which, int):
        if not 1 <= which <= listed.height:
            has = counted(listed.height, "kernel")
            raise UsageError(f"there is no kernel {which}: {run_id} has {has}, numbered from 1")
        return listed.filter(number=which)
    names = listed["kernel_name"].drop_nulls().unique(maintain_order=True).to_list()
    if matching := names_matching(which, names):
        return listed.filter(pl.col("kernel_name").is_in(matching))
    labels = kernel_labels(names, _LABEL_WIDTH).values()
    raise UsageError(
        f"no kernel fits {clipped(which)!r}{did_you_mean(which, labels) or '.'} "
        f"{run_id} has {listing(map(repr, labels), 8)}"
    )


def _alternatives(matches: pl.DataFrame, other_runs: int) -> list[Text]:
    notes = []
    distinct = matches.unique("kernel_name", keep="first", maintain_order=True)
    if numbers := distinct["number"][1:].to_list():
        notes.append(
            Text(f"This is the longest kernel that fits. Others, by number: {listing(numbers)}.")
        )
    if other_runs:
        runs = counted(other_runs + 1, "run")
        notes.append(Text(f"This is the last stored of {runs}; --run chooses another."))
    return notes
