"""Races: each of HIP's rules of order, with one program that obeys it and one that does not."""

import pytest

from support.hip_programs import NOT_READY, NULL, PAGEABLE, PER_THREAD, SIZE, Event, Program, Stream

RACE = ["data_race"]


class Pair(Program):
    """A buffer that a kernel may have used, pinned memory, and two non-blocking streams."""

    def __init__(self, recorder="log"):
        super().__init__(recorder)
        self.x, self.y, self.host = self.malloc(), self.malloc(), self.pinned()
        self.a, self.b = self.stream(), self.stream()
        self.launch()
        self.sync()

    def write(self, stream):
        return self.fill(self.x, stream)

    def read(self, stream):
        return self.copy(self.y, self.x, "DeviceToDevice", stream)


@pytest.fixture
def p():
    return Pair()


def test_a_race_names_both_calls(p):
    write, read = p.fill(p.x + 512, p.a, size=512), p.read(p.b)
    (row,) = p.trace()["findings"].filter(rule="data_race").rows(named=True)
    assert (row["other_call"], row["call"], row["basis"]) == (write, read, "exact")
    assert row["evidence"] == (
        f"in the device buffer of 1,024 bytes at {p.x:#x}, hipMemsetAsync (call 7, stream "
        f"{p.a:#x}) writes 512 bytes at offset 512 and hipMemcpyAsync (call 8, stream {p.b:#x}) "
        "reads 1,024 bytes at offset 0, and nothing orders the two"
    )


def in_other_thread(p, deed):
    p.thread = 2
    deed()
    p.thread = 1


def recorded_again(p):
    event = p.record(p.a)
    p.call("hipEventRecord", event, p.stream())
    p.wait(p.b, event)


def awaited_too_soon(p):
    p.wait(p.b, Event(0x77))
    p.call("hipEventRecord", Event(0x77), p.a)


def through_a_third(p):
    p.wait(third := p.stream(), p.record(p.a))
    p.wait(p.b, p.record(third))


def by_stop_event(p):
    launch = ("0x10", 64, 1, 1, 64, 1, 1, 0, p.a, 0, 0, Event(0), Event(0x77), 0)
    p.call("hipExtModuleLaunchKernel", *launch)
    p.wait(p.b, Event(0x77))


def timed(p, status):
    event = p.record(p.a)
    p.call("hipEventElapsedTime", "0x7ffc00", event, event, status=status)


ORDERS = {
    "stream": lambda p: p.sync(p.a),
    "device": lambda p: p.sync(),
    "event": lambda p: p.wait(p.b, p.record(p.a)),
    "event, on the host": lambda p: p.call("hipEventSynchronize", p.record(p.a)),
    "event query": lambda p: p.call("hipEventQuery", p.record(p.a)),
    "stream query": lambda p: p.call("hipStreamQuery", p.a),
    "elapsed time": lambda p: timed(p, 0),
    "a third stream": through_a_third,
    "a launch's event": by_stop_event,
    "free": lambda p: p.free(p.malloc()),
    "pageable copy": lambda p: p.download(p.malloc(), p.a),
    "copy with stream": lambda p: p.call("hipMemcpyWithStream", hex(p.host), hex(p.y), 8, 2, p.a),
    "destruction": lambda p: p.call("hipStreamDestroy", p.a),
    "another thread": lambda p: in_other_thread(p, lambda: p.sync(p.a)),
    "host function": lambda p: p.call("hipLaunchHostFunc", p.a, "0x10", 0),
    "awaited value": lambda p: p.call("hipStreamWaitValue32", p.b, hex(p.host), 1, 0, 0),
    "unknown call": lambda p: p.call("hipSomethingNew"),
    "unknown graph": lambda p: p.replay(0x99, p.stream()),
}
NO_ORDERS = {
    "nothing": lambda p: None,
    "the other stream": lambda p: p.sync(p.b),
    "the null stream": lambda p: p.sync(NULL),
    "the wrong way round": lambda p: p.wait(p.a, p.record(p.b)),
    "event recorded again": recorded_again,
    "event awaited too soon": awaited_too_soon,
    "event not ready": lambda p: p.call("hipEventQuery", p.record(p.a), status=NOT_READY),
    "stream not ready": lambda p: p.call("hipStreamQuery", p.a, status=NOT_READY),
    "time not ready": lambda p: timed(p, NOT_READY),
    "failed wait": lambda p: p.call("hipStreamSynchronize", p.a, status=400),
    "free of null": lambda p: p.free(0),
    "allocation": lambda p: p.malloc(),
    "pinned copy": lambda p: p.upload(p.malloc(), p.a, source=p.host),
    "blocking copy": lambda p: p.upload(p.malloc()),
    "kernels": lambda p: (p.launch(p.a), p.launch(p.b)),
    "a harmless call": lambda p: p.call("hipGetLastError"),
}


@pytest.mark.parametrize("between", [*ORDERS, *NO_ORDERS])
def test_what_comes_between_a_write_and_a_read(p, between):
    p.write(p.a)
    (ORDERS | NO_ORDERS)[between](p)
    p.read(p.b)
    assert ("data_race" in p.rules()) == (between in NO_ORDERS)


def test_a_stream_that_awaits_a_value_may_come_after_later_calls(p):
    p.call("hipStreamWaitValue32", p.a, hex(p.host), 1, 0, 0)
    p.read(p.a)
    p.write(p.b)
    p.call("hipStreamWriteValue32", p.b, hex(p.host), 1, 0)
    assert p.rules() == []
    p.sync()
    p.read(p.a)
    p.write(p.b)
    assert p.rules() == RACE


@pytest.mark.parametrize(
    ("first", "second", "rules"),
    [
        ("null", "blocking", []),
        ("blocking", "null", []),
        ("legacy", "blocking", []),
        ("thread's", "null", []),
        ("foreign", "null", []),
        ("null", "free", RACE),
        ("free", "null", RACE),
        ("blocking", "other blocking", RACE),
        ("thread's", "blocking", RACE),
        ("foreign", "blocking", RACE),
    ],
)
def test_the_null_streams_rules(p, first, second, rules):
    streams = {"null": NULL, "legacy": Stream(1), "thread's": PER_THREAD, "foreign": Stream(0x88)}
    streams |= {"free": p.a, "blocking": p.stream(True), "other blocking": p.stream(True)}
    p.write(streams[first])
    p.read(streams[second])
    assert p.rules() == rules


@pytest.mark.parametrize(("suffix", "rules"), [("", []), ("_spt", RACE)])
def test_each_thread_has_its_own_default_stream_where_asked(p, suffix, rules):
    p.call(f"hipMemsetAsync{suffix}", hex(p.x), 0, SIZE, NULL)
    p.thread = 2
    p.call(f"hipMemcpyAsync{suffix}", hex(p.y), hex(p.x), SIZE, 3, NULL)
    assert p.rules() == rules


@pytest.mark.parametrize(("device", "rules"), [(0, []), (1, RACE)])
def test_each_device_has_its_own_null_stream_and_its_own_wait(p, device, rules):
    p.write(NULL)
    p.launch()
    p.call("hipSetDevice", device)
    p.sync()
    p.write(NULL)
    assert p.rules() == rules


@pytest.mark.parametrize("recorder", ["log", "rocpd"])
@pytest.mark.parametrize("copy", ["upload", "across", "peer"])
def test_a_null_stream_copy_waits_on_the_gpu_that_holds_its_memory(recorder, copy):
    p = Pair(recorder)
    p.call("hipSetDevice", 1)
    p.fill(far := p.malloc())
    p.call("hipSetDevice", 0)
    {
        "upload": lambda: p.upload(far),
        "across": lambda: p.copy(far, p.x, "DeviceToDevice", NULL),
        "peer": lambda: p.call("hipMemcpyPeer", hex(far), 1, hex(p.x), 0, SIZE),
    }[copy]()
    p.call("hipSetDevice", 1)
    p.fill(far)
    assert p.rules() == []


@pytest.mark.parametrize("host", ["pageable", "pinned"])
def test_a_copy_on_its_own_gpu_races_however_many_there_are(p, host):
    p.call("hipSetDevice", 1)
    p.call("hipSetDevice", 0)
    p.write(p.a)
    p.download(p.x, to=p.host if host == "pinned" else PAGEABLE)
    assert p.rules() == RACE


@pytest.mark.parametrize(("offset", "rules"), [(0, RACE), (8, [])])
def test_a_memset_returns_at_once_only_from_an_allocations_start(p, offset, rules):
    p.call("hipMemset", hex(p.x + offset), 0, 8)
    p.read(p.a)
    assert p.rules() == rules


def test_a_memset_of_fine_grained_memory_is_waited_for(p):
    p.x = p.make("hipExtMallocWithFlags", SIZE, 1)
    p.call("hipMemset", hex(p.x), 0, SIZE)
    p.read(p.a)
    assert p.rules() == []


def test_reads_and_separate_bytes_do_not_conflict(p):
    p.fill(p.x, p.a, size=512)
    p.fill(p.x + 512, p.b, size=512)
    p.sync()
    p.read(p.a)
    p.download(p.x, p.b, to=p.host)
    assert p.rules() == []
    p.fill(p.x + 1023, p.b, size=1)
    assert p.rules() == RACE


def test_a_race_on_pinned_memory(p):
    p.download(p.x, p.a, to=p.host)
    p.upload(p.y, p.b, source=p.host)
    assert "in the pinned buffer" in p.trace()["findings"]["evidence"][0]


@pytest.mark.parametrize(("column", "rules"), [(8, []), (7, RACE)])
@pytest.mark.parametrize("rows", [4, 100])
def test_interleaved_rows_do_not_overlap(p, column, rules, rows):
    x = p.malloc(1600)
    p.call("hipMemset2DAsync", hex(x), 16, 0, 8, rows, p.a)
    p.call("hipMemcpy2DAsync", hex(x + column), 16, hex(p.host), 8, 8, rows, 1, p.b)
    assert p.rules() == rules


def test_a_read_of_very_many_intervals_is_still_checked_and_remembered(p):
    for offset in range(0, 600, 2):
        p.fill(p.x + offset, p.a, size=1)
    p.read(p.a)
    p.download(p.x, p.a, to=p.host)
    assert p.rules() == []
    p.fill(p.x + 100, p.b, size=1)
    assert p.rules() == RACE


def test_failed_and_nested_calls_access_nothing(p):
    outer = p.write(p.a)
    p.fill(p.x, p.b, status=1)
    p.fill(p.x, p.b, parent=outer)
    p.fill(p.x, p.b, start_ns=p.rows[outer]["start_ns"] + 1, end_ns=p.rows[outer]["end_ns"] - 1)
    assert p.trace()["accesses"]["call"].to_list() == [outer]


@pytest.mark.parametrize(("is_blocking", "rules"), [(True, []), (False, RACE)])
def test_a_handle_that_is_used_again_is_a_new_stream(p, is_blocking, rules):
    p.write(old := p.stream(not is_blocking))
    p.call("hipStreamDestroy", old)
    p.read(p.stream(is_blocking, at=old))
    p.write(NULL)
    assert p.rules() == rules


@pytest.mark.parametrize("recorder", ["json", "rocpd"])
def test_without_handles_streams_that_were_made_alike_are_known(recorder):
    alike, mixed = Pair(recorder), Pair(recorder)
    mixed.stream(is_blocking=True)
    for p in (alike, mixed):
        p.write(p.a)
        p.read(NULL)
    assert (alike.rules(), mixed.rules()) == (RACE, [])
    assert "1 stream: its flags are unknown" in str(mixed.trace()["diagnostics"].rows())


def test_a_query_without_a_status_may_have_succeeded():
    p = Pair("rocpd")
    p.write(p.a)
    p.call("hipStreamQuery", p.a)
    p.read(p.b)
    assert p.rules() == []


def test_a_recording_of_hip_python_alone_gives_a_race_with_its_condition():
    p = Pair("record")
    p.write(p.a)
    p.read(p.b)
    (row,) = p.trace()["findings"].rows(named=True)
    assert row["basis"] == "estimated"
    assert row["evidence"].endswith("unless a call that was not recorded prevents this")


@pytest.mark.parametrize(("is_ordered", "rules"), [(True, []), (False, RACE)])
@pytest.mark.parametrize("recorder", ["log", "json"])
def test_a_capture_runs_when_it_is_launched(recorder, is_ordered, rules):
    p = Pair(recorder)
    captured = []

    def body():
        p.launch(p.a)
        p.wait(p.b, p.record(p.a))
        captured.append(p.write(p.a))
        if is_ordered:
            p.wait(p.b, p.record(p.a))
        captured.append(p.read(p.b))
        p.wait(p.a, p.record(p.b))

    instance = p.capture(p.a, body)
    assert p.trace()["accesses"].is_empty()
    launches = [p.replay(instance, p.a) for _ in range(2)]
    assert p.rules() == rules
    accesses = p.trace()["accesses"].filter(access="WRITE")
    assert accesses["call", "node_call"].rows() == [(c, n) for c in launches for n in captured]


@pytest.mark.parametrize(("is_same", "rules"), [(True, []), (False, RACE)])
def test_launches_of_one_graph_are_ordered(p, is_same, rules):
    def instance():
        return p.capture(p.a, lambda: (p.write(p.a), p.launch(p.a)))

    p.replay(first := instance(), p.a)
    p.replay(first if is_same else instance(), p.b)
    assert p.rules() == rules


@pytest.mark.parametrize(
    ("dependencies", "later", "rules"),
    [
        (0, None, RACE),
        (1, None, []),
        (2, None, []),
        (0, "hipGraphAddDependencies", []),
        (0, "hipGraphMemcpyNodeSetParams1D", []),
    ],
)
def test_a_graph_that_is_built_node_by_node(p, dependencies, later, rules):
    graph = p.make("hipGraphCreate", 0)
    p.make("hipGraphAddMemcpyNode1D", hex(graph), 0, 0, hex(p.x), hex(p.host), SIZE, 1)
    p.make("hipGraphAddKernelNode", hex(graph), 0, 0, "0x30")
    p.make("hipGraphAddMemcpyNode1D", hex(graph), "0x40", dependencies, hex(p.y), hex(p.x), SIZE, 3)
    if later:
        p.call(later, hex(graph), "0x40", "0x48", 1)
    p.replay(p.instantiate(graph), p.a)
    assert p.rules() == rules


@pytest.mark.parametrize(("is_ordered", "rules"), [(True, []), (False, RACE)])
def test_a_pools_memory_is_ready_in_its_own_stream(p, is_ordered, rules):
    x = p.make("hipMallocAsync", SIZE, p.a)
    if is_ordered:
        p.wait(p.b, p.record(p.a))
    p.fill(x, p.b)
    assert p.rules() == rules


@pytest.mark.parametrize("recorder", ["log", "json"])
def test_a_pool_may_give_one_address_to_two_streams(recorder):
    p, x = Program(recorder), 0x7000_0000
    for stream in (p.stream(), p.stream()):
        p.make("hipMallocAsync", SIZE, stream, at=x)
        p.fill(x + 512, stream, size=512)
        p.call("hipFreeAsync", hex(x), stream)
    assert p.trace()["findings"].is_empty()
