"""Writing one table to a file, in bounded memory."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Literal

import polars as pl

from roclake import progress
from roclake.analyze.selection.criteria import Selection
from roclake.api.arguments import Location, Texts, existing_runs
from roclake.api.output.atomic_write import atomic_write
from roclake.api.output.tables import in_units, read_in_units, warn_unanalysed
from roclake.api.questions.selection import Numbers, selection_of
from roclake.argument_types import type_checked
from roclake.errors import UsageError
from roclake.lake.parquet import as_arrow
from roclake.lake.reading import retry_on_conflict, scan_runs
from roclake.lake.storage.store import Store
from roclake.lake.tables.registry import table_named
from roclake.report.display_units import DisplayUnits
from roclake.report.tables import csv_chunks, json_chunks

# A smaller table is read at once, so that a writer that replaces it cannot cut the output short.
STREAMED_FROM = 500_000
_ROWS_AT_ONCE = 250_000


@type_checked
@retry_on_conflict
def export_table(
    table: str,
    output: Location,
    *,
    lake: Location | None = None,
    runs: Texts = (),
    wide: bool = False,
    format: Literal["csv", "json", "parquet"] | None = None,
    kernel: Texts | None = None,
    dispatches: Numbers = (),
    skip: int = 0,
    agent: Texts | None = None,
    rank: Numbers | None = None,
    range: Texts | None = None,
    between: Texts | None = None,
) -> None:
    """Write a table to one file or s3:// URL, atomically. `format` defaults to its extension.

    The other arguments are those of `read_table`.

    >>> roclake.export_table("kernel_metrics", "kernels.csv")
    """
    selection = selection_of(kernel, dispatches, skip, agent, rank, range, between)
    write_batches(table_batches(table, lake, runs, wide, DisplayUnits(), selection), output, format)


def table_batches(
    table: str,
    lake: Location | None,
    runs: Texts,
    wide: bool,
    display: DisplayUnits,
    selection: Selection,
) -> Iterable[pl.DataFrame]:
    """Return the rows of `read_table` in at least one batch."""
    declared, opened = table_named(table), existing_runs(Store(lake), runs)
    # Live runs and those of older releases have no row counts, so their raw tables count as large.
    assumed = STREAMED_FROM if declared.stage == "raw" and not declared.is_rewritten else 0
    sizes = (file.rows for run in opened for file in run.files(declared))
    if wide or selection or sum(assumed if n is None else n for n in sizes) < STREAMED_FROM:
        return [read_in_units(table, lake, runs, wide, display, selection)]
    warn_unanalysed(opened, [declared])
    batches = (
        rows.select(pl.lit(run.id).alias("run_id"), pl.all())
        for run in opened
        for rows in run.batches(declared, _ROWS_AT_ONCE)
    )
    header = scan_runs([], declared).collect()
    return (in_units(rows, opened, declared, False, display) for rows in chain([header], batches))


def write_batches(batches: Iterable[pl.DataFrame], output: Location, format: str | None) -> None:
    kind = format or Path(output).suffix.lower().removeprefix(".")
    if kind not in ("csv", "json", "parquet"):
        raise UsageError(f"{output}: end its name in .csv, .json or .parquet, or give --format")
    with progress.step(f"writing {Path(output).name}"), atomic_write(output) as file:
        if kind == "parquet":
            _write_parquet(iter(batches), file)
        else:
            file.writelines(
                map(str.encode, (csv_chunks if kind == "csv" else json_chunks)(batches))
            )


def _write_parquet(batches: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    """Polars' own writer would hide the cause of a failure to write."""
    import pyarrow.parquet as pq  # It is slow to load.

    first = as_arrow(next(batches))
    with pq.ParquetWriter(file, first.schema, compression="zstd") as writer:
        for rows in filter(len, chain([first], map(as_arrow, batches))):
            writer.write_table(rows)
