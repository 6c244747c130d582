"""Writers of one run take turns, with no lock that a killed process could leave shut.

A writer makes an empty file in `_turns/`, and has the turn if it then sees no other live one for
that run. The file is live while its owner may be running and renews it. The file of a dead writer
also tells the next one to tidy the run.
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
from roclake.lake.storage import process_identity
from roclake.lake.storage.store import Store

TURNS = "_turns"
LEASE_SECONDS = 60.0
_HASHED = re.compile(r".*-([0-9a-f]{10})")
_held_here: set[str] = set()


@dataclass(frozen=True)
class LockFile:
    name: str
    renewed: float

    @property
    def run_id(self) -> str:
        return self.name.rsplit("~", 2)[0]

    @property
    def has_ended(self) -> bool:
        is_ours = f"~{process_identity.current()}~" in self.name
        return (
            self.name not in _held_here
            if is_ours
            else process_identity.is_gone(self.name.split("~")[-2])
        )


def marks(store: Store) -> list[LockFile]:
    found = store.storage.walk(TURNS).items()
    return [LockFile(name, entry.modified) for name, entry in found if name.count("~") >= 2]


def _subject(run_id: str) -> str:
    """One content under two names is one run, so those names share their turns."""
    return hashed[1] if (hashed := _HASHED.fullmatch(run_id)) else run_id


class Lease:
    def __init__(self, store: Store, run_id: str) -> None:
        self.store, self.run_id = store, run_id
        self.abandoned: set[str] = set()
        """The runs whose dead writers this one follows."""
        self._name = f"{run_id}~{process_identity.current()}~{secrets.token_hex(4)}"
        self._key = f"{TURNS}/{self._name}"
        self._dead: list[LockFile] = []
        self._renewed, self._is_lost = 0.0, False
        self._lock, self._over = threading.Lock(), threading.Event()

    def check(self) -> None:
        """Call before each change. A writer that stood still may have lost its turn meanwhile."""
        with self._lock:
            if not self._is_lost and self._has_lapsed():
                self._is_lost = self._name not in self.store.storage.names(TURNS) or self._rivals()
            if self._is_lost:
                self.store.storage.touch(self._key)  # so that what it wrote on waking is tidied
                raise LakeError(
                    f"another process took over run {self.run_id} while this one stood still"
                )

    def forget_the_dead(self) -> None:
        for mark in self._dead:
            self.store.storage.delete(f"{TURNS}/{mark.name}")

    @contextmanager
    def taken(self) -> Iterator[None]:
        _held_here.add(self._name)
        renewing = threading.Thread(target=self._keep_renewing, daemon=True)
        try:
            self._wait()
            renewing.start()
            yield
        finally:
            self._over.set()
            if renewing.is_alive():
                renewing.join()
            _held_here.discard(self._name)

    def release(self) -> None:
        """Without this, the mark stays, and the next writer tidies the run."""
        self.check()
        with self._lock:
            self._over.set()
            self.store.storage.delete(self._key)

    def _wait(self) -> None:
        pause = 0.02
        while self._rivals():
            self.store.storage.delete(self._key)
            time.sleep(random.uniform(0, pause))
            pause = min(2 * pause, 1)
        self.abandoned = {mark.run_id for mark in self._dead}
        # First of all, so that one which wakes up finds that it has lost its turn.
        for mark in self._dead:
            if mark.run_id == self.run_id:
                self.store.storage.delete(f"{TURNS}/{mark.name}")

    def _rivals(self) -> bool:
        asked = time.time()
        self.store.storage.touch(self._key)
        subject = _subject(self.run_id)
        seen = {m.name: m for m in marks(self.store) if _subject(m.run_id) == subject}
        if not (own := seen.pop(self._name, None)):
            raise LakeError(f"{self.store} does not list a file that was just written to it")
        # Both times are the storage's, so the writers' clocks need not agree.
        self._dead = [
            m for m in seen.values() if m.has_ended or own.renewed - m.renewed > LEASE_SECONDS
        ]
        if len(self._dead) < len(seen):
            return True
        self._renewed = asked
        return False

    def _has_lapsed(self) -> bool:
        return abs(time.time() - self._renewed) > LEASE_SECONDS / 2

    def _keep_renewing(self) -> None:
        while not self._over.wait(LEASE_SECONDS / 6):
            with self._lock, suppress(LakeError):
                if not self._over.is_set() and not self._has_lapsed():
                    asked = time.time()
                    self.store.storage.touch(self._key)
                    self._renewed = asked
