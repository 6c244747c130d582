"""Writing the row of `runs` or `analyses` that commits the files written before it."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

from roclake.lake.parquet import write_file
from roclake.lake.storage.store import Store
from roclake.lake.tables.file_list import StoredFile, files_to_column
from roclake.lake.tables.schema import Table
from roclake.version import VERSION


def provenance() -> dict[str, Any]:
    """Return the columns that say when a commit was made, and by which release."""
    return {"created_ns": time.time_ns(), "roclake_version": VERSION}


def write_commit(
    store: Store,
    table: Table,
    run_id: str,
    name: str,
    row: Mapping[str, Any],
    files: Iterable[StoredFile] | None,
) -> None:
    frame = table.from_rows([row])
    if files is not None:
        frame = frame.with_columns(files_to_column(files))
    write_file(store, table, run_id, name, [frame])
