"""The dimensions of a counter's values, and the shapes that they form."""

import math
from dataclasses import dataclass, field
from enum import IntEnum


class Dim(IntEnum):
    """The dimensions, numbered as in rocprofiler-sdk."""

    XCC = 1
    AID = 2
    SHADER_ENGINE = 3
    AGENT = 4
    SHADER_ARRAY = 5
    WGP = 6
    INSTANCE = 7

    @property
    def column(self) -> str:
        return self.name.lower()

    def __str__(self) -> str:
        return f"DIMENSION_{self.name}"


DIMENSIONS = {str(dim): dim for dim in Dim}
COORDINATE_DIMS = frozenset(Dim) - {Dim.AGENT}

Extents = tuple[tuple[Dim, int], ...]
"""Each dimension's extent, in record order: the last varies fastest."""

Indices = tuple[tuple[Dim, tuple[int, ...]], ...]
"""Some indices of some dimensions, both in ascending order."""


@dataclass(frozen=True)
class Grid:
    """Values at known coordinates. No axis has a single index, so a scalar has no axes."""

    axes: Indices = ()

    @classmethod
    def of(cls, extents: Extents) -> "Grid":
        return cls(tuple(sorted((dim, tuple(range(n))) for dim, n in extents if n > 1)))

    @property
    def dims(self) -> frozenset[Dim]:
        return frozenset(dim for dim, _ in self.axes)

    @property
    def count(self) -> int:
        return math.prod(len(indices) for _, indices in self.axes)

    def __str__(self) -> str:
        axes = (
            f"{dim.name} {len(at) if at[-1] == len(at) - 1 else list(at)}" for dim, at in self.axes
        )
        return " x ".join(axes) or "scalar"


@dataclass(frozen=True)
class Unlabelled:
    """Values known only by position. They line up with those of blocks in the same `family`."""

    family: str
    count: int | None
    dims: frozenset[Dim] = field(compare=False)
    """The dimensions that the values may have."""
    why: str = field(compare=False)
    can_be_supplied: bool = field(default=False, compare=False)
    """This is true where --arch or --property could provide the extents."""

    def __str__(self) -> str:
        return f"{self.count or 'an unknown number of'} {self.family} values"


Shape = Grid | Unlabelled
SCALAR = Grid()


def value_count(extents: Extents) -> int:
    return math.prod(extent for _, extent in extents)


def strides(extents: Extents) -> dict[Dim, tuple[int, int]]:
    """Return each dimension's stride and extent. Its coordinate is position // stride % extent."""
    return {dim: (value_count(extents[i + 1 :]), n) for i, (dim, n) in enumerate(extents)}
