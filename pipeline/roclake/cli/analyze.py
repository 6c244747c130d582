"""The `analyze` command."""

from typing import Annotated

import typer

import roclake
from roclake.cli import options
from roclake.cli.output import screen_width, show


def analyze_command(
    paths: Annotated[
        list[str] | None, typer.Argument(metavar="[PATH]...", help="Recordings to import first.")
    ] = None,
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "-m",
            "--metric",
            metavar="NAME[=EXPR]",
            help="A metric to compute and show. May repeat.",
        ),
    ] = None,
    only: Annotated[bool, typer.Option("--only", help="Compute only the -m metrics.")] = False,
    definitions: options.DefinitionFiles = None,
    rules: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="A YAML file of extra rules for findings. May repeat."),
    ] = None,
    per: options.Per = None,
    lake: options.Lake = None,
    runs: Annotated[
        list[str] | None,
        typer.Option(
            "--run",
            metavar="ID",
            help="A run to analyse (default: all). With PATH, the name to import it as.",
        ),
    ] = None,
    arch: options.Arch = None,
    properties: options.Properties = None,
    prefer_pass: options.PreferPass = None,
    top: Annotated[
        int, typer.Option(min=1, max=10**9, metavar="N", help="How many kernels the summary shows.")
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
    from roclake.cli.diagnostics import show_diagnostics
    from roclake.lake.reading import Run
    from roclake.lake.storage.store import Store
    from roclake.report.display_units import DisplayUnits
    from roclake.report.summary import Summary, summary_rows

    display = DisplayUnits.named(time=time_unit, memory=memory_unit, frequency=frequency_unit)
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
