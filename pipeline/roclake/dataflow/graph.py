"""Defines a control graph: its operations, the edges between them, and their accesses."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from msgspec import Struct

BODY = "Body"


class Access(StrEnum):
    READ = "READ"
    WRITE = "WRITE"
    READWRITE = "READWRITE"


# A large program has millions of records, which the garbage collector need not search.
class Record(Struct, gc=False):
    """One access by the operation `control` to `coordinate`, which is a register or a buffer."""

    control: int
    coordinate: int
    access: Access


@dataclass(frozen=True)
class Branch:
    """Operations that are nested in another: the heads, and every operation that follows one."""

    kind: str
    heads: Sequence[int]
    is_traced: bool = True


@dataclass
class ControlGraph:
    """A graph whose operations are numbered from 0. Each list has one entry for each operation."""

    after: list[Sequence[int]] = field(default_factory=list)
    """The operations that must end before each operation starts."""
    branches: dict[int, list[Branch]] = field(default_factory=dict)
    loops: set[int] = field(default_factory=set)
    choices: set[int] = field(default_factory=set)
    """The conditionals, which run either their body or their else-branch."""
    names: Sequence[str] = ()
    """The operations' names, for error messages."""

    def name(self, node: int) -> str:
        return self.names[node] if self.names else f"operation {node}"

    def nestings(self) -> Iterator[tuple[int, int]]:
        """Yield each operation that has branches, paired with each of their heads."""
        for owner, branches in self.branches.items():
            yield from ((owner, head) for branch in branches for head in branch.heads)
