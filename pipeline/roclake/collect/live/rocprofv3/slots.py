"""Lists how many counters each hardware block can count at once, from AMD's aqlprofile tables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from roclake.errors import UsageError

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
_GFX12 = _RDNA | {"SQ": 16, "SQG": 8, "TD": 2, "TCP": 4, "CHA": 4, "CHC": 4, "CPG": 2, "RLC": 2}

_FAMILIES = {
    r"gfx9(0[0268a]|4[012]|50)?": ArchFamily(_GFX9),
    r"gfx10([13]\d)?": ArchFamily(_GFX10),
    r"gfx11([05]\d)?": ArchFamily(_GFX10 | {"TCP": 4}),
    r"gfx12(0\d)?": ArchFamily(_GFX12 | {"GRBMH": 2, "UTCL1": 4}, has_accumulators=False),
}
_KNOWN = (
    "gfx900, gfx902, gfx906, gfx908, gfx90a, gfx940 to gfx942, gfx950, gfx101x, gfx103x, "
    "gfx110x, gfx115x and gfx120x"
)


def find_family(arch: str) -> ArchFamily | None:
    return next((each for pattern, each in _FAMILIES.items() if re.fullmatch(pattern, arch)), None)


def family_of(arch: str) -> ArchFamily:
    if family := find_family(arch):
        return family
    raise UsageError(f"the counter slots of {arch} are not known; roclake can plan for {_KNOWN}")
