"""The selection arguments of the public functions, and the analysed tables of a selection."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from roclake.analyze.plan.compilation import Compiled
from roclake.analyze.selection.analysis import analyse_selected
from roclake.analyze.selection.criteria import Period, Selection, parse_intervals
from roclake.analyze.selection.narrowing import select
from roclake.api.analysis.analysis_job import AnalysisJob
from roclake.api.arguments import Texts, as_list
from roclake.errors import UsageError
from roclake.lake.reading import Run
from roclake.lake.unknown_hosts import as_analysed

Numbers = int | str | Iterable[int | str]
"""Numbers, or texts such as "5-20"."""


def selection_of(
    kernel: Texts | None = None,
    dispatches: Numbers = (),
    skip: int = 0,
    agent: Texts | None = None,
    rank: Numbers | None = None,
    range: Texts | None = None,
    between: Texts | None = None,
) -> Selection:
    """Check the arguments with which every public function selects dispatches."""
    if skip < 0:
        raise UsageError(f"--skip {skip}: the number of launches cannot be negative")
    return Selection(
        kernels=() if kernel == "" else _texts(kernel),
        dispatches=parse_intervals("--dispatch", as_list(dispatches)),
        skip=skip,
        agents=_texts(agent),
        ranks=parse_intervals("--rank", () if rank is None else as_list(rank)),
        ranges=_texts(range),
        periods=tuple(map(Period.parse, _texts(between))),
    )


def _texts(value: Texts | None) -> tuple[str, ...]:
    return () if value is None else tuple(dict.fromkeys(as_list(value)))


@contextmanager
def analysed_selection(
    runs: Sequence[Run], selection: Selection, job: AnalysisJob | None = None
) -> Iterator[list[Run]]:
    """Yield a view of each run whose analysed tables cover just the selected dispatches.

    A view is read like any run, but only within the `with` block. Nothing is written to the lake.
    The tables are computed with the options that the run keeps, apart from those that `job` gives.
    Without a selection or a job, an up-to-date stored analysis is used as it is. A run in which
    nothing is selected has no view.
    """
    stored = {run.id: run for run in runs if not (selection or job) and run.is_analysed}
    views: dict[str, Run] = {key: as_analysed(run) for key, run in stored.items()}
    with ExitStack() as cleanup:
        # A comparison of a run with itself lists it twice.
        if others := list({run.id: run for run in runs if run.id not in stored}.values()):
            for run in others:
                run.require_raw_tables("be analysed for a selection or with other options")
            job = job or AnalysisJob.of()
            for each in _selected(others, selection, job):
                run = each.metadata.run
                views[run.id] = cleanup.enter_context(analyse_selected(each, job.columns_for(run)))
        yield [views[run.id] for run in runs if run.id in views]


def raw_selection(runs: Sequence[Run], selection: Selection) -> list[Run]:
    """Return a view of each run whose raw tables have just the selected dispatches."""
    return [each.metadata.run for each in _selected(runs, selection, AnalysisJob.of())]


def _selected(runs: Sequence[Run], selection: Selection, job: AnalysisJob) -> list[Compiled]:
    compiled = select(job.compile(runs, runs[0].store), selection)
    return [each for each in compiled if not selection or each.metadata.dispatch_index.height]
