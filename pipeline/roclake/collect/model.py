"""What every reader makes: one process's records in one pass, in the process's own numbering."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from roclake.agents import Agent
from roclake.collect.samples.spill import Samples
from roclake.collect.sources.source import Source
from roclake.lake.tables.raw import DISPATCHES
from roclake.lake.tables.schema import Table
from roclake.metrics.definitions import Definition
from roclake.metrics.dimensions import Extents


@dataclass(frozen=True)
class CounterInfo:
    """What a recording says about one of its counters."""

    expression: str | None = None
    derived: bool = False
    extents: Extents | None = None
    extents_are_sure: bool = True
    """False where the file gives one size for a dimension, whatever the counter."""


@dataclass(eq=False, kw_only=True)
class Capture:
    format: str
    sources: list[Source]
    """The main one first."""
    prefix: str = ""
    """The part of the file names that tells processes or runs apart."""
    own_pass: str | None = None
    """Set where the files themselves hold several passes."""
    is_whole_run: bool = False
    """True where all that was read from its folder is one run."""
    merged: bool = False
    requested: list[str] = field(default_factory=list)

    host: str | None = None
    pid: int | None = None
    guid: str | None = None
    """rocpd's name for the process, which unlike its pid is unique among hosts."""
    rank: int | None = None
    job_id: str | None = None
    visible_devices: str | None = None
    command: str | None = None
    rocm_version: str | None = None
    lifetime: tuple[int, int] | None = None

    agents: dict[str, Agent] = field(default_factory=dict)
    """By the text that the agent columns below hold."""
    dispatches: pl.DataFrame = field(default_factory=DISPATCHES.empty().clone)
    """Here `dispatch` is unique in the capture, and not far above the count of dispatches."""
    samples: Samples = field(default_factory=Samples)
    """Those of a number that `dispatches` lacks are not the capture's."""
    per_instance: bool = False
    described: dict[tuple[str, str], CounterInfo] = field(default_factory=dict)
    """By agent and counter."""
    channels: dict[str, list[int]] = field(default_factory=dict)
    """The positions of each counter that came as X[i] columns."""
    definitions: list[Definition] = field(default_factory=list)
    replays: Mapping[int, "Capture"] = field(default_factory=dict)
    """While reading: the counters of each time that the profiler replayed the kernels."""
    events: dict[Table, pl.DataFrame] = field(default_factory=dict)
    """Here a call's `parent` is a correlation id."""

    @cached_property
    def counters(self) -> frozenset[str]:
        return self.samples.counters

    @property
    def record_count(self) -> int:
        return self.dispatches.height + sum(frame.height for frame in self.events.values())

    @property
    def span(self) -> tuple[int, int] | None:
        """When the process is known to have been running."""
        frames = [f for f in (self.dispatches, *self.events.values()) if "start_ns" in f.columns]
        times = [
            time
            for frame in frames
            for column in (frame["start_ns"], frame["end_ns"])
            for time in (_least_above_zero(column), column.max())
            if isinstance(time, int) and time > 0
        ]
        times += self.lifetime or ()
        return (min(times), max(times)) if times else None

    def add_events(self, table: Table, columns: Mapping[str, object] | pl.DataFrame) -> None:
        frame = columns if isinstance(columns, pl.DataFrame) else pl.DataFrame(dict(columns))
        earlier = [self.events[table]] if table in self.events else []
        self.events[table] = pl.concat([*earlier, table.conform(frame)])


def rises(numbers: pl.Series) -> bool:
    """Whether each is above the one before, which is far cheaper to see than that all differ."""
    return not numbers.has_nulls() and (numbers.slice(1) > numbers.head(-1)).all()


def distinct(rows: pl.DataFrame, column: str) -> pl.Series:
    """A column's values. Taken out as a series, a constant column would be spelt out for good."""
    return rows.select(pl.col(column).unique()).to_series()


def _least_above_zero(times: pl.Series) -> object:
    least = times.min()
    return times.filter(times > 0).min() if isinstance(least, int) and least <= 0 else least


def gap(one: Capture, other: Capture) -> int | None:
    """Nanoseconds between two captures: 0 where they overlap, None where one has no times."""
    if (first := one.span) and (second := other.span):
        return max(0, first[0] - second[1], second[0] - first[1])
    return None
