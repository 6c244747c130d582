"""Deleting a run's files while holding its lease. A commit goes before the files that it lists.

Only files that roclake wrote are deleted. Whatever else lies in a run's folders stays there.
"""

from roclake.lake.commit.leases import Lease
from roclake.lake.commit.run_files import RunFiles, is_own_file, list_run_files, was_committed
from roclake.lake.file_names import (
    ANALYSIS_FILE,
    COMMIT_FOLDERS,
    DATA_FOLDERS,
    FIRST_PART,
    OPTIONS_FILE,
    is_own_name,
)
from roclake.lake.reading import DamagedFile, Run, find_run, has_row
from roclake.lake.storage.store import KEPT_OPTIONS, Store
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.registry import ANALYSED_TABLES, RAW_TABLES


def is_committed(store: Store, run_id: str) -> bool:
    """Return True even if the run's row is damaged. Raise NewerFormat for a later release's run."""
    try:
        return find_run(store, run_id) is not None
    except DamagedFile:
        return has_row(store, run_id)


def delete_uncommitted(lease: Lease, run_id: str) -> None:
    """Delete the files of a run that belong to neither its commit nor its latest analysis."""
    store = lease.store
    if not is_committed(store, run_id):
        if not was_committed(files := list_run_files(store, run_id)):
            delete_leftovers(lease, run_id, files)
        return
    latest = Run(store, run_id).analysis_file
    # A writer that was paused past its lease may commit a run whose files were already deleted.
    may_be_hollow = run_id in lease.abandoned_runs and latest is None
    if may_be_hollow and not any(store.files(table.name, run_id) for table in RAW_TABLES):
        delete_run(lease, run_id)
    else:
        delete_analyses(lease, run_id, keep=latest)


def delete_leftovers(lease: Lease, run_id: str, files: RunFiles) -> None:
    """Delete those of an uncommitted run's files that roclake is sure to have written."""
    store = lease.store

    def delete_in(folder: str) -> None:
        for name in files[folder]:
            if is_own_file(store, folder, run_id, name, run_id in lease.abandoned_runs):
                lease.check()
                store.delete(folder, run_id, name)
        store.remove_empty_folder(folder, run_id)

    store.storage.each(delete_in, files)


def delete_analyses(lease: Lease, run_id: str, keep: str | None = None) -> None:
    """Delete a run's analysed files, except those named `keep`.

    An analysis that is kept has its own options, so any that were set aside are deleted too.
    """

    def delete_in(table: str) -> None:
        for name in lease.store.files(table, run_id):
            if ANALYSIS_FILE.fullmatch(name) and name != keep:
                lease.check()
                lease.store.delete(table, run_id, name)

    delete_in(ANALYSES.name)
    lease.store.storage.each(delete_in, (table.name for table in ANALYSED_TABLES))
    if keep and OPTIONS_FILE in lease.store.files(KEPT_OPTIONS, run_id, ""):
        lease.check()
        lease.store.delete(KEPT_OPTIONS, run_id, OPTIONS_FILE)
        lease.store.remove_empty_folder(KEPT_OPTIONS, run_id)


def delete_run(lease: Lease, run_id: str) -> None:
    """Delete a run that was committed. Where its folder is a link, only the link is deleted."""
    store = lease.store

    def delete_in(folder: str) -> None:
        if store.is_link(folder, run_id):
            lease.check()
            store.delete(folder, run_id, "")
            return
        # Without a list of files, a missing first part is how a reader notices the deletion.
        for name in sorted(store.files(folder, run_id, ""), key=lambda n: n != FIRST_PART):
            if is_own_name(folder, name):
                lease.check()
                store.delete(folder, run_id, name)
        store.remove_empty_folder(folder, run_id)

    for folder in COMMIT_FOLDERS:
        delete_in(folder)
    store.storage.each(delete_in, DATA_FOLDERS)
