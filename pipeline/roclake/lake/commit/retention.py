"""Removing a run for good, or only the raw tables that take most of its space."""

import polars as pl

from roclake.lake.commit.deletion import delete_run
from roclake.lake.commit.write_lease import write_lease
from roclake.lake.file_names import is_own_name
from roclake.lake.parquet import write_file
from roclake.lake.reading import FIRST_PART, Run, recorded_content_hash
from roclake.lake.storage.store import BATCH_CACHE, ORIGINS, REMOVED, Store
from roclake.lake.tables import events
from roclake.lake.tables.instructions import INSTRUCTION_STATS, PC_SAMPLES
from roclake.lake.tables.raw import COUNTER_SAMPLES, RUNS
from roclake.lake.tables.schema import Table

BULK_TABLES = (
    COUNTER_SAMPLES,
    PC_SAMPLES,
    INSTRUCTION_STATS,
    *(events.API_CALLS, events.MARKERS, events.COLLECTIVE_ARGUMENTS, events.TELEMETRY),
    *(events.MEMORY_COPIES, events.MEMORY_ALLOCATIONS),
)
"""Samples and events. A run keeps its dispatches, so that its kernels can still be compared."""


def remove_run(store: Store, run_id: str) -> None:
    """Delete a run. In a lake that batches fill, a tombstone stops them from importing it again."""
    with write_lease(store, run_id) as lease:
        has_batches = store.storage.names(BATCH_CACHE) or store.run_ids(ORIGINS)
        if has_batches and (content_hash := recorded_content_hash(store, run_id)):
            # It is empty, so that a run can be removed from a full disk.
            store.storage.touch(f"{REMOVED}/{run_id}.{content_hash}")
        delete_run(lease, run_id)


def tombstones(store: Store) -> list[tuple[str, str]]:
    """Return the id and the content hash of each run that was removed."""
    return [name.rpartition(".")[::2] for name in store.storage.names(REMOVED)]


def forget_removal(store: Store, content_hashes: set[str]) -> None:
    for run_id, content_hash in tombstones(store):
        if content_hash in content_hashes:
            store.storage.delete(f"{REMOVED}/{run_id}.{content_hash}")


def droppable_tables(run: Run) -> list[Table]:
    """Return the tables of samples and events of which the run has rows, or left-over files."""
    return [
        table
        for table in BULK_TABLES
        if (
            run.store.files(table.name, run.id)
            if table.name in run.dropped_tables
            else run.may_have(table) and run.collect(run.scan(table).select(pl.len()), table).item()
        )
    ]


def drop_raw_tables(store: Store, run_id: str) -> None:
    """Commit a row without the run's samples and events, and then delete their files."""
    with write_lease(store, run_id) as lease:
        run = Run(store, run_id)
        names = sorted({*run.dropped_tables, *(table.name for table in droppable_tables(run))})
        files = run.row["files"] and [f for f in run.row["files"] if f["table"] not in names]
        row = run.row | {"files": files, "dropped_tables": names}
        write_file(store, RUNS, run_id, FIRST_PART, [RUNS.from_rows([row])])
        for table in names:
            # A link may lead to the files of another lake.
            for name in [""] if store.is_link(table, run_id) else store.files(table, run_id):
                if not name or is_own_name(table, name):
                    lease.check()
                    store.delete(table, run_id, name)
            store.remove_empty_folder(table, run_id)
