"""Finds which collective a communication kernel carries out, and how large that is."""

import polars as pl

from roclake.analyze.timeline.operations import Timeline
from roclake.lake.tables.events import API_CALLS, COLLECTIVE_ARGUMENTS, MARKERS
from roclake.lake.tables.schema import Table

# Each operation's name in the collectives table, and what its other names contain.
_OPERATIONS = {
    "all_reduce": "all_?reduce|cross_device_reduce|quick_?reduce",
    "all_gather": "all_?gather",
    "reduce_scatter": "reduce_?scatter",
    "all_to_all": "all_?to_?all",
    "send_recv": "send_?recv",
    **{
        name: name
        for name in ("broadcast", "barrier", "reduce", "gather", "scatter", "send", "recv")
    },
}
# For these, one rank's input is the whole message. For the others it may be only a share.
_SIZED_BY_INPUT = ["all_reduce", "broadcast", "reduce", "send", "recv"]
# PyTorch's and RCCL's names of types, in lower case and without their prefixes.
_TYPES_BY_SIZE = {
    1: "byte|(unsigned |signed )?char|bool|u?int8|float8.*|fp8.*",
    2: "half|b?float16|short( int)?",
    4: "float(32)?|u?int(32)?",
    8: "double|float64|long( int)?|u?int64",
}
_ARGUMENTS = ("operation", "data_type", "elements")


def with_arguments(kernels: pl.DataFrame, timeline: Timeline) -> pl.DataFrame:
    """Add `operation`, `data_type`, `bytes` and the group, from the best source that has them."""
    recorded = timeline.scan(COLLECTIVE_ARGUMENTS).select(
        *("process", "start_ns", "call", "operation", "data_type"),
        *("group_name", "group_ranks", "group_size"),
        elements=pl.max_horizontal("input_elements", "output_elements"),
    )
    keys = ["process", "start_ns", "call"]
    recorded_rows = timeline.run.collect(recorded, COLLECTIVE_ARGUMENTS).unique(keys, keep="none")
    rows = kernels.join(recorded_rows, keys, "left", nulls_equal=True)
    rows = rows.with_columns(operation=_operation(pl.col("operation"), keep_unknown=True))
    for table, calls in ((MARKERS, _annotations(timeline)), (API_CALLS, _rccl_calls(timeline))):
        if (
            timeline.run.may_have(table)
            and (rows["operation"].is_null() & rows["launch_ns"].is_not_null()).any()
        ):
            rows = _from_enclosing(rows, calls, table, timeline)
    function = pl.col("kernel_name").str.extract(r"^([^<(]*)")
    return rows.with_columns(
        pl.col("operation").fill_null(_operation(function)),
        bytes=pl.col("elements") * _element_size(pl.col("data_type")),
    ).drop("elements")


def _operation(text: pl.Expr, *, keep_unknown: bool = False) -> pl.Expr:
    known = (
        pl.when(text.str.contains(f"(?i){pattern}")).then(pl.lit(name))
        for name, pattern in _OPERATIONS.items()
    )
    return pl.coalesce(*known, *[text] * keep_unknown)


def _element_size(name: pl.Expr) -> pl.Expr:
    return pl.coalesce(
        pl.when(name.str.contains(f"(?i)^(c10::|nccl)?({pattern})$")).then(pl.lit(size, pl.Int64))
        for size, pattern in _TYPES_BY_SIZE.items()
    )


def _annotations(timeline: Timeline) -> pl.LazyFrame:
    """Return the ranges, such as nccl:all_reduce, that are all that an older PyTorch records."""
    dimensions = pl.col("input_shapes").str.extract(r"^\[\[([\d,]*)\]\]$").str.extract_all(r"\d+")
    operation = _operation(pl.col("name"))
    is_whole = operation.is_in([*_SIZED_BY_INPUT, "all_to_all"])
    return (
        timeline.scan(MARKERS)
        .filter(pl.col("name").str.starts_with("nccl:"))
        .with_columns(
            operation=operation,
            data_type=pl.col("input_types").str.extract(r'^\["([^"]+)"\]$'),
            elements=pl.when(is_whole).then(
                dimensions.cast(pl.List(pl.Int64), strict=False).list.agg(pl.element().product())
            ),
        )
    )


def _rccl_calls(timeline: Timeline) -> pl.LazyFrame:
    def argument(name: str) -> pl.Expr:
        field = pl.element().struct.field
        return pl.col("args").list.agg(field("value").filter(field("name") == name).first())

    operation = _operation(pl.col("function"))
    count = argument("count").cast(pl.Int64, strict=False)
    return (
        timeline.scan(API_CALLS)
        .filter(domain="RCCL")
        .with_columns(
            operation=operation,
            data_type=argument("datatype"),
            elements=pl.when(operation.is_in(_SIZED_BY_INPUT)).then(count),
        )
    )


def _from_enclosing(
    kernels: pl.DataFrame, calls: pl.LazyFrame, table: Table, timeline: Timeline
) -> pl.DataFrame:
    """Fill in the arguments from the call or range during which a kernel was launched."""
    calls = calls.drop_nulls(["operation", "start_ns"]).select(
        "process",
        pl.col(_ARGUMENTS).name.prefix("outer_"),
        launch_thread="thread_id",
        launch_ns="start_ns",
        outer_start="start_ns",
        outer_end="end_ns",
    )
    outer = timeline.run.collect(calls, table).sort("launch_ns")
    by = ["process", "launch_thread"]
    rows = kernels.sort("launch_ns").join_asof(outer, on="launch_ns", by=by, check_sortedness=False)
    applies = pl.col("operation").is_null() & (pl.col("launch_ns") <= pl.col("outer_end"))
    # A call that launches several kernels does not say how its message is divided among them.
    is_alone = applies.sum().over(*by, "outer_start") == 1
    rows = rows.with_columns(pl.when(is_alone).then("outer_elements"))
    filled = (
        pl.when(applies).then(f"outer_{name}").otherwise(name).alias(name) for name in _ARGUMENTS
    )
    return rows.with_columns(filled).select(kernels.columns)
