"""Laying out counter_samples in files, and scanning only the files that hold some counters."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import compress

import msgspec
import polars as pl

from roclake.lake.integrity.verifier import Counters
from roclake.lake.parquet import write_file
from roclake.lake.reading import FIRST_PART, Run
from roclake.lake.storage.store import Store
from roclake.lake.tables.commit_rows import StoredCounter, StoredFile
from roclake.lake.tables.raw import COUNTER_SAMPLES
from roclake.lake.threads import overlapped

# Smaller frames share a file until it has this many rows.
_LEAST_FILE_ROWS = 250_000


@dataclass(frozen=True)
class SampleScan:
    rows: pl.LazyFrame
    """Unfiltered and in stored order. Other counters' rows may be unverified: filter them out."""
    is_ordered: bool
    """True if the writer checked, for each counter, that its dispatches ascend, and that each has
    the positions 0, 1, 2, ... in order and no null value."""


def scan_samples(run: Run, counters: Counters) -> SampleScan:
    """Verify and scan the files that may hold these pairs of counter and pass_index."""
    files, wanted = run.files(COUNTER_SAMPLES), set(counters)
    if run.row["files"] is None:
        return SampleScan(run.scan_files(COUNTER_SAMPLES, files, wanted), is_ordered=False)
    held = [
        [c for c in file.counters or () if (c.counter, c.pass_index) in wanted] for file in files
    ]
    rows = run.scan_files(COUNTER_SAMPLES, list(compress(files, held)))
    return SampleScan(rows, all(counter.ordered for own in held for counter in own))


def write_samples(store: Store, run_id: str, frames: Iterable[pl.DataFrame]) -> list[StoredFile]:
    """Write the frames in order, and record what each file holds and whether that is ordered."""

    def write(item: tuple[int, list[pl.DataFrame]]) -> tuple[StoredFile, pl.DataFrame]:
        number, own = item
        rows = own[0] if len(own) == 1 else _concat(own)
        file = write_file(store, COUNTER_SAMPLES, run_id, f"part-{number:05}.parquet", [rows])
        return file, _key_ranges(rows)

    files, last_dispatch = [], dict[tuple[str, int], int]()
    for file, ranges in overlapped(write, enumerate(_frames_by_file(frames))):
        ordered: dict[tuple[str, int], bool] = {}
        for counter, index, first, last, is_ordered in ranges.iter_rows():
            key = counter, index
            ascends = is_ordered and (key not in last_dispatch or first > last_dispatch[key])
            ordered[key] = ordered.get(key, True) and ascends
            if ascends:
                last_dispatch[key] = last
        counters = [StoredCounter(*key, value) for key, value in ordered.items()]
        files.append(msgspec.structs.replace(file, counters=counters))
    return files or [write_file(store, COUNTER_SAMPLES, run_id, FIRST_PART, [])]


def _frames_by_file(frames: Iterable[pl.DataFrame]) -> Iterator[list[pl.DataFrame]]:
    waiting: list[pl.DataFrame] = []
    for frame in (frame for frame in frames if frame.height):
        if waiting and frame.height >= _LEAST_FILE_ROWS:
            yield waiting
            waiting = []
        waiting.append(frame)
        if sum(each.height for each in waiting) >= _LEAST_FILE_ROWS:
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


def _key_ranges(rows: pl.DataFrame) -> pl.DataFrame:
    """Describe each range of adjacent rows that have the same counter and pass.

    The columns are the counter, the pass, the first and last dispatch, and whether it is ordered.
    """
    counter, index, dispatch, position = map(
        pl.col, ("counter", "pass_index", "dispatch", "position")
    )
    code = counter.to_physical()
    starts = code.ne_missing(code.shift()) | index.ne_missing(index.shift())
    continues = ~starts & (dispatch == dispatch.shift()) & (position == position.shift() + 1)
    opens = (position == 0) & (starts | (dispatch > dispatch.shift()))
    is_good = (
        (continues | opens) & pl.col("value").is_not_null() & dispatch.is_not_null()
    ).fill_null(False)
    flags = rows.lazy().select(starts=starts, is_good=is_good).collect(engine="in-memory")
    firsts = flags["starts"].arg_true()
    ends = firsts.shift(-1, fill_value=rows.height)
    faults = (~flags["is_good"]).arg_true()
    return rows.select("counter", "pass_index", first="dispatch")[firsts].with_columns(
        last=rows["dispatch"].gather(ends - 1),
        is_ordered=faults.search_sorted(firsts) == faults.search_sorted(ends),
    )
