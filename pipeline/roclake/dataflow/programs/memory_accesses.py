"""The bytes that copies and memsets touch."""

from array import array
from collections.abc import Iterable
from typing import Literal

from roclake.dataflow.graph import Access
from roclake.dataflow.programs.calls import Call
from roclake.dataflow.programs.faults import Fault, Faults, Rule, Touch
from roclake.dataflow.programs.functions import Effect, effect_of, has_rows
from roclake.dataflow.programs.memory import Buffer, Memory
from roclake.dataflow.programs.spans import BEYOND_ALL

ACCESS_CODES = (Access.READ, Access.WRITE, Access.READWRITE)
# Of a copy with more, only the first and last rows are followed.
_MOST_ROWS = 64
_SPACES: dict[str | None, tuple[str | None, str | None]] = {
    f"{source}To{destination}": (source.lower(), destination.lower())
    for source in ("Host", "Device")
    for destination in ("Host", "Device")
}


class Touches:
    def __init__(self, memory: Memory, faults: Faults) -> None:
        self.records: list[Touch] = []
        self.accesses = array("q")
        """Six numbers for each: row, node's row, buffer, access, address and bytes."""
        self.anything: list[int] = []
        """The operations that may touch any memory."""
        self.unknown_transfers = 0
        self.refused_as_freed: list[str] = []
        self._memory, self._faults = memory, faults

    def transfer(self, node: int, call: Call, row: int) -> tuple[Buffer | None, Buffer | None]:
        """Returns its source and destination, where they are known."""
        if call.bytes == 0:
            return None, None
        source, spaces, is_set = None, _spaces(call), effect_of(call.function) is Effect.SET
        if is_in_place := call.source_address == call.destination_address and not call.third:
            destination = self._end(node, call, row, Access.READWRITE, spaces[1])
        else:
            source = None if is_set else self._end(node, call, row, Access.READ, spaces[0])
            destination = self._end(node, call, row, Access.WRITE, spaces[1])
        if not destination or not (source or is_set or is_in_place):
            self.unknown_transfers += 1
            self.anything.append(node)
        return source, destination

    def refused(self, call: Call) -> None:
        """It touched nothing. The runtime refuses most freed pointers, so that is how they show."""
        for address, space in _ends(call):
            if space == "device" and self._memory.freed_device_buffer(address or 0):
                self.refused_as_freed.append(f"{call.function} at {address:#x}")

    def may_leave(self, device: int, call: Call) -> bool:
        """Whether an end of the copy may be on another GPU than this."""
        return not all(
            space == "host" or self._memory.is_on_no_other(device, address)
            for address, space in _ends(call)
        )

    def whole(self, node: int, buffer: Buffer, row: int, act: Literal["allocate", "free"]) -> None:
        """A pool's allocation and release take their turn in a stream, as a write does."""
        self.records.append(Touch(node, buffer.number, Access.WRITE, row, row, 0, BEYOND_ALL, act))

    def _end(
        self, node: int, call: Call, row: int, access: Access, space: str | None
    ) -> Buffer | None:
        is_read, size = access is Access.READ, call.bytes
        start = call.source_address if is_read else call.destination_address
        if not start or size is None:
            return None
        width, pitch = size, size
        if has_rows(call.function):
            width, pitch = call.third or 0, (call.second if is_read else call.first) or 0
            if not 0 < width <= pitch:
                return None
            if width == pitch:
                width = pitch = size
        stop = start + (size // width - 1) * pitch + width
        if not (buffer := self._memory.locate(start, stop, space, row)):
            return None
        code = ACCESS_CODES.index(access)
        self.accesses.extend((row, call.row, buffer.number, code, start, size))
        if buffer.free_row is not None:
            touch = Touch(node, buffer.number, access, row, call.row, start, stop)
            self._faults.add(Fault(Rule.USE_AFTER_FREE, buffer, row, buffer.free_row, touch))
            return buffer
        rows: Iterable[int] = range(start, stop, pitch)
        if size // width > _MOST_ROWS:
            rows = (start, stop - width)
            self.anything.append(node)
        for first in rows:
            self.records.append(
                Touch(node, buffer.number, access, row, call.row, first, first + width)
            )
        return buffer


def _spaces(call: Call) -> tuple[str | None, str | None]:
    """Those of its source and destination, as the call states them."""
    if effect_of(call.function) is Effect.SET:
        return None, "device"
    return _SPACES.get(call.direction, (None, None))


def _ends(call: Call) -> Iterable[tuple[int | None, str | None]]:
    return zip((call.source_address, call.destination_address), _spaces(call), strict=True)
