"""The `batch` command."""

import json
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from roclake.cli import options
from roclake.cli.output import print_message, show
from roclake.errors import UsageError
from roclake.text import printable

if TYPE_CHECKING:
    import polars as pl

_MAX_NOTES = 5


def batch_command(
    inboxes: Annotated[
        list[str] | None,
        typer.Argument(metavar="[INBOX]...", help="Folders or s3:// URLs that jobs deliver to."),
    ] = None,
    config: Annotated[
        str | None,
        Option(metavar="FILE", help="A TOML file of these settings. Options override it."),
    ] = None,
    lake: options.Lake = None,
    settle: Annotated[
        str | None,
        Option(metavar="TIME", help="How long a recording must be unchanged. Default: 30s."),
    ] = None,
    done_file: Annotated[
        str | None,
        Option(metavar="NAME", help="Import a folder only once it holds this file."),
    ] = None,
    depth: Annotated[
        int | None,
        Option(min=1, metavar="N", help="How many levels down the job folders are. Default: 1."),
    ] = None,
    pattern: Annotated[
        str | None,
        Option(
            metavar="TEXT",
            help="Tag and date runs by their folders, as in '{model}/{branch}/{date}'.",
        ),
    ] = None,
    tags: options.Tags = None,
    metrics: Annotated[
        list[str] | None, options.metric_option("A metric, topic or glob. May repeat.")
    ] = None,
    only: Annotated[
        bool | None, Option("--only/--no-only", help="Compute just the -m metrics.")
    ] = None,
    reset: Annotated[
        bool | None,
        Option("--reset/--no-reset", help="Keep no metric or option of a run's earlier analysis."),
    ] = None,
    definitions: options.DefinitionFiles = None,
    rules: Annotated[
        list[str] | None, Option(metavar="FILE", help="Extra rules for findings. May repeat.")
    ] = None,
    arch: options.Arch = None,
    properties: options.Properties = None,
    salvage: Annotated[
        bool | None,
        Option("--salvage/--no-salvage", help="Keep the complete records of a truncated file."),
    ] = None,
    max_unpacked: options.MaxUnpacked = None,
    jobs: Annotated[
        int | None, Option("-j", "--jobs", min=1, metavar="N", help="Processes. Default: 1.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Work on this Dask scheduler's cluster.")
    ] = None,
    worker_timeout: Annotated[
        str | None,
        Option(metavar="TIME", help="How long the cluster may have no worker. Default: 15min."),
    ] = None,
    part_samples: Annotated[
        int | None,
        Option(
            min=1,
            metavar="N",
            help="Split a run with more samples among workers. Default: 100000000.",
        ),
    ] = None,
    format: Annotated[
        options.Format,
        Option("--format", case_sensitive=False, help="json prints a summary for programs."),
    ] = options.Format.TABLE,
) -> None:
    """Import what is new in the inboxes, and analyse what is new or stale."""
    given = {name: value for name, value in locals().items() if name not in ("config", "format")}
    from roclake.batch.outcomes import outcomes_frame
    from roclake.batch.rounds import Round
    from roclake.batch.settings import settings_from

    given["properties"] = options.property_values(properties) or None
    given["tags"] = options.tag_values(tags) or None
    settings = settings_from(config, {n: None if v in ([], ()) else v for n, v in given.items()})
    if not settings.inboxes and config is None and lake is None:
        raise UsageError("name an inbox, or give --config; --lake alone analyses what is stale")
    outcomes = outcomes_frame(Round(settings).run())
    _report(outcomes, format)
    if "failed" in outcomes["status"]:
        raise typer.Exit(1)


def _report(outcomes: "pl.DataFrame", format: options.Format) -> None:
    from roclake.batch.outcomes import EMPTY_BUCKET, STATUSES

    rows = {status: outcomes.filter(status=status).drop("status") for status in STATUSES}
    if format is options.Format.JSON:
        lists = {status: own.to_dicts() for status, own in rows.items()}
        print(json.dumps(lists | {"unchanged": rows["unchanged"].height}, indent=2))
    elif format is options.Format.CSV:
        show(outcomes, format)
    else:
        for status in ("imported", "replaced", "analysed"):
            for recording, run_id, message in rows[status].iter_rows():
                detail = f"from {recording}" if status == "imported" else message
                print(printable(f"{status} {run_id}: {detail}"))
        counts = [f"{own.height} {status}" for status, own in rows.items() if own.height]
        print(", ".join(counts) or "no recordings and no runs")
    for _, run_id, message in rows["imported"].drop_nulls("message").iter_rows():
        print_message("warning", f"run {run_id}: {message}")
    for inbox in rows["ignored"].filter(message=EMPTY_BUCKET)["recording"]:
        print_message("note", f"{inbox}: {EMPTY_BUCKET}")
    for recording, run_id, message in rows["waiting"].head(_MAX_NOTES).iter_rows():
        print_message("note", f"{recording or run_id} waits: {message}")
    for recording, run_id, message in rows["failed"].iter_rows():
        name = f"run {run_id}" if run_id else recording
        print_message("error", message if message.startswith(name) else f"{name}: {message}")
