"""Predicts how many values one counter gives on a dispatch, before any has been recorded."""

import re
from collections.abc import Sequence
from dataclasses import replace

from roclake.agents import Agent, AgentType
from roclake.metrics.hardware.topology import block_extents
from roclake.metrics.language.dimensions import value_count

_SIZES = ("num_xcc", "num_shader_banks", "simd_arrays_per_engine", "cu_count", "l2_channels")
# These are the `_SIZES` of each architecture's largest GPU. The last entry is for unknown ones.
_LARGEST = {
    r"gfx9(0[0-6c])?": (1, 4, 1, 64, 16),
    r"gfx908": (1, 8, 1, 120, 32),
    r"gfx90a": (1, 8, 1, 110, 32),
    r"gfx94\d": (8, 32, 1, 304, 128),
    r"gfx950": (8, 32, 1, 256, 128),
    r"gfx10(\d\d)?": (1, 4, 2, 80, 16),
    r"gfx115\d": (1, 2, 2, 40, 8),
    r"gfx11(0\d)?": (1, 6, 2, 96, 24),
    r"gfx12(0\d)?": (1, 4, 2, 64, 32),
    r".*": (8, 32, 1, 304, 128),
}
_IN_EACH_ARRAY = frozenset({"SQ", "SQG", "SPI", "TA", "TD", "TCP", "GL1A", "GL1C"})
_MAX_IN_AN_ARRAY, _MAX_ON_A_DIE = 16, 32


def most_values(block: str, arch: str, gpus: Sequence[Agent]) -> int:
    """Return the most values on any of `gpus`, or without them on the architecture's largest GPU.

    Where the number of instances does not follow from the GPU's properties, this is an upper bound.
    """
    sizes = next(each for pattern, each in _LARGEST.items() if re.fullmatch(pattern, arch))
    largest = Agent(type=AgentType.GPU, arch=arch, recorded=dict(zip(_SIZES, sizes, strict=True)))
    completed = (replace(gpu, recorded={**largest.recorded, **gpu.properties}) for gpu in gpus)
    return max((_values(block, gpu) for gpu in completed), default=_values(block, largest))


def _values(block: str, gpu: Agent) -> int:
    if (extents := block_extents(block, gpu)) is not None:
        return value_count(extents)
    if block in _IN_EACH_ARRAY:
        return _MAX_IN_AN_ARRAY * gpu.properties["array_count"]
    return _MAX_ON_A_DIE * gpu.properties["num_xcc"]
