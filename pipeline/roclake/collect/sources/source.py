"""A file of a recording: its bytes, however they were compressed or encoded."""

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
from roclake.text import Recoder, counted

DEFAULT_MAX_UNPACKED = 8 * 2**30
CHUNK_BYTES = 2**23
"""How much of a file is worked on at once. At least 4, for a byte-order mark."""
_HEAD = 2**20
_GZIP = b"\x1f\x8b"


@dataclass
class ImportContext:
    """The settings of one import, and its scratch folder."""

    scratch: Path
    salvage: bool = False
    max_unpacked: int = DEFAULT_MAX_UNPACKED
    unpacked: int = 0
    """Bytes written from all archives so far."""

    def check_unpacked(self, size: int, label: str) -> None:
        if size > self.max_unpacked:
            limit = units.format_value(self.max_unpacked, "B")
            raise RecordingError(f"{label}: unpacks to more than {limit}; raise --max-unpacked")


@dataclass(eq=False)
class Source:
    path: Path
    label: str
    """What the user knows it as: the path given, or archive/member."""
    top: Path
    """The folder that the user named, or the file's own."""
    context: ImportContext
    notes: Diagnostics = field(default_factory=Diagnostics)
    is_truncated: bool = False
    archive: "Source | None" = None
    """The archive that it was unpacked from."""

    @property
    def is_cut(self) -> bool:
        return self.is_truncated

    @property
    def name(self) -> str:
        """In lower case and without .gz."""
        return self.path.name.lower().removesuffix(".gz")

    @property
    def stem(self) -> str:
        """As written, without its endings."""
        return re.sub(r"(?i)\.[^.]*(\.gz)?$", "", self.path.name, count=1)

    @cached_property
    def is_gzip(self) -> bool:
        with self._explained(), self.path.open("rb") as file:
            return file.read(2) == _GZIP

    def head(self) -> bytes:
        """Enough of the start to tell the format by."""
        data = bytearray()
        with self._explained(), self._open() as file:
            try:
                while len(data) < _HEAD and (chunk := file.read1(_HEAD)):
                    data += chunk
            except (EOFError, zlib.error, gzip.BadGzipFile):
                pass  # reading the whole file reports it, if it turns out to be wanted
        return bytes(data)

    def chunks(self) -> Iterator[bytes]:
        """The unpacked bytes. Reading them to the end also gives the digest."""
        digest, size = hashlib.sha256(), 0
        parts: list[bytes] = []
        with self._explained(), self._open() as file, ThreadPoolExecutor(1) as hasher:
            try:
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
                self.cut(f"byte {size:,} of its unpacked text", "the gzip stream ends early")
            except (zlib.error, gzip.BadGzipFile) as error:
                raise self.error(f"the gzip stream is damaged: {error}", f"byte {size:,}") from None
        digest.update(chunk := b"".join(parts))
        self.__dict__["digest"] = digest.hexdigest()
        if chunk:
            yield chunk

    @cached_property
    def digest(self) -> str:
        self.verify()
        return str(self.__dict__["digest"])

    def verify(self) -> None:
        """Read to the end, which raises where a gzip stream is cut or damaged."""
        for _ in self.chunks():
            pass

    def text_chunks(self) -> Iterator[tuple[bytes, bool]]:
        """The file as UTF-8, in pieces of whole characters, and whether each is the last."""
        chunks = self.chunks()
        chunk = next(chunks, b"")
        recoder = Recoder(chunk)
        for following in chunks:
            yield recoder.recode(chunk, is_last=False), False
            chunk = following
        chunk = recoder.recode(chunk, is_last=True)
        if recoder.replaced > 0:
            self.note_replaced(recoder.replaced)
        yield chunk, True

    def text(self) -> bytes:
        """The whole of a small file as UTF-8."""
        return b"".join(chunk for chunk, _ in self.text_chunks())

    @contextmanager
    def blaming_gzip(self) -> Iterator[None]:
        """A damaged stream unpacks to nonsense, and only its end shows the cause."""
        try:
            yield
        except RecordingError:
            if self.is_gzip:
                self.verify()
            raise

    def learn_from(self, copy: "Source") -> None:
        """Take over what a copy found out by reading to the end."""
        self.is_truncated |= copy.is_truncated
        self.__dict__["digest"] = copy.digest

    def note_replaced(self, count: int) -> None:
        self.note(Code.INVALID_BYTES, f"replaced {counted(count, 'byte')} that UTF-8 lacks", count)

    def cut(self, place: str, how: str) -> None:
        """Refuse a truncated file, or with --salvage remember that it is."""
        if not self.context.salvage:
            raise self.error(
                f"the file is truncated: {how}; --salvage keeps the whole records", place
            )
        if not self.is_truncated:
            self.note(Code.TRUNCATED, f"truncated at {place}; only whole records were kept")
        self.is_truncated = True

    def note(self, code: Code, message: str, count: int = 1) -> None:
        self.notes.counts[code, f"{self.label}: {message}"] = count

    def error(self, message: str, place: str | None = None) -> RecordingError:
        return RecordingError(f"{self.label}{f', {place}' if place else ''}: {message}")

    def _open(self) -> BufferedIOBase:
        return gzip.open(self.path) if self.is_gzip else self.path.open("rb")

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise self.error(f"cannot be read: {error.strerror or error}") from None
