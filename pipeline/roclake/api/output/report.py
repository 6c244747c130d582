"""Write a run as an HTML report or a Perfetto timeline."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from roclake import progress
from roclake.agents import AgentOverrides
from roclake.analyze.comparison.measures import DURATION
from roclake.analyze.selection.criteria import Selection
from roclake.api.analysis.analyze import analyze_runs
from roclake.api.arguments import Location, Texts, as_list, existing_runs, newest_last
from roclake.api.definitions import library_of
from roclake.api.output.atomic_write import atomic_write
from roclake.api.questions.compiling import request_for
from roclake.api.questions.history import trends
from roclake.api.questions.selection import Numbers, analysed_selection, raw_selection, selection_of
from roclake.argument_types import type_checked
from roclake.errors import UsageError
from roclake.lake.reading import Run, committed_ids, readable, retry_on_conflict
from roclake.lake.storage import is_url
from roclake.lake.storage.store import Store
from roclake.lake.tables.registry import TABLES
from roclake.lake.unknown_hosts import with_separate_gpus
from roclake.report.html.page import html_report
from roclake.report.html.trends import trends_report
from roclake.report.perfetto.events import select_events

_EXTENSIONS = {"html": (".html", ".htm"), "perfetto": (".pftrace", ".perfetto-trace", ".perfetto")}
_FILE_SIGNATURES = {
    "html": "<!DOCTYPE html>\n.*· roclake</title>".encode(),
    "perfetto": b"\n\x04P\x01h\x01",  # The packet that starts the first sequence.
}


@type_checked
@retry_on_conflict
def write_report(
    output: Location | None = None,
    *,
    lake: Location | None = None,
    run: Texts | None = None,
    format: str | None = None,
    timeline_pass: int | str | None = None,
    kernel: Texts | None = None,
    dispatches: Numbers = (),
    skip: int = 0,
    agent: Texts | None = None,
    rank: Numbers | None = None,
    range: Texts | None = None,
    between: Texts | None = None,
) -> Path | str:
    """Write a report of one run, by default the one stored last, and return the file's path.

    If `run` chooses several runs, as a list or a tag does, the page shows their trends.
    `output` may be an s3:// URL, which is then returned as text.

    `format` is "html" or "perfetto", and by default follows the file's extension. Without `output`,
    the file is named after the run. It is written atomically. For HTML, a run that has not been
    analysed is analysed first. `timeline_pass` is the index or name of the pass that a Perfetto
    timeline shows. The arguments from `kernel` on select dispatches, as in `evaluate`. The report
    is then computed for just those, and the lake is not changed.

    >>> roclake.write_report("report.html", run="demo")
    PosixPath('report.html')
    """
    kind = _format(output, format)
    if timeline_pass is not None and kind != "perfetto":
        raise UsageError("--pass chooses the pass of a timeline, so it needs --format perfetto")
    selection = selection_of(kernel, dispatches, skip, agent, rank, range, between)
    store = Store(lake)
    names = [] if run is None else as_list(run)
    runs = newest_last(existing_runs(store, names), is_chosen=bool(names))
    chosen, is_several = runs[-1], bool(names) and len(runs) > 1
    if is_several and kind != "html":
        raise UsageError(f"a timeline shows one run, and {len(runs):,} fit: add --run latest")
    stem = "trends" if is_several else chosen.id
    if output is None:
        _refuse_other_file(output := Path(stem + _EXTENSIONS[kind][0]), kind)
    target = os.fspath(output) if is_url(output) else Path(output)
    if is_several:
        page = _trends_page(runs, selection)
        with atomic_write(target) as file:
            file.write(page.encode())
        return target
    if kind == "html" and not selection and not chosen.is_analysed:
        analyze_runs(lake=lake, runs=chosen.id)
        chosen = Run(store, chosen.id)
    with readable([chosen], list(TABLES.values())), progress.step(f"writing {Path(target).name}"):
        if kind == "html":
            with analysed_selection([chosen], selection) as (view,):
                page = html_report(view, [each for each in committed_ids(store) if each != view.id])
            with atomic_write(target) as file:
                file.write(page.encode())
        else:
            # Perfetto's message definitions take about 0.1 s to load.
            from roclake.report.perfetto.trace import write_trace

            view = raw_selection([chosen], selection)[0] if selection else chosen
            slices, readings = select_events(with_separate_gpus(view), timeline_pass)
            with atomic_write(target) as file:
                write_trace(slices, readings, file)
    return target


def _trends_page(runs: Sequence[Run], selection: Selection) -> str:
    store = runs[0].store
    if not selection and (unanalysed := [run.id for run in runs if not run.is_analysed]):
        analyze_runs(lake=store.storage.url(), runs=unanalysed)
        runs = [Run(store, run.id) for run in runs]
    found = trends(runs, DURATION, request_for([], library_of(()), AgentOverrides()), selection)
    return trends_report(runs, found.series, found.changes)


def _refuse_other_file(target: Path, kind: str) -> None:
    """The user did not choose this name, so only an earlier report may be replaced."""
    with suppress(OSError):  # The write will report the error.
        if target.is_file() and target.stat().st_size:
            with target.open("rb") as file:
                if not re.match(_FILE_SIGNATURES[kind], file.read(4096)):
                    raise UsageError(
                        f"{target} exists, and is not a roclake report: name a file with -o"
                    )


def _format(output: Location | None, format: str | None) -> str:
    if format is not None:
        if format not in _EXTENSIONS:
            raise UsageError(f"{format!r} is not a report format; use html or perfetto")
        if format == "perfetto" and Path(output or "").suffix.lower() == ".json":
            raise UsageError(f"{output}: a timeline is not JSON; end its name in .pftrace")
        return format
    for kind, extensions in _EXTENSIONS.items():
        if output is None or Path(output).suffix.lower() in extensions:
            return kind
    raise UsageError(f"{output}: end its name in .html or .pftrace, or give --format")
