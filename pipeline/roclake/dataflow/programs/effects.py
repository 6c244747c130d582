"""Classifies HIP functions by their effect on streams and memory. Others may do anything."""

import re
from enum import Enum, auto
from functools import cache


class Effect(Enum):
    NONE = auto()
    UNKNOWN = auto()
    COPY = auto()
    SET = auto()
    LAUNCH = auto()
    STREAM_NO_OP = auto()
    """It is queued in a stream, but accesses no memory."""
    EXTERNAL_SYNC = auto()
    """It waits for, or signals, something outside HIP."""
    ALLOCATE = auto()
    FREE = auto()
    MAP = auto()
    """It returns a pointer to memory that no call allocated."""
    EXPOSE = auto()
    """It may let another process or device access a buffer."""
    SET_DEVICE = auto()
    SET_CONTEXT = auto()
    RESET = auto()
    WAIT_DEVICE = auto()
    WAIT_STREAM = auto()
    WAIT_EVENT = auto()
    TIME_EVENTS = auto()
    MAY_WAIT = auto()
    CREATE_STREAM = auto()
    DESTROY_STREAM = auto()
    RECORD_EVENT = auto()
    AWAIT_EVENT = auto()
    DESTROY_EVENT = auto()
    IMPORT_EVENT = auto()
    BEGIN_CAPTURE = auto()
    END_CAPTURE = auto()
    CHANGE_CAPTURE = auto()
    CREATE_GRAPH = auto()
    DERIVE_GRAPH = auto()
    DESTROY_GRAPH = auto()
    ADD_NODE = auto()
    ADD_EDGES = auto()
    CHANGE_GRAPH = auto()
    INSTANTIATE = auto()
    CHANGE_INSTANCE = auto()
    DESTROY_INSTANCE = auto()
    LAUNCH_GRAPH = auto()


# The first pattern that matches decides. Names are matched without "hip" and "_spt".
_PATTERNS = {
    Effect.COPY: r"(Drv)?Memcpy\w*",
    Effect.SET: r"Memset\w*",
    Effect.LAUNCH_GRAPH: r"GraphLaunch",
    Effect.EXTERNAL_SYNC: r"LaunchHostFunc|StreamAddCallback|Stream(Wait|Write)Value\d+"
    r"|StreamBatchMemOp|(Wait|Signal)ExternalSemaphoresAsync",
    Effect.LAUNCH: r"(Ext|Hcc|Drv)?(Module)?Launch(\w*Kernel\w*|ByPtr)",
    Effect.STREAM_NO_OP: r"MemPrefetchAsync(_v2)?|StreamAttachMemAsync|GraphUpload",
    Effect.ALLOCATE: r"Malloc(Async|FromPoolAsync|Managed|Host|Pitch|3D)?|ExtMallocWithFlags"
    r"|MemAlloc(Host|Pitch)|HostMalloc|(Ext)?HostAlloc|HostRegister",
    Effect.FREE: r"Free(Async|Host)?|HostFree|HostUnregister",
    Effect.MAP: r"GetSymbolAddress|ModuleGetGlobal|HostGetDevicePointer|IpcOpenMemHandle|MemMap"
    r"|MemAddressReserve|MemPoolImportPointer|RegisterManagedVar|LibraryGet(Global|Managed)",
    Effect.EXPOSE: r"IpcGetMemHandle|(Drv)?PointerGetAttributes?|MemGetAddressRange"
    r"|MemGetHandleForAddressRange|MemPoolExportPointer",
    Effect.SET_DEVICE: r"SetDevice",
    Effect.SET_CONTEXT: r"Ctx(Create|Destroy|SetCurrent|P(ush|op)Current)|SetValidDevices",
    Effect.RESET: r"DeviceReset",
    Effect.WAIT_DEVICE: r"DeviceSynchronize",
    Effect.WAIT_STREAM: r"Stream(Synchronize|Query)",
    Effect.WAIT_EVENT: r"Event(Synchronize|Query)",
    Effect.TIME_EVENTS: r"EventElapsedTime",
    Effect.MAY_WAIT: r"Free(Mipmapped)?Array|(Mipmapped)?ArrayDestroy|(Module|Library)Unload"
    r"|CtxSynchronize|IpcCloseMemHandle|MemPool(TrimTo|Destroy)|UnregisterFatBinary"
    r"|Destroy(Texture|Surface)Object|TexObjectDestroy|PointerSetAttribute|MemAdvise(_v2)?",
    Effect.CREATE_STREAM: r"StreamCreate(WithFlags|WithPriority)?|ExtStreamCreateWithCUMask",
    Effect.DESTROY_STREAM: r"StreamDestroy",
    Effect.RECORD_EVENT: r"EventRecord(WithFlags)?",
    Effect.AWAIT_EVENT: r"StreamWaitEvent",
    Effect.DESTROY_EVENT: r"EventDestroy",
    Effect.IMPORT_EVENT: r"Ipc(Open|Get)EventHandle",
    Effect.BEGIN_CAPTURE: r"StreamBeginCapture(ToGraph)?",
    Effect.END_CAPTURE: r"StreamEndCapture",
    Effect.CHANGE_CAPTURE: r"StreamUpdateCaptureDependencies",
    Effect.CREATE_GRAPH: r"GraphCreate",
    Effect.DERIVE_GRAPH: r"GraphClone|GraphChildGraphNodeGetGraph",
    Effect.DESTROY_GRAPH: r"GraphDestroy",
    Effect.ADD_EDGES: r"GraphAddDependencies",
    Effect.ADD_NODE: r"(Drv)?GraphAdd\w*Node\w*",
    Effect.INSTANTIATE: r"GraphInstantiate\w*",
    Effect.DESTROY_INSTANCE: r"GraphExecDestroy",
    Effect.NONE: r"(Push|Pop)CallConfiguration|Register\w+|ConfigureCall|SetupArgument|Init"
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
    r"|Graph(Exec)?KernelNode(Set|Copy)\w+|GraphDebugDotPrint|GraphNodeFindInClone",
    Effect.CHANGE_INSTANCE: r"(Drv)?GraphExec\w+|GraphNodeSetEnabled",
    Effect.CHANGE_GRAPH: r"(Drv)?Graph[A-Z]\w+",
}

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
    name = bare_name(function)
    return next((each for each, p in _PATTERNS.items() if re.fullmatch(p, name)), Effect.UNKNOWN)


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
