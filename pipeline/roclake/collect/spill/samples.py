"""A handle on spilled counter values: which counters there are, and whose dispatches they are on.

A spill file is never rewritten. Renaming a counter or renumbering the dispatches only changes this
description, which `partitions.py` applies when it reads the values back.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

import polars as pl

from roclake.collect.spill.values import SpillSlice


class CounterKey(NamedTuple):
    """Names a plain counter X, or with `channels` the counters X[i] that are stored together."""

    name: str
    channels: tuple[int, ...] = ()

    @property
    def recorded_names(self) -> list[str]:
        return [f"{self.name}[{channel}]" for channel in self.channels] or [self.name]


CounterSlice = tuple[CounterKey, SpillSlice]


class ValueKind(Enum):
    """Says what several values of one counter on one dispatch mean."""

    UNIQUE = auto()
    """They cannot occur, as in a table with a column for each counter."""
    TOTALS = auto()
    """They are repeats if they are equal, and otherwise they conflict."""
    INSTANCES = auto()
    """They come from the hardware instances, in order."""


@dataclass(frozen=True, eq=False)
class FileValues:
    """The spilled values of one file of a recording."""

    kind: ValueKind
    slices: tuple[CounterSlice, ...]
    numbering: pl.DataFrame
    """The `dispatch` of each `record`, sorted by record. Other records are left out."""


@dataclass(frozen=True)
class SpilledSamples:
    """Counter values on dispatches that are numbered from 0."""

    files: tuple[FileValues, ...] = ()
    counters: frozenset[str] = frozenset()
    """The counters' names as they were recorded, such as TCC_HIT[3]."""

    def __bool__(self) -> bool:
        return bool(self.counters)

    @classmethod
    def of_file(
        cls, kind: ValueKind, slices: Iterable[CounterSlice], records: pl.Series
    ) -> "SpilledSamples":
        """Describe one file's values. Its `records` ascend, and each starts as a dispatch."""
        numbering = pl.DataFrame({"record": records.cast(pl.UInt32)}).with_row_index("dispatch")
        file = FileValues(kind, tuple(slices), numbering.rechunk())
        keys = {key for key, _ in file.slices}
        return cls((file,), frozenset(name for key in keys for name in key.recorded_names))

    @classmethod
    def concat(cls, parts: Iterable["SpilledSamples"]) -> "SpilledSamples":
        """Combine samples. Processes that share a file are merged, so that it is read once."""
        same_values: dict[object, list[FileValues]] = {}
        names: set[str] = set()
        for part in parts:
            names |= part.counters
            for file in part.files:
                same_values.setdefault(file.slices, []).append(file)
        files = []
        for first, *others in same_values.values():
            numbering = pl.concat(file.numbering for file in (first, *others))
            files.append(replace(first, numbering=numbering.sort("record")) if others else first)
        return cls(tuple(files), frozenset(names))

    def renumber(self, old: pl.Series, new: pl.Series) -> "SpilledSamples":
        """Give each dispatch in `old` the number beside it in `new`, and drop the others."""
        if not isinstance(highest := old.max(), int):
            return SpilledSamples()
        lookup = pl.Series(dtype=pl.UInt32).clear(highest + 1).scatter(old, new.cast(pl.UInt32))
        dispatch = pl.lit(lookup).gather("dispatch", null_on_oob=True)
        files = (
            replace(file, numbering=file.numbering.with_columns(dispatch=dispatch).drop_nulls())
            for file in self.files
        )
        return replace(self, files=tuple(files))

    def rename(self, new_key: Callable[[CounterKey], CounterKey | None]) -> "SpilledSamples":
        """Store each counter under a new key, or drop it if that is None."""
        new_key, files = cache(new_key), []
        for file in self.files:
            slices = tuple((new, each) for key, each in file.slices if (new := new_key(key)))
            files.append(replace(file, slices=slices))
        return replace(self, files=tuple(files))

    def filter(self, is_wanted: Callable[[CounterKey], bool]) -> "SpilledSamples":
        return self.rename(lambda key: key if is_wanted(key) else None)
