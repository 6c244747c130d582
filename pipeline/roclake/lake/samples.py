"""Laying out counter_samples in files, and scanning only the files that hold some counters."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress

import msgspec
import polars as pl

from roclake.lake.integrity.sample_order import KeyRange, key_ranges, ordered_counters
from roclake.lake.integrity.verifier import Counters
from roclake.lake.parquet import write_file
from roclake.lake.reading import FIRST_PART, Run
from roclake.lake.storage.store import Store
from roclake.lake.tables.commit_rows import StoredCounter, StoredFile
from roclake.lake.tables.raw import COUNTER_SAMPLES
from roclake.lake.threads import overlapped

# Smaller frames share a file until it has this many rows.
_MIN_FILE_ROWS = 250_000


@dataclass(frozen=True)
class SampleScan:
    rows: pl.LazyFrame
    """The rows in stored order. Those of other counters may be unverified, so filter them out."""
    is_ordered: bool
    """This is true if the writer, or the verification of an older file, found them in order."""
    is_as_written: bool = False
    """This is true if the commit's checksums prove that the counters table fits the rows."""


def scan_samples(run: Run, counters: Counters) -> SampleScan:
    """Verify and scan the files that may hold these pairs of counter and pass_index."""
    files, wanted = run.files(COUNTER_SAMPLES), set(counters)
    if run.row["files"] is None:
        rows = run.scan_files(COUNTER_SAMPLES, files, wanted)
        return SampleScan(rows, run.verifier.found_ordered(files, wanted))
    held = [
        [c for c in file.counters or () if (c.counter, c.pass_index) in wanted] for file in files
    ]
    rows = run.scan_files(COUNTER_SAMPLES, list(compress(files, held)))
    return SampleScan(rows, all(counter.ordered for own in held for counter in own), True)


def write_samples(store: Store, run_id: str, frames: Iterable[pl.DataFrame]) -> list[StoredFile]:
    """Write the frames in order, and record what each file holds and whether that is ordered."""

    def write(item: tuple[int, list[pl.DataFrame]]) -> tuple[StoredFile, list[KeyRange]]:
        number, own = item
        rows = own[0] if len(own) == 1 else _concat(own)
        file = write_file(store, COUNTER_SAMPLES, run_id, f"part-{number:05}.parquet", [rows])
        return file, key_ranges(rows)

    written, files = list(overlapped(write, enumerate(_frames_by_file(frames)))), []
    ordered = ordered_counters(each for _, ranges in written for each in ranges)
    for file, ranges in written:
        keys = dict.fromkeys((each.counter, each.pass_index) for each in ranges)
        counters = [StoredCounter(*key, ordered[key]) for key in keys]
        files.append(msgspec.structs.replace(file, counters=counters))
    return files or [write_file(store, COUNTER_SAMPLES, run_id, FIRST_PART, [])]


def _frames_by_file(frames: Iterable[pl.DataFrame]) -> Iterator[list[pl.DataFrame]]:
    waiting: list[pl.DataFrame] = []
    for frame in (frame for frame in frames if frame.height):
        if waiting and frame.height >= _MIN_FILE_ROWS:
            yield waiting
            waiting = []
        waiting.append(frame)
        if sum(each.height for each in waiting) >= _MIN_FILE_ROWS:
            yield waiting
            waiting = []
    if waiting:
        yield waiting


def _concat(frames: list[pl.DataFrame]) -> pl.DataFrame:
    """Join frames whose counters may have different Enums, without spelling out each row's name."""
    names = [frame["counter"].unique(maintain_order=True).cast(pl.String) for frame in frames]
    common = pl.Enum(pl.concat(names).unique(maintain_order=True))
    return pl.concat(
        (frame.cast({"counter": common}) for frame in frames), how="diagonal_relaxed", rechunk=True
    )
