"""A value for every address, kept as stretches."""

from bisect import bisect_left, bisect_right
from typing import Generic, TypeVar

T = TypeVar("T")
BEYOND_ALL = 2**65


class Spans(Generic[T]):
    """The stretch with `values[n]` runs from `starts[n]` to `starts[n + 1]`."""

    def __init__(self, blank: T) -> None:
        self.starts, self.values = [-BEYOND_ALL], [blank]

    def at(self, address: int) -> T:
        return self.values[bisect_right(self.starts, address) - 1]

    def within(self, start: int, stop: int) -> list[T]:
        return self.values[bisect_right(self.starts, start) - 1 : bisect_left(self.starts, stop)]

    def cut(self, start: int, stop: int) -> range:
        """The places of the stretches that make up just these addresses."""
        first = self._boundary(start)
        return range(first, self._boundary(stop))

    def merge(self, places: range, value: T) -> None:
        self.values[places.start : places.stop] = [value]
        del self.starts[places.start + 1 : places.stop]

    def fill(self, start: int, stop: int, value: T) -> None:
        self.merge(self.cut(start, stop), value)

    def erase(self, start: int, stop: int, value: T) -> None:
        """Blank what has this value among these addresses, and join the blank stretches."""
        blank, places = self.values[0], self.cut(start, stop)
        for place in places:
            if self.values[place] is value:
                self.values[place] = blank
        self.join_equal(range(places.start, places.stop + 1))

    def join_equal(self, places: range) -> None:
        """Join each of these stretches to the one before it, where their values are equal."""
        for place in reversed(places):
            if self.values[place] == self.values[place - 1]:
                del self.starts[place], self.values[place]

    def _boundary(self, address: int) -> int:
        place = bisect_left(self.starts, address)
        if place == len(self.starts) or self.starts[place] != address:
            self.starts.insert(place, address)
            self.values.insert(place, self.values[place - 1])
        return place
