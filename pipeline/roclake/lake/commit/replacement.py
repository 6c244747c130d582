"""Replacing a run that an earlier release imported, while keeping what the user gave it."""

from collections.abc import Sequence

from roclake.lake.commit.analysis_options import read_options, set_options_aside
from roclake.lake.commit.deletion import delete_run
from roclake.lake.commit.descriptions import inherit_description
from roclake.lake.commit.runs import note_replacement, publish_run
from roclake.lake.commit.write_lease import write_lease
from roclake.lake.file_names import is_own_name
from roclake.lake.reading import Run, find_run
from roclake.lake.storage.store import ORIGINS, Store
from roclake.version import VERSION


def is_older(run: Run) -> bool:
    """Return whether an earlier release imported the run, so that a new import may replace it.

    A live run has no files to import, and a run without its raw tables cannot be compared.
    """
    release = _release(run.row["roclake_version"])
    return bool(run.row["sources"]) and not run.dropped_tables and release < _release(VERSION)


def _release(version: str | None) -> list[int]:
    return [int(part) for part in (version or "").split(".") if part.isdecimal()]


def publish_over(staged: Run, target: Store, is_named: bool) -> tuple[Run, bool]:
    """Do what `publish_run` does, after deleting the older or pruned run of the same id."""
    with write_lease(target, staged.id) as lease:
        if (old := find_run(target, staged.id)) and (is_older(old) or old.dropped_tables):
            # What is in the scratch lake is published with the run, before its row.
            inherit_description(old, staged.store, staged.id)
            set_options_aside(staged.store, staged.id, read_options(target, staged.id))
            for name in target.files(ORIGINS, staged.id, ""):
                if is_own_name(ORIGINS, name):
                    with staged.store.create(ORIGINS, staged.id, name):
                        pass
            delete_run(lease, staged.id)
        return publish_run(staged, target, is_named)


def delete_replaced(store: Store, old_id: str, new_ids: Sequence[str]) -> None:
    """Delete an older run whose recording these committed runs hold, unless one took its id."""
    with write_lease(store, old_id) as lease:
        if (old := find_run(store, old_id)) and is_older(old):
            for new_id in new_ids:
                note_replacement(store, old_id, new_id)
            delete_run(lease, old_id)
