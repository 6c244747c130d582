"""What every reader returns: the records of one process in one pass."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from roclake.agents import Agent
from roclake.collect.assemble.pc_samples import PcSamples
from roclake.collect.assemble.samples import SpilledSamples
from roclake.collect.sources.source import Source
from roclake.lake.tables.instructions import INSTRUCTION_STATS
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
    extents_are_exact: bool = True
    """False if the file gives each dimension one size for all counters, which may not fit."""


@dataclass(eq=False, kw_only=True)
class Capture:
    """The records of one process in one pass, with the process's own numbers and agent names."""

    format: str
    sources: list[Source]
    """The files that were read. The first is the main one."""
    prefix: str = ""
    """The part of the file names that tells processes or runs apart."""
    pass_name: str | None = None
    """The name of the pass, if the same files hold several passes."""
    is_whole_run: bool = False
    """True if all captures from this folder belong to one run."""
    merged: bool = False
    """True if the counters may come from several passes that the file does not tell apart."""
    requested: list[str] = field(default_factory=list)

    host: str | None = None
    pid: int | None = None
    guid: str | None = None
    """rocpd's id for the process. Unlike a pid, it is unique across hosts."""
    rank: int | None = None
    rank_variables: Mapping[str, int] | None = None
    """What each source says the rank is, with the likeliest first. Grouping chooses one."""
    job_id: str | None = None
    visible_devices: str | None = None
    command: str | None = None
    rocm_version: str | None = None
    lifetime: tuple[int, int] | None = None

    agents: dict[str, Agent] = field(default_factory=dict)
    """The keys are the values of the agent columns in `dispatches` and `events`."""
    dispatches: pl.DataFrame = field(default_factory=DISPATCHES.empty().clone)
    """`dispatch` is unique within the capture, and small enough to index an array."""
    traced_ids: pl.Series | None = None
    """The ids of the dispatches in the kernel trace of a JSON file, or None if it has none."""
    samples: SpilledSamples = field(default_factory=SpilledSamples)
    """Samples whose dispatch is not in `dispatches` belong to another capture."""
    per_instance: bool = False
    counter_info: dict[tuple[str, str], CounterInfo] = field(default_factory=dict)
    """The keys are pairs of an agent and a counter."""
    channels: dict[str, list[int]] = field(default_factory=dict)
    """The positions of each counter that was recorded as channels, X[i]."""
    definitions: list[Definition] = field(default_factory=list)
    replays: Mapping[int, "Capture"] = field(default_factory=dict)
    """A reader keeps the dispatches and samples of each kernel replay here until it splits them."""
    events: dict[Table, pl.DataFrame] = field(default_factory=dict)
    """An API call's `parent` is still a correlation id here."""
    pc_samples: PcSamples = field(default_factory=PcSamples)
    instruction_stats: pl.DataFrame = field(default_factory=INSTRUCTION_STATS.empty().clone)

    @property
    def counters(self) -> frozenset[str]:
        return self.samples.counters

    @property
    def record_count(self) -> int:
        frames = (self.dispatches, self.instruction_stats, *self.events.values())
        return self.pc_samples.count + sum(frame.height for frame in frames)

    @property
    def span(self) -> tuple[int, int] | None:
        """The first and last time at which the process is known to have been running."""
        frames = [f for f in (self.dispatches, *self.events.values()) if "start_ns" in f.columns]
        times = [
            time
            for frame in frames
            for column in (frame["start_ns"], frame["end_ns"])
            for time in (_least_above_zero(column), column.max())
            if isinstance(time, int) and time > 0
        ]
        times += self.lifetime or ()
        return (min(times), max(times)) if times else self.pc_samples.span

    def add_events(self, table: Table, columns: Mapping[str, object] | pl.DataFrame) -> None:
        frame = columns if isinstance(columns, pl.DataFrame) else pl.DataFrame(dict(columns))
        earlier = [self.events[table]] if table in self.events else []
        self.events[table] = pl.concat([*earlier, table.conform(frame)])


def is_increasing(numbers: pl.Series) -> bool:
    """Return whether each number exceeds the one before, which is a fast proof that all differ."""
    return not numbers.has_nulls() and (numbers.slice(1) > numbers.head(-1)).all()


def distinct(rows: pl.DataFrame, column: str) -> pl.Series:
    """Return a column's distinct values. `rows[column]` would materialise a constant column."""
    return rows.select(pl.col(column).unique()).to_series()


def _least_above_zero(times: pl.Series) -> object:
    least = times.min()
    return times.filter(times > 0).min() if isinstance(least, int) and least <= 0 else least


def time_between(one: Capture, other: Capture) -> int | None:
    """Return the nanoseconds between captures: 0 if they overlap, or None if one has no times."""
    if (first := one.span) and (second := other.span):
        return max(0, first[0] - second[1], second[0] - first[1])
    return None
