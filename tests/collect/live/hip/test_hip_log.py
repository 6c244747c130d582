import time

import polars as pl
import pytest

from roclake.collect.live.hip.runtime_log import log_arguments
from roclake.collect.live.hip.runtime_log.log_reader import HipLogReader
from roclake.hip.bindings import Declarations
from roclake.lake.diagnostics import Code
from support.hip_calls import drained, run_python, texts, typed


def line(time_us, message, thread=1):
    return f":3:   :0   : {time_us:010}d us: [pid:7 tid: {thread:x}] {message}\n"


def entry(time_us, function, arguments="", thread=1):
    return line(time_us, f"\x1b[32m {function} ( {arguments} ) \x1b[0m", thread)


def leave(time_us, function, rest="hipSuccess : ", thread=1):
    return line(time_us, f"{function}: Returned {rest}", thread)


@pytest.fixture
def log(tmp_path):
    return HipLogReader(tmp_path)


@pytest.fixture
def file(log, tmp_path):
    return tmp_path / (log.environment()["AMD_LOG_LEVEL_FILE"] + "_7")


@pytest.fixture
def write(file):
    def append(*lines):
        with file.open("ab") as opened:
            opened.write("".join(lines).encode("latin-1"))

    return append


@pytest.fixture
def prototypes():
    pytest.importorskip("hip")


def codes(log):
    return [(code, count) for (code, _), count in log.diagnostics.counts.items()]


def test_an_allocation_is_on_the_success_line_only(log, write, prototypes):
    write(
        entry(10, "hipMalloc", "0x7ffe0000, 64"),
        leave(25, "hipMalloc", "hipSuccess : 0x7f10: duration: 15d us"),
        entry(30, "hipMalloc", "0x7ffe0000, 99"),
        leave(31, "hipMalloc", "hipErrorOutOfMemory : 0x7f10: duration: 1d us"),
    )
    calls = drained(log)
    assert typed(calls) == [{"bytes": 64, "address": 0x7F10}, {"bytes": 99}]
    assert texts(calls)[0] == {"ptr": "0x7ffe0000", "size": "64", "*ptr": "0x7f10"}
    assert calls.select("status", "status_name", pl.col("end_ns") - pl.col("start_ns")).rows() == [
        (0, "hipSuccess", 15_000),
        (2, "hipErrorOutOfMemory", 1000),
    ]


def test_every_way_of_cutting_the_file_gives_the_same_calls(log, write, prototypes):
    text = entry(1, "hipMemsetD8", "0x10, \n, 4") + leave(2, "hipMemsetD8")
    text += entry(3, "hipModuleLoad", "0x20, a, b\nc") + leave(4, "hipModuleLoad")
    found = []
    for character in text:
        write(character)
        found += texts(drained(log, final=False))
    assert found == [
        {"dest": "0x10", "value": "10", "count": "4"},
        {"module": "0x20", "fname": "a, b\nc"},
    ]
    assert not codes(log)


def test_nested_calls_threads_and_calls_that_never_return(log, write):
    write(
        entry(1, "hipGetLastError"),
        entry(2, "hipGraphLaunch", "0x1, stream:<null>"),
        entry(3, "hipMemAllocHost", "0x8, 64"),
        entry(4, "hipHostMalloc", "0x8, 64, 0", thread=2),
        entry(5, "hipHostMalloc", "0x8, 64, 0"),
        leave(6, "hipHostMalloc_common"),
        leave(7, "hipHostMalloc"),
        leave(8, "hipMemAllocHost"),
    )
    columns = "correlation_id", "function", "thread_id", "parent", "status"
    assert drained(log, final=False).select(columns).rows() == [
        (1, "hipGetLastError", 1, None, None),
        (3, "hipMemAllocHost", 1, None, 0),
        (5, "hipHostMalloc", 1, 3, 0),
    ]
    assert drained(log).select("correlation_id", "end_ns").rows() == [(2, None), (4, None)]


def test_open_calls_do_not_pile_up(log, write):
    write(*(entry(number, f"hipCall{number % 50}") for number in range(200)))
    assert drained(log, final=False).height == 192


def test_the_format_of_hip_5(log, write):
    start = ":3:hip_memory.cpp           :493 : 6006364386 us: 7    : [tid:0x7fd8] "
    write(
        start.replace(":3:", ":1:") + "hsa_init failed.\n",
        start + "hipGetDeviceCount: Returned hipErrorNoDevice : \n",
        start + "\x1b[32m__hipPushCallConfiguration ( {1,1,1}, {2,1,1}, 0, stream:0x5 )\x1b[0m\n",
        start + "__hipPushCallConfiguration: Returned hipErrorInvalidDevice : \n",
    )
    calls = drained(log).with_columns(pl.col("start_ns").is_null())
    assert calls.select("pid", "domain", "thread_id", "start_ns", "status", "stream").rows() == [
        (7, "HIP", 0x7FD8, True, 100, None),
        (7, "HIP_COMPILER", 0x7FD8, False, 101, 5),
    ]
    assert codes(log) == [(Code.IGNORED_TEXT, 1)]


def test_what_cannot_be_read_is_counted(log, write):
    write(entry(1, "hipModuleLoad", "0x20, \xff"), leave(2, "hipModuleLoad"), "Warning: x\n")
    write(line(3, "\x1b[32m hipFree ( 0x" + "1" * 4090), leave(4, "hipFree"))
    write(entry(5, "hipFree", "0x1234")[:-12])
    calls = drained(log)
    assert calls["args"].list.last().struct.field("value").to_list() == ["\ufffd", None]
    assert sorted(code.name for code, _ in codes(log)) == ["IGNORED_TEXT"] * 3 + ["INVALID_BYTES"]


def test_arguments_are_positional_without_hip_python(log, write, monkeypatch):
    monkeypatch.setattr(log_arguments, "declarations", lambda: Declarations({}, {}, {}))
    write(entry(1, "hipMemcpyDtoHAsync_spt", "0xa0, 0xb0, 8, stream:0x5"))
    calls = drained(log)
    assert list(texts(calls)[0]) == ["arg0", "arg1", "arg2", "arg3"]
    assert calls.select("bytes", "direction", "stream").row(0) == (8, "DeviceToHost", 5)


def test_time_asleep_is_added(tmp_path, write, monkeypatch):
    monkeypatch.setattr(time, "clock_gettime_ns", lambda _: time.monotonic_ns() + 5 * 10**9)
    write(entry(10**6, "hipInit", "0"))
    assert drained(HipLogReader(tmp_path))["start_ns"].item() == pytest.approx(
        6 * 10**9, abs=100_000
    )


def test_a_restarted_log_is_read_from_its_start(log, write, file):
    write(entry(1, "hipFree", "0x1"))
    assert drained(log, final=False).is_empty()
    file.write_text(entry(5, "hipInit", "0") + leave(6, "hipInit") + leave(7, "hipFree"))
    assert drained(log).select("function", "status").rows()[:2] == [
        ("hipFree", None),
        ("hipInit", 0),
    ]
    assert codes(log) == [(Code.TRUNCATED, 1)]


def test_a_long_log_comes_in_batches_and_its_space_is_freed(log, write, file):
    write((entry(1, "hipFree", "0x1") + leave(2, "hipFree")) * 60_000)
    heights = [calls.height for _, calls in log.drain()]
    assert sum(heights) == 60_000 and max(heights) < 55_000
    write(entry(3, "hipInit", "0"))
    assert drained(log)["correlation_id"].item() == 60_001
    if file.stat().st_blocks * 512 >= file.stat().st_size:
        pytest.skip("this file system has no holes")
    assert file.stat().st_blocks * 512 < 100_000


def test_a_program_without_hip_python_on_the_real_runtime(log, hip_runtime):
    program = """
        import ctypes, os, subprocess, sys, threading
        hip = ctypes.CDLL("libamdhip64.so")
        hip.hipRuntimeGetVersion(ctypes.byref(ctypes.c_int()))
        def free(first):
            for address in range(first, first + 500):
                hip.hipFree(address)
        threads = [threading.Thread(target=free, args=(first,)) for first in (1000, 2000)]
        [thread.start() for thread in threads], [thread.join() for thread in threads]
        if not os.fork():
            hip.hipMemsetD8(16, 0, 4)
            os._exit(0)
        os.wait()
        subprocess.run([sys.executable, "-c", "import ctypes; ctypes.CDLL('libamdhip64.so').hipInit(0)"])
        print(os.getpid())
    """  # noqa: E501
    before = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    pid = int(run_python(program, hip_runtime | log.environment()).stdout)
    after = time.clock_gettime_ns(time.CLOCK_BOOTTIME)
    calls = drained(log)
    own, children = calls.filter(pid=pid), calls.filter(pl.col("pid") != pid).sort("start_ns")
    assert own["correlation_id"].to_list() == list(range(1, 1002))
    assert own.select("function", "status").row(0) == ("hipRuntimeGetVersion", 0)
    assert sorted(own["address"].drop_nulls()) == [*range(1000, 1500), *range(2000, 2500)]
    # The log loses what follows a zero byte.
    assert children.select("function", "correlation_id", "destination_address", "bytes").rows() == [
        ("hipMemsetD8", 1, 16, None),
        ("hipInit", 1, None, None),
    ]
    assert before < calls["start_ns"].min() <= calls["end_ns"].max() < after
    assert calls["end_ns"].null_count() == 0 and not codes(log)
