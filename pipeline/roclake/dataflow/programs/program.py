"""Playing one process's calls, to build its control graph and follow its memory."""

from collections import Counter
from collections.abc import Callable, Iterable

from roclake.dataflow.programs.calls import OUTSIDE_HIP, Call
from roclake.dataflow.programs.faults import Faults
from roclake.dataflow.programs.functions import Effect, effect_of, takes_stream
from roclake.dataflow.programs.memory import Buffer, Memory
from roclake.dataflow.programs.memory_accesses import Touches
from roclake.dataflow.programs.memory_calls import MemoryCalls
from roclake.dataflow.programs.order_calls import OrderCalls
from roclake.dataflow.programs.streams import NULL

_INVALID_POINTER = (1, 17)


class Program:
    def __init__(self, functions: list[str], device_numbers: Iterable[int] | None) -> None:
        """`device_numbers` is None where it is not known which device each call went to."""
        self._order = order = OrderCalls(device_numbers or [0])
        self.schedule, self.streams, self.tally = order.schedule, order.streams, order.tally
        self.memory, self.faults = Memory(), Faults(functions)
        self.touches = Touches(self.memory, self.faults)
        self.knows_devices = device_numbers is not None
        self.unknown_functions: Counter[str] = Counter()
        self._memory_calls = MemoryCalls(
            order, self.memory, self.touches, self.faults, self.knows_devices
        )

    def play(self, calls: Iterable[Call]) -> None:
        handlers = self._handlers()
        by_function: dict[str, Callable[[Call], object]]
        by_function = {OUTSIDE_HIP: self._memory_calls.allocate_outside}
        for call in calls:
            if not call.status:
                if call.function not in by_function:
                    by_function[call.function] = handlers[effect_of(call.function)]
                by_function[call.function](call)
            else:
                self._failed(call)

    def _failed(self, call: Call) -> None:
        effect = effect_of(call.function)
        if effect is Effect.END_CAPTURE:
            self._end_capture(call)
        elif effect is Effect.FREE and call.status in _INVALID_POINTER:
            self._memory_calls.is_second_free(call)
        elif effect in (Effect.COPY, Effect.SET) and call.status in _INVALID_POINTER:
            self.touches.refused(call)

    def _handlers(self) -> dict[Effect, Callable[[Call], object]]:
        order, memory = self._order, self._memory_calls
        streams, graphs = order.streams, order.graphs
        return {
            Effect.UNKNOWN: self._unknown,
            Effect.COPY: self._transfer,
            Effect.SET: self._transfer,
            Effect.LAUNCH: self._launch,
            Effect.MARK: order.mark,
            Effect.GATE: self._gate,
            Effect.ALLOCATE: memory.allocate,
            Effect.FREE: memory.free,
            Effect.MAP: lambda call: self.memory.map(),
            Effect.EXPOSE: lambda call: self.memory.expose(call.first),
            Effect.SET_DEVICE: streams.set_device,
            Effect.SET_CONTEXT: lambda call: None,
            Effect.RESET: memory.reset,
            Effect.WAIT_DEVICE: order.wait_for_device,
            Effect.WAIT_STREAM: order.wait_for_stream,
            Effect.WAIT_EVENT: lambda call: order.wait_for_events(call, call.event),
            Effect.TIME_EVENTS: lambda call: order.wait_for_events(call, call.first, call.second),
            Effect.MAY_WAIT: order.may_wait_for_all,
            Effect.CREATE_STREAM: streams.create,
            Effect.DESTROY_STREAM: order.destroy_stream,
            Effect.RECORD_EVENT: order.record_event,
            Effect.AWAIT_EVENT: order.await_event,
            Effect.DESTROY_EVENT: order.destroy_event,
            Effect.IMPORT_EVENT: order.share_events,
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

    def _unknown(self, call: Call) -> None:
        self.unknown_functions[call.function] += 1
        self.touches.anything.append(self._order.enqueue(call, None))
        self.memory.lose_track()
        self.memory.expose(None)

    def _gate(self, call: Call) -> None:
        if (node := self._order.gate(call)) is not None:
            self.touches.anything.append(node)

    def _launch(self, call: Call) -> None:
        stream = self._order.stream(call)
        if stream and (capture := self._order.graphs.captures.get(stream)):
            capture.graph.is_opaque |= bool(call.first or call.second)
            capture.add(None)
            return
        self.tally.launches += 1
        if call.first:
            self._order.set_event(call.first, self._order.enqueue(call, stream))
        node = self._order.enqueue(call, stream)
        self.touches.anything.append(node)
        self._order.set_event(call.second, node)

    def _transfer(self, call: Call) -> None:
        if call.bytes == 0:
            return
        stream = self.streams.find(call, call.stream if takes_stream(call.function) else NULL)
        if stream and (capture := self._order.graphs.captures.get(stream)):
            capture.add(call)
            return
        if may_cross := bool(stream and stream.is_null and self._may_cross_gpus(call)):
            self.tally.may_cross += 1
            self._order.may_wait_for_all(call)
        node = self._order.enqueue(call, stream)
        source, destination = self.touches.transfer(node, call, call.row)
        waits = _host_waits(call, source, destination)
        if waits and stream:
            self.schedule.wait_for_stream(call.thread_id, stream, call.end_ns)
        elif may_cross:
            self.schedule.may_wait(call.thread_id, node)
        elif waits is None:
            self.tally.may_block += 1
            self.schedule.may_wait(call.thread_id, node)

    def _may_cross_gpus(self, call: Call) -> bool:
        """Such a copy in the null stream takes turns with the other GPU's work too.

        ROCm's runtime moves it to the null stream of the GPU that holds the memory, and CUDA's rule
        puts one between two GPUs in order with all the work of both.
        """
        if effect_of(call.function) is not Effect.COPY:
            return False
        if len(self.streams.devices) == 1:
            return "Peer" in call.function
        return self.touches.may_leave(self.streams.device_number(call), call)

    def _begin_capture(self, call: Call) -> None:
        if stream := self._order.stream(call):
            self._order.graphs.begin_capture(call, stream)

    def _end_capture(self, call: Call) -> None:
        self._order.graphs.end_capture(call, self._order.stream(call))

    def _add_node(self, call: Call) -> None:
        self._order.graphs.add_node(call)
        if "MemFree" in call.function or "MemAlloc" in call.function or "AddNode" in call.function:
            self.memory.lose_track()

    def _destroy_instance(self, call: Call) -> None:
        self._order.graphs.destroy_instance(call)
        self._order.may_wait_for_all(call)

    def _launch_graph(self, call: Call) -> None:
        graph, stream = self._order.graphs.instance(call), self._order.stream(call)
        self.tally.graph_launches += 1
        if not (graph and stream) or graph.is_opaque or stream in self._order.graphs.captures:
            # It may record or await any event, and hold allocations and host functions.
            self.tally.opaque_graphs += 1
            self._gate(call)
            self.memory.map()
            return
        entry = self._order.enqueue(call, stream)
        if graph.last_launch is not None:
            # CUDA's rule keeps the launches of one instance in order, whatever their streams.
            entry = self.schedule.add([entry], [graph.last_launch])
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
        stream.tail = graph.last_launch = self.schedule.add([*made[::-1], entry])


def _host_waits(call: Call, source: Buffer | None, destination: Buffer | None) -> bool | None:
    """Whether a copy or memset returns only once it is done; None where that is not certain."""
    is_async = "Async" in call.function
    if effect_of(call.function) is Effect.SET:
        # The runtime waits unless it sets device memory from the start of an allocation.
        # Memory that is allocated with flags may be fine-grained, for which it waits too.
        made = destination and destination.allocation
        start = destination.start if destination and made and made.is_private else None
        is_from_start = start is not None and start == call.destination_address and not call.third
        return False if is_async or is_from_start else None
    spaces = {source and source.space, destination and destination.space}
    if is_async:
        return False if "device" in spaces and spaces <= {"device", "pinned"} else None
    is_on_host = spaces & {"host", "pinned"} or (
        None in spaces and "Host" in (call.direction or "")
    )
    return True if is_on_host else None
