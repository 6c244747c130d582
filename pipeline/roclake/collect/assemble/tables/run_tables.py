"""Joins the captures of a recording into the raw tables of one run, and writes those."""

from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

import polars as pl

from roclake.collect.assemble.grouping.channels import gather_channels
from roclake.collect.assemble.grouping.runs import Recording
from roclake.collect.assemble.matching import Matcher, number_processes
from roclake.collect.assemble.tables.events import ApiCalls, event_rows
from roclake.collect.assemble.tables.instructions import instruction_rows
from roclake.collect.assemble.tables.pass_samples import gather_pass
from roclake.collect.assemble.tables.run_agents import RunAgents
from roclake.collect.assemble.tables.sample_rows import sample_rows
from roclake.collect.checks.counters import check_counters
from roclake.collect.checks.dispatches import check_dispatches
from roclake.collect.checks.topology import check_topology
from roclake.collect.model import Capture, distinct
from roclake.collect.sources.file_notes import file_notes, with_archives
from roclake.collect.sources.source import Source
from roclake.lake.commit.runs import write_run
from roclake.lake.description import Description
from roclake.lake.diagnostics import Code
from roclake.lake.storage.store import Store
from roclake.lake.tables import raw
from roclake.lake.tables.agent_rows import agents_frame
from roclake.lake.tables.analysed import DIAGNOSTICS
from roclake.lake.tables.events import API_CALLS, TELEMETRY
from roclake.lake.tables.instructions import INSTRUCTION_STATS, PC_SAMPLES
from roclake.lake.tables.schema import Table
from roclake.metrics.definitions.files import NAME
from roclake.text import listing

_PROCESS_FACTS = ("host", "pid", "rank", "job_id", "visible_devices", "command", "world_size")


def write_recording(
    recording: Recording,
    description: Description,
    agents: RunAgents,
    unused: list[Source],
    store: Store,
    run_id: str,
) -> None:
    """Match the dispatches, check the counters and write the run. `unused` files are reported."""
    captures, sources = recording.captures, recording.sources
    notes, processes = file_notes(sources, unused), number_processes(recording.passes)
    matcher = Matcher(captures, agents, notes)
    passes = []
    streamed: dict[Table, list[Iterator[pl.DataFrame]]] = {}
    for index, each in enumerate(recording.passes):
        matched = {}
        for capture in each.processes:
            gather_channels(capture)
            process = processes[capture]
            calls = ApiCalls(capture, index, process)
            rows = matcher.match(capture, index, process)
            if API_CALLS in capture.events:
                rows = rows.with_columns(calls.cause(rows["correlation_id"]))
            matched[capture] = rows
            events = event_rows(capture, calls, agents.keys_of(capture), index, process)
            for table, parts in {
                **events,
                **instruction_rows(capture, rows, index, process),
            }.items():
                streamed.setdefault(table, []).append(parts)
        in_order = {
            capture: matched[capture] for capture in sorted(matched, key=processes.__getitem__)
        }
        passes.append(gather_pass(index, each, in_order, agents))
    dispatches = pl.concat(each.dispatches for each in passes)
    layouts = [layout for each in passes for layout in each.layouts]

    check_topology(passes, agents, notes)
    for samples in passes:
        check_counters(samples, agents.by_key, notes)
    check_dispatches(dispatches, matcher.count, recording.passes, notes)
    if dispatches.is_empty() and TELEMETRY not in streamed:
        code = Code.NO_KERNELS if any(c.record_count for c in captures) else Code.EMPTY_CAPTURE
        what = "kernel trace" if streamed.keys() & {PC_SAMPLES, INSTRUCTION_STATS} else "kernel"
        labels = listing(capture.sources[0].label for capture in captures)
        notes.add(code, f"no {what} was recorded in {labels}")

    tables = {
        raw.DISPATCHES: dispatches,
        raw.COUNTERS: raw.COUNTERS.from_rows(layout.row() for layout in layouts),
        raw.PASSES: raw.PASSES.from_rows(_pass_rows(recording)),
        raw.PROCESSES: raw.PROCESSES.from_rows(_process_rows(recording, processes)),
        raw.DEFINITIONS: raw.DEFINITIONS.from_rows(_definition_rows(recording)),
        raw.AGENTS: agents_frame(agents.by_key),
        DIAGNOSTICS: notes.frame(),
    }
    archs = {agents.by_key[key].arch for key in distinct(dispatches, "agent")}
    # The program is the process that ran kernels, rather than a script that started it.
    busiest_first = sorted(captures, key=lambda capture: capture.dispatches.is_empty())
    run = {
        "source_format": ", ".join(dict.fromkeys(capture.format for capture in captures)),
        "command": next((c.command for c in busiest_first if c.command), None),
        "rocm_version": next((c.rocm_version for c in captures if c.rocm_version), None),
        "arch": ", ".join(sorted(filter(None, archs))) or None,
        "passes": len(passes),
        "processes": len(set(processes.values())),
        "dispatches": max(each.dispatches.height for each in passes),
        "samples": sum(layout.samples for layout in layouts),
        "complete": not any(source.is_truncated for source in with_archives([*sources, *unused])),
        "sources": [source.label for source in sources],
        "content_hash": recording.content_hash,
        "recorded_at": description.recorded_at,
        "recorded_at_source": description.time_source,
    }
    frames = tables | {table: chain.from_iterable(parts) for table, parts in streamed.items()}
    all_samples = (rows for each in passes for rows in sample_rows(each))
    write_run(store, run_id, frames, all_samples, run, description.tags)


def _pass_rows(recording: Recording) -> Iterator[dict[str, Any]]:
    for index, each in enumerate(recording.passes):
        requested = each.processes[0].requested or None
        yield {
            "pass_index": index,
            "name": each.name,
            "requested": requested,
            "merged": each.merged,
        }


def _process_rows(recording: Recording, numbers: Mapping[Capture, int]) -> Iterator[dict[str, Any]]:
    for index, each in enumerate(recording.passes):
        for capture in sorted(each.processes, key=numbers.__getitem__):
            facts = {name: getattr(capture, name) for name in _PROCESS_FACTS}
            yield {"pass_index": index, "process": numbers[capture]} | facts


def _definition_rows(recording: Recording) -> Iterator[dict[str, Any]]:
    definitions = {
        (definition.name, arch): definition
        for capture in recording.captures
        for definition in capture.definitions
        if definition.expression and NAME.fullmatch(definition.name)
        for arch in definition.architectures
    }
    for (name, arch), each in definitions.items():
        text = {"expression": each.expression, "description": each.description}
        yield {"name": name, "arch": arch, "source": each.source} | text
