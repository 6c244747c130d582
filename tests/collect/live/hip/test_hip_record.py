import os
import signal
import subprocess
import sys
import threading
import time
import types

import pytest

import roclake
from roclake.api.recording.record import record
from roclake.collect.live.hip.hip_python import backlog, tracer
from roclake.collect.live.live_run import LiveRun
from roclake.collect.live.system import tools
from roclake.errors import LakeError, RoclakeWarning, UsageError
from support.hip_calls import python_command, run_python, texts, typed

hip = pytest.importorskip("hip").hip
SUCCESS = hip.hipError_t.hipSuccess

START = """
        import os, threading
        from hip import hip
        from roclake.api.recording.record import record
"""


def calls():
    return roclake.read_table("api_calls").sort("start_ns")


def is_complete():
    return roclake.read_table("runs")["complete"].item()


@pytest.fixture
def device(monkeypatch):
    """A few functions as they answer where there is a GPU."""
    pointer = hip.dim3.__mro__[-2]
    monkeypatch.setattr(hip, "hipMalloc", lambda size: (SUCCESS, pointer(0x7F00)))
    monkeypatch.setattr(hip, "hipFree", lambda ptr: (SUCCESS,))
    monkeypatch.setattr(hip, "hipStreamCreate", lambda: (SUCCESS, hip.ihipStream_t.fromObj(0x50)))
    monkeypatch.setattr(hip, "hipMemGetInfo", lambda: (SUCCESS, 3, 4))


def test_results_exceptions_and_structs_on_the_real_runtime(hip_runtime):
    program = """
        hipGetDevice = hip.hipGetDevice
        def attempts():
            yield hip.hipRuntimeGetVersion()
            yield hipGetDevice()[0]
            for arguments in [(), (-1,), ("many",), (1, 2)]:
                try:
                    hip.hipMalloc(*arguments)
                except Exception as error:
                    yield repr(error)
        before, untraced = dict(vars(hip)), list(attempts())
        with record():
            assert list(attempts()) == untraced
            copy = hip.hipMemcpy3DParms(kind=hip.hipMemcpyKind(2))
            copy.extent.width, copy.extent.height, copy.extent.depth = 2, 3, 4
            hip.hipMemcpy3D(copy)
            copy.extent.width = 100
            hip.hipMemcpy3D(16)
            hip.hipMemset3D(hip.hipPitchedPtr(ptr=0xA0), 0, hip.hipExtent(1, 2, 3))
            hip.hipModuleLoad(b"a.co")
        assert vars(hip) == before and hipGetDevice is hip.hipGetDevice
        print(untraced[0][1])
    """
    hidden = {"HIP_VISIBLE_DEVICES": "-1"}
    version = run_python(START + program, hip_runtime | hidden).stdout.strip()
    version_call, failed, _, unreadable, _, load = texts(calls())
    assert version_call == {"runtimeVersion": None, "*runtimeVersion": version}
    assert failed == {"deviceId": None}
    assert unreadable["p"] == "0x10"
    assert load == {"module": None, "fname": "a.co"}
    assert typed(calls())[2:5] == [
        {"bytes": 24, "direction": "DeviceToHost"},
        {},
        {"bytes": 6, "destination_address": 0xA0},
    ]
    assert calls()["status"].to_list() == [0] + [100] * 5
    assert is_complete()


def test_a_union_on_the_real_runtime(hip_runtime):
    pytest.importorskip("rocm.bindings", reason="older hip-pythons do not take nodeParams")
    program = """
        with record():
            node = hip.hipGraphNodeParams(type=hip.hipGraphNodeType(11))
            hip.hipGraphAddNode(None, None, 0, node)
    """
    run_python(START + program, hip_runtime | {"HIP_VISIBLE_DEVICES": "-1"})
    assert texts(calls())[0]["nodeParams"] == "{type=MemFree, free={dptr=0x0}}"


def test_threads_and_a_fork_lose_and_double_nothing(hip_runtime):
    program = """
        def free(first):
            for address in range(first, first + 30_000):
                hip.hipFree(address)
        hip.hipInit(0)  # the runtime itself does not survive a fork while it starts
        with record():
            threads = [threading.Thread(target=free, args=(n * 30_000,)) for n in range(3)]
            [thread.start() for thread in threads]
            if child := os.fork():
                assert os.waitpid(child, 0)[1] == 0
                [thread.join() for thread in threads]
            else:
                free(0)
        if not child:
            try:
                record().__enter__()
            except ValueError as error:
                os._exit("spawn" not in str(error))
    """
    run_python(START + program, hip_runtime | {"HIP_VISIBLE_DEVICES": "-1"})
    recorded = calls()
    assert sorted(recorded["address"]) == list(range(90_000))
    assert recorded["thread_id"].n_unique() == 3 and recorded["call"].is_unique().all()
    assert is_complete()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_signal_leaves_the_flushed_batches(hip_runtime, lake, number):
    program = """
        with record():
            while True:
                hip.hipRuntimeGetVersion()
    """
    child = subprocess.Popen(python_command(START + program), env=os.environ | hip_runtime)
    try:
        deadline = time.monotonic() + 60
        # The first file holds only the schema.
        while len(list(lake.glob("api_calls/*/*.parquet"))) < 3:
            assert child.poll() is None and time.monotonic() < deadline
            time.sleep(0.02)
        child.send_signal(number)
        assert child.wait(30) == -number
    finally:
        child.kill()
    numbers = sorted(calls()["correlation_id"])
    assert len(numbers) >= 50_000 and numbers == list(range(1, len(numbers) + 1))
    assert not is_complete()


def test_stored_values_ranges_and_marks(device):
    with record(run="named") as recording:
        with recording.range("step"):
            hip.hipFree(hip.hipMalloc(64)[1])
            recording.mark("half \udcff")
        hip.hipStreamCreate(), hip.hipMemGetInfo()
        unfinished = recording.range("open")
        unfinished.__enter__()
    assert recording.run_id == "named"
    assert typed(calls())[:3] == [
        {"bytes": 64, "address": 0x7F00},
        {"address": 0x7F00},
        {"stream": 0x50},
    ]
    assert texts(calls())[3] == {"free": None, "total": None, "*free": "3", "*total": "4"}
    markers = roclake.read_table("markers").sort("start_ns").select("name", "start_ns", "end_ns")
    step, half, still_open = markers.rows()
    assert step[1] < calls()["start_ns"][0] < half[1] == half[2] < step[2] < calls()["start_ns"][2]
    assert (half[0], still_open[0], still_open[2]) == ("half ?", "open", None)


@pytest.mark.parametrize("is_returned", [True, False])
def test_a_pitched_allocation_has_an_address_only_where_it_is_returned(monkeypatch, is_returned):
    pitched, extent = hip.hipPitchedPtr(ptr=0xA0), hip.hipExtent(1, 2, 3)
    newer, older = lambda extent: (SUCCESS, pitched), lambda pitchedDevPtr, extent: (SUCCESS,)
    monkeypatch.setattr(hip, "hipMalloc3D", newer if is_returned else older)
    with record():
        hip.hipMalloc3D(*([extent] if is_returned else [pitched, extent]))
    assert calls()["address"].item() == (0xA0 if is_returned else None)


def test_an_exception_completes_the_run_and_restores_names(device, monkeypatch):
    original, user = hip.hipFree, types.ModuleType("user")
    monkeypatch.setitem(sys.modules, "user", user)
    with pytest.raises(KeyError), record():
        user.free = kept = hip.hipFree
        kept(1)
        raise KeyError
    assert kept(2) == (SUCCESS,)
    assert hip.hipFree is user.free is original
    assert calls()["address"].to_list() == [1] and is_complete()


def test_nesting_is_refused_and_the_outer_recording_continues(device):
    with record():
        with pytest.raises(UsageError, match="already under way"), record():
            pass
        hip.hipFree(1)
    assert calls().height == 1


def test_a_full_disk_is_a_warning(device, monkeypatch):
    def full(*_):
        raise LakeError("No space left on device")

    monkeypatch.setattr(LiveRun, "add_calls", full)
    with pytest.warns(RoclakeWarning, match="incomplete: No space"), record():
        assert {hip.hipFree(address) for address in range(100_000)} == {(SUCCESS,)}
    assert not is_complete()


def test_a_lake_that_cannot_be_written_is_a_warning(device, tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(RoclakeWarning, match="nothing is"), record(tmp_path / "file/lake") as made:
        made.mark("ignored")
    assert made.run_id is None


def test_a_writer_that_hangs_holds_neither_memory_nor_the_program(device, monkeypatch):
    released, heights = threading.Event(), []
    monkeypatch.setattr(backlog, "_STALL_SECONDS", 0.05)
    monkeypatch.setattr(
        LiveRun, "add_calls", lambda *given: (heights.append(given[-1].height), released.wait(30))
    )
    with pytest.warns(RoclakeWarning, match="did not keep up"), record():
        for address in range(200_000):
            hip.hipFree(address)
        released.set()
    assert sum(heights) == 3 * backlog.CHECK_EVERY


def test_without_hip_python(monkeypatch, lake):
    monkeypatch.setattr(tracer, "hip_module", lambda: None)
    with pytest.raises(UsageError, match="pip install hip-python"), record():
        pass
    assert not lake.exists()


def test_ordinals(hip_runtime, monkeypatch, tmp_path):
    monkeypatch.setattr(tools, "KFD", tmp_path)
    for name, value in (hip_runtime | {"HIP_VISIBLE_DEVICES": "-1"}).items():
        monkeypatch.setenv(name, value)
    assert tools.hip_ordinals() == {}
    (tmp_path / "hip.py").write_text(
        "class hip:\n"
        "    ids = [b'0000:c1:00.0', b'0001:05:1f.0', b'0000:09:00.0', b'0000:09:00.1']\n"
        "    hipGetDeviceCount = lambda: (0, 4)\n"
        "    hipDeviceGetPCIBusId = lambda len, device: (0, hip.ids[device] + bytes(9))\n"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    assert tools.hip_ordinals() == {(0, 0xC1, 0): 0, (1, 5, 31): 1}
