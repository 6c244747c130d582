"""Thrift's compact encoding, as far as a Parquet footer of pyarrow's uses it."""

from io import BytesIO
from typing import Any

Struct = dict[int, tuple[int, Any]]
"""The type and value of each field, by its id. A list is its items' type and the items."""

_TRUE, _FALSE, _BYTE, I16, I32, I64, _DOUBLE, _BINARY, LIST, _SET, _MAP, STRUCT = range(1, 13)
_FIXED = {_TRUE: 0, _FALSE: 0, _BYTE: 1, _DOUBLE: 8}


def decode(data: bytes) -> Struct:
    fields: Struct = _read(BytesIO(data), STRUCT)
    return fields


def encode(fields: Struct) -> bytes:
    return _written(STRUCT, fields)


def _read(stream: BytesIO, kind: int) -> Any:
    if kind in (I16, I32, I64):
        number = _read_varint(stream)
        return (number >> 1) ^ -(number & 1)
    if kind == LIST:
        count, item = divmod(stream.read(1)[0], 16)
        count = _read_varint(stream) if count == 15 else count
        return item, [_read(stream, item) for _ in range(count)]
    if kind == STRUCT:
        fields, field = {}, 0
        while head := stream.read(1)[0]:
            step, member = divmod(head, 16)
            field = field + step if step else _read(stream, I16)
            fields[field] = member, _read(stream, member)
        return fields
    return stream.read(_read_varint(stream) if kind == _BINARY else _FIXED[kind])


def _read_varint(stream: BytesIO) -> int:
    number = shift = 0
    while (byte := stream.read(1)[0]) & 128:
        number, shift = number | (byte & 127) << shift, shift + 7
    return number | byte << shift


def _written(kind: int, value: Any) -> bytes:
    if kind in (I16, I32, I64):
        return _varint(value << 1 ^ value >> 63)
    if kind == LIST:
        item, items = value
        count = len(items)
        head = bytes([min(count, 15) << 4 | item]) + (_varint(count) if count >= 15 else b"")
        return head + b"".join(_written(item, each) for each in items)
    if kind == STRUCT:
        parts: list[bytes] = []
        last = 0
        for field, (member, content) in sorted(value.items()):
            step, last = field - last, field
            head = (
                bytes([step << 4 | member]) if step < 16 else bytes([member]) + _written(I16, field)
            )
            parts += head, _written(member, content)
        return b"".join(parts) + b"\0"
    return (_varint(len(value)) if kind == _BINARY else b"") + bytes(value)


def _varint(number: int) -> bytes:
    digits = bytearray()
    while number > 127:
        digits.append(number & 127 | 128)
        number >>= 7
    return bytes([*digits, number])
