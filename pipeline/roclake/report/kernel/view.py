"""The parts of a kernel's view. They say what is shown, and leave the drawing to others."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from roclake.report.qualifiers import QUALIFIERS, Qualifier, qualifier_for

EXACT = "exact"
LAUNCH, TIME, VERDICT = "launch", "time", "verdict"


@dataclass(frozen=True, slots=True)
class Measurement:
    """One metric's value for a kernel, which is also one row of the CSV output."""

    topic: str
    metric: str
    value: float | None
    unit: str | None = None
    basis: str | None = EXACT
    out_of_range: bool = False
    min: float | None = None
    max: float | None = None
    note: str | None = None
    launches: int | None = None
    """The number of launches that the value is computed from."""


@dataclass(frozen=True, slots=True)
class Cell:
    text: str
    measurement: Measurement | None = None
    shade: float | None = None
    """How strongly to colour a cell of a map, from 0 to 1."""


@dataclass(frozen=True, slots=True)
class Row:
    label: str
    cells: Sequence[Cell]
    remark: str = ""
    bar: float | None = None
    """The length of a bar that follows the first cell, in percent."""
    is_detail: bool = False
    meaning: str = ""
    """A sentence that goes below the row."""


@dataclass(frozen=True, slots=True)
class Table:
    rows: Sequence[Row]
    headings: Sequence[str] = ()
    """The headings of the labels and of each cell."""
    style: Literal["plain", "levels", "map", "code"] = "plain"
    """`levels` are a memory hierarchy, a `map` has a cell a channel, and `code` is assembly."""


@dataclass(frozen=True, slots=True)
class Text:
    text: str
    style: Literal["plain", "strong", "detail", "alert", "command"] = "plain"


Block = Table | Text


@dataclass(frozen=True, slots=True)
class Panel:
    topic: str
    title: str
    blocks: Sequence[Block]
    in_words: Sequence[Measurement] = ()
    """The values that the panel gives in sentences, and not in cells."""

    def cell_measurements(self) -> Iterator[Measurement]:
        rows = (row for block in self.blocks if isinstance(block, Table) for row in block.rows)
        return (cell.measurement for row in rows for cell in row.cells if cell.measurement)

    def measurements(self) -> list[Measurement]:
        return [*self.cell_measurements(), *self.in_words]


class Symbols:
    """Gives values their qualifier symbols. A basis that most share goes in the legend instead."""

    def __init__(self, panels: Iterable[Panel]) -> None:
        measurements = [each for panel in panels for each in panel.cell_measurements()]
        bases = Counter(each.basis for each in measurements if each.basis not in (None, EXACT))
        common = (basis for basis, count in bases.items() if 2 * count > len(measurements))
        self._common = next(common, None) or EXACT
        self._used: dict[Qualifier, None] = {}

    def of(self, measurement: Measurement | None) -> str:
        if measurement is None or measurement.value is None:
            return ""
        unmarked = (None, EXACT, self._common)
        found = [] if measurement.basis in unmarked else [qualifier_for(measurement.basis)]
        found += [QUALIFIERS["out_of_range"]] * measurement.out_of_range
        self._used |= dict.fromkeys(found)
        return "".join(each.symbol for each in found)

    def legend(self) -> list[str]:
        """Explain the common basis, and the symbols that `of` has returned."""
        symbols = [f"{symbol} {meaning}" for symbol, meaning in self._used]
        if self._common == EXACT:
            return symbols
        common = f"{self._common} ({qualifier_for(self._common).meaning})"
        return [f"Unmarked values are {common}, or exact.", *symbols]
