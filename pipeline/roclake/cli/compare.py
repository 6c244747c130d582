"""`roclake compare` and `history`."""

import warnings
from enum import StrEnum
from typing import Annotated

import typer

import roclake
from roclake.cli import options
from roclake.cli.output import print_message, screen_width, show
from roclake.errors import RoclakeWarning

_GATE_FAILED = 1


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    MARKDOWN = "markdown"


def compare_command(
    base: Annotated[
        str, typer.Argument(metavar="BASE", help="The earlier run's id, or its beginning.")
    ],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The later run's.")],
    metrics: Annotated[
        list[str] | None,
        typer.Option(
            "--metric",
            "-m",
            metavar="NAME[=EXPR]",
            help="Compare this metric, in place of the headline ones. May repeat.",
        ),
    ] = None,
    fail_on: Annotated[
        list[str] | None,
        typer.Option(
            metavar="GATE",
            help="Exit with status 1 on such a change, if it is beyond the noise: 'duration>5%', "
            "'duration>10us', 'L2CacheHit<-2%'. May repeat.",
        ),
    ] = None,
    kernel: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Only kernels whose names contain this.")
    ] = None,
    definitions: options.DefinitionFiles = None,
    lake: options.Lake = None,
    arch: options.Arch = None,
    properties: options.Properties = None,
    format: Annotated[
        Format, typer.Option(help="How to print the comparison.", case_sensitive=False)
    ] = Format.TABLE,
) -> None:
    """Show how each kernel changed between two runs, and fail on a regression."""
    from roclake.report.comparison import Comparison

    # Caught here, because they belong in the Markdown, and must outlive a failed gate.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RoclakeWarning)
        rows = roclake.compare_runs(
            base,
            new,
            lake=lake,
            metrics=metrics or (),
            fail_on=fail_on or (),
            kernel=kernel,
            definitions=definitions or (),
            arch=arch,
            properties=options.property_values(properties),
        )
    doubts = [str(each.message) for each in caught if each.category is RoclakeWarning]
    if format is Format.TABLE:
        print(Comparison(rows).text(screen_width()))
    elif format is Format.MARKDOWN:
        print(Comparison(rows).markdown(doubts))
    else:
        show(rows, options.Format(format))
    for doubt in doubts:
        print_message("warning", doubt)
    if not rows["gate_passed"].all():
        raise typer.Exit(_GATE_FAILED)


def history_command(
    metric: Annotated[
        str, typer.Argument(metavar="METRIC", help="duration, a metric's name, or an expression.")
    ],
    kernel: Annotated[
        str, typer.Option(metavar="TEXT", help="A kernel's name, or text that only it contains.")
    ],
    definitions: options.DefinitionFiles = None,
    lake: options.Lake = None,
    runs: options.Runs = None,
    arch: options.Arch = None,
    properties: options.Properties = None,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Follow one kernel's metric across the runs, oldest first."""
    from roclake.report.comparison import history_text

    rows = roclake.metric_history(
        metric,
        kernel=kernel,
        lake=lake,
        runs=runs or (),
        definitions=definitions or (),
        arch=arch,
        properties=options.property_values(properties),
    )
    if format is options.Format.TABLE:
        print(history_text(rows, screen_width()))
    else:
        show(rows, format)
