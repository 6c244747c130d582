"""What is found wrong with a program, before it is put into words."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from roclake.dataflow.graph import Record
from roclake.dataflow.programs.memory import Buffer


class Rule(StrEnum):
    """The gravest first."""

    RACE = "data_race"
    USE_AFTER_FREE = "use_after_free"
    DOUBLE_FREE = "double_free"
    UNWRITTEN_READ = "read_never_written"
    NEVER_FREED = "never_freed"
    OVERWRITTEN = "overwritten_unread"
    HELD_IDLE = "held_after_last_use"


@dataclass(slots=True)
class Touch(Record):
    row: int
    node_row: int
    """Differs from `row` in the launch of a graph."""
    start: int
    stop: int
    act: Literal["transfer", "allocate", "free"] = "transfer"


@dataclass(slots=True)
class Fault:
    rule: Rule
    buffer: Buffer | None
    row: int | None
    other_row: int | None = None
    touch: Touch | None = None
    other_touch: Touch | None = None
    amount: int = 0
    """Bytes never written, nanoseconds idle, or buffers left."""
    occurrences: int = 1


class Faults:
    """Keeps the first of those with one rule, buffer and pair of functions, and counts them."""

    def __init__(self, functions: list[str]) -> None:
        self.kept: dict[tuple[object, ...], Fault] = {}
        self._functions = functions

    def add(self, fault: Fault) -> None:
        rows = (row for row in (fault.row, fault.other_row) if row is not None)
        key = (fault.rule, fault.buffer, *sorted(self._functions[row] for row in rows))
        if (kept := self.kept.setdefault(key, fault)) is not fault:
            first = self.kept[key] = min(kept, fault, key=lambda each: each.row or 0)
            first.occurrences = kept.occurrences + fault.occurrences
