"""Checksums of whole Parquet files. Polars neither writes nor checks Parquet's page checksums.

A commit lists the checksum of each file that it wrote. Some files are in no such list: the commit
rows themselves, files that are rewritten in place, and those of a live run. So every file also has
an embedded checksum in its footer, which is computed while its own digits are still zeros.
"""

import io
import re
from typing import BinaryIO

from xxhash import xxh3_64

PLACEHOLDER = {"roclake.xxh3": "0" * 16}
"""The footer metadata that `embed_checksum` fills in."""
# Two bytes of Parquet's encoding stand between a key and its value.
_EMBEDDED = re.compile(rb"roclake\.xxh3\x18\x10(.{16})", re.DOTALL)
# The footer's metadata is always this close to the end of the file.
_TAIL_BYTES = 2**15
_CHUNK_BYTES = 2**22


def embed_checksum(file: BinaryIO) -> str:
    """Fill in the placeholder of a finished file, and return the checksum of the whole file."""
    tail = _read_tail(file)
    found, body = _EMBEDDED.search(tail), _hash_body(file, tail)
    assert found, "the file was written without the placeholder"
    digits = _finish(body, tail).encode()
    file.seek(found.start(1) - len(tail), io.SEEK_END)
    file.write(digits)
    return _finish(body, _replace(found, digits))


def verify_checksum(file: BinaryIO, listed: str | None) -> bool:
    """Raise ValueError unless the file has the listed checksum, or else its embedded one.

    Return False if there is neither.
    """
    tail = _read_tail(file)
    if listed is None:
        if not (found := _EMBEDDED.search(tail)):
            return False
        listed, tail = found[1].decode("latin-1"), _replace(found, b"0" * 16)
    if _finish(_hash_body(file, tail), tail) != listed:
        raise ValueError("its checksum is wrong")
    return True


def _read_tail(file: BinaryIO) -> bytes:
    file.seek(max(0, file.seek(0, io.SEEK_END) - _TAIL_BYTES))
    return file.read()


def _hash_body(file: BinaryIO, tail: bytes) -> xxh3_64:
    """Hash all of the file but its tail."""
    body, size = xxh3_64(), file.seek(0, io.SEEK_END) - len(tail)
    file.seek(0)
    for start in range(0, size, _CHUNK_BYTES):
        body.update(file.read(min(_CHUNK_BYTES, size - start)))
    return body


def _finish(body: xxh3_64, tail: bytes) -> str:
    whole = body.copy()
    whole.update(tail)
    return whole.hexdigest()


def _replace(found: re.Match[bytes], digits: bytes) -> bytes:
    return found.string[: found.start(1)] + digits + found.string[found.end(1) :]
