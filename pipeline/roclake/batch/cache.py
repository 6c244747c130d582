"""A cache of what earlier rounds found, so that an idle round reads no recording or table.

A round gives the same lake if the cache is missing, damaged or out of date.
"""

import hashlib
import os
import time
from contextlib import suppress
from typing import Generic, TypeVar

import msgspec

from roclake.errors import LakeError
from roclake.lake.storage import StorageUnreachable
from roclake.lake.storage.store import BATCH_CACHE, Store

_SAVE_EVERY_SECONDS = 10

Value = TypeVar("Value")


def short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:20]


class Cache(Generic[Value]):
    def __init__(self, store: Store, name: str, kind: type[Value]) -> None:
        self._storage, self._key = store.storage, f"{BATCH_CACHE}/{name}.json"
        self.entries: dict[str, Value] = {}
        self._saved, self._saved_at = b"{}", time.monotonic()
        if f"{name}.json" in self._storage.names(BATCH_CACHE):
            self._saved = self._storage.read(self._key)
            with suppress(msgspec.DecodeError, UnicodeError, RecursionError):
                self.entries = msgspec.json.decode(self._saved, type=dict[str, kind])  # type: ignore[valid-type]

    def save(self) -> None:
        data, self._saved_at = msgspec.json.encode(self.entries, order="sorted"), time.monotonic()
        if data == self._saved:
            return
        try:
            with self._storage.create(self._key) as file:
                file.write(data)
            self._saved = data
        except StorageUnreachable:
            raise
        except LakeError:
            pass  # The tasks themselves report a full or read-only disk.

    def save_periodically(self) -> None:
        if time.monotonic() - self._saved_at > _SAVE_EVERY_SECONDS:
            self.save()
