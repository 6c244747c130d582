"""Two tests that a regression cannot weaken with its own scatter, as it can Welch's."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence

from roclake.analyze.comparison.dispatches import Shape

Samples = Mapping[Shape, Sequence[float]]
"""The dispatches' values for each launch shape, in rising order."""
Strata = Sequence[tuple[Sequence[float], Sequence[float]]]
"""For each shape, the values that are said to be lower, and those said to be higher."""

_FAR = 2


def strata(low: Samples, high: Samples) -> Strata:
    """The shared shapes; or, if there is none, everything as one."""
    if shared := [(low[shape], high[shape]) for shape in low if shape in high]:
        return shared
    lows, highs = (sorted(v for each in side.values() for v in each) for side in (low, high))
    return [(lows, highs)] if lows and highs else []


def rank_chance(shapes: Strata) -> float:
    """Van Elteren's rank-sum test, two-sided, but 1 where the ranks point the other way.

    Ties are not corrected for, which errs towards noise.
    """
    excess = variance = 0.0
    for low, high in shapes:
        pairs, weight = len(low) * len(high), 1 / (len(low) + len(high) + 1)
        wins = sum(bisect_left(low, value) + bisect_right(low, value) for value in high) / 2
        excess += weight * (wins - pairs / 2)
        variance += weight * pairs / 12
    return math.erfc(excess / math.sqrt(2 * variance)) if excess > 0 else 1.0


def tail_chance(shapes: Strata) -> float:
    """How often so many values would be over twice the other side's largest, either way.

    The noise is taken to have a tail as heavy as 1/x, so a value is half as likely to pass 2x as
    to pass x. A lone spike then proves nothing, however long it is.
    """
    least = 1.0
    for low, high in shapes:
        if low[-1] > 0:
            near = bisect_right(high, _FAR * low[-1])
            odds = (left / (left + _FAR * len(low)) for left in range(len(high), near, -1))
            least = min(least, 2 * len(shapes) * math.prod(odds))
    return least
