"""Tracks which buffer each address belongs to, as memory is allocated and freed."""

from dataclasses import dataclass

from roclake.dataflow.programs.memory.interval_map import ADDRESS_LIMIT, IntervalMap

_NO_EPOCH = -1


@dataclass(eq=False, slots=True)
class HipAllocation:
    row: int
    node: int
    """The last operation that definitely precedes it."""
    bytes: int | None
    space: str
    device: int | None
    is_private: bool
    """Whether only kernels and HIP calls can access the memory."""
    is_pooled: bool
    has_succeeded: bool
    equivalent: "HipAllocation | None" = None
    """The earliest of the allocations that it cannot be told apart from."""

    @property
    def earliest(self) -> "HipAllocation":
        return self.equivalent or self


@dataclass(eq=False, slots=True)
class Buffer:
    """A range of memory, known from its allocation or inferred from the pointers into it."""

    number: int
    first_row: int
    start: int | None
    stop: int
    space: str | None
    allocation: HipAllocation | None = None
    is_address_recorded: bool = False
    """Whether the address was recorded with the allocation, and not inferred."""
    is_exposed: bool = False
    is_uncertain: bool = False
    free_row: int | None = None
    free_node: int = 0
    """The first operation after it was freed."""
    free_epoch: int = 0
    is_freed_as_pinned: bool = False
    merged_into: "Buffer | None" = None

    @property
    def bytes(self) -> int | None:
        return self.allocation.bytes if self.allocation else None

    @property
    def extent(self) -> int:
        return 0 if self.start is None else self.stop - self.start

    def root(self) -> "Buffer":
        """Return the buffer that this one has been merged into, or else this one."""
        root = self
        while root.merged_into:
            root = root.merged_into
        part = self
        while part.merged_into:
            part.merged_into, part = root, part.merged_into
        return root


class AddressSpace:
    """One process's buffers.

    A new epoch starts whenever memory appears at an unknown address, because it may reuse any
    address that was freed before.
    """

    def __init__(self) -> None:
        self.buffers: list[Buffer] = []
        self.addressless: list[Buffer] = []
        """The buffers whose allocation was recorded without its address."""
        self.has_mappings = False
        """Whether there is memory that no allocation accounts for."""
        self.has_missing_calls = False
        self.has_unknown_frees = False
        self.are_all_exposed = self.are_addressless_exposed = False
        self.has_addressless_pooled = self.has_addressless_direct = False
        self._intervals: IntervalMap[Buffer | None] = IntervalMap(None)
        self._epoch = self._largest_addressless = 0
        self._freed: dict[int | None, Buffer] = {}
        self._freed_inferred: list[Buffer] = []
        self._maybe_pageable: list[Buffer] = []

    def allocate(self, address: int | None, allocation: HipAllocation) -> Buffer:
        size = allocation.bytes or 1
        buffer = self._new(allocation.row, address, (address or 0) + size, allocation.space)
        buffer.allocation = allocation
        if address is None:
            self.addressless.append(buffer)
            self.has_addressless_pooled |= allocation.is_pooled
            self.has_addressless_direct |= allocation.space != "pinned" and not allocation.is_pooled
            most = allocation.bytes or ADDRESS_LIMIT
            self._largest_addressless = max(self._largest_addressless, most)
            self._next_epoch()
            return buffer
        buffer.is_address_recorded = True
        if allocation.bytes is None:
            self.add_unknown_mapping()
        for other in self._live_within(address, buffer.stop):
            if other.is_address_recorded:
                self.has_missing_calls = other.is_uncertain = buffer.is_uncertain = True
            self._forget(other)
        self._intervals.fill(address, buffer.stop, buffer)
        return buffer

    def add_unknown_mapping(self) -> None:
        self.has_mappings = True
        self._next_epoch()

    def mark_untracked(self) -> None:
        """Record a call that may have allocated or freed anything."""
        self.add_unknown_mapping()
        self.has_unknown_frees = True

    def reuse(self, start: int, stop: int) -> None:
        """Record that something other than a recorded call has allocated these addresses."""
        for other in dict.fromkeys(self._intervals.within(start, stop)):
            if other and other.free_row is not None:
                other.free_epoch = _NO_EPOCH

    def expose(self, address: int | None) -> None:
        if address is None:
            self.are_all_exposed = True
        elif (buffer := self._live(address)) and buffer.is_address_recorded:
            buffer.is_exposed = True
        else:
            self.are_addressless_exposed = True

    def locate(self, start: int, stop: int, space: str | None, row: int) -> Buffer | None:
        """Return the buffer, live or freed, that holds these bytes, or None if they fit none."""
        if buffer := self._live(start):
            is_same_space = buffer.is_address_recorded or space in (None, buffer.space)
            if stop <= buffer.stop and is_same_space:
                return buffer
        elif space == "device" and (freed := self.freed_device_buffer(start)):
            return freed
        return self._infer(start, stop, space, row)

    def freed_device_buffer(self, address: int) -> Buffer | None:
        """Return the freed buffer at this address, if nothing can have reused the address."""
        buffer = self._intervals.at(address)
        if not buffer or buffer.free_row is None or buffer.free_epoch != self._epoch:
            return None
        # Host memory outlives its registration, and the system reuses its addresses.
        return None if buffer.is_freed_as_pinned else buffer

    def is_local_to(self, device: int, address: int | None) -> bool:
        """Return whether the address is known to be in pinned memory or on this device."""
        made = buffer.allocation if (buffer := self._live(address or 0)) else None
        return made is not None and (made.space == "pinned" or made.device == device)

    def freed_at(self, address: int, *, is_invalid: bool) -> Buffer | None:
        """Return the freed buffer that started here, if nothing has reused the address."""
        buffer = self._freed.get(address)
        if not buffer or self._intervals.at(address) not in (buffer, None):
            return None
        return buffer if is_invalid or buffer.free_epoch == self._epoch else None

    def live_at(self, address: int, row: int) -> Buffer | None:
        """Return the buffer that starts here, or None if the address is inside an allocation."""
        if buffer := self._live(address):
            if buffer.start == address:
                return buffer
            if buffer.is_address_recorded:
                buffer.is_uncertain = True
                return None
            self._forget(buffer)
        buffer = self._new(row, address, address + 1, None)
        self._intervals.fill(address, address + 1, buffer)
        return buffer

    def release(self, buffer: Buffer, row: int, node: int) -> None:
        buffer.free_row, buffer.free_node = row, node
        buffer.free_epoch = _NO_EPOCH if buffer.is_uncertain else self._epoch
        self._freed[buffer.start] = buffer
        if not buffer.is_address_recorded:
            self._freed_inferred.append(buffer)

    def reset(self, device: int | None, row: int, node: int) -> None:
        """Free everything that was allocated on the device."""
        for buffer in self._live_within(0, ADDRESS_LIMIT):
            if not (buffer.allocation and buffer.is_address_recorded):
                self._forget(buffer)
            elif device is None or buffer.allocation.device == device:
                buffer.is_uncertain |= device is None or buffer.space != "device"
                self.release(buffer, row, node)
        self.has_unknown_frees |= bool(self.addressless)

    def _new(self, row: int, start: int | None, stop: int, space: str | None) -> Buffer:
        self.buffers.append(Buffer(len(self.buffers), row, start, stop, space))
        return self.buffers[-1]

    def _live(self, address: int) -> Buffer | None:
        buffer = self._intervals.at(address)
        return buffer if buffer and buffer.free_row is None else None

    def _live_within(self, start: int, stop: int) -> list[Buffer]:
        found = dict.fromkeys(self._intervals.within(start, stop))
        return [buffer for buffer in found if buffer and buffer.free_row is None]

    def _forget(self, buffer: Buffer) -> None:
        self._intervals.erase(buffer.start or 0, buffer.stop, buffer)

    def _next_epoch(self) -> None:
        """Start an epoch, and forget the inferred ranges that the new memory may have replaced."""
        self._epoch += 1
        for freed in self._freed_inferred:
            self._forget(freed)
            start = freed.start or 0
            for buffer in self._live_within(start, start + self._largest_addressless):
                if not buffer.is_address_recorded:
                    self._forget(buffer)
        for buffer in self._maybe_pageable:
            if buffer.space != "device":
                self._forget(buffer)
        self._freed_inferred.clear()
        self._maybe_pageable.clear()

    def _infer(self, start: int, stop: int, space: str | None, row: int) -> Buffer | None:
        """Infer a buffer. No access crosses allocations, so overlapping ranges are one buffer."""
        overlapping = self._live_within(start, stop)
        recorded = [each for each in overlapping if each.is_address_recorded]
        if recorded[1:] or any(each.bytes or (each.start or 0) > start for each in recorded):
            return None
        parts = []
        for other in overlapping:
            if other.is_address_recorded or None in (space, other.space) or space == other.space:
                parts.append(other)
            else:
                self._forget(other)
        oldest = min(recorded or parts, key=lambda each: each.number, default=None)
        root = oldest or self._new(row, start, stop, space)
        if not oldest:
            self._maybe_pageable.append(root)
        for part in parts:
            start, stop = min(start, part.start or start), max(stop, part.stop)
            part.merged_into = None if part is root else root
        root.start, root.stop, root.space = start, stop, root.space or space
        self._intervals.fill(start, stop, root)
        return root
