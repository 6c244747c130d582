"""Divides rows that do not fit in memory into windows of a key, such as their start time."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import polars as pl

SAMPLE_STEP = 1000
"""One key in this many is enough to choose the windows."""
WINDOW_ROWS = 100_000


class Window(NamedTuple):
    """The keys from `first` up to, but not including, `end`. None leaves that side open."""

    first: int | None = None
    end: int | None = None

    def holds(self, key: str) -> pl.Expr:
        """Select the window's rows. The first window also has those without a key."""
        below = pl.lit(True) if self.end is None else pl.col(key) < self.end
        if self.first is None:
            return below | pl.col(key).is_null()
        return below & (pl.col(key) >= self.first)

    def overlaps(self, least: int, greatest: int) -> bool:
        is_after = self.end is not None and least >= self.end
        return not is_after and (self.first is None or greatest >= self.first)


def windows_of(sampled_keys: Iterable[int]) -> list[Window]:
    """Return ascending windows of about `WINDOW_ROWS` rows, which together hold every key."""
    step = max(1, WINDOW_ROWS // SAMPLE_STEP)
    bounds = dict.fromkeys(sorted(sampled_keys)[step::step])
    return [Window(first, end) for first, end in pairwise([None, *bounds, None])]
