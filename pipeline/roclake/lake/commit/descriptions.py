"""Changing the tags and the recording time of a committed run."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from roclake.errors import warn
from roclake.lake.commit.write_lease import write_lease
from roclake.lake.description import Description
from roclake.lake.parquet import write_file
from roclake.lake.reading import FIRST_PART, DamagedFile, Run
from roclake.lake.storage.store import Store
from roclake.lake.tables.raw import RUN_TAGS, RUNS


def write_tags(store: Store, run_id: str, tags: Mapping[str, str]) -> None:
    rows = RUN_TAGS.from_rows({"key": key, "value": tags[key]} for key in sorted(tags))
    write_file(store, RUN_TAGS, run_id, FIRST_PART, [rows])


def change_description(
    store: Store, run_id: str, change: Callable[[Description], Description]
) -> None:
    """Store what `change` makes of the run's description. Its analysis stays up to date."""
    with suppress(DamagedFile):
        if change(current := Run(store, run_id).description) == current:
            return
    with write_lease(store, run_id):
        run = Run(store, run_id)
        wanted = change(_readable_description(run))
        # A row with a recording time promises a file of tags, so that is written first.
        write_tags(store, run_id, wanted.tags)
        time = {"recorded_at": wanted.recorded_at, "recorded_at_source": wanted.time_source}
        if (row := run.row | time) != run.row:
            write_file(store, RUNS, run_id, FIRST_PART, [RUNS.from_rows([row])])


def _readable_description(run: Run) -> Description:
    row = run.row
    try:
        return run.description
    except DamagedFile:
        warn(f"the earlier tags of {run.id} were damaged, and are lost")
        return Description({}, row["recorded_at"], row["recorded_at_source"])


def inherit_description(old: Run, store: Store, new_id: str) -> None:
    """Give a run the tags of the one that it replaces, and its time if that was given."""
    kept = _readable_description(old)
    if kept.time_source != "given":
        kept = Description(kept.tags)
    change_description(store, new_id, lambda own: own.updated(kept))
