"""Formats the structs that rocprofiler-sdk has no format for, using hip-python's getters."""

from contextlib import suppress
from typing import Any

from roclake.hip.bindings import declarations, hip_module


def format_other(type: str, data: bytes) -> str:
    """Return the fields that hip-python exposes, in declaration order, following no pointer."""
    return _struct(type, getattr(hip_module(), type).fromObj(bytearray(data)))


def _struct(type: str, record: Any) -> str:
    parts = []
    for field in declarations().structs[type]:
        field_type = declarations().resolve(field.type)
        # A string's getter would read memory that may have been freed by now.
        if "reserved" in field.name.lower() or field_type == "char*":
            continue
        # Some fields have no getter, and an enum's getter rejects a number that it does not know.
        with suppress(AttributeError, TypeError, ValueError):
            parts.append(f"{field.name}={_value(field_type, getattr(record, field.name))}")
    return f"{{{', '.join(parts)}}}"


def _value(type: str, value: Any) -> str:
    if type in declarations().structs:
        return _struct(type, value)
    if type.endswith("*"):
        return hex(int(value or 0))
    if isinstance(value, bytes | str):
        text = value if isinstance(value, str) else value.decode(errors="replace")
        return '"' + text.partition("\0")[0].replace("\\", "\\\\").replace('"', '\\"') + '"'
    if isinstance(value, list | tuple):
        return f"{{{', '.join(_value('int', each) for each in value)}}}"
    if isinstance(value, int | float):
        return str(value if isinstance(value, float) else int(value))
    raise TypeError(type)
