"""Putting committed runs into Delta tables."""

import os
from importlib.util import find_spec

import polars as pl

from roclake import progress
from roclake.api.arguments import Location, Texts, as_list, existing_runs, store_to_delete_from
from roclake.argument_types import type_checked
from roclake.errors import UsageError, warn
from roclake.lake.commit.runs import replaced_ids
from roclake.lake.maintenance.survey import survey_lake
from roclake.lake.reading import committed_ids, retry_on_conflict
from roclake.lake.storage import open_storage
from roclake.lake.storage.store import Store
from roclake.text import listing


@type_checked
@retry_on_conflict
def publish_delta(
    url: Location,
    *,
    lake: Location | None = None,
    runs: Texts = (),
    prune: bool = False,
    force: bool = False,
) -> pl.DataFrame:
    """Keep a Delta table for each of the lake's tables below `url`, a folder or an s3:// URL.

    Replaces the `runs` that are named, or else those that are new or changed. A run that an import
    or a batch replaced is deleted, and with `prune` so is any other that the lake no longer has.
    Another lake's run is replaced or deleted only with `force`, and a clash of names is refused.
    Returns a row for each changed `table`: the `runs` and `rows` written, and the runs `pruned`.

    >>> changed = roclake.publish_delta("delta", runs="demo")
    """
    if not find_spec("deltalake"):
        raise UsageError("publishing needs the extra `delta`: pip install deltalake")
    if not os.fspath(url):
        raise UsageError("--delta needs a folder or an s3:// URL")
    from roclake.lake.delta import PUBLISH_ORDER, DeltaTables
    from roclake.lake.delta_owners import Owners

    store, names = store_to_delete_from(lake) if prune else Store(lake), as_list(runs)
    opened, storage = existing_runs(store, names), open_storage(url)
    target = DeltaTables(storage, opened)
    present = {table: target.run_ids(table) for table in PUBLISH_ORDER}
    due = {run.id for run in opened} if names else target.outdated()
    owners = Owners(storage, target, store)
    absent = set[str]().union(*filter(None, present.values())) - set(committed_ids(store))
    gone = absent & replaced_ids(store, {run.id for run in opened})
    others = owners.claim(opened, due, force)
    if prune and absent:
        # If a run has lost its row in `runs`, the published copy may be the only complete one.
        pruned = absent - gone - set(survey_lake(store).lost_runs)
        others += [run_id for run_id in pruned if not force and owners.other_lake(run_id)]
        gone |= pruned.difference(others)
    if others:
        warn(f"left {listing(sorted(others))} as another lake published it; --force overrides that")
    opened, rows = [run for run in opened if run.id not in others], []
    with progress.steps("publishing the tables", present.items()) as tables:
        for table, published in tables:
            emptied = {run.id for run in opened if table.name in run.dropped_tables}
            chosen = [
                r for r in opened if (published is None or r.id in due) and r.id not in emptied
            ]
            dropped = sorted((gone | emptied if prune else gone).intersection(published or ()))
            if chosen or dropped:
                written = target.replace(table, chosen, dropped)
                rows.append((table.name, len(chosen), written, len(dropped)))
    storage.each(owners.release, gone)
    schema = {"table": pl.String(), **dict.fromkeys(("runs", "rows", "pruned"), pl.Int64())}
    return pl.DataFrame(rows, schema, orient="row")
