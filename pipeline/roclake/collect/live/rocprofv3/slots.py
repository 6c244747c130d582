"""Lists how many counters each hardware block can count at once, from AMD's aqlprofile tables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

ACCUMULATOR_SLOTS = 2
"""An accumulator takes one slot for the counter and the next for its running sum."""


@dataclass(frozen=True)
class ArchFamily:
    slots: Mapping[str, int]
    has_accumulators: bool = True


_ALL = {"SQ": 8, "SPI": 6, "TA": 2, "GRBM": 2, "CPC": 2, "CPF": 2, "GCEA": 2}
_RDNA = _ALL | {"GL1A": 4, "GL1C": 4, "GL2A": 4, "GL2C": 4, "GCR": 2}
_GFX9 = _ALL | {"TD": 2, "TCP": 4, "TCC": 4, "TCA": 4, "GDS": 4, "SX": 4}
_GFX10 = _RDNA | {"GDS": 4, "SX": 4, "GUS": 2}
_GFX11 = _GFX10 | {"SQG": 8, "TD": 2, "TCP": 4}
_GFX12 = _RDNA | {"SQ": 16, "SQG": 8, "TD": 2, "TCP": 4, "CHA": 4, "CHC": 4, "CPG": 2, "RLC": 2}

_FAMILIES = {
    r"gfx9(0[0268ac]|4[012]|50)?": ArchFamily(_GFX9),
    r"gfx10([13]\d)?": ArchFamily(_GFX10),
    r"gfx11(0\d)?": ArchFamily(_GFX11),
    # The tables give TCP four slots, but on the hardware only one of them counts.
    r"gfx115[0-3]": ArchFamily(_GFX11 | {"TCP": 1}),
    r"gfx12(0\d)?": ArchFamily(_GFX12 | {"GRBMH": 2, "UTCL1": 4}, has_accumulators=False),
}

CONSERVATIVE = ArchFamily(
    {
        block: min(each.slots[block] for each in _FAMILIES.values() if block in each.slots)
        for family in _FAMILIES.values()
        for block in family.slots
    },
    has_accumulators=False,
)
"""This is assumed of an unknown GPU: each block has the fewest slots that it has on any other."""


def find_family(arch: str) -> ArchFamily | None:
    return next((each for pattern, each in _FAMILIES.items() if re.fullmatch(pattern, arch)), None)


def has_no_counters(arch: str) -> bool:
    """Return whether an architecture is older than gfx9, the first that rocprofv3 can read."""
    return re.fullmatch(r"gfx[2-8].*", arch) is not None
