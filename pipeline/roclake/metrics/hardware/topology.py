"""How many instances each hardware block has on a GPU, and the order of their records."""

import math
from collections.abc import Mapping

from roclake.agents import Agent
from roclake.metrics.language.dimensions import (
    COORDINATE_DIMS,
    SCALAR,
    Dim,
    Extents,
    Grid,
    Shape,
    Unlabelled,
    value_count,
)

RECORD_ORDER = (Dim.XCC, Dim.AID, Dim.INSTANCE, Dim.WGP, Dim.SHADER_ENGINE, Dim.SHADER_ARRAY)
SHAPING_PROPERTIES = frozenset(
    {
        "num_xcc",
        "num_shader_banks",
        "cu_count",
        "l2_channels",
        "array_count",
        "simd_arrays_per_engine",
    }
)
_MAX_DIES = 8
_PER_DIE = ("GRBM", "CPC", "CPF")
_GFX9_FAMILY = {"SPI": "SQ", "TA": "TCP", "TD": "TCP"}
_GFX9_DIMS = {
    "SQ": (Dim.XCC, Dim.SHADER_ENGINE),
    "TCP": (Dim.XCC, Dim.INSTANCE, Dim.SHADER_ENGINE),
    "TCC": (Dim.XCC, Dim.INSTANCE),
    "TCA": (Dim.XCC, Dim.INSTANCE),
}


class _UnknownExtents(Exception):
    """A block's extents do not follow from the agent."""


class _MissingProperty(_UnknownExtents):
    """The extents would follow if --arch or --property supplied what is missing."""


def in_record_order(extents: Mapping[Dim, int]) -> Extents:
    return tuple((dim, extents[dim]) for dim in RECORD_ORDER if dim in extents)


def order_is_known(extents: Extents) -> bool:
    """Blocks with a WGP dimension are read from hardware in one order and labelled in another."""
    return all(dim is not Dim.WGP for dim, _ in extents)


def why_unknown(agent: Agent, name: str) -> str:
    """Say why a property has no value, and how to give it one."""
    if name in agent.implied:
        return (
            f"the recording declares {name} = {agent.recorded.get(name)}, but its counts imply "
            f"{agent.implied[name]}: say which is right with --property {name}=N"
        )
    return f"the agent property {name} was not recorded: supply it with --property {name}=N"


def most_dies(arch: str | None) -> int:
    """Return the most dies that a GPU of this architecture has."""
    return 1 if (arch or "").startswith(("gfx90", "gfx10", "gfx11", "gfx120")) else _MAX_DIES


def block_extents(block: str, agent: Agent) -> Extents | None:
    """Return the extents that rocprofiler-sdk gives this block, if they follow from the agent."""
    try:
        return _extents(block, agent)
    except _UnknownExtents:
        return None


def block_shape(block: str, agent: Agent) -> Shape:
    try:
        return shape_of_extents(block, _extents(block, agent))
    except _UnknownExtents as unknown:
        family = _GFX9_FAMILY.get(block, block) if _is_gfx9(agent) else block
        dims = _GFX9_DIMS.get(family) if _is_gfx9(agent) else None
        dims = (Dim.XCC,) if block in _PER_DIE else dims
        why = f"the number of {block} instances is unknown ({unknown})"
        can_be_supplied = isinstance(unknown, _MissingProperty)
        return Unlabelled(family, None, frozenset(dims or COORDINATE_DIMS), why, can_be_supplied)


def shape_of_extents(block: str, extents: Extents) -> Shape:
    grid = Grid.of(extents)
    if order_is_known(extents) or grid == SCALAR:
        return grid
    why = f"the order of {block}'s values on this GPU is not known, so they have no coordinates"
    return Unlabelled(block, value_count(extents), grid.dims, why)


def _is_gfx9(agent: Agent) -> bool:
    return (agent.arch or "").startswith("gfx9")


def _extents(block: str, agent: Agent) -> Extents:
    properties, arch = agent.properties, agent.arch or ""

    def known(name: str) -> int:
        if name not in properties:
            raise _MissingProperty(why_unknown(agent, name))
        return properties[name]

    def per_die(name: str) -> int:
        if known(name) % dies:
            raise _UnknownExtents(f"{name} = {known(name)} does not divide among {dies} dies")
        return known(name) // dies

    if not arch and not (block in _PER_DIE and "num_xcc" in properties):
        raise _MissingProperty("the GPU's architecture is not recorded: supply it with --arch")
    dies = properties.get("num_xcc", 1) if most_dies(arch) == 1 else known("num_xcc")
    extents = {Dim.XCC: dies} if dies > 1 else {}
    family = _GFX9_FAMILY.get(block, block) if _is_gfx9(agent) else f"{block} of RDNA"
    if block in _PER_DIE or family == "GDS":
        extents[Dim.INSTANCE] = 1
    elif family == "SQ":
        extents |= {Dim.INSTANCE: 1, Dim.SHADER_ENGINE: per_die("num_shader_banks")}
    elif family == "TCP":
        # The profiler reads one instance more than the largest array has.
        engines = per_die("num_shader_banks")
        instances = min(16, math.ceil(known("cu_count") / (engines * dies)) + 1)
        extents |= {Dim.INSTANCE: instances, Dim.SHADER_ENGINE: engines}
    elif family == "TCC":
        is_declared = "l2_channels" in properties or "l2_channels" in agent.implied
        is_fixed = arch in ("gfx908", "gfx90a") and not is_declared
        extents[Dim.INSTANCE] = 32 if is_fixed else per_die("l2_channels")
    elif family == "TCA" and arch in ("gfx90a", "gfx940", "gfx941", "gfx942", "gfx950"):
        extents[Dim.INSTANCE] = 32
    elif block == "SQ" and arch.startswith(("gfx11", "gfx120")):
        extents |= {
            Dim.WGP: math.ceil(known("cu_count") / 2 / known("array_count")),
            Dim.SHADER_ENGINE: known("num_shader_banks"),
            Dim.SHADER_ARRAY: known("simd_arrays_per_engine"),
        }
    else:
        raise _UnknownExtents(f"on {arch} only a JSON recording gives them")
    return in_record_order(extents)
