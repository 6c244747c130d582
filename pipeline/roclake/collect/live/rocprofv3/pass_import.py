"""Adds one finished rocprofv3 pass to a live run.

The importer reads the pass as a run of its own. This module then replaces that run's pass index,
process numbers, agent keys, call keys and dispatch keys with those of the live run.
"""

import re
from pathlib import Path

import polars as pl

from roclake.collect.assemble.matching import DispatchKeys
from roclake.collect.importer import ImportSettings, stage
from roclake.collect.live.live_run import LiveRun
from roclake.collect.live.period import drop_untraced_dispatches
from roclake.collect.live.rocprofv3.command import Rocprofv3
from roclake.collect.live.rocprofv3.multiplexing import check_coverage
from roclake.collect.live.rocprofv3.passes import Pass
from roclake.collect.live.worker_ranks import WorkerRanks
from roclake.lake.diagnostics import Code
from roclake.lake.reading import Run
from roclake.lake.storage.store import Store
from roclake.lake.tables import raw
from roclake.lake.tables.agent_rows import agents_of
from roclake.lake.tables.analysed import DIAGNOSTICS
from roclake.lake.tables.events import API_CALLS, MARKERS, MEMORY_ALLOCATIONS, MEMORY_COPIES
from roclake.lake.tables.instructions import PC_SAMPLES
from roclake.text import counted, listing

_AGENT_COLUMNS = pl.selectors.matches("^(source_|destination_)?agent$")
_CALL_COLUMNS = pl.selectors.by_name("call", "parent", require_all=False)


def import_pass(
    live: LiveRun,
    index: int,
    planned: Pass,
    folder: Path,
    ranks: WorkerRanks,
    profiler: Rocprofv3,
) -> bool:
    """Store the rocprofv3 output in `folder` as a pass, and return whether it was complete."""
    empty_lake = Store(folder.with_name("no-lake"))
    has_period = profiler.period is not None
    counts_outside_period = has_period and not profiler.release.period_limits_counters
    trim = drop_untraced_dispatches if counts_outside_period else None
    settings = ImportSettings(run="pass", salvage=True, trim=trim)
    # Other formats that the user asked for hold the same records, in less detail.
    with stage(results_files(folder), empty_lake, settings) as (staged,):
        _ImportedPass(live, index, planned, staged.run, ranks).store(has_period)
        return bool(staged.run.row["complete"])


def results_files(folder: Path) -> list[Path]:
    """Return each process's results. The release decides which folder they are in."""
    return sorted(folder.rglob("*_results.json"))


class _ImportedPass:
    def __init__(
        self, live: LiveRun, index: int, planned: Pass, run: Run, ranks: WorkerRanks
    ) -> None:
        self._live, self._index, self._pass, self._run = live, index, planned, run
        self._agent_keys: dict[str, str] = {}
        agents = agents_of(run.read(raw.AGENTS))
        for host in {agent.host for agent in agents.values()}:
            on_host = {key: agent for key, agent in agents.items() if agent.host == host}
            self._agent_keys |= zip(on_host, live.add_agents(on_host.values()), strict=True)
        self._processes = self._register_processes(ranks)

    def _register_processes(self, ranks: WorkerRanks) -> pl.DataFrame:
        """Return the number and rank in the live run of each of the pass's processes."""
        keys = ["pass_index", "process"]
        busy = set(self._run.scan(raw.DISPATCHES).select(keys).unique().collect().rows())
        rows = self._run.read(raw.PROCESSES).sort("process", "pass_index").to_dicts()
        for row in rows:
            row["is_idle"] = (row["pass_index"], row["process"]) not in busy
        for row in rows:
            # The importer puts processes that ran one after another in different passes.
            together = [each for each in rows if each["pass_index"] == row["pass_index"]]
            workers = [each for each in together if not each["is_idle"]] or together
            row["job"] = ranks.job_of(row["pid"], [each["pid"] for each in workers])
            row["rank"] = row["job"].rank
        # Workers start in any order, so only their ranks match them across passes. Without ranks,
        # the importer's order holds, which is the order of starting.
        rows.sort(key=lambda row: (row["is_idle"], row["rank"] is None, row["rank"] or 0))
        for row in rows:
            identity = row["pass_index"], row["process"]
            row["number"] = self._live.process(
                self._index, row["pid"], row["host"], identity, row["job"]
            )
        columns = [*keys, "number", "rank"]
        return pl.DataFrame(
            [[row[name] for name in columns] for row in rows],
            dict.fromkeys(columns, pl.Int32),
            orient="row",
        )

    def store(self, has_period: bool) -> None:
        """Write each table after those that it refers to, so that a kill leaves a readable run."""
        live, run = self._live, self._run
        recorded = run.read(raw.DISPATCHES).with_columns(old_pass="pass_index", old_key="dispatch")
        ranked = recorded.drop("rank").join(
            self._processes.drop("number"), on=["pass_index", "process"], maintain_order="left"
        )
        dispatches = self._match(self._renumber(ranked))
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
        dispatches = dispatches.drop("old_pass", "old_key")
        live.append(raw.DISPATCHES, [dispatches.sort("dispatch")])
        if run.scan(PC_SAMPLES).select(pl.len()).collect().item():
            # A sample of a dispatch that was not traced has no key, and is kept without one.
            keyed = (
                rows.join(keys, on=["pass_index", "dispatch"], how="left", maintain_order="left")
                .with_columns(dispatch="key")
                .drop("key")
                for rows in run.batches(PC_SAMPLES)
            )
            live.append(PC_SAMPLES, map(self._renumber, keyed))
        counters = run.read(raw.COUNTERS).with_columns(
            pl.col("agent").replace(self._agent_keys), pass_index=self._index
        )
        self._add_diagnostics(counters, dispatches.height, has_period)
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
            rows.join(
                self._processes.drop("rank"), on=["pass_index", "process"], maintain_order="left"
            )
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
            passes = f"{self._pass.name} and the passes before it"
            message = f"{passes} differ by {counted(unmatched, 'dispatch')}"
            self._live.diagnostics.add(Code.UNMATCHED_DISPATCHES, message, unmatched)
        return pl.concat([dispatches.clear(), *matched])

    def _add_diagnostics(
        self, counters: pl.DataFrame, dispatch_count: int, has_period: bool
    ) -> None:
        diagnostics = self._live.diagnostics
        for row in self._run.read(DIAGNOSTICS).iter_rows(named=True):
            code = Code[row["code"].upper()]
            is_empty = code in (Code.EMPTY_CAPTURE, Code.NO_KERNELS)
            if is_empty and has_period:
                diagnostics.add(Code.PERIOD_MISSED, "the program launched no kernel in the period")
            elif is_empty:
                diagnostics.add(code, "the program launched no kernel")
            elif code is not Code.FILE_PASSED_OVER:
                # The importer sees each pass alone, so its messages have the wrong pass name.
                message = re.sub(r"^(pmc|pass)_[01](?=:)", self._pass.name, row["message"])
                diagnostics.add(code, message, row["count"])
        explained = set(counters["counter"])
        if self._pass.is_multiplexed:
            explained |= check_coverage(self._run, self._pass.groups, diagnostics)
        absent = [counter for counter in self._pass.counters if counter not in explained]
        if absent and dispatch_count:
            message = f"{self._pass.name}: asked for and not recorded: {listing(absent, 20)}"
            if counters.is_empty():
                message += " (no dispatch was measured: check --kernel and --dispatch)"
            diagnostics.add(Code.COUNTER_ABSENT, message, len(absent))
