"""Records a hip-python argument in two steps: a cheap snapshot at the call, and its text later."""

import ctypes
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import polars as pl

from roclake.hip.bindings import declarations, hip_module
from roclake.hip.enums import ENUMS, format_enum
from roclake.hip.layouts import STRUCTS, c_type
from roclake.hip.other_structs import format_other
from roclake.hip.structs import format_structs, hides_fields

Formatter = Callable[[list[Any]], pl.Series]

_LOWEST_VALID_ADDRESS = 2**16


@dataclass(frozen=True)
class ArgumentFormat:
    """How to record one C type. Snapshots are numbers, bytes or None, and keep nothing alive."""

    snapshot: Callable[[Any], object]
    to_text: Formatter
    to_full_text: Formatter | None = None


@cache
def format_for(type: str, is_output: bool = False) -> ArgumentFormat:
    """Return the format for a C type. `is_output` means that the call returned the value."""
    declared = declarations()
    resolved = declared.resolve(type)
    # A typedef of a pointer is an opaque handle, so it is not followed.
    target = declared.resolve(type.removesuffix("*"))
    if type == "const char*" or (is_output and type == "char"):
        return ArgumentFormat(_string, _each(lambda data: data.decode(errors="replace")))
    if target in STRUCTS:
        full = partial(_sdk_structs, target, True) if hides_fields(target) else None
        snapshot = _struct_reader(target, ctypes.sizeof(c_type(target)))
        return ArgumentFormat(snapshot, partial(_sdk_structs, target, False), full)
    if target in declared.structs and (size := _size_of(target)):
        return ArgumentFormat(_struct_reader(target, size), _each(partial(_other_struct, target)))
    if resolved.endswith("*"):
        return ArgumentFormat(_address_reader(), _each(lambda value: hex(value) if value else "0"))
    if resolved in ("float", "double"):
        return ArgumentFormat(float, _floats)
    to_text = _each(partial(format_enum, resolved)) if resolved in ENUMS else _integers
    return ArgumentFormat(_output_number if is_output else int, to_text)


def _output_number(value: object) -> int | None:
    """Return the number, or None for a buffer, whose int() is an address and not the value."""
    return int(value) if isinstance(value, int) else None


def _string(value: Any) -> bytes | None:
    if isinstance(value, str):
        return value.encode(errors="replace")
    is_text = isinstance(value, bytes) or type(value).__name__ == "CStr"
    return bytes(value).partition(b"\0")[0] if is_text and value else None


@cache
def _address_reader() -> Callable[[Any], int | None]:
    module: Any = hip_module()
    # This is the Pointer class that all of hip-python's structs derive from.
    pointer = module.dim3.__mro__[-2]

    def address(value: Any) -> int | None:
        if value is None:
            return 0
        if type(value) is int:
            return value
        if isinstance(value, pointer):
            return int(value)
        # hip-python copies a sequence into an array during the call, at an unknown address.
        if isinstance(value, list | tuple):
            return None
        try:
            return int(pointer(value))
        except Exception:
            return None

    return address


def _size_of(type: str) -> int | None:
    try:
        return int(getattr(hip_module(), type)().c_sizeof())
    except (AttributeError, TypeError):
        return None


def _struct_reader(type: str, size: int) -> Callable[[Any], bytes | int | None]:
    """Return a function that snapshots a struct's bytes, or its address if they are unreadable."""
    record, address_of = getattr(hip_module(), type, None), _address_reader()
    view = (ctypes.c_char * size).from_address

    def read(value: Any) -> bytes | int | None:
        if value.__class__ is record and (address := int(value)) >= _LOWEST_VALID_ADDRESS:
            return view(address).raw
        other = address_of(value)
        return other and (_read_safely(other, size) or other)

    return read


def _read_safely(address: int, size: int) -> bytes | None:
    """Read memory through the kernel, so that a bad address gives None instead of a crash."""
    try:
        with Path("/proc/self/mem").open("rb", buffering=0) as memory:
            data = os.pread(memory.fileno(), size, address)
    except (OSError, OverflowError):
        return None
    return data if len(data) == size else None


def _each(to_text: Callable[[Any], str | None]) -> Formatter:
    """Return a formatter that converts each distinct snapshot once, and leaves None as null."""

    def format(values: list[Any]) -> pl.Series:
        texts = {value: to_text(value) for value in set(values) - {None}}
        return pl.Series([*map(texts.get, values)], dtype=pl.String)

    return format


def _integers(values: list[int | None]) -> pl.Series:
    try:
        return pl.Series(values, dtype=pl.Int64).cast(pl.String)
    except (OverflowError, TypeError):
        return _each(str)(values)


def _floats(values: list[float | None]) -> pl.Series:
    return pl.Series(values, dtype=pl.Float32).cast(pl.String)


def _sdk_structs(name: str, full: bool, values: list[bytes | int | None]) -> pl.Series:
    if set(map(type, values)) == {bytes}:
        return format_structs(name, pl.Series(values, dtype=pl.Binary), full)
    data = pl.Series([v if isinstance(v, bytes) else None for v in values], dtype=pl.Binary)
    texts = format_structs(name, data, full)
    return texts if full else texts.fill_null(_each(_unreadable_struct)(values))


def _other_struct(type: str, value: bytes | int) -> str | None:
    return format_other(type, value) if isinstance(value, bytes) else _unreadable_struct(value)


def _unreadable_struct(value: bytes | int) -> str | None:
    return (hex(value) if value else "(null)") if isinstance(value, int) else None
