"""The `sql` and `export` commands."""

from enum import StrEnum
from typing import Annotated

import typer

import roclake
from roclake.cli import options
from roclake.cli.output import show
from roclake.errors import UsageError


class FileFormat(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    PARQUET = "parquet"


def sql_command(
    query: Annotated[str, typer.Argument(metavar="QUERY", help="SQL over the lake's tables.")],
    lake: options.Lake = None,
    runs: options.Runs = None,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Query the lake's tables with SQL."""
    show(roclake.sql(query, lake=lake, runs=runs or ()), format)


def export_command(
    table: Annotated[str, typer.Argument(metavar="[TABLE]", help="The table.")] = "kernel_metrics",
    output: Annotated[
        str | None, typer.Option("-o", "--output", metavar="FILE", help="Default: stdout.")
    ] = None,
    wide: Annotated[
        bool, typer.Option("--wide/--long", help="One column, or one row, for each metric.")
    ] = False,
    lake: options.Lake = None,
    runs: options.Runs = None,
    time_unit: options.TimeUnit = None,
    memory_unit: options.MemoryUnit = None,
    frequency_unit: options.FrequencyUnit = None,
    power_unit: options.PowerUnit = None,
    temperature_unit: options.TemperatureUnit = None,
    format: Annotated[
        FileFormat | None,
        typer.Option(case_sensitive=False, help="Default: the file's extension, else csv."),
    ] = None,
) -> None:
    """Write one table to a file or to stdout, long or wide."""
    from roclake.api.tables import read_in_units, write_frame
    from roclake.report.display_units import DisplayUnits

    if output is None and format is FileFormat.PARQUET:
        raise UsageError("Parquet needs a file: give -o FILE")
    display = DisplayUnits.named(
        time=time_unit,
        memory=memory_unit,
        frequency=frequency_unit,
        power=power_unit,
        temperature=temperature_unit,
    )
    rows = read_in_units(table, lake, runs or (), wide, display)
    if output is None:
        show(rows, options.Format(format or "csv"))
    else:
        write_frame(rows, output, format)
