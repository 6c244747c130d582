"""The `diagnostics` command, and the diagnostics that other commands print when they finish."""

from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

import roclake
from roclake.cli import options
from roclake.cli.output import print_message, show
from roclake.text import counted, listing

if TYPE_CHECKING:
    import polars as pl

_NOTE_CODES = ("agent_supplied", "file_passed_over", "no_kernels")
_MAX_CODES = 6
_MAX_PER_CODE = 3


def diagnostics_command(
    codes: Annotated[bool, Option("--codes", help="List every diagnostic code instead.")] = False,
    lake: options.Lake = None,
    runs: options.Runs = None,
    strict: options.Strict = False,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Show what is wrong with each run, and what to do about it."""
    from roclake.lake.diagnostics import registry
    from roclake.report.listings import diagnostics_text

    if codes:
        show(registry(), format)
        return
    rows = roclake.read_table("diagnostics", lake=lake, runs=runs or ())
    if format is options.Format.TABLE:
        print(diagnostics_text(rows))
    else:
        show(rows, format)
    if strict and "warning" in rows["severity"]:
        raise Exit(1)


def show_diagnostics(rows: "pl.DataFrame", strict: bool) -> None:
    """Print the first few warnings of each code with their remedy, and count the rest."""
    import polars as pl

    warnings, shown = rows.filter(severity="warning"), 0
    several_runs = rows["run_id"].n_unique() > 1
    for group in warnings.partition_by("code", maintain_order=True)[:_MAX_CODES]:
        # The user named these metrics, so say why each of them is unavailable.
        first = group.head(20 if group["code"][0] == "metric_unavailable" else _MAX_PER_CODE)
        for run_id, message in first.select("run_id", "message").iter_rows():
            print_message("warning", f"{run_id}: {message}" if several_runs else message)
        print_message("  remedy", group["remedy"][0])
        shown += first.height
    shown += _show_options(rows)
    notes = rows.filter(pl.col("code").is_in(_NOTE_CODES))["message"].unique(maintain_order=True)
    for message in notes.head(_MAX_PER_CODE):
        if len(message) >= 200:
            message = f"{message[:200].rpartition(',')[0]}, ..."
        print_message("note", message)
        shown += 1
    if rows.height > shown:
        rest = counted(rows.height - shown, "more diagnostic")
        print_message("note", f"`roclake diagnostics` lists {rest}")
    if strict and warnings.height:
        raise Exit(1)


def _show_options(rows: "pl.DataFrame") -> int:
    """Say which earlier options each analysis dropped or kept. Return the number of rows shown."""
    several_runs, shown = rows["run_id"].n_unique() > 1, 0
    for code, most in (("options_dropped", None), ("options_kept", _MAX_PER_CODE)):
        groups = rows.filter(code=code).partition_by("message", maintain_order=True)[:most]
        for group in groups:
            runs = f"{listing(group['run_id'], 3)}: " * several_runs
            print_message("note", f"{runs}{group['message'][0]}. {group['remedy'][0]}")
            shown += group.height
    return shown
