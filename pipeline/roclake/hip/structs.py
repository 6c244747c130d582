"""Formats the bytes of a HIP struct, either as rocprofiler-sdk does or with every field."""

from collections.abc import Callable, Iterator
from ctypes import c_int32, c_uint8, c_uint32, c_uint64, sizeof
from functools import partial

import polars as pl

from roclake.hip.enums import ENUMS, format_enum
from roclake.hip.layouts import FUNCTION, NODE_MEMBERS, POINTER, c_type, fields_of

_NODE = "hipGraphNodeParams"
_NUMBERS = {c_uint8: pl.UInt8(), c_int32: pl.Int32(), c_uint32: pl.UInt32(), c_uint64: pl.UInt64()}

# The SDK prints these through a C++ ostream, and the others through fmt. An ostream shows only
# these fields, in reverse order, with enums as numbers, null as 0 and inner structs as {}.
_OSTREAM_FIELDS = {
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
    nodes = _scalars(data, fields_of(type)["type"], 0, via_ostream=False)
    variants = [
        pl.when(nodes == node).then(_text(f"{type}:{node}", data, full))
        for node in NODE_MEMBERS.keys() & set(nodes.unique())
    ]
    return pl.select(pl.coalesce(*variants, _text(type, data, full))).to_series()


def hides_fields(type: str) -> bool:
    """Return whether the SDK's text can omit a field that the full text shows."""
    fields = fields_of(type)
    if type not in _OSTREAM_FIELDS:
        return type == _NODE or any(map(hides_fields, fields.values()))
    shown = _OSTREAM_FIELDS[type].split()
    return any(name not in shown or fields_of(each) for name, each in fields.items())


def _text(type: str, data: pl.Series, full: bool) -> pl.Series:
    fragments: list[str | pl.Series] = [""]
    for fragment in _fragments(type, data, 0, full):
        if isinstance(fragment, str) and isinstance(fragments[-1], str):
            fragments[-1] += fragment
        else:
            fragments.append(fragment)
    return pl.select(pl.concat_str(map(pl.lit, fragments))).to_series()


def _fragments(type: str, data: pl.Series, base: int, full: bool) -> Iterator[str | pl.Series]:
    fields, via_ostream = fields_of(type), type in _OSTREAM_FIELDS and not full
    names = _OSTREAM_FIELDS[type].split() if via_ostream else [n for n in fields if n != "reserved"]
    for index, name in enumerate(names):
        offset = base + getattr(c_type(type), name).offset
        yield f"{', ' if index else '{'}{name}="
        if name == "reserved":
            yield "0"
        elif not fields_of(fields[name]):
            yield _scalars(data, fields[name], offset, via_ostream)
        elif via_ostream:
            yield "{}"
        else:
            yield from _fragments(fields[name], data, offset, full)
    yield "}"


def _scalars(data: pl.Series, type: str, offset: int, via_ostream: bool) -> pl.Series:
    numbers = data.bin.slice(offset, sizeof(c_type(type)))
    numbers = numbers.bin.reinterpret(dtype=_NUMBERS[c_type(type)], endianness="little")
    formatter = _scalar_formatter(type, via_ostream)
    if formatter is None:
        return numbers.cast(pl.String)
    distinct = numbers.drop_nulls().unique()
    texts = pl.Series(list(map(formatter, distinct.to_list())), dtype=pl.String)
    return numbers.replace_strict(distinct, texts, default=None, return_dtype=pl.String)


def _scalar_formatter(type: str, via_ostream: bool) -> Callable[[int], str] | None:
    if type == FUNCTION and via_ostream:
        return lambda address: "1" if address else "0"  # An ostream prints it as a bool.
    if type == POINTER and via_ostream:
        return lambda address: hex(address) if address else "0"
    if type in (POINTER, FUNCTION):
        return hex
    return partial(format_enum, type) if type in ENUMS and not via_ostream else None
