"""Recognises PyTorch traces, and makes a capture of each."""

import re
from collections.abc import Iterator, Sequence

import polars as pl

from roclake.collect.assemble.grouping.job import MAX_RANKS
from roclake.collect.model import AGENT_COLUMNS, Capture
from roclake.collect.readers.dispatch_frames import compact, numbered_by_start
from roclake.collect.readers.interface import Probe, RecognisedFile
from roclake.collect.readers.pytorch import events
from roclake.collect.readers.pytorch.devices import gpu_of
from roclake.collect.readers.pytorch.parsing import KINDS, Trace, parse_trace
from roclake.collect.readers.pytorch.schema import Distributed
from roclake.collect.sources.source import Source
from roclake.lake.diagnostics import Code
from roclake.lake.tables.events import API_CALLS, COLLECTIVE_ARGUMENTS, MARKERS, MEMORY_COPIES
from roclake.lake.tables.raw import DISPATCHES, PYTORCH_FORMAT
from roclake.lake.threads import overlapped
from roclake.text import counted, listing

_CATEGORY = re.compile(rf'"cat"\s*:\s*"({"|".join([*KINDS, "python_function"])})"')
_PHASE = re.compile(r'"ph"\s*:\s*"X"')
_HEADER_KEYS = ('"schemaVersion"', '"deviceProperties"')
# These only repeat what other events say.
_DERIVED_CATEGORIES = {"gpu_user_annotation", "Trace", None}


def recognise(probe: Probe) -> RecognisedFile | None:
    has_events = _CATEGORY.search(probe.text) and _PHASE.search(probe.text)
    has_header = all(key in probe.text for key in _HEADER_KEYS)
    return RecognisedFile(probe.source, "trace") if has_events or has_header else None


def read(files: Sequence[RecognisedFile], nearby: Sequence[Source]) -> list[Capture]:
    captures = []
    for source in (file.source for file in files):
        with source.checking_gzip_on_error():
            trace = parse_trace(source)
        captures.append(_new_capture(trace, source))
        _add_events(captures[-1], trace)
        _note_skipped(trace, source)
    return captures


def _new_capture(trace: Trace, source: Source) -> Capture:
    header, job = trace.header, trace.job
    distributed, version = header.distributed or Distributed(), header.hip_runtime_version
    rank = distributed.rank
    own = {"distributedInfo": rank} if rank is not None and 0 <= rank < MAX_RANKS else {}
    return Capture(
        format=PYTORCH_FORMAT,
        sources=[source],
        prefix=source.stem.removesuffix(".pt.trace"),
        host=header.host_name or None,
        pid=_pid(trace, source),
        rank_variables=own or job.rank_variables or None,
        is_one_of_several_ranks=bool(own) and distributed.world_size != 1,
        world_size=size if 0 < (size := distributed.world_size or 0) <= MAX_RANKS else None,
        job_id=job.job_id,
        visible_devices=job.visible_devices,
        rocm_version=f"{version // 10**7}.{version // 10**5 % 100}" if version else None,
    )


def _pid(trace: Trace, source: Source) -> int | None:
    for kind in ("call", "operator", "annotation"):
        if kind in trace.events:
            written = trace.events[kind].scan().select(pl.col("pid").unique())
            pids = written.select(events.number_in("pid")).collect(engine="streaming")["pid"]
            if (count := pids.n_unique()) > 1:
                # Each process numbers its calls alike, so its kernels could not be told apart.
                raise source.error(f"it merges {count} processes; import each rank's own trace")
            return next(iter(pids), None)
    return None


def _add_events(capture: Capture, trace: Trace) -> None:
    source, base_ns = capture.sources[0], trace.header.base_time_ns or 0
    zero_is_unknown = any(events.has_late_times(rows.scan()) for rows in trace.events.values())

    def batches(kind: str) -> Iterator[pl.DataFrame]:
        spilled = trace.events[kind].batches() if kind in trace.events else ()
        return overlapped(
            lambda rows: events.with_times(rows, base_ns, zero_is_unknown, source), spilled
        )

    for kind in ("annotation", "operator"):
        for rows in batches(kind):
            capture.add_events(MARKERS, events.marker_rows(rows, kind))
    for rows in batches("call"):
        capture.add_events(API_CALLS, events.call_rows(rows))
    calls = events.causing_calls(capture.scan(API_CALLS))
    for kind in ("copy", "fill"):
        for rows in batches(kind):
            capture.add_events(MEMORY_COPIES, events.copy_rows(rows, calls, kind))
    kernels = [_split_kernels(capture, events.kernel_rows(r, calls)) for r in batches("kernel")]
    if kernels:
        capture.dispatches = numbered_by_start(pl.concat(kernels))
        if count := capture.dispatches["agent"].null_count():
            raise source.error(f"{counted(count, 'kernel')} without a device")
    numbers = sorted(map(int, capture.values(*AGENT_COLUMNS)))
    capture.agents = {str(n): gpu_of(n, trace.header.devices or ()) for n in numbers}


def _split_kernels(capture: Capture, rows: pl.DataFrame) -> pl.DataFrame:
    """Add the arguments of the kernels that are collectives, and return the dispatches."""
    collectives = rows.drop_nulls("operation")
    own = (name for name in rows.columns if name in COLLECTIVE_ARGUMENTS.schema)
    capture.add_events(COLLECTIVE_ARGUMENTS, collectives.select(own))
    return compact(rows.select(name for name in rows.columns if name in DISPATCHES.schema))


def _note_skipped(trace: Trace, source: Source) -> None:
    skipped = {name: n for name, n in trace.skipped.items() if name not in _DERIVED_CATEGORIES}
    if count := sum(skipped.values()):
        message = f"{counted(count, 'event')} not read ({listing(sorted(map(str, skipped)))})"
        source.note(Code.IGNORED_TEXT, message, count)
