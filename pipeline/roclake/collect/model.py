"""What every reader returns: the records of one process in one pass."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import polars as pl

from roclake.agents import Agent
from roclake.collect.sources.source import Source
from roclake.collect.spill.pc_samples import PcSamples
from roclake.collect.spill.rows import Span, SpilledRows, hull, span_of
from roclake.collect.spill.samples import SpilledSamples
from roclake.lake.tables.instructions import INSTRUCTION_STATS
from roclake.lake.tables.raw import DISPATCHES
from roclake.lake.tables.schema import Table
from roclake.metrics.definitions.definition import Definition
from roclake.metrics.language.dimensions import Extents

AGENT_COLUMNS = ("agent", "source_agent", "destination_agent")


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
    is_one_of_several_ranks: bool = False
    """True if the file itself says so. Then it belongs with the other ranks of its folder."""
    world_size: int | None = None
    job_id: str | None = None
    visible_devices: str | None = None
    command: str | None = None
    rocm_version: str | None = None
    recorded_at: datetime | None = None
    """The date that the recording gives apart from its timestamps."""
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
    events: dict[Table, SpilledRows] = field(default_factory=dict)
    """An API call's `parent` is still a correlation id here."""
    pc_samples: PcSamples = field(default_factory=PcSamples)
    instruction_stats: pl.DataFrame = field(default_factory=INSTRUCTION_STATS.empty().clone)

    @property
    def counters(self) -> frozenset[str]:
        return self.samples.counters

    @property
    def record_count(self) -> int:
        others = self.dispatches.height + self.instruction_stats.height + self.pc_samples.count
        return others + sum(rows.count for rows in self.events.values())

    @property
    def span(self) -> Span | None:
        """The first and last time at which the process is known to have been running."""
        events = (rows.span for rows in self.events.values())
        return hull(span_of(self.dispatches), *events, self.lifetime) or self.pc_samples.span

    def add_events(self, table: Table, rows: pl.DataFrame | SpilledRows) -> None:
        """Add rows with some of the table's columns, or the events of another capture."""
        own = self.events.setdefault(table, SpilledRows(self.sources[0].context.scratch))
        if isinstance(rows, SpilledRows):
            own.extend(rows)
        else:
            own.append(table.conform(rows))

    def scan(self, table: Table) -> pl.LazyFrame:
        """Return the capture's rows of the dispatches table, or of a table of events."""
        if table is DISPATCHES:
            return self.dispatches.lazy()
        return self.events[table].scan() if table in self.events else table.empty().lazy()

    def values(self, *columns: str) -> set[Any]:
        """Return the distinct known values of these columns, in all the tables that have them."""
        found = (
            self.scan(table).select(pl.col(name).unique().drop_nulls()).collect(engine="streaming")
            for table in (DISPATCHES, *self.events)
            for name in columns
            if name in table.schema
        )
        return {value for rows in found for value in rows.to_series()}


def is_increasing(numbers: pl.Series) -> bool:
    """Return whether each number exceeds the one before, which is a fast proof that all differ."""
    return not numbers.has_nulls() and (numbers.slice(1) > numbers.head(-1)).all()


def distinct(rows: pl.DataFrame, column: str) -> pl.Series:
    """Return a column's distinct values. `rows[column]` would materialise a constant column."""
    return rows.select(pl.col(column).unique()).to_series()


def time_between(one: Capture, other: Capture) -> int | None:
    """Return the nanoseconds between captures: 0 if they overlap, or None if one has no times."""
    if (first := one.span) and (second := other.span):
        return max(0, first[0] - second[1], second[0] - first[1])
    return None
