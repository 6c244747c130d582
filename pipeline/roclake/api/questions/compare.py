"""Compare a run with a baseline. The values are computed on demand."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass, replace

import polars as pl

from roclake.agents import AgentOverrides
from roclake.analyze.comparison.causes import Explanation, explain
from roclake.analyze.comparison.dispatches import read_launches
from roclake.analyze.comparison.gates import Gate
from roclake.analyze.comparison.judgement import Row
from roclake.analyze.comparison.measures import DURATION, TIMINGS, metric_named
from roclake.analyze.comparison.pairing import Side, pair_kernels
from roclake.analyze.comparison.renames import parse_pairs
from roclake.analyze.comparison.rows import as_frame, check_units, kernel_rows
from roclake.analyze.comparison.totals import CATEGORY, RANGE, is_total, total_rows
from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.plan.metadata import RunMetadata
from roclake.analyze.plan.request import Request, read_metric_options
from roclake.analyze.selection.criteria import Selection
from roclake.analyze.selection.narrowing import select
from roclake.api.analysis.analysis_job import AnalysisJob
from roclake.api.arguments import Location, Locations, Properties, Texts, as_list
from roclake.api.definitions import Definitions, library_of
from roclake.api.questions.compared_runs import compared_runs
from roclake.api.questions.compiling import compile_request, request_for, run_warnings
from roclake.api.questions.selection import Numbers, analysed_selection, selection_of
from roclake.argument_types import type_checked
from roclake.errors import UsageError, warn
from roclake.lake.reading import Run, readable, retry_on_conflict
from roclake.lake.storage.store import Store
from roclake.lake.tables.registry import TABLES
from roclake.report.summary import HEADLINE_METRICS
from roclake.text import clipped, listing

_MAX_EXPLAINED, _NOTABLE_PERCENT = 3, 5


@type_checked
def compare_runs(
    base: Location,
    new: Location | None = None,
    *,
    lake: Location | None = None,
    metrics: Texts = (),
    fail_on: Texts = (),
    last: int = 1,
    pair: Texts = (),
    kernel: Texts | None = None,
    dispatches: Numbers = (),
    skip: int = 0,
    agent: Texts | None = None,
    rank: Numbers | None = None,
    range: Texts | None = None,
    between: Texts | None = None,
    definitions: Locations | Definitions = (),
    arch: str | None = None,
    properties: Properties | None = None,
) -> pl.DataFrame:
    """Compare two runs, and return a row for each kernel and metric, most important first.

    A run is named by its id, by tags as "KEY=VALUE", as "latest", or by the path of a recording,
    which is then imported. The `last` runs that fit `base` are the baseline. Each `pair` is
    "OLD=NEW", and pairs two kernels by parts of their names: without `new`, two of the same run.

    The rows cover duration, calls, total_duration, each gated metric, and `metrics`, which are
    names, topics, globs, "NAME=EXPR", or totals such as "span". Without `metrics`, they also cover
    the headline metrics that both runs have. The arguments from `kernel` to `between` select
    dispatches in each run, as in `evaluate`.

    `fail_on` takes gates such as "duration>5%". A failed gate does not raise an error, so check the
    column `gate_passed`.

    >>> rows = roclake.compare_runs("main", "patch", fail_on="duration>5%")
    >>> rows["gate_passed"].all()
    True
    """
    selection = selection_of(kernel, dispatches, skip, agent, rank, range, between)
    asked = as_list(metrics), as_list(fail_on), as_list(pair)
    question = Question(*asked, selection, definitions, arch, properties)
    return compare(Store(lake), base, new, last, question).rows


@dataclass(frozen=True)
class Question:
    """What a comparison is asked to compute, whichever runs it is given."""

    metrics: Sequence[str]
    gates: Sequence[str]
    pairs: Sequence[str]
    selection: Selection
    definitions: Locations | Definitions
    arch: str | None
    properties: Properties | None

    def job_for(self, runs: Sequence[Run]) -> AnalysisJob | None:
        """Return the analysis that these runs need, or None if their stored ones are enough."""
        if self.arch or self.properties or not all(run.has_breakdown for run in runs):
            return AnalysisJob.of(arch=self.arch, properties=self.properties)
        return None


@dataclass(frozen=True)
class Compared:
    rows: pl.DataFrame
    baselines: Sequence[Run]
    explanations: dict[str, Explanation]
    """The causes of the worst slowdowns, keyed by the kernels' names in the new run."""


@retry_on_conflict
def compare(
    store: Store,
    base: Location,
    new: Location | None,
    last: int,
    question: Question,
    explains: bool = False,
) -> Compared:
    gates = list(dict.fromkeys(map(Gate.parse, question.gates)))
    prefixed = [text for text in question.metrics if text.startswith((CATEGORY, RANGE))]
    names, inline = read_metric_options(text for text in question.metrics if text not in prefixed)
    library = library_of(question.definitions, inline)
    requested = [*map(metric_named, names), *prefixed, *(gate.metric for gate in gates)]
    totals = [name for name in requested if is_total(name) and name not in library.names]
    requested = [name for name in requested if name not in totals]
    computed = requested if set(names) - set(totals) else [*requested, *HEADLINE_METRICS]
    request = request_for(
        computed, library, AgentOverrides.checked(question.arch, question.properties)
    )
    if new is None and not question.pairs:
        raise UsageError("name a second run, or two kernels of this one with --pair OLD=NEW")
    baselines, run, messages = compared_runs(store, base, new, last, is_gated=bool(gates))
    runs, kernel_gates = [*baselines, run], [gate for gate in gates if gate.metric not in totals]
    compiled, expanded = _compile(runs, request, kernel_gates)
    selected = select(compiled, question.selection)
    rows, gate_warnings = _kernel_rows(
        selected, [*requested, *expanded], kernel_gates, question.pairs
    )
    if baselines[-1].id == run.id and not question.pairs:
        messages.insert(0, f"{run.id} is compared with itself")
    messages += [message for each in compiled for message in run_warnings(each)]
    messages += [*_unselected_kernel_warnings(selected[-2:]), *gate_warnings]
    selection, views = question.selection, []
    with ExitStack() as stack:
        if totals:
            views = stack.enter_context(analysed_selection(runs, selection, question.job_for(runs)))
            if empty := [each.id for each in runs if each.id not in {view.id for view in views}]:
                raise UsageError(
                    f"{selection}: {empty[0]} has no such dispatch, so it has no {totals[0]}"
                )
            rows += total_rows(views[:-1], views[-1], totals, gates)
        for message in dict.fromkeys(messages):
            warn(message)
        frame = as_frame(rows, baselines, run)
        slower = _slower_kernels(frame, *selected[-2:]) if explains else []
        explanations = _explanations(slower, runs[-2:], views[-2:], question) if slower else {}
    return Compared(frame, baselines, explanations)


def _compile(
    runs: Sequence[Run], request: Request, gates: Sequence[Gate]
) -> tuple[list[Compiled], tuple[str, ...]]:
    """Compile for each run, expanding topics and globs to the metrics that any run can answer.

    The second result lists the metrics after that expansion, or is empty if there was none.
    """
    compiled = compile_request(runs, request)
    if all(each.request.metrics == request.metrics for each in compiled):
        return compiled, ()
    expanded = tuple(dict.fromkeys(name for each in compiled for name in each.request.metrics))
    if topics := [gate for gate in gates if gate.metric not in (*TIMINGS, *expanded)]:
        raise UsageError(f"--fail-on {topics[0].text}: a gate needs one metric, not a topic")
    again = compile_request(runs, replace(request, metrics=expanded))
    for each, first in zip(again, compiled, strict=True):
        each.notes.counts |= first.notes.counts
    return again, expanded


def _kernel_rows(
    compiled: Sequence[Compiled],
    requested: Sequence[str],
    gates: Sequence[Gate],
    pairs: Sequence[str],
) -> tuple[list[Row], list[str]]:
    check_units(gates, compiled)
    *baselines, new = (Side(each, read_launches(each)) for each in compiled)
    given = parse_pairs(pairs, baselines[-1].calls, new.calls)
    if given and compiled[-2].metadata.run.id == compiled[-1].metadata.run.id:
        baselines = [new.only(name for each in given for name in each.base)]
        new = new.only(name for each in given for name in each.new)
    return kernel_rows(pair_kernels(baselines, new, given), requested, gates)


def _slower_kernels(rows: pl.DataFrame, base: Compiled, new: Compiled) -> list[tuple[str, str]]:
    """Return the base name and the new name of each kernel whose slowdown is to be explained."""
    is_significant = pl.col("beyond_noise").fill_null(True)
    is_notable = (pl.col("change_percent") > _NOTABLE_PERCENT) & is_significant
    is_slower = pl.col("gate_passed").not_().fill_null(is_notable) & (pl.col("difference") > 0)
    # A family's label is not a kernel's name, and it has no verdict to explain.
    is_kernel = pl.col("base_kernel_name").is_in(_kernel_names(base.metadata))
    is_kernel &= pl.col("kernel_name").is_in(_kernel_names(new.metadata))
    slower = rows.filter(is_slower, is_kernel, metric=DURATION, status="compared")
    return slower.select("base_kernel_name", "kernel_name").head(_MAX_EXPLAINED).rows()


def _explanations(
    pairs: Sequence[tuple[str, str]], runs: Sequence[Run], views: Sequence[Run], question: Question
) -> dict[str, Explanation]:
    """Explain these slowdowns. `views` are the two runs as analysed for the totals, if any."""
    selection, job = question.selection, question.job_for(runs)
    # Selecting kernels does not change their values, so that alone needs no new analysis.
    if not (job or replace(selection, kernels=())):
        selection = Selection()
    elif any(run.dropped_tables for run in runs):
        return {}
    else:
        selection = replace(selection, kernels=tuple({name for pair in pairs for name in pair}))
    analysed = nullcontext(views) if views else analysed_selection(runs, selection, job)
    with readable(runs, list(TABLES.values())), analysed as views:
        return {new: explain(views[0], old, views[-1], new) for old, new in pairs}


def _kernel_names(metadata: RunMetadata) -> set[str]:
    return set(metadata.dispatch_index["kernel_name"].unique())


def _unselected_kernel_warnings(selected: Sequence[Compiled]) -> Iterator[str]:
    """Name the kernels that look added or removed only because of the selection."""
    runs = [each.metadata for each in selected]
    for one, other in (runs, runs[::-1]):
        if hidden := _kernel_names(other) & (_kernel_names(one.whole) - _kernel_names(one)):
            kernels = listing((repr(clipped(name)) for name in sorted(hidden)), 3)
            yield f"{one.run.id} has launches of {kernels}, but none of them is selected"
