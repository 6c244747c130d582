"""The reader of rocprofv3's JSON, which has every instance of a counter, and its dimensions."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from roclake.collect.model import Capture, CounterInfo
from roclake.collect.readers import dispatch_frames
from roclake.collect.readers.interface import Probe, RecognisedFile
from roclake.collect.readers.rocprofv3_json import schema
from roclake.collect.readers.rocprofv3_json.counters import (
    CounterRecords,
    dispatch_rows,
    launch_rows,
)
from roclake.collect.readers.rocprofv3_json.events import Events
from roclake.collect.readers.rocprofv3_json.parsing import read_processes
from roclake.collect.readers.sdk import agents as sdk_agents
from roclake.collect.readers.sdk.replay import split_replays
from roclake.collect.readers.sdk.results import recorded_definition, results_prefix
from roclake.collect.sources.source import Source
from roclake.metrics.dimensions import DIMENSIONS, Dim
from roclake.metrics.topology import in_record_order


def recognise(probe: Probe) -> RecognisedFile | None:
    is_results = '"rocprofiler-sdk-tool"' in probe.text and '"$schema"' not in probe.text
    return RecognisedFile(probe.source, "results") if is_results else None


def read(files: Sequence[RecognisedFile], nearby: Sequence[Source]) -> list[Capture]:
    return [
        replay
        for file in files
        for process, records in read_processes(file.source, partial(_Records, file.source))
        for replay in split_replays(_capture(process, records, file.source))
    ]


class _Records:
    """Converts one process's lists of records to columns, a batch at a time."""

    def __init__(self, source: Source) -> None:
        self.counters, self.events = CounterRecords(source), Events()
        self.traced: list[pl.DataFrame] = []

    def add(self, kind: str, records: list[Any]) -> None:
        if kind == "counter_collection":
            self.counters.add(records)
        elif kind == "kernel_dispatch":
            self.traced.append(launch_rows(records))
        else:
            self.events.add(kind, records)


def _capture(process: schema.Process, records: _Records, source: Source) -> Capture:
    metadata = process.metadata
    listed = [(fields, sdk_agents.agent_from_fields(fields, source)) for fields in process.agents]
    agents = {str(agent.handle): agent for _, agent in listed if agent}
    hidden = [
        str(agent.handle) for fields, agent in listed if agent and sdk_agents.is_hidden(fields)
    ]
    capture = Capture(
        format="rocprofv3 JSON",
        sources=[source],
        prefix=results_prefix(source),
        host=metadata.node.hostname or None,
        pid=metadata.pid,
        command=(
            metadata.command if isinstance(metadata.command, str) else shlex.join(metadata.command)
        )
        or None,
        lifetime=(metadata.init_time, metadata.fini_time)
        if metadata.init_time and metadata.fini_time
        else None,
        agents=sdk_agents.with_hip_devices(agents, hidden),
        per_instance=True,
    )
    replays = records.counters.by_replay(capture, process)
    capture = replace(
        next(iter(replays.values()), capture), replays=replays if len(replays) > 1 else {}
    )
    if records.traced:
        _add_traced(capture, dispatch_rows(pl.concat(records.traced), capture, process))
    _describe_counters(capture, process)
    records.events.add_to(capture, process)
    return capture


def _add_traced(capture: Capture, traced: pl.DataFrame) -> None:
    """Merge the kernel trace into the dispatches that have counters, and append the others."""
    traced, known = (
        dispatch_frames.distinct_dispatches(traced, capture.sources[0]),
        capture.dispatches,
    )
    if dispatch_frames.has_duplicate_ids(traced):
        number = traced.filter(pl.col("dispatch_id").is_duplicated())["dispatch_id"][0]
        if not capture.replays:
            raise capture.sources[0].error(
                "two different dispatches have this id", f"dispatch {number}"
            )
        traced = traced.unique("dispatch_id", keep="first", maintain_order=True)
    if known.is_empty():
        capture.dispatches = traced
        return
    trace_only = traced.join(known, on="dispatch_id", how="anti", maintain_order="left")
    if not capture.replays:
        known = dispatch_frames.with_details(known, traced.drop("dispatch"))
    capture.dispatches = pl.concat(
        [known, trace_only.with_columns(pl.col("dispatch") + known.height)]
    )


def _describe_counters(capture: Capture, process: schema.Process) -> None:
    """Record each counter's dimensions and, if it is derived, its definition."""
    shared = {dimension.id: dimension for dimension in process.strings.counters.dimension_ids}
    for info in process.counters:
        dimensions = info.dimensions or info.dims
        listed = dimensions or [
            shared[number] for number in info.dimension_ids or () if number in shared
        ]
        sizes = {
            DIMENSIONS.get(each.name): each.instance_size for each in listed if each.instance_size
        }
        is_known = all(dim not in (None, Dim.AGENT) or size == 1 for dim, size in sizes.items())
        extents = in_record_order({d: n for d, n in sizes.items() if d}) if is_known else None
        expression = info.expression or None
        counter_info = CounterInfo(
            expression, bool(expression or info.is_derived), extents or None, bool(dimensions)
        )
        keys = [str(info.agent_id.handle)] if info.agent_id else list(capture.agents)
        for key in keys:
            capture.counter_info[key, info.name] = counter_info
            arch = capture.agents[key].arch if key in capture.agents else None
            if expression and arch and not info.is_constant:
                capture.definitions.append(
                    recorded_definition(
                        info.name, expression, info.description, arch, capture.sources[0]
                    )
                )
