"""Compare a kernel shape by shape when two runs launch its shapes in different proportions.

A launch shape is a grid size and a workgroup size. Without this step, adding small launches would
lower the mean duration and could hide a slowdown.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from roclake.analyze.comparison.dispatches import SHAPE, Shape, proportions, shape_counts
from roclake.analyze.comparison.measures import CALLS, TOTAL, KernelMeasures, Measure, measure
from roclake.analyze.comparison.significance import Noise
from roclake.analyze.plan.compilation import Compiled
from roclake.metrics.compiler.inventory import weakest_basis

_POOLED_NOTE = "all launches are pooled, because most time is in shapes that only one run has"

_Shapes = Mapping[Shape, KernelMeasures]


def measure_by_shape(
    compiled: Sequence[Compiled], launches: Sequence[pl.DataFrame]
) -> Mapping[str, Sequence[_Shapes]]:
    """Measure each shape separately in both runs, for the kernels that need it.

    Those are the kernels whose runs share a shape, but differ in the proportions of their shapes.
    """
    base, new = map(shape_counts, launches)
    found: dict[str, list[dict[Shape, KernelMeasures]]] = {
        name: [{}, {}]
        for name in base.keys() & new.keys()
        if base[name].keys() & new[name].keys()
        and proportions(base[name]) != proportions(new[name])
    }
    keys = ["kernel_name", *SHAPE]
    for side, (run, each) in enumerate(zip(compiled, launches, strict=True) if found else ()):
        chosen = each.filter(pl.col("kernel_name").is_in(list(found)))
        parts = chosen.filter("counted").select(keys).unique()
        parts = parts.with_row_index("part").cast({"part": pl.String})
        renamed = chosen.join(parts, on=keys, nulls_equal=True).with_columns(kernel_name="part")
        measured = measure(run, renamed)
        for part, name, *shape in parts.iter_rows():
            found[name][side][tuple(shape)] = measured[part]
    return found


def match_shapes(
    metric: str, base: Measure, new: Measure, shapes: Sequence[_Shapes]
) -> tuple[Measure, Measure, list[str]]:
    """Return both runs' values over their shared shapes, weighted as in the base, and notes."""
    if not shapes or metric in (CALLS, TOTAL) or base.value is None or new.value is None:
        return base, new, []
    shared = [
        shape
        for shape in sorted(shapes[0], key=str)
        if all(shape in side and side[shape].measures[metric].value is not None for side in shapes)
    ]
    if not shared or all(_is_mostly_unshared(side, shared) for side in shapes):
        return base, new, [_POOLED_NOTE]
    parts = [[side[shape].measures[metric] for shape in shared] for side in shapes]
    times = [shapes[0][shape].time_ns for shape in shared]
    # A rate's denominator grows with the size of a launch, and time is a proxy for that size.
    by_time = base.is_rate and all(times)
    sizes = times if by_time else [part.dispatches or 0 for part in parts[0]]
    weights = [size / sum(sizes) for size in sizes]
    before, after = _weighted_mean(base, parts[0], weights), _weighted_mean(new, parts[1], weights)
    left = [(a.dispatches or 0) - (b.dispatches or 0) for a, b in ((base, before), (new, after))]
    note = f"compared on shared shapes, weighted by the base's {'time' if by_time else 'calls'}"
    note += f"; launches left out: {left[0]:,} of base, {left[1]:,} of new" * any(left)
    return before, after, [note]


def _is_mostly_unshared(side: _Shapes, shared: Sequence[Shape]) -> bool:
    time = sum(each.time_ns for each in side.values())
    return 2 * sum(side[shape].time_ns for shape in shared) < time


def _weighted_mean(pooled: Measure, parts: Sequence[Measure], weights: Sequence[float]) -> Measure:
    weighted = list(zip(weights, parts, strict=True))
    stddev, noise = _weighted_spread(weighted)
    return replace(
        pooled,
        value=sum(weight * (part.value or 0) for weight, part in weighted),
        typical=sum(weight * (part.typical or 0) for weight, part in weighted),
        basis=weakest_basis(part.basis for part in parts if part.basis),
        dispatches=sum(part.dispatches or 0 for part in parts),
        stddev=stddev,
        noise=noise,
        samples={shape: values for part in parts for shape, values in part.samples.items()},
        out_of_range=any(part.out_of_range for part in parts),
    )


def _weighted_spread(weighted: list[tuple[float, Measure]]) -> tuple[float | None, Noise | None]:
    """Return the standard deviation and the noise of a weighted mean of shapes.

    As in `spread_statistics`, a shape with one launch is assumed to vary as the others do.
    """
    parts = [(weight, part.dispatches or 1, part.stddev) for weight, part in weighted]
    known = [(w, n, stddev**2) for w, n, stddev in parts if stddev is not None and n > 1]
    if not known:
        return None, None
    within = sum((n - 1) * v for _, n, v in known) / sum(n - 1 for _, n, _ in known)
    variance = sum(w * w * (within if s is None else s * s) / n for w, n, s in parts)
    # The degrees of freedom come from the Welch-Satterthwaite equation.
    shares = [(w * w * v / n, n - 1) for w, n, v in known]
    inverse = sum(share**2 / degrees for share, degrees in shares)
    degrees = sum(share for share, _ in shares) ** 2 / inverse if inverse else math.inf
    # What slows one shape down, such as a lower clock, slows the others too.
    drift = sum(w * math.sqrt(part.noise.drift) for w, part in weighted if part.noise) ** 2
    return math.sqrt(within), Noise(variance + drift, degrees, drift)
