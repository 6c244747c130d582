"""A batch of metrics by kernel: the formula on the means, and the spread of the dispatches."""

from collections.abc import Mapping, Sequence

import polars as pl

from roclake.analyze.engine import pieces
from roclake.analyze.engine.labels import Labels
from roclake.analyze.engine.launches import Launches, column_numbers, stacked
from roclake.metrics import nodes
from roclake.metrics.inventory import Basis
from roclake.metrics.lower.arrays import width_of
from roclake.metrics.lower.expressions import computed, finished
from roclake.metrics.lower.kernels import Input
from roclake.metrics.lower.program import ByDispatch

_VALUE = pl.col("value")


def kernel_values(
    launches: Launches,
    metrics: Sequence[ByDispatch],
    cells: pl.LazyFrame,
    values: pl.DataFrame,
    ranks: pl.DataFrame | None,
    labels: Labels,
) -> pl.DataFrame:
    """`values` and `ranks` have a column for each metric; no `ranks` where no dispatch differs."""
    count = len(launches.kernels)
    rows = launches.by_kernel(values, min=_VALUE.min(), median=_VALUE.median(), max=_VALUE.max())
    rows = rows.with_columns(
        kernel=stacked([launches.kernels] * len(metrics)),
        label=labels.firsts(metrics).gather(column_numbers(len(metrics), count)),
    )
    if ranks is None:
        sizes = launches.by_kernel(launches.rows.select("row"), dispatches=pl.len()).to_series()
        rank = labels.get("rank")
        rows = rows.with_columns(dispatches=stacked([sizes] * len(metrics)), rank=rank)
    else:
        rows = rows.hstack(launches.by_kernel(ranks, dispatches=_VALUE.count(), rank=_VALUE.max()))
    means = _means(launches, metrics, cells)
    rows = rows.with_columns(value=_each(means, [metric.kernel.value for metric in metrics]))
    if any(metric.kernel.own for metric in metrics):
        rows = _with_own_means(rows, means, metrics)
    is_recorded = labels.get("uses_recorded")
    return rows.filter(pl.col("dispatches") > 0).with_columns(
        finished(_VALUE),
        rank=pl.when(is_recorded)
        .then(pl.lit(int(Basis.RECORDED_MEAN), pl.UInt8))
        .otherwise("rank"),
    )


def _each(means: pl.LazyFrame, expressions: Sequence[pl.Expr]) -> pl.Series:
    named = (each.alias(str(number)) for number, each in enumerate(expressions))
    return stacked(computed(means.select("kernel", *named)).get_columns()[1:])


def _with_own_means(
    rows: pl.DataFrame, means: pl.LazyFrame, metrics: Sequence[ByDispatch]
) -> pl.DataFrame:
    nothing = pl.lit(None, pl.Float64), pl.lit(0, pl.UInt32)
    values, counts = zip(*(metric.kernel.own or nothing for metric in metrics), strict=True)
    own = {
        "value": pl.lit(_each(means, values)),
        "dispatches": pl.lit(_each(means, counts)),
        "rank": pl.lit(int(Basis.CROSS_DISPATCH), pl.UInt8),
    }
    return rows.with_columns(
        pl.when(pl.col("dispatches") > 0).then(name).otherwise(other) for name, other in own.items()
    )


def _means(launches: Launches, metrics: Sequence[ByDispatch], cells: pl.LazyFrame) -> pl.LazyFrame:
    """`kernel`, and every column that the metrics' kernel formulas refer to."""
    known, count = launches.means, len(launches.kernels)
    inputs = {name: each for metric in metrics for name, each in metric.kernel.inputs.items()}
    if scalars := [each for each in inputs.values() if each.width == 1 and each.mean not in known]:
        values = computed(cells.select(each.values for each in scalars))
        found = launches.by_kernel(values, mean=_VALUE.mean(), count=_VALUE.count())
        mean, counted = found.get_columns()
        for number, each in enumerate(scalars):
            known[each.mean] = mean.slice(number * count, count)
            known[each.count] = counted.slice(number * count, count)
    for metric in metrics:
        for each in metric.kernel.inputs.values():
            if each.mean not in known:
                known[each.mean], known[each.count] = _array_means(launches, metric.cells, each)
    columns = {name: known[name] for each in inputs.values() for name in (each.mean, each.count)}
    means = pl.LazyFrame({"kernel": launches.kernels.cast(pl.Int64), **columns})
    for arrays in (each for metric in metrics for each in metric.kernel.arrays):
        means = arrays.staged(means)
    return means


def _array_means(
    launches: Launches, cells: Mapping[str, nodes.Node], wanted: Input
) -> tuple[pl.Series, pl.Series]:
    """Each kernel's mean of each instance, and how many dispatches have them."""
    used = {name: cells[name] for name in wanted.values.meta.root_names() if name in cells}
    width, count = wanted.width, len(launches.kernels)
    sums = pl.repeat(0.0, count * width, eager=True)
    known = pl.repeat(0.0, count * width, eager=True)
    present = pl.repeat(0, count, dtype=pl.UInt32, eager=True)
    for part in launches.in_ranges(pieces.PIECE_VALUES // sum(map(width_of, used.values()))):
        arrays = computed(part.cells(used).select(wanted.values)).to_series()
        slots = arrays.arr.to_struct().struct.unnest().fill_nan(None)
        found = part.by_kernel(slots, sum=_VALUE.sum(), count=_VALUE.count())
        kernels = launches.kernels.search_sorted(part.kernels)
        places = stacked([kernels] * width) * width
        places += pl.select(column_numbers(width, len(kernels))).to_series()
        sums.scatter(places, sums.gather(places) + found["sum"])
        known.scatter(places, known.gather(places) + found["count"])
        rows = part.by_kernel(arrays.is_not_null().to_frame(), count=_VALUE.sum())["count"]
        present.scatter(kernels, present.gather(kernels) + rows)
    means = pl.select(pl.when(known > 0).then(sums / known)).to_series()
    return means.reshape((count, width)), present
