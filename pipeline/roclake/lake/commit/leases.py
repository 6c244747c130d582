"""Leases that let one writer at a time change a run, and that a killed process cannot keep.

A writer creates an empty lock file, and holds the lease if it then sees no other valid lock file
for that run. A lock file is valid while its process may be running and keeps renewing it. An
expired one tells the next writer to delete the run's uncommitted files.
"""

import random
import re
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from roclake.errors import LakeError
from roclake.lake.run_ids import split_hash
from roclake.lake.storage import process_identity
from roclake.lake.storage.store import Store

LOCKS = "_turns"
LEASE_SECONDS = 60.0
_NAME = re.compile(rf"[^/]+~{process_identity.IDENTITY.pattern}~[0-9a-f]{{8}}")
_held_here: set[str] = set()


@dataclass(frozen=True)
class LockFile:
    name: str
    renewed: float

    @property
    def run_id(self) -> str:
        return self.name.rsplit("~", 2)[0]

    @property
    def holder_has_ended(self) -> bool:
        is_ours = f"~{process_identity.current()}~" in self.name
        return (
            self.name not in _held_here
            if is_ours
            else process_identity.is_gone(self.name.split("~")[-2])
        )


def lock_files(store: Store) -> list[LockFile]:
    found = store.storage.walk(LOCKS).items()
    return [LockFile(name, entry.modified) for name, entry in found if _NAME.fullmatch(name)]


def _lock_scope(run_id: str) -> str:
    """Two ids with the same content hash are one run, so they share a lease."""
    return split_hash(run_id)[1] or run_id


class Lease:
    def __init__(self, store: Store, run_id: str) -> None:
        self.store, self.run_id = store, run_id
        self.abandoned_runs: set[str] = set()
        """The runs in which a previous holder of this lease died."""
        self._name = f"{run_id}~{process_identity.current()}~{secrets.token_hex(4)}"
        self._key = f"{LOCKS}/{self._name}"
        self._expired: list[LockFile] = []
        self._renewed, self._is_lost = 0.0, False
        self._lock, self._finished = threading.Lock(), threading.Event()

    def check(self) -> None:
        """Raise LakeError if the lease was lost during a pause. Call this before each change."""
        with self._lock:
            if not self._is_lost and self._may_have_expired():
                self._is_lost = (
                    self._name not in self.store.storage.names(LOCKS) or self._is_contended()
                )
            if self._is_lost:
                # Leave a lock file, so that the next writer deletes what this one wrote too late.
                self.store.storage.touch(self._key)
                raise LakeError(
                    f"another process took over run {self.run_id} while this one was paused"
                )

    def delete_expired_locks(self) -> None:
        for lock in self._expired:
            self.store.storage.delete(f"{LOCKS}/{lock.name}")

    @contextmanager
    def acquire(self) -> Iterator[None]:
        _held_here.add(self._name)
        renewing = threading.Thread(target=self._keep_renewing, daemon=True)
        try:
            self._wait()
            renewing.start()
            yield
        finally:
            self._finished.set()
            if renewing.is_alive():
                renewing.join()
            _held_here.discard(self._name)

    def release(self) -> None:
        """Delete the lock file. If it stays, the next writer cleans up the run."""
        self.check()
        with self._lock:
            self._finished.set()
            self.store.storage.delete(self._key)

    def _wait(self) -> None:
        pause = 0.02
        while self._is_contended():
            self.store.storage.delete(self._key)
            time.sleep(random.uniform(0, pause))
            pause = min(2 * pause, 1)
        self.abandoned_runs = {lock.run_id for lock in self._expired}
        # Delete these first, so that a paused writer finds on resuming that its lease is lost.
        for lock in self._expired:
            if lock.run_id == self.run_id:
                self.store.storage.delete(f"{LOCKS}/{lock.name}")

    def _is_contended(self) -> bool:
        """Write this lock file, and return True if another writer has a valid one."""
        started = time.time()
        self.store.storage.touch(self._key)
        scope = _lock_scope(self.run_id)
        seen = {m.name: m for m in lock_files(self.store) if _lock_scope(m.run_id) == scope}
        if not (own := seen.pop(self._name, None)):
            raise LakeError(f"{self.store} does not list a file that was just written to it")
        # Both times are the storage's, so the writers' clocks need not agree.
        self._expired = [
            m
            for m in seen.values()
            if m.holder_has_ended or own.renewed - m.renewed > LEASE_SECONDS
        ]
        if len(self._expired) < len(seen):
            return True
        self._renewed = started
        return False

    def _may_have_expired(self) -> bool:
        return abs(time.time() - self._renewed) > LEASE_SECONDS / 2

    def _keep_renewing(self) -> None:
        while not self._finished.wait(LEASE_SECONDS / 6):
            with self._lock, suppress(LakeError):
                if not self._finished.is_set() and not self._may_have_expired():
                    started = time.time()
                    self.store.storage.touch(self._key)
                    self._renewed = started
