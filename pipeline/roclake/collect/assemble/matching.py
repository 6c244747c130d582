"""Matches dispatches across passes, so that a kernel launch has the same key in each."""

from collections.abc import Iterable, Sequence

import polars as pl

from roclake.collect.assemble.grouping.runs import Pass
from roclake.collect.assemble.kernel_names import plain_names
from roclake.collect.assemble.tables.run_agents import RunAgents
from roclake.collect.model import Capture, distinct, is_increasing
from roclake.lake.diagnostics import Diagnostics
from roclake.lake.tables.raw import DISPATCHES, PROCESS_STRIDE

_IDENTITY = ["agent", "kernel_name", "grid_size", "workgroup_size"]


def number_processes(passes: Sequence[Pass]) -> dict[Capture, int]:
    """Return a number for each capture's process that is the same in every pass.

    Pids change from pass to pass, so a process is identified by its rank, or else by the order in
    which the processes started.
    """
    identities: dict[Capture, tuple[bool, bool, int, str, str, int]] = {}
    for each in passes:
        taken: dict[tuple[bool, bool, int, str, str], int] = {}
        # Without timestamps, pid order is the best guess at start order.
        for capture in sorted(each.processes, key=lambda c: (c.span or (0, 0), c.pid or 0)):
            is_ranked = capture.rank is not None
            kind = (
                capture.dispatches.is_empty(),
                not is_ranked,
                capture.rank or 0,
                "" if is_ranked else capture.host or "",
                # A workload's processes have no ranks and race to start, but keep their GPUs.
                " ".join(capture.agents) if capture.is_whole_run and capture.guid else "",
            )
            taken[kind] = taken.get(kind, -1) + 1
            identities[capture] = (*kind, taken[kind])
    numbers = {identity: number for number, identity in enumerate(sorted(set(identities.values())))}
    return {capture: numbers[identities[capture]] for each in passes for capture in each.processes}


class DispatchKeys:
    """Assigns the `dispatch` keys of one run, for both import and live collection.

    Two dispatches of a process match if they have the same agent, kernel, grid size and workgroup
    size, and are the same occurrence of that combination within their passes.
    """

    def __init__(self, stored: pl.DataFrame | None = None) -> None:
        """`stored` holds the dispatches of earlier passes, if some already have their keys."""
        self._known: dict[int, pl.DataFrame] = {}
        for (process,), rows in () if stored is None else stored.group_by("process"):
            self._known[process] = rows.select(*_IDENTITY, "dispatch").unique().sort("dispatch")

    @property
    def count(self) -> int:
        """The number of distinct dispatches seen so far."""
        return sum(known.height for known in self._known.values())

    def assign(self, dispatches: pl.DataFrame, process: int) -> pl.Series:
        """Return the keys of one process's dispatches in one pass, given in launch order."""
        rows, known = dispatches.select(_IDENTITY), self._known.get(process)
        if known is None or known.is_empty():
            keys = pl.int_range(rows.height, eager=True) + process * PROCESS_STRIDE
            self._known[process] = rows.with_columns(dispatch=keys)
            return keys
        if known.select(_IDENTITY).equals(rows):
            return known["dispatch"]
        occurrence = pl.int_range(pl.len()).over(_IDENTITY).alias("occurrence")
        matched = rows.with_columns(occurrence).join(
            known.with_columns(occurrence),
            on=[*_IDENTITY, "occurrence"],
            how="left",
            nulls_equal=True,
            maintain_order="left",
        )["dispatch"]
        is_new = matched.is_null()
        keys = matched.zip_with(~is_new, is_new.cum_sum().cast(pl.Int64) + known["dispatch"][-1])
        self._known[process] = pl.concat([known, rows.with_columns(dispatch=keys).filter(is_new)])
        return keys


class Matcher:
    """Turns each capture's dispatches into rows of the run's dispatches table."""

    def __init__(self, captures: Iterable[Capture], agents: RunAgents, notes: Diagnostics) -> None:
        names = pl.concat(distinct(capture.dispatches, "kernel_name") for capture in captures)
        plain = plain_names(names.unique(), notes)
        self._names = {name: new for name, new in plain.items() if new != name}
        self._agents = agents
        self._keys = DispatchKeys()
        self._matched: dict[tuple[int, int], pl.DataFrame] = {}

    @property
    def count(self) -> int:
        """The number of distinct dispatches seen so far."""
        return self._keys.count

    def match(self, capture: Capture, pass_index: int, process: int) -> pl.DataFrame:
        """Return the capture's dispatches, with an extra column `row` for its own numbering."""
        # The passes of a merged table share one frame, so it is matched only once.
        key = id(capture.dispatches), process
        if key not in self._matched:
            self._matched[key] = self._numbered(capture, process)
        return self._matched[key].with_columns(pass_index=pl.lit(pass_index, pl.Int32))

    def _numbered(self, capture: Capture, process: int) -> pl.DataFrame:
        rows, start, end = capture.dispatches, pl.col("start_ns"), pl.col("end_ns")
        if not is_increasing(rows["dispatch_id"]):
            rows = rows.sort("dispatch_id", "dispatch")
        rows = rows.with_columns(
            pl.col("agent").replace(self._agents.keys_of(capture)),
            pl.col("pid").fill_null(pl.lit(capture.pid, pl.Int64)),
            pl.col("kernel_name").replace(self._names),
            *(_total_size(size) for size in ("grid", "workgroup")),
            process=pl.lit(process, pl.Int32),
            host=pl.lit(capture.host, pl.String),
            rank=pl.lit(capture.rank, DISPATCHES.schema["rank"]),
            # A start time of 0 means that the clock was not read.
            duration_ns=pl.when((end > start) & ((start > 0) | (end < 10**9))).then(end - start),
            row="dispatch",
        )
        keys = self._keys.assign(rows, process)
        rows = rows.with_columns(dispatch=keys)
        return rows if keys.is_sorted() else rows.sort("dispatch")


def _total_size(size: str) -> pl.Expr:
    x, y, z = (pl.col(f"{size}_{axis}") for axis in "xyz")
    return pl.col(f"{size}_size").fill_null(x * y * z)
