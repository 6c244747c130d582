"""Turns the columns of a PyTorch trace's events into those of the lake's tables."""

import polars as pl

from roclake.collect.sources.source import Source
from roclake.hip.argument_text import direction, pointer
from roclake.lake.tables.raw import LAUNCH_SIZES
from roclake.text import clipped

_NAME = pl.col("name")
# These take the grid in work-items, and every other launch takes it in workgroups.
_GRID_IN_WORK_ITEMS = r"^hip(Ext|Hcc)ModuleLaunchKernel"
_MEMORY_SPACES = {"H": "Host", "D": "Device", "P": "Device", "A": "Device"}
_HOUR_NS = 3600 * 10**9


def _text(name: str) -> pl.Expr:
    """Return a JSON string or number as text."""
    return pl.col(name).replace("null", None).str.strip_chars('"')


def number_in(name: str) -> pl.Expr:
    """Return a pid or tid. PyTorch 1 wrote them as text, such as "stream 7"."""
    return pl.col(name).str.extract(r"(\d+)").cast(pl.Int64, strict=False)


def _nanoseconds(name: str) -> pl.Expr:
    microseconds = _text(name).cast(pl.Decimal(30, 3), strict=False)
    return microseconds.to_physical().cast(pl.Int64, strict=False)


def has_late_times(rows: pl.LazyFrame) -> bool:
    """Return whether an event starts so late that a start of 0 cannot be a real time."""
    late = rows.select(_nanoseconds("ts")).filter(pl.col("ts") >= _HOUR_NS)
    return not late.head(1).collect(engine="streaming").is_empty()


def with_times(
    rows: pl.DataFrame, base_ns: int, zero_is_unknown: bool, source: Source
) -> pl.DataFrame:
    """Add `start_ns` and `end_ns`, which count from 1970 if the trace gives its base time."""
    rows = rows.with_columns(start_ns=_nanoseconds("ts"), end_ns=_nanoseconds("dur"))
    start, duration = pl.col("start_ns"), pl.col("end_ns")
    is_unreadable = start.is_null() | (duration.is_null() & _text("dur").is_not_null())
    for event in rows.filter(is_unreadable).head(1).iter_rows(named=True):
        location = f"the event {clipped(event['name'] or '', 40)!r} at ts {clipped(event['ts'])}"
        raise source.error("its ts or dur is not a number of microseconds", location)
    # The profiler writes 0 for a time before the base, such as one that the GPU did not report.
    start = (start.replace(0, None) if zero_is_unknown else start) + base_ns
    return rows.with_columns(start_ns=start, end_ns=start + duration)


def marker_rows(rows: pl.DataFrame, kind: str) -> pl.DataFrame:
    def lists(name: str) -> pl.Expr:
        texts = rows[name].unique()
        compact = texts.replace("null", None).str.replace_all(r"\s*([\[\],])\s*", "$1")
        return pl.col(name).replace_strict(texts, compact)

    return rows.select(
        "name",
        "start_ns",
        "end_ns",
        *map(lists, ("input_shapes", "input_types", "input_strides")),
        thread_id=number_in("tid"),
        kind=pl.lit(kind),
    )


def _launch_sizes(grid_is_in_work_items: pl.Expr) -> dict[str, pl.Expr]:
    grid, workgroup = (
        pl.col(name).str.extract_all(r"\d+").cast(pl.List(pl.Int64), strict=False)
        for name in ("grid", "block")
    )
    columns = {}
    for index, axis in enumerate("xyz"):
        count, size = (each.list.get(index, null_on_oob=True) for each in (grid, workgroup))
        columns[f"grid_{axis}"] = pl.when(grid_is_in_work_items).then(count).otherwise(count * size)
        columns[f"workgroup_{axis}"] = size
    return columns


def call_rows(rows: pl.DataFrame) -> pl.DataFrame:
    return (
        rows.lazy()
        .select(
            "start_ns",
            "end_ns",
            "shared_bytes",
            domain=pl.when(_NAME.str.starts_with("cu"))
            .then(pl.lit("CUDA"))
            .otherwise(pl.lit("HIP")),
            function=_NAME,
            thread_id=number_in("tid"),
            correlation_id="correlation",
            bytes=pl.coalesce("bytes", "size"),
            direction=direction(_text("kind")),
            stream=pointer(_text("stream")),
            source_address=pointer(_text("src")),
            destination_address=pointer(_text("dst")),
            address=pointer(_text("ptr")),
            **_launch_sizes(_NAME.str.contains(_GRID_IN_WORK_ITEMS)),
        )
        .collect()
    )


def causing_calls(calls: pl.LazyFrame) -> pl.DataFrame:
    """Return the thread, size and grid of each call that queued a kernel or a copy."""
    causes = calls.filter(pl.col("function").str.contains("Launch|Mem(cpy|set)"))
    known = causes.select("correlation_id", "thread_id", "bytes", "domain", *LAUNCH_SIZES)
    return known.collect(engine="streaming").unique("correlation_id", keep="none")


def _with_device_and_call(rows: pl.DataFrame, calls: pl.DataFrame) -> pl.DataFrame:
    """Add the columns that kernels and copies share, and those of each one's call."""
    return rows.with_columns(
        correlation_id="correlation",
        agent=pl.coalesce("device", number_in("pid")).cast(pl.String),
        stream_id=pl.coalesce("stream", number_in("tid")),
    ).join(calls, "correlation_id", "left", suffix="_of_call", maintain_order="left")


def kernel_rows(rows: pl.DataFrame, calls: pl.DataFrame) -> pl.DataFrame:
    """Return columns of dispatches and of collective_arguments."""
    # On ROCm a kernel repeats its call's grid, and only the call tells which unit that is in.
    own = _launch_sizes(pl.lit(False))
    shape = (
        pl.when(domain="CUDA").then(own[name]).otherwise(name).alias(name) for name in LAUNCH_SIZES
    )
    return (
        _with_device_and_call(rows, calls)
        .lazy()
        .select(
            *("agent", "start_ns", "end_ns", "thread_id", "stream_id", "correlation_id"),
            *shape,
            *("operation", "data_type", "input_elements", "output_elements", "group_size"),
            _text("group_name"),
            _text("group_ranks"),
            kernel_name=_NAME.fill_null(""),
        )
        .collect()
    )


def copy_rows(rows: pl.DataFrame, calls: pl.DataFrame, kind: str) -> pl.DataFrame:
    """Return rows of memory_copies, from names such as `Memcpy HtoD (Host -> Device)`.

    An event names one GPU, so the destination of a copy to a peer is unknown.
    """
    ends = _NAME.str.extract_groups(r"([HDPA])(?:ost|evice)?[Tt]o([HDPA])")
    origin, target = (ends.struct[index] for index in (0, 1))
    way = pl.format("{}To{}", origin.replace(_MEMORY_SPACES), target.replace(_MEMORY_SPACES))
    return _with_device_and_call(rows, calls).select(
        *("start_ns", "end_ns", "thread_id", "stream_id", "correlation_id"),
        bytes=pl.coalesce("bytes", "bytes_of_call"),
        direction=pl.lit("Fill") if kind == "fill" else way,
        source_agent=pl.when(origin != "H").then("agent"),
        destination_agent=pl.when(~target.is_in(["H", "P"]) | target.is_null()).then("agent"),
    )
