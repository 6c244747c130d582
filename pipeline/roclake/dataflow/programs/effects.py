"""Classifies HIP functions by their effect on streams and memory. Others may do anything."""

import re
from enum import Enum
from functools import cache


class Effect(Enum):
    """Each value is a pattern for names without "hip" and "_spt". The first match decides."""

    COPY = r"(Drv)?Memcpy\w*"
    SET = r"Memset\w*"
    LAUNCH_GRAPH = r"GraphLaunch"
    # It waits for, or signals, something outside HIP.
    EXTERNAL_SYNC = (
        r"LaunchHostFunc|StreamAddCallback|Stream(Wait|Write)Value\d+"
        r"|StreamBatchMemOp|(Wait|Signal)ExternalSemaphoresAsync"
    )
    LAUNCH = r"(Ext|Hcc|Drv)?(Module)?Launch(\w*Kernel\w*|ByPtr)"
    # It is queued in a stream, but accesses no memory.
    STREAM_NO_OP = r"MemPrefetchAsync(_v2)?|StreamAttachMemAsync|GraphUpload"
    ALLOCATE = (
        r"Malloc(Async|FromPoolAsync|Managed|Host|Pitch|3D)?|ExtMallocWithFlags"
        r"|MemAlloc(Host|Pitch)|HostMalloc|(Ext)?HostAlloc|HostRegister"
    )
    FREE = r"Free(Async|Host)?|HostFree|HostUnregister"
    # It returns a pointer to memory that no call allocated.
    MAP = (
        r"GetSymbolAddress|ModuleGetGlobal|HostGetDevicePointer|IpcOpenMemHandle|MemMap"
        r"|MemAddressReserve|MemPoolImportPointer|RegisterManagedVar|LibraryGet(Global|Managed)"
    )
    # It may let another process or device access a buffer.
    EXPOSE = (
        r"IpcGetMemHandle|(Drv)?PointerGetAttributes?|MemGetAddressRange"
        r"|MemGetHandleForAddressRange|MemPoolExportPointer"
    )
    SET_DEVICE = r"SetDevice"
    SET_CONTEXT = r"Ctx(Create|Destroy|SetCurrent|P(ush|op)Current)|SetValidDevices"
    RESET = r"DeviceReset"
    WAIT_DEVICE = r"DeviceSynchronize"
    WAIT_STREAM = r"Stream(Synchronize|Query)"
    WAIT_EVENT = r"Event(Synchronize|Query)"
    TIME_EVENTS = r"EventElapsedTime"
    MAY_WAIT = (
        r"Free(Mipmapped)?Array|(Mipmapped)?ArrayDestroy|(Module|Library)Unload"
        r"|CtxSynchronize|IpcCloseMemHandle|MemPool(TrimTo|Destroy)|UnregisterFatBinary"
        r"|Destroy(Texture|Surface)Object|TexObjectDestroy|PointerSetAttribute|MemAdvise(_v2)?"
    )
    CREATE_STREAM = r"StreamCreate(WithFlags|WithPriority)?|ExtStreamCreateWithCUMask"
    DESTROY_STREAM = r"StreamDestroy"
    RECORD_EVENT = r"EventRecord(WithFlags)?"
    STREAM_WAIT_EVENT = r"StreamWaitEvent"
    DESTROY_EVENT = r"EventDestroy"
    IMPORT_EVENT = r"Ipc(Open|Get)EventHandle"
    BEGIN_CAPTURE = r"StreamBeginCapture(ToGraph)?"
    END_CAPTURE = r"StreamEndCapture"
    CHANGE_CAPTURE = r"StreamUpdateCaptureDependencies"
    CREATE_GRAPH = r"GraphCreate"
    DERIVE_GRAPH = r"GraphClone|GraphChildGraphNodeGetGraph"
    DESTROY_GRAPH = r"GraphDestroy"
    ADD_DEPENDENCIES = r"GraphAddDependencies"
    ADD_NODE = r"(Drv)?GraphAdd\w*Node\w*"
    INSTANTIATE = r"GraphInstantiate\w*"
    DESTROY_INSTANCE = r"GraphExecDestroy"
    NONE = (
        r"(Push|Pop)CallConfiguration|Register\w+|ConfigureCall|SetupArgument|Init"
        r"|(Ext|Drv|Driver|Runtime|Device|Ctx|Stream|ExtStream|Module|Mem|MemPtr|MemPool|MemRange|Host"
        r"|Kernel|Library|Array|Array3D|Graph([A-Z]\w*)?)?Get\w+|PeekAtLastError|ApiName|KernelNameRef\w*"
        r"|(Module)?Occupancy\w+|Func[GS]et\w+|ChooseDevice\w*|SetDeviceFlags"
        r"|DeviceGet|Profiler(Start|Stop)|CtxSet\w+Config|KernelSetAttribute|Link[A-Z]\w+"
        r"|LibraryEnumerateKernels|TexObject(Create|Get\w+)|(Bind|Unbind)Texture\w*|TexRefSet\w+"
        r"|MipmappedArray(Create|Get\w+)"
        r"|Device(CanAccessPeer|ComputeCapability|TotalMem|Set\w+|PrimaryCtx(GetState|Retain|SetFlags))"
        r"|(Device|Ctx)(En|Dis)ablePeerAccess|(Module|Library)Load\w*|EventCreate\w*|StreamIsCapturing"
        r"|ThreadExchangeStreamCaptureMode|MemPool(Create|Set\w+)|Create(ChannelDesc|\w+Object)"
        r"|Malloc\w*Array|Array(3D)?Create|Mem(Create|SetAccess)|UserObject\w+|Graph[A-Z]\w+UserObject"
        r"|Graph(Exec)?KernelNode(Set|Copy)\w+|GraphDebugDotPrint|GraphNodeFindInClone"
    )
    CHANGE_INSTANCE = r"(Drv)?GraphExec\w+|GraphNodeSetEnabled"
    CHANGE_GRAPH = r"(Drv)?Graph[A-Z]\w+"
    UNKNOWN = r"(?s).*"


# These are the positions of the arguments that are needed but have no column in api_calls.
_ARGUMENTS = {
    "SetDevice": (0,),
    "StreamCreateWithFlags|StreamCreateWithPriority": (1,),
    "StreamWaitEvent|EventRecordWithFlags": (2,),
    "EventElapsedTime": (1, 2),
    "ExtLaunchKernel": (6, 7),
    "(Ext|Hcc)ModuleLaunchKernel": (11, 12),
    "HostRegister": (0, 1),
    "HostUnregister": (0,),
    "IpcGetMemHandle|PointerGetAttributes|MemGetHandleForAddressRange|MemPoolExportPointer": (1,),
    "PointerGetAttribute|MemGetAddressRange": (2,),
    "DrvPointerGetAttributes": (3,),
    # For a 2D copy: the destination's pitch, the source's pitch, and the width.
    "Memcpy2D(Async)?": (1, 3, 4),
    "Memcpy2DToArray(Async)?": (None, 4, 5),
    "Memcpy2DFromArray(Async)?": (1, None, 5),
    "Memset(2D|D2D8)(Async)?": (1, None, 3),
    # For a new node: its graph, its number of dependencies, and then a copy's ends and size.
    "GraphAddMemcpyNode1D": (1, 3, 4, 5, 6),
    r"(Drv)?GraphAdd\w*Node\w*": (1, 3),
    r"GraphInstantiate\w*": (1,),
    r"Graph(Launch|Destroy|AddDependencies|NodeSetEnabled)|(Drv)?GraphExec\w+": (0,),
}
MAX_ARGUMENTS = max(map(len, _ARGUMENTS.values()))


@cache
def bare_name(function: str) -> str:
    return function.lstrip("_").removeprefix("hip").removesuffix("_spt")


@cache
def effect_of(function: str) -> Effect:
    return next(each for each in Effect if re.fullmatch(each.value, bare_name(function)))


def argument_positions(function: str) -> tuple[int | None, ...]:
    name = bare_name(function)
    return next((positions for p, positions in _ARGUMENTS.items() if re.fullmatch(p, name)), ())


@cache
def takes_stream(function: str) -> bool:
    """Return whether a copy, memset, allocation or free has a stream argument."""
    return "Async" in function or "WithStream" in function


@cache
def is_strided(function: str) -> bool:
    """Return whether the bytes of a copy or memset may not be contiguous."""
    return bool(re.search("[23]D|Batch", function))


def is_registration(function: str) -> bool:
    """Return whether an allocation or free only registers or unregisters existing memory."""
    return "register" in function.lower()


@cache
def space_of(function: str) -> str:
    """Return the kind of memory that an allocating function provides."""
    return "pinned" if "Host" in function else "managed" if "Managed" in function else "device"
