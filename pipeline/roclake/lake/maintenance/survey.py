"""Finds the files that no commit lists, and tells a crash's leftovers from damaged runs."""

import time
from dataclasses import dataclass, field

from roclake.lake.commit.leases import LEASE_SECONDS, lock_files
from roclake.lake.commit.run_files import has_lost_row, is_own_file, list_run_files, was_committed
from roclake.lake.file_names import ANALYSIS_FILE, RUN_FOLDERS, is_own_name
from roclake.lake.reading import has_row
from roclake.lake.storage import Entry
from roclake.lake.storage.store import WRITER_MANIFESTS, Store
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.raw import RUNS

_Entries = dict[str, dict[str, Entry]]


@dataclass(frozen=True)
class Leftover:
    run_id: str
    folder: str
    name: str
    size: int


@dataclass(frozen=True)
class Survey:
    leftovers: list[Leftover] = field(default_factory=list)
    """The files that were never committed, including those of writers still at work."""
    lost_runs: list[str] = field(default_factory=list)
    """The runs whose row in `runs` is gone. Their files hold data, so they are not leftovers."""


def survey_lake(store: Store) -> Survey:
    runs, found = _inventory(store), Survey()
    locked = {lock.run_id for lock in lock_files(store)}
    has_runs = any(files[RUNS.name] for files in runs.values())
    for run_id, files in runs.items():
        listed = [
            Leftover(run_id, folder, name, entry.size)
            for folder, entries in files.items()
            for name, entry in entries.items()
        ]
        if files[RUNS.name]:
            latest = max(files[ANALYSES.name], default=None)
            found.leftovers.extend(
                each
                for each in listed
                if ANALYSIS_FILE.fullmatch(each.name) and each.name != latest
            )
        elif was_committed(files):
            # The folders were listed one after another, so a writer may have come in between.
            if has_lost_row(store, run_id, list_run_files(store, run_id)):
                found.lost_runs.append(run_id)
        elif not _is_starting(files):
            is_locked = run_id in locked
            own = [e for e in listed if is_own_file(store, e.folder, run_id, e.name, is_locked)]
            if is_locked or files[WRITER_MANIFESTS]:
                found.leftovers.extend(own)
            elif all(store.storage.is_link(each.folder) for each in own):
                continue  # Another lake may share these tables' folders.
            elif has_runs:
                found.leftovers.extend(own)
            elif not has_row(store, run_id):
                found.lost_runs.append(run_id)  # No writer left a trace, and all of `runs` is gone.
    return found


def _inventory(store: Store) -> dict[str, _Entries]:
    """List every file that has one of roclake's names, by run and folder."""
    inventories = store.storage.each(lambda folder: store.inventory(folder, ""), RUN_FOLDERS)
    return {
        run_id: {
            folder: {n: e for n, e in runs.get(run_id, {}).items() if is_own_name(folder, n)}
            for folder, runs in zip(RUN_FOLDERS, inventories, strict=True)
        }
        for run_id in sorted(set[str]().union(*inventories))
    }


def _is_starting(files: _Entries) -> bool:
    """Return whether a live run has only just begun. It writes a manifest before its row."""
    entries = files[WRITER_MANIFESTS].values()
    return any(time.time() - entry.modified < LEASE_SECONDS for entry in entries)
