"""Declares HIP's structs, from which ctypes works out their layout in memory."""

import ctypes
import re
from functools import cache
from typing import Any

from roclake.hip.enums import ENUMS

POINTER, FUNCTION = "pointer", "function"

_SCALARS: dict[str, Any] = {"u8": ctypes.c_uint8, "u32": ctypes.c_uint32}
_SCALARS |= dict.fromkeys(("int", *ENUMS), ctypes.c_int32)
_SCALARS |= dict.fromkeys(("u64", POINTER, FUNCTION), ctypes.c_uint64)

# Each node type uses one member of hipGraphNodeParams' union, which hip-python does not expose.
NODE_MEMBERS = {
    "Kernel": "hipKernelNodeParams kernel",
    "Memcpy": "hipMemcpyNodeParams memcpy",
    "Memset": "hipMemsetParams memset",
    "Host": "hipHostNodeParams host",
    "Graph": "hipChildGraphNodeParams graph",
    "WaitEvent": "hipEventWaitNodeParams eventWait",
    "EventRecord": "hipEventRecordNodeParams eventRecord",
    "ExtSemaphoreSignal": "hipExternalSemaphoreSignalNodeParams extSemSignal",
    "ExtSemaphoreWait": "hipExternalSemaphoreWaitNodeParams extSemWait",
    "MemAlloc": "hipMemAllocNodeParams alloc",
    "MemFree": "hipMemFreeNodeParams free",
}

_SEMAPHORES = "pointer extSemArray, pointer paramsArray, u32 numExtSems"

# Fields are in declaration order. A number in place of a type is that many reserved bytes.
STRUCTS = {
    "dim3": "u32 x, u32 y, u32 z",
    "rocprofiler_dim3_t": "u32 x, u32 y, u32 z",
    "hipExtent": "u64 width, u64 height, u64 depth",
    "hipPos": "u64 x, u64 y, u64 z",
    "hipPitchedPtr": "pointer ptr, u64 pitch, u64 xsize, u64 ysize",
    "hipMemcpy3DParms": "pointer srcArray, hipPos srcPos, hipPitchedPtr srcPtr, pointer dstArray, "
    "hipPos dstPos, hipPitchedPtr dstPtr, hipExtent extent, hipMemcpyKind kind",
    "hipMemLocation": "hipMemLocationType type, int id",
    "hipMemPoolProps": "hipMemAllocationType allocType, hipMemAllocationHandleType handleTypes, "
    "hipMemLocation location, pointer win32SecurityAttributes, u64 maxSize, 56 reserved",
    "hipMemAllocNodeParams": "hipMemPoolProps poolProps, pointer accessDescs, "
    "u64 accessDescCount, u64 bytesize, pointer dptr",
    "hipMemsetParams": "pointer dst, u32 elementSize, u64 height, u64 pitch, u32 value, u64 width",
    "hipKernelNodeParams": "dim3 blockDim, pointer extra, pointer func, dim3 gridDim, "
    "pointer kernelParams, u32 sharedMemBytes",
    "hipHostNodeParams": "function fn, pointer userData",
    "hipExternalSemaphoreSignalNodeParams": _SEMAPHORES,
    "hipExternalSemaphoreWaitNodeParams": _SEMAPHORES,
    "hipMemcpyNodeParams": "int flags, 12 reserved, hipMemcpy3DParms copyParams",
    "hipChildGraphNodeParams": "pointer graph",
    "hipEventWaitNodeParams": "pointer event",
    "hipEventRecordNodeParams": "pointer event",
    "hipMemFreeNodeParams": "pointer dptr",
    "hipGraphInstantiateParams": "pointer errNode_out, u64 flags, "
    "hipGraphInstantiateResult result_out, pointer uploadStream",
    "hipGraphEdgeData": "u8 from_port, 5 reserved, u8 to_port, u8 type",
    "HIP_MEMSET_NODE_PARAMS": "pointer dst, u64 pitch, u32 value, u32 elementSize, u64 width, "
    "u64 height",
    "hipGraphNodeParams": "hipGraphNodeType type, 252 reserved",
}
_VARIANTS = {
    f"hipGraphNodeParams:{node}": f"hipGraphNodeType type, 12 reserved, {member}"
    for node, member in NODE_MEMBERS.items()
}


@cache
def fields_of(type: str) -> dict[str, str]:
    """Return the type of each field of a struct or a union variant. A scalar has no fields."""
    declarations = re.findall(r"(\w+) (\w+)", (STRUCTS | _VARIANTS).get(type, ""))
    return {name: field_type for field_type, name in declarations}


@cache
def c_type(type: str) -> Any:
    if not fields_of(type):
        return ctypes.c_uint8 * int(type) if type.isdigit() else _SCALARS[type]

    class Struct(ctypes.Structure):
        _fields_ = tuple((name, c_type(each)) for name, each in fields_of(type).items())

    return Struct
