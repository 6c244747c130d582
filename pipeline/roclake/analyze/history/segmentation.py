"""Find where a series of values moves to another level, by binary segmentation."""

import math
import statistics
from collections.abc import Sequence
from itertools import accumulate, pairwise

from roclake.analyze.comparison.significance import LEVEL

_LEAST_NOISE, _UNKNOWN_NOISE = 0.005, 0.015
_FEWEST_STEPS = 3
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
    size = max(map(abs, values)) or 1
    scaled = [math.log(v) for v in values] if min(values) > 0 else [v / size for v in values]
    steps = [abs(after - before) for before, after in pairwise(scaled)]
    noise = _UNKNOWN_NOISE
    if len(steps) >= _FEWEST_STEPS:
        noise = max(_LEAST_NOISE, _PER_MEDIAN_STEP * statistics.median_low(steps))
        noise *= 1 + _SHORT_SERIES / len(steps)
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
    return splits
