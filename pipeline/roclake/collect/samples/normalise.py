"""From values as a file lists them to each capture's samples: in order, numbered and checked."""

from collections import Counter
from collections.abc import Mapping, Sequence

import polars as pl

from roclake.collect.samples.batches import Batch, Numbered, batches
from roclake.collect.samples.spill import CHANNELS, Samples, name_of, spill_rows
from roclake.collect.sources.source import Source
from roclake.lake.diagnostics import Code
from roclake.lake.threads import overlapped
from roclake.text import counted, listing

_Settled = tuple[int, Samples, Counter[str], int]


def normalise(
    listed: Sequence[Numbered], sizes: Sequence[int], source: Source, *, are_totals: bool
) -> list[Samples]:
    """The samples of several captures, whose dispatches are numbered one capture after another.

    An instance's position is its place among its counter's values, even where one is missing. A
    total should stand once: it is counted once where it is repeated exactly.
    """
    ends = pl.Series(sizes, dtype=pl.UInt32).cum_sum()

    def work(batch: Batch) -> list[_Settled]:
        rows = batch.load()
        owners = {0: rows}
        if len(sizes) > 1:
            rows = rows.with_columns(owner=ends.search_sorted(rows["dispatch"], "right"))
            owners = {
                owner: own.with_columns(own["dispatch"] - (ends[owner] - sizes[owner]))
                for (owner,), own in rows.partition_by("owner", as_dict=True).items()
            }
        return [_settled(owner, own, batch, source, are_totals) for owner, own in owners.items()]

    by_owner: list[list[_Settled]] = [[] for _ in sizes]
    for results in overlapped(work, batches(listed)):
        for result in results:
            by_owner[result[0]].append(result)
    for own in by_owner:
        note_missing(sum((missing for _, _, missing, _ in own), Counter()), source)
        if repeats := sum(repeats for *_, repeats in own):
            message = f"{counted(repeats, 'repeated row')} counted once"
            source.note(Code.DUPLICATE_RECORDS, message, repeats)
    Samples.concat(part.samples for part in listed).discard()
    return [Samples.concat(samples for _, samples, _, _ in own) for own in by_owner]


def _settled(
    owner: int, rows: pl.DataFrame, batch: Batch, source: Source, are_totals: bool
) -> _Settled:
    missing, repeats = Counter[str](), 0
    if rows["value"].is_nan().any():
        rows = rows.with_columns(rows["value"].fill_nan(None))
        gaps = rows.filter(pl.col("value").is_null()).group_by("counter", "position").len()
        for code, position, count in gaps.iter_rows():
            missing[name_of(batch.counters[code], position)] += count
    if are_totals:
        rows = rows.drop_nulls("value") if missing else rows
        if not _starts(batch, rows).all():
            distinct = rows.unique(maintain_order=True)
            rows, repeats = distinct, rows.height - distinct.height
    if not (starts := _starts(batch, rows)).all():
        place = pl.int_range(rows.height, dtype=pl.Int32, eager=True)
        numbered = place - (place * starts.cast(pl.Int32)).cum_max()
        if any(kept := [label.endswith(CHANNELS) for label in batch.counters]):
            numbered = rows["position"].zip_with(pl.Series(kept).gather(rows["counter"]), numbered)
        rows = rows.with_columns(position=numbered)
    rows = rows.drop_nulls("value") if missing else rows
    return owner, spill_rows(source.context.scratch, rows, batch.counters), missing, repeats


def _starts(batch: Batch, rows: pl.DataFrame) -> pl.Series:
    """Whether each row is the first of its counter, or channel, on its dispatch."""
    cell, position = pl.lit(batch.cells(rows)), pl.col("position")
    return rows.select(cell.ne_missing(cell.shift()) | (position != position.shift())).to_series()


def note_missing(missing: Mapping[str, int], source: Source) -> None:
    """Say how many values of which counters were left out."""
    if count := sum(missing.values()):
        message = f"{counted(count, 'value')} missing, of {listing(sorted(missing))}"
        source.note(Code.MISSING_VALUES, message, count)
