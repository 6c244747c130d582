"""Reads a TOML file that a user wrote."""

import re
import tomllib
from collections.abc import Callable
from typing import Any

from roclake.errors import UsageError
from roclake.text import decode_text

# tomllib's time and memory are quadratic in the number of parts of a dotted key.
_LONG_KEY = re.compile(r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){100}""")


def read_toml(read: Callable[[], bytes], label: object, parse_float: Any = float) -> dict[str, Any]:
    """Parse the bytes that `read` returns. Any failure is a UsageError that names `label`."""
    too_deep = UsageError(f"{label}: nested too deeply; no setting has more than two levels")
    try:
        text = decode_text(read(), errors="strict").removeprefix("\ufeff")
    except UnicodeDecodeError:
        raise UsageError(f"{label}: it is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise UsageError(f"cannot read {label}: {error.strerror}") from None
    if _LONG_KEY.search(text):
        raise too_deep
    try:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        return tomllib.loads(text, parse_float=parse_float)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:  # Bad syntax, or a number of thousands of digits.
        raise UsageError(f"{label}: {error}") from None
