"""Deletes the files that killed writers left behind."""

import time
from collections.abc import Sequence

from roclake.lake.commit.deletion import delete_uncommitted
from roclake.lake.commit.leases import LockFile, lock_files
from roclake.lake.commit.write_lease import write_lease
from roclake.lake.file_names import is_own_name
from roclake.lake.maintenance.survey import Leftover
from roclake.lake.storage import process_identity
from roclake.lake.storage.scratch import clear_dead_scratch
from roclake.lake.storage.store import WORK, Store


def clean_after_dead_writers(store: Store) -> list[str]:
    """Clean up only where a writer is known to have died, which is quick.

    Return the locations of the temporary files that were deleted.
    """
    for run_id in sorted({lock.run_id for lock in lock_files(store) if lock.holder_has_ended}):
        with write_lease(store, run_id):
            pass  # Taking the lease rolls back the dead writer's files.
    deleted = store.storage.clear_unfinished(_is_abandoned_write)
    for run_id, files in store.inventory(WORK, "").items():
        for name, entry in files.items():
            age = time.time() - entry.modified
            if is_own_name(WORK, name) and process_identity.is_abandoned(name, age):
                store.delete(WORK, run_id, name)
                store.remove_empty_folder(WORK, run_id)
                deleted.append(store.locate(WORK, run_id, name))
    return deleted


def _is_abandoned_write(key: str, age: float) -> bool:
    """Return whether a dead writer left this unfinished upload, which may be another program's."""
    parts = key.split("/")
    is_own = len(parts) == 1 or is_own_name(parts[0], parts[-1])
    return is_own and process_identity.is_abandoned(key, age)


def wait_for_writers(store: Store, locks: Sequence[LockFile]) -> None:
    """Wait until each lock is released, or expires because its remote writer has died."""
    remaining = {lock.name for lock in lock_files(store)} if locks else set()
    for lock in locks:
        if lock.name in remaining:
            with write_lease(store, lock.run_id):
                pass


def collect_garbage(store: Store, leftovers: Sequence[Leftover]) -> list[tuple[str | None, str]]:
    """Delete the leftovers. Return each deleted file's run, if it has one, and its location."""
    locked = {lock.run_id for lock in lock_files(store)}
    for run_id in sorted({each.run_id for each in leftovers} | locked):
        with write_lease(store, run_id) as lease:
            delete_uncommitted(lease, run_id)
    gone = [e for e in leftovers if e.name not in store.files(e.folder, e.run_id, "")]
    temporary = [*clean_after_dead_writers(store), *clear_dead_scratch()]
    return [
        *((each.run_id, store.locate(each.folder, each.run_id, each.name)) for each in gone),
        *((None, location) for location in temporary),
    ]
