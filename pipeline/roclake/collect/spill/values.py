"""Spills counter values to files in Arrow's IPC stream format, to bound an import's memory.

A reader writes one file for each chunk that it parses, sorted by counter. A row is a run: values
of one counter that stand side by side in the recording. The columns are:

- `record`: the reader's number for the row or record of the recording that holds the run
- `channel`: the index of the run's first channel among the counter's, or 0 if it has none
- `values`: a list, with null where the recording has no value
"""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import polars as pl
import pyarrow as pa
import pyarrow.compute as pc

from roclake.collect.spill.row_numbers import starts_group
from roclake.errors import LakeError

_Key = TypeVar("_Key")


class SpillSlice(NamedTuple):
    """The rows of one counter in a spill file."""

    path: str
    start: int
    runs: int
    values: int
    missing: int
    records: range
    """The records of the whole file."""


def spill_runs(
    scratch: Path, runs: pl.DataFrame, values: pl.Series, counts: Iterable[tuple[_Key, int]]
) -> list[tuple[_Key, SpillSlice]]:
    """Write a spill file, and return where each counter is in it.

    `runs` has record, channel, and the `end` of each run among `values`. `counts` pairs each
    counter with its number of runs, in order.
    """
    offsets = pl.Series([0]).extend(runs["end"].cast(pl.Int64))
    lists = pa.LargeListArray.from_arrays(offsets.to_arrow(), values.to_arrow())
    columns = [runs["record"].to_arrow(), runs["channel"].to_arrow(), lists]
    path = _write(scratch, pa.record_batch(columns, names=["record", "channel", "values"]))
    records = range(cast(int, runs["record"].min()), cast(int, runs["record"].max()) + 1)
    slices, start, has_missing = [], 0, values.has_nulls()
    for key, count in counts:
        first, end = offsets[start], offsets[start + count]
        missing = values[first:end].null_count() if has_missing else 0
        slices.append((key, SpillSlice(path, start, count, end - first, missing, records)))
        start += count
    return slices


def spill_rows(
    scratch: Path, rows: pl.DataFrame, keys: Sequence[_Key], *, are_instances: bool
) -> list[tuple[_Key, SpillSlice]]:
    """Spill rows of counter (an index into `keys`), record, value and optionally channel.

    The adjacent instances of a counter in a record make one run. Any other value is a run alone.
    """
    if rows.is_empty():
        return []
    # Arrow sorts a few distinct integers stably and in linear time.
    rows = rows[pl.Series(pc.array_sort_indices(rows["counter"].to_arrow()))]
    runs = rows.drop("value").with_row_index("end", offset=1).cast({"record": pl.UInt32})
    if are_instances:
        runs = runs.filter(starts_group(["counter", "record"]).shift(-1, fill_value=True))
    if "channel" not in runs:
        runs = runs.with_columns(channel=pl.lit(0, pl.Int32))
    counts = [(keys[index], n) for n, index in runs["counter"].rle().struct.unnest().rows()]
    return spill_runs(scratch, runs, rows["value"], counts)


def _write(scratch: Path, batch: Any) -> str:
    with scratch_file(scratch, ".arrows") as file, pa.ipc.new_stream(file, batch.schema) as writer:
        writer.write_batch(batch)
    return str(file.name)


@contextmanager
def scratch_file(scratch: Path, suffix: str) -> Iterator[Any]:
    """Open a new file in the scratch folder, and explain a failure to write it."""
    try:
        with tempfile.NamedTemporaryFile(suffix=suffix, dir=scratch, delete=False) as file:
            yield file
    except (OSError, pl.exceptions.ComputeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise LakeError(
            f"cannot write to the scratch folder {scratch}: {cause}; set TMPDIR to a folder with "
            "more room"
        ) from None


def read_slices(slices: Sequence[SpillSlice]) -> pl.DataFrame:
    """Return the runs in the slices, one slice after another.

    `polars.scan_ipc` takes a millisecond for each slice, and a wide table has thousands of them.
    """
    files = {}
    for path in {each.path for each in slices}:
        try:
            with pa.memory_map(os.fsencode(path)) as file:
                files[path] = pa.ipc.open_stream(file.read_buffer()).read_next_batch()
        except (OSError, pa.ArrowInvalid) as error:
            raise LakeError(f"cannot read back the scratch file {path}: {error}") from None
    batches = [files[each.path].slice(each.start, each.runs) for each in slices]
    return pl.DataFrame(pa.Table.from_batches(batches).combine_chunks())
