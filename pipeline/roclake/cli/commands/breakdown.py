"""The `breakdown` command."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import roclake
from roclake.cli import options
from roclake.cli.commands.diagnostics import show_diagnostics
from roclake.cli.output import print_message, screen_width, show
from roclake.text import printable

if TYPE_CHECKING:
    from roclake.lake.reading import Run
    from roclake.report.display_units import DisplayUnits


@options.with_selection
def breakdown_command(
    paths: Annotated[
        list[str] | None,
        Argument(metavar="[PATH]...", help="Recordings to import and analyse first."),
    ] = None,
    top: Annotated[
        int, Option(min=1, max=10**4, metavar="N", help="How many rows each table shows.")
    ] = 8,
    rules: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="A YAML file of rules, with further categories. May repeat."),
    ] = None,
    *,
    selected: options.Selected,
    lake: options.Lake = None,
    runs: Annotated[
        list[str] | None,
        options.run_option(
            f"{options.RUN_HELP} May repeat. Default: the one stored last. With PATH, the "
            "name to import it as."
        ),
    ] = None,
    salvage: options.Salvage = False,
    time_unit: options.TimeUnit = None,
    memory_unit: options.MemoryUnit = None,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Show where the time went: compute, communication, copies, idle time and operators."""
    from roclake.api.arguments import existing_runs, newest_last
    from roclake.api.questions.breakdown import read_breakdown
    from roclake.api.questions.selection import selection_of
    from roclake.lake.reading import scan_runs
    from roclake.lake.storage.store import Store
    from roclake.lake.tables.breakdown import TIME_BREAKDOWN
    from roclake.report.display_units import DisplayUnits

    display, selection = DisplayUnits(time=time_unit, memory=memory_unit), selection_of(**selected)
    if paths:
        done = roclake.analyze_runs(
            paths, lake=lake, runs=runs or (), rules=rules or (), salvage=salvage
        )
        runs, rules = done["run_id"].to_list(), None
    elif not runs:
        *others, newest = newest_last(existing_runs(Store(lake), ()), is_chosen=False)
        runs = [newest.id]
        if others:
            print_message(
                "note",
                f"this is the last stored of {len(others) + 1:,} runs; --run chooses another",
            )
    request = lake, runs, rules or (), selection
    if format is options.Format.TABLE:
        print(*read_breakdown(lambda views: list(_lines(views, display, top)), *request), sep="\n")
    else:
        rows = read_breakdown(lambda views: scan_runs(views, TIME_BREAKDOWN).collect(), *request)
        show(display.convert_table(rows, TIME_BREAKDOWN), format)
    show_diagnostics(roclake.read_table("diagnostics", lake=lake, runs=runs), False)


def _lines(runs: Sequence["Run"], display: "DisplayUnits", top: int) -> Iterator[str]:
    from roclake.lake.selected_runs import SelectedRun
    from roclake.report.breakdown.section import View
    from roclake.report.breakdown.sections import section_lines, sections

    for number, run in enumerate(runs):
        yield "\n" * bool(number) + printable(run.id) + " (incomplete)" * (not run.row["complete"])
        if isinstance(run, SelectedRun) and run.caption:
            yield printable(run.caption)
        view = View(run, display, top)
        if view.times.is_empty():
            yield "The run has no kernel with times of its own, so it has no timeline."
        for section in sections(view):
            yield from ("", *section_lines(section, screen_width()))
