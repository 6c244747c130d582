"""Find where a series of values moves to another level, by binary segmentation."""

import math
import statistics
from collections.abc import Sequence
from itertools import accumulate, pairwise

from roclake.analyze.comparison.significance import LEVEL

_LEAST_NOISE, _UNKNOWN_NOISE = 0.005, 0.015
_FEWEST_STEPS = 3
_PLAUSIBLE_NOISE, _PER_SMALL_STEP = 0.04, 4
_FAR, _FAR_IN_NOISE = 0.2, 5
# For normal noise, this turns the median step between neighbours into a standard deviation.
_PER_MEDIAN_STEP = 1.048
# The noise is estimated, and a short series tells it poorly.
_SHORT_SERIES = 3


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
    inner = (sorted(three)[1] for three in zip(scaled, scaled[1:], scaled[2:], strict=False))
    sums = list(accumulate([scaled[0], *inner, scaled[-1]], initial=0.0))

    def contrast(start: int, split: int, end: int) -> float:
        left, right = split - start, end - split
        difference = (sums[end] - sums[split]) / right - (sums[split] - sums[start]) / left
        return abs(difference) * math.sqrt(left * right / (left + right))

    splits, waiting = [], [(0, len(values))]
    while waiting:
        start, end = waiting.pop()
        # A change that was soon undone barely moves the means of a long series, but is a jump.
        found = [(contrast(start, n, end), n) for n in range(start + 1, end)]
        found += [
            (contrast(max(start, n - 2), n, min(end, n + 2)), n) for n in range(start + 1, end)
        ]
        if found and (best := max(found))[0] > limit:
            splits.append(best[1])
            waiting += [(start, best[1]), (best[1], end)]
    splits.sort()
    # A split that was made early may be explained by those that came after it.
    while splits:
        bounds = [0, *splits, len(values)]
        weakest = min((contrast(*bounds[n : n + 3]), split) for n, split in enumerate(splits))
        if weakest[0] > limit:
            break
        splits.remove(weakest[1])
    bounds = [0, *splits, len(values)]
    return sorted({_exact_split(scaled, *bounds[n : n + 3]) for n in range(len(splits))})


def _scaled(values: Sequence[float]) -> list[float]:
    """Return values whose differences are relative changes."""
    size = max(map(abs, values)) or 1
    return [math.log(v) for v in values] if min(values) > 0 else [v / size for v in values]


def _noise(scaled: Sequence[float]) -> float:
    steps = sorted(abs(after - before) for before, after in pairwise(scaled))
    if len(steps) < _FEWEST_STEPS:
        return _UNKNOWN_NOISE
    # In a short series most steps may be changes, and only the smallest ones show the noise.
    most = max(_PLAUSIBLE_NOISE, _PER_SMALL_STEP * steps[len(steps) // 4])
    noise = min(most, _PER_MEDIAN_STEP * statistics.median_low(steps))
    return max(_LEAST_NOISE, noise) * (1 + _SHORT_SERIES / len(steps))


def _exact_split(values: Sequence[float], start: int, split: int, end: int) -> int:
    """Smoothing away a spike may move a change beside it, so place that by the raw values."""
    before = statistics.median(values[start:split])
    medians = (statistics.median_low(values[split:end]), statistics.median_high(values[split:end]))
    after = max(medians, key=lambda level: abs(level - before))
    near = range(max(start + 1, split - 2), min(end, split + 3))

    def misfit(place: int) -> int:
        errors = (abs(values[n] - (before if n < place else after)) for n in near)
        return sum(2 * error > abs(after - before) for error in errors)

    return min(reversed(near), key=misfit) if after != before and end - start > 2 else split


def usual_values(values: Sequence[float]) -> list[int]:
    """Return the indices of the values that are at the latest level, apart from far outliers."""
    scaled, kept = _scaled(values), list(range(len(values)))
    for split in level_changes(values, 1):
        jump = abs(statistics.median(scaled[split:]) - statistics.median(scaled[kept[0] : split]))
        if len(values) - split > 1 and jump > max(_FAR, _FAR_IN_NOISE * _noise(scaled)):
            kept = list(range(split, len(values)))
    middle = statistics.median(scaled[n] for n in kept)
    spread = statistics.median(abs(scaled[n] - middle) for n in kept)
    return [n for n in kept if abs(scaled[n] - middle) <= max(_FAR, 2 * _FAR_IN_NOISE * spread)]
