"""Splits the arguments on a line of the HIP log, and puts them in the prototype's order."""

import re
from functools import cache

from roclake.hip.bindings import Variable, declarations

# The log omits or swaps arguments of these functions. Each entry has the number of parameters and
# the position of each logged value. They were found by calling HIP 6.3.3 with distinct values.
_LOGGED_POSITIONS = {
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

# These functions log one argument as a raw byte. Each entry has the number of parameters and that
# argument's position.
_RAW_BYTES = {
    "hipMemsetD8": (3, 1),
    "hipMemsetD8Async": (4, 1),
    "hipMemsetD2D8": (5, 2),
    "hipMemsetD2D8Async": (6, 2),
}

# When these functions succeed, their return line ends with the value of their first out-parameter.
_LOGS_OUTPUT = re.compile(
    r"hip(Malloc(Host|Managed|Pitch|3D)?|ExtMallocWithFlags|HostMalloc|(Ext)?HostAlloc|GetDevice"
    r"|(Ext)?StreamCreate\w*|EventCreate\w*|EventElapsedTime|GetSymbol(Address|Size))"
)


def split_arguments(function: str, text: bytes) -> list[bytes | None]:
    """Return the text of each argument, or None for one that the log omits."""
    if function in _RAW_BYTES:
        return _split_around_byte(text, *_RAW_BYTES[function])
    values: list[bytes | None] = [*text.split(b", ")] if text else []
    size, positions = _LOGGED_POSITIONS.get(function.removesuffix("_spt"), (0, ()))
    if positions and len(positions) == len(values):
        logged = dict(zip(positions, values, strict=True))
        return [logged.get(position) for position in range(size)]
    if (position := _string_position(function)) is not None:
        after = len(_parameters(function)) - position - 1
        *before, rest = text.split(b", ", position)
        return [*before, *rest.rsplit(b", ", after)]
    return values


@cache
def logs_output(function: str) -> bool:
    return bool(_LOGS_OUTPUT.fullmatch(function))


@cache
def argument_labels(
    function: str, count: int, has_output: bool
) -> tuple[list[str], list[str | None]]:
    """Return the prototype's names and types if it has `count` parameters, else arg0, arg1, ..."""
    parameters = _parameters(function)
    names: list[str] = [f"arg{position}" for position in range(count)]
    types: list[str | None] = [None] * count
    if len(parameters) == count:
        names, types = [each.name for each in parameters], [each.type for each in parameters]
    if has_output:
        names.append(f"*{names[0]}")
        types.append(types[0] and types[0].removesuffix("*"))
    return names, types


def _parameters(function: str) -> tuple[Variable, ...]:
    prototype = declarations().functions.get(re.sub(r"R0\d00$", "", function))
    return prototype.parameters if prototype else ()


@cache
def _string_position(function: str) -> int | None:
    """Return the position of a function's only string parameter, which may contain commas."""
    positions = [i for i, each in enumerate(_parameters(function)) if each.type == "const char*"]
    return positions[0] if len(positions) == 1 else None


def _split_around_byte(text: bytes, size: int, position: int) -> list[bytes | None]:
    """Split arguments that include a raw byte. A zero byte cuts off the arguments after it."""
    *before, rest = text.split(b", ", position)
    values: list[bytes | None] = [*before, b"%d" % (rest[0] if rest else 0)]
    values += rest[3:].split(b", ") if rest else [None] * (size - len(values))
    return values
