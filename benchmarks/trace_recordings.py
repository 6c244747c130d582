"""Traces of any length: synthetic HIP calls and open ranges, and a real PyTorch trace repeated."""

import gzip
import re
import sqlite3
from pathlib import Path

from sdk_recordings import PID, new_rocpd, rocpd_table

_T0, _LAUNCH_NS, _KERNELS = 716_165_268_000_000, 20_000, 50
_ADDRESS = "printf('0x7f%010x', n * 256)"
_DIMENSIONS = "'{z=1, y=1, x=' || (64 + n % 50) || '}'"
# As in a real recording of a HIP program, four calls with 14 arguments go with each kernel.
_LAUNCH = {
    "__hipPushCallConfiguration": [
        ("dim3", "gridDim", _DIMENSIONS),
        ("dim3", "blockDim", "'{z=1, y=1, x=256}'"),
        ("unsigned long", "sharedMem", "'0'"),
        ("ihipStream_t*", "stream", "'0'"),
    ],
    "__hipPopCallConfiguration": [
        ("dim3*", "gridDim", _ADDRESS),
        ("dim3*", "blockDim", "'0x7ffc70b3d010'"),
        ("unsigned long*", "sharedMem", "'0x7ffc70b3d008'"),
        ("ihipStream_t**", "stream", "'0x7ffc70b3d000'"),
    ],
    "hipLaunchKernel": [
        ("void const*", "function_address", "'0x20e6a8'"),
        ("dim3", "numBlocks", _DIMENSIONS),
        ("dim3", "dimBlocks", "'{z=1, y=1, x=256}'"),
        ("void**", "args", _ADDRESS),
        ("unsigned long", "sharedMemBytes", "'0'"),
        ("ihipStream_t*", "stream", "'0'"),
    ],
    "hipGetLastError": [],
}
_STRINGS = [*_LAUNCH, "HIP_RUNTIME_API_EXT", "MARKER_CORE_RANGE_API", "roctxThreadRangeA"]


def _fill(db: sqlite3.Connection, table: str, count: int, each: str = "", **columns: str) -> None:
    """Add a row for each `n` below `count`, and for each row of the query `each`."""
    numbers = f"WITH RECURSIVE c(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM c LIMIT {count})"
    names, values = '", "'.join(columns), ", ".join(columns.values())
    source = f"c CROSS JOIN ({each})" if each else "c"
    db.execute(
        f'{numbers} INSERT INTO {rocpd_table(table)} ("{names}") SELECT {values} FROM {source}'
    )


def _add_launches(db: sqlite3.Connection, launches: int) -> None:
    db.executemany(f"INSERT INTO {rocpd_table('string')} (string) VALUES (?)", zip(_STRINGS))
    start, calls = f"{_T0} + n * {_LAUNCH_NS // 4}", 4 * launches
    _fill(db, "event", calls, stack_id="n + 1", category_id="5")
    times = {"start": start, "end": f"{start} + 1000 + n % 977"}
    _fill(db, "region", calls, tid=str(PID), name_id="n % 4 + 1", event_id="n + 1", **times)
    listed = [(c, *each) for c, own in enumerate(_LAUNCH.values()) for each in enumerate(own)]
    rows = " UNION ALL ".join(
        f"SELECT {i} AS i, {call} AS call, {position} AS p, '{type}' AS t, '{name}' AS name"
        for i, (call, position, (type, name, _)) in enumerate(listed)
    )
    value = " ".join(f"WHEN {i} THEN {each[2][2]}" for i, each in enumerate(listed))
    named = {"position": "p", "type": "t", "name": "name", "value": f"CASE i {value} END"}
    _fill(db, "arg", launches, rows, event_id="4 * n + call + 1", **named)
    _fill(db, "event", launches, stack_id="4 * n + 3")
    start = f"{_T0} + (n + 1) * {_LAUNCH_NS}"
    _fill(
        db,
        "kernel_dispatch",
        launches,
        tid=str(PID),
        agent_id="2",
        kernel_id=f"n % {_KERNELS} + 1",
        dispatch_id="n + 1",
        event_id=f"{calls} + n + 1",
        start=start,
        end=f"{start} + 4000 + n % {_KERNELS} * 200 + n % 331",
        grid_size_x="256 * (64 + n % 50)",
        workgroup_size_x="256",
        **{f"{what}_size_{axis}": "1" for what in ("grid", "workgroup") for axis in "yz"},
    )


def write_calls(folder: Path, calls: int) -> None:
    with new_rocpd(folder, _KERNELS) as db:
        _add_launches(db, calls // 4)


def write_open_ranges(folder: Path, ranges: int) -> None:
    """A range with a name of its own opens before every tenth launch, and lasts to the end."""
    launches = 10 * ranges
    with new_rocpd(folder, _KERNELS) as db:
        _add_launches(db, launches)
        first, message = f"{5 * launches} + n + 1", """'{"message": "request ' || n || '"}'"""
        _fill(db, "event", ranges, stack_id=first, category_id="6", extdata=message)
        start, end = f"{_T0} + n * {10 * _LAUNCH_NS}", f"{_T0 + (launches + 2) * _LAUNCH_NS}"
        _fill(db, "region", ranges, tid=str(PID), start=start, end=end, name_id="7", event_id=first)


def write_repeated_trace(folder: Path, trace: Path, times: int) -> None:
    """Repeat the events of a gzipped PyTorch trace of under 0.2 s, with new times and ids."""
    head, opening, rest = gzip.decompress(trace.read_bytes()).decode().partition('"traceEvents": [')
    events, closing, tail = rest.rpartition("]")
    steps = {"ts": 200_000, "correlation": 10**6, "External id": 10**6, "id": 10**6}
    parts = re.split(rf'("({"|".join(steps)})": |ProfilerStep#)(\d+)', events)
    numbers = [(int(n), steps.get(key, 3)) for key, n in zip(parts[2::4], parts[3::4], strict=True)]
    parts[2::4] = [""] * len(numbers)
    with (folder / "repeated.json").open("w") as file:
        file.write(head + opening)
        for repeat in range(times):
            parts[3::4] = [str(number + repeat * step) for number, step in numbers]
            file.write("," * bool(repeat) + "".join(parts))
        file.write(closing + tail)
