"""Removing old runs, or only their raw samples and events."""

from collections import Counter
from collections.abc import Sequence

import polars as pl

from roclake.api.arguments import Location, Texts, as_list, existing_runs, store_to_delete_from
from roclake.argument_types import type_checked
from roclake.errors import UsageError, did_you_mean, warn
from roclake.lake.commit.retention import drop_raw_tables, droppable_tables, remove_run
from roclake.lake.commit.writer_manifests import may_be_growing
from roclake.lake.description import tags_text
from roclake.lake.reading import Run
from roclake.lake.run_choice import RunChoice, oldest_first
from roclake.lake.tables.registry import TABLES
from roclake.lake.tables.schema import TIME, Table
from roclake.text import listing
from roclake.times import Time, parse_time_or_age

_SCHEMA = {"run_id": pl.String(), "recorded_at": TIME, "tags": pl.String(), "bytes": pl.Int64()}


@type_checked
def prune_runs(
    *,
    lake: Location | None = None,
    runs: Texts = (),
    older_than: Time | None = None,
    keep_last: int | None = None,
    per: Texts = (),
    raw_only: bool = False,
    dry_run: bool = False,
) -> pl.DataFrame:
    """Remove the runs recorded before `older_than`, apart from the `keep_last` newest.

    `older_than` is a date, or an age such as "90d". With `per`, the newest are kept for each value
    of those tags, and a run without them is left alone. `raw_only` drops only the samples and
    events of analysed runs. `dry_run` changes nothing. The result has a row for each run that is
    affected: `run_id`, `recorded_at`, `tags` and the `bytes` that it frees.

    >>> would_go = roclake.prune_runs(older_than="90d", keep_last=10, dry_run=True)
    """
    store, keys, names = store_to_delete_from(lake), as_list(per), as_list(runs)
    if keep_last is None and keys:
        raise UsageError("--per needs --keep-last")
    if older_than is None and keep_last is None and not (raw_only and names):
        raise UsageError("say what to prune, with --older-than, --keep-last or both")
    if keep_last is not None and keep_last < 1:
        raise UsageError(f"--keep-last {keep_last}: keep at least one run")
    limit = None if older_than is None else parse_time_or_age(older_than, "--older-than")
    chosen = oldest_first(existing_runs(store, names))
    if inexact := set(RunChoice.parse(names).ids) - {run.id for run in chosen}:
        raise UsageError(f"to prune a run, give its whole id, not just {listing(inexact)}")
    pruned = _all_but_newest(chosen, keep_last, keys) if keep_last else chosen
    pruned = [run for run in pruned if limit is None or run.time < limit]
    if raw_only:
        pruned = _with_analysis(pruned)
    rows = []
    for run in pruned:
        if tables := droppable_tables(run) if raw_only else list(TABLES.values()):
            rows.append((run.id, run.time, tags_text(run.tags), _size(run, tables)))
    for run_id, *_ in () if dry_run else rows:
        (drop_raw_tables if raw_only else remove_run)(store, run_id)
    return pl.DataFrame(rows, _SCHEMA, orient="row")


def _all_but_newest(runs: Sequence[Run], count: int, keys: Sequence[str]) -> list[Run]:
    known = {key for run in runs for key in run.tags}
    for key in keys:
        if key not in known:
            raise UsageError(f"--per {key}: no run has that tag{did_you_mean(key, known)}")
    seen: Counter[tuple[str | None, ...]] = Counter()
    beyond = []
    for run in reversed(runs):
        group = tuple(map(run.tags.get, keys))
        seen[group] += 1
        if seen[group] > count and None not in group:
            beyond.append(run)
    return beyond[::-1]


def _with_analysis(runs: Sequence[Run]) -> list[Run]:
    """Return the runs that have a final analysis. The others still need their raw tables."""
    ready = [
        run for run in runs if run.is_analysed and run.has_breakdown and not may_be_growing(run.row)
    ]
    if waiting := [run.id for run in runs if run not in ready]:
        cause = "still recording, or in need of `roclake analyze`"
        warn(f"kept the raw tables of {listing(waiting)}: {cause}")
    return ready


def _size(run: Run, tables: Sequence[Table]) -> int:
    return sum(run.store.size(table.name, run.id) for table in tables)
