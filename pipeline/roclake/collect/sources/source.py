"""One input file: its bytes and text, however compressed and encoded, and its diagnostics."""

import gzip
import hashlib
import re
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from io import BufferedIOBase
from pathlib import Path

from roclake import units
from roclake.errors import RecordingError
from roclake.lake.diagnostics import Code, Diagnostics
from roclake.text import count_replacements, counted, text_decoder

DEFAULT_MAX_UNPACKED = 8 * 2**30
CHUNK_BYTES = 2**23
"""How much of a file is processed at once. A byte-order mark needs it to be at least 4."""
_HEAD_BYTES = 2**20
_GZIP_SIGNATURE = b"\x1f\x8b"


def normalised_name(name: str) -> str:
    """Return a file's name in lower case and without .gz."""
    return name.lower().removesuffix(".gz")


class UnknownFormat(RecordingError):
    """A file resembles a recording, but turns out to be of another format."""


@dataclass
class ImportContext:
    """The settings of one import, and its scratch folder."""

    scratch: Path
    salvage: bool = False
    max_unpacked: int = DEFAULT_MAX_UNPACKED
    unpacked: int = 0
    """The number of bytes unpacked from all archives so far."""

    def check_unpacked(self, size: int, label: str) -> None:
        if size > self.max_unpacked:
            limit = units.format_value(self.max_unpacked, "B")
            raise RecordingError(f"{label}: unpacks to more than {limit}; raise --max-unpacked")


@dataclass(eq=False)
class Source:
    path: Path
    label: str
    """The file's name in messages: the path that the user gave, or archive/member."""
    top: Path
    """The folder that the user gave, or the file's own folder if the user gave the file."""
    context: ImportContext
    archive: "Source | None" = None
    """The archive that the file was unpacked from."""
    notes: Diagnostics = field(default_factory=Diagnostics)
    unread: str | None = None
    """If the file was skipped but holds records, this completes "skipped 1 file …" in a warning."""
    is_truncated: bool = False
    gzip_ends_early: bool = False
    _digest: str = ""

    @property
    def name(self) -> str:
        return normalised_name(self.path.name)

    @property
    def stem(self) -> str:
        """The file name without its extension and .gz."""
        return re.sub(r"(?i)\.[^.]*(\.gz)?$", "", self.path.name, count=1)

    @cached_property
    def is_gzip(self) -> bool:
        with self._translating_os_errors(), self.path.open("rb") as file:
            return file.read(2) == _GZIP_SIGNATURE

    @property
    def digest(self) -> str:
        """The SHA-256 of the uncompressed bytes."""
        if not self._digest:
            self.verify()
        return self._digest

    def head(self) -> bytes:
        """Return enough of the file's start to recognise its format."""
        data = bytearray()
        with self._translating_os_errors(), self._open() as file:
            try:
                while len(data) < _HEAD_BYTES and (chunk := file.read1(_HEAD_BYTES)):
                    data += chunk
            except (EOFError, zlib.error, gzip.BadGzipFile):
                pass  # If the file is needed, reading all of it reports the damage.
        return bytes(data)

    def chunks(self) -> Iterator[bytes]:
        """Yield the uncompressed bytes, and hash them. Only the last chunk is short, or empty."""
        digest, size = hashlib.sha256(), 0
        parts: list[bytes] = []
        with self._translating_os_errors(), self._open() as file, ThreadPoolExecutor(1) as hasher:
            try:
                # Unlike `read`, `read1` loses nothing that came before a gzip stream's early end.
                while part := file.read1(CHUNK_BYTES - size % CHUNK_BYTES):
                    size += len(part)
                    if self.is_gzip:
                        self.context.check_unpacked(size, self.label)
                    parts.append(part)
                    if size % CHUNK_BYTES == 0:
                        chunk, parts = b"".join(parts), []
                        hashing = hasher.submit(digest.update, chunk)
                        yield chunk
                        hashing.result()
            except EOFError:
                location = f"byte {size:,} of its unpacked text"
                self.report_truncation(location, "the gzip stream ends early")
                self.gzip_ends_early = True
            except (zlib.error, gzip.BadGzipFile) as error:
                raise self.error(f"the gzip stream is damaged: {error}", f"byte {size:,}") from None
        digest.update(chunk := b"".join(parts))
        self._digest = digest.hexdigest()
        yield chunk

    def verify(self) -> None:
        """Read the file to its end, which raises an error if its gzip stream is damaged."""
        for _ in self.chunks():
            pass

    def utf8_chunks(self) -> Iterator[tuple[bytes, bool]]:
        """Yield the file as valid UTF-8 in chunks, each with whether it is the last."""
        decoder, replaced = None, 0
        for chunk in self.chunks():
            decoder, is_last = decoder or text_decoder(chunk), len(chunk) < CHUNK_BYTES
            carried = decoder.getstate()[0]
            text = decoder.decode(chunk, is_last)
            replaced += count_replacements(carried + chunk, text)
            if is_last:
                self.note_invalid_bytes(replaced)
            if not (text.isascii() and len(text) == len(chunk)):  # ASCII needs no second copy.
                chunk = text.encode()
            del text
            yield chunk, is_last

    def text(self) -> bytes:
        """Return all of a small file as UTF-8."""
        return b"".join(chunk for chunk, _ in self.utf8_chunks())

    @contextmanager
    def checking_gzip_on_error(self) -> Iterator[None]:
        """Report a damaged gzip stream in place of the parse error that its garbage causes."""
        try:
            yield
        except RecordingError:
            if self.is_gzip:
                self.verify()
            raise

    def note_invalid_bytes(self, count: int) -> None:
        if count > 0:
            message = f"replaced {counted(count, 'byte')} of invalid text with U+FFFD"
            self.note(Code.INVALID_BYTES, message, count)

    def report_truncation(self, location: str, evidence: str) -> None:
        """Refuse the file as truncated or, with --salvage, record that it is."""
        if not self.context.salvage:
            message = f"the file is truncated: {evidence}; --salvage keeps the complete records"
            raise self.error(message, location)
        if not self.is_truncated:
            self.note(Code.TRUNCATED, f"truncated at {location}; only complete records were kept")
        self.is_truncated = True

    def note(self, code: Code, message: str, count: int = 1) -> None:
        """Record a diagnostic. A file may be read twice, so a repeat does not add to the count."""
        self.notes.counts[code, f"{self.label}: {message}"] = count

    def error(self, message: str, location: str | None = None) -> RecordingError:
        return RecordingError(f"{self.label}{f', {location}' if location else ''}: {message}")

    def unknown_format(self, message: str, location: str | None = None) -> UnknownFormat:
        return UnknownFormat(*self.error(message, location).args)

    def _open(self) -> BufferedIOBase:
        return gzip.open(self.path) if self.is_gzip else self.path.open("rb")

    @contextmanager
    def _translating_os_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self.error(f"cannot be read: {error.strerror or error}") from None
