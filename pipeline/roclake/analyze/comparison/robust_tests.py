"""Two significance tests that still work when outliers inflate the variance, unlike Welch's."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence

from roclake.analyze.comparison.dispatches import Shape

Samples = Mapping[Shape, Sequence[float]]
"""The dispatches' values for each launch shape, in ascending order."""
Strata = Sequence[tuple[Sequence[float], Sequence[float]]]
"""For each shape, the values of the run with the lower mean, and then those of the other run."""

_OUTLIER_FACTOR = 2


def strata(low: Samples, high: Samples) -> Strata:
    """Return a stratum for each shared shape. If none is shared, pool all shapes into one."""
    if shared := [(low[shape], high[shape]) for shape in low if shape in high]:
        return shared
    lows, highs = (sorted(v for each in side.values() for v in each) for side in (low, high))
    return [(lows, highs)] if lows and highs else []


def rank_p_value(shapes: Strata) -> float:
    """Return the two-sided p-value of van Elteren's rank-sum test, or 1 if `high` ranks lower.

    There is no correction for ties, which makes the test conservative.
    """
    excess = variance = 0.0
    for low, high in shapes:
        pairs, weight = len(low) * len(high), 1 / (len(low) + len(high) + 1)
        wins = sum(bisect_left(low, value) + bisect_right(low, value) for value in high) / 2
        excess += weight * (wins - pairs / 2)
        variance += weight * pairs / 12
    return math.erfc(excess / math.sqrt(2 * variance)) if excess > 0 else 1.0


def tail_p_value(shapes: Strata) -> float:
    """Return the two-sided p-value of the number of values above twice the other run's maximum.

    The noise is assumed to have a heavy 1/x tail: a value is half as likely to exceed 2x as to
    exceed x. A single spike is therefore never significant, however large it is.
    """
    p_value = 1.0
    for low, high in shapes:
        if low[-1] > 0:
            ordinary = bisect_right(high, _OUTLIER_FACTOR * low[-1])
            odds = (n / (n + _OUTLIER_FACTOR * len(low)) for n in range(len(high), ordinary, -1))
            p_value = min(p_value, 2 * len(shapes) * math.prod(odds))
    return p_value
