"""Whether two values differ by more than their dispatches' scatter explains: Welch's t-test."""

import math
from dataclasses import dataclass

import polars as pl

FALSE_ALARMS = 0.05
"""The chance that noise alone is called a change, in any kernel, for one metric."""

# Past this, Student's t is all but normal, and the continued fraction only gets slower.
_MOST_FREEDOM = 1000.0
_TERMS = 60


@dataclass(frozen=True)
class Noise:
    variance: float
    """The square of the standard error."""
    freedom: float


NO_NOISE = Noise(0.0, math.inf)


def spread_statistics(values: pl.LazyFrame, keys: list[str], shape: list[str]) -> pl.LazyFrame:
    """For each key: the `stddev` of `value`, and the `variance` and `freedom` of its mean; its
    `typical` value, which has each shape's median for its mean; and each shape's sorted `samples`.

    Only scatter within a launch shape is noise. Were large and small launches mixed, their
    difference would hide any change.
    """
    count, within = pl.col("count"), pl.col("within")
    shapes = values.group_by(*keys, *shape).agg(
        count=pl.count("value").cast(pl.Float64),
        median=pl.median("value"),
        within=pl.var("value"),
        values=pl.col("value").sort(),
    )
    repeated, share = count.filter(count > 1).sum(), count * within
    return shapes.group_by(keys).agg(
        stddev=pl.when(repeated > 0).then(
            (((count - 1) * within).sum() / (count - 1).sum()).sqrt()
        ),
        variance=pl.when(repeated > 0).then(share.sum() / (repeated * count.sum())),
        degrees_of_freedom=(share.sum() ** 2 / (share**2 / (count - 1)).sum()).fill_nan(math.inf),
        typical=(count * pl.col("median")).sum() / count.sum(),
        samples=pl.struct(*shape, "values"),
    )


def chance(difference: float, base: Noise, new: Noise) -> float:
    """How often noise alone would give a difference this large, either way."""
    variance = base.variance + new.variance
    if not difference or not variance:
        return 0.0 if difference else 1.0
    inverse = sum((side.variance / variance) ** 2 / side.freedom for side in (base, new))
    return student_tails(difference / math.sqrt(variance), 1 / max(inverse, 1 / _MOST_FREEDOM))


def student_tails(t: float, freedom: float) -> float:
    """P(|T| > |t|)."""
    return _incomplete_beta(freedom / 2, 0.5, freedom / (freedom + t * t))


def _incomplete_beta(a: float, b: float, x: float) -> float:
    """The regularised function, by its continued fraction, summed from the far end."""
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


def scatter(values: pl.LazyFrame, keys: list[str], shape: list[str]) -> pl.LazyFrame:  # OLD NAME
    return spread_statistics(values, keys, shape).with_columns(freedom="degrees_of_freedom")
