"""Computes the memory layout of HIP's structs on 64-bit Linux."""

import struct
from dataclasses import dataclass
from functools import cache

from roclake.hip.enums import ENUMS

POINTER, FUNCTION = "pointer", "function"

_CODES = {"u8": "B", "int": "i", "u32": "I", "u64": "Q", POINTER: "Q", FUNCTION: "Q"}
_CODES |= dict.fromkeys(ENUMS, "i")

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


@dataclass(frozen=True)
class StructField:
    name: str
    type: str
    offset: int


@dataclass(frozen=True)
class TypeLayout:
    size: int
    alignment: int
    fields: tuple[StructField, ...] = ()
    code: str = ""  # For a scalar, this is its format character in the struct module.


@cache
def layout(type: str) -> TypeLayout:
    """Return the layout of a scalar, a struct or a union variant (`hipGraphNodeParams:Kernel`)."""
    if type.isdigit():
        return TypeLayout(int(type), 1)
    if type in _CODES:
        size = struct.calcsize(_CODES[type])
        return TypeLayout(size, size, code=_CODES[type])
    fields, end, alignment = [], 0, 1
    for declaration in (STRUCTS | _VARIANTS)[type].split(", "):
        field_type, name = declaration.split()
        inner = layout(field_type)
        fields.append(StructField(name, field_type, _aligned(end, inner.alignment)))
        end, alignment = fields[-1].offset + inner.size, max(alignment, inner.alignment)
    return TypeLayout(_aligned(end, alignment), alignment, tuple(fields))


def _aligned(offset: int, alignment: int) -> int:
    return offset + -offset % alignment
