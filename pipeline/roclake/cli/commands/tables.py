"""The `sql` and `export` commands."""

from typing import Annotated, Literal

from typer import Argument, Option

import roclake
from roclake.cli import completion, options
from roclake.cli.output import show, show_batches
from roclake.errors import UsageError


def sql_command(
    query: Annotated[str, Argument(metavar="QUERY", help="SQL over the lake's tables.")],
    lake: options.Lake = None,
    runs: options.Runs = None,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Query the lake's tables with SQL."""
    from roclake.report.printable_types import with_printable_types

    show(with_printable_types(roclake.sql(query, lake=lake, runs=runs or ())), format)


@options.with_selection
def export_command(
    table: Annotated[
        str, Argument(metavar="[TABLE]", help="The table.", autocompletion=completion.table_names)
    ] = "kernel_metrics",
    output: Annotated[
        str | None,
        Option("-o", "--output", metavar="FILE", help="A file or s3:// URL. Default: stdout."),
    ] = None,
    wide: Annotated[
        bool, Option("--wide/--long", help="One column, or one row, for each metric.")
    ] = False,
    *,
    selected: options.Selected,
    lake: options.Lake = None,
    runs: options.Runs = None,
    time_unit: options.TimeUnit = None,
    memory_unit: options.MemoryUnit = None,
    frequency_unit: options.FrequencyUnit = None,
    power_unit: options.PowerUnit = None,
    temperature_unit: options.TemperatureUnit = None,
    format: Annotated[
        Literal["table", "csv", "json", "parquet"] | None,
        Option(case_sensitive=False, help="Default: the file's extension, else csv."),
    ] = None,
) -> None:
    """Write one table to a file or to stdout, long or wide."""
    from roclake.api.output.export import table_batches, write_batches
    from roclake.api.questions.selection import selection_of
    from roclake.report.display_units import DisplayUnits

    if output is None and format == "parquet":
        raise UsageError("Parquet needs a file: give -o FILE")
    display = DisplayUnits(
        time=time_unit,
        memory=memory_unit,
        frequency=frequency_unit,
        power=power_unit,
        temperature=temperature_unit,
    )
    rows = table_batches(table, lake, runs or (), wide, display, selection_of(**selected))
    if output is None:
        show_batches(rows, options.Format(format or "csv"))
    else:
        write_batches(rows, output, format)
