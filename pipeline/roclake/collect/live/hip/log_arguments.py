"""The arguments on a line of the runtime's log, put back in the order of the prototype."""

import re
from dataclasses import dataclass
from functools import cache

from roclake.hip.bindings import Variable, declarations

# The log leaves out or swaps arguments of these: the prototype's count, and each logged one's
# place. Established by calling each function of HIP 6.3.3 with values that tell them apart.
_ORDERS = {
    "hipMemcpyFromSymbol": (5, (1, 0, 2, 3, 4)),
    "hipStreamWaitValue32": (5, (0, 1, 2, 4, 3)),
    "hipStreamWaitValue64": (5, (0, 1, 2, 4, 3)),
    "hipLaunchCooperativeKernel": (6, (0, 1, 2, 4, 5)),
    "hipMemcpyParam2DAsync": (2, (0,)),
    "hipFuncSetCacheConfig": (2, (1,)),
    "hipCtxGetApiVersion": (2, (1,)),
    "hipModuleLoadDataEx": (5, (0, 1)),
    "hipOccupancyMaxPotentialBlockSize": (5, (2, 3, 4)),
    "hipModuleOccupancyMaxPotentialBlockSize": (5, (2, 3, 4)),
    "hipModuleOccupancyMaxPotentialBlockSizeWithFlags": (6, (2, 3, 4, 5)),
    "hipOccupancyMaxActiveBlocksPerMultiprocessor": (4, (1, 2, 3)),
    "hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags": (5, (1, 2, 3, 4)),
    "hipModuleOccupancyMaxActiveBlocksPerMultiprocessor": (4, (1, 2, 3)),
    "hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags": (5, (1, 2, 3, 4)),
    "hipTexRefSetMipmapLevelClamp": (3, (1, 2)),
    "hipGraphInstantiate": (5, (0, 1)),
    "hipGraphAddChildGraphNode": (5, (0, 2, 3, 4)),
    "hipGraphMemcpyNodeSetParamsToSymbol": (6, (1, 2, 3, 4, 5)),
    "hipDrvGraphExecMemcpyNodeSetParams": (4, (0, 1, 2)),
    "hipDrvGraphExecMemsetNodeSetParams": (4, (0, 1, 2)),
}

# The log writes their value as a raw byte: the prototype's count, and the value's place.
_RAW_BYTES = {
    "hipMemsetD8": (3, 1),
    "hipMemsetD8Async": (4, 1),
    "hipMemsetD2D8": (5, 2),
    "hipMemsetD2D8Async": (6, 2),
}

# On success, their return line ends with what they stored through their first argument.
_STORING = re.compile(
    r"hip(Malloc(Host|Managed|Pitch|3D)?|ExtMallocWithFlags|HostMalloc|(Ext)?HostAlloc|GetDevice"
    r"|(Ext)?StreamCreate\w*|EventCreate\w*|EventElapsedTime|GetSymbol(Address|Size))"
)


@dataclass(frozen=True)
class Labels:
    names: tuple[str, ...]
    types: tuple[str | None, ...]


def split_arguments(function: str, text: bytes) -> list[bytes | None]:
    """None stands for an argument that the log does not give."""
    if function in _RAW_BYTES:
        return _around_byte(text, *_RAW_BYTES[function])
    values: list[bytes | None] = [*text.split(b", ")] if text else []
    size, places = _ORDERS.get(function.removesuffix("_spt"), (0, ()))
    if places and len(places) == len(values):
        logged = dict(zip(places, values, strict=True))
        return [logged.get(place) for place in range(size)]
    if (place := _string_place(function)) is not None:
        after = len(_parameters(function)) - place - 1
        *before, rest = text.split(b", ", place)
        return [*before, *rest.rsplit(b", ", after)]
    return values


@cache
def stores_first(function: str) -> bool:
    return bool(_STORING.fullmatch(function))


@cache
def labels(function: str, count: int, has_stored: bool) -> Labels:
    """The prototype's names and types where it fits, else arg0, arg1 and so on."""
    parameters = _parameters(function)
    names: list[str] = [f"arg{place}" for place in range(count)]
    types: list[str | None] = [None] * count
    if len(parameters) == count:
        names, types = [each.name for each in parameters], [each.type for each in parameters]
    if has_stored:
        names.append(f"*{names[0]}")
        types.append(types[0] and types[0].removesuffix("*"))
    return Labels(tuple(names), tuple(types))


def _parameters(function: str) -> tuple[Variable, ...]:
    prototype = declarations().functions.get(re.sub(r"R0\d00$", "", function))
    return prototype.parameters if prototype else ()


@cache
def _string_place(function: str) -> int | None:
    """Of a function's only string, in which a comma separates nothing."""
    places = [i for i, each in enumerate(_parameters(function)) if each.type == "const char*"]
    return places[0] if len(places) == 1 else None


def _around_byte(text: bytes, size: int, place: int) -> list[bytes | None]:
    """A zero ends the runtime's C string, and so takes the later arguments with it."""
    *before, rest = text.split(b", ", place)
    values: list[bytes | None] = [*before, b"%d" % (rest[0] if rest else 0)]
    values += rest[3:].split(b", ") if rest else [None] * (size - len(values))
    return values
