"""Builds one process's rows of the `accesses` and `buffers` tables."""

import polars as pl

from roclake.dataflow.graph import Access
from roclake.dataflow.programs.memory.accesses import ACCESS_CODES
from roclake.dataflow.programs.memory.address_space import Buffer
from roclake.dataflow.programs.process_trace import ProcessTrace
from roclake.dataflow.programs.streams.stream_table import NULL_STREAM, PER_THREAD_STREAM
from roclake.lake.tables.schema import INT64, TEXT

_FIELDS = ("row", "node_row", "number", "code", "address", "bytes")
_BUFFERS = pl.Schema(
    dict.fromkeys(("number", "device", "address", "bytes", "made", "freed"), INT64)
    | {"space": TEXT, "known_from": TEXT}
)


def access_rows(process: ProcessTrace, first_key: int) -> pl.DataFrame:
    numbers = pl.Series(process.replay.accesses.access_fields, dtype=INT64)
    seen = pl.DataFrame(
        {name: numbers.gather_every(len(_FIELDS), place) for place, name in enumerate(_FIELDS)}
    )
    roots = [buffer.root() for buffer in process.memory.buffers]
    keys = pl.Series([first_key + each.number for each in roots], dtype=INT64)
    starts = pl.Series([each.start for each in roots], dtype=INT64)
    calls = process.calls.select("call", "function", "start_ns", "stream")
    stream = pl.col("stream").fill_null(NULL_STREAM)
    is_per_thread = pl.col("function").str.ends_with("_spt") & (stream == NULL_STREAM)
    is_known = pl.col("stream").is_not_null() | ~pl.col("function").str.contains("Async|WithStream")
    return calls[seen["row"]].with_columns(
        stream=pl.when(is_known).then(
            pl.when(is_per_thread).then(PER_THREAD_STREAM).otherwise(stream)
        ),
        node_call=pl.when(seen["row"] != seen["node_row"]).then(calls["call"][seen["node_row"]]),
        buffer=keys[seen["number"]],
        access=pl.Series([each.value for each in ACCESS_CODES])[seen["code"]],
        offset=seen["address"] - starts[seen["number"]],
        bytes=seen["bytes"],
    )


def buffer_rows(process: ProcessTrace, first_key: int, uses: pl.DataFrame) -> pl.DataFrame:
    rows = [_buffer_row(each) for each in process.memory.buffers if not each.merged_into]
    listed, calls = pl.DataFrame(rows, _BUFFERS, orient="row"), process.calls
    made, freed = listed["made"], listed["freed"]
    access = pl.col("access")
    used = uses.group_by("buffer").agg(
        reads=(access != Access.WRITE.value).sum(),
        writes=(access != Access.READ.value).sum(),
        first_use_ns=pl.min("start_ns"),
        last_use_ns=pl.max("start_ns"),
    )
    is_from_record = (pl.col("known_from") == "call") & calls["is_from_record"].gather(made)
    return (
        listed.select(
            *("space", "device", "address", "bytes"),
            buffer=pl.col("number") + first_key,
            known_from=pl.when(is_from_record).then(pl.lit("record")).otherwise("known_from"),
            allocating_call=calls["call"].gather(made),
            freeing_call=calls["call"].gather(freed),
            allocated_ns=calls["end_ns"].gather(made),
            freed_ns=calls["start_ns"].gather(freed),
        )
        .join(used, on="buffer", how="left", maintain_order="left")
        .with_columns(
            pl.when(pl.col("address").is_not_null()).then(pl.col("reads", "writes").fill_null(0)),
            lifetime_ns=pl.col("freed_ns") - pl.col("allocated_ns"),
        )
    )


def _buffer_row(buffer: Buffer) -> tuple[object, ...]:
    made = buffer.allocation
    known_from = "call" if buffer.is_address_recorded else "elimination" if made else "pointers"
    return (
        *(buffer.number, made and made.device, buffer.start, buffer.bytes),
        *(made.row if made and not made.equivalent else None, buffer.free_row),
        *(buffer.space, None if buffer.start is None else known_from),
    )
