"""Joins the captures of a recording into the raw tables of one run."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from roclake.agents import AgentOverrides
from roclake.collect.assemble.channels import gather_channels
from roclake.collect.assemble.events import ApiCalls, event_rows
from roclake.collect.assemble.grouping import Recording
from roclake.collect.assemble.matching import Matcher, number_processes
from roclake.collect.assemble.pass_samples import PassSamples, gather_pass
from roclake.collect.assemble.run_agents import RunAgents
from roclake.collect.assemble.sample_rows import sample_rows
from roclake.collect.checks.counters import check_counters
from roclake.collect.checks.dispatches import check_dispatches
from roclake.collect.checks.topology import check_topology
from roclake.collect.model import distinct
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.lake.tables import raw as raw_tables
from roclake.lake.tables.agent_rows import agents_frame
from roclake.lake.tables.analysed import DIAGNOSTICS
from roclake.lake.tables.events import TELEMETRY
from roclake.lake.tables.schema import Table
from roclake.metrics.definition_files import NAME
from roclake.text import listing

_PROCESS_FACTS = ("host", "pid", "rank", "job_id", "visible_devices", "command")


class RunTables:
    """Matches a recording's dispatches and checks its counters, adding to `notes`."""

    def __init__(
        self, recording: Recording, overrides: AgentOverrides, gaps_only: bool, notes: Diagnostics
    ) -> None:
        self._recording, self._notes = recording, notes
        self._agents = RunAgents(recording.captures, overrides, gaps_only)
        self._processes = number_processes(recording.passes)
        self._events: dict[Table, list[pl.DataFrame]] = {}
        self._matcher = Matcher(recording.captures, self._agents)
        self._passes = [self._add_pass(index) for index in range(len(recording.passes))]
        self._dispatches = pl.concat(each.dispatches for each in self._passes)
        check_topology(self._passes, self._agents, notes)
        for each in self._passes:
            check_counters(each, self._agents.by_key, notes)
        check_dispatches(self._dispatches, self._matcher.count, recording.passes, notes)
        if self._dispatches.is_empty() and not any(
            frame.height for frame in self._events.get(TELEMETRY, [])
        ):
            files = listing(capture.sources[0].label for capture in recording.captures)
            has_events = any(capture.record_count for capture in recording.captures)
            notes.add(
                Code.NO_KERNELS if has_events else Code.EMPTY_CAPTURE,
                f"no kernel was recorded in {files}",
            )

    def _add_pass(self, index: int) -> PassSamples:
        each, matched = self._recording.passes[index], {}
        for capture in each.processes:
            process = self._processes[capture]
            gather_channels(capture)
            calls = ApiCalls(capture, index, process)
            matched[capture] = self._matcher.match(capture, index, process).with_columns(
                calls.cause()
            )
            rows = event_rows(capture, calls, self._agents.keys_of(capture), index, process)
            for table, frame in rows.items():
                self._events.setdefault(table, []).append(frame)
        in_order = {c: matched[c] for c in sorted(matched, key=self._processes.__getitem__)}
        return gather_pass(index, each.name, each.processes, in_order, self._agents)

    def samples(self) -> Iterator[pl.DataFrame]:
        return (rows for each in self._passes for rows in sample_rows(each))

    def tables(self) -> dict[Table, pl.DataFrame]:
        """Return the raw tables other than counter_samples and runs."""
        passes = list(enumerate(self._recording.passes))
        definitions = {
            (definition.name, arch): definition
            for capture in self._recording.captures
            for definition in capture.definitions
            if definition.expression and NAME.fullmatch(definition.name)
            for arch in definition.architectures
        }
        rows: dict[Table, Iterator[dict[str, Any]]] = {
            raw_tables.COUNTERS: (layout.row() for each in self._passes for layout in each.layouts),
            raw_tables.PASSES: (
                {
                    "pass_index": index,
                    "name": each.name,
                    "requested": each.processes[0].requested or None,
                    "merged": any(capture.merged for capture in each.processes),
                }
                for index, each in passes
            ),
            raw_tables.PROCESSES: (
                {"pass_index": index, "process": self._processes[capture]}
                | {name: getattr(capture, name) for name in _PROCESS_FACTS}
                for index, each in passes
                for capture in sorted(each.processes, key=self._processes.__getitem__)
            ),
            raw_tables.DEFINITIONS: (
                {
                    "name": name,
                    "arch": arch,
                    "expression": d.expression,
                    "description": d.description,
                    "source": d.source,
                }
                for (name, arch), d in definitions.items()
            ),
        }
        return {
            **{table: pl.concat(frames) for table, frames in self._events.items()},
            **{table: table.from_rows(listed) for table, listed in rows.items()},
            raw_tables.DISPATCHES: self._dispatches,
            raw_tables.AGENTS: agents_frame(self._agents.by_key),
            DIAGNOSTICS: self._notes.frame(),
        }

    def summary(self) -> dict[str, Any]:
        """Return the columns of the run's row in `runs` that describe its contents."""
        captures = self._recording.captures
        archs = {self._agents.by_key[key].arch for key in distinct(self._dispatches, "agent")}
        return {
            "source_format": ", ".join(dict.fromkeys(capture.format for capture in captures)),
            "command": next(filter(None, (capture.command for capture in captures)), None),
            "rocm_version": next(
                filter(None, (capture.rocm_version for capture in captures)), None
            ),
            "arch": ", ".join(sorted(filter(None, archs))) or None,
            "passes": len(self._passes),
            "processes": len(set(self._processes.values())),
            "dispatches": self._matcher.count,
            "samples": sum(layout.samples for each in self._passes for layout in each.layouts),
        }
