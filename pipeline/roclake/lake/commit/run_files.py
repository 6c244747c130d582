"""Telling which files of a run are roclake's own, and whether they were ever committed."""

from collections.abc import Collection, Mapping

from roclake.errors import LakeError
from roclake.lake.file_names import (
    FIRST_PART,
    LIVE_FILE,
    MANIFEST_FILE,
    PLAIN_FILE,
    RUN_FOLDERS,
    is_own_name,
)
from roclake.lake.reading import READ_FAILURES, has_row
from roclake.lake.storage.store import WRITER_MANIFESTS, Store
from roclake.lake.tables.analysed import ANALYSES
from roclake.lake.tables.raw import RUNS
from roclake.lake.tables.registry import TABLES

RunFiles = Mapping[str, Collection[str]]
"""The names of a run's files in each folder of the lake."""


def list_run_files(store: Store, run_id: str) -> RunFiles:
    """List the files that have one of roclake's names."""

    def own(folder: str) -> list[str]:
        return [name for name in store.files(folder, run_id, "") if is_own_name(folder, name)]

    return dict(zip(RUN_FOLDERS, store.storage.each(own, RUN_FOLDERS), strict=True))


def was_committed(files: RunFiles) -> bool:
    """Return whether there is a file that is only ever written after the run's row."""
    has_manifest = any(map(MANIFEST_FILE.fullmatch, files[WRITER_MANIFESTS]))
    return bool(files[ANALYSES.name]) or (
        has_manifest and any(LIVE_FILE.fullmatch(n) for names in files.values() for n in names)
    )


def has_lost_row(store: Store, run_id: str, files: RunFiles) -> bool:
    """Return whether the run was committed, and its row in `runs` is gone."""
    return was_committed(files) and not has_row(store, run_id)


def is_own_file(store: Store, folder: str, run_id: str, name: str, was_writing: bool) -> bool:
    """Return whether roclake wrote a file of one of its names, where no commit vouches for it.

    `was_writing` says that a writer left its lock file on the run.
    """
    if store.is_link(folder, run_id):
        return False  # It may lead to a committed run, in this lake or in another.
    if not PLAIN_FILE.fullmatch(name):
        return True
    try:
        columns = set(store.scan(folder, run_id, [name]).collect_schema())
    except READ_FAILURES:
        return was_writing  # Some S3 servers keep the start of an upload that was cut off.
    declared = set(TABLES[folder].schema)
    return columns <= declared and 2 * len(columns) > len(declared)


def refuse_foreign_files(store: Store, run_id: str, files: RunFiles) -> None:
    """Raise LakeError if a new run could overwrite a file that roclake did not write."""
    for folder, names in files.items():
        for name in names:
            if not is_own_file(store, folder, run_id, name, was_writing=False):
                raise LakeError(
                    f"{store.locate(folder, run_id, name)} is in the way, and belongs to no run "
                    "of this lake: move it, or choose another name with --run"
                )


def lost_row_message(store: Store, run_id: str) -> str:
    return (
        f"{store.locate(RUNS.name, run_id, FIRST_PART)} is missing, and the run's other files are "
        f"kept: restore it, import the same recording again, or `roclake runs --remove {run_id}`"
    )
