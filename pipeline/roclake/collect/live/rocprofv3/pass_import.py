"""Adds one finished rocprofv3 pass to a live run.

The importer reads the pass as a run of its own. This module then replaces that run's pass index,
process numbers, agent keys, call keys and dispatch keys with those of the live run.
"""

from pathlib import Path

import polars as pl

from roclake.collect.assemble.matching import DispatchKeys
from roclake.collect.importer import ImportSettings, stage
from roclake.collect.live.live_run import LiveRun
from roclake.lake.diagnostics import Code
from roclake.lake.reading import Run
from roclake.lake.storage.store import Store
from roclake.lake.tables import raw
from roclake.lake.tables.agent_rows import agents_of
from roclake.lake.tables.analysed import DIAGNOSTICS
from roclake.lake.tables.events import API_CALLS, MARKERS, MEMORY_ALLOCATIONS, MEMORY_COPIES
from roclake.text import counted, listing

_AGENT_COLUMNS = pl.selectors.matches("^(source_|destination_)?agent$")
_CALL_COLUMNS = pl.selectors.by_name("call", "parent", require_all=False)


def import_pass(live: LiveRun, index: int, folder: Path, requested: tuple[str, ...]) -> bool:
    """Store the rocprofv3 output in `folder` as a pass, and return whether it was complete."""
    empty_lake = Store(folder.with_name("no-lake"))
    with stage([folder], empty_lake, ImportSettings(run="pass", salvage=True)) as (staged,):
        _ImportedPass(live, index, staged.run).store(requested)
        return bool(staged.run.row["complete"])


class _ImportedPass:
    def __init__(self, live: LiveRun, index: int, run: Run) -> None:
        self._live, self._index, self._run = live, index, run
        self._agent_keys: dict[str, str] = {}
        agents = agents_of(run.read(raw.AGENTS))
        for host in {agent.host for agent in agents.values()}:
            on_host = {key: agent for key, agent in agents.items() if agent.host == host}
            self._agent_keys |= zip(on_host, live.add_agents(on_host.values()), strict=True)
        # The importer numbers the processes that launched kernels first, in start order.
        processes = run.read(raw.PROCESSES).sort("process", "pass_index")
        numbers = [
            live.process(index, row["pid"], row["host"], (row["pass_index"], row["process"]))
            for row in processes.iter_rows(named=True)
        ]
        self._processes = processes.select(
            "pass_index", "process", number=pl.Series(numbers, dtype=pl.Int32)
        )

    def store(self, requested: tuple[str, ...]) -> None:
        """Write each table after those that it refers to, so that a kill leaves a readable run."""
        live, run = self._live, self._run
        recorded = run.read(raw.DISPATCHES).with_columns(old_pass="pass_index", old_key="dispatch")
        dispatches = self._match(self._renumber(recorded))
        live.publish()
        for table in (API_CALLS, MEMORY_COPIES, MEMORY_ALLOCATIONS, MARKERS):
            if (rows := run.read(table)).height:
                live.append(table, [self._renumber(rows)])
        keys = dispatches.select(key="dispatch", dispatch="old_key", pass_index="old_pass")
        samples = (
            group.join(keys, on=["pass_index", "dispatch"], maintain_order="left")
            .with_columns(dispatch="key", pass_index=self._index)
            .drop("key")
            for group in run.batches(raw.COUNTER_SAMPLES)
        )
        live.append(raw.COUNTER_SAMPLES, samples)
        dispatches = dispatches.with_columns(rank=pl.lit(live.job.rank)).drop("old_pass", "old_key")
        live.append(raw.DISPATCHES, [dispatches.sort("dispatch")])
        counters = run.read(raw.COUNTERS).with_columns(
            pl.col("agent").replace(self._agent_keys), pass_index=self._index
        )
        self._add_diagnostics(counters, requested, dispatches.height)
        live.manifest.counters += counters.to_dicts()
        for process, count in dispatches["process"].value_counts().iter_rows():
            live.manifest.dispatches[process] = max(count, live.manifest.dispatches[process])
        archs = (live.manifest.agents[key].arch for key in dispatches["agent"].unique())
        live.manifest.archs = sorted({*live.manifest.archs, *filter(None, archs)})
        live.publish()

    def _renumber(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return the rows with the live run's pass, processes, agents and call keys."""
        first_call = (
            self._index * raw.PASS_STRIDE + pl.col("number").cast(pl.Int64) * raw.PROCESS_STRIDE
        )
        return (
            rows.join(self._processes, on=["pass_index", "process"], maintain_order="left")
            .with_columns(
                _AGENT_COLUMNS.replace(self._agent_keys),
                _CALL_COLUMNS.as_expr() % raw.PROCESS_STRIDE + first_call,
                process="number",
                pass_index=self._index,
            )
            .drop("number")
        )

    def _match(self, dispatches: pl.DataFrame) -> pl.DataFrame:
        """Return the dispatches with the keys that they had in earlier passes, or with new ones."""
        keys = DispatchKeys(self._live.stored_dispatches())
        known = keys.count
        by_process = dispatches.sort("process", "dispatch_id", "dispatch").partition_by("process")
        matched = [
            rows.with_columns(dispatch=keys.assign(rows, rows["process"][0])) for rows in by_process
        ]
        new, missing = keys.count - known, keys.count - dispatches.height
        if known and (unmatched := new + missing):
            passes = f"pmc_{self._index + 1} and the passes before it"
            message = f"{passes} differ by {counted(unmatched, 'dispatch')}"
            self._live.diagnostics.add(Code.UNMATCHED_DISPATCHES, message, unmatched)
        return pl.concat([dispatches.clear(), *matched])

    def _add_diagnostics(
        self, counters: pl.DataFrame, requested: tuple[str, ...], dispatch_count: int
    ) -> None:
        diagnostics = self._live.diagnostics
        for row in self._run.read(DIAGNOSTICS).iter_rows(named=True):
            code = Code[row["code"].upper()]
            if code in (Code.EMPTY_CAPTURE, Code.NO_KERNELS):
                diagnostics.add(code, "the program launched no kernel")
            elif code is not Code.FILE_PASSED_OVER:
                diagnostics.add(code, row["message"], row["count"])
        absent = [counter for counter in requested if counter not in set(counters["counter"])]
        if absent and dispatch_count:
            message = f"pmc_{self._index + 1}: asked for and not recorded: {listing(absent, 20)}"
            if counters.is_empty():
                message += " (no dispatch was measured: check --kernel and --dispatch)"
            diagnostics.add(Code.COUNTER_ABSENT, message, len(absent))
