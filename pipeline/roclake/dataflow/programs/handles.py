"""Finding what a handle names, although rocprofv3 does not record which one a call made."""

from typing import Generic, TypeVar

T = TypeVar("T")


class Handles(Generic[T]):
    def __init__(self) -> None:
        self.known: dict[int, T | None] = {}
        self.has_strangers = False
        """Whether a handle has been used that no recorded call can have made."""
        self._unclaimed: list[T] = []
        self._count = 0

    def add(self, handle: int | None, thing: T) -> None:
        if handle is not None:
            self.known[handle] = thing
            return
        self._count += 1
        # Two that differ are enough to make the rest uncertain.
        if len(self._unclaimed) < 2 and thing not in self._unclaimed:
            self._unclaimed.append(thing)

    def find(self, handle: int) -> T | None:
        """A new handle names one of the unclaimed things, which is of use if all are alike."""
        if handle not in self.known:
            self.known[handle] = self._unclaimed[0] if len(self._unclaimed) == 1 else None
            self.has_strangers |= not self._count
            self._count = max(0, self._count - 1)
            if not self._count:
                self._unclaimed.clear()
        return self.known[handle]

    def remove(self, handle: int | None) -> None:
        if handle is not None:
            self.find(handle)
            del self.known[handle]
