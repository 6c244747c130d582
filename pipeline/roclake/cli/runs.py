"""Defines `roclake runs`."""

from typing import Annotated

import typer

import roclake
from roclake.cli import options
from roclake.cli.output import print_message, show
from roclake.errors import UsageError
from roclake.text import counted


def runs_command(
    remove: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Delete this run and its analysis. May repeat."),
    ] = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Check every file. Status 1 if a run is damaged.")
    ] = False,
    clean: Annotated[
        bool, typer.Option("--clean", help="Delete what killed writers left behind.")
    ] = False,
    lake: options.Lake = None,
    runs: options.Runs = None,
    format: options.Output = options.Format.TABLE,
) -> None:
    """List the runs in the lake; or remove one, verify them, or clear what a crash left."""
    if bool(remove) + verify + clean > 1:
        raise UsageError("give one of --remove, --verify and --clean")
    if runs and (remove or clean):
        raise UsageError("--run cannot be combined with --remove or --clean")
    if remove:
        _remove(remove, lake, format)
    elif verify:
        _verify(runs or [], lake, format)
    elif clean:
        _clean(lake, format)
    else:
        _list(runs or [], lake, format)


def _list(runs: list[str], lake: str | None, format: options.Format) -> None:
    from roclake.lake.storage.store import Store

    rows = roclake.list_runs(lake=lake, runs=runs)
    brief = rows.select("run_id", "arch", "passes", "dispatches", "complete", "analysed")
    show(brief if format is options.Format.TABLE else rows, format)
    if rows.is_empty():
        print_message("note", f"the lake {Store(lake)} has no runs")


def _remove(runs: list[str], lake: str | None, format: options.Format) -> None:
    import polars as pl

    show(pl.DataFrame({"removed": roclake.remove_runs(runs, lake=lake)}), format)


def _verify(runs: list[str], lake: str | None, format: options.Format) -> None:
    rows = roclake.verify_lake(lake=lake, runs=runs)
    damaged = rows.filter(state="damaged")["run_id"].n_unique()
    if format is options.Format.TABLE:
        for run_id, state, message in rows.drop_nulls("message").iter_rows():
            print(f"{run_id}: {state}: {message}")
        print(f"{counted(rows.filter(state='ok').height, 'run')} ok, {damaged} damaged")
    else:
        show(rows, format)
    if damaged:
        raise typer.Exit(1)


def _clean(lake: str | None, format: options.Format) -> None:
    rows = roclake.clean_lake(lake=lake)
    if format is options.Format.TABLE:
        print(*rows["file"], f"{counted(rows.height, 'leftover')} deleted", sep="\n")
    else:
        show(rows, format)
