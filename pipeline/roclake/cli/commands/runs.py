"""The `runs`, `tag` and `prune` commands, which look after a lake's runs."""

from typing import TYPE_CHECKING, Annotated

import typer

import roclake
from roclake.cli import completion, options
from roclake.cli.output import print_message, show
from roclake.errors import UsageError
from roclake.text import counted

if TYPE_CHECKING:
    import polars as pl


def runs_command(
    remove: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ID",
            autocompletion=completion.run_names,
            help="Delete this run and its analysis. May repeat.",
        ),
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


def tag_command(
    run: Annotated[
        str,
        typer.Argument(metavar="RUN", autocompletion=completion.run_names, help=options.RUN_HELP),
    ],
    tags: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="The tags to set.")
    ] = None,
    remove: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Remove this tag. May repeat.")
    ] = None,
    recorded_at: Annotated[
        str | None, typer.Option(metavar="TIME", help="Set the recording time.")
    ] = None,
    lake: options.Lake = None,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Change the tags or the recording time of runs."""
    given = options.tag_values(tags)
    rows = roclake.tag_runs(run, given, lake=lake, remove=remove or (), recorded_at=recorded_at)
    _show_runs(rows, format)


def prune_command(
    older_than: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Prune runs recorded before, as in 90d or 2026-03-01."),
    ] = None,
    keep_last: Annotated[
        int | None, typer.Option(metavar="N", help="Keep the newest N runs, however old.")
    ] = None,
    per: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY", help="Keep N for each value of this tag. May repeat."),
    ] = None,
    raw_only: Annotated[
        bool, typer.Option("--raw-only", help="Drop only samples and events; keep the analysis.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what would go.")] = False,
    lake: options.Lake = None,
    runs: options.Runs = None,
    format: options.Output = options.Format.TABLE,
) -> None:
    """Remove old runs, or only their raw samples and events."""
    from roclake.units import format_value

    rows = roclake.prune_runs(
        lake=lake,
        runs=runs or (),
        older_than=older_than,
        keep_last=keep_last,
        per=per or (),
        raw_only=raw_only,
        dry_run=dry_run,
    )
    if format is not options.Format.TABLE:
        show(rows, format)
        return
    if rows.height:
        show(rows.with_columns(rows["recorded_at"].dt.strftime("%F %R")), format)
    what = ("the raw tables of " if raw_only else "") + counted(rows.height, "run")
    size = format_value(sum(rows["bytes"]), "B")
    print(f"{'would remove' if dry_run else 'removed'} {what}, {size}")


def _list(runs: list[str], lake: str | None, format: options.Format) -> None:
    from roclake.lake.run_choice import no_run_error
    from roclake.lake.storage.store import Store

    rows = roclake.list_runs(lake=lake, runs=runs)
    _show_runs(rows, format)
    if rows.is_empty():
        print_message("note", str(no_run_error(Store(lake), runs)).partition(": import a")[0])


def _show_runs(rows: "pl.DataFrame", format: options.Format) -> None:
    import polars as pl

    if format is options.Format.TABLE:
        time = pl.col("recorded_at").dt.strftime("%F %R")
        source = pl.format(" ({})", "recorded_at_source")
        rows = rows.select(
            *("run_id", "arch", "passes", "dispatches", "complete", "analysed"),
            (time + source).alias("recorded (UTC)"),
            "tags",
            pl.when(pl.col("dropped_tables").list.len() > 0).then(pl.lit("dropped")).alias("raw"),
        )
        extras = rows.columns[-3:]
        rows = rows.drop(name for name in extras if not rows[name].count())
    show(rows, format)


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
