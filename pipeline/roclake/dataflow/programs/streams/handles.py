"""Maps handles to objects, even though rocprofv3 does not record the handle that a call creates."""

from typing import Generic, TypeVar

T = TypeVar("T")


class HandleTable(Generic[T]):
    def __init__(self) -> None:
        self.known: dict[int, T | None] = {}
        self.has_unknown_handles = False
        """Whether a handle has been used that no recorded call can have created."""
        self._unclaimed: list[T] = []
        self._count = 0

    def add(self, handle: int | None, value: T) -> None:
        if handle is not None:
            self.known[handle] = value
            return
        self._count += 1
        # Two different unclaimed values already make every new handle ambiguous.
        if len(self._unclaimed) < 2 and value not in self._unclaimed:
            self._unclaimed.append(value)

    def find(self, handle: int) -> T | None:
        """Return the handle's value. A new handle has one only if the unclaimed are all equal."""
        if handle not in self.known:
            self.known[handle] = self._unclaimed[0] if len(self._unclaimed) == 1 else None
            self.has_unknown_handles |= not self._count
            self._count = max(0, self._count - 1)
            if not self._count:
                self._unclaimed.clear()
        return self.known[handle]

    def remove(self, handle: int | None) -> None:
        if handle is not None:
            self.find(handle)
            del self.known[handle]
