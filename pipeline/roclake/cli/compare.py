"""The `compare` and `history` commands."""

import warnings
from typing import Annotated, Literal

from typer import Argument, Exit, Option

import roclake
from roclake.cli import options
from roclake.cli.output import print_message, screen_width, show
from roclake.errors import RoclakeWarning

_GATE_FAILED = 1


@options.with_selection
def compare_command(
    base: Annotated[
        str, Argument(metavar="BASE", help="The baseline run's id, or a prefix of it.")
    ],
    new: Annotated[str, Argument(metavar="NEW", help="The new run's id, or a prefix of it.")],
    metrics: Annotated[
        list[str] | None,
        Option(
            "--metric",
            "-m",
            metavar="NAME[=EXPR]",
            help="Compare this metric, topic or glob instead of the default ones. May repeat.",
        ),
    ] = None,
    fail_on: Annotated[
        list[str] | None,
        Option(
            metavar="GATE",
            help="Exit with status 1 if this change occurs and is statistically significant. "
            "Examples: 'duration>5%', 'duration>10us', 'L2CacheHit<-2%'. May repeat.",
        ),
    ] = None,
    *,
    selected: options.Selected,
    definitions: options.DefinitionFiles = None,
    lake: options.Lake = None,
    arch: options.Arch = None,
    properties: options.Properties = None,
    format: Annotated[
        Literal["table", "csv", "json", "markdown"],
        Option(help="How to print the comparison.", case_sensitive=False),
    ] = "table",
) -> None:
    """Show how each kernel changed between two runs, and fail on a regression."""
    from roclake.report.comparison import Comparison

    # Warnings are caught here because the Markdown includes them, and because they must be printed
    # even if a gate fails.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RoclakeWarning)
        rows = roclake.compare_runs(
            base,
            new,
            lake=lake,
            metrics=metrics or (),
            fail_on=fail_on or (),
            **selected,
            definitions=definitions or (),
            arch=arch,
            properties=options.property_values(properties),
        )
    messages = [str(each.message) for each in caught if each.category is RoclakeWarning]
    if format == "table":
        print(Comparison(rows).text(screen_width()))
    elif format == "markdown":
        print(Comparison(rows).markdown(messages))
    else:
        show(rows, options.Format(format))
    for message in messages:
        print_message("warning", message)
    if not rows["gate_passed"].all():
        raise Exit(_GATE_FAILED)


@options.with_selection
def history_command(
    metric: Annotated[
        str, Argument(metavar="METRIC", help="duration, a metric's name, or an expression.")
    ],
    *,
    selected: options.Selected,
    definitions: options.DefinitionFiles = None,
    lake: options.Lake = None,
    runs: options.Runs = None,
    arch: options.Arch = None,
    properties: options.Properties = None,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Show a kernel's value of a metric in each run, oldest first. Each --kernel must fit one."""
    from roclake.report.comparison import history_text

    rows = roclake.metric_history(
        metric,
        **{"kernel": (), **selected},
        lake=lake,
        runs=runs or (),
        definitions=definitions or (),
        arch=arch,
        properties=options.property_values(properties),
    )
    if format is options.Format.TABLE:
        kernels = rows.partition_by("kernel_name")
        print(*(history_text(each, screen_width()) for each in kernels), sep="\n\n")
    else:
        show(rows, format)
