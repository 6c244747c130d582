"""Joins the traces in a workload folder to the passes that wrote them, so that it is one run.

rocprof-compute keeps the profiler's own output of a pass beside its tables: marker traces for
operator and Kokkos tracing, and databases with --retain-rocpd-output. Other readers read those.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from roclake.collect.model import Capture
from roclake.lake.tables.events import API_CALLS, MARKERS

_TIMES = ["start_ns", "end_ns"]
_MARKER_TRACE = ("_marker_api_trace.csv", "_marker_api_trace.csv.gz")


def with_traces_joined(captures: Sequence[Capture]) -> list[Capture]:
    """Give each workload's passes the markers and calls of their traces, and drop those traces."""
    workloads: dict[Path, list[Capture]] = {}
    for capture in captures:
        if capture.is_whole_run:
            workloads.setdefault(capture.sources[0].path.parent, []).append(capture)
    dropped = set()
    for trace in (each for each in captures if workloads and not each.is_whole_run):
        path = trace.sources[0].path
        if folder := next((each for each in path.parents[:2] if each in workloads), None):
            passes = workloads[folder]
            if owner := _owner(trace, str(path.relative_to(folder)), passes):
                if owner.guid and trace.guid and owner.guid != trace.guid:
                    _add_as_process(owner, trace)
                else:
                    _take_events(owner, trace)
                    dropped.add(trace)
            elif trace.dispatches.height:
                # A workload that only sampled has no tables, and yet is not an empty capture.
                dropped.update(each for each in passes if each.sources[0].name == "sysinfo.csv")
    return [capture for capture in captures if capture not in dropped]


def _owner(trace: Capture, name: str, passes: Sequence[Capture]) -> Capture | None:
    """Return the capture of the execution that the trace is of."""
    if trace.guid and (same := [each for each in passes if each.guid == trace.guid]):
        return same[0]
    times = trace.dispatches.select(_TIMES)
    for each in passes if times.height else ():
        if each.dispatches.join(times, on=_TIMES, how="semi").height:
            return each
    # Merged tables have lost the times, and markers have none in common, so only the name is left.
    is_one_pass = len({each.pass_name for each in passes}) == 1
    is_markers = not times.height and name.lower().endswith(_MARKER_TRACE)
    for each in passes:
        is_named = re.search(rf"(?i)(^|_){re.escape(each.pass_name or '')}[_/]", name)
        is_same_pid = None in (each.pid, trace.pid) or each.pid == trace.pid
        if (is_named or (is_one_pass and is_markers)) and is_same_pid:
            return each
    return None


def _add_as_process(sibling: Capture, trace: Capture) -> None:
    """Put a process that the tables lack, because it ran no kernels, in its sibling's pass."""
    trace.is_whole_run, trace.pass_name = True, sibling.pass_name
    trace.sources, trace.host = [*sibling.sources, *trace.sources], sibling.host


def _take_events(owner: Capture, trace: Capture) -> None:
    owner.sources = [*owner.sources, *trace.sources]
    for table in (MARKERS, API_CALLS):
        if table in trace.events:
            # A pass may have both a marker trace and the database that it was made from.
            known, keys = owner.scan(table), ["thread_id", "correlation_id", *_TIMES]
            new = trace.scan(table).join(
                known, keys, "anti", nulls_equal=True, maintain_order="left"
            )
            for rows in new.collect_batches():
                owner.add_events(table, rows)
