"""Reads one process's HIP calls, completed from the copy and allocation tables."""

from typing import NamedTuple

import polars as pl

from roclake.dataflow.programs.effects import (
    MAX_ARGUMENTS,
    Effect,
    argument_positions,
    effect_of,
    is_registration,
    is_strided,
    space_of,
    takes_stream,
)
from roclake.hip.argument_text import count, pointer
from roclake.lake.reading import Run
from roclake.lake.tables.events import API_CALLS, MEMORY_ALLOCATIONS, MEMORY_COPIES
from roclake.lake.tables.raw import AGENTS

IS_HIP = pl.col("domain").str.starts_with("HIP")
# A pause counts as a call that may do anything, because the calls during it were not recorded.
IS_PAUSE = pl.col("function").is_in(["roctxProfilerPause", "roctxProfilerResume"])
OUTSIDE_HIP = "(allocation outside HIP's calls)"
_CREATING = (
    *(Effect.CREATE_STREAM, Effect.CREATE_GRAPH, Effect.DERIVE_GRAPH),
    *(Effect.END_CAPTURE, Effect.INSTANTIATE, Effect.ALLOCATE),
)
_COLUMNS = (
    *("call", "function", "thread_id", "start_ns", "end_ns", "parent", "status", "stream", "event"),
    *("source_address", "destination_address", "address", "bytes", "direction"),
)


class HipCall(NamedTuple):
    row: int
    """Its index among the process's calls."""
    function: str
    thread_id: int | None
    end_ns: int | None
    status: int | None
    stream: int | None
    event: int | None
    source_address: int | None
    destination_address: int | None
    address: int | None
    bytes: int | None
    direction: str | None
    stored: int | None
    """The handle that it created."""
    first: int | None
    """This field and those after it are the arguments that `argument_positions` selects."""
    second: int | None
    third: int | None
    fourth: int | None
    fifth: int | None


def read_calls(run: Run, process: pl.Expr) -> pl.DataFrame:
    """Return the calls that affect streams or memory, in the order in which they take effect."""
    scan = run.scan(API_CALLS).filter(process, IS_HIP | IS_PAUSE).drop_nulls("function")
    calls = _outermost(scan.select(_COLUMNS).collect())
    functions = calls["function"].unique().to_list()
    effective = [name for name in functions if effect_of(name) is not Effect.NONE]
    calls = calls.filter(pl.col("function").is_in(effective))
    calls = calls.join(_arguments(scan, effective), on="call", how="left", maintain_order="left")
    calls = _with_copy_records(calls, run.scan(MEMORY_COPIES).filter(process), effective)
    calls = _with_allocation_records(calls, _allocation_records(run, process), effective)
    # A call that creates something takes effect at its end, because another thread may release the
    # same address or handle while it runs.
    is_creating = _has_effect(effective, *_CREATING)
    takes_effect_ns = pl.coalesce(pl.when(is_creating).then("end_ns"), "start_ns").forward_fill()
    return calls.sort(takes_effect_ns, "call", maintain_order=True).with_row_index("row")


def _has_effect(functions: list[str], *effects: Effect) -> pl.Expr:
    return pl.col("function").is_in([name for name in functions if effect_of(name) in effects])


def _outermost(calls: pl.DataFrame) -> pl.DataFrame:
    """Drop the calls that the runtime made from within other calls, recorded or not."""
    calls = calls.sort("call")
    latest_end = pl.col("end_ns").cum_max().forward_fill().shift().over("thread_id")
    is_inside = (pl.col("start_ns") < latest_end) & (pl.col("end_ns") <= latest_end)
    is_inside &= pl.col("thread_id").is_not_null()
    has_parent = pl.col("parent").is_in(calls["call"].implode())
    return calls.remove(is_inside.fill_null(False) | has_parent.fill_null(False)).drop("parent")


def _arguments(scan: pl.LazyFrame, functions: list[str]) -> pl.DataFrame:
    positions = {name: argument_positions(name) for name in functions}
    needed = [name for name in functions if positions[name] or effect_of(name) in _CREATING]
    args, entry = pl.col("args").list, pl.element().struct

    def argument(nth: int) -> pl.Expr:
        position = pl.col("function").replace_strict(
            {name: listed[nth] for name, listed in positions.items() if len(listed) > nth},
            default=None,
            return_dtype=pl.Int64,
        )
        return args.get(position, null_on_oob=True).struct.field("value")

    names = HipCall._fields[-MAX_ARGUMENTS:]
    stored = args.filter(entry.field("name").str.starts_with("*")).list.first().struct
    first = args.first().struct
    texts = scan.filter(pl.col("function").is_in(needed)).select(
        "call",
        *(argument(nth).alias(name) for nth, name in enumerate(names)),
        stored=stored.field("value"),
        # Only hip-python records no address for an out-parameter.
        is_from_python=first.field("value").is_null()
        & (stored.field("name") == "*" + first.field("name")),
    )
    text = pl.col(*names, "stored")
    return texts.with_columns(pointer(text).fill_null(count(text)).name.keep()).collect()


def _with_copy_records(
    calls: pl.DataFrame, copies: pl.LazyFrame, functions: list[str]
) -> pl.DataFrame:
    """Fill in copies from `memory_copies`, except host addresses, which may be staging buffers."""
    plain = [name for name in functions if effect_of(name) is Effect.COPY and not is_strided(name)]
    incomplete = calls.filter(pl.col("function").is_in(plain), pl.col("bytes").is_null())
    if incomplete.is_empty():
        return calls
    direction = pl.col("direction").str
    records = (
        copies.join(incomplete.lazy().select("call"), on="call", how="semi")
        .unique("call", keep="none")
        .select(
            "call",
            "bytes",
            "direction",
            source_address=pl.when(direction.starts_with("Device")).then("source_address"),
            destination_address=pl.when(direction.ends_with("Device")).then("destination_address"),
        )
    )
    return calls.update(records.collect(), on="call")


def _allocation_records(run: Run, process: pl.Expr) -> pl.DataFrame:
    cpus = run.read(AGENTS).filter(type="CPU")["agent"].implode()
    is_real = pl.col("space").fill_null("real") == "real"
    records = run.scan(MEMORY_ALLOCATIONS).filter(process, is_real, pl.col("address") > 0)
    return records.with_columns(is_on_host=pl.col("agent").is_in(cpus)).collect()


def _with_allocation_records(
    calls: pl.DataFrame, records: pl.DataFrame, functions: list[str]
) -> pl.DataFrame:
    """Fill in a call's address from `memory_allocations`, where exactly one record fits.

    Pool calls are skipped, because a pool's records describe the pool's own growth.
    """
    calls = calls.with_columns(is_from_record=False)
    if records.is_empty():
        return calls
    direct = [name for name in functions if not takes_stream(name) and not is_registration(name)]
    incomplete = calls.filter(pl.col("function").is_in(direct), pl.col("address").is_null())
    allocated = records.filter(operation="allocate").with_row_index("record")
    size, requested = pl.col("bytes"), pl.col("requested")
    is_pinned = pl.col("function").is_in([name for name in direct if space_of(name) == "pinned"])
    # Managed memory may have no record, so an internal allocation must not be mistaken for it.
    is_managed = pl.col("function").str.contains("Managed")
    matched = (
        incomplete.filter(_has_effect(direct, Effect.ALLOCATE))
        .select("call", "function", requested="bytes")
        .join(allocated, on="call")
        .filter(
            (size >= requested).fill_null(True),
            pl.when(is_managed)
            .then(size == requested)
            .otherwise((pl.col("is_on_host") == is_pinned).fill_null(True)),
        )
        .filter(
            ((size == requested) == (size == requested).any().over("call")) | requested.is_null()
        )
        .unique("call", keep="none")
    )
    freed = (
        incomplete.filter(_has_effect(direct, Effect.FREE))
        .select("call")
        .join(records.filter(operation="free"), on="call")
        .unique("call", keep="none")
    )
    addresses = matched.select(
        "call", "address", bytes=pl.coalesce(requested, size), is_from_record=True
    )
    calls = calls.update(addresses, on="call")
    others = allocated.join(matched, on="record", how="anti").select(
        "start_ns", "end_ns", "address", "bytes", function=pl.lit(OUTSIDE_HIP)
    )
    return pl.concat(
        [calls.update(freed.select("call", "address"), on="call"), others], how="diagonal"
    )
