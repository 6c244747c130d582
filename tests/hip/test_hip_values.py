"""The expected texts are worked out from rocprofiler-sdk's format.hpp and ostream.hpp."""

import ctypes
import subprocess
import sys
from struct import pack

import polars as pl
import pytest

from roclake.hip import argument_text
from roclake.hip.enums import format_enum
from roclake.hip.layouts import STRUCTS, c_type, fields_of
from roclake.hip.other_structs import format_other
from roclake.hip.statuses import STATUS_NAMES, STATUS_NUMBERS
from roclake.hip.structs import format_structs

COPY = pack("<19Qi4x", 0, 1, 2, 3, 0xA0, 4, 5, 6, 0xB0, 7, 8, 9, 0, 10, 11, 12, 13, 14, 15, 1)
COPY_TEXT = (
    "{kind=1, extent={}, dstPtr={}, dstPos={}, dstArray=0xb0, srcPtr={}, srcPos={}, srcArray=0}"
)
POOL = pack("<4i72x", 1, 2, 1, 3)
SEMAPHORES = pack("<QQI4x", 0xA0, 0, 2), "{numExtSems=2, paramsArray=0, extSemArray=0xa0}"

CASES = {
    "dim3": (pack("<3I", 4, 2, 1), "{z=1, y=2, x=4}"),
    "rocprofiler_dim3_t": (pack("<3I", 4, 2, 1), "{z=1, y=2, x=4}"),
    "hipExtent": (pack("<3Q", 2**40, 2, 3), "{depth=3, height=2, width=1099511627776}"),
    "hipPos": (pack("<3Q", 1, 2, 3), "{z=3, y=2, x=1}"),
    "hipPitchedPtr": (pack("<4Q", 0xA0, 1, 2, 3), "{ysize=3, xsize=2, pitch=1}"),
    "hipMemcpy3DParms": (COPY, COPY_TEXT),
    "hipMemPoolProps": (POOL, "{reserved=0, location={}, handleTypes=2, allocType=1}"),
    "hipMemAllocNodeParams": (
        POOL + pack("<4Q", 0xA0, 1, 64, 0xB0),
        "{bytesize=64, accessDescCount=1, accessDescs=0xa0, poolProps={}}",
    ),
    "hipMemsetParams": (
        pack("<QI4xQQI4xQ", 0xA0, 4, 2, 64, 255, 8),
        "{width=8, value=255, pitch=64, height=2, elementSize=4}",
    ),
    "hipKernelNodeParams": (
        pack("<3I4xQQ3I4xQI4x", 64, 1, 1, 0, 0xA0, 8, 1, 1, 0xB0, 512),
        "{sharedMemBytes=512, gridDim={}, blockDim={}}",
    ),
    "hipHostNodeParams": (pack("<2Q", 0xA0, 0xB0), "{fn=1}"),
    "hipExternalSemaphoreSignalNodeParams": SEMAPHORES,
    "hipExternalSemaphoreWaitNodeParams": SEMAPHORES,
    "hipMemcpyNodeParams": (pack("<i12x", 5) + COPY, f"{{flags=5, copyParams={COPY_TEXT}}}"),
    "hipChildGraphNodeParams": (pack("<Q", 0), "{graph=0x0}"),
    "hipEventWaitNodeParams": (pack("<Q", 0xA0), "{event=0xa0}"),
    "hipEventRecordNodeParams": (pack("<Q", 0xB0), "{event=0xb0}"),
    "hipMemFreeNodeParams": (pack("<Q", 0xC0), "{dptr=0xc0}"),
    "hipGraphInstantiateParams": (
        pack("<QQi4xQ", 0, 2, 2, 0xA0),
        "{errNode_out=0x0, flags=2, result_out=InvalidStructure, uploadStream=0xa0}",
    ),
    "hipGraphEdgeData": (pack("<B5xBB", 65, 2, 1), "{from_port=65, to_port=2, type=1}"),
    "HIP_MEMSET_NODE_PARAMS": (
        pack("<QQIIQQ", 0xA0, 64, 7, 4, 8, 2),
        "{dst=0xa0, pitch=64, value=7, elementSize=4, width=8, height=2}",
    ),
    "hipMemLocation": (pack("<ii", 1, -1), "{type=Device, id=-1}"),
    "hipGraphNodeParams": (pack("<i252x", 5), "{type=Empty}"),
}


def struct_text(type, data, full=False):
    return format_structs(type, pl.Series([data]), full).item()


@pytest.fixture
def hip():
    return pytest.importorskip("hip").hip


@pytest.mark.parametrize("type", STRUCTS)
def test_a_struct_has_the_sdks_text(type):
    data, text = CASES[type]
    assert (ctypes.sizeof(c_type(type)), struct_text(type, data)) == (len(data), text)


@pytest.mark.parametrize(
    ("number", "node", "member", "type"),
    [
        (0, "Kernel", "kernel", "hipKernelNodeParams"),
        (1, "Memcpy", "memcpy", "hipMemcpyNodeParams"),
        (2, "Memset", "memset", "hipMemsetParams"),
        (3, "Host", "host", "hipHostNodeParams"),
        (4, "Graph", "graph", "hipChildGraphNodeParams"),
        (6, "WaitEvent", "eventWait", "hipEventWaitNodeParams"),
        (7, "EventRecord", "eventRecord", "hipEventRecordNodeParams"),
        (8, "ExtSemaphoreSignal", "extSemSignal", "hipExternalSemaphoreSignalNodeParams"),
        (9, "ExtSemaphoreWait", "extSemWait", "hipExternalSemaphoreWaitNodeParams"),
        (10, "MemAlloc", "alloc", "hipMemAllocNodeParams"),
        (11, "MemFree", "free", "hipMemFreeNodeParams"),
    ],
)
def test_a_node_shows_the_member_of_its_type(number, node, member, type):
    data, text = CASES[type]
    whole = (pack("<i12x", number) + data).ljust(256, b"\xff")
    assert struct_text("hipGraphNodeParams", whole) == f"{{type={node}, {member}={text}}}"


@pytest.mark.parametrize(
    ("type", "number", "text"),
    [
        ("hipMemcpyKind", 1, "HostToDevice"),
        ("hipMemcpyKind", 4, "Default"),
        ("hipMemcpyKind", 1024, "DeviceToDeviceNoCU"),
        ("hipMemcpyKind", 5, "Unknown"),
        ("hipGraphNodeType", 13, "MemcpyToSymbol"),
        ("hipGraphInstantiateResult", 4, "MultipleDevicesNotSupported"),
        ("hipMemAllocationType", 0x7FFFFFFF, "Max"),
        ("hipMemLocationType", 0, "Invalid"),
        ("hipMemLocationType", 2, "Unknown"),
        ("hipMemAllocationHandleType", 4, "Win32Kmt"),
        ("hipMemAllocationHandleType", 3, "Unknown"),
    ],
)
def test_an_enum_has_the_sdks_text(type, number, text):
    assert format_enum(type, number) == text


def test_a_column_may_hold_nodes_of_several_types():
    nodes = [pack("<i12xQ232x", number, 0xA0) for number in (11, 4, 99)]
    assert format_structs("hipGraphNodeParams", pl.Series([*nodes, None])).to_list() == [
        "{type=MemFree, free={dptr=0xa0}}",
        "{type=Graph, graph={graph=0xa0}}",
        "{type=Unknown}",
        None,
    ]


def test_numbers_are_hip_pythons(hip):
    assert format_enum("hipGraphNodeType", hip.hipGraphNodeType.hipGraphNodeTypeCount) == "Count"
    # This one marks the end of the list, so its number grows from release to release.
    codes = {name: n for name, n in hip.hipError_t.__members__.items() if name != "hipErrorTbd"}
    assert codes.items() <= STATUS_NUMBERS.items()
    assert {int(each): each.name for each in codes.values()}.items() <= STATUS_NAMES.items()


def test_layouts_are_hip_pythons(hip):
    checked = 0
    for type in filter(lambda name: hasattr(hip, name), STRUCTS):
        record = getattr(hip, type)()
        assert record.c_sizeof() == ctypes.sizeof(c_type(type))
        for name, field_type in fields_of(type).items():
            if field_type in ("u8", "int", "u32", "u64"):
                setattr(record, name, 77)
                address = int(record) + getattr(c_type(type), name).offset
                assert ctypes.string_at(address, 1) == b"M", (type, name)
                setattr(record, name, 0)
                checked += 1
    assert checked > 25


def test_the_full_text_has_what_the_sdks_leaves_out():
    assert struct_text("hipMemcpy3DParms", COPY, full=True) == (
        "{srcArray=0x0, srcPos={x=1, y=2, z=3}, srcPtr={ptr=0xa0, pitch=4, xsize=5, ysize=6}, "
        "dstArray=0xb0, dstPos={x=7, y=8, z=9}, dstPtr={ptr=0x0, pitch=10, xsize=11, ysize=12}, "
        "extent={width=13, height=14, depth=15}, kind=HostToDevice}"
    )


def test_other_structs_come_through_hip_python(hip):
    assert (
        format_other("hipChannelFormatDesc", pack("<5i", 8, 16, 0, 0, 2))
        == "{x=8, y=16, z=0, w=0, f=2}"
    )


@pytest.mark.parametrize(
    ("parse", "values"),
    [
        (argument_text.count, {"4096": 4096, "-1": None, "1.5": None}),
        (argument_text.pointer, {"0x7f00": 0x7F00, "stream:0x9": 9, "12": None}),
        (argument_text.pointer, {"stream:<null>": 0, "char array:<null>": 0, "(null)": 0}),
        (
            argument_text.direction,
            {"HostToDevice": "HostToDevice", "hipMemcpyDeviceToHost": "DeviceToHost", "4": None},
        ),
        (
            lambda text: pl.concat_list(argument_text.triple(text, ("x", "y", "z"))),
            {"{z=1, y=2, x=4}": [4, 2, 1], "{4,2,1}": [4, 2, 1]},
        ),
        (lambda text: argument_text.member(text, "c"), {"{a={}, b={c=0x10}, d=1}": "0x10"}),
    ],
)
def test_argument_text_is_parsed(parse, values):
    texts = pl.DataFrame({"text": list(values)})
    assert texts.select(parse(pl.col("text"))).to_series().to_list() == list(values.values())


def test_values_need_no_hip_python():
    program = (
        "import sys; sys.modules['hip'] = None; import roclake.hip.columns\n"
        "from roclake.hip.enums import format_enum; print(format_enum('hipGraphNodeType', 14))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "Count\n"
