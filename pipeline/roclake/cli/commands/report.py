"""The `agents`, `findings` and `report` commands, which present what is stored about a run."""

from typing import Annotated, Literal

from typer import Option

import roclake
from roclake.agents import PROPERTIES
from roclake.cli import options
from roclake.cli.output import print_message, screen_width, show


def agents_command(
    show_all: Annotated[
        bool, Option("--all", help="In a table, show every id and property.")
    ] = False,
    lake: options.Lake = None,
    runs: options.Runs = None,
    arch: options.Arch = None,
    properties: options.Properties = None,
    memory_unit: options.MemoryUnit = None,
    frequency_unit: options.FrequencyUnit = None,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Show each run's CPUs and GPUs, with the properties that expressions can use."""
    from roclake.report.display_units import DisplayUnits
    from roclake.report.listings import agent_overview, agent_properties

    display = DisplayUnits(memory=memory_unit, frequency=frequency_unit)
    rows = roclake.list_agents(
        lake=lake, runs=runs or (), arch=arch, properties=options.property_values(properties)
    )
    if format is not options.Format.TABLE:
        units = {name: unit for name, (unit, _) in PROPERTIES.items()}
        show(display.convert_columns(rows, units), format)
        return
    describe = agent_properties if show_all else agent_overview
    texts = (f"{run['run_id'][0]}\n{describe(run, display)}" for run in rows.partition_by("run_id"))
    print(*texts, sep="\n\n")
    if not show_all:
        print_message("note", "--all shows every id and property")


@options.with_selection
def findings_command(
    top: Annotated[
        int,
        Option(
            min=1,
            max=10**9,
            metavar="N",
            help="In a table, how many kernels of each run, and faults of each kind, to show.",
        ),
    ] = 10,
    *,
    selected: options.Selected,
    lake: options.Lake = None,
    runs: options.Runs = None,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Show what limits each kernel, and what `dataflow` found, with evidence and a next step."""
    from roclake.report.findings import findings_lines

    rows = roclake.read_table("findings", lake=lake, runs=runs or (), **selected)
    if format is not options.Format.TABLE:
        show(rows, format)
        return
    if rows.is_empty():
        print_message("note", "there are no findings; an analysis with --only makes none")
    for run in rows.partition_by("run_id"):
        print(f"Run {run['run_id'][0]}", *findings_lines(run, top, screen_width()), sep="\n")


@options.with_selection
def report_command(
    output: Annotated[
        str | None,
        Option(
            "-o", "--output", metavar="FILE", help="A file or s3:// URL. Default: the run's id."
        ),
    ] = None,
    *,
    selected: options.Selected,
    lake: options.Lake = None,
    runs: Annotated[
        list[str] | None,
        options.run_option(
            f"{options.RUN_HELP} Default: the one stored last. Several runs give their trends."
        ),
    ] = None,
    format: Annotated[
        Literal["html", "perfetto"] | None,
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
    print(
        roclake.write_report(
            output, lake=lake, run=runs, format=format, timeline_pass=timeline_pass, **selected
        )
    )
