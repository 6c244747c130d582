"""Replays one process's calls, to build its control graph and track its memory."""

from collections import Counter
from collections.abc import Callable

import polars as pl

from roclake.dataflow.programs.calls import OUTSIDE_HIP, HipCall
from roclake.dataflow.programs.checks.defects import DefectSet
from roclake.dataflow.programs.effects import Effect, effect_of, takes_stream
from roclake.dataflow.programs.memory.accesses import AccessLog
from roclake.dataflow.programs.memory.address_space import AddressSpace, Buffer
from roclake.dataflow.programs.memory.allocation_calls import AllocationCalls
from roclake.dataflow.programs.streams.stream_table import NULL_STREAM
from roclake.dataflow.programs.streams.sync_calls import SyncCalls

_INVALID_POINTER = (1, 17)  # These are hipErrorInvalidValue and hipErrorInvalidDevicePointer.


class Replay:
    def __init__(self, calls: pl.DataFrame, device_numbers: list[int] | None) -> None:
        self._sync = sync = SyncCalls(device_numbers)
        self.schedule, self.streams, self.counts = sync.schedule, sync.streams, sync.counts
        self.memory, self.defects = AddressSpace(), DefectSet(calls["function"])
        self.accesses = AccessLog(self.memory, self.defects)
        self.unknown_functions: Counter[str] = Counter()
        self._allocations = AllocationCalls(sync, self.memory, self.accesses, self.defects)
        by_effect = self._handlers()
        handlers = {name: by_effect[effect_of(name)] for name in calls["function"].unique()}
        handlers[OUTSIDE_HIP] = self._allocations.allocate_outside
        for call in map(HipCall._make, calls.select(HipCall._fields).iter_rows(buffer_size=4096)):
            if call.status:
                self._failed(call)
            else:
                handlers[call.function](call)

    def _failed(self, call: HipCall) -> None:
        effect = effect_of(call.function)
        if effect is Effect.END_CAPTURE:
            self._end_capture(call)
        elif effect is Effect.FREE and call.status in _INVALID_POINTER:
            self._allocations.check_double_free(call)
        elif effect in (Effect.COPY, Effect.SET) and call.status in _INVALID_POINTER:
            self.accesses.record_rejected(call)

    def _handlers(self) -> dict[Effect, Callable[[HipCall], object]]:
        sync, memory = self._sync, self._allocations
        streams, graphs = sync.streams, sync.graphs
        return {
            Effect.UNKNOWN: self._unknown,
            Effect.COPY: self._transfer,
            Effect.SET: self._transfer,
            Effect.LAUNCH: self._launch,
            Effect.STREAM_NO_OP: sync.enqueue_no_op,
            Effect.EXTERNAL_SYNC: self._external_sync,
            Effect.ALLOCATE: memory.allocate,
            Effect.FREE: memory.free,
            Effect.MAP: lambda call: self.memory.add_unknown_mapping(),
            Effect.EXPOSE: lambda call: self.memory.expose(call.first),
            Effect.SET_DEVICE: streams.set_device,
            Effect.SET_CONTEXT: lambda call: None,
            Effect.RESET: memory.reset,
            Effect.WAIT_DEVICE: sync.wait_for_device,
            Effect.WAIT_STREAM: sync.wait_for_stream,
            Effect.WAIT_EVENT: lambda call: sync.wait_for_events(call, call.event),
            Effect.TIME_EVENTS: lambda call: sync.wait_for_events(call, call.first, call.second),
            Effect.MAY_WAIT: sync.may_wait_for_all,
            Effect.CREATE_STREAM: streams.create,
            Effect.DESTROY_STREAM: sync.destroy_stream,
            Effect.RECORD_EVENT: sync.record_event,
            Effect.STREAM_WAIT_EVENT: sync.stream_wait_event,
            Effect.DESTROY_EVENT: sync.destroy_event,
            Effect.IMPORT_EVENT: sync.share_events,
            Effect.BEGIN_CAPTURE: lambda call: graphs.begin_capture(call, sync.stream(call)),
            Effect.END_CAPTURE: self._end_capture,
            Effect.CHANGE_CAPTURE: graphs.mark_captures_opaque,
            Effect.CREATE_GRAPH: graphs.create,
            Effect.DERIVE_GRAPH: graphs.create,
            Effect.DESTROY_GRAPH: lambda call: graphs.definitions.remove(call.first),
            Effect.ADD_NODE: self._add_node,
            Effect.ADD_DEPENDENCIES: graphs.add_dependencies,
            Effect.CHANGE_GRAPH: graphs.change_any,
            Effect.INSTANTIATE: graphs.instantiate,
            Effect.CHANGE_INSTANCE: graphs.change_instance,
            Effect.DESTROY_INSTANCE: self._destroy_instance,
            Effect.LAUNCH_GRAPH: self._launch_graph,
        }

    def _unknown(self, call: HipCall) -> None:
        self.unknown_functions[call.function] += 1
        self.accesses.wildcards.append(self._sync.enqueue(call, None))
        self.memory.mark_untracked()
        self.memory.expose(None)

    def _external_sync(self, call: HipCall) -> None:
        if (node := self._sync.external_sync(call)) is not None:
            self.accesses.wildcards.append(node)

    def _launch(self, call: HipCall) -> None:
        stream = self._sync.stream(call)
        if stream and (capture := self._sync.graphs.captures.get(stream)):
            capture.graph.is_opaque |= bool(call.first or call.second)
            capture.add(None)
            return
        self.counts.launches += 1
        if call.first:
            self._sync.set_event(call.first, self._sync.enqueue(call, stream))
        node = self._sync.enqueue(call, stream)
        self.accesses.wildcards.append(node)
        self._sync.set_event(call.second, node)

    def _transfer(self, call: HipCall) -> None:
        if call.bytes == 0:
            return
        handle = call.stream if takes_stream(call.function) else NULL_STREAM
        stream = self.streams.find(call, handle)
        if stream and (capture := self._sync.graphs.captures.get(stream)):
            capture.add(call)
            return
        if may_cross := bool(stream and stream.is_null and self._may_cross_gpus(call)):
            self.counts.may_cross += 1
            self._sync.may_wait_for_all(call)
        node = self._sync.enqueue(call, stream)
        source, destination = self.accesses.transfer(node, call, call.row)
        waits = _host_waits(call, source, destination)
        if waits and stream:
            self.schedule.wait_for_stream(call.thread_id, stream, call.end_ns)
        elif may_cross or waits is None:
            self.counts.may_block += not may_cross
            self.schedule.may_wait(call.thread_id, node)

    def _may_cross_gpus(self, call: HipCall) -> bool:
        """Return whether a copy in the null stream may also be ordered with another GPU's work.

        ROCm's runtime moves such a copy to the null stream of the GPU that holds the memory. CUDA
        orders a copy between two GPUs with all the work of both.
        """
        if effect_of(call.function) is not Effect.COPY:
            return False
        if len(self.streams.devices) == 1:
            return "Peer" in call.function
        return self.accesses.may_involve_other_gpu(self.streams.device_number(call), call)

    def _end_capture(self, call: HipCall) -> None:
        self._sync.graphs.end_capture(call, self._sync.stream(call))

    def _add_node(self, call: HipCall) -> None:
        self._sync.graphs.add_node(call)
        if "MemFree" in call.function or "MemAlloc" in call.function or "AddNode" in call.function:
            self.memory.mark_untracked()

    def _destroy_instance(self, call: HipCall) -> None:
        self._sync.graphs.instances.remove(call.first)
        self._sync.may_wait_for_all(call)

    def _launch_graph(self, call: HipCall) -> None:
        graph, stream = self._sync.graphs.instance(call), self._sync.stream(call)
        self.counts.graph_launches += 1
        if not (graph and stream) or graph.is_opaque or stream in self._sync.graphs.captures:
            # An opaque graph may record or await any event, allocate, and call host functions.
            self.counts.opaque_graphs += 1
            self._external_sync(call)
            self.memory.add_unknown_mapping()
            return
        entry = self._sync.enqueue(call, stream)
        if graph.last_launch is not None:
            # CUDA orders the launches of one graph instance, even in different streams.
            entry = self.schedule.add([entry], [graph.last_launch])
        nodes: list[int] = []
        for each in graph.nodes:
            possible = nodes[-1:] if graph.has_unknown_edges else []
            possible += [nodes[index] for index in each.may_be_after]
            node = self.schedule.add([nodes[index] for index in each.after] or [entry], possible)
            nodes.append(node)
            if each.transfer:
                self.accesses.transfer(node, each.transfer, call.row)
            elif each.is_wildcard:
                self.accesses.wildcards.append(node)
        stream.tail = graph.last_launch = self.schedule.add([*nodes[::-1], entry])


def _host_waits(call: HipCall, source: Buffer | None, destination: Buffer | None) -> bool | None:
    """Return whether a copy or memset blocks the host until it ends, or None if uncertain."""
    is_async = "Async" in call.function
    if effect_of(call.function) is Effect.SET:
        # The runtime waits unless it sets device memory from the start of an allocation.
        # Memory that is allocated with flags may be fine-grained, for which it waits too.
        allocation = destination and destination.allocation
        start = destination.start if destination and allocation and allocation.is_private else None
        is_from_start = start is not None and start == call.destination_address and not call.third
        return False if is_async or is_from_start else None
    spaces = {source and source.space, destination and destination.space}
    if is_async:
        return False if "device" in spaces and spaces <= {"device", "pinned"} else None
    names_host = None in spaces and "Host" in (call.direction or "")
    return True if spaces & {"host", "pinned"} or names_host else None
