"""The types that the breakdown's sections are built with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from roclake.lake.reading import Run
from roclake.lake.tables.breakdown import TIME_BREAKDOWN
from roclake.report.display_units import DisplayUnits

Row = Mapping[str, Any]
# A table of GPUs shows a whole node, however small --top is.
GPUS_PER_NODE = 8


@dataclass
class Section:
    """A table whose first heading is its title, and sentences that follow it."""

    headings: Sequence[str]
    rows: list[list[str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    text_columns: frozenset[str] = frozenset()
    """The headings of the columns that are not numbers, apart from the first."""

    def without_blank_columns(self) -> "Section":
        kept = [n for n, _ in enumerate(self.headings) if any(r[n] != "-" for r in self.rows)]
        rows = [[row[n] for n in kept] for row in self.rows]
        return Section([self.headings[n] for n in kept], rows, self.notes, self.text_columns)


@dataclass(frozen=True)
class View:
    """An analysed run, and how much of it to show."""

    run: Run
    display: DisplayUnits
    top: int

    @cached_property
    def times(self) -> pl.DataFrame:
        return self.run.read(TIME_BREAKDOWN)

    def time(self, nanoseconds: float | None) -> str:
        return self.display.text(nanoseconds, "ns")

    @property
    def sum_suffix(self) -> str:
        """The words that a heading gets if its figures are summed over several GPUs."""
        return f", sum of {self.times.height:,} GPUs" * (self.times.height > 1)

    def gpu_label(self, row: Row) -> str:
        """Name a rank's GPU, and its host only if there are several."""
        host, _, gpu = row["agent"].rpartition("/")
        rank = None if row["rank"] is None else f"rank {row['rank']}"
        is_needed = self._has_several_hosts and host != f"rank{row['rank']}"
        return ", ".join(filter(None, (rank, row["agent"] if is_needed else gpu)))

    def first_rows(
        self, rows: pl.DataFrame, section: Section, table: str, at_least: int = 0
    ) -> list[dict[str, Any]]:
        """Return the rows to show, and add a note that says where the others are."""
        shown = max(self.top, at_least)
        if (hidden := rows.height - shown) > 0:
            section.notes.append(f"and {hidden:,} more in the {table} table")
        return rows.head(shown).to_dicts()

    @cached_property
    def _has_several_hosts(self) -> bool:
        return len({agent.rpartition("/")[0] for agent in self.times["agent"]}) > 1


def share(part: float | None, whole: float | None) -> str:
    return "-" if part is None or not whole else f"{100 * part / whole:.1f}%"
