"""What a check found, and the warning that names its dispatches."""

from dataclasses import dataclass

import polars as pl

from roclake.analyze.checks.physics.totals import KEYS
from roclake.analyze.plan.metadata import RunMetadata
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.text import clipped, counted, listing

_NAMED = 8


@dataclass(frozen=True)
class Fault:
    """The dispatches on which some values cannot be true, for one cause."""

    code: Code
    what: str
    """A sentence that can be followed by "on 2 dispatches"."""
    rows: pl.DataFrame
    """It has `dispatch` and `pass_index`, and the columns that `detail` names."""
    detail: str
    """A format string that gives the figures of one row."""
    counters: tuple[str, ...] = ()
    """The hardware counters whose values are impossible."""
    spoils_times: bool = False
    """Whether the dispatch's times may be what is wrong, so that they are left out too."""

    def note(self, metadata: RunMetadata, notes: Diagnostics) -> None:
        rows = self.rows.sort(KEYS).unique("dispatch", keep="first", maintain_order=True)
        first = rows.head(_NAMED)
        wanted = pl.col("dispatch").is_in(first["dispatch"].implode())
        names = metadata.read_dispatches(
            lambda all_rows: all_rows.filter(wanted).select(*KEYS, "dispatch_id", "kernel_name")
        )
        example, *others = first.join(names, on=KEYS, how="left", maintain_order="left").to_dicts()
        where = f"{_name(example)} of {clipped(example['kernel_name'] or '', 50)}"
        if metadata.passes.height > 1:
            where += f" in pass {metadata.pass_name(example['pass_index'])}"
        message = (
            f"{self.what} on {counted(rows.height, 'dispatch')}, which kernel values leave out: on "
            f"{where}, {self.detail.format_map(example)}"
        )
        if others:
            more = f" and {rows.height - _NAMED:,} more" if rows.height > _NAMED else ""
            message += f"; the others are {listing(map(_name, others), _NAMED)}{more}"
        notes.add(self.code, message, rows.height)


def _name(row: dict[str, object]) -> str:
    """Give the profiler's number, and ours too where they differ."""
    key, own = row["dispatch"], row["dispatch_id"]
    if own is None:
        return f"dispatch {key}"
    return f"dispatch_id {own}" + ("" if key == own else f" (dispatch {key})")
