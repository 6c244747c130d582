"""The `agents` command."""

from typing import Annotated

import typer

import roclake
from roclake.agents import PROPERTIES
from roclake.cli import options
from roclake.cli.output import print_message, show


def agents_command(
    show_all: Annotated[
        bool, typer.Option("--all", help="In a table, show every id and property.")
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
    from roclake.report.agents import agent_overview, agent_properties
    from roclake.report.display_units import DisplayUnits

    display = DisplayUnits.named(memory=memory_unit, frequency=frequency_unit)
    rows = roclake.list_agents(
        lake=lake, runs=runs or (), arch=arch, properties=options.property_values(properties)
    )
    if format is not options.Format.TABLE:
        show(
            display.convert_columns(rows, {name: unit for name, (unit, _) in PROPERTIES.items()}),
            format,
        )
        return
    describe = agent_properties if show_all else agent_overview
    print(
        *(f"{run['run_id'][0]}\n{describe(run, display)}" for run in rows.partition_by("run_id")),
        sep="\n\n",
    )
    if not show_all:
        print_message("note", "--all shows every id and property")
