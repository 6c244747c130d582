"""A hip-python argument in two steps: a snapshot at the call, and its text later."""

import ctypes
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import polars as pl

from roclake.hip.bindings import declarations, hip_module
from roclake.hip.enums import ENUMS, UNKNOWN, member_names
from roclake.hip.layouts import STRUCTS, layout
from roclake.hip.other_structs import format_other
from roclake.hip.structs import format_structs, hides_fields

Writer = Callable[[list[Any]], pl.Series]

_FIRST_MAPPED = 2**16


@dataclass(frozen=True)
class Kind:
    """A snapshot is a number, bytes or None: it keeps none of the program's objects alive."""

    snapshot: Callable[[Any], object]
    write: Writer
    write_whole: Writer | None = None


@cache
def kind_of(type: str, is_stored: bool = False) -> Kind:
    """For a parameter of this C type, or for a value of it that a call has stored."""
    known = declarations()
    resolved = known.resolve(type)
    # A pointer behind an alias is a handle: what it points at is the runtime's business.
    target = known.resolve(type.removesuffix("*"))
    if type == "const char*" or (is_stored and type == "char"):
        return Kind(_string, _strings)
    if target in STRUCTS:
        whole = partial(_known, target, True) if hides_fields(target) else None
        snapshot = _struct_reader(target, layout(target).size)
        return Kind(snapshot, partial(_known, target, False), whole)
    if target in known.structs and (size := _size_of(target)):
        return Kind(_struct_reader(target, size), partial(_other, target))
    if resolved.endswith("*"):
        return Kind(_address_reader(), _pointers)
    if resolved in ("float", "double"):
        return Kind(float, _floats)
    write = partial(_members, resolved) if resolved in ENUMS else _integers
    return Kind(_stored_number if is_stored else int, write)


def _stored_number(value: object) -> int | None:
    """hip-python returns some as buffers, whose int() is an address and not the value."""
    return int(value) if isinstance(value, int) else None


def _string(value: Any) -> bytes | None:
    if isinstance(value, str):
        return value.encode(errors="replace")
    is_text = isinstance(value, bytes) or type(value).__name__ == "CStr"
    return bytes(value).partition(b"\0")[0] if is_text and value else None


@cache
def _address_reader() -> Callable[[Any], int | None]:
    module: Any = hip_module()
    pointer = module.dim3.__mro__[-2]

    def address(value: Any) -> int | None:
        if value is None:
            return 0
        if type(value) is int:
            return value
        if isinstance(value, pointer):
            return int(value)
        # hip-python builds an array from a sequence within the call, at an address of its own.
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
    """The struct's bytes; else the address at which they cannot be read."""
    record, address_of = getattr(hip_module(), type, None), _address_reader()
    view = (ctypes.c_char * size).from_address

    def read(value: Any) -> bytes | int | None:
        if value.__class__ is record and (address := int(value)) >= _FIRST_MAPPED:
            return view(address).raw
        other = address_of(value)
        return other and (_read_safely(other, size) or other)

    return read


def _read_safely(address: int, size: int) -> bytes | None:
    """Through the kernel, so that a bad address is the runtime's to refuse, and no crash here."""
    try:
        memory = os.open("/proc/self/mem", os.O_RDONLY)
        try:
            data = os.pread(memory, size, address)
        finally:
            os.close(memory)
    except (OSError, OverflowError):
        return None
    return data if len(data) == size else None


def _integers(values: list[int | None]) -> pl.Series:
    try:
        return pl.Series(values, dtype=pl.Int64).cast(pl.String)
    except (OverflowError, TypeError):
        return _texts([None if value is None else str(value) for value in values])


def _floats(values: list[float | None]) -> pl.Series:
    return pl.Series(values, dtype=pl.Float32).cast(pl.String)


def _members(type: str, values: list[int | None]) -> pl.Series:
    names = member_names(type)
    return _texts([None if value is None else names.get(value, UNKNOWN) for value in values])


def _pointers(values: list[int | None]) -> pl.Series:
    return _texts([hex(value) if value else None if value is None else "0" for value in values])


def _strings(values: list[bytes | None]) -> pl.Series:
    return _texts([None if value is None else value.decode(errors="replace") for value in values])


def _known(name: str, whole: bool, values: list[bytes | int | None]) -> pl.Series:
    if set(map(type, values)) == {bytes}:
        return format_structs(name, pl.Series(values, dtype=pl.Binary), whole)
    data = pl.Series([v if isinstance(v, bytes) else None for v in values], dtype=pl.Binary)
    texts = format_structs(name, data, whole)
    return texts if whole else texts.fill_null(_texts([*map(_unread, values)]))


def _other(type: str, values: list[bytes | int | None]) -> pl.Series:
    texts = {v: format_other(type, v) if isinstance(v, bytes) else _unread(v) for v in set(values)}
    return _texts([*map(texts.get, values)])


def _unread(value: bytes | int | None) -> str | None:
    return (hex(value) if value else "(null)") if isinstance(value, int) else None


def _texts(texts: list[str | None]) -> pl.Series:
    return pl.Series(texts, dtype=pl.String)
