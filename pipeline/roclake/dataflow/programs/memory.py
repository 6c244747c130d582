"""Which buffer an address lies in, as allocations come and go."""

from dataclasses import dataclass

from roclake.dataflow.programs.spans import BEYOND_ALL, Spans

_NO_ERA = -1


@dataclass(eq=False, slots=True)
class Allocation:
    row: int
    node: int
    """What surely precedes it."""
    bytes: int | None
    space: str
    device: int | None
    is_private: bool
    """Whether only kernels and HIP's calls get at it."""
    is_pooled: bool
    has_succeeded: bool
    twin: "Allocation | None" = None
    """The earliest of the allocations from which it cannot be told apart."""


@dataclass(eq=False, slots=True)
class Buffer:
    number: int
    first_row: int
    start: int | None
    stop: int
    space: str | None
    allocation: Allocation | None = None
    is_placed: bool = False
    """Whether its allocation gave its address."""
    is_exposed: bool = False
    is_doubtful: bool = False
    free_row: int | None = None
    free_node: int = 0
    """The first operation after its release."""
    free_era: int = 0
    is_freed_as_pinned: bool = False
    merged_into: "Buffer | None" = None

    @property
    def bytes(self) -> int | None:
        return self.allocation.bytes if self.allocation else None

    @property
    def extent(self) -> int:
        return 0 if self.start is None else self.stop - self.start

    def whole(self) -> "Buffer":
        """The buffer that this one has turned out to be a part of."""
        whole = self
        while whole.merged_into:
            whole = whole.merged_into
        part = self
        while part.merged_into:
            part.merged_into, part = whole, part.merged_into
        return whole


class Memory:
    """An era ends whenever memory appears at an unknown address, which may be a freed one."""

    def __init__(self) -> None:
        self.buffers: list[Buffer] = []
        self.unplaced: list[Buffer] = []
        self.has_mappings = False
        """Whether there is memory that no allocation accounts for."""
        self.has_unseen_calls = False
        self.has_unknown_frees = False
        self.are_all_exposed = self.are_unplaced_exposed = False
        self.has_unplaced_pooled = self.has_unplaced_direct = False
        self._spans: Spans[Buffer | None] = Spans(None)
        self._era = self._largest_unplaced = 0
        self._freed: dict[int | None, Buffer] = {}
        self._freed_unplaced: list[Buffer] = []
        self._maybe_pageable: list[Buffer] = []

    def allocate(self, address: int | None, allocation: Allocation) -> Buffer:
        size = allocation.bytes or 1
        buffer = self._new(allocation.row, address, (address or 0) + size, allocation.space)
        buffer.allocation = allocation
        if address is None:
            self.unplaced.append(buffer)
            self.has_unplaced_pooled |= allocation.is_pooled
            self.has_unplaced_direct |= allocation.space != "pinned" and not allocation.is_pooled
            self._largest_unplaced = max(self._largest_unplaced, allocation.bytes or BEYOND_ALL)
            self._next_era()
            return buffer
        buffer.is_placed = True
        if allocation.bytes is None:
            self.map()
        for other in self._live_within(address, buffer.stop):
            if other.is_placed:
                self.has_unseen_calls = other.is_doubtful = buffer.is_doubtful = True
            self._forget(other)
        self._spans.fill(address, buffer.stop, buffer)
        return buffer

    def map(self) -> None:
        self.has_mappings = True
        self._next_era()

    def lose_track(self) -> None:
        """After a call that may have allocated or freed anything."""
        self.map()
        self.has_unknown_frees = True

    def reuse(self, start: int, stop: int) -> None:
        """Something other than a recorded call has allocated these addresses."""
        for other in dict.fromkeys(self._spans.within(start, stop)):
            if other and other.free_row is not None:
                other.free_era = _NO_ERA

    def expose(self, address: int | None) -> None:
        if address is None:
            self.are_all_exposed = True
        elif (buffer := self._spans.at(address)) and buffer.is_placed and buffer.free_row is None:
            buffer.is_exposed = True
        else:
            self.are_unplaced_exposed = True

    def locate(self, start: int, stop: int, space: str | None, row: int) -> Buffer | None:
        """The buffer of these bytes, which may be a freed one; None where they fit none."""
        buffer = self._spans.at(start)
        if buffer and buffer.free_row is None:
            if stop <= buffer.stop and (buffer.is_placed or space in (None, buffer.space)):
                return buffer
        elif space == "device" and (freed := self.freed_device_buffer(start)):
            return freed
        return self._infer(start, stop, space, row)

    def freed_device_buffer(self, address: int) -> Buffer | None:
        """The freed buffer that this lies in, if nothing can have taken its place."""
        buffer = self._spans.at(address)
        if not buffer or buffer.free_row is None or buffer.free_era != self._era:
            return None
        # Host memory outlives its registration, and the system hands its addresses out again.
        return None if buffer.is_freed_as_pinned else buffer

    def is_on_no_other(self, device: int, address: int | None) -> bool:
        """Whether the address is known to be in pinned memory or on this device."""
        buffer = self._spans.at(address or 0)
        made = buffer.allocation if buffer and buffer.free_row is None else None
        return made is not None and (made.space == "pinned" or made.device == device)

    def freed_at(self, address: int, *, is_invalid: bool) -> Buffer | None:
        """The buffer that started here, if it has been freed and nothing has taken its place."""
        buffer = self._freed.get(address)
        if not buffer or self._spans.at(address) not in (buffer, None):
            return None
        return buffer if is_invalid or buffer.free_era == self._era else None

    def live_at(self, address: int, row: int) -> Buffer | None:
        """The buffer that starts here; None where the address is inside an allocation."""
        buffer = self._spans.at(address)
        if buffer and buffer.free_row is None:
            if buffer.start == address:
                return buffer
            if buffer.is_placed:
                buffer.is_doubtful = True
                return None
            self._forget(buffer)
        buffer = self._new(row, address, address + 1, None)
        self._spans.fill(address, address + 1, buffer)
        return buffer

    def release(self, buffer: Buffer, row: int, node: int) -> None:
        buffer.free_row, buffer.free_node = row, node
        buffer.free_era = _NO_ERA if buffer.is_doubtful else self._era
        self._freed[buffer.start] = buffer
        if not buffer.is_placed:
            self._freed_unplaced.append(buffer)

    def reset(self, device: int | None, row: int, node: int) -> None:
        """All that was allocated on the device is gone."""
        for buffer in self._live_within(0, BEYOND_ALL):
            if not (buffer.allocation and buffer.is_placed):
                self._forget(buffer)
            elif device is None or buffer.allocation.device == device:
                buffer.is_doubtful |= device is None or buffer.space != "device"
                self.release(buffer, row, node)
        self.has_unknown_frees |= bool(self.unplaced)

    def _new(self, row: int, start: int | None, stop: int, space: str | None) -> Buffer:
        self.buffers.append(Buffer(len(self.buffers), row, start, stop, space))
        return self.buffers[-1]

    def _live_within(self, start: int, stop: int) -> list[Buffer]:
        found = dict.fromkeys(self._spans.within(start, stop))
        return [buffer for buffer in found if buffer and buffer.free_row is None]

    def _forget(self, buffer: Buffer) -> None:
        self._spans.erase(buffer.start or 0, buffer.stop, buffer)

    def _next_era(self) -> None:
        """Forgets the stretches that may be new memory now, although no free of them was seen."""
        self._era += 1
        for freed in self._freed_unplaced:
            self._forget(freed)
            start = freed.start or 0
            for buffer in self._live_within(start, start + self._largest_unplaced):
                if not buffer.is_placed:
                    self._forget(buffer)
        for buffer in self._maybe_pageable:
            if buffer.space != "device":
                self._forget(buffer)
        self._freed_unplaced.clear()
        self._maybe_pageable.clear()

    def _infer(self, start: int, stop: int, space: str | None, row: int) -> Buffer | None:
        """No call crosses from one allocation into another, so stretches that overlap are one."""
        overlapping = self._live_within(start, stop)
        placed = [each for each in overlapping if each.is_placed]
        if placed[1:] or any(each.bytes or (each.start or 0) > start for each in placed):
            return None
        parts = []
        for other in overlapping:
            if other.is_placed or None in (space, other.space) or space == other.space:
                parts.append(other)
            else:
                self._forget(other)
        oldest = min(placed or parts, key=lambda each: each.number, default=None)
        whole = oldest or self._new(row, start, stop, space)
        if not oldest:
            self._maybe_pageable.append(whole)
        for part in parts:
            start, stop = min(start, part.start or start), max(stop, part.stop)
            part.merged_into = None if part is whole else whole
        whole.start, whole.stop, whole.space = start, stop, whole.space or space
        self._spans.fill(start, stop, whole)
        return whole
