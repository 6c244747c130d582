"""Replays the calls that allocate and free memory."""

from roclake.dataflow.programs.calls import HipCall
from roclake.dataflow.programs.checks.defects import Defect, DefectKind, DefectSet
from roclake.dataflow.programs.effects import is_registration, space_of, takes_stream
from roclake.dataflow.programs.memory.accesses import AccessLog
from roclake.dataflow.programs.memory.address_space import AddressSpace, Buffer, HipAllocation
from roclake.dataflow.programs.streams.schedule import Stream
from roclake.dataflow.programs.streams.sync_calls import SyncCalls


class AllocationCalls:
    def __init__(
        self, sync: SyncCalls, memory: AddressSpace, accesses: AccessLog, defects: DefectSet
    ) -> None:
        self._sync, self._memory, self._accesses, self._defects = sync, memory, accesses, defects
        self._streams, self._schedule = sync.streams, sync.schedule

    def allocate(self, call: HipCall) -> None:
        is_pooled, is_registered = takes_stream(call.function), is_registration(call.function)
        address, size = (call.first, call.second) if is_registered else (call.address, call.bytes)
        if size == 0 or address == 0:
            return
        stream = self._sync.stream(call) if is_pooled else None
        if self._is_captured(stream):
            return
        host = self._schedule.host(call.thread_id)
        node = self._sync.enqueue(call, stream) if is_pooled else host
        space = space_of(call.function)
        allocation = HipAllocation(
            row=call.row,
            node=node,
            bytes=size,
            space=space,
            device=self._allocating_device(call, stream),
            is_private=space == "device" and "WithFlags" not in call.function,
            is_pooled=is_pooled,
            has_succeeded=call.status == 0 or (address is not None and not is_registered),
        )
        buffer = self._memory.allocate(address, allocation)
        if is_pooled and buffer.is_address_recorded:
            self._accesses.record_pool_call(node, buffer, call.row, "allocate")

    def _is_captured(self, stream: Stream | None) -> bool:
        """Return whether the stream is being captured. A graph's allocations are not tracked."""
        if is_captured := stream in self._sync.graphs.captures:
            self._sync.graphs.mark_captures_opaque()
            self._memory.mark_untracked()
        return is_captured

    def _allocating_device(self, call: HipCall, stream: Stream | None) -> int | None:
        devices = self._streams.devices
        if not takes_stream(call.function) or len(devices) == 1:
            return self._streams.known_device_number(call)
        if not stream or "FromPool" in call.function:
            return None
        return next((number for number, each in devices.items() if stream.devices == [each]), None)

    def allocate_outside(self, call: HipCall) -> None:
        self._memory.reuse(call.address or 0, (call.address or 0) + (call.bytes or 1))

    def check_double_free(self, call: HipCall) -> bool:
        """Return whether the call frees a buffer again, and record the defect if it does."""
        address = call.address or call.first
        buffer = address and self._memory.freed_at(address, is_invalid=bool(call.status))
        if not buffer:
            return False
        # The runtime rejects a second free, except of memory that a pool still holds.
        if call.status == 0 and not self._is_pooled(buffer):
            self._memory.has_missing_calls = True
            return False
        self._defects.add(Defect(DefectKind.DOUBLE_FREE, buffer, call.row, buffer.free_row))
        return True

    def _is_pooled(self, buffer: Buffer) -> bool:
        if buffer.allocation:
            return buffer.allocation.is_pooled
        return self._memory.has_addressless_pooled and not self._memory.has_addressless_direct

    def free(self, call: HipCall) -> None:
        address = call.first if is_registration(call.function) else call.address
        stream = self._sync.stream(call) if takes_stream(call.function) else None
        if self._is_captured(stream) or address == 0 or self.check_double_free(call):
            return
        buffer = self._memory.live_at(address, call.row) if address else None
        if not buffer:
            self._memory.has_unknown_frees = True
            self._sync.may_wait_for_all(call)
            return
        buffer.is_freed_as_pinned = "Host" in call.function
        self._memory.release(buffer, call.row, len(self._schedule.definite))
        if takes_stream(call.function) and self._is_pooled(buffer):
            node = self._sync.enqueue(call, stream)
            self._accesses.record_pool_call(node, buffer, call.row, "free")
            return
        allocation, devices = buffer.allocation, self._streams.devices
        if allocation and not allocation.is_pooled and allocation.device is not None:
            device = devices[allocation.device]
            self._schedule.wait_for_device(call.thread_id, device, call.end_ns)
        elif len(devices) == 1 and not (allocation or self._memory.has_addressless_pooled):
            self._sync.wait_for_device(call)
        self._sync.may_wait_for_all(call)

    def reset(self, call: HipCall) -> None:
        self._sync.may_wait_for_all(call)
        self._streams.reset(self._streams.device(call))
        number = self._streams.known_device_number(call)
        self._memory.reset(number, call.row, len(self._schedule.definite))
