"""Putting committed runs into Delta tables."""

import os
from importlib.util import find_spec

import polars as pl

from roclake.api.arguments import Location, Texts, as_list, existing_runs
from roclake.argument_types import type_checked
from roclake.errors import UsageError
from roclake.lake.commit.runs import replaced_ids
from roclake.lake.reading import committed_ids, retry_on_conflict
from roclake.lake.storage import open_storage
from roclake.lake.storage.store import Store


@type_checked
@retry_on_conflict
def publish_delta(
    url: Location, *, lake: Location | None = None, runs: Texts = (), prune: bool = False
) -> pl.DataFrame:
    """Keep a Delta table for each of the lake's tables below `url`, a folder or an s3:// URL.

    Replaces the `runs` that are named, or else those that are new or changed. A partial run that
    a batch replaced is deleted, and with `prune` so is any other that the lake no longer has.
    Returns a row for each changed `table`: the `runs` and `rows` written, and the runs `pruned`.
    """
    if not find_spec("deltalake"):
        raise UsageError(
            "publishing needs the extra `delta`: in roclake's folder, pip install '.[delta]'"
        )
    if not os.fspath(url):
        raise UsageError("--delta needs a folder or an s3:// URL")
    from roclake.lake.delta import PUBLISH_ORDER, DeltaTables

    store, names = Store(lake), as_list(runs)
    opened = existing_runs(store, names)
    target = DeltaTables(open_storage(url), opened)
    present = {table: target.run_ids(table) for table in PUBLISH_ORDER}
    due = {run.id for run in opened} if names else target.outdated()
    kept, rows = set(committed_ids(store)), []
    replaced = replaced_ids(store, {run.id for run in opened})
    for table, published in present.items():
        chosen = [run for run in opened if published is None or run.id in due]
        dropped = sorted(each for each in (published or set()) - kept if prune or each in replaced)
        if chosen or dropped:
            written = target.replace(table, chosen, dropped)
            rows.append((table.name, len(chosen), written, len(dropped)))
    schema = {"table": pl.String(), **dict.fromkeys(("runs", "rows", "pruned"), pl.Int64())}
    return pl.DataFrame(rows, schema, orient="row")
