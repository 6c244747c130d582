"""Finding and clearing what killed writers left behind."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from roclake.lake.commit.leases import LEASE_SECONDS, LockFile, marks
from roclake.lake.maintenance.garbage_collection import (
    FOLDERS,
    WORK,
    WRITER_MANIFESTS,
    tidy,
    write_lease,
)
from roclake.lake.reading import ANALYSIS_PREFIX
from roclake.lake.storage import process_identity
from roclake.lake.storage.scratch import clear_dead_scratch
from roclake.lake.storage.store import Store
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.raw import RUNS


@dataclass(frozen=True)
class Leftover:
    run_id: str
    folder: str
    name: str
    size: int


def clear_after_the_dead(store: Store) -> list[str]:
    """Quick: it looks only where a writer is known to have died. Returns stray files' labels."""
    for run_id in sorted({mark.run_id for mark in marks(store) if mark.has_ended}):
        with write_lease(store, run_id):
            pass
    cleared = store.storage.clear_unfinished(process_identity.is_abandoned)
    for run_id, files in store.inventory(WORK).items():
        for name, entry in files.items():
            if process_identity.is_abandoned(name, time.time() - entry.modified):
                store.delete(WORK, run_id, name)
                cleared.append(store.locate(WORK, run_id, name))
        store.forget_folder(WORK, run_id)
    return cleared


def outlast(store: Store, earlier: Sequence[LockFile]) -> None:
    """Wait for these writers to end. Only its silence shows that one on another machine is dead."""
    remaining = {mark.name for mark in marks(store)} if earlier else set()
    for mark in earlier:
        if mark.name in remaining:
            with write_lease(store, mark.run_id):
                pass


def leftovers(store: Store) -> list[Leftover]:
    """The files that no commit stands for, among them those of writers that are at work."""
    found = dict(
        zip(FOLDERS, store.storage.each(lambda f: store.inventory(f, ""), FOLDERS), strict=True)
    )
    latest = {run_id: max(files) for run_id, files in found[ANALYSES.name].items()}
    # A live run claims its place some moments before it writes its row.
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


def clear_everything(store: Store) -> list[tuple[str | None, str]]:
    """Returns the run, where there is one, and the label of each file that went."""
    before = leftovers(store)
    for run_id in sorted({each.run_id for each in before} | {m.run_id for m in marks(store)}):
        with write_lease(store, run_id) as lease:
            tidy(lease, run_id)
    gone = [each for each in before if each.name not in store.files(each.folder, each.run_id, "")]
    strays = [*clear_after_the_dead(store), *clear_dead_scratch()]
    return [
        *((each.run_id, store.locate(each.folder, each.run_id, each.name)) for each in gone),
        *((None, label) for label in strays),
    ]
