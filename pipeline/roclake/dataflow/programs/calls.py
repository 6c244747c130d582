"""One process's HIP calls, with what the other tables add, in the order in which they act."""

from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from roclake.dataflow.programs.functions import (
    MOST_ARGUMENTS,
    Effect,
    argument_places,
    effect_of,
    has_rows,
    space_of,
    takes_stream,
)
from roclake.hip.expressions import count, pointer
from roclake.lake.reading import Run
from roclake.lake.tables.events import API_CALLS, MEMORY_ALLOCATIONS, MEMORY_COPIES
from roclake.lake.tables.raw import AGENTS

IS_HIP = pl.col("domain").str.starts_with("HIP")
# These count as calls that may do anything, as what was left out between them may have.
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


class Call(NamedTuple):
    row: int
    """Its place among the process's calls."""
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
    """The handle that it made."""
    first: int | None
    """This and the rest are the arguments that `argument_places` gives."""
    second: int | None
    third: int | None
    fourth: int | None
    fifth: int | None


def each_call(calls: pl.DataFrame) -> Iterator[Call]:
    return map(Call._make, calls.select(Call._fields).iter_rows(buffer_size=4096))


def read_calls(run: Run, process: pl.Expr) -> pl.DataFrame:
    scan = run.scan(API_CALLS).filter(process, IS_HIP | IS_PAUSE).drop_nulls("function")
    calls = _outermost(scan.select(_COLUMNS).collect())
    functions = calls["function"].unique().to_list()
    acting = [name for name in functions if effect_of(name) is not Effect.NONE]
    calls = calls.filter(pl.col("function").is_in(acting))
    calls = calls.join(_arguments(scan, acting), on="call", how="left", maintain_order="left")
    calls = _with_copy_records(calls, run.scan(MEMORY_COPIES).filter(process), acting)
    calls = _with_allocation_records(calls, _allocation_records(run, process), acting)
    # Another thread may give back an address or handle while the call that gets it is under way.
    is_creating = _has_effect(acting, *_CREATING)
    acts = pl.coalesce(pl.when(is_creating).then("end_ns"), "start_ns").forward_fill()
    return calls.sort(acts, "call", maintain_order=True).with_row_index("row")


def _has_effect(functions: list[str], *effects: Effect) -> pl.Expr:
    return pl.col("function").is_in([name for name in functions if effect_of(name) in effects])


def _outermost(calls: pl.DataFrame) -> pl.DataFrame:
    """Without the calls that the runtime made itself, whose parent may not have been recorded."""
    calls = calls.sort("call")
    reach = pl.col("end_ns").cum_max().forward_fill().shift().over("thread_id")
    is_inside = (pl.col("start_ns") < reach) & (pl.col("end_ns") <= reach)
    is_inside &= pl.col("thread_id").is_not_null()
    has_parent = pl.col("parent").is_in(calls["call"].implode())
    return calls.remove(is_inside.fill_null(False) | has_parent.fill_null(False)).drop("parent")


def _arguments(scan: pl.LazyFrame, functions: list[str]) -> pl.DataFrame:
    places = {name: argument_places(name) for name in functions}
    needed = [name for name in functions if places[name] or effect_of(name) in _CREATING]
    args, entry = pl.col("args").list, pl.element().struct

    def number(text: pl.Expr) -> pl.Expr:
        return pl.coalesce(pointer(text), count(text))

    def argument(nth: int) -> pl.Expr:
        place = pl.col("function").replace_strict(
            {name: own[nth] for name, own in places.items() if len(own) > nth},
            default=None,
            return_dtype=pl.Int64,
        )
        return args.get(place, null_on_oob=True).struct.field("value")

    names = Call._fields[-MOST_ARGUMENTS:]
    stored = args.filter(entry.field("name").str.starts_with("*")).list.first().struct
    first = args.first().struct
    texts = scan.filter(pl.col("function").is_in(needed)).select(
        "call",
        *(argument(nth).alias(name) for nth, name in enumerate(names)),
        stored=stored.field("value"),
        # Only hip-python has no address for an out-parameter.
        is_from_python=first.field("value").is_null()
        & (stored.field("name") == "*" + first.field("name")),
    )
    return texts.with_columns(
        number(pl.col(name)).alias(name) for name in (*names, "stored")
    ).collect()


def _with_copy_records(
    calls: pl.DataFrame, copies: pl.LazyFrame, functions: list[str]
) -> pl.DataFrame:
    """A record's host address may be that of a staging buffer, so only its device ends count."""
    plain = [name for name in functions if effect_of(name) is Effect.COPY and not has_rows(name)]
    lacking = calls.filter(pl.col("function").is_in(plain), pl.col("bytes").is_null())
    if lacking.is_empty():
        return calls
    direction = pl.col("direction").str
    records = (
        copies.join(lacking.lazy().select("call"), on="call", how="semi")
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
    """A call takes the one record that fits it. A pool's records are not those of its calls."""
    calls = calls.with_columns(is_from_record=False)
    if records.is_empty():
        return calls
    direct = [name for name in functions if not takes_stream(name) and "egister" not in name]
    lacking = calls.filter(pl.col("function").is_in(direct), pl.col("address").is_null())
    made = records.filter(operation="allocate").with_row_index("record")
    size, asked = pl.col("bytes"), pl.col("asked")
    is_pinned = pl.col("function").is_in([name for name in direct if space_of(name) == "pinned"])
    # Managed memory may have no record, and one that the runtime made for itself must not stand in.
    is_managed = pl.col("function").str.contains("Managed")
    fitting = (
        lacking.filter(_has_effect(direct, Effect.ALLOCATE))
        .select("call", "function", asked="bytes")
        .join(made, on="call")
        .filter(
            (size >= asked).fill_null(True),
            pl.when(is_managed)
            .then(size == asked)
            .otherwise((pl.col("is_on_host") == is_pinned).fill_null(True)),
        )
        .filter(((size == asked) == (size == asked).any().over("call")) | asked.is_null())
        .unique("call", keep="none")
    )
    freed = (
        lacking.filter(_has_effect(direct, Effect.FREE))
        .select("call")
        .join(records.filter(operation="free"), on="call")
        .unique("call", keep="none")
    )
    placed = fitting.select("call", "address", bytes=pl.coalesce(asked, size), is_from_record=True)
    calls = calls.update(placed, on="call")
    others = made.join(fitting, on="record", how="anti").select(
        "start_ns", "end_ns", "address", "bytes", function=pl.lit(OUTSIDE_HIP)
    )
    return pl.concat(
        [calls.update(freed.select("call", "address"), on="call"), others], how="diagonal"
    )
