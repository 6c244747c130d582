"""The `report` command."""

from enum import StrEnum
from typing import Annotated

from typer import Option

import roclake
from roclake.cli import options
from roclake.errors import UsageError


class ReportFormat(StrEnum):
    HTML = "html"
    PERFETTO = "perfetto"


def report_command(
    output: Annotated[
        str | None,
        Option("-o", "--output", metavar="FILE", help="Default: the run's id, in this folder."),
    ] = None,
    lake: options.Lake = None,
    runs: Annotated[
        list[str] | None,
        Option("--run", metavar="ID", help="A run's id, or a prefix of it. Default: the newest."),
    ] = None,
    format: Annotated[
        ReportFormat | None,
        Option(case_sensitive=False, help="Default: the file's extension, else html."),
    ] = None,
    timeline_pass: Annotated[
        str | None,
        Option(
            "--pass",
            metavar="PASS",
            help="The timeline's pass, by index or name. Default: the pass with API calls, else "
            "the one with the most measured kernel times.",
        ),
    ] = None,
) -> None:
    """Write a run as one HTML file that works offline, or as a Perfetto timeline."""
    if runs and len(runs) > 1:
        raise UsageError("a report shows one run, so give --run once")
    run = runs[0] if runs else None
    print(
        roclake.write_report(output, lake=lake, run=run, format=format, timeline_pass=timeline_pass)
    )
