"""The `findings` command."""

from typing import Annotated

import typer

import roclake
from roclake.cli import options
from roclake.cli.output import screen_width, show


def findings_command(
    top: Annotated[
        int,
        typer.Option(
            min=1,
            max=10**9,
            metavar="N",
            help="In a table, how many kernels of each run, and faults of each kind, to show.",
        ),
    ] = 10,
    lake: options.Lake = None,
    runs: options.Runs = None,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Show what limits each kernel, and what `dataflow` found, with evidence and a next step."""
    import polars as pl

    from roclake.report.findings import buffer_findings_lines, findings_lines

    rows = roclake.read_table("findings", lake=lake, runs=runs or ())
    if format is not options.Format.TABLE:
        show(rows, format)
        return
    for run in rows.partition_by("run_id"):
        longest = run.drop_nulls("rank").filter((pl.col("rank") == 1).cum_sum() <= top)
        print(f"Run {run['run_id'][0]}", *findings_lines(longest, screen_width()), sep="\n")
        for line in buffer_findings_lines(run, top, screen_width()):
            print(line)
