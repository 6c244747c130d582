"""Formats HIP enums as rocprofiler-sdk does: the member's name without its prefix, or Unknown."""

from functools import cache

from roclake.hip.bindings import hip_module

_NODE_TYPES = (
    *("Kernel", "Memcpy", "Memset", "Host", "Graph", "Empty", "WaitEvent", "EventRecord"),
    *("ExtSemaphoreSignal", "ExtSemaphoreWait", "MemAlloc", "MemFree"),
    *("MemcpyFromSymbol", "MemcpyToSymbol", "Count"),
)
_RESULTS = (
    *("Success", "Error", "InvalidStructure"),
    *("NodeOperationNotSupported", "MultipleDevicesNotSupported"),
)
_KINDS = ("HostToHost", "HostToDevice", "DeviceToHost", "DeviceToDevice", "Default")
MEMCPY_KINDS = dict(enumerate(_KINDS)) | {1024: "DeviceToDeviceNoCU"}

# Each enum has its prefix, and the members that the SDK names, by their numbers in HIP 6.3.
ENUMS: dict[str, tuple[str, dict[int, str]]] = {
    "hipGraphNodeType": ("hipGraphNodeType", dict(enumerate(_NODE_TYPES))),
    "hipGraphInstantiateResult": ("hipGraphInstantiate", dict(enumerate(_RESULTS))),
    "hipMemAllocationType": ("hipMemAllocationType", {0: "Invalid", 1: "Pinned", 2**31 - 1: "Max"}),
    "hipMemLocationType": ("hipMemLocationType", {0: "Invalid", 1: "Device"}),
    "hipMemAllocationHandleType": (
        "hipMemHandleType",
        {0: "None", 1: "PosixFileDescriptor", 2: "Win32", 4: "Win32Kmt"},
    ),
    "hipMemcpyKind": ("hipMemcpy", MEMCPY_KINDS),
}


def format_enum(type: str, number: int) -> str:
    return _member_names(type).get(number, "Unknown")


@cache
def _member_names(type: str) -> dict[int, str]:
    """Return the names by number, using hip-python's numbers, which change between releases."""
    prefix, members = ENUMS[type]
    own = getattr(hip_module(), type, None)
    return {int(getattr(own, prefix + name, number)): name for number, name in members.items()}
