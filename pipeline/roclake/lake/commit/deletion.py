"""Deleting a run's files while holding its lease. A commit goes before the files that it lists."""

from roclake.lake.commit.leases import Lease
from roclake.lake.reading import ANALYSIS_PREFIX, FIRST_PART, DamagedFile, find_run
from roclake.lake.storage.store import ORIGINS, WORK, WRITER_MANIFESTS, Store
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.raw import AGENTS, COUNTER_SAMPLES, DISPATCHES, RUNS
from roclake.lake.tables.registry import ANALYSED_TABLES, TABLES

_COMMIT_FOLDERS = (RUNS.name, ANALYSES.name)
_DATA_FOLDERS = (*(t for t in TABLES if t not in _COMMIT_FOLDERS), WRITER_MANIFESTS, ORIGINS, WORK)
RUN_FOLDERS = (*_COMMIT_FOLDERS, *_DATA_FOLDERS)
"""Every folder of the lake that can hold a run's files."""


def is_committed(store: Store, run_id: str) -> bool:
    """Return True even if the run's row is damaged. Raise NewerFormat for a later release's run."""
    try:
        return find_run(store, run_id) is not None
    except DamagedFile:
        return bool(store.files(RUNS.name, run_id))


def delete_uncommitted(lease: Lease, run_id: str) -> None:
    """Delete the files of a run that belong to neither its commit nor its latest analysis."""
    store = lease.store
    # A writer that was paused past its lease may commit a run whose files were already deleted.
    has_data = any(store.files(t.name, run_id) for t in (AGENTS, DISPATCHES, COUNTER_SAMPLES))
    if is_committed(store, run_id) and has_data:
        delete_analyses(lease, run_id, max(store.files(ANALYSES.name, run_id), default=None))
    else:
        delete_run(lease, run_id)


def delete_analyses(lease: Lease, run_id: str, keep: str | None = None) -> None:
    """Delete a run's analysed files, except those named `keep`."""

    def delete_in(table: str) -> None:
        for name in lease.store.files(table, run_id):
            if name.startswith(ANALYSIS_PREFIX) and name != keep:
                lease.check()
                lease.store.delete(table, run_id, name)

    delete_in(ANALYSES.name)
    lease.store.storage.each(delete_in, (table.name for table in ANALYSED_TABLES))


def delete_run(lease: Lease, run_id: str) -> None:
    def delete_in(folder: str) -> None:
        # Without a list of files, a missing first part is how a reader notices the deletion.
        for name in sorted(lease.store.files(folder, run_id, ""), key=lambda n: n != FIRST_PART):
            lease.check()
            lease.store.delete(folder, run_id, name)
        lease.store.remove_empty_folder(folder, run_id)

    for folder in _COMMIT_FOLDERS:
        delete_in(folder)
    lease.store.storage.each(delete_in, _DATA_FOLDERS)
