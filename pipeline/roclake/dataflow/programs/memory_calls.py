"""The calls that allocate and free."""

from roclake.dataflow.programs.calls import Call
from roclake.dataflow.programs.faults import Fault, Faults, Rule
from roclake.dataflow.programs.functions import space_of, takes_stream
from roclake.dataflow.programs.memory import Allocation, Buffer, Memory
from roclake.dataflow.programs.memory_accesses import Touches
from roclake.dataflow.programs.order_calls import OrderCalls
from roclake.dataflow.programs.schedule import Stream


class MemoryCalls:
    def __init__(
        self,
        order: OrderCalls,
        memory: Memory,
        touches: Touches,
        faults: Faults,
        knows_devices: bool,
    ) -> None:
        self._order, self._memory, self._touches, self._faults = order, memory, touches, faults
        self._knows_devices = knows_devices

    def allocate(self, call: Call) -> None:
        is_pooled, is_registered = takes_stream(call.function), "Register" in call.function
        address, size = (call.first, call.second) if is_registered else (call.address, call.bytes)
        if size == 0 or address == 0:
            return
        stream = self._order.stream(call) if is_pooled else None
        if self._is_captured(stream):
            return
        node = (
            self._order.enqueue(call, stream)
            if is_pooled
            else self._order.schedule.host(call.thread_id)
        )
        space = space_of(call.function)
        allocation = Allocation(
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
        if is_pooled and buffer.is_placed:
            self._touches.whole(node, buffer, call.row, "allocate")

    def _is_captured(self, stream: Stream | None) -> bool:
        """A graph then allocates or frees whenever it is launched, which is not followed."""
        if is_captured := stream in self._order.graphs.captures:
            self._order.graphs.obscure_captures()
            self._memory.lose_track()
        return is_captured

    def _allocating_device(self, call: Call, stream: Stream | None) -> int | None:
        devices = self._order.streams.devices
        if not takes_stream(call.function) or len(devices) == 1:
            return self._order.streams.device_number(call) if self._knows_devices else None
        if not stream or "FromPool" in call.function:
            return None
        return next((number for number, each in devices.items() if stream.devices == [each]), None)

    def allocate_outside(self, call: Call) -> None:
        self._memory.reuse(call.address or 0, (call.address or 0) + (call.bytes or 1))

    def is_second_free(self, call: Call) -> bool:
        address = call.address or call.first
        buffer = address and self._memory.freed_at(address, is_invalid=bool(call.status))
        if not buffer:
            return False
        # The runtime refuses a second free, except of memory that a pool still holds.
        if call.status == 0 and not self._is_pooled(buffer):
            self._memory.has_unseen_calls = True
            return False
        self._faults.add(Fault(Rule.DOUBLE_FREE, buffer, call.row, buffer.free_row))
        return True

    def _is_pooled(self, buffer: Buffer) -> bool:
        if buffer.allocation:
            return buffer.allocation.is_pooled
        return self._memory.has_unplaced_pooled and not self._memory.has_unplaced_direct

    def free(self, call: Call) -> None:
        address = call.first if "Unregister" in call.function else call.address
        stream = self._order.stream(call) if takes_stream(call.function) else None
        if self._is_captured(stream):
            return
        if address == 0 or self.is_second_free(call):
            return
        buffer = self._memory.live_at(address, call.row) if address else None
        if not buffer:
            self._memory.has_unknown_frees = True
            self._order.may_wait_for_all(call)
            return
        buffer.is_freed_as_pinned = "Host" in call.function
        self._memory.release(buffer, call.row, len(self._order.schedule.sure))
        if takes_stream(call.function) and self._is_pooled(buffer):
            self._touches.whole(self._order.enqueue(call, stream), buffer, call.row, "free")
            return
        made = buffer.allocation
        if made and not made.is_pooled and made.device is not None:
            device = self._order.streams.devices[made.device]
            self._order.schedule.wait_for_device(call.thread_id, device, call.end_ns)
        elif len(self._order.streams.devices) == 1 and not (
            made or self._memory.has_unplaced_pooled
        ):
            self._order.wait_for_device(call)
        self._order.may_wait_for_all(call)

    def reset(self, call: Call) -> None:
        self._order.may_wait_for_all(call)
        self._order.streams.reset(self._order.streams.device(call))
        number = self._order.streams.device_number(call) if self._knows_devices else None
        self._memory.reset(number, call.row, len(self._order.schedule.sure))
