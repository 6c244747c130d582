"""Estimate the noise in a mean, and apply Welch's t-test to the difference of two means."""

import math
from dataclasses import dataclass

import polars as pl

SIGNIFICANCE_LEVEL = 0.05
"""The accepted probability of a false positive for one metric, over all kernels together."""

# Above this, Student's t distribution is almost normal, and more terms would be needed.
_MAX_DEGREES_OF_FREEDOM = 1000.0
_TERMS = 60


@dataclass(frozen=True)
class Noise:
    """The sampling uncertainty of a mean."""

    variance: float
    """The square of the mean's standard error."""
    degrees_of_freedom: float


NO_NOISE = Noise(0.0, math.inf)


def spread_statistics(values: pl.LazyFrame, keys: list[str], shape: list[str]) -> pl.LazyFrame:
    """Summarise the `value` column for each key.

    The result has the values' `stddev`, the `variance` and `degrees_of_freedom` of their mean, a
    `typical` value (the weighted mean of the shapes' medians), and each shape's sorted `samples`.

    Only variation within a launch shape counts as noise. Otherwise the difference between large and
    small launches would hide any real change.
    """
    count, within = pl.col("count"), pl.col("within")
    shapes = values.group_by(*keys, *shape).agg(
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
        samples=pl.struct(*shape, "values"),
    )


def welch_p_value(difference: float, base: Noise, new: Noise) -> float:
    """Return the two-sided p-value of a difference between two means."""
    variance = base.variance + new.variance
    if not difference or not variance:
        return 0.0 if difference else 1.0
    inverse = sum((side.variance / variance) ** 2 / side.degrees_of_freedom for side in (base, new))
    degrees = 1 / max(inverse, 1 / _MAX_DEGREES_OF_FREEDOM)
    return student_p_value(difference / math.sqrt(variance), degrees)


def student_p_value(t: float, degrees_of_freedom: float) -> float:
    """Return P(|T| > |t|) for Student's t distribution."""
    return _incomplete_beta(
        degrees_of_freedom / 2, 0.5, degrees_of_freedom / (degrees_of_freedom + t * t)
    )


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
