"""Test whether a change is statistically significant.

Welch's t-test compares the means. The rank and tail tests still work when outliers inflate the
variance. Launches are not independent, so all but the tail test allow for drift.
"""

import math
import statistics
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl

from roclake.analyze.comparison.dispatches import SHAPE, Shape
from roclake.lake.tables.raw import PROCESS_STRIDE

LEVEL = 0.05
"""The accepted probability of a false positive for one metric, over all kernels together."""

# Above this, Student's t distribution is almost normal, and more terms would be needed.
_MAX_DEGREES_OF_FREEDOM = 1000.0
_CONTINUED_FRACTION_TERMS = 60
_OUTLIER_FACTOR = 2
# Drift is how much more the means of consecutive blocks of launches vary than chance explains.
_BLOCKS, _CHANCE_FACTOR = 10, 2
# Without this limit, a slowdown that starts halfway through a run would be dismissed as drift.
_MAX_DRIFT = 0.1
# A few runs may agree by chance, so their variance is mixed with a prior worth this many runs.
_PRIOR_RUNS, _PRIOR_SPREAD = 4, 0.02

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
    drift: float = 0.0
    """The part of the variance that more launches in the same run would not reduce."""

    def with_limited_drift(self, value: float) -> "Noise":
        drift = min(self.drift, (_MAX_DRIFT * value) ** 2)
        return replace(self, variance=self.variance - self.drift + drift, drift=drift)


def spread_statistics(values: pl.LazyFrame, keys: list[str]) -> pl.LazyFrame:
    """Summarise the `value` column for each key.

    The result has the values' `stddev`, the `variance`, `drift` and `degrees_of_freedom` of their
    mean, a `typical` value (the weighted mean of the shapes' medians), and each shape's sorted
    `samples`.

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
    rows = shapes.group_by(keys).agg(
        stddev=pooled_stddev(count, within),
        variance=pl.when(repeated > 0).then(weighted_variance.sum() / (repeated * count.sum())),
        degrees_of_freedom=(
            weighted_variance.sum() ** 2 / (weighted_variance**2 / (count - 1)).sum()
        ).fill_nan(math.inf),
        typical=(count * pl.col("median")).sum() / count.sum(),
        samples=pl.struct(*SHAPE, "values"),
    )
    excess = pl.col("between") - _CHANCE_FACTOR * pl.col("stddev") ** 2
    drift = (excess / pl.col("block_size")).clip(0).fill_null(0)
    rows = rows.join(_block_variances(values, keys), keys, "left").with_columns(drift=drift)
    return rows.with_columns(pl.col("variance") + pl.col("drift"))


def pooled_stddev(count: pl.Expr, variance: pl.Expr) -> pl.Expr:
    """Combine the variances of a kernel's launch shapes. It is null if no shape is repeated."""
    pooled = ((count - 1) * variance).sum() / (count - 1).sum()
    return pl.when((count > 1).any()).then(pooled.sqrt())


def _block_variances(values: pl.LazyFrame, keys: list[str]) -> pl.LazyFrame:
    """Return the mean square between blocks, as in an analysis of variance."""
    value, size = pl.col("value"), pl.col("size")
    # Processes run side by side, so the order in time is that of each one's own sequence.
    ordered = values.sort(pl.col("dispatch") % PROCESS_STRIDE, "dispatch").select(
        *keys,
        residual=value - value.mean().over(*keys, *SHAPE),
        block=(pl.int_range(pl.len()) * _BLOCKS // pl.len()).over(keys),
    )
    blocks = ordered.group_by(*keys, "block").agg(pl.mean("residual"), size=pl.len())
    between = (size * pl.col("residual") ** 2).sum() / (_BLOCKS - 1)
    rows = blocks.group_by(keys).agg(between=between, block_size=size.sum() / _BLOCKS)
    return rows.filter(pl.col("block_size") >= 2)


def new_run_p_value(
    runs: Sequence[float], new: float, expected: float | None, within: float
) -> float:
    """Return the two-sided p-value of a further run, given the spread between earlier ones.

    `expected` is the variance that the runs' launches imply, and `within` that of the new run's.
    """
    count, mean, variance = len(runs), statistics.mean(runs), statistics.variance(runs)
    if expected is None:
        expected = (_PRIOR_SPREAD * mean) ** 2 if variance else 0
    degrees = count - 1 + _PRIOR_RUNS
    variance = max(variance, ((count - 1) * variance + _PRIOR_RUNS * expected) / degrees)
    if math.isclose(new, mean, rel_tol=1e-12):
        return 1.0
    error = math.sqrt(variance / count + max(variance, within))
    return student_p_value((new - mean) / error, degrees) if error else 0.0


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
    for m in range(_CONTINUED_FRACTION_TERMS, -1, -1):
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


def rank_p_value(shapes: Strata, inflation: float = 1) -> float:
    """Return the two-sided p-value of van Elteren's rank-sum test, or 1 if `high` ranks lower.

    `inflation` is the factor by which drift increases the variance.
    There is no correction for ties, which makes the test conservative.
    """
    excess = variance = 0.0
    for low, high in shapes:
        pairs, weight = len(low) * len(high), 1 / (len(low) + len(high) + 1)
        wins = sum(bisect_left(low, value) + bisect_right(low, value) for value in high) / 2
        excess += weight * (wins - pairs / 2)
        variance += weight * pairs / 12
    return math.erfc(excess / math.sqrt(2 * variance * inflation)) if excess > 0 else 1.0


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
