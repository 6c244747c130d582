"""Text plumbing for every layer: decoding saved files and wording lists."""

import codecs
import json
import re
from collections.abc import Iterable

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_REPLACEMENT = "\ufffd"


def decode_text(data: bytes, errors: str = "replace") -> str:
    """Decode UTF-8, UTF-16 or UTF-32, and drop the byte-order mark."""
    return data.decode(json.detect_encoding(data), errors)


def to_utf8(data: bytes) -> tuple[bytes, int]:
    """Valid UTF-8 with no byte-order mark, and how many bad bytes were replaced."""
    if data.isascii():
        return data, 0
    recoder = Recoder(data)
    return recoder.recode(data, is_last=True), recoder.replaced


class Recoder:
    """Text to valid UTF-8 with no byte-order mark, in pieces that may end anywhere."""

    def __init__(self, start: bytes) -> None:
        """`start` has the first four bytes, or more."""
        encoding = next((name for mark, name in _MARKS if start.startswith(mark)), "utf-8")
        self._decoder = codecs.getincrementaldecoder(encoding)("replace")
        self._is_utf8 = encoding.startswith("utf-8")
        self.replaced = 0

    def recode(self, data: bytes, is_last: bool) -> bytes:
        held = self._decoder.getstate()[0]
        if self._is_utf8 and not held and data.isascii():
            return data
        text = self._decoder.decode(data, is_last)
        self.replaced += text.count(_REPLACEMENT) - (held + data).count(_REPLACEMENT.encode())
        return text.encode()


def listing(items: Iterable[object], most: int = 6) -> str:
    """`a, b and 3 more`."""
    words = [str(item) for item in items]
    if len(words) > most:
        return f"{', '.join(words[:most])} and {len(words) - most} more"
    return ", ".join(words) or "none"


def counted(count: int, noun: str) -> str:
    """`1 pass`, `2 passes`."""
    ending = "" if count == 1 else "es" if noun.endswith(("s", "ch")) else "s"
    return f"{count:,} {noun}{ending}"


def clipped(text: str, width: int = 60) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def natural_order(text: str) -> list[tuple[str, int]]:
    """A sort key that puts pmc_2 before pmc_10."""
    return [(word, int(digits or -1)) for word, digits in re.findall(r"(\D*)(\d{0,18})", text)]


def printable(text: str) -> str:
    """Control characters made visible, so that a recording cannot steer a terminal."""
    return re.sub(
        r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda match: ascii(match[0])[1:-1], text
    )


def name_as_text(name: str) -> str:
    """A file's name need not be UTF-8, but a table's text must."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
