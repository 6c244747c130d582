"""Text helpers for every layer: decoding files, and formatting lists, counts and names."""

import codecs
import json
import re
from collections.abc import Iterable

_REPLACEMENT = "\ufffd"


def text_decoder(start: bytes, errors: str = "replace") -> codecs.IncrementalDecoder:
    """Return a decoder for a file in UTF-8, UTF-16 or UTF-32, given its first four bytes or more.

    Nothing in `detect_encoding` is particular to JSON: it looks at the byte-order mark, or else at
    zeros among the first bytes. A stray zero in UTF-8 misleads it, so that guess is checked.
    """
    encoding = json.detect_encoding(start)
    if encoding.endswith(("-le", "-be")):
        sample = start[:1024].decode(encoding, "replace")
        if 8 * sum("\0" < character < "\x80" for character in sample) < len(sample):
            encoding = "utf-8"
    return codecs.getincrementaldecoder(encoding)(errors)


def decode_text(data: bytes, errors: str = "replace") -> str:
    """Decode a whole file, and drop its byte-order mark."""
    return text_decoder(data, errors).decode(data, final=True)


def count_replacements(data: bytes, text: str) -> int:
    """Return how many U+FFFD the decoder put into `text` in place of invalid bytes of `data`."""
    if _REPLACEMENT not in text:
        return 0
    return text.count(_REPLACEMENT) - data.count(_REPLACEMENT.encode())


def listing(items: Iterable[object], most: int = 6) -> str:
    """Return the items as a short list, such as `a, b and 3 more`."""
    words = [str(item) for item in items]
    if len(words) > most:
        return f"{', '.join(words[:most])} and {len(words) - most} more"
    return ", ".join(words) or "none"


def counted(count: int, noun: str) -> str:
    """Return the count with its noun, such as `1 pass` or `2 passes`."""
    ending = "" if count == 1 else "es" if noun.endswith(("s", "ch")) else "s"
    return f"{count:,} {noun}{ending}"


def clipped(text: str, width: int = 60) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def natural_order(text: str) -> list[tuple[str, int]]:
    """Return a sort key that puts pmc_2 before pmc_10."""
    return [(word, int(digits or -1)) for word, digits in re.findall(r"(\D*)(\d{0,18})", text)]


def printable(text: str) -> str:
    """Escape control characters, so that text from a recording cannot control a terminal."""
    return re.sub(
        r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", lambda match: ascii(match[0])[1:-1], text
    )


def name_as_text(name: str) -> str:
    """Escape the bytes of a file name that are not UTF-8, so that a table can store it."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")
