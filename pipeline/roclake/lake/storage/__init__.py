"""One interface to a local folder or an S3 prefix. It has no rename, since S3 has none."""

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlparse

from roclake.errors import LakeError
from roclake.lake.storage.folder import Folder
from roclake.lake.storage.interface import Entry, Storage, StorageUnreachable

__all__ = ["Entry", "Storage", "StorageUnreachable", "is_url", "open_storage"]


def is_url(location: str | os.PathLike[str]) -> bool:
    return re.match(r"[A-Za-z][A-Za-z0-9+.-]*://", os.fspath(location)) is not None


def open_storage(location: str | os.PathLike[str]) -> Storage:
    text = os.fspath(location)
    if re.match(r"s3a?:/[^/]", text):
        raise LakeError("an S3 URL starts with s3://; give it as text, since a Path drops a slash")
    if not is_url(text):
        return Folder(Path(text))
    scheme, _, rest = text.partition("://")
    if scheme.lower() == "file":
        return Folder(Path(unquote(urlparse(text).path)))
    if scheme.lower() not in ("s3", "s3a"):
        raise LakeError(f"{scheme}:// is not supported: give a folder, or a file:// or s3:// URL")
    from roclake.lake.storage.s3 import Bucket  # It imports boto3, which loads slowly.

    return Bucket(rest)
