"""Test whether a change is statistically significant.

Welch's t-test compares the means. The rank and tail tests still work when outliers inflate the
variance.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import polars as pl

from roclake.analyze.comparison.dispatches import SHAPE, Shape

LEVEL = 0.05
"""The accepted probability of a false positive for one metric, over all kernels together."""

# Above this, Student's t distribution is almost normal, and more terms would be needed.
_MAX_DEGREES_OF_FREEDOM = 1000.0
_TERMS = 60
_OUTLIER_FACTOR = 2

Samples = Mapping[Shape, Sequence[float]]
"""The dispatches' values for each launch shape, in ascending order."""
Strata = Sequence[tuple[Sequence[float], Sequence[float]]]
"""For each shape, the values of the run with the lower mean, and then those of the other run."""


@dataclass(frozen=True)
class Noise:
    """The sampling uncertainty of a mean."""

    variance: float
    """The square of the mean's standard error."""
    degrees_of_freedom: float


def spread_statistics(values: pl.LazyFrame, keys: list[str]) -> pl.LazyFrame:
    """Summarise the `value` column for each key.

    The result has the values' `stddev`, the `variance` and `degrees_of_freedom` of their mean, a
    `typical` value (the weighted mean of the shapes' medians), and each shape's sorted `samples`.

    Only variation within a launch shape counts as noise. Otherwise the difference between large and
    small launches would hide any real change.
    """
    count, within = pl.col("count"), pl.col("within")
    shapes = values.group_by(*keys, *SHAPE).agg(
        count=pl.count("value").cast(pl.Float64),
        median=pl.median("value"),
        within=pl.var("value"),
        values=pl.col("value").sort(),
    )
    repeated, weighted_variance = count.filter(count > 1).sum(), count * within
    return shapes.group_by(keys).agg(
        stddev=pl.when(repeated > 0).then(
            (((count - 1) * within).sum() / (count - 1).sum()).sqrt()
        ),
        variance=pl.when(repeated > 0).then(weighted_variance.sum() / (repeated * count.sum())),
        degrees_of_freedom=(
            weighted_variance.sum() ** 2 / (weighted_variance**2 / (count - 1)).sum()
        ).fill_nan(math.inf),
        typical=(count * pl.col("median")).sum() / count.sum(),
        samples=pl.struct(*SHAPE, "values"),
    )


def welch_p_value(difference: float, base: Noise, new: Noise) -> float:
    """Return the two-sided p-value of a difference between two means."""
    variance = base.variance + new.variance
    if not difference or not variance:
        return 0.0 if difference else 1.0
    inverse = sum((side.variance / variance) ** 2 / side.degrees_of_freedom for side in (base, new))
    degrees = 1 / max(inverse, 1 / _MAX_DEGREES_OF_FREEDOM)
    return student_p_value(difference / math.sqrt(variance), degrees)


def student_p_value(t: float, degrees: float) -> float:
    """Return P(|T| > |t|) for Student's t distribution with these degrees of freedom."""
    return _incomplete_beta(degrees / 2, 0.5, degrees / (degrees + t * t))


def _incomplete_beta(a: float, b: float, x: float) -> float:
    """Return the regularised incomplete beta function, from its continued fraction."""
    if not 0 < x < 1:
        return x
    if x > (a + 1) / (a + b + 2):
        return 1 - _incomplete_beta(b, a, 1 - x)
    tail = 1.0
    for m in range(_TERMS, -1, -1):
        tail = 1 - (a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)) / tail
        if m:
            tail = 1 + m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)) / tail
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    return math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta) / (a * tail)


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
