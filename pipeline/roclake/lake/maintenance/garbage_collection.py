"""Finding and deleting the files that killed writers left behind."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from roclake.lake.commit.deletion import RUN_FOLDERS, delete_uncommitted
from roclake.lake.commit.leases import LEASE_SECONDS, LockFile, lock_files
from roclake.lake.commit.write_lease import write_lease
from roclake.lake.reading import ANALYSIS_PREFIX
from roclake.lake.storage import process_identity
from roclake.lake.storage.scratch import clear_dead_scratch
from roclake.lake.storage.store import WORK, WRITER_MANIFESTS, Store
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.raw import RUNS


@dataclass(frozen=True)
class Leftover:
    run_id: str
    folder: str
    name: str
    size: int


def clean_after_dead_writers(store: Store) -> list[str]:
    """Clean up only where a writer is known to have died, which is quick.

    Return the locations of the temporary files that were deleted.
    """
    for run_id in sorted({lock.run_id for lock in lock_files(store) if lock.holder_has_ended}):
        with write_lease(store, run_id):
            pass  # Taking the lease rolls back the dead writer's files.
    deleted = store.storage.clear_unfinished(process_identity.is_abandoned)
    for run_id, files in store.inventory(WORK, "").items():
        for name, entry in files.items():
            if process_identity.is_abandoned(name, time.time() - entry.modified):
                store.delete(WORK, run_id, name)
                deleted.append(store.locate(WORK, run_id, name))
        store.remove_empty_folder(WORK, run_id)
    return deleted


def wait_for_writers(store: Store, locks: Sequence[LockFile]) -> None:
    """Wait until each lock is released or expires, as that of a dead remote writer does."""
    remaining = {lock.name for lock in lock_files(store)} if locks else set()
    for lock in locks:
        if lock.name in remaining:
            with write_lease(store, lock.run_id):
                pass


def find_leftovers(store: Store) -> list[Leftover]:
    """Return the files that belong to no commit, including those of writers still at work."""
    inventories = store.storage.each(lambda folder: store.inventory(folder, ""), RUN_FOLDERS)
    found = dict(zip(RUN_FOLDERS, inventories, strict=True))
    latest = {run_id: max(files) for run_id, files in found[ANALYSES.name].items()}
    # A live run writes its first manifest a few moments before its row.
    starting = {
        run_id
        for run_id, files in found[WRITER_MANIFESTS].items()
        if any(time.time() - entry.modified < LEASE_SECONDS for entry in files.values())
    }
    return [
        Leftover(run_id, folder, name, entry.size)
        for folder, runs in found.items()
        for run_id, files in runs.items()
        for name, entry in files.items()
        if (run_id not in found[RUNS.name] and run_id not in starting)
        or (name.startswith(ANALYSIS_PREFIX) and name != latest.get(run_id))
    ]


def collect_garbage(store: Store) -> list[tuple[str | None, str]]:
    """Delete every leftover. Return each deleted file's run, if it has one, and its location."""
    before = find_leftovers(store)
    for run_id in sorted({each.run_id for each in before} | {k.run_id for k in lock_files(store)}):
        with write_lease(store, run_id) as lease:
            delete_uncommitted(lease, run_id)
    gone = [each for each in before if each.name not in store.files(each.folder, each.run_id, "")]
    temporary = [*clean_after_dead_writers(store), *clear_dead_scratch()]
    return [
        *((each.run_id, store.locate(each.folder, each.run_id, each.name)) for each in gone),
        *((None, location) for location in temporary),
    ]
