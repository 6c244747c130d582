"""Each finding about a buffer's life and contents, with similar programs that are correct."""

import pytest

from roclake.dataflow.programs.effects import Effect, effect_of
from support.hip_programs import NULL, PAGEABLE, SIZE, Program, Stream, trace

MIB, SECOND = 2**20, 10**9
INVALID_VALUE, INVALID_HANDLE = 1, 400
HERE = {"pass_index": 0, "process": 0}


@pytest.fixture
def p():
    return Program()


def found(p, *columns, **tables):
    return p.trace(**tables)["findings"].select("rule", *columns).rows()


def notes(p, **tables):
    return "\n".join(p.trace(**tables)["diagnostics"]["message"])


def test_the_tables_of_a_correct_program(p):
    x, y = p.malloc(), p.malloc(4096)
    up = p.upload(x + 24, size=1000)
    p.launch()
    across = p.copy(y + 8, x, "DeviceToDevice", stream := p.stream(True), size=16)
    freed = p.free(x)
    p.free(p.malloc(512))
    p.free(y)
    tables = p.trace()
    assert tables["findings"].is_empty()
    assert tables["accesses"]["call", "stream", "buffer", "access", "offset", "bytes"].rows() == [
        (up, 0, 2, "READ", 0, 1000),
        (up, 0, 0, "WRITE", 24, 1000),
        (across, stream, 0, "READ", 0, 16),
        (across, stream, 1, "WRITE", 8, 16),
    ]
    first, _, host, _ = tables["buffers"].rows(named=True)
    expected = {"address": x, "bytes": SIZE, "freeing_call": freed, "lifetime_ns": 55, "reads": 1}
    assert {name: first[name] for name in expected} == expected
    assert (host["space"], host["address"], host["known_from"]) == ("host", PAGEABLE, "pointers")
    assert tables["memory_summary"]["allocations", "peak_bytes"].rows() == [(3, 5120)]


@pytest.mark.parametrize("recorder", ["log", "json", "rocpd"])
def test_use_after_free(recorder):
    p = Program(recorder)
    p.fill(x := p.malloc())
    freed = p.free(x)
    assert found(p) == []
    used = p.download(x + 8, size=8)
    assert found(p, "call", "other_call") == [("use_after_free", used, freed)]


@pytest.mark.parametrize("recorder", ["log", "json"])
@pytest.mark.parametrize("use", ["fill", "upload", "download"])
def test_a_freed_pointer_that_the_runtime_refuses_is_a_warning(recorder, use):
    p = Program(recorder)
    filled = p.fill(x := p.malloc())
    getattr(p, use)(x + 8, size=2 * SIZE, status=INVALID_VALUE)
    p.free(x)
    getattr(p, use)(x + 8, size=8, status=INVALID_HANDLE)
    assert "freed device memory" not in notes(p)
    getattr(p, use)(x + 8, size=8, status=INVALID_VALUE)
    assert found(p) == []
    assert "1 call: refused, with a pointer into freed device memory: hipMem" in notes(p)
    assert p.trace()["accesses"]["call"].to_list() == [filled]


@pytest.mark.parametrize("recorder", ["log", "json"])
@pytest.mark.parametrize("reuse", ["malloc", "mapping", "unknown", "host"])
@pytest.mark.parametrize("status", [0, INVALID_VALUE])
def test_a_freed_address_may_be_given_out_again(recorder, reuse, status):
    p = Program(recorder)
    p.fill(x := p.malloc())
    p.free(x)
    {
        "malloc": lambda: (p.malloc(at=x), p.fill(x, status=status), p.free(x)),
        "mapping": lambda: (p.call("hipIpcOpenMemHandle", 1, 2, 0), p.fill(x, status=status)),
        "unknown": lambda: (p.call("hipSomethingNew"), p.fill(x, status=status)),
        "host": lambda: p.upload(p.malloc(), source=x, status=status),
    }[reuse]()
    assert p.rules() == []


def test_another_thread_may_free_an_address_while_it_is_being_allocated(p):
    x = p.malloc()
    p.malloc(at=x, thread_id=2, end_ns=p.now + 18)
    p.free(x)
    p.fill(x, thread_id=2)
    p.free(x, thread_id=2)
    assert found(p) == []


@pytest.mark.parametrize(("is_ordered", "rules"), [(True, []), (False, ["use_after_free"])])
def test_a_stream_ordered_free_must_follow_every_use(p, is_ordered, rules):
    a, b = p.stream(), p.stream()
    p.fill(x := p.make("hipMallocAsync", SIZE, a), a)
    if is_ordered:
        p.wait(b, p.record(a))
    p.call("hipFreeAsync", hex(x), b)
    assert p.rules() == rules


@pytest.mark.parametrize(
    ("recorder", "statuses", "rules"),
    [
        ("log", (0, 1), ["double_free"]),
        ("json", (0, 1), ["double_free"]),
        ("record", (0, 1), ["double_free"]),
        ("rocpd", (0, 0), ["double_free"]),
        ("log", (1, 0), []),
        ("log", (0, 0), []),  # The runtime took it, so something allocated it unseen.
    ],
)
def test_double_free(recorder, statuses, rules):
    p = Program(recorder)
    x = p.malloc()
    for status in statuses:
        p.free(x, status=status)
    assert found(p, "basis") == [(rule, "exact") for rule in rules]


def test_never_freed(p):
    p.free(p.malloc())
    p.malloc(status=2)
    p.pinned(64)
    assert found(p, "call") == [("never_freed", 3)]
    assert found(p, complete=False) == []
    assert "the run is incomplete" in notes(p, complete=False)
    p.call("hipDeviceReset")
    assert found(p) == []


@pytest.mark.parametrize(
    ("recorder", "sizes", "evidence"),
    [
        ("json", (SIZE, 8), ["a device buffer of 8 bytes, which hipMalloc (call 1) allocated"]),
        ("json", (SIZE, SIZE), ["a device buffer of 1,024 bytes"]),
        ("json", (SIZE, 4096), ["at least 1 buffer not freed"]),
        ("rocpd", (SIZE, 8), []),
        ("record", (SIZE, 8), []),
        ("csv", (SIZE, 8), []),
    ],
)
def test_a_leak_is_reported_as_far_as_it_is_certain(recorder, sizes, evidence):
    p = Program(recorder)
    x, _ = map(p.malloc, sizes)
    p.fill(x)
    p.free(x)
    texts = p.trace()["findings"]["evidence"]
    assert all(text.endswith(ending) for text, ending in zip(texts, evidence, strict=True))


@pytest.mark.parametrize(
    "function",
    ["hipDeviceGet", "hipChooseDeviceR0600", "hipCtxSetCacheConfig", "hipLinkCreate"],
)
def test_setting_up_hides_no_finding(p, function):
    p.call(function, "0x7ffc00", 0)
    p.download(p.malloc())
    assert found(p) == [("read_never_written",), ("never_freed",)]
    assert p.trace()["memory_summary"]["peak_bytes"].to_list() == [SIZE]


def test_read_never_written(p):
    p.upload(x := p.malloc(), size=1000)
    p.download(x, size=1000)
    assert p.rules() == []
    read = p.download(x)
    p.launch()
    p.free(x)
    ((rule, call, evidence),) = found(p, "call", "evidence")
    assert (rule, call) == ("read_never_written", read)
    assert evidence.endswith("reads 1,024 bytes at offset 0, of which nothing can have written 24")


def test_overwritten_before_any_read(p):
    first = p.fill(x := p.malloc())
    p.upload(x, size=512)
    assert p.rules() == []
    last = p.upload(x + 512, size=512)
    p.free(x)
    assert found(p, "call", "other_call") == [("overwritten_unread", last, first)]


EXCUSES = {
    "a kernel": lambda p, x: p.launch(),
    "a kernel on another stream": lambda p, x: p.launch(p.stream()),
    "a graph": lambda p, x: p.replay(p.capture(s := p.stream(True), lambda: p.launch(s)), s),
    "a 3D copy": lambda p, x: p.call("hipMemcpy3D", "0x40"),
    "a symbol's copy": lambda p, x: p.call("hipMemcpyToSymbol", "0x40", hex(PAGEABLE), 8, 0, 1),
    "an unknown call": lambda p, x: p.call("hipSomethingNew"),
    "another process": lambda p, x: p.call("hipIpcGetMemHandle", "0x40", hex(x)),
    "a library's query": lambda p, x: p.call("hipPointerGetAttributes", "0x40", hex(x + 8)),
    "a pause": lambda p, x: p.call("roctxProfilerPause", domain="ROCTX"),
    "HSA": lambda p, x: p.call("hsa_amd_memory_async_copy", domain="HSA"),
    "a stream from before": lambda p, x: p.sync(Stream(0x88)),
    "memory from before": lambda p, x: p.free(0x6000),
}


@pytest.mark.parametrize("excuse", [None, *EXCUSES])
@pytest.mark.parametrize("recorder", ["log", "json"])
def test_calls_that_may_have_accessed_a_buffer(recorder, excuse):
    p = Program(recorder)
    p.sync()
    x = p.malloc()
    for touch in (lambda: (p.download(x), p.upload(x)), lambda: p.upload(x)):
        if excuse:
            EXCUSES[excuse](p, x)
        touch()
    p.free(x)
    assert p.rules() == ([] if excuse else ["read_never_written", "overwritten_unread"])


@pytest.mark.parametrize(
    "tables",
    [
        {"processes": [HERE | {"rank": 0}]},
        {"agents": [{"type": "GPU", "name": "AMD Instinct MI300A"}]},
        {"dispatches": [HERE | {"kernel_name": "launched_through_hsa"}]},
    ],
)
def test_other_tables_can_show_access_outside_hip(p, tables):
    p.download(p.malloc())
    assert (p.rules(), p.rules(**tables)) == (["read_never_written"], [])


@pytest.mark.parametrize("function", ["hipMallocManaged", "hipExtMallocWithFlags", "hipHostMalloc"])
def test_the_host_may_access_shared_memory_itself(p, function):
    p.download(x := p.make(function, SIZE, 1))
    p.upload(x)
    p.upload(x)
    assert p.rules() == []


@pytest.mark.parametrize(("is_sure", "rules"), [(True, ["overwritten_unread"]), (False, [])])
def test_a_kernel_counts_as_finished_only_if_that_is_definite(p, is_sure, rules):
    x = p.malloc()
    p.launch(stream := p.stream())
    p.thread = 1 if is_sure else 2
    p.sync(stream)
    p.thread = 1
    p.fill(x)
    p.fill(x)
    assert p.rules() == rules


def test_a_later_kernel_that_nothing_holds_back_may_read_it(p):
    p.fill(x := p.malloc())
    p.fill(x)
    p.launch(p.stream())
    assert p.rules() == []


@pytest.mark.parametrize(
    ("size", "before", "idle", "ending", "is_found"),
    [
        (MIB, 0, 2, "sync", True),
        (MIB, 0, 2, "other copies", True),
        (MIB, 0, 0.9, "sync", False),
        (MIB - 1, 0, 2, "sync", False),
        (MIB, 3, 2, "sync", False),
        (MIB, 0, 2, "no sync", False),
        (MIB, 0, 2, "kernel", False),
    ],
)
def test_held_after_its_last_use(p, size, before, idle, ending, is_found):
    x, other = p.malloc(size), p.malloc()
    p.now += before * SECOND
    p.launch()
    if ending != "no sync":
        p.sync(NULL)
    p.now += int(idle * SECOND)
    if ending == "other copies":
        p.upload(other)
    if ending == "kernel":
        p.launch()
        p.sync()
    p.free(x)
    assert p.rules() == ["held_after_last_use"] * is_found


def test_allocation_records_give_what_rocprofv3_leaves_out():
    p = Program("csv")
    x, kept = p.malloc(), p.malloc(64)
    p.free(x)
    p.fill(x)
    late = p.upload(x)
    made = HERE | {"operation": "allocate", "space": "real", "agent": "gpu0"}
    tables = {
        "agents": [{"agent": "cpu0", "type": "CPU"}, {"agent": "gpu0", "type": "GPU"}],
        "memory_allocations": [
            made | {"call": 0, "agent": "cpu0", "address": 0x100, "bytes": 4096, "end_ns": 1001},
            made | {"call": 0, "address": x, "bytes": SIZE},
            made | {"call": 1, "address": kept, "bytes": 64},
            made | {"call": 2, "operation": "free", "address": x},
        ],
        "memory_copies": [
            HERE | {"call": late, "direction": "HostToDevice", "bytes": 8, "destination_address": x}
        ],
    }
    assert found(p, "call", **tables) == [("use_after_free", late), ("never_freed", 1)]
    assert p.trace(**tables)["buffers"]["address", "bytes", "known_from"].rows() == [
        (x, SIZE, "record"),
        (kept, 64, "record"),
    ]
    outside = made | {"address": x, "bytes": 8, "start_ns": 1026, "end_ns": 1027}
    tables["memory_allocations"].append(outside)
    assert found(p, **tables) == []
    assert "no recorded call allocated" in notes(p, **tables)


@pytest.mark.parametrize(("size", "address"), [(SIZE, 0x100), (4 * MIB, None)])
def test_managed_memory_takes_only_a_record_of_its_size(size, address):
    p = Program("json")
    p.make("hipMallocManaged", SIZE, 1)
    record = HERE | {"call": 0, "operation": "allocate", "address": 0x100, "bytes": size}
    assert p.trace(memory_allocations=[record])["buffers"]["address"].to_list() == [address]


def test_ranges_inside_a_buffer_merge_into_it_once_its_size_is_known():
    p = Program("json")
    x = p.malloc()
    p.upload(x + 512, size=256)
    p.upload(x, size=8)
    p.download(x + 512, size=8)
    p.free(x)
    tables = p.trace()
    assert tables["findings"].is_empty()
    device = tables["buffers"].filter(space="device")
    assert device["address", "bytes", "known_from", "writes"].rows() == [
        (x, SIZE, "elimination", 2)
    ]


def test_pageable_memory_that_was_at_an_address_says_nothing_of_what_is_there_now():
    p = Program("json")
    x, _ = p.malloc(), p.pinned(SIZE)
    p.upload(x)
    p.make("hipHostMalloc", 8, 0, at=PAGEABLE)
    p.call("hipHostFree", hex(PAGEABLE))
    assert found(p, "evidence") == [
        ("never_freed", "the recording ends with at least 2 buffers not freed")
    ]


def test_a_peak_that_is_not_certain_is_given_as_bounds():
    p = Program("json")
    x, _ = p.malloc(100), p.malloc(1000)
    p.fill(x, size=10)
    p.free(x)
    p.malloc(500)
    summary = p.trace()["memory_summary"]
    assert summary["peak_bytes", "least_peak_bytes", "most_peak_bytes"].rows() == [
        (None, 1100, 1590)
    ]


def test_processes_are_apart_and_passes_repeat_no_finding():
    programs = [Program("log", pass_index, process) for pass_index in (0, 1) for process in (0, 1)]
    for p in programs:
        for _ in range(2):
            p.fill(p.malloc(), p.stream())
    programs[3].malloc(8)
    tables = trace(programs)
    assert tables["findings"]["call"].to_list() == [0, 3, 2**32, 2**32 + 3, 2**52 + 2**32 + 6]
    assert tables["buffers"]["buffer"].n_unique() == 9
    assert tables["accesses"].height == 8


def test_a_repeated_defect_is_one_row(p):
    x = p.malloc()
    for _ in range(4):
        p.upload(x)
    p.free(x)
    assert found(p, "call", "occurrences") == [("overwritten_unread", 2, 3)]


@pytest.mark.parametrize(
    ("effect", "functions"),
    {
        Effect.NONE: "__hipPushCallConfiguration hipGetDevicePropertiesR0600 hipModuleGetFunction "
        "hipGraphGetNodes hipGraphExecKernelNodeSetParams hipStreamGetCaptureInfo_v2_spt",
        Effect.LAUNCH: "hipLaunchKernel_spt hipModuleLaunchCooperativeKernel hipDrvLaunchKernelEx",
        Effect.MAP: "__hipRegisterManagedVar hipGetSymbolAddress hipHostGetDevicePointer",
        Effect.CHANGE_GRAPH: "hipGraphDestroyNode hipGraphRemoveDependencies hipGraphNodeSetParams",
        Effect.CHANGE_INSTANCE: "hipGraphExecUpdate hipGraphExecMemcpyNodeSetParams1D",
        Effect.UNKNOWN: "hipMemUnmap hipGraphicsMapResources hipExternalMemoryGetMappedBuffer "
        "hipGraphicsResourceGetMappedPointer hipDevicePrimaryCtxReset",
    }.items(),
)
def test_the_effects_of_functions_with_similar_names(effect, functions):
    assert {name: effect_of(name) for name in functions.split()} == dict.fromkeys(
        functions.split(), effect
    )
