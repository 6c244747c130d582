"""Reports the values that a file lacks or repeats, and finds the counters of each process."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import polars as pl

from roclake.collect.sources.source import Source
from roclake.collect.spill.partitions import RECORDED_NAME, Partition, partitions
from roclake.collect.spill.samples import SpilledSamples, ValueKind
from roclake.lake.diagnostics import Code
from roclake.lake.threads import overlapped
from roclake.text import counted, listing


def check_values(
    samples: SpilledSamples, sizes: Sequence[int], source: Source
) -> list[SpilledSamples]:
    """Note missing and repeated values on the source, and return each capture's samples.

    The dispatches of `samples` are numbered through the captures, one capture after another.
    `sizes` has the number of dispatches in each.
    """
    may_repeat = any(file.kind is ValueKind.TOTALS for file in samples.files)
    has_missing = any(each.missing for file in samples.files for _, each in file.slices)
    if len(sizes) == 1 and not (may_repeat or has_missing):
        return [samples]
    ends = pl.Series(accumulate(sizes), dtype=pl.UInt32)
    frames = list(overlapped(lambda partition: _count(partition, ends), partitions(samples)))
    by_capture = pl.concat(frames).partition_by("capture", as_dict=True) if frames else {}
    results = []
    for capture, (size, end) in enumerate(zip(sizes, ends, strict=True)):
        if (counts := by_capture.get((capture,))) is None:
            results.append(SpilledSamples())
            continue
        if missing := int(counts["missing"].sum()):
            names = counts.filter(pl.col("missing") > 0)["name"].unique().sort()
            message = f"{counted(missing, 'value')} missing, of {listing(names)}"
            source.note(Code.MISSING_VALUES, message, missing)
        if repeats := int(counts["repeats"].sum()):
            message = f"{counted(repeats, 'repeated row')} counted once"
            source.note(Code.DUPLICATE_RECORDS, message, repeats)
        numbers = pl.int_range(size, eager=True)
        own = samples.renumber(numbers + (end - size), numbers)
        results.append(replace(own, counters=frozenset(counts.filter("has_value")["name"])))
    return results


def _count(partition: Partition, ends: pl.Series) -> pl.DataFrame:
    """Return the numbers of missing and repeated values for each capture and recorded name."""
    frames, has_value = [], pl.col("value").is_not_null()
    for file in partition.files:
        rows = partition.read_recorded(file)
        is_repeat = partition.is_repeat(rows) if file.kind is ValueKind.TOTALS else pl.lit(False)
        capture = pl.lit(ends).search_sorted(pl.col("dispatch"), "right")
        frames.append(rows.with_columns(capture=capture, is_repeat=is_repeat & has_value))
    return (
        pl.concat(frames)
        .group_by("capture", "counter", "channel")
        .agg(missing=(~has_value).sum(), repeats=pl.sum("is_repeat"), has_value=has_value.any())
        .select("capture", "missing", "repeats", "has_value", name=RECORDED_NAME)
    )
