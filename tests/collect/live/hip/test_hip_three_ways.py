"""The same calls, recorded in Python and by the real runtime's log, and as rocprofv3 words them."""

import polars as pl
import pytest

import roclake
from roclake.collect.live.hip.runtime_log.log_reader import HipLogReader
from support.hip_calls import drained, profiled, run_python, typed

STREAM, NULL_STREAM = ("ihipStream_t*", "0x50"), ("ihipStream_t*", "0")
TO, FROM = {"destination_address": 0xA0}, {"source_address": 0xB0}
DIMS = "{z=4, y=3, x=2}", "{z=1, y=8, x=16}"
SHAPE = {"grid_x": 32, "grid_y": 24, "grid_z": 4, "shared_bytes": 7, "stream": 0x50}
SHAPE |= {"workgroup_x": 16, "workgroup_y": 8, "workgroup_z": 1}

# The function, its arguments in Python, rocprofv3's texts, and the typed columns.
CALLS = [
    ("hipMalloc", "64", ["0x7fff0000", "64"], {"bytes": 64}),
    ("hipFreeAsync", "0xA0, None", ["0xa0", NULL_STREAM], {"address": 0xA0, "stream": 0}),
    (
        "hipMemcpyAsync",
        "0xA0, ctypes.c_void_p(0xB0), stream=0x50, kind=Kind(1), sizeBytes=2**33",
        ["0xa0", "0xb0", "8589934592", "HostToDevice", STREAM],
        TO | FROM | {"bytes": 2**33, "direction": "HostToDevice", "stream": 0x50},
    ),
    (
        "hipMemcpyDtoH",
        "0xA0, 0xB0, 8",
        ["0xa0", "0xb0", "8"],
        TO | FROM | {"bytes": 8, "direction": "DeviceToHost"},
    ),
    (
        "hipMemcpyFromSymbol",
        "0xA0, 0xB0, 8, 3, Kind(2)",
        ["0xa0", "0xb0", "8", "3", "DeviceToHost"],
        TO | {"bytes": 8, "direction": "DeviceToHost"},
    ),
    (
        "hipMemcpy2D",
        "0xA0, 64, 0xB0, 128, 5, 3, Kind(3)",
        ["0xa0", "64", "0xb0", "128", "5", "3", "DeviceToDevice"],
        TO | FROM | {"bytes": 15, "direction": "DeviceToDevice"},
    ),
    ("hipMemsetD8", "0xA0, 44, 5", ["0xa0", "44", "5"], TO | {"bytes": 5}),
    ("hipMemsetD16", "0xA0, 1, 5", ["0xa0", "1", "5"], TO | {"bytes": 10}),
    (
        "hipMemsetD32Async",
        "0xA0, 1, 5, 0x50",
        ["0xa0", "1", "5", STREAM],
        TO | {"bytes": 20, "stream": 0x50},
    ),
    (
        "hipEventRecord",
        "0x60, None",
        [("ihipEvent_t*", "0x60"), NULL_STREAM],
        {"event": 0x60, "stream": 0},
    ),
    *(
        (
            function,
            "1, hip.dim3(2, 3, 4), hip.dim3(16, 8, 1), None, 7, 0x50",
            ["0x1", *DIMS, "(null)", "7", STREAM],
            SHAPE,
        )
        for function in ("hipLaunchKernel", "hipLaunchCooperativeKernel")
    ),
    (
        "hipModuleLaunchKernel",
        "1, 2, 3, 4, 16, 8, 1, 7, 0x50, None, None",
        ["0x1", "2", "3", "4", "16", "8", "1", "7", STREAM, "(null)", "(null)"],
        SHAPE,
    ),
]

PROGRAM = """
import ctypes
from hip import hip
from roclake.api.recording.record import record
Kind = hip.hipMemcpyKind
with record():
"""


def test_the_three_ways_give_the_same_typed_columns(hip_runtime, tmp_path):
    pytest.importorskip("hip")
    log = HipLogReader(tmp_path)
    body = "".join(f"    hip.{function}({arguments})\n" for function, arguments, _, _ in CALLS)
    # The addresses are made up, so no device may see them.
    run_python(PROGRAM + body, hip_runtime | log.environment() | {"HIP_VISIBLE_DEVICES": "-1"})
    traced, logged = roclake.read_table("api_calls").sort("call"), drained(log)
    expected = [columns for *_, columns in CALLS]
    assert typed(traced) == expected
    assert typed(logged) == expected
    assert typed(pl.concat(profiled(call[0], *call[2]) for call in CALLS)) == expected
    assert traced["status_name"].to_list() == ["hipErrorNoDevice"] * len(CALLS)
    assert logged["status"].equals(traced["status"])
    # One clock: the runtime's times, cut to microseconds, lie within those around the call.
    assert (logged["start_ns"] + 1000 >= traced["start_ns"]).all()
    assert (logged["end_ns"] <= traced["end_ns"]).all()
