"""The `kernel` command."""

from typing import Annotated

from typer import Argument, Option

from roclake.cli import completion, options
from roclake.cli.output import screen_width, show


@options.with_selection
def kernel_command(
    which: Annotated[
        str,
        Argument(metavar="[TEXT | N]", help="A part of its name, or its place by total time."),
    ] = "1",
    topics: Annotated[
        list[str] | None,
        Option(
            "-t",
            "--topic",
            metavar="TOPIC",
            autocompletion=completion.topic_names,
            help="Such as lds, memory, waits, instruction_mix or channels. May repeat.",
        ),
    ] = None,
    all_topics: Annotated[bool, Option("--all", help="Show every topic.")] = False,
    metrics: Annotated[
        list[str] | None, options.metric_option("A metric, a topic or a glob to show. May repeat.")
    ] = None,
    per: options.Per = None,
    *,
    selected: options.Selected,
    lake: options.Lake = None,
    runs: Annotated[
        list[str] | None,
        options.run_option(f"{options.RUN_HELP} Default: the last stored that has the kernel."),
    ] = None,
    time_unit: options.TimeUnit = None,
    memory_unit: options.MemoryUnit = None,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Show one kernel in depth: verdict, launch, occupancy, speed of light, and topics."""
    from roclake.api.questions.kernel import kernel_view
    from roclake.api.questions.selection import selection_of
    from roclake.report.display_units import DisplayUnits
    from roclake.report.kernel.rows import panel_rows
    from roclake.report.kernel.terminal import heading_lines, more_lines, panel_lines

    display, width = DisplayUnits(time=time_unit, memory=memory_unit), screen_width()
    asked = options.with_amounts_per(metrics or [], per)
    selection = selection_of(**selected)
    view = kernel_view(which, lake, runs or (), topics or (), all_topics, asked, selection, display)
    if format is not options.Format.TABLE:
        rows = panel_rows(view.panels, view.values.kernel)
        show(display.convert_rows(rows, "value", "min", "max"), format)
        return
    lines = [
        *heading_lines(view.values, view.kernel_count, view.notes, width),
        *panel_lines(view.panels, width),
        *([] if topics or all_topics or metrics else more_lines(view.values, width)),
    ]
    print(*lines, sep="\n")
