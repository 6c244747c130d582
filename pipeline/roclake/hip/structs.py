"""Formats the bytes of a HIP struct, either as rocprofiler-sdk does or with every field."""

from collections.abc import Callable, Iterator
from functools import partial

import polars as pl

from roclake.hip.enums import ENUMS, format_enum
from roclake.hip.layouts import FUNCTION, NODE_MEMBERS, POINTER, StructField, layout

_NODE = "hipGraphNodeParams"
_NUMBERS = {"B": pl.UInt8(), "i": pl.Int32(), "I": pl.UInt32(), "Q": pl.UInt64()}

# The SDK prints these through a C++ stream, and the others through fmt. A stream shows only these
# fields, in reverse order, with enums as numbers, null as 0 and inner structs as {}.
_STREAMED = {
    "dim3": "z y x",
    "rocprofiler_dim3_t": "z y x",
    "hipExtent": "depth height width",
    "hipPos": "z y x",
    "hipPitchedPtr": "ysize xsize pitch",
    "hipMemcpy3DParms": "kind extent dstPtr dstPos dstArray srcPtr srcPos srcArray",
    "hipMemAllocNodeParams": "bytesize accessDescCount accessDescs poolProps",
    "hipMemsetParams": "width value pitch height elementSize",
    "hipKernelNodeParams": "sharedMemBytes gridDim blockDim",
    "hipHostNodeParams": "fn",
    "hipExternalSemaphoreSignalNodeParams": "numExtSems paramsArray extSemArray",
    "hipExternalSemaphoreWaitNodeParams": "numExtSems paramsArray extSemArray",
    "hipMemPoolProps": "reserved location handleTypes allocType",
}


def format_structs(type: str, data: pl.Series, full: bool = False) -> pl.Series:
    """Return rocprofiler-sdk's text for each struct in a Binary column: `{z=1, y=2, x=4}`.

    With `full`, show every field that is not reserved, in declaration order, with inner structs.
    """
    if type != _NODE:
        return _text(type, data, full)
    nodes = _scalars(data, layout(type).fields[0], 0, streamed=False)
    variants = [
        pl.when(nodes == node).then(_text(f"{type}:{node}", data, full))
        for node in NODE_MEMBERS.keys() & set(nodes.unique())
    ]
    return pl.select(pl.coalesce(*variants, _text(type, data, full))).to_series()


def hides_fields(type: str) -> bool:
    """Return whether the SDK's text can omit a field that the full text shows."""
    fields = layout(type).fields
    if type not in _STREAMED:
        return type == _NODE or any(hides_fields(field.type) for field in fields)
    shown = _STREAMED[type].split()
    return any(field.name not in shown or layout(field.type).fields for field in fields)


def _text(type: str, data: pl.Series, full: bool) -> pl.Series:
    fragments: list[str | pl.Series] = [""]
    for fragment in _fragments(type, data, 0, full):
        if isinstance(fragment, str) and isinstance(fragments[-1], str):
            fragments[-1] += fragment
        else:
            fragments.append(fragment)
    return pl.select(pl.concat_str(map(pl.lit, fragments))).to_series()


def _fragments(type: str, data: pl.Series, base: int, full: bool) -> Iterator[str | pl.Series]:
    fields = {field.name: field for field in layout(type).fields}
    streamed = type in _STREAMED and not full
    names = _STREAMED[type].split() if streamed else [n for n in fields if n != "reserved"]
    for index, name in enumerate(names):
        field = fields[name]
        yield f"{', ' if index else '{'}{name}="
        if name == "reserved":
            yield "0"
        elif not layout(field.type).fields:
            yield _scalars(data, field, base, streamed)
        elif streamed:
            yield "{}"
        else:
            yield from _fragments(field.type, data, base + field.offset, full)
    yield "}"


def _scalars(data: pl.Series, field: StructField, base: int, streamed: bool) -> pl.Series:
    scalar = layout(field.type)
    numbers = data.bin.slice(base + field.offset, scalar.size)
    numbers = numbers.bin.reinterpret(dtype=_NUMBERS[scalar.code], endianness="little")
    formatter = _scalar_formatter(field.type, streamed)
    if formatter is None:
        return numbers.cast(pl.String)
    distinct = numbers.drop_nulls().unique()
    texts = pl.Series(list(map(formatter, distinct.to_list())), dtype=pl.String)
    return numbers.replace_strict(distinct, texts, default=None, return_dtype=pl.String)


def _scalar_formatter(type: str, streamed: bool) -> Callable[[int], str] | None:
    if type == FUNCTION and streamed:
        return lambda address: "1" if address else "0"  # A C++ stream prints it as a bool.
    if type == POINTER and streamed:
        return lambda address: hex(address) if address else "0"
    if type in (POINTER, FUNCTION):
        return hex
    return partial(format_enum, type) if type in ENUMS and not streamed else None
