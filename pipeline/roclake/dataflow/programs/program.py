"""Playing one process's calls, to build its control graph and follow its memory."""

from collections import Counter
from collections.abc import Callable, Iterable

from roclake.dataflow.programs.calls import OUTSIDE_HIP, Call
from roclake.dataflow.programs.faults import Fault, Faults, Rule
from roclake.dataflow.programs.functions import Effect, effect_of, space_of, takes_stream
from roclake.dataflow.programs.hip_graphs import HipGraphs
from roclake.dataflow.programs.memory import Allocation, Buffer, Memory
from roclake.dataflow.programs.schedule import NO_NODE, Schedule, Stream
from roclake.dataflow.programs.streams import NULL, Streams
from roclake.dataflow.programs.touches import Touches

_INVALID_POINTER = (1, 17)


class Program:
    """A handler of a call's effect is given only calls that did not fail."""

    def __init__(self, functions: list[str], device_numbers: Iterable[int] | None) -> None:
        """`device_numbers` is None where it is not known which device each call went to."""
        self.schedule, self.memory, self.faults = Schedule(), Memory(), Faults(functions)
        self.streams = Streams(device_numbers or [0])
        self.touches = Touches(self.memory, self.faults)
        self.knows_devices = device_numbers is not None
        self.unknown_functions: Counter[str] = Counter()
        self.counts: Counter[str] = Counter()
        """Of launches, graph launches, opaque graphs, gates and calls without a stream."""
        self._graphs = HipGraphs()
        self._events: dict[int, int] = {}
        self._has_shared_events = False
        effects = self._handlers()
        self._handler = {name: effects[effect_of(name)] for name in set(functions)}
        self._handler[OUTSIDE_HIP] = self._allocate_outside

    def play(self, calls: Iterable[Call]) -> None:
        for call in calls:
            if not call.status:
                self._handler[call.function](call)
            elif effect_of(call.function) is Effect.END_CAPTURE:
                self._end_capture(call)
            elif effect_of(call.function) is Effect.FREE and call.status in _INVALID_POINTER:
                self._is_second_free(call)

    def _handlers(self) -> dict[Effect, Callable[[Call], object]]:
        streams, graphs = self.streams, self._graphs
        return {
            Effect.UNKNOWN: self._unknown,
            Effect.COPY: self._transfer,
            Effect.SET: self._transfer,
            Effect.LAUNCH: self._launch,
            Effect.MARK: self._mark,
            Effect.GATE: self._gate,
            Effect.ALLOCATE: self._allocate,
            Effect.FREE: self._free,
            Effect.MAP: lambda call: self.memory.map(),
            Effect.EXPOSE: lambda call: self.memory.expose(call.first),
            Effect.SET_DEVICE: streams.set_device,
            Effect.SET_CONTEXT: lambda call: None,
            Effect.RESET: self._reset,
            Effect.WAIT_DEVICE: self._wait_for_device,
            Effect.WAIT_STREAM: self._wait_for_stream,
            Effect.WAIT_EVENT: lambda call: self._wait_for_events(call, call.event),
            Effect.TIME_EVENTS: lambda call: self._wait_for_events(call, call.first, call.second),
            Effect.MAY_WAIT: self._may_wait_for_all,
            Effect.CREATE_STREAM: streams.create,
            Effect.DESTROY_STREAM: self._destroy_stream,
            Effect.RECORD_EVENT: self._record_event,
            Effect.AWAIT_EVENT: self._await_event,
            Effect.DESTROY_EVENT: lambda call: self._events.pop(call.event or 0, None),
            Effect.IMPORT_EVENT: self._share_events,
            Effect.BEGIN_CAPTURE: self._begin_capture,
            Effect.END_CAPTURE: self._end_capture,
            Effect.STEER_CAPTURE: graphs.obscure_captures,
            Effect.CREATE_GRAPH: graphs.create,
            Effect.DERIVE_GRAPH: graphs.create,
            Effect.DESTROY_GRAPH: graphs.destroy,
            Effect.ADD_NODE: self._add_node,
            Effect.ADD_EDGES: graphs.add_edges,
            Effect.CHANGE_GRAPH: graphs.change_any,
            Effect.INSTANTIATE: graphs.instantiate,
            Effect.CHANGE_INSTANCE: graphs.change_instance,
            Effect.DESTROY_INSTANCE: self._destroy_instance,
            Effect.LAUNCH_GRAPH: self._launch_graph,
        }

    # Streams and waits

    def _enqueue(self, call: Call, stream: Stream | None, awaited: int = NO_NODE) -> int:
        if stream:
            return self.schedule.enqueue(stream, call.thread_id, awaited)
        self.counts["calls without a stream"] += 1
        self._graphs.obscure_captures()
        self._may_wait_for_all(call)
        node = self.schedule.enqueue(self.streams.stand_in(call), call.thread_id)
        self._may_wait_for_all(call)
        return node

    def _stream(self, call: Call) -> Stream | None:
        return self.streams.find(call, call.stream)

    def _may_wait_for_all(self, call: Call) -> None:
        self.schedule.may_wait_for_all(call.thread_id)

    def _wait_for_device(self, call: Call) -> None:
        self.schedule.wait_for_device(call.thread_id, self.streams.device(call), call.end_ns)

    def _wait_for_stream(self, call: Call) -> None:
        if not (stream := self._stream(call)):
            self._may_wait_for_all(call)
            return
        if stream.is_null:
            self._enqueue(call, stream)
        elif stream.is_blocking is not False:
            # CUDA's rule has it wait for the null stream too, and ROCm's runtime does not.
            nulls = [d.null.tail for d in stream.devices if d.null.tail > stream.tail]
            if nulls:
                self.schedule.may_wait(call.thread_id, *nulls)
        if _has_waited(call):
            self.schedule.wait_for_stream(call.thread_id, stream, call.end_ns)
        else:
            self.schedule.may_wait(call.thread_id, stream.tail)

    def _wait_for_events(self, call: Call, *events: int | None) -> None:
        for event in events:
            if event is None or (self._has_shared_events and event not in self._events):
                self._may_wait_for_all(call)
            elif event in self._events and _has_waited(call):
                self.schedule.wait(call.thread_id, self._events[event], call.end_ns)
            elif event in self._events:
                self.schedule.may_wait(call.thread_id, self._events[event])

    def _destroy_stream(self, call: Call) -> None:
        if stream := self.streams.destroy(call):
            self._graphs.captures.pop(stream, None)
            self.schedule.may_wait(call.thread_id, stream.tail)
        elif call.stream is None:
            self._may_wait_for_all(call)

    def _record_event(self, call: Call) -> None:
        stream = self._stream(call)
        if stream and (capture := self._graphs.captures.get(stream)):
            capture.graph.is_opaque |= bool(call.first) or call.event is None
            self._graphs.record_event(call.event or 0, capture)
        else:
            self._set_event(call.event, self._enqueue(call, stream if call.event else None))

    def _set_event(self, event: int | None, node: int) -> None:
        if event:
            self._graphs.captured_events.pop(event, None)
            self._events[event] = node

    def _await_event(self, call: Call) -> None:
        stream, event = self._stream(call), call.event or 0
        if stream and event in self._graphs.captured_events and not call.first:
            self._graphs.await_event(event, stream)
        elif stream in self._graphs.captures:
            self._graphs.obscure_captures()
        elif call.event is None or self._has_shared_events:
            self._gate(call, awaited=self._events.get(event, NO_NODE), touches_anything=False)
        else:
            self._enqueue(call, stream, self._events.get(event, NO_NODE))

    def _share_events(self, call: Call) -> None:
        self._has_shared_events = True

    def _mark(self, call: Call) -> None:
        if (stream := self._stream(call)) not in self._graphs.captures:
            self._enqueue(call, stream)

    def _gate(self, call: Call, awaited: int = NO_NODE, touches_anything: bool = True) -> None:
        if (stream := self._stream(call)) in self._graphs.captures:
            self._graphs.obscure_captures()
            return
        self.counts["gates"] += 1
        self.schedule.gate(stream or self.streams.stand_in(call))
        node = self._enqueue(call, stream, awaited)
        if touches_anything:
            self.touches.anything.append(node)

    def _unknown(self, call: Call) -> None:
        self.unknown_functions[call.function] += 1
        self.touches.anything.append(self._enqueue(call, None))
        self._lose_track_of_memory()
        self.memory.expose(None)

    def _lose_track_of_memory(self) -> None:
        self.memory.map()
        self.memory.has_unknown_frees = True

    # Work

    def _launch(self, call: Call) -> None:
        stream = self._stream(call)
        if stream and (capture := self._graphs.captures.get(stream)):
            capture.graph.is_opaque |= bool(call.first or call.second)
            capture.add(None)
            return
        self.counts["launches"] += 1
        if call.first:
            self._set_event(call.first, self._enqueue(call, stream))
        node = self._enqueue(call, stream)
        self.touches.anything.append(node)
        self._set_event(call.second, node)

    def _transfer(self, call: Call) -> None:
        if call.bytes == 0:
            return
        stream = self.streams.find(call, call.stream if takes_stream(call.function) else NULL)
        if stream and (capture := self._graphs.captures.get(stream)):
            capture.add(call)
            return
        node = self._enqueue(call, stream)
        source, destination = self.touches.transfer(node, call, call.row)
        waits = _host_waits(call, source, destination)
        if waits and stream:
            self.schedule.wait_for_stream(call.thread_id, stream, call.end_ns)
        elif "Peer" in call.function and not takes_stream(call.function):
            self._may_wait_for_all(call)
        elif waits is None:
            self.counts["copies that may block"] += 1
            self.schedule.may_wait(call.thread_id, node)

    def _begin_capture(self, call: Call) -> None:
        if stream := self._stream(call):
            self._graphs.begin_capture(call, stream)

    def _end_capture(self, call: Call) -> None:
        self._graphs.end_capture(call, self._stream(call))

    def _add_node(self, call: Call) -> None:
        self._graphs.add_node(call)
        if "MemFree" in call.function or "MemAlloc" in call.function or "AddNode" in call.function:
            self._lose_track_of_memory()

    def _destroy_instance(self, call: Call) -> None:
        self._graphs.destroy_instance(call)
        self._may_wait_for_all(call)

    def _launch_graph(self, call: Call) -> None:
        graph, stream = self._graphs.instance(call), self._stream(call)
        self.counts["graph launches"] += 1
        if not (graph and stream) or graph.is_opaque or stream in self._graphs.captures:
            # It may record or await any event, and hold allocations and host functions.
            self.counts["opaque graphs"] += 1
            self._gate(call)
            self.memory.map()
            return
        entry = self._enqueue(call, stream)
        made: list[int] = []
        for each in graph.nodes:
            doubtful = made[-1:] if graph.has_unknown_edges else []
            doubtful += [made[place] for place in each.may_be_after]
            node = self.schedule.add([made[place] for place in each.after] or [entry], doubtful)
            made.append(node)
            if each.transfer:
                self.touches.transfer(node, each.transfer, call.row)
            elif each.touches_anything:
                self.touches.anything.append(node)
        stream.tail = self.schedule.add([*made[::-1], entry])

    # Memory

    def _allocate(self, call: Call) -> None:
        is_pooled, is_registered = takes_stream(call.function), "Register" in call.function
        address, size = (call.first, call.second) if is_registered else (call.address, call.bytes)
        if size == 0 or address == 0:
            return
        stream = self._stream(call) if is_pooled else None
        if stream in self._graphs.captures:
            self._graphs.obscure_captures()
            self._lose_track_of_memory()
            return
        node = self._enqueue(call, stream) if is_pooled else self.schedule.host(call.thread_id)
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
        buffer = self.memory.allocate(address, allocation)
        if is_pooled and buffer.is_placed:
            self.touches.whole(node, buffer, call.row, "allocate")

    def _allocating_device(self, call: Call, stream: Stream | None) -> int | None:
        devices = self.streams.devices
        if not takes_stream(call.function) or len(devices) == 1:
            return self.streams.device_number(call) if self.knows_devices else None
        if not stream or "FromPool" in call.function:
            return None
        return next((number for number, each in devices.items() if stream.devices == [each]), None)

    def _allocate_outside(self, call: Call) -> None:
        self.memory.reuse(call.address or 0, (call.address or 0) + (call.bytes or 1))

    def _is_second_free(self, call: Call) -> bool:
        address = call.address or call.first
        buffer = address and self.memory.freed_at(address, is_invalid=bool(call.status))
        if not buffer:
            return False
        # The runtime refuses a second free, except of memory that a pool still holds.
        if call.status == 0 and not self._is_pooled(buffer):
            self.memory.has_unseen_calls = True
            return False
        self.faults.add(Fault(Rule.DOUBLE_FREE, buffer, call.row, buffer.free_row))
        return True

    def _is_pooled(self, buffer: Buffer) -> bool:
        if buffer.allocation:
            return buffer.allocation.is_pooled
        return self.memory.has_unplaced_pooled and not self.memory.has_unplaced_direct

    def _free(self, call: Call) -> None:
        address = call.first if "Unregister" in call.function else call.address
        stream = self._stream(call) if takes_stream(call.function) else None
        if stream in self._graphs.captures:
            self._graphs.obscure_captures()
            self._lose_track_of_memory()
            return
        if address == 0 or self._is_second_free(call):
            return
        buffer = self.memory.live_at(address, call.row) if address else None
        if not buffer:
            self.memory.has_unknown_frees = True
            self._may_wait_for_all(call)
            return
        buffer.is_freed_as_pinned = "Host" in call.function
        self.memory.release(buffer, call.row, len(self.schedule.sure))
        if takes_stream(call.function) and self._is_pooled(buffer):
            self.touches.whole(self._enqueue(call, stream), buffer, call.row, "free")
            return
        made = buffer.allocation
        if made and not made.is_pooled and made.device is not None:
            device = self.streams.devices[made.device]
            self.schedule.wait_for_device(call.thread_id, device, call.end_ns)
        elif len(self.streams.devices) == 1 and not (made or self.memory.has_unplaced_pooled):
            self._wait_for_device(call)
        self._may_wait_for_all(call)

    def _reset(self, call: Call) -> None:
        self._may_wait_for_all(call)
        self.streams.reset(self.streams.device(call))
        number = self.streams.device_number(call) if self.knows_devices else None
        self.memory.reset(number, call.row, len(self.schedule.sure))


def _has_waited(call: Call) -> bool:
    """A call that only asks may have been told that the work is not done."""
    return call.status == 0 or "Synchronize" in call.function


def _host_waits(call: Call, source: Buffer | None, destination: Buffer | None) -> bool | None:
    """Whether a copy or memset returns only once it is done; None where that is not certain."""
    is_async, to = "Async" in call.function, destination and destination.space
    if effect_of(call.function) is Effect.SET:
        # The runtime waits unless it sets device memory from the start of an allocation.
        start = destination.start if destination and destination.is_placed else None
        is_from_start = to == "device" and start == call.destination_address and not call.third
        return False if is_async or is_from_start else None
    spaces = {source and source.space, to}
    if is_async:
        return False if "device" in spaces and spaces <= {"device", "pinned"} else None
    is_on_host = spaces & {"host", "pinned"} or (
        None in spaces and "Host" in (call.direction or "")
    )
    return True if is_on_host else None
