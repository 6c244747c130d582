"""Spills counter values to Arrow IPC files, so that an import needs little memory.

A reader writes one file for each chunk that it parses, with one record batch for each counter.
The columns are:

- `record`: the reader's number for the row or record of the recording that holds the value
- `channel`: an index into the channels of the batch's counter, or 0 if it has none
- `value`: null where the recording has no value
"""

import tempfile
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import polars as pl
import pyarrow as pa

from roclake.errors import LakeError

_Key = TypeVar("_Key", bound=Hashable)
_NewKey = TypeVar("_NewKey", bound=Hashable)
_SCHEMA = pa.schema({"record": pa.uint32(), "channel": pa.int32(), "value": pa.float64()})


class SpilledBatch(NamedTuple):
    """The location and summary of one record batch in a spill file."""

    path: str
    number: int
    rows: int
    missing: int
    records: range


def spill(scratch: Path, frames: Iterable[tuple[_Key, pl.DataFrame]]) -> dict[_Key, SpilledBatch]:
    """Write one file with a record batch for each frame, and return the batches by key."""
    batches: dict[_Key, SpilledBatch] = {}
    try:
        with tempfile.NamedTemporaryFile(suffix=".arrow", dir=scratch, delete=False) as file:
            path = file.name
        with pa.OSFile(bytes(Path(path)), "w") as sink, pa.ipc.new_file(sink, _SCHEMA) as writer:
            for key, rows in frames:
                writer.write_batch(pa.record_batch([c.to_arrow() for c in rows], schema=_SCHEMA))
                first, last = cast(int, rows["record"].min()), cast(int, rows["record"].max())
                missing, records = rows["value"].null_count(), range(first, last + 1)
                batches[key] = SpilledBatch(path, len(batches), rows.height, missing, records)
    except OSError as error:
        raise LakeError(
            f"cannot write to the scratch folder {scratch}: {error.strerror or error}; set TMPDIR "
            "to a folder with more room"
        ) from None
    return batches


def spill_rows(scratch: Path, rows: pl.DataFrame, keys: Sequence[_Key]) -> dict[_Key, SpilledBatch]:
    """Spill rows whose column `counter` is an index into `keys`. `channel` is optional."""
    channel = pl.col("channel") if "channel" in rows else pl.lit(0, pl.Int32).alias("channel")
    rows = rows.select("counter", pl.col("record").cast(pl.UInt32), channel, "value")
    groups = rows.partition_by("counter", as_dict=True, include_key=False)
    return spill(scratch, ((keys[index], own) for (index,), own in sorted(groups.items())))


def batches_by_key(
    files: Iterable[Mapping[_Key, SpilledBatch]],
) -> dict[_Key, tuple[SpilledBatch, ...]]:
    """Return each key's batches from several spill files, in the order of the files."""
    batches: dict[_Key, list[SpilledBatch]] = {}
    for file in files:
        for key, batch in file.items():
            batches.setdefault(key, []).append(batch)
    return {key: tuple(own) for key, own in batches.items()}


def rekey(
    batches: Mapping[_Key, tuple[SpilledBatch, ...]], new_key: Callable[[_Key], _NewKey | None]
) -> dict[_NewKey, tuple[SpilledBatch, ...]]:
    """Return the batches under new keys, without those whose new key is None."""
    renamed: dict[_NewKey, tuple[SpilledBatch, ...]] = {}
    for key, own in batches.items():
        if (new := new_key(key)) is not None:
            renamed[new] = renamed.get(new, ()) + own
    return renamed


def read_batches(batches: Sequence[SpilledBatch]) -> pl.DataFrame:
    """Return the rows of the batches, one batch after another, without copying them.

    `polars.scan_ipc` takes a millisecond for each slice of a file, and a wide table has thousands.
    """
    numbers: dict[str, list[int]] = {}
    for batch in batches:
        numbers.setdefault(batch.path, []).append(batch.number)
    found: dict[tuple[str, int], Any] = {}
    for path, own in numbers.items():
        try:
            with pa.memory_map(bytes(Path(path))) as file:
                reader = pa.ipc.open_file(file)
                found |= {(path, number): reader.get_batch(number) for number in own}
        except (OSError, pa.ArrowInvalid) as error:
            raise LakeError(f"cannot read back the scratch file {path}: {error}") from None
    table = pa.Table.from_batches(found[batch.path, batch.number] for batch in batches)
    return cast(pl.DataFrame, pl.from_arrow(table, rechunk=False))
