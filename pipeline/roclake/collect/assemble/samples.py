"""A handle on spilled counter values: which counters there are, and whose dispatches they are on.

A spill file is never rewritten. Renaming a counter or renumbering the dispatches only changes this
description, which `partitions.py` applies when it reads the values back.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import NamedTuple

import polars as pl

from roclake.collect.assemble.spill import SpillSlice, rekey


class CounterKey(NamedTuple):
    """Names a plain counter X, or with `channels` the counters X[i] that are stored together."""

    name: str
    channels: tuple[int, ...] = ()

    @property
    def recorded_names(self) -> list[str]:
        return [f"{self.name}[{channel}]" for channel in self.channels] or [self.name]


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
    slices: Mapping[CounterKey, tuple[SpillSlice, ...]]
    numbering: pl.DataFrame
    """Maps `record`, which is sorted, to `dispatch`. Records that it lacks are left out."""

    @property
    def has_every_record(self) -> bool:
        """Whether the records are 0, 1, 2 and so on, so that each is its own row number."""
        return bool(self.numbering["record"].last() == self.numbering.height - 1)


@dataclass(frozen=True)
class Samples:
    """Counter values on dispatches that are numbered from 0."""

    files: tuple[FileValues, ...] = ()
    counters: frozenset[str] = frozenset()
    """The counters' names as they were recorded, such as TCC_HIT[3]."""

    def __bool__(self) -> bool:
        return bool(self.counters)

    @classmethod
    def of_file(
        cls,
        kind: ValueKind,
        slices: Mapping[CounterKey, tuple[SpillSlice, ...]],
        records: pl.Series,
        dispatches: pl.Series,
    ) -> "Samples":
        """Describe one file's values. The `records` ascend, and `dispatches` has one for each."""
        numbering = pl.DataFrame({"record": records, "dispatch": dispatches}).cast(pl.UInt32)
        names = frozenset(name for key in slices for name in key.recorded_names)
        return cls((FileValues(kind, slices, numbering.rechunk()),), names)

    @classmethod
    def concat(cls, parts: Iterable["Samples"]) -> "Samples":
        """Combine samples. Processes that share a file are merged, so that it is read once."""
        same_values: dict[object, list[FileValues]] = {}
        names: set[str] = set()
        for part in parts:
            names |= part.counters
            for file in part.files:
                same_values.setdefault(frozenset(file.slices.items()), []).append(file)
        files = []
        for first, *others in same_values.values():
            numbering = pl.concat(file.numbering for file in (first, *others))
            files.append(replace(first, numbering=numbering.sort("record")) if others else first)
        return cls(tuple(files), frozenset(names))

    def renumber(self, old: pl.Series, new: pl.Series) -> "Samples":
        """Give each dispatch in `old` the number beside it in `new`, and drop the others."""
        if not isinstance(highest := old.max(), int):
            return Samples()
        lookup = pl.Series(dtype=pl.UInt32).clear(highest + 1).scatter(old, new.cast(pl.UInt32))
        dispatch = pl.lit(lookup).gather("dispatch", null_on_oob=True)
        files = (
            replace(file, numbering=file.numbering.with_columns(dispatch=dispatch).drop_nulls())
            for file in self.files
        )
        return replace(self, files=tuple(files))

    def rename(self, new_key: Callable[[CounterKey], CounterKey | None]) -> "Samples":
        """Store each counter under a new key, or drop it if that is None."""
        files = (replace(file, slices=rekey(file.slices, new_key)) for file in self.files)
        return replace(self, files=tuple(files))

    def filter(self, is_wanted: Callable[[CounterKey], bool]) -> "Samples":
        return self.rename(lambda key: key if is_wanted(key) else None)
