"""Maps every address to a value, stored as sorted intervals."""

from bisect import bisect_left, bisect_right
from typing import Generic, TypeVar

T = TypeVar("T")
ADDRESS_LIMIT = 2**65


class IntervalMap(Generic[T]):
    """The interval with `values[n]` runs from `starts[n]` to `starts[n + 1]`."""

    def __init__(self, blank: T) -> None:
        self.starts, self.values = [-ADDRESS_LIMIT], [blank]

    def at(self, address: int) -> T:
        return self.values[bisect_right(self.starts, address) - 1]

    def length(self, index: int) -> int:
        return self.starts[index + 1] - self.starts[index]

    def within(self, start: int, stop: int) -> list[T]:
        return self.values[bisect_right(self.starts, start) - 1 : bisect_left(self.starts, stop)]

    def cut(self, start: int, stop: int) -> range:
        """Split intervals at `start` and `stop`, and return the indices of those in between."""
        first = self._boundary(start)
        return range(first, self._boundary(stop))

    def merge(self, indices: range, value: T) -> None:
        self.values[indices.start : indices.stop] = [value]
        del self.starts[indices.start + 1 : indices.stop]

    def fill(self, start: int, stop: int, value: T) -> None:
        self.merge(self.cut(start, stop), value)

    def erase(self, start: int, stop: int, value: T) -> None:
        """Reset the addresses in this range that have this value, and join blank intervals."""
        blank, indices = self.values[0], self.cut(start, stop)
        for index in indices:
            if self.values[index] is value:
                self.values[index] = blank
        self.join_equal(range(indices.start, indices.stop + 1))

    def join_equal(self, indices: range) -> None:
        """Join each of these intervals to the one before it, if their values are equal."""
        for index in reversed(indices):
            if self.values[index] == self.values[index - 1]:
                del self.starts[index], self.values[index]

    def _boundary(self, address: int) -> int:
        index = bisect_left(self.starts, address)
        if index == len(self.starts) or self.starts[index] != address:
            self.starts.insert(index, address)
            self.values.insert(index, self.values[index - 1])
        return index
