"""Changing the tags and the recording time of stored runs."""

from dataclasses import replace

import polars as pl

from roclake.api.arguments import Location, Texts, as_list, existing_runs
from roclake.api.output.tables import runs_frame
from roclake.argument_types import type_checked
from roclake.errors import UsageError, warn
from roclake.lake.commit.descriptions import change_description
from roclake.lake.description import Description, Tags
from roclake.lake.reading import Run
from roclake.lake.storage.store import Store
from roclake.times import Time


@type_checked
def tag_runs(
    runs: Texts,
    tags: Tags | None = None,
    *,
    lake: Location | None = None,
    remove: Texts = (),
    recorded_at: Time | None = None,
) -> pl.DataFrame:
    """Set or `remove` tags of these runs, or set their recording time. Their ids do not change.

    Return the runs' rows, as `list_runs` does.

    >>> roclake.tag_runs("demo", {"branch": "main"}, recorded_at="2026-03-01")["tags"].item()
    'branch=main'
    """
    store, given, removed = Store(lake), Description.checked(tags, recorded_at), as_list(remove)
    if not as_list(runs):
        raise UsageError("name the runs to tag")
    if given == Description() and not removed:
        raise UsageError("give a tag as KEY=VALUE, or --remove KEY, or --recorded-at")
    if both := given.tags.keys() & removed:
        raise UsageError(f"the tag {min(both)} cannot be both set and removed")
    chosen = existing_runs(store, runs)
    for key in removed:
        if not any(key in run.tags for run in chosen):
            warn(f"none of these runs has the tag {key}")

    def change(stored: Description) -> Description:
        kept = {key: value for key, value in stored.tags.items() if key not in removed}
        return replace(stored, tags=kept).updated(given)

    for run in chosen:
        change_description(store, run.id, change)
    return runs_frame([Run(store, run.id) for run in chosen])
