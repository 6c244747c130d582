"""What earlier rounds found, so that an idle round reads no recording and no table.

It only saves work. A round that finds it missing, damaged or out of date ends with the same lake.
"""

import hashlib
import os
import time
from contextlib import suppress
from typing import Generic, TypeVar

import msgspec

from roclake.errors import LakeError
from roclake.lake.storage import StorageUnreachable
from roclake.lake.storage.store import Store

LEDGERS = "_batch"
_SAVE_EVERY = 10

Value = TypeVar("Value")


def short_hash(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:20]


class Ledger(Generic[Value]):
    def __init__(self, store: Store, name: str, kind: type[Value]) -> None:
        self._storage, self._key = store.storage, f"{LEDGERS}/{name}.json"
        self.entries: dict[str, Value] = {}
        self._saved, self._saved_at = b"{}", time.monotonic()
        if f"{name}.json" in self._storage.names(LEDGERS):
            self._saved = self._storage.read(self._key)
            with suppress(msgspec.DecodeError, UnicodeError):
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
            pass  # as on a full disk, which the work itself reports

    def save_now_and_then(self) -> None:
        if time.monotonic() - self._saved_at > _SAVE_EVERY:
            self.save()
