"""A control graph: operations, the edges between them, and what each one touches."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum


class Access(StrEnum):
    READ = "READ"
    WRITE = "WRITE"
    READWRITE = "READWRITE"


@dataclass(slots=True)
class Record:
    control: int
    coordinate: int
    access: Access


@dataclass(frozen=True)
class Branch:
    """Operations nested in another. Those that follow a head are in the branch too."""

    kind: str
    heads: Sequence[int]
    is_traced: bool = True


BODY = "Body"


@dataclass
class ControlGraph:
    """Operations are numbered from 0, and the lists have an entry for each."""

    after: list[Sequence[int]] = field(default_factory=list)
    """The operations that end before it starts."""
    branches: dict[int, list[Branch]] = field(default_factory=dict)
    loops: set[int] = field(default_factory=set)
    choices: set[int] = field(default_factory=set)
    """The operations that run either their body or their else-branch."""
    names: Sequence[str] = ()
    """For messages."""

    def name(self, node: int) -> str:
        return self.names[node] if self.names else f"operation {node}"
