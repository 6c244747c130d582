"""What workers hand to each other, by way of the lake, when they share one run's analysis."""

from collections.abc import Iterable

import polars as pl

from roclake.lake.parquet import as_arrow
from roclake.lake.reading import Run, scan_stored
from roclake.lake.storage.store import WORK, Store


def write_part(run: Run, name: str, frames: Iterable[pl.DataFrame]) -> None:
    """There is at least one frame, and all have one schema."""
    import pyarrow.parquet as pq

    tables = map(as_arrow, frames)
    first = next(tables)
    with (
        run.store.create(WORK, run.id, f"{name}.parquet") as file,
        pq.ParquetWriter(file, first.schema, compression="zstd") as writer,
    ):
        writer.write_table(first)
        for table in tables:
            writer.write_table(table)


def scan_part(run: Run, name: str) -> pl.LazyFrame:
    return scan_stored(run.store, WORK, run.id, [f"{name}.parquet"])


def delete_parts(store: Store, run_id: str, label: str) -> None:
    for name in store.files(WORK, run_id):
        if name.startswith(label):
            store.delete(WORK, run_id, name)
    store.remove_empty_folder(WORK, run_id)
