"""Computes the gemm_summary table: the rate of each matrix product whose shapes were recorded."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
import polars as pl

from roclake.analyze.ranges.membership import RangeMembership
from roclake.lake.tables.breakdown import GEMM_SUMMARY
from roclake.lake.tables.events import MARKERS


class _Operands(NamedTuple):
    """The positions of an operator's operands among its inputs."""

    left: int
    right: int
    bias: int | None = None


_OPERATORS = {
    "aten::mm": _Operands(0, 1),
    "aten::bmm": _Operands(0, 1),
    "aten::_int_mm": _Operands(0, 1),
    "aten::_scaled_mm": _Operands(0, 1, 4),
    "aten::addmm": _Operands(1, 2, 0),
    "aten::addmm_": _Operands(1, 2, 0),
    "aten::_addmm_activation": _Operands(1, 2, 0),
    "aten::baddbmm": _Operands(1, 2, 0),
    "aten::baddbmm_": _Operands(1, 2, 0),
}
_INPUTS = ("range", "input_shapes", "input_types")
_PRODUCT = {
    name: GEMM_SUMMARY.schema[name] for name in ("data_type", "batch", "m", "n", "k", "flops")
}


def gemm_summary(
    membership: RangeMembership, instances: pl.DataFrame, launches: pl.DataFrame
) -> pl.DataFrame:
    """Return the table. `launches` has the `agent` and the innermost `instance` of each launch."""
    # A rate needs all of an operator's kernels, with their times.
    operators = instances.filter(
        pl.col("range").is_in(list(_OPERATORS)), pl.col("self_kernel_ns") > 0
    )
    if operators.is_empty():
        return GEMM_SUMMARY.empty()
    agents = launches.group_by("instance").agg(pl.first("agent"), is_whole=pl.all("is_counted"))
    operators = operators.join(agents.filter("is_whole"), "instance").select(
        "marker", "agent", "kernel_ns"
    )
    shapes = membership.scan.filter(pl.col("range").is_in(list(_OPERATORS)))
    rows = operators.join(
        membership.timeline.run.collect(shapes.select("marker", *_INPUTS), MARKERS), "marker"
    )
    distinct = rows.select(_INPUTS).unique().drop_nulls()
    products = pl.DataFrame(
        [(*inputs, *each) for inputs in distinct.iter_rows() for each in _product(*inputs)],
        {**distinct.schema, **_PRODUCT},
        orient="row",
    )
    keys = (pl.col("agent").cast(pl.String), pl.col("range").alias("operator"))
    summary = (
        rows.join(products, _INPUTS)
        .group_by(*keys, *_PRODUCT)
        .agg(pl.sum("kernel_ns"), calls=pl.len())
    )
    rate = pl.col("flops") * pl.col("calls") / pl.col("kernel_ns")
    return summary.with_columns(flop_rate=rate).sort(
        -pl.col("kernel_ns"), "agent", "operator", *_PRODUCT
    )


def _product(operator: str, shapes_text: str, types_text: str) -> Iterator[tuple[Any, ...]]:
    """Yield the type, sizes and operations of one call, if its inputs are two matrices that fit."""
    left, right, bias = _OPERATORS[operator]
    try:
        shapes = msgspec.json.decode(shapes_text, type=list[list[int]])
        types = msgspec.json.decode(types_text, type=list[str])
        (*batches, m, k), (*_, rows, n), data_type = shapes[left], shapes[right], types[left]
    except (msgspec.DecodeError, IndexError, ValueError):
        return
    batch = math.prod(batches)
    # An element of this type holds two numbers.
    depth = 2 * k if data_type.endswith("_x2") else k
    has_bias = bias is not None and any(types[bias : bias + 1])
    flops = batch * m * n * (2 * depth + has_bias)
    if k == rows and min(batch, m, n, k) > 0 and flops < 2**63:
        yield data_type.removeprefix("c10::"), batch, m, n, depth, float(flops)
