"""Records the bytes that copies and memsets read and write."""

from array import array
from collections.abc import Iterable
from typing import Literal

from roclake.dataflow.graph import Access
from roclake.dataflow.programs.calls import HipCall
from roclake.dataflow.programs.checks.defects import Defect, DefectKind, DefectSet, MemoryAccess
from roclake.dataflow.programs.effects import Effect, effect_of, is_strided
from roclake.dataflow.programs.memory.address_space import AddressSpace, Buffer
from roclake.dataflow.programs.memory.interval_map import ADDRESS_LIMIT

ACCESS_CODES = (Access.READ, Access.WRITE, Access.READWRITE)
# If a 2D copy has more rows than this, only its first and last rows are tracked.
_MAX_ROWS = 64
_SPACES: dict[str | None, tuple[str | None, str | None]] = {
    f"{source}To{destination}": (source.lower(), destination.lower())
    for source in ("Host", "Device")
    for destination in ("Host", "Device")
}


class AccessLog:
    def __init__(self, memory: AddressSpace, defects: DefectSet) -> None:
        self.records: list[MemoryAccess] = []
        self.access_fields = array("q")
        """Six numbers for each access: row, node's row, buffer, access code, address and bytes."""
        self.wildcards: list[int] = []
        """The operations that may access any memory."""
        self.unknown_transfers = 0
        self.rejected_as_freed: list[str] = []
        self._memory, self._defects = memory, defects

    def transfer(self, node: int, call: HipCall, row: int) -> tuple[Buffer | None, Buffer | None]:
        """Record a copy or memset, and return its source and destination buffers if known."""
        if call.bytes == 0:
            return None, None
        source, spaces, is_set = None, _spaces(call), effect_of(call.function) is Effect.SET
        if is_in_place := call.source_address == call.destination_address and not call.third:
            destination = self._record_side(node, call, row, Access.READWRITE, spaces[1])
        else:
            source = None if is_set else self._record_side(node, call, row, Access.READ, spaces[0])
            destination = self._record_side(node, call, row, Access.WRITE, spaces[1])
        if not destination or not (source or is_set or is_in_place):
            self.unknown_transfers += 1
            self.wildcards.append(node)
        return source, destination

    def record_rejected(self, call: HipCall) -> None:
        """Note a failed transfer with a freed pointer. The runtime rejects most such pointers."""
        for address, space in _sides(call):
            if space == "device" and self._memory.freed_device_buffer(address or 0):
                self.rejected_as_freed.append(f"{call.function} at {address:#x}")

    def may_involve_other_gpu(self, device: int, call: HipCall) -> bool:
        """Return whether either side of the copy may be on a GPU other than this one."""
        return not all(
            space == "host" or self._memory.is_local_to(device, address)
            for address, space in _sides(call)
        )

    def record_pool_call(
        self, node: int, buffer: Buffer, row: int, action: Literal["allocate", "free"]
    ) -> None:
        """Record a stream-ordered allocation or free as a write of the whole buffer."""
        self.records.append(
            MemoryAccess(node, buffer.number, Access.WRITE, row, row, 0, ADDRESS_LIMIT, action)
        )

    def _record_side(
        self, node: int, call: HipCall, row: int, access: Access, space: str | None
    ) -> Buffer | None:
        is_read, size = access is Access.READ, call.bytes
        start = call.source_address if is_read else call.destination_address
        if not start or size is None:
            return None
        width, pitch = size, size
        if is_strided(call.function):
            width, pitch = call.third or 0, (call.second if is_read else call.first) or 0
            if not 0 < width <= pitch:
                return None
            if width == pitch:
                width = pitch = size
        stop = start + (size // width - 1) * pitch + width
        if not (buffer := self._memory.locate(start, stop, space, row)):
            return None
        code = ACCESS_CODES.index(access)
        self.access_fields.extend((row, call.row, buffer.number, code, start, size))
        if buffer.free_row is not None:
            record = MemoryAccess(node, buffer.number, access, row, call.row, start, stop)
            self._defects.add(
                Defect(DefectKind.USE_AFTER_FREE, buffer, row, buffer.free_row, record)
            )
            return buffer
        rows: Iterable[int] = range(start, stop, pitch)
        if size // width > _MAX_ROWS:
            rows = (start, stop - width)
            self.wildcards.append(node)
        for first in rows:
            self.records.append(
                MemoryAccess(node, buffer.number, access, row, call.row, first, first + width)
            )
        return buffer


def _spaces(call: HipCall) -> tuple[str | None, str | None]:
    """Return the kinds of memory of the source and the destination, as the call states them."""
    if effect_of(call.function) is Effect.SET:
        return None, "device"
    return _SPACES.get(call.direction, (None, None))


def _sides(call: HipCall) -> Iterable[tuple[int | None, str | None]]:
    return zip((call.source_address, call.destination_address), _spaces(call), strict=True)
