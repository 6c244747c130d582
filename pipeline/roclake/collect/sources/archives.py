"""Unpacks a tar or zip archive into the scratch folder."""

import lzma
import os
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import IO

from roclake.collect.sources.source import Source
from roclake.lake.diagnostics import Code

_MAX_MEMBERS = 200_000
_FIRST_PLAUSIBLE_SECOND = 1_400_000_000
_ARCHIVE_ERRORS = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(EOFError, OSError, RuntimeError, ValueError),
)
_ZIPPED_DOCUMENTS = (".xlsx", ".ods", ".docx", ".pptx", ".whl", ".jar", ".npz", ".pt", ".pth")
_TAR_NAME = re.compile(r".*\.(tar(\.(bz2|xz))?|tgz|tbz2?|txz)")


def is_archive(source: Source, head: bytes) -> bool:
    if head.startswith(b"PK\x03\x04"):
        return not source.name.endswith(_ZIPPED_DOCUMENTS)
    return head[257:262] == b"ustar" or _TAR_NAME.fullmatch(source.name) is not None


def unpack(source: Source) -> Path:
    """Write the archive's regular files below a new folder, and return that folder."""
    folder = Path(tempfile.mkdtemp(dir=source.context.scratch)) / _stem(source.path.name)
    folder.mkdir()
    location = "at its start"
    try:
        for number, (name, modified, stream) in enumerate(_members(source)):
            parts = PurePosixPath(name.replace("\\", "/").lstrip("/")).parts
            if ".." in parts or not parts:
                raise source.error(f"the member {name!r} points outside the archive")
            if number >= _MAX_MEMBERS:
                raise source.error(f"holds more than the limit of {_MAX_MEMBERS:,} files")
            location = f"in its member {name}"
            _write_member(source, stream, folder.joinpath(*parts))
            # A file's modification time may be the only evidence of when it was recorded.
            os.utime(folder.joinpath(*parts), (modified, modified))
            location = f"after its member {name}"
    except _ARCHIVE_ERRORS as error:
        if not (isinstance(error, EOFError) or str(error) == "unexpected end of data"):
            raise source.error(f"the archive is damaged or truncated: {error}", location) from None
        source.report_truncation(location, "the archive ends early")
    return folder


def _write_member(source: Source, stream: IO[bytes], target: Path) -> None:
    """Write one member, and remove it again if it is truncated."""
    context = source.context
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with stream, target.open("wb") as file:
            while chunk := stream.read(2**20):
                context.unpacked += len(chunk)
                context.check_unpacked(context.unpacked, source.label)
                file.write(chunk)
    except (EOFError, tarfile.ReadError) as error:
        target.unlink()
        raise EOFError from error


def _stem(name: str) -> str:
    for suffix in (".gz", ".bz2", ".xz", ".tar", ".tgz", ".zip"):
        name = name.removesuffix(suffix)
    return name.strip(".") or "archive"


def _members(source: Source) -> Iterator[tuple[str, float, IO[bytes]]]:
    """Yield each file's name, time of last change and contents."""
    if source.head().startswith(b"PK"):
        with zipfile.ZipFile(source.path) as archive:
            for member in archive.infolist():
                modified = 0.0
                with suppress(ValueError):
                    modified = datetime(*member.date_time, tzinfo=UTC).timestamp()
                if not member.is_dir():
                    yield member.filename, _plausible_time(modified, source), archive.open(member)
    else:
        yield from _tar_members(source)


def _plausible_time(modified: float, archive: Source) -> float:
    """Return a member's time, or the archive's if that is implausible.

    A reproducible archive gives all its members one fixed time, such as 1970 or 1980.
    """
    own = archive.path.stat().st_mtime
    return modified if _FIRST_PLAUSIBLE_SECOND < modified < own else own


def _tar_members(source: Source) -> Iterator[tuple[str, float, IO[bytes]]]:
    with tarfile.open(source.path) as archive:
        for member in archive:
            # A hard link is how tar stores a second copy of one of its own members.
            is_file = member.isfile() or member.islnk()
            try:
                stream = archive.extractfile(member) if is_file else None
            except KeyError:
                stream = None
            if stream:
                yield member.name, _plausible_time(member.mtime, source), stream
            elif not member.isdir():
                message = f"skipped {member.name}, which is a link or a device"
                source.note(Code.FILE_PASSED_OVER, message)
        # tarfile does not notice truncation between two members. The real end is a zero block.
        assert archive.fileobj is not None
        archive.fileobj.seek(archive.offset)
        end = archive.fileobj.read(tarfile.BLOCKSIZE)
        if len(end) < tarfile.BLOCKSIZE:
            raise EOFError
        if any(end):
            raise tarfile.HeaderError("the next member's header cannot be read")
        while archive.fileobj.read(2**20):  # gzip verifies its checksum only at the end.
            source.context.check_unpacked(archive.fileobj.tell(), source.label)
