"""One definition of a metric or a hardware counter, and errors that point into it."""

from dataclasses import dataclass
from enum import Enum
from fnmatch import fnmatchcase
from pathlib import PurePath

from roclake.errors import DefinitionError

Position = tuple[int, int]
"""A line and a column within an expression, counted from 1."""

Range = tuple[float | None, float | None]
ANY_ARCH = ("*",)
_EXCERPT_RADIUS = 36


class Layer(Enum):
    CATALOGUE = "catalogue"
    FILE = "file"
    INLINE = "inline"
    RECORDING = "recording"


def is_installed_file(path: str) -> bool:
    """Return whether a file of definitions lies where ROCm installs its own."""
    return PurePath(path).parent.parts[-2:] == ("share", "rocprofiler-sdk")


class ExpressionError(Exception):
    """An error at a position in an expression. The code that catches it adds file and metric."""

    def __init__(self, message: str, at: Position | None) -> None:
        super().__init__(message)
        self.at = at


@dataclass(frozen=True, kw_only=True)
class Definition:
    name: str
    expression: str | None
    """A definition with no expression declares a hardware counter."""
    layer: Layer
    source: str
    architectures: tuple[str, ...] = ANY_ARCH
    block: str | None = None
    description: str | None = None
    unit: str | None = None
    range: Range | None = None
    is_detail: bool = False
    """In the catalogue, this marks a metric whose counters `--set all` leaves to `--set full`."""

    @property
    def is_foreign(self) -> bool:
        """This is true if it came with a recording or with ROCm, so the user cannot correct it."""
        if self.layer is Layer.FILE:
            return is_installed_file(self.source.rpartition(", line")[0])
        return self.layer is Layer.RECORDING

    def applies_to(self, arch: str | None) -> bool:
        if arch is None:
            return "*" in self.architectures
        names = {arch, arch.partition("-")[0]}
        return any(
            fnmatchcase(arch, pattern) if "*" in pattern else pattern in names
            for pattern in self.architectures
        )

    def place(self, at: Position | None) -> str:
        """Return a location such as `defs.yaml, line 4: metric A, column 7`."""
        place = (
            self.source if self.name == self.expression else f"{self.source}: metric {self.name}"
        )
        if at is None:
            return place
        line = f"expression line {at[0]}, " if "\n" in (self.expression or "").strip() else ""
        return f"{place}, {line}column {at[1]}"

    def error(self, fault: ExpressionError) -> DefinitionError:
        message = f"{self.place(fault.at)}: {fault}"
        if fault.at is None:
            return DefinitionError(message)
        line = (self.expression or "").split("\n")[fault.at[0] - 1].replace("\t", " ")
        start = max(0, fault.at[1] - 1 - _EXCERPT_RADIUS)
        excerpt = line[start : start + 2 * _EXCERPT_RADIUS]
        return DefinitionError(f"{message}\n    {excerpt}\n    {' ' * (fault.at[1] - 1 - start)}^")
