"""A set of dispatches that a node of a plan can hold."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True)
class DispatchSet:
    """Sets are compared by their size and a checksum, so that a large one is cheap as a key."""

    size: int
    checksum: int
    keys: Iterable[int] | None = field(compare=False, repr=False)
    """The dispatch keys, or None for all dispatches."""


EVERY_DISPATCH = DispatchSet(-1, 0, None)
