"""Adding one finished pass of the profiler to a live run."""

from pathlib import Path

import polars as pl

from roclake.collect.importer import ImportSettings, stage
from roclake.collect.live.live_run import LiveRun
from roclake.lake.diagnostics import Code
from roclake.lake.reading import Run
from roclake.lake.storage.store import Store
from roclake.lake.tables import events as event_tables
from roclake.lake.tables import raw as raw_tables
from roclake.lake.tables.agent_rows import agents_of
from roclake.lake.tables.analysed import DIAGNOSTICS
from roclake.lake.tables.raw import PROCESS_STRIDE
from roclake.text import counted, listing

_IDENTITY = ["process", "agent", "kernel_name", "grid_size", "workgroup_size", "occurrence"]
_EVENTS = (
    event_tables.API_CALLS,
    event_tables.MEMORY_COPIES,
    event_tables.MEMORY_ALLOCATIONS,
    event_tables.MARKERS,
)
_PLACE = ["pass_index", "process"]


def import_pass(live: LiveRun, index: int, folder: Path, requested: tuple[str, ...]) -> bool:
    """Read the folder as any recording, then renumber it into the run. True where it was whole."""
    nowhere = Store(folder.with_name("no-lake"))
    with stage([folder], nowhere, ImportSettings(run="pass", salvage=True)) as (staged,):
        _Renumbering(live, index, staged.run).write(requested)
        return bool(staged.run.row["complete"])


class _Renumbering:
    def __init__(self, live: LiveRun, index: int, run: Run) -> None:
        self._live, self._index, self._run = live, index, run
        self._agents: dict[str, str] = {}
        agents = agents_of(run.read(raw_tables.AGENTS))
        for host in {agent.host for agent in agents.values()}:
            own = {key: agent for key, agent in agents.items() if agent.host == host}
            self._agents |= zip(own, live.add_agents(own.values()), strict=True)
        # Those that launched kernels come first, in the order of their starts.
        processes = run.read(raw_tables.PROCESSES).sort("process", "pass_index")
        numbers = [
            live.process(index, row["pid"], row["host"], (row["pass_index"], row["process"]))
            for row in processes.iter_rows(named=True)
        ]
        self._processes = processes.select(*_PLACE, number=pl.Series(numbers, dtype=pl.Int32))
        calls = self._placed(run.read(event_tables.API_CALLS, ["call", *_PLACE])).sort(
            "process", "call"
        )
        firsts = {
            p: live.take_calls(index, p, n) for p, n in calls.group_by("process").len().iter_rows()
        }
        first = pl.col("process").replace_strict(firsts, default=None, return_dtype=pl.Int64)
        self._calls = calls.select("call", key=first + pl.int_range(pl.len()).over("process"))

    def write(self, requested: tuple[str, ...]) -> None:
        """Whatever refers to something is written after it, so a kill leaves a readable run."""
        live, run = self._live, self._run
        recorded = run.read(raw_tables.DISPATCHES)
        dispatches = self._matched(self._renumbered(recorded.with_columns(old_pass="pass_index")))
        keys = dispatches.select("key", "dispatch", pass_index="old_pass")
        live.publish()
        for table in _EVENTS:
            if (rows := run.read(table)).height:
                live.append(table, [self._renumbered(rows)])
        samples = (
            group.join(keys, on=["pass_index", "dispatch"], maintain_order="left")
            .with_columns(dispatch="key", pass_index=self._index)
            .drop("key")
            for group in run.row_groups(raw_tables.COUNTER_SAMPLES)
        )
        live.append(raw_tables.COUNTER_SAMPLES, samples)
        dispatches = dispatches.with_columns(dispatch="key", rank=pl.lit(live.job.rank))
        live.append(raw_tables.DISPATCHES, [dispatches.drop("key", "old_pass").sort("dispatch")])
        counters = run.read(raw_tables.COUNTERS).with_columns(
            pl.col("agent").replace(self._agents), pass_index=self._index
        )
        self._note(counters, requested, dispatches.height)
        live.share.counters += counters.to_dicts()
        highest = dispatches.group_by("process").agg(pl.max("dispatch") % PROCESS_STRIDE + 1)
        for process, count in highest.iter_rows():
            live.share.dispatches[process] = max(count, live.share.dispatches[process])
        archs = (live.share.agents[key].arch for key in dispatches["agent"].unique())
        live.share.archs = sorted({*live.share.archs, *filter(None, archs)})
        live.publish()

    def _placed(self, rows: pl.DataFrame) -> pl.DataFrame:
        placed = rows.join(self._processes, on=_PLACE, maintain_order="left")
        return placed.with_columns(process="number", pass_index=self._index).drop("number")

    def _renumbered(self, rows: pl.DataFrame) -> pl.DataFrame:
        old, new = self._calls["call"], self._calls["key"]
        return self._placed(rows).with_columns(
            *(
                pl.col(name).replace(self._agents)
                for name in rows.columns
                if name.endswith("agent")
            ),
            *(
                pl.col(name).replace_strict(old, new, default=None, return_dtype=pl.Int64)
                for name in ("call", "parent")
                if name in rows
            ),
        )

    def _matched(self, dispatches: pl.DataFrame) -> pl.DataFrame:
        """Add `key`: that of the same launch in this slot's earlier passes, or a new one."""
        live, table = self._live, raw_tables.DISPATCHES
        stored = Run(live.store, live.id)
        own = [name for name in stored.names(table) if name.startswith(live.file_prefix)]
        earlier = stored.scan_files(table, own).collect() if own else table.empty()
        known = _with_occurrence(earlier).select(*_IDENTITY, key="dispatch").unique()
        rows = _with_occurrence(dispatches).join(
            known, on=_IDENTITY, how="left", nulls_equal=True, maintain_order="left"
        )
        is_new = pl.col("key").is_null()
        if unmatched := (rows["key"].null_count() + known.height - rows["key"].count()) * (
            earlier.height > 0
        ):
            message = (
                f"pmc_{self._index + 1} and the passes before it differ by "
                f"{counted(unmatched, 'dispatch')}"
            )
            live.notes.add(Code.UNMATCHED_DISPATCHES, message, unmatched)
        last = dict(known.group_by("process").agg(pl.max("key")).iter_rows())
        before_first = pl.col("process").cast(pl.Int64) * PROCESS_STRIDE - 1
        taken = pl.col("process").replace_strict(last, default=before_first, return_dtype=pl.Int64)
        return rows.with_columns(
            pl.col("key").fill_null(taken + is_new.cum_sum().over("process"))
        ).drop("occurrence")

    def _note(self, counters: pl.DataFrame, requested: tuple[str, ...], dispatches: int) -> None:
        notes, name = self._live.notes, f"pmc_{self._index + 1}"
        for row in self._run.read(DIAGNOSTICS).iter_rows(named=True):
            code = Code[row["code"].upper()]
            if code in (Code.EMPTY_CAPTURE, Code.NO_KERNELS):
                notes.add(code, "the program launched no kernel")
            elif code is not Code.FILE_PASSED_OVER:
                notes.add(code, row["message"], row["count"])
        absent = [counter for counter in requested if counter not in set(counters["counter"])]
        if absent and dispatches:
            cause = (
                ""
                if counters.height
                else " (no dispatch was measured: check --kernel and --dispatch)"
            )
            notes.add(
                Code.COUNTER_ABSENT,
                f"{name}: asked for and not recorded: {listing(absent, 20)}{cause}",
                len(absent),
            )


def _with_occurrence(dispatches: pl.DataFrame) -> pl.DataFrame:
    ordered = dispatches.sort("pass_index", "process", "dispatch_id", "dispatch")
    return ordered.with_columns(
        occurrence=pl.int_range(pl.len()).over("pass_index", *_IDENTITY[:-1])
    )
