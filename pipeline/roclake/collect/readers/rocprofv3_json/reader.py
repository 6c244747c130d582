"""Reads rocprofv3's JSON, which has every instance of a counter, and its dimensions."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from roclake.collect.model import Capture, CounterInfo
from roclake.collect.readers import dispatch_frames
from roclake.collect.readers.interface import Probe, RecognisedFile
from roclake.collect.readers.rocprofv3_json import counters, pc_samples, schema
from roclake.collect.readers.rocprofv3_json.events import Events
from roclake.collect.readers.rocprofv3_json.parsing import Parser
from roclake.collect.readers.sdk.agents import read_agents
from roclake.collect.readers.sdk.replay import split_replays
from roclake.collect.readers.sdk.results import add_definition, results_prefix
from roclake.collect.sources.source import Source
from roclake.collect.spill.pc_samples import PcSamples
from roclake.metrics.hardware.topology import in_record_order
from roclake.metrics.language.dimensions import DIMENSIONS, Dim

_ROOT_KEY = re.compile(r'"rocprofiler-sdk-tool"\s*(:\s*([{[]|$)|$)')


def recognise(probe: Probe) -> RecognisedFile | None:
    is_results = _ROOT_KEY.search(probe.text) and '"$schema"' not in probe.text
    return RecognisedFile(probe.source, "results") if is_results else None


def read(files: Sequence[RecognisedFile], nearby: Sequence[Source]) -> list[Capture]:
    captures = []
    for source in (file.source for file in files):
        with source.checking_gzip_on_error():
            processes = Parser(source, partial(_Records, source)).processes()
        for process, records in processes:
            captures += split_replays(_capture(process, records, source))
    return captures


class _Records:
    """Converts one process's lists of records to columns, a batch at a time."""

    def __init__(self, source: Source) -> None:
        self.counters, self.events = counters.CounterRecords(source), Events(source)
        self.traced: list[pl.DataFrame] = []
        self.pc_samples: list[PcSamples] = []
        self._source = source

    def add(self, kind: str, records: list[Any]) -> None:
        if kind == "counter_collection":
            self.counters.add(records)
        elif kind == "kernel_dispatch":
            self.traced.append(counters.launch_rows(records))
        elif kind in pc_samples.FIELDS_BY_KIND:
            self.pc_samples.append(pc_samples.spill(kind, records, self._source))
        else:
            self.events.add(kind, records)


def _capture(process: schema.Process, records: _Records, source: Source) -> Capture:
    metadata, command = process.metadata, process.metadata.command
    start, end = metadata.init_time, metadata.fini_time
    capture = Capture(
        format="rocprofv3 JSON",
        sources=[source],
        prefix=results_prefix(source),
        host=metadata.node.hostname or None,
        pid=metadata.pid,
        command=(command if isinstance(command, str) else shlex.join(command)) or None,
        lifetime=(start, end) if start and end else None,
        agents=read_agents(process.agents, source),
        per_instance=True,
    )
    if replays := records.counters.by_replay(capture, process):
        capture = replace(replays[min(replays)], replays=replays if len(replays) > 1 else {})
    if records.traced:
        _add_trace(capture, counters.dispatch_rows(pl.concat(records.traced), capture, process))
    _describe_counters(capture, process)
    records.events.add_to(capture, process)
    pc_samples.add_samples(capture, records.pc_samples, process)
    return capture


def _add_trace(capture: Capture, traced: pl.DataFrame) -> None:
    source = capture.sources[0]
    traced = dispatch_frames.distinct_dispatches(traced, source)
    if dispatch_frames.has_duplicate_ids(traced):
        number = traced.filter(pl.col("dispatch_id").is_duplicated())["dispatch_id"][0]
        if not capture.replays:
            raise source.error("two different dispatches have this id", f"dispatch {number}")
        traced = traced.unique("dispatch_id", keep="first", maintain_order=True)
    capture.traced_ids = traced["dispatch_id"]
    details = [] if capture.replays else traced.drop("dispatch").columns
    capture.dispatches = dispatch_frames.merge_trace(capture.dispatches, traced, details)


def _describe_counters(capture: Capture, process: schema.Process) -> None:
    """Record each counter's dimensions and, if it is derived, its definition."""
    shared = {dimension.id: dimension for dimension in process.strings.counters.dimension_ids}
    for info in process.counters:
        own = info.dimensions or info.dims
        listed = own or [shared[number] for number in info.dimension_ids or () if number in shared]
        sizes = {DIMENSIONS.get(d.name): d.instance_size for d in listed if d.instance_size}
        is_known = all(dim not in (None, Dim.AGENT) or size == 1 for dim, size in sizes.items())
        extents = in_record_order({d: n for d, n in sizes.items() if d}) if is_known else None
        is_derived = bool(info.expression or info.is_derived)
        counter_info = CounterInfo(info.expression or None, is_derived, extents or None, bool(own))
        for key in [str(info.agent_id.handle)] if info.agent_id else capture.agents:
            capture.counter_info[key, info.name] = counter_info
            if not info.is_constant:
                add_definition(capture, key, info.name, info.description)
