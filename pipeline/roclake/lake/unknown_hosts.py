"""Keeps apart the GPUs of processes whose host is unknown.

Such processes may have run on different machines, so the same GPU number does not mean the same
GPU, and their clocks cannot be compared.
"""

from collections.abc import Iterable, Mapping

import polars as pl

from roclake.lake.reading import Run, readable
from roclake.lake.tables.analysed import KERNEL_SUMMARY
from roclake.lake.tables.events import MEMORY_COPIES
from roclake.lake.tables.raw import AGENTS, COUNTERS, DISPATCHES, PROCESSES
from roclake.lake.tables.schema import Table

COPY_ENDS = ("source_agent", "destination_agent")
_AGENT_COLUMNS = {DISPATCHES: ("agent",), MEMORY_COPIES: COPY_ENDS}


def key_prefixes(
    uses: Iterable[tuple[int, object]], ranks: Mapping[int, int | None]
) -> dict[int, str]:
    """Return what stands for the host in the agent keys of each process, such as `rank3`.

    `uses` pairs each process of unknown host with the GPUs that it used. If no GPU appears under
    two processes, their keys already differ, and the result is empty.
    """
    pairs = set(uses)
    if len({gpu for _, gpu in pairs}) == len(pairs):
        return {}
    users = sorted({process for process, _ in pairs})
    if len({ranks[process] for process in users} - {None}) == len(users):
        return {process: f"rank{ranks[process]}" for process in users}
    return {process: f"process{process}" for process in users}


def with_separate_gpus(run: Run) -> Run:
    """Return the run with the agent keys that an import gives today.

    Earlier releases stored one GPU for all processes of unknown host. Raw tables never change, so
    the keys are corrected as they are read.
    """
    if run.row["processes"] < 2:
        return run
    unknown = run.read(PROCESSES).filter(pl.col("host").is_null())
    if unknown.is_empty():
        return run
    gpus = run.read(AGENTS).filter(pl.col("host").is_null(), type="GPU")
    with readable([run], [DISPATCHES, MEMORY_COPIES]):
        used = pl.concat(
            run.scan(table).select("process", agent=column).unique()
            for table, columns in _AGENT_COLUMNS.items()
            for column in columns
        ).collect()
    uses = used.unique().join(gpus, "agent", "semi").join(unknown, "process", "semi")
    prefixes = key_prefixes(uses.rows(), dict(unknown.select("process", "rank").rows()))
    if not prefixes:
        return run
    own_key = pl.format("{}/{}", pl.col("process").replace_strict(prefixes), "agent")
    return _SeparatedRun(run, uses.with_columns(own_key=own_key).sort("process", "agent"))


def as_analysed(run: Run) -> Run:
    """Return the run with the agent keys that its stored analysis has."""
    separated = with_separate_gpus(run)
    if separated is run or set(run.read(KERNEL_SUMMARY)["agent"]) <= set(run.read(AGENTS)["agent"]):
        return run
    return separated


class _SeparatedRun(Run):
    def __init__(self, run: Run, keys: pl.DataFrame) -> None:
        """`keys` has the `own_key` of each `process` and stored `agent`."""
        vars(self).update(vars(run))
        self._keys = keys.lazy()

    def scan(self, table: Table) -> pl.LazyFrame:
        rows = super().scan(table)
        if table is AGENTS:
            return self._relabelled(rows, self._keys.drop("process"), "agent")
        if table is COUNTERS:
            return self._counters(rows)
        for column in _AGENT_COLUMNS.get(table, ()):
            rows = self._relabelled(rows, self._keys.rename({"agent": column}), "process", column)
        return rows

    @staticmethod
    def _relabelled(rows: pl.LazyFrame, keys: pl.LazyFrame, *on: str) -> pl.LazyFrame:
        joined = rows.join(keys, on, "left", maintain_order="left_right")
        return joined.with_columns(pl.coalesce("own_key", on[-1]).alias(on[-1])).drop("own_key")

    def _counters(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Divide each count among the processes. One that was incomplete is so for each of them."""
        launches = super().scan(DISPATCHES).group_by("process", "agent")
        shares = launches.agg(own=pl.n_unique("dispatch")).join(self._keys, ["process", "agent"])
        shares = shares.with_columns(total=pl.sum("own").over("agent")).sort("process")
        count = pl.col("dispatches")
        share = (count * pl.col("own") // pl.col("total")).fill_null(count)
        return (
            self._relabelled(rows, shares, "agent")
            .with_columns(
                dispatches=share,
                samples=pl.col("samples") - (count - share) * pl.col("values_per_dispatch"),
            )
            .select(*COUNTERS.schema)
        )
