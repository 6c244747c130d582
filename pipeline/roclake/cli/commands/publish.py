"""The `publish` command."""

from typing import Annotated

import typer

import roclake
from roclake.cli import options
from roclake.cli.output import show


def publish_command(
    delta: Annotated[
        str, typer.Option(metavar="DIR|URL", help="Where the Delta tables are, one folder each.")
    ],
    lake: options.Lake = None,
    runs: Annotated[
        list[str] | None,
        options.run_option(f"{options.RUN_HELP} May repeat. Default: all that changed."),
    ] = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Also delete the runs that the lake no longer has.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Replace or prune runs that another lake published.")
    ] = False,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Put committed runs into Delta tables. Publishing again replaces a run."""
    rows = roclake.publish_delta(delta, lake=lake, runs=runs or (), prune=prune, force=force)
    if rows.is_empty() and format is options.Format.TABLE:
        print(f"{delta} is up to date")
    else:
        show(rows, format)
