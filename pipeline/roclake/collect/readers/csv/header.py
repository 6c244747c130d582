"""Finding the header line of a CSV file, and its delimiter."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

LINE_BREAK = re.compile(r"\r\n?|\n")
_LINES_SEARCHED = 200


def column_key(name: str) -> str:
    """Return a name's letters and digits in lower case: `Kernel_Name` gives `kernelname`."""
    return re.sub(r"[^a-z0-9]", "", name.lower())


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: tuple[str, ...]

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return tuple(column_key(name) for name in self.names)

    @cached_property
    def indices(self) -> dict[str, list[int]]:
        """Map each key to the indices of the columns that have it."""
        indices: dict[str, list[int]] = {}
        for index, key in enumerate(self.keys):
            indices.setdefault(key, []).append(index)
        return indices

    def has(self, *keys: str) -> bool:
        return all(key in self.indices for key in keys)


def candidate_headers(text: str) -> Iterator[Header]:
    """Yield each early line that could be a header, split at its most frequent delimiter."""
    for number, line in enumerate(LINE_BREAK.split(text, _LINES_SEARCHED)[:_LINES_SEARCHED], 1):
        line = line.removeprefix("#")
        delimiter = max(",;\t|", key=line.count)
        if delimiter in line and re.match(r"\W*[A-Za-z]", line) and "\0" not in line:
            try:
                fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            except csv.Error:
                continue
            names = [field.strip() for field in fields]
            while names and not names[-1]:
                names.pop()
            yield Header(number, delimiter, tuple(names))
