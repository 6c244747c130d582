"""Resolves the stream and the device that a call refers to."""

from roclake.dataflow.programs.calls import HipCall
from roclake.dataflow.programs.effects import bare_name
from roclake.dataflow.programs.streams.handles import HandleTable
from roclake.dataflow.programs.streams.schedule import Device, Stream, Thread

NULL_STREAM, _LEGACY_STREAM, PER_THREAD_STREAM = 0, 1, 2
_NON_BLOCKING = 1


class StreamTable:
    def __init__(self, device_numbers: list[int] | None) -> None:
        """`device_numbers` is None if it is not known which device each call went to."""
        self.knows_devices = device_numbers is not None
        self.devices = {number: Device() for number in device_numbers or [0]}
        self.handles: HandleTable[tuple[int, bool | None]] = HandleTable()
        """Each stream's device, and whether the stream is blocking."""
        self.unknown_flags = 0
        self._current: dict[Thread, int] = {}
        self._created: dict[int, Stream] = {}
        self._per_thread: dict[tuple[Thread, int, bool], Stream] = {}

    def device_number(self, call: HipCall) -> int:
        return self._current.get(call.thread_id, 0)

    def known_device_number(self, call: HipCall) -> int | None:
        return self.device_number(call) if self.knows_devices else None

    def device(self, call: HipCall) -> Device:
        return self.devices[self.device_number(call)]

    def set_device(self, call: HipCall) -> None:
        if call.first in self.devices:
            self._current[call.thread_id] = call.first

    def create(self, call: HipCall) -> None:
        is_blocking: bool | None = True
        if bare_name(call.function).startswith("StreamCreateWith"):
            is_blocking = None if call.first is None else not call.first & _NON_BLOCKING
        if call.stored is not None:
            self._created.pop(call.stored, None)
        self.handles.add(call.stored, (self.device_number(call), is_blocking))

    def destroy(self, call: HipCall) -> Stream | None:
        self.handles.remove(call.stream)
        return self._created.pop(call.stream or NULL_STREAM, None)

    def reset(self, device: Device) -> None:
        """Forget the device's streams, whose handles may now be reused."""
        for handle in [h for h, stream in self._created.items() if device in stream.devices]:
            del self._created[handle]
            self.handles.remove(handle)

    def find(self, call: HipCall, handle: int | None) -> Stream | None:
        if handle is None:
            return None
        if handle > PER_THREAD_STREAM:
            return self._created.get(handle) or self._first_use(handle)
        is_per_thread = call.function.endswith("_spt")
        if handle == _LEGACY_STREAM and is_per_thread:
            return None  # Releases of the runtime differ on this.
        if handle == PER_THREAD_STREAM or is_per_thread:
            return self._thread_stream(call, is_blocking=True)
        return self.device(call).null

    def placeholder(self, call: HipCall) -> Stream:
        """Return a stream for work whose stream is unknown. Only a device wait surely covers it."""
        return self._thread_stream(call, is_blocking=False)

    def _thread_stream(self, call: HipCall, is_blocking: bool) -> Stream:
        key = call.thread_id, self.device_number(call), is_blocking
        if key not in self._per_thread:
            devices = [self.device(call)] if is_blocking else list(self.devices.values())
            self._per_thread[key] = Stream(devices, is_blocking)
        return self._per_thread[key]

    def _first_use(self, handle: int) -> Stream:
        if described := self.handles.find(handle):
            stream = Stream([self.devices[described[0]]], described[1])
        else:
            stream = Stream(list(self.devices.values()), None)
        self.unknown_flags += stream.is_blocking is None
        self._created[handle] = stream
        return stream
