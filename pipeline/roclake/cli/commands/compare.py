"""The `compare` and `history` commands."""

import warnings
from typing import Annotated, Literal

from typer import Argument, Exit, Option

import roclake
from roclake.cli import completion, options
from roclake.cli.output import print_message, screen_width, show
from roclake.errors import RoclakeWarning

_GATE_FAILED = 1


@options.with_selection
def compare_command(
    base: Annotated[
        str,
        Argument(
            metavar="BASE",
            autocompletion=completion.run_names,
            help=f"{options.RUN_HELP} Or a recording's path.",
        ),
    ],
    new: Annotated[
        str | None,
        Argument(
            metavar="[NEW]",
            autocompletion=completion.run_names,
            help="The same. With --pair, it may be left out.",
        ),
    ] = None,
    metrics: Annotated[
        list[str] | None,
        options.metric_option(
            "Compare this metric, topic or glob instead of the default ones. May repeat."
        ),
    ] = None,
    fail_on: Annotated[
        list[str] | None,
        Option(
            metavar="GATE",
            help="Exit with status 1 if this change occurs and is statistically significant. "
            "Examples: 'duration>5%', 'L2CacheHit<-2%', 'span>10ms', 'gpu_time>3%', "
            "'exposed_communication>10%', 'category:GEMM>5%', 'range:step>5%'. May repeat.",
        ),
    ] = None,
    last: Annotated[
        int, Option(min=1, metavar="N", help="Take the last N runs that fit BASE as the baseline.")
    ] = 1,
    since: Annotated[
        str | None, Option(metavar="TIME", help="Only baseline runs recorded since then.")
    ] = None,
    until: Annotated[
        str | None, Option(metavar="TIME", help="Only baseline runs recorded until then.")
    ] = None,
    pair: Annotated[
        list[str] | None,
        Option(metavar="OLD=NEW", help="Pair two kernels, by parts of their names. May repeat."),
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
    from roclake.api.questions.compare import Question, compare
    from roclake.api.questions.selection import selection_of
    from roclake.lake.storage.store import Store
    from roclake.report.comparison.layout import Comparison

    given = options.property_values(properties)
    asked = metrics or (), fail_on or (), pair or (), selection_of(**selected)
    question = Question(*asked, definitions or (), arch, given)
    base = ",".join([base, *options.period_items(since=since, until=until)])
    # Warnings are caught here because the Markdown includes them.
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RoclakeWarning)
        result = compare(Store(lake), base, new, last, question, format in ("table", "markdown"))
    rows = result.rows
    layout = Comparison(rows, [run.id for run in result.baselines], result.explanations)
    messages = [str(each.message) for each in caught if each.category is RoclakeWarning]
    if format == "table":
        print(layout.text(screen_width()))
    elif format == "markdown":
        print(layout.markdown(messages))
    else:
        show(rows, options.Format(format))
    for message in messages:
        print_message("warning", message)
    if not rows["gate_passed"].all():
        raise Exit(_GATE_FAILED)


@options.with_selection
def history_command(
    metric: Annotated[
        str,
        Argument(
            metavar="METRIC",
            autocompletion=completion.followed_names,
            help="duration, a metric's name, or an expression.",
        ),
    ],
    *,
    selected: options.Selected,
    definitions: options.DefinitionFiles = None,
    lake: options.Lake = None,
    runs: options.Runs = None,
    arch: options.Arch = None,
    properties: options.Properties = None,
    top: Annotated[
        int, Option(min=1, metavar="N", help="How many changes to show, without --kernel.")
    ] = 8,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Find the runs at which kernels changed, or show one --kernel's value in each run."""
    from roclake.report.comparison.history import changes_text, history_texts

    rows = roclake.metric_history(
        metric,
        **selected,
        lake=lake,
        runs=runs or (),
        definitions=definitions or (),
        arch=arch,
        properties=options.property_values(properties),
    )
    if format is not options.Format.TABLE:
        show(rows, format)
    elif "kernel" in selected:
        print(*history_texts(rows, screen_width()), sep="\n\n")
    else:
        print(changes_text(rows, screen_width(), top))
