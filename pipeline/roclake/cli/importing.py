"""The `import` command."""

from typing import Annotated

import typer

from roclake.cli import options
from roclake.cli.output import show
from roclake.errors import UsageError


def import_command(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Files, folders or archives.")
    ],
    lake: options.Lake = None,
    run: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Combine all the paths into one run with this name."),
    ] = None,
    arch: options.Arch = None,
    properties: options.Properties = None,
    salvage: options.Salvage = False,
    max_unpacked: options.MaxUnpacked = None,
    strict: options.Strict = False,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Import recordings of any supported format into the lake."""
    from roclake import import_recordings
    from roclake.api.importing import import_diagnostics
    from roclake.cli.diagnostics import show_diagnostics

    if run and len(run) > 1:
        raise UsageError("--run names the one run that the paths become, so give it once")
    values = options.property_values(properties)
    runs = import_recordings(
        paths,
        lake=lake,
        run=run[0] if run else None,
        arch=arch,
        properties=values,
        salvage=salvage,
        max_unpacked=max_unpacked,
    )
    brief = runs.select("run_id", "new", "arch", "passes", "dispatches", "samples")
    show(brief if format is options.Format.TABLE else runs, format)
    show_diagnostics(import_diagnostics(lake, runs["run_id"], arch), strict)
