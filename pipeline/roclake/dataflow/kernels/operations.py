"""What each of rocRoller's operations touches, in order, and which of its branches are traced."""

from dataclasses import dataclass
from typing import Literal

from roclake.dataflow.graph import BODY, Access

READ, WRITE, READWRITE = Access.READ, Access.WRITE, Access.READWRITE
ELSE, INCREMENT, INITIALIZE = "Else", "ForLoopIncrement", "Initialize"
BRANCHES = (INITIALIZE, BODY, ELSE, INCREMENT)
ANY_ROLE = "*"


@dataclass(frozen=True)
class Connected:
    """The coordinate that has the first of these roles."""

    access: Access
    roles: tuple[str, ...]
    view: Literal["source", "target"] | None = None
    """Where just one View edge leads there, the coordinate at that end stands in."""
    when: tuple[str, str] | None = None
    """A field of the operation, and the value that it must have."""
    is_required: bool = True


@dataclass(frozen=True)
class Mentioned:
    """Reads the coordinates that the expression in this field names."""

    field: str


@dataclass(frozen=True)
class Others:
    """Reads connected coordinates: all, the rest where connections are tracked, or some types."""

    which: Literal["all", "tracked", "addressing"]


@dataclass(frozen=True)
class Operation:
    touches: tuple[Connected | Mentioned | Others, ...] = ()
    branches: tuple[str, ...] = ()
    is_loop: bool = False


_CONDITION, _TRACKED, _ADDRESSING = Mentioned("condition"), Others("tracked"), Others("addressing")
_TILE, _LDS = ("MacroTile",), ("LDS",)
_HOLDER = Operation(branches=(BODY,))


def _load(role: str) -> Operation:
    return Operation((_TRACKED, Connected(WRITE, (role,))))


def _store(role: str) -> Operation:
    return Operation((Connected(READ, (role,)), _TRACKED))


def _factor(side: str, scale: str) -> tuple[Connected, ...]:
    return (
        Connected(READ, (f"MacroTile {side}",)),
        Connected(READ, (f"MacroTile {side}_SCALE",), when=(scale, "Separate")),
        Connected(READ, (f"{side}_SCALE",), when=(scale, "SingleScale")),
    )


OPERATIONS = {
    "AssertOp": Operation((_CONDITION,)),
    "Assign": Operation((Mentioned("expression"), Connected(WRITE, ("DEST", ANY_ROLE)))),
    "Barrier": Operation((Others("all"),)),
    "Block": _HOLDER,
    "ComputeIndex": Operation(),
    "ConditionalOp": Operation((_CONDITION,), (BODY, ELSE)),
    "Deallocate": Operation(),
    "DoWhileOp": Operation((_CONDITION,), (BODY,), is_loop=True),
    "Exchange": Operation(
        (Connected(READ, _TILE), Connected(READWRITE, ("MacroTile DEST", "DEST")))
    ),
    "ForLoopOp": Operation((_CONDITION,), (BODY, INCREMENT), is_loop=True),
    "Kernel": _HOLDER,
    "LoadLDSTile": Operation(
        (Connected(READ, _LDS, "target"), _TRACKED, Connected(WRITE, _TILE, "source"), _ADDRESSING)
    ),
    "LoadLinear": _load("Linear"),
    "LoadSGPR": _load("VGPR"),
    "LoadTileDirect2LDS": Operation(
        (Connected(READ, _TILE), Connected(WRITE, _LDS), _TRACKED, _ADDRESSING)
    ),
    "LoadTiled": Operation(
        (
            Connected(READ, ("User",), is_required=False),
            Connected(WRITE, _TILE, "source"),
            _TRACKED,
            _ADDRESSING,
        )
    ),
    "LoadVGPR": _load("VGPR"),
    "Multiply": Operation(
        (
            *_factor("LHS", "scaleA"),
            *_factor("RHS", "scaleB"),
            Connected(READWRITE, ("MacroTile DEST",)),
        )
    ),
    "NOP": _HOLDER,
    "Scope": _HOLDER,
    "SeedPRNG": Operation((Connected(WRITE, ("DEST",)), Connected(READ, ("RHS",)), _TRACKED)),
    "SetCoordinate": _HOLDER,
    "StoreLDSTile": Operation(
        (Connected(READ, _TILE), _TRACKED, Connected(WRITE, _LDS), _ADDRESSING)
    ),
    "StoreLinear": _store("Linear"),
    "StoreSGPR": _store("VGPR"),
    "StoreTiled": Operation((Connected(READ, _TILE, "target"), _TRACKED, _ADDRESSING)),
    "StoreVGPR": _store("VGPR"),
    "TensorContraction": Operation(),
    "UnrollOp": Operation(branches=(BODY,), is_loop=True),
    "WaitZero": Operation(),
}
