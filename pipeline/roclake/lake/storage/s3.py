"""Files under a prefix of an S3 bucket."""

import io
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, cast

from boto3.exceptions import Boto3Error
from boto3.s3.transfer import TransferConfig
from botocore.exceptions import BotoCoreError, ClientError, ParamValidationError

from roclake.errors import LakeError
from roclake.lake.storage.interface import Entry, Item, Result, Storage, StorageUnreachable
from roclake.lake.storage.s3_session import THREADS, current_session
from roclake.lake.threads import file_threads

_PART_BYTES = 32 * 2**20
_FATAL_CODES = re.compile(
    r"NoSuchBucket|InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidToken"
)


class Bucket(Storage):
    is_local = False

    def __init__(self, address: str) -> None:
        self._bucket, _, prefix = address.partition("/")
        if re.match(r"[^/]*[:@]", address):
            raise LakeError(
                "an S3 URL is s3://bucket/prefix: give credentials in AWS_ACCESS_KEY_ID and "
                "AWS_SECRET_ACCESS_KEY, and the server in AWS_ENDPOINT_URL"
            )
        if not re.fullmatch(r"[\w.-]+", self._bucket):
            raise LakeError(f"s3://{self._bucket} names no bucket: write s3://bucket/prefix")
        self._prefix = "".join(f"{part}/" for part in prefix.split("/") if part)
        self._session = current_session()
        self._session.credentials()

    def url(self, key: str = "") -> str:
        return f"s3://{self._bucket}/{self._prefix}{key}".rstrip("/")

    def label(self, key: str = "") -> str:
        return self.url(key)

    def names(self, folder: str) -> list[str]:
        prefix = self._folder(folder)
        keys = {
            item.get("Key") or item["Prefix"]
            for page in self._pages(folder, Delimiter="/")
            for item in (*page.get("Contents", ()), *page.get("CommonPrefixes", ()))
        }
        return sorted({key.removeprefix(prefix).rstrip("/") for key in keys} - {""})

    def walk(self, folder: str, prefix: str = "") -> dict[str, Entry]:
        root = self._folder(folder)
        found = {
            item["Key"].removeprefix(root): Entry(
                item["Size"], item["LastModified"].timestamp(), item["ETag"].strip('"')
            )
            for page in self._pages(folder, Prefix=root + prefix)
            for item in page.get("Contents", ())
            if not item["Key"].endswith("/")
        }
        return dict(sorted(found.items()))

    def open(self, key: str) -> BinaryIO:
        size = self._request("read", "head_object", key)["ContentLength"]
        ranges = _RangeReader(
            size, lambda first, last: self._get(key, Range=f"bytes={first}-{last}")
        )
        return cast(BinaryIO, io.BufferedReader(ranges, 2**16))

    def read(self, key: str) -> bytes:
        return self._get(key)

    def download(self, key: str, file: Path) -> None:
        """Use one request, so that two versions of an object are never mixed."""
        with self._translate_errors("read", key):
            file.parent.mkdir(parents=True, exist_ok=True)
            with file.open("wb") as target:
                shutil.copyfileobj(self._request("read", "get_object", key)["Body"], target, 2**22)

    @contextmanager
    def create(self, key: str) -> Iterator[BinaryIO]:
        with self._translate_errors("write", key), tempfile.TemporaryFile() as file:
            yield file
            size = file.seek(0, io.SEEK_END)
            file.seek(0)
            if size <= _PART_BYTES:
                self._session.client.put_object(**self._at(key), Body=file.read())
                return
            config = TransferConfig(multipart_chunksize=_PART_BYTES, max_concurrency=4)
            config.max_in_memory_upload_chunks = 4
            self._session.client.upload_fileobj(file, **self._at(key), Config=config)

    def put_if_absent(self, key: str, data: bytes) -> None:
        with self._translate_errors("write", key):
            while True:
                try:
                    self._session.client.put_object(**self._at(key), Body=data, IfNoneMatch="*")
                    return
                except ClientError as error:
                    if _code(error) == "PreconditionFailed":
                        return
                    if _code(error) != "ConditionalRequestConflict":
                        raise
                    time.sleep(0.1)

    def touch(self, key: str) -> None:
        self._request("write", "put_object", key, Body=b"")

    def delete(self, key: str) -> None:
        self._request("delete", "delete_object", key)

    def remove_empty_folder(self, folder: str) -> None:
        """Do nothing, since S3 has no folders."""

    def clear_unfinished(self, is_abandoned: Callable[[str, float], bool]) -> list[str]:
        cleared = []
        for page in self._pages("", "list_multipart_uploads"):
            for upload in page.get("Uploads", ()):
                key, started = upload["Key"].removeprefix(self._prefix), upload.get("Initiated")
                age = time.time() - started.timestamp() if started else 0
                if re.fullmatch(r"\w+/run_id=[^/]+/[^/]+", key) and is_abandoned(key, age):
                    self._request(
                        "delete", "abort_multipart_upload", key, UploadId=upload["UploadId"]
                    )
                    cleared.append(self.label(key))
        return cleared

    def scan_options(self) -> dict[str, Any]:
        with self._translate_errors("read", ""):
            options = self._session.object_store_options(self._bucket)
        return {
            "storage_options": {**options, "max_retries": self._session.attempts - 1},
            "credential_provider": self._session.short_lived_credentials,
        }

    def client_options(self) -> dict[str, str]:
        with self._translate_errors("read", ""):
            return self._session.object_store_options(self._bucket) | self._session.credentials()

    def scrubbed(self, message: str) -> str:
        return self._session.scrubbed(message)

    def each(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        listed = list(items)
        if len(listed) < 2:
            return super().each(work, listed)
        with file_threads(THREADS) as pool:
            return list(pool.map(work, listed))

    def _at(self, key: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + key}

    def _folder(self, folder: str) -> str:
        return f"{self._prefix}{folder}/" if folder else self._prefix

    def _pages(self, folder: str, operation: str = "list_objects_v2", **more: str) -> list[Any]:
        with self._translate_errors("list", folder):
            pages = self._session.client.get_paginator(operation)
            where = {"Bucket": self._bucket, "Prefix": self._folder(folder)}
            return list(pages.paginate(**where | more))

    def _request(self, action: str, operation: str, key: str, **more: object) -> Any:
        with self._translate_errors(action, key):
            return getattr(self._session.client, operation)(**self._at(key), **more)

    def _get(self, key: str, **more: str) -> bytes:
        with self._translate_errors("read", key):
            return bytes(self._request("read", "get_object", key, **more)["Body"].read())

    @contextmanager
    def _translate_errors(self, action: str, key: str) -> Iterator[None]:
        place = f"cannot {action} {self.label(key)}"
        try:
            yield
        except ClientError as error:
            code, reason = _code(error), error.response.get("Error", {}).get("Message")
            status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
            kind = StorageUnreachable if status >= 500 or _FATAL_CODES.match(code) else LakeError
            raise kind(f"{place}: {self.scrubbed(f'{reason} ({code})')}") from None
        except (ParamValidationError, Boto3Error) as error:
            raise LakeError(f"{place}: {self.scrubbed(str(error))}") from None
        except BotoCoreError as error:
            cause = f"no answer from {self._session.endpoint} ({type(error).__name__})"
            raise StorageUnreachable(f"{place}: {self.scrubbed(cause)}") from None
        except OSError as error:
            cause = self.scrubbed(error.strerror or str(error))
            raise LakeError(f"{place} through {tempfile.gettempdir()}: {cause}") from None


def _code(error: ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code"))


class _RangeReader(io.RawIOBase):
    """A file that fetches only the bytes that are read."""

    def __init__(self, size: int, fetch: Callable[[int, int], bytes]) -> None:
        self._size, self._fetch, self._position = size, fetch, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: Any) -> int:
        end = min(self._size, self._position + len(buffer))
        data = self._fetch(self._position, end - 1) if end > self._position else b""
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def readall(self) -> bytes:
        buffer = bytearray(max(0, self._size - self._position))
        return bytes(buffer[: self.readinto(buffer)])
