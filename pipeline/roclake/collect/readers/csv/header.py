"""Finding the header line of a CSV file, and its delimiter."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from roclake.text import to_utf8

_LINES_ABOVE_HEADER = 200


def column_key(heading: str) -> str:
    """`Kernel Name`, `kernel_name` and `KernelName` are one heading."""
    return re.sub(r"[^a-z0-9]", "", heading.lower())


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: tuple[str, ...]

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return tuple(column_key(name) for name in self.names)

    @cached_property
    def places(self) -> dict[str, list[int]]:
        places: dict[str, list[int]] = {}
        for place, key in enumerate(self.keys):
            places.setdefault(key, []).append(place)
        return places

    def has(self, *keys: str) -> bool:
        return all(key in self.places for key in keys)


def possible_headers(head: bytes) -> Iterator[Header]:
    """Each of the first lines, split by the delimiter that it uses most."""
    for number, raw in enumerate(to_utf8(head)[0].splitlines()[:_LINES_ABOVE_HEADER], 1):
        line = raw.decode().removeprefix("#")
        delimiter = max(",;\t|", key=line.count)
        if delimiter in line and re.match(r"\W*[A-Za-z]", line) and "\0" not in line:
            try:
                cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            except csv.Error:
                continue
            names = [cell.strip() for cell in cells]
            while names and not names[-1]:
                names.pop()
            yield Header(number, delimiter, tuple(names))


fold = column_key
