"""Declares what each rocRoller operation reads and writes, and which branches are traced."""

from dataclasses import dataclass
from typing import Literal

from roclake.dataflow.graph import BODY, Access

READ, WRITE, READWRITE = Access.READ, Access.WRITE, Access.READWRITE
ELSE, INCREMENT, INITIALIZE = "Else", "ForLoopIncrement", "Initialize"
BRANCHES = (INITIALIZE, BODY, ELSE, INCREMENT)
ANY_ROLE = "*"


@dataclass(frozen=True)
class RoleAccess:
    """An access to the coordinate that is connected in the first of these roles that exists."""

    access: Access
    roles: tuple[str, ...]
    view: Literal["source", "target"] | None = None
    """If the coordinate has exactly one View edge this way, its other end is accessed instead."""
    when: tuple[str, str] | None = None
    """A field of the operation, and the value that it must have for the access to happen."""
    is_required: bool = True


@dataclass(frozen=True)
class ExpressionReads:
    """Reads of every coordinate that is named by the expression in this field."""

    field: str


@dataclass(frozen=True)
class OtherReads:
    """Reads of the remaining connected coordinates.

    "all" reads every one, "tracked" does so only with `--connections`, and "addressing" reads the
    offsets and strides.
    """

    which: Literal["all", "tracked", "addressing"]


@dataclass(frozen=True)
class OperationSpec:
    accesses: tuple[RoleAccess | ExpressionReads | OtherReads, ...] = ()
    branches: tuple[str, ...] = ()
    is_loop: bool = False


_CONDITION = ExpressionReads("condition")
_TRACKED, _ADDRESSING = OtherReads("tracked"), OtherReads("addressing")
_TILE, _LDS = ("MacroTile",), ("LDS",)
_CONTAINER = OperationSpec(branches=(BODY,))


def _load(role: str) -> OperationSpec:
    return OperationSpec((_TRACKED, RoleAccess(WRITE, (role,))))


def _store(role: str) -> OperationSpec:
    return OperationSpec((RoleAccess(READ, (role,)), _TRACKED))


def _factor(side: str, scale: str) -> tuple[RoleAccess, ...]:
    return (
        RoleAccess(READ, (f"MacroTile {side}",)),
        RoleAccess(READ, (f"MacroTile {side}_SCALE",), when=(scale, "Separate")),
        RoleAccess(READ, (f"{side}_SCALE",), when=(scale, "SingleScale")),
    )


OPERATIONS = {
    "AssertOp": OperationSpec((_CONDITION,)),
    "Assign": OperationSpec((ExpressionReads("expression"), RoleAccess(WRITE, ("DEST", ANY_ROLE)))),
    "Barrier": OperationSpec((OtherReads("all"),)),
    "Block": _CONTAINER,
    "ComputeIndex": OperationSpec(),
    "ConditionalOp": OperationSpec((_CONDITION,), (BODY, ELSE)),
    "Deallocate": OperationSpec(),
    "DoWhileOp": OperationSpec((_CONDITION,), (BODY,), is_loop=True),
    "Exchange": OperationSpec(
        (RoleAccess(READ, _TILE), RoleAccess(READWRITE, ("MacroTile DEST", "DEST")))
    ),
    "ForLoopOp": OperationSpec((_CONDITION,), (BODY, INCREMENT), is_loop=True),
    "Kernel": _CONTAINER,
    "LoadLDSTile": OperationSpec(
        (
            RoleAccess(READ, _LDS, "target"),
            _TRACKED,
            RoleAccess(WRITE, _TILE, "source"),
            _ADDRESSING,
        )
    ),
    "LoadLinear": _load("Linear"),
    "LoadSGPR": _load("VGPR"),
    "LoadTileDirect2LDS": OperationSpec(
        (RoleAccess(READ, _TILE), RoleAccess(WRITE, _LDS), _TRACKED, _ADDRESSING)
    ),
    "LoadTiled": OperationSpec(
        (
            RoleAccess(READ, ("User",), is_required=False),
            RoleAccess(WRITE, _TILE, "source"),
            _TRACKED,
            _ADDRESSING,
        )
    ),
    "LoadVGPR": _load("VGPR"),
    "Multiply": OperationSpec(
        (
            *_factor("LHS", "scaleA"),
            *_factor("RHS", "scaleB"),
            RoleAccess(READWRITE, ("MacroTile DEST",)),
        )
    ),
    "NOP": _CONTAINER,
    "Scope": _CONTAINER,
    "SeedPRNG": OperationSpec((RoleAccess(WRITE, ("DEST",)), RoleAccess(READ, ("RHS",)), _TRACKED)),
    "SetCoordinate": _CONTAINER,
    "StoreLDSTile": OperationSpec(
        (RoleAccess(READ, _TILE), _TRACKED, RoleAccess(WRITE, _LDS), _ADDRESSING)
    ),
    "StoreLinear": _store("Linear"),
    "StoreSGPR": _store("VGPR"),
    "StoreTiled": OperationSpec((RoleAccess(READ, _TILE, "target"), _TRACKED, _ADDRESSING)),
    "StoreVGPR": _store("VGPR"),
    "TensorContraction": OperationSpec(),
    "UnrollOp": OperationSpec(branches=(BODY,), is_loop=True),
    "WaitZero": OperationSpec(),
}
