"""Unpacking a tar or zip archive into the scratch folder."""

import lzma
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from roclake.collect.sources.source import Source
from roclake.lake.diagnostics import Code

_MOST_MEMBERS = 200_000
_DAMAGE = (
    *(tarfile.TarError, zipfile.BadZipFile, zlib.error, lzma.LZMAError),
    *(OSError, RuntimeError, ValueError),
)
_ZIPPED_DOCUMENTS = (".xlsx", ".ods", ".docx", ".pptx", ".whl", ".jar", ".npz", ".pt", ".pth")
_TAR_NAME = re.compile(r".*\.(tar(\.(bz2|xz))?|tgz|tbz2?|txz)")


def is_archive(source: Source, head: bytes) -> bool:
    if head.startswith(b"PK\x03\x04"):
        return not source.name.endswith(_ZIPPED_DOCUMENTS)
    return head[257:262] == b"ustar" or _TAR_NAME.fullmatch(source.name) is not None


def unpack(source: Source) -> Path:
    """Only regular files are written, and only below a new folder, whose path is returned."""
    folder = Path(tempfile.mkdtemp(dir=source.context.scratch)) / _stem(source.path.name)
    folder.mkdir()
    place = "at its start"
    try:
        for number, (name, stream) in enumerate(_members(source)):
            parts = PurePosixPath(name.replace("\\", "/").lstrip("/")).parts
            if ".." in parts or not parts:
                raise source.error(f"the member {name!r} points outside the archive")
            if number >= _MOST_MEMBERS:
                raise source.error(f"holds more than the limit of {_MOST_MEMBERS:,} files")
            place = f"in its member {name}"
            _write(source, stream, folder.joinpath(*parts))
            place = f"after its member {name}"
    except EOFError:
        source.cut(place, "the archive ends early")
    except _DAMAGE as error:
        raise source.error(f"the archive is damaged or truncated: {error}", place) from None
    return folder


def _write(source: Source, stream: IO[bytes], target: Path) -> None:
    """A member is kept whole or not at all."""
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
    for ending in (".gz", ".bz2", ".xz", ".tar", ".tgz", ".zip"):
        name = name.removesuffix(ending)
    return name.strip(".") or "archive"


def _members(source: Source) -> Iterator[tuple[str, IO[bytes]]]:
    if source.head().startswith(b"PK"):
        with zipfile.ZipFile(source.path) as bundle:
            yield from ((i.filename, bundle.open(i)) for i in bundle.infolist() if not i.is_dir())
    else:
        try:
            yield from _tar_members(source)
        except tarfile.ReadError as error:
            if "end of data" not in str(error):
                raise
            raise EOFError from error


def _tar_members(source: Source) -> Iterator[tuple[str, IO[bytes]]]:
    with tarfile.open(source.path) as archive:
        for member in archive:
            # A hard link is how tar stores a second copy of one of its own members.
            is_file = member.isfile() or member.islnk()
            try:
                stream = archive.extractfile(member) if is_file else None
            except KeyError:
                stream = None
            if stream:
                yield member.name, stream
            elif not member.isdir():
                source.note(Code.FILE_PASSED_OVER, f"passed over {member.name}, a link or device")
        # tarfile takes a cut between two members for the end, which is marked by a zero block.
        assert archive.fileobj is not None
        archive.fileobj.seek(archive.offset)
        end = archive.fileobj.read(tarfile.BLOCKSIZE)
        if len(end) < tarfile.BLOCKSIZE:
            raise EOFError
        if any(end):
            raise tarfile.HeaderError("the next member's header cannot be read")
        while archive.fileobj.read(2**20):  # gzip checks its checksum only at the end
            source.context.check_unpacked(archive.fileobj.tell(), source.label)
