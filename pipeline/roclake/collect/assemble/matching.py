"""Giving a launch one key in every pass: by identity, never by its place in a file."""

from collections.abc import Iterable, Sequence

import polars as pl

from roclake.collect.assemble.grouping import Pass
from roclake.collect.assemble.kernel_names import plain_names
from roclake.collect.assemble.run_agents import RunAgents
from roclake.collect.model import Capture, distinct, rises
from roclake.lake.tables.raw import DISPATCHES, PROCESS_STRIDE

_IDENTITY = ["agent", "kernel_name", "grid_size", "workgroup_size"]


def number_processes(passes: Sequence[Pass]) -> dict[Capture, int]:
    """A process is the same in each pass by its rank, else its start order. Pids change."""
    identities: dict[Capture, tuple[bool, bool, int, str, int]] = {}
    for each in passes:
        taken: dict[tuple[bool, bool, int, str], int] = {}
        # Without times, the order of the pids is the nearest thing to the order of the starts.
        for capture in sorted(each.processes, key=lambda c: (c.span or (0, 0), c.pid or 0)):
            is_ranked = capture.rank is not None
            kind = (
                capture.dispatches.is_empty(),
                not is_ranked,
                capture.rank or 0,
                "" if is_ranked else capture.host or "",
            )
            taken[kind] = taken.get(kind, -1) + 1
            identities[capture] = (*kind, taken[kind])
    numbers = {identity: number for number, identity in enumerate(sorted(set(identities.values())))}
    return {capture: numbers[identity] for capture, identity in identities.items()}


class Matcher:
    """Is shown the captures pass by pass, and numbers each launch where it is first seen."""

    def __init__(self, captures: Iterable[Capture], agents: RunAgents) -> None:
        names = pl.concat(distinct(capture.dispatches, "kernel_name") for capture in captures)
        plain = plain_names(names.unique())
        self._names = {name: new for name, new in plain.items() if new != name}
        self._agents = agents
        self._launches: dict[int, pl.DataFrame] = {}
        self._matched: dict[tuple[int, int], pl.DataFrame] = {}

    @property
    def count(self) -> int:
        """Of the distinct launches so far."""
        return sum(launches.height for launches in self._launches.values())

    def match(self, capture: Capture, pass_index: int, process: int) -> pl.DataFrame:
        """Rows of the dispatches table, with a further column `row`: the capture's own number."""
        # The passes of a joined table share their rows, and so their memory.
        key = id(capture.dispatches), process
        if key not in self._matched:
            self._matched[key] = self._numbered(capture, process)
        return self._matched[key].with_columns(pass_index=pl.lit(pass_index, pl.Int32))

    def _numbered(self, capture: Capture, process: int) -> pl.DataFrame:
        rows, start, end = capture.dispatches, pl.col("start_ns"), pl.col("end_ns")
        if not rises(rows["dispatch_id"]):
            rows = rows.sort("dispatch_id", "dispatch")
        rows = rows.with_columns(
            pl.col("agent").replace(self._agents.keys_of(capture)),
            pl.col("pid").fill_null(pl.lit(capture.pid, pl.Int64)),
            pl.col("kernel_name").replace(self._names),
            *(_product(size) for size in ("grid", "workgroup")),
            process=pl.lit(process, pl.Int32),
            host=pl.lit(capture.host, pl.String),
            rank=pl.lit(capture.rank, DISPATCHES.schema["rank"]),
            # A start of 0 is a clock that was not read.
            duration_ns=pl.when((end > start) & ((start > 0) | (end < 10**9))).then(end - start),
            row="dispatch",
        )
        keys = self._sequence(rows.select(_IDENTITY), process) + process * PROCESS_STRIDE
        rows = rows.with_columns(dispatch=keys)
        return rows if keys.is_sorted() else rows.sort("dispatch")

    def _sequence(self, launches: pl.DataFrame, process: int) -> pl.Series:
        known = self._launches.setdefault(process, launches)
        if known is launches or known.equals(launches):
            return pl.int_range(launches.height, eager=True)
        occurrence = pl.int_range(pl.len()).over(_IDENTITY).alias("occurrence")
        sequence = launches.with_columns(occurrence).join(
            known.with_columns(occurrence, sequence=pl.int_range(pl.len())),
            on=[*_IDENTITY, "occurrence"],
            how="left",
            nulls_equal=True,
            maintain_order="left",
        )["sequence"]
        is_new = sequence.is_null()
        self._launches[process] = pl.concat([known, launches.filter(is_new)])
        return sequence.zip_with(~is_new, is_new.cum_sum().cast(pl.Int64) + (known.height - 1))


def _product(size: str) -> pl.Expr:
    x, y, z = (pl.col(f"{size}_{axis}") for axis in "xyz")
    return pl.col(f"{size}_size").fill_null(x * y * z)
