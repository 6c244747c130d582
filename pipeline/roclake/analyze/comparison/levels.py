"""Find where a series of values moves to another level, by binary segmentation."""

import math
import statistics
from collections.abc import Sequence
from itertools import accumulate, pairwise

from roclake.analyze.comparison.significance import LEVEL

# Noise is a relative standard deviation, and a step is the difference between neighbouring values.
_MIN_NOISE, _DEFAULT_NOISE = 0.005, 0.015
_MIN_STEPS = 3
_PLAUSIBLE_NOISE, _NOISE_PER_QUARTILE_STEP = 0.04, 4
# A baseline drops only values that differ by this share, and by this multiple of the noise.
_OUTLIER_SHARE, _OUTLIER_STDDEVS = 0.2, 5
# For normal noise, this turns the median step into a standard deviation.
_NOISE_PER_MEDIAN_STEP = 1.048
# A short series gives a poor estimate of the noise, so the estimate is raised.
_SHORT_SERIES_PENALTY = 3


def level_changes(values: Sequence[float], tests: int) -> list[int]:
    """Return the index of the first value of each new level. `tests` series are being searched.

    One value between two that agree is a spike, and no change. The last value has only one
    neighbour, so it can be a change by itself.
    """
    if len(values) < 2:
        return []
    scaled = _scaled(values)
    noise = _noise(scaled)
    limit = noise * math.sqrt(2 * math.log(tests * len(values) / LEVEL))
    smoothed = (sorted(three)[1] for three in zip(scaled, scaled[1:], scaled[2:], strict=False))
    sums = list(accumulate([scaled[0], *smoothed, scaled[-1]], initial=0.0))

    def contrast(start: int, split: int, end: int) -> float:
        left, right = split - start, end - split
        difference = (sums[end] - sums[split]) / right - (sums[split] - sums[start]) / left
        return abs(difference) * math.sqrt(left * right / (left + right))

    splits, segments = [], [(0, len(values))]
    while segments:
        start, end = segments.pop()
        # A change that was soon undone barely moves a long segment's means, so test locally too.
        found = [(contrast(start, n, end), n) for n in range(start + 1, end)]
        found += [
            (contrast(max(start, n - 2), n, min(end, n + 2)), n) for n in range(start + 1, end)
        ]
        if found and (best := max(found))[0] > limit:
            splits.append(best[1])
            segments += [(start, best[1]), (best[1], end)]
    splits.sort()
    # A split that was made early may be explained by those that came after it.
    while splits:
        bounds = [0, *splits, len(values)]
        weakest = min((contrast(*bounds[n : n + 3]), split) for n, split in enumerate(splits))
        if weakest[0] > limit:
            break
        splits.remove(weakest[1])
    bounds = [0, *splits, len(values)]
    return sorted({_refined_split(scaled, *bounds[n : n + 3]) for n in range(len(splits))})


def _scaled(values: Sequence[float]) -> list[float]:
    """Return values whose differences are relative changes."""
    size = max(map(abs, values)) or 1
    return [math.log(v) for v in values] if min(values) > 0 else [v / size for v in values]


def _noise(scaled: Sequence[float]) -> float:
    steps = sorted(abs(after - before) for before, after in pairwise(scaled))
    if len(steps) < _MIN_STEPS:
        return _DEFAULT_NOISE
    # In a short series most steps may be changes, and only the smallest ones show the noise.
    ceiling = max(_PLAUSIBLE_NOISE, _NOISE_PER_QUARTILE_STEP * steps[len(steps) // 4])
    noise = min(ceiling, _NOISE_PER_MEDIAN_STEP * statistics.median_low(steps))
    return max(_MIN_NOISE, noise) * (1 + _SHORT_SERIES_PENALTY / len(steps))


def _refined_split(values: Sequence[float], start: int, split: int, end: int) -> int:
    """Place a change by the raw values, since smoothing away a nearby spike may have moved it."""
    before = statistics.median(values[start:split])
    medians = (statistics.median_low(values[split:end]), statistics.median_high(values[split:end]))
    after = max(medians, key=lambda level: abs(level - before))
    near = range(max(start + 1, split - 2), min(end, split + 3))

    def misplaced(place: int) -> int:
        errors = (abs(values[n] - (before if n < place else after)) for n in near)
        return sum(2 * error > abs(after - before) for error in errors)

    return min(reversed(near), key=misplaced) if after != before and end - start > 2 else split


def usual_values(values: Sequence[float]) -> list[int]:
    """Return the indices of the values that are at the latest level, apart from far outliers."""
    scaled, kept = _scaled(values), list(range(len(values)))
    for split in level_changes(values, 1):
        jump = abs(statistics.median(scaled[split:]) - statistics.median(scaled[kept[0] : split]))
        is_large = jump > max(_OUTLIER_SHARE, _OUTLIER_STDDEVS * _noise(scaled))
        if is_large and len(values) - split > 1:
            kept = list(range(split, len(values)))
    middle = statistics.median(scaled[n] for n in kept)
    spread = statistics.median(abs(scaled[n] - middle) for n in kept)
    limit = max(_OUTLIER_SHARE, 2 * _OUTLIER_STDDEVS * spread)
    return [n for n in kept if abs(scaled[n] - middle) <= limit]
