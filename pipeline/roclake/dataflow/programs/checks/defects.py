"""Defines the defects that the checks find, before they are written as findings."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

import polars as pl

from roclake.dataflow.graph import Record
from roclake.dataflow.programs.memory.address_space import Buffer


class DefectKind(StrEnum):
    """The values of `rule` in the findings table, most serious first."""

    RACE = "data_race"
    USE_AFTER_FREE = "use_after_free"
    DOUBLE_FREE = "double_free"
    UNWRITTEN_READ = "read_never_written"
    NEVER_FREED = "never_freed"
    OVERWRITTEN = "overwritten_unread"
    HELD_IDLE = "held_after_last_use"


class MemoryAccess(Record):
    """An access to the addresses from `start` to `stop`, by the call at index `row`."""

    row: int
    node_row: int
    """The call that added the graph node, if `row` launched a graph. Otherwise it equals `row`."""
    start: int
    stop: int
    action: Literal["transfer", "allocate", "free"] = "transfer"


@dataclass(slots=True)
class Defect:
    rule: DefectKind
    buffer: Buffer | None
    row: int | None
    other_row: int | None = None
    access: MemoryAccess | None = None
    other_access: MemoryAccess | None = None
    amount: int = 0
    """The bytes never written, the nanoseconds idle, or the number of buffers never freed."""
    occurrences: int = 1

    def functions(self, by_row: pl.Series) -> list[str]:
        """Return the sorted names of the functions that it involves."""
        return sorted(by_row[row] for row in (self.row, self.other_row) if row is not None)


class DefectSet:
    """Keeps the first defect for each rule, buffer and pair of functions, and counts repeats."""

    def __init__(self, functions: pl.Series) -> None:
        self.kept: dict[tuple[object, ...], Defect] = {}
        self._functions = functions

    def add(self, defect: Defect) -> None:
        key = (defect.rule, defect.buffer, *defect.functions(self._functions))
        if (kept := self.kept.setdefault(key, defect)) is not defect:
            first = self.kept[key] = min(kept, defect, key=lambda each: each.row or 0)
            first.occurrences = kept.occurrences + defect.occurrences
