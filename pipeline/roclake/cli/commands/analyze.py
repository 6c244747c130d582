"""The `import` and `analyze` commands, which turn recordings into the lake's tables."""

from typing import Annotated

from typer import Argument, Option

import roclake
from roclake.cli import options
from roclake.cli.commands.diagnostics import show_diagnostics
from roclake.cli.output import screen_width, show
from roclake.errors import UsageError


def import_command(
    paths: Annotated[list[str], Argument(metavar="PATH...", help="Files, folders or archives.")],
    lake: options.Lake = None,
    run: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Combine all the paths into one run with this name."),
    ] = None,
    tags: options.Tags = None,
    recorded_at: options.RecordedAt = None,
    arch: options.Arch = None,
    properties: options.Properties = None,
    salvage: options.Salvage = False,
    max_unpacked: options.MaxUnpacked = None,
    strict: options.Strict = False,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Import recordings of any supported format into the lake."""
    from roclake.api.recording.importing import import_diagnostics

    if run and len(run) > 1:
        raise UsageError("--run names the one run that the paths become, so give it once")
    runs = roclake.import_recordings(
        paths,
        lake=lake,
        run=run[0] if run else None,
        tags=options.tag_values(tags),
        recorded_at=recorded_at,
        arch=arch,
        properties=options.property_values(properties),
        salvage=salvage,
        max_unpacked=max_unpacked,
    )
    brief = runs.select("run_id", "new", "arch", "passes", "dispatches", "samples")
    show(brief if format is options.Format.TABLE else runs, format)
    show_diagnostics(import_diagnostics(lake, runs["run_id"], arch), strict)


def analyze_command(
    paths: Annotated[
        list[str] | None, Argument(metavar="[PATH]...", help="Recordings to import first.")
    ] = None,
    metrics: Annotated[
        list[str] | None,
        options.metric_option("A metric, topic or glob to compute and show. May repeat."),
    ] = None,
    only: Annotated[
        bool | None, Option("--only/--no-only", help="Compute only the -m metrics.")
    ] = None,
    reset: Annotated[
        bool, Option("--reset", help="Keep no metric or option of a run's earlier analysis.")
    ] = False,
    definitions: options.DefinitionFiles = None,
    rules: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="A YAML file of extra rules for findings. May repeat."),
    ] = None,
    per: options.Per = None,
    lake: options.Lake = None,
    runs: Annotated[
        list[str] | None,
        options.run_option(
            f"{options.RUN_HELP} Default: all runs. With PATH, the name to import it as."
        ),
    ] = None,
    tags: options.Tags = None,
    recorded_at: options.RecordedAt = None,
    arch: options.Arch = None,
    properties: options.Properties = None,
    prefer_pass: options.PreferPass = None,
    top: Annotated[
        int, Option(min=1, max=10**9, metavar="N", help="How many kernels the summary shows.")
    ] = 6,
    time_unit: options.TimeUnit = None,
    memory_unit: options.MemoryUnit = None,
    frequency_unit: options.FrequencyUnit = None,
    salvage: options.Salvage = False,
    max_unpacked: options.MaxUnpacked = None,
    strict: options.Strict = False,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Compute every metric that a run supports, write the tables, and print a summary."""
    from roclake.lake.reading import Run
    from roclake.lake.storage.store import Store
    from roclake.report.display_units import DisplayUnits
    from roclake.report.summary import Summary, summary_rows

    display = DisplayUnits(time=time_unit, memory=memory_unit, frequency=frequency_unit)
    done = roclake.analyze_runs(
        paths or None,
        lake=lake,
        runs=runs or (),
        metrics=options.with_amounts_per(metrics or [], per),
        rules=rules or (),
        only=only,
        definitions=definitions or (),
        arch=arch,
        properties=options.property_values(properties),
        prefer_pass=prefer_pass or (),
        reset=reset,
        tags=options.tag_values(tags),
        recorded_at=recorded_at,
        salvage=salvage,
        max_unpacked=max_unpacked,
    )
    analysed = [Run(Store(lake), run_id) for run_id in done["run_id"]]
    if format is options.Format.TABLE:
        for number, run in enumerate(analysed):
            gap = [""] * bool(number)
            print(*gap, *Summary(run, display, top, screen_width()).lines(), sep="\n")
    else:
        show(summary_rows(analysed, display), format)
    show_diagnostics(roclake.read_table("diagnostics", lake=lake, runs=done["run_id"]), strict)
